// The sampler's state, for sampler.c and sampler-open.c alone.
#pragma once

#include <sys/utsname.h>

#include "daemon/host/cgroup.h"
#include "daemon/sampler.h"
#include "daemon/source/source.h"

struct op_sampler {
	struct op_sampler_config config;
	struct op_source_context context;
	struct op_sources sources;
	struct op_cgroups cgroups;
	struct op_command_cgroup cgroup;
	struct op_pace pace;
	struct op_live *live;
	struct op_recorder *recorder;
	struct op_profile profile;
	struct op_writer *writer;
	struct utsname system;

	bool started;
	struct op_time_base time_base;
	uint64_t next_flush, flushes;
	struct op_error *write_failure;
};
