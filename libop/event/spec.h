// An event as it is typed, NAME:COUNT:MASK:KERNEL:USER, and the lines of a table that it selects.
#pragma once

#include "libop/event/table.h"

struct op_event_spec_syntax {
	bool no_count; // NAME:MASK:KERNEL:USER.
	bool decimal_count; // A leading 0 does not make it octal.
	bool zero_may_be_default; // A mask of 0 that an event cannot take means its default.
};

/** Its strings live in the pool that op_event_spec_parse() was given. */
struct op_event_spec {
	const char *text, *name;
	const char
		*typed_name; // If op_catalog_respell() changed it, and it stands for the mask too.
	uint64_t count;
	const char *mask_name; // NULL unless a name was given.
	uint32_t mask;
	bool has_mask; // A name or a number was given.
	bool zero_may_be_default;
	bool kernel, user;
	bool has_modes; // One of those was given.
};

OP_CHECKED struct op_error *op_event_spec_parse(const char *text,
						struct op_event_spec_syntax syntax,
						struct op_pool *pool, struct op_event_spec *spec);
/** Append the specs in @list to @specs. The commas of PMU/FIELD=1,FIELD=2/ separate nothing. */
void op_event_spec_split(const char *list, struct op_strings *specs);

/** A line of a table, with the mask that a spec gives it. */
struct op_choice {
	const struct op_event_def *event;
	uint32_t mask;
	const struct op_mask *entry; // If the mask was given or defaulted by name.
	bool nameless; // Neither a name nor its number would select this default again.
};

struct op_choices OP_VEC(struct op_choice);

/** Append a choice for each PMU on which @table has @spec's name with such a mask. */
OP_CHECKED struct op_error *op_event_spec_choose(const struct op_event_spec *spec,
						 const struct op_event_table *table,
						 struct op_choices *choices);
/** For an event without masks: refuse any but 0. */
OP_CHECKED struct op_error *op_event_spec_expect_no_mask(const struct op_event_spec *spec);
/** The event's modifiers together with the mask's. Of fields, the mask's replace the event's. */
struct op_modifiers op_choice_modifiers(const struct op_choice *choice);
