// Naming the stubs of a procedure linkage table through libbfd, from the bytes of an op_objfile.
#include "pp/symbol/bfd.h"

#include <bfd.h>
#include <sys/stat.h>

#include "pp/symbol/spans.h"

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
	bfd *file;
	asymbol **symbols; // The dynamic ones.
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
	free((void *)view->symbols);
}

static void ignore_complaint(const char *format OP_UNUSED, va_list args OP_UNUSED)
{
}

static bool view_load(struct view *view)
{
	bfd_init();
	bfd_set_error_handler(ignore_complaint);
	// Some releases print what is wrong with a damaged file regardless, under this name.
	const char *name = view->object->path ?: "embedded ELF image";
	bfd *file = bfd_openr_iovec(name, NULL, view_open, view, view_read, NULL, view_stat);
	view->file = file;
	if (!file || !bfd_check_format(file, bfd_object))
		return false;
	long size = bfd_get_dynamic_symtab_upper_bound(file);
	if (size <= 0 || (uint64_t)size > view->object->size)
		return false;
	view->symbols = (asymbol **)op_malloc((size_t)size);
	view->count = bfd_canonicalize_dynamic_symtab(file, view->symbols);
	return view->count > 0;
}

void op_bfd_read_plt(struct op_objfile *object, struct op_pool *names, struct op_raw_symbols *out)
{
	op_scoped(view_free) struct view view = { .object = object };
	if (!view_load(&view))
		return;
	op_autofree asymbol *entries = NULL;
	long count =
		bfd_get_synthetic_symtab(view.file, 0, NULL, view.count, view.symbols, &entries);
	uint64_t thumb_bit = object->header.e_machine == EM_ARM;
	for (long i = 0; i < count; i++) {
		const asection *code = entries[i].section;
		op_vec_push(out, { .name = op_pool_intern(names, entries[i].name),
				   .address = (code->vma + entries[i].value) & ~thumb_bit,
				   .section_end = op_span_end(code->vma, code->size) });
	}
}
