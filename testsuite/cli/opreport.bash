# shellcheck shell=bash disable=SC2119,SC2120 # The functions' arguments are optional.
# Sessions with known counts, for the tests of opreport.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

# describe [SESSION] <DESCRIPTION: add counts to ./oprofile_data; see tools/make-profile.c.
describe() {
	"$OP_BUILDDIR/testsuite/bin/make-profile" "oprofile_data/samples/${1:-current}"
}

# shop [WORD...]: two programs, a library and the kernel; 1,000 samples, in three seconds.
shop() {
	local main=/bin/shop@0x100@main pay=/bin/shop@0x204@pay walk=/bin/shop@0x300@_Z4walki
	describe <<-END
		$*
		app=/bin/shop comm=shop tgid=100 cgroup=/web.slice/shop.service
		stack=$main;$pay samples=300
		stack=$main;/bin/shop@0x208@pay samples=100
		tid=101 comm=worker cpu=1 second=1
		stack=$main;$pay;/lib/libz.so@0x40@pack samples=200
		stack=$main;$walk;$walk;$walk samples=150
		stack=$main;$pay;[kernel]@0x10@sys_write samples=50
		stack=/bin/shop@0x900 samples=20
		app=/bin/mail comm=mail tgid=200 tid= second=2
		cgroup=/web.slice2 container=0123456789abcdef0123
		stack=/bin/mail@0x10@send;/lib/libz.so@0x40@pack samples=120
		app= comm=kworker/1:0 tgid=7 cgroup=/ container=
		stack=[kernel]@0x20@work;[ext4]@0x30@flush samples=60
	END
}

# expect_total SAMPLES OPREPORT_ARG...
expect_total() {
	expect_eq "$(samples_where true "${@:2}" 2>/dev/null)" "$1" "the total of ${*:2}"
}

# expect_output OPREPORT_ARG... <TEXT
expect_output() {
	run 0 opreport "$@"
	diff -u - stdout
}

# expect_valid FILE: by our schema, and by OProfile's where the corpus has it.
expect_valid() {
	local schema
	for schema in "$OP_SRCDIR/pp/format/opreport.xsd" "$CORPUS_DIR/legacy/schemas/opreport.xsd"; do
		[ ! -e "$schema" ] || xmllint --noout --schema "$schema" "$1"
	done
}

# xpath FILE EXPRESSION
xpath() {
	xmllint --xpath "$2" "$1"
}
