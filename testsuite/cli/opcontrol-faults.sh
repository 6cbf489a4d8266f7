#!/bin/bash
# What a kill, a full disk or a second caller does to the daemon and its session.
# FAULT_ROUNDS=200 is the long run; TEST_SEED picks other moments.
# shellcheck source=opcontrol.bash
. "$(dirname "$0")/opcontrol.bash"

has_samples() {
	[ "$(total)" -ge "$1" ]
}

test_a_killed_daemon_leaves_its_samples_and_a_stale_lock() {
	need_root
	set_up
	opcontrol --start
	./ratio 0.1
	await has_samples 360 # With no dump.
	kill_daemon
	local before
	before=$(total)
	run 1 opcontrol --dump
	expect_in stderr "dump fail: daemon died during last run ?"
	printf %s $$ >"$SESSION/lock" # The pid has gone to someone else.
	expect_eq "$(opcontrol --status | sed -n 1p)" "Daemon not running"
	run 0 opcontrol --start
	expect_in stderr "Detected stale lock file. Removing."
	./ratio 0.1
	opcontrol --dump
	expect_between $((before + 300)) "$(total)" $((before + 600))
}

test_what_was_dumped_is_there_once_wherever_the_kill_falls() {
	need_root
	set_up
	RANDOM=${TEST_SEED:-1}
	local round dumped after actions=(--dump --save=kept --reset)
	for ((round = 0; round < ${FAULT_ROUNDS:-9}; round++)); do
		opcontrol --start
		./ratio 0.01
		opcontrol --stop
		dumped=$(total)
		[ "$dumped" -gt 0 ]
		local action=${actions[round % 3]} pid
		pid=$(daemon_pid)
		opcontrol "$action" &
		sleep "$(printf 0.%04d $((RANDOM % 150)))"
		kill -9 "$pid"
		wait $! || true
		await is_gone "$pid"
		after=$(($(total) + $(total kept)))
		[ "$action:$after" = --reset:0 ] || expect_eq "$after" "$dumped" "after $action, the total"
		rm -rf "$SESSION/samples/kept"
	done
}

test_calls_at_once_leave_one_daemon() {
	need_root
	set_up
	cp -a home second-home
	local home caller callers=()
	for home in home second-home home second-home; do
		HOME=$PWD/$home opcontrol --start >>output 2>&1 &
		callers+=($!)
	done
	for caller in "${callers[@]}"; do
		wait "$caller" || fail "$(cat output)"
	done
	expect_eq "$(grep -c '^oprofiled started' "$SESSION/samples/oprofiled.log")" 1
	expect_eq "$(grep -c 'Profiler running' output)" 4
	is_alive "$(daemon_pid)"
}

fill_disk() {
	cat /dev/zero >"$SESSION/ballast" || true
}

# Until a write needs a new page.
overflow_disk() {
	local tries
	for ((tries = 0; tries < 500; tries++)); do
		./ratio 0.01
		opcontrol --dump 2>stderr || break
	done
	expect_in stderr "No space left on device"
}

status_has_failure() {
	opcontrol --status | grep 'Write failure: .*No space left on device'
}

test_a_full_disk_is_shown_and_caught_up_with() {
	need_root
	mkdir session
	mount -t tmpfs -o size=256k,mode=755 tmpfs session || skip "cannot mount a small file system"
	at_exit umount --lazy "$PWD/session"
	set_up
	opcontrol --slice=0.001 --start
	fill_disk
	overflow_disk
	await status_has_failure
	expect_in "$SESSION/samples/oprofiled.log" "No space left on device"
	local before
	before=$(total)
	run 1 opcontrol --save=kept
	./ratio 0.1
	rm "$SESSION/ballast"
	opcontrol --dump
	expect_between $((before + 360)) "$(total)" $((before + 1000))
	run 0 opcontrol --status
	expect_not_in stdout "Write failure"

	fill_disk
	overflow_disk
	opcontrol --reset
	./ratio 0.05
	opcontrol --dump
	expect_between 150 "$(total)" 350
}

run_tests
