#!/bin/bash
# opevents, on small lists of made-up processors.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

LISTS=$OP_SRCDIR/testsuite/data/vendor-events

need_json() {
	grep -q 'define OP_REPORTS' "$OP_BUILDDIR/config.h" || skip "built without json-c"
}

test_intel_fields_become_modifiers() {
	need_json
	run 0 opevents import -o out "$LISTS/intel"
	expect_in stdout i386/madeup/events
	local masks=out/i386/madeup/unit_masks
	expect_in $masks "0x04 extra:cmask=10,inv,edge,any long Two lines, and a tab"
	expect_in $masks "0x01 extra:config1=0x3f80400001 reads_far"
	expect_in $masks "0x01 extra:pebs,config1=0x200 slow"
	expect_in $masks "0x02 extra:pebs nop_pebs"
	expect_in $masks "0x04 extra: 128b"
	expect_in $masks "0x01 extra:field:eq=0x1 exactly_two"
	expect_in out/i386/madeup/events "minimum:101 name:loads"
}

test_intels_other_lists_are_said_to_be_left_out() {
	need_json
	cp -r "$LISTS/intel" .
	chmod -R u+w intel
	echo '[]' >intel/ONE/events/MadeUp_uncore.json
	run 0 opevents import -o out intel
	expect_in stderr "left out the kinds of list that are read only in Linux's form: uncore"
}

test_hybrid_cores_share_a_table() {
	need_json
	run 0 opevents import -o out "$LISTS/intel"
	expect_in out/i386/twinlakes/events "event:0x71 pmu:cpu_atom"
	expect_in out/i386/twinlakes/events "event:0xa4 pmu:cpu_core"
}

test_linux_lists_of_amd_and_arm() {
	need_json
	run 0 opevents import -o out "$LISTS/linux"
	expect_in out/x86-64/amdmadeup/events "event:0x04 pmu:amd_l3"
	expect_not_in out/x86-64/amdmadeup/events a_ratio
	expect_in out/arm/madeup-a1/events "event:0x3f um:zero minimum:500 name:STALL_SLOT : Idle slots"
}

test_one_list_takes_its_processors_from_the_map_above() {
	need_json
	run 0 opevents import -o out --cpu-type=i386/mine "$LISTS/intel/ONE/events/MadeUp_core.json"
	expect_eq "$(ls out/i386)" mine
	expect_eq "$(grep -c i386/mine out/cpus.imported)" 2
}

test_a_second_import_keeps_the_first_ones_processors() {
	need_json
	opevents import -o out "$LISTS/intel"
	opevents import -o out "$LISTS/linux"
	cp out/cpus.imported before
	expect_in before i386/madeup
	opevents import -o out "$LISTS/linux"
	cmp before out/cpus.imported
}

test_lists_saved_on_windows_read_the_same() {
	need_json
	cp -r "$LISTS/intel" saved
	chmod -R u+w saved
	find saved -type f -exec sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' {} +
	opevents import -o want "$LISTS/intel"
	opevents import -o got saved
	diff -r want got
}

test_tables_pasted_with_no_break_spaces_read_the_same() {
	mkdir -p own/i386/mine
	echo 'GenuineIntel-6-FA i386/mine FILLS My processor' >own/cpus.mine
	echo 'event:0x51 um:fills minimum:500 name:FILLS : Lines brought in' >own/i386/mine/events
	printf 'name:fills type:mandatory default:0x02\n 0x02 All of them\n' >own/i386/mine/unit_masks
	OPROFILE_EVENTS_DIR=own ophelp --cpu-id=GenuineIntel-6-FA-0 >want
	expect_in want "Lines brought in"
	find own -type f -exec sed -i 's/ /\xc2\xa0/g' {} +
	OPROFILE_EVENTS_DIR=own ophelp --cpu-id=GenuineIntel-6-FA-0 | diff want -
}

test_bad_lists_are_refused_and_nothing_is_written() {
	need_json
	printf '[\n{ "EventName": }\n]' >broken.json
	run 1 opevents import -o out "$LISTS/intel" broken.json
	expect_in stderr "broken.json:2: not JSON"
	echo '[{ "EventName": "A.B", "EventCode": "0x1", "CounterMask": "256" }]' >range.json
	run 1 opevents import -o out range.json
	expect_in stderr "range.json: event A.B: CounterMask cannot be '256'"
	echo '[1, null, "text"]' >empty.json
	run 1 opevents import -o out empty.json
	expect_in stderr "empty.json: found no events"
	run 1 opevents import -o out missing.json
	expect_in stderr "missing.json: No such file"
	run 1 opevents import -o out --cpu-type=../up "$LISTS/linux/amdmadeup"
	expect_in stderr "expected ARCH/NAME"
	[ ! -e out ] || fail "a failed import wrote files"
}

run_tests
