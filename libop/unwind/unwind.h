// From a sample's registers and its copy of the user stack to the calls that led there.
#pragma once

#include "libop/base/vec.h"
#include "libop/unwind/frame.h"
#include "libop/unwind/trail.h"

enum op_unwind_method {
	OP_UNWIND_AUTO, // By a frame's table, else by its instructions, else by its frame pointer.
	OP_UNWIND_FP, // The kernel's chain alone.
	OP_UNWIND_DWARF, // Tables alone.
};

/** For sample_regs_user under a kernel built for @machine (EM_*); 0 where we cannot unwind. */
uint64_t op_unwind_register_mask(uint16_t machine);

/** The part of that for the stack pointer and the program counter, which come in this order. */
uint64_t op_unwind_sp_and_pc_mask(uint16_t machine);
/** The program counter among @registers, which are those of @mask; 0 if it is not there. */
uint64_t op_unwind_sampled_pc(uint16_t machine, uint64_t mask, struct op_cursor registers);

/** Without registers, the chain is all there is, whatever the method. */
struct op_unwind_sample {
	uint16_t machine; // The kernel's EM_*.
	bool is_32bit; // The task's ABI.
	uint64_t register_mask; // Any that has the program counter and the stack pointer.
	struct op_cursor registers; // A u64 for each bit of the mask.
	struct op_cursor stack; // The used part of the copy,
	uint64_t stack_address; // and where it starts; 0 for the stack pointer.
	struct op_cursor second_stack; // That which a signal handler, or a call from Go, left.
	uint64_t second_stack_address;
	struct op_cursor chain; // The user part of the kernel's chain, as u64s; perhaps empty.
	bool chain_cut; // The kernel stopped at its limit.
	/** The sample's own address, if that is in user mode. The first frame stands for it. */
	uint64_t sampled_ip;
	uint64_t pc; // If set, it replaces the one in @registers.
};

/** One executable mapping. */
struct op_code {
	const struct op_cfi *cfi; // May be NULL.
	uint64_t start, end;
	uint64_t offset; // In the file, of @start.
	uint32_t image;
	bool generated; // No file has it.
};

/** As an image: a frame in no mapping, or frames that are known to be missing. */
#define OP_UNWOUND_UNKNOWN UINT32_MAX

struct op_unwound {
	uint64_t offset;
	uint64_t sp; // In this frame; 0 if it is from the kernel's chain.
	uint32_t image;
};

struct op_unwound_frames OP_VEC(struct op_unwound);

/** The first frame of a walk that is in generated code, for a runtime that knows such frames. */
struct op_generated_frame {
	size_t index; // In the walk's frames; SIZE_MAX if the copy led to no such frame.
	struct op_registers regs; // By stack.abi's numbers. A leaf has all that were sampled.
	struct op_stack_copy stack; // It borrows the sample's bytes.
};

struct op_unwinder {
	enum op_unwind_method method;
	uint32_t depth; // The most frames to append.
	/** The mapping that holds @address. Its rules must last until op_unwind() returns. */
	bool (*find)(void *context, uint64_t address, struct op_code *ret);
	void *context;
	struct op_cfi_cache *rules; // Kept from one sample to the next.
	struct op_trail *trail; // The same, for each thread. May be NULL.

	/* For generated code. Either pointer may be NULL. */

	/** Copy as many of the @size bytes at @address as can be had, and say how many. */
	size_t (*read_code)(void *context, uint64_t address, uint8_t *out, size_t size);
	uint64_t code_version; // Rules inferred from that code are reused while this is the same.
	struct op_generated_frame *first_generated; // If set, a walk ends there, cut short.
};

/**
 * Append the user frames, leaf first. A caller is at its return address less one, unless a signal
 * interrupted it or no call precedes that address. Returns false if the stack was cut short.
 */
bool op_unwind(const struct op_unwinder *unwinder, const struct op_unwind_sample *sample,
	       struct op_unwound_frames *frames);
/**
 * The same, but begin at the frame of @sample's stack that has the registers @start, of which the
 * program counter and the stack pointer must be known: see op_enter_caller().
 */
bool op_unwind_from(const struct op_unwinder *unwinder, const struct op_unwind_sample *sample,
		    const struct op_registers *start, struct op_unwound_frames *frames);
