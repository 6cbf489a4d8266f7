# Not part of CI: it builds each earlier release from git.
EXTRA_DIST += testsuite/compat/canonical-xml.py testsuite/compat/releases testsuite/compat/run
.PHONY: check-compat
check-compat: all
	$(AM_TESTS_ENVIRONMENT) $(top_srcdir)/testsuite/compat/run
