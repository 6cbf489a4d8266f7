// Where the kernel's modules lie, and lately lay. No perf_event record tells of them, so we look.
#pragma once

#include "libop/base/vec.h"

struct op_loaded_module {
	char name[64];
	uint64_t base, size;
	uint64_t missed_at; // When it was first seen to have gone.
};

/** Zeroed means that none is known. */
struct op_modules {
	struct op_module_list OP_VEC(struct op_loaded_module) loaded, gone;
};

/** Read @path, normally /proc/modules, at @now. Returns whether any module has come or gone. */
bool op_modules_update(struct op_modules *modules, const char *path, uint64_t now);
/** Borrowed until the next update; NULL if it is not loaded. */
const struct op_loaded_module *op_modules_find(const struct op_modules *modules, const char *name);
/** Whether, at @time, @address may still have belonged to a module that has since gone. */
bool op_modules_vacated(const struct op_modules *modules, uint64_t address, uint64_t time);
void op_modules_free(struct op_modules *modules);
