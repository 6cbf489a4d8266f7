// The self-test's checks. Each runs ocount or operf on a workload, and judges what comes out.
#pragma once

#include "libop/base/buffer.h"
#include "libop/event/plan.h"

enum verdict {
	VERDICT_SKIPPED, // This machine, or this user, cannot do it.
	VERDICT_OK,
	VERDICT_FAILED,
};

/** A line of the page. */
struct finding {
	const char *subject;
	enum verdict verdict;
	char *text; // Owned.
};

struct findings OP_VEC(struct finding);

/** These append their findings. */
void check_counting(struct findings *findings);
void check_sampling(struct findings *findings);

/* What the checks share. */

OP_PRINTF(4, 5)
void findings_add(struct findings *findings, const char *subject, enum verdict verdict,
		  const char *format, ...);
/** The same with the first line of @err, which is freed. */
void findings_add_error(struct findings *findings, const char *subject, enum verdict verdict,
			struct op_error *err);
void findings_free(struct findings *findings);

/** Run the installed @tool on @workload, and append its output. @options end with NULL. */
OP_CHECKED struct op_error *run_on_workload(const char *tool, const char *const *options,
					    const char *workload, struct op_buffer *out);
/** Plan @spec for this machine, or say why it is not to be had. The caller frees @plan. */
OP_CHECKED struct op_error *plan_event(const char *spec, bool counting, struct op_plan *plan);
