// Reading a capture's sections.
#include "daemon/source/decode.h"

#include <linux/perf_event.h>

_Static_assert(OP_CAPTURE_RUNNING == (int)OP_STATE_RUNNING &&
		       OP_CAPTURE_RUNNABLE == (int)OP_STATE_RUNNABLE &&
		       OP_CAPTURE_SLEEPING == (int)OP_STATE_SLEEPING &&
		       OP_CAPTURE_DISK == (int)OP_STATE_DISK &&
		       OP_CAPTURE_STOPPED == (int)OP_STATE_STOPPED &&
		       OP_CAPTURE_STATES == (int)OP_STATE_COUNT,
	       "captures and profiles number the states alike");

// On a perf event, bpf_get_stack() copies the event's own chain, with the marker that begins it.
static struct op_cursor without_marker(struct op_cursor chain)
{
	struct op_cursor rest = chain;
	return op_cursor_u64(&rest) == (uint64_t)PERF_CONTEXT_KERNEL
		       ? op_cursor_part(&rest, op_cursor_left(&rest))
		       : chain;
}

static void take_section(struct op_sample *sample, uint32_t type, uint64_t value,
			 struct op_cursor data)
{
	switch (type) {
	case OP_SECTION_KERNEL_CHAIN:
		sample->kernel_chain = without_marker(data);
		break;
	case OP_SECTION_USER_CHAIN:
		sample->user_chain = data;
		break;
	case OP_SECTION_REGISTERS:
	case OP_SECTION_REGISTERS_32:
		sample->is_32bit = type == OP_SECTION_REGISTERS_32;
		sample->register_mask = value;
		sample->registers = data;
		break;
	case OP_SECTION_STACK:
		if (sample->stack.data) {
			sample->second_stack = data;
			sample->second_stack_address = value;
		} else {
			sample->stack = data;
			sample->stack_address = value;
		}
		break;
	case OP_SECTION_PYTHON:
		sample->captured = data;
		break;
	default:
		break;
	}
}

struct op_sample op_capture_decode(const struct op_capture *capture, size_t size)
{
	struct op_sample sample = {
		.pid = capture->pid,
		.tid = capture->tid,
		.cpu = capture->cpu,
		.cgroup = capture->cgroup,
		.time = capture->time,
	};
	if (capture->kind == OP_CAPTURE_SAMPLE) {
		sample.event = capture->sample.event;
		sample.ip = capture->sample.ip;
		sample.weight = capture->sample.period;
		sample.mode = capture->sample.in_kernel ? OP_MODE_KERNEL : OP_MODE_USER;
	}
	struct op_cursor c =
		op_cursor_over(capture + 1, size - sizeof(*capture), OP_HOST_BIG_ENDIAN);
	while (op_cursor_left(&c)) {
		uint32_t type = op_cursor_u32(&c), length = op_cursor_u32(&c);
		uint64_t value = op_cursor_u64(&c);
		struct op_cursor data = op_cursor_part(&c, length);
		if (!c.overrun)
			take_section(&sample, type, value, data);
	}
	return sample;
}
