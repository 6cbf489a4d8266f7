// Which metrics a --metrics list means: names, groups, and definitions typed as NAME=FORMULA.
#include <ctype.h>

#include "libop/base/text.h"
#include "libop/event/bind.h"
#include "libop/event/nearest.h"

struct selection {
	const struct op_metrics *known;
	const struct op_metric_scope *scope;
	struct op_bound_metrics *bound;
	size_t typed; // So many at the start of the known metrics were typed.
	struct OP_MAP(const struct op_metric *, bool) done; // Bound, or stood in for.
};

// The commas of max(a, b), of PMU@A,B@ and after a backslash separate nothing.
static void split(const char *list, struct op_strings *items)
{
	int parentheses = 0;
	bool in_terms = false;
	for (const char *end = list;; end++) {
		parentheses += (*end == '(') - (*end == ')');
		in_terms ^= *end == '@';
		if (*end &&
		    (*end != ',' || parentheses > 0 || in_terms || (end > list && end[-1] == '\\')))
			continue;
		op_autofree char *item = op_strndup(list, (size_t)(end - list));
		if (*op_text_trim(item))
			op_vec_push(items, op_strdup(op_text_trim(item)));
		if (!*end)
			return;
		list = end + 1;
	}
}

static bool is_name(const char *text)
{
	const char *end = text;
	while (isalnum((unsigned char)*end) || *end == '_' || *end == '.' || *end == '-')
		end++;
	return end > text && !*end;
}

// Put NAME=FORMULA among the typed metrics, which come before all others, and leave NAME in @item.
static struct op_error *define(struct op_metrics *known, size_t *typed, char *item)
{
	char *formula = item;
	const char *name = op_text_trim(strsep(&formula, "="));
	if (!is_name(name))
		return op_error_new("--metrics: '%s' is no name for a metric: use letters, digits "
				    "and '_', as in ipc=instructions/cycles",
				    name);
	for (size_t i = 0; i < *typed; i++)
		if (strcasecmp(known->all.at[i].name, name) == 0)
			return op_error_new("--metrics: %s is defined twice", name);
	for (char *c = formula; *c; c++) // A definition is stored as one line.
		*c = isspace((unsigned char)*c) ? ' ' : *c;
	op_autovec struct op_formula parsed = { 0 };
	OP_TRY(op_error_wrap(op_formula_parse(formula, &known->pool, &parsed), "metric %s", name));
	*op_vec_splice(&known->all, (*typed)++, 0, 1) = (struct op_metric){
		op_pool_intern(&known->pool, name),
		"",
		op_pool_intern(&known->pool, op_text_trim(formula)),
		.unit = "",
		.scale = 1,
	};
	return NULL;
}

static bool is_typed(const struct selection *s, const struct op_metric *metric)
{
	return (size_t)(metric - s->known->all.at) < s->typed;
}

// Where a definition lacks its events, a later one of that name may do: the built-in ipc, say.
static struct op_error *bind_or_stand_in(struct selection *s, const struct op_metric *metric)
{
	if (op_map_find(&s->done, metric))
		return NULL;
	op_auto(op_error) err = op_metric_bind(metric, s->known, s->scope, s->bound);
	for (const struct op_metric *later = metric + 1;
	     err && !is_typed(s, metric) && later <= op_vec_last(&s->known->all); later++) {
		if (strcasecmp(later->name, metric->name) != 0 ||
		    !op_streq(later->pmu, metric->pmu))
			continue;
		op_auto(op_error) again = op_metric_bind(later, s->known, s->scope, s->bound);
		if (!again)
			op_error_free(op_steal(&err));
	}
	if (!err)
		*op_map_slot(&s->done, metric) = true;
	return op_error_wrap(op_steal(&err), "metric %s%s%s cannot be had here", metric->name,
			     metric->pmu ? " of " : "", metric->pmu ? metric->pmu : "");
}

struct definitions OP_VEC(const struct op_metric *);

// The definitions in force for @item: a name has one for each type of core.
static void look_up(const struct selection *s, const char *item, struct definitions *found)
{
	const struct op_metric *general = op_metrics_find(s->known, item, NULL);
	if (general && is_typed(s, general)) {
		op_vec_push(found, general);
		return;
	}
	for (int as_group = 0; as_group <= 1 && !found->len; as_group++) {
		op_each(metric, &s->known->all) {
			if (as_group ? !op_metric_in_group(metric, item)
				     : strcasecmp(metric->name, item) != 0)
				continue;
			const struct op_metric *first =
				op_metrics_find(s->known, metric->name, metric->pmu);
			bool listed = false;
			op_each(other, found)
				listed |= *other == first;
			if (!listed)
				op_vec_push(found, first);
		}
	}
}

struct op_error *op_metrics_unknown(const struct op_metrics *known, const char *item)
{
	op_autostrings struct op_strings names = { 0 };
	op_each(metric, &known->all) {
		op_vec_push(&names, op_strdup(metric->name));
		if (metric->groups)
			op_text_split(metric->groups, ',', &names);
	}
	struct op_error *err = op_error_new("there is no metric or group '%s' here", item);
	return op_error_hint(op_hint_nearest(err, item, &names),
			     "'ophelp --metrics' lists them, and NAME=FORMULA defines one.");
}

static struct op_error *select_item(struct selection *s, const char *item)
{
	op_autovec struct definitions found = { 0 };
	look_up(s, item, &found);
	if (!found.len)
		return op_metrics_unknown(s->known, item);
	op_auto(op_error) first = NULL;
	size_t failures = 0;
	op_each(metric, &found) {
		struct op_error *err = bind_or_stand_in(s, *metric);
		if (s->bound->all.len > OP_MAX_METRICS)
			return op_error_first(err, op_error_new("--metrics: more than %d metrics",
								OP_MAX_METRICS));
		if (!err)
			continue;
		failures++;
		const char *why = op_error_message(err);
		op_autofree char *line = op_strndup(why, strcspn(why, "\n"));
		if (!op_strings_contain(&s->bound->left_out, line))
			op_vec_push(&s->bound->left_out, op_steal(&line));
		first = op_error_first(first, err);
	}
	return failures == found.len ? op_steal(&first) : NULL;
}

struct op_error *op_metrics_bind(const struct op_strings *lists, struct op_metrics *known,
				 const struct op_metric_scope *scope,
				 struct op_bound_metrics *bound)
{
	op_autostrings struct op_strings items = { 0 };
	op_each(list, lists)
		split(*list, &items);
	if (!items.len)
		return op_error_new("--metrics: expected names, groups or NAME=FORMULA");
	struct selection s = { known, scope, bound };
	op_each(item, &items)
		if (strchr(*item, '='))
			OP_TRY(define(known, &s.typed, *item));
	struct op_error *err = NULL;
	for (size_t i = 0; i < items.len && !err; i++)
		err = select_item(&s, items.at[i]);
	op_map_free(&s.done);
	return err;
}
