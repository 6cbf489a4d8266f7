#!/bin/bash
# --format=folded and pprof, and the programs that read them.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

make_profile() {
	from_folded profile <<-'EOF'
		main;walk;walk;visit 30
		main;walk 10
		@second 5
		main;walk 2
		@comm other
		@tgid 200
		main;walk 5
		[truncated];visit 3
	EOF
}

test_folded_has_a_line_for_each_stack_and_no_process_frame() {
	make_profile
	run 0 opreport --format=folded input:profile
	expect_eq "$(cat stdout)" $'[truncated];visit 3\nmain;walk 17\nmain;walk;walk;visit 30'
}

test_group_by_puts_frames_above_the_stack() {
	make_profile
	run 0 opreport --format=folded --group-by=comm,tgid input:profile
	expect_in stdout 'app;100;main;walk 12'
	expect_in stdout 'other;200;[truncated];visit 3'
}

test_folded_keeps_events_apart() {
	from_folded profile <<<$'f 1\n@event PAGE_FAULTS\n@clock 0\n@count 1\nf 2'
	run 0 opreport --format=folded input:profile
	expect_eq "$(cat stdout)" $'PAGE_FAULTS:1;f 2\nTIMER:1000000;f 1'
}

test_a_name_cannot_forge_frames_or_lines() {
	from_folded profile <<<'main;a\%3bb 9%0ac 1'
	run 0 opreport --format=folded input:profile
	expect_eq "$(cat stdout)" 'main;a:b 9\x0ac 1'
}

test_no_samples_is_an_empty_export() {
	from_folded profile </dev/null
	run 0 opreport --format=folded input:profile
	expect_eq "$(cat stdout)" ''
	run 0 opreport --format=pprof -o empty.pb.gz input:profile
	gzip -t empty.pb.gz
}

pprof() {
	GOTOOLCHAIN=local GOPROXY=off GOCACHE=${GOCACHE:-$SUITE_DIR/go} go tool pprof -symbolize=none "$@"
}

# pprof_top FILE: "NAME SELF TOTAL" a line.
pprof_top() {
	pprof -top -nodefraction=0 "$@" | awk '$2 ~ /%$/ && $3 ~ /%$/ && $1 != "flat" { print $6, $1, $4 }' | sort
}

test_pprof_reads_totals_labels_and_costs() {
	need_command go
	make_profile
	opreport --format=pprof -o out.pb.gz input:profile
	expect_eq "$(pprof_top out.pb.gz)" $'[truncated] 0 3\nmain 0 47\nvisit 33 33\nwalk 17 47'
	expect_eq "$(pprof_top -tagfocus=comm=other out.pb.gz | tail -n 1)" 'walk 5 5'
	pprof -top -sample_index=cpu out.pb.gz >top
	expect_in top 'Total samples = 50ms'
	pprof -raw out.pb.gz >raw
	expect_in raw 'samples/count[dflt] cpu/nanoseconds'
}

test_pprof_reads_a_comparison_as_a_difference() {
	need_command go
	from_folded a <<<$'main;f 100\nmain;g 100'
	from_folded b <<<$'main;f 250\nmain;g 90'
	opreport --format=pprof -o out.pb.gz '{' input:a '}' '{' input:b '}'
	expect_eq "$(pprof_top out.pb.gz)" $'f 150 150\ng -10 -10\nmain 0 140'
}

test_pprof_gets_build_ids_lines_and_inlined_calls_of_a_real_program() {
	need_command go readelf
	need_sampling
	build_workload stacks.c stacks -pthread
	run 0 operf -g -e TIMER:1000000 ./stacks inline
	opreport --format=pprof -o out.pb.gz
	pprof -raw out.pb.gz >raw
	expect_in raw "$PWD/stacks $(readelf -n stacks | sed -n 's/.*Build ID: //p')"
	grep -qE 'inlined_inner .*/stacks.c:[1-9]' raw || fail "no line: $(cat raw)"
	pprof -top out.pb.gz >top
	expect_in top 'inlined_inner (inline)'
	expect_in top "of $(samples_where true) total"
}

# speedscope_total FILE: the sum of the Self column in speedscope's own table.
speedscope_total() {
	ln -sfn "$(dirname "$(realpath "$(command -v speedscope)")")/../dist/release" speedscope
	printf 'speedscope.loadFileFromBase64("%s", "%s")' "$1" "$(base64 -w0 "$1")" >load.js
	browse "speedscope/index.html#view=sandwich&localProfilePath=$PWD/load.js" \
		--virtual-time-budget=20000 | grep -oE '>[0-9]+ \([^)]+%\)' | tr -d '>' |
		awk 'NR % 2 == 0 { n += $1 } END { print n }'
}

test_speedscope_reads_both_exports() {
	need_command speedscope chromium
	make_profile
	opreport --format=folded -o out.txt input:profile
	opreport --format=pprof -o out.pb.gz input:profile
	expect_eq "$(speedscope_total out.txt)" 50
	expect_eq "$(speedscope_total out.pb.gz)" 50
}

run_tests
