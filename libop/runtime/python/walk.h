// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Walking a CPython thread's frames. This runs in the BPF program, so it has no loops of its own:
 * the caller repeats each step. The recorder uses it too, to take a code object's fingerprint
 * again.
 *
 * Whoever includes this file defines op_python_read().
 */
#pragma once

#include "libop/runtime/python/capture.h"

#define OP_PYTHON_INLINE static inline __attribute__((always_inline))
#define OP_PYTHON_SCRATCH 512 // A structure, then a string's header or the end of its text.
#define OP_PYTHON_MAX_THREADS 16384
#define OP_PYTHON_TAIL 256
#define OP_PYTHON_OWNED_BY_C 3 // From 3.12, owners from this one on are not Python's frames.

struct op_python_walk {
	const struct op_python_layout *layout;
	void *process; // For op_python_read().
	__u64 thread_pointer;
	__u64 interpreter, thread; // While searching: the next one, and the current one.
	__u64 frame, cframe; // The next of each.
	__u64 file, file_hash; // Of the last frame. The next is often in the same file.
};

/** Read @size bytes, or zeros and 0. */
OP_PYTHON_INLINE int op_python_read(void *process, void *to, __u32 size, __u64 address);

OP_PYTHON_INLINE __u64 op_python_word(const struct op_python_walk *walk, __u64 base,
				      enum op_python_member member)
{
	__u64 word = 0;
	op_python_read(walk->process, &word, sizeof(word), base + walk->layout->at[member]);
	return word;
}

/** @member of the structure that has been read into @scratch. */
#define OP_PYTHON_GET(type, walk, scratch, member) \
	(*(const type *)((scratch) + ((walk)->layout->at[member] & (256 - sizeof(type)))))

/* Finding the thread. Its state is in no register, and where the C library keeps thread-specific
 * data is its own affair, so the state is looked for in CPython's lists. */

/** If walk->thread is our thread's state, and runs Python, point @walk at its frames. */
OP_PYTHON_INLINE int op_python_enter_thread(struct op_python_walk *walk)
{
	// A pthread_t is the thread pointer on x86-64, and lies just below it on arm64.
	__u64 thread = walk->thread, minor = walk->layout->minor;
	if (!thread ||
	    walk->thread_pointer - op_python_word(walk, thread, OP_PYTHON_THREAD_ID) >= 4096)
		return 0;
	if (minor >= 10 && minor <= 12)
		walk->cframe = op_python_word(walk, thread, OP_PYTHON_THREAD_CFRAME);
	walk->frame = minor == 11 || minor == 12
			      ? op_python_word(walk, walk->cframe, OP_PYTHON_CFRAME_FRAME)
			      : op_python_word(walk, thread, OP_PYTHON_THREAD_FRAME);
	// From 3.15 a state always has one frame, which runs nothing.
	if (minor >= 15 && !op_python_word(walk, walk->frame, OP_PYTHON_FRAME_PREVIOUS))
		walk->frame = 0;
	return walk->frame != 0;
}

OP_PYTHON_INLINE void op_python_begin_search(struct op_python_walk *walk)
{
	walk->interpreter = op_python_word(walk, walk->layout->runtime, OP_PYTHON_INTERPRETERS);
	walk->thread = 0;
}

/** Whether a thread may have a state in each of several interpreters. The newest is listed first.
 */
OP_PYTHON_INLINE int op_python_has_subinterpreters(const struct op_python_walk *walk)
{
	return op_python_word(walk, walk->interpreter, OP_PYTHON_INTERPRETER_NEXT) != 0;
}

/** Try the next state. Returns whether the search is over; walk->frame says if it succeeded. */
OP_PYTHON_INLINE int op_python_search(struct op_python_walk *walk)
{
	if (walk->thread) {
		walk->thread = op_python_word(walk, walk->thread, OP_PYTHON_THREAD_NEXT);
	} else if (walk->interpreter) {
		walk->thread =
			op_python_word(walk, walk->interpreter, OP_PYTHON_INTERPRETER_THREADS);
		walk->interpreter =
			op_python_word(walk, walk->interpreter, OP_PYTHON_INTERPRETER_NEXT);
	} else {
		return 1;
	}
	return op_python_enter_thread(walk);
}

/* Fingerprints. When a code object is freed, the next one often gets its address, and its name,
 * file and line table get those of the old ones. So their content goes into the fingerprint. */

OP_PYTHON_INLINE __u64 op_python_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

struct op_python_text {
	__u64 address, size;
	__u32 width; // Bytes in a character: 1, 2 or 4. 0 if this is no string.
};

/** @header has room for 64 bytes. */
OP_PYTHON_INLINE struct op_python_text op_python_find_text(const struct op_python_walk *walk,
							   __u8 *header, __u64 string)
{
	const struct op_python_layout *layout = walk->layout;
	__u32 ascii_size = layout->at[OP_PYTHON_STRING_ASCII] & 56;
	op_python_read(walk->process, header, ascii_size, string);
	__u64 length = *(const __u64 *)(header + (layout->at[OP_PYTHON_OBJECT_SIZE] & 56));
	__u32 state = *(const __u32 *)(header + (layout->at[OP_PYTHON_STRING_STATE] & 56)) >>
		      (layout->state_shift & 31);
	__u32 width = state & 7, is_compact = state >> 3 & 1, is_ascii = state >> 4 & 1;
	// Other strings also keep their UTF-8 form, and up to 3.11 the length of a wchar_t one.
	__u32 more = layout->minor < 12 ? 24 : 16;
	return (struct op_python_text){ string + ascii_size + (1 - is_ascii) * more,
					length * width * is_compact, width * is_compact };
}

OP_PYTHON_INLINE __u64 op_python_mix_words(__u64 hash, const __u64 *words, unsigned count)
{
#pragma GCC unroll 32
	for (unsigned i = 0; i < count; i++)
		hash = op_python_mix(hash, words[i]);
	return hash;
}

/** Of the size, and of the last bytes, which is where paths and qualified names differ. */
OP_PYTHON_INLINE __u64 op_python_hash_data(const struct op_python_walk *walk, __u8 *scratch,
					   __u64 address, __u64 size)
{
	__u64 *words = (__u64 *)scratch;
	__u64 tail = (size < OP_PYTHON_TAIL ? size : OP_PYTHON_TAIL - 1) & (OP_PYTHON_TAIL - 1);
	__builtin_memset(words, 0, OP_PYTHON_TAIL);
	op_python_read(walk->process, words, (__u32)tail, address + size - tail);
	__u64 hash = op_python_mix_words(size, words, 8);
	return size <= 64 ? hash : op_python_mix_words(hash, words + 8, OP_PYTHON_TAIL / 8 - 8);
}

OP_PYTHON_INLINE __u64 op_python_hash_text(const struct op_python_walk *walk, __u8 *scratch,
					   __u64 string)
{
	struct op_python_text text = op_python_find_text(walk, scratch, string);
	return op_python_hash_data(walk, scratch, text.address, text.size);
}

/** Leaves the code object in @scratch. 0 if it cannot be read. */
OP_PYTHON_INLINE __u32 op_python_fingerprint(struct op_python_walk *walk, __u8 *scratch, __u64 code)
{
	if (!op_python_read(walk->process, scratch, walk->layout->code_size & 255, code))
		return 0;
	__u64 file = OP_PYTHON_GET(__u64, walk, scratch, OP_PYTHON_CODE_FILE);
	if (file != walk->file)
		walk->file_hash = op_python_hash_text(walk, scratch + 256, file);
	walk->file = file;
	__u64 name = OP_PYTHON_GET(__u64, walk, scratch, OP_PYTHON_CODE_NAME);
	__u64 hash = op_python_mix(walk->file_hash, op_python_hash_text(walk, scratch + 256, name));
	hash = op_python_mix(hash, OP_PYTHON_GET(__u32, walk, scratch, OP_PYTHON_CODE_FIRST_LINE));
	__u64 lines = OP_PYTHON_GET(__u64, walk, scratch, OP_PYTHON_CODE_LINES);
	hash = op_python_mix(
		hash, op_python_hash_data(walk, scratch + 256,
					  lines + walk->layout->at[OP_PYTHON_BYTES_DATA],
					  op_python_word(walk, lines, OP_PYTHON_OBJECT_SIZE)));
	return (__u32)hash | 1;
}

/* Frames. */

/** Of the frame in @scratch, which runs @code. */
OP_PYTHON_INLINE __s32 op_python_position(const struct op_python_walk *walk, const __u8 *scratch,
					  __u64 code)
{
	const struct op_python_layout *layout = walk->layout;
	__s64 position = OP_PYTHON_GET(__s32, walk, scratch, OP_PYTHON_FRAME_INSTRUCTION);
	if (layout->minor == 10) // It counts instructions.
		position *= 2;
	if (layout->minor >= 11) {
		__u64 start = code + layout->at[OP_PYTHON_CODE_BYTECODE];
		if (layout->at[OP_PYTHON_CODE_COPIES]) { // The array begins with its length.
			__u64 copy = OP_PYTHON_GET(__u32, walk, scratch, OP_PYTHON_FRAME_COPY);
			__u64 copies = op_python_word(walk, code, OP_PYTHON_CODE_COPIES);
			op_python_read(walk->process, &start, sizeof(start), copies + 8 + 8 * copy);
		}
		position =
			(__s64)(OP_PYTHON_GET(__u64, walk, scratch, OP_PYTHON_FRAME_INSTRUCTION) -
				start);
	}
	return position < 0 ? -1 : (__s32)(position & 0x7fffffff);
}

/** Describe the next frame in @out, which has room for two. Returns how many it has filled. */
OP_PYTHON_INLINE __u32 op_python_step(struct op_python_walk *walk, __u8 *scratch,
				      struct op_python_frame *out)
{
	const struct op_python_layout *layout = walk->layout;
	__u64 frame = walk->frame;
	int readable = op_python_read(walk->process, scratch, layout->frame_size & 255, frame);
	walk->frame = OP_PYTHON_GET(__u64, walk, scratch, OP_PYTHON_FRAME_PREVIOUS);
	__u8 entry = OP_PYTHON_GET(__u8, walk, scratch, OP_PYTHON_FRAME_ENTRY);
	if (!readable || (layout->minor >= 12 && entry >= OP_PYTHON_OWNED_BY_C)) {
		out[0] = (struct op_python_frame){ frame, 0,
						   readable ? OP_PYTHON_ENTRY : OP_PYTHON_CUT };
		return 1;
	}
	// From 3.14 the low bits say how the reference is counted.
	__u64 code = OP_PYTHON_GET(__u64, walk, scratch, OP_PYTHON_FRAME_CODE) & ~(__u64)7;
	out[0].code = code;
	out[0].position = op_python_position(walk, scratch, code);
	out[0].fingerprint = op_python_fingerprint(walk, scratch, code);
	if (layout->minor >= 12 || (layout->minor == 11 && !entry))
		return 1;
	out[1] = (struct op_python_frame){ walk->cframe, 0, OP_PYTHON_ENTRY };
	if (walk->cframe)
		walk->cframe = op_python_word(walk, walk->cframe, OP_PYTHON_CFRAME_PREVIOUS);
	return 2;
}
