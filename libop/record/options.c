// Checks the recording options as typed, and turns them into a configuration.
#include "libop/record/options.h"

#include "libop/base/text.h"

#define MIN_STACK_SIZE 256
#define MIN_SESSION_SIZE (UINT64_C(16) << 10)

static struct op_error *parse_unwind(const char *text, enum op_unwind_method *ret)
{
	static const char *const names[] = {
		[OP_UNWIND_AUTO] = "auto",
		[OP_UNWIND_FP] = "fp",
		[OP_UNWIND_DWARF] = "dwarf",
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(names); i++) {
		if (op_streq(text, names[i])) {
			*ret = (enum op_unwind_method)i;
			return NULL;
		}
	}
	return op_error_new("--unwind=%s: expected auto, fp or dwarf", text);
}

static struct op_error *parse_sampler(const char *text, enum op_sampler_kind *ret)
{
	static const char *const names[] = {
		[OP_SAMPLER_AUTO] = "auto",
		[OP_SAMPLER_BPF] = "bpf",
		[OP_SAMPLER_RINGS] = "rings",
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(names); i++) {
		if (op_streq(text, names[i])) {
			*ret = (enum op_sampler_kind)i;
			return NULL;
		}
	}
	return op_error_new("--sampler=%s: expected auto, bpf or rings", text);
}

static struct op_error *parse_stack_size(const char *text, uint32_t *ret)
{
	uint64_t size;
	if (!op_parse_size(text, &size) || size < MIN_STACK_SIZE || size > OP_MAX_STACK_SIZE)
		return op_error_new("--stack-size=%s: expected %d bytes to %dM", text,
				    MIN_STACK_SIZE, OP_MAX_STACK_SIZE >> 20);
	// "64K" is a natural way to ask for the most that a ring's record can hold.
	*ret = size == 64 << 10 ? OP_MAX_RING_STACK_SIZE : (uint32_t)size & ~7U;
	return NULL;
}

struct op_error *op_recording_options_apply(const struct op_recording_options *options,
					    struct op_sampler_config *config, uint64_t *max_size)
{
	if (options->sampler)
		OP_TRY(parse_sampler(options->sampler, &config->sampler));
	if (options->unwind)
		OP_TRY(parse_unwind(options->unwind, &config->unwind));
	if (options->stack_size)
		OP_TRY(parse_stack_size(options->stack_size, &config->stack_size));
	if (options->slice && !op_parse_seconds(options->slice, 86400, &config->slice_ns))
		return op_error_new("--slice=%s: expected 0.001 to 86400 seconds", options->slice);
	if (options->cgroup) {
		config->target = OP_TARGET_CGROUP;
		config->cgroup = options->cgroup;
	}
	if (options->max_size &&
	    (!op_parse_size(options->max_size, max_size) || *max_size < MIN_SESSION_SIZE))
		return op_error_new("--max-size=%s: expected a size of 16K or more, such as 500M",
				    options->max_size);
	return NULL;
}
