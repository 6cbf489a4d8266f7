# One non-recursive build; each folder lists its own files in local.mk.
# The build tree has the shape of an installation: bin/, libexec/reprofile/, share/oprofile/.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(top_srcdir) \
	-DOP_BINDIR='"$(bindir)"' -DOP_DATADIR='"$(datadir)"' \
	-DOP_PKGLIBEXECDIR='"$(pkglibexecdir)"' -DOP_SYSCONFDIR='"$(sysconfdir)"' \
	$(POPT_CFLAGS) $(ELF_CFLAGS) $(DW_CFLAGS) $(ZSTD_CFLAGS) $(ZLIB_CFLAGS) \
	$(BPF_CFLAGS) $(XML_CFLAGS) $(JSON_CFLAGS) $(LZMA_CFLAGS) $(NCURSES_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARN_CFLAGS)
# A program loads only the libraries that it calls: start-up time is part of every report.
AM_LDFLAGS = -Xcompiler -Wl,--as-needed
ARFLAGS = cr

LIBOP = libop/libop.a $(POPT_LIBS) $(DW_LIBS) $(ELF_LIBS) $(ZSTD_LIBS) $(ZLIB_LIBS) -lm
LIBDAEMON = daemon/libdaemon.a $(BPF_LIBS) $(LIBOP)
LIBPP = pp/libpp.a $(LIBOP) $(BFD_LIBS) $(XML_LIBS) $(JSON_LIBS) $(LZMA_LIBS)
LDADD = $(LIBOP)

bin_PROGRAMS =
bin_SCRIPTS =
pkglibexec_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES = libop/libop.a daemon/libdaemon.a
libop_libop_a_SOURCES =
daemon_libdaemon_a_SOURCES =
dist_doc_DATA =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy COPYING.libpfm4 HACKING.md quickstart
EXTRA_DIST += tools/check-structure
EXTRA_DIST += tools/count-results tools/install-packages tools/lint tools/packages.txt
LINT_CPPFLAGS =
TESTS =

include libop/base/local.mk
include libop/event/local.mk
include libop/image/local.mk
include libop/unwind/local.mk
include libop/runtime/local.mk
include libop/model/local.mk
include libop/codec/local.mk
include libop/session/local.mk
include libop/record/local.mk
include libop/perf/local.mk
include libop/legacy/local.mk
include daemon/local.mk
include daemon/source/local.mk
include daemon/source/bpf/local.mk
include daemon/host/local.mk
include utils/local.mk
include utils/opagent/local.mk
include events/local.mk
include contrib/local.mk
include doc/local.mk
include testsuite/local.mk
include testsuite/compat/local.mk
include testsuite/packages/local.mk
include testsuite/symbolizer/local.mk
include testsuite/vm/local.mk

if REPORTS
noinst_LIBRARIES += pp/libpp.a
pp_libpp_a_SOURCES =
include pp/local.mk
include pp/optop/local.mk
include pp/symbol/local.mk
include pp/query/local.mk
include pp/format/local.mk
include pp/format/legacy/local.mk
endif

# What tools/lint gives clang-tidy. Add to LINT_CPPFLAGS what one program alone is compiled with.
.PHONY: lint-flags
lint-flags: $(BUILT_SOURCES)
	$(info $(DEFS) $(AM_CPPFLAGS) $(LINT_CPPFLAGS) -std=gnu11)
