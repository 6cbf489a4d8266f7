// Every reader of outside data, as a function of bytes. Each must survive any input.
#pragma once

#include "libop/base/alloc.h"

struct fuzz_target {
	const char *name; // Also that of its folder in seeds/.
	void (*run)(const uint8_t *data, size_t size);
};

/** Ends with a NULL name. */
extern const struct fuzz_target fuzz_targets[];
