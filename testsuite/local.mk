# Every test speaks TAP. unit/ is one C program; cli/ drives the programs as a user does.
TEST_EXTENSIONS = .sh
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
SH_LOG_DRIVER = $(LOG_DRIVER)
SH_LOG_COMPILER = timeout -k 10 900 bash
AM_TESTS_ENVIRONMENT = export OP_SRCDIR='$(abs_top_srcdir)' OP_BUILDDIR='$(abs_top_builddir)';

check_PROGRAMS += testsuite/bin/unit
TESTS += testsuite/bin/unit
testsuite_bin_unit_SOURCES = testsuite/unit/harness.c testsuite/unit/harness.h

# The unit tests of pp/, and the tests in cli/, need the report tools.
pp_unit_tests =
cli_tests =
if REPORTS
testsuite_bin_unit_SOURCES += $(pp_unit_tests)
testsuite_bin_unit_LDADD = daemon/libdaemon.a $(BPF_LIBS) $(LIBPP)
TESTS += $(cli_tests)
else
testsuite_bin_unit_LDADD = $(LIBDAEMON)
endif

# Tests compile the programs that they profile, so that the build's flags do not reach them.
EXTRA_DIST += testsuite/cli/lib.bash $(cli_tests)
EXTRA_DIST += testsuite/workloads/ratio.c

testsuite_bin_unit_SOURCES += testsuite/unit/base.c
testsuite_bin_unit_SOURCES += testsuite/unit/legacy.c
cli_tests += testsuite/cli/opevents.sh
EXTRA_DIST += testsuite/data/vendor-events/intel/ONE/events/MadeUp_core.json
EXTRA_DIST += testsuite/data/vendor-events/intel/TWO/events/twinlakes_big_core.json
EXTRA_DIST += testsuite/data/vendor-events/intel/TWO/events/twinlakes_small_core.json
EXTRA_DIST += testsuite/data/vendor-events/intel/mapfile.csv
EXTRA_DIST += testsuite/data/vendor-events/linux/amdmadeup/core.json
EXTRA_DIST += testsuite/data/vendor-events/linux/arm/madeup-a1/core.json
EXTRA_DIST += testsuite/data/vendor-events/linux/common.json
EXTRA_DIST += testsuite/data/vendor-events/linux/mapfile.csv
testsuite_bin_unit_SOURCES += testsuite/unit/unwind.c
testsuite_bin_unit_SOURCES += testsuite/unit/stored.c
testsuite_bin_unit_SOURCES += testsuite/unit/stored.h
testsuite_bin_unit_SOURCES += testsuite/unit/binary.c
testsuite_bin_unit_SOURCES += testsuite/unit/find.c
testsuite_bin_unit_SOURCES += testsuite/unit/jit.c
testsuite_bin_unit_SOURCES += testsuite/unit/kallsyms.c
testsuite_bin_unit_SOURCES += testsuite/unit/modules.c
testsuite_bin_unit_SOURCES += testsuite/unit/made-up-elf.c
testsuite_bin_unit_SOURCES += testsuite/unit/made-up-elf.h
testsuite_bin_unit_SOURCES += testsuite/unit/store.c
testsuite_bin_unit_SOURCES += testsuite/unit/stored_stream.c
testsuite_bin_unit_SOURCES += testsuite/unit/stored_backlog.c
testsuite_bin_unit_SOURCES += testsuite/unit/stored_folder.c
testsuite_bin_unit_SOURCES += testsuite/unit/stored_follow.c
testsuite_bin_unit_SOURCES += testsuite/unit/stored_format.c
EXTRA_DIST += testsuite/data/format-1.stream testsuite/data/format-1.1.stream
cli_tests += testsuite/cli/event-tables.sh
cli_tests += testsuite/cli/vendor-lists.sh
EXTRA_DIST += testsuite/data/vendor-events/pmu-events
EXTRA_DIST += testsuite/tools/check-encodings.py testsuite/tools/check-oprofile-specs.py
EXTRA_DIST += testsuite/tools/check-metrics.py testsuite/tools/vendor_lists.py
check_PROGRAMS += testsuite/bin/evaluate-metrics
testsuite_bin_evaluate_metrics_SOURCES = testsuite/tools/evaluate-metrics.c
cli_tests += testsuite/cli/tracepoints.sh
EXTRA_DIST += testsuite/cli/opreport.bash testsuite/data/opreport/shop.txt
check_PROGRAMS += testsuite/bin/make-profile
testsuite_bin_make_profile_SOURCES = testsuite/tools/make-profile.c
pp_unit_tests += testsuite/unit/spec.c
cli_tests += testsuite/cli/legacy-corpus.sh testsuite/cli/opreport-clients.sh
cli_tests += testsuite/cli/opreport-totals.sh testsuite/cli/opreport.sh
EXTRA_DIST += testsuite/page/browser.js
EXTRA_DIST += testsuite/page/page.js
EXTRA_DIST += testsuite/page/run.js
EXTRA_DIST += testsuite/page/tests.js
EXTRA_DIST += testsuite/tools/from-folded.awk
EXTRA_DIST += testsuite/cli/stacks.bash
EXTRA_DIST += testsuite/workloads/stacks.c
EXTRA_DIST += testsuite/workloads/stacks.go
EXTRA_DIST += testsuite/workloads/untabled.c
EXTRA_DIST += testsuite/workloads/three.c
EXTRA_DIST += testsuite/workloads/feedback.c
EXTRA_DIST += testsuite/workloads/waits.c
EXTRA_DIST += testsuite/cli/wall.bash
cli_tests += testsuite/cli/compare.sh
cli_tests += testsuite/cli/opreport-filters.sh
cli_tests += testsuite/cli/opreport-tree.sh
cli_tests += testsuite/cli/compilers.sh
pp_unit_tests += testsuite/unit/shortcuts.c
cli_tests += testsuite/cli/exports.sh
cli_tests += testsuite/cli/fleet.sh
cli_tests += testsuite/cli/html.sh
cli_tests += testsuite/cli/page.sh
cli_tests += testsuite/cli/names-jit.sh
cli_tests += testsuite/cli/neighbours.sh
EXTRA_DIST += testsuite/workloads/slowfs.c
cli_tests += testsuite/cli/names-mappings.sh
cli_tests += testsuite/cli/names-tasks.sh
cli_tests += testsuite/cli/names.sh
cli_tests += testsuite/cli/samplers.sh
cli_tests += testsuite/cli/stacks-go.sh
cli_tests += testsuite/cli/stacks-untabled.sh
cli_tests += testsuite/cli/wall.sh
cli_tests += testsuite/cli/stacks.sh
cli_tests += testsuite/cli/operf-targets.sh
cli_tests += testsuite/cli/operf.sh
cli_tests += testsuite/cli/privacy.sh
cli_tests += testsuite/cli/structure.sh
cli_tests += testsuite/cli/perf-corpus.sh

EXTRA_DIST += testsuite/bench/measure.c testsuite/bench/mix testsuite/bench/run
EXTRA_DIST += testsuite/bench/depth.c
EXTRA_DIST += testsuite/bench/page-load testsuite/bench/postgres
EXTRA_DIST += testsuite/bench/slowdown.py
EXTRA_DIST += testsuite/bench/python testsuite/bench/soak
EXTRA_DIST += testsuite/bench/whole-stacks
.PHONY: bench
bench: all testsuite/bin/captures$(EXEEXT) testsuite/bin/constructed$(EXEEXT)
bench: testsuite/bin/month$(EXEEXT) testsuite/bin/rings$(EXEEXT)
	OP_BINDIR='$(abs_top_builddir)/bin' $(top_srcdir)/testsuite/bench/run $(PARTS)
EXTRA_DIST += testsuite/cli/opcontrol.bash
cli_tests += testsuite/cli/opcontrol-settings.sh
testsuite_bin_unit_SOURCES += testsuite/unit/control.c utils/opcontrol/settings.c
EXTRA_DIST += testsuite/cli/names.bash
EXTRA_DIST += testsuite/workloads/Spin.java
EXTRA_DIST += testsuite/workloads/agent-calls.c
EXTRA_DIST += testsuite/workloads/calls.c
EXTRA_DIST += testsuite/workloads/clock.c
EXTRA_DIST += testsuite/workloads/lifecycle.c
EXTRA_DIST += testsuite/workloads/mappings.c
EXTRA_DIST += testsuite/workloads/toyjit.c
testsuite_bin_unit_SOURCES += testsuite/unit/recording.c
testsuite_bin_unit_SOURCES += testsuite/unit/recording.h
testsuite_bin_unit_SOURCES += testsuite/unit/record.c
testsuite_bin_unit_SOURCES += testsuite/unit/recorder.c
testsuite_bin_unit_SOURCES += testsuite/unit/wall.c
testsuite_bin_unit_SOURCES += testsuite/unit/cfi.c
testsuite_bin_unit_SOURCES += testsuite/unit/infer.c
testsuite_bin_unit_SOURCES += testsuite/unit/child.c
testsuite_bin_unit_SOURCES += testsuite/unit/event-files.c
testsuite_bin_unit_SOURCES += testsuite/unit/event-ibs.c
testsuite_bin_unit_SOURCES += testsuite/unit/event-plan.c
testsuite_bin_unit_SOURCES += testsuite/unit/metrics.c
cli_tests += testsuite/cli/counters.sh
EXTRA_DIST += testsuite/tools/mock-pmu.c
cli_tests += testsuite/cli/ocount.sh
cli_tests += testsuite/cli/ophelp.sh
testsuite_bin_unit_SOURCES += testsuite/unit/ocount.c utils/ocount/report.c

pp_unit_tests += testsuite/unit/fuzz.c testsuite/fuzz/targets.c testsuite/fuzz/targets.h
pp_unit_tests += testsuite/fuzz/runtimes.c
testsuite_bin_unit_SOURCES += testsuite/unit/made-up-process.c
testsuite_bin_unit_SOURCES += testsuite/unit/made-up-process.h
testsuite_bin_unit_SOURCES += testsuite/unit/python.c
cli_tests += testsuite/cli/languages.sh
EXTRA_DIST += testsuite/workloads/Chain.java testsuite/workloads/Unload.java testsuite/workloads/split.py
EXTRA_DIST += testsuite/tools/check-java-calls.py testsuite/languages/run
.PHONY: check-languages
check-languages: all
	OP_BUILDDIR='$(abs_top_builddir)' $(top_srcdir)/testsuite/languages/run
EXTRA_PROGRAMS = testsuite/bin/captures testsuite/bin/fuzz testsuite/bin/month testsuite/bin/rings
EXTRA_PROGRAMS += testsuite/bin/constructed
CLEANFILES += $(EXTRA_PROGRAMS)
testsuite_bin_captures_SOURCES = testsuite/bench/captures.c
testsuite_bin_captures_LDADD = $(LIBDAEMON)
testsuite_bin_constructed_SOURCES = testsuite/bench/constructed.c
testsuite_bin_constructed_LDADD = $(LIBOP)
testsuite_bin_month_SOURCES = testsuite/bench/month.c
testsuite_bin_month_LDADD = $(LIBOP)
testsuite_bin_rings_SOURCES = testsuite/bench/rings.c
testsuite_bin_rings_LDADD = $(LIBDAEMON)
testsuite_bin_fuzz_SOURCES = testsuite/fuzz/main.c testsuite/fuzz/targets.c
testsuite_bin_fuzz_SOURCES += testsuite/fuzz/runtimes.c testsuite/unit/made-up-process.c
testsuite_bin_fuzz_LDFLAGS = -Xcompiler -fsanitize=fuzzer
testsuite_bin_fuzz_LDADD = $(LIBPP)
EXTRA_DIST += testsuite/fuzz/run testsuite/fuzz/seeds testsuite/fuzz/two-functions.c
cli_tests += testsuite/cli/manual.sh testsuite/cli/service.sh
testsuite_bin_unit_SOURCES += testsuite/unit/daemon.c
testsuite_bin_unit_SOURCES += testsuite/unit/host.c
testsuite_bin_unit_SOURCES += testsuite/unit/hotspot.c
testsuite_bin_unit_SOURCES += testsuite/unit/pace.c
