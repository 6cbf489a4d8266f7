// From the symbols of a file to its functions: which alias names an address, and where it ends.
#include "pp/symbol/functions.h"

#include "libop/base/radix.h"
#include "libop/base/text.h"

// Assemblers' own labels, and the marks by which Arm and RISC-V tell code from data.
static bool is_marker(const struct op_raw_symbol *symbol)
{
	const char *name = symbol->name;
	if (name[0] == '$')
		return !symbol->is_function && name[1] && strchr("atdx", name[1]);
	return (name[0] == '.' && name[1] == 'L') || op_streq(name, "gcc2_compiled.");
}

// glibc's internal aliases, and the compiler's: "f.localalias".
static bool is_decorated(const char *name)
{
	return op_text_after(name, "__GI_") || strchr(name, '.');
}

/* Both are positive if @a is the better name for an address. */
static int compare_legacy(const struct op_raw_symbol *a, const struct op_raw_symbol *b)
{
	return OP_COMPARE(a->binding != OP_BINDING_LOCAL, b->binding != OP_BINDING_LOCAL)
		       ?: OP_COMPARE(a->name[0] != '_', b->name[0] != '_')
		       ?: OP_COMPARE(a->binding, b->binding);
}

static int compare_sized(const struct op_raw_symbol *a, const struct op_raw_symbol *b)
{
	return OP_COMPARE(a->size != 0, b->size != 0)
		       ?: OP_COMPARE(a->is_function, b->is_function)
		       ?: OP_COMPARE(b->is_obsolete, a->is_obsolete)
		       ?: OP_COMPARE(a->binding, b->binding)
		       ?: OP_COMPARE(is_decorated(b->name), is_decorated(a->name))
		       ?: OP_COMPARE(strspn(b->name, "_"), strspn(a->name, "_"))
		       ?: OP_COMPARE(strlen(a->name), strlen(b->name))
		       ?: strcmp(b->name, a->name);
}

/** The best of the symbols at the address of @order[*@next]; steps *@next past them all. */
static const struct op_raw_symbol *choose_alias(const struct op_raw_symbols *raw,
						const struct op_sort_items *order, size_t *next,
						enum op_symbol_rules rules)
{
	const struct op_raw_symbol *best = &raw->at[order->at[(*next)++].index];
	for (; *next < order->len && order->at[*next].key == best->address; ++*next) {
		const struct op_raw_symbol *other = &raw->at[order->at[*next].index];
		if ((rules == OP_RULES_LEGACY ? compare_legacy : compare_sized)(other, best) > 0)
			best = other;
	}
	return best;
}

static void keep_aliases(struct op_functions *functions, const struct op_raw_symbols *raw,
			 const struct op_raw_symbol *best, const struct op_sort_item *first,
			 size_t count)
{
	op_vec_push(&functions->aliases, *best);
	for (size_t i = 0; i < count; i++)
		if (&raw->at[first[i].index] != best)
			op_vec_push(&functions->aliases, raw->at[first[i].index]);
}

void op_functions_choose(struct op_functions *functions, const struct op_raw_symbols *raw,
			 enum op_symbol_rules rules)
{
	op_scoped(op_sorter_free) struct op_sorter sorter = { 0 };
	op_vec_reserve(&sorter.items, raw->len);
	op_each(symbol, raw)
		if (symbol->address < symbol->section_end && !is_marker(symbol))
			op_vec_push(&sorter.items,
				    { symbol->address, (uint32_t)(symbol - raw->at) });
	op_sorter_sort(&sorter);
	op_vec_free(&sorter.spare);
	const struct op_sort_items order = sorter.items;

	op_vec_reserve(&functions->symbols, order.len);
	op_vec_reserve(&functions->spans, order.len);
	uint64_t covered = 0;
	for (size_t next = 0; next < order.len;) {
		size_t first = next;
		const struct op_raw_symbol *best = choose_alias(raw, &order, &next, rules);
		uint64_t end = op_span_end(best->address, best->size);
		if (rules == OP_RULES_LEGACY || best->size == 0) {
			// Hand-written code often has no size. It reaches to the next symbol,
			// unless it is a label inside a function or the table may have left the
			// next one out.
			if (best->address < covered || best->is_dynamic)
				continue;
			end = next < order.len ? order.at[next].key : UINT64_MAX;
		}
		end = OP_MIN(end, best->section_end);
		if (next - first > 1)
			keep_aliases(functions, raw, best, &order.at[first], next - first);
		covered = OP_MAX(covered, end);
		op_spans_add(&functions->spans, best->address, end, functions->symbols.len);
		op_vec_push(&functions->symbols,
			    (struct op_symbol){ best->name, best->address, end - best->address });
	}
	op_spans_index(&functions->spans);
	op_span_guide_build(&functions->guide, &functions->spans);
}

const struct op_symbol *op_functions_find(const struct op_functions *functions, uint64_t address)
{
	uint32_t item = op_spans_find_guided(&functions->spans, &functions->guide, address);
	return item == OP_NO_ITEM ? NULL : &functions->symbols.at[item];
}

struct op_raw_symbols op_functions_aliases(const struct op_functions *functions,
					   const struct op_symbol *symbol)
{
	size_t end = op_vec_upper_bound(&functions->aliases, address, symbol->address), first = end;
	while (first > 0 && functions->aliases.at[first - 1].address == symbol->address)
		first--;
	return first == end ? (struct op_raw_symbols){ 0 }
			    : (struct op_raw_symbols){ functions->aliases.at + first, end - first };
}

void op_functions_free(struct op_functions *functions)
{
	op_vec_free(&functions->aliases);
	op_vec_free(&functions->symbols);
	op_vec_free(&functions->spans);
	op_vec_free(&functions->guide.firsts);
	functions->guide.shift = 0;
}
