// Events that the kernel describes: those of a PMU's folder in sysfs, and tracepoints.
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/event/builtin.h"
#include "libop/event/nearest.h"
#include "libop/event/planner.h"
#include "libop/event/tracefs.h"

// At each hit, these tracepoints count a number of nanoseconds rather than 1.
#define WEIGHTED_TRACEPOINTS "sched:sched_stat_"

static bool any_lists(const struct op_pmus *pmus, const char *name)
{
	op_each(pmu, pmus) {
		op_autofree char *terms = op_pmu_read(pmu, "events", name);
		if (terms)
			return true;
	}
	return false;
}

static const struct op_pmu *pmu_called(const struct op_pmus *pmus, const char *name)
{
	op_each(pmu, pmus)
		if (op_streq(pmu->name, name))
			return pmu;
	return NULL;
}

// Formulas leave out the "uncore_" of Intel's PMUs.
static struct op_error *find_pmus(const struct op_planner *p, const char *name,
				  struct op_pmus *pmus)
{
	OP_TRY(op_catalog_pmus(p->catalog, name, pmus));
	op_autofree char *uncore = name ? op_format("uncore_%s", name) : NULL;
	return uncore && !pmus->len ? op_catalog_pmus(p->catalog, uncore, pmus) : NULL;
}

// An event of a table, or a generic one, on @pmus alone.
static struct op_error *add_restricted(struct op_planner *p, const struct op_event_spec *spec,
				       const char *name, const struct op_pmus *pmus)
{
	struct op_plan *plan = p->plan;
	struct op_event_spec inner = *spec;
	inner.name = op_pool_intern(&plan->pool, name);
	struct op_planner exact = *p;
	exact.no_stand_in = true;
	exact.warnings = NULL; // That other types of core lack it is no news.
	size_t first = plan->counters.len;
	OP_TRY(op_planner_add_spec(&exact, &inner));
	for (size_t i = plan->counters.len; i-- > first;) {
		if (pmu_called(pmus, plan->counters.at[i].pmu))
			continue;
		op_vec_free(&plan->counters.at[i].cpus);
		(void)op_vec_splice(&plan->counters, i, 1, 0);
	}
	if (plan->counters.len == first)
		return op_error_new("PMU %s has no event %s", pmus->at->name, name);
	op_planner_rename(p, spec);
	return NULL;
}

static struct op_error *apply_terms(struct op_planner *p, const struct op_pmus *pmus,
				    const char *terms)
{
	op_each(counter, &p->plan->counters) {
		if (counter->event != p->plan->events.len - 1)
			continue;
		if (counter->attr.type != pmu_called(pmus, counter->pmu)->type)
			return op_error_new("a generic event has no fields to set");
		OP_TRY(op_pmu_replace_terms(pmu_called(pmus, counter->pmu), terms, &counter->attr));
	}
	return NULL;
}

struct op_error *op_planner_add_sysfs(struct op_planner *p, const struct op_event_spec *spec)
{
	op_autofree char *copy = op_strdup(spec->name);
	char *rest = copy;
	const char *pmu = strchr(copy, '/') ? strsep(&rest, "/") : NULL;
	char *terms = strsep(&rest, "/");
	op_scoped(op_pmus_free) struct op_pmus pmus = { 0 };
	OP_TRY(find_pmus(p, pmu, &pmus));

	// NAME, NAME,FIELD=VALUE,... or FIELD=VALUE,...; a field alone is set to 1.
	op_autofree char *first = op_strndup(terms, strcspn(terms, ",="));
	bool only_fields = pmus.len && (terms[strlen(first)] == '=' ||
					(strchr(terms, '=') && op_pmu_field_width(pmus.at, first)));
	const char *name = only_fields || !pmu ? op_steal(&terms) : strsep(&terms, ",");
	bool listed = only_fields || any_lists(&pmus, name);
	if ((rest && *rest) || !pmus.len || !*name || (!listed && !pmu))
		return op_catalog_hint(p->catalog, spec->name,
				       op_error_legacy("Cannot find event %s", spec->name));
	if (listed) {
		OP_TRY(op_planner_add_untabled(p, spec, 0, "An event that the kernel describes",
					       !pmu || op_text_after(pmu, "cpu")));
		OP_TRY(op_planner_add_named(p, &pmus, name));
	} else {
		OP_TRY(add_restricted(p, spec, name, &pmus));
	}
	if (terms)
		OP_TRY(op_error_wrap(apply_terms(p, &pmus, terms), "event %s", spec->name));
	if (listed)
		op_vec_last(&p->plan->events)->code =
			(uint32_t)op_vec_last(&p->plan->counters)->attr.config;
	return NULL;
}

// The length of the SUBSYSTEM:NAME that @text could start with, or 0.
static size_t tracepoint_length(const char *text)
{
	size_t subsystem = strcspn(text, ":/.");
	if (text[subsystem] != ':' || isupper((unsigned char)*text))
		return 0;
	op_autofree char *name =
		op_strndup(text + subsystem + 1, strcspn(text + subsystem + 1, ":"));
	if (!*name || op_parse_u64(name, 0, &(uint64_t){ 0 }))
		return 0;
	return subsystem + 1 + strlen(name);
}

static struct op_error *add_tracepoint(struct op_planner *p, const char *name, const char *rest,
				       uint64_t id)
{
	const struct op_plan_request *request = p->request;
	// What follows the name is what follows any other, but the count may be left out.
	bool counted = *rest == ':' && rest[1] && rest[1] != ':';
	op_autofree char *text =
		op_format("tracepoint%s%s", counted || request->counting ? "" : ":1",
			  rest + (*rest && !counted && !request->counting));
	struct op_event_spec spec;
	const struct op_event_spec_syntax syntax = { request->counting, request->event_lists };
	OP_TRY(op_error_wrap(op_event_spec_parse(text, syntax, &p->plan->pool, &spec), "%s", name));
	spec.name = name;
	OP_TRY(op_event_spec_expect_no_mask(&spec));
	if (!request->counting && !spec.count)
		return op_error_legacy("Count 0 for event %s is below the minimum 1", name);
	if (!spec.kernel)
		return op_error_new("%s is a tracepoint, and those are hit in the kernel: leave "
				    "KERNEL at 1",
				    name);

	struct op_planned_event *event = op_planner_add_event(p, &spec, name, id, "A tracepoint");
	struct op_planned_counter *counter = op_planner_add_counter(p, NULL);
	counter->pmu = "tracepoint";
	counter->attr.type = PERF_TYPE_TRACEPOINT;
	counter->attr.config = id;
	// With this field, the kernel takes one sample for each hit, whatever that hit counts.
	event->weighted = spec.count == 1 && op_text_after(name, WEIGHTED_TRACEPOINTS);
	counter->attr.sample_type = spec.count == 1 ? PERF_SAMPLE_PERIOD : 0;
	return NULL;
}

struct op_error *op_planner_add_tracepoint(struct op_planner *p, const char *text,
					   struct op_error *as_event)
{
	op_auto(op_error) err = as_event;
	size_t length = tracepoint_length(text);
	if (!length)
		return op_steal(&err);
	op_autofree char *name = op_strndup(text, length);
	op_autofree char *subsystem = op_strndup(text, strcspn(text, ":"));
	if (op_builtin_find(subsystem) || op_catalog_table_of(p->catalog, subsystem))
		return op_steal(&err);

	op_autoclose int events = -1;
	op_auto(op_error) closed = op_tracefs_open(p->machine->sys, &events);
	if (closed)
		return op_error_hint(op_steal(&err), "If %s is a tracepoint: %s", name,
				     op_error_message(closed));
	uint64_t id;
	op_auto(op_error) missing = op_tracepoint_id(events, name, &id);
	if (!missing)
		return add_tracepoint(p, name, text + length, id);
	if (op_error_code(missing) != ENOENT)
		return op_error_hint(op_steal(&missing), "Tracepoints need root.");
	op_autostrings struct op_strings names = { 0 };
	op_tracepoints_list(events, subsystem, &names);
	if (!names.len)
		return op_error_hint(op_steal(&err), "Nor has this kernel any tracepoints in '%s'.",
				     subsystem);
	return op_hint_nearest(op_error_new("this kernel has no tracepoint %s", name), name,
			       &names);
}
