// Adding to a plan the events that its metrics need.
#include <ctype.h>
#include <errno.h>

#include "libop/base/text.h"
#include "libop/event/builtin.h"
#include "libop/event/constants.h"
#include "libop/event/open.h"
#include "libop/event/planner.h"

// Each one has a ring on each CPU.
#define MAX_SAMPLED_EVENTS 64
// An event whose rate is unknown is sampled by frequency, at this fraction of the usual rate.
#define FREQUENCY_DIVISOR 4
// Above every minimum. The true count is chosen once the event is known.
#define PLACEHOLDER_COUNT (UINT64_C(1) << 40)

// Names in the vendors' formulas that perf finds by searching every PMU, or by its own synonyms.
static const struct {
	const char *name, *meaning;
} synonyms[] = {
	{ "TSC", "msr/tsc/" },
	{ "l1d-loads-misses", "L1-dcache-load-misses" },
	{ "l1i-loads-misses", "L1-icache-load-misses" },
	{ "task-clock", OP_TIMER },
};

struct op_error *op_catalog_metrics(const struct op_catalog *catalog, struct op_metrics *metrics)
{
	for (size_t i = catalog->layers.len; i--;) {
		const struct op_table_layer *layer = &catalog->layers.at[i];
		const struct op_strings roots = { catalog->roots.at + layer->root,
						  catalog->roots.len - layer->root };
		OP_TRY(op_metrics_load(&roots, layer->type, metrics));
	}
	// Without a kernel to ask, go by the event that came with the register of shares.
	bool topdown = false;
	op_each(pmu, &catalog->cores) {
		op_autofree char *slots = op_pmu_read(pmu, "events", "slots");
		topdown |= slots != NULL;
	}
	op_each(event, &catalog->table.events)
		topdown |= !catalog->machine && strcasecmp(event->name, "TOPDOWN") == 0;
	op_metrics_add_builtin(metrics, topdown);
	return NULL;
}

static struct op_error *add_spelt(struct op_planner *p, struct op_event_spec spec, const char *name)
{
	size_t before = p->plan->events.len;
	spec.text = spec.name = op_pool_intern(&p->plan->pool, name);
	struct op_error *err = op_planner_add_spec(p, &spec);
	// NAME:MASK, as ocount takes it, or SUBSYSTEM:NAME.
	const char *colon = strchr(name, ':');
	if (err && colon) {
		op_planner_truncate(p, before);
		op_error_free(err);
		spec.name = op_pool_format(&p->plan->pool, "%.*s", (int)(colon - name), name);
		uint64_t number = 0;
		spec.mask_name = op_parse_u64(colon + 1, 0, &number) ? NULL : colon + 1;
		spec.mask = (uint32_t)number;
		spec.has_mask = true;
		err = op_planner_add_spec(p, &spec);
		if (err) {
			op_planner_truncate(p, before);
			err = op_planner_add_tracepoint(p, name, err);
		}
	}
	if (err)
		op_planner_truncate(p, before);
	return err;
}

static void set_rate(const struct op_planner *p, const char *name)
{
	struct op_plan *plan = p->plan;
	struct op_planned_event *event = op_vec_last(&plan->events);
	uint32_t type = op_vec_last(&plan->counters)->attr.type;
	if (event->clock)
		event->count = op_planner_timer_period(p, 0);
	else if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT)
		event->count = 1;
	else if (op_generic_name(name))
		event->count = op_planner_usual_cycles(p);
	else
		event->frequency = (event->count = op_planner_usual_rate(p) / FREQUENCY_DIVISOR);
	event->asked_count = event->count;
	op_each(counter, &plan->counters) {
		if (counter->event != plan->events.len - 1)
			continue;
		counter->attr.sample_period = event->count;
		counter->attr.freq = event->frequency;
		counter->attr.sample_type |= event->frequency ? PERF_SAMPLE_PERIOD : 0;
	}
}

// Add the event for @input, under the name that its table has for it. *@ret is the formula's.
static struct op_error *add_input(struct op_planner *p, const struct op_metric_input *input,
				  const char **ret)
{
	struct op_event_spec spec = { .count = p->request->counting ? 0 : PLACEHOLDER_COUNT };
	op_autofree char *copy = op_strdup(input->name);
	OP_TRY(op_metric_input_modes(copy, &spec.kernel, &spec.user));
	const char *name = *ret = op_pool_intern(&p->plan->pool, copy);
	for (size_t i = 0; i < OP_ARRAY_LEN(synonyms); i++)
		name = op_streq(name, synonyms[i].name) ? synonyms[i].meaning : name;
	if (strchr(name, '?'))
		return op_error_new("%s is counted for each chip or core apart, which is not "
				    "supported",
				    name);

	// On the metric's own type of core if it is there; and sysfs has Arm's names in lower case.
	op_autofree char *own =
		input->pmu && !strchr(name, '/') ? op_format("%s/%s/", input->pmu, name) : NULL;
	op_auto(op_error) err = own ? add_spelt(p, spec, own) : NULL;
	if (own && !err) {
		*ret = op_pool_intern(&p->plan->pool, own);
	} else {
		op_error_free(op_steal(&err));
		err = add_spelt(p, spec, name);
	}
	if (err) {
		for (char *c = copy; *c; c++)
			*c = (char)tolower((unsigned char)*c);
		op_auto(op_error) again = add_spelt(p, spec, copy);
		if (again)
			return op_steal(&err);
	}
	if (op_vec_last(&p->plan->events)->ibs)
		return op_error_new("%s is derived from IBS samples: give it with --events, and "
				    "the metric to opreport",
				    name);
	if (op_planner_ignores_modes(p, op_vec_last(&p->plan->counters)))
		return op_error_new("%s cannot be counted: Linux tells the kernel's time from user "
				    "space's only when sampling, as operf does",
				    input->name);
	if (!p->request->counting)
		set_rate(p, name);
	return NULL;
}

// Whether the last event can be opened as it will be.
static struct op_error *check_usable(const struct op_planner *p, const char *name)
{
	const struct op_plan_request *request = p->request;
	uint32_t event = (uint32_t)p->plan->events.len - 1;
	if (op_vec_last(&p->plan->counters)->shared && (!request->counting || request->per_task))
		return op_error_new("%s counts for a whole package, so only 'ocount --system-wide' "
				    "has it",
				    name);
	int errnum = op_planner_try(p, &(struct op_u32s){ &event, 1 });
	if (errnum == EACCES && op_vec_last(&p->plan->counters)->shared)
		return op_error_new("%s needs root, or CAP_PERFMON", name);
	if (!op_event_is_unsupported(errnum) && errnum != EINVAL)
		return NULL; // Opening it in earnest will say what else is wrong.
	return op_error_new("this machine cannot %s %s", request->counting ? "count" : "sample",
			    name);
}

static struct op_error *find_event(void *context, struct op_metric_input *input)
{
	struct op_planner *p = context;
	size_t events = p->plan->events.len, counters = p->plan->counters.len;
	const char *name;
	struct op_error *err = add_input(p, input, &name) ?: check_usable(p, name);
	input->sources = (uint32_t)(p->plan->counters.len - counters);
	op_planner_truncate(p, events);
	return err;
}

static struct op_error *constant(void *context, const char *name, double *ret)
{
	const struct op_planner *p = context;
	return op_constant_of(p->catalog, name, p->request->whole_machine, ret);
}

// Another machine's sysfs is not there to ask, so its kernel is taken to have its usual events.
static struct op_error *find_or_assume_event(void *context, struct op_metric_input *input)
{
	static const char *const kernels_own[] = {
		"topdown-", "cpu_core/topdown-", "slots", "TSC", "msr/", "cstate_", "power/",
	};
	const struct op_planner *p = context;
	for (size_t i = 0; !p->catalog->machine && i < OP_ARRAY_LEN(kernels_own); i++) {
		if (op_text_after(input->name, kernels_own[i])) {
			input->sources = 1;
			return NULL;
		}
	}
	return find_event(context, input);
}

struct op_error *op_plan_check_metric(const struct op_plan_request *request,
				      const struct op_metrics *known,
				      const struct op_metric *metric)
{
	op_scoped(op_plan_free) struct op_plan plan = { 0 };
	struct op_planner p;
	op_planner_init(&p, request, &plan);
	p.no_stand_in = true;
	return op_metric_bind(metric, known,
			      &(struct op_metric_scope){ find_or_assume_event, constant, &p },
			      &plan.metrics);
}

static bool same_counters(const struct op_plan *plan, uint32_t a, uint32_t b)
{
	size_t in_a = 0, in_b = 0, pairs = 0;
	op_each(x, &plan->counters) {
		in_a += x->event == a;
		in_b += x->event == b;
		op_each(y, &plan->counters)
			pairs += x->event == a && y->event == b && x->pmu == y->pmu &&
				 x->attr.type == y->attr.type && x->attr.config == y->attr.config &&
				 x->attr.config1 == y->attr.config1 &&
				 x->attr.config2 == y->attr.config2 &&
				 x->attr.exclude_kernel == y->attr.exclude_kernel &&
				 x->attr.exclude_user == y->attr.exclude_user;
	}
	return pairs == in_a && pairs == in_b;
}

static struct op_error *plan_input(struct op_planner *p, struct op_metric_input *input)
{
	struct op_plan *plan = p->plan;
	const char *name;
	OP_TRY(add_input(p, input, &name));
	uint32_t last = (uint32_t)plan->events.len - 1;
	struct op_planned_event *event = &plan->events.at[last];
	for (input->event = 0; input->event < last; input->event++) {
		// A report has only names to go by, the formula's or the table's.
		const char *other = plan->events.at[input->event].name;
		if ((p->request->counting || strcasecmp(other, name) == 0 ||
		     op_streq(other, event->name)) &&
		    same_counters(plan, input->event, last)) {
			op_planner_truncate(p, last);
			return NULL;
		}
	}
	if (op_vec_last(&plan->counters)->attr.type != PERF_TYPE_SOFTWARE)
		event->name = name;
	event->label = event->kernel && event->user
			       ? event->name
			       : op_pool_format(&plan->pool, "%s:%d:%d", event->name, event->kernel,
						event->user);
	if (!p->request->counting && plan->events.len > MAX_SAMPLED_EVENTS)
		return op_error_hint(
			op_error_new("the metrics need more than %d events", MAX_SAMPLED_EVENTS),
			"Sample fewer at a time, or count them with ocount.");
	return NULL;
}

struct op_error *op_planner_add_metrics(struct op_planner *p)
{
	OP_TRY(op_planner_need_catalog(p));
	op_scoped(op_metrics_free) struct op_metrics known = { 0 };
	OP_TRY(op_catalog_metrics(p->catalog, &known));

	struct op_planner exact = *p;
	exact.no_stand_in = true;
	exact.warnings = NULL;
	struct op_bound_metrics *bound = &p->plan->metrics;
	const struct op_metric_scope scope = { find_event, constant, &exact,
					       .sampled = !p->request->counting };
	OP_TRY(op_metrics_bind(p->request->metrics, &known, &scope, bound));
	p->plan->definitions = op_buffer_text(&bound->definitions);
	op_each(reason, &bound->left_out)
		op_warnings_add(p->warnings, "%s", *reason);
	op_each(metric, &bound->all)
		op_each(input, &metric->inputs)
			OP_TRY(plan_input(&exact, input));
	return NULL;
}
