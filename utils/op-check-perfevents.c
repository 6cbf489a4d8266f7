// op-check-perfevents: exit with the errno of an attempt to count cycles, or run the self-test.
#include <stdio.h>

#include "libop/base/options.h"
#include "libop/base/text.h"
#include "libop/event/machine.h"
#include "utils/self-test/page.h"
#include "utils/self-test/workloads.h"

#define EXIT_USAGE 255

static const char help[] =
	"Usage: op-check-perfevents [OPTION...]\n"
	"Exit with 0 if hardware counters can be used, else with the errno.\n"
	"  -v, --verbose        say what the kernel answered\n"
	"      --self-test      count and sample workloads that have known answers\n"
	"      --workload=NAME  only run one of those workloads\n"
	"  -h, --help           show this help\n"
	"      --version        show the version\n";

// Not the usual options: here -v is not the version, and a status of 1 would read as EPERM.
int main(int argc, const char **argv)
{
	bool verbose = false, self_test = false;
	for (int i = 1; i < argc; i++) {
		if (op_streq(argv[i], "-h") || op_streq(argv[i], "--help")) {
			fputs(help, stdout);
			return 0;
		}
		if (op_streq(argv[i], "--version")) {
			op_print_version(argv[0]);
			return 0;
		}
		const char *workload = op_text_after(argv[i], "--workload=");
		if (workload)
			return op_error_finish(op_error_status(workload_run(workload), EXIT_USAGE));
		if (op_streq(argv[i], "--self-test")) {
			self_test = true;
		} else if (op_streq(argv[i], "-v") || op_streq(argv[i], "--verbose")) {
			verbose = true;
		} else {
			struct op_error *err = op_error_new("%s: unknown option", argv[i]);
			return op_error_finish(op_error_status(err, EXIT_USAGE));
		}
	}
	if (self_test)
		return op_error_finish(self_test_print_page());
	int errnum = op_machine_host()->probe();
	if (verbose)
		fprintf(stderr, "perf_event_open syscall returned %s\n", strerror(errnum));
	return errnum;
}
