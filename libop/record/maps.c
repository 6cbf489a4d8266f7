// Keeps an address space sorted and disjoint, and tells kinds of mapping by their names.
#include "libop/record/maps.h"

#include <fnmatch.h>

#include "libop/base/text.h"

#define DELETED_MARK " (deleted)"

void op_maps_add(struct op_maps *maps, struct op_mapping mapping)
{
	if (mapping.start >= mapping.end)
		return;
	size_t first = op_vec_upper_bound(maps, end, mapping.start);
	size_t after = op_vec_upper_bound(maps, start, mapping.end - 1);

	struct op_mapping pieces[3];
	size_t count = 0;
	if (first < after && maps->at[first].start < mapping.start) {
		pieces[count] = maps->at[first];
		pieces[count++].end = mapping.start;
	}
	if (mapping.object)
		pieces[count++] = mapping;
	if (first < after && maps->at[after - 1].end > mapping.end) {
		const struct op_mapping *last = &maps->at[after - 1];
		pieces[count++] =
			(struct op_mapping){ mapping.end, last->end,
					     op_mapping_offset(last, mapping.end), last->object };
	}

	for (size_t i = 0; i < count; i++)
		op_object_ref(pieces[i].object);
	for (size_t i = first; i < after; i++)
		op_object_unref(maps->at[i].object);
	memcpy(op_vec_splice(maps, first, after - first, count), pieces, count * sizeof(*pieces));
}

void op_maps_copy(struct op_maps *to, const struct op_maps *from)
{
	op_maps_free(to);
	op_each(mapping, from) {
		op_object_ref(mapping->object);
		op_vec_push(to, *mapping);
	}
}

void op_maps_free(struct op_maps *maps)
{
	op_each(mapping, maps)
		op_object_unref(mapping->object);
	op_vec_free(maps);
}

void op_mapping_redirect(struct op_mapping *mapping)
{
	struct op_object *old = mapping->object;
	mapping->object = op_object_ref(old->actual);
	mapping->offset += old->actual_shift;
	op_object_unref(old);
}

enum op_mapped op_mapped_kind(const char *path)
{
	static const char *const anonymous[] = { "[", "/anon_hugepage", "/dev/zero", "/SYSV" };
	if (op_streq(path, "[vdso]"))
		return OP_MAPPED_VDSO;
	if (!*path || op_streq(path, "//anon"))
		return OP_MAPPED_ANON;
	for (size_t i = 0; i < OP_ARRAY_LEN(anonymous); i++)
		if (op_text_after(path, anonymous[i]))
			return OP_MAPPED_ANON;
	bool is_jitdump = op_text_ends_with(path, ".dump") &&
			  (!fnmatch("*/jit-[0-9]*.dump", path, 0) ||
			   !fnmatch("*/.oprofile/jitdump/*.dump", path, 0));
	return is_jitdump ? OP_MAPPED_JITDUMP : OP_MAPPED_FILE;
}

bool op_mmap_is_nameless(const struct op_mmap *map)
{
	return op_text_after(map->path, "/memfd:") || op_text_after(map->path, "/dev/shm/") ||
	       op_text_ends_with(map->path, DELETED_MARK);
}

// A runtime that keeps no page both writable and executable maps one nameless file twice.
enum op_mapped op_mmap_kind(const struct op_mmap *map)
{
	enum op_mapped kind = op_mapped_kind(map->path);
	return kind == OP_MAPPED_FILE && map->shared && op_mmap_is_nameless(map) ? OP_MAPPED_ANON
										 : kind;
}

char *op_mapped_path(const char *path)
{
	const char *mark = DELETED_MARK;
	bool marked = strlen(path) > strlen(mark) && op_text_ends_with(path, mark);
	return op_strndup(path, strlen(path) - (marked ? strlen(mark) : 0));
}
