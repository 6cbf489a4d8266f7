// What operf tells its user when a recording starts and when it ends.
#pragma once

#include "daemon/operf/foreground.h"
#include "daemon/operf/processes.h"
#include "libop/base/child.h"

/** All borrowed. */
struct op_run_facts {
	const struct op_foreground_options *options;
	const struct op_sampler_config *config;
	struct op_sampler_stats stats;
	const struct op_child *command; // Zeroed if there is none.
	const struct op_processes *processes;
	uint64_t command_ns; // How long the command took, if it ran to its own end; else 0.
};

void op_announce_start(const struct op_run_facts *run);
/** Say what is missing from the profile, and why. */
void op_summarise_run(const struct op_run_facts *run);
/** The error for a command that failed, if that is to be operf's failure too. */
OP_CHECKED struct op_error *op_command_outcome(const struct op_child *command);
