#!/bin/bash
# opcontrol and oprofiled at work.
# shellcheck source=opcontrol.bash
. "$(dirname "$0")/opcontrol.bash"

expect_the_split() {
	expect_split hot_five=50 hot_three=30 hot_two=20 -- --session-dir="$SESSION"
}

test_a_workload_that_starts_after_the_daemon() {
	need_root
	set_up
	run 0 opcontrol --start
	expect_eq "$(tail -n 3 stdout)" "Using log file $SESSION/samples/oprofiled.log
Daemon started.
Profiler running."
	./ratio 0.6
	opcontrol --dump
	expect_the_split
	expect_between 2160 "$(total)" 2640 "the samples of 0.6 s"
	local pid
	pid=$(daemon_pid)
	expect_eq "$(opcontrol --shutdown)" $'Stopping profiling.\nKilling daemon.'
	is_gone "$pid"
	expect_eq "$(ls "$SESSION")" $'complete_dump\nsamples'
	expect_in "$SESSION/samples/oprofiled.log" "Nr. non-backtrace samples: $(total)"
	expect_in "$SESSION/samples/oprofiled.log" "oprofiled stopped "
}

test_the_timer_event_of_oprofiles_manual_gets_the_usual_period() {
	need_root
	set_up
	opcontrol --event=TIMER:1
	opcontrol --start
	./ratio 0.2
	opcontrol --dump
	run 0 opreport --session-dir="$SESSION"
	expect_in stdout "count 250000"
	expect_between 700 "$(total)" 900 "the samples of 0.2 s"
}

is_stopped() {
	grep -q '^State:.T' "/proc/$1/status"
}

runs_ratio() {
	[ "/proc/$1/exe" -ef ratio ] && [ "$(awk '{ print $14 }' "/proc/$1/stat")" -gt 0 ]
}

test_a_workload_that_was_running_before_the_daemon() {
	need_root
	set_up
	./ratio 0.7 &
	at_exit kill -9 $!
	await runs_ratio $!
	kill -STOP $!
	await is_stopped $!
	local left
	left=$(awk -v tick="$(getconf CLK_TCK)" -v rate=$SAMPLES_A_SECOND \
		'{ print int((0.7 - ($14 + $15) / tick) * rate) }' "/proc/$!/stat")
	opcontrol --start
	kill -CONT $!
	wait $!
	CLEANUPS=${CLEANUPS#*; }
	opcontrol --stop
	expect_the_split
	expect_between $((left * 9 / 10)) "$(total)" $((left * 11 / 10)) "the samples"
}

test_stop_save_and_reset() {
	need_root
	set_up
	opcontrol --start-daemon
	expect_eq "$(opcontrol --status | sed -n 1p)" "Daemon paused: pid $(daemon_pid)"
	./ratio 0.02
	expect_eq "$(opcontrol --stop)" ""
	expect_eq "$(total)" 0

	opcontrol -s
	expect_eq "$(opcontrol --status | sed -n 1p)" "Daemon running: pid $(daemon_pid)"
	./ratio 0.1
	expect_eq "$(opcontrol --save=first)" "Signalling daemon... done"
	expect_between 300 "$(total first)" 600
	expect_eq "$(total)" 0
	run 1 opcontrol --save first
	expect_eq "$(cat stderr)" "session $SESSION/samples/first already exists"

	./ratio 0.1
	echo mine >"$SESSION/samples/current/notes"
	expect_eq "$(opcontrol --reset)" "Signalling daemon... done"
	expect_in "$SESSION/samples/current/notes" mine
	./ratio 0.1
	expect_eq "$(opcontrol -t)" "Stopping profiling."
	expect_between 300 "$(total)" 600
	opcontrol --shutdown
	opcontrol --save=second
	opcontrol --reset
	expect_between 600 $(($(total) + $(total first) + $(total second))) 1200
}

test_settings_wait_for_the_next_daemon() {
	need_root
	set_up
	opcontrol --start-daemon
	run 0 opcontrol --callgraph=4
	expect_in stdout "The profiling daemon is currently active,"
	opcontrol --separate=cpu
	run 0 opcontrol --status
	expect_in stdout "depth: 0"
	run 1 opcontrol --session-dir=second --start
	expect_in stderr "is already recording in $SESSION"
	run 1 operf --session-dir="$SESSION" true
	expect_in stderr "is already recording in $SESSION"
	opcontrol --shutdown
	run 0 opcontrol --status
	expect_in stdout "depth: 4"
	expect_in stdout "Separate options:  cpu"
	[ ! -e home/.oprofile/daemonrc_new ]
}

test_the_daemon_takes_oprofiles_command_line_and_signals() {
	need_root
	set_up
	local command=(oprofiled --session-dir=session --no-vmlinux --image=ratio --separate-lib=1)
	run 1 "${command[@]}"
	expect_in stderr "oprofiled: no events specified."
	run 1 "${command[@]}" --events=TIMER:250000,
	expect_in stderr "oprofiled: malformed events passed on the command line"
	"${command[@]}" --events=TIMER:0:0:250000:0:1:1, | cat
	local pid
	pid=$(daemon_pid)
	run 1 "${command[@]}" --events=
	expect_in stderr "process $pid is already recording in $SESSION"

	opcontrol --start
	./ratio 0.1
	mv "$SESSION/samples/current" "$SESSION/samples/moved"
	mv "$SESSION/samples/oprofiled.log" old.log
	kill -USR1 "$pid"
	kill -USR2 "$pid"
	kill -HUP "$pid"
	await test -d "$SESSION/samples/current"
	expect_in "$SESSION/samples/oprofiled.log" "Received SIGHUP."
	expect_between 300 "$(total moved)" 600
	./ratio 0.1
	kill -TERM "$pid"
	await is_gone "$pid"
	[ ! -e "$SESSION/lock" ]
	expect_between 300 "$(total)" 600
}

test_another_user_may_only_dump() {
	need_root
	need_command setpriv
	as_nobody opcontrol --version || skip "another user cannot run the programs where they are"
	set_up
	opcontrol --start
	mkdir other
	chown 65534 other
	rm "$SESSION/complete_dump"
	HOME=$PWD/other as_nobody opcontrol --session-dir="$SESSION" --dump
	expect_eq "$(cat "$SESSION/complete_dump")" 1
	HOME=$PWD/other run 1 as_nobody opcontrol --session-dir="$SESSION" --stop
	expect_in stderr "Normal users are limited to either '--dump' or '--list-events'."
	chmod 777 "$SESSION"
	HOME=$PWD/other run 1 as_nobody opcontrol --session-dir="$SESSION" --shutdown
	expect_in stderr "only the user who started the daemon"
	is_alive "$(daemon_pid)"
	HOME=$PWD/other as_nobody opcontrol --session-dir=other/own --separate=lib
}

test_the_log_is_not_written_through_a_link() {
	need_root
	set_up
	mkdir -p "$SESSION/samples"
	echo mine >precious
	ln -s "$PWD/precious" "$SESSION/samples/oprofiled.log"
	run 1 opcontrol --start
	expect_in stderr "oprofiled.log: refused, since it is a link"
	expect_in stderr "Couldn't start oprofiled."
	expect_eq "$(cat precious)" mine
	[ ! -e "$SESSION/lock" ]
}

# The report tools' default folder is the machine's, so these say --session-dir as well.
test_autotests_sequence() {
	need_root
	set_up
	opcontrol --setup --no-vmlinux --event=default
	opcontrol --shutdown
	opcontrol --reset
	opcontrol --start
	./ratio 0.1
	opcontrol --stop
	opcontrol --dump
	run 0 opreport --session-dir="$SESSION" --long-filenames
	expect_in stdout "$PWD/ratio"
	run 0 opreport --session-dir="$SESSION" -l "$PWD/ratio" -p "$PWD"
	expect_in stdout hot_five
	opcontrol --shutdown
}

test_mmtests_sequence() {
	need_root
	set_up
	local action
	for action in --reset --stop --reset --deinit; do
		bash opcontrol $action
	done
	bash opcontrol --callgraph=4 --unwind=fp --setup --event TIMER:250000:0:1:1 --vmlinux="$PWD/ratio"
	run 0 bash opcontrol --start
	expect_in stdout "Reading module info."
	./ratio 0.1
	bash opcontrol --dump
	opcontrol --list-events >events
	grep -q '^TIMER:' events
	for action in -x -l --callgraph; do
		run 0 opreport --session-dir="$SESSION" $action
	done
	expect_in stdout "hot_five [self]"
}

test_eclipses_sequence() {
	need_root
	set_up
	opcontrol --init
	opcontrol --reset
	opcontrol --setup --no-vmlinux --separate=library --event=TIMER:250000:0:1:1 \
		--image="$PWD/ratio" --callgraph=0
	opcontrol --start-daemon
	opcontrol --start
	./ratio 0.1
	opcontrol --dump
	opcontrol --stop
	opcontrol --shutdown
	opcontrol --deinit
	run 0 opreport --session-dir="$SESSION" -Xdg event:TIMER
	expect_in stdout 'name="hot_five"'
	expect_eq "$(cat stderr)" "" "what Eclipse would show as an error"
}

run_tests
