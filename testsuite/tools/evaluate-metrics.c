// usage: evaluate-metrics CPU_ID   Prints "NAME PMU VALUE" for each of that processor's metrics,
// on the made-up counts and constants that check-metrics.py describes.
#include <ctype.h>
#include <stdio.h>

#include "libop/base/text.h"
#include "libop/event/plan.h"

#define SECONDS 2.5

struct counts OP_VEC(double);

static double made_up(const char *name)
{
	uint32_t hash = 0;
	for (; *name; name++)
		if (isalnum((unsigned char)*name))
			hash = (hash * 131 + (uint32_t)tolower((unsigned char)*name)) % 1000003;
	return hash + 1;
}

static struct op_error *find_event(void *context, struct op_metric_input *input)
{
	struct counts *counts = context;
	input->event = (uint32_t)counts->len;
	input->sources = 3;
	op_vec_push(counts, made_up(input->name));
	return NULL;
}

static struct op_error *constant(void *context OP_UNUSED, const char *name, double *ret)
{
	*ret = (uint32_t)made_up(op_text_after(name, "cpu_is:") ?: name) % 4;
	*ret += op_text_after(name, "num_") || op_streq(name, "slots") ? 2 : 0;
	return NULL;
}

static struct op_error *evaluate(const char *cpu_id)
{
	op_scoped(op_catalog_free) struct op_catalog catalog = { 0 };
	op_scoped(op_metrics_free) struct op_metrics known = { 0 };
	OP_TRY(op_catalog_open_id(cpu_id, &catalog));
	OP_TRY(op_catalog_metrics(&catalog, &known));
	op_each(metric, &known.all) {
		if (op_metrics_find(&known, metric->name, metric->pmu) != metric)
			continue;
		op_autovec struct counts counts = { 0 };
		op_scoped(op_bound_metrics_free) struct op_bound_metrics bound = { 0 };
		const struct op_metric_scope scope = { find_event, constant, &counts };
		OP_TRY(op_error_wrap(op_metric_bind(metric, &known, &scope, &bound), "%s",
				     metric->name));
		printf("%s %s %.17g\n", metric->name, metric->pmu ?: "cpu",
		       op_metric_value(bound.all.at, counts.at, SECONDS));
	}
	return NULL;
}

int main(int argc, const char **argv)
{
	return op_error_finish(argc == 2 ? evaluate(argv[1])
					 : op_error_new("usage: evaluate-metrics CPU_ID"));
}
