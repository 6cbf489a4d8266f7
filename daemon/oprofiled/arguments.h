// oprofiled's command line, and the sampler's configuration that it stands for.
#pragma once

#include "daemon/sampler.h"
#include "libop/record/options.h"

/** Zeroed means empty. It must not move once parsed. */
struct oprofiled_arguments {
	char *session_dir; // Absolute, like every path here: the daemon leaves its working folder.
	struct op_sampler_config config;
	uint64_t max_size;
	bool verbose;

	/* What @config borrows. */
	struct op_command_line line;
	struct op_plan plan;
	struct op_strings images;
	char *vmlinux, *xen;
};

/** The caller frees @arguments either way. @arguments->line.finished means that there is no work.
 */
OP_CHECKED struct op_error *oprofiled_arguments_parse(int argc, const char **argv,
						      struct oprofiled_arguments *arguments);
void oprofiled_arguments_free(struct oprofiled_arguments *arguments);
