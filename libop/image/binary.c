// Finds an ELF file's build-id, or digests its content where it has none.
#include "libop/image/binary.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

// Compiled in, which spares every program the loading of one more library.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libop/base/text.h"
#include "libop/image/elf.h"

#define CHUNK_SIZE ((size_t)128 * 1024)

extern const ElfW(Ehdr) __ehdr_start; // Our own ELF header, which the linker provides.

uint16_t op_native_machine(void)
{
	return __ehdr_start.e_machine;
}

static void print_digest(XXH128_hash_t hash, char digest[OP_DIGEST_TEXT_SIZE])
{
	snprintf(digest, OP_DIGEST_TEXT_SIZE, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

/** Digest @size bytes from @offset, or as many as the file has. */
static struct op_error *digest_range(int fd, const char *name, uint64_t offset, uint64_t size,
				     char digest[OP_DIGEST_TEXT_SIZE])
{
	op_autofree uint8_t *chunk = op_malloc(CHUNK_SIZE);
	XXH3_state_t state = { 0 };
	XXH3_128bits_reset(&state);
	for (uint64_t done = 0; done <= OP_MAX_BINARY_SIZE;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, chunk, OP_MIN(CHUNK_SIZE, size - done), (off_t)(offset + done)));
		if (got < 0)
			return op_error_errno(errno, "%s", name);
		if (got == 0) {
			print_digest(XXH3_128bits_digest(&state), digest);
			return NULL;
		}
		XXH3_128bits_update(&state, chunk, (size_t)got);
		done += (uint64_t)got;
	}
	return op_error_errno(EFBIG, "%s: over the limit of %" PRIu64 " bytes", name,
			      OP_MAX_BINARY_SIZE);
}

struct op_error *op_file_digest(int fd, const char *name, char digest[OP_DIGEST_TEXT_SIZE])
{
	return digest_range(fd, name, 0, UINT64_MAX, digest);
}

static void digest_names(struct op_elf *elf, const struct op_elf_parts *sections,
			 struct op_identity *identity)
{
	struct op_cursor names = op_elf_section_names(elf, sections);
	op_each(section, sections) {
		if (section->type == SHT_STRTAB &&
		    op_streq(op_elf_name(names, section), ".strtab")) {
			op_error_free(digest_range(elf->fd, elf->name, section->offset,
						   section->size, identity->names_digest));
			return;
		}
	}
}

static struct op_error *describe(struct op_elf *elf, struct op_binary *binary)
{
	binary->machine = elf->machine;
	struct op_identity *identity = &binary->identity;
	op_autovec struct op_elf_parts segments = { 0 };
	OP_TRY(op_elf_segments(elf, &segments));
	op_autovec struct op_elf_parts sections = { 0 };
	op_error_free(op_elf_sections(elf, &sections)); // A program runs without sections.
	// Kernel modules have no segments, and Go's linker leaves this note out of them.
	if (op_elf_build_id(elf, &segments, PT_NOTE, identity) ||
	    op_elf_build_id(elf, &sections, SHT_NOTE, identity)) {
		if (!elf->data)
			digest_names(elf, &sections, identity);
		return NULL;
	}
	if (!elf->data)
		return op_file_digest(elf->fd, elf->name, identity->digest);
	print_digest(XXH3_128bits(elf->data, elf->size), identity->digest);
	return NULL;
}

struct op_error *op_binary_read(int fd, const char *name, struct op_binary *binary)
{
	op_scoped(op_elf_free) struct op_elf elf = { 0 };
	OP_TRY(op_elf_open(fd, name, &elf));
	return describe(&elf, binary);
}

struct op_error *op_binary_parse(const void *data, size_t size, const char *name,
				 struct op_binary *binary)
{
	struct op_elf elf = { 0 };
	OP_TRY(op_elf_parse(data, size, name, &elf));
	return describe(&elf, binary);
}
