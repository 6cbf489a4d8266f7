// Looking up events and masks in a loaded table, and the folders that tables are read from.
#include "libop/event/table.h"

#include "libop/base/file.h"
#include "libop/base/install.h"
#include "libop/base/text.h"

const char *op_ibs_unit_name(enum op_ibs_unit unit)
{
	return unit == OP_IBS_FETCH ? "ibs_fetch" : "ibs_op";
}

const char *op_mask_type_name(enum op_mask_type type)
{
	static const char *const names[] = { "mandatory", "exclusive", "bitmask" };
	return type < OP_ARRAY_LEN(names) ? names[type] : NULL;
}

static bool is_modified(const struct op_mask *mask)
{
	const struct op_modifiers *m = &mask->modifiers;
	return m->config1 || m->fields || m->cmask || m->precise || m->edge || m->inv || m->any;
}

const struct op_mask *op_mask_find(const struct op_mask_set *set, const char *name)
{
	op_each(entry, &set->entries)
		if (op_streq(entry->name, name))
			return entry;
	return NULL;
}

bool op_mask_is_valid(const struct op_mask_set *set, uint32_t value)
{
	uint32_t covered = 0;
	op_each(entry, &set->entries) {
		if (entry->value == value)
			return true;
		if ((entry->value & value) == entry->value)
			covered |= entry->value;
	}
	return set->type == OP_MASK_BITMASK && value && covered == value;
}

bool op_mask_set_is_zero(const struct op_mask_set *set)
{
	return op_streq(set->name, "zero");
}

const char *op_mask_describe(const struct op_mask_set *set, uint32_t value)
{
	if (op_mask_set_is_zero(set))
		return "No unit mask";
	const struct op_mask *found = NULL;
	op_each(entry, &set->entries)
		if (entry->value == value &&
		    (!found || (is_modified(found) && !is_modified(entry))))
			found = entry;
	return found ? found->description : "multiple flags";
}

static void add_root(struct op_strings *roots, const char *dir)
{
	op_vec_push(roots, op_strdup(dir));
	op_autofree char *vendor = op_path_join(dir, OP_VENDOR_FOLDER);
	if (op_path_is_dir(vendor))
		op_vec_push(roots, op_steal(&vendor));
}

void op_event_roots(struct op_strings *roots)
{
	const char *chosen = getenv("OPROFILE_EVENTS_DIR");
	if (chosen && *chosen)
		add_root(roots, chosen);
	op_autofree char *config = op_install_dir(OP_INSTALL_CONFIG);
	op_autofree char *overrides = op_path_join(config, "events");
	add_root(roots, overrides);
	op_autofree char *installed = op_install_dir(OP_INSTALL_DATA);
	add_root(roots, installed);
}

bool op_event_root_is_vendor(const struct op_strings *roots, size_t index)
{
	if (!index || index >= roots->len)
		return false;
	op_autofree char *vendor = op_path_join(roots->at[index - 1], OP_VENDOR_FOLDER);
	return op_streq(roots->at[index], vendor);
}

void op_event_table_free(struct op_event_table *table)
{
	op_each(set, &table->sets) {
		op_vec_free(&(*set)->entries);
		free(*set);
	}
	op_vec_free(&table->sets);
	op_vec_free(&table->events);
	op_pool_free(&table->pool);
}

const struct op_event_def *op_event_table_find(const struct op_event_table *table, const char *name,
					       const struct op_event_def *previous)
{
	size_t first = previous ? (size_t)(previous - table->events.at) + 1 : 0;
	for (size_t i = first; i < table->events.len; i++)
		if (op_streq(table->events.at[i].name, name))
			return &table->events.at[i];
	return NULL;
}

const struct op_event_def *op_event_table_find_code(const struct op_event_table *table,
						    uint32_t code, uint32_t unit_mask)
{
	const struct op_event_def *first = NULL;
	op_each(event, &table->events) {
		if (event->code != code)
			continue;
		if (op_mask_is_valid(event->masks, unit_mask))
			return event;
		first = first ? first : event;
	}
	return first;
}
