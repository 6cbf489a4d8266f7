// The checks of operf: shares of 5:3:2 and whole stacks, by each kind of sample.
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/open.h"
#include "libop/event/trial.h"
#include "libop/session/reader.h"
#include "utils/self-test/check.h"
#include "utils/self-test/workloads.h"

#define LEAST_SAMPLES 100
#define LEAST_WHOLE 98 // Percent.

static const struct sampling_check {
	const char *subject;
	const char *specs[4]; // The first that this machine can sample is used.
	bool stacks, precise;
} checks[] = {
	{ "5:3:2", { "default" } },
	{ "stacks", { "default" }, .stacks = true },
	{ "precise samples",
	  { "br_inst_retired:2000003:all_branches_pebs:0:1", "inst_retired:2000003:any_p_pebs:0:1",
	    "inst_retired:2000003:prec_dist_pebs:0:1" },
	  .stacks = true,
	  .precise = true },
	{ "IBS samples", { "IBS_OP_ALL:1000000:0" }, .stacks = true },
};

/** The samples in the three functions. */
struct split {
	uint64_t in[SPLIT_CALLER], all;
	uint64_t whole; // With the right caller, and no cut above it.
};

static struct op_error *try_spec(const struct sampling_check *check, const char *spec)
{
	op_scoped(op_plan_free) struct op_plan plan = { 0 };
	struct op_error *err = plan_event(spec, false, &plan);
	if (err || (check->precise && !plan.counters.at->attr.precise_ip)) {
		if (op_streq(spec, "default"))
			return err;
		op_error_free(err);
		return op_error_new("this machine has no such event");
	}
	const struct op_planned_counter *counter = plan.counters.at;
	int errnum = op_trial_run(counter, 1);
	// Where IBS is not for a task, operf samples whole CPUs.
	if (!errnum || (counter->ibs && errnum == EINVAL && geteuid() == 0))
		return NULL;
	return op_event_open_error(errnum, plan.events.at->name, &counter->attr, 0);
}

static struct op_error *choose_spec(const struct sampling_check *check, const char **ret)
{
	struct op_error *err = NULL;
	for (const char *const *spec = check->specs; *spec; spec++) {
		op_error_free(err);
		*ret = *spec;
		if (!(err = try_spec(check, *spec)))
			break;
	}
	return err;
}

static struct op_error *record(const char *spec, bool stacks, struct op_profile *profile)
{
	op_autovec struct op_buffer out = { 0 };
	const char *options[] = { "--stream=-", "-e", spec, stacks ? "--callgraph" : NULL, NULL };
	OP_TRY(run_on_workload("operf", options, "split", &out));

	static const char name[] = "operf's output";
	op_autoclose int fd = memfd_create("profile", MFD_CLOEXEC);
	OP_TRY(op_fd_write(fd, name, out.at, out.len));
	lseek(fd, 0, SEEK_SET);
	op_scoped(op_source_free) struct op_source source = op_source_of(fd, name);
	OP_TRY(op_stream_read(&source, &(struct op_reading){ .profile = profile }));
	return profile->events.len ? NULL : op_error_new("%s has no event", name);
}

static enum split_function function_of(const struct op_profile *profile,
				       const struct op_count *count, uint32_t frame)
{
	const struct op_frame *at = op_profile_frame(profile, frame);
	return at->image == op_profile_task(profile, count->task)->app
		       ? workload_function_at(at->offset)
		       : SPLIT_OTHER;
}

static bool has_right_caller(const struct op_profile *profile, const struct op_count *count)
{
	const struct op_frame *leaf = op_profile_frame(profile, count->stack);
	return op_frame_has_caller(leaf) &&
	       function_of(profile, count, leaf->caller) == SPLIT_CALLER;
}

static struct split add_up(const struct op_profile *profile)
{
	struct split split = { 0 };
	op_autofree bool *truncated = op_profile_find_truncated(profile);
	op_each(count, &profile->counts) {
		enum split_function function = function_of(profile, count, count->stack);
		if (function >= SPLIT_CALLER)
			continue;
		split.in[function] += count->samples;
		split.all += count->samples;
		if (!truncated[count->stack] && has_right_caller(profile, count))
			split.whole += count->samples;
	}
	return split;
}

static void judge(const struct sampling_check *check, const struct op_profile *profile,
		  struct findings *findings)
{
	static const double expected[] = { 50, 30, 20 };
	struct split split = add_up(profile);
	double all = (double)OP_MAX(split.all, 1);
	double margin = 2 + 150 / sqrt(all); // Points: two, and three standard deviations.
	bool right = split.all >= LEAST_SAMPLES;

	const struct op_event *event = op_profile_event(profile, 0);
	op_autovec struct op_buffer text = { 0 };
	op_buffer_printf(&text,
			 "%" PRIu64 " samples of %s:%" PRIu64 ", %" PRIu64 " lost:", split.all,
			 event->name, event->count, op_profile_tally(profile, 0)->lost);
	for (size_t i = 0; i < OP_ARRAY_LEN(expected); i++) {
		double share = 100 * (double)split.in[i] / all;
		op_buffer_printf(&text, " %.1f%%", share);
		right &= fabs(share - expected[i]) <= margin;
	}
	if (check->stacks) {
		double whole = 100 * (double)split.whole / all;
		op_buffer_printf(&text, "; %.1f%% of stacks right", whole);
		right &= whole >= LEAST_WHOLE;
	}
	findings_add(findings, check->subject, right ? VERDICT_OK : VERDICT_FAILED, "%s",
		     op_buffer_text(&text));
}

static void run_check(const struct sampling_check *check, struct findings *findings)
{
	const char *spec = NULL;
	op_scoped(op_profile_free) struct op_profile profile = { 0 };
	struct op_error *err = choose_spec(check, &spec);
	if (err)
		findings_add_error(findings, check->subject, VERDICT_SKIPPED, err);
	else if ((err = record(spec, check->stacks, &profile)))
		findings_add_error(findings, check->subject, VERDICT_FAILED, err);
	else
		judge(check, &profile, findings);
}

void check_sampling(struct findings *findings)
{
	for (size_t i = 0; i < OP_ARRAY_LEN(checks); i++)
		run_check(&checks[i], findings);
}
