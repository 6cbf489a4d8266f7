/*
 * Putting the records of many CPUs into time order, as far as it matters. A sample must see the
 * tasks and maps of its moment, but two samples need no order between them. So only the few other
 * records are sorted, and the samples are dealt into the gaps between those.
 */
#pragma once

#include "libop/perf/decode.h"

struct op_records OP_VEC(struct op_record);

/** Zeroed means empty. */
struct op_order {
	struct op_records samples, changes;
	struct op_pool copies;
	size_t copied; // Bytes.
	struct op_u32s gap_of, gap_end, dealt; // Scratch.
};

typedef void op_record_handler(void *context, const struct op_record *record);

/** Queue @record, whose bytes must last until the next op_order_release(). */
static inline void op_order_add(struct op_order *order, const struct op_record *record)
{
	op_vec_push(record->type == PERF_RECORD_SAMPLE ? &order->samples : &order->changes,
		    *record);
}

/** Queue a copy of @record. */
void op_order_add_copy(struct op_order *order, const struct op_record *record);
/** Hand over the records that are no later than @limit. The rest are kept, as copies. */
void op_order_release(struct op_order *order, uint64_t limit, op_record_handler *handle,
		      void *context);
void op_order_free(struct op_order *order);
