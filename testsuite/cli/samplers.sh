#!/bin/bash
# The choice between BPF and the rings, and what only BPF can do.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

# sampler_of COMMAND...: the one that this operf takes for a short run.
sampler_of() {
	run 0 "$@" --verbose=all ./ratio 0.05
	sed -n 's/.*; sampler: //p' stderr
}

test_bpf_is_loaded_only_where_it_helps() {
	need_bpf
	build_workload ratio.c ratio
	expect_eq "$(sampler_of operf -g)" bpf
	expect_eq "$(sampler_of operf)" rings
	expect_eq "$(sampler_of operf -g --unwind=fp)" rings
	expect_eq "$(sampler_of operf -g --sampler=rings)" rings
}

test_bpf_keeps_the_events_of_a_command_and_its_children_apart() {
	need_bpf
	build_workload ratio.c ratio
	run 0 operf --sampler=bpf -e TIMER:500000,PAGE_FAULTS:1 sh -c './ratio 0.3; ./ratio 0.3'
	expect_split hot_five=50 hot_three=30 hot_two=20 -- event:TIMER
	expect_between 50 "$(samples_where true --group-by=comm event:PAGE_FAULTS)" 1000 "page faults"
}

test_without_permission_the_rings_take_over_and_say_only_what_is_lost() {
	need_bpf
	need_command setpriv
	build_workload ratio.c ratio
	local weak=(setpriv '--bounding-set=-bpf,-sys_admin' operf -g)
	expect_eq "$(sampler_of "${weak[@]}")" rings
	expect_not_in stderr BPF
	run 0 "${weak[@]}" --stack-size=1M ./ratio 0.05
	expect_in stderr "only BPF copies more than 65528 bytes; BPF needs root"
	run 1 "${weak[@]}" --sampler=bpf touch ran
	expect_in stderr "BPF needs root, or CAP_BPF and CAP_PERFMON"
	[ ! -e ran ]
}

test_an_unknown_sampler_is_refused() {
	run 1 operf --sampler=ebpf true
	expect_in stderr "--sampler=ebpf: expected auto, bpf or rings"
}

run_tests
