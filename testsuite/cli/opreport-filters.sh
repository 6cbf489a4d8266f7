#!/bin/bash
# Choosing samples and frames: images by any name, stacks by function, times, states and --frames.
# shellcheck source=testsuite/cli/opreport.bash disable=SC2119
. "$(dirname "$0")/opreport.bash"

test_an_image_is_selected_by_a_relative_path_or_its_printed_name() {
	touch a
	ln -s a link
	describe <<<"app=$PWD/a stack=$PWD/a@0@f samples=5 app=/x/b stack=/x/b@0@g samples=7
		stack=[kernel]@0@h samples=1" 2>/dev/null
	local name
	for name in ./a a link "../${PWD##*/}/a"; do
		expect_total 5 "image:$name"
		expect_total 5 "lib-image:$name"
		expect_total 8 "image-exclude:$name"
	done
	expect_total 7 lib-image:b
	expect_total 1 lib-image:no-vmlinux
}

test_a_filter_that_matches_nothing_says_what_there_is() {
	shop
	run 0 opreport -l -e pya
	expect_in stderr '--exclude-symbols=pya matches nothing; the functions are pay, pack'
	run 0 opreport image-exclude:libq.so
	expect_in stderr 'image-exclude:libq.so matches nothing; the images are /bin/shop'
	run 1 opreport time:50..60
	expect_in stderr 'the profile lasts 3.0 s, from 2023-11-14 22:13:20 UTC'
	run 0 opreport --ignore=nothing
	expect_in stderr '--ignore=nothing matches nothing'
	run 0 opreport -l -e pay --focus=main comm:shop time:0..1
	expect_not_in stderr 'matches nothing'
}

test_a_tag_that_is_given_twice_gets_a_warning() {
	shop
	run 0 opreport --group-by=comm comm:other comm:shop
	expect_in stderr 'comm: is given more than once, and only the last counts; for several, join them with commas'
	expect_in stdout shop
	run 0 opreport --group-by=comm comm:other '{' comm:shop '}' '{' comm:shop '}'
	expect_not_in stderr 'more than once'
}

test_pid_selects_as_tgid_does() {
	describe <<<"tgid=7 stack=/x/a@0@f samples=5 tgid=8 stack=/x/a@0@f samples=3" 2>/dev/null
	expect_total 5 pid:7
	expect_total 8 pid:7,8
}

test_names_are_escaped_on_standard_error() {
	describe <<<'stack=/bin/a%1b[2J@0@f%1b[2J samples=1'
	mkdir $'dir\e[2J'
	mv oprofile_data $'dir\e[2J'
	(cd $'dir\e[2J' && opreport -V all -l -e g image-exclude:b) >stdout 2>stderr
	expect_in stderr 'dir\x1b[2J'
	expect_not_in stderr $'\e'
}

test_focus_and_ignore_go_by_the_whole_stack() {
	shop
	expect_total 650 --focus='^pay$'
	expect_total 450 --focus=pay --ignore=pack
	expect_total 150 --focus='walk(int)'
	expect_total 470 --focus=walk --focus=pack
	expect_total 20 --focus='[shop]'
	expect_output --format=folded --focus=send <<<'send;pack 120'
	run 1 opreport --focus='a('
	expect_in stderr 'regular expression'
}

test_times_count_from_the_end_or_go_by_the_clock() {
	shop
	expect_total 180 time:-1..
	expect_total 420 time:-2..-1
	expect_total 420 time:22:13:21..22:13:22
	TZ=UTC-2 expect_total 1000 time:00:13..00:14
	describe <<<'second=86400 samples=9'
	expect_total 9 time:22:13..22:14
}

test_states_select_and_group() {
	describe <<<'event=WALL stack=/a@0@f weight=5 samples=1 state=sleeping weight=70 samples=2'
	expect_total 2 state:sleeping,disk
	expect_output --format=csv -n --group-by=state <<-END
		WALL,sleeping,2,70
		WALL,running,1,5
	END
	run 1 opreport state:asleep
	expect_in stderr 'the states are running, runnable, sleeping, disk, stopped'
}

python_session() {
	local outer="/bin/python@0@eval;[python]@0@main@$PWD/cart.py@1"
	printf 'def main():\n  a\n  b\n' >cart.py
	describe <<-END
		app=/bin/python
		stack=$outer;[python]@16@Cart.total@$PWD/cart.py@3;/bin/python@16@add samples=60
		stack=$outer;[python]@32@Cart.total@$PWD/cart.py@2;[kernel]@0@fault samples=30
		stack=/bin/python@32@start samples=10
	END
}

test_frames_keeps_either_kind_or_both() {
	python_session
	expect_output --format=folded <<-END
		eval;main;Cart.total;add 60
		eval;main;Cart.total;fault 30
		start 10
	END
	expect_output --format=folded --frames=native <<<$'eval;add 60\neval;fault 30\nstart 10'
	expect_output --format=folded --frames=language <<<$'main;Cart.total 90\nstart 10'
	run 0 opreport -c
	expect_not_in stdout Cart
	expect_eq "$(opreport -ln --frames=language | awk '{ print $1, $NF }' | xargs)" \
		'90 Cart.total 10 start'
	expect_eq "$(samples_where ".line == \"$PWD/cart.py:3\" and .image == \"[python]\"" \
		--frames=language --group-by=image,line)" 60
}

test_frames_changes_neither_what_is_selected_nor_its_mode() {
	python_session
	expect_output --format=folded --frames=language mode:kernel <<<'main;Cart.total 30'
	expect_output --format=folded --frames=language lib-image:/bin/python <<<$'main;Cart.total 60\nstart 10'
	expect_output --format=folded --frames=language 'lib-image:[python]' mode:kernel <<<'main;Cart.total 30'
	expect_eq "$(samples_where ".mode == \"kernel\" and .line == \"$PWD/cart.py:2\"" \
		--frames=language --group-by=mode,line)" 30
}

test_python_functions_of_one_name_in_two_files_are_compared_apart() {
	local parser='[python]@16@run@parser.py@3;/bin/python@0@eval' writer='[python]@32@run@writer.py@3;/bin/python@0@eval'
	describe previous <<<"stack=$parser samples=1000 stack=$writer samples=3000"
	describe <<<"stack=$parser samples=3000 stack=$writer samples=1000"
	run 3 opreport --total --frames=language --fail-above=50 '{' session:previous '}' '{' '}'
	expect_in stderr ' run: +200.0%'
}

test_a_pasted_name_matches_though_it_is_no_expression() {
	from_folded profile <<<$'main;main.(*T).Run 3\nmain;S::operator[](int) 4'
	expect_eq "$(opreport --format=folded --focus='main.(*T).Run' input:profile)" 'main;main.(*T).Run 3'
	expect_eq "$(opreport --format=folded --ignore='S::operator[](int)' input:profile)" 'main;main.(*T).Run 3'
	run 1 opreport --focus='main.(*T).Walk' input:profile
	expect_in stderr 'regular expression'
}

# A profile of outer(), which begins with an inlined call.
inlined_profile() {
	echo 'static inline __attribute__((always_inline)) void inner(volatile int *p) { *p = 1; }' >inner.h
	printf '%s\n' '#include "inner.h"' 'void outer(volatile int *p) { inner(p); *p = 2; }' >outer.c
	cc -O2 -g -fcf-protection=none -shared -fPIC -Wl,--build-id -o lib.so outer.c
	local start size
	read -r start size _ < <(nm -S lib.so | grep ' outer$')
	"$OP_BUILDDIR/testsuite/bin/make-profile" profile <<<"stack=$PWD/lib.so@0x$start samples=5
		stack=$PWD/lib.so@$(printf %#x $((0x$start + 0x$size - 1))) samples=3"
}

test_inlined_functions_can_be_chosen_where_they_are_rows() {
	[ "$(uname -m)" = x86_64 ] || skip "counts on x86-64's instructions"
	inlined_profile
	run 0 opreport --format=json --group-by=function -i inner input:profile
	expect_eq "$(jq -c '[.rows[] | [.function, .samples]]' stdout)$(cat stderr)" '[["inner",5]]'
	run 0 opreport --format=json --group-by=function -e inner input:profile
	expect_eq "$(jq -c '[.rows[] | [.function, .samples]]' stdout)" '[["outer",3]]'
}

test_a_function_that_begins_with_inlined_code_is_in_its_own_file() {
	[ "$(uname -m)" = x86_64 ] || skip "counts on x86-64's instructions"
	inlined_profile
	run 0 opreport -lg input:profile
	expect_in stdout outer.c:2
}

test_a_total_is_the_same_whichever_functions_are_listed() {
	python_session
	expect_eq "$(opreport --total --format=json --group-by=function -i main,add |
		jq -c '[.rows[] | [.function, .total]]')" '[["main",90],["add",60]]'
	expect_eq "$(opreport --total --format=json --group-by=function -e add,fault,start,eval |
		jq -c '[.rows[].total]')" '[90,90]'
}

test_a_runtimes_source_is_annotated() {
	python_session
	run 0 opannotate -s --frames=language
	expect_in stdout '30 30.0000 :  a /* Cart.total total:     90 90.0000 */'
	expect_in stdout '60 60.0000 :  b'
	expect_in stderr 'cart.py was changed after the recording'
	touch -d 2020-01-01 cart.py
	run 0 opannotate -s --frames=language
	expect_not_in stderr changed
	run 1 opannotate -s
	expect_in stderr 'give --frames=language'
}

test_a_runtimes_function_is_compared_by_name_whatever_its_lines() {
	local eval=/bin/python@0@eval
	describe previous <<<"stack=[python]@0xf123456789abcd00@f@a.py@3;$eval samples=1000"
	describe <<<"stack=[python]@0x8000@f@a.py@7;$eval samples=1500 stack=[python]@0x80@f@a.py@8;$eval samples=500"
	run 3 opreport --frames=language --fail-above=50 '{' session:previous '}' '{' '}'
	expect_in stderr ' f: +100.0%'
}

test_unnamed_java_code_is_not_blamed_on_a_missing_agent() {
	describe <<<"app=/usr/bin/java stack=[java]@0@work;[anon]@0 samples=4"
	run 0 opreport -l
	expect_in stderr '--frames=language'
	expect_not_in stderr agentpath
	run 0 opreport -l --frames=language
	expect_not_in stderr generated
}

test_a_java_caller_is_not_shown_again_as_compiled_code() {
	describe <<<"stack=[java]@0@run;[anon]@0@run;[java]@16@work;[anon]@16@work_code samples=4"
	expect_output --format=folded <<<'run;work;work_code 4'
	run 0 opreport --tree
	expect_in stdout '(in the code of work_code)'
	opreport --format=stream -o copy
	expect_output --format=folded --frames=native input:copy <<<'run;work_code 4'
}

run_tests
