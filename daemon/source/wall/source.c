// Finds the threads that no record tells of, and times the rounds of looks.
#include "daemon/source/wall/source.h"

#include <unistd.h>

#include "daemon/host/clock.h"
#include "daemon/host/proc.h"
#include "daemon/source/rings.h"
#include "daemon/source/wall/scheduler.h"

#define LOOKS_PER_ROUND 256
#define REST_FACTOR 4 // After a round, wait at least so many times as long as it took.
// Once no thread has switched for so long, polling slows down to the idle interval.
#define IDLE_AFTER OP_SECOND
#define IDLE_INTERVAL (10 * OP_MILLISECOND)

struct wall_source {
	struct op_sample_source source;
	struct op_source_context *context;
	struct op_threads threads;
	struct op_scheduler_feeds feeds;
	struct op_rings_hooks hooks;
	struct op_looker *looker;
	struct look_handler {
		struct op_handler handler;
		struct wall_source *owner;
	} looks;
	uint64_t last_round, next_round;
	bool following, has_listed;
	bool has_queued_looks;
	bool has_warned;
};

static void enable(struct op_sample_source *source, bool sampling)
{
	struct wall_source *wall = (struct wall_source *)source;
	if (sampling == wall->following)
		return;
	wall->following = sampling;
	wall->has_listed = false;
	wall->last_round = op_kernel_time();
	wall->feeds.since = sampling ? wall->last_round : UINT64_MAX;
	source->max_sleep = sampling;
	op_threads_clear(&wall->threads);
}

static void list_scope(const struct op_source_context *context, struct op_u32s *tids)
{
	const struct op_scope *scope = &context->scope;
	op_autovec struct op_u32s pids = { 0 };
	if (scope->cgroup >= 0)
		op_cgroup_threads(context->live->cgroups, scope->cgroup, tids);
	else if (!scope->threads.len)
		op_list_processes(context->config->root, &pids);
	else if (!scope->on_exec)
		op_each(tid, &scope->threads)
			op_vec_push(tids, *tid);
	op_each(pid, &pids)
		op_list_threads(context->config->root, *pid, tids);
}

static void adopt_unknown(struct wall_source *wall, const struct op_u32s *tids, uint64_t time)
{
	op_each(tid, tids) {
		uint32_t pid;
		enum op_state state;
		if (!op_map_find(&wall->threads.by_tid, *tid) &&
		    op_proc_thread_state(wall->context->config->root, *tid, &pid, &state))
			op_threads_adopt(&wall->threads, (struct op_task_id){ pid, *tid }, time,
					 state);
	}
}

// No record tells of a thread that enters or leaves a cgroup.
static void follow_cgroup(struct wall_source *wall, uint64_t now)
{
	op_autovec struct op_u32s tids = { 0 };
	op_automap struct OP_MAP(uint32_t, bool) present = { 0 };
	list_scope(wall->context, &tids);
	adopt_unknown(wall, &tids, now);
	op_each(tid, &tids)
		(void)op_map_intern(&present, *tid);
	const __typeof__(wall->threads.by_tid) *threads = &wall->threads.by_tid;
	for (size_t i = threads->len; i--;)
		if (!threads->at[i].value.exited && !op_map_find(&present, threads->at[i].key))
			op_threads_drop(&wall->threads, threads->at[i].key, now);
}

// The record of an exit may have been lost.
static void drop_exited(struct wall_source *wall, uint64_t now)
{
	struct op_host *host = &wall->context->live->host;
	op_each(entry, &wall->threads.by_tid)
		if (host->has_exited(host, entry->key))
			op_threads_exit(&wall->threads, entry->key, now);
}

static void take_look(struct wall_source *wall, const struct op_look *look)
{
	if (look->result == OP_LOOK_REFUSED && !wall->has_warned) {
		op_warn("the stacks of waits in process %u may not be read, and are [unknown]; that needs root, or permission to trace it (kernel.yama.ptrace_scope)",
			look->task.pid);
		wall->has_warned = true;
	}
	op_threads_take_look(&wall->threads, look);
}

static void handle_look(struct op_handler *handler, const struct op_queued *entry)
{
	take_look(((struct look_handler *)handler)->owner, (const void *)entry->data);
}

// Each look is taken after the switches that came before its end, which say whether it is sound.
static enum op_activity collect(struct op_sample_source *source, uint64_t limit)
{
	struct wall_source *wall = (struct wall_source *)source;
	if (wall->following && !wall->has_listed) {
		op_autovec struct op_u32s tids = { 0 };
		list_scope(wall->context, &tids);
		adopt_unknown(wall, &tids, wall->feeds.since);
		wall->has_listed = true;
	}
	struct op_looks *looks = op_looker_looks(wall->looker);
	wall->has_queued_looks = looks && (!looks->len || op_vec_last(looks)->end <= limit);
	if (wall->has_queued_looks)
		op_each(look, looks)
			op_queue_add(&wall->context->queue, OP_QUEUE_SAMPLE,
				     (struct op_queued){ look->end, &wall->looks.handler,
							 (const uint8_t *)look, sizeof(*look) });
	return OP_ACTIVITY_NONE;
}

// Intervals vary, so that looks cannot keep step with a program's own rhythm.
static uint64_t next_interval(const struct wall_source *wall, uint64_t now)
{
	uint64_t interval = wall->threads.wall.period;
	if (now > wall->feeds.last_switch + IDLE_AFTER && now > wall->feeds.since + IDLE_AFTER)
		interval = OP_MAX(interval, IDLE_INTERVAL);
	return interval / 2 +
	       (uint64_t)((double)interval * op_hash_bytes(&now, sizeof(now)) / 0x1p32);
}

static void start_round(struct wall_source *wall, struct op_looks *looks, uint64_t now)
{
	op_threads_choose_looks(&wall->threads, LOOKS_PER_ROUND, now - wall->last_round, looks);
	if (looks->len)
		op_looker_start(wall->looker);
	wall->last_round = now;
	wall->next_round = now + next_interval(wall, now);
}

static void release(struct op_sample_source *source)
{
	struct wall_source *wall = (struct wall_source *)source;
	op_threads_release(&wall->threads);
	uint64_t now = op_kernel_time();
	struct op_looks *looks = op_looker_looks(wall->looker);
	if (wall->has_queued_looks && looks->len) {
		uint64_t end = op_vec_last(looks)->end;
		wall->next_round =
			OP_MAX(wall->next_round,
			       end + OP_MIN(REST_FACTOR * (end - looks->at->begin), IDLE_AFTER));
		op_looks_clear(looks);
	}
	if (wall->has_queued_looks && wall->following && now >= wall->next_round)
		start_round(wall, looks, now);
	bool has_work = wall->threads.polls || wall->threads.to_look_at.len || !looks || looks->len;
	source->max_sleep = !wall->following || !has_work ? 0
			    : wall->next_round > now	  ? wall->next_round - now
							  : next_interval(wall, now);
}

// There will be no further pass, so each thread is taken to be where the last one left it.
static void look_at_the_rest(struct wall_source *wall)
{
	for (bool more = true; more;) {
		op_looker_wait(wall->looker);
		struct op_looks *looks = op_looker_looks(wall->looker);
		if (!looks)
			return;
		op_each(look, looks)
			if (look->result != OP_LOOK_RUNNING)
				take_look(wall, look);
		op_looks_clear(looks);
		start_round(wall, looks, op_kernel_time());
		more = op_looker_is_busy(wall->looker);
	}
}

static void flush(struct op_sample_source *source, uint64_t now, enum op_flush_kind kind)
{
	struct wall_source *wall = (struct wall_source *)source;
	if (!wall->following)
		return;
	if (kind == OP_FLUSH_COMPLETE)
		look_at_the_rest(wall);
	else if (wall->context->scope.cgroup >= 0)
		follow_cgroup(wall, now);
	else if (kind == OP_FLUSH_THOROUGH)
		drop_exited(wall, now);
	op_threads_report(&wall->threads, now, kind);
}

static void free_source(struct op_sample_source *source)
{
	struct wall_source *wall = (struct wall_source *)source;
	op_looker_free(wall->looker);
	op_threads_free(&wall->threads);
	free(wall);
}

struct op_error *op_wall_source_open(struct op_source_context *context, struct op_sources *sources)
{
	static const struct op_source_ops ops = { enable, collect, release, flush, free_source };
	struct wall_source *wall = op_new(struct wall_source);
	*wall = (struct wall_source){
		.source.ops = &ops,
		.context = context,
		.feeds = { &wall->threads, .since = UINT64_MAX },
		.hooks = { .adjust = op_scheduler_add_feeds, .owner = &wall->feeds },
		.looker = op_looker_new(context),
		.looks = { { handle_look }, wall },
	};
	op_wall_init(&wall->threads.wall, context);
	op_vec_push(sources, &wall->source); // First: it borrows from the rings until its release.
	struct op_sample_source *rings;
	OP_TRY(op_rings_open(context, &wall->hooks, &rings));
	op_vec_push(sources, rings);
	return NULL;
}
