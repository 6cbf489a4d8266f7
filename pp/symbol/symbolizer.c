// The symbolizer: one table for each image, set up according to its kind when first asked for.
#include "libop/base/text.h"
#include "pp/symbol/internal.h"

static struct op_error *check_vdsos(const struct op_strings *paths)
{
	for (size_t i = 0; paths && i < paths->len; i++) {
		op_auto(op_objfile) vdso = NULL;
		OP_TRY(op_error_wrap(op_objfile_open(paths->at[i], &vdso), "--vdso"));
	}
	return NULL;
}

struct op_error *op_symbolizer_new(const struct op_profile *profile,
				   const struct op_symbol_sources *sources,
				   struct op_symbolizer **ret)
{
	op_auto(op_symbolizer) symbolizer = op_new(struct op_symbolizer);
	symbolizer->profile = profile;
	symbolizer->sources = *sources;
	symbolizer->sources.search.warnings = &op_program_warnings;
	symbolizer->finder = op_finder_new(&symbolizer->sources.search);
	OP_TRY(check_vdsos(sources->vdsos));
	OP_TRY(op_check_kernel_sources(symbolizer));
	op_autovec struct op_u32s none = { 0 };
	op_symbolizer_update(symbolizer, &none);
	*ret = op_steal(&symbolizer);
	return NULL;
}

void op_symbolizer_update(struct op_symbolizer *symbolizer, struct op_u32s *dropped)
{
	const struct op_profile *profile = symbolizer->profile;
	for (; symbolizer->labels_seen < profile->labels.len; symbolizer->labels_seen++) {
		uint32_t image = profile->labels.at[symbolizer->labels_seen].key.image;
		op_vec_push(op_map_slot(&symbolizer->labels, image), symbolizer->labels_seen);
		struct op_symtab **table = op_map_find(&symbolizer->tables, image);
		if (!table)
			continue;
		op_symtab_free(*table);
		op_map_remove(&symbolizer->tables, image);
		op_vec_push(dropped, image);
	}
}

void op_symbolizer_free(struct op_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	op_each(table, &symbolizer->tables)
		op_symtab_free(table->value);
	op_each(labels, &symbolizer->labels)
		op_vec_free(&labels->value);
	op_each(map, &symbolizer->maps) {
		if (map->value.list)
			op_kallsyms_free(map->value.list);
		free(map->value.elf_path);
	}
	op_each(kernel, &symbolizer->kernels)
		if (kernel->value)
			op_kallsyms_free(kernel->value);
	op_map_free(&symbolizer->tables);
	op_map_free(&symbolizer->labels);
	op_map_free(&symbolizer->warned);
	op_map_free(&symbolizer->maps);
	op_map_free(&symbolizer->guest_paths);
	op_map_free(&symbolizer->kernels);
	op_kallsyms_free(symbolizer->running);
	op_pool_free(&symbolizer->pool);
	op_finder_free(symbolizer->finder);
	free(symbolizer);
}

void op_symbolizer_warn(struct op_symbolizer *symbolizer, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	op_autofree char *text = op_vformat(format, args);
	va_end(args);
	if (symbolizer->held) {
		op_vec_push(symbolizer->held, op_steal(&text));
		return;
	}
	bool *said = op_map_slot(&symbolizer->warned, op_pool_intern(&symbolizer->pool, text));
	if (!*said)
		op_warn("%s", text);
	*said = true;
}

static void set_up(struct op_symtab *table, struct op_bytes content, bool has_labels)
{
	if (table->image.flags & OP_IMAGE_LEGACY) {
		op_set_up_legacy(table);
		return;
	}
	switch (table->image.kind) {
	case OP_IMAGE_FILE:
		if (table->image.build_id || table->image.digest || !has_labels)
			op_set_up_file(table);
		break;
	case OP_IMAGE_VDSO:
		op_set_up_vdso(table, content);
		break;
	case OP_IMAGE_KERNEL:
		op_set_up_kernel(table, has_labels);
		break;
	case OP_IMAGE_MODULE:
		op_set_up_module(table, has_labels);
		break;
	case OP_IMAGE_GUEST:
		op_set_up_guest(table);
		break;
	case OP_IMAGE_XEN:
		op_set_up_xen(table);
		break;
	default: // Anonymous memory has its labels, and nothing else.
		break;
	}
}

struct op_symtab *op_symbolizer_table(struct op_symbolizer *symbolizer, uint32_t image)
{
	struct op_symtab **slot = op_map_slot(&symbolizer->tables, image);
	if (*slot)
		return *slot;
	struct op_symtab *table = *slot = op_new(struct op_symtab);
	table->owner = symbolizer;
	table->image = *op_profile_image(symbolizer->profile, image);
	const struct op_u32s *labels = op_map_find(&symbolizer->labels, image);
	if (labels)
		op_carried_read(&table->carried, symbolizer->profile, labels);
	symbolizer->held = table->carried.places.len ? &table->held : NULL;
	set_up(table, op_profile_content(symbolizer->profile, image), labels != NULL);
	symbolizer->held = NULL;
	if (labels)
		op_symtab_add_labels(table, labels);
	return table;
}
