#!/bin/bash
# Whom operf records, for how long, and how it treats a command when it stops.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

build_workload ratio.c "$SUITE_DIR/ratio"
ratio=$SUITE_DIR/ratio

# A parent whose two children already run, and work once `go` has been written. Its pid is $parent.
start_server() {
	mkfifo go1 go2
	bash -c 'for go in go1 go2; do (touch $go.ready; read -r <$go; exec "$0" 0.1) & done; wait' "$ratio" &
	parent=$!
	at_exit kill -KILL $parent
	await test -e go1.ready -a -e go2.ready
}

release_workers() {
	await grep -qs 'Profiler started' stderr
	echo >go1
	echo >go2
}

test_every_pid_of_several_options_and_lists_is_recorded_to_its_end() {
	need_sampling
	local pids=() i
	for i in 1 2 3; do
		mkfifo go$i
		(read -r <go$i && exec "$ratio" "0.$i") &
		pids+=($!)
		at_exit kill -KILL $!
	done
	operf -e TIMER:1000000 --pid "${pids[2]}" --pid="${pids[0]},${pids[1]} ${pids[0]}" 2>stderr &
	await grep -qs 'Profiler started' stderr
	for i in 1 2 3; do echo >go$i; done
	wait $!
	for i in 1 2 3; do
		expect_between $((i * 80)) "$(samples_where ".tgid == ${pids[i - 1]}" --group-by=tgid)" $((i * 120 + 30))
	done
}

test_children_that_already_run_are_recorded_on_request() {
	need_sampling
	start_server
	release_workers &
	run 0 operf -e TIMER:1000000 --pid $parent --children
	expect_between 160 "$(samples_where '.comm == "ratio"' --group-by=comm)" 260
	expect_not_in stderr "left out"
}

test_a_pid_whose_children_do_the_work_is_told_so() {
	need_sampling
	start_server
	release_workers &
	run 0 operf -e TIMER:50000000 --pid $parent
	expect_in stderr "already running (2) are left out; --children includes them"
	expect_not_in stderr "too idle"
}

test_too_idle_is_said_only_where_a_smaller_count_could_help() {
	need_root
	run 0 operf -e CPU_MIGRATIONS:1:0:0:1 true
	expect_in stderr "no sample was taken: CPU_MIGRATIONS did not occur"
	run 0 operf -e TIMER:100000000 true
	expect_in stderr "too short or too idle"
}

test_a_duration_ends_the_run_with_status_0_and_the_command_by_sigterm() {
	need_sampling
	run 0 operf --duration=1 bash -c 'trap "touch cleaned; exit 9" TERM; while :; do :; done'
	[ -e cleaned ]
	expect_between 1 "$(samples_where true)" 6000
	sleep 600 &
	at_exit kill $!
	run 0 operf --duration 0.1 --pid $!
	kill -0 $!
}

test_the_last_second_is_a_whole_one_wherever_the_recording_ends() {
	need_root
	local tries
	for ((tries = 0; tries < 5; tries++)); do # On a busy machine it may end half a second late.
		run 0 operf --wall --duration=2.05 sleep 9
		[[ $(opreport --tree) != *'for 2.'[0-3]' s'* ]] || break
	done
	expect_between 900 "$(samples_where true time:-1..)" 1500 "milliseconds in the last second"
}

test_an_empty_or_second_value_never_changes_what_is_recorded() {
	local words
	while read -ra words; do
		run 1 operf "${words[@]:1}"
		expect_in stderr "${words[0]}"
	done <<-END
		empty --cgroup=
		empty --cgroup= true
		twice --cgroup=/a --cgroup=/b
		twice --duration=1 --duration=2 true
		expected --duration=soon true
		expected --pid=
		expected --pid=,
		--pid --children true
	END
	[ ! -e oprofile_data ]
	run 1 ocount --process-list=$$ --process-list=1
	expect_in stderr twice
	run 1 oprofiled --session-dir="$PWD" --event=default --image=
	expect_in stderr empty
}

test_the_commands_failure_can_be_ignored_as_oprofile_does() {
	need_sampling
	run 1 operf false
	OPROFILE_IGNORE_COMMAND_STATUS=1 run 0 operf false
	expect_in stderr "profiled app exited with the following status: 1"
	expect_in stderr "Profiling done."
	OPROFILE_IGNORE_COMMAND_STATUS=1 run 1 operf ./missing
}

# interrupt WHOM SCRIPT: run it under operf, and send SIGINT to operf alone or to its group.
interrupt() {
	need_sampling
	set -m # For a process group of its own, which does not ignore SIGINT.
	operf bash -c "$2; touch ready; while :; do sleep 0.02; done" 2>stderr &
	set +m
	await test -e ready
	if [ "$1" = group ]; then kill -INT -- -$!; else kill -INT $!; fi
	wait $!
}

test_an_interrupted_command_may_clean_up() {
	interrupt group 'trap "sleep 0.1; echo once >>cleaned; exit" INT'
	expect_eq "$(cat cleaned)" once
}

test_a_signal_to_operf_alone_is_passed_on_and_a_command_that_stays_is_killed() {
	# shellcheck disable=SC2016 # For the command's shell.
	interrupt alone 'echo $$ >pid; trap "touch heard" INT'
	[ -e heard ]
	run 1 kill -0 "$(cat pid)"
}

test_no_cgroup_is_left_by_any_signal_even_with_others_nested_in_it() {
	need_root
	local mount signal status
	mount=$(findmnt -nt cgroup2 -o TARGET | head -n 1)
	[ -w "$mount/cgroup.procs" ] || skip "needs a writable cgroup2"
	cat >nest <<-'END'
		own=$1$(sed -n 's/^0:://p' /proc/self/cgroup)
		case $own in */reprofile-*) mkdir -p "$own/a/b" && echo $$ >"$own/a/b/cgroup.procs" ;; esac
		sleep 600 &
		echo "$own $!" >made.tmp && mv made.tmp made && wait
	END
	for signal in TERM:0 USR1:138 ALRM:142; do
		rm -f made
		operf sh nest "$mount" 2>stderr &
		await test -e made
		local own sleeper
		read -r own sleeper <made
		at_exit kill "$sleeper"
		kill -"${signal%:*}" $!
		wait $! && status=0 || status=$?
		[[ $own == */reprofile-* ]] || skip "operf makes no cgroup here"
		expect_eq "$status" "${signal#*:}" "the status after $signal"
		[ ! -e "$own" ] || fail "$own is left after $signal"
		expect_in stderr "Profiling done."
	done
}

run_tests
