// Every reader of outside data, as a function of bytes. Each must survive any input.
#pragma once

#include "libop/base/alloc.h"

struct fuzz_target {
	const char *name; // Also that of its folder in seeds/.
	void (*run)(const uint8_t *data, size_t size);
};

/** Ends with a NULL name. */
extern const struct fuzz_target fuzz_targets[];

void fuzz_python(const uint8_t *data, size_t size);
void fuzz_hotspot(const uint8_t *data, size_t size);

static inline void fuzz_require(bool condition)
{
	if (!condition)
		abort();
}
