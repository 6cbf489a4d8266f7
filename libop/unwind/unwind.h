// From a sample's registers and its copy of the user stack to the calls that led there.
#pragma once

#include "libop/base/cursor.h"
#include "libop/base/vec.h"
#include "libop/unwind/cfi.h"

enum op_unwind_method {
	OP_UNWIND_AUTO, // Frame by frame: by its rule if it has one, else by the frame pointer.
	OP_UNWIND_FP, // The kernel's chain alone.
	OP_UNWIND_DWARF, // Rules alone.
};

/** For sample_regs_user under a kernel built for @machine (EM_*); 0 where we cannot unwind. */
uint64_t op_unwind_register_mask(uint16_t machine);

/** Without registers, the chain is all there is, whatever the method. */
struct op_unwind_sample {
	uint16_t machine; // The kernel's EM_*.
	bool is_32bit; // The task's ABI.
	uint64_t register_mask; // Any that has the program counter and the stack pointer.
	struct op_cursor registers; // A u64 for each bit of the mask.
	struct op_cursor stack; // The used part of the copy.
	struct op_cursor chain; // The user part of the kernel's chain, as u64s; perhaps empty.
};

/** One executable mapping. */
struct op_code {
	const struct op_cfi *cfi; // May be NULL.
	uint64_t start, end;
	uint64_t offset; // In the file, of @start.
	uint32_t image;
};

struct op_unwound {
	uint64_t offset;
	uint32_t image;
};

struct op_unwound_frames OP_VEC(struct op_unwound);

struct op_unwinder {
	enum op_unwind_method method;
	uint32_t depth; // The most frames to append.
	/** The mapping that holds @address. Its rules must last until op_unwind() returns. */
	bool (*find)(void *context, uint64_t address, struct op_code *ret);
	void *context;
	struct op_cfi_cache *rules; // Kept from one sample to the next.
};

/**
 * Append the user frames, leaf first. A caller is at its return address less one, unless a signal
 * interrupted it. Returns false if the stack was cut short; appends nothing if the leaf is in no
 * mapping.
 */
bool op_unwind(const struct op_unwinder *unwinder, const struct op_unwind_sample *sample,
	       struct op_unwound_frames *frames);
