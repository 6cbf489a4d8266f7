#!/bin/bash
# Tracepoints as events, in ocount, operf and opcontrol.
# shellcheck source=testsuite/cli/stacks.bash
. "$(dirname "$0")/stacks.bash"

TRACEPOINT=syscalls:sys_enter_getppid

# ./calls makes that system call 300 times from one function, and 200 times from another. That is
# too fast to drain, so the tests copy little enough of each stack for a ring to hold them all.
prepare() {
	need_root
	need_command jq
	ocount -e $TRACEPOINT true >/dev/null 2>why || skip "$(tail -n 1 why)"
	build_workload calls.c calls
}

# expect_callers OPREPORT_ARG...
expect_callers() {
	opreport --format=folded "$@" >folded
	expect_eq "$(sed -nE "s/^$ENTRY;(ask_[a-z]+);.* ([0-9]+)$/\1 \2/p" folded | sort | xargs)" \
		"ask_less 200 ask_more 300" "the calls in $(cat folded)"
}

test_ocount_counts_each_hit() {
	prepare
	run 0 ocount -b -e $TRACEPOINT ./calls
	expect_in stdout "$TRACEPOINT,500,"
}

test_operf_takes_a_stack_at_each_hit_or_at_every_so_many() {
	prepare
	run 0 operf -g --stack-size=16K -e $TRACEPOINT ./calls
	expect_callers
	# Each CPU counts towards its own next sample.
	run 0 taskset -c "$(awk '{ print $39 }' /proc/self/stat)" operf -e $TRACEPOINT:10 ./calls
	expect_eq "$(samples_where ".event == \"$TRACEPOINT\"")" 50 samples
}

test_the_daemon_takes_a_stack_at_each_hit() {
	prepare
	opcontrol --session-dir="$PWD/session" --no-vmlinux --image="$PWD/calls" --separate=lib,kernel \
		--callgraph=32 --stack-size=16K --event=$TRACEPOINT
	at_exit opcontrol --shutdown
	opcontrol --start
	./calls
	opcontrol --dump
	expect_callers --session-dir=session
}

test_a_misspelt_tracepoint_gets_the_nearest_name() {
	prepare
	run 1 ocount -e ${TRACEPOINT}d true
	expect_in stderr "this kernel has no tracepoint ${TRACEPOINT}d"
	expect_in stderr "Did you mean $TRACEPOINT"
}

run_tests
