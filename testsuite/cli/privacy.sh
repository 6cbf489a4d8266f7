#!/bin/bash
# What was private stays private in what the tools write, and what was public stays public.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

# Records public/ratio and closed/ratio, whose source is in closed/ too.
record() {
	need_root
	need_command setpriv
	umask 022
	mkdir -m 755 public session
	mkdir -m 700 closed
	chmod 700 "$HOME"
	cp "$OP_SRCDIR/testsuite/workloads/ratio.c" public/open.c
	cp public/open.c closed/secret.c
	cc -g -o public/ratio public/open.c
	cc -g -o closed/ratio closed/secret.c
	as_stranger test -r "$PWD/public/ratio" || skip "other users cannot reach $PWD"
	operf -d session -e TIMER:250000 sh -c 'public/ratio 0.05; closed/ratio 0.05'
}

as_stranger() {
	setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"
}

# readable FOLDER: the files in it that another user can read, even knowing their names.
readable() {
	find "$1" -type f | while read -r file; do
		! as_stranger test -r "$file" || echo "$file"
	done
}

test_an_archive_shows_others_only_the_programs_that_they_could_read() {
	record
	oparchive --session-dir=session -o made
	readable made >shown
	expect_in shown public/ratio
	expect_in shown .seg
	expect_not_in shown closed/
	[ -f "made$PWD/closed/ratio" ]
	expect_eq "$(stat -c %a "made$PWD/closed")" 700
}

test_a_private_session_stays_private_in_an_archive_and_an_import() {
	record
	chmod 700 session
	oparchive --session-dir=session -o made
	oparchive --session-dir=session -o legacy --legacy
	opreport --session-dir=session --format=stream >closed/stream
	mkdir imported
	opimport --session-dir=imported closed/stream
	{ readable made/var && readable legacy/var/lib/oprofile/samples && readable imported; } >shown
	expect_eq "$(cat shown)" "" "what others can read"
	expect_between 100 "$(samples_where true archive:made)" 100000
}

test_annotated_sources_are_as_private_as_the_sources() {
	record
	opannotate --session-dir=session --source -o annotated
	readable annotated >shown
	expect_in shown open.c
	expect_not_in shown secret.c
	expect_in "annotated$PWD/closed/secret.c" hot_five
	chmod 600 public/open.c
	opannotate --session-dir=session --source -o annotated
	readable annotated >shown
	expect_not_in shown open.c
}

run_tests
