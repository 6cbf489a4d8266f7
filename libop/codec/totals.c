// Summing a segment's counts over time, within a memory limit.
#include "libop/codec/totals.h"

#include "libop/codec/counts.h"

static const size_t max_sums[] = {
	[OP_TOTALS_BY_TASK] = 200000,
	[OP_TOTALS_BY_PROGRAM] = 400000,
};

void op_totals_add_task(struct op_totals *totals, const struct op_task *task)
{
	uint32_t *first = op_map_slot(&totals->programs, op_task_anonymous(*task));
	if (!*first)
		*first = (uint32_t)totals->first_of_program.len + 1;
	op_vec_push(&totals->first_of_program, *first - 1);
}

static void drop_totals(struct op_totals *totals)
{
	op_vec_free(&totals->payloads);
	op_map_free(&totals->sums);
	totals->summed = 0;
	totals->kind = OP_TOTALS_NONE;
}

void op_totals_add_block(struct op_totals *totals, struct op_cursor payload)
{
	if (totals->payloads.len + payload.size > OP_PAYLOADS_MAX_SIZE)
		drop_totals(totals);
	if (totals->kind != OP_TOTALS_NONE)
		op_payloads_add(&totals->payloads, payload);
}

static struct op_count total_of(const struct op_totals *totals, struct op_count count)
{
	count.slice = OP_NONE;
	if (totals->kind == OP_TOTALS_BY_PROGRAM) {
		count.task = totals->first_of_program.at[count.task];
		count.cpu = OP_NO_CPU;
	}
	return count;
}

static void add_counts(struct op_totals *totals, const struct op_counts *counts)
{
	for (size_t i = 0; i < counts->len; i++) {
		struct op_count count = total_of(totals, counts->at[i]);
		if (i + OP_MAP_LOOK_AHEAD < counts->len)
			op_map_prefetch(
				&totals->sums,
				op_map_hash_of(
					&totals->sums,
					op_count_key(total_of(totals,
							      counts->at[i + OP_MAP_LOOK_AHEAD]))));
		op_sums_add(&totals->sums, &count);
	}
}

void op_totals_merge_tasks(struct op_totals *totals, struct op_counts *by_task)
{
	*by_task = op_sums_take(&totals->sums);
	totals->kind = OP_TOTALS_BY_PROGRAM;
	add_counts(totals, by_task);
}

static void keep_within_memory(struct op_totals *totals)
{
	op_autovec struct op_counts by_task = { 0 };
	if (totals->sums.len <= max_sums[totals->kind])
		return;
	if (totals->kind == OP_TOTALS_BY_TASK)
		op_totals_merge_tasks(totals, &by_task);
	else
		drop_totals(totals);
}

void op_totals_advance(struct op_totals *totals, size_t bytes)
{
	op_scoped(op_unpacker_free) struct op_unpacker block = { 0 };
	op_autovec struct op_counts counts = { 0 };
	op_autovec struct op_slices slices = { 0 };
	for (size_t start = totals->summed;
	     totals->summed < totals->payloads.len && totals->summed - start < bytes;
	     counts.len = 0) {
		struct op_cursor rest =
			op_cursor_over(totals->payloads.at, totals->payloads.len, false);
		op_cursor_seek(&rest, totals->summed);
		if (!op_unpack(&block, op_payloads_next(&rest)) ||
		    !op_counts_decode(&block, &counts, &slices)) {
			drop_totals(totals);
			return;
		}
		totals->summed = rest.pos;
		add_counts(totals, &counts);
		keep_within_memory(totals);
	}
}

void op_totals_free(struct op_totals *totals)
{
	drop_totals(totals);
	op_vec_free(&totals->first_of_program);
	op_map_free(&totals->programs);
}
