// Running compaction: list the folder, ask policy.c for a step, have rewrite.c take it, publish.
#include "libop/session/compact.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "libop/codec/block.h"
#include "libop/session/policy.h"
#include "libop/session/rewrite.h"

// A damaged segment has no summary, and counts as old and not yet compacted.
static struct op_segment_summary read_summary(const struct op_segment *segment)
{
	uint8_t tail[1024];
	size_t size = OP_MIN(segment->size, sizeof(tail));
	op_scoped(op_unpacker_free) struct op_unpacker columns = { 0 };
	struct op_segment_summary summary;
	struct op_block block;
	bool found =
		pread(segment->fd, tail, size, (off_t)(segment->size - size)) == (ssize_t)size &&
		op_block_find_last(op_cursor_over(tail, size, false), &block) &&
		block.type == OP_BLOCK_END && op_unpack(&columns, block.payload) &&
		op_row_get(&columns.column[0], OP_ROW_SUMMARY, &summary);
	return found ? summary : (struct op_segment_summary){ 0 };
}

static struct op_segment_facts examine(const struct op_folder *folder, struct op_segment *segment)
{
	// One that cannot be read is left alone. Most likely its writer has just sealed it.
	op_auto(op_error) err = op_segment_open(folder, segment);
	struct op_segment_facts facts = { segment->size, .state = OP_SEGMENT_LIVE };
	if (!err && !segment->open) {
		facts.state = OP_SEGMENT_SEALED;
		facts.summary = read_summary(segment);
	} else if (!err && !op_segment_is_live(segment)) {
		facts.state = OP_SEGMENT_ABANDONED;
	}
	op_close(&segment->fd);
	return facts;
}

// List the segments that count, and unlink the rest, once what covers them is sure to last.
static struct op_error *list_and_sweep(const struct op_folder *folder, struct op_segments *segments)
{
	OP_TRY(op_folder_list(folder, segments));
	bool synced = false;
	for (size_t i = segments->len; i--;) {
		if (!segments->at[i].covered)
			continue;
		if (!synced)
			OP_TRY(op_folder_sync(folder));
		synced = true;
		op_segment_unlink(folder, &segments->at[i]);
		op_segment_close(&segments->at[i]);
		(void)op_vec_splice(segments, i, 1, 0);
	}
	return NULL;
}

struct compaction {
	const struct op_folder *folder;
	uint64_t max_size;
	const struct op_warnings *warnings;
	bool said_cut, said_expired; // Each is said once.
	bool allow_trial, finished;
};

static void say_what_went(struct compaction *c, const struct op_step *step)
{
	bool cut = step->cut == OP_CUT_CALLERS;
	bool expired = step->cut == OP_CUT_LIGHT_COUNTS || step->level == OP_LEVEL_COUNT - 1;
	if ((cut && !c->said_cut) || (expired && !c->said_expired))
		op_warnings_add(
			c->warnings,
			"the session has reached its size limit of %" PRIu64
			"K, so %s; a larger --max-size keeps more",
			c->max_size >> 10,
			cut ? "the oldest stacks are being cut down to their innermost frame"
			    : "the oldest samples are expiring");
	c->said_cut |= cut;
	c->said_expired |= expired;
}

static bool is_worth_joining(const struct compaction *c, const struct op_rewrite *job,
			     const struct op_segment *draft)
{
	// The newest counts must not be tied to old ones that will have to go.
	if (&job->inputs[job->count - 1] == job->newest && draft->size > c->max_size)
		return false;
	uint64_t before = 0;
	for (size_t i = 0; i < job->count; i++)
		before += job->inputs[i].size;
	// Measured against what was added to the oldest, which may be far the largest.
	return draft->size + (before - job->inputs[0].size) / 8 <= before;
}

// Sets *@published if @draft has taken the place of some segments.
static struct op_error *take_step(struct compaction *c, struct op_segment *draft, bool *published)
{
	op_scoped(op_segments_free) struct op_segments segments = { 0 };
	op_autovec struct op_folder_facts facts = { 0 };
	struct op_rewrite job = { 0 };
	OP_TRY(list_and_sweep(c->folder, &segments));
	op_each(segment, &segments) {
		op_vec_push(&facts, examine(c->folder, segment));
		if (op_vec_last(&facts)->state == OP_SEGMENT_SEALED)
			job.newest = segment;
	}
	struct op_step step = op_compaction_next(&facts, c->max_size, c->allow_trial);
	c->finished = !step.count;
	if (c->finished)
		return NULL;

	job = (struct op_rewrite){ &segments.at[step.first],
				   step.count,
				   step.level,
				   job.newest,
				   step.room,
				   step.cut,
				   c->warnings };
	OP_TRY(op_rewrite(c->folder, &job, draft));
	c->allow_trial = !step.trial || is_worth_joining(c, &job, draft);
	if (!c->allow_trial)
		return NULL;
	if (fsync(draft->fd) != 0)
		return op_error_errno(errno, "writing %s", draft->path);
	OP_TRY(op_segment_publish(c->folder, draft));
	*published = true;
	say_what_went(c, &step);
	return NULL;
}

static struct op_error *take_steps(struct compaction *c)
{
	const struct op_folder *folder = c->folder;
	for (c->allow_trial = true, c->finished = false; !c->finished;) {
		// The draft is also the lock: whoever has it has the sealed segments to themselves.
		op_scoped(op_segment_close) struct op_segment draft = OP_NO_SEGMENT;
		struct op_error *err = op_segment_begin_draft(folder, &draft);
		if (err && op_error_code(err) == EBUSY) {
			op_error_free(err);
			break;
		}
		OP_TRY(err);
		bool published = false;
		err = take_step(c, &draft, &published);
		if (!published)
			op_segment_unlink(folder, &draft);
		// A writer sealed its segment between our listing it and finding its lock gone.
		if (err && op_error_code(err) == ENOENT)
			op_error_free(op_steal(&err));
		OP_TRY(err);
	}
	return NULL;
}

struct op_error *op_compact(const struct op_folder *folder, uint64_t max_size,
			    const struct op_warnings *warnings)
{
	return take_steps(&(struct compaction){ folder, max_size, warnings });
}

struct op_compactor {
	struct compaction compaction;
	pthread_t thread;
	bool joinable;
	pthread_mutex_t lock; // For the two below.
	bool running, woken;
};

struct op_compactor *op_compactor_new(const struct op_folder *folder, uint64_t max_size,
				      const struct op_warnings *warnings)
{
	struct op_compactor *compactor = op_new(struct op_compactor);
	*compactor = (struct op_compactor){ { folder, max_size, warnings },
					    .lock = PTHREAD_MUTEX_INITIALIZER };
	return compactor;
}

// A quick look, so that most runs never start a thread.
static bool has_work(const struct compaction *c)
{
	op_scoped(op_segments_free) struct op_segments segments = { 0 };
	op_error_free(op_folder_list(c->folder, &segments));
	uint64_t size = 0;
	op_each(segment, &segments) {
		if (segment->covered ||
		    (segment->open && examine(c->folder, segment).state != OP_SEGMENT_LIVE))
			return true;
		size += segment->open ? 0 : segment->size;
	}
	return op_compaction_due(segments.len, size, c->max_size);
}

static void *work(void *context)
{
	struct op_compactor *compactor = context;
	for (bool again = true; again;) {
		op_warnings_add_error(compactor->compaction.warnings,
				      op_error_wrap(take_steps(&compactor->compaction),
						    "compacting the session"));
		pthread_mutex_lock(&compactor->lock);
		again = compactor->running = compactor->woken;
		compactor->woken = false;
		pthread_mutex_unlock(&compactor->lock);
	}
	return NULL;
}

static void join(struct op_compactor *compactor)
{
	if (compactor->joinable)
		pthread_join(compactor->thread, NULL);
	compactor->joinable = false;
}

void op_compactor_wake(struct op_compactor *compactor)
{
	pthread_mutex_lock(&compactor->lock);
	bool running = compactor->woken = compactor->running;
	pthread_mutex_unlock(&compactor->lock);
	if (running || !has_work(&compactor->compaction))
		return;
	join(compactor);
	compactor->running = true;

	sigset_t all, old; // Signals are the program's business, on its own threads.
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	compactor->joinable = pthread_create(&compactor->thread, NULL, work, compactor) == 0;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (!compactor->joinable)
		work(compactor);
}

void op_compactor_free(struct op_compactor *compactor)
{
	if (compactor)
		join(compactor);
	free(compactor);
}
