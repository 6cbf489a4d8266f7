// opreport -l { FIRST } { SECOND }: how each symbol's share changed.
#include <math.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "pp/format/legacy/text.h"

struct pair {
	const struct op_row *before, *after; // One of them may be NULL.
	struct op_ranked shown; // Once it is listed.
};

struct row_list OP_VEC(const struct op_row *);

/** The rows that have one application, image and name, as static functions may. */
struct namesakes {
	struct row_list of[OP_SIDES];
};

struct difference {
	const struct op_report *report;
	struct op_symbol_listing before, after;
	struct op_pool pool;
	struct OP_MAP(const char *, struct namesakes) names;
	struct OP_VEC(struct pair) pairs;
	const struct op_row *guessed; // One of the second side that was paired by its order alone.
};

static void difference_free(struct difference *diff)
{
	op_symbol_listing_free(&diff->before);
	op_symbol_listing_free(&diff->after);
	op_pool_free(&diff->pool);
	op_each(entry, &diff->names)
		for (enum op_side side = OP_BEFORE; side < OP_SIDES; side++)
			op_vec_free(&entry->value.of[side]);
	op_map_free(&diff->names);
	op_vec_free(&diff->pairs);
}

static const struct op_function *function_of(const struct op_query *query, const struct op_row *row)
{
	return op_query_function(query, row->subject.item);
}

static void group_by_name(struct difference *diff, const struct op_symbol_listing *listing,
			  enum op_side side)
{
	struct op_query *query = listing->query;
	op_each(row, &listing->rows) {
		const char *key = op_pool_format(
			&diff->pool, "%s\1%s\1%s", op_query_image_label(query, row->subject.app),
			op_query_image_label(query, function_of(query, row)->image),
			op_query_function_label(query, row->subject.item));
		op_vec_push(&op_map_slot(&diff->names, key)->of[side], row);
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
static unsigned likeness(const struct difference *diff, struct pair pair)
{
	struct op_query *before = diff->before.query, *after = diff->after.query;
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
static void list_candidates(const struct difference *diff, const struct namesakes *rows,
			    struct candidates *candidates)
{
	const struct row_list *before = &rows->of[OP_BEFORE], *after = &rows->of[OP_AFTER];
	bool is_alone = before->len == 1 && after->len == 1;
	for (uint32_t old = 0; old < before->len; old++) {
		for (uint32_t new = 0; new < after->len; new ++) {
			struct pair pair = { before->at[old], after->at[new] };
			unsigned alike = is_alone ? 1 : likeness(diff, pair);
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
static void pair_up(struct difference *diff, struct namesakes *rows)
{
	struct row_list *before = &rows->of[OP_BEFORE], *after = &rows->of[OP_AFTER];
	op_vec_sort(before, by_address, diff->before.query);
	op_vec_sort(after, by_address, diff->after.query);
	op_autovec struct candidates candidates = { 0 };
	list_candidates(diff, rows, &candidates);
	op_each(each, &candidates) {
		const struct op_row **old = &before->at[each->before],
				    **new = &after->at[each->after];
		if (!*old || !*new)
			continue;
		if (!diff->guessed && has_rival(rows, &candidates, each))
			diff->guessed = *new;
		op_vec_push(&diff->pairs, { op_steal(old), op_steal(new) });
	}
	op_each(old, before)
		if (*old)
			op_vec_push(&diff->pairs, { .before = *old });
	op_each(new, after)
		if (*new)
			op_vec_push(&diff->pairs, { .after = *new });
}

static const struct op_event *first_event(const struct op_symbol_listing *listing)
{
	return op_profile_event(&listing->query->profile, listing->classes.list.at->event);
}

// What one sample weighs, so that the two sides' rows can mix.
static uint64_t period_of(const struct difference *diff, const struct op_symbol_listing *listing)
{
	const struct op_symbol_listing *other =
		listing == &diff->after ? &diff->before : &diff->after;
	if (!op_event_is_weighted(first_event(listing)))
		return op_event_period(first_event(listing));
	if (!other->classes.list.len || op_event_is_weighted(first_event(other)))
		return 1;
	return OP_MAX(listing->totals->weight / OP_MAX(listing->totals->samples, 1), 1);
}

static struct op_ranked rank(const struct difference *diff, const struct pair *pair)
{
	const struct op_symbol_listing *listing = pair->after ? &diff->after : &diff->before;
	return op_row_order_rank(&diff->report->order, listing->query, pair->after ?: pair->before,
				 period_of(diff, listing));
}

static int compare_pairs(const void *left, const void *right, void *order)
{
	const struct pair *a = left, *b = right;
	return op_row_order_compare(order, &a->shown, &b->shown);
}

static double share(const struct op_symbol_listing *listing, const struct op_row *row,
		    uint32_t index)
{
	return row ? op_amount_percent(op_row_amount(row, index), listing->totals[index]) : 0;
}

// Fill @changes by class, and tell whether any of them reaches the threshold.
static bool measure(const struct difference *diff, const struct pair *pair, double *changes)
{
	bool reaches = !pair->after;
	for (uint32_t i = 0; i < diff->after.classes.list.len; i++) {
		double before = share(&diff->before, pair->before, i);
		double after = share(&diff->after, pair->after, i);
		changes[i] = before > 0	 ? 100 * (after - before) / before
			     : after > 0 ? INFINITY
					 : 0;
		reaches |= fabs(changes[i]) >= diff->after.query->options->threshold;
	}
	return reaches;
}

static void put_pairs(struct difference *diff, FILE *out)
{
	op_scoped(op_layout_free) struct op_layout layout = { diff->report, out,
							      diff->after.classes.list.len,
							      .app = diff->before.several_apps ||
								     diff->after.several_apps };
	op_autofree double *changes = op_calloc(layout.classes, sizeof(double));
	op_autovec struct OP_VEC(struct pair) listed = { 0 };
	op_each(pair, &diff->pairs) {
		if (!measure(diff, pair, changes))
			continue;
		struct op_ranked row = pair->shown = rank(diff, pair);
		op_vec_push(&listed, *pair);
		op_layout_fit(&layout, row.query, row.row);
	}
	op_vec_sort(&listed, compare_pairs, &diff->report->order);

	op_layout_titles(&layout);
	op_scoped(op_line_group_free) struct op_line_group group =
		op_line_group_of(&layout, diff->after.totals);
	op_each(pair, &listed) {
		measure(diff, pair, changes);
		op_layout_line(&layout, &group,
			       (struct op_line){ pair->shown.query, pair->shown.row,
						 pair->after ? OP_LINE_SYMBOL : OP_LINE_GONE,
						 pair->after ? changes : NULL });
	}
}

static struct op_error *check_classes(const struct op_symbol_listing *before,
				      const struct op_symbol_listing *after)
{
	enum op_axis first, second;
	OP_TRY(op_classes_axis(before->query, &before->classes, &first));
	OP_TRY(op_classes_axis(after->query, &after->classes, &second));
	if (first == second && before->classes.list.len == after->classes.list.len)
		return NULL;
	return op_error_hint(op_error_new("profile classes are incompatible"),
			     "The two profiles must have the same columns: use --merge or event:.");
}

static const char *app_of(const struct op_symbol_listing *listing, const struct op_row *row)
{
	return op_query_image_label(listing->query, row->subject.app);
}

// An application that @listing has and @other lacks, or NULL.
static const char *find_unpaired_app(const struct op_symbol_listing *listing,
				     const struct op_symbol_listing *other)
{
	op_automap struct OP_MAP(const char *, bool) paths = { 0 };
	op_each(row, &other->rows)
		op_map_intern(&paths, app_of(other, row));
	op_each(row, &listing->rows)
		if (!op_map_find(&paths, app_of(listing, row)))
			return app_of(listing, row);
	return NULL;
}

// OProfile pairs symbols by the paths of their application and image, and so does this layout.
static void warn_of_other_paths(const struct difference *diff)
{
	const char *before = find_unpaired_app(&diff->before, &diff->after);
	const char *after = find_unpaired_app(&diff->after, &diff->before);
	if (before && after)
		op_warn("%s and %s are different paths, so -l lists their symbols as gone and new, whatever "
			"-t says; --group-by=symbol compares builds wherever they are",
			before, after);
}

// OProfile's own sessions are compared as silently as it did.
static void warn_of_doubts(const struct difference *diff)
{
	struct op_query *query = diff->after.query;
	if (diff->guessed &&
	    !(op_profile_image(&query->profile, function_of(query, diff->guessed)->image)->flags &
	      OP_IMAGE_LEGACY))
		op_warn("some functions of one name, such as %s, cannot be told apart by their source, and are "
			"paired in the order of their addresses; --group-by=symbol adds them up",
			op_query_function_label(query, diff->guessed->subject.item));
	if (diff->before.classes.list.len && diff->after.classes.list.len &&
	    ((first_event(&diff->before)->flags ^ first_event(&diff->after)->flags) &
	     OP_EVENT_WALL))
		op_warn("only one of the profiles has the time spent waiting, so their shares differ for that reason");
}

struct op_error *op_write_difference(const struct op_report *report, FILE *out)
{
	op_scoped(difference_free) struct difference diff = { .report = report };
	op_symbol_listing_build(report, report->baseline, 0, &diff.before);
	op_symbol_listing_build(report, report->query, 0, &diff.after);
	OP_TRY(check_classes(&diff.before, &diff.after));
	group_by_name(&diff, &diff.before, OP_BEFORE);
	group_by_name(&diff, &diff.after, OP_AFTER);
	op_each(name, &diff.names)
		pair_up(&diff, &name->value);
	warn_of_other_paths(&diff);
	warn_of_doubts(&diff);

	enum op_axis axis;
	OP_TRY(op_text_heading(report, &diff.after.classes, out, &axis));
	put_pairs(&diff, out);
	return NULL;
}
