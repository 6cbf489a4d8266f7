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

struct op_error *op_file_digest(int fd, const char *name, char digest[OP_DIGEST_TEXT_SIZE])
{
	op_autofree uint8_t *chunk = op_malloc(CHUNK_SIZE);
	XXH3_state_t state = { 0 };
	XXH3_128bits_reset(&state);
	for (uint64_t done = 0; done <= OP_MAX_BINARY_SIZE;) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(fd, chunk, CHUNK_SIZE, (off_t)done));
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

static struct op_error *describe(struct op_elf *elf, struct op_binary *binary)
{
	binary->machine = elf->machine;
	struct op_identity *identity = &binary->identity;
	op_autovec struct op_elf_parts segments = { 0 };
	OP_TRY(op_elf_segments(elf, &segments));
	if (op_elf_build_id(elf, &segments, PT_NOTE, identity))
		return NULL;
	// Kernel modules have no segments, and Go's linker leaves this note out of them.
	op_autovec struct op_elf_parts sections = { 0 };
	op_error_free(op_elf_sections(elf, &sections)); // A program runs without sections.
	if (op_elf_build_id(elf, &sections, SHT_NOTE, identity))
		return NULL;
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
