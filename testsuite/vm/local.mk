# Tests on emulated machines: too slow for "make check", and they download their guests.
vm_tests = testsuite/vm/arm64.sh testsuite/vm/s390x.sh testsuite/vm/x86-64.sh
EXTRA_DIST += testsuite/vm/arm64.sh
EXTRA_DIST += testsuite/vm/digest.c
EXTRA_DIST += testsuite/vm/fetch
EXTRA_DIST += testsuite/vm/init
EXTRA_DIST += testsuite/vm/lib.bash
EXTRA_DIST += testsuite/vm/s390x.sh
EXTRA_DIST += testsuite/vm/tinyvm.c
EXTRA_DIST += testsuite/vm/waits.bash
EXTRA_DIST += testsuite/vm/x86-64.sh

.PHONY: check-vm clean-vm
check-vm: all
	$(MAKE) $(AM_MAKEFLAGS) -j1 check-TESTS check_PROGRAMS= TESTS='$(vm_tests)' \
		TEST_SUITE_LOG=test-suite-vm.log

# The downloads outlive "make clean".
distclean-local: clean-vm
clean-vm:
	rm -rf vm test-suite-vm.log $(vm_tests:.sh=.log) $(vm_tests:.sh=.trs)
