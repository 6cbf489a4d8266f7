// The running kernel's functions, and its modules', as offsets that say nothing of where it lies.
#pragma once

#include "libop/record/host.h"

struct op_kernel;

/** No symbol is read until the first kernel sample. Both strings are borrowed. */
OP_ALLOCATES struct op_kernel *op_kernel_new(const char *root, const char *alias);
/** As struct op_host describes it. */
bool op_kernel_find(struct op_kernel *kernel, uint64_t address, uint64_t time,
		    struct op_kernel_code *ret);
/**
 * Whether modules have come or gone, so that earlier answers may no longer hold. Unless @thorough
 * it costs next to nothing, and may miss a change that is still under way.
 */
bool op_kernel_changed(struct op_kernel *kernel, bool thorough);
/** Whether @address is in the code that switches tasks, or in a primitive of waiting such as a
 * lock. */
bool op_kernel_is_scheduler(struct op_kernel *kernel, uint64_t address);
/** Whether it has turned out that this user may not see kernel addresses. */
bool op_kernel_hidden(const struct op_kernel *kernel);
void op_kernel_free(struct op_kernel *kernel);
