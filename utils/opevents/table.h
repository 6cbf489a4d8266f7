// A CPU type on its way from a vendor's list to event files. Every source fills one of these.
#pragma once

#include "libop/base/error.h"
#include "libop/base/pool.h"

/** What differs between the makers of processors. */
struct vendor {
	const char *key_prefix; // How its keys in a mapfile.csv start.
	const char *arch; // The folder of its CPU types.
	const char *base; // The table that they usually include.
	const char *default_event; // One of the base's.
	bool x86; // config has x86's fields; otherwise it is the event's number.
	bool masks_combine;
	bool lower_case; // Event names from libpfm4; mask names always are.
};

extern const struct vendor vendor_intel, vendor_amd, vendor_arm;

/** The vendor of a mapfile.csv key, or NULL. */
const struct vendor *vendor_of_key(const char *key);

/** What the hardware is told. */
struct event_code {
	uint32_t select, umask, cmask;
	bool edge, inv, any;
	uint64_t config1;
};

struct event_code event_code_of_config(const struct vendor *vendor, uint64_t config,
				       uint64_t config1);
bool event_code_equal(const struct event_code *a, const struct event_code *b);

enum precision {
	PRECISE_NEVER,
	PRECISE_POSSIBLE,
	PRECISE_ALWAYS
};

/** One thing that can be counted. */
struct table_row {
	const char *name;
	const char *mask; // NULL for an event that has no masks.
	const char *pmu; // NULL for the core's PMU, or on a hybrid CPU for all of them.
	const char *summary; // Of the event as a whole; may be NULL.
	const char *description;
	struct event_code code;
	uint64_t usual_count; // The vendor's suggestion, or 0.
	enum precision precision;
	bool is_default;
};

struct table {
	const struct vendor *vendor;
	const char *type; // ARCH/NAME.
	const char *base; // The table that it includes.
	const char *title;
	const char *origin; // For the heading of the files.
	struct OP_VEC(const char *) keys; // The processors that it is for, as in a mapfile.csv.
	struct OP_VEC(struct table_row) rows;
	struct op_pool pool; // Holds every string above.
};

/** The tables of one import, which it owns. Earlier ones win a processor that several claim. */
struct tables OP_VEC(struct table *);

struct table *tables_find(const struct tables *tables, const char *type);
/** The table for @type, added if it is new. */
struct table *tables_get(struct tables *tables, const struct vendor *vendor, const char *type);
void tables_free(struct tables *tables);

/** "ARCH/NAME" for a list called @name. The caller frees it. */
OP_ALLOCATES char *table_type_name(const struct vendor *vendor, const char *name);
void table_add_key(struct table *table, const char *key);

/** @text in the table's pool, with runs of blanks and control characters made one space. */
const char *table_text(struct table *table, const char *text);
/** @text in the table's pool, with all but letters and digits made underscores. */
const char *table_name(struct table *table, const char *text, bool lower_case);
/** The same for a mask, which starts with a letter so as not to be read as a number. */
const char *table_mask_name(struct table *table, const char *text);

/** The row with @like's name, mask and PMU, or NULL. It may move when a row is added. */
struct table_row *table_find(const struct table *table, const struct table_row *like);
