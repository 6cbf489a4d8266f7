#!/bin/bash
# Call stacks of a stripped Go program. GO=PATH tests another release of Go.
# shellcheck source=testsuite/cli/stacks.bash
. "$(dirname "$0")/stacks.bash"

MAIN='runtime.goexit;runtime.main;main.main'
# Frames on a stack that was not copied.
GAP='\[unknown\]'

record_shape() {
	need_command "${GO:=go}"
	[ "$(uname -m)" = x86_64 ] || skip "only x86-64 is followed from one stack to another"
	[ -e "$SUITE_DIR/stacks" ] || GOTOOLCHAIN=local GOPROXY=off GOCACHE=${GOCACHE:-$SUITE_DIR/go} \
		"$GO" build -ldflags='-s -w' -o "$SUITE_DIR/stacks" "$OP_SRCDIR/testsuite/workloads/stacks.go"
	GODEBUG=asyncpreemptoff=1 record "${@:2}" "$SUITE_DIR/stacks" "$1"
}

test_prologues_and_frameless_leaves_have_their_callers() {
	record_shape calls
	expect_stacks 'main.leaf [0-9]' "$MAIN;main.calls;main.brief;main.leaf"
	expect_stacks 'main.brief [0-9]' "$MAIN;main.calls;main.brief"
}

test_code_on_the_system_stack_is_below_its_goroutine() {
	local sampler
	for sampler in auto rings; do
		record_shape system --sampler=$sampler
		# Go calls these with a frame record below the stack pointer, which rings do not copy.
		sed -i '/runtime.duff/d' folded
		expect_stacks 'runtime.callers.func1' \
			"$MAIN;main.systemStack;runtime.Callers;(runtime.callers|$GAP);runtime.systemstack;runtime.callers.func1.*"
	done
}

test_stacks_lead_from_go_to_c_and_back() {
	record_shape c
	local calls_c="$MAIN;main.throughC;main._Cfunc_c_outer"
	expect_stacks 'asmcgocall;[^;]*;[^;]* [0-9]' "$calls_c;(runtime.cgocall|$GAP);runtime.asmcgocall;.*"
	expect_stacks 'main.leaf [0-9]' "$calls_c;runtime.cgocall;.*;runtime.cgocallback;.*;main.callback;main.leaf"
}

run_tests
