// Formulas, metrics files, and binding them to made-up events.
#include <math.h>

#include "libop/event/bind.h"
#include "testsuite/unit/harness.h"

static const char *const names[] = {
	"A", "B", "ZERO", "cpu/X.Y,cmask=1/:k", "cycles", "instructions", "cache-misses", "4K_PAGES"
};
static double counts[] = { 12, 5, 0, 7, 200, 300, 50, 9 };
static struct op_metrics known;
static struct op_bound_metrics bound;

static struct op_error *find_event(OP_UNUSED void *context, struct op_metric_input *input)
{
	input->sources = 4;
	for (input->event = 0; input->event < OP_ARRAY_LEN(names); input->event++)
		if (op_streq(names[input->event], input->name))
			return NULL;
	return op_error_new("no event %s", input->name);
}

static struct op_error *constant(OP_UNUSED void *context, const char *name, double *ret)
{
	*ret = op_streq(name, "smt_on") || op_streq(name, "cpu_is:0x410fd493");
	return op_streq(name, "unknown") ? op_error_new("no constant") : NULL;
}

static struct op_error *bind(const char *file, const char *list)
{
	op_metrics_free(&known);
	op_bound_metrics_free(&bound);
	known = (struct op_metrics){ 0 };
	bound = (struct op_bound_metrics){ 0 };
	OP_TRY(op_metrics_parse(file, "metrics", &known));
	op_metrics_add_builtin(&known, false);
	const struct op_strings lists = { (char *[]){ (char *)list }, 1 };
	return op_metrics_bind(&lists, &known, &(struct op_metric_scope){ find_event, constant },
			       &bound);
}

static const char *results(void)
{
	const char *text = "";
	op_each(metric, &bound.all)
		text = test_format("%s%s%s=%g%s", text, *text ? " " : "", metric->name,
				   op_metric_value(metric, counts, 2), metric->unit);
	return text;
}

static const char *value_of(const char *formula)
{
	EXPECT_OK(bind("", test_format("x=%s", formula)));
	return results() + 2;
}

TEST(formulas_follow_the_vendors_syntax)
{
	static const char *const cases[][2] = {
		{ "A - B - 1", "6" },
		{ "A-B*2", "2" },
		{ "A / 2 / 3", "2" },
		{ "-A % B + 1e1 + .5 + 25e-1", "11" },
		{ "1 | 1 ^ 1", "1" },
		{ "1 ^ 1 & 0", "1" },
		{ "A > B + 6 & B < A", "1" },
		{ "min(A, B) + max(A, (B))", "17" },
		{ "A if B > A else B if ZERO else 3", "3" },
		{ "A / ZERO", "nan" },
		{ "max(A / ZERO, 0)", "nan" },
		{ "A % ZERO", "nan" },
		{ "d_ratio(A, ZERO)", "0" },
		{ "cpu@X.Y\\,cmask\\=1@k / cpu@X.Y,cmask=1@k", "1" },
		{ "cycles-cache-misses-A", "138" },
		{ "cache\\-misses + 4K_PAGES", "59" },
		{ "A / duration_time * source_count(B)", "24" },
		{ "A if #SMT_on else ABSENT", "12" },
		{ "ABSENT if has_event(ABSENT) else has_event(A)", "1" },
		{ "strcmp_cpuid_str(0x410FD493) + strcmp_cpuid_str(0x410fd490)", "1" },
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(cases); i++)
		EXPECT_STR(test_format("%s = %s", cases[i][0], value_of(cases[i][0])),
			   test_format("%s = %s", cases[i][0], cases[i][1]));
}

TEST(a_bad_formula_says_what_was_expected_and_where)
{
	EXPECT_ERROR(bind("", "x=A +"), "metric x: expected a number, a name or '(' at the end");
	EXPECT_ERROR(bind("", "x=(A"), "expected ')'");
	EXPECT_ERROR(bind("", "x=A B"), "expected an operator at 'B'");
	EXPECT_ERROR(bind("", "x=A if B"), "expected 'else'");
	EXPECT_ERROR(bind("", "x=sqrt(A)"), "no function 'sqrt'");
	EXPECT_ERROR(bind("", "x=cpu@A"), "the second '@'");
	EXPECT_ERROR(bind("", "x y=A"), "'x y' is no name");
	EXPECT_ERROR(bind("", "x=A,X=B"), "X is defined twice");
	EXPECT_ERROR(bind("", "x=y,y=x"), "x is defined by itself");
	EXPECT_ERROR(bind("", "x=#unknown"), "metric x cannot be had here: no constant");
	EXPECT_ERROR(bind("", " , "), "expected names");
	EXPECT_ERROR(bind("", "ipcc"), "Did you mean ipc");
	char deep[5000] = "x=";
	memset(deep + 2, '(', sizeof(deep) - 3);
	EXPECT_ERROR(bind("", deep), "nests more than");
}

// Writes a random formula with no more parentheses than precedence needs, and returns its value.
static double make_formula(struct op_buffer *text, unsigned depth, int least_precedence)
{
	if (!depth || !test_random_below(4)) {
		size_t event = test_random_below(2);
		op_buffer_printf(text, "%s", names[event]);
		return counts[event];
	}
	char sign = "<+-*/"[test_random_below(5)];
	int precedence = sign == '<' ? 0 : sign == '+' || sign == '-' ? 1 : 2;
	op_buffer_printf(text, "%s", precedence < least_precedence ? "(" : "");
	double a = make_formula(text, depth - 1, precedence);
	op_buffer_printf(text, test_random_below(2) ? " %c " : "%c", sign);
	double b = make_formula(text, depth - 1, precedence + 1);
	op_buffer_printf(text, "%s", precedence < least_precedence ? ")" : "");
	if (isnan(a) || isnan(b) || (sign == '/' && b == 0))
		return NAN;
	return sign == '<'   ? a < b
	       : sign == '+' ? a + b
	       : sign == '-' ? a - b
	       : sign == '*' ? a * b
			     : a / b;
}

TEST(random_formulas_have_the_value_of_the_tree_that_they_were_written_from)
{
	for (int round = 0; round < 500; round++) {
		op_autovec struct op_buffer text = { 0 };
		double want = make_formula(&text, 6, 0);
		EXPECT_STR(value_of(op_buffer_text(&text)), test_format("%g", want));
	}
}

static const char table[] = "\xef\xbb\xbf# As an editor may save it.\r\n"
			    "name:share groups:Top,PipelineL1 : A of all\r\n"
			    "    formula: A / all\r\n"
			    "    unit: 100% of slots\r\n"
			    "name:all\n\tformula: A + B + 3 * #SMT_on\n\tunit: 1e-3k\n"
			    "name:lacking groups:Top grouping:never\n\tformula: ABSENT\n"
			    "name:IPC\n\tformula: INST_RETIRED / CPU_CYCLES\n"
			    "name:twin pmu:cpu_core\n\tformula: part\n"
			    "name:twin pmu:cpu_atom\n\tformula: part\n"
			    "name:part pmu:cpu_atom\n\tformula: B\n"
			    "name:part pmu:cpu_core\n\tformula: A";

TEST(metrics_are_chosen_by_name_or_group_and_use_each_other_unscaled)
{
	EXPECT_OK(bind(table, "ALL,TopdownL1,share,mine=max(all, 1)"));
	EXPECT_STR(results(), "all=0.02k share=60% of slots mine=20");
	EXPECT_OK(bind(table, "twin"));
	EXPECT_STR(results(), "cpu_core/twin/=12 cpu_atom/twin/=5");
	EXPECT_OK(bind(table, "ipc"));
	EXPECT_STR(results(), "ipc=1.5");
}

TEST(a_group_leaves_out_what_cannot_be_had_and_a_name_is_refused)
{
	EXPECT_OK(bind(table, "top"));
	EXPECT_STR(results(), "share=60% of slots");
	EXPECT_EQ(bound.left_out.len, 1);
	EXPECT_STR(bound.left_out.at[0], "metric lacking cannot be had here: no event ABSENT");
	EXPECT_ERROR(bind(table, "share,lacking"), "no event ABSENT");
	EXPECT_ERROR(bind(table, "ipc=ABSENT"), "no event ABSENT");
}

TEST(the_definitions_that_were_used_stand_alone)
{
	EXPECT_OK(bind(table, "share"));
	const char *stored = test_format("%s", op_buffer_text(&bound.definitions));
	EXPECT_CONTAINS(stored, "name:#smt_on\n\tformula: 1\n");
	EXPECT(!strstr(stored, "twin"));
	EXPECT_OK(bind(test_format("name:#smt_on\nformula: 0\n%s", stored), "Top"));
	EXPECT_STR(results(), "share=70.5882% of slots");
}

TEST(a_constant_that_could_not_be_stored_is_refused)
{
	EXPECT_ERROR(bind("", "x=strcmp_cpuid_str(a\\=b)"), "must be one word");
	EXPECT_ERROR(bind("name:x\nformula: #a\\,b", "x"), "must be one word");
}

TEST(a_metric_that_doubles_its_uses_at_each_level_stays_small)
{
	const char *file = "name:m0\nformula: A\n";
	for (int i = 1; i <= 50; i++)
		file = test_format("%sname:m%d\nformula: m%d + m%d\n", file, i, i - 1, i - 1);
	EXPECT_OK(bind(file, "m50"));
	EXPECT(op_metric_value(bound.all.at, counts, 1) == 12 * 0x1p50);
}

TEST(lint_finds_each_fault_of_a_metrics_file_and_its_includes)
{
	test_write_file(test_tmpdir(), "a/base/metrics", "name:fine\nformula: 1 +\n");
	test_write_file(test_tmpdir(), "a/cpu/metrics",
			"formula: 1\n"
			"name:a colour:red\nformula: 1\n"
			"name:b\n"
			"name:c\nformula: d\nformula: 2\nunit: 0%\n"
			"name:d\nformula: c\n"
			"name:D grouping:always\nformula: 1\n"
			"include:a/base\n");
	const struct op_strings roots = { (char *[]){ (char *)test_tmpdir() }, 1 };
	op_autostrings struct op_strings faults = { 0 };
	op_metrics_lint(&roots, "a/cpu", &faults);
	op_autofree char *all = op_text_join(&faults, "\n");
	static const char *const expected[] = {
		"cpu/metrics:1: this line belongs after",
		"cpu/metrics:2: unknown tag 'colour'",
		"cpu/metrics:4: metric b has no formula",
		"cpu/metrics:5: metric c is defined by itself",
		"cpu/metrics:7: metric c has a second formula",
		"cpu/metrics:8: the unit's factor",
		"cpu/metrics:11: metric D was already defined in line 9",
		"base/metrics:2: expected a number",
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(expected); i++)
		EXPECT_CONTAINS(all, expected[i]);
	EXPECT_EQ(faults.len, OP_ARRAY_LEN(expected));
	EXPECT_ERROR(op_metrics_load(&roots, "a/cpu", &known), "metrics, line 1");
	EXPECT_OK(op_metrics_load(&roots, "a/none", &known));
}
