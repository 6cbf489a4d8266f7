// A CPU type on its way from a vendor's list to event files. Every source fills one of these.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/error.h"
#include "libop/base/pool.h"
#include "utils/opevents/vendor.h"

/** What the hardware is told. */
struct event_code {
	uint64_t select;
	uint32_t umask, cmask;
	bool edge, inv, any;
	uint64_t config1;
	const char *fields; // Any others, as table_add_field() lists them; or NULL.
};

struct event_code event_code_of_config(const struct vendor *vendor, uint64_t config,
				       uint64_t config1);
bool event_code_equal(const struct event_code *a, const struct event_code *b);

enum precision {
	PRECISE_NEVER,
	PRECISE_POSSIBLE,
	PRECISE_ALWAYS
};

/** One thing that can be counted. Its first three strings are interned in the table's pool. */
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
	bool masks_combine; // Those of its event do, though the vendor's in general do not.
};

struct table_row_key {
	const char *name, *mask, *pmu;
};

/** The items of a metric, as a file has them. All but the first three may be NULL. */
struct table_metric {
	const char *name, *formula, *description;
	const char *groups, *pmu, *grouping, *unit;
};

struct table {
	const struct vendor *vendor;
	const char *type; // ARCH/NAME.
	const char *base; // The table that it includes, or NULL.
	const char *title;
	const char *origin; // For the heading of the files.
	bool adds; // It adds to the ordinary table of its processors: see libop/event/layers.h.
	struct OP_VEC(const char *) keys; // Patterns for the processors that it is for.
	struct OP_VEC(struct table_row) rows;
	struct OP_MAP(struct table_row_key, size_t) index; // Into rows.
	struct OP_VEC(struct table_metric) metrics;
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
/** Add the processors that @key, a pattern as in a mapfile.csv, stands for. */
void table_add_key(struct table *table, const char *key);
/** Append a field of the PMU to a list of modifiers, unless it is 0. */
void table_add_field(struct op_buffer *fields, const char *name, uint64_t value);

/** @text in the table's pool, with runs of blanks and control characters made one space. */
const char *table_text(struct table *table, const char *text);
/** @text in the table's pool, with all but letters and digits made underscores. */
const char *table_name(struct table *table, const char *text, bool lower_case);
/** The same for a mask, in lower case. One that would be read as a number gets a "u" in front. */
const char *table_mask_name(struct table *table, const char *text);

/** The row with @like's name, mask and PMU, or NULL. It may move when a row is added. */
struct table_row *table_find(const struct table *table, const struct table_row *like);
void table_add_row(struct table *table, struct table_row row);
