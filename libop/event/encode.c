// From a resolved event to a perf_event_attr on each PMU that counts it.
#include <errno.h>

#include "libop/base/text.h"
#include "libop/event/planner.h"
#include "libop/event/trial.h"

// Arm leaves the event numbers from here to there to each core's designer.
#define ARM_OWN_FIRST 0xc0
#define ARM_OWN_LAST 0x3fff

// Intel's events for load latency, with a threshold in config1, count only through PEBS.
#define LOAD_LATENCY 0x01cd
#define NEHALEM_LOAD_LATENCY 0x100b
#define PEBS_PRECISION 2

#define IBS_PERIOD_STEP 16
#define IBS_COUNTS_OPS 1 // A bit of the op events' mask.

struct op_planned_counter *op_planner_add_counter(struct op_planner *p, const struct op_pmu *pmu)
{
	const struct op_planned_event *event = op_vec_last(&p->plan->events);
	struct op_planned_counter *counter = op_vec_extend(&p->plan->counters, 1);
	counter->event = (uint32_t)p->plan->events.len - 1;
	counter->pmu = op_pool_intern(&p->plan->pool, pmu ? pmu->name : "software");
	counter->attr = (struct perf_event_attr){
		.type = pmu ? pmu->type : PERF_TYPE_SOFTWARE,
		.size = sizeof(counter->attr),
		.sample_period = event->count,
		.exclude_kernel = !event->kernel,
		.exclude_user = !event->user,
	};
	if (pmu) {
		counter->shared = pmu->shared;
		op_each(cpu, &pmu->cpus)
			op_vec_push(&counter->cpus, *cpu);
	}
	return counter;
}

static uint8_t precision_on(const struct op_planner *p, const struct op_pmu *pmu, uint8_t wanted)
{
	op_autofree char *line = wanted ? op_pmu_read(pmu, "caps", "max_precise") : NULL;
	uint64_t most;
	if (!line || !op_parse_u64(line, 10, &most) || most >= wanted)
		return wanted;
	op_warnings_add(p->warnings,
			"%s is sampled with precision %s, not %u: PMU %s offers no more",
			op_vec_last(&p->plan->events)->name, line, wanted, pmu->name);
	return (uint8_t)most;
}

// Give @attr, which is encoded, the precision that is @wanted or that its event cannot do without.
static void set_precision(const struct op_planner *p, const struct op_pmu *pmu, uint8_t wanted,
			  struct perf_event_attr *attr)
{
	if (pmu->vendor == OP_VENDOR_INTEL && op_text_after(pmu->name, "cpu") && attr->config1 &&
	    ((attr->config & 0xffff) == NEHALEM_LOAD_LATENCY ||
	     (attr->config & 0xffff) == LOAD_LATENCY))
		wanted = OP_MAX(wanted, PEBS_PRECISION);
	if (attr->sample_period) // The kernel refuses it otherwise.
		attr->precise_ip = precision_on(p, pmu, wanted) & 3;
}

// A generic event names its PMU in the upper half of config. Arm's PMUs take that only from Linux
// 6.6 on; before, the event goes to the PMU of the CPU that it is opened on.
static void choose_core_type(const struct op_planner *p, const struct op_pmu *pmu,
			     struct op_planned_counter *counter)
{
	struct op_planned_counter probe = *counter;
	probe.attr.sample_period = 0;
	probe.attr.config = PERF_COUNT_HW_CPU_CYCLES | (uint64_t)pmu->type << 32;
	probe.attr.type = PERF_TYPE_HARDWARE;
	counter->per_cpu = p->live && op_trial_run(&probe, 1) == ENOENT;
	if (!counter->per_cpu)
		counter->attr.config |= (uint64_t)pmu->type << 32;
}

void op_planner_add_on_cores(struct op_planner *p, uint32_t type, uint64_t config)
{
	op_each(pmu, &p->catalog->cores) {
		struct op_planned_counter *counter = op_planner_add_counter(p, pmu);
		counter->attr.config = config;
		if (type == PERF_TYPE_RAW)
			continue;
		counter->attr.type = type;
		if (p->catalog->cores.len > 1)
			choose_core_type(p, pmu, counter);
	}
}

static struct op_error *encode(const struct op_planner *p, const struct op_pmu *pmu,
			       const struct op_choice *choice, struct perf_event_attr *attr)
{
	// Intel's select has 8 bits, and what a table puts above them is the rest of the register.
	uint64_t code = choice->event->code;
	if (code > UINT32_MAX || !op_pmu_field_width(pmu, "event"))
		attr->config = code;
	else if (pmu->vendor == OP_VENDOR_INTEL && !op_text_after(pmu->name, "uncore_"))
		attr->config = code & ~UINT64_C(0xff);
	OP_TRY(op_pmu_set(pmu, "event", code & ~attr->config, attr));

	struct op_modifiers modifiers = op_choice_modifiers(choice);
	OP_TRY(op_pmu_set(pmu, "umask", choice->mask, attr));
	OP_TRY(op_pmu_set(pmu, "cmask", modifiers.cmask, attr));
	OP_TRY(op_pmu_set(pmu, "edge", modifiers.edge, attr));
	OP_TRY(op_pmu_set(pmu, "inv", modifiers.inv, attr));
	OP_TRY(op_pmu_set(pmu, "any", modifiers.any, attr));
	if (modifiers.fields)
		OP_TRY(op_pmu_set_terms(pmu, modifiers.fields, attr));
	attr->config1 |= modifiers.config1;
	set_precision(p, pmu, modifiers.precise, attr);
	return NULL;
}

// The table is CPU 0's. On a core of another design, its own numbers would count something else.
static bool is_foreign(const struct op_planner *p, const struct op_pmu *pmu,
		       const struct op_event_def *event)
{
	if (event->pmu || !pmu->cpus.len || event->code < ARM_OWN_FIRST ||
	    event->code > ARM_OWN_LAST)
		return false;
	op_autofree char *first = op_cpu_midr_key(op_machine_midr(p->machine, 0));
	op_autofree char *own = op_cpu_midr_key(op_machine_midr(p->machine, pmu->cpus.at[0]));
	return !op_streq(first, own);
}

static bool counts_on(const struct op_plan *plan, const char *pmu)
{
	op_each(counter, &plan->counters)
		if (counter->event == plan->events.len - 1 && (!pmu || op_streq(counter->pmu, pmu)))
			return true;
	return false;
}

static struct op_error *add_choice(struct op_planner *p, const struct op_choice *choice)
{
	op_scoped(op_pmus_free) struct op_pmus pmus = { 0 };
	OP_TRY(op_catalog_pmus(p->catalog, choice->event->pmu, &pmus));
	op_each(pmu, &pmus) {
		if (counts_on(p->plan, pmu->name) || is_foreign(p, pmu, choice->event))
			continue;
		struct op_error *err =
			encode(p, pmu, choice, &op_planner_add_counter(p, pmu)->attr);
		OP_TRY(op_error_wrap(err, "event %s", choice->event->name));
	}
	return NULL;
}

static void warn_of_idle_cores(const struct op_planner *p, const char *event)
{
	size_t covered = 0;
	op_each(core, &p->catalog->cores)
		covered += counts_on(p->plan, core->name);
	op_each(core, &p->catalog->cores)
		if (covered && !counts_on(p->plan, core->name))
			op_warnings_add(p->warnings,
					"%s does not exist on the %s cores, so they are left out",
					event, core->name);
}

struct op_error *op_planner_add_choices(struct op_planner *p, const struct op_choices *choices)
{
	// A line for one type of core goes before a line for all.
	for (int general = 0; general <= 1; general++)
		op_each(choice, choices)
			if ((choice->event->pmu == NULL) == general)
				OP_TRY(add_choice(p, choice));
	const struct op_event_def *event = choices->at[0].event;
	if (!counts_on(p->plan, NULL))
		return op_error_new("event %s needs the PMU %s, which this kernel does not offer",
				    event->name, event->pmu ? event->pmu : "of CPU 0");
	warn_of_idle_cores(p, event->name);
	return NULL;
}

struct op_error *op_planner_add_named(struct op_planner *p, const struct op_pmus *pmus,
				      const char *name)
{
	const char *event = op_vec_last(&p->plan->events)->name;
	op_each(pmu, pmus) {
		op_autofree char *terms =
			strchr(name, '=') ? op_strdup(name) : op_pmu_read(pmu, "events", name);
		if (!terms)
			continue;
		struct perf_event_attr *attr = &op_planner_add_counter(p, pmu)->attr;
		OP_TRY(op_error_wrap(op_pmu_set_terms(pmu, terms, attr), "event %s", event));
		bool memory = op_streq(name, "mem-loads") || op_streq(name, "mem-stores");
		set_precision(p, pmu, memory && pmu->vendor == OP_VENDOR_INTEL ? PEBS_PRECISION : 0,
			      attr);
		op_autofree char *file = op_format("%s.scale", name);
		op_autofree char *scale = op_pmu_read(pmu, "events", file);
		if (scale)
			op_vec_last(&p->plan->events)->scale = strtod(scale, NULL);
	}
	if (!strchr(event, '/'))
		warn_of_idle_cores(p, event);
	return NULL;
}

static struct op_error *check_ibs_count(const struct op_planned_event *event, uint32_t family)
{
	bool extended = event->ibs == OP_IBS_OP && family != 0x10;
	if (event->count > (extended ? 0x7ffffff : 0xfffff))
		return op_error_legacy("ERROR: IBS %s count is too large.",
				       event->ibs == OP_IBS_OP ? "Op" : "Fetch");
	return NULL;
}

// A unit runs one event at a time, so all that are derived from it share its settings.
static struct op_error *join_ibs(struct op_plan *plan, struct op_planned_counter *counter,
				 struct op_planned_event *event)
{
	const struct op_planned_event *first = &plan->events.at[counter->event];
	if (first->count != event->count || first->unit_mask != event->unit_mask)
		return op_error_legacy("%s must have the same %s.",
				       event->ibs == OP_IBS_OP ? "All IBS Op"
							       : "ERROR: All IBS Fetch",
				       first->count != event->count ? "count" : "unitmask");
	event->counter = (uint32_t)(counter - plan->counters.at);
	counter->attr.exclude_kernel &= !event->kernel;
	counter->attr.exclude_user &= !event->user;
	return NULL;
}

static struct op_error *start_ibs(struct op_planner *p, const struct op_pmu *pmu,
				  struct op_planned_event *event)
{
	event->counter = (uint32_t)p->plan->counters.len;
	struct op_planned_counter *counter = op_planner_add_counter(p, pmu);
	struct perf_event_attr *attr = &counter->attr;
	counter->ibs = event->ibs;
	if (op_pmu_field_width(pmu, "swfilt"))
		OP_TRY(op_pmu_set(pmu, "swfilt", 1, attr));
	else // Any exclusion would be refused.
		attr->exclude_kernel = attr->exclude_user = 0;

	if (event->ibs == OP_IBS_FETCH)
		return op_pmu_set(pmu, "rand_en", op_pmu_field_width(pmu, "rand_en"), attr);
	struct op_error *err = op_pmu_set(pmu, "cnt_ctl", event->unit_mask & IBS_COUNTS_OPS, attr);
	return op_error_hint(err, "This processor's IBS can only count cycles: use the mask 0.");
}

struct op_error *op_planner_add_ibs(struct op_planner *p)
{
	struct op_planned_event *event = op_vec_last(&p->plan->events);
	if (p->request->counting)
		return op_error_new("%s is derived from samples, and cannot be counted: use operf",
				    event->name);
	OP_TRY(check_ibs_count(event, p->catalog->cpu.family));
	event->count = OP_MAX(event->count - event->count % IBS_PERIOD_STEP, IBS_PERIOD_STEP);
	op_each(counter, &p->plan->counters)
		if (counter->ibs == event->ibs)
			return join_ibs(p->plan, counter, event);

	op_scoped(op_pmus_free) struct op_pmus pmus = { 0 };
	OP_TRY(op_catalog_pmus(p->catalog, op_ibs_unit_name(event->ibs), &pmus));
	if (!pmus.len)
		return op_error_legacy("ERROR: No kernel support for IBS profiling.");
	return start_ibs(p, pmus.at, event);
}
