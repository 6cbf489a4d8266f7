# shellcheck shell=bash
# BPF and waits on Debian's kernel, for each guest that has them. The guest needs ratio.c and waits.c.
# shellcheck source=testsuite/cli/wall.bash
. "$(dirname "${BASH_SOURCE[0]}")/../cli/wall.bash"

guest_bpf_takes_whole_stacks() {
	OPROFILE_BPF_DEBUG=1 operf -g --sampler=bpf -e TIMER:1000000 ratio 0.8
}

test_bpf_takes_whole_stacks() {
	from_guest
	expect_split hot_five=50 hot_three=30 hot_two=20 --
	expect_callers '_start;.*;main'
}

guest_waits_are_followed_with_bpf() {
	operf --wall --sampler=rings true # Reading the kernel's symbols takes seconds here, once.
	OPROFILE_BPF_DEBUG=1 operf --wall --sampler=bpf waits 0.3 >stdout
}

# Under emulation, exec, the dynamic linker and exit take some 80 ms, which the program cannot time.
test_waits_are_followed_with_bpf() {
	from_guest
	UNTIMED_NS=120000000 expect_own_times 10
}

guest_waits_are_followed_with_the_rings() {
	operf --wall --sampler=rings true # Reading the kernel's symbols takes seconds here, once.
	operf --wall --sampler=rings waits 0.3 >stdout
}

test_waits_are_followed_with_the_rings() {
	from_guest
	expect_own_times 10
}

guest_the_whole_machines_waits_are_followed() {
	operf --wall --sampler=rings true # Reading the kernel's symbols takes seconds here, once.
	mkfifo input
	waits idle 3 0<>input &
	sleep 1
	for sampler in bpf rings; do
		operf --wall --sampler=$sampler --system-wide --duration=1.5 --stream=$sampler
	done
	kill $!
}

test_the_whole_machines_waits_are_followed() {
	from_guest
	local sampler length
	for sampler in bpf rings; do
		# The recorder may be seconds late in stopping here.
		length=$(weight_of . "input:$sampler" comm:kthreadd state:sleeping)
		expect_between 1.4e9 "$length" 2e10 "$sampler: a kernel thread's sleep"
		expect_near "$(weight_of ';never_wakes;' "input:$sampler" state:sleeping)" $((3 * length)) 5 \
			"$sampler: idle threads"
	done
}
