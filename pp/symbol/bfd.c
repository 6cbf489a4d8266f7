// Reading symbols through libbfd, from the bytes of an op_objfile.
#include "pp/symbol/bfd.h"

#include <bfd.h>
#include <sys/stat.h>

#include "libop/base/buffer.h"
#include "pp/symbol/spans.h"

#define VERSION_HIDDEN 0x8000

#ifdef OP_OLD_LIBIBERTY
// libbfd 2.46 frees NULL pools, which an older libiberty cannot take. The linker puts this between.
void iberty_free_pool(void *pool) __asm__("__real_objalloc_free");
void free_pool(void *pool) __asm__("__wrap_objalloc_free");

void free_pool(void *pool)
{
	if (pool)
		iberty_free_pool(pool);
}
#endif

/** An object, as a file for libbfd to read. */
struct view {
	struct op_objfile *object;
	/**
	 * A libbfd that was not built for the object's machine refuses that machine's own types of
	 * section, so it is shown SHT_PROGBITS at these offsets.
	 */
	struct op_u64s foreign_types;
	bfd *file;
	asymbol **symbols;
	long count;
};

static void *view_open(bfd *file OP_UNUSED, void *view)
{
	return view;
}

static file_ptr view_read(bfd *file OP_UNUSED, void *stream, void *to, file_ptr size, file_ptr from)
{
	const struct view *view = stream;
	const struct op_objfile *object = view->object;
	if (from < 0 || size < 0 || (uint64_t)from >= object->size)
		return 0;
	size_t len = OP_MIN((uint64_t)size, object->size - (size_t)from);
	memcpy(to, object->data + from, len);

	op_autovec struct op_buffer plain = { 0 };
	op_buffer_uint(&plain, SHT_PROGBITS, sizeof(Elf32_Word), op_objfile_is_big_endian(object));
	op_each(offset, &view->foreign_types)
		if (len >= plain.len && *offset - (uint64_t)from <= len - plain.len)
			memcpy((char *)to + (*offset - (uint64_t)from), plain.at, plain.len);
	return (file_ptr)len;
}

static int view_stat(bfd *file OP_UNUSED, void *stream, struct stat *status)
{
	const struct view *view = stream;
	*status = (struct stat){ .st_mode = S_IFREG, .st_size = (off_t)view->object->size };
	return 0;
}

static void view_free(struct view *view)
{
	if (view->file)
		bfd_close(view->file);
	op_vec_free(&view->foreign_types);
	free((void *)view->symbols);
}

static void hide_foreign_types(struct view *view)
{
	const GElf_Ehdr *file = &view->object->header;
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *s = NULL; (s = op_elf_next_section(view->object->elf, s, &header, &name));)
		if (header.sh_type >= SHT_LOPROC)
			op_vec_push(&view->foreign_types,
				    file->e_shoff + elf_ndxscn(s) * file->e_shentsize +
					    offsetof(GElf_Shdr, sh_type));
}

static void ignore_complaint(const char *format OP_UNUSED, va_list args OP_UNUSED)
{
}

static bool view_load(struct view *view, const char *target, bool dynamic)
{
	bfd_init();
	bfd_set_error_handler(ignore_complaint);
	// Some releases print what is wrong with a damaged file regardless, under this name.
	const char *name = view->object->path ?: "embedded ELF image";
	bfd *file = bfd_openr_iovec(name, target, view_open, view, view_read, NULL, view_stat);
	view->file = file;
	if (!file || !bfd_check_format(file, bfd_object))
		return false;
	long size = dynamic ? bfd_get_dynamic_symtab_upper_bound(file)
			    : bfd_get_symtab_upper_bound(file);
	if (size <= 0 || (uint64_t)size > view->object->size)
		return false;
	view->symbols = (asymbol **)op_malloc((size_t)size);
	view->count = dynamic ? bfd_canonicalize_dynamic_symtab(file, view->symbols)
			      : bfd_canonicalize_symtab(file, view->symbols);
	return view->count > 0;
}

static bool names_code(const asymbol *symbol)
{
	return (symbol->section->flags & SEC_CODE) && symbol->name && symbol->name[0] &&
	       !(symbol->flags & (BSF_SECTION_SYM | BSF_FILE));
}

// False for a module's .init code, which the kernel frees once it has run.
static bool set_address(const struct op_objfile *object, const asymbol *symbol,
			struct op_raw_symbol *raw)
{
	uint64_t base = symbol->section->vma;
	if (object->is_module) {
		const struct op_section *code =
			op_objfile_code_named(object, symbol->section->name);
		if (!code)
			return false;
		base = code->address;
	}
	raw->address = base + symbol->value;
	raw->section_end = op_span_end(base, symbol->section->size);
	if (object->header.e_machine == EM_ARM)
		raw->address &= ~UINT64_C(1); // That bit marks Thumb code.
	return true;
}

static struct op_raw_symbol describe(const asymbol *symbol, struct op_pool *names)
{
	const char *version = strchrnul(symbol->name + 1, '@');
	bool global = symbol->flags & (BSF_GLOBAL | BSF_GNU_UNIQUE);
	return (struct op_raw_symbol){
		.name = op_pool_copy(names, symbol->name, (size_t)(version - symbol->name)),
		.binding = symbol->flags & BSF_WEAK ? OP_BINDING_WEAK
			   : global		    ? OP_BINDING_GLOBAL
						    : OP_BINDING_LOCAL,
		.is_function = symbol->flags & (BSF_FUNCTION | BSF_GNU_INDIRECT_FUNCTION),
		.is_indirect = symbol->flags & BSF_GNU_INDIRECT_FUNCTION,
		.is_dynamic = symbol->flags & BSF_DYNAMIC,
		.is_obsolete = version[0] && version[1] != '@',
	};
}

// The plain ELF targets read every machine's symbols alike, and naming one loads no plug-ins.
static const char *plain_target(const struct op_objfile *object)
{
	static const char *const targets[2][2] = { { "elf32-little", "elf32-big" },
						   { "elf64-little", "elf64-big" } };
	return targets[op_objfile_is_64bit(object)][op_objfile_is_big_endian(object)];
}

static Elf_Data *section_data(struct op_objfile *object, uint32_t type)
{
	GElf_Shdr header;
	return elf_getdata(op_elf_section_of_type(object->elf, type, &header), NULL);
}

void op_bfd_read_symbols(struct op_objfile *object, uint32_t type, struct op_pool *names,
			 struct op_raw_symbols *out)
{
	Elf_Data *table = section_data(object, type);
	Elf_Data *versions = type == SHT_DYNSYM ? section_data(object, SHT_GNU_versym) : NULL;
	op_scoped(view_free) struct view view = { .object = object };
	hide_foreign_types(&view);
	if (!table || !view_load(&view, plain_target(object), type == SHT_DYNSYM))
		return;

	op_vec_reserve(out, (size_t)view.count);
	for (int i = 0; i < view.count; i++) {
		// libbfd gives no size or version. Its list is the ELF table without the null
		// entry.
		GElf_Sym entry;
		GElf_Versym version;
		if (!names_code(view.symbols[i]) || !gelf_getsym(table, i + 1, &entry))
			continue;
		struct op_raw_symbol raw = describe(view.symbols[i], names);
		raw.size = entry.st_size;
		if (versions && gelf_getversym(versions, i + 1, &version))
			raw.is_obsolete = version & VERSION_HIDDEN;
		if (set_address(object, view.symbols[i], &raw))
			op_vec_push(out, raw);
	}
}

void op_bfd_read_plt(struct op_objfile *object, struct op_pool *names, struct op_raw_symbols *out)
{
	op_scoped(view_free) struct view view = { .object = object };
	if (!view_load(&view, NULL, true))
		return;
	op_autofree asymbol *entries = NULL;
	long count =
		bfd_get_synthetic_symtab(view.file, 0, NULL, view.count, view.symbols, &entries);
	for (long i = 0; i < count; i++) {
		struct op_raw_symbol raw = { .name = op_pool_intern(names, entries[i].name) };
		if (set_address(object, &entries[i], &raw))
			op_vec_push(out, raw);
	}
}
