// The self-test's workloads: small programs whose counts and profiles are known in advance.
#pragma once

#include "libop/base/error.h"

enum {
	/** "loop" goes round this often, with two instructions, of which one is a branch. */
	LOOP_ROUNDS = 250000000,
	/** "guesses" has this many branches that go either way at random. */
	RANDOM_BRANCHES = 20000000,
	/** "chase" has this many loads, each from a line that no first-level cache still holds. */
	CHASED_LOADS = 4000000,
};

/** "split" spends its time in three functions, which one more calls. */
enum split_function {
	SPLIT_FIVE,
	SPLIT_THREE,
	SPLIT_TWO,
	SPLIT_CALLER,
	SPLIT_OTHER,
};

/** Whether "loop" is written for this architecture. */
bool workload_has_loop(void);
OP_CHECKED struct op_error *workload_run(const char *name);
/** The function at @offset in this program's file. */
enum split_function workload_function_at(uint64_t offset);
