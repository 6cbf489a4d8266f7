/*
 * A trail: the outer frames of a thread's last whole walk. The next sample mostly has the same
 * ones, and checking that is cheaper than finding them again: it needs no rule, and no read of the
 * stack depends on another.
 *
 * Only frames that are found by the stack pointer or the frame pointer alone are kept, with every
 * word that their rules read. So a trail gives exactly what a walk would.
 */
#pragma once

#include "libop/base/vec.h"

#define OP_TRAIL_FRAMES 256

struct op_trail_frame {
	uint64_t pc, sp;
	uint64_t fp; // If the frame was found by it; else 0.
	uint64_t offset; // As in struct op_unwound, like the next.
	uint32_t image;
	uint32_t return_slot; // Where the return address is, from @sp.
	uint32_t fp_slot; // The same for the caller's frame pointer; UINT32_MAX if that is
			  // unchanged.
};

/** Outermost first. Zeroed means empty. It must be emptied when the thread's mappings change. */
struct op_trail OP_VEC(struct op_trail_frame);
