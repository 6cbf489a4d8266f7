// usage: rings   How many samples one thread can drain, count and encode: 256 made-up rings at 4
// kHz.
#include <fcntl.h>
#include <stdio.h>

#include "daemon/source/ring.h"
#include "libop/base/clock.h"
#include "libop/perf/convert.h"
#include "libop/perf/imported.h"
#include "libop/session/writer.h"

enum {
	CPUS = 256,
	RATE = 4000,
	SECONDS = 10,
	PASSES_PER_SECOND = 2,
	RING_SIZE = 256 << 10,
	PAGE = 4096
};
enum {
	CODE_START = 0x400000,
	CODE_BITS = 16
};

static struct op_profile profile;

// A few hot addresses and a long tail, as real programs have.
static uint64_t next_address(void)
{
	static uint64_t state = 1;
	state = state * 6364136223846793005 + 1442695040888963407;
	return CODE_START + 4 * (state >> 32 & ((2U << (state >> 20) % CODE_BITS) - 1));
}

static void fill(struct op_ring *ring, uint64_t from)
{
	uint8_t *data = (uint8_t *)ring->control + PAGE;
	for (uint64_t i = 0; i < RATE / PASSES_PER_SECOND; i++) {
		struct {
			struct perf_event_header header;
			uint64_t ip;
			uint32_t pid, tid;
			uint64_t time;
		} sample = { { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample) },
			     next_address(),
			     1,
			     ring->cpu + 1,
			     from + i * OP_SECOND / RATE };
		memcpy(data + ring->control->data_head % RING_SIZE, &sample, sizeof(sample));
		ring->control->data_head += sizeof(sample);
	}
}

static struct op_error *replay(struct op_recorder *recorder, struct op_ring *rings,
			       struct op_writer *writer)
{
	op_scoped(op_queue_free) struct op_queue queue = { 0 };
	uint64_t spent = 0;
	for (uint64_t pass = 1; pass <= SECONDS * PASSES_PER_SECOND; pass++) {
		for (size_t cpu = 0; cpu < CPUS; cpu++)
			fill(&rings[cpu], (pass - 1) * OP_SECOND / PASSES_PER_SECOND);
		spent -= op_clock_now(CLOCK_THREAD_CPUTIME_ID);
		for (size_t cpu = 0; cpu < CPUS; cpu++)
			op_ring_drain(&rings[cpu], UINT64_MAX, &queue);
		op_queue_release(&queue, UINT64_MAX);
		if (pass % PASSES_PER_SECOND == 0) {
			op_recorder_flush(recorder, 0);
			OP_TRY(op_writer_flush(writer, &profile));
		}
		spent += op_clock_now(CLOCK_THREAD_CPUTIME_ID);
	}
	printf("%d rings at %d Hz take %.0f%% of one thread: %.0f ns a sample\n", CPUS, RATE,
	       100.0 * (double)spent / SECONDS / OP_SECOND,
	       (double)spent / (double)op_recorder_stats(recorder).samples);
	return NULL;
}

int main(void)
{
	static struct op_ring rings[CPUS];
	static struct op_perf_info info;
	static struct op_imported imported;
	static struct op_converter converter;
	static struct op_feed feed = { .handler = { op_convert_queued },
				       .converter = &converter,
				       .attr.sample_type =
					       PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
				       .big_endian = OP_HOST_BIG_ENDIAN };
	op_imported_init(&imported, &info, NULL, NULL);
	op_auto(op_recorder) recorder =
		op_recorder_new(&(struct op_recorder_config){ .depth = 1, .slice_ns = OP_SECOND },
				&imported.host, &profile);
	converter.recorder = recorder;
	feed.event = op_recorder_add_event(recorder, (struct op_event){ .name = "TIMER" });
	op_recorder_map(recorder, &(struct op_mmap){ .start = CODE_START,
						     .size = 4 << CODE_BITS,
						     .path = "/server",
						     .build_id = "01",
						     .pid = 1,
						     .tid = 1 });
	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		rings[cpu] =
			(struct op_ring){ op_calloc(1, PAGE + RING_SIZE), RING_SIZE, &feed, cpu };
		rings[cpu].control->data_offset = PAGE;
	}
	op_auto(op_writer) writer = NULL;
	struct op_error *err = op_writer_open_stream(open("/dev/null", O_WRONLY | O_CLOEXEC),
						     "/dev/null", &writer);
	return op_error_finish(err ? err : replay(recorder, rings, writer));
}
