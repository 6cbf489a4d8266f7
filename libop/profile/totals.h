/*
 * A segment's totals stand for all the counts before them. Until the end of a segment, writer and
 * reader both keep those counts as they are stored, about a byte each, in a history: the writer to
 * add them up, and the reader in case no totals come.
 */
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/cursor.h"
#include "libop/profile/profile.h"

/** A segment with more bytes of counts than this has no totals. */
#define OP_HISTORY_MAX_SIZE ((size_t)8 << 20)

static inline void op_history_add(struct op_buffer *history, struct op_cursor payload)
{
	op_buffer_varint(history, payload.size);
	op_buffer_add(history, payload.data, payload.size);
}

static inline struct op_cursor op_history_next(struct op_cursor *history)
{
	return op_cursor_part(history, op_cursor_varint(history));
}

/** For each of @tasks, indexes in @profile: the position of the first that runs the same program.
 */
void op_totals_stand_ins(const struct op_profile *profile, const struct op_u32s *tasks,
			 struct op_u32s *stand_ins);

/**
 * Add up @history over time and, given @stand_ins, over CPUs and each program's tasks too. False
 * if that leaves more than @limit counts, or more than a memory budget allows.
 */
OP_CHECKED bool op_totals_sum(const struct op_buffer *history, const struct op_u32s *stand_ins,
			      size_t limit, struct op_counts *ret);
