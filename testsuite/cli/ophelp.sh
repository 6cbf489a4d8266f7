#!/bin/bash
# ophelp, op-check-perfevents and opevents lint.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

need_xml() {
	need_command xmllint
	ophelp -c timer -X >/dev/null 2>&1 || skip "built without libxml2"
}

# types_in ROOT
types_in() {
	(cd "$1" && find . -name events -type f | sed 's,^\./,,; s,/events$,,' | sort)
}

made_up_cpu() {
	mkdir -p tables/acme/one
	printf 'GenuineIntel-6-FD acme/one TICKS:7000 Acme <One> & "only"\n' >tables/cpus.acme
	printf '%s\n' 'name:zero type:mandatory default:0x0' $'\t0x0 None' \
		'name:kinds type:exclusive default:slow' $'\t0x01 extra: fast Quick ones' \
		$'\t0x01 extra:cmask=10,inv,pebs slow Slow ones' $'\t0x02 Others' >tables/acme/one/unit_masks
	printf '%s\n' 'event:0x11 counters:0,1,2 um:zero minimum:500 name:TICKS : Ticks' \
		$'event:0x22 counters:0,2 um:kinds minimum:9 name:OPS : <Ops> & \xe9\x1b' >tables/acme/one/events
	export OPROFILE_EVENTS_DIR=$PWD/tables
}

test_a_made_up_cpu_needs_only_files() {
	made_up_cpu
	run 0 opevents lint tables
	expect_eq "$(ophelp -c acme/one -d)" TICKS:7000:0:1:1
	ophelp -c acme/one | sed 3,5d >got
	diff - got <<-EOF
		oprofile: available events for CPU type "Acme <One> & "only""

		TICKS: (counter: all)
		$(printf '\t')Ticks (min count: 500)
		OPS: (counter: 0, 2)
		$(printf '\t%s\n' '<Ops> & \xe9\x1b (min count: 9)' 'Unit masks (default slow)' ---------- \
			'0x01: (name=fast) Quick ones' '0x01: (name=slow) Slow ones' '0x02: Others')
	EOF
}

test_questions_about_a_spec() {
	made_up_cpu
	expect_eq "$(ophelp -c acme/one OPS)" 34
	expect_eq "$(ophelp -c acme/one -u OPS:9)" slow
	expect_eq "$(ophelp -c acme/one -iu OPS:0x2)" 2
	expect_eq "$(ophelp -c acme/one -E OPS:9)" $((0x10c80100))
	expect_eq "$(ophelp -c acme/one -E OPS:9:fast)" 1
	expect_eq "$(ophelp -c acme/one -E OPS:9:2)" 0
	expect_eq "$(ophelp -c acme/one -e TICKS:500 OPS:9 OPS:10 PAGE_FAULTS:1)" "1 2 0 software "
	expect_eq "$(ophelp -c 35 -e IBS_OP_ALL:50000 IBS_OP_LOAD:50000 default)" "ibs_op ibs_op 0 "
	expect_eq "$(ophelp -c 44 -r)" "Intel Core/i7"
	expect_eq "$(ophelp -c acme/one --encode OPS:9::0)" \
		"type=4 config=0x10800122 config1=0x0 config2=0x0 period=9 exclude_kernel=1 exclude_user=0 precise_ip=2 pmu=cpu"
}

test_refusals() {
	local message args
	while IFS='|' read -r message args; do
		# shellcheck disable=SC2086 # Several words.
		run 1 ophelp -c i386/atom $args
		expect_eq "$(head -n 1 stderr)" "$message"
	done <<-EOF
		No events given.|-e
		More than one event specified.|-u LLC_REFS:6000 LLC_MISSES:6000
		Too many arguments.|LLC_REFS LLC_MISSES
		No such event "LLC"|LLC
		Count 6000 for event LLC_REFS is below the minimum 90000|--callgraph=2 -e LLC_REFS:6000
		cpu_type '999' is not valid|-c 999
		cpu_type 'i386/nehalam' is not valid|-c i386/nehalam
	EOF
	expect_in stderr "Did you mean i386/nehalem"
}

test_what_is_listed_for_this_machine_can_be_chosen() {
	run 0 ophelp
	expect_in stdout "$(ophelp -r)"
	expect_in stdout "PAGE_FAULTS: "
	run 0 ophelp --encode "$(ophelp -d)"
}

test_xml_is_valid_and_keeps_text_as_text() {
	need_xml
	made_up_cpu
	ophelp -X >host.xml
	ophelp -X -c x86-64/family10 >amd.xml
	ophelp -X -c acme/one >acme.xml
	xmllint --noout --schema "$OP_SRCDIR/doc/ophelp.xsd" ./*.xml
	expect_in acme.xml '<event  event_name="TICKS" desc="Ticks" counter_mask="7" min_count="500"/>'
	expect_in acme.xml '<unit_masks  default="0" category="exclusive">'
	expect_in amd.xml 'counter_mask="0" ext="ibs_op" min_count="50000">'
	expect_eq "$(xmllint --xpath 'string(//event[2]/@desc)' acme.xml)" '<Ops> & \xe9\x1b'
}

# names_of ROOT TYPE: the names in its events file, and in those that it includes.
names_of() {
	awk -v root="$1" 'function read(type, file, line) {
		file = root "/" type "/events"
		while ((getline line <file) > 0)
			if (sub(/^include:/, "", line)) { sub(/[ \t]+$/, "", line); read(line) }
			else if (line !~ /^[ \t]*#/ && match(line, /name:[^ \t]+/))
				print substr(line, RSTART + 5, RLENGTH - 5)
	} BEGIN { read(ARGV[1]) }' "$2"
}

test_oprofiles_own_tables_list_unchanged() {
	need_corpus events/oprofile
	need_xml
	local type
	ophelp -X >host.xml
	for OPROFILE_EVENTS_DIR in "$CORPUS_DIR"/events/oprofile{,-0.9.9}; do
		export OPROFILE_EVENTS_DIR
		for type in $(types_in "$OPROFILE_EVENTS_DIR"); do
			ophelp -c "$type" | sed -nE 's/: \((counter: |ext: ibs).*//p' |
				diff - <(names_of "$OPROFILE_EVENTS_DIR" "$type") || fail "$type lists otherwise"
			ophelp -c "$type" -X >"${OPROFILE_EVENTS_DIR##*/}-${type/\//-}.xml"
		done
	done
	run 0 xmllint --noout --schema "$CORPUS_DIR/legacy/schemas/ophelp.xsd" ./*.xml
	expect_between 100 "$(grep -c ' validates$' stderr)" 200 "the number of listings"
}

test_our_files_read_the_same_however_they_are_saved() {
	local type style
	list_all() {
		for type in $(types_in "$OP_SRCDIR/events"); do
			OPROFILE_EVENTS_DIR=$1 ophelp -c "$type"
		done
	}
	list_all "$OP_SRCDIR/events" >want
	for style in 's/\n/\r\n/g' 's/\n/\r/g' '1s/^/\xef\xbb\xbf/' 's/\t/    /g' 's/\n$//'; do
		rm -rf saved
		cp -r "$OP_SRCDIR/events" saved
		chmod -R u+w saved
		find saved -type f -exec sed -zi "$style" {} +
		list_all saved | cmp - want || fail "differs after $style"
		run 0 opevents lint saved
	done
}

test_lint_gives_every_fault() {
	made_up_cpu
	printf '%s\n' 'name:spare type:bitmask default:0x4' $'\t0x1 extra: a' $'\t0x2 extra: a' >>tables/acme/one/unit_masks
	printf '%s\n' 'event:0xzz um:zero minimum:1 name:A.B :' 'event:1 um:gone minimum:1 name:C :' >>tables/acme/one/events
	echo 'Acme-(6 acme/one TICKS Unclosed' >>tables/cpus.acme
	run 1 opevents lint tables
	diff - stdout <<-EOF
		tables/acme/one/unit_masks:9: mask name 'a' is repeated, so this entry cannot be chosen by it
		tables/acme/one/unit_masks:7: default 0x4 is not valid for mask set 'spare'
		tables/acme/one/events:3: name 'A.B' holds one of / . : ,
		tables/acme/one/events:3: event must be a hexadecimal number, not '0xzz'
		tables/acme/one/events:4: unknown mask set 'gone'
		tables/acme/one/unit_masks:7: mask set 'spare' is never used
		tables/cpus.acme:2: 'Acme-(6' is not a usable regular expression
	EOF
	(cd tables/acme/one && run 1 opevents lint . && expect_in stderr "6 faults")
	run 1 ophelp -c acme/one
	expect_in stderr "oprofile: parse error in $PWD/tables/acme/one/unit_masks, line 7"
	run 1 opevents lint home
	expect_in stderr "no event table"
}

test_detection_under_emulated_processors() {
	need_command qemu-x86_64
	[ "$(uname -m)" = x86_64 ] || skip "needs an x86-64 build"
	! grep -qa __asan_init "$OP_BINDIR/ophelp" || skip "AddressSanitizer does not run under qemu-user"
	made_up_cpu
	local model name
	while read -r model name; do
		expect_eq "$(qemu-x86_64 -cpu "$model" "$OP_BINDIR/ophelp" -r 2>/dev/null)" "$name" "$model"
	done <<-EOF
		Penryn Core 2
		Nehalem Intel Core/i7
		Westmere Intel Westmere microarchitecture
		Nehalem,model=28 Intel Atom
		Nehalem,model=254 Intel Architectural Perfmon
		Nehalem,family=20 Intel Architectural Perfmon
		phenom AMD64 family10
		Opteron_G4 AMD64 family15h
		EPYC,family=40 AMD64 generic
		Nehalem,vendor=CentaurHauls Generic processor
		Nehalem,model=253 Acme <One> & "only"
	EOF
}

test_check_perfevents_exits_with_the_errno() {
	local status=0
	op-check-perfevents >out 2>&1 || status=$?
	expect_eq "$(cat out)" ""
	run "$status" op-check-perfevents -v
	case $status in
	0) expect_in stderr "perf_event_open syscall returned Success" ;;
	2) expect_in stderr "perf_event_open syscall returned No such file or directory" ;;
	*) expect_in stderr "perf_event_open syscall returned " ;;
	esac
	run 0 op-check-perfevents --help
	run 255 op-check-perfevents --workload=odd
	run 255 op-check-perfevents --odd
}

test_the_self_test_passes_on_whatever_counters_there_are() {
	need_sampling
	op-check-perfevents --self-test >page 2>stderr || fail "$(cat page stderr)"
	grep -qE '^ok +stacks ' page || fail "$(cat page)"
	if op-check-perfevents; then
		grep -qE '^ok +instructions ' page || fail "$(cat page)"
	else
		grep -qE '^ok +5:3:2 .* TIMER:' page || fail "$(cat page)"
		grep -qE '^skipped +instructions ' page || fail "$(cat page)"
	fi
}

run_tests
