// In place of the BPF source, in a build without it.
#include "daemon/source/bpf/source.h"

bool op_bpf_source_helps(const struct op_sampler_config *config OP_UNUSED)
{
	return false;
}

struct op_error *op_bpf_source_open(struct op_source_context *context OP_UNUSED,
				    struct op_sources *sources OP_UNUSED)
{
	return op_error_new(
		"this build has no BPF, which needs libbpf and clang, on x86-64 or arm64");
}
