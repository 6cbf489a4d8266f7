// The recording options that OProfile did not have. operf, oprofiled and opcontrol all take them.
#pragma once

#include "libop/base/options.h"
#include "libop/record/config.h"

/** As typed; NULL where not given. */
struct op_recording_options {
	const char *sampler, *unwind, *stack_size, *cgroup, *slice, *max_size;
};

/** Entries for a popt table. */
// clang-format off
#define OP_RECORDING_OPTIONS(options) \
	{ "sampler", 0, POPT_ARG_STRING, &(options)->sampler, 0, "what takes the samples (default: auto)", "auto|bpf|rings" }, \
	{ "unwind", 0, POPT_ARG_STRING, &(options)->unwind, 0, "how call graphs are walked (default: auto)", "auto|fp|dwarf" }, \
	{ "stack-size", 0, POPT_ARG_STRING, &(options)->stack_size, 0, "bytes of stack to copy for unwinding", "SIZE" }, \
	{ "cgroup", 0, POPT_ARG_STRING, &(options)->cgroup, 0, "sample only this cgroup and those below it", "PATH" }, \
	{ "slice", 0, POPT_ARG_STRING, &(options)->slice, 0, "time resolution (default: 1)", "SECONDS" }, \
	{ "max-size", 0, POPT_ARG_STRING, &(options)->max_size, 0, "disk budget of the session (default: 64M)", "SIZE" }
// clang-format on

/** Check the @options that were given, and put them in @config and *@max_size. A cgroup becomes the
 * target. */
OP_CHECKED struct op_error *op_recording_options_apply(const struct op_recording_options *options,
						       struct op_sampler_config *config,
						       uint64_t *max_size);
