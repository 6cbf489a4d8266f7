// The self-test's page: the machine, and a line for each check.
#include "utils/self-test/page.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "utils/self-test/check.h"

static void print_fact(const char *name, const char *value)
{
	op_autofree char *text = op_text_printable(value ?: "unknown", "");
	printf("%-28s%s\n", name, text);
}

static void print_processor(void)
{
	op_scoped(op_catalog_free) struct op_catalog catalog = { 0 };
	op_auto(op_error) err = op_catalog_open(op_machine_host(), NULL, &catalog);
	if (err) {
		print_fact("Event table", op_error_message(err));
		return;
	}
	print_fact("Processor", catalog.cpu_id);
	print_fact("Event table", catalog.type.name);
	op_each(pmu, &catalog.cores) {
		op_autofree char *model = op_pmu_read(pmu, "caps", "pmu_name");
		op_autofree char *precision = op_pmu_read(pmu, "caps", "max_precise");
		op_autofree char *text = op_format("%s (%s), precision %s", pmu->name,
						   model ?: "no model", precision ?: "0");
		if (pmu->dir)
			print_fact("PMU", text);
	}
}

static void print_machine(void)
{
	static const char *const settings[] = { "perf_event_paranoid", "perf_event_max_sample_rate",
						"nmi_watchdog" };
	struct utsname system = { 0 };
	uname(&system);
	print_fact("Linux", system.release);
	print_fact("Architecture", system.machine);
	print_processor();
	int errnum = op_machine_host()->probe();
	print_fact("Hardware counters", !errnum ? "yes"
					: op_machine_has_counters(op_machine_host())
						? strerror(errnum)
						: "none");
	print_fact("Run as root", geteuid() == 0 ? "yes" : "no");
	for (size_t i = 0; i < OP_ARRAY_LEN(settings); i++) {
		op_autofree char *path = op_path_join("/proc/sys/kernel", settings[i]);
		op_autofree char *value = op_file_line(path);
		print_fact(settings[i], value);
	}
}

struct op_error *self_test_print_page(void)
{
	static const char *const words[] = {
		[VERDICT_SKIPPED] = "skipped", [VERDICT_OK] = "ok", [VERDICT_FAILED] = "FAILED"
	};
	// All checks come first, so that the other programs' messages do not break up the page.
	op_scoped(findings_free) struct findings findings = { 0 };
	check_counting(&findings);
	check_sampling(&findings);

	printf("Self-test of " PACKAGE_STRING "\n\n");
	print_machine();
	putchar('\n');
	size_t counts[OP_ARRAY_LEN(words)] = { 0 };
	op_each(finding, &findings) {
		printf("%-8s %-16s %s\n", words[finding->verdict], finding->subject, finding->text);
		counts[finding->verdict]++;
	}
	printf("\n%zu ok, %zu failed, %zu skipped\n", counts[VERDICT_OK], counts[VERDICT_FAILED],
	       counts[VERDICT_SKIPPED]);
	if (counts[VERDICT_FAILED])
		return op_error_hint(op_error_new("the self-test failed"),
				     "Run it again on an idle machine. If it still fails, put its "
				     "page in a bug report.");
	return counts[VERDICT_OK] ? NULL : op_error_new("no check of the self-test could run");
}
