/*
 * Which counters are opened together. The kernel runs a group's counters all at once or not at all,
 * so a ratio within a group is exact even while groups take turns. Some events also work only
 * behind a certain leader.
 */
#include "libop/base/text.h"
#include "libop/event/constants.h"
#include "libop/event/planner.h"
#include "libop/event/trial.h"

// Intel's pseudo events: the issue slots, and the eight shares of them that the core works out.
#define SLOTS 0x0400
#define FIRST_SHARE 0x8000
#define LAST_SHARE 0x8700
#define LOAD_LATENCY 0x01cd
#define INTEL_CYCLES 0x003c

#define NO_GROUP UINT32_MAX

struct counter_list OP_VEC(struct op_planned_counter);
struct groups OP_VEC(struct op_u32s); // The events of each.

static const struct op_pmu *core_of(const struct op_planner *p,
				    const struct op_planned_counter *counter)
{
	op_each(pmu, &p->catalog->cores)
		if (op_streq(pmu->name, counter->pmu) && counter->attr.type == pmu->type)
			return pmu;
	return NULL;
}

static bool has_config(const struct op_planner *p, const struct op_planned_counter *counter,
		       uint64_t first, uint64_t last)
{
	const struct op_pmu *pmu = core_of(p, counter);
	uint64_t config = counter->attr.config;
	return pmu && pmu->vendor == OP_VENDOR_INTEL && config >= first && config <= last &&
	       (config & 0xff) == (first & 0xff);
}

static bool counts_share(const struct op_planner *p, const struct op_planned_counter *counter)
{
	return has_config(p, counter, FIRST_SHARE, LAST_SHARE);
}

// The config of the event that has to lead @counter's group, or 0. See intel_pmu_hw_config().
static uint64_t required_leader(const struct op_planner *p,
				const struct op_planned_counter *counter)
{
	if (counts_share(p, counter))
		return SLOTS;
	if (!counter->attr.sample_period || !has_config(p, counter, LOAD_LATENCY, LOAD_LATENCY))
		return 0;
	// From Sapphire Rapids on, load latency is right only while this runs too.
	const struct op_pmu *pmu = core_of(p, counter);
	op_autofree char *terms = op_pmu_read(pmu, "events", "mem-loads-aux");
	struct perf_event_attr aux = { 0 };
	op_auto(op_error) err = terms ? op_pmu_set_terms(pmu, terms, &aux) : NULL;
	return err ? 0 : aux.config;
}

static struct op_planned_counter helper_for(const struct op_planned_counter *member,
					    uint64_t config)
{
	struct op_planned_counter helper = *member;
	helper.helper = true;
	helper.attr = (struct perf_event_attr){ .type = member->attr.type,
						.size = member->attr.size,
						.config = config,
						.exclude_kernel = member->attr.exclude_kernel,
						.exclude_user = member->attr.exclude_user };
	return helper;
}

// Neither the shares nor their leader can sample. Cycles do, and each sample reads them all.
static void add_reader(const struct op_planner *p, struct counter_list *group)
{
	op_each(member, group) {
		member->attr.sample_period = member->attr.sample_type = 0;
		member->attr.freq = member->attr.precise_ip = 0;
	}
	struct op_planned_counter reader = helper_for(group->at, INTEL_CYCLES);
	reader.attr.sample_period = op_planner_usual_cycles(p);
	reader.attr.sample_type = PERF_SAMPLE_READ;
	op_vec_push(group, reader);
}

/*
 * The group that @events make on @pmu, the leader first. Its members are copies that share the
 * plan's lists of CPUs; each but a helper has its own index in the plan as its leader.
 */
static void gather(const struct op_planner *p, const struct op_u32s *events, const char *pmu,
		   struct counter_list *group)
{
	const struct op_planned_counter *led = NULL;
	op_each(counter, &p->plan->counters) {
		if (!op_streq(counter->pmu, pmu) || !op_u32s_contain(events, counter->event))
			continue;
		op_vec_push(group, *counter);
		op_vec_last(group)->leader = (uint32_t)(counter - p->plan->counters.at);
		if (required_leader(p, counter) && (!led || counts_share(p, counter)))
			led = counter;
	}
	if (!led)
		return;
	struct op_planned_counter leader = helper_for(led, required_leader(p, led));
	for (size_t i = 0; i < group->len && leader.helper; i++) {
		if (has_config(p, &group->at[i], leader.attr.config, leader.attr.config)) {
			leader = group->at[i];
			(void)op_vec_splice(group, i, 1, 0);
		}
	}
	*op_vec_splice(group, 0, 0, 1) = leader;
	if (counts_share(p, led) && !p->request->counting)
		add_reader(p, group);
}

// The kernel's own events need no counter, so they never take turns and join no group.
static bool needs_counter(const struct op_planned_counter *counter)
{
	return counter->attr.type != PERF_TYPE_SOFTWARE &&
	       counter->attr.type != PERF_TYPE_TRACEPOINT && !counter->ibs;
}

struct pmu_names OP_VEC(const char *);

static void list_pmus(const struct op_plan *plan, const struct op_u32s *events,
		      struct pmu_names *pmus)
{
	op_each(counter, &plan->counters) {
		bool wanted = needs_counter(counter) && op_u32s_contain(events, counter->event);
		op_each(pmu, pmus)
			wanted &= !op_streq(*pmu, counter->pmu);
		if (wanted)
			op_vec_push(pmus, counter->pmu);
	}
}

static bool needs_any_counter(const struct op_plan *plan, uint32_t event)
{
	op_autovec struct pmu_names pmus = { 0 };
	list_pmus(plan, &(struct op_u32s){ &event, 1 }, &pmus);
	return pmus.len;
}

int op_planner_try(const struct op_planner *p, const struct op_u32s *events)
{
	op_autovec struct pmu_names pmus = { 0 };
	list_pmus(p->plan, events, &pmus);
	int errnum = 0;
	for (size_t i = 0; p->live && i < pmus.len && !errnum; i++) {
		op_autovec struct counter_list group = { 0 };
		gather(p, events, pmus.at[i], &group);
		errnum = op_trial_run(group.at, group.len);
	}
	return errnum;
}

// Append @counter, which shares its list of CPUs with another, and return its index.
static uint32_t add_copy(struct op_plan *plan, struct op_planned_counter counter)
{
	struct op_u32s cpus = { 0 };
	op_each(cpu, &counter.cpus)
		op_vec_push(&cpus, *cpu);
	counter.cpus = cpus;
	op_vec_push(&plan->counters, counter);
	return (uint32_t)plan->counters.len - 1;
}

static void set_leaders(struct op_planner *p, const struct op_u32s *events)
{
	struct op_plan *plan = p->plan;
	op_autovec struct pmu_names pmus = { 0 };
	list_pmus(plan, events, &pmus);
	op_each(pmu, &pmus) {
		op_autovec struct counter_list group = { 0 };
		gather(p, events, *pmu, &group);
		bool per_cpu = false;
		op_each(member, &group) {
			member->leader = member->helper ? add_copy(plan, *member) : member->leader;
			per_cpu |= member->per_cpu;
		}
		op_each(member, &group) {
			struct op_planned_counter *counter = &plan->counters.at[member->leader];
			counter->attr = member->attr;
			counter->leader = group.at->leader;
			counter->per_cpu = per_cpu;
			if (!p->request->counting && !member->helper && !member->attr.sample_period)
				plan->events.at[member->event].weighted = true;
		}
	}
}

// The slots belong with the shares, if there are any: there is one counter for them.
static bool is_share(const struct op_planner *p, uint32_t event)
{
	bool slots = false, any = false;
	op_each(counter, &p->plan->counters) {
		if (counter->event == event && counts_share(p, counter))
			return true;
		slots |= counter->event == event && has_config(p, counter, SLOTS, SLOTS);
		any |= counts_share(p, counter);
	}
	return slots && any;
}

static bool has_share(const struct op_planner *p, const struct op_u32s *events)
{
	op_each(event, events)
		if (is_share(p, *event))
			return true;
	return false;
}

static bool is_placed(const struct groups *groups, uint32_t event)
{
	op_each(group, groups)
		if (op_u32s_contain(group, event))
			return true;
	return false;
}

static void add_distinct(struct op_u32s *set, uint32_t event)
{
	if (!op_u32s_contain(set, event))
		op_vec_push(set, event);
}

// Add @events to the first group that has room for them, or to a new one. NULL if they fit nowhere.
static struct op_u32s *place(const struct op_planner *p, struct groups *groups,
			     const struct op_u32s *events)
{
	op_vec_push(groups, { 0 });
	op_each(group, groups) {
		// Those beside the shares are not sampled where they happen, so none joins unasked.
		if (!p->request->counting && group->len &&
		    has_share(p, group) != has_share(p, events))
			continue;
		size_t before = group->len;
		op_each(event, events)
			add_distinct(group, *event);
		if (group->len == before || op_planner_try(p, group) == 0) {
			groups->len -= !op_vec_last(groups)->len;
			return group;
		}
		group->len = before;
	}
	op_vec_free(&groups->at[--groups->len]);
	return NULL;
}

static bool may_group(const struct op_planner *p, enum op_grouping grouping)
{
	double smt = 0;
	op_error_free(op_constant_of(p->catalog, "smt_on", false, &smt));
	if (grouping == OP_GROUPING_WITHOUT_WATCHDOG)
		return !op_watchdog_is_on(p->machine);
	return grouping == OP_GROUPING_ALWAYS || (grouping == OP_GROUPING_WITHOUT_SMT && smt == 0);
}

/*
 * Counting, an event may be in several groups, so that each metric has all its own in one.
 * Sampling, a second copy would be a second event in every report, so an event stays where it first
 * came. Returns the index of the group that counts all of @metric, if there is one.
 */
static uint32_t place_metric(const struct op_planner *p, struct groups *groups,
			     const struct op_bound_metric *metric)
{
	op_autovec struct op_u32s all = { 0 };
	// These two have only events that are in no group.
	op_autovec struct op_u32s shares = { 0 };
	op_autovec struct op_u32s others = { 0 };
	op_each(input, &metric->inputs) {
		if (!needs_any_counter(p->plan, input->event))
			continue;
		add_distinct(&all, input->event);
		if (!is_placed(groups, input->event))
			add_distinct(is_share(p, input->event) ? &shares : &others, input->event);
	}
	bool together = may_group(p, metric->grouping) && all.len > 1;
	if (together && p->request->counting) {
		const struct op_u32s *group = place(p, groups, &all);
		if (group)
			return (uint32_t)(group - groups->at);
	}
	if (shares.len)
		place(p, groups, &shares);
	if (together && !p->request->counting && others.len)
		place(p, groups, &others);
	return NO_GROUP;
}

static uint32_t copy_event(struct op_planner *p, uint32_t event)
{
	struct op_plan *plan = p->plan;
	op_vec_push(&plan->events, plan->events.at[event]);
	op_vec_last(&plan->events)->copy = true;
	for (size_t i = 0, count = plan->counters.len; i < count; i++) {
		struct op_planned_counter counter = plan->counters.at[i];
		if (counter.event != event)
			continue;
		counter.event = (uint32_t)plan->events.len - 1;
		add_copy(plan, counter);
	}
	return (uint32_t)plan->events.len - 1;
}

// Give each group copies of the events that an earlier one has, and point its metrics at them.
static void separate(struct op_planner *p, struct groups *groups, const struct op_u32s *homes)
{
	op_autovec struct op_u32s taken = { 0 };
	op_each(group, groups) {
		op_each(event, group) {
			uint32_t original = *event;
			if (op_u32s_contain(&taken, original))
				*event = copy_event(p, original);
			add_distinct(&taken, original);
			for (size_t i = 0; i < homes->len; i++)
				op_each(input, &p->plan->metrics.all.at[i].inputs)
					if (homes->at[i] == group - groups->at &&
					    input->event == original)
						input->event = *event;
		}
	}
}

static void groups_free(struct groups *groups)
{
	op_each(group, groups)
		op_vec_free(group);
	op_vec_free(groups);
}

void op_planner_group(struct op_planner *p)
{
	struct op_plan *plan = p->plan;
	op_scoped(groups_free) struct groups groups = { 0 };
	op_autovec struct op_u32s homes = { 0 }; // For each metric, its group.
	op_each(metric, &plan->metrics.all)
		op_vec_push(&homes, place_metric(p, &groups, metric));
	for (uint32_t event = 0; event < plan->events.len; event++)
		if (is_share(p, event) && !is_placed(&groups, event))
			place(p, &groups, &(struct op_u32s){ &event, 1 });
	separate(p, &groups, &homes);

	op_each(counter, &plan->counters)
		counter->leader = (uint32_t)(counter - plan->counters.at);
	op_each(group, &groups)
		set_leaders(p, group);
	for (uint32_t event = 0; event < plan->events.len; event++)
		if (!is_placed(&groups, event))
			set_leaders(p, &(struct op_u32s){ &event, 1 });
}
