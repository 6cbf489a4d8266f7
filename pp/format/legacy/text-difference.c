// opreport -l { FIRST } { SECOND }: how each symbol's share changed.
#include <math.h>

#include "pp/format/legacy/pairs.h"
#include "pp/format/legacy/text.h"

struct difference {
	const struct op_report *report;
	struct op_symbol_listing before, after;
	struct op_row_pairs pairs;
};

struct listed_pair {
	const struct op_row_pair *pair;
	struct op_ranked shown;
};

static void difference_free(struct difference *diff)
{
	op_symbol_listing_free(&diff->before);
	op_symbol_listing_free(&diff->after);
	op_vec_free(&diff->pairs.list);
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

static struct op_ranked rank(const struct difference *diff, const struct op_row_pair *pair)
{
	const struct op_symbol_listing *listing = pair->after ? &diff->after : &diff->before;
	return op_row_order_rank(&diff->report->order, listing->query, pair->after ?: pair->before,
				 period_of(diff, listing));
}

static int compare_pairs(const void *left, const void *right, void *order)
{
	const struct listed_pair *a = left, *b = right;
	return op_row_order_compare(order, &a->shown, &b->shown);
}

static double share(const struct op_symbol_listing *listing, const struct op_row *row,
		    uint32_t index)
{
	return row ? op_amount_percent(op_row_amount(row, index), listing->totals[index]) : 0;
}

// Fill @changes by class, and tell whether any of them reaches the threshold.
static bool measure(const struct difference *diff, const struct op_row_pair *pair, double *changes)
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
	op_autovec struct OP_VEC(struct listed_pair) listed = { 0 };
	op_each(pair, &diff->pairs.list) {
		if (!measure(diff, pair, changes))
			continue;
		struct op_ranked row = rank(diff, pair);
		op_vec_push(&listed, { pair, row });
		op_layout_fit(&layout, row.query, row.row);
	}
	op_vec_sort(&listed, compare_pairs, &diff->report->order);

	op_layout_titles(&layout);
	op_scoped(op_line_group_free) struct op_line_group group =
		op_line_group_of(&layout, diff->after.totals);
	op_each(each, &listed) {
		const struct op_row_pair *pair = each->pair;
		measure(diff, pair, changes);
		op_layout_line(&layout, &group,
			       (struct op_line){ each->shown.query, each->shown.row,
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
static void warn_of_guesses(const struct difference *diff)
{
	struct op_query *query = diff->after.query;
	if (!diff->pairs.guessed)
		return;
	uint32_t function = diff->pairs.guessed->subject.item;
	uint32_t image = op_query_function(query, function)->image;
	if (!(op_profile_image(&query->profile, image)->flags & OP_IMAGE_LEGACY))
		op_warn("some functions of one name, such as %s, cannot be told apart by their source, and are "
			"paired in the order of their addresses; --group-by=symbol adds them up",
			op_query_function_label(query, function));
}

static bool has_waits(const struct op_symbol_listing *listing)
{
	return listing->classes.list.len && (first_event(listing)->flags & OP_EVENT_WALL);
}

static void warn_of_waits(const struct difference *diff)
{
	if (has_waits(&diff->before) != has_waits(&diff->after))
		op_warn("only one of the profiles has the time spent waiting, so their shares differ for that reason");
}

struct op_error *op_write_difference(const struct op_report *report, FILE *out)
{
	op_scoped(difference_free) struct difference diff = { .report = report };
	op_symbol_listing_build(report, report->baseline, 0, &diff.before);
	op_symbol_listing_build(report, report->query, 0, &diff.after);
	OP_TRY(check_classes(&diff.before, &diff.after));
	op_pair_rows(&diff.before, &diff.after, &diff.pairs);
	warn_of_other_paths(&diff);
	warn_of_guesses(&diff);
	warn_of_waits(&diff);

	enum op_axis axis;
	OP_TRY(op_text_heading(report, &diff.after.classes, out, &axis));
	put_pairs(&diff, out);
	return NULL;
}
