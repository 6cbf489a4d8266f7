// Which measures a line has, and what they are called. A new measure is a row of the table here.
#include "pp/query/fields.h"

#include <math.h>

#include "libop/base/text.h"

// When a measure is shown. All the bits that it has must hold.
enum condition {
	ALWAYS = 0,
	ALONE = 1 << 0,
	COMPARED = 1 << 1,
	WEIGHTED = 1 << 2,
	TOTALS = 1 << 3,
};

typedef struct op_value measure_fn(const struct op_view *view, const struct op_cell *cell,
				   enum op_measure measure);

static struct op_value samples(OP_UNUSED const struct op_view *view, const struct op_cell *cell,
			       enum op_measure measure)
{
	return op_value_of(OP_VALUE_NUMBER, cell->of[measure].samples);
}

static struct op_value weight(OP_UNUSED const struct op_view *view, const struct op_cell *cell,
			      enum op_measure measure)
{
	return op_value_of(OP_VALUE_NUMBER, cell->of[measure].weight);
}

// CSV has one column of weights for all events. One with a fixed period gives its samples there.
static struct op_value varying_weight(const struct op_view *view, const struct op_cell *cell,
				      enum op_measure measure)
{
	bool varies = op_event_is_weighted(op_view_event(view, cell->column));
	return (varies ? weight : samples)(view, cell, measure);
}

static struct op_value change(const struct op_view *view, const struct op_cell *cell,
			      OP_UNUSED enum op_measure measure)
{
	return op_value_of_real(op_cell_change(&view->table, cell).percent);
}

static struct op_value significant(const struct op_view *view, const struct op_cell *cell,
				   OP_UNUSED enum op_measure measure)
{
	return op_value_of(OP_VALUE_BOOLEAN, op_cell_change(&view->table, cell).significant);
}

static const struct {
	const char *name;
	unsigned when; // enum condition.
	measure_fn *value;
	enum op_measure measure;
} measures[] = {
	{ "samples", ALWAYS, samples, OP_MEASURE_SELF },
	{ "weight", ALONE | WEIGHTED, varying_weight, OP_MEASURE_SELF },
	{ "baseline_samples", COMPARED, samples, OP_MEASURE_BASELINE },
	{ "cost", COMPARED, weight, OP_MEASURE_SELF },
	{ "baseline_cost", COMPARED, weight, OP_MEASURE_BASELINE },
	{ "total", TOTALS, samples, OP_MEASURE_TOTAL },
	{ "total_weight", TOTALS | ALONE | WEIGHTED, varying_weight, OP_MEASURE_TOTAL },
	{ "baseline_total", TOTALS | COMPARED, samples, OP_MEASURE_BASELINE_TOTAL },
	{ "total_weight", TOTALS | COMPARED, weight, OP_MEASURE_TOTAL },
	{ "baseline_total_weight", TOTALS | COMPARED, weight, OP_MEASURE_BASELINE_TOTAL },
	{ "change", COMPARED, change },
	{ "significant", COMPARED, significant },
};

const char *op_unit_name(const struct op_event *event)
{
	static const char *const names[] = {
		[OP_UNIT_EVENTS] = "events",
		[OP_UNIT_CPU_NS] = "cpu_nanoseconds",
		[OP_UNIT_WALL_NS] = "wall_nanoseconds",
	};
	return names[op_event_unit(event)];
}

static unsigned conditions(const struct op_view *view, uint32_t column, enum op_field_style style)
{
	bool weighted = false;
	for (uint32_t i = 0; i < view->comparison.pairs.len; i++)
		if (i == column || style == OP_FIELDS_CSV)
			weighted |= op_event_is_weighted(op_view_event(view, i));
	return (view->request.baseline ? COMPARED : ALONE) | (weighted ? WEIGHTED : 0) |
	       (view->table.by_total ? TOTALS : 0);
}

// Where its name does not tell an event from the others, CSV has its title, and JSON its place.
static void add_event(const struct op_view *view, uint32_t column, enum op_field_style style,
		      struct op_fields *fields)
{
	const struct op_event_pair *pair = &view->comparison.pairs.at[column];
	const char *name = op_view_event(view, column)->name;
	op_vec_push(fields,
		    { "event", op_value_of_text(style == OP_FIELDS_CSV ? pair->title : name) });
	if (style == OP_FIELDS_CSV || !pair->has_namesake)
		return;
	uint64_t place = 0;
	op_each(other, &view->request.query->events)
		place += *other < pair->event[OP_AFTER];
	op_vec_push(fields, { "event_index", op_value_of(OP_VALUE_NUMBER, place) });
}

void op_view_metric_fields(const struct op_view *view, const struct op_row *row,
			   struct op_fields *fields)
{
	const struct op_view_metrics *metrics = &view->metrics;
	for (size_t i = 0; i < metrics->bound.all.len; i++) {
		const struct op_bound_metric *metric = &metrics->bound.all.at[i];
		for (enum op_side side = view->comparison.first; side < OP_SIDES; side++) {
			enum op_measure measure = op_measure_of(side, view->table.by_total);
			op_vec_push(fields, { side == OP_AFTER ? metric->name
							       : metrics->baseline_names.at[i],
					      op_value_of_real(row ? op_view_metric(metrics, metric,
										    row, measure)
								   : NAN) });
		}
	}
}

struct op_error *op_view_check_fields(const struct op_view *view)
{
	op_autovec struct op_fields fields = { 0 };
	op_view_fields(view, NULL, OP_FIELDS_CSV, &fields);
	op_each(field, &fields)
		for (const struct op_field *other = fields.at; other < field; other++)
			if (op_streq(field->name, other->name))
				return op_error_new(
					"--metrics: the report has a column %s already; "
					"give the metric another name",
					field->name);
	return NULL;
}

void op_view_fields(const struct op_view *view, const struct op_entry *entry,
		    enum op_field_style style, struct op_fields *fields)
{
	const struct op_value none = op_value_of_text(NULL);
	uint32_t column = entry ? entry->cell->column : OP_NONE;
	fields->len = 0;
	if (entry)
		add_event(view, column, style, fields);
	else
		op_vec_push(fields, { "event", none });

	const struct op_keys *keys = &view->request.keys;
	for (size_t i = 0; i < keys->len; i++)
		op_vec_push(fields,
			    { op_key_name(keys->at[i]),
			      entry ? op_view_value(view, entry->row, keys->at[i]) : none });

	if (op_view_stacks_are_tree(view->request.stacks)) {
		uint32_t node = entry ? op_row_node(entry->row) : OP_STACK_ROOT;
		op_vec_push(fields, { "stack", op_value_of(OP_VALUE_STACK, node) });
		op_vec_push(fields,
			    { "image",
			      op_value_of_text(op_stack_tree_name(&view->stacks, node)->image) });
	}

	unsigned holding = conditions(view, column, style);
	for (size_t i = 0; i < OP_ARRAY_LEN(measures); i++)
		if (!(measures[i].when & ~holding))
			op_vec_push(fields, { measures[i].name,
					      entry ? measures[i].value(view, entry->cell,
									measures[i].measure)
						    : none });
	op_view_metric_fields(view, entry ? entry->row : NULL, fields);
	if (style == OP_FIELDS_JSON_LINES && (holding & WEIGHTED))
		op_vec_push(fields, { "unit", op_value_of_text(
						      op_unit_name(op_view_event(view, column))) });
}
