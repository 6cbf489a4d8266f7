#!/bin/bash
# operf, opcontrol and ocount on hardware counters, as testsuite/tools/mock-pmu.c mocks them: at
# 3.5 GHz, with two instructions a cycle and four counters. sysfs is replaced in a mount namespace.
if [ -z "${IN_NAMESPACE-}" ] && [ "$(id -u)" = 0 ] && unshare -m true 2>/dev/null; then
	IN_NAMESPACE=1 exec unshare -m bash "$0"
fi
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

DEVICES=/sys/bus/event_source/devices

# add_pmu NAME FILE=CONTENT...
add_pmu() {
	local item
	mkdir -p "$DEVICES/$1"/{events,format}
	for item in "${@:2}"; do
		echo "${item#*=}" >"$DEVICES/$1/${item%%=*}"
	done
}

add_intel() {
	export OPROFILE_CPU_ID=GenuineIntel-20-1-0 # Newer than any table.
	add_pmu cpu type=4 format/{event=config:0-7,umask=config:8-15,ldlat=config1:0-15} \
		events/mem-loads{=event=0xcd\,umask=1\,ldlat=3,-aux=event=3\,umask=0x82} \
		events/slots=event=0,umask=4 \
		events/topdown-{retiring=event=0\,umask=0x80,bad-spec=event=0\,umask=0x81} \
		events/topdown-{fe-bound=event=0\,umask=0x82,be-bound=event=0\,umask=0x83}
}

add_amd() {
	export OPROFILE_CPU_ID=AuthenticAMD-16-4-2
	add_pmu cpu type=4 format/{event=config:0-7,umask=config:8-15}
	add_pmu ibs_op type=11 format/cnt_ctl=config:19
}

add_two_arm_cores() {
	[[ $(nproc) = "$(getconf _NPROCESSORS_CONF)" && $(nproc) -gt 1 ]] ||
		skip "needs two CPUs, and all that there are"
	export OPROFILE_CPU_ID=0x00000000410fd030
	add_pmu little type=4 cpus=0 format/event=config:0-15
	add_pmu big type=9 "cpus=1-$(($(nproc) - 1))" format/event=config:0-15
}

# machine KIND [WORD...]: from now on, programs see that processor. The words are the mock's.
machine() {
	[ -n "${IN_NAMESPACE-}" ] || skip "needs root, and a mount namespace"
	need_command jq
	if [ ! -e "$SUITE_DIR/mock.so" ]; then
		build_workload ../tools/mock-pmu.c "$SUITE_DIR/mock.so" -shared -fPIC -ldl
		build_workload ratio.c "$SUITE_DIR/ratio" -no-pie
		echo 3500000 >"$SUITE_DIR/khz"
	fi
	cp "$SUITE_DIR/ratio" .
	mount -t tmpfs none $DEVICES
	at_exit umount $DEVICES
	mount -t tmpfs none /sys/devices/system/cpu/cpu0
	at_exit umount /sys/devices/system/cpu/cpu0
	install -D "$SUITE_DIR/khz" /sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq
	"add_$1"
	export MOCK_PMU=${*:2} MOCK_PMU_LOG=$PWD/opened
}

mocked() {
	LD_PRELOAD=$SUITE_DIR/mock.so ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0 "$@"
}

# counted NAME [FIELD]: from ocount -b.
counted() {
	awk -F, -v name="$1" -v field="${2:-2}" '$1 == name { print $field }' stdout
}

# metric NAME [OPREPORT_ARG...]: its value in ./ratio.
metric() {
	opreport --format=json --metrics="$1" "${@:2}" |
		jq --arg name "$1" '.rows[] | select(.image | endswith("/ratio")) | .[$name]'
}

start_daemon() {
	mocked opcontrol --session-dir="$PWD/session" --no-vmlinux --image="$PWD/ratio" "$@"
	at_exit opcontrol --shutdown
	mocked opcontrol --start
}

test_the_default_event_has_the_timers_rates() {
	machine intel
	run 0 mocked operf ./ratio 0.3
	expect_not_in stderr warning
	expect_between 900 "$(samples_where '.event == "CPU_CLK_UNHALTED"')" 1500 "samples in 0.3 s"
	run 0 mocked operf -g ./ratio 0.3
	expect_between 220 "$(samples_where '.event == "CPU_CLK_UNHALTED"')" 400 "stacks in 0.3 s"
}

test_a_costly_count_is_obeyed_with_a_warning() {
	machine intel
	run 0 mocked operf -e CPU_CLK_UNHALTED:100000 true
	expect_in stderr "about 35000 samples a second"
	expect_in opened "config=0x3c period=100000 "
}

test_counters_without_an_interrupt_count_and_the_timer_samples() {
	machine intel no-interrupt
	run 0 mocked operf ./ratio 0.1
	expect_in stderr "can count, but not sample"
	expect_between 300 "$(samples_where '.event == "TIMER"')" 600
	run 0 mocked ocount -b --metrics=ipc ./ratio 0.05
	expect_between 1.98 "$(counted ipc)" 2.02 ipc
	run 1 mocked operf --metrics=ipc true
	expect_in stderr "metric ipc cannot be had here: this machine cannot sample instructions"
}

test_guests_are_left_out_where_they_must_be() {
	machine intel exclude-guest
	run 0 mocked operf ./ratio 0.1
	expect_between 300 "$(samples_where '.event == "CPU_CLK_UNHALTED"')" 500
	run 0 mocked ocount -b --metrics=ipc ./ratio 0.05
	expect_between 1.98 "$(counted ipc)" 2.02 ipc
}

test_ocount_groups_each_ratio_and_scales_what_takes_turns() {
	machine intel
	run 0 mocked ocount -b -e TIMER --metrics=Basic ./ratio 0.1
	expect_between 1.98 "$(counted ipc)" 2.02 ipc
	expect_between 4.95 "$(counted branch_miss_ratio)" 5.05
	expect_between 24.7 "$(counted cache_miss_ratio)" 25.3
	expect_eq "$(counted cache_miss_ratio 3)" 66.67 "the time counted, of six events on four counters"
	expect_between 3.45 "$(jq -n "$(counted cycles) / $(counted TIMER)")" 3.55 "scaled GHz"
	run 0 mocked ocount -V --metrics=Basic true
	expect_in stdout "Metrics (scaled)"
	expect_eq "$(grep -c 'in the same group' stderr)" 4
}

test_no_group_needs_the_watchdogs_counter() {
	machine intel watchdog
	run 0 mocked ocount -b --metrics='sum=(cycles + instructions + branches) / cache\-references' \
		./ratio 0.05
	expect_between 114 "$(counted sum)" 116
}

test_a_metric_that_cannot_be_had_says_why() {
	machine intel
	run 0 mocked ocount -b --metrics=MissRatios true
	expect_in stderr "l1d_load_miss_ratio cannot be had here: this machine cannot count L1-dcache"
	expect_in stdout branch_miss_ratio
	run 0 mocked ophelp --metrics llc_load_miss_ratio
	expect_in stdout "Not available: this machine cannot count LLC-load-misses"
}

test_slots_lead_the_topdown_events() {
	machine intel
	run 0 mocked ocount -b --metrics=TopdownL1 ./ratio 0.05
	expect_between 39.5 "$(counted tma_retiring)" 40.5
	expect_between 29.5 "$(counted tma_backend_bound)" 30.5
	run 0 mocked operf --metrics=TopdownL1 ./ratio 0.1
	expect_between 39.5 "$(metric tma_retiring)" 40.5
	expect_between 9.5 "$(metric tma_bad_speculation)" 10.5
}

test_topdown_for_a_running_process_needs_a_newer_kernel() {
	machine intel linux-6.1
	sleep 100 &
	at_exit kill $!
	run 1 mocked operf --metrics=TopdownL1 --pid $! --duration=0.1
	expect_in stderr "Before Linux 6.12"
}

test_operf_scales_metrics_that_take_turns() {
	machine intel
	run 0 mocked operf --metrics='Basic,ghz=cycles / task\-clock' ./ratio 0.5
	expect_between 1.8 "$(metric ipc)" 2.2 ipc
	expect_between 4.5 "$(metric branch_miss_ratio)" 5.5
	expect_between 3.15 "$(metric ghz)" 3.85 "scaled cycles a nanosecond, by the stored formula"
	run 0 opreport -l --metrics=ipc
	expect_in stdout "ipc is scaled: its events were counted for 66.7% of the time"
	expect_in stdout hot_five
}

test_the_daemon_records_for_metrics() {
	machine intel
	start_daemon --metrics=Basic,TopdownL1
	./ratio 0.5
	opcontrol --dump
	expect_between 1.7 "$(metric ipc --session-dir=session)" 2.3 ipc
	expect_between 19.5 "$(metric tma_frontend_bound --session-dir=session)" 20.5
	run 1 mocked opcontrol --metrics=llc_load_miss_ratio
	expect_in stderr "cannot sample LLC-load-misses"
}

test_load_latency_is_precise_and_has_its_leader() {
	machine intel
	run 0 mocked operf -e mem-loads:25000 ./ratio 0.1
	grep -q 'config=0x1cd period=25000 precise=2 .* leader=0x8203' opened || fail "$(cat opened)"
	expect_between 300 "$(samples_where '.event == "mem-loads"')" 500
}

test_skid_into_the_kernel_stays_with_the_user() {
	machine intel skid
	local stacks
	for stacks in --lazy-conversion --callgraph; do
		run 0 mocked operf $stacks -e cycles:1000000:0:0:1 ./ratio 0.1
		expect_eq "$(samples_where '.mode != "user"' --group-by=mode)" 0 "kernel samples"
		expect_between 310 "$(samples_where '.symbol // "" | startswith("hot_")' -l)" 400
	done
}

# With a second ./ratio, called other, that is not to be counted.
expect_only_the_target() {
	cp ratio other
	./other 100 &
	at_exit kill $!
	run 0 mocked operf -e IBS_OP_ALL:1000000,IBS_OP_LOAD:1000000 "$@"
	expect_eq "$(opreport --format=json --group-by=comm | jq -r '[.rows[].comm] | unique -
		["sh", "sleep"] | join(" ")')" ratio "the programs that were sampled"
	expect_between 550 "$(samples_where '.event == "IBS_OP_ALL"')" 850 "operations in 0.2 s"
	expect_between 110 "$(samples_where '.event == "IBS_OP_LOAD"')" 240 loads
}

test_ibs_follows_a_command() {
	machine amd
	expect_only_the_target sh -c './ratio 0.2; :'
}

test_cpu_wide_ibs_is_filtered_for_a_commands_cgroup() {
	machine amd linux-6.1
	expect_only_the_target sh -c './ratio 0.2; :'
}

test_cpu_wide_ibs_is_filtered_for_a_process_and_its_children() {
	machine amd linux-6.1
	sh -c 'until [ -s oprofile_data/samples/operf.log ]; do sleep 0.1; done; ./ratio 0.2; :' &
	at_exit kill $!
	expect_only_the_target --pid $!
}

# Every operation that IBS tags is at the start of the function, wherever the interrupt comes.
ibs_stacks_in() {
	MOCK_PMU_IP=$(nm ratio | awk -v name="$1" '$3 == name { print $1 }') \
		run 0 mocked operf -g -e IBS_OP_ALL:875008:0:0:1 ./ratio 0.05
	opreport --format=folded | grep ";$1 " | sed 's/^_start;__libc_start_main[^;]*;[^;]*;//' >folded
}

stacks_like() {
	awk -v stack="$1" '$1 == stack { n += $2 } END { print n + 0 }' folded
}

test_ibs_stacks_are_unwound_from_the_interrupt() {
	machine amd
	ibs_stacks_in main
	expect_between 170 "$(stacks_like main)" 230 "whole stacks in $(cat folded)"
	ibs_stacks_in hot_five
	expect_between 70 "$(stacks_like 'main;hot_five')" 130 "whole stacks in $(cat folded)"
	expect_between 70 "$(stacks_like 'main;[unknown];hot_five')" 130 "gaps in $(cat folded)"
}

test_the_self_test_tells_a_wrong_pmu_from_a_right_one() {
	machine amd
	# The mock's events come at fixed rates, whatever a workload does.
	run 1 mocked op-check-perfevents --self-test
	expect_in stderr "the self-test failed"
	local line
	for line in 'FAILED +branch misses ' 'skipped +cache misses +this machine cannot count L1-d' \
		'ok +5:3:2 .* CPU_CLK_UNHALTED:' 'ok +stacks ' 'skipped +precise ' 'ok +IBS samples '; do
		grep -qE "^$line" stdout || fail "no line is '$line': $(cat stdout)"
	done
}

test_generic_events_on_two_arm_cores_need_no_extended_type() {
	machine two_arm_cores linux-6.1
	run 0 mocked ocount -b -e TIMER --metrics=ipc ./ratio 0.1
	expect_between 1.98 "$(counted ipc)" 2.02 ipc
	expect_between 3.4 "$(jq -n "$(counted cycles) / $(counted TIMER)")" 3.6 GHz
	run 0 mocked operf -e instructions:2000000 ./ratio 0.1
	expect_between 280 "$(samples_where '.event == "instructions"')" 420
}

run_tests
