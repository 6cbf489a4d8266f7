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
	expect_total "$want" --group-by=symbol,time,cpu "$@"
	opreport -Xd "$@" >report.xml
	for path in '//binary/count | //module/count' //symbol/count //detaildata/count; do
		expect_eq "$(xpath report.xml "($path)/text()" | sum 1)" "$want" "$path"
	done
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

test_annotation_gives_that_total_too() {
	need_command opannotate objdump
	build_workload ratio.c ratio -fPIE -pie
	random_session 4
	expect_annotation_agrees
	expect_annotation_agrees cpu:0 time:1..
}

run_tests
