# Our names and lines against llvm-symbolizer's. Too slow for "make check".
EXTRA_DIST += testsuite/symbolizer/inventory.cc
EXTRA_DIST += testsuite/symbolizer/run
EXTRA_DIST += testsuite/symbolizer/server.go
EXTRA_DIST += testsuite/symbolizer/words.rs
EXTRA_PROGRAMS += testsuite/bin/symbolize
testsuite_bin_symbolize_SOURCES = testsuite/symbolizer/symbolize.c
testsuite_bin_symbolize_LDADD = $(LIBPP)
.PHONY: check-symbolizer
check-symbolizer: testsuite/bin/symbolize$(EXEEXT)
	$(top_srcdir)/testsuite/symbolizer/run '$(abs_top_builddir)' $(PARTS)
