// One recording in the foreground, from the first check to the last message.
#pragma once

#include "daemon/sampler.h"
#include "libop/record/options.h"

/** operf's command line. All borrowed; the ints are flags. */
struct op_foreground_options {
	const char *const *command; // NULL-terminated; or NULL.
	const struct op_strings *pids; // Each a list.
	int children, system_wide;
	const char *duration;

	const struct op_strings *events, *metrics;
	int callgraph, wall, separate_thread, separate_cpu;
	const char *vmlinux;
	struct op_recording_options recording;

	const char *session_dir, *stream;
	int append;
	bool verbose;
};

OP_CHECKED struct op_error *op_foreground_run(const struct op_foreground_options *options);
