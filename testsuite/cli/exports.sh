#!/bin/bash
# --format=folded, pprof, callgrind and stream, and the programs that read them.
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

test_pprof_compares_time_where_the_periods_differ() {
	need_command go
	from_folded a <<<$'f 100\ng 100'
	from_folded b <<<$'@count 250000\nf 400\ng 800'
	opreport --format=pprof -o out.pb.gz '{' input:a '}' '{' input:b '}'
	expect_eq "$(pprof_top out.pb.gz)" 'g 100ms 100ms'
}

test_pprof_keeps_names_in_angle_brackets() {
	need_command go
	from_folded a <<<$'<module>;<lambda> 20\n<module> 10'
	opreport --format=pprof -o out.pb.gz input:a
	expect_eq "$(pprof_top out.pb.gz)" $'<lambda> 20 20\n<module> 10 30'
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

test_pprof_reads_wall_time_by_state() {
	need_command go
	from_folded profile <<<$'@event WALL\n@weight 1000000\nmain;work 1\n@state disk\n@weight 3000000\nmain;save 1'
	opreport --format=pprof -o out.pb.gz input:profile
	pprof -raw out.pb.gz >raw
	expect_in raw 'wall/nanoseconds[dflt]'
	expect_eq "$(pprof_top -tagfocus=state=disk out.pb.gz)" $'main 0 3ms\nsave 3ms 3ms'
}

# callgrind_costs FILE [OPTION...]: "NAME COST" a line, for the first event.
callgrind_costs() {
	callgrind_annotate --threshold=100 --auto=no --show-percs=no "${@:2}" "$1" 2>complaints |
		sed -nE 's/^ *([0-9,]+) .*:([^ :]+)( \[[^ ]*\])?$/\2 \1/p' | sort
	expect_eq "$(cat complaints)" ""
}

test_callgrind_annotate_reads_self_and_total_costs() {
	need_command callgrind_annotate
	make_profile
	opreport --format=callgrind -o out input:profile
	expect_eq "$(callgrind_costs out)" $'visit 33\nwalk 17'
	expect_eq "$(callgrind_costs out --inclusive=yes)" $'[truncated] 3\nmain 47\nvisit 33\nwalk 47'

	from_folded rooted <<<$'a;b;a;b 5\nb;x%0afn=(1) 2\n@event FAULTS\n@clock 0\n@count 1\nb 9'
	opreport --format=callgrind -o out input:rooted
	expect_in out 'summary: 7 9'
	expect_eq "$(callgrind_costs out --inclusive=yes --show=TIMER)" $'[root] 7\na 5\nb 7\nx\\x0afn=(1) 2'
}

test_callgrind_annotate_puts_costs_on_source_lines() {
	need_command callgrind_annotate
	printf '%s\n' '// A line before.' 'int sum(int a, int b)' '	{ return a + b; }' >sum.c
	cc -g -shared -fPIC -Wl,--build-id -o libsum.so sum.c
	echo "clock=1 stack=$PWD/libsum.so@0x$(nm libsum.so | awk '$3 == "sum" { print $1 }') samples=5" |
		"$OP_BUILDDIR/testsuite/bin/make-profile" profile
	opreport --format=callgrind -o out input:profile
	callgrind_annotate --show-percs=no out | grep -E '^ *5\s+\{ return a \+ b; \}'
}

# views INPUT: the reports that depend on files.
views() {
	opreport -dg "$1"
	opreport -c "$1"
	opreport -lg --format=json --total --group-by=image,function "$1"
	opreport --format=folded --group-by=function,line "$1"
}

test_a_self_contained_stream_is_named_without_its_files() {
	need_sampling
	build_workload feedback.c kept -O2
	strip -o bare kept --remove-section=.note.gnu.build-id
	operf -g -e TIMER:250000 --stream=plain sh -c './kept; ./bare' 2>log
	opreport --format=stream --self-contained -o whole input:plain
	views input:plain >want 2>want.warnings
	grep -q 'spin (.*feedback.c:[0-9]*);step (' want
	grep -q '\[bare+0x' want
	rm -r kept bare home/store
	views input:whole >got 2>got.warnings
	diff want got
	expect_not_in got.warnings 'be found'
	opreport --format=stream -o again input:whole,whole
	opreport --format=folded --group-by=function input:whole | sed 's/ [0-9]*$//' >want
	opreport --format=folded --group-by=function input:again | sed 's/ [0-9]*$//' | diff want -

	run 0 opreport -l input:plain
	expect_in stderr 'could not be found'
	run 1 opreport --self-contained input:plain
	expect_in stderr 'without --format=stream'
}

test_a_missing_file_is_mentioned_where_a_stream_carries_only_some_of_its_names() {
	build_workload ratio.c ratio -fPIE -pie
	local name
	for name in hot_five hot_two; do
		echo "stack=$PWD/ratio@0x$(nm ratio | awk -v name=$name '$3 == name { print $1 }') samples=5" |
			"$OP_BUILDDIR/testsuite/bin/make-profile" $name
	done
	opreport --format=stream --self-contained -o carried input:hot_five
	rm ratio
	run 0 opreport -l input:carried,hot_two
	expect_in stdout hot_five
	expect_in stderr 'could not be found'
}

run_tests
