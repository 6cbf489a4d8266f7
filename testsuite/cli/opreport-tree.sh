#!/bin/bash
# --total, --tree, the key "function", and the hints where names are missing.
# shellcheck source=testsuite/cli/opreport.bash disable=SC2119
. "$(dirname "$0")/opreport.bash"

test_totals_count_recursion_once_and_list_callers() {
	shop
	expect_output --total -t 15 comm:shop,worker <<-'END'
		TIMER: 820 samples, 820000000 events, in shop
		2023-11-14 22:13:20 UTC, for 2.0 s, no samples lost
		total  %        self  %        image         function
		800    97.5610  0           0  /bin/shop     main
		650    79.2683  400   48.7805  /bin/shop     pay
		200    24.3902  200   24.3902  /lib/libz.so  pack
		150    18.2927  150   18.2927  /bin/shop     walk(int)
	END
}

test_the_tree_draws_chains_flat_and_sums_small_branches() {
	from_folded p <<-END
		start;main;parse;lex;read 500
		start;main;parse 100
		start;main;emit;write 300
		start;main;a 40
		start;main;b 30
		start;main;c 30
	END
	expect_output input:p --tree -t 5 <<-'END'
		TIMER: 1000 samples, 1.000s of CPU time
		2023-11-14 22:13:20 UTC, for 1.0 s, no samples lost
		 total    self  function, with its callees below
		100.0%          start
		100.0%          main
		 60.0%   10.0%  |- parse
		 50.0%          |  lex
		 50.0%   50.0%  |  read
		 30.0%          |- emit
		 30.0%   30.0%  |  write
		 10.0%          `- ... 3 smaller
	END
	run 0 opreport --tree input:p --focus=emit
	expect_in stdout '300 samples, 0.300s of CPU time; 30.0% of the profile'
}

test_the_tree_of_callers_starts_from_the_hottest_function() {
	from_folded p <<<$'main;a;copy 60\nmain;b;copy 30\n[truncated];b 10'
	expect_output input:p -n --tree=callers <<-'END'
		 90.0%  |- copy
		 60.0%  |  |- a
		 60.0%  |  |  main
		 30.0%  |  `- b
		 30.0%  |     main
		 10.0%  `- b
		 10.0%     [truncated]
	END
	expect_eq "$(opreport input:p --tree=callers --group-by=comm --format=jsonl | jq -c .stack | sed -n 3p)" \
		'["app","copy","a"]'
}

test_a_row_of_json_or_csv_is_a_node() {
	from_folded p <<<$'main;a 6\nmain 1\nmain;b;a 3'
	expect_eq "$(opreport input:p --tree --format=json | jq -c '[.rows[] | [.stack, .samples, .total]]')" \
		'[[["main"],1,10],[["main","a"],6,6],[["main","b"],0,3],[["main","b","a"],3,3]]'
	expect_output input:p --tree --format=csv -t 50 <<-END
		event,stack,image,samples,total
		TIMER,main,/bin/app,1,10
		TIMER,main;a,/bin/app,6,6
	END
	run 1 opreport input:p --tree --format=folded
	run 1 opreport input:p --tree=sideways
	run 1 opreport input:p --total -X
}

test_a_deep_and_bushy_tree_fits_a_screen_and_keeps_what_is_hot() {
	local deep i
	deep=$(seq -s ';' -f 'f%g' 300)
	{
		echo "$deep;hot 5000"
		for i in {1..200}; do echo "$deep;g$i;h$i $((i / 4 + 1))"; done
	} | from_folded p
	run 0 opreport input:p --tree
	expect_between 5 "$(wc -l <stdout)" 50 lines
	expect_in stdout '|- hot'
	expect_in stdout '... 297 frames'
	expect_in stdout '... 200 smaller'
	run 0 opreport input:p --tree --focus='^f150$'
	expect_eq "$(grep -c 'f1\(49\|50\)$' stdout)" 2 "the focus and its caller"
	expect_eq "$(opreport input:p --tree -n -t 0 | wc -l)" 701
}

test_only_a_terminal_gets_colour_and_names_cannot_add_any() {
	need_command script
	describe <<<'stack=/a@0@f%1b[41m samples=5'
	run 0 opreport --tree
	expect_not_in stdout $'\e'
	expect_in stdout 'no stacks (operf -g records them)'
	NO_COLOR='' TERM=xterm script -qec 'opreport --tree' /dev/null >shown
	expect_in shown $'\e[31m'
	expect_in shown 'f\x1b[41m'
	NO_COLOR=1 TERM=xterm script -qec 'opreport --tree' /dev/null >shown
	expect_not_in shown $'\e'
}

test_waits_are_shown_and_compared_by_their_time() {
	describe before <<<'event=WALL stack=/a@0@main;/a@16@work weight=1000000000 samples=1000
		state=sleeping stack=/a@0@main;/a@32@wait weight=3000000000 samples=300'
	describe <<<'event=WALL stack=/a@0@main;/a@16@work weight=1000000000 samples=1000
		state=sleeping stack=/a@0@main;/a@32@wait weight=9000000000 samples=300'
	expect_output -n --group-by=state <<<$'9.000s  90.0000  sleeping\n1.000s  10.0000  running'
	expect_output -n --tree '{' session:before '}' '{' '}' <<-'END'
		   4.000s    10.000s    +150.0%  main
		   3.000s     9.000s    +200.0%  |- wait
		   1.000s     1.000s  unchanged  `- work
	END
}

test_unnamed_functions_are_told_apart_and_get_a_hint() {
	build_workload ratio.c ratio -fPIE -pie
	local five three
	five=$(nm ratio | awk '/hot_five/ { sub(/^0+/, ""); print "0x" $1 }')
	three=$(nm ratio | awk '/hot_three/ { sub(/^0+/, ""); print "0x" $1 }')
	strip ratio
	describe <<<"stack=$PWD/ratio@$((five + 4)) samples=5 stack=$PWD/ratio@$((five + 8)) samples=1
		stack=$PWD/ratio@$((three + 4)) samples=3"
	expect_output --format=csv -n --group-by=function <<<"TIMER,[ratio+$five],6"$'\n'"TIMER,[ratio+$three],3"
	expect_in stderr '100% is in code of ratio without names; install its debug package'
	run 0 opreport -l
	expect_not_in stderr warning
}

test_unnamed_generated_code_gets_its_runtimes_flag() {
	describe <<<'app=/usr/bin/node stack=[anon]@0 samples=5'
	run 0 opreport -l
	expect_in stderr 'run node with --perf-basic-prof'
}

test_a_method_that_was_compiled_twice_is_one_function() {
	describe <<<'stack=[anon]@0@JS:~f samples=1 stack=[anon]@16@JS:*f samples=2
		stack=[anon]@32@g samples=4 stack=[anon]@48@g samples=8'
	expect_output --format=csv -n --group-by=image,function <<<$'TIMER,[anon],g,12\nTIMER,[anon],JS:f,3'
	expect_eq "$(opreport -ln | awk '$NF == "g" { print $1 }')" 12
}

run_tests
