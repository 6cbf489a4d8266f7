#!/bin/bash
# Code keeps its names and its stacks however it is mapped.
# shellcheck source=names.bash
. "$(dirname "$0")/names.bash"

# profile_mapped HOW: see workloads/mappings.c.
profile_mapped() {
	build_workload mappings.c mappings -ldl
	profile -g ./mappings "$1" ./red.so
}

# expect_whole_stacks CALLERS
expect_whole_stacks() {
	opreport --format=folded 2>stderr | grep -E ';red_[a-z]+ ' >folded
	expect_no_warning_but_losses
	! grep -vE "^_start;.*;$1;red_[a-z]+ " folded >wrong || fail "$(cat wrong)"
}

test_text_that_was_moved_to_other_memory() {
	build_library red red.so
	local how
	for how in mremap copy memfd; do
		profile_mapped $how
		expect_color red
		expect_whole_stacks 'main;run'
	done
}

test_other_code_in_place_of_a_files_text_does_not_get_its_names() {
	build_library red red.so
	sed 's/x \* x + unit/x * x - unit/' "$OP_SRCDIR/testsuite/workloads/ratio.c" >other.c
	cc -O1 -shared -fPIC -Dmain=run other.c -o other.so
	profile_mapped other.so
	expect_percent 90 100 '.image == "[anon]" and .symbol == null' true
}

test_a_library_inside_an_archive() {
	build_library red red.so
	cat <(head -c 65536 /dev/zero) red.so <(echo directory) >archive
	profile_mapped archive
	rm red.so
	expect_color red
	expect_percent 90 100 ".image == \"$PWD/archive\"" true
	expect_whole_stacks 'main;run'
}

test_a_program_without_section_headers() {
	need_command llvm-objcopy
	build_color red red -O0 -Dstatic= -rdynamic
	llvm-objcopy --strip-sections red
	profile -g ./red 0.3
	expect_color red
	expect_whole_stacks main
}

run_tests
