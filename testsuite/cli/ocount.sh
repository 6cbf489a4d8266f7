#!/bin/bash
# ocount, with the events that every machine has.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

# until_in FILE TEXT
until_in() {
	local try
	for ((try = 0; try < 1000; try++)); do
		! grep -qF "$2" "$1" 2>/dev/null || return 0
		sleep 0.02
	done
	fail "'$2' never came in $1"
}

test_long_form() {
	need_sampling
	run 0 ocount -e TIMER,PAGE_FAULTS:0:0:1 --ev=TIMER true
	sed -E 's/for [0-9]+ nano/for N nano/; s/[0-9][0-9,]* +100/N 100/' stdout >got
	diff - got <<-EOF

		Events were actively counted for N nanoseconds.
		Event counts (actual) for $(realpath "$(type -P true)"):
		$(printf '\t%s\n' 'Event                     Count                    % time counted' \
			'PAGE_FAULTS:0x0:0:1       N 100.00' 'TIMER                     N 100.00')
	EOF
	grep -qE $'^\tTIMER {21}[0-9]{1,3}(,[0-9]{3})+ ' stdout || fail "no commas: $(cat stdout)"
}

test_a_clock_cannot_be_counted_for_one_mode() {
	need_sampling
	run 0 ocount -e TIMER:0:0:1 true
	expect_in stderr "TIMER:0x0:0:1 counts the time in both the kernel and user space"
	run 1 ocount --metrics='k=TIMER:k/TIMER' true
	expect_in stderr "TIMER:k cannot be counted"
	run 0 ocount -e TIMER,PAGE_FAULTS:0:0:1 true
	expect_eq "$(cat stderr)" ""
}

test_children_are_counted() {
	need_sampling
	local one five
	one=$(ocount -be PAGE_FAULTS sh -c 'env true; :' | cut -sd, -f2)
	five=$(ocount -be PAGE_FAULTS sh -c 'for i in 1 2 3 4 5; do env true; done; :' | cut -sd, -f2)
	expect_between $((2 * one)) "$five" $((5 * one)) "the faults of five children"
}

test_the_default_event_works_and_a_failed_command_is_no_error() {
	need_sampling
	run 0 ocount -b -f counts sh -c 'echo mine; exit 3'
	expect_eq "$(cat stdout)" mine
	expect_in stderr "exited with the following status: 3"
	grep -qE '^[A-Za-z_]+,[1-9][0-9]*,[0-9.]+$' counts || fail "no count: $(cat counts)"
}

test_intervals_end_the_command() {
	need_sampling
	run 0 ocount -b -i 1:2 -e TIMER sleep 1000
	expect_eq "$(grep -cE '^timestamp,[0-9]+\.[0-9]$' stdout)" 2
	expect_eq "$(grep -c '^TIMER,' stdout)" 2
}

test_cpus_are_separated() {
	need_root
	run 0 ocount -sc -i 100:1 -e TIMER
	expect_in stdout "Event counts (actual) for the whole system:"
	expect_in stdout $'\tEvent         CPU       Count                    % time counted'
	expect_eq "$(grep -c TIMER stdout)" "$(getconf _NPROCESSORS_ONLN)"
	run 0 ocount -C 0,0 -cb -i 100:1 -e TIMER
	expect_eq "$(sed -E '1,2d; s/[0-9]{2,}/N/; s/^t:N\.[0-9]$/t/' stdout)" $'t\n0,TIMER,N,100.00'
}

test_a_process_is_counted_until_interrupted_or_gone() {
	need_sampling
	mkfifo go
	sh -c 'read -r word <go; exec env true' &
	local target=$!
	at_exit kill "$target"
	ocount -p "$target" -e PAGE_FAULTS >stopped &
	local counter=$!
	until_in stopped "ocount: Press Ctl-c or 'kill -SIGINT $counter' to stop counting"
	kill -INT "$counter"
	wait "$counter"
	expect_in stopped "for the specified process(es):"

	ocount -r "$target" -tb -e PAGE_FAULTS >ended &
	counter=$!
	until_in ended Press
	echo >go
	wait "$counter"
	grep -qE "^$target,PAGE_FAULTS,[1-9][0-9]*,100.00$" ended || fail "no count: $(cat ended)"
}

test_a_user_who_may_not_see_the_kernel_gets_user_space() {
	need_root
	need_command setpriv
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "perf_event_paranoid is not 2"
	local as_nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups ./ocount)
	cp "$OP_BINDIR/ocount" .
	! op-check-perfevents || export OPROFILE_EVENTS_DIR=$OP_SRCDIR/events
	run 0 "${as_nobody[@]}" -be PAGE_FAULTS true
	expect_in stderr "user space only"
	expect_in stdout PAGE_FAULTS,
	run 1 "${as_nobody[@]}" -se TIMER
	expect_in stderr "perf_event_paranoid is 2, and this needs 0"
}

test_refusals_come_before_the_command_runs() {
	need_sampling
	local message args
	while IFS='|' read -r message args; do
		# shellcheck disable=SC2086 # Several words.
		run 1 ocount $args
		expect_in stderr "$message"
	done <<-EOF
		give exactly one of|
		give exactly one of|-s touch ran
		--separate-cpu needs|-c touch ran
		--separate-thread needs|-t touch ran
		Did you mean PAGE_FAULTS|-e PAGE_FAULT touch ran
		expected MILLISECONDS|-i soon touch ran
		no/counts|-f no/counts touch ran
		cannot run ./absent|./absent
		CPU 60000 is not online|-C 60000
		there is no process 2147483647|-p 2147483647
		expected ids|-r 1,,2
		--thread-list|--help
	EOF
	[ ! -e ran ] || fail "the command ran"
}

run_tests
