// What the self-test's checks share: findings, and running the other programs.
#include "utils/self-test/check.h"

#include <stdarg.h>

#include "libop/base/child.h"
#include "libop/base/file.h"
#include "libop/base/install.h"
#include "libop/base/text.h"

#define MAX_OUTPUT ((size_t)64 << 20)

void findings_add(struct findings *findings, const char *subject, enum verdict verdict,
		  const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	op_vec_push(findings, { subject, verdict, op_vformat(format, arguments) });
	va_end(arguments);
}

void findings_add_error(struct findings *findings, const char *subject, enum verdict verdict,
			struct op_error *err)
{
	const char *message = op_error_message(err);
	findings_add(findings, subject, verdict, "%.*s", (int)strcspn(message, "\n"), message);
	op_error_free(err);
}

void findings_free(struct findings *findings)
{
	op_each(finding, findings)
		free(finding->text);
	op_vec_free(findings);
}

struct op_error *run_on_workload(const char *tool, const char *const *options, const char *workload,
				 struct op_buffer *out)
{
	op_autofree char *bin = op_install_dir(OP_INSTALL_BIN);
	op_autostrings struct op_strings argv = { 0 };
	op_vec_push(&argv, op_path_join(bin, tool));
	for (; *options; options++)
		op_vec_push(&argv, op_strdup(*options));
	op_vec_push(&argv, op_path_resolve("/proc/self/exe"));
	op_vec_push(&argv, op_format("--workload=%s", workload));
	op_vec_push(&argv, NULL);
	return op_child_output((const char *const *)argv.at, MAX_OUTPUT, out);
}

static void ignore_warning(void *context OP_UNUSED, const char *message OP_UNUSED)
{
}

struct op_error *plan_event(const char *spec, bool counting, struct op_plan *plan)
{
	op_autostrings struct op_strings specs = { 0 };
	op_vec_push(&specs, op_strdup(spec));
	const struct op_plan_request request = {
		.specs = &specs,
		.event_lists = true,
		.counting = counting,
		.per_task = counting,
		.warnings = &(struct op_warnings){ ignore_warning }, // The tool will give them.
	};
	return op_plan_make(&request, plan);
}
