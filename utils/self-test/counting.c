// The checks of ocount: counts of instructions, branches and misses, and of counters that take
// turns.
#include <inttypes.h>
#include <stdio.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/open.h"
#include "libop/event/trial.h"
#include "utils/self-test/check.h"
#include "utils/self-test/workloads.h"

// More than any core has counters.
#define COMPETITORS 40

static const struct counting_check {
	const char *subject, *event, *workload;
	double expected, low, high; // The bounds are multiples of what is expected.
	bool multiplexed;
} checks[] = {
	// Starting the program adds a little to each.
	{ "instructions", "instructions", "loop", 2.0 * LOOP_ROUNDS, 0.99, 1.03 },
	{ "branches", "branches", "loop", LOOP_ROUNDS, 0.99, 1.03 },
	{ "branch misses", "branch-misses", "guesses", RANDOM_BRANCHES / 2.0, 0.9, 1.2 },
	// Some cores also count the misses of page-table walks and of prefetches.
	{ "cache misses", "L1-dcache-load-misses", "chase", CHASED_LOADS, 0.8, 4 },
	{ "multiplexing", "instructions", "loop", 2.0 * LOOP_ROUNDS, 0.85, 1.15, true },
};

struct descriptors OP_VEC(int);

static void close_all(struct descriptors *fds)
{
	op_each(fd, fds)
		op_close(fd);
	op_vec_free(fds);
}

// Our children inherit these, so that ocount's event must take turns with them.
static void occupy_counters(const struct op_plan *plan, struct descriptors *fds)
{
	for (int i = 0; i < COMPETITORS; i++) {
		op_each(counter, &plan->counters) {
			struct perf_event_attr attr = counter->attr;
			attr.inherit = true;
			op_vec_push(fds, op_event_open(&attr, 0, -1, -1, 0));
		}
	}
}

static struct op_error *plan_and_try(const struct counting_check *check, const char *spec,
				     struct op_plan *plan)
{
	if (op_streq(check->workload, "loop") && !workload_has_loop())
		return op_error_new("the workload is not written for this architecture");
	OP_TRY(plan_event(spec, true, plan));
	int errnum = op_trial_run(plan->counters.at, 1);
	if (op_event_is_unsupported(errnum))
		return op_error_new("this machine cannot count %s", check->event);
	return errnum ? op_event_open_error(errnum, check->event, &plan->counters.at->attr, 0)
		      : NULL;
}

// ocount's line is LABEL,COUNT,PERCENT.
static struct op_error *count(const struct counting_check *check, const char *spec, uint64_t *value,
			      double *percent)
{
	op_autovec struct op_buffer out = { 0 };
	OP_TRY(run_on_workload("ocount", (const char *[]){ "--brief-format", "-e", spec, NULL },
			       check->workload, &out));
	char *rest = strstr(op_buffer_text(&out), check->event);
	strsep(&rest, ",");
	const char *digits = strsep(&rest, ",");
	if (!rest || !op_parse_u64(digits, 10, value))
		return op_error_new("ocount printed no count");
	*percent = strtod(rest, NULL);
	return NULL;
}

static void run_check(const struct counting_check *check, struct findings *findings)
{
	op_autofree char *spec = op_format("%s:0:0:1", check->event);
	op_scoped(op_plan_free) struct op_plan plan = { 0 };
	struct op_error *err = plan_and_try(check, spec, &plan);
	if (err) {
		findings_add_error(findings, check->subject, VERDICT_SKIPPED, err);
		return;
	}
	op_scoped(close_all) struct descriptors competitors = { 0 };
	if (check->multiplexed)
		occupy_counters(&plan, &competitors);
	uint64_t value = 0;
	double percent = 0;
	if ((err = count(check, spec, &value, &percent))) {
		findings_add_error(findings, check->subject, VERDICT_FAILED, err);
		return;
	}
	if (check->multiplexed && percent >= 100) {
		findings_add(findings, check->subject, VERDICT_SKIPPED,
			     "%d more events did not make the counters take turns", COMPETITORS);
		return;
	}
	double ratio = (double)value / check->expected;
	findings_add(findings, check->subject,
		     ratio >= check->low && ratio <= check->high ? VERDICT_OK : VERDICT_FAILED,
		     "%" PRIu64 " %s in %.0f%% of the time: %.3f of %.0f (%g to %g)", value,
		     check->event, percent, ratio, check->expected, check->low, check->high);
}

void check_counting(struct findings *findings)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(checks); i++)
		run_check(&checks[i], findings);
}
