#!/bin/bash
# Hardware counters: Linux's own driver on QEMU's Armv8 PMU, where an instruction takes two cycles.
# shellcheck disable=SC2034 # The machine is described for lib.bash.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/waits.bash"

arch=arm64 triplet=aarch64-linux-gnu
qemu=(qemu-system-aarch64 -M virt -cpu cortex-a57 -icount "shift=1,sleep=off")
cmdline=console=ttyAMA0
modules=(virtio_pci virtio_blk)
programs=(workloads/ratio.c workloads/waits.c)

# expect_ratio LOW NUMERATOR DENOMINATOR HIGH WHAT
expect_ratio() {
	expect_between "$1" "$(jq -n "$2 / $3")" "$4" "$5 ($2 to $3)"
}

count_of() {
	awk -F, -v event="$1" '$1 == event { print $2 }' "$2"
}

guest_the_core_is_detected() {
	op-check-perfevents
	ophelp --get-cpu-type >cpu
	operf ratio 0.1 2>stderr
}

test_the_core_is_detected() {
	from_guest
	expect_in cpu Cortex-A57
	expect_not_in stderr TIMER
	expect_eq "$(opreport --format=json | jq -r '.events[].name')" CPU_CYCLES "the default event"
}

guest_ocount_counts_two_cycles_an_instruction() {
	ocount -b -f counts -e CPU_CYCLES:0:0:1,INST_RETIRED:0:0:1,INST_RETIRED:0:1:0 ratio 0.2
}

test_ocount_counts_two_cycles_an_instruction() {
	from_guest
	local user kernel
	user=$(count_of INST_RETIRED:0x0:0:1 counts) kernel=$(count_of INST_RETIRED:0x0:1:0 counts)
	expect_ratio 1.99 "$(count_of CPU_CYCLES:0x0:0:1 counts)" "$user" 2.01 "cycles an instruction"
	expect_between 90000000 "$user" 120000000 "instructions in 0.2 s, at 2 ns each"
	expect_ratio 0.0001 "$kernel" "$user" 0.1 "kernel to user instructions"
}

guest_the_daemon_samples_two_counters() {
	opcontrol --session-dir="$PWD/session" --no-vmlinux --image=/usr/bin/ratio \
		--event=CPU_CYCLES:200000:0:0:1 --event=INST_RETIRED:200000:0:0:1
	opcontrol --start
	ratio 0.3
	opcontrol --shutdown
}

test_the_daemon_samples_two_counters() {
	from_guest
	local event cycles instructions
	cycles=$(samples_where '.event == "CPU_CYCLES"' --session-dir=session)
	instructions=$(samples_where '.event == "INST_RETIRED"' --session-dir=session)
	expect_between 600 "$instructions" 850 "samples of instructions"
	expect_ratio 1.96 "$cycles" "$instructions" 2.04 "cycles an instruction"
	for event in CPU_CYCLES INST_RETIRED; do
		expect_split hot_five=50 hot_three=30 hot_two=20 -- --session-dir=session event:$event
	done
}

guest_ipc_is_a_half() {
	ocount -b -f counts --metrics=ipc ratio 0.2
	operf --metrics=ipc ratio 0.5
}

test_ipc_is_a_half() {
	from_guest
	expect_between 0.495 "$(count_of ipc counts)" 0.505 "ocount's ipc"
	local name
	for name in hot_five hot_three hot_two; do
		expect_between 0.45 "$(opreport --format=json --group-by=symbol --metrics=ipc |
			jq --arg name $name '.rows[] | select(.symbol == $name) | .ipc')" 0.55 "$name's ipc"
	done
}

guest_the_self_test_passes() {
	op-check-perfevents --self-test >page
}

# QEMU has no events for branches and caches.
test_the_self_test_passes() {
	from_guest
	expect_eq "$(awk '$1 == "ok" { print $2 }' page | xargs)" \
		"instructions multiplexing 5:3:2 stacks" "what passed in $(cat page)"
	expect_in page "samples of CPU_CYCLES:"
}

guest_stacks_are_whole() {
	operf -g -e CPU_CYCLES:1500000 ratio 0.8
}

test_stacks_are_whole() {
	from_guest
	expect_split hot_five=50 hot_three=30 hot_two=20 --
	expect_callers '_start;.*;main'
}

run_vm_tests
