#include "pp/query/table.h"

void op_table_add(struct op_table *table, struct op_subject subject, uint32_t class,
		  struct op_amount amount)
{
	op_amount_add(op_map_slot(&table->sums, { subject, class }), amount);
}

void op_table_add_row(struct op_table *table, struct op_subject subject, const struct op_row *row)
{
	for (size_t i = 0; i < row->len; i++)
		op_table_add(table, subject, row->cells[i].class, row->cells[i].amount);
}

// Counts of one frame that are known to belong to one cell, and are not yet in the table.
struct pending {
	struct op_amount amount;
	uint32_t task, class;
};

static void add_pending(struct op_table *table, struct op_query *query, enum op_level level,
			uint32_t frame, const struct pending *pending)
{
	uint32_t image = op_profile_frame(&query->profile, frame)->image;
	struct op_subject subject = {
		.app = op_query_app(query, pending->task, image),
		.item = level == OP_BY_IMAGE ? op_query_image(query, image)
					     : op_query_function_at(query, frame),
		.detail = level == OP_BY_ADDRESS ? op_query_address(query, frame) : 0,
	};
	op_table_add(table, subject, pending->class, pending->amount);
}

static bool same_program(const struct op_profile *profile, uint32_t left, uint32_t right)
{
	const struct op_task *a = op_profile_task(profile, left),
			     *b = op_profile_task(profile, right);
	return a->app == b->app && a->origin == b->origin;
}

// Most counts cost one addition in an array by frame; names and hashing come once a frame.
void op_table_add_counts(struct op_table *table, struct op_query *query,
			 const struct op_classes *classes, enum op_level level)
{
	const struct op_profile *profile = &query->profile;
	op_autofree struct pending *by_frame = op_calloc(profile->frames.len, sizeof(*by_frame));
	op_each(count, &profile->counts) {
		uint32_t class = classes->list.len == 1 ? 0 : op_classes_of(query, classes, count);
		struct pending *pending = &by_frame[count->stack];
		if (pending->amount.samples &&
		    (pending->class != class ||
		     !same_program(profile, pending->task, count->task))) {
			add_pending(table, query, level, count->stack, pending);
			pending->amount = (struct op_amount){ 0 };
		}
		op_amount_add(&pending->amount, op_amount_of(count));
		pending->task = count->task;
		pending->class = class;
	}
	for (uint32_t frame = 0; frame < profile->frames.len; frame++)
		if (by_frame[frame].amount.samples)
			add_pending(table, query, level, frame, &by_frame[frame]);
}

static int compare_items(const struct op_subject *a, const struct op_subject *b)
{
	return OP_COMPARE(a->app, b->app) ?: OP_COMPARE(a->item, b->item);
}

static int compare_subjects(const struct op_subject *a, const struct op_subject *b)
{
	return compare_items(a, b) ?: OP_COMPARE(a->detail, b->detail);
}

static int compare_keys(const void *left, const void *right, OP_UNUSED void *context)
{
	const struct op_cell_key *a = left, *b = right;
	return compare_subjects(&a->subject, &b->subject) ?: OP_COMPARE(a->class, b->class);
}

void op_table_finish(struct op_table *table)
{
	op_vec_sort(&table->sums, compare_keys, NULL); // The map is not looked into again.
	struct op_cell *cell = op_vec_extend(&table->cells, table->sums.len);
	struct op_rows *rows = &table->rows;
	op_each(sum, &table->sums) {
		if (!rows->len || compare_subjects(&op_vec_last(rows)->subject, &sum->key.subject))
			op_vec_push(rows, { sum->key.subject, cell, 0 });
		*cell++ = (struct op_cell){ sum->value, (uint32_t)sum->key.class };
		op_vec_last(rows)->len++;
	}
	op_map_free(&table->sums);
}

struct op_rows op_table_find(const struct op_table *table, uint32_t app, uint32_t item)
{
	const struct op_subject sought = { .app = app, .item = item };
	size_t low = 0, high = table->rows.len;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (compare_items(&table->rows.at[middle].subject, &sought) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < table->rows.len && !compare_items(&table->rows.at[high].subject, &sought))
		high++;
	return (struct op_rows){ .at = high > low ? table->rows.at + low : NULL,
				 .len = high - low };
}

void op_table_free(struct op_table *table)
{
	op_vec_free(&table->rows);
	op_map_free(&table->sums);
	op_vec_free(&table->cells);
}

struct op_amount op_row_amount(const struct op_row *row, uint32_t class)
{
	if (class < row->len && row->cells[class].class == class) // No class before it is missing.
		return row->cells[class].amount;
	const struct {
		const struct op_cell *at;
		size_t len;
	} cells = { row->cells, row->len };
	size_t end = op_vec_upper_bound(&cells, class, class);
	return end && cells.at[end - 1].class == class ? cells.at[end - 1].amount
						       : (struct op_amount){ 0 };
}

void op_row_add_to(const struct op_row *row, struct op_amount *sums)
{
	for (size_t i = 0; i < row->len; i++)
		op_amount_add(&sums[row->cells[i].class], row->cells[i].amount);
}
