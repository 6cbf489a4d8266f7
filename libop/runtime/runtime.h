/*
 * Language runtimes: what gives a stack its Python or Java functions.
 *
 * A runtime is given what a sample holds, reads whatever else it needs from the process, and
 * answers with frames. Reading can block, so the recorder calls it on a worker thread, for a batch
 * of samples at a time. It runs soon after the samples were taken, but not at that moment: each
 * runtime checks that what it reads is what the sample saw, and else gives no name.
 */
#pragma once

#include "libop/base/pool.h"
#include "libop/runtime/exports.h"
#include "libop/unwind/unwind.h"

struct op_python_layout;

/** A function of the language, and the place in it. The strings are the runtime's. */
struct op_language_frame {
	const char *name; // NULL if there was a frame, but its function is gone.
	const char *file;
	uint32_t line; // 0 if not known.
};

enum op_host_frame_kind {
	OP_HOST_GENERATED, // A frame of generated code, which the runtime has walked.
	OP_HOST_INTERPRETER, // A frame of a native interpreter, which the unwinder walks.
	OP_HOST_RETURN, // No frame: the unwinder goes on from here, in native code.
};

struct op_runtime_code {
	uint64_t start, size;
	uint64_t serial; // Differs between pieces of code that have had the same address.
	const char *name;
};

/** A machine frame, and the language frames that it runs. */
struct op_host_frame {
	enum op_host_frame_kind kind;
	uint32_t first, count; // In the batch's language frames, innermost first.
	/** GENERATED: @pc, within the call if it is a caller's. RETURN: all three. */
	uint64_t pc, sp, fp; // INTERPRETER: @sp is any address in the frame, or 0 if none is known.
	struct op_runtime_code code; // INTERPRETER: the function, to tell its frames by.
};

/** The answers for a batch. Zeroed means empty. */
struct op_runtime_frames {
	struct OP_VEC(struct op_host_frame) hosts; // Each sample's, innermost first.
	struct OP_VEC(struct op_language_frame) language;
};

/** What a runtime is told of a sample. */
struct op_runtime_sample {
	struct op_cursor captured; // What the source took for it, if anything.
	/** The innermost frame in generated code. Without a stack, only its pc is known. */
	const struct op_generated_frame *generated;
	uint64_t time;
};

enum op_runtime_answer {
	OP_RUNTIME_WHOLE,
	OP_RUNTIME_CUT, // There are more frames than it could give.
	OP_RUNTIME_FOREIGN, // After those given, the stack goes on in code that is not its own.
};

/** The first member of a runtime's own state. */
struct op_runtime {
	const struct op_runtime_type *type;
	struct op_memory *memory; // Set for each batch.
	uint32_t batch; // Goes up with each. What was read for an earlier one may have changed.
	size_t size; // Roughly, the bytes that it has allocated.
	struct op_pool pool;
	const struct op_python_layout *capture; // What the source needs to fill in @captured.
};

struct op_runtime_type {
	const char *language; // As messages name it.
	const char *image; // Of its frames.
	const char *file; // How the name of its program or library usually begins.
	const char *symbol; // What that file exports, whatever its name.
	const char *without_capture; // What to tell a user whose source takes nothing for it.
	bool generates_code;

	/** Sets *ret, unless the process has not got far enough. An error says why it never will.
	 */
	struct op_error *(*attach)(const struct op_exports *exports, struct op_runtime **ret);
	/** Append @sample's frames to @out. */
	enum op_runtime_answer (*walk)(struct op_runtime *runtime,
				       const struct op_runtime_sample *sample,
				       struct op_runtime_frames *out);
	void (*release)(struct op_runtime *runtime);
};

extern const struct op_runtime_type op_hotspot, op_python;

/** The runtime that a file of this name usually holds, or NULL. */
const struct op_runtime_type *op_runtime_by_path(const char *path);
/** The runtime that a file holds, or NULL. */
const struct op_runtime_type *op_runtime_by_exports(const struct op_exports *exports);

void op_runtime_begin_batch(struct op_runtime *runtime, struct op_memory *memory);
/** @text, for as long as @runtime lives. */
const char *op_runtime_intern(struct op_runtime *runtime, const char *text);
void op_runtime_free(struct op_runtime *runtime);
OP_DEFINE_AUTO(op_runtime);

void op_runtime_frames_free(struct op_runtime_frames *frames);
