#!/bin/bash
# The file that --format=html writes. page.sh tries it in browsers.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

make_hostile_profile() {
	from_folded profile <<-EOF
		main;$(printf 'caf\303\251 \377\342\200\250"') 1
		@comm <!--<script>
		main;</script> 2
		main;<img src=x onerror="document.title='hacked'"> 1
	EOF
}

test_only_the_busiest_processes_are_offered_one_by_one() {
	local pid
	for ((pid = 1; pid <= 600; pid++)); do
		printf '@tgid %d\nmain %d\n' $pid $pid
	done | from_folded profile
	run 0 opreport --format=html input:profile
	expect_eq "$(grep -o '"app ([0-9]*)"' stdout | wc -l)" 500 "the number of processes"
	expect_in stdout '"app (101)"'
	expect_in stdout '"app"'
}

test_the_page_is_one_file_and_names_stay_text() {
	make_hostile_profile
	run 0 opreport --format=html input:profile
	expect_eq "$(grep -o -i '</script' stdout | wc -l)" 4 "the number of closing tags"
	expect_not_in stdout '<img'
	expect_not_in stdout '<!--'
	expect_not_in stdout '://'
	sed -n 's|.*application/json">\(.*\)</script>|\1|p' stdout |
		jq -r '.functions.name[]' >names
	expect_in names '</script>'
	expect_in names 'café \xff'
}

test_source_text_is_in_the_page_only_when_asked_for() {
	echo 'int sum(int a, int b) { return a + b; } // Private.' >sum.c
	cc -g -shared -fPIC -Wl,--build-id -o libsum.so sum.c
	echo "stack=$PWD/libsum.so@0x$(nm libsum.so | awk '$3 == "sum" { print $1 }') samples=5" |
		"$OP_BUILDDIR/testsuite/bin/make-profile" profile
	run 0 opreport --format=html input:profile
	expect_not_in stdout Private
	run 0 opreport --format=html --source input:profile
	expect_in stdout Private
	rm sum.c
	run 0 opreport --format=html --source input:profile
	expect_in stdout '"sum.c:1"'
	expect_in stderr 'no source file is at its recorded path'
	run 1 opreport --source input:profile
	expect_in stderr '--source is meaningless without --format=html'
}

run_tests
