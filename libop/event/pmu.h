// The kernel's event sources, as sysfs describes them.
#pragma once

#include <linux/perf_event.h>

#include "libop/base/error.h"
#include "libop/event/machine.h"

struct op_pmu {
	char *name;
	char *dir; // NULL for one that is assumed, not found.
	uint32_t type;
	struct op_u32s cpus; // Where it can be opened; empty means everywhere.
	bool shared; // It counts for a whole package or cache, never for a task.
	enum op_vendor vendor; // Whose usual layout applies where sysfs gives none.
};

struct op_pmus OP_VEC(struct op_pmu);

/** Append the PMU @name, or its numbered instances NAME_0, ...; for NULL, those of the cores. */
OP_CHECKED struct op_error *op_pmus_find(const struct op_machine *machine, const char *name,
					 struct op_pmus *pmus);
/** Append a PMU of @vendor's usual layout, for a processor that is not this one. */
void op_pmus_assume(struct op_pmus *pmus, const char *name, enum op_vendor vendor);
void op_pmus_free(struct op_pmus *pmus);

/** The first line of the PMU's file @folder/@name, or NULL. The caller frees it. */
char *op_pmu_read(const struct op_pmu *pmu, const char *folder, const char *name);
/** Append the names of the events that the kernel lists for it. */
void op_pmu_list_events(const struct op_pmu *pmu, struct op_strings *names);

/** How many bits the field @name has, such as "umask"; 0 if there is none. */
unsigned op_pmu_field_width(const struct op_pmu *pmu, const char *name);
/** Put @value in the field @name of @attr. A field that is absent can only be 0. */
OP_CHECKED struct op_error *op_pmu_set(const struct op_pmu *pmu, const char *name, uint64_t value,
				       struct perf_event_attr *attr);
/** The same for a list such as "event=0x3c,umask=1,edge". */
OP_CHECKED struct op_error *op_pmu_set_terms(const struct op_pmu *pmu, const char *terms,
					     struct perf_event_attr *attr);
/** The same, in place of what those fields held. */
OP_CHECKED struct op_error *op_pmu_replace_terms(const struct op_pmu *pmu, const char *terms,
						 struct perf_event_attr *attr);
