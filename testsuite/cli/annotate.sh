#!/bin/bash
# opannotate and opgprof: golden listings from made-up samples, and both on a fresh recording.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

TEXT=0x1000 # The file offset of listed.s's code.

# le BYTES VALUE...
le() {
	local value i
	for value in "${@:2}"; do
		for ((i = 0; i < $1; i++)); do
			printf '%b' "$(printf '\\x%02x' $((i < 8 ? value >> 8 * i & 255 : 0)))"
		done
	done
}

# sample_file FOLDER NAME KEY=COUNT...: one of OProfile's, in timer mode, with no mtime to check.
sample_file() {
	local path="oprofile_data/samples/current/$1/$2" node
	shift 2
	mkdir -p "$(dirname "$path")"
	{
		printf 'DAE\n'
		le 4 0x13 4
		head -c 60 /dev/zero
		le 4 128 $(($# + 1))
		head -c 40 /dev/zero
		for node; do
			le 8 $((${node%=*}))
			le 4 "${node#*=}" 0
		done
		head -c $(((127 - $#) * 16 + 128 * 4)) /dev/zero
	} >"$path"
}

# samples KEY=COUNT...: for the program "listed", with offsets counted from its code.
samples() {
	sample_file "{root}/listed/{dep}/{root}/listed" "${NAME:-TIMER.0.0.all.all.all}" "${@/#/$TEXT+}"
}

set_up() {
	[ "$(uname -m)" = x86_64 ] || skip "the listings are of x86-64 code"
	mkdir root src
	cc -nostdlib -static -Wl,--build-id,-Ttext=0x401000 -o root/listed \
		"$OP_SRCDIR/testsuite/workloads/listed.s"
	printf '%s\n' 'void hot(void)' '{ up(); down();' '}' '' 'void _start(void)' '{ hot(); far(); }' \
		'' 'void far(void)' '{ hot(); }' >src/listed.c
	printf '\357\273\277#define down() rax--\r\n// No last newline.' >src/listed.h
	# 0xb is inside an instruction.
	samples 0xa=20 0xb=10 0xd=40 0x10=5 0x100006=25
}

annotate() {
	run 0 opannotate --session-dir=oprofile_data --root=root "$@"
}

# The listing, less its opening comment and blanks at line ends, is what comes on standard input.
expect_listing() {
	sed -e '1,/^ \*\/$/d' -e 's/ *$//' -e 's/\t/ /g' -e "s|$PWD||" -e 's/\(call\|ret\)q/\1/' \
		-e 's/\(:  *[0-9a-f]*: [a-z]*\)  */\1 /' stdout >listing
	diff -u - listing
}

margin_total() {
	awk '/^ *[0-9]+ +[0-9.e-]+ :/ { sum += $1 } END { printf "%.0f\n", sum }' stdout
}

test_source_listing() {
	set_up
	annotate -s -d src -b /build
	expect_listing <<-'EOF'
		/*
		 * Total samples for file : "/build/listed.c"
		 *
		 *     60 60.0000
		 */


		               :void hot(void)
		    30 30.0000 :{ up(); down(); /* hot total:     75 75.0000 */
		     5  5.0000 :}
		               :
		               :void _start(void)
		               :{ hot(); far(); }
		               :
		               :void far(void)
		    25 25.0000 :{ hot(); } /* far total:     25 25.0000 */
		/*
		 * Total samples for file : "/build/listed.h"
		 *
		 *     40 40.0000
		 */


		    40 40.0000 :#define down() rax--
		               :// No last newline.
	EOF
	expect_eq "$(cat stderr)" ""
}

test_assembly_listing_comes_from_one_run_of_objdump() {
	set_up
	printf '#!/bin/sh\necho run >>runs; objdump "$@" | tee seen\n' >counting
	chmod +x counting
	OBJDUMP=./counting annotate -a
	expect_listing <<-'EOF'
		               :
		               :/root/listed:     file format elf64-x86-64
		               :
		               :
		               :Disassembly of section .text:
		               :
		000000000040100a <hot>: /* hot total:     75 75.0000 */
		    30 30.0000 :  40100a: inc %rax
		    40 40.0000 :  40100d: dec %rax
		     5  5.0000 :  401010: ret
		               :
		               :/root/listed:     file format elf64-x86-64
		               :
		               :
		               :Disassembly of section .text:
		               :
		0000000000501001 <far>: /* far total:     25 25.0000 */
		               :  501001: call 40100a <hot>
		    25 25.0000 :  501006: ret
	EOF
	expect_eq "$(cat runs)" run
	expect_between 1 "$(wc -l <seen)" 100 "lines of objdump's, with a megabyte of code unsampled"
}

test_mixed_listing_of_a_stripped_program_uses_its_debug_file() {
	set_up
	objcopy --only-keep-debug root/listed root/listed.debug
	objcopy --strip-all --add-gnu-debuglink=root/listed.debug root/listed
	annotate -a -s -i far -d src -b /build
	expect_listing <<-'EOF'
		               :
		               :/root/listed:     file format elf64-x86-64
		               :
		               :
		               :Disassembly of section .text:
		               :
		0000000000501001 <far>: /* far total:     25 100.000 */
		               :
		               :void _start(void)
		               :{ hot(); far(); }
		               :
		               :void far(void)
		               :{ hot(); }
		               :  501001: call 40100a <hot>
		    25 100.000 :  501006: ret
	EOF
}

test_code_without_symbols_is_listed_around_its_samples() {
	set_up
	strip root/listed
	annotate -a
	expect_in stdout "0000000000501006 <no symbol>:"
	expect_eq "$(margin_total)" 100
	run 1 opannotate --session-dir=oprofile_data --root=root -s
	expect_in stderr "no debug information"
}

test_counts_above_32_bits_add_up_in_both_listings() {
	set_up
	samples 0xa=4000000000 0xa=4000000000 0xd=4000000000 0x100006=7
	annotate -a
	expect_eq "$(margin_total)" 12000000007
	annotate -s -d src -b /build
	expect_eq "$(margin_total)" 12000000007
}

test_missing_or_shortened_source_keeps_its_samples() {
	set_up
	rm src/listed.h
	mkfifo src/listed.h
	sed -i '4,$d' src/listed.c
	annotate -s -d src -b /build
	expect_in stderr "/build/listed.h could not be found"
	expect_in stderr "src/listed.c is shorter"
	expect_in stdout "    25 25.0000 :/* line 9 */ /* far total:"
	expect_eq "$(margin_total)" 100
}

test_files_are_chosen_by_glob_and_threshold() {
	set_up
	annotate -s -d src -b /build --include-file=build --exclude-file='*.c'
	expect_eq "$(margin_total)" 40
	annotate -s -d src -b /build -t 50
	expect_eq "$(margin_total)" 60
}

test_output_folder_keeps_line_numbers_and_never_overwrites_source() {
	set_up
	annotate -s -d src -b /build -o out
	expect_eq "$(sed -n 3p "out$(pwd -P)/src/listed.c")" "     5  5.0000 :}"
	cp src/listed.c before.c
	mkdir -p "linked$(pwd -P)"
	ln -s "$PWD/src" "linked$(pwd -P)/src"
	run 1 opannotate --session-dir=oprofile_data --root=root -s -d src -b /build -o linked
	expect_in stderr "would be overwritten"
	cmp before.c src/listed.c
}

test_objdump_parameters_are_words_and_its_failure_is_an_error() {
	set_up
	annotate -a --objdump-params='-M intel,--show-raw-insn'
	expect_in stdout "48 ff c0"
	expect_not_in stdout "%rax"
	expect_eq "$(margin_total)" 100
	OBJDUMP=false run 1 opannotate --session-dir=oprofile_data --root=root -a
	expect_in stderr "disassembling"
}

test_options_that_do_not_fit_are_refused() {
	local words
	for words in "" "-a -o out" "-s -b /x" "-s --objdump-params=-l" "-a --include-file=x" \
		"-s -m lib" "-s { a } { b }"; do
		# shellcheck disable=SC2086
		run 1 opannotate $words
		expect_not_in stderr "No sample"
		test -s stderr
		test ! -s stdout
	done
}

test_gmon_bytes() {
	set_up
	samples 0xa=20 0xb=10 0xd=70000
	sample_file "{root}/listed/{dep}/{root}/listed/{cg}/{root}/listed" TIMER.0.0.all.all.all \
		"($TEXT+5)<<32|$TEXT+0xa=3" "($TEXT+0xa)<<32|$TEXT+0x100006=2"
	sample_file "{root}/listed/{dep}/{root}/listed/{cg}/{root}/other" TIMER.0.0.all.all.all \
		"($TEXT+5)<<32|$TEXT=9"
	run 0 opgprof --session-dir=oprofile_data --root=root
	expect_in stderr "4465 samples are left out"
	{
		printf gmon
		le 4 1 0 0 0
		le 1 0
		le 8 0x40100a 0x40100e
		le 4 2 1
		printf 'samples\0\0\0\0\0\0\0\0%s' 1
		le 2 30 65535
		le 1 1 && le 8 0x401005 0x40100a && le 4 3
		le 1 1 && le 8 0x401009 0x501006 && le 4 2 # The last call of _start stays inside it.
	} | cmp - gmon.out
}

test_gmon_needs_one_image() {
	set_up
	sample_file "{root}/listed/{dep}/{root}/lib.so" TIMER.0.0.all.all.all 1=1
	run 0 opgprof --session-dir=oprofile_data --root=root -o first
	sample_file "{root}/other/{dep}/{root}/other" TIMER.0.0.all.all.all 1=1
	run 1 opgprof --session-dir=oprofile_data --root=root -o second
	expect_in stderr "error: specify exactly one binary to process"
	test -s first
	test ! -e second
}

test_fresh_recording_is_annotated_and_read_by_gprof() {
	need_sampling
	need_command gprof operf
	build_workload ratio.c ratio -fno-omit-frame-pointer
	run 0 operf --callgraph --events=TIMER:1000000 ./ratio 0.3
	mv ratio ratio.built # The image store has it.
	local five total
	five=$(samples_where '.symbol == "hot_five"' --group-by=symbol)
	total=$(samples_where ".image == \"$PWD/ratio\"" --group-by=image)
	expect_between 1 "$five" "$total" "samples in hot_five"

	run 0 opannotate -a "lib-image:$PWD/ratio"
	expect_in stdout ":$PWD/ratio:     file format"
	expect_eq "$(margin_total)" "$total"
	run 0 opannotate -s -i hot_five
	expect_eq "$(margin_total)" "$five"

	run 0 opgprof "$PWD/ratio"
	gprof -b -p ratio.built gmon.out >flat
	expect_between $((five - 2)) "$(awk '$NF == "hot_five" { print $3 }' flat)" $((five + 2))
	gprof -b -q ratio.built gmon.out >graph
	grep -B1 '^\[.* hot_five ' graph | grep -q '[0-9]/[0-9]' || fail "no caller: $(cat graph)"
}

test_samples_of_several_builds_in_one_listing_are_pointed_out() {
	need_sampling
	cp "$OP_SRCDIR/testsuite/workloads/ratio.c" .
	cc -O1 -g -Wl,--build-id -o ratio ratio.c
	operf ./ratio 0.1
	run 0 opannotate --source ./ratio
	expect_not_in stderr builds
	sed -i '1i // A new line.' ratio.c
	cc -O1 -g -Wl,--build-id -o ratio ratio.c
	operf --append ./ratio 0.1
	run 0 opannotate --source ./ratio
	expect_in stderr "$PWD/ratio: the samples are of several builds"
}

run_tests
