#!/bin/bash
# operf on live programs.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

build_workload ratio.c "$SUITE_DIR/ratio"
ratio=$SUITE_DIR/ratio

total() {
	opreport --format=json "$@" | jq '[.events[].samples] | add'
}

# as_nobody PROGRAM ARG...: one of our programs, which may lie where that user cannot reach.
as_nobody() {
	mkdir -p nobody/bin
	cp "$(command -v "$1")" nobody/bin/
	# The kernel shares its allowance of locked memory among a user's processes, and so among tests.
	local user=$((60000 + $$ % 4000))
	chown -R $user nobody
	(cd nobody && setpriv --reuid=$user --regid=nogroup --clear-groups \
		env HOME="$PWD" OPROFILE_CACHE_DIR="$PWD/store" "bin/$1" "${@:2}")
}

# start_operf ARG...: in the background, returning once it samples. Its pid is $operf.
start_operf() {
	mkfifo said
	operf "$@" >stdout 2>said &
	operf=$!
	at_exit kill -KILL $operf
	exec 3<said
	grep -qm1 'Profiler started' <&3
}

test_a_command_is_split_five_three_two_and_fully_counted() {
	need_sampling
	run 0 operf -e TIMER:250000 "$ratio" 1
	expect_in stderr 'operf: Profiler started'
	expect_in stderr 'Profiling done.'
	expect_split hot_five=50 hot_three=30 hot_two=20 --
	expect_between 3600 "$(total)" 4400 "the total"
	opreport -l >report
	grep -qE '^[0-9]+ +[0-9.]+ .* hot_five$' report
}

test_the_command_is_the_only_application() {
	need_sampling
	run 0 operf -e TIMER:20000 "$ratio" 0.01
	expect_eq "$(opreport --format=json --group-by=app | jq -r '.rows[].app')" "$ratio"
}

test_pid_follows_a_running_process_to_its_end() {
	need_sampling
	"$ratio" 1.5 &
	run 0 operf -e TIMER:250000 --pid $!
	expect_in stdout "Press Ctl-c or 'kill -SIGINT"
	expect_split hot_five=50 hot_three=30 hot_two=20 --
}

test_cgroup_takes_only_its_own_tasks() {
	need_root
	local root
	root=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)
	{ [ -n "$root" ] && mkdir "$root/operf-test.$$"; } || skip "cannot make a cgroup"
	at_exit rmdir "$root/operf-test.$$"
	cp "$ratio" outsider
	start_operf --cgroup "/operf-test.$$"
	./outsider 0.1
	bash -c 'echo $$ >"$0/cgroup.procs"; exec "$1" 0.3' "$root/operf-test.$$" "$ratio"
	kill -INT $operf
	wait $operf
	expect_between 1000 "$(samples_where ".cgroup == \"/operf-test.$$\"" --group-by=cgroup)" 1500
	expect_eq "$(samples_where '.comm == "outsider"' --group-by=comm)" 0
}

test_short_processes_are_sampled_and_leave_no_cgroup() {
	need_root
	need_command findmnt
	[ -w "$(findmnt -n -t cgroup2 -o TARGET | head -n 1)" ] || skip "cannot make a cgroup"
	# shellcheck disable=SC2016 # For the inner shell.
	run 0 operf -e TIMER:1000000 bash -c 'for ((i = 0; i < 1000; i++)); do /bin/true; done
		times; grep -o "reprofile-[0-9]*" /proc/self/cgroup >made'
	local ms
	ms=$(tr 'ms' '  ' <stdout | awk '{ sum += $1 * 60 + $2 + $3 * 60 + $4 } END { print sum * 1000 }')
	expect_between 85 "$(awk -v n="$(total)" -v ms="$ms" 'BEGIN { print 100 * n / ms }')" 200 "% sampled"
	expect_eq "$(find /sys/fs/cgroup -name "$(tail -n 1 made)")" ""
}

test_several_events_are_counted_apart() {
	need_sampling
	run 0 operf -e TIMER:1000000,PAGE_FAULTS:1 "$ratio" 0.2
	expect_between 150 "$(total event:TIMER)" 250
	expect_between 20 "$(total event:PAGE_FAULTS)" 500
}

test_an_unprivileged_user_gets_user_time_and_is_told() {
	need_root
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "perf_event_paranoid is not 2"
	run 0 as_nobody operf -g "$ratio" 0.5
	expect_in stderr 'kernel time is missing'
	as_nobody opreport --format=folded >folded
	expect_in folded 'main;hot_five '
	run 1 as_nobody operf --system-wide
	expect_in stderr 'To do system-wide profiling, either you must be root or'
	run 1 as_nobody operf --session-dir="$SUITE_DIR" true
	expect_in stderr "$SUITE_DIR/samples: Permission denied"
	expect_in stderr --session-dir
}

test_low_limits_on_locked_memory_and_descriptors_are_kept_to() {
	need_root
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "no user may sample"
	(
		ulimit -l 0 -n $((2 * $(getconf _NPROCESSORS_ONLN) + 40))
		run 0 as_nobody operf -g -e TIMER:1000000 "$ratio" 0.5
	)
	expect_in stderr "to fit the limit on locked memory (ulimit -l), the rings have"
	expect_in stderr "bytes of each stack are copied, not 65528"
	as_nobody opreport --format=json -l >report
	expect_between 450 "$(jq '.lost + .events[0].samples' report)" 560 "counted and lost"
	expect_eq "$(jq -r '.rows[0].symbol' report)" hot_five
	(
		ulimit -n 10
		run 1 operf true
		expect_in stderr 'ulimit -n'
	)
}

test_the_last_run_becomes_previous_unless_appending() {
	need_sampling
	run 0 operf -e TIMER:1000000 "$ratio" 0.1
	run 0 operf -e TIMER:1000000 "$ratio" 0.2
	run 0 operf -e TIMER:1000000 --app "$ratio" 0.2
	expect_between 80 "$(total session:previous)" 130
	expect_between 350 "$(total)" 470
}

test_failures_name_their_cause_and_leave_the_profile_alone() {
	need_sampling
	run 0 operf "$ratio" 0.05
	local before
	before=$(total)
	run 1 operf -e NO_SUCH:1000 true
	expect_in stderr 'Cannot find event NO_SUCH'
	run 1 operf --pid 2147483000
	expect_in stderr '--pid=2147483000: No such process'
	run 1 operf ./absent
	expect_in stderr './absent: no such program'
	run 1 operf --pid 1 true
	expect_in stderr 'exactly one of'
	run 1 operf --slice=0 true
	expect_in stderr '--slice=0: expected'
	run 1 operf --cgroup=/no/such/group
	expect_in stderr 'cgroup /no/such/group'
	run 1 bash -c 'ulimit -n 10; exec operf true'
	expect_in stderr 'ulimit -n'
	expect_eq "$(total)" "$before"
}

test_a_stream_file_is_replaced_only_once_the_command_runs() {
	need_sampling
	echo '#!/no/such/shell' >script
	chmod +x script
	seq 100000 | tee old >stream
	run 1 operf --stream=stream ./script
	cmp old stream
	run 0 operf --stream=stream --unwind=fp "$ratio" 0.02
	expect_in stderr 'no stacks are taken without --callgraph'
	run 0 opreport input:stream
	expect_not_in stderr stream
}

test_a_session_in_use_is_refused_before_the_command_runs() {
	need_sampling
	run 0 operf "$ratio" 0.02
	mkfifo input
	opimport --session-dir=oprofile_data input &
	exec 4>input # It has the lock by the time that it reads.
	run 1 operf touch ran
	exec 4>&-
	wait $! || true
	expect_in stderr 'already recording'
	expect_not_in stderr 'Profiler started'
	[ ! -e ran ]
}

test_a_failed_command_exits_1_with_its_profile() {
	need_sampling
	run 1 operf sh -c "$ratio 0.05; exit 7"
	expect_in stderr 'exited with the following status: 7'
	expect_between 100 "$(total)" 400
}

test_a_run_too_short_for_a_sample_suggests_a_count() {
	need_sampling
	run 0 operf -e TIMER:5000000000 true
	expect_in stderr 'no sample was taken'
	expect_in stderr '--events=TIMER:'
}

test_sigint_ends_the_command_and_keeps_the_profile() {
	need_sampling
	start_operf "$ratio" 100
	sleep 0.3
	kill -INT $operf
	wait $operf
	expect_between 1 "$(total)" 100000
}

test_a_stopped_reader_loses_samples_and_says_how_many() {
	need_sampling
	mkfifo ready go finished
	start_operf -g --sampler=rings -e TIMER:1000000 sh -c "echo >ready; read -r _ <go; $ratio 1; echo >finished"
	read -r _ <ready
	kill -STOP $operf
	echo >go
	read -r _ <finished
	kill -CONT $operf
	wait $operf
	run 0 opreport --format=json
	expect_in stderr 'lost'
	expect_between 300 "$(jq .lost stdout)" 1100 "lost"
	expect_between 900 "$(jq '.lost + .events[0].samples' stdout)" 1150 "counted and lost"
}

test_a_stream_is_read_through_a_pipe_after_a_rebuild() {
	need_sampling
	cp "$ratio" program
	operf --stream=- sh -c 'echo noise; ./program 0.6' 2>stderr | tee stream | opreport -l input:- >report
	expect_in stderr noise
	expect_in report hot_five
	build_workload ratio.c program -DFIRST=a -DSECOND=b -DTHIRD=c
	expect_split hot_five=50 hot_three=30 hot_two=20 -- input:stream
	[ ! -e oprofile_data ]

	head -c -7 stream >short
	cat short stream >joined
	expect_eq "$(total input:joined)" $(($(total input:short) + $(total input:stream)))
}

test_a_closed_pipe_ends_a_stream_cleanly() {
	need_sampling
	timeout 60 operf --stream=- "$ratio" 100 2>stderr | head -c 1 >/dev/null
	expect_in stderr 'Profiling done.'
}

test_a_full_disk_is_an_error() {
	need_sampling
	run 2 bash -c "operf --stream=/dev/full $ratio 0.05"
	expect_in stderr 'No space left on device'
}

test_perf_and_we_read_its_recordings_alike() {
	need_sampling
	need_command perf
	local form
	for form in '' -z --threads '--buildid-mmap -g'; do
		rm -rf perf.data
		# shellcheck disable=SC2086 # Several options.
		perf record -q -N --no-bpf-event $form -e cpu-clock -c 500000 -o perf.data "$ratio" 0.2 ||
			skip "perf record $form does not work here"
		expect_eq "$(samples_where '.symbol == "hot_three"' --group-by=symbol input:perf.data)" \
			"$(perf script -G -F ip,sym -i perf.data | grep -c hot_three)" "hot_three with '$form'"
	done
}

test_a_piped_perf_recording_says_why_its_kernel_has_no_names() {
	need_root
	need_command perf
	perf record -q --no-bpf-event -e cpu-clock -o - dd if=/dev/zero of=/dev/null count=200000 >piped 2>errors ||
		skip "perf cannot record here"
	run 0 opreport -l input:piped
	expect_in stderr "does not say which kernel was profiled; give --kallsyms"
	run 0 opreport -l input:piped --kallsyms=/proc/kallsyms
	expect_not_in stderr "kernel functions have no names"
}

run_tests
