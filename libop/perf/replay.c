// Sorts a perf recording's records a round at a time, and passes them to the recorder.
#include "libop/perf/replay.h"

#include <inttypes.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/event/ibs.h"

// Without round markers, the older half of the queue goes ahead when it has grown to these.
#define MAX_QUEUED_BYTES ((size_t)40 << 20)
#define MAX_QUEUED_RECORDS 400000
#define FLUSH_COUNTS 200000
#define MAX_THREADS 100000 // Below this, no exited task is forgotten.

enum {
	LAST_KERNEL_RECORD = OP_RECORD_CALLCHAIN_DEFERRED,
	FIRST_OWN_RECORD = 64,
	RECORD_FINISHED_ROUND = 68,
	LAST_OWN_RECORD = 86
};

void op_replay_init(struct op_replay *replay, const char *name, const struct op_import *import,
		    struct op_profile *profile)
{
	*replay = (struct op_replay){ .name = name, .import = import, .profile = profile };
	op_imported_init(&replay->host, &replay->info, import->search, import->warnings);
}

// On x86 the id is VENDOR,FAMILY,MODEL,STEPPING.
static uint32_t cpu_id_field(const char *id, size_t index)
{
	op_autostrings struct op_strings fields = { 0 };
	op_text_split(id ? id : "", ',', &fields);
	uint64_t value;
	return index < fields.len && op_parse_u64(fields.at[index], 10, &value) ? (uint32_t)value
										: 0;
}

static void make_recorder(struct op_replay *replay)
{
	const struct op_perf_info *info = &replay->info;
	const struct op_recorder_config config = {
		.origin = { .host = info->host,
			    .cpu_name = info->cpu_name,
			    .kernel_release = info->release,
			    .separate = OP_SEPARATE_LIB | OP_SEPARATE_KERNEL },
		.machine = op_perf_info_machine(info),
		.depth = UINT32_MAX,
		.slice_ns = replay->import->detail == OP_READ_SLICES ? OP_SECOND : 0,
		.by_program = replay->import->detail == OP_READ_PROGRAMS,
	};
	replay->recorder = op_recorder_new(&config, &replay->host.host, replay->profile);
	replay->converter = (struct op_converter){ replay->recorder, cpu_id_field(info->cpu_id, 1),
						   cpu_id_field(info->cpu_id, 2) };
}

static void add_derived_events(struct op_replay *replay, struct op_feed *feed,
			       struct op_event event)
{
	const struct op_converter *cpu = &replay->converter;
	const struct op_ibs_event *derived;
	for (size_t i = 0; (derived = op_ibs_event_at(i)); i++) {
		if (derived->unit != feed->ibs ||
		    !op_ibs_is_valid(derived->code, cpu->cpu_family, cpu->cpu_model))
			continue;
		event.name = derived->name;
		event.code = derived->code;
		op_vec_push(&feed->derived,
			    { derived->code, op_recorder_add_event(replay->recorder, event) });
	}
}

static void add_event(struct op_replay *replay, struct op_perf_event *event)
{
	struct op_feed *feed = &event->feed;
	feed->handler.handle = op_convert_queued;
	feed->converter = &replay->converter;
	if (feed->attr.type == PERF_TYPE_SOFTWARE && feed->attr.config == PERF_COUNT_SW_DUMMY)
		return;
	if (replay->profile->events.len > OP_MAX_EVENTS / 2)
		return;
	struct op_event described = op_perf_info_describe(&replay->info, event);
	feed->is_off_cpu = described.flags & OP_EVENT_WALL;
	feed->event = op_recorder_add_event(replay->recorder, described);
	feed->ibs = op_perf_info_ibs_unit(&replay->info, event);
	if (feed->ibs != OP_IBS_NONE)
		add_derived_events(replay, feed, described);
	replay->host.unwinding |= (feed->attr.sample_type & PERF_SAMPLE_STACK_USER) ||
				  op_has_branch_calls(&feed->attr);
}

static void catch_up_with_info(struct op_replay *replay)
{
	struct op_perf_info *info = &replay->info;
	if (!replay->recorder)
		make_recorder(replay);
	while (replay->events_added < info->events.len)
		add_event(replay, info->events.at[replay->events_added++]);
	for (; replay->ids_added < info->by_id.len; replay->ids_added++)
		*op_map_slot(&replay->converter.events, info->by_id.at[replay->ids_added].key) =
			info->by_id.at[replay->ids_added].value->feed.event;
}

static void flush(struct op_replay *replay)
{
	struct op_recorder *recorder = replay->recorder;
	struct op_writer *writer = replay->import->writer;
	op_recorder_flush(recorder, op_recorder_stats(recorder).threads > MAX_THREADS
					    ? replay->earliest - OP_MIN(replay->earliest, OP_SECOND)
					    : 0);
	op_imported_review(&replay->host, recorder);
	if (!writer || replay->failure)
		return;
	replay->failure = op_writer_flush(writer, replay->profile);
	if (replay->failure || !op_writer_wants_seal(writer, replay->profile))
		return;
	replay->failure = op_writer_seal(writer, replay->profile);
	op_recorder_restart(recorder);
}

static void make_room(struct op_replay *replay)
{
	struct op_recorder_stats stats = op_recorder_stats(replay->recorder);
	bool counts_can_go = replay->import->detail == OP_READ_SLICES ||
			     replay->import->writer; // Otherwise they would only come back.
	if ((counts_can_go && stats.counts > FLUSH_COUNTS) ||
	    stats.threads > replay->threads_kept + MAX_THREADS) {
		flush(replay);
		replay->threads_kept = op_recorder_stats(replay->recorder).threads;
	}
}

static void start_slices_by(struct op_replay *replay, uint64_t time)
{
	if (time >= OP_OFF_CPU_SUMS_TIME)
		return;
	replay->first_sample = replay->first_sample ? OP_MIN(replay->first_sample, time) : time;
	op_recorder_set_time_base(
		replay->recorder,
		(struct op_time_base){ replay->first_sample, replay->info.wall_offset });
}

static void release(struct op_replay *replay, uint64_t limit)
{
	catch_up_with_info(replay);
	if (!op_recorder_stats(replay->recorder).samples)
		op_each(sample, &replay->queue.samples)
			start_slices_by(replay, sample->time);
	op_queue_release(&replay->queue, limit);
	replay->earliest = OP_MAX(replay->earliest, OP_MIN(limit, replay->latest));
	make_room(replay);
}

// A marker is no barrier: only what is no later than all that came before the previous one is safe.
static void finish_round(struct op_replay *replay)
{
	if (replay->ignore_rounds)
		return;
	if (replay->latest_before_round)
		release(replay, replay->latest_before_round);
	replay->latest_before_round = replay->latest;
}

static void add_own_record(struct op_replay *replay, const struct op_record *record)
{
	struct op_cursor body = op_cursor_over(record->data, record->size, replay->info.big_endian);
	op_cursor_bytes(&body, OP_RECORD_HEADER_SIZE);
	if (record->type == RECORD_FINISHED_ROUND)
		finish_round(replay);
	else if (!op_perf_info_add_record(&replay->info, record->type, record->misc, body))
		replay->unknown_records += record->type > LAST_OWN_RECORD;
}

static void find_feed(const struct op_perf_info *info, struct op_record *record)
{
	record->feed = &info->events.at[0]->feed; // All events keep the id in one place.
	struct op_perf_event **event =
		info->events.len > 1 ? op_map_find(&info->by_id, op_record_id(record)) : NULL;
	if (event)
		record->feed = &(*event)->feed;
}

static void enqueue(struct op_replay *replay, const struct op_record *record)
{
	struct op_queue *queue = &replay->queue;
	op_queue_add_copy(queue, op_record_queue_as(record), op_record_entry(record));
	replay->latest = OP_MAX(replay->latest, record->time);
	replay->earliest = replay->earliest ? replay->earliest : record->time;
	if (queue->copied < MAX_QUEUED_BYTES &&
	    queue->samples.len + queue->changes.len < MAX_QUEUED_RECORDS)
		return;
	size_t before = queue->copied;
	release(replay, replay->earliest + (replay->latest - replay->earliest) / 2);
	if (queue->copied > before - before / 8) // The times are no guide.
		release(replay, UINT64_MAX);
}

void op_replay_add(struct op_replay *replay, struct op_record *record)
{
	if (record->type >= FIRST_OWN_RECORD) {
		add_own_record(replay, record);
		return;
	}
	if (record->type > LAST_KERNEL_RECORD || !replay->info.events.len) {
		replay->unknown_records++;
		return;
	}
	replay->saw_lost |= record->type == PERF_RECORD_LOST;
	if (record->type == PERF_RECORD_LOST_SAMPLES && replay->saw_lost)
		return; // perf ends with each event's total of the same losses.
	find_feed(&replay->info, record);
	record->time = op_record_time(record);
	record->time = record->time == UINT64_MAX ? 0 : record->time;
	const struct perf_event_attr *attr = &record->feed->attr;
	if ((attr->sample_type & PERF_SAMPLE_TIME) && attr->sample_id_all) {
		enqueue(replay, record);
		return;
	}
	catch_up_with_info(replay); // With no times to go by, the file's order is all there is.
	if (!replay->first_sample)
		start_slices_by(replay, record->time);
	op_convert(record);
	make_room(replay);
}

struct op_error *op_replay_finish(struct op_replay *replay)
{
	release(replay, UINT64_MAX);
	op_deferred_finish(&replay->converter.deferred, replay->recorder);
	flush(replay);
	if (replay->unknown_records)
		op_warnings_add(replay->import->warnings,
				"%s: skipped %" PRIu64 " records of unknown types", replay->name,
				replay->unknown_records);
	if (replay->converter.malformed)
		op_warnings_add(replay->import->warnings,
				"%s: skipped %" PRIu64
				" records that are too short for their fields",
				replay->name, replay->converter.malformed);
	return op_steal(&replay->failure);
}

void op_replay_free(struct op_replay *replay)
{
	if (replay->recorder)
		op_recorder_free(replay->recorder);
	op_imported_free(&replay->host);
	op_converter_free(&replay->converter);
	op_queue_free(&replay->queue);
	op_perf_info_free(&replay->info);
	op_error_free(replay->failure);
}
