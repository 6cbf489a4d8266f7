#!/bin/bash
# Call stacks through assembly code, generated code and coroutines: no caller is skipped or invented.
# shellcheck source=testsuite/cli/stacks.bash
. "$(dirname "$0")/stacks.bash"

CALLER="$ENTRY;with_frame_pointer;caller"

record_shape() {
	[ "$(uname -m)" = x86_64 ] || skip "the workload is x86-64 code"
	[ -e "$SUITE_DIR/untabled" ] || build_workload untabled.c "$SUITE_DIR/untabled"
	record "$SUITE_DIR/untabled" "$1"
}

test_a_leaf_without_a_table_has_its_caller() {
	local leaf
	for leaf in frameless saves_registers stale_address; do
		record_shape $leaf
		expect_stacks ";$leaf [0-9]" "$CALLER;$leaf"
	done
}

test_a_caller_without_a_table_or_a_frame_pointer_is_passed() {
	record_shape assembly
	expect_stacks ';count_down [0-9]' "$CALLER;through_assembly;relay;count_down"
}

test_a_generated_trampoline_like_cpythons_is_passed() {
	record_shape generated
	expect_stacks ';count_down [0-9]' "$CALLER;through_generated;[^;]*;count_down"
}

test_a_frames_address_may_be_in_any_register() {
	record_shape registers
	expect_stacks ';frame_in_r11 [0-9]' "$CALLER;calls_with_frame_in_r12;frame_in_r11"
}

test_a_retpolines_target_is_not_its_caller() {
	need_command clang ld.lld
	[ "$(uname -m)" = x86_64 ] || skip "retpolines are x86's"
	echo 'int abs(int), (*volatile indirect)(int); static int same(int x) { return x; }
		int main(void) { indirect = same; for (int i = 0; i < 1 << 26; i++) indirect(abs(i)); }' >jumps.c
	clang -O1 -fno-builtin -mretpoline -fuse-ld=lld -Wl,-z,retpolineplt,--build-id jumps.c -o jumps
	record ./jumps
	sed -i '/^.truncated];[^;]*$/d' folded # clang's table leaves out the thunk's own call.
	expect_stacks 'retpoline_r11 |jumps] ' "$ENTRY(;[^;]*(retpoline_r11|@plt|jumps]))+"
}

test_a_coroutines_stack_starts_at_its_first_frame() {
	record_shape coroutine
	expect_stacks ';count_down [0-9]' '(__start_context|\[libc[^;]*);coroutine;count_down'
}

run_tests
