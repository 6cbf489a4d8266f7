// Rows are paired by application, image and name; those that share all three, by their place.
#include "pp/format/legacy/pairs.h"

#include "libop/base/text.h"
#include "pp/query/names.h"

struct row_list OP_VEC(const struct op_row *);

/** The rows that have one application, image and name, as static functions may. */
struct namesakes {
	struct row_list of[OP_SIDES];
};

struct pairing {
	struct op_query *query[OP_SIDES];
	struct op_row_pairs *pairs;
	struct op_pool pool;
	struct OP_MAP(const char *, struct namesakes) names;
};

static void pairing_free(struct pairing *pairing)
{
	op_pool_free(&pairing->pool);
	op_each(entry, &pairing->names)
		for (enum op_side side = OP_BEFORE; side < OP_SIDES; side++)
			op_vec_free(&entry->value.of[side]);
	op_map_free(&pairing->names);
}

static const struct op_function *function_of(const struct op_query *query, const struct op_row *row)
{
	return op_query_function(query, row->subject.item);
}

static void group_by_name(struct pairing *pairing, const struct op_symbol_listing *listing,
			  enum op_side side)
{
	struct op_query *query = listing->query;
	op_each(row, &listing->rows) {
		const char *key = op_pool_format(
			&pairing->pool, "%s\1%s\1%s", op_query_image_label(query, row->subject.app),
			op_query_image_label(query, function_of(query, row)->image),
			op_query_function_label(query, row->subject.item));
		op_vec_push(&op_map_slot(&pairing->names, key)->of[side], row);
	}
}

// How many of their last folders and names two paths have in common.
static unsigned common_end(const char *a, const char *b)
{
	unsigned parts = 0;
	const char *x = a + strlen(a), *y = b + strlen(b);
	for (; x > a && y > b && x[-1] == y[-1]; x--, y--)
		parts += x[-1] == '/';
	return parts + ((x == a || x[-1] == '/') && (y == b || y[-1] == '/') && *x && *x != '/');
}

// How surely two rows of one name are one function; 0 if they are not.
static unsigned likeness(const struct pairing *pairing, struct op_row_pair pair)
{
	struct op_query *before = pairing->query[OP_BEFORE], *after = pairing->query[OP_AFTER];
	const struct op_function *a = function_of(before, pair.before),
				 *b = function_of(after, pair.after);
	const char *build = op_profile_image(&before->profile, a->image)->build_id;
	if (build && op_streq(build, op_profile_image(&after->profile, b->image)->build_id))
		return op_function_address(a) == op_function_address(b);
	struct op_location old = op_query_function_location(before, pair.before->subject.item);
	struct op_location new = op_query_function_location(after, pair.after->subject.item);
	if (!old.file || !new.file)
		return 1;
	unsigned parts = common_end(old.file, new.file);
	return parts ? 2 * parts + (old.line == new.line) : 0;
}

/** Two of a name's rows, by their indexes. */
struct candidate {
	uint32_t before, after;
	unsigned likeness;
};

struct candidates OP_VEC(struct candidate);

static int surest_first(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct candidate *a = left, *b = right;
	return OP_COMPARE(b->likeness, a->likeness) ?: OP_COMPARE(a->before, b->before) ?: OP_COMPARE(a->after, b->after);
}

// A name that is alone on both sides is not worth reading debug information for.
static void list_candidates(const struct pairing *pairing, const struct namesakes *rows,
			    struct candidates *candidates)
{
	const struct row_list *before = &rows->of[OP_BEFORE], *after = &rows->of[OP_AFTER];
	bool is_alone = before->len == 1 && after->len == 1;
	for (uint32_t old = 0; old < before->len; old++) {
		for (uint32_t new = 0; new < after->len; new ++) {
			struct op_row_pair pair = { before->at[old], after->at[new] };
			unsigned alike = is_alone ? 1 : likeness(pairing, pair);
			if (alike)
				op_vec_push(candidates, { old, new, alike });
		}
	}
	op_vec_sort(candidates, surest_first, NULL);
}

// Whether one of the two rows could as well go with another, which comes later in the list.
static bool has_rival(const struct namesakes *rows, const struct candidates *candidates,
		      const struct candidate *chosen)
{
	for (const struct candidate *other = chosen + 1;
	     other <= op_vec_last(candidates) && other->likeness == chosen->likeness; other++)
		if ((other->before == chosen->before || other->after == chosen->after) &&
		    rows->of[OP_BEFORE].at[other->before] && rows->of[OP_AFTER].at[other->after])
			return true;
	return false;
}

static int by_address(const void *left, const void *right, void *query)
{
	return OP_COMPARE(
		op_function_address(function_of(query, *(const struct op_row *const *)left)),
		op_function_address(function_of(query, *(const struct op_row *const *)right)));
}

// The surest pairs are made first, and equally sure ones in the order of their addresses.
static void pair_up(struct pairing *pairing, struct namesakes *rows)
{
	struct row_list *before = &rows->of[OP_BEFORE], *after = &rows->of[OP_AFTER];
	op_vec_sort(before, by_address, pairing->query[OP_BEFORE]);
	op_vec_sort(after, by_address, pairing->query[OP_AFTER]);
	op_autovec struct candidates candidates = { 0 };
	list_candidates(pairing, rows, &candidates);
	op_each(each, &candidates) {
		const struct op_row **old = &before->at[each->before],
				    **new = &after->at[each->after];
		if (!*old || !*new)
			continue;
		if (!pairing->pairs->guessed && has_rival(rows, &candidates, each))
			pairing->pairs->guessed = *new;
		op_vec_push(&pairing->pairs->list, { op_steal(old), op_steal(new) });
	}
	op_each(old, before)
		if (*old)
			op_vec_push(&pairing->pairs->list, { .before = *old });
	op_each(new, after)
		if (*new)
			op_vec_push(&pairing->pairs->list, { .after = *new });
}

void op_pair_rows(const struct op_symbol_listing *before, const struct op_symbol_listing *after,
		  struct op_row_pairs *pairs)
{
	op_scoped(pairing_free) struct pairing pairing = { { before->query, after->query }, pairs };
	group_by_name(&pairing, before, OP_BEFORE);
	group_by_name(&pairing, after, OP_AFTER);
	op_each(name, &pairing.names)
		pair_up(&pairing, &name->value);
}
