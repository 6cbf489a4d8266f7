// The loop that both recorders run: sleep, drain the sources, and store the counts each second.
#include "daemon/sampler-state.h"

#include <errno.h>
#include <sys/epoll.h>

#include "daemon/host/clock.h"
#include "daemon/host/kernel.h"
#include "daemon/host/objects.h"
#include "daemon/host/proc.h"

#define FLUSH_INTERVAL OP_SECOND
#define EXIT_GRACE (OP_SECOND / 2)
#define LONGEST_CATCH_UP (10 * OP_SECOND)
#define CATCH_UP_INTERVAL (20 * OP_MILLISECOND)
#define RUNTIME_INTERVAL (100 * OP_MILLISECOND) // Names are read while their code is still there.
#define THOROUGH_FLUSH_EVERY 60
#define MAX_UNWRITTEN_FRAMES 1000000

// Follow a clock that is set, but not one that drifts: slices should stay end to end.
static void follow_wall_clock(struct op_sampler *sampler)
{
	struct op_time_base *base = &sampler->time_base;
	uint64_t offset = op_wall_offset();
	if (llabs((int64_t)(offset - base->wall_offset)) > (int64_t)OP_SECOND)
		base->wall_offset = offset;
	op_recorder_set_time_base(sampler->recorder, *base);
}

static void find_running_tasks(struct op_sampler *sampler)
{
	op_autovec struct op_u32s pids = { 0 };
	if (sampler->config.target == OP_TARGET_SYSTEM)
		op_list_processes(sampler->config.root, &pids);
	if (sampler->config.target == OP_TARGET_PROCESS)
		op_each(pid, sampler->config.pids)
			op_vec_push(&pids, *pid);
	if (sampler->cgroup.path)
		op_recorder_skip_until_exec(sampler->recorder, (uint32_t)sampler->config.pid);
	// A cgroup's tasks are looked up at their first sample, like those that join it.
	op_each(pid, &pids)
		op_recorder_find_process(sampler->recorder, *pid);
}

static void name_own_cgroup(struct op_sampler *sampler)
{
	if (sampler->cgroup.path) // Reports show the cgroup that the command would have had.
		op_recorder_name_cgroup(sampler->recorder,
					op_cgroup_id(&sampler->cgroups, sampler->cgroup.path),
					sampler->cgroup.parent);
}

struct op_error *op_sampler_start(struct op_sampler *sampler)
{
	if (!sampler->started) {
		// Changes during the scan are replayed after it.
		op_sources_enable(&sampler->sources, false);
		find_running_tasks(sampler);
		name_own_cgroup(sampler);
		sampler->time_base.zero = op_kernel_time();
		follow_wall_clock(sampler);
		sampler->next_flush = sampler->time_base.zero + FLUSH_INTERVAL;
		sampler->started = true;
	}
	op_sources_enable(&sampler->sources, true);
	return NULL;
}

static void follow_modules(struct op_sampler *sampler, bool thorough)
{
	if (op_kernel_changed(sampler->live->kernel, thorough))
		op_recorder_kernel_changed(sampler->recorder);
}

static void drain(struct op_sampler *sampler, uint64_t limit)
{
	follow_modules(sampler, false);
	struct op_workers *workers = sampler->live->workers;
	op_workers_watch(workers);
	uint64_t jobs = op_workers_posted(workers);
	op_recorder_retry(sampler->recorder);
	enum op_activity activity =
		op_sources_drain(&sampler->sources, &sampler->context.queue, limit);
	op_recorder_retry(sampler->recorder); // What has just been held has its questions asked.
	op_pace_update(&sampler->pace,
		       op_workers_posted(workers) == jobs ? activity : OP_ACTIVITY_URGENT);
}

void op_sampler_stop(struct op_sampler *sampler)
{
	if (!sampler->started)
		return;
	if (op_plan_wall(sampler->config.plan)) { // Waits that have not ended count up to here.
		uint64_t now = op_kernel_time();
		drain(sampler, now);
		op_sources_flush(&sampler->sources, now, OP_FLUSH_COMPLETE);
	}
	op_sources_enable(&sampler->sources, false);
}

// Samples up to @now may still be waiting for a file. The rings are drained meanwhile.
static void wait_for_host(struct op_sampler *sampler, uint64_t now)
{
	while (!op_recorder_catch_up(sampler->recorder, now)) {
		if (op_kernel_time() - now > LONGEST_CATCH_UP) {
			op_recorder_stop_waiting(sampler->recorder);
			return;
		}
		op_workers_wait(sampler->live->workers, CATCH_UP_INTERVAL);
		drain(sampler, op_kernel_time());
	}
}

// Bring the profile up to @now, after a drain.
static void flush(struct op_sampler *sampler, uint64_t now, enum op_flush_kind kind)
{
	op_sources_flush(&sampler->sources, now, kind);
	if (kind == OP_FLUSH_COMPLETE)
		wait_for_host(sampler, now);
	op_recorder_flush(sampler->recorder, now - EXIT_GRACE);
	sampler->flushes++;
}

static void restart_profile(struct op_sampler *sampler)
{
	op_recorder_restart(sampler->recorder);
	name_own_cgroup(sampler);
}

static struct op_error *seal(struct op_sampler *sampler)
{
	OP_TRY(op_writer_seal(sampler->writer, &sampler->profile));
	restart_profile(sampler);
	return NULL;
}

// Takes @err. A disk that is full now may not be in a minute, so we say so once and count on.
static struct op_error *note_write_result(struct op_sampler *sampler, struct op_error *err)
{
	if (op_error_code(err) == EPIPE)
		return err;
	if (err && !sampler->write_failure)
		op_warn("%s\nCounting goes on in memory, and is written when there is room.",
			op_error_message(err));
	if (!err && sampler->write_failure)
		op_warn("the profile is being written again");
	op_error_free(sampler->write_failure);
	sampler->write_failure = err;
	bool crowded = err && sampler->profile.frames.len > MAX_UNWRITTEN_FRAMES;
	op_recorder_set_depth(sampler->recorder, crowded ? 1 : OP_MAX(sampler->config.depth, 1));
	return NULL;
}

// What is done once a second.
static struct op_error *tick(struct op_sampler *sampler, uint64_t now)
{
	bool thorough = sampler->flushes % THOROUGH_FLUSH_EVERY == THOROUGH_FLUSH_EVERY - 1;
	if (thorough)
		op_recorder_find_exits(sampler->recorder, now);
	flush(sampler, now, thorough ? OP_FLUSH_THOROUGH : OP_FLUSH_ROUTINE);
	op_objects_sweep(sampler->live->objects);
	follow_modules(sampler, true);
	follow_wall_clock(sampler);
	if (!sampler->writer)
		return NULL;
	struct op_error *err = op_writer_flush(sampler->writer, &sampler->profile);
	// Even when the disk is full: only sealing frees the tables.
	if (op_writer_wants_seal(sampler->writer, &sampler->profile))
		err = op_error_first(err, seal(sampler));
	return note_write_result(sampler, err);
}

// Flushes fall on the slices' edges, so that a slice is written in one piece.
static struct op_error *pass(struct op_sampler *sampler)
{
	uint64_t now = op_kernel_time();
	if (now < sampler->next_flush) {
		drain(sampler, now);
		return NULL;
	}
	uint64_t edge = now - (now - sampler->next_flush) % FLUSH_INTERVAL;
	drain(sampler, edge);
	sampler->next_flush = edge + FLUSH_INTERVAL;
	return tick(sampler, edge);
}

static uint64_t time_to_sleep(const struct op_sampler *sampler)
{
	uint64_t now = op_kernel_time();
	uint64_t sleep =
		OP_MIN(sampler->pace.sleep, sampler->next_flush - OP_MIN(now, sampler->next_flush));
	if (op_recorder_stats(sampler->recorder).runtimes)
		sleep = OP_MIN(sleep, RUNTIME_INTERVAL);
	op_each(source, &sampler->sources)
		if ((*source)->max_sleep)
			sleep = OP_MIN(sleep, (*source)->max_sleep);
	return sleep;
}

// A pass drains every source, so it does not matter which descriptors woke us.
static void clear_wakeups(int poll_fd)
{
	struct epoll_event ready[64];
	while (epoll_wait(poll_fd, ready, OP_ARRAY_LEN(ready), 0) == OP_ARRAY_LEN(ready))
		continue;
}

// The last of @fds is the workers'. A finished job may start another, but is no reason for a pass.
static struct op_error *sleep_until_due(struct op_sampler *sampler, struct pollfd *fds,
					size_t count)
{
	uint64_t due = op_kernel_time() + time_to_sleep(sampler);
	for (;;) {
		uint64_t now = op_kernel_time();
		struct timespec timeout = op_timespec(due - OP_MIN(now, due));
		int ready = ppoll(fds, count, sampler->started ? &timeout : NULL, NULL);
		if (ready < 0 && errno != EINTR)
			return op_error_errno(errno, "waiting for samples");
		if (ready != 1 || !fds[count - 1].revents || (sampler->started && now >= due))
			return NULL;
		op_workers_reap(sampler->live->workers);
	}
}

struct op_error *op_sampler_run(struct op_sampler *sampler, struct pollfd *fds, size_t count)
{
	op_autovec struct OP_VEC(struct pollfd) all = { 0 };
	struct pollfd *ours = op_vec_extend(&all, OP_WAKEUPS + count + 1);
	struct pollfd *theirs = ours + OP_WAKEUPS;
	for (size_t i = 0; i < count; i++)
		theirs[i] = fds[i];
	*op_vec_last(&all) = (struct pollfd){ op_workers_fd(sampler->live->workers), POLLIN };
	for (bool ready = false; !ready;) {
		for (size_t i = 0; i < OP_WAKEUPS; i++)
			ours[i] = (struct pollfd){ sampler->context.polls[i], POLLIN };
		if (sampler->pace.wakeups_off)
			ours[OP_WAKE_FOR_CHANGES].fd = -1;
		OP_TRY(sleep_until_due(sampler, all.at, all.len));
		for (size_t i = 0; i < OP_WAKEUPS; i++)
			if (ours[i].revents)
				clear_wakeups(ours[i].fd);
		for (size_t i = 0; i < count; i++)
			ready |= (fds[i].revents = theirs[i].revents) != 0;
		OP_TRY(pass(sampler));
	}
	return NULL;
}

static void catch_up(struct op_sampler *sampler)
{
	uint64_t now = op_kernel_time();
	drain(sampler, now);
	flush(sampler, now, OP_FLUSH_COMPLETE);
}

struct op_error *op_sampler_dump(struct op_sampler *sampler)
{
	catch_up(sampler);
	OP_TRY(sampler->writer ? op_writer_sync(sampler->writer, &sampler->profile) : NULL);
	return note_write_result(sampler, NULL);
}

void op_sampler_account(struct op_sampler *sampler, uint64_t user_ns, uint64_t system_ns)
{
	catch_up(sampler);
	for (uint32_t i = 0; i < sampler->config.plan->events.len; i++) {
		const struct op_event *event = op_recorder_event(sampler->recorder, i);
		uint64_t used = (event->flags & OP_EVENT_USER ? user_ns : 0) +
				(event->flags & OP_EVENT_KERNEL ? system_ns : 0);
		uint64_t covered = op_recorder_covered(sampler->recorder, i);
		// The two clocks never agree exactly, least of all on which mode had the time.
		uint64_t slack =
			(user_ns + system_ns) / 10 + 10 * event->count + 10 * OP_MILLISECOND;
		if ((event->flags & OP_EVENT_CLOCK) && used > covered + slack)
			op_recorder_add_tally(sampler->recorder, i,
					      (struct op_tally){ .unsampled_ns = used - covered });
	}
}

void op_sampler_attach(struct op_sampler *sampler, struct op_writer *writer)
{
	sampler->writer = writer;
}

struct op_error *op_sampler_detach(struct op_sampler *sampler)
{
	if (!sampler->writer)
		return NULL;
	catch_up(sampler);
	op_recorder_end(sampler->recorder, op_kernel_time());
	OP_TRY(seal(sampler));
	op_writer_free(op_steal(&sampler->writer));
	return note_write_result(sampler, NULL);
}

void op_sampler_discard(struct op_sampler *sampler)
{
	catch_up(sampler);
	if (sampler->writer)
		op_writer_free(op_steal(&sampler->writer));
	restart_profile(sampler);
	op_error_free(note_write_result(sampler, NULL));
}

struct op_sampler_stats op_sampler_stats(const struct op_sampler *sampler)
{
	struct op_recorder_stats stats = op_recorder_stats(sampler->recorder);
	return (struct op_sampler_stats){
		.samples = stats.samples,
		.kernel_samples = stats.kernel_samples,
		.lost = stats.lost,
		.unmapped = stats.unmapped,
		.truncated = stats.truncated,
		.flushes = sampler->flushes,
		.sampler = sampler->context.sampler,
		.kernel_refused = sampler->context.kernel_refused,
		.kernel_hidden = op_kernel_hidden(sampler->live->kernel),
		.write_failure =
			sampler->write_failure ? op_error_message(sampler->write_failure) : NULL,
	};
}
