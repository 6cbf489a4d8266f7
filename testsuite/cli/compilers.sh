#!/bin/bash
# --format=bolt and llvm-sample, read by llvm-bolt and clang.
# shellcheck source=testsuite/cli/opreport.bash
. "$(dirname "$0")/opreport.bash"

SOURCE=$OP_SRCDIR/testsuite/workloads/feedback.c

# Debian's BOLT has a version in its name.
need_bolt() {
	BOLT=$(compgen -c llvm-bolt | grep -E '^llvm-bolt(-[0-9]+)?$' | sort -V | tail -n 1) ||
		skip "needs llvm-bolt"
}

test_bolt_gives_each_static_function_its_own_samples() {
	need_sampling
	need_bolt
	cc -O2 -DOTHER_UNIT -c -o other.o "$SOURCE"
	build_workload feedback.c app -O2 -fno-ipa-cp -Wl,--emit-relocs other.o
	operf -e TIMER:250000 ./app 2>log
	run 0 opreport --format=bolt -o app.fdata
	expect_eq "$(head -n 1 app.fdata)" "no_lbr cycles"
	"$BOLT" app -o app.bolt -data app.fdata -reorder-blocks=ext-tsp -w profile.yaml >log 2>&1
	expect_not_in log "no valid profile"
	expect_not_in log "objects in profile"
	./app.bolt

	# BOLT's own names for the two, by address, must have the samples that we list there.
	"$BOLT" app -o /dev/null -data app.fdata -print-cfg -print-only='spin.*' |
		awk '/^Binary Function/ { split($3, part, /["(]/); name = part[2] } $1 == "Address" { print name, $3 }' |
		sort -u >addresses
	expect_eq "$(wc -l <addresses)" 2
	local name address
	while read -r name address; do
		expect_in profile.yaml "$name"
		expect_eq "$(awk -v name="$name" '$2 == name { n += $4 } END { print n }' app.fdata)" \
			"$(opreport -lwn lib-image:app | awk -v at="${address#0x}" '$1 ~ "^0*" at "$" { print $2 }')" \
			"the samples of $name"
	done <addresses
}

test_clang_applies_the_samples_to_lines_and_inlined_calls() {
	need_sampling
	need_command clang llvm-profdata
	local flags=(-O2 -gline-tables-only -fdebug-info-for-profiling)
	clang "${flags[@]}" -Wl,--build-id -o app "$SOURCE"
	operf -e TIMER:250000 ./app 2>log
	run 0 opreport --format=llvm-sample -o app.prof lib-image:app
	grep -E '^spin:[0-9]+:[0-9]+$' app.prof
	grep -A1 -E '^ 3: step:[0-9]+$' app.prof | grep -E '^  2: [0-9]+$'
	llvm-profdata merge --sample -o app.binary app.prof
	run 0 clang "${flags[@]}" -fprofile-sample-use=app.prof -Rpass-analysis=sample-profile \
		-mllvm -sample-profile-check-sample-coverage=90 -S -emit-llvm -o app.ll "$SOURCE"
	grep -E 'feedback.c:9:.*Applied [0-9]+ samples' stderr
	# A stray sample in main may fall on an instruction that has no line of its own.
	sed -i -E '/ of [0-9] available profile samples/d; /warnings? generated/d' stderr
	expect_not_in stderr warning
	expect_in app.ll branch_weights
}

test_a_compilers_profile_is_of_one_event_and_of_named_code() {
	describe <<-'END'
		stack=/bin/shop@0x204@pay samples=3
		event=PAGE_FAULTS stack=/bin/shop@0x204@pay samples=1
	END
	run 1 opreport --format=bolt
	expect_in stderr "Choose one with event:"
	run 1 opreport --format=bolt event:PAGE_FAULTS
	expect_in stderr "needs its symbol table"
	run 1 opreport --format=llvm-sample event:PAGE_FAULTS
	expect_in stderr "Build with -g"
	run 1 opreport --format=llvm-sample mode:kernel -o out
	[ ! -e out ]
}

run_tests
