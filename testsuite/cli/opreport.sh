#!/bin/bash
# opreport on sessions with known counts: layouts, selections, formats and refusals.
# shellcheck source=testsuite/cli/opreport.bash
. "$(dirname "$0")/opreport.bash"

# The golden file holds each command, after "$ ", and what it prints.
test_reports_match_the_golden_file() {
	local golden=$OP_SRCDIR/testsuite/data/opreport/shop.txt words
	shop
	describe before <<-END
		app=/bin/shop stack=/bin/shop@0x200@pay samples=100
		stack=/lib/libz.so@0x40@pack samples=90 stack=/bin/shop@0x500@retired samples=10
	END
	grep '^\$ ' "$golden" | while read -ra words; do
		echo "${words[*]}"
		"${words[@]:1}" 2>/dev/null
	done >got
	diff -u "$golden" got
}

test_each_word_of_a_specification_selects() {
	shop
	echo host=beta event=PAGE_FAULTS count=10 mask=0x21 app=/bin/x comm=x tgid=9 samples=5 | describe
	local total words
	while read -r total words; do
		read -ra words <<<"$words"
		expect_total "$total" "${words[@]}"
	done <<-'END'
		1005 event:all cpu:all
		820 image:/bin/shop
		320 lib-image:*/libz.so
		120 image:*mail lib-image:*libz*
		320 /lib/libz.so
		940 /bin/shop /bin/mail
		625 image-exclude:*libz*,[ext4]
		50 lib-image:/no-vmlinux
		60 image:[kernel]
		5 event:PAGE_FAULTS
		1000 count:1000000
		5 unit-mask:0x21
		600 cpu:1
		820 tgid:100
		540 tid:101,200
		120 tgid:100 tgid:200
		480 comm:*work*
		820 cgroup:/web.slice
		940 cgroup:web.slice*
		120 container:0123456789ab
		5 host:beta
		110 mode:kernel
		405 time:..1
		420 time:1..2
		180 time:1.5..
		420 time:2023-11-14T23:13:21+01:00..2023-11-14T22:13:22
		570 -x
		550 -i pay,_Z4walki
		150 -i pay,walk(int) -e pay
	END
}

test_a_library_is_its_own_application_unless_separated() {
	shop separate=0
	expect_output -n <<-END
		      570 57.0000 shop
		      320 32.0000 libz.so
		       60  6.0000 [ext4]
		       50  5.0000 no-vmlinux
	END
	expect_total 570 image:/bin/shop
	expect_total 420 tid:101
	expect_eq "$(samples_where '.app == "/bin/shop"' --group-by=app)" 820
}

test_separated_threads_and_cpus_are_columns() {
	shop separate=15
	run 1 opreport
	expect_in stderr "which conflicts with parameter tid"
	expect_eq "$(cat stdout)" ""
	run 0 opreport -m tgid
	expect_in stdout "Samples on CPU 1"
	expect_in stdout "      400 100.000       420 70.0000 shop"
	run 0 opreport -l -m cpu tgid:100
	expect_in stdout "Processes with a thread ID of 101"
	expect_in stdout "0              0  200      47.6190  libz.so                  pack"
}

test_a_stand_in_timer_says_so_and_answers_to_both_names() {
	shop asked=CPU_CLK_UNHALTED asked-count=100000
	run 0 opreport
	expect_in stdout "Counted TIMER events (Test event; the timer stood in for CPU_CLK_UNHALTED:100000) with"
	expect_total 1000 event:CPU_CLK_UNHALTED count:100000
	expect_total 1000 event:TIMER count:1000000
	expect_total 0 count:5
}

test_varying_periods_weigh_the_percentages() {
	describe <<<"app=/a stack=/a@0@many weight=100 samples=9 stack=/a@16@heavy weight=300 samples=1"
	expect_output -ln <<-END
		1        75.0000  heavy
		9        25.0000  many
	END
	expect_eq "$(opreport -l --format=json | jq -c '[.rows[] | .samples, .weight]')" "[1,300,9,100]"
}

test_two_builds_at_one_path_stay_apart() {
	describe <<<"app=/a stack=/a@0 build=one samples=3 build=two samples=4"
	expect_eq "$(opreport --format=json | jq -c '[.rows[] | .image, .samples]')" '["/a",4,"/a",3]'
	expect_eq "$(opreport -n | wc -l)" 2
}

test_events_are_never_added_together() {
	describe <<<"app=/a stack=/a@0@f event=E mask=1 samples=3 mask=2 samples=4"
	expect_eq "$(opreport --format=json | jq -c '[.rows[] | .event_index, .samples]')" "[0,3,1,4]"
	run 0 opreport -l -m unitmask
	expect_in stdout "unit mask of 0x03"
	expect_in stdout "7        100.000  f"
}

test_gaps_are_warned_of_only_when_there_are_some() {
	shop
	run 0 opreport -l --session-dir=oprofile_data image-exclude:/bin/shop
	expect_not_in stderr TIMER
	describe <<<"lost=12 throttled_ns=250000000 stack=...;/a@0@f;/a@16@g samples=3"
	for format in text xml csv jsonl folded html pprof stream json; do
		run 0 opreport --format=$format
		expect_in stderr "TIMER: 12 samples were lost"
		expect_in stderr "TIMER: the kernel throttled sampling 1 times, for 0.250 s in all"
	done
	expect_eq "$(jq -c '[.lost, .truncated, .events[0].lost]' stdout)" "[12,3,12]"
}

test_hostile_names_stay_text_and_can_be_selected() {
	local name='%3d<%26"%1b[2J%0a,%ff%ef%bf%bf'
	describe <<<"type=ppc64/970+ event=cpu/a%20b/ app=/$name comm=$name stack=/$name@0@$name samples=5"
	run 0 opreport -l
	expect_in stdout '=<&"\x1b[2J\x0a,\xff'
	run 0 opreport --group-by=comm,image
	expect_not_in stdout $'\e'
	run 0 opreport --group-by=comm --format=json
	expect_eq "$(jq -r '.rows[0].comm' stdout)" $'=<&"\e[2J\n,\\xff\xef\xbf\xbf'
	expect_total 5 "comm:$(jq -r '.rows[0].comm | sub(","; "\\,")' stdout)"
	expect_total 5 $'comm:=<&"\e[2J\n\\,\xff\xef\xbf\xbf'
	expect_output -n --group-by=comm --format=csv <<<$'cpu/a b/,"\'=<&""\\x1b[2J\n,\\xff\xef\xbf\xbf",5'
	need_command xmllint
	opreport -Xd >report.xml
	expect_valid report.xml
	expect_eq "$(xpath report.xml 'string(//symboldata/@name)')" '=<&"\x1b[2J\x0a,\xff\xef\xbf\xbf'
}

test_xml_is_valid_however_the_session_is_separated() {
	need_command xmllint
	for separate in 0 3 7 15; do
		rm -rf oprofile_data
		shop separate=$separate
		echo separate=$separate event=E mask=1 stack=/a@0 samples=1 | describe
		for options in -X -Xdg -Xc "-Xc -i main,pay" "-X -m tid"; do
			# shellcheck disable=SC2086 # Several words.
			opreport $options >report.xml
			expect_valid report.xml
		done
	done
}

test_a_selection_travels_as_a_stream() {
	shop
	opreport --format=stream tgid:100 -o shop.stream
	opreport --format=stream tgid:200 >mail.stream
	diff <(opreport -c tgid:100) <(opreport -c input:- <shop.stream)
	expect_total 940 input:shop.stream,mail.stream
	expect_total 420 input:shop.stream time:1..
	expect_total 1000 input:oprofile_data
}

test_an_empty_session_is_named_as_the_one_without_samples() {
	describe <<<samples=1
	mkdir oprofile_data/samples/previous
	run 1 opreport session:previous
	expect_in stderr "There is none in $PWD/oprofile_data/samples/previous."
}

test_rows_of_functions_are_sorted_by_name_with_sort_symbol() {
	shop
	opreport --format=json --group-by=function -s symbol | jq -r '.rows[].function // empty' >names
	expect_between 3 "$(wc -l <names)" 99 "the number of functions"
	expect_eq "$(cat names)" "$(LC_ALL=C sort names)"
}

test_no_samples_is_an_error_only_in_the_old_formats() {
	describe <<<samples=0
	run 1 opreport
	expect_in stderr "opreport error: No sample found"
	run 0 opreport --format=json
	expect_eq "$(jq -c .rows stdout)" "[]"
	expect_output --format=csv <<<event,image,samples
	run 1 opreport --format=json --session-dir=absent
	expect_in stderr "$PWD/absent/samples/current"
}

test_mistakes_are_refused_by_name_and_spare_the_output_file() {
	shop
	echo text >notes
	local message words
	while IFS='|' read -r message words; do
		read -ra words <<<"$words"
		run 1 opreport -o notes "${words[@]}"
		expect_in stderr "$message"
		expect_eq "$(cat stdout notes)" text
	done <<-'END'
		profile specification too strict|comm:nobody
		tid:x: expected a number, found 'x'|tid:x
		tag specified more than once: cpu:1|cpu:1 cpu:1
		unknown mode 'root'|mode:root
		expected FROM..TO|time:5
		notes: not a profile|input:notes
		absent: No such file|input:absent
		samples/absent|session:absent
		archive:absent|archive:absent
		absent isn't a valid directory|-p absent
		unknown key 'uid'|--group-by=uid
		unknown format 'yaml'|--format=yaml
		unknown merge option: x|-m x
		unknown sort option: x|-s x
		illegal threshold value: 101|-t 101
		illegal threshold value: nan|-t nan
		--callgraph is incompatible with --details|-cd
		meaningless without --symbols|-g
		meaningless with --exclude-dependent|-x -m lib
		invalid profile specification|-l { cpu:0 }
	END
}

test_a_full_disk_is_an_error() {
	shop
	for format in text xml json stream; do
		run 1 opreport --format=$format -o /dev/full
		expect_in stderr "No space left"
	done
}

test_an_old_report_is_replaced_only_by_a_whole_one() {
	shop
	seq 10000 | tee old >report
	ln -s report link
	run 1 opreport -Xl -o link --include-symbols=absent
	cmp old report
	run 1 opreport -Xl -o new --include-symbols=absent
	[ ! -e new ]
	run 0 opreport -l -o link
	opreport -l | cmp - report
	run 1 opreport -o /dev/full
	expect_in stderr 'No space left on device'
}

test_truncated_stacks_are_warned_of_where_they_matter() {
	shop
	describe <<<"stack=...;/a@0@f;/a@16@g samples=3"
	run 0 opreport -c
	expect_not_in stderr truncated
	describe <<<"stack=...;/a@0@f;/a@16@g samples=97"
	local option
	for option in -c -Xc --format=folded; do
		run 0 opreport $option
		expect_in stderr "the stacks of 100 of 1100 samples are truncated"
	done
	for option in -l -X --format=csv; do
		run 0 opreport $option
		expect_not_in stderr truncated
	done
}

run_tests
