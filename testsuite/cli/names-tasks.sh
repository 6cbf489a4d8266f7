#!/bin/bash
# Names stay right in containers, across ABIs, and while address spaces change.
# shellcheck source=names.bash
. "$(dirname "$0")/names.bash"

# lifecycle SCENARIO ARG...: profile it, with red.so and tan.so to hand.
lifecycle() {
	build_workload lifecycle.c lifecycle -pthread -ldl
	build_library red red.so
	build_library tan tan.so
	profile ./lifecycle "$@"
}

test_another_library_at_the_same_address() {
	lifecycle reload ./red.so ./tan.so
	[ "$(uniq stdout | wc -l)" = 1 ] || skip "the loader chose another address"
	expect_colors red tan
}

test_exec() {
	build_color blue blue
	lifecycle exec ./red.so ./blue 0.6
	expect_colors red blue
	expect_color red comm:lifecycle
	expect_color blue comm:blue
}

test_a_main_thread_that_exits_first() {
	lifecycle leave-first ./red.so
	expect_color red
}

test_a_child_that_maps_on_one_cpu_and_runs_on_another() {
	lifecycle migrate ./red.so
	expect_color red
	expect_percent 0 0 '.image == "[unknown]"' true
}

test_text_remapped_to_anonymous_memory() {
	lifecycle remap ./red.so
	expect_percent 95 100 '(.image == "[anon]" and .symbol == null) or
		(.symbol // "" | startswith("red_"))' '.image != "[kernel]"'
}

# The recorder itself runs in a container here, whose next pid can be chosen.
test_a_reused_pid() {
	need_namespaces
	[ -e /proc/sys/kernel/ns_last_pid ] || skip "needs ns_last_pid"
	build_color red red -no-pie
	build_color blue blue -no-pie
	# shellcheck disable=SC2016 # For the inner shell.
	run 0 unshare -mpf --mount-proc operf -e TIMER:250000 sh -c 'for color in red blue; do
		echo 499 >/proc/sys/kernel/ns_last_pid; ./$color 0.3; done'
	expect_colors red blue tgid:500
	expect_color red comm:red
}

two_containers() {
	need_namespaces
	build_color green opt/app "$@"
	build_color red red/app "$@"
	build_color blue "blue$PWD/opt/app" -static "$@"
	mkdir upper work merged blue/old
	local overlay="mount -t overlay overlay -o lowerdir=blue,upperdir=upper,workdir=work merged"
	unshare -m sh -c "$overlay" || skip "cannot mount overlayfs here"
	profile sh -c "unshare -mpf sh -c 'mount --bind red opt && exec opt/app 0.3' &&
		unshare -mpf sh -c '$overlay && cd merged && pivot_root . old && exec $PWD/opt/app 0.3'"
	rm -r red blue upper work
	expect_colors red blue "image:$PWD/opt/app"
	expect_not_in rows.json green

	local container
	container=$(opreport --format=json --group-by=container,symbol |
		jq -r '.rows[] | select(.symbol == "red_five") | .container')
	[[ $container = mnt:* ]] || fail "red ran in the container '$container'"
	expect_color red "container:$container"
}

test_two_containers_and_the_host_have_three_programs_at_one_path() {
	two_containers
}

test_two_containers_without_build_ids() {
	two_containers -Wl,--build-id=none
}

# The recorder is stopped while the program runs, so only the shell's root leads to the file.
test_a_program_that_has_left_a_private_mount_before_it_is_seen() {
	need_namespaces
	build_color red red
	mkdir private
	cat >script <<-'END'
		mount -t tmpfs tmpfs private && mv red private/ || exit
		kill -STOP $PPID
		private/red 0.3
		kill -CONT $PPID
		for _ in $(seq 100); do
			opreport 2>&1 | grep -q ' red$' && break
			sleep 0.1
		done
	END
	profile unshare -m sh script
	expect_color red
}

# Kernels strip their vDSOs, so the inner functions have no names; none may get a wrong one.
expect_own_vdsos() {
	expect_percent 90 100 '.image == "[vdso32]"' '.image | startswith("[vdso")' comm:clock32 "$@"
	expect_percent 90 100 '.image == "[vdso]"' '.image | startswith("[vdso")' comm:clock64 "$@"
	expect_percent 100 100 '.symbol == null or (.symbol | test("clock_gettime|vsyscall"))' \
		'.image | startswith("[vdso")' "$@"
	opreport --format=json --group-by=image,build-id,symbol "$@" |
		jq -c '[.rows[] | select(.image | startswith("[vdso"))]' >vdsos.json
	expect_eq "$(jq '[.[]."build-id" // empty] | unique | length' vdsos.json)" 2 "vDSO builds"
}

test_each_abi_has_its_own_vdso_also_in_an_archive() {
	build_workload clock.c clock64
	{ build_workload clock.c clock32 -m32 && ./clock32; } || skip "cannot run 32-bit programs"
	profile sh -c './clock32 & ./clock64; wait'
	expect_own_vdsos
	need_command oparchive
	mv vdsos.json live.json
	run 0 oparchive -o archive
	rm -r oprofile_data clock32 clock64 home/store
	expect_own_vdsos "archive:$PWD/archive"
	cmp live.json vdsos.json
}

run_tests
