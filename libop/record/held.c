// Keeps waiting samples in runs: those of one thread, between two changes to it or its mappings.
#include "libop/record/held.h"

#include "libop/record/mixed.h"

#define MAX_HELD_BYTES ((size_t)64 << 20)

struct op_held_run {
	struct op_thread thread;
	struct op_process process;
	struct op_backlog backlog;
	size_t counted, bytes;
	struct op_batch *batch; // What its runtime has been asked,
	size_t batch_start; // about the samples from this one on.
};

static uint64_t key_of(const struct op_thread *thread)
{
	return op_thread_key(thread->process->pid, thread->tid);
}

bool op_held_has(const struct op_held *held, const struct op_thread *thread)
{
	return op_map_find(&held->last, key_of(thread));
}

// A run that is partly counted takes no more, or its memory would never be freed.
static bool continues(const struct op_held_run *run, const struct op_thread *thread)
{
	const struct op_process *process = thread->process;
	return run && !run->counted && !run->batch && run->process.started == process->started &&
	       run->process.version == process->version &&
	       run->process.map_changes == process->map_changes &&
	       run->thread.cgroup == thread->cgroup && !strcmp(run->thread.comm, thread->comm);
}

static struct op_held_run *start_run(struct op_recorder *recorder, struct op_thread *thread)
{
	op_recorder_inspect(recorder, thread); // While it is still there.
	struct op_held_run *run = op_new(struct op_held_run);
	op_process_copy(&run->process, thread->process);
	run->thread = *thread;
	run->thread.process = &run->process;
	run->bytes = sizeof(*run) + run->process.maps.len * sizeof(struct op_mapping);
	recorder->held.bytes += run->bytes;
	op_vec_push(&recorder->held.runs, run);
	return run;
}

static void drop_run(struct op_held *held, struct op_held_run *run)
{
	if (*op_map_find(&held->last, key_of(&run->thread)) == run)
		op_map_remove(&held->last, key_of(&run->thread));
	held->bytes -= run->bytes;
	op_batch_release(run->batch, &run->backlog);
	op_process_clear(&run->process);
	op_backlog_free(&run->backlog);
	free(run);
}

// Ask about the rest of the run, or about as much of it as waits for nothing else.
static void ask_reader(struct op_recorder *recorder, struct op_held_run *run,
		       struct op_reader *reader)
{
	op_batch_release(op_steal(&run->batch), NULL);
	if (!op_reader_is_ready(reader))
		return;
	struct op_questions questions = { 0 };
	recorder->may_wait = true;
	for (size_t i = run->counted; i < run->backlog.samples.len; i++) {
		struct op_stack_walk walk = { recorder, &run->process,
					      &run->backlog.samples.at[i] };
		struct op_question question = op_mixed_question(&walk, reader);
		if (recorder->waiting)
			break;
		op_vec_push(&questions, question);
	}
	recorder->may_wait = recorder->waiting = false;
	run->batch = op_batch_ask(reader, &questions);
	run->batch_start = run->counted;
}

static bool count_next(struct op_recorder *recorder, struct op_held_run *run, bool may_wait)
{
	struct op_answer answer;
	size_t index = run->counted - run->batch_start;
	bool is_answered = run->batch && op_batch_answer(run->batch, index, &answer);
	recorder->answer = is_answered && index < op_batch_size(run->batch) ? &answer : NULL;
	bool counted = op_recorder_count(recorder, &run->thread,
					 &run->backlog.samples.at[run->counted], may_wait);
	recorder->answer = NULL;
	if (recorder->awaited && (!run->batch || is_answered))
		ask_reader(recorder, run, recorder->awaited);
	run->counted += counted;
	return counted;
}

// Returns whether all are counted. A kept stack belongs to the real thread, which outlives the run.
static bool count_run(struct op_recorder *recorder, struct op_held_run *run, bool may_wait)
{
	struct op_thread **real = op_map_find(&recorder->tasks.threads, key_of(&run->thread));
	run->thread.kept_stack = real ? (*real)->kept_stack : OP_NONE;
	op_backlog_link(&run->backlog);
	while (run->counted < run->backlog.samples.len && count_next(recorder, run, may_wait))
		continue;
	if (real)
		(*real)->kept_stack = run->thread.kept_stack;
	return run->counted == run->backlog.samples.len;
}

static void count_oldest(struct op_recorder *recorder, size_t bytes_left)
{
	struct op_held *held = &recorder->held;
	size_t done = 0;
	for (; done < held->runs.len && held->bytes > bytes_left; done++) {
		count_run(recorder, held->runs.at[done], false);
		drop_run(held, held->runs.at[done]);
	}
	(void)op_vec_splice(&held->runs, 0, done, 0);
}

void op_held_add(struct op_recorder *recorder, struct op_thread *thread,
		 const struct op_sample *sample)
{
	struct op_held *held = &recorder->held;
	struct op_held_run **last = op_map_slot(&held->last, key_of(thread));
	if (!continues(*last, thread))
		*last = start_run(recorder, thread);
	size_t bytes = op_backlog_add(&(*last)->backlog, sample);
	(*last)->bytes += bytes;
	held->bytes += bytes;
	if (held->bytes > MAX_HELD_BYTES)
		count_oldest(recorder, MAX_HELD_BYTES / 2);
}

uint64_t op_held_retry(struct op_recorder *recorder)
{
	struct op_held *held = &recorder->held;
	op_automap struct OP_MAP(uint64_t, bool) blocked = { 0 };
	uint64_t earliest = UINT64_MAX;
	size_t kept = 0;
	recorder->readers.pass++;
	op_each(entry, &held->runs) {
		struct op_held_run *run = *entry;
		uint64_t key = key_of(&run->thread);
		if (!op_map_find(&blocked, key) && count_run(recorder, run, true)) {
			drop_run(held, run);
			continue;
		}
		(void)op_map_intern(&blocked, key);
		earliest = OP_MIN(earliest, run->backlog.samples.at[run->counted].time);
		held->runs.at[kept++] = run;
	}
	held->runs.len = kept;
	return earliest;
}

void op_held_count_all(struct op_recorder *recorder)
{
	count_oldest(recorder, 0);
}

void op_held_free(struct op_held *held)
{
	op_each(run, &held->runs)
		drop_run(held, *run);
	op_vec_free(&held->runs);
	op_map_free(&held->last);
}
