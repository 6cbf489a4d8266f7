// What the tests of the stored form share: made-up profiles, and a way to compare any two.
#pragma once

#include "libop/base/buffer.h"
#include "libop/session/reader.h"
#include "libop/session/writer.h"
#include "testsuite/unit/harness.h"

#define auto_profile op_scoped(op_profile_free) struct op_profile

/** The members of a count's key that a comparison looks at, beside event, program and stack. */
enum {
	BY_PROGRAM = 0,
	BY_TASK = 1, // And CPU.
	BY_TIME = 2,
	BY_ALL = 3,
};

/** From a hash of all that a count's rows say, whatever their indexes, to its samples. */
struct census OP_MAP(uint64_t, uint64_t);

void census_add(struct census *census, const struct op_profile *profile, unsigned by);
/** No key has more samples in @profile than in @truth. Returns how many fewer there are in all. */
uint64_t census_shortfall(const struct census *truth, const struct op_profile *profile,
			  unsigned by);
uint64_t census_total(const struct census *census);

struct workload {
	uint64_t second; // Of the slice, since an arbitrary day.
	unsigned counts, addresses, depth;
	unsigned first_pid, pids;
	bool huge; // Some counts are above 2^32, and some have states or varying weights.
};

/** Add a slice of random counts to @profile, and return their samples. */
uint64_t make_counts(struct op_profile *profile, struct workload load);

uint64_t total_samples(const struct op_profile *profile);
struct op_tally total_tally(const struct op_profile *profile);

/** A stream of @seconds small slices, which are also added to @truth, BY_ALL. */
struct op_buffer make_stream(unsigned seconds, struct census *truth);
/** A descriptor for an empty file in memory. */
int memory_file(void);
/** The whole of the file at @fd. */
struct op_buffer file_bytes(int fd);
OP_CHECKED struct op_error *read_bytes(const void *data, size_t size, enum op_detail detail,
				       struct op_profile *profile);
