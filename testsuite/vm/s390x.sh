#!/bin/bash
# A big-endian machine records, and this one reads.
# shellcheck disable=SC2034 # The machine is described for lib.bash.
. "$(dirname "$0")/lib.bash"

arch=s390x triplet=s390x-linux-gnu
qemu=(qemu-system-s390x -icount "shift=3,sleep=off")
cmdline=console=ttysclp0
modules=(virtio_blk)
programs=(workloads/ratio.c) cflags=(-O0 -mbackchain) # An optimised leaf has no frame.

guest_a_stream_is_read_from_a_pipe() {
	operf --stream=- -e TIMER:1000000 ratio 1 | cat >stream
}

test_a_stream_is_read_from_a_pipe() {
	from_guest
	expect_split hot_five=50 hot_three=30 hot_two=20 -- input:- < <(cat stream)
	expect_between 1 "$(samples_where '.mode == "kernel" and .symbol' \
		--group-by=mode,symbol input:stream)" 500 "named kernel samples"
}

guest_stacks_are_whole() {
	operf -g -e TIMER:2000000 ratio 1
}

test_stacks_are_whole() {
	from_guest
	expect_callers '.*main' # The kernel follows the back chain, which Debian's libc does not keep.
}

run_vm_tests
