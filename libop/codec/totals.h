/*
 * A segment's totals stand for all the counts before them. Writer and reader both keep those counts
 * as they are stored, about a byte each, as a list of payloads: the writer until it knows that
 * totals are wanted, which for a short run they never are, and the reader in case none come.
 */
#pragma once

#include "libop/codec/block.h"
#include "libop/model/merge.h"

/** A segment with more bytes of counts than this has no totals. */
#define OP_PAYLOADS_MAX_SIZE ((size_t)8 << 20)

static inline void op_payloads_add(struct op_buffer *payloads, struct op_cursor payload)
{
	op_buffer_varint(payloads, payload.size);
	op_buffer_add(payloads, payload.data, payload.size);
}

static inline struct op_cursor op_payloads_next(struct op_cursor *payloads)
{
	return op_cursor_part(payloads, op_cursor_varint(payloads));
}

/** From the finest. Totals that outgrow their memory go on as the next kind. */
enum op_totals_kind {
	OP_TOTALS_BY_TASK,
	OP_TOTALS_BY_PROGRAM,
	OP_TOTALS_NONE,
};

/** Zeroed means empty. All ids are the segment's. */
struct op_totals {
	enum op_totals_kind kind;
	struct op_buffer payloads;
	size_t summed; // Bytes of @payloads that are in @sums.
	struct op_sums sums;
	struct op_u32s first_of_program; // By task: the first that runs the same program.
	struct OP_MAP(struct op_task, uint32_t) programs; // That task, plus 1.
};

/** Call it for each task of the segment in turn. Its strings are borrowed. */
void op_totals_add_task(struct op_totals *totals, const struct op_task *task);
/** Remember the payload of a block of counts. */
void op_totals_add_block(struct op_totals *totals, struct op_cursor payload);
/** Add about @bytes more of the payloads to @sums. */
void op_totals_advance(struct op_totals *totals, size_t bytes);
/** Go on from totals by task to totals by program. @by_task gets the former, to free. */
void op_totals_merge_tasks(struct op_totals *totals, struct op_counts *by_task);
void op_totals_free(struct op_totals *totals);
