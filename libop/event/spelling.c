// Finding the table's spelling of an event that was typed as its vendor spells it.
#include "libop/event/spelling.h"

#include <ctype.h>

#include "libop/base/text.h"
#include "libop/event/builtin.h"
#include "libop/event/nearest.h"

#define PRECISE_SUFFIX "_pebs"

// "u128b" is "128b": imported masks that start with a digit were once given that prefix.
static const char *without_prefix(const char *mask)
{
	return mask + (tolower((unsigned char)*mask) == 'u' && isdigit((unsigned char)mask[1]));
}

static const struct op_mask *find_alike(const struct op_mask_set *set, const char *name)
{
	const struct op_mask *exact = op_mask_find(set, name);
	op_each(entry, &set->entries)
		if (!exact && entry->name &&
		    op_names_alike(without_prefix(entry->name), without_prefix(name)))
			return entry;
	return exact;
}

// A mask that is always sampled precisely has no MASK_pebs beside it, and answers to that name too.
static const struct op_mask *find_mask(const struct op_mask_set *set, const char *name)
{
	const struct op_mask *entry = find_alike(set, name);
	if (entry || !op_text_ends_with(name, PRECISE_SUFFIX))
		return entry;
	op_autofree char *plain = op_strndup(name, strlen(name) - strlen(PRECISE_SUFFIX));
	entry = find_alike(set, plain);
	return entry && entry->modifiers.precise ? entry : NULL;
}

// The first line in the highest layer whose name is like @name and that has @mask, unless NULL.
static const struct op_event_def *find_line(const struct op_event_table *table, const char *name,
					    const char *mask)
{
	const struct op_event_def *best = NULL;
	op_each(event, &table->events)
		if ((!best || event->layer > best->layer) && op_names_alike(event->name, name) &&
		    (!mask || find_mask(event->masks, mask)))
			best = event;
	return best;
}

static bool kernel_knows(const struct op_catalog *catalog, const char *name)
{
	uint64_t config;
	if (op_builtin_find(name) || op_name_is_raw(name, &config) || strchr(name, '/'))
		return true;
	op_each(pmu, &catalog->cores) {
		op_autofree char *terms = op_pmu_read(pmu, "events", name);
		if (terms)
			return true;
	}
	return false;
}

// The name that a mask like @spec's has on a line of that very event, or NULL.
static const char *own_mask_name(const struct op_event_table *table,
				 const struct op_event_spec *spec)
{
	const struct op_mask *alike = NULL;
	for (const struct op_event_def *e = NULL;
	     (e = op_event_table_find(table, spec->name, e));) {
		if (op_mask_find(e->masks, spec->mask_name))
			return spec->mask_name;
		alike = find_mask(e->masks, spec->mask_name) ?: alike;
	}
	return alike ? alike->name : NULL;
}

static struct op_error *respell_event(const struct op_catalog *catalog, struct op_pool *pool,
				      struct op_event_spec *spec)
{
	op_autofree char *name = op_strdup(spec->name);
	char *dotted_mask = name;
	strsep(&dotted_mask, ".");
	if (op_streq(dotted_mask, "")) // One of Intel's names ends in its dot.
		dotted_mask = NULL;
	const char *mask = dotted_mask ?: spec->mask_name;
	const struct op_event_def *event = find_line(&catalog->table, name, mask)
						   ?: find_line(&catalog->table, name, NULL)
						   ?: find_line(&catalog->common, name, NULL);
	if (!event)
		return NULL;
	if (dotted_mask && (spec->mask_name || spec->mask))
		return op_error_hint(op_error_new("%s gives its mask twice", spec->text),
				     "Write EVENT.MASK:COUNT or EVENT:COUNT:MASK.");

	spec->typed_name = dotted_mask || !spec->has_mask ? spec->name : NULL;
	spec->name = op_pool_intern(pool, event->name);
	if (mask) {
		const struct op_mask *entry = find_mask(event->masks, mask);
		spec->mask_name = op_pool_intern(pool, entry ? entry->name : mask);
		spec->has_mask = true;
	}
	return NULL;
}

struct op_error *op_catalog_respell(const struct op_catalog *catalog, struct op_pool *pool,
				    struct op_event_spec *spec)
{
	const struct op_event_table *table = op_catalog_table_of(catalog, spec->name);
	if (!table)
		return kernel_knows(catalog, spec->name) ? NULL
							 : respell_event(catalog, pool, spec);
	if (!spec->mask_name)
		return NULL;
	const char *mask = own_mask_name(table, spec);
	if (mask)
		spec->mask_name = op_pool_intern(pool, mask);
	// A vendor's table may have the mask under the event's name in the other case.
	bool elsewhere = !mask && find_line(&catalog->table, spec->name, spec->mask_name);
	return elsewhere ? respell_event(catalog, pool, spec) : NULL;
}
