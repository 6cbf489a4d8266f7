#include "libop/profile/totals.h"

#include "libop/profile/counts.h"
#include "libop/profile/merge.h"

#define MAX_TOTALS ((size_t)400 * 1000)

void op_totals_stand_ins(const struct op_profile *profile, const struct op_u32s *tasks,
			 struct op_u32s *stand_ins)
{
	op_automap struct OP_MAP(struct op_task, uint32_t) first = { 0 }; // Position plus 1.
	op_each(task, tasks) {
		uint32_t *slot =
			op_map_slot(&first, op_task_anonymous(*op_profile_task(profile, *task)));
		if (!*slot)
			*slot = (uint32_t)stand_ins->len + 1;
		op_vec_push(stand_ins, *slot - 1);
	}
}

bool op_totals_sum(const struct op_buffer *history, const struct op_u32s *stand_ins, size_t limit,
		   struct op_counts *ret)
{
	op_scoped(op_unpacker_free) struct op_unpacker block = { 0 };
	op_autovec struct op_counts counts = { 0 };
	op_autovec struct op_slices slices = { 0 };
	op_automap struct op_sums sums = { 0 };
	struct op_cursor rest = op_cursor_over(history->at, history->len, false);
	for (; op_cursor_left(&rest); counts.len = 0) {
		if (!op_unpack(&block, op_history_next(&rest)) ||
		    !op_counts_decode(&block, &counts, &slices))
			return false;
		op_each(count, &counts) {
			count->slice = OP_NONE;
			if (stand_ins) {
				count->task = stand_ins->at[count->task];
				count->cpu = OP_NO_CPU;
			}
			op_sums_add(&sums, count);
		}
		if (sums.len > OP_MIN(limit, MAX_TOTALS))
			return false;
	}
	*ret = op_sums_take(&sums);
	return ret->len > 0;
}
