/*
 * --format=llvm-sample: LLVM's text form of a sample profile, for clang -fprofile-sample-use.
 *
 *	FUNCTION:SAMPLES:SAMPLES_ON_ITS_FIRST_LINE
 *	 LINE[.DISCRIMINATOR]: SAMPLES
 *	 LINE[.DISCRIMINATOR]: INLINED_FUNCTION:SAMPLES
 *	  LINE[.DISCRIMINATOR]: SAMPLES
 *
 * A line is counted from the one on which its function is declared.
 */
#include <ctype.h>
#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/format/format.h"
#include "pp/query/hot-code.h"

// A function, a call that was inlined, or a line: one line of the output.
struct place {
	uint64_t name; // An index in the tree's names plus 1; 0 for a line.
	uint32_t parent; // OP_NONE for a function.
	uint16_t line, discriminator;
};

struct tree {
	struct OP_MAP(struct place, uint64_t) places; // To their samples. A parent comes first.
	struct OP_MAP(const char *, bool) names;
	struct op_pool pool;
};

static void tree_free(struct tree *tree)
{
	op_map_free(&tree->places);
	op_map_free(&tree->names);
	op_pool_free(&tree->pool);
}

// The compiler knows a function by the name that it had before it was cloned or split.
static uint64_t add_name(struct tree *tree, const char *symbol)
{
	static const char *const suffixes[] = { ".llvm.", ".part.",	 ".cold",
						".isra.", ".constprop.", ".specialized." };
	op_autofree char *name = op_text_printable(symbol, "");
	for (size_t i = 0; i < OP_ARRAY_LEN(suffixes); i++) {
		char *suffix = strstr(name + 1, suffixes[i]);
		if (suffix && !isalpha((unsigned char)suffix[strlen(suffixes[i])]))
			*suffix = '\0';
	}
	// Any of these would make the line one of another kind.
	if (strchr("0123456789 #![", *name))
		*name = '_';
	return 1 + op_map_intern(&tree->names, op_pool_intern(&tree->pool, name));
}

// LLVM packs three numbers into a discriminator, and profiles go by the first: 0 if the lowest bit
// is set, and otherwise the next five bits, with seven more if the bit after those is set.
static uint16_t base_discriminator(uint32_t packed)
{
	if (packed & 1)
		return 0;
	uint32_t low = packed >> 1 & 0x1f, high = packed & 0x40 ? packed >> 7 & 0x7f : 0;
	return (uint16_t)(high << 5 | low);
}

static uint32_t add_place(struct tree *tree, struct place place, uint64_t samples)
{
	uint32_t index = op_map_intern(&tree->places, place);
	tree->places.at[index].value += samples;
	return index;
}

static struct place place_at(uint32_t parent, struct op_location at, uint32_t first_line)
{
	return (struct place){ 0, parent, (uint16_t)(at.line - first_line),
			       base_discriminator(at.discriminator) };
}

static void add_address(struct tree *tree, const struct op_hot_address *hot)
{
	uint32_t first_line = op_symtab_first_line(hot->table, hot->address);
	if (!first_line || !*hot->symbol->name)
		return;
	uint32_t parent = add_place(
		tree, (struct place){ add_name(tree, hot->symbol->name), OP_NONE }, hot->samples);
	op_autovec struct op_inlined_calls calls = { 0 };
	op_symtab_inlined(hot->table, hot->address, &calls);
	op_each(call, &calls) {
		struct place site = place_at(parent, call->call_site, first_line);
		site.name = add_name(tree, call->name && *call->name ? call->name : "_");
		parent = add_place(tree, site, hot->samples);
		first_line = call->first_line;
	}
	add_place(tree, place_at(parent, op_symtab_locate(hot->table, hot->address), first_line),
		  hot->samples);
}

// Siblings together: functions by their samples, and within one its lines before its calls.
static int compare_places(const void *left, const void *right, void *context)
{
	const struct tree *tree = context;
	__auto_type a = &tree->places.at[*(const uint32_t *)left];
	__auto_type b = &tree->places.at[*(const uint32_t *)right];
	if (a->key.parent == OP_NONE && b->key.parent == OP_NONE)
		return OP_COMPARE(b->value, a->value) ?: OP_COMPARE(a, b);
	return OP_COMPARE(a->key.parent, b->key.parent)
		       ?: OP_COMPARE(a->key.name != 0, b->key.name != 0)
		       ?: OP_COMPARE(a->key.line, b->key.line)
		       ?: OP_COMPARE(a->key.discriminator, b->key.discriminator)
		       ?: OP_COMPARE(a, b);
}

static void put_place(const struct tree *tree, uint32_t index, size_t depth, FILE *out)
{
	struct place place = tree->places.at[index].key;
	const char *name = place.name ? tree->names.at[place.name - 1].key : NULL;
	if (depth) {
		fprintf(out, "%*s%u", (int)depth, "", place.line);
		if (place.discriminator)
			fprintf(out, ".%u", place.discriminator);
		fputs(": ", out);
	}
	fprintf(out, "%s%s%" PRIu64, name ?: "", name ? ":" : "", tree->places.at[index].value);
	if (!depth) {
		const uint64_t *head = op_map_find(&tree->places, { .parent = index });
		fprintf(out, ":%" PRIu64, head ? *head : 0);
	}
	putc('\n', out);
}

struct visit {
	uint32_t place, depth;
};

static void put_tree(const struct tree *tree, FILE *out)
{
	op_autovec struct op_u32s order = { 0 };
	for (uint32_t i = 0; i < tree->places.len; i++)
		op_vec_push(&order, i);
	op_vec_sort(&order, compare_places, (void *)tree);
	// By place, and last for the functions: where its children end in that order.
	op_autofree size_t *ends = op_calloc(order.len + 1, sizeof(size_t));
	for (size_t i = 0; i < order.len; i++)
		ends[OP_MIN(tree->places.at[order.at[i]].key.parent, order.len)] = i + 1;

	op_autovec struct OP_VEC(struct visit) todo = { 0 };
	op_vec_push(&todo, { OP_NONE, 0 });
	while (todo.len) {
		struct visit visit = todo.at[--todo.len];
		if (visit.place != OP_NONE)
			put_place(tree, visit.place, visit.depth - 1, out);
		for (size_t i = ends[OP_MIN(visit.place, order.len)];
		     i && tree->places.at[order.at[i - 1]].key.parent == visit.place; i--)
			op_vec_push(&todo, { order.at[i - 1], visit.depth + 1 });
	}
}

struct op_error *op_write_llvm_sample(const struct op_report *report, FILE *out)
{
	op_scoped(op_hot_code_free) struct op_hot_code code = { 0 };
	OP_TRY(op_query_hot_code(report->query, &code));
	op_scoped(tree_free) struct tree tree = { 0 };
	op_each(hot, &code.addresses)
		add_address(&tree, hot);
	if (!tree.places.len)
		return op_error_hint(
			op_error_new("no selected sample is in a function with debug information"),
			"Build with -g -fdebug-info-for-profiling, and keep the file.");
	put_tree(&tree, out);
	return NULL;
}
