// The job that asks a process's runtime about a batch of samples.
#include "libop/record/reader-state.h"

#define BUDGET ((size_t)256 << 20) // For all runtimes together.
#define READS_TO_ATTACH 100000
#define READS_PER_SAMPLE 50000

struct reply {
	enum op_runtime_answer end;
	uint32_t first_host, host_count;
};

/** It attaches first, if need be. With no questions, that is all that it is for. */
struct op_batch {
	struct op_memory_job job;
	struct op_reader *reader;
	struct op_questions questions;
	uint32_t pass;
	bool restarts, busy, released;
	struct op_backlog backlog;

	struct op_attempt attempt;
	struct OP_VEC(struct reply) replies;
	struct op_runtime_frames frames;
	size_t bytes; // The runtime's; 0 if there is none.
};

/* On the other thread. */

static struct op_attempt attach(struct op_reader *reader, struct op_memory *memory)
{
	struct op_attempt attempt = { .is_made = true, .address_space = memory->address_space };
	struct op_exports exports;
	memory->reads_left = READS_TO_ATTACH;
	attempt.has_header =
		op_exports_open(memory, reader->mapping.start, reader->mapping.offset, &exports);
	attempt.type = attempt.has_header ? op_runtime_by_exports(&exports) : NULL;
	if (attempt.type)
		attempt.error = attempt.type->attach(&exports, &reader->runtime);
	// A process that exits meanwhile seems to export nothing.
	attempt.has_header &= op_memory_read(memory, reader->mapping.start, &(uint8_t){ 0 }, 1);
	return attempt;
}

static void answer_all(struct op_batch *batch, struct op_runtime *runtime, struct op_memory *memory)
{
	op_each(question, &batch->questions) {
		const struct op_runtime_sample sample = { question->captured, &question->generated,
							  question->time };
		struct reply reply = { OP_RUNTIME_FOREIGN, (uint32_t)batch->frames.hosts.len };
		memory->reads_left = READS_PER_SAMPLE;
		if (question->is_asked)
			reply.end = runtime->type->walk(runtime, &sample, &batch->frames);
		reply.host_count = (uint32_t)batch->frames.hosts.len - reply.first_host;
		op_vec_push(&batch->replies, reply);
	}
}

static void run(struct op_memory_job *job, struct op_memory *memory)
{
	struct op_batch *batch = (struct op_batch *)job;
	struct op_reader *reader = batch->reader;
	if (batch->restarts)
		op_runtime_free(op_steal(&reader->runtime));
	if (!reader->runtime)
		batch->attempt = attach(reader, memory);
	if (!reader->runtime)
		return;
	if (reader->pass != batch->pass || batch->attempt.is_made)
		op_runtime_begin_batch(reader->runtime, memory);
	reader->pass = batch->pass;
	answer_all(batch, reader->runtime, memory);
	batch->bytes = reader->runtime->size;
	batch->attempt.has_runtime = true;
	batch->attempt.capture = reader->runtime->capture;
}

/* Back on the recorder's. */

static void batch_free(struct op_batch *batch)
{
	batch->reader->batches--;
	op_reader_unref(batch->reader);
	op_vec_free(&batch->questions);
	op_vec_free(&batch->replies);
	op_runtime_frames_free(&batch->frames);
	op_backlog_free(&batch->backlog);
	op_error_free(batch->attempt.error);
	free(batch);
}

static void finish(struct op_memory_job *job)
{
	struct op_batch *batch = (struct op_batch *)job;
	struct op_reader *reader = batch->reader;
	batch->busy = false;
	if (reader->readers && reader->state == OP_READER_UNKNOWN)
		op_reader_conclude(reader, &batch->attempt, job->error);
	if (reader->readers) {
		reader->readers->bytes += batch->bytes - reader->bytes;
		reader->bytes = batch->bytes;
	}
	if (batch->released)
		batch_free(batch);
}

// Over the budget, the runtimes that have more than their share forget all that they have read.
static bool must_restart(const struct op_reader *reader)
{
	const struct op_readers *readers = reader->readers;
	return readers->bytes > BUDGET && reader->bytes * readers->attached > BUDGET;
}

bool op_reader_is_ready(const struct op_reader *reader)
{
	return !reader->batches || !must_restart(reader); // Answers point into the runtime.
}

struct op_batch *op_batch_ask(struct op_reader *reader, struct op_questions *questions)
{
	struct op_batch *batch = op_new(struct op_batch);
	*batch = (struct op_batch){
		.job = { run, finish },
		.reader = op_reader_ref(reader),
		.questions = *questions,
		.pass = reader->readers->pass,
		.restarts = !reader->batches && must_restart(reader),
		.busy = true,
	};
	*questions = (struct op_questions){ 0 };
	if (batch->restarts)
		op_map_free(&reader->offsets);
	reader->batches++;
	reader->memory = reader->memory ?: reader->host->memory_new(reader->host, reader->pid);
	reader->host->memory_post(reader->memory, &batch->job);
	return batch;
}

size_t op_batch_size(const struct op_batch *batch)
{
	return batch->questions.len;
}

bool op_batch_answer(const struct op_batch *batch, size_t index, struct op_answer *ret)
{
	if (batch->busy)
		return false;
	*ret = (struct op_answer){ OP_RUNTIME_CUT };
	if (index >= batch->replies.len)
		return true;
	const struct reply *reply = &batch->replies.at[index];
	*ret = (struct op_answer){ reply->end,
				   reply->host_count ? batch->frames.hosts.at + reply->first_host
						     : NULL,
				   reply->host_count, batch->frames.language.at };
	return true;
}

void op_batch_release(struct op_batch *batch, struct op_backlog *backlog)
{
	if (batch && !batch->busy) {
		batch_free(batch);
	} else if (batch) {
		batch->released = true;
		batch->backlog = *backlog;
		*backlog = (struct op_backlog){ 0 };
	}
}
