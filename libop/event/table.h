// A CPU type's events, as its files "events" and "unit_masks" give them: see reprofile-events(5).
#pragma once

#include "libop/base/error.h"
#include "libop/base/pool.h"

#define OP_MASKS_PER_SET 64
#define OP_MAX_COUNTERS 32
/** Below a folder of tables: one for additions, which may have the names of those tables. */
#define OP_VENDOR_FOLDER "vendor"

enum op_ibs_unit {
	OP_IBS_NONE,
	OP_IBS_FETCH,
	OP_IBS_OP
};

/** "ibs_fetch" or "ibs_op": the name of the PMU, and the value of an event's ext: tag. */
const char *op_ibs_unit_name(enum op_ibs_unit unit);

/** What a mask or an event asks for beyond the two numbers. */
struct op_modifiers {
	uint64_t config1;
	const char *fields; // Other fields of the PMU, as "ch_mask=0x1,fc_mask=0x7"; or NULL.
	uint8_t cmask;
	uint8_t precise; // perf_event_attr's precise_ip.
	bool edge, inv, any;
};

struct op_mask {
	uint32_t value;
	const char *name; // NULL unless the entry has "extra:".
	const char *description;
	struct op_modifiers modifiers;
};

enum op_mask_type {
	OP_MASK_MANDATORY,
	OP_MASK_EXCLUSIVE,
	OP_MASK_BITMASK
};

/** The word for @type in a file, or NULL past the last. */
const char *op_mask_type_name(enum op_mask_type type);

struct op_mask_set {
	const char *name;
	enum op_mask_type type;
	uint32_t default_value;
	const char *default_name; // NULL if the default is a number.
	struct OP_VEC(struct op_mask) entries;
	bool shared_numbers; // A number that several entries have may be typed all the same.
	bool guessed_default; // The vendor names none, so whoever gets it is told.

	const char *file;
	unsigned line;
	bool used;
};

/** The first entry called @name, or NULL. */
const struct op_mask *op_mask_find(const struct op_mask_set *set, const char *name);
bool op_mask_is_valid(const struct op_mask_set *set, uint32_t value);
/** For a report's heading: an entry's description, "No unit mask" or "multiple flags". */
const char *op_mask_describe(const struct op_mask_set *set, uint32_t value);
/** Whether listings leave the set out, as they do the one called "zero". */
bool op_mask_set_is_zero(const struct op_mask_set *set);

/** One line of an events file. Several may have one name. */
struct op_event_def {
	const char *name, *description;
	const char *pmu; // NULL for the cores' own, of every type.
	const struct op_mask_set *masks;
	uint64_t minimum;
	uint64_t code; // One of more than 32 bits is the whole of config.
	uint32_t layer; // The index of the layer that it was read from.
	uint32_t counters; // A bit for each counter that can count it; 0 means any.
	uint32_t filter; // The bit of CPUID.0xA:EBX that withdraws it, as a mask; or 0.
	enum op_ibs_unit ibs;
	struct op_modifiers modifiers;
};

/** Zeroed means empty. It owns all that its events point to. */
struct op_event_table {
	struct OP_VEC(struct op_event_def) events; // In file order.
	struct OP_VEC(struct op_mask_set *) sets;
	struct op_pool pool;
};

/** A CPU type, whose files are looked for in the roots from this index on. */
struct op_table_layer {
	const char *type;
	size_t root;
};

struct op_table_layers OP_VEC(struct op_table_layer);

/**
 * Append the folders that hold tables: $OPROFILE_EVENTS_DIR, local overrides, the installed. Each
 * is followed by its folder "vendor", if it has one.
 */
void op_event_roots(struct op_strings *roots);
/** Whether the root at @index is such a "vendor" folder. */
bool op_event_root_is_vendor(const struct op_strings *roots, size_t index);
/** The index of the first root from @first on with an events file for @cpu_type, or roots->len. */
size_t op_event_table_root(const struct op_strings *roots, size_t first, const char *cpu_type);
/** Whether one of @roots has an events file for @cpu_type, such as "i386/atom". */
bool op_event_table_exists(const struct op_strings *roots, const char *cpu_type);

/**
 * Read @cpu_type into a zeroed @table, which the caller frees either way. Each file comes from the
 * first of @roots that has it; NULL means op_event_roots(). The error's code is ENOENT if there is
 * no such table.
 */
OP_CHECKED struct op_error *op_event_table_load(const struct op_strings *roots,
						const char *cpu_type, struct op_event_table *table);
/**
 * The same for several types, the lowest first. Each layer has mask sets of its own, and an events
 * file that several include is read once.
 */
OP_CHECKED struct op_error *op_event_table_load_layers(const struct op_strings *roots,
						       const struct op_table_layers *layers,
						       struct op_event_table *table);
/**
 * Append "FILE:LINE: CAUSE" to @faults for each fault of @cpu_type and what it includes, unless it
 * is there already. This is stricter than loading, which lets harmless faults pass.
 */
void op_event_table_lint(const struct op_strings *roots, const char *cpu_type,
			 struct op_strings *faults);
void op_event_table_free(struct op_event_table *table);

/** The first line for @name after @previous, which may be NULL; NULL if there is none. */
const struct op_event_def *op_event_table_find(const struct op_event_table *table, const char *name,
					       const struct op_event_def *previous);
/** The event that an old sample file means by @code and @unit_mask, or NULL. */
const struct op_event_def *op_event_table_find_code(const struct op_event_table *table,
						    uint32_t code, uint32_t unit_mask);
