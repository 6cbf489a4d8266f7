#!/bin/bash
# Our tables and the imported ones, against encodings that independent sources confirm.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

TABLES=$OP_BINDIR/../share/oprofile

need_libpfm4() {
	[ -d "$TABLES/i386/skylake" ] || skip "libpfm4's x86 tables were not imported"
}

# expect_encodings: each input line is "TYPE SPEC CONFIG [CONFIG1]".
expect_encodings() {
	local type specs
	cat >rows
	[ -s rows ] || fail "nothing to check"
	while read -r type; do
		awk -v type="$type" '$1 == type {
			print $2, "config=" $3, "config1=" ($4 == "" ? "0x0" : $4) }' rows >want
		mapfile -t specs < <(cut -d' ' -f1 want)
		ophelp --cpu-type="$type" --encode "${specs[@]}" | cut -d' ' -f2,3 >got
		cut -d' ' -f1 want | paste -d' ' - got | diff want - || fail "$type encodes otherwise"
	done < <(awk '{ print $1 }' rows | sort -u)
}

test_all_tables_pass_lint() {
	run 0 opevents lint "$TABLES"
	expect_eq "$(cat stdout stderr)" ""
}

test_confirmed_encodings() {
	need_corpus events/encodings.tsv
	awk -F'\t' 'NR > 1 { print $1, $2, $4, $5 }' "$CORPUS_DIR/events/encodings.tsv" |
		expect_encodings
}

test_the_vendor_wins_where_oprofile_is_wrong() {
	need_corpus events/disagreements.tsv
	awk -F'\t' '$7 == "missing-modifier" || $7 == "wrong-umask" { print $1, $2, $4, $5 }
		$7 == "shifted-field" { sub(/0x..$/, substr($4, 1, 4), $2); print $1, $2, $4 }' \
		"$CORPUS_DIR/events/disagreements.tsv" | expect_encodings
}

test_corrected_encodings() {
	expect_encodings <<-EOF
		i386/atom L2_LD:100000:0x7f 0x7f29
		i386/atom EXT_SNOOP:100000:0x2b 0x2b77
		i386/core_2 L1D_ALL_REF:100000 0x143
		i386/core_i7 UOPS_EXECUTED:100000:port2_core 0x2004b1
		i386/westmere LSD:2000000 0x10001a8
		i386/westmere UOPS_RETIRED:2000000 0x1c2
		i386/westmere OFFCORE_RESPONSE_ANY_DATA_1:100000 0x1bb 0x7f11
		x86-64/family10 L3_CACHE_MISSES:100000 0x40000f7e1
	EOF
}

test_architectural_names_on_every_intel_table() {
	local dir type instructions
	for dir in "$TABLES"/i386/*; do
		type=i386/${dir##*/} instructions=0xc0
		# Hybrid CPUs encode each name once for each kind of core.
		! grep -q pmu: "$dir/events" || continue
		case $type in
		*/athlon) continue ;;
		*/nehalem | */core_i7) instructions=0x1c0 ;;
		esac
		printf '%s %s:100000 %s\n' "$type" CPU_CLK_UNHALTED 0x3c \
			"$type" INST_RETIRED $instructions "$type" UNHALTED_REFERENCE_CYCLES 0x13c \
			"$type" LLC_REFS 0x4f2e "$type" LLC_MISSES 0x412e \
			"$type" BR_INST_RETIRED 0xc4 "$type" BR_MISS_PRED_RETIRED 0xc5
	done | expect_encodings
}

test_imported_cores_take_oprofiles_names() {
	need_libpfm4
	expect_encodings <<-EOF
		i386/sandybridge uops_issued:2000000:any 0x10e
		i386/haswell l1d_replacement:2000003 0x151
		i386/haswell idq:2000003:ms_cycles 0x1003079
		i386/haswell l2_rqsts:200003:l2_pf_miss 0x3024
		i386/haswell br_inst_retired:400009:0x1 0x1c4
		i386/haswell br_inst_retired:400009:all_branches_pebs 0x4c4
		i386/sandybridge misalign_mem_ref:2000000:0x3 0x305
		i386/sandybridge idq_uops_not_delivered:2000000:cycles_0_uops_deliv.core 0x400019c
		i386/skylake l2_lines_in_all:100003 0x1ff1
		i386/skylake arith_divider_active:2000003 0x1000114
		i386/skylake cpu_clk_unhalted:2000003 0x3c
		i386/skylake br_inst_retired:400009:near_call_pebs 0x2c4
		i386/skylake frontend_retired:100007:dsb_miss 0x1c6 0x11
		i386/goldmont cpu_clk_unhalted:2000003 0x3c
		i386/sapphirerapids topdown:10000003:backend_bound_slots 0x2a4
		x86-64/zen1 CPU_CLK_UNHALTED:100000 0x76
		x86-64/zen3 DATA_CACHE_MISSES:100000 0x141
		x86-64/zen4 DATA_CACHE_MISSES:100000 0x3f41
		x86-64/zen4 DATA_CACHE_MISSES:100000:0x01 0x141
		x86-64/zen4 OP_CACHE_HIT_MISS:100000:oc_miss 0x20000048f
		x86-64/zen4 IBS_OP_NB_LOCAL_L3:100000 0x80000
	EOF
	run 1 ophelp --cpu-type=x86-64/zen3 --encode IBS_OP_NB_LOCAL_L3:100000
	expect_in stderr "IBS_OP_NB_LOCAL_L3 has no meaning"
}

test_a_mask_that_was_guessed_is_named() {
	need_libpfm4
	run 0 ophelp --cpu-type=x86-64/zen4 --encode L1_DTLB_MISS:100000 LS_DISPATCH:100000
	expect_in stdout "config=0xff45 "
	expect_in stdout "config=0x729 "
	expect_in stderr "L1_DTLB_MISS has no default mask, so it counts every kind (0xff)"
	run 0 ophelp --cpu-type=i386/sapphirerapids --encode uops_retired:100000
	expect_in stdout "config=0x2c2 "
	expect_in stderr "uops_retired has no default mask, so it counts slots (0x02)"
	run 0 ophelp --cpu-type=i386/sapphirerapids --encode uops_retired:100000:{slots,0x02} inst_retired:100000
	expect_eq "$(cat stderr)" ""
}

test_oprofiles_specs_for_sandy_bridge_to_skylake_are_taken() {
	need_libpfm4
	need_corpus events/oprofile
	need_command python3
	local taken same total
	run 0 python3 "$OP_SRCDIR/testsuite/tools/check-oprofile-specs.py" "$CORPUS_DIR/events/oprofile" \
		i386/{sandybridge,ivybridge,haswell,broadwell,skylake}
	read -r taken same total < <(tail -n 1 stdout)
	expect_between $((total * 99 / 100)) "$taken" "$total" "the number taken"
	expect_between $((total * 97 / 100)) "$same" "$total" "the number that encode as OProfile's do"
}

# json_encodings TYPE FILE...: what the JSON says, for expect_encodings. Fixed counters are left out.
json_encodings() {
	local spec code umask cmask inv edge any msr
	jq -r '(.Events? // .)[] | select(.EventName and (.Unit | not))
		| select(.Counter // "" | startswith("Fixed") | not)
		| (.EventName | ascii_downcase | split(".")) as $name
		| ($name[1:] | join("_") | sub("^(?<d>[0-9])"; "u\(.d)")) as $mask
		| ["\($name[0]):10000003:\($mask)"] + ([.EventCode, .UMask, .CounterMask, .Invert,
			.EdgeDetect, .AnyThread, .MSRValue] | map(. // "0" | split(",")[0])) | @tsv' \
		"${@:2}" | while read -r spec code umask cmask inv edge any msr; do
		printf '%s %s 0x%x 0x%x\n' "$1" "$spec" $((code & 0xff | code >> 8 << 32 | umask << 8 |
			cmask << 24 | inv << 23 | edge << 18 | any << 21)) $((msr))
	done
}

test_vendor_lists_encode_as_they_say() {
	need_corpus events/perfmon
	need_command jq
	ophelp -c timer -X >/dev/null 2>&1 || skip "built without json-c"
	local intel=$CORPUS_DIR/events/perfmon linux=$CORPUS_DIR/events/pmu-events
	run 0 opevents import -o out "$intel" "$linux"
	run 0 opevents lint out
	export OPROFILE_EVENTS_DIR=out
	{
		json_encodings i386/sapphirerapids "$intel"/SPR/events/*.json
		json_encodings i386/nehalemep "$intel"/NHM-EP/events/*.json
		json_encodings i386/bonnell "$intel"/BNL/events/*.json
		json_encodings x86-64/amdzen3 "$linux"/amdzen3/*.json
		echo i386/sapphirerapids inst_retired:2000003:any 0xc0
		echo i386/sapphirerapids inst_retired:2000003:prec_dist 0x100
		echo i386/sapphirerapids topdown:2000003:slots 0x400
		echo i386/nehalemep cpu_clk_unhalted:2000003:thread 0x3c
		echo i386/bonnell cpu_clk_unhalted:2000003:ref 0x300
	} | expect_encodings

	local list pmu specs
	for list in goldencove:cpu_core gracemont:cpu_atom; do
		pmu=${list#*:}
		json_encodings - "$intel"/ADL/events/*"${list%:*}"*.json >rows
		mapfile -t specs < <(cut -d' ' -f2 rows)
		ophelp --cpu-type=i386/alderlake --encode "${specs[@]}" | grep "pmu=$pmu$" | cut -d' ' -f2,3 |
			diff - <(awk '{ print "config=" $3, "config1=" $4 }' rows) || fail "$pmu encodes otherwise"
	done
}

run_tests
