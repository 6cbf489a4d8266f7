#!/bin/bash
# oparchive and opimport.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

# Two builds of work/prog, the second with a separate debug file, recorded into one session.
record() {
	need_sampling
	mkdir work session
	build_workload ratio.c work/prog -fno-omit-frame-pointer
	operf -d session -g -e TIMER:250000 work/prog 0.05
	build_workload ratio.c work/prog -DFIRST=new_five -DSECOND=new_three -DTHIRD=new_two
	objcopy --only-keep-debug work/prog work/prog.dbg
	objcopy --strip-all --add-gnu-debuglink=work/prog.dbg work/prog
	operf -d session -g -a -e TIMER:250000 work/prog 0.05
}

rows() {
	opreport --format=csv "$@" | sort
}

leave_the_machine() {
	rm -r work session home/store
}

test_an_archive_reports_alike_with_nothing_else_left() {
	record
	local keys=--group-by=image,build-id,symbol,line,tgid,time
	rows --session-dir=session $keys >wanted
	expect_in wanted hot_five
	expect_in wanted new_five
	oparchive --session-dir=session --list-files >listed
	expect_in listed "$PWD/work/prog.dbg"
	run 0 oparchive --session-dir=session -o made
	expect_in stderr "NOTE: The sample data in this archive is located at session"
	oparchive --session-dir=session -o made # Again, which must not count twice.
	leave_the_machine
	mv made moved
	rows archive:moved $keys | diff wanted -
	[ -f "moved$PWD/work/prog" ]

	run 1 oparchive -o moved archive:moved
	expect_in stderr "would be overwritten by its own copy"
	oparchive -o second archive:moved
	rm -r moved
	rows archive:second $keys | diff wanted -
}

test_sessions_stay_apart_and_hold_only_the_selection() {
	record
	operf -d session -e TIMER:250000 work/prog 0.02
	oparchive --session-dir=session -o made session:current,previous lib-image:"$PWD/work/prog"
	local name
	for name in current previous; do
		rows --session-dir=session session:$name lib-image:"$PWD/work/prog" >wanted
		rows archive:made session:$name | diff wanted -
	done
}

test_legacy_files_give_the_same_counts_and_symbols() {
	record
	rows --session-dir=session --group-by=symbol,address lib-image:"$PWD/work/prog" >wanted
	local all
	all=$(samples_where true --session-dir=session)
	oparchive --session-dir=session --legacy -o old
	leave_the_machine
	rows archive:old --group-by=symbol,address lib-image:"$PWD/work/prog*" 2>stderr | diff wanted -
	expect_no_warning_but_losses
	expect_eq "$(samples_where true archive:old)" "$all"
	oparchive archive:old -o part lib-image:'*/prog' 2>stderr
	expect_eq "$(samples_where true archive:part)" "$(samples_where true archive:old lib-image:'*/prog')"
	run 0 opreport archive:old -c
	expect_in stdout "hot_five [self]"

	# From there on it is one of OProfile's sessions, whose files are copied as they are.
	oparchive archive:old -o copy
	diff -r old/var/lib/oprofile copy/var/lib/oprofile
	local file=old/var/lib/oprofile/samples/current abi=old/var/lib/oprofile/abi
	file=$(find $file -name 'TIMER.*' -print -quit)
	run 1 opimport -a $abi -o out "$file"
	expect_in stderr "input abi is identical to native. no conversion necessary."
	opimport -f -a $abi -o once "$file"
	sed 's/little_endian 1/little_endian 2/; s/little_endian 0/little_endian 1/; s/$/\r/' $abi >other
	opimport -a other -o twice "$file"
	opimport -a other -o twice "$file"
	cmp once twice
	expect_between 0 "$(cmp -l once "$file" | wc -l)" 8 "the bytes that differ (the speed's)"
}

test_inputs_become_a_session() {
	need_sampling
	build_workload ratio.c prog
	operf --stream=one -e TIMER:250000 ./prog 0.03
	operf --stream=two -e TIMER:250000 ./prog 0.03
	opimport --session-dir=new one - <two
	rows input:one,two --group-by=symbol,tgid,time >wanted
	rows --session-dir=new --group-by=symbol,tgid,time | diff wanted -

	echo text >notes
	run 1 opimport --session-dir=new one notes
	expect_in stderr "notes: not a profile"
	opimport --session-dir=new one
	run 1 opimport --session-dir=new --append two notes
	opimport --session-dir=new --append two
	local name
	for name in current previous; do
		rows --session-dir=new session:$name --group-by=symbol,tgid,time | diff wanted -
	done
	oparchive -o made input:one,two
	rm -r prog home/store
	rows archive:made --group-by=symbol,tgid,time | diff wanted -
}

test_a_long_import_shows_progress_on_a_terminal() {
	need_command script
	printf 'PERFILE2\x10\0\0\0\0\0\0\0' >long.data # A pipe's header, then FINISHED_ROUND records.
	printf 'D\0\0\0\0\0\x08\0%.0s' {1..140000} >>long.data
	script -qc "opimport --session-dir=new long.data" /dev/null >screen
	grep -q 'long.data: [0-9] MB' screen
	opimport --session-dir=new long.data 2>stderr || true
	expect_not_in stderr MB
}

test_refusals() {
	run 1 oparchive
	expect_in stderr "Requires --output-directory option."
	run 1 opimport -a abi -o out one two
	expect_in stderr "error: must specify exactly 1 input file"
	run 1 opimport -a abi -o out one
	expect_in stderr "error: cannot open abi file abi"
	run 0 opimport -a abi -o out 12.jo
	[ ! -e out ]
}

run_tests
