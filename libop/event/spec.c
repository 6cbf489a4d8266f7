// Parsing an event's spec, and choosing the lines and the mask of a table that it means.
#include "libop/event/spec.h"

#include <ctype.h>

#include "libop/base/text.h"
#include "libop/event/nearest.h"

#define MAX_MASKS_SHOWN 16

static struct op_error *parse_number(const char *text, int base, uint64_t max, uint64_t *ret)
{
	if (!op_parse_u64(text, base, ret) || *ret > max)
		return op_error_legacy("Invalid event part %s", text);
	return NULL;
}

static struct op_error *parse_count(const char *text, bool decimal, struct op_event_spec *spec)
{
	if (!text || !*text)
		return op_error_hint(op_error_legacy("Invalid count for event %s", spec->text),
				     "Write NAME:COUNT[:MASK[:KERNEL[:USER]]], where COUNT is the "
				     "number of events for each sample.");
	bool hex = strncasecmp(text, "0x", 2) == 0;
	return parse_number(text, decimal && !hex ? 10 : 0, INT64_MAX, &spec->count);
}

static struct op_error *parse_mask(const char *text, struct op_pool *pool,
				   struct op_event_spec *spec)
{
	uint64_t value = 0;
	spec->has_mask = text && *text;
	if (!spec->has_mask)
		return NULL;
	// Some of OProfile's mask names start with a digit, such as 128b_packed.
	if (op_parse_u64(text, 0, &value) || strncasecmp(text, "0x", 2) == 0)
		OP_TRY(parse_number(text, 0, UINT32_MAX, &value));
	else
		spec->mask_name = op_pool_intern(pool, text);
	spec->mask = spec->mask_name ? 0 : (uint32_t)value;
	return NULL;
}

static struct op_error *parse_mode(const char *text, bool *mode, struct op_event_spec *spec)
{
	uint64_t value = 1;
	if (text && *text) {
		OP_TRY(parse_number(text, 0, 1, &value));
		spec->has_modes = true;
	}
	*mode = value;
	return NULL;
}

struct op_error *op_event_spec_parse(const char *text, struct op_event_spec_syntax syntax,
				     struct op_pool *pool, struct op_event_spec *spec)
{
	op_autofree char *copy = op_strdup(text);
	char *rest = op_text_trim(copy);
	*spec = (struct op_event_spec){ .text = op_pool_intern(pool, rest),
					.zero_may_be_default = syntax.zero_may_be_default };
	spec->name = op_pool_intern(pool, strsep(&rest, ":"));
	if (!*spec->name)
		return op_error_legacy("Invalid event %s", text);
	if (!syntax.no_count)
		OP_TRY(parse_count(strsep(&rest, ":"), syntax.decimal_count, spec));
	OP_TRY(parse_mask(strsep(&rest, ":"), pool, spec));
	OP_TRY(parse_mode(strsep(&rest, ":"), &spec->kernel, spec));
	OP_TRY(parse_mode(strsep(&rest, ":"), &spec->user, spec));
	if (!spec->kernel && !spec->user)
		return op_error_new("%s counts neither the kernel nor user space", spec->text);
	return NULL;
}

void op_event_spec_split(const char *list, struct op_strings *specs)
{
	bool in_terms = false;
	for (const char *end = list;; end++) {
		in_terms ^= *end == '/';
		if (*end && (*end != ',' || in_terms))
			continue;
		if (end > list)
			op_vec_push(specs, op_strndup(list, (size_t)(end - list)));
		if (!*end)
			return;
		list = end + 1;
	}
}

static size_t count_entries(const struct op_mask_set *set, uint32_t value)
{
	size_t count = 0;
	op_each(entry, &set->entries)
		count += entry->value == value;
	return count;
}

static struct op_error *check_unambiguous(const struct op_mask_set *set, uint32_t value)
{
	static const char remedy[] =
		"Please specify the unit mask by its name, which ophelp shows.";
	if (set->shared_numbers)
		return NULL;
	size_t exact = count_entries(set, value);
	if (exact > 1)
		return op_error_legacy("Unit mask (0x%x) is non unique.\n%s", value, remedy);
	if (exact)
		return NULL;
	op_each(entry, &set->entries) {
		uint32_t part = entry->value;
		if (part && (part & value) == part && count_entries(set, part) > 1)
			return op_error_legacy("Ambiguous bitmask: unit mask (0x%x) cannot include "
					       "non-unique numerical unit mask value (0x%x).\n%s",
					       value, part, remedy);
	}
	return NULL;
}

// The default of @event, or its mask called @preferred if it has one.
static struct op_choice default_choice(const struct op_event_def *event, const char *preferred)
{
	const struct op_mask_set *set = event->masks;
	const struct op_mask *entry = preferred ? op_mask_find(set, preferred) : NULL;
	if (!entry && set->default_name)
		entry = op_mask_find(set, set->default_name);
	if (entry)
		return (struct op_choice){ event, entry->value, entry };
	op_auto(op_error) ambiguity = check_unambiguous(set, set->default_value);
	return (struct op_choice){ event, set->default_value, .nameless = ambiguity };
}

static struct op_choice *choice_for(const struct op_choices *choices, const char *pmu)
{
	op_each(choice, choices)
		if (op_streq(choice->event->pmu, pmu))
			return choice;
	return NULL;
}

static void choose_defaults(const struct op_event_table *table, const char *name,
			    struct op_choices *choices)
{
	for (const struct op_event_def *e = NULL; (e = op_event_table_find(table, name, e));) {
		if (choice_for(choices, e->pmu))
			continue;
		// Every type of core should count the same thing, where it can.
		struct op_choice *first = choices->len ? choices->at : NULL;
		const char *preferred = first && first->entry ? first->entry->name : NULL;
		struct op_choice choice = default_choice(e, preferred);
		if (first && (choice.entry ? !op_streq(choice.entry->name, preferred)
					   : preferred || choice.mask != first->mask))
			first->nameless = true;
		op_vec_push(choices, choice);
	}
}

static struct op_error *choose_given(const struct op_event_spec *spec,
				     const struct op_event_table *table, struct op_choices *choices)
{
	for (const struct op_event_def *e = NULL;
	     (e = op_event_table_find(table, spec->name, e));) {
		struct op_choice *earlier = choice_for(choices, e->pmu);
		if (spec->mask_name) {
			// A higher layer is the vendor's own word on what the name means.
			const struct op_mask *entry = op_mask_find(e->masks, spec->mask_name);
			if (entry && !earlier)
				op_vec_push(choices, { e, entry->value, entry });
			else if (entry && e->layer > earlier->event->layer)
				*earlier = (struct op_choice){ e, entry->value, entry };
		} else if (!earlier && op_mask_is_valid(e->masks, spec->mask)) {
			OP_TRY(check_unambiguous(e->masks, spec->mask));
			op_vec_push(choices, { e, spec->mask });
		}
	}
	return NULL;
}

static struct op_error *mask_error(const struct op_event_spec *spec)
{
	if (spec->mask_name && !spec->typed_name && isdigit((unsigned char)*spec->mask_name))
		return op_error_legacy("Invalid event part %s", spec->mask_name);
	if (spec->mask_name)
		return op_error_legacy("Cannot find unit mask %s for %s", spec->mask_name,
				       spec->name);
	return op_error_legacy("Invalid unit mask 0x%x for event %s", spec->mask, spec->name);
}

static struct op_error *explain_masks(const struct op_event_spec *spec,
				      const struct op_event_table *table)
{
	op_autostrings struct op_strings masks = { 0 };
	for (const struct op_event_def *e = NULL; (e = op_event_table_find(table, spec->name, e));)
		op_each(entry, &e->masks->entries) {
			op_autofree char *mask = entry->name ? op_strdup(entry->name)
							     : op_format("0x%02x", entry->value);
			if (!op_strings_contain(&masks, mask))
				op_vec_push(&masks, op_steal(&mask));
		}
	struct op_error *err = mask_error(spec);
	if (spec->mask_name)
		err = op_hint_nearest(err, spec->mask_name, &masks);
	if (masks.len > MAX_MASKS_SHOWN)
		return op_error_hint(err, "ophelp lists its %zu masks.", masks.len);
	op_autofree char *list = op_text_join(&masks, ", ");
	return op_error_hint(err, "Its masks are: %s", list);
}

struct op_error *op_event_spec_choose(const struct op_event_spec *spec,
				      const struct op_event_table *table,
				      struct op_choices *choices)
{
	struct op_error *err = spec->has_mask ? choose_given(spec, table, choices) : NULL;
	bool zero = spec->zero_may_be_default && !spec->mask_name && !spec->mask;
	if (!spec->has_mask || (zero && (err || !choices->len))) {
		op_error_free(op_steal(&err));
		choices->len = 0;
		choose_defaults(table, spec->name, choices);
	}
	return err || choices->len ? err : explain_masks(spec, table);
}

struct op_error *op_event_spec_expect_no_mask(const struct op_event_spec *spec)
{
	if (spec->mask_name || spec->mask)
		return op_error_hint(mask_error(spec), "This event takes no mask.");
	return NULL;
}

struct op_modifiers op_choice_modifiers(const struct op_choice *choice)
{
	const struct op_modifiers *own = &choice->event->modifiers;
	struct op_modifiers all = choice->entry ? choice->entry->modifiers : *own;
	all.config1 = all.config1 ? all.config1 : own->config1;
	all.fields = all.fields ? all.fields : own->fields;
	all.precise = OP_MAX(all.precise, own->precise);
	return all;
}
