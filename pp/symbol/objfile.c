// Opening an ELF file for a report, and finding its sections, segments and code.
#include "pp/symbol/objfile.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/symbol/headers.h"

/** Over ten times the MiniDebugInfo of the largest programs. */
#define MAX_UNPACKED_SIZE (256u << 20)

Elf_Scn *op_elf_next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header, const char **name)
{
	size_t names;
	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) &&
		    (*name = elf_strptr(elf, names, header->sh_name)))
			break;
	return section;
}

Elf_Scn *op_elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	const char *found;
	Elf_Scn *section = NULL;
	while ((section = op_elf_next_section(elf, section, header, &found)))
		if (header->sh_type != SHT_NOBITS && op_streq(found, name))
			break;
	return section;
}

Elf_Scn *op_elf_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	const char *name;
	Elf_Scn *section = NULL;
	while ((section = op_elf_next_section(elf, section, header, &name)))
		if (header->sh_type == type)
			break;
	return section;
}

static bool is_code(const GElf_Shdr *header)
{
	return (header->sh_flags & SHF_ALLOC) && (header->sh_flags & SHF_EXECINSTR);
}

// The module loader fills these, so their size, and the place of what follows, is not in the file.
static bool grows_when_loaded(const char *name)
{
	return op_streq(name, ".plt") || op_streq(name, ".stubs") ||
	       op_streq(name, ".text.ftrace_trampoline");
}

// A module's code is laid out as the kernel does it: in order, with .init code elsewhere.
static void list_code(struct op_objfile *object)
{
	GElf_Shdr header;
	const char *name;
	object->is_module = object->header.e_type == ET_REL;
	for (Elf_Scn *s = NULL; (s = op_elf_next_section(object->elf, s, &header, &name));)
		object->is_module &= header.sh_addr == 0;

	uint64_t next = 0;
	for (Elf_Scn *s = NULL; (s = op_elf_next_section(object->elf, s, &header, &name));) {
		if (!is_code(&header) || (object->is_module && op_text_after(name, ".init")))
			continue;
		if (object->is_module) {
			if (grows_when_loaded(name))
				break;
			uint64_t align = OP_MAX(header.sh_addralign, 1);
			header.sh_addr = (next + align - 1) / align * align;
			next = header.sh_addr + header.sh_size;
		}
		bool stored = header.sh_type != SHT_NOBITS && header.sh_offset <= object->size &&
			      header.sh_size <= object->size - header.sh_offset;
		op_vec_push(&object->code,
			    (struct op_section){ name, header.sh_addr, header.sh_size,
						 header.sh_offset, stored, elf_ndxscn(s) });
	}
}

static void list_segments(struct op_objfile *object)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(object->elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			op_vec_push(&object->segments,
				    (struct op_load_segment){ .offset = header.p_offset,
							      .size = header.p_filesz,
							      .address = header.p_vaddr });
}

static void release_data(struct op_objfile *object)
{
	elf_end(object->elf);
	if (object->is_mapped)
		munmap(object->data, object->size);
	else
		free(object->data);
}

static bool has_sections(Elf *elf)
{
	GElf_Shdr header;
	const char *name;
	return op_elf_next_section(elf, NULL, &header, &name);
}

static bool rebuild_sections(struct op_objfile *object)
{
	struct op_buffer copy = { 0 };
	op_headers_rebuild(object->elf, &copy);
	release_data(object);
	object->data = copy.at;
	object->size = copy.len;
	object->is_mapped = false;
	object->had_no_sections = true;
	object->elf = elf_memory((char *)object->data, object->size);
	return gelf_getehdr(object->elf, &object->header);
}

static struct op_error *parse(struct op_objfile *object, const char *name)
{
	elf_version(EV_CURRENT);
	object->elf = elf_memory((char *)object->data, object->size);
	if (!object->elf || !gelf_getehdr(object->elf, &object->header))
		return op_error_errno(ENOEXEC, "%s: not an ELF file", name);

	const void *id;
	ssize_t id_size = dwelf_elf_gnu_build_id(object->elf, &id);
	if (id_size > 0)
		object->build_id = op_text_hex(id, (size_t)id_size);
	if (!has_sections(object->elf) && !rebuild_sections(object))
		return op_error_errno(ENOEXEC, "%s: %s", name, elf_errmsg(-1));
	GElf_Shdr note;
	object->linked_by_gold = op_elf_section_named(object->elf, ".note.gnu.gold-version", &note);
	list_code(object);
	list_segments(object);
	return NULL;
}

struct op_error *op_objfile_open(const char *path, struct op_objfile **ret)
{
	op_autoclose int fd = -1;
	OP_TRY(op_file_open(path, O_RDONLY | O_NONBLOCK, &fd));
	struct stat status;
	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
		return op_error_errno(ENOEXEC, "%s: not an ELF file", path);
	void *data = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_NORESERVE, fd, 0);
	if (data == MAP_FAILED)
		return op_error_errno(errno, "%s", path);

	op_auto(op_objfile) object = op_new(struct op_objfile);
	object->path = op_strdup(path);
	object->data = data;
	object->is_mapped = true;
	object->size = (size_t)status.st_size;
	object->mtime = (uint64_t)status.st_mtime;
	OP_TRY(parse(object, path));
	*ret = op_steal(&object);
	return NULL;
}

struct op_error *op_objfile_from(struct op_bytes content, const char *name, struct op_objfile **ret)
{
	op_auto(op_objfile) object = op_new(struct op_objfile);
	object->data = op_memdup(content.data, content.size);
	object->size = content.size;
	OP_TRY(parse(object, name));
	*ret = op_steal(&object);
	return NULL;
}

static bool unpack_xz(const Elf_Data *packed, struct op_buffer *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_UNPACKED_SIZE, 0);
	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (status == LZMA_OK && out->len < MAX_UNPACKED_SIZE) {
		op_vec_reserve(out, 1 << 16);
		stream.next_out = out->at + out->len;
		stream.avail_out = out->cap - out->len;
		status = lzma_code(&stream, LZMA_FINISH);
		out->len = (size_t)stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

struct op_objfile *op_objfile_unpack_symbols(struct op_objfile *object)
{
	GElf_Shdr header;
	Elf_Data *packed =
		elf_rawdata(op_elf_section_named(object->elf, ".gnu_debugdata", &header), NULL);
	op_autovec struct op_buffer plain = { 0 };
	struct op_objfile *symbols = NULL;
	if (packed && unpack_xz(packed, &plain))
		op_error_free(
			op_objfile_from((struct op_bytes){ plain.at, plain.len }, "", &symbols));
	return symbols;
}

void op_objfile_free(struct op_objfile *object)
{
	if (!object)
		return;
	release_data(object);
	op_vec_free(&object->code);
	op_vec_free(&object->segments);
	free(object->build_id);
	free(object->path);
	free(object);
}

bool op_objfile_is_build(const struct op_objfile *object, const char *build_id)
{
	const char *padding = object->build_id ? op_text_after(build_id, object->build_id) : NULL;
	return padding && padding[strspn(padding, "0")] == '\0';
}

bool op_objfile_has_full_table(const struct op_objfile *object)
{
	GElf_Shdr header;
	return op_elf_section_of_type(object->elf, SHT_SYMTAB, &header);
}

bool op_objfile_has_lines(const struct op_objfile *object)
{
	GElf_Shdr header;
	return op_elf_section_named(object->elf, ".debug_line", &header) ||
	       op_elf_section_named(object->elf, ".zdebug_line", &header);
}

// GNU ld cannot fold, and leaves no mark of its own.
bool op_objfile_linker_can_fold(const struct op_objfile *object)
{
	static const char *const marks[] = { "Linker: ", "mold " };
	GElf_Shdr header;
	const Elf_Data *comment =
		elf_rawdata(op_elf_section_named(object->elf, ".comment", &header), NULL);
	for (size_t i = 0; comment && comment->d_buf && i < OP_ARRAY_LEN(marks); i++)
		if (memmem(comment->d_buf, comment->d_size, marks[i], strlen(marks[i])))
			return true;
	return object->linked_by_gold;
}

bool op_objfile_may_hold_stubs(const struct op_objfile *object, const struct op_section *code)
{
	return object->had_no_sections || strstr(code->name, "plt");
}

uint64_t op_objfile_bias(const struct op_objfile *binary, const struct op_objfile *debug)
{
	const struct op_section *text = op_objfile_code_named(binary, ".text");
	const struct op_section *debug_text = op_objfile_code_named(debug, ".text");
	if (text && debug_text && !binary->had_no_sections)
		return debug_text->address - text->address;
	if (binary->segments.len && debug->segments.len)
		return debug->segments.at[0].address - binary->segments.at[0].address;
	return 0;
}

const struct op_section *op_objfile_code_named(const struct op_objfile *object, const char *name)
{
	op_each(section, &object->code)
		if (op_streq(section->name, name))
			return section;
	return NULL;
}

const struct op_section *op_objfile_code_at(const struct op_objfile *object, uint64_t address)
{
	op_each(section, &object->code)
		if (address - section->address < section->size)
			return section;
	return NULL;
}

bool op_objfile_address(const struct op_objfile *object, uint64_t offset, uint64_t *ret)
{
	op_each(segment, &object->segments) {
		if (offset - segment->offset < segment->size) {
			*ret = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

const uint8_t *op_objfile_code(const struct op_objfile *object, uint64_t address, uint64_t size)
{
	const struct op_section *section = op_objfile_code_at(object, address);
	if (!section || !section->stored || size > section->size - (address - section->address))
		return NULL;
	return object->data + section->offset + (address - section->address);
}
