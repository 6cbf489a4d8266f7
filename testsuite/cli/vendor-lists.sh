#!/bin/bash
# Importing Linux's event lists: made-up ones of all five architectures, and the real ones if the
# build had them.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

LISTS=$OP_SRCDIR/testsuite/data/vendor-events/pmu-events
export PYTHONDONTWRITEBYTECODE=1
EARLY=GenuineIntel-6-F4-2

import_lists() {
	grep -q 'define OP_REPORTS' "$OP_BUILDDIR/config.h" || skip "built without json-c"
	run 0 opevents import -o out "${1:-$LISTS}"
	export OPROFILE_EVENTS_DIR=$PWD/out
}

# encoding ID SPEC...: "CONFIG PMU" for each.
encoding() {
	ophelp --cpu-id="$1" --encode "${@:2}" | sed -E 's/.* config=(\w+) .*pmu=/\1 /' | paste -sd' '
}

test_made_up_lists_encode_as_they_say() {
	need_command python3
	import_lists
	run 0 opevents lint out
	run 0 python3 "$OP_SRCDIR/testsuite/tools/check-encodings.py" "$LISTS/arch"
	expect_eq "$(cut -d' ' -f1,2 stdout | paste -sd' ')" "arm64: 2 powerpc: 2 riscv: 2 s390: 3 x86: 8"
}

test_real_lists_encode_as_they_say() {
	need_command python3
	local lists=$OP_BUILDDIR/events/linux
	[ -d "$lists" ] || skip "the build had no tarball of Linux's source"
	run 0 python3 "$OP_SRCDIR/testsuite/tools/check-encodings.py" "$lists"
	expect_eq "$(grep -c 'events in' stdout)" 5 "the number of architectures"
}

check_metrics() {
	python3 "$OP_SRCDIR/testsuite/tools/check-metrics.py" \
		"$OP_BUILDDIR/testsuite/bin/evaluate-metrics" "$1" | tee stdout
}

test_made_up_metrics_have_the_values_of_their_formulas() {
	need_command python3
	import_lists
	check_metrics "$LISTS/arch"
	expect_in stdout "x86/earlylake: 1 metrics"
}

test_real_metrics_have_the_values_of_their_formulas() {
	need_command python3
	[ -d "$OP_BUILDDIR/events/linux" ] || skip "the build had no tarball of Linux's source"
	OPROFILE_EVENTS_DIR=$OP_BUILDDIR/share/oprofile check_metrics "$OP_BUILDDIR/events/linux"
	expect_eq "$(grep -cE '(amdzen5|graniterapids|neoverse-n2-v2): [1-9]' stdout)" 3 "lists checked"
}

test_another_processor_is_taken_to_have_its_kernels_events() {
	mkdir -p lists/new
	echo 'GenuineIntel-6-F7,v1,new,core' >lists/mapfile.csv
	echo '[{ "EventName": "TOPDOWN.SLOTS", "EventCode": "0xa4", "UMask": "0x1" },
		{ "MetricName": "odd", "MetricExpr": "NO_SUCH.EVENT / TSC" }]' >lists/new/a.json
	import_lists lists
	run 0 ophelp --cpu-id=GenuineIntel-6-F7-0 --metrics TopdownL2
	expect_in stdout tma_memory_bound
	expect_not_in stdout "Not available"
	run 0 ophelp --cpu-id=GenuineIntel-6-F7-0 --metrics odd
	expect_in stdout "Not available"
}

test_what_is_left_out_is_said() {
	import_lists
	expect_eq "$(cat stderr)" "opevents: warning: arm64: left out 1 events and 0 metrics that are for \
no processor in mapfile.csv: acme/board/sys"
}

test_a_tarball_and_a_tree_give_the_same_tables() {
	import_lists
	mkdir -p linux-9/tools/perf tmp
	cp -r "$LISTS" linux-9/tools/perf
	chmod -R u+w linux-9
	tar -czf 'a: b.tar.gz' --force-local linux-9
	TMPDIR=$PWD/tmp opevents import -o from-tarball 'a: b.tar.gz'
	opevents import -o from-tree linux-9
	diff -r out from-tarball
	diff -r out from-tree

	tar -cf other.tar home
	TMPDIR=$PWD/tmp run 1 opevents import -o none other.tar
	expect_in stderr "It should be Linux's source"
	expect_eq "$(ls tmp)" "" "what is left in TMPDIR"
}

test_only_the_listed_processors_get_a_table() {
	import_lists
	local id name
	while read -r id name; do
		expect_eq "$(ophelp --cpu-id="$id" -r)" "$name" "$id"
	done <<-EOF
		GenuineIntel-6-F4-3 earlylake
		genuineintel-6-f5 earlylake
		GenuineIntel-6-F4-4 latelake
		GenuineIntel-6-F6-0 Intel Architectural Perfmon
		0x413fdfe1 big
		0x00000000410fdfd0 Armv8 common events
		0x00f20100 power99
		0x00f30100 Generic processor
		IBM,9992,704,A01,3.7,002f cf_z99
		IBM,9992,704,A01,3x7,002f Generic processor
		0x999-0x8000000000000090-0x1 r1
	EOF
	run 1 ophelp --cpu-id=Skylake
	expect_in stderr "'Skylake' is not a processor's id"
	run 1 ophelp --cpu-id=$EARLY --cpu-type=i386/atom
}

test_power_as_linux_6_1_and_oprofile_name_it() {
	mkdir lists
	cp -r "$LISTS/arch/powerpc/power99" lists/power9
	chmod -R u+w lists
	echo '00f4[[:xdigit:]]{4},1,power9,core' >lists/mapfile.csv
	import_lists lists
	expect_eq "$(encoding 0x00f40100 CYCLES:100000)" "0x100f0 cpu"
}

test_a_mask_that_is_always_precise_answers_to_pebs() {
	mkdir -p lists/precise
	echo 'GenuineIntel-6-F7,v1,precise,core' >lists/mapfile.csv
	echo '[{ "EventName": "LOADS.ALL", "EventCode": "0xd0", "UMask": "0x81", "PEBS": "2" }]' >lists/precise/a.json
	import_lists lists
	run 0 ophelp --cpu-id=GenuineIntel-6-F7-0 --encode loads:500:all_pebs
	expect_in stdout "config=0x81d0 "
	expect_in stdout "precise_ip=2"
}

test_uncore_events_keep_their_fields() {
	import_lists
	expect_eq "$(encoding $EARLY UNC_CHA_TICKS:500 UNC_CHA_FILLS.FAR:500)" \
		"0x0 uncore_cha 0x78c8170000000135 uncore_cha"
	expect_eq "$(encoding AuthenticAMD-27-1 l3_waits.all:500)" "0x3800000003fac amd_l3"
	expect_eq "$(encoding IBM,9991,704,A01,3.6,002f CRYPTO_ALL:500)" "0x1000 pai_crypto"
	expect_eq "$(encoding 0x410fdfe0 flux_rd:500)" "0x1 acme_die*_ddrc*"
	expect_in out/i386/earlylake/unit_masks "0x04 extra:field:ch_mask=0x1,field:fc_mask=0x7 part0"
	expect_in out/i386/earlylake/unit_masks "extra:field:filter_opc=0x182,field:config1=0x10 plain"
	expect_in out/i386/earlylake/events "pmu:uncore_cbox"
}

test_metrics_are_kept() {
	import_lists
	tail -n 3 out/i386/earlylake/metrics | diff - <(printf '%s\n' \
		'name:one_port groups:Ports,Top_Level grouping:without_watchdog : One port at work' \
		$'\tformula: BUSY.1_PORT / INST_RETIRED.ANY' $'\tunit: 100%')
	expect_in out/arm/big/metrics "formula: STALL_SLOT / CPU_CYCLES"
}

test_every_spelling_of_a_mask() {
	import_lists
	local spec
	for spec in BUSY.1_PORT:100003 busy.1_port:100003:0:0:1 busy:100003:1_port busy:100003:u1_port \
		BUSY:100003:1_PORT; do
		expect_eq "$(encoding $EARLY $spec)" "0x2a6 cpu" $spec
	done
	expect_eq "$(encoding $EARLY BUSY.16:100003)" "0x100002a6 cpu"
	expect_eq "$(encoding $EARLY UNC_CHA_FILLS.U2C:500 UNC_CHA_SNOOPS.:500)" "0x235 uncore_cha 0x151 uncore_cha"
	run 1 ophelp --cpu-id=$EARLY -e busy:100003:1_port_pebs
	expect_eq "$(ophelp --cpu-id=$EARLY -iu BUSY.1_PORT)" 1_port
	expect_eq "$(ophelp --cpu-id=$EARLY OCR.READS.FAR)" 42
	run 1 ophelp --cpu-id=$EARLY -e BUSY.2_PORT:100003
	expect_in stderr "Did you mean 1_port"
	run 1 ophelp --cpu-id=$EARLY -e BUSY.1_PORT:100003:0x4
	expect_in stderr "gives its mask twice"
	# The kernel's generic event is not the table's INSTRUCTIONS.
	run 0 ophelp --cpu-id=IBM,9991,704,A01,3.6,002f --encode instructions:500
	expect_in stdout "type=0 "
}

test_an_import_hides_no_shipped_name() {
	local nehalem=GenuineIntel-6-1A-5 specs choice
	mapfile -t specs < <(sed -nE 's/^event.* name:(\w+).*/\1:10000003/p' "$OP_SRCDIR/events/i386/nehalem/events")
	ophelp --cpu-type=i386/core_i7 --encode "${specs[@]}" >want
	import_lists
	for choice in --cpu-id=$nehalem --cpu-type=i386/oldhalem; do
		ophelp "$choice" --encode "${specs[@]}" | diff want -
	done
	expect_eq "$(encoding $nehalem UOPS_ISSUED.NOVEL:500 UOPS_ISSUED:500:novel)" "0x4400e cpu 0x4400e cpu"
	expect_eq "$(ophelp --cpu-id=$nehalem -r)" "Intel Core/i7"
}

test_an_import_of_the_same_name_adds_and_corrects() {
	[ -d "$OP_BINDIR/../share/oprofile/i386/haswell" ] || skip "libpfm4's x86 tables were not imported"
	mkdir -p lists/haswell
	echo 'GenuineIntel-6-3C,v1,haswell,core' >lists/mapfile.csv
	echo '[{ "EventName": "L2_RQSTS.MISS", "EventCode": "0x24", "UMask": "0x7e" }]' >lists/haswell/a.json
	local specs=(l2_rqsts:200003:miss l2_rqsts:200003 l1d_replacement:2000003)
	import_lists lists
	expect_eq "$(encoding GenuineIntel-6-3C-3 "${specs[@]}")" "0x7e24 cpu 0x2124 cpu 0x151 cpu"
	rm -r out
	opevents import -o out libpfm4
	import_lists lists
	expect_in stdout vendor/i386/haswell/events
	expect_eq "$(encoding GenuineIntel-6-3C-3 "${specs[@]}")" "0x7e24 cpu 0x2124 cpu 0x151 cpu"
}

test_every_zen_has_ibs_and_oprofiles_names() {
	import_lists
	local id misses
	for id in AuthenticAMD-{23-1,23-31,25-1,25-11,26-2,27-1}-0 HygonGenuine-24-0-1; do
		case $id in
		*-25-11-0) misses=0x3f41 ;;
		*-26-2-0) misses=0x741 ;;
		*) misses=0x141 ;;
		esac
		expect_eq "$(encoding "$id" IBS_OP_ALL:100000 DATA_CACHE_MISSES:500 \
			DATA_CACHE_REFILLS_FROM_NORTHBRIDGE:500:0)" "0x80000 ibs_op $misses cpu 0x5e43 cpu" "$id"
		run 0 ophelp --cpu-id="$id"
		expect_in stdout "IBS_FETCH_ALL: "
	done
}

test_older_amd_cores_are_offered_ibs_if_they_have_it() {
	local family
	for family in 16 18 20 21 22; do
		expect_eq "$(encoding AuthenticAMD-$family-2-0 IBS_OP_ALL:100000)" "0x80000 ibs_op" "family $family"
	done
	for family in 15 17; do
		run 1 ophelp --cpu-id=AuthenticAMD-$family-2-0 --encode IBS_OP_ALL:100000
	done
}

test_a_processor_without_a_table_is_told_how_to_get_one() {
	run 0 ophelp --cpu-id=GenuineIntel-6-FE-0
	expect_in stdout "sudo opevents import --output="
	run 1 ophelp --cpu-id=GenuineIntel-6-FE-0 --encode EXE_ACTIVITY.1_PORTS_UTIL:100003
	expect_in stderr "ophelp says how to get one"
	run 0 ophelp --cpu-id=GenuineIntel-6-1A-5
	expect_not_in stdout "opevents import"
}

test_the_advised_import_gives_an_installation_tables_and_metrics() {
	import_lists
	unset OPROFILE_EVENTS_DIR
	mkdir -p bin etc/reprofile share
	cp "$OP_BINDIR/ophelp" bin
	cp -r "$OP_SRCDIR/events" share/oprofile
	chmod -R u+w share
	run 0 bin/ophelp --cpu-id=$EARLY
	expect_in stdout "opevents import --output=$PWD/etc/reprofile/events "
	run 0 bin/ophelp --cpu-id=$EARLY --metrics
	expect_in stdout "opevents import --output=$PWD/etc/reprofile/events "

	mv out etc/reprofile/events
	run 0 bin/ophelp --cpu-id=$EARLY --metrics
	expect_in stdout one_port
	expect_not_in stdout "opevents import"
}

run_tests
