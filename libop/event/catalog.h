// What one processor offers: its CPU type, that type's table, and the cores' PMUs.
#pragma once

#include "libop/event/cpumap.h"
#include "libop/event/pmu.h"
#include "libop/event/table.h"

/** The types that have no table: no counters at all, and only what the kernel names. */
extern const struct op_cpu_type op_timer_cpu, op_generic_cpu;

struct op_catalog {
	const struct op_warnings *warnings; // The caller may set it before opening.
	const struct op_machine *machine; // NULL if the type was chosen: the host then has no say.
	struct op_cpu cpu; // For a chosen type, as much as the CPU map tells.
	char *cpu_id; // As cpuid.h describes it; NULL if the type was chosen by name.
	struct op_cpu_type type;
	struct op_table_layers layers; // The types that make up the table: see layers.h.
	struct op_event_table table;
	/** What the vendor's processors have, whatever their table: architectural events, IBS. */
	struct op_event_table common;
	struct op_pmus cores; // One for each type of core; never empty.

	struct op_strings roots;
	struct op_cpu_map map;
};

/**
 * Fill a zeroed @catalog for @cpu_type, or if that is NULL for @machine's processor, whether or not
 * it has counters. The caller frees @catalog either way, and before @cpu_type.
 */
OP_CHECKED struct op_error *op_catalog_open(const struct op_machine *machine, const char *cpu_type,
					    struct op_catalog *catalog);
/** The same for the processor that has @cpu_id, which need not be this machine's. */
OP_CHECKED struct op_error *op_catalog_open_id(const char *cpu_id, struct op_catalog *catalog);
void op_catalog_free(struct op_catalog *catalog);

/** Whether there is a table for this very model, not just one for all that its vendor makes. */
bool op_catalog_has_model(const struct op_catalog *catalog);

/** The table that has an event called @name, or NULL. */
const struct op_event_table *op_catalog_table_of(const struct op_catalog *catalog,
						 const char *name);
/** Refuse @event, by name, if this processor lacks it. */
OP_CHECKED struct op_error *op_catalog_check(const struct op_catalog *catalog,
					     const struct op_event_def *event);
/** Append the PMUs called @name; for NULL, those of the cores. There may be none. */
OP_CHECKED struct op_error *op_catalog_pmus(const struct op_catalog *catalog, const char *name,
					    struct op_pmus *pmus);
/** Add the names nearest to @name to @err. */
OP_CHECKED struct op_error *op_catalog_hint(const struct op_catalog *catalog, const char *name,
					    struct op_error *err);

/** A bit for each general counter. */
uint32_t op_catalog_counters(const struct op_catalog *catalog);
/** The default event as NAME:COUNT[:MASK]. With @callgraph, its count is fit for that. */
OP_ALLOCATES char *op_catalog_default(const struct op_catalog *catalog, bool callgraph);

/** With call graphs, a hardware event's least count is this many times greater. */
#define OP_CALLGRAPH_FACTOR 15
#define OP_DEFAULT_COUNT 100000
