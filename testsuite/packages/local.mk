# Tests in fresh Debian roots: too slow for "make check", and they need root and Debian's archive.
EXTRA_DIST += testsuite/packages/enter testsuite/packages/roots.bash testsuite/packages/run

.PHONY: check-packages clean-packages
check-packages:
	OP_BUILDDIR='$(abs_top_builddir)' $(top_srcdir)/testsuite/packages/run

# The roots outlive "make clean".
distclean-local: clean-packages
clean-packages:
	rm -rf packages
