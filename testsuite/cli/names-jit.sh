#!/bin/bash
# Generated code gets its names from perf maps, jitdump and libopagent.
# shellcheck source=names.bash
. "$(dirname "$0")/names.bash"

AGENTS=$OP_BUILDDIR/utils/opagent/.libs

build_with_agent() {
	# A sanitizer's runtime has to come first in a program, which a library cannot arrange.
	! nm -D "$AGENTS/libopagent.so" | grep __asan || skip "libopagent is built with a sanitizer"
	build_workload "$@" -DAGENT -I"$OP_SRCDIR/utils/opagent" -L"$AGENTS" -Wl,-rpath,"$AGENTS" \
		-lopagent -pthread
}

expect_jit_names() {
	expect_percent 95 100 '.symbol != null' '.image == "[anon]"'
}

expect_toy_names() {
	expect_jit_names
	expect_percent 20 30 '.symbol == "jit_one"' '.image == "[anon]"'
	expect_percent 70 80 '.symbol == "jit_two"' '.image == "[anon]"'
}

test_libopagent_has_oprofiles_abi() {
	objdump -p "$AGENTS/libopagent.so" | grep -E 'SONAME +libopagent.so.1$'
	expect_eq "$(nm -D --defined-only "$AGENTS/libopagent.so" | grep -c ' T op_.*@@OPAGENT_1.0$')" 7
}

test_libopagent_serves_threads_and_children() {
	build_with_agent agent-calls.c calls
	run 0 ./calls
	local parent child folder=/tmp/.oprofile/jitdump
	read -r parent child <stdout
	at_exit rm -f "$folder/$parent.dump" "$folder/$child.dump"
	# A header of 40 bytes, and for each function 56, its name and its code.
	expect_eq "$(stat -c '%a %s' "$folder/$parent.dump")" "600 $((40 + 400 * (56 + 9 + 8)))"
	expect_eq "$(stat -c '%a %s' "$folder/$child.dump")" "600 $((40 + 56 + 6 + 10))"
}

test_libopagent_names_a_reused_address_by_time() {
	build_with_agent toyjit.c toyjit
	profile ./toyjit
	expect_toy_names
	expect_eq "$(opreport --format=json --group-by=symbol,line |
		jq -r '.rows[] | select(.symbol == "jit_two") | .line')" toy.src:2
}

test_libopagent_where_tmp_is_noexec() {
	need_namespaces
	build_with_agent toyjit.c toyjit
	cp "$AGENTS/libopagent.so.1" .
	profile unshare -m sh -c 'mount -t tmpfs -o noexec tmpfs /tmp && LD_LIBRARY_PATH=. exec ./toyjit'
	expect_toy_names
}

test_a_jit_whose_code_is_in_a_memfd() {
	build_workload toyjit.c toyjit
	profile ./toyjit memfd
	expect_toy_names
}

test_a_jit_whose_code_is_in_a_file() {
	build_workload toyjit.c toyjit
	profile ./toyjit ./cache
	expect_toy_names
}

test_a_child_has_the_names_that_its_parent_announced() {
	build_workload toyjit.c toyjit
	profile ./toyjit fork
	expect_toy_names
}

test_an_import_warns_of_an_address_that_a_perf_map_names_twice() {
	need_command perf
	need_sampling
	build_workload toyjit.c toyjit
	perf record -q -N -B --no-bpf-event -e cpu-clock:u ./toyjit || skip "perf cannot record here"
	local pid address
	read -r pid address _ < <(perf script -F pid,ip,dso | grep '/tmp/perf-' | sed -n 1p)
	mkdir -p root/tmp
	echo "$address 1 first" >"root/tmp/perf-$pid.map"
	run 0 opreport --group-by=symbol --root=root input:perf.data
	expect_in stdout first
	expect_not_in stderr "several names"
	echo "$address 1 second" >>"root/tmp/perf-$pid.map"
	run 0 opreport --group-by=symbol --root=root input:perf.data
	expect_in stderr "perf-$pid.map gives some sampled addresses several names"
}

test_a_program_that_the_image_filter_lists_keeps_its_generated_code() {
	need_root
	build_workload toyjit.c toyjit
	opcontrol --session-dir="$PWD/oprofile_data" --image="$PWD/toyjit" --separate=none \
		--event=TIMER:250000
	at_exit opcontrol --shutdown
	opcontrol --start
	./toyjit
	opcontrol --dump
	expect_toy_names
}

test_a_perf_map_does_not_name_the_code_of_the_program_after_exec() {
	[ "$(uname -m)" = x86_64 ] || skip "has x86-64 code"
	cc -o twice -xc - <<-'END'
		#include <stdio.h>
		#include <string.h>
		#include <sys/mman.h>
		#include <unistd.h>
		int main(int argc, char **argv)
		{
			void *code = mmap((void *)0x10000000, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
			char name[64];
			sprintf(name, "/tmp/perf-%d.map", getpid());
			FILE *map = argc == 1 ? fopen(name, "w") : NULL;
			if (map) fputs("10000000 6 first\n", map), fclose(map);
			((void (*)(long))memcpy(code, "\x48\xff\xcf\x75\xfb\xc3", 6))(300000000);
			usleep(200000);
			return map ? execl("second", "second", "", NULL) : unlink(name);
		}
	END
	cp twice second
	profile ./twice
	expect_percent 100 100 '.symbol == "first"' '.image == "[anon]"' comm:twice
	expect_percent 100 100 '.symbol == null' '.image == "[anon]"' comm:second
}

# A root in which the toy JIT is pid 1.
make_container() {
	need_namespaces
	mkdir -p root/tmp
	build_workload toyjit.c root/toyjit -static
}

test_a_jit_in_a_container_that_removes_its_map() {
	make_container
	profile unshare -mpf --root=root /toyjit
	expect_toy_names
}

expect_no_jit_names() {
	profile sh -c 'unshare -mpf --root=root /toyjit && ./after 0.2'
	expect_percent 100 100 '.symbol == null' '.image == "[anon]"'
	expect_color red
}

test_a_fifo_a_link_or_another_users_file_is_no_map() {
	make_container
	build_color red after
	mkfifo root/tmp/perf-1.map
	expect_no_jit_names
	ln -s /dev/zero root/tmp/perf-1.map
	expect_no_jit_names
	install -o 65534 -m 666 /dev/null root/tmp/perf-1.map
	expect_no_jit_names
}

profile_node() {
	need_command node
	profile node "$1" -e 'function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
		console.log(process.pid); fib(37);'
	rm -f "/tmp/perf-$(cat stdout).map"
	expect_jit_names
	expect_percent 90 100 '.symbol // "" | test("fib")' '.image == "[anon]"'
}

test_node_with_a_perf_map() {
	profile_node --perf-basic-prof
}

test_node_with_jitdump() {
	profile_node --perf-prof
}

test_java_under_our_agent() {
	need_command java javac
	[ -e "$AGENTS/libjvmti_oprofile.so" ] || skip "built without a JDK"
	build_with_agent agent-calls.c calls
	javac -d . "$OP_SRCDIR/testsuite/workloads/Spin.java"
	profile env LD_LIBRARY_PATH="$AGENTS" java -XX:-UsePerfData \
		-agentpath:"$AGENTS/libjvmti_oprofile.so" Spin
	rm -f "/tmp/.oprofile/jitdump/$(cat stdout).dump"
	expect_jit_names
	expect_percent 50 100 '.symbol // "" | test("^long Spin.(spin|main)|^void Spin.main")' '.image == "[anon]"'
	expect_between 1 "$(samples_where '.line // "" | startswith("Spin.java:")' --group-by=line)" 99999
}

run_tests
