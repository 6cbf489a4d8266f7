// What each name stands for. encode.c makes the counters.
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/event/builtin.h"
#include "libop/event/open.h"
#include "libop/event/planner.h"
#include "libop/event/spelling.h"
#include "libop/event/trial.h"

#define keep(planner, ...) op_pool_format(&(planner)->plan->pool, __VA_ARGS__)

struct op_error *op_planner_need_catalog(struct op_planner *p)
{
	if (p->catalog->type.type)
		return NULL;
	p->own.warnings = p->warnings;
	return op_catalog_open(p->machine, NULL, &p->own);
}

static const char *label_of(struct op_planner *p, const struct op_event_spec *spec,
			    const char *name)
{
	if (spec->typed_name)
		name = spec->typed_name;
	else if (spec->mask_name)
		name = keep(p, "%s:%s", name, spec->mask_name);
	else if (spec->has_mask)
		name = keep(p, "%s:0x%x", name, spec->mask);
	return spec->has_modes ? keep(p, "%s:%d:%d", name, spec->kernel, spec->user)
			       : keep(p, "%s", name);
}

static const char *full_spec(struct op_planner *p, const struct op_event_spec *spec,
			     const char *mask_name, uint32_t mask)
{
	return keep(p, "%s:%" PRIu64 ":%s:%d:%d", spec->name, spec->count,
		    mask_name ? mask_name : keep(p, "%u", mask), spec->kernel, spec->user);
}

struct op_planned_event *op_planner_add_event(struct op_planner *p,
					      const struct op_event_spec *spec, const char *name,
					      uint64_t code, const char *description)
{
	op_vec_push(&p->plan->events,
		    {
			    .name = keep(p, "%s", name),
			    .spec = full_spec(p, spec, spec->mask_name, spec->mask),
			    .label = label_of(p, spec, name),
			    .description = keep(p, "%s", description),
			    .mask_description = "No unit mask",
			    .count = spec->count,
			    .asked_count = spec->count,
			    .code = (uint32_t)code,
			    .kernel = spec->kernel,
			    .user = spec->user,
			    .scale = 1,
		    });
	return op_vec_last(&p->plan->events);
}

void op_planner_rename(struct op_planner *p, const struct op_event_spec *spec)
{
	struct op_planned_event *event = op_vec_last(&p->plan->events);
	event->name = keep(p, "%s", spec->name);
	event->label = label_of(p, spec, spec->name);
	event->spec = full_spec(p, spec, spec->mask_name, spec->mask);
}

void op_planner_truncate(struct op_planner *p, size_t count)
{
	struct op_plan *plan = p->plan;
	plan->events.len = count;
	while (plan->counters.len && op_vec_last(&plan->counters)->event >= count)
		op_vec_free(&plan->counters.at[--plan->counters.len].cpus);
}

static struct op_error *check_count(const struct op_planner *p, const struct op_event_spec *spec,
				    uint64_t minimum, bool hardware)
{
	minimum =
		OP_MAX(minimum, 1) * (hardware && p->request->callgraph ? OP_CALLGRAPH_FACTOR : 1);
	if (p->request->counting || spec->count >= minimum)
		return NULL;
	return op_error_legacy("Count %" PRIu64 " for event %s is below the minimum %" PRIu64,
			       spec->count, spec->name, minimum);
}

static struct op_error *check_counters(const struct op_planner *p, const struct op_event_spec *spec)
{
	if (p->has_counters || p->request->names_only)
		return NULL;
	return op_error_hint(
		op_error_new("event %s needs hardware counters, and this machine has "
			     "none (virtual machines seldom do)",
			     spec->name),
		"TIMER, PAGE_FAULTS, CONTEXT_SWITCHES and CPU_MIGRATIONS work everywhere.");
}

static struct op_planned_event *add_software(struct op_planner *p, const struct op_event_spec *spec,
					     const struct op_builtin *builtin, uint64_t count)
{
	struct op_planned_event *event =
		op_planner_add_event(p, spec, builtin->name, builtin->config, builtin->description);
	event->count = count;
	event->clock = builtin->config == PERF_COUNT_SW_CPU_CLOCK;
	op_planner_add_counter(p, NULL)->attr.config = builtin->config;
	return event;
}

// Some PMUs have no overflow interrupt: many of RISC-V's, the first Raspberry Pi's, some guests'.
static bool can_sample(const struct op_planner *p)
{
	const struct op_planned_counter cycles = { .attr = { .type = PERF_TYPE_HARDWARE,
							     .config = PERF_COUNT_HW_CPU_CYCLES,
							     .sample_period = UINT32_C(1) << 30,
							     .exclude_kernel = true } };
	return p->has_counters && (!p->live || p->request->counting ||
				   !op_event_is_unsupported(op_trial_run(&cycles, 1)));
}

static struct op_error *plan_stand_in(struct op_planner *p, const struct op_event_spec *spec)
{
	OP_TRY(check_count(p, spec, OP_USUAL_MINIMUM, false));
	uint64_t period = op_planner_timer_period(p, spec->count);
	struct op_planned_event *event = add_software(p, spec, op_builtin_find(OP_TIMER), period);
	event->asked_name = spec->name;
	const char *rate =
		period ? keep(p, "a sample every %" PRIu64 " ns", period) : "nanoseconds";
	p->plan->notice =
		keep(p, "%s: using TIMER (%s of CPU time) for %s",
		     p->has_counters ? "the hardware counters here can count, but not sample"
				     : "no hardware counters here",
		     rate, spec->name);
	return NULL;
}

const struct op_planned_event *op_plan_wall(const struct op_plan *plan)
{
	op_each(event, &plan->events)
		if (event->wall)
			return event;
	return NULL;
}

static struct op_error *plan_wall(struct op_planner *p, const struct op_event_spec *spec,
				  const struct op_builtin *builtin)
{
	if (p->request->counting)
		return op_error_hint(op_error_new("WALL can be sampled, but not counted"),
				     "Use operf --wall.");
	if (!spec->user)
		return op_error_new(
			"WALL covers all of a thread's time, so its USER field must be 1");
	const struct op_planned_event *other = op_plan_wall(p->plan);
	if (other && (other->count != spec->count || other->kernel != spec->kernel))
		return op_error_new("WALL is given twice, in different ways; give it once");
	OP_TRY(check_count(p, spec, builtin->minimum, false));
	add_software(p, spec, builtin, spec->count)->wall = true;
	return NULL;
}

static struct op_error *plan_software(struct op_planner *p, const struct op_event_spec *spec,
				      const struct op_builtin *builtin)
{
	OP_TRY(op_event_spec_expect_no_mask(spec));
	if (op_streq(builtin->name, OP_WALL))
		return plan_wall(p, spec, builtin);
	if (builtin->config == PERF_COUNT_SW_CPU_CLOCK && spec->count <= 1 &&
	    !p->request->counting) {
		// OProfile's timer had no rate to choose: it stored the count 0, and its manual
		// gives 1.
		add_software(p, spec, builtin, op_planner_timer_period(p, 0))->asked_name =
			builtin->name;
		return NULL;
	}
	OP_TRY(check_count(p, spec, builtin->minimum, false));
	add_software(p, spec, builtin, spec->count);
	return NULL;
}

static void describe_choice(struct op_planner *p, const struct op_event_spec *spec,
			    const struct op_choice *choice)
{
	const struct op_event_def *def = choice->event;
	const struct op_mask *entry = choice->entry;
	struct op_planned_event *event =
		op_planner_add_event(p, spec, def->name, def->code, def->description);
	event->unit_mask = choice->mask;
	event->mask_name = op_pool_intern(&p->plan->pool, entry ? entry->name : NULL);
	event->mask_description = keep(
		p, "%s", entry ? entry->description : op_mask_describe(def->masks, choice->mask));
	event->spec = full_spec(p, spec, choice->nameless ? "" : event->mask_name, choice->mask);
	event->modifiers = op_choice_modifiers(choice);
	event->modifiers.fields = op_pool_intern(&p->plan->pool, event->modifiers.fields);
	event->ibs = def->ibs;
	if (!def->ibs && (!def->pmu || op_text_after(def->pmu, "cpu")))
		event->registers = def->counters ? def->counters : UINT32_MAX;
}

static void warn_of_guessed_mask(const struct op_planner *p, const struct op_event_spec *spec,
				 const struct op_choice *choice)
{
	bool given =
		spec->mask_name || (spec->has_mask && spec->mask == choice->mask && !choice->entry);
	if (given || !choice->event->masks->guessed_default)
		return;
	op_warnings_add(p->warnings,
			"%s has no default mask, so it counts %s (0x%02x); ophelp lists its masks",
			spec->name, choice->entry ? choice->entry->name : "every kind",
			choice->mask);
}

static struct op_error *plan_from_table(struct op_planner *p, const struct op_event_spec *spec,
					const struct op_event_table *table)
{
	op_autovec struct op_choices choices = { 0 };
	OP_TRY(op_event_spec_choose(spec, table, &choices));
	op_each(choice, &choices) {
		OP_TRY(op_catalog_check(p->catalog, choice->event));
		OP_TRY(check_count(p, spec, choice->event->minimum, true));
	}
	describe_choice(p, spec, choices.at);
	warn_of_guessed_mask(p, spec, choices.at);
	const struct op_planned_event *event = op_vec_last(&p->plan->events);
	if (p->request->names_only)
		return NULL;
	if (event->ibs)
		return op_planner_add_ibs(p);
	if (event->registers)
		OP_TRY(check_counters(p, spec));
	return op_planner_add_choices(p, &choices);
}

struct op_error *op_planner_add_untabled(struct op_planner *p, const struct op_event_spec *spec,
					 uint64_t code, const char *description, bool on_core)
{
	OP_TRY(op_event_spec_expect_no_mask(spec));
	OP_TRY(check_count(p, spec, OP_USUAL_MINIMUM, true));
	op_planner_add_event(p, spec, spec->name, code, description)->registers =
		on_core ? UINT32_MAX : 0;
	return on_core ? check_counters(p, spec) : NULL;
}

struct op_error *op_planner_add_spec(struct op_planner *p, struct op_event_spec *spec)
{
	const struct op_builtin *builtin = op_builtin_find(spec->name);
	bool software = builtin && builtin->type == PERF_TYPE_SOFTWARE;
	if (!p->no_stand_in && !p->request->names_only && op_name_is_cycles(spec->name) &&
	    !can_sample(p))
		return plan_stand_in(p, spec);
	if (p->has_counters || !software)
		OP_TRY(op_planner_need_catalog(p));
	OP_TRY(op_catalog_respell(p->catalog, &p->plan->pool, spec));
	const struct op_event_table *table = op_catalog_table_of(p->catalog, spec->name);
	if (table && (p->has_counters || !software))
		return plan_from_table(p, spec, table);
	if (software)
		return plan_software(p, spec, builtin);
	uint64_t config = builtin ? builtin->config : 0;
	uint32_t type = PERF_TYPE_HARDWARE;
	const char *description =
		builtin ? builtin->description : "One of the kernel's cache events";
	if (!builtin && op_name_is_cache_event(spec->name, &config)) {
		type = PERF_TYPE_HW_CACHE;
	} else if (!builtin && op_name_is_raw(spec->name, &config)) {
		type = PERF_TYPE_RAW;
		description = "A raw event code";
	} else if (!builtin) {
		return op_planner_add_sysfs(p, spec);
	}
	OP_TRY(op_planner_add_untabled(p, spec, config, description, true));
	op_planner_add_on_cores(p, type, config);
	return NULL;
}

static struct op_error *parse_default(struct op_planner *p, struct op_event_spec *spec)
{
	op_autofree char *text = NULL;
	if (p->has_counters || p->request->names_only) {
		OP_TRY(op_planner_need_catalog(p));
		text = op_catalog_default(p->catalog, p->request->callgraph);
	} else {
		text = op_format("%s:%d", p->machine->cpuid ? "CPU_CLK_UNHALTED" : "CPU_CYCLES",
				 OP_DEFAULT_COUNT);
	}
	OP_TRY(op_event_spec_parse(text, (struct op_event_spec_syntax){ 0 }, &p->plan->pool, spec));
	// OProfile's count dates from slower processors. The map of CPUs gives it as the least.
	if (p->catalog->machine && can_sample(p))
		spec->count = OP_MAX(spec->count, op_planner_usual_cycles(p));
	spec->count = p->request->counting ? 0 : spec->count;
	return NULL;
}

static struct op_error *plan_text(struct op_planner *p, const char *text)
{
	const struct op_plan_request *request = p->request;
	struct op_event_spec_syntax syntax = { request->counting, request->event_lists,
					       request->event_lists };
	struct op_event_spec spec;
	if (op_streq(text, "default")) {
		OP_TRY(parse_default(p, &spec));
		return op_planner_add_spec(p, &spec);
	}
	size_t before = p->plan->events.len;
	struct op_error *err = op_event_spec_parse(text, syntax, &p->plan->pool, &spec)
				       ?: op_planner_add_spec(p, &spec);
	if (err) {
		op_planner_truncate(p, before);
		return op_planner_add_tracepoint(p, text, err);
	}
	if (request->warn_of_cost)
		op_planner_check_cost(p, op_vec_last(&p->plan->events));
	return NULL;
}

static bool same_event(const struct op_planned_event *a, const struct op_planned_event *b)
{
	return op_streq(a->name, b->name) && a->count == b->count && a->unit_mask == b->unit_mask &&
	       op_streq(a->mask_name, b->mask_name) && a->kernel == b->kernel && a->user == b->user;
}

// Two spellings may turn out to be one event, which would then be counted twice.
static struct op_error *drop_if_repeated(struct op_planner *p)
{
	struct op_plan *plan = p->plan;
	const struct op_planned_event *last = op_vec_last(&plan->events), *twin = plan->events.at;
	while (!same_event(twin, last))
		twin++;
	if (twin == last)
		return NULL;
	if (p->request->allocate_counters && op_streq(twin->spec, last->spec))
		return op_error_legacy("All events must be distinct.");
	op_planner_truncate(p, plan->events.len - 1);
	return NULL;
}

static bool wants_metrics(const struct op_plan_request *request)
{
	return request->metrics && request->metrics->len;
}

static void gather(const struct op_plan_request *request, struct op_strings *texts)
{
	for (size_t i = 0; request->specs && i < request->specs->len; i++) {
		const char *text = request->specs->at[i];
		size_t before = texts->len;
		if (request->event_lists)
			op_event_spec_split(text, texts);
		if (texts->len == before)
			op_vec_push(texts, op_strdup(text));
	}
	if (!texts->len && !wants_metrics(request) && !request->wall)
		op_vec_push(texts, op_strdup("default"));
	if (request->event_lists)
		op_strings_sort(texts);
}

bool op_planner_ignores_modes(const struct op_planner *p, const struct op_planned_counter *counter)
{
	const struct perf_event_attr *attr = &counter->attr;
	return p->request->counting && attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
		attr->config == PERF_COUNT_SW_TASK_CLOCK) &&
	       (attr->exclude_kernel || attr->exclude_user);
}

static void warn_of_ignored_modes(const struct op_planner *p)
{
	op_each(counter, &p->plan->counters)
		if (op_planner_ignores_modes(p, counter))
			op_warnings_add(
				p->warnings,
				"%s counts the time in both the kernel and user space: Linux "
				"tells them apart only when sampling, as operf does",
				p->plan->events.at[counter->event].label);
}

static struct op_error *plan_all(struct op_planner *p)
{
	const struct op_plan_request *request = p->request;
	op_autostrings struct op_strings texts = { 0 };
	gather(request, &texts);
	op_each(text, &texts) {
		struct op_error *err = plan_text(p, *text);
		if (request->event_lists)
			err = op_error_hint(err, "Error retrieving info for event %s", *text);
		OP_TRY(err);
		OP_TRY(drop_if_repeated(p));
		if (request->event_lists && p->plan->events.len > OP_MAX_LISTED_EVENTS)
			return op_error_legacy("Number of events specified is greater than allowed "
					       "maximum of %d.",
					       OP_MAX_LISTED_EVENTS);
	}
	warn_of_ignored_modes(p);
	if (request->wall && !op_plan_wall(p->plan))
		OP_TRY(plan_text(p, OP_DEFAULT_WALL));
	if (wants_metrics(request))
		OP_TRY(op_planner_add_metrics(p));
	if (!p->plan->events.len) // The metrics are constants.
		OP_TRY(plan_text(p, "default"));
	op_planner_group(p);
	if (request->allocate_counters)
		OP_TRY(op_plan_allocate(p->plan, op_catalog_counters(p->catalog)));
	return NULL;
}

void op_planner_init(struct op_planner *p, const struct op_plan_request *request,
		     struct op_plan *plan)
{
	*p = (struct op_planner){ request, request->machine ?: op_machine_host(), request->warnings,
				  plan };
	p->catalog = request->catalog ?: &p->own;
	bool chosen = request->catalog && !request->catalog->machine;
	p->live = !chosen && p->machine == op_machine_host();
	p->has_counters = chosen ? !op_streq(p->catalog->type.type, op_timer_cpu.type)
				 : op_machine_has_counters(p->machine);
}

struct op_error *op_plan_make(const struct op_plan_request *request, struct op_plan *plan)
{
	struct op_planner p;
	op_planner_init(&p, request, plan);
	struct op_error *err = plan_all(&p);

	bool hardware = p.has_counters && !plan->notice;
	op_each(counter, &plan->counters)
		hardware |= counter->attr.type != PERF_TYPE_SOFTWARE &&
			    counter->attr.type != PERF_TYPE_TRACEPOINT;
	if (hardware && !err) // Tracepoints alone have not needed it.
		err = op_planner_need_catalog(&p);
	const struct op_cpu_type *type = hardware ? &p.catalog->type : &op_timer_cpu;
	plan->cpu_type = op_pool_intern(&plan->pool, type->type);
	plan->cpu_name = op_pool_intern(&plan->pool, type->name);
	plan->cpu_family = p.catalog->cpu.family;
	plan->cpu_model = p.catalog->cpu.model;
	op_catalog_free(&p.own);
	return err;
}

void op_plan_free(struct op_plan *plan)
{
	op_each(counter, &plan->counters)
		op_vec_free(&counter->cpus);
	op_vec_free(&plan->counters);
	op_vec_free(&plan->events);
	op_bound_metrics_free(&plan->metrics);
	op_pool_free(&plan->pool);
}
