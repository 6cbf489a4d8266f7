// The lines of a unit_masks file: one that opens a set, then its entries.
#include <ctype.h>

#include "libop/base/text.h"
#include "libop/event/parse.h"

#define PEBS_PRECISION 2

enum {
	NAME,
	TYPE,
	DEFAULT,
	NUMBERS,
	GUESSED,
	TAG_COUNT
};

static const char *const tags[TAG_COUNT + 1] = { "name", "type", "default", "numbers", "guessed" };

static struct op_mask_set *add_set(struct op_table_parser *p, const char *name)
{
	struct op_mask_set *set = op_new(struct op_mask_set);
	set->name = op_parser_keep(p, name);
	set->file = p->file;
	set->line = p->line;
	op_vec_push(&p->table->sets, set);
	*op_map_slot(&p->sets, set->name) = set;
	return set;
}

static struct op_mask_set *find_set(struct op_table_parser *p, const char *name)
{
	struct op_mask_set **set = op_map_find(&p->sets, name);
	return set ? *set : NULL;
}

static bool read_type(struct op_table_parser *p, const char *word, struct op_mask_set *set)
{
	for (enum op_mask_type type = 0; op_mask_type_name(type); type++) {
		if (op_streq(word, op_mask_type_name(type))) {
			set->type = type;
			return true;
		}
	}
	return op_parser_fault(p, "type must be mandatory, exclusive or bitmask, not '%s'", word);
}

static bool read_default(struct op_table_parser *p, const char *word, struct op_mask_set *set)
{
	uint64_t value = 0;
	if (strncasecmp(word, "0x", 2) != 0 && !op_streq(word, "0"))
		set->default_name = op_parser_keep(p, word);
	else if (!op_parser_number(p, "default", word, 16, UINT32_MAX, &value))
		return false;
	set->default_value = (uint32_t)value;
	return true;
}

static bool open_set(struct op_table_parser *p, char *line)
{
	char *values[TAG_COUNT] = { 0 };
	bool ok = true;
	for (char *item; (item = op_text_word(&line));)
		ok &= op_parser_tag(p, item, tags, values);
	const struct op_mask_set *earlier = values[NAME] ? find_set(p, values[NAME]) : NULL;
	if (earlier) {
		op_parser_blemish(p, "mask set '%s' is already defined at %s:%u", earlier->name,
				  earlier->file, earlier->line);
		return false;
	}
	// Even a broken set is kept, so that lint does not also blame each event that uses it.
	struct op_mask_set *set = values[NAME] ? add_set(p, values[NAME]) : NULL;
	for (size_t i = 0; ok && i <= DEFAULT; i++)
		if (!values[i])
			ok = op_parser_fault(p, "missing tag '%s'", tags[i]);
	if (!ok || !set || !read_type(p, values[TYPE], set) ||
	    !read_default(p, values[DEFAULT], set))
		return false;
	set->shared_numbers = values[NUMBERS];
	if (values[NUMBERS] && !op_streq(values[NUMBERS], "shared"))
		return op_parser_fault(p, "numbers must be 'shared', not '%s'", values[NUMBERS]);
	set->guessed_default = values[GUESSED];
	if (values[GUESSED] && !op_streq(values[GUESSED], "default"))
		return op_parser_fault(p, "guessed must be 'default', not '%s'", values[GUESSED]);
	p->set = set;
	return true;
}

static void check_set(struct op_table_parser *p, struct op_mask_set *set)
{
	const struct op_mask *named = op_mask_find(set, set->default_name);
	if (!set->entries.len)
		op_parser_fault(p, "mask set '%s' has no entries", set->name);
	else if (set->type == OP_MASK_MANDATORY && set->entries.len > 1)
		op_parser_fault(p, "mandatory mask set '%s' has more than one entry", set->name);
	else if (set->default_name && !named)
		op_parser_fault(p, "default '%s' is no entry of mask set '%s'", set->default_name,
				set->name);
	else if (set->default_name)
		set->default_value = named->value;
	else if (!op_mask_is_valid(set, set->default_value))
		op_parser_fault(p, "default 0x%x is not valid for mask set '%s'",
				set->default_value, set->name);
}

void op_parser_close_set(struct op_table_parser *p)
{
	struct op_mask_set *set = op_steal(&p->set);
	unsigned line = p->line;
	if (set) {
		p->line = set->line;
		check_set(p, set);
	}
	p->line = line;
	p->set_is_broken = false;
}

static void read_modifier(struct op_table_parser *p, const char *word, struct op_modifiers *to)
{
	const char *value;
	uint64_t cmask = 0;
	if (op_streq(word, "edge")) {
		to->edge = true;
	} else if (op_streq(word, "inv")) {
		to->inv = true;
	} else if (op_streq(word, "any")) {
		to->any = true;
	} else if (op_streq(word, "pebs")) {
		to->precise = PEBS_PRECISION;
	} else if ((value = op_text_after(word, "config1="))) {
		op_parser_number(p, "config1", value, 16, UINT64_MAX, &to->config1);
	} else if ((value = op_text_after(word, "cmask="))) {
		op_parser_number(p, "cmask", value, 16, UINT8_MAX, &cmask);
		to->cmask = (uint8_t)cmask;
	} else if ((value = op_text_after(word, "field:"))) {
		op_parser_field(p, value, &to->fields);
	} else if (*word) {
		op_parser_fault(p, "unknown modifier '%s'", word);
	}
}

// "extra:MODIFIERS NAME", cut off the front of *@rest.
static void read_extra(struct op_table_parser *p, char **rest, struct op_mask *entry)
{
	char *modifiers = strchr(op_text_word(rest), ':') + 1;
	while (modifiers)
		read_modifier(p, strsep(&modifiers, ","), &entry->modifiers);
	const char *name = op_text_word(rest);
	if (name)
		entry->name = op_parser_keep(p, name);
	else
		op_parser_fault(p, "'extra:' must be followed by the mask's name");
}

static void add_entry(struct op_table_parser *p, char *line)
{
	uint64_t value = 0;
	if (!op_parser_number(p, "a mask", op_text_word(&line), 16, UINT32_MAX, &value))
		value = p->set->default_value; // So that lint does not also blame the default.
	struct op_mask entry = { .value = (uint32_t)value };
	line = op_text_trim(line);
	if (op_text_after(line, "extra:"))
		read_extra(p, &line, &entry);
	line = op_text_trim(line);
	entry.description = !*line && entry.name ? entry.name : op_parser_keep(p, line);
	if (entry.name && op_mask_find(p->set, entry.name))
		op_parser_blemish(
			p, "mask name '%s' is repeated, so this entry cannot be chosen by it",
			entry.name);
	if (p->set->entries.len == OP_MASKS_PER_SET)
		op_parser_fault(p, "mask set '%s' has more than %d entries", p->set->name,
				OP_MASKS_PER_SET);
	if (p->set->entries.len <= OP_MASKS_PER_SET) // Keep one too many: it is reported once.
		op_vec_push(&p->set->entries, entry);
}

void op_parse_mask_line(struct op_table_parser *p, char *line)
{
	// An entry is told by its number, not by its tab, which editors turn into spaces.
	if (!isdigit((unsigned char)*line)) {
		op_parser_close_set(p);
		p->set_is_broken = !open_set(p, line);
	} else if (p->set) {
		add_entry(p, line);
	} else if (!p->set_is_broken) {
		op_parser_fault(p, "a mask entry before any set is opened");
	}
}

static bool join(struct op_table_parser *p, struct op_mask_set *joined,
		 const struct op_mask_set *part)
{
	if (part->type == OP_MASK_MANDATORY || (joined->entries.len && part->type != joined->type))
		return op_parser_fault(p, "the sets '%s' must be all bitmask or all exclusive",
				       joined->name);
	if (joined->entries.len + part->entries.len > OP_MASKS_PER_SET)
		return op_parser_fault(p, "the sets '%s' have more than %d entries together",
				       joined->name, OP_MASKS_PER_SET);
	joined->type = part->type;
	joined->default_value |= part->default_value;
	op_each(entry, &part->entries)
		op_vec_push(&joined->entries, *entry);
	return true;
}

const struct op_mask_set *op_parser_use_sets(struct op_table_parser *p, const char *names)
{
	struct op_mask_set *set = find_set(p, names);
	if (!set && !strchr(names, ',')) {
		op_parser_fault(p, "unknown mask set '%s'", names);
		return NULL;
	}
	if (!set) {
		set = add_set(p, names);
		op_autofree char *copy = op_strdup(names);
		for (char *rest = copy; rest;) {
			const struct op_mask_set *part = op_parser_use_sets(p, strsep(&rest, ","));
			if (!part || part == set || !join(p, set, part))
				return NULL;
		}
	}
	set->used = true;
	return set;
}
