// Finding a process's runtime, and asking it about batches of samples.
#include "libop/record/reader.h"

#include <errno.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/record/state.h"

#define BUDGET ((size_t)256 << 20) // For all runtimes together.
#define SMALLEST_RUNTIME (256 << 10) // Of code. CPython has several megabytes.
#define READS_TO_ATTACH 100000
#define READS_PER_SAMPLE 50000
#define FIRST_RETRY OP_MILLISECOND // It doubles, while the process is still starting.
#define MAX_DOUBLINGS 10
#define TRIES_WITHOUT_HEADER 6
#define SAMPLES_BEFORE_ADVICE 100 // Or a second, or its end. Until then, it may only be starting.

enum state {
	UNKNOWN,
	ATTACHED,
	ABSENT,
};

struct frame_key {
	uint64_t name, file, line; // The strings by their addresses.
};

struct op_reader {
	struct op_readers *readers; // NULL once the recorder has gone.
	struct op_host *host;
	struct op_reader *next; // To try if this one has no runtime.
	uint32_t refs, pid;
	struct op_mapping mapping;
	void *memory;

	enum state state;
	const struct op_runtime_type *type;
	uint64_t published; // The address space for which the capturer has our layout, or 0.
	unsigned tries, batches, samples;
	uint64_t next_try, first_sample;
	size_t bytes;
	char *problem; // Why it is absent, until that has been said.
	bool lacks_capturer;

	uint32_t epoch; // Of the profile that has the labels for these.
	struct OP_MAP(struct frame_key, uint64_t) offsets;

	/* These are the jobs'. */
	struct op_runtime *runtime;
	uint32_t pass;
};

/** What an attempt to attach has found. */
struct attempt {
	bool is_made, has_header;
	const struct op_runtime_type *type;
	struct op_error *error;
	uint64_t address_space;
};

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

	struct attempt attempt;
	struct OP_VEC(struct reply) replies;
	struct op_runtime_frames frames;
	const struct op_python_layout *capture;
	size_t bytes; // The runtime's; 0 if there is none.
};

struct op_reader *op_reader_ref(struct op_reader *reader)
{
	if (reader)
		reader->refs++;
	return reader;
}

static void warn_once(const struct op_reader *reader, const char *cause)
{
	op_autofree char *message =
		op_format("%s: %s functions are not shown: %s", reader->mapping.object->image.name,
			  reader->type->language, cause);
	if (op_strings_contain(&reader->readers->warned, message))
		return;
	op_warnings_add(reader->readers->warnings, "%s", message);
	op_vec_push(&reader->readers->warned, op_steal(&message));
}

static void leave_recorder(struct op_reader *reader)
{
	if (reader->lacks_capturer && reader->samples)
		warn_once(reader, reader->type->without_capture);
	struct op_readers *readers = op_steal(&reader->readers);
	if (reader->published)
		readers->capturer->remove(readers->capturer, reader->published);
	readers->attached -= reader->state == ATTACHED;
	readers->bytes -= reader->bytes;
	op_map_remove(&readers->all, reader);
	op_object_unref(op_steal(&reader->mapping.object));
}

void op_reader_unref(struct op_reader *reader)
{
	while (reader && !--reader->refs) {
		if (reader->readers)
			leave_recorder(reader);
		if (reader->memory)
			reader->host->memory_free(reader->memory);
		op_runtime_free(reader->runtime);
		op_map_free(&reader->offsets);
		free(reader->problem);
		op_autofree struct op_reader *freed = reader;
		reader = freed->next;
	}
}

void op_readers_free(struct op_readers *readers)
{
	while (readers->all.len)
		leave_recorder(readers->all.at[0].key);
	op_map_free(&readers->all);
	op_strings_free(&readers->warned);
}

/* On the other thread. */

static struct attempt attach(struct op_reader *reader, struct op_memory *memory)
{
	struct attempt attempt = { .is_made = true, .address_space = memory->address_space };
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
	batch->capture = reader->runtime->capture;
}

/* Back on the recorder's. */

static void become_attached(struct op_reader *reader, const struct op_batch *batch)
{
	struct op_capturer *capturer = reader->readers->capturer;
	reader->lacks_capturer = batch->capture && !capturer;
	if (reader->lacks_capturer) {
		reader->state = ABSENT;
		return;
	}
	if (batch->capture &&
	    !capturer->add(capturer, batch->attempt.address_space, batch->capture)) {
		reader->problem = op_strdup("there are too many such processes");
		reader->state = ABSENT;
		return;
	}
	reader->published = batch->capture ? batch->attempt.address_space : 0;
	reader->state = ATTACHED;
	reader->readers->attached++;
	op_reader_unref(op_steal(&reader->next));
}

static void try_to_attach(struct op_reader *reader, uint64_t time)
{
	reader->next_try = time + (FIRST_RETRY << OP_MIN(reader->tries, MAX_DOUBLINGS));
	reader->tries++;
	op_batch_ask(reader, &(struct op_questions){ 0 })->released = true;
}

static void try_others(const struct op_readers *readers, const struct op_object *object)
{
	op_each(entry, &readers->all)
		if (entry->key->mapping.object == object && !entry->key->tries)
			try_to_attach(entry->key, 0);
}

static void conclude_attempt(struct op_reader *reader, const struct op_batch *batch)
{
	const struct attempt *attempt = &batch->attempt;
	struct op_object *object = reader->mapping.object;
	int error = batch->job.error;
	reader->type = attempt->type ?: reader->type;
	if (attempt->type && object->runtime != OP_HOLDS_RUNTIME && reader->readers->attach_early)
		try_others(reader->readers, object);
	if (attempt->has_header)
		object->runtime = attempt->type ? OP_HOLDS_RUNTIME : OP_HOLDS_NO_RUNTIME;
	if (batch->bytes) {
		become_attached(reader, batch);
		return;
	}
	if (attempt->error && attempt->has_header)
		reader->problem = op_strdup(op_error_message(attempt->error));
	else if (error && error != ESRCH && reader->type)
		reader->problem = op_format("its memory cannot be read: %s", strerror(error));
	if (error || reader->problem || object->runtime == OP_HOLDS_NO_RUNTIME ||
	    (!attempt->has_header && reader->tries >= TRIES_WITHOUT_HEADER))
		reader->state = ABSENT;
}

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
	if (reader->readers && reader->state == UNKNOWN)
		conclude_attempt(reader, batch);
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

static struct op_reader *reader_new(struct op_recorder *recorder, uint32_t pid,
				    const struct op_mapping *mapping)
{
	struct op_reader *reader = op_new(struct op_reader);
	*reader = (struct op_reader){
		.readers = &recorder->readers,
		.host = recorder->host,
		.refs = 1,
		.pid = pid,
		.mapping = *mapping,
		.type = op_runtime_by_path(mapping->object->image.name),
	};
	op_object_ref(mapping->object);
	(void)op_map_intern(&recorder->readers.all, reader);
	return reader;
}

// Any program may have a runtime linked in. A flat profile needs one only to name generated code.
static bool is_worth_trying(const struct op_recorder *recorder, const struct op_process *process,
			    const struct op_mapping *mapping)
{
	const struct op_object *object = mapping->object;
	if (!recorder->host->memory_new || object->runtime == OP_HOLDS_NO_RUNTIME)
		return false;
	const struct op_runtime_type *type = op_runtime_by_path(object->image.name);
	bool is_large_program =
		object == process->app && mapping->end - mapping->start >= SMALLEST_RUNTIME;
	return recorder->config.depth > 1 ? type || is_large_program : type && type->generates_code;
}

void op_reader_map(struct op_recorder *recorder, struct op_process *process,
		   const struct op_mapping *mapping, uint64_t time)
{
	struct op_object *object = mapping->object;
	if (!is_worth_trying(recorder, process, mapping))
		return;
	struct op_reader **place = &process->reader;
	for (; *place; place = &(*place)->next)
		if ((*place)->mapping.object == object || (*place)->state == ATTACHED)
			return;
	*place = reader_new(recorder, process->pid, mapping);

	// Of a program that is mostly gone before it can be read, only sampled processes are tried.
	bool is_likely = (*place)->type || object->runtime != OP_HOLDS_UNCLEAR;
	if (is_likely && recorder->readers.attach_early)
		try_to_attach(*place, time);
	if (object->runtime == OP_HOLDS_UNTRIED)
		object->runtime = OP_HOLDS_UNCLEAR;
}

// A child that exits before it can be read still has what it inherited named, through its parent.
// That is safe only where the sample says what it saw.
void op_reader_fork(struct op_recorder *recorder, struct op_process *child,
		    const struct op_process *parent)
{
	struct op_reader **place = &child->reader;
	for (struct op_reader *reader = parent->reader; reader; reader = reader->next) {
		if (reader->state != ABSENT && reader->pid == parent->pid) {
			*place = reader_new(recorder, child->pid, &reader->mapping);
			place = &(*place)->next;
		}
		if (reader->published)
			*place = op_reader_ref(reader);
	}
}

static void explain_absence(const struct op_process *process, struct op_reader *reader,
			    uint64_t time)
{
	op_autofree char *problem = op_steal(&reader->problem);
	if (problem)
		warn_once(reader, problem);
	reader->first_sample = reader->first_sample ?: time;
	reader->lacks_capturer &= !process->jitted; // Then it has probably taken the advice.
	if (!reader->lacks_capturer ||
	    (++reader->samples < SAMPLES_BEFORE_ADVICE && time < reader->first_sample + OP_SECOND))
		return;
	reader->lacks_capturer = false;
	warn_once(reader, reader->type->without_capture);
}

struct op_reader *op_reader_of(struct op_recorder *recorder, struct op_process *process,
			       uint64_t time)
{
	struct op_reader *reader = process->reader;
	for (; reader && reader->state != ATTACHED; reader = reader->next) {
		if (reader->state == ABSENT) {
			explain_absence(process, reader, time);
			continue;
		}
		if (!reader->batches && time >= reader->next_try)
			try_to_attach(reader, time);
		if (reader->batches && !op_reader_has_stalled(reader) && op_recorder_wait(recorder))
			return NULL;
	}
	return reader;
}

const struct op_runtime_type *op_reader_type(const struct op_reader *reader)
{
	return reader->type;
}

bool op_reader_has_stalled(const struct op_reader *reader)
{
	return reader->host->memory_has_stalled(reader->memory);
}

// The offset depends on nothing but the frame, so that all processes and profiles agree on it.
static uint64_t offset_of(const struct op_language_frame *frame)
{
	uint64_t hash = XXH64(frame->name, strlen(frame->name), frame->line);
	return (frame->file ? XXH64(frame->file, strlen(frame->file), hash) : hash) >> 1;
}

struct op_frame op_reader_frame(struct op_recorder *recorder, struct op_reader *reader,
				const struct op_language_frame *frame)
{
	uint32_t image = op_recorder_image(recorder, op_recorder_language(recorder, reader->type));
	if (!frame->name)
		return (struct op_frame){ 0, image, OP_NONE };
	if (reader->epoch != recorder->epoch)
		op_map_free(&reader->offsets);
	reader->epoch = recorder->epoch;
	uint64_t *offset = op_map_slot(
		&reader->offsets, { (uintptr_t)frame->name, (uintptr_t)frame->file, frame->line });
	if (!*offset) {
		*offset = offset_of(frame);
		op_profile_add_label(recorder->profile,
				     (struct op_label){ *offset, 1, frame->name, frame->file, image,
							frame->line });
	}
	return (struct op_frame){ *offset, image, OP_NONE };
}
