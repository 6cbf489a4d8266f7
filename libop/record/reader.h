/*
 * Readers: each follows the language runtime (libop/runtime) of one process.
 *
 * A process has a reader for each of its files that may hold a runtime. The first to find one is
 * used. It reads the process's memory, which can block, so samples are held (held.h) and sent to it
 * in batches, on another thread.
 */
#pragma once

#include "libop/record/backlog.h"
#include "libop/record/maps.h"
#include "libop/runtime/runtime.h"

struct op_batch;
struct op_capturer;
struct op_process;
struct op_reader;
struct op_recorder;

/** What all readers share. Zeroed means that there are none. */
struct op_readers {
	struct OP_MAP(struct op_reader *, bool) all;
	struct op_capturer *capturer;
	bool attach_early; // Before a process's first sample, so that the capturer knows of it.
	size_t attached, bytes;
	uint32_t pass; // Batches of one pass see the same memory.
	const struct op_warnings *warnings;
	struct op_strings warned; // Each is given once.
};

/** Readers whose jobs have not finished stay until they have. */
void op_readers_free(struct op_readers *readers);

/* Both take NULL. */
struct op_reader *op_reader_ref(struct op_reader *reader);
void op_reader_unref(struct op_reader *reader);

/** @process has mapped a file's code, at @time. */
void op_reader_map(struct op_recorder *recorder, struct op_process *process,
		   const struct op_mapping *mapping, uint64_t time);
void op_reader_fork(struct op_recorder *recorder, struct op_process *child,
		    const struct op_process *parent);
/** The reader of @process's runtime, or NULL. The current sample, of @time, may have to wait. */
struct op_reader *op_reader_of(struct op_recorder *recorder, struct op_process *process,
			       uint64_t time);
const struct op_runtime_type *op_reader_type(const struct op_reader *reader);
bool op_reader_has_stalled(const struct op_reader *reader);
/** @frame, from one of @reader's answers, as a frame of the profile, without a caller. */
struct op_frame op_reader_frame(struct op_recorder *recorder, struct op_reader *reader,
				const struct op_language_frame *frame);

/** What a runtime is asked about a sample. It borrows the sample's bytes. */
struct op_question {
	bool is_asked; // Otherwise the sample has nothing of the runtime's.
	uint64_t time;
	struct op_cursor captured;
	struct op_generated_frame generated;
};

struct op_questions OP_VEC(struct op_question);

/** What it says. Borrowed from the batch. */
struct op_answer {
	enum op_runtime_answer end;
	const struct op_host_frame *hosts;
	size_t host_count;
	const struct op_language_frame *language; // What the hosts' numbers refer to.
};

/** Whether @reader can take a batch now. If not, it can once those that it has are released. */
bool op_reader_is_ready(const struct op_reader *reader);
/** Send off @questions, which it takes. */
OP_ALLOCATES struct op_batch *op_batch_ask(struct op_reader *reader,
					   struct op_questions *questions);
size_t op_batch_size(const struct op_batch *batch);
/** False while the reader is at work. */
bool op_batch_answer(const struct op_batch *batch, size_t index, struct op_answer *ret);
/** If the reader is still at work, the batch takes @backlog, whose bytes it borrows. Takes NULL. */
void op_batch_release(struct op_batch *batch, struct op_backlog *backlog);
