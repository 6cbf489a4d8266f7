#!/bin/bash
# Call stacks of real programs, frame for frame.
# shellcheck source=testsuite/cli/stacks.bash
. "$(dirname "$0")/stacks.bash"

DEEPER='(;[^;]*)+'

build_32_bit() {
	build_workload stacks.c stacks -m32 -pthread 2>/dev/null || skip "needs gcc-multilib"
	./stacks none 2>/dev/null || [ $? = 2 ] || skip "this kernel runs no 32-bit programs"
}

expect_recursion() {
	record ./stacks recursion
	expect_stacks ';spin [0-9]' "$ENTRY;deep(;recurse){100};spin"
}

expect_signal() {
	record ./stacks signal
	expect_stacks ';spin [0-9]' "$ENTRY;in_signal;interrupted;[^;]*;handler;spin"
}

expect_vdso() {
	record ./stacks vdso
	expect_stacks 'vdso|kernel_clock_gettime' "$ENTRY;ask_time(;time_is_left)?;[^;]*clock[^;]*$DEEPER"
}

test_a_hundred_levels_of_recursion_without_frame_pointers() {
	build_workload stacks.c stacks -pthread -fomit-frame-pointer
	expect_recursion
}

test_a_signal_handler_is_below_what_it_interrupted() {
	build_workload stacks.c stacks -pthread
	expect_signal
}

test_bpf_goes_on_from_a_handlers_own_stack() {
	need_bpf
	build_workload stacks.c stacks -pthread
	record --sampler=bpf ./stacks altstack
	expect_stacks ';spin [0-9]' "$ENTRY;with_signal_stack;in_signal;interrupted;[^;]*;handler;spin"
}

test_the_vdso_has_its_callers() {
	build_workload stacks.c stacks -pthread
	expect_vdso
}

test_a_32_bit_program_is_unwound_through_the_vdso_signals_and_recursion() {
	build_32_bit
	expect_vdso
	expect_signal
	expect_recursion
}

test_rules_may_be_in_debug_frame_alone() {
	build_workload stacks.c stacks -pthread -fno-asynchronous-unwind-tables -fno-unwind-tables -gz
	expect_recursion
}

# With --unwind=dwarf, nothing but a table will do.
test_rules_may_be_in_a_separate_debug_file() {
	local id
	for id in sha1 none; do
		build_workload stacks.c stacks -pthread -fno-asynchronous-unwind-tables -fno-unwind-tables \
			-Wl,--build-id=$id
		objcopy --only-keep-debug --compress-debug-sections stacks stacks.debug
		objcopy --strip-debug --add-gnu-debuglink=stacks.debug stacks
		record --unwind=dwarf ./stacks recursion
		expect_stacks ';spin [0-9]' "$ENTRY;deep(;recurse){100};spin"
	done
	mv stacks.debug elsewhere
	record --unwind=dwarf ./stacks recursion
	expect_not_in folded 'deep;recurse'
}

test_an_import_finds_rules_in_a_separate_debug_file() {
	need_sampling
	need_command perf
	build_workload stacks.c stacks -pthread -fno-asynchronous-unwind-tables -fno-unwind-tables
	objcopy --only-keep-debug stacks stacks.debug
	objcopy --strip-debug --add-gnu-debuglink=stacks.debug stacks
	perf record -q -N --no-bpf-event -e cpu-clock:u -c 1000000 --call-graph dwarf,32768 ./stacks recursion ||
		skip "perf cannot record here"
	opreport --format=folded input:perf.data >folded
	expect_stacks ';spin [0-9]' "$ENTRY;deep(;recurse){100};spin"
}

test_frame_pointers_take_over_where_there_are_no_rules() {
	build_workload stacks.c stacks -pthread -g0 -fno-asynchronous-unwind-tables \
		-fno-unwind-tables -fno-omit-frame-pointer
	expect_recursion
}

test_musl_has_no_tables_and_its_stacks_are_whole() {
	need_command musl-gcc
	WORKLOAD_CC=musl-gcc build_workload stacks.c stacks -pthread -static
	record ./stacks signal
	expect_stacks ';spin [0-9]' '_start;[^;]*;main;in_signal;interrupted;[^;]*;handler;spin'
	record ./stacks thread
	expect_stacks ';spin [0-9]' '_*clone;start;thread_main;spin'
}

test_a_thread_has_a_whole_stack() {
	build_workload stacks.c stacks -pthread
	record ./stacks thread
	expect_stacks ';spin [0-9]' '([^;]*(clone|libc|thread_start|start_thread)[^;]*;){2}thread_main;spin'
}

test_kernel_frames_are_below_the_user_code_that_entered_the_kernel() {
	need_root
	build_workload stacks.c stacks -pthread
	run 0 operf -g -e TIMER:1000000 ./stacks kernel
	opreport --format=folded mode:kernel >folded
	expect_stacks ';enter_kernel;' "$ENTRY;enter_kernel;[^;]*$DEEPER"
	expect_between 0 "$(awk -F'[; ]' '$(NF - 1) == $(NF - 2) { n += $NF } END { print n + 0 }' picked)" 2 \
		"the number of samples whose leaf is also its caller"
}

test_the_kernels_chain_alone_follows_frame_pointers() {
	build_workload stacks.c stacks -pthread -O0 -fno-omit-frame-pointer
	record --unwind=fp ./stacks recursion
	expect_stacks ';spin [0-9]' '.*;main;deep(;recurse){100};spin'
}

test_inlined_calls_are_frames() {
	build_workload stacks.c stacks -pthread
	record ./stacks inline
	expect_stacks 'inlined_inner' "$ENTRY;host;inlined_outer;inlined_inner"
}

test_a_stack_beyond_the_copy_goes_on_by_frame_pointers_or_is_marked() {
	[ "$(uname -m)" = x86_64 ] || skip "other compilers keep frame pointers regardless"
	build_workload stacks.c stacks -pthread -fomit-frame-pointer
	record --stack-size=64K ./stacks huge
	expect_stacks ';spin [0-9]' '\[truncated\](;huge_frame){1,2};spin'

	build_workload stacks.c stacks -pthread -fno-omit-frame-pointer
	record --stack-size=64K ./stacks huge
	expect_stacks ';spin [0-9]' '.*;main;beyond_copy(;huge_frame){4};spin'
}

test_bpf_copies_a_stack_that_no_ring_could_hold() {
	need_bpf
	build_workload stacks.c stacks -pthread -fomit-frame-pointer
	record --sampler=bpf ./stacks huge
	expect_stacks ';spin [0-9]' "$ENTRY;beyond_copy(;huge_frame){4};spin"
}

test_an_imported_recording_goes_through_the_same_unwinder() {
	need_corpus recordings/x86-dwarf
	local dir=$CORPUS_DIR/recordings/x86-dwarf
	opreport --format=folded --root="$dir/root" "input:$dir/perf.data" >folded
	expect_eq "$(sort folded)" "$(tail -n +2 "$dir/expected-stacks.tsv" | tr '\t' ' ' | sort)"
}

# expect_whole_stacks COMMAND...
expect_whole_stacks() {
	need_command "$1"
	record "$@"
	local share
	# The program's entry and then the C library, the dynamic linker's entry, or a new thread.
	share=$(awk -F';' '{ n = $0; sub(/.* /, "", n); all += n }
		$2 ~ /^__libc_start_main/ || $1 ~ /^(\[ld-|_start|_dl_start|\[libc|_*clone)/ { whole += n }
		END { if (all >= 50) print 100 * whole / all }' folded)
	expect_between "${LEAST:-95}" "$share" 100 "the share of stacks that reach an entry point"
}

test_stacks_are_whole_in_python() {
	expect_whole_stacks /usr/bin/python3 -c '
import json, re
for i in range(15): re.sub("[0-9]+", str, json.dumps(sorted(map(str, range(20000)))))'
}

test_stacks_are_whole_in_openssl() {
	expect_whole_stacks openssl speed -elapsed -seconds 1 -bytes 16384 -evp chacha20-poly1305
}

test_stacks_are_whole_in_sqlite() {
	expect_whole_stacks sqlite3 :memory: 'CREATE TABLE t AS WITH RECURSIVE n(i) AS
		(SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 200000) SELECT i, hex(i * 7919 % 10007) h FROM n;
		CREATE INDEX x ON t(h); SELECT count(DISTINCT h) FROM t'
}

test_stacks_are_whole_in_gcc() {
	expect_whole_stacks gcc -O2 -D_GNU_SOURCE -I"$OP_SRCDIR" -c "$OP_SRCDIR"/libop/base/{file,text}.c
}

# This spends up to 5% in V8's built-ins that have no frame and end in a jump. Those stacks are marked.
test_stacks_are_whole_in_node() {
	LEAST=90 expect_whole_stacks node -e '
const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2));
for (let i = 0; i < 60; i++) JSON.stringify(Array.from({ length: 20000 }, (_, k) => fib(k % 12)).sort())'
}

run_tests
