#!/bin/bash
# Every view of one selection adds up to one total, for random sessions. TEST_SEED picks others.
# shellcheck source=testsuite/cli/opreport.bash
. "$(dirname "$0")/opreport.bash"

# Writes a description, and to the file "facts" a line for each count: samples, tid, cpu, second.
random_counts() {
	local i depth stack samples tid cpu second offsets
	mapfile -t offsets < <(nm ratio | awk '/ (hot_|main$)/ { print "0x" $1 }')
	echo "separate=$((RANDOM % 4)) app=$PWD/ratio"
	for ((i = 0; i < 60; i++)); do
		stack=
		for ((depth = RANDOM % 5; depth >= 0; depth--)); do
			case $((RANDOM % 5)) in
			0) stack+=";[kernel]@$((RANDOM % 2 * 16))@sys" ;;
			1) stack+=";/lib/gone.so@$RANDOM" ;;
			2) stack+=";$PWD/ratio@$((RANDOM % 32))" ;; # In no function.
			*) stack+=";$PWD/ratio@$((offsets[RANDOM % ${#offsets[@]}]))" ;;
			esac
		done
		samples=$((1 + (RANDOM << RANDOM % 2 * 25))) # Half are past 32 bits.
		tid=$((100 + RANDOM % 3)) cpu=$((RANDOM % 2)) second=$((i % 4))
		echo "tid=$tid cpu=$cpu second=$second stack=${stack#;} samples=$samples"
		echo "$samples $tid $cpu $second" >>facts
	done
}

# sum AWK_CONDITION [FIELD]
sum() {
	awk "$1 { total += \$${2:-1} } END { printf \"%.0f\", total }"
}

# expect_views_agree AWK_CONDITION SPECIFICATION...
expect_views_agree() {
	local want
	want=$(sum "$1" <facts)
	shift
	expect_eq "$(opreport -n "$@" | sum '!/^\t/')" "$want" "the summary"
	expect_eq "$(opreport -ln "$@" | sum 1)" "$want" "-l"
	expect_eq "$(opreport -dn "$@" | sum '/^ /' 2)" "$want" "-d"
	opreport -cn "$@" >graph
	expect_eq "$(sum '/^[0-9]/' <graph)" "$want" "-c"
	expect_eq "$(sum '/\[self\]$/' <graph)" "$want" "[self] in -c"
	expect_eq "$(opreport -n --group-by=tid,line "$@" | sum 1)" "$want" "--group-by"
	expect_eq "$(opreport -ln --format=csv "$@" | tr , ' ' | sum 1 NF)" "$want" "CSV"
	expect_eq "$(opreport --format=folded "$@" | sum 1 NF)" "$want" "folded"
	expect_eq "$(opreport --format=callgrind "$@" | sum '/^summary:/' 2)" "$want" "callgrind"
	opreport --format=stream --self-contained -o carried "$@"
	expect_total "$want" -l input:carried
	expect_total "$want" --total "$@"
	expect_total "$want" --group-by=symbol,time,cpu "$@"
	opreport -Xd "$@" >report.xml
	for path in '//binary/count | //module/count' //symbol/count //detaildata/count; do
		expect_eq "$(xpath report.xml "($path)/text()" | sum 1)" "$want" "$path"
	done
}

# Totals by symbol, the nodes of both trees and callgrind's calls, against the folded stacks.
expect_totals_agree() {
	opreport --format=folded --group-by=function "$@" 2>/dev/null >folded
	awk '{ n = split($1, name, ";"); delete seen
		for (i = 1; i <= n; i++) if (!seen[name[i]]++) total[name[i]] += $2 }
		END { for (f in total) printf "%s %.0f\n", f, total[f] }' folded | sort >want
	opreport --total --group-by=function --format=json "$@" 2>/dev/null |
		jq -r '.rows[] | "\(.function) \(.total)"' | sort | diff want -
	opreport --format=callgrind "$@" 2>/dev/null >callgrind.out
	callgrind_annotate --inclusive=yes --threshold=100 --auto=no --show-percs=no callgrind.out |
		sed -nE 's/^ *([0-9,]+) .*:([^ :]+)( \[[^ ]*\])?$/\2 \1/p' | tr -d , |
		grep -v '^.root' | sort | diff want -

	local order tree
	for tree in callees callers; do
		order=$([ $tree = callers ] && echo reverse || echo .)
		opreport --tree=$tree --format=json "$@" 2>/dev/null >nodes
		jq -r ".rows[] | select(.samples > 0) | \"\(.stack | $order | join(\";\")) \(.samples)\"" nodes |
			sort | diff <(sort folded) -
		jq -e '.rows as $rows | all($rows[]; .stack as $path |
			.total == .samples + ([$rows[] | select(.stack[:-1] == $path) | .total] | add // 0))' nodes
	done
}

# The compilers' formats have the samples of the program's functions.
expect_feedback_agrees() {
	opreport --format=json -l "lib-image:$PWD/ratio" "$@" |
		jq -r '.rows[] | select(.symbol) | "\(.symbol) \(.samples)"' | sort >want
	[ -s want ]
	opreport --format=bolt "$@" 2>/dev/null |
		awk 'NR > 1 { sub("/.*", "", $2); n[$2] += $4 } END { for (f in n) printf "%s %.0f\n", f, n[f] }' |
		sort | diff want -
	opreport --format=llvm-sample "$@" 2>/dev/null >sample
	awk -F: '/^[^ ]/ { print $1, $2 }' sample | sort | diff want -
	expect_eq "$(sum '/^ +[0-9.]+: [0-9]+$/' 2 <sample)" "$(sum 1 2 <want)" "the lines' samples"
}

# The annotation of an image has the samples of its functions.
expect_annotation_agrees() {
	local want
	want=$(samples_where '.symbol != null' -l "lib-image:$PWD/ratio" "$@")
	opannotate -a -i hot_five,hot_three,hot_two,main "lib-image:$PWD/ratio" "$@" >annotated
	expect_eq "$(sum '/^ *[0-9]+ +[0-9.e-]+ +: *[0-9a-f]+:/' <annotated)" "$want" "opannotate"
}

random_session() {
	rm -rf oprofile_data facts
	RANDOM=$((${TEST_SEED:-0} * 100 + $1))
	random_counts >description
	describe current <description
}

# shellcheck disable=SC2016 # The conditions are awk's.
test_all_views_give_one_total() {
	need_command xmllint
	build_workload ratio.c ratio -fPIE -pie
	random_session 1
	expect_views_agree 1
	expect_views_agree '$2 != 102 && $3 == 1' tid:100,101 cpu:1
	random_session 2
	expect_views_agree '$4 == 1 || $4 == 2' time:1..3
	random_session 3
	expect_views_agree '$2 == 100' tid:100 -m lib
}

# Counts are added up early, by what the keys need. That must be the same as adding up fine rows.
test_coarse_rows_are_the_sums_of_fine_ones() {
	build_workload ratio.c ratio -fPIE -pie
	random_session 5
	local keys all=image,symbol,address,app,tid,cpu,time,mode
	opreport --format=json --group-by=$all 2>/dev/null >fine
	for keys in image symbol,cpu address,time app,tid mode,time image,symbol,tid,cpu; do
		opreport --format=json --group-by=$keys 2>/dev/null >coarse
		jq -c --arg keys $keys '.rows | map({ key: [.[$keys | split(",")[]]], samples }) | group_by(.key) |
			map([.[0].key, (map(.samples) | add)])' fine coarse >sums
		expect_eq "$(sed -n 2p sums)" "$(sed -n 1p sums)" "the rows by $keys"
	done
}

test_totals_trees_and_exports_agree() {
	need_command callgrind_annotate
	build_workload ratio.c ratio -fPIE -pie
	random_session 6
	expect_totals_agree
	expect_feedback_agrees
	random_session 7
	expect_totals_agree cpu:1 --ignore=hot_two
	expect_feedback_agrees cpu:1 --ignore=hot_two
}

test_annotation_gives_that_total_too() {
	need_command opannotate objdump
	build_workload ratio.c ratio -fPIE -pie
	random_session 4
	expect_annotation_agrees
	expect_annotation_agrees cpu:0 time:1..
}

test_samples_without_stacks_among_others_are_pointed_out() {
	from_folded stacks <<<'main;work 60'
	from_folded flat <<<'work 40'
	run 0 opreport --total input:stacks,flat
	expect_in stderr "40 of 100 samples have no stack"
	local input
	for input in stacks flat; do
		run 0 opreport --total input:$input
		expect_not_in stderr "no stack"
	done
	"$OP_BUILDDIR/testsuite/bin/make-profile" script <<<'stack=[python]@0@top;/bin/python@0@eval samples=5
		stack=[python]@0@top;[python]@16@f;/bin/python@0@eval samples=5'
	run 0 opreport --total --frames=language input:script
	expect_not_in stderr "no stack"
	run 0 opreport -l input:stacks,flat
	expect_not_in stderr "no stack"
}

test_formats_without_weights_count_brief_waits_by_their_time() {
	{
		printf '@event WALL\n@weight 100000\n'
		seq -f 'caller%g;brief 1' 100
		printf '@weight 90000000\nlong 90\n'
	} | from_folded profile
	run 0 opreport -X input:profile
	expect_eq "$(grep -A1 '<count' stdout | grep -oE '^[0-9]+|>[0-9]+<' | tr -d '><' | sort -n | tail -n 1)" 100
	run 0 oparchive --legacy -o archive input:profile
	expect_eq "$(samples_where true archive:archive)" 100
}

run_tests
