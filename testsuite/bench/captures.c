/*
 * usage: captures   How many stacks one thread can unwind, count and encode: 256 CPUs at 1 kHz.
 *
 * The stacks are this program's own, about 30 frames deep, as the BPF programs would have captured
 * them. Each thread wanders over a tree of calls, and changes its inner frames most often.
 */
#include <fcntl.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

#include "daemon/host/live.h"
#include "daemon/source/decode.h"
#include "libop/base/clock.h"
#include "libop/image/binary.h"
#include "libop/record/recorder.h"
#include "libop/session/writer.h"

enum {
	CPUS = 256,
	RATE = 1000,
	SECONDS = 8,
	CAPTURES_PER_CPU = 100, // Different ones. Together they are larger than a cache.
	DEPTH = 25,
	FORKING_LEVELS = 14, // The innermost.
};

static struct op_buffer ring;
static struct op_profile profile;
static const char *stack_top;

static void add_section(uint32_t type, uint64_t value, const void *data, size_t size)
{
	op_buffer_add(&ring, &(struct op_capture_section){ type, (uint32_t)size, value },
		      sizeof(struct op_capture_section));
	op_buffer_add(&ring, data, size);
}

static __attribute__((noinline)) void capture(uint32_t cpu)
{
	ucontext_t context;
	getcontext(&context);
#if defined(__x86_64__)
	const uint64_t sp_and_pc[] = { context.uc_mcontext.gregs[REG_RSP],
				       context.uc_mcontext.gregs[REG_RIP] };
#elif defined(__aarch64__)
	const uint64_t sp_and_pc[] = { context.uc_mcontext.sp, context.uc_mcontext.pc };
#else
	const uint64_t sp_and_pc[2] = { 0 };
#endif
	size_t start = ring.len;
	struct op_capture header = {
		.pid = (uint32_t)getpid(), .tid = cpu + 1, .cpu = cpu, .sample.ip = sp_and_pc[1]
	};
	op_buffer_add(&ring, &header, sizeof(header));
	add_section(OP_SECTION_REGISTERS, op_unwind_sp_and_pc_mask(op_native_machine()), sp_and_pc,
		    sizeof(sp_and_pc));
	size_t used = sp_and_pc[0] ? (uintptr_t)stack_top - sp_and_pc[0] : 0;
	add_section(OP_SECTION_STACK, sp_and_pc[0], stack_top - used, used);
	((struct op_capture *)(ring.at + start))->size = (uint32_t)(ring.len - start);
}

static __attribute__((noinline)) int descend(int levels, uint32_t path, uint32_t cpu)
{
	volatile char locals[48];
	locals[levels] = 0;
	if (!levels)
		capture(cpu);
	else if (levels <= FORKING_LEVELS && (path >> (levels - 1) & 1))
		locals[0] = (char)(descend(levels - 1, path, cpu) + 1);
	else
		return descend(levels - 1, path, cpu) * locals[1];
	return locals[levels];
}

static void fill_ring(void)
{
	static uint32_t paths[CPUS];
	for (uint32_t i = 0; i < CPUS * CAPTURES_PER_CPU; i++) {
		uint32_t *path = &paths[i % CPUS];
		*path ^= (uint32_t)lrand48() & ((2U << lrand48() % FORKING_LEVELS) - 1);
		descend(DEPTH, *path, i % CPUS);
	}
}

static void count_ring(struct op_recorder *recorder, uint64_t time)
{
	for (size_t at = 0; at < ring.len;) {
		const struct op_capture *next = (const void *)(ring.at + at);
		struct op_sample sample = op_capture_decode(next, next->size);
		sample.time = time;
		op_recorder_sample(recorder, &sample);
		at += next->size;
	}
}

static struct op_error *replay(struct op_live *live, struct op_writer *writer)
{
	op_auto(op_recorder) recorder =
		op_recorder_new(&(struct op_recorder_config){ .machine = op_native_machine(),
							      .depth = OP_WHOLE_STACKS,
							      .slice_ns = OP_SECOND },
				&live->host, &profile);
	op_recorder_add_event(recorder, (struct op_event){ .name = "TIMER" });
	count_ring(recorder, 0);
	while (!op_recorder_catch_up(recorder, 0))
		op_workers_finish(live->workers);

	struct op_recorder_stats before = op_recorder_stats(recorder);
	uint64_t start = op_clock_now(CLOCK_THREAD_CPUTIME_ID);
	for (uint64_t second = 1; second <= SECONDS; second++) {
		for (int i = 0; i < RATE / CAPTURES_PER_CPU; i++)
			count_ring(recorder, second * OP_SECOND);
		op_recorder_flush(recorder, 0);
		OP_TRY(op_writer_flush(writer, &profile));
	}
	double spent = (double)(op_clock_now(CLOCK_THREAD_CPUTIME_ID) - start);
	struct op_recorder_stats after = op_recorder_stats(recorder);
	if (after.truncated)
		return op_error_new(
			"some stacks were cut short; build without frame pointers, on x86-64 or arm64");
	printf("Stacks of %d CPUs at %d Hz take %.0f%% of one thread: %.0f ns a sample\n", CPUS,
	       RATE, 100 * spent / SECONDS / OP_SECOND,
	       spent / (double)(after.samples - before.samples));
	return NULL;
}

static struct op_error *run(void)
{
	static const struct op_cgroups cgroups;
	struct op_live *live;
	OP_TRY(op_live_new(&(struct op_sampler_config){ .root = "", .depth = OP_WHOLE_STACKS },
			   &cgroups, &live));
	op_auto(op_writer) writer = NULL;
	struct op_error *err =
		op_writer_open_stream(open("/dev/null", O_WRONLY | O_CLOEXEC), "/dev/null", &writer)
			?: replay(live, writer);
	op_live_free(live);
	return err;
}

int main(int argc OP_UNUSED, char **argv)
{
	stack_top = (const char *)argv;
	fill_ring();
	return op_error_finish(run());
}
