// Shared by the readers of the files of a CPU type. Others use table.h.
#pragma once

#include "libop/event/table.h"

struct op_table_parser {
	struct op_event_table *table;
	const struct op_strings *roots;
	const char *file; // Where we are; it lives in the table's pool.
	unsigned line, depth;
	struct op_strings seen; // The files read so far, but for lower layers' unit_masks.
	uint32_t layer;
	struct OP_MAP(const char *, struct op_mask_set *) sets; // This layer's, by name.
	void (*parse_line)(struct op_table_parser *p, char *line);

	struct op_mask_set *set; // The one that entries are added to, if any.
	bool set_is_broken; // Its first line had a fault, so its entries are skipped.

	struct op_strings *faults; // For lint, which goes on after a fault.
	struct op_error *error; // Otherwise the first.
};

/** The text of an event file or a CPU map, with no-break spaces made plain. The caller frees it. */
OP_CHECKED struct op_error *op_event_file_read(const char *path, char **ret);

/** Report a fault at the current line. Returns false, for the caller to pass on. */
OP_PRINTF(2, 3) bool op_parser_fault(struct op_table_parser *p, const char *format, ...);
/** The same for a fault that lint reports, and that does not stop a table from loading. */
#define op_parser_blemish(p, ...) ((p)->faults ? (void)op_parser_fault(p, __VA_ARGS__) : (void)0)

/** @text, the value of @what, as a number in @base of at most @max. */
bool op_parser_number(struct op_table_parser *p, const char *what, const char *text, int base,
		      uint64_t max, uint64_t *ret);
/** Store the item "TAG:VALUE" in @values, at the index of TAG in the NULL-terminated @tags. */
bool op_parser_tag(struct op_table_parser *p, char *item, const char *const *tags, char **values);
/** Append @item, which must be NAME=NUMBER, to the list of fields at *@fields. */
bool op_parser_field(struct op_table_parser *p, const char *item, const char **fields);
/** A copy of @text in the table's pool. */
const char *op_parser_keep(struct op_table_parser *p, const char *text);

/** Pass the lines of @type's file @name, if it has one, to parse_line. @roots may be NULL. */
void op_parser_read_optional(struct op_table_parser *p, const struct op_strings *roots,
			     const char *type, const char *name);

/* Each takes a trimmed line that is neither empty, a comment nor an include. */
void op_parse_event_line(struct op_table_parser *p, char *line);
void op_parse_mask_line(struct op_table_parser *p, char *line);

/** Check the open set, now that it has all its entries. */
void op_parser_close_set(struct op_table_parser *p);
/** The set for "um:@names", or NULL after a fault. */
const struct op_mask_set *op_parser_use_sets(struct op_table_parser *p, const char *names);
