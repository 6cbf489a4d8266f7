#!/bin/bash
# What a test may not do to a real machine: unplug CPUs, load modules, set sysctls and the clock,
# run guests.
# shellcheck disable=SC2034 # The machine is described for lib.bash.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/waits.bash"

arch=amd64 triplet=x86_64-linux-gnu
qemu=(qemu-system-x86_64 -cpu max -smp 3 -icount "shift=3,sleep=off")
cmdline="console=ttyS0 tsc=reliable clocksource=tsc maxcpus=1 cryptomgr.notests"
modules=(virtio_pci virtio_blk kvm_amd algif_hash wp512 rmd160)
programs=(workloads/ratio.c workloads/waits.c vm/digest.c vm/tinyvm.c)

# Each phase runs the workload under a name of its own. The daemon looks for CPUs once a second.
guest_a_cpu_that_returns_is_sampled_again() {
	local online=/sys/devices/system/cpu/cpu1/online
	run_on() {
		sleep 2
		opcontrol --dump
		ln -s /usr/bin/ratio "$2"
		taskset -c "$1" "./$2" 0.5
	}
	opcontrol --session-dir="$PWD/session" --event=TIMER:2000000 --start
	echo 1 >$online
	run_on 1 late
	echo 0 >$online
	run_on 0 without
	echo 1 >$online
	run_on 1 back
	echo 0 >$online
	echo 1 >$online
	run_on 1 blinked
	echo 0 >$online
	opcontrol --shutdown
}

test_a_cpu_that_returns_is_sampled_again() {
	from_guest
	local phase
	for phase in late:1 without:0 back:1 blinked:1; do
		expect_between 100 "$(samples_where ".comm == \"${phase%:*}\" and .cpu == ${phase#*:}
			and .symbol == \"hot_five\"" --session-dir=session --group-by=comm,cpu,symbol)" \
			160 "hot_five's samples (of 125) in $phase"
	done
}

guest_a_hole_among_the_cpus_is_passed_over() {
	trap 'echo 0 >/sys/devices/system/cpu/cpu2/online' EXIT
	echo 1 >/sys/devices/system/cpu/cpu2/online
	cat /sys/devices/system/cpu/online >online
	sleep 2
	taskset -c 2 operf -e TIMER:2000000 ratio 0.5
}

test_a_hole_among_the_cpus_is_passed_over() {
	from_guest
	expect_eq "$(cat online)" 0,2 "the CPU list"
	expect_between 100 "$(samples_where '.symbol == "hot_five"' -l cpu:2)" 160 "hot_five's samples (of 125)"
}

guest_a_stepped_clock_moves_the_slices_and_no_count() {
	for phase in before ahead behind; do
		ln -s /usr/bin/ratio $phase
	done
	date -s '2030-01-02 12:00:00'
	operf -e TIMER:2000000 sh -c './before 0.5
		date -s "2030-01-03 12:00:00" && sleep 2 && ./ahead 0.5
		date -s "2030-01-01 12:00:00" && sleep 2 && ./behind 0.5'
}

test_a_stepped_clock_moves_the_slices_and_no_count() {
	from_guest
	local phase
	for phase in before:02 ahead:03 behind:01; do
		expect_between 225 "$(samples_where true "comm:${phase%:*}" \
			"time:2030-01-${phase#*:}T11:59:00..2030-01-${phase#*:}T12:01:00")" 290 "the samples (of 250) in $phase"
	done
}

guest_throttled_time_makes_up_for_the_missing_samples() {
	trap 'sysctl kernel.perf_event_max_sample_rate=100000' EXIT
	sysctl kernel.perf_event_max_sample_rate=1000
	operf -e TIMER:250000 time -o used -f '%U + %S' ratio 1
}

test_throttled_time_makes_up_for_the_missing_samples() {
	from_guest
	run 0 opreport --format=json
	expect_in stderr 'the kernel throttled sampling'
	expect_not_in stderr 'went unsampled'
	expect_between 500 "$(jq '.events[0].samples' stdout)" 2000 "the samples, of 4000"
	# The timer fires as soon as a throttle ends, so one sample in each tick stands for no time.
	expect_between 0.9 "$(jq ".events[0] | (.samples * .count + .throttled_ns) / 1e9 / ($(cat used))" stdout)" \
		1.15 "the share of the CPU time that was sampled or throttled"
}

# The second module gets the addresses that the first has left, while the daemon is not looking.
guest_modules_loaded_during_the_run_are_named() {
	for phase in first unseen second; do
		ln -s /usr/bin/digest $phase
	done
	modprobe algif_hash
	opcontrol --session-dir="$PWD/session" --event=TIMER:2000000 --start
	modprobe wp512
	./first wp512
	opcontrol --dump
	kill -STOP "$(cat session/lock)"
	./unseen wp512
	rmmod wp512
	modprobe rmd160
	kill -CONT "$(cat session/lock)"
	opcontrol --dump
	./second rmd160
	opcontrol --shutdown
}

test_modules_loaded_during_the_run_are_named() {
	from_guest
	hottest() {
		opreport --session-dir=session --format=json --group-by=image,symbol "comm:$1" |
			jq -r '.rows | max_by(.samples) | "\(.image) \(.symbol)"'
	}
	expect_eq "$(hottest first)" "[wp512] wp512_process_buffer"
	expect_eq "$(hottest unseen)" "[unknown] null"
	expect_eq "$(hottest second)" "[rmd160] rmd160_transform"
	expect_eq "$(samples_where '.image == "[rmd160]"' --session-dir=session comm:first,unseen)" 0 \
		"samples before it came"
	expect_eq "$(samples_where '.image == "[wp512]"' --session-dir=session comm:second)" 0 \
		"samples after it went"
}

guest_hidden_kernel_addresses_give_one_row() {
	trap 'sysctl kernel.kptr_restrict=0' EXIT
	sysctl kernel.kptr_restrict=2
	operf -e TIMER:1000000 dd if=/dev/urandom of=/dev/null bs=1M count=20 2>stderr
}

test_hidden_kernel_addresses_give_one_row() {
	from_guest
	expect_eq "$(grep -c kptr_restrict stderr)" 1 "the number of warnings"
	expect_eq "$(opreport --format=json --group-by=image,symbol mode:kernel |
		jq -c '[.rows[] | [.image, .symbol]]')" '[["[kernel]",null]]' "the kernel's rows"
}

# The guest's kernel lies where the host's does, so a look-up in the wrong one would find a name.
guest_a_kvm_guest_is_sampled_and_named() {
	modprobe kvm_amd
	operf -e TIMER:1000000 tinyvm "$(awk '$3 == "_text" { print $1 }' /proc/kallsyms)" >kallsyms
}

test_a_kvm_guest_is_sampled_and_named() {
	from_guest
	opreport --format=json --group-by=mode,image,symbol mode:guest-kernel,guest-user >rows
	expect_eq "$(jq -c '[.rows[] | [.mode, .image, .symbol]] | sort' rows)" \
		'[["guest-kernel","[guest-kernel]",null],["guest-user","[guest-user]",null]]'
	expect_between 40 "$(jq '[.rows[].samples] | 100 * .[0] / add' rows)" 60 "each mode's share"
	expect_split guest_three=75 guest_one=25 -- --guest-kallsyms=kallsyms
	expect_eq "$(samples_where '.guest != .tgid' --group-by=guest,tgid mode:guest-kernel)" 0 \
		"samples of another guest"
}

# As an older JVM does, the command looks for limits in its own cgroup and in no other.
guest_a_command_sees_the_limits_of_its_cgroup() {
	echo '+cpu +memory' >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/limited
	echo $$ >/sys/fs/cgroup/limited/cgroup.procs
	# shellcheck disable=SC2016 # For the command's shell.
	look='cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); pwd; cat "$0"; ratio 0.1'
	operf sh -c "$look" cgroup.type >unlimited
	echo '200000 100000' >/sys/fs/cgroup/limited/cpu.max
	operf sh -c "$look" cpu.max >cpu
	echo max >/sys/fs/cgroup/limited/cpu.max
	echo 268435456 >/sys/fs/cgroup/limited/memory.max
	operf -e TIMER:1000000 sh -c "$look" memory.max >memory
	echo $$ >/sys/fs/cgroup/cgroup.procs
	rmdir /sys/fs/cgroup/limited
}

test_a_command_sees_the_limits_of_its_cgroup() {
	from_guest
	expect_in unlimited /limited/reprofile-
	expect_eq "$(tail -n 1 cpu)" "200000 100000"
	expect_eq "$(tail -n 1 memory)" 268435456
	expect_between 70 "$(samples_where '.comm == "ratio"' --group-by=comm)" 200
}

run_vm_tests
