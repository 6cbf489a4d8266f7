// Which of a process's files holds a runtime: when to try each, and what to conclude.
#include "libop/record/reader-state.h"

#include <errno.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/record/state.h"

#define SMALLEST_RUNTIME (256 << 10) // Of code. CPython has several megabytes.
#define FIRST_RETRY OP_MILLISECOND // It doubles, while the process is still starting.
#define MAX_DOUBLINGS 10
#define TRIES_WITHOUT_HEADER 6
#define SAMPLES_BEFORE_ADVICE 100 // Or a second, or its end. Until then, it may only be starting.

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
	readers->attached -= reader->state == OP_READER_ATTACHED;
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

static void become_attached(struct op_reader *reader, const struct op_attempt *attempt)
{
	struct op_capturer *capturer = reader->readers->capturer;
	reader->lacks_capturer = attempt->capture && !capturer;
	if (reader->lacks_capturer) {
		reader->state = OP_READER_ABSENT;
		return;
	}
	if (attempt->capture &&
	    !capturer->add(capturer, attempt->address_space, attempt->capture)) {
		reader->problem = op_strdup("there are too many such processes");
		reader->state = OP_READER_ABSENT;
		return;
	}
	reader->published = attempt->capture ? attempt->address_space : 0;
	reader->state = OP_READER_ATTACHED;
	reader->readers->attached++;
	op_reader_unref(op_steal(&reader->next));
}

static void try_to_attach(struct op_reader *reader, uint64_t time)
{
	reader->next_try = time + (FIRST_RETRY << OP_MIN(reader->tries, MAX_DOUBLINGS));
	reader->tries++;
	op_batch_release(op_batch_ask(reader, &(struct op_questions){ 0 }),
			 &(struct op_backlog){ 0 });
}

static void try_others(const struct op_readers *readers, const struct op_object *object)
{
	op_each(entry, &readers->all)
		if (entry->key->mapping.object == object && !entry->key->tries)
			try_to_attach(entry->key, 0);
}

void op_reader_conclude(struct op_reader *reader, const struct op_attempt *attempt, int error)
{
	struct op_object *object = reader->mapping.object;
	reader->type = attempt->type ?: reader->type;
	if (attempt->type && object->runtime != OP_HOLDS_RUNTIME && reader->readers->attach_early)
		try_others(reader->readers, object);
	if (attempt->has_header)
		object->runtime = attempt->type ? OP_HOLDS_RUNTIME : OP_HOLDS_NO_RUNTIME;
	if (attempt->has_runtime) {
		become_attached(reader, attempt);
		return;
	}
	if (attempt->error && attempt->has_header)
		reader->problem = op_strdup(op_error_message(attempt->error));
	else if (error && error != ESRCH && reader->type)
		reader->problem = op_format("its memory cannot be read: %s", strerror(error));
	if (error || reader->problem || object->runtime == OP_HOLDS_NO_RUNTIME ||
	    (!attempt->has_header && reader->tries >= TRIES_WITHOUT_HEADER))
		reader->state = OP_READER_ABSENT;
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
		if ((*place)->mapping.object == object || (*place)->state == OP_READER_ATTACHED)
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
		if (reader->state != OP_READER_ABSENT && reader->pid == parent->pid) {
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
	for (; reader && reader->state != OP_READER_ATTACHED; reader = reader->next) {
		if (reader->state == OP_READER_ABSENT) {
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
