// One event has many names: the formula's, a table's, the kernel's, and perf's with its modifiers.
#include "pp/query/metric-events.h"

#include "libop/base/text.h"
#include "libop/event/builtin.h"
#include "libop/event/plan.h"

#define PERF_MODIFIERS "ukhpPGHSDIWeb"
#define MODES (OP_EVENT_KERNEL | OP_EVENT_USER)

// The events with the best match are taken.
enum match {
	NO_MATCH,
	SAME_MEANING,
	SAME_NAME,
	SAME_NAME_AND_PMU,
};

// PMU/NAME/ or NAME, without perf's modifiers.
struct name {
	char *text;
	const char *pmu, *bare; // In @text. The first may be NULL.
};

static struct name parse_name(const char *spelling)
{
	struct name name = { op_strdup(spelling) };
	char *rest = name.text;
	if (strchr(rest, '/'))
		name.pmu = strsep(&rest, "/");
	char *bare = strsep(&rest, "/"), *colon = strrchr(bare, ':');
	if (colon && !colon[1 + strspn(colon + 1, PERF_MODIFIERS)])
		*colon = '\0';
	name.bare = bare;
	return name;
}

static void name_free(struct name *name)
{
	free(name->text);
}

static const char *kernels_name(const char *name)
{
	const struct op_builtin *builtin =
		op_builtin_find(op_streq(name, "task-clock") ? OP_TIMER : name);
	return builtin ? builtin->name : op_generic_name(name);
}

struct wanted {
	struct name name;
	const char *pmu; // The name's own, or else that of the metric; or NULL.
	uint32_t modes; // 0 for any.
	struct op_plan in_table; // Empty if the processor's table has no such event.
};

static void wanted_free(struct wanted *wanted)
{
	name_free(&wanted->name);
	op_plan_free(&wanted->in_table);
}

static void look_up_in_table(const struct op_catalog *catalog, struct wanted *wanted)
{
	op_autofree char *spec = op_strdup(wanted->name.bare);
	const struct op_plan_request request = { .specs = &(struct op_strings){ &spec, 1 },
						 .counting = true,
						 .names_only = true,
						 .catalog = catalog };
	op_auto(op_error) err = op_plan_make(&request, &wanted->in_table);
	if (err)
		wanted->in_table.events.len = 0;
}

static bool means_the_same(const struct wanted *wanted, const struct op_event *event,
			   const char *bare)
{
	op_each(planned, &wanted->in_table.events)
		if (op_streq(planned->name, bare) && planned->unit_mask == event->unit_mask &&
		    op_streq(planned->mask_description, event->mask_description))
			return true;
	// A mask makes CPU_CLK_UNHALTED count something else, unless it is part of the name.
	const char *meaning = kernels_name(wanted->name.bare);
	return meaning && op_streq(meaning, kernels_name(bare)) &&
	       (!event->unit_mask || strchr(bare, '.'));
}

static enum match match(const struct wanted *wanted, const struct op_event *event)
{
	op_scoped(name_free) struct name name = parse_name(event->name ?: "");
	if ((wanted->modes && (event->flags & MODES) != wanted->modes) ||
	    (wanted->pmu && name.pmu && !op_streq(wanted->pmu, name.pmu)))
		return NO_MATCH;
	if (strcasecmp(name.bare, wanted->name.bare) == 0)
		return op_streq(wanted->pmu, name.pmu) ? SAME_NAME_AND_PMU : SAME_NAME;
	return means_the_same(wanted, event, name.bare) ? SAME_MEANING : NO_MATCH;
}

// Whether two events may have counted the same things, rather than those of two types of core.
static bool overlap(const struct op_event *a, const struct op_event *b)
{
	op_scoped(name_free) struct name first = parse_name(a->name);
	op_scoped(name_free) struct name second = parse_name(b->name);
	return !first.pmu || !second.pmu || op_streq(first.pmu, second.pmu);
}

static struct op_error *check_distinct(const struct op_comparison *comparison, const char *name,
				       const struct op_u32s *columns)
{
	op_each(a, columns)
		for (const uint32_t *b = columns->at; b < a; b++)
			if (overlap(op_comparison_event(comparison, *a),
				    op_comparison_event(comparison, *b)))
				return op_error_hint(op_error_new("both %s and %s could be %s",
								  comparison->pairs.at[*b].spec,
								  comparison->pairs.at[*a].spec,
								  name),
						     "Choose with event:, count: or unit-mask:.");
	return NULL;
}

static struct op_error *absent(const struct op_comparison *comparison, const char *name)
{
	op_autostrings struct op_strings titles = { 0 };
	op_each(pair, &comparison->pairs)
		op_vec_push(&titles, op_strdup(pair->title));
	op_autofree char *list = op_text_join(&titles, ", ");
	return op_error_hint(op_error_new("the profile has no event %s", name),
			     "It has %s. 'operf --metrics' records what a metric needs.",
			     titles.len ? list : "none");
}

struct op_error *op_metric_columns(const struct op_comparison *comparison,
				   const struct op_catalog *catalog,
				   const struct op_metric_input *input, struct op_u32s *columns)
{
	op_autofree char *spelling = op_strdup(input->name);
	bool kernel, user;
	OP_TRY(op_metric_input_modes(spelling, &kernel, &user));
	op_scoped(wanted_free) struct wanted wanted = { parse_name(spelling) };
	wanted.pmu = wanted.name.pmu ?: input->pmu;
	wanted.modes = kernel && user ? 0 : kernel ? OP_EVENT_KERNEL : OP_EVENT_USER;
	if (catalog)
		look_up_in_table(catalog, &wanted);

	unsigned best = 0;
	for (uint32_t column = 0; column < comparison->pairs.len; column++) {
		const struct op_event *event = op_comparison_event(comparison, column);
		enum match how = match(&wanted, event);
		unsigned rank = how + ((event->flags & MODES) == MODES ? SAME_NAME_AND_PMU : 0);
		if (how == NO_MATCH || rank < best)
			continue;
		columns->len = rank > best ? 0 : columns->len;
		best = rank;
		op_vec_push(columns, column);
	}
	return columns->len ? check_distinct(comparison, input->name, columns)
			    : absent(comparison, input->name);
}
