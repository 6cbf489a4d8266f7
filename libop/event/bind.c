/*
 * Binding copies a formula node by node. A metric that it names is copied in once, however often
 * it is used; constants are folded; and a condition that is constant selects one branch, so that
 * the other's events need not exist.
 */
#include "libop/event/bind.h"

#include <ctype.h>
#include <math.h>

#include "libop/base/text.h"

#define MAX_RECURSION 2000
#define IN_PROGRESS UINT32_MAX

struct binder {
	const struct op_metrics *known;
	const struct op_metric_scope *scope;
	struct op_pool *pool;
	const char *pmu;

	struct op_bound_metric result;
	struct OP_MAP(const struct op_metric *, uint32_t) used; // The node with each one's value.
	struct OP_MAP(const char *, double) constants;
	unsigned recursion, depth;
};

// The formula that is being copied.
struct source {
	const struct op_metric *metric;
	struct op_formula formula;
};

static void bound_metric_free(struct op_bound_metric *metric)
{
	op_vec_free(&metric->formula);
	op_vec_free(&metric->inputs);
}

static void binder_free(struct binder *b)
{
	bound_metric_free(&b->result);
	op_map_free(&b->used);
	op_map_free(&b->constants);
}

static uint32_t add_node(struct binder *b, struct op_formula_node node)
{
	op_vec_push(&b->result.formula, node);
	return (uint32_t)b->result.formula.len - 1;
}

static uint32_t add_number(struct binder *b, double number)
{
	return add_node(b, (struct op_formula_node){ OP_FORMULA_NUMBER, .number = number });
}

static struct op_error *find_event(struct binder *b, const char *name,
				   struct op_metric_input *input)
{
	*input = (struct op_metric_input){ name, b->pmu, .sources = 1 };
	return b->scope->find_event(b->scope->context, input);
}

static struct op_error *bind_event(struct binder *b, const char *name, uint32_t *ret)
{
	if (op_streq(name, "duration_time")) {
		if (b->scope->sampled)
			return op_error_new("it needs duration_time, which only ocount has");
		*ret = add_node(b, (struct op_formula_node){ OP_FORMULA_SECONDS });
		return NULL;
	}
	uint32_t index = 0;
	while (index < b->result.inputs.len && !op_streq(b->result.inputs.at[index].name, name))
		index++;
	if (index == b->result.inputs.len)
		OP_TRY(find_event(b, name, op_vec_extend(&b->result.inputs, 1)));
	*ret = add_node(b, (struct op_formula_node){ OP_FORMULA_INPUT, { index } });
	return NULL;
}

static struct op_error *bind_node(struct binder *b, const struct source *source, uint32_t index,
				  uint32_t *ret);

static struct op_error *bind_definition(struct binder *b, const struct op_metric *metric,
					uint32_t *ret)
{
	const uint32_t *done = op_map_find(&b->used, metric);
	if (done && *done == IN_PROGRESS)
		return op_error_new("%s is defined by itself", metric->name);
	if (done) {
		*ret = *done;
		return NULL;
	}
	if (++b->depth > OP_METRIC_MAX_DEPTH)
		return op_error_new("its definitions nest more than %d deep", OP_METRIC_MAX_DEPTH);
	*op_map_slot(&b->used, metric) = IN_PROGRESS;
	if (b->result.grouping == OP_GROUPING_ALWAYS)
		b->result.grouping = metric->grouping;

	op_autovec struct op_formula formula = { 0 };
	struct op_error *err = op_formula_parse(metric->formula, b->pool, &formula);
	if (err)
		return metric->file ? op_error_wrap(err, "%s:%u", metric->file, metric->line) : err;
	OP_TRY(bind_node(b, &(struct source){ metric, formula }, (uint32_t)formula.len - 1, ret));
	*op_map_slot(&b->used, metric) = *ret;
	b->depth--;
	return NULL;
}

static struct op_error *bind_constant(struct binder *b, const char *prefix, const char *name,
				      uint32_t *ret)
{
	op_autofree char *key = op_format("#%s%s", prefix, name);
	// Its value is stored as a metric of this name, which must read back.
	for (char *c = key; *c; c++) {
		if (!isgraph((unsigned char)*c) || strchr(",=", *c))
			return op_error_new(
				"a constant's name must be one word, without ',' or '='");
		*c = (char)tolower((unsigned char)*c);
	}
	const struct op_metric *stored = op_metrics_find(b->known, key, NULL);
	if (stored)
		return bind_definition(b, stored, ret);
	double value;
	OP_TRY(b->scope->constant(b->scope->context, key + 1, &value));
	*op_map_slot(&b->constants, op_pool_intern(b->pool, key)) = value;
	*ret = add_number(b, value);
	return NULL;
}

static struct op_error *bind_question(struct binder *b, const struct op_formula_node *node,
				      uint32_t *ret)
{
	struct op_metric_input input;
	op_auto(op_error) absent = find_event(b, node->name, &input);
	if (absent && node->kind == OP_FORMULA_SOURCE_COUNT)
		return op_steal(&absent);
	*ret = add_number(b, node->kind == OP_FORMULA_HAS_EVENT ? !absent : input.sources);
	return NULL;
}

static struct op_error *bind_operator(struct binder *b, const struct source *source,
				      const struct op_formula_node *node, uint32_t *ret)
{
	struct op_formula_node copy = { node->kind };
	if (node->kind == OP_FORMULA_IF) {
		OP_TRY(bind_node(b, source, node->operands[1], &copy.operands[1]));
		struct op_formula_node condition = b->result.formula.at[copy.operands[1]];
		if (condition.kind == OP_FORMULA_NUMBER && !isnan(condition.number))
			return bind_node(b, source, node->operands[condition.number != 0 ? 0 : 2],
					 ret);
	}
	double values[3] = { 0 };
	bool constant = true;
	for (unsigned i = 0; i < op_formula_arity(node->kind); i++) {
		if (node->kind != OP_FORMULA_IF || i != 1)
			OP_TRY(bind_node(b, source, node->operands[i], &copy.operands[i]));
		const struct op_formula_node *operand = &b->result.formula.at[copy.operands[i]];
		constant &= operand->kind == OP_FORMULA_NUMBER;
		values[i] = operand->number;
	}
	*ret = constant ? add_number(b, op_formula_apply(node->kind, values)) : add_node(b, copy);
	return NULL;
}

static struct op_error *bind_node(struct binder *b, const struct source *source, uint32_t index,
				  uint32_t *ret)
{
	const struct op_formula_node *node = &source->formula.at[index];
	switch (node->kind) {
	case OP_FORMULA_NUMBER:
		*ret = add_number(b, node->number);
		return NULL;
	case OP_FORMULA_NAME: {
		const struct op_metric *other = op_metrics_find(b->known, node->name, b->pmu);
		if (other && other != source->metric) // A metric may be named after its event.
			return bind_definition(b, other, ret);
		return bind_event(b, node->name, ret);
	}
	case OP_FORMULA_CONSTANT:
		return bind_constant(b, "", node->name, ret);
	case OP_FORMULA_CPU_IS:
		return bind_constant(b, "cpu_is:", node->name, ret);
	case OP_FORMULA_HAS_EVENT:
	case OP_FORMULA_SOURCE_COUNT:
		return bind_question(b, node, ret);
	default:
		if (++b->recursion > MAX_RECURSION)
			return op_error_new("it chains more than %d operators", MAX_RECURSION);
		OP_TRY(bind_operator(b, source, node, ret));
		b->recursion--;
		return NULL;
	}
}

static void keep_definition(struct op_bound_metrics *bound, const struct op_metric *metric)
{
	op_autovec struct op_buffer text = { 0 };
	op_metric_format(metric, &text);
	if (!strstr(op_buffer_text(&bound->definitions), op_buffer_text(&text)))
		op_buffer_add(&bound->definitions, text.at, text.len);
}

struct op_error *op_metric_bind(const struct op_metric *metric, const struct op_metrics *known,
				const struct op_metric_scope *scope, struct op_bound_metrics *bound)
{
	struct op_pool *pool = &bound->pool;
	op_scoped(binder_free) struct binder b = { known, scope, pool,
						   op_pool_intern(pool, metric->pmu) };
	uint32_t value = 0;
	OP_TRY(bind_definition(&b, metric, &value));
	add_node(&b, (struct op_formula_node){ OP_FORMULA_MULTIPLY,
					       { value, add_number(&b, metric->scale) } });
	b.result.name = metric->pmu ? op_pool_format(pool, "%s/%s/", metric->pmu, metric->name)
				    : op_pool_intern(pool, metric->name);
	b.result.unit = op_pool_intern(pool, metric->unit);
	op_vec_push(&bound->all, b.result);
	b.result = (struct op_bound_metric){ 0 };

	op_each(entry, &b.used)
		keep_definition(bound, entry->key);
	op_each(entry, &b.constants) {
		op_autofree char *number = op_format("%.17g", entry->value);
		keep_definition(bound, &(struct op_metric){ entry->key, .formula = number,
							    .unit = "", .scale = 1 });
	}
	return NULL;
}

void op_bound_metrics_free(struct op_bound_metrics *bound)
{
	op_each(metric, &bound->all)
		bound_metric_free(metric);
	op_vec_free(&bound->all);
	op_strings_free(&bound->left_out);
	op_vec_free(&bound->definitions);
	op_pool_free(&bound->pool);
}

double op_metric_value(const struct op_bound_metric *metric, const double *counts, double seconds)
{
	const struct op_formula *formula = &metric->formula;
	op_autofree double *values = op_calloc(formula->len, sizeof(*values));
	for (size_t i = 0; i < formula->len; i++) {
		const struct op_formula_node *node = &formula->at[i];
		const uint32_t *from = node->operands;
		if (node->kind == OP_FORMULA_NUMBER)
			values[i] = node->number;
		else if (node->kind == OP_FORMULA_SECONDS)
			values[i] = seconds;
		else if (node->kind == OP_FORMULA_INPUT)
			values[i] = counts[metric->inputs.at[from[0]].event];
		else
			values[i] = op_formula_apply(
				node->kind,
				(double[]){ values[from[0]], values[from[1]], values[from[2]] });
	}
	double value = values[formula->len - 1];
	return isfinite(value) ? value : NAN;
}

char *op_metric_text(double value)
{
	if (isnan(value))
		return op_strdup("-");
	double size = value < 0 ? -value : value;
	return op_format(size == 0 || (size >= 0.1 && size < 1e15) ? "%.3f" : "%.3g", value);
}

struct op_error *op_metric_input_modes(char *name, bool *kernel, bool *user)
{
	if (op_text_ends_with(name, ":R"))
		return op_error_new("%s is an event's retirement latency, which is not measured",
				    name);
	*kernel = !op_text_ends_with(name, ":u");
	*user = !op_text_ends_with(name, ":k");
	if (!*kernel || !*user)
		name[strlen(name) - 2] = '\0';
	return NULL;
}
