# shellcheck shell=bash
# Reading wall-clock profiles of testsuite/workloads/waits.c, here and from the guests.

# weight_of PATTERN [SPECIFICATION...]: the nanoseconds in stacks that match.
weight_of() {
	opreport --format=folded "${@:2}" 2>/dev/null |
		awk -v pattern="$1" '$0 ~ pattern { sum += $NF } END { printf "%.0f\n", sum }'
}

# expect_near GOT WANT PERCENT WHAT
expect_near() {
	expect_between $(($2 * (100 - $3) / 100)) "$1" $(($2 * (100 + $3) / 100)) "$4"
}

# expect_own_times PERCENT [PERCENT_FOR_FSYNC]: the file stdout has what ./waits measured.
expect_own_times() {
	local name nanoseconds least main percent
	main=$(sed -n '$s/thread:\([0-9]*\) .*/\1/p' stdout)
	expect_eq "$(wc -l <stdout)" 12 "the number of times"
	while read -r name nanoseconds least; do
		if [[ $name == thread:* ]]; then
			# It cannot time its own start and end, which on a busy machine include waits for a CPU.
			expect_between $((${least:-$nanoseconds} * 98 / 100 - 10000000)) "$(weight_of . "tid:${name#*:}")" \
				$((nanoseconds * 102 / 100 + ${UNTIMED_NS:-30000000})) "the time of $name"
		else
			[ "$name" = waits_for_fsync ] && percent=${2-$1} || percent=$1
			expect_near "$(weight_of ";main;(.*;)?${name}[; ]" "tid:$main")" "$nanoseconds" \
				"$percent" "the time in $name"
		fi
	done <stdout
	expect_near "$(weight_of ';sleeps_once;' state:sleeping)" 300000000 5 "the long sleep"
	expect_between 100000000 "$(weight_of ';competes;' state:runnable)" 1e10 "the wait for a CPU"
	expect_eq "$(weight_of ';computes;spin_for ' state:sleeping)" 0 "the sleep in a loop"
}
