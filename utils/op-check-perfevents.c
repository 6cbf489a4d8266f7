// op-check-perfevents: exit with the errno of an attempt to count cycles.
#include <stdio.h>

#include "libop/base/options.h"
#include "libop/base/text.h"
#include "libop/event/machine.h"

#define EXIT_USAGE 255

static const char help[] = "Usage: op-check-perfevents [OPTION...]\n"
			   "Exit with 0 if hardware counters can be used, else with the errno.\n"
			   "  -v, --verbose     say what the kernel answered\n"
			   "  -h, --help        show this help\n"
			   "      --version     show the version\n";

// Not the usual options: here -v is not the version, and a status of 1 would read as EPERM.
int main(int argc, const char **argv)
{
	bool verbose = false;
	for (int i = 1; i < argc; i++) {
		if (op_streq(argv[i], "-h") || op_streq(argv[i], "--help")) {
			fputs(help, stdout);
			return 0;
		}
		if (op_streq(argv[i], "--version")) {
			op_print_version(argv[0]);
			return 0;
		}
		if (!op_streq(argv[i], "-v") && !op_streq(argv[i], "--verbose")) {
			struct op_error *err = op_error_new("%s: unknown option", argv[i]);
			return op_error_finish(op_error_status(err, EXIT_USAGE));
		}
		verbose = true;
	}
	int errnum = op_machine_host()->probe();
	if (verbose)
		fprintf(stderr, "perf_event_open syscall returned %s\n", strerror(errnum));
	return errnum;
}
