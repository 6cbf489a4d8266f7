#!/bin/bash
# Sessions that OProfile recorded, against what its own tools printed for them.
# shellcheck source=testsuite/cli/opreport.bash
. "$(dirname "$0")/opreport.bash"

compare() {
	need_corpus legacy/compare
	need_command python3 objdump gprof
	"$CORPUS_DIR/legacy/compare" "$OP_BINDIR" "$CORPUS_DIR/legacy/$1"
}

unpack() {
	need_corpus "legacy/sessions/$1.tar.gz"
	tar -xzf "$CORPUS_DIR/legacy/sessions/$1.tar.gz"
}

test_sessions_of_oprofile_1() {
	compare .
}

test_sessions_of_oprofile_0_9() {
	compare v0.9
}

test_their_xml_is_valid() {
	need_command xmllint
	for name in timer threads cpus masks callgraph anon cxx; do
		unpack $name
		for options in -Xdg -Xc; do
			opreport $options archive:$name >report.xml
			expect_valid report.xml
		done
	done
}

test_old_and_new_samples_in_one_folder_both_count() {
	unpack plain
	mv plain/var/lib/oprofile oprofile_data
	expect_total 3102 --group-by=symbol,mode --root=plain
	shop separate=3
	expect_total 4102
	expect_total 820 tgid:100
	opreport --format=stream >both
	expect_total 4102 input:both
}

run_tests
