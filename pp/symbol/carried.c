// Writing what a symbol table knows as labels, and reading it back.
#include "pp/symbol/carried.h"

static void describe_place(struct op_symtab *table, struct op_label place, struct op_labels *labels)
{
	struct op_location at = op_symtab_locate(table, place.address);
	place.kind = OP_LABEL_PLACE;
	place.size = 1;
	place.file = at.file;
	place.line = at.line;
	op_vec_push(labels, place);

	op_autovec struct op_inlined_calls calls = { 0 };
	op_symtab_inlined(table, place.address, &calls);
	place.kind = OP_LABEL_INLINED;
	place.size = 0; // So that a reader of version 1.0 does not take it for a function.
	op_each(call, &calls) {
		place.name = call->name;
		place.file = call->call_site.file;
		place.line = call->call_site.line;
		op_vec_push(labels, place);
		place.depth++;
	}
}

void op_symtab_describe(struct op_symtab *table, uint32_t image, uint64_t offset,
			struct op_pool *pool, struct op_labels *labels)
{
	uint64_t address = op_symtab_address(table, offset), start;
	struct op_label label = { .offset = offset, .image = image, .address = address };
	describe_place(table, label, labels);
	const struct op_symbol *symbol = op_symtab_find(table, address);
	if (symbol)
		start = symbol->address;
	else if (!op_symtab_unwind_start(table, address, &start))
		return;

	label.offset -= address - start;
	label.address = start;
	if (symbol) // Reports give a function the line of its first address.
		describe_place(table, label, labels);
	label.kind = OP_LABEL_FUNCTION;
	label.size = symbol ? symbol->size : address - start + 1;
	label.name = symbol ? symbol->name : NULL;
	if (symbol && op_symtab_folded(table, symbol)->len) {
		op_autofree char *name = op_symtab_function_name(table, symbol, OP_DEMANGLE_NORMAL);
		label.name = op_pool_intern(pool, name);
	}
	op_vec_push(labels, label);
}

// Merged profiles may describe one place twice. Where only one has a name or a line, that holds.
static void add_label(struct op_carried *carried, const struct op_label *label)
{
	if (label->kind == OP_LABEL_FUNCTION) {
		struct op_symbol *known = op_map_slot(&carried->functions, label->address);
		*known = (struct op_symbol){ known->name ?: label->name, label->address,
					     OP_MAX(known->size, label->size) };
		return;
	}
	struct op_carried_place *place = op_map_slot(&carried->places, label->address);
	struct op_location at = { label->file, label->line };
	if (label->kind == OP_LABEL_PLACE) {
		*op_map_slot(&carried->addresses, label->offset) = label->address;
		place->location = at.file ? at : place->location;
	} else if (label->name && label->depth == place->inlined.len) {
		op_vec_push(&place->inlined, { label->name, at });
	}
}

void op_carried_read(struct op_carried *carried, const struct op_profile *profile,
		     const struct op_u32s *labels)
{
	op_each(index, labels) {
		const struct op_label *label = &profile->labels.at[*index].key;
		if (label->kind != OP_LABEL_RECORDED && label->kind < OP_LABEL_KIND_COUNT)
			add_label(carried, label);
	}
	op_each(function, &carried->functions)
		op_spans_add(&carried->spans, function->key,
			     op_span_end(function->key, function->value.size),
			     (size_t)(function - carried->functions.at));
	op_spans_index(&carried->spans);
}

// Where functions overlap, a name is better than none, and the inner one better than the outer.
const struct op_symbol *op_carried_function(const struct op_carried *carried, uint64_t address)
{
	const struct op_spans *spans = &carried->spans;
	const struct op_symbol *found = NULL;
	size_t i = op_vec_upper_bound(spans, start, address);
	while (i-- > 0 && spans->at[i].reach > address && !(found && found->name)) {
		const struct op_symbol *symbol = &carried->functions.at[spans->at[i].item].value;
		if (spans->at[i].end > address && (!found || symbol->name))
			found = symbol;
	}
	return found;
}

void op_carried_free(struct op_carried *carried)
{
	op_each(place, &carried->places)
		op_vec_free(&place->value.inlined);
	op_map_free(&carried->addresses);
	op_map_free(&carried->places);
	op_map_free(&carried->functions);
	op_vec_free(&carried->spans);
}
