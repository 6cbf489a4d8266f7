// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What is taken of CPython at the moment of a sample. Its frames are on the heap and are gone a
 * moment later, so the BPF program walks them (walk.h) and adds them to the sample.
 *
 * The BPF program includes this file too, so it uses the kernel's types and nothing of libop.
 */
#pragma once

#include <linux/types.h>

#define OP_PYTHON_MAX_FRAMES 2048 // With the marks. The default recursion limit is 1000.

/** Members of CPython's structures. A version that lacks one has 0. */
enum op_python_member {
	OP_PYTHON_INTERPRETERS, // In _PyRuntime: the head of their list.
	OP_PYTHON_INTERPRETER_NEXT,
	OP_PYTHON_INTERPRETER_THREADS,
	OP_PYTHON_THREAD_NEXT,
	OP_PYTHON_THREAD_ID, // Its pthread_t.
	OP_PYTHON_THREAD_FRAME,
	OP_PYTHON_THREAD_CFRAME, // 3.10 to 3.12 keep a list of these in the interpreter's C frames.
	OP_PYTHON_CFRAME_PREVIOUS,
	OP_PYTHON_CFRAME_FRAME,
	OP_PYTHON_FRAME_PREVIOUS,
	OP_PYTHON_FRAME_CODE,
	OP_PYTHON_FRAME_INSTRUCTION,
	OP_PYTHON_FRAME_ENTRY, // The byte that says where C called the interpreter.
	OP_PYTHON_FRAME_COPY, // Without the GIL, threads run their own copies of the bytecode.
	OP_PYTHON_CODE_FILE,
	OP_PYTHON_CODE_NAME,
	OP_PYTHON_CODE_LINES,
	OP_PYTHON_CODE_FIRST_LINE,
	OP_PYTHON_CODE_BYTECODE,
	OP_PYTHON_CODE_COPIES,
	OP_PYTHON_OBJECT_TYPE,
	OP_PYTHON_OBJECT_SIZE, // Of a string, of bytes, and from 3.11 of code.
	OP_PYTHON_STRING_STATE,
	OP_PYTHON_STRING_ASCII, // Where the text of an ASCII string begins.
	OP_PYTHON_BYTES_DATA,
	OP_PYTHON_MEMBERS,
};

struct op_python_layout {
	__u64 runtime; // The address of _PyRuntime.
	__u32 minor; // 11 for Python 3.11.
	__u32 state_shift; // Of a string's kind, in its state.
	__u32 frame_size, code_size; // How much of each is read: under 256 bytes.
	__u32 at[OP_PYTHON_MEMBERS];
};

/**
 * What the BPF program knows a process by, from its mm_struct. A child has the same until it runs
 * exec, so its frames are taken from its first instruction on.
 */
static inline __u64 op_address_space(__u64 start_stack, __u64 end_code)
{
	return start_stack ^ end_code << 17;
}

/** In place of a frame's position. */
enum op_python_mark {
	OP_PYTHON_ENTRY =
		-16, // C called the frame before. @code is in the interpreter's C frame, or 0.
	OP_PYTHON_CUT, // There were more frames.
};

/** A sample has a list of these, innermost first. */
struct op_python_frame {
	__u64 code; // The code object's address,
	__u32 fingerprint; // and what tells it from any other that has had that address.
	__s32 position; // Bytes into the bytecode, or a mark. Before the first instruction, -1.
};
