// Which events ophelp lists for a machine, a processor or a CPU type, and the notes above them.
#include "utils/ophelp/listing.h"

#include "libop/base/text.h"
#include "libop/event/builtin.h"
#include "utils/ophelp/advice.h"

static const char software[] = "software";

static const char usual_notes[] =
	"Choose an event as NAME:COUNT[:MASK[:KERNEL[:USER]]]. The processor's manual says more of each.\n"
	"Give a mask that has a name by that name: its number alone may mean something else.";

const char *listing_ext(const struct op_event_def *event)
{
	if (event->ibs)
		return op_ibs_unit_name(event->ibs);
	return op_streq(event->pmu, software) ? software : NULL;
}

bool listing_shows_masks(const struct op_event_def *event)
{
	return event->masks && !op_mask_set_is_zero(event->masks);
}

static bool same_modifiers(const struct op_modifiers *a, const struct op_modifiers *b)
{
	return a->config1 == b->config1 && op_streq(a->fields, b->fields) && a->cmask == b->cmask &&
	       a->precise == b->precise && a->edge == b->edge && a->inv == b->inv &&
	       a->any == b->any;
}

static bool has_all_masks(const struct op_mask_set *set, const struct op_mask_set *of)
{
	op_each(entry, &of->entries) {
		const struct op_mask *twin = op_mask_find(set, entry->name);
		if (!twin || twin->value != entry->value ||
		    !same_modifiers(&twin->modifiers, &entry->modifiers))
			return false;
	}
	return true;
}

// Whether a lower layer already has all that @event offers.
static bool is_repeat(const struct op_event_table *table, const struct op_event_def *event)
{
	for (const struct op_event_def *lower = table->events.at; lower->layer < event->layer;
	     lower++)
		if (lower->code == event->code && op_streq(lower->name, event->name) &&
		    op_streq(lower->pmu, event->pmu) && has_all_masks(lower->masks, event->masks))
			return true;
	return false;
}

static void add(struct listing *listing, struct op_event_def event)
{
	if (!event.counters && !event.ibs)
		event.counters = listing->all_counters;
	op_vec_push(&listing->events, event);
}

static bool is_listed(const struct listing *listing, const char *name)
{
	op_each(event, &listing->events)
		if (op_streq(event->name, name))
			return true;
	return false;
}

static void add_builtins(struct listing *listing, uint32_t type)
{
	const struct op_builtin *builtin;
	for (size_t i = 0; (builtin = op_builtin_at(i)); i++)
		if (builtin->type == type && !is_listed(listing, builtin->name))
			add(listing,
			    (struct op_event_def){ builtin->name, builtin->description,
						   type == PERF_TYPE_SOFTWARE ? software : NULL,
						   .minimum = builtin->minimum });
}

static bool is_offered(const struct op_catalog *catalog, const struct op_event_def *event)
{
	op_auto(op_error) refusal = op_catalog_check(catalog, event);
	if (refusal || !event->ibs || !catalog->machine)
		return !refusal;
	op_scoped(op_pmus_free) struct op_pmus pmus = { 0 };
	op_error_free(op_catalog_pmus(catalog, op_ibs_unit_name(event->ibs), &pmus));
	return pmus.len;
}

static void add_kernel_names(const struct op_catalog *catalog, struct listing *listing)
{
	op_autostrings struct op_strings names = { 0 };
	op_each(pmu, &catalog->cores)
		op_pmu_list_events(pmu, &names);
	op_each(name, &names)
		if (!op_builtin_find(*name) && !is_listed(listing, *name))
			add(listing, (struct op_event_def){ op_pool_intern(&listing->pool, *name),
							    "An event that the kernel describes",
							    .minimum = OP_USUAL_MINIMUM });
}

static void list_with_counters(const struct op_catalog *catalog, struct listing *listing)
{
	op_each(event, &catalog->table.events)
		if (!is_repeat(&catalog->table, event) && is_offered(catalog, event))
			add(listing, *event);
	op_each(event, &catalog->common.events)
		if (!is_listed(listing, event->name) && is_offered(catalog, event))
			add(listing, *event);
	add_builtins(listing, PERF_TYPE_HARDWARE);
	add_kernel_names(catalog, listing);
	add_builtins(listing, PERF_TYPE_SOFTWARE);
	op_autofree char *advice = op_catalog_has_model(catalog) ? NULL : advice_on_tables(catalog);
	if (advice)
		listing->notes = op_pool_format(&listing->pool, "%s\n%s", listing->notes, advice);
}

static void list_without_counters(const struct op_catalog *catalog, struct listing *listing)
{
	add_builtins(listing, PERF_TYPE_SOFTWARE);
	op_autofree char *cycles = op_catalog_default(catalog, false);
	*strchrnul(cycles, ':') = '\0';
	if (op_name_is_cycles(cycles))
		add(listing, (struct op_event_def){ op_pool_intern(&listing->pool, cycles),
						    "Cycles, for which TIMER stands in here",
						    software, .minimum = OP_USUAL_MINIMUM });
	bool by_id = catalog->layers.len > 1 && catalog->cpu_id;
	listing->notes = op_pool_format(
		&listing->pool,
		"Using timer interrupt.\n"
		"This machine has no hardware counters, so only the events below work.\n"
		"For those of its processor, run: ophelp --cpu-%s=%s",
		by_id ? "id" : "type", by_id ? catalog->cpu_id : catalog->type.type);
}

// A table alone, and all of it.
static void list_chosen(const struct op_catalog *catalog, struct listing *listing)
{
	op_each(event, &catalog->table.events)
		if (!is_repeat(&catalog->table, event))
			add(listing, *event);
	if (op_streq(catalog->type.type, op_generic_cpu.type))
		add_builtins(listing, PERF_TYPE_HARDWARE);
	if (!catalog->table.events.len)
		add_builtins(listing, PERF_TYPE_SOFTWARE);
}

void listing_make(const struct op_catalog *catalog, struct listing *listing)
{
	listing->title =
		op_pool_format(&listing->pool, "oprofile: available events for CPU type \"%s\"",
			       catalog->type.name);
	listing->notes = usual_notes;
	listing->all_counters = op_catalog_counters(catalog);
	if (!catalog->machine && !catalog->cpu_id)
		list_chosen(catalog, listing);
	else if (!catalog->machine || op_machine_has_counters(catalog->machine))
		list_with_counters(catalog, listing);
	else
		list_without_counters(catalog, listing);
}

void listing_free(struct listing *listing)
{
	op_vec_free(&listing->events);
	op_pool_free(&listing->pool);
}
