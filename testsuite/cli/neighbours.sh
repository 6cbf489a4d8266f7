#!/bin/bash
# What one program, mount or limit does must not cost the others their samples, names or stacks.
# The file runs in a mount namespace of its own, where it may have one.
if [ -z "${IN_NAMESPACE-}" ] && unshare -m true 2>/dev/null; then
	IN_NAMESPACE=1 exec unshare -m bash "$0"
fi
# shellcheck source=names.bash
. "$(dirname "$0")/names.bash"

# The folder remote/ is also at mount/, through a file system that can be made to stall.
mount_slowfs() {
	[[ -n ${IN_NAMESPACE-} && -w /dev/fuse ]] || skip "needs a mount namespace and /dev/fuse"
	build_workload slowfs.c slowfs -lfuse3 || skip "needs libfuse3-dev"
	export ASAN_OPTIONS=detect_leaks=0 # That check waits for every thread to stop, a stalled one too.
	mkdir -p remote mount
	./slowfs remote mount &
	at_exit kill -9 $!
	at_exit umount -l mount
	at_exit rm -f remote/stall
	await mountpoint -q mount
}

# profile_red_then_blue FILE: the recorder comes to open red only once remote/FILE is there.
profile_red_then_blue() {
	# shellcheck disable=SC2016 # For the inner shell.
	profile -g sh -c 'kill -STOP $PPID; mount/red 0.3; touch remote/$0; kill -CONT $PPID; ./blue 0.5' "$1"
}

# expect_whole COLOR: nearly all samples in its functions have main for their caller.
expect_whole() {
	opreport --format=folded >stacks
	expect_between 99 "$(awk -v color="$1" '$1 ~ ";" color "_[a-z]+$" {
		all += $2; if ($1 ~ "^_start;.*;main;") whole += $2 }
		END { print all ? 100 * whole / all : 0 }' stacks)" 100 "the share of $1's whole stacks"
}

test_a_slow_open_costs_no_names_and_only_that_files_own_stacks() {
	mount_slowfs
	build_color red remote/red
	build_color blue blue
	profile_red_then_blue slow
	expect_color blue comm:blue
	expect_whole blue
	expect_color red comm:red
}

test_a_stalled_mount_is_logged_and_holds_up_neither_other_programs_nor_the_exit() {
	mount_slowfs
	build_color red remote/red
	build_color blue blue
	profile_red_then_blue stall
	expect_in stderr "mount/red: its file system does not answer"
	rm remote/stall
	expect_whole blue
	expect_between 1100 "$(samples_where true comm:red)" 1500 "red's samples"
}

has_stored_blue() {
	[ "$(samples_where true comm:blue 2>/dev/null)" -gt 1800 ] 2>/dev/null
}

test_samples_are_stored_while_a_jitdump_is_on_a_stalled_mount() {
	mount_slowfs
	need_command python3
	build_color blue blue
	cat >announce.py <<-'END'
		import mmap, os, struct
		name = "jit-%d.dump" % os.getpid()
		with open("remote/" + name, "wb") as dump:
		    dump.write(struct.pack("=6I2Q", 0x4A695444, 1, 40, 62, 0, os.getpid(), 0, 0))
		with open("mount/" + name, "rb") as dump:
		    mmap.mmap(dump.fileno(), 40, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)
	END
	operf -e TIMER:250000 sh -c 'python3 announce.py; touch remote/stall; ./blue 0.5
		until [ -e seen ]; do sleep 0.1; done' 2>stderr &
	local recorder=$!
	at_exit touch seen
	await has_stored_blue
	touch seen
	wait $recorder
}

test_more_mapped_files_than_descriptors_cost_a_later_program_nothing() {
	need_command python3
	build_library red red.so
	build_color blue blue
	for i in {1..300}; do cp red.so "red$i.so"; done
	ulimit -n 200
	profile -g python3 -c 'import ctypes, os
libraries = [ctypes.CDLL("./red%d.so" % (i + 1)) for i in range(300)]
os.system("./blue 0.5")'
	rm blue
	expect_whole blue
}

test_a_time_namespace_changes_neither_the_samples_nor_their_slices() {
	need_root
	unshare -T --monotonic 100 -f true || skip "needs time namespaces"
	build_color blue blue
	for offset in -20 100000; do
		run 0 unshare -T --monotonic $offset -f operf -e TIMER:1000000 ./blue 1.2
		expect_between 1100 "$(samples_where true)" 1400 "samples at offset $offset"
		expect_between 2 "$(opreport --format=json --group-by=time | jq '.rows | length')" 30 \
			"slices at offset $offset"
	done
}

run_tests
