#!/bin/bash
# { A } { B } with --group-by and the newer formats.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

PAIR=('{' input:a '}' '{' input:b '}')

# changes OPREPORT_ARG...: "SYMBOL BEFORE AFTER CHANGE SIGNIFICANT" a line.
changes() {
	opreport --format=json --group-by=symbol "$@" |
		jq -r '.rows[] | "\(.symbol) \(.baseline_samples) \(.samples) \(.change) \(.significant)"'
}

make_pair() {
	from_folded a <<<$'same 1000\nslower 1000\ngone 100\nrare 2'
	from_folded b <<<$'same 1040\nslower 2000\nnew 50\nrare 6'
}

test_a_function_that_did_not_change_is_unchanged_though_its_share_fell() {
	make_pair
	expect_eq "$(changes "${PAIR[@]}")" 'slower 1000 2000 100 true
gone 100 0 -100 true
new 0 50 null true
same 1000 1040 4 false
rare 2 6 200 false'
}

test_every_format_shows_the_comparison() {
	make_pair
	opreport --group-by=symbol "${PAIR[@]}" | tr -s ' ' >text
	expect_in text '+100.0%'
	grep -q 'unchanged same$' text || fail "$(cat text)"
	opreport --format=csv --group-by=symbol "${PAIR[@]}" | tr -d '\r' >csv
	expect_in csv 'baseline_samples,cost,baseline_cost,change,significant'
	expect_in csv '1000,2000000000,1000000000,100'
	expect_eq "$(opreport --format=jsonl --group-by=symbol "${PAIR[@]}" | jq -s length)" 5
	run 0 opreport --format=folded "${PAIR[@]}"
	expect_in stdout 'slower 1000 2000'
	expect_in stdout 'gone 100 0'
}

test_the_threshold_keeps_what_is_large_on_either_side() {
	make_pair
	expect_eq "$(changes -t 3 "${PAIR[@]}" | cut -d' ' -f1 | xargs)" 'slower gone same'
}

test_costs_are_compared_when_periods_differ() {
	from_folded a <<<$'@count 250000\nf 4000'
	from_folded b <<<'f 1000'
	expect_eq "$(changes "${PAIR[@]}")" 'f 4000 1000 0 false'
	expect_eq "$(opreport --format=folded "${PAIR[@]}")" 'f 1000 1000'
}

test_two_hosts_with_different_periods_are_compared_within_one_input() {
	from_folded all <<<$'@host a\nf 1000\n@host b\n@count 250000\nf 8000'
	expect_eq "$(changes input:all '{' host:a '}' '{' host:b '}')" 'f 1000 8000 100 true'
}

test_a_compilers_clones_are_one_function() {
	from_folded a <<<$'f.isra.0 500\nf.part.3 500\norg.part.One 100'
	from_folded b <<<$'f.constprop.1 1000\norg.part.One 100'
	expect_eq "$(changes "${PAIR[@]}")" $'f 1000 1000 0 false\norg.part.One 100 100 0 false'
}

# shellcheck disable=SC2016 # The dollars are Java's.
test_a_java_lambda_is_matched_wherever_its_class_was_loaded() {
	from_folded a <<<'App$$Lambda$14.0x00007fbe54000a08.run() 500'
	from_folded b <<<'App$$Lambda$15/0x00007fefec000a08.run() 500'
	expect_eq "$(changes "${PAIR[@]}")" 'App$$Lambda.run() 500 500 0 false'
}

test_a_cxx_lambda_is_matched_though_its_line_has_moved() {
	from_folded a <<<'main::{lambda at 5:59}::operator() 500'
	from_folded b <<<'main::{lambda at 6:59}::operator() 500'
	expect_eq "$(changes "${PAIR[@]}")" 'main::{lambda}::operator() 500 500 0 false'
}

test_different_events_are_not_compared() {
	from_folded a <<<$'@event PAGE_FAULTS\n@clock 0\nf 10'
	from_folded b <<<'f 10'
	run 1 opreport --group-by=symbol "${PAIR[@]}"
	expect_in stderr 'no event in common'
}

# repeat NAME SAMPLES...: a stream for each, in which f has that many and g has 1,000.
repeat() {
	local samples run=0
	for samples in "${@:2}"; do
		from_folded "$1$((run += 1))" <<<"main;f $samples"$'\nmain;g 1000'
	done
}

test_runs_are_compared_by_their_means() {
	repeat a 990 1000 1010
	repeat b 1000
	expect_eq "$(changes --runs '{' input:a1,a2 input:a3 '}' '{' input:b1 '}')" \
		$'f 1000 1000 0 false\ng 1000 1000 0 false'
	run 0 opreport --group-by=symbol '{' input:a1,a2,a3 '}' '{' input:b1 '}'
	expect_in stderr 'the sum of 3 recordings with that of 1; --runs'
}

test_runs_with_other_periods_go_into_the_same_means() {
	repeat a 1000 1000
	repeat b 2000
	from_folded b2 <<<$'@count 250000\nmain;f 8000\nmain;g 4000'
	local sides=('{' 'input:a1,a2' '}' '{' 'input:b1,b2' '}')
	expect_eq "$(changes --runs "${sides[@]}" | cut -d' ' -f1,4,5)" $'f 100 true\ng 0 false'
	run 3 opreport --runs --fail-above=10 --format=folded "${sides[@]}"
	expect_eq "$(cat stdout)" $'main;f 1000 2000\nmain;g 1000 1000'
	run 0 opreport --fail-above=500 "${sides[@]}"
	expect_eq "$(grep -c 'TIMER:250000 is left out of the second profile.*--runs' stderr)" 1
}

test_many_small_stacks_keep_their_sum_when_they_are_scaled() {
	local run
	{ echo '@count 250000' && seq -f 'main;f%g 1' 400; } | from_folded fine
	for run in 1 2 3 4; do seq -f "main;run${run}_%g 1" 100 | from_folded "run$run"; done
	expect_eq "$(opreport --format=folded --runs '{' input:fine '}' '{' input:run{1..4} '}' |
		awk '{ before += $2; after += $3 } END { print before, after }')" '100 100'
}

test_runs_that_lack_stacks_or_an_event_are_pointed_out() {
	from_folded full <<<$'main;f 100\n@event PAGE_FAULTS\n@clock 0\n@count 1\nmain;f 50'
	from_folded flat <<<$'@count 250000\nf 400'
	run 0 opreport --runs --total '{' input:full,flat '}' '{' input:full,full '}'
	expect_in stderr 'TIMER: the first profile has no stacks in some runs'
	expect_in stderr "PAGE_FAULTS: 1 of the first profile's runs have no samples"
	expect_not_in stderr second
}

test_two_periods_in_one_run_are_not_added_up() {
	repeat a 1000 1000
	from_folded b <<<$'main;f 1000\n@count 250000\nmain;f 4000'
	cp b b2
	expect_eq "$(changes --runs -i f '{' input:a1,a2 '}' '{' input:b,b2 '}' 2>stderr)" 'f 1000 1000 0 false'
	expect_in stderr 'TIMER:250000 is left out'
}

test_a_run_of_another_event_is_not_taken_for_one_that_cost_nothing() {
	repeat a 1000 1000
	from_folded faults <<<$'@event PAGE_FAULTS\n@clock 0\nf 10'
	run 1 opreport --runs --group-by=symbol '{' input:a1,a2 '}' '{' input:a1,faults '}'
	expect_in stderr 'run 2 of the second profile has none of the events'
}

test_sides_that_were_not_recorded_alike_are_pointed_out() {
	from_folded a <<<$'@modes 2\nf 1000'
	from_folded b <<<$'@modes 3\nmain;f 1000'
	run 0 opreport --total "${PAIR[@]}"
	expect_in stderr 'the first profile sampled only user mode'
	expect_in stderr 'the first profile has no stacks'
	run 0 opreport --group-by=symbol mode:user "${PAIR[@]}"
	expect_not_in stderr warning
}

test_the_order_can_be_chosen() {
	make_pair
	expect_eq "$(changes -s symbol "${PAIR[@]}" | cut -d' ' -f1 | xargs)" 'gone new rare same slower'
	expect_eq "$(changes -r "${PAIR[@]}" | cut -d' ' -f1 | xargs)" 'rare same new gone slower'
}

# python_pair FILE FILE: run() in each. The two trade places, and the folder changes.
python_pair() {
	local eval=/bin/python@0@eval
	"$OP_BUILDDIR/testsuite/bin/make-profile" a <<<"stack=[python]@16@run@/old/$1@3;$eval samples=200
		stack=[python]@32@run@/old/$2@3;$eval samples=800"
	"$OP_BUILDDIR/testsuite/bin/make-profile" b <<<"stack=[python]@32@run@/new/$1@3;$eval samples=800
		stack=[python]@16@run@/new/$2@3;$eval samples=200"
}

test_a_tree_keeps_the_functions_of_two_python_packages_apart() {
	python_pair parser/util.py writer/util.py
	expect_eq "$(opreport --tree --frames=language "${PAIR[@]}" | awk '$NF == "run" { print $3 }' | sort | xargs)" \
		'+300.0% -75.0%'
}

test_oprofiles_layout_pairs_python_functions_by_their_files() {
	python_pair util.py pkg/util.py
	expect_eq "$(opreport -lgf --frames=language "${PAIR[@]}" | awk '$NF == "run" { print $3, $4 }' | xargs)" \
		'+300.0000 /new/util.py:3 -75.0000 /new/pkg/util.py:3'
}

test_two_python_packages_that_each_side_lacks_are_not_one() {
	local make=$OP_BUILDDIR/testsuite/bin/make-profile
	"$make" a <<<'stack=[python]@16@run@/app/a/__init__.py@3;/bin/python@0@eval samples=500'
	"$make" b <<<'stack=[python]@16@run@/app/b/__init__.py@3;/bin/python@0@eval samples=500'
	expect_eq "$(changes --frames=language "${PAIR[@]}" | sort)" $'run 0 500 null true\nrun 500 0 -100 true'
}

test_oprofiles_layout_says_when_it_pairs_by_order_alone() {
	"$OP_BUILDDIR/testsuite/bin/make-profile" a <<<'build=01 stack=/x@0@f samples=5 stack=/x@16@f samples=7'
	"$OP_BUILDDIR/testsuite/bin/make-profile" b <<<'build=02 stack=/x@0@f samples=5 stack=/x@16@f samples=7'
	run 0 opreport -l "${PAIR[@]}"
	expect_in stderr 'such as f, cannot be told apart'
}

# work_in BINARY INDEX: a frame in its first or second static function of that name.
work_in() {
	echo "$PWD/$1@0x$(nm -n "$1" | awk '$3 == "work" { print $1 }' | sed -n "$2p")"
}

test_oprofiles_layout_pairs_static_functions_whatever_their_rank() {
	echo 'static int work(void) { return 1; } int (*one)(void) = work;' >one.c
	echo 'static int work(void) { return 2; } int (*two)(void) = work;' >two.c
	cc -g -shared -fPIC -Wl,--build-id -o lib.so one.c two.c
	mkdir old
	cp lib.so old/
	local make=$OP_BUILDDIR/testsuite/bin/make-profile sort
	"$make" a <<<"stack=$(work_in lib.so 1) samples=200 stack=$(work_in lib.so 2) samples=800"
	"$make" b <<<"stack=$(work_in lib.so 1) samples=800 stack=$(work_in lib.so 2) samples=200"
	for sort in sample symbol vma; do
		expect_eq "$(opreport -lg -s $sort "${PAIR[@]}" | awk '$NF == "work" { print $3, $4 }' | xargs)" \
			'+300.0000 one.c:1 -75.0000 two.c:1'
	done
	cc -g -shared -fPIC -Wl,--build-id -o lib.so two.c one.c # Now they have each other's addresses.
	"$make" c <<<"stack=$(work_in lib.so 2) samples=800 stack=$(work_in lib.so 1) samples=200"
	expect_eq "$(opreport -lg --image-path="$PWD/old" '{' input:a '}' '{' input:c '}' |
		awk '$NF == "work" { print $3, $4 }' | xargs)" '+300.0000 one.c:1 -75.0000 two.c:1'
}

test_oprofiles_layout_sorts_a_side_sampled_by_frequency_among_the_other() {
	from_folded a <<<$'@weight 250000\nf 100\ngone 1'
	from_folded b <<<'f 100'
	expect_eq "$(opreport -l "${PAIR[@]}" | awk '/^[0-9]/ { print $NF }' | xargs)" 'f gone'
}

test_runs_that_vary_widen_the_noise() {
	repeat a 700 1000 1300
	repeat b 1000 1300 1600
	repeat c 995 1000 1005
	repeat d 1295 1300 1305
	run 0 opreport --runs --fail-above=10 '{' input:a1,a2,a3 '}' '{' input:b1,b2,b3 '}'
	run 3 opreport --runs --fail-above=10 '{' input:c1,c2,c3 '}' '{' input:d1,d2,d3 '}'
	expect_in stdout '2.000s before (2000 samples, the mean of 3 runs)'
	expect_in stderr '/bin/app f: +30.0%, which adds 15.0% to TIMER'
}

test_the_gate_needs_growth_that_is_large_real_and_part_of_the_whole() {
	from_folded a <<<$'big 100000\nsmall 500\nrare 2'
	from_folded b <<<$'big 90000\nsmall 1000\nrare 8'
	run 0 opreport --fail-above=10 "${PAIR[@]}"
	run 3 opreport --fail-above=10 -t 0.4 "${PAIR[@]}"
	run 0 opreport --fail-above=100 -t 0 "${PAIR[@]}"
	run 3 opreport --fail-above=10% -t 0.4 --format=folded -o report "${PAIR[@]}"
	expect_in report 'small 500 1000'
	run 1 opreport --fail-above=10 comm:none "${PAIR[@]}"
	run 1 opreport --fail-above=ten "${PAIR[@]}"
	run 1 opreport --fail-above=10 input:a
}

test_totals_show_who_does_more_through_a_shared_helper() {
	from_folded a <<<$'f;helper 1000\ng;helper 2000'
	from_folded b <<<$'f;helper 2000\ng;helper 1000'
	run 0 opreport --fail-above=10 "${PAIR[@]}"
	run 3 opreport --fail-above=10 --total "${PAIR[@]}"
	expect_in stderr 'f: +100.0%'
}

test_oprofiles_layout_says_why_builds_at_two_paths_do_not_pair() {
	"$OP_BUILDDIR/testsuite/bin/make-profile" a <<<'app=/old/x stack=/old/x@0@f samples=5'
	"$OP_BUILDDIR/testsuite/bin/make-profile" b <<<'app=/new/x stack=/new/x@0@f samples=5'
	run 0 opreport -l "${PAIR[@]}"
	expect_in stderr '/old/x and /new/x are different paths'
	expect_eq "$(changes "${PAIR[@]}" 2>/dev/null)" 'f 5 5 0 false'
}

test_the_manuals_gate_finds_a_slower_function() {
	need_sampling
	build_workload three.c old -DROUNDS=60
	build_workload three.c new -DROUNDS=60 -DSLOWDOWN=6
	# shellcheck disable=SC2016 # Markdown's fences.
	sed -n '/^## A gate for CI/,/^```$/p' "$OP_SRCDIR/doc/stacks.md" | sed '1,/^```sh$/d; $d' >recipe
	run 3 bash -e recipe
	expect_in stderr ' compute: +'
}

# Two runs on a busy machine differ by more than sampling noise, so the functions are measured
# against each other. With TEST_IDLE=1 the figures themselves must hold.
test_a_rebuilt_and_renamed_program_is_matched_function_by_function() {
	need_sampling
	build_workload three.c old
	build_workload three.c new -DSLOWDOWN=2
	run 0 operf -e TIMER:200000 --stream=a ./old
	run 0 operf -e TIMER:200000 --stream=b ./new
	rm old new
	opreport --format=json --group-by=image,symbol "${PAIR[@]}" |
		jq --arg image "$PWD/new" '[.rows[] | select(.image == $image) | {("\(.symbol)"): .}] | add' >rows
	expect_between 1.6 "$(jq '(100 + .compute.change) / (100 + .parse.change)' rows)" 2.5
	[ -n "${TEST_IDLE-}" ] || return 0
	expect_between 85 "$(jq .compute.change rows)" 115
	expect_eq "$(jq -c '[.parse, .compute, .render] | map(.significant)' rows)" '[false,true,false]'
}

run_tests
