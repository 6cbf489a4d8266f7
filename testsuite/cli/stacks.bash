# shellcheck shell=bash
# Shared by the tests of call stacks.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

# The frames before main are the C library's, and have names only where it has symbols.
# shellcheck disable=SC2034 # The tests use it.
ENTRY='_start;__libc_start_main[^;]*;[^;]*;main'

# record [OPERF_OPTION...] COMMAND...: leaves user-mode stacks in the file folded.
record() {
	need_sampling
	run 0 operf -g -e TIMER:1000000:0:0:1 "$@"
	opreport --format=folded >folded
}

# expect_stacks PICK PATTERN: PICK is in at least 20 samples, and their whole stacks fit PATTERN.
# One in twenty may instead be marked as truncated.
expect_stacks() {
	grep -E -- "$1" folded >picked || true
	local samples
	samples=$(awk '{ n += $NF } END { print n + 0 }' picked)
	expect_between 20 "$samples" 1e9 "the number of samples with $1 in $(head -c 2000 folded)"
	grep -vE -- "^$2 [0-9]+\$" picked >wrong || true
	awk -v most=$((samples / 20)) '{ n += /^\[truncated\]/ ? $NF : 1e9 } END { exit n > most }' wrong ||
		fail "not $2: $(head -c 3000 wrong)"
}
