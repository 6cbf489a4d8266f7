#!/bin/bash
# Wall-clock profiles, against what a program has timed itself, with each way of taking them.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=testsuite/cli/wall.bash
. "$(dirname "$0")/wall.bash"

build_waits() {
	need_sampling
	[ -e "$SUITE_DIR/waits" ] || build_workload waits.c "$SUITE_DIR/waits" -pthread
	cp "$SUITE_DIR/waits" .
}

# The samplers that take a wait's stack in the kernel, as far as they can be had here.
privileged_samplers() {
	need_root
	echo rings
	! operf --sampler=bpf --stream=/dev/null true 2>/dev/null || echo bpf
}

# Run COMMAND... as a user who may not sample the kernel.
unprivileged() {
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "needs perf_event_paranoid 2"
	[ "$(id -u)" = 0 ] || {
		"$@"
		return
	}
	need_command setpriv
	chmod 777 . home
	local stranger=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	"${stranger[@]}" test -x "$(command -v operf)" || skip "other users cannot reach operf"
	"${stranger[@]}" "$@"
}

expect_disk_waits() {
	[ "$(stat -f -c %T .)" != tmpfs ] || return 0
	expect_between 1 "$(weight_of ';waits_for_fsync;' state:disk)" 1e10 "the wait for the disk"
}

test_each_function_and_thread_has_its_time_with_bpf() {
	need_bpf
	build_waits
	run 0 operf --wall --verbose=all ./waits 0.3
	expect_in stderr "sampler: bpf"
	expect_own_times 10
	expect_disk_waits
}

test_each_function_and_thread_has_its_time_with_the_rings() {
	need_root
	build_waits
	run 0 operf --wall --sampler=rings ./waits 0.3
	expect_own_times 10
	! grep -qw tracefs /proc/filesystems || expect_disk_waits
}

test_each_function_and_thread_has_its_time_without_privilege() {
	build_waits
	unprivileged true
	undisturbed 60 run 0 unprivileged operf --wall ./waits 0.3 # Stolen time is [unknown].
	expect_own_times 25 100 # Kernel time is not sampled, and on some file systems that is all of fsync.
}

test_without_privilege_a_system_calls_wait_for_the_cpu_is_not_charged_to_its_neighbour() {
	need_command taskset
	unprivileged true
	cc -O1 -o reads -xc - <<-'END'
		#include <sys/random.h>
		#include <time.h>
		static char buffer[4 << 20];
		__attribute__((noinline)) void computes(void) { for (volatile int i = 0; i < 500000; i++); }
		int main(void) { while (clock() < 300000 && getrandom(buffer, sizeof(buffer), 0)) computes(); }
	END
	local cpu
	cpu=$(taskset -pc $$ | grep -o '[0-9]*$')
	taskset -c "$cpu" sh -c 'while :; do :; done' &
	at_exit kill $!
	run 0 unprivileged operf --wall taskset -c "$cpu" ./reads
	expect_between 1e8 "$(weight_of . state:runnable)" 1e11 "the wait for the CPU"
	expect_between 0 "$(weight_of ';computes' state:runnable)" $(($(weight_of . state:runnable) / 2)) \
		"the part of it in computes"
}

# start_idle THREADS [PREFIX...]: sets IDLE to its pid.
start_idle() {
	rm -f input ready
	mkfifo -m 666 input
	"${@:2}" sh -c "echo \$\$ && exec ./waits idle $1" 0<>input >ready &
	await grep -qs ready ready
	IDLE=$(head -n 1 ready)
	at_exit kill -9 "$IDLE"
}

expect_idle_threads() {
	local main
	main=$(weight_of ';main;(.*;)?waits_for_stdin;')
	expect_between 290000000 "$main" 2e9 "the main thread's wait"
	expect_near "$(weight_of ';never_wakes;' state:sleeping)" $((3 * main)) 2 "the other threads' waits"
}

test_threads_that_were_blocked_before_and_never_wake_have_their_stacks() {
	build_waits
	privileged_samplers >samplers
	start_idle 3
	while read -r sampler; do
		run 0 operf --wall --sampler="$sampler" --pid "$IDLE" --duration=0.3
		expect_idle_threads
	done <samplers
}

# So many threads get one event on each CPU, which sees every process.
test_thousands_of_threads_take_few_descriptors_and_bring_in_no_other_process() {
	need_bpf
	build_waits
	build_workload ratio.c bystander
	start_idle 2100
	(ulimit -n $((100 + 4 * $(nproc --all))) && exec operf --wall --pid "$IDLE" 2>stderr) &
	local recorder=$!
	at_exit kill "$recorder"
	await grep -qs "Profiler started" stderr
	./bystander 0.3
	kill -INT "$recorder"
	wait "$recorder"
	expect_eq "$(opreport --format=json --group-by=tid | jq '.rows | length')" 2101 "the number of threads"
	! grep -rlq hot_five "$OPROFILE_CACHE_DIR" || fail "the bystander's program is in the image store"
}

test_without_privilege_blocked_threads_are_looked_at() {
	build_waits
	unprivileged true
	[ "$(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0)" = 0 ] || skip "Yama forbids it"
	start_idle 3 unprivileged
	run 0 unprivileged operf --wall --pid "$IDLE" --duration=0.3
	expect_idle_threads
}

test_a_look_gets_through_functions_that_keep_a_frame_pointer() {
	need_sampling
	unprivileged true
	local level
	for level in -O0 -O1; do
		build_workload waits.c waits -pthread -fno-omit-frame-pointer $level
		run 0 unprivileged operf --wall sh -c 'sleep 0.6 | ./waits idle 1'
		expect_between 1e8 "$(weight_of '^_start;.*;main;idle;waits_for_stdin;')" 2e9 "the main thread's wait"
		expect_between 1e8 "$(weight_of '^([[]libc|[^[]).*;never_wakes;')" 2e9 "the other's"
	done
}

test_a_stopped_process_is_told_from_a_sleeping_one() {
	build_waits
	privileged_samplers >samplers
	start_idle 0
	kill -STOP "$IDLE"
	await grep -q '^State:.T' "/proc/$IDLE/status"
	while read -r sampler; do
		run 0 operf --wall --sampler="$sampler" --pid "$IDLE" --duration=0.1
		expect_eq "$(opreport --format=json --group-by=state | jq -r '.rows[].state')" stopped
	done <samplers
}

has_waited() {
	[ "$(weight_of ';never_wakes;' --session-dir=session)" -gt 0 ]
}

test_the_daemon_shows_a_wait_while_it_lasts_and_leaves_out_its_pauses() {
	build_waits
	privileged_samplers >samplers
	local cgroup before after
	cgroup=$(findmnt -nt cgroup2 -o TARGET | head -n 1)/reprofile-test-$BASHPID
	! grep -q perf_event /proc/self/cgroup || skip "needs perf_event in cgroup2"
	mkdir "$cgroup" || skip "needs a writable cgroup2"
	at_exit await rmdir "$cgroup"
	start_idle 1
	echo "$IDLE" >"$cgroup/cgroup.procs"
	at_exit opcontrol --shutdown
	while read -r sampler; do
		rm -rf session
		opcontrol --session-dir="$PWD/session" --cgroup="$cgroup" --sampler="$sampler" --wall --start
		await has_waited
		opcontrol --stop
		opcontrol --reset
		sleep 0.3
		before=$(date +%s%N)
		opcontrol --start
		sleep 0.2
		opcontrol --shutdown
		after=$(date +%s%N)
		expect_between 1.8e8 "$(weight_of ';never_wakes;' --session-dir=session)" $((after - before)) "the wait, with $sampler"
	done <samplers
	run 0 opcontrol --status
	expect_in stdout WALL:1000000
}

test_a_cgroup_that_is_made_again_is_followed() {
	build_waits
	privileged_samplers >samplers
	local cgroup
	cgroup=$(findmnt -nt cgroup2 -o TARGET | head -n 1)/reprofile-test-$BASHPID
	! grep -q perf_event /proc/self/cgroup || skip "needs perf_event in cgroup2"
	mkdir "$cgroup" || skip "needs a writable cgroup2"
	at_exit await rmdir "$cgroup"
	while read -r sampler; do
		rm -f log
		operf --wall --sampler="$sampler" --cgroup="$cgroup" 2>log &
		at_exit kill $!
		await grep -qs "Profiler started" log
		await rmdir "$cgroup"
		await grep -q "is gone" log
		mkdir "$cgroup"
		await grep -q "was made again" log
		sleep 1.1 # For the next sweep.
		(echo 0 >"$cgroup/cgroup.procs" && exec ./waits 0.05 >/dev/null)
		kill -INT $!
		wait $!
		expect_between 4e7 "$(weight_of ';sleeps_once;' state:sleeping)" 1e9 "the sleep, with $sampler"
		expect_between 1e6 "$(weight_of ';spin_for' state:running)" 1e9 "the running, with $sampler"
	done <samplers
}

test_without_privilege_a_wait_before_an_exec_is_the_old_programs() {
	unprivileged true
	cc -O1 -o naps -xc - <<-'END'
		#include <sys/wait.h>
		#include <unistd.h>
		int main(void) {
			for (int i = 0; i < 100; i++, wait(0))
				if (!fork() && !usleep(600)) execl("/bin/true", "true", (char *)0);
		}
	END
	run 0 unprivileged operf --wall ./naps
	expect_between 0 "$(weight_of . comm:true state:sleeping)" 2e7 "the sleep in true"
}

test_wall_goes_without_stacks_and_beside_other_events() {
	need_sampling
	run 0 operf -e WALL:2000000,PAGE_FAULTS:1 sleep 0.2
	expect_between 190000000 "$(weight_of . event:WALL state:sleeping)" 1e9 "the sleep"
	expect_between 95 "$(samples_where true event:WALL state:sleeping)" 500 "its samples, one a period"
	expect_eq "$(weight_of 'truncated|_start;' event:WALL)" 0 "the time in stacks with callers"
	expect_between 10 "$(samples_where true event:PAGE_FAULTS)" 10000 "page faults"
}

test_two_wall_profiles_are_compared_by_time() {
	need_sampling
	operf --wall --stream=short sleep 0.1
	operf --wall --stream=long sleep 0.4
	run 3 opreport --group-by=state --fail-above=100 '{' input:short '}' '{' input:long '}'
	expect_in stdout sleeping
}

test_wall_is_refused_where_it_has_no_meaning() {
	run 1 operf -e WALL:1000000:0:1:0 true
	expect_in stderr "its USER field must be 1"
	run 1 operf -e WALL:1000000,WALL:2000000 true
	expect_in stderr "WALL is given twice"
	run 1 ocount -e WALL true
	expect_in stderr "operf --wall"
}

test_a_command_that_mostly_waited_gets_a_hint() {
	need_sampling
	run 0 operf sleep 0.3
	expect_in stderr "--wall shows where it waits"
	run 0 operf --wall sleep 0.3
	expect_not_in stderr "--wall"
}

run_tests
