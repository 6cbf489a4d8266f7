/*
 * usage: month RECORDING DIR [SECONDS]   Replays a folder of segments into DIR, as a month's load.
 *
 * SECONDS (30,000) of the month are busy: the first minutes of each hour. Each is a random part of
 * one of the recording's seconds, whose processes get new pids every time round. The writer and its
 * compactor are the daemon's own, with the default budget.
 */
#include <inttypes.h>
#include <stdio.h>

#include "libop/base/clock.h"
#include "libop/model/copy.h"
#include "libop/session/reader.h"
#include "libop/session/writer.h"

#define HOURS (UINT64_C(30) * 24)
#define SAMPLES_A_SECOND 4000

struct replay {
	struct op_profile recording, profile;
	size_t next; // The recording's first count that has not been replayed this time round.
	uint64_t samples;
};

static void start_again(struct replay *r)
{
	op_each(task, &r->recording.tasks) { // The map is not looked into again.
		task->key.tgid = (task->key.tgid + 1009) % (1 << 22);
		task->key.tid = (task->key.tid + 1009) % (1 << 22);
	}
	r->next = 0;
}

static void add_second(struct replay *r, uint64_t start)
{
	const struct op_counts *all = &r->recording.counts;
	if (r->next == all->len)
		start_again(r);
	size_t first = r->next;
	uint64_t recorded = 0;
	for (; r->next < all->len && all->at[r->next].slice == all->at[first].slice; r->next++)
		recorded += all->at[r->next].samples;

	op_autovec struct op_counts part = { 0 };
	for (size_t i = first; i < r->next; i++) {
		struct op_count count = all->at[i];
		count.samples =
			(count.samples * SAMPLES_A_SECOND + lrand48() % recorded) / recorded;
		r->samples += count.samples;
		if (count.samples)
			op_vec_push(&part, count);
	}
	*op_profile_slice(&r->recording, all->at[first].slice) =
		(struct op_slice){ start, start + OP_SECOND };
	op_profile_copy(&r->profile, &r->recording, (struct op_profile_part){ &part });
}

static struct op_error *replay(struct replay *r, const char *from, const char *to, uint64_t seconds)
{
	OP_TRY(op_segments_read(from, &(struct op_reading){ &r->recording, OP_READ_SLICES,
							    .warnings = &op_program_warnings }));
	if (!r->recording.counts.len || r->recording.counts.at[0].slice == OP_NONE)
		return op_error_new("%s: there are no timed samples to replay", from);
	op_each(event, &r->recording.events) // Every copy would bring the losses again.
		event->value.tally = (struct op_tally){ 0 };
	op_auto(op_writer) writer = NULL;
	OP_TRY(op_writer_open_dir(to, 0, &op_program_warnings, &writer));
	uint64_t each_hour = seconds / HOURS + 1;
	for (uint64_t i = 0; i < seconds; i++) {
		add_second(r, (1700006400 + i / each_hour * 3600 + i % each_hour) * OP_SECOND);
		OP_TRY(op_writer_flush(writer, &r->profile));
		if (op_writer_wants_seal(writer, &r->profile)) {
			OP_TRY(op_writer_seal(writer, &r->profile));
			op_profile_free(&r->profile);
		}
	}
	printf("%" PRIu64 " samples\n", r->samples);
	return op_writer_seal(writer, &r->profile);
}

int main(int argc, char **argv)
{
	static struct replay r;
	if (argc != 3 && argc != 4)
		return op_error_finish(op_error_new("usage: month RECORDING DIR [SECONDS]"));
	return op_error_finish(
		replay(&r, argv[1], argv[2], argc == 4 ? strtoull(argv[3], NULL, 10) : 30000));
}
