#!/bin/bash
# Other people's programs read the reports of a fresh recording.
# shellcheck source=testsuite/cli/opreport.bash
. "$(dirname "$0")/opreport.bash"

record() {
	need_sampling
	need_command operf
	if [ ! -d "$SUITE_DIR/recorded" ]; then
		build_workload ratio.c "$SUITE_DIR/ratio" -fno-omit-frame-pointer
		mkdir "$SUITE_DIR/recorded"
		operf --callgraph --session-dir="$SUITE_DIR/recorded" "$SUITE_DIR/ratio" 0.3
	fi
	ln -s "$SUITE_DIR/recorded" oprofile_data
	HOT=$(samples_where '.symbol == "hot_five"' -l)
	[ "$HOT" -gt 0 ]
}

test_gprof2dot_reads_the_call_graph() {
	need_command gprof2dot
	gprof2dot --help | grep oprofile >/dev/null || skip "this gprof2dot no longer reads OProfile"
	record
	opreport -cgf | gprof2dot -f oprofile --show-samples >graph.dot
	grep -E 'main" -> ".*hot_five"' graph.dot
}

test_op2calltree_reads_the_details() {
	need_command op2calltree
	record
	opreport -gdf | op2calltree
	cat oprof.out.* >calltree
	grep -E "^events: +TIMER$" calltree
	expect_eq "$(awk '/^fn=/ { hot = /hot_five/ } hot && /^0x/ { n += $3 } END { print n }' \
		calltree)" "$HOT" "the samples of hot_five"
}

# Eclipse's plug-in takes anything on stderr for an error.
test_the_reports_that_eclipse_asks_for() {
	need_command xmllint
	record
	for options in "-X -d" "-Xdg event:TIMER"; do
		# shellcheck disable=SC2086 # Several words.
		run 0 opreport --session-dir="$PWD/oprofile_data" $options
		expect_eq "$(cat stderr)" "" stderr
		expect_valid stdout
		expect_eq "$(xpath stdout \
			'string(//symbol[@idref = //symboldata[@name = "hot_five"]/@id]/count)')" "$HOT"
	done
}

test_the_reports_that_autotest_and_mmtests_ask_for() {
	record
	mkdir modules
	run 0 opreport -l "$SUITE_DIR/ratio" -p modules
	grep "^$HOT .* hot_five$" stdout
	run 0 opreport --long-filenames
	grep -E "^ +[0-9]+ +(100|9[0-9])\.[0-9]+ $SUITE_DIR/ratio\$" stdout
	run 0 opreport -x -p modules
	grep -E '^ *TIMER:[0-9]+\|$' stdout
	run 0 opreport --callgraph -p modules
	expect_in stdout "hot_five [self]"
}

run_tests
