// Reading, checking and writing the lines of a metrics file.
#include "libop/event/metrics.h"

#include <ctype.h>
#include <math.h>

#include "libop/base/text.h"
#include "libop/event/formula.h"
#include "libop/event/parse.h"

static const char *const grouping_names[] = {
	[OP_GROUPING_ALWAYS] = "always",
	[OP_GROUPING_NEVER] = "never",
	[OP_GROUPING_WITHOUT_WATCHDOG] = "without_watchdog",
	[OP_GROUPING_WITHOUT_SMT] = "without_smt",
};

// Groups that the vendors spell differently: AMD's pipeline levels are top-down's.
static const struct {
	const char *asked, *also;
} group_synonyms[] = {
	{ "TopdownL1", "PipelineL1" },
	{ "TopdownL1", "Topdown_L1" },
	{ "TopdownL2", "PipelineL2" },
};

struct reader {
	struct op_table_parser parser; // First, so that the parser's hook can find the rest.
	struct op_metrics *metrics;
	size_t first; // The first of the metrics that this reader adds.
	enum {
		NO_METRIC,
		GOOD_METRIC,
		BAD_METRIC // Its first line had a fault, so its others are passed over.
	} state;
};

static bool parse_grouping(struct op_table_parser *p, const char *text, enum op_grouping *ret)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(grouping_names); i++) {
		if (!text || op_streq(text, grouping_names[i])) {
			*ret = (enum op_grouping)i;
			return true;
		}
	}
	return op_parser_fault(
		p, "grouping must be always, never, without_watchdog or without_smt, not '%s'",
		text);
}

static bool parse_heading(struct reader *r, char *line)
{
	enum {
		NAME,
		GROUPS,
		PMU,
		GROUPING,
		TAGS
	};
	static const char *const tags[TAGS + 1] = { "name", "groups", "pmu", "grouping" };
	struct op_table_parser *p = &r->parser;
	char *values[TAGS] = { 0 };
	for (char *item; (item = op_text_word(&line)) && !op_streq(item, ":");)
		if (!op_parser_tag(p, item, tags, values))
			return false;
	if (!values[NAME])
		return op_parser_fault(p, "the metric has no name");
	if (strpbrk(values[NAME], ",="))
		return op_parser_fault(p, "the name '%s' has a ',' or a '='", values[NAME]);
	struct op_pool *pool = &r->metrics->pool;
	struct op_metric metric = {
		.name = op_pool_intern(pool, values[NAME]),
		.description = op_pool_intern(pool, line ? op_text_trim(line) : ""),
		.groups = op_pool_intern(pool, values[GROUPS]),
		.pmu = op_pool_intern(pool, values[PMU]),
		.unit = "",
		.scale = 1,
		.file = op_pool_intern(pool, p->file),
		.line = p->line,
	};
	if (!parse_grouping(p, values[GROUPING], &metric.grouping))
		return false;
	op_vec_push(&r->metrics->all, metric);
	return true;
}

static void parse_formula(struct reader *r, struct op_metric *metric, const char *text)
{
	if (metric->formula) {
		op_parser_fault(&r->parser, "metric %s has a second formula", metric->name);
		return;
	}
	metric->formula = op_pool_intern(&r->metrics->pool, text);
	if (!r->parser.faults)
		return;
	op_autovec struct op_formula formula = { 0 };
	op_auto(op_error) err = op_formula_parse(text, &r->metrics->pool, &formula);
	if (err)
		op_parser_fault(&r->parser, "%s", op_error_message(err));
}

// A factor, then what the product is in: "100%", "1e-6MB/s". Either may be absent.
static void parse_unit(struct reader *r, struct op_metric *metric, char *text)
{
	double scale = metric->scale;
	if (isdigit((unsigned char)*text) || *text == '.')
		scale = strtod(text, &text);
	if (!isfinite(scale) || scale == 0)
		op_parser_fault(&r->parser, "the unit's factor must be a number above 0");
	else
		metric->scale = scale;
	metric->unit = op_pool_intern(&r->metrics->pool, op_text_trim(text));
}

static void parse_line(struct op_table_parser *p, char *line)
{
	struct reader *r = (struct reader *)p;
	bool formula = op_text_after(line, "formula:");
	if (!formula && !op_text_after(line, "unit:")) {
		r->state = parse_heading(r, line) ? GOOD_METRIC : BAD_METRIC;
		return;
	}
	struct op_metric *metric = r->state == GOOD_METRIC ? op_vec_last(&r->metrics->all) : NULL;
	char *value = op_text_trim(strchr(line, ':') + 1);
	if (r->state == NO_METRIC || (metric && !op_streq(metric->file, p->file)))
		op_parser_fault(p, "this line belongs after a metric's name: line");
	else if (metric && formula)
		parse_formula(r, metric, value);
	else if (metric)
		parse_unit(r, metric, value);
}

static struct op_error *finish(struct reader *r)
{
	struct op_table_parser *p = &r->parser;
	for (size_t i = r->first; i < r->metrics->all.len; i++) {
		struct op_metric *metric = &r->metrics->all.at[i];
		if (metric->formula)
			continue;
		metric->formula = "NaN";
		p->file = metric->file;
		p->line = metric->line;
		op_parser_fault(p, "metric %s has no formula", metric->name);
	}
	return p->error;
}

static struct op_error *load(struct reader *r, const struct op_strings *roots, const char *cpu_type)
{
	r->first = r->metrics->all.len;
	r->parser.parse_line = parse_line;
	op_parser_read_optional(&r->parser, roots, cpu_type, "metrics");
	return finish(r);
}

struct op_error *op_metrics_load(const struct op_strings *roots, const char *cpu_type,
				 struct op_metrics *metrics)
{
	op_scoped(op_event_table_free) struct op_event_table file_names = { 0 };
	return load(&(struct reader){ { &file_names }, metrics }, roots, cpu_type);
}

struct op_error *op_metrics_parse(const char *text, const char *name, struct op_metrics *metrics)
{
	struct reader r = { { .file = name }, metrics, metrics->all.len };
	op_autofree char *copy = op_strdup(text);
	struct op_lines lines = op_lines_of(copy);
	for (char *line; !r.parser.error && (line = op_lines_next(&lines));) {
		r.parser.line = lines.number;
		line = op_text_trim(line);
		if (*line && *line != '#')
			parse_line(&r.parser, line);
	}
	return finish(&r);
}

enum visit {
	UNVISITED,
	BEING_VISITED,
	VISITED
};

// A depth-first search: a metric that is reached again while it is being visited uses itself.
static void find_cycles(struct reader *r, const struct op_metric *metric, enum visit *visits,
			unsigned depth)
{
	enum visit *own = &visits[metric - r->metrics->all.at];
	r->parser.file = metric->file;
	r->parser.line = metric->line;
	if (*own == BEING_VISITED)
		op_parser_fault(&r->parser, "metric %s is defined by itself", metric->name);
	if (*own != UNVISITED || depth > OP_METRIC_MAX_DEPTH)
		return;
	*own = BEING_VISITED;
	op_autovec struct op_formula formula = { 0 };
	op_error_free(op_formula_parse(metric->formula, &r->metrics->pool, &formula));
	op_each(node, &formula) {
		const struct op_metric *used =
			node->kind == OP_FORMULA_NAME
				? op_metrics_find(r->metrics, node->name, metric->pmu)
				: NULL;
		if (used && used != metric) // Its own name means the event.
			find_cycles(r, used, visits, depth + 1);
	}
	*own = VISITED;
}

void op_metrics_lint(const struct op_strings *roots, const char *cpu_type,
		     struct op_strings *faults)
{
	op_scoped(op_event_table_free) struct op_event_table file_names = { 0 };
	op_scoped(op_metrics_free) struct op_metrics metrics = { 0 };
	struct reader r = { { &file_names, .faults = faults }, &metrics };
	op_error_free(load(&r, roots, cpu_type));
	op_autofree enum visit *visits = op_calloc(metrics.all.len + 1, sizeof(*visits));
	op_each(metric, &metrics.all) {
		const struct op_metric *first =
			op_metrics_find(&metrics, metric->name, metric->pmu);
		r.parser.file = metric->file;
		r.parser.line = metric->line;
		if (first != metric && op_streq(first->file, metric->file))
			op_parser_fault(&r.parser, "metric %s was already defined in line %u",
					metric->name, first->line);
		find_cycles(&r, metric, visits, 0);
	}
}

void op_metrics_free(struct op_metrics *metrics)
{
	op_vec_free(&metrics->all);
	op_pool_free(&metrics->pool);
}

const struct op_metric *op_metrics_find(const struct op_metrics *metrics, const char *name,
					const char *pmu)
{
	const struct op_metric *general = NULL;
	op_each(metric, &metrics->all) {
		if (strcasecmp(metric->name, name) != 0)
			continue;
		if (op_streq(metric->pmu, pmu))
			return metric;
		if (!metric->pmu && !general)
			general = metric;
	}
	return general;
}

static bool list_has(const char *list, const char *item)
{
	size_t length = strlen(item);
	for (const char *at = list; at; at = strchr(at, ',')) {
		at += *at == ',';
		if (strncasecmp(at, item, length) == 0 && (!at[length] || at[length] == ','))
			return true;
	}
	return false;
}

bool op_metric_in_group(const struct op_metric *metric, const char *group)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(group_synonyms); i++)
		if (strcasecmp(group, group_synonyms[i].asked) == 0 &&
		    list_has(metric->groups, group_synonyms[i].also))
			return true;
	return list_has(metric->groups, group);
}

void op_metric_format(const struct op_metric *metric, struct op_buffer *out)
{
	op_buffer_printf(out, "name:%s", metric->name);
	if (metric->groups)
		op_buffer_printf(out, " groups:%s", metric->groups);
	if (metric->pmu)
		op_buffer_printf(out, " pmu:%s", metric->pmu);
	op_buffer_printf(out, "\n\tformula: %s\n", metric->formula);
	if (metric->scale != 1 || *metric->unit)
		op_buffer_printf(out, "\tunit: %.17g %s\n", metric->scale, metric->unit);
}
