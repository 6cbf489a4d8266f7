// Event lists in JSON: Intel's perfmon, and Linux's pmu-events, which has the same fields.
#pragma once

#include "utils/opevents/table.h"

/**
 * Add the events and metrics of a JSON file, or of all in a folder, to @table, and warn of those
 * that are left out. Events that name no PMU get @pmu. @shared, if not NULL, is the folder whose
 * files define the ArchStdEvents.
 */
OP_CHECKED struct op_error *json_read_list(struct table *table, const char *path, const char *pmu,
					   const char *shared);

/** Whose events a JSON file or folder holds, going by the fields that they have. */
OP_CHECKED struct op_error *json_guess_vendor(const char *path, const struct vendor **ret);

/** Add the numbers of events and of metrics in a JSON file or folder to *@events and *@metrics. */
OP_CHECKED struct op_error *json_count(const char *path, size_t *events, size_t *metrics);

/* The rest is shared by the readers of the two kinds of entry. */

struct json_entry {
	struct json_object *own, *standard; // Fields not in the first are taken from the second.
	const char *bad_field; // One that json_number() could not read.
};

/** A field's value; NULL if it is absent or empty. */
const char *json_text(const struct json_entry *entry, const char *key);
/** Decimal or 0x hex; the first, where several are listed; 0 if absent. */
uint64_t json_number(struct json_entry *entry, const char *key, uint64_t max);

/** Fill @row from an entry that has an EventName. */
OP_CHECKED struct op_error *json_read_event(struct table *table, struct json_entry *entry,
					    struct table_row *row);
/** Fill @metric from an entry that has a MetricExpr. */
OP_CHECKED struct op_error *json_read_metric(struct table *table, const struct json_entry *entry,
					     struct table_metric *metric);
