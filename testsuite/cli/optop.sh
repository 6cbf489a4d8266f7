#!/bin/bash
# optop: in batch mode, and on a real terminal, which tmux provides.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

make_profile() {
	from_folded profile <<-'EOF'
		@event PAGE_FAULTS
		@clock 0
		@count 1
		main;touch 9
		@event TIMER
		@clock 1
		@count 1000000
		@lost 25
		main;walk;walk;visit 40
		main;walk 10
		@second 1
		main;write 30
		@comm other
		@tgid 200
		@container web
		[truncated];visit 20
	EOF
}

# start COMMAND...: on a terminal of 80 by 24. Its exit status goes to the file "status".
start() {
	need_command tmux
	grep -q 'define HAVE_NCURSESW' "$OP_BUILDDIR/config.h" || skip "built without ncursesw"
	# shellcheck disable=SC2016 # The inner shell expands these.
	LC_ALL=C.UTF-8 tmux -S socket -f /dev/null -u new-session -d -x 80 -y 24 \
		bash -c '"$@"; echo $? >status; exec sleep 600' - "$@"
	at_exit tmux -S socket kill-server
}

press() {
	tmux -S socket send-keys "$@"
}

# shows PATTERN...: all of them at once; "!PATTERN" must be absent, and "N:PATTERN" is looked for in
# line N. Runs of blanks count as one. The screen is left in the file "screen".
shows() {
	local pattern
	tmux -S socket capture-pane -p | tr -s ' ' >screen
	for pattern; do
		case $pattern in
		!*) ! grep -qE -- "${pattern#!}" screen ;;
		[0-9]:* | [0-9][0-9]:*) grep -qE -- "${pattern#*:}" <(sed -n "${pattern%%:*}p" screen) ;;
		*) grep -qE -- "$pattern" screen ;;
		esac || return
	done
}

# A screen reaches the terminal in pieces, so one line of it says nothing about the others:
# whatever a test expects of a screen, it waits for here.
see() {
	(await shows "$@") || fail "$(cat screen)"
}

quit() {
	press "${1:-q}"
	await test -s status
	expect_eq "$(cat status)" 0 "the exit status"
}

# figure NAME COLUMN: from the last row of that name in the file "stdout".
figure() {
	awk -v name="$1" -v column="$2" '$4 == name { value = $column + 0 } END { print value }' stdout
}

test_batch_prints_each_event_of_a_stored_profile_once() {
	make_profile
	run 0 optop input:profile --batch --iterations=3
	tr -s ' ' <stdout | diff - <(
		cat <<-'EOF'
			optop 2023-11-14 22:13:20, 2 s - input:profile
			PAGE_FAULTS:1 (1 of 2): 9 samples, 4.5 a second
			 *Self Total Per s function image
			100.00% 100.00% 4.5 touch app
			 0.00% 100.00% 0.0 main app

			optop 2023-11-14 22:13:20, 2 s - input:profile
			TIMER:1000000 (2 of 2): 100 samples, 0.05 CPUs, 25 lost, 20 truncated
			 *Self Total CPUs function image
			 60.00% 60.00% 0.03 visit app
			 30.00% 30.00% 0.01 write app
			 10.00% 50.00% 0.01 walk app
			 0.00% 80.00% 0.00 main app

		EOF
	)
}

test_a_clock_that_starts_at_boot_gives_no_date() {
	from_folded profile <<<$'@second -1699999000\nmain 5'
	expect_eq "$(optop input:profile | sed -n 1p)" 'optop 1 s - input:profile'
}

test_a_recursive_function_has_each_neighbour_once() {
	from_folded profile <<<$'main;walk;walk;walk;visit 40\nmain;walk 10\nmain 50'
	optop --function=walk input:profile | tr -s ' ' | tail -n +4 | diff - <(
		cat <<-'EOF'
			 50.00% 100.0% 0.05 walk app
			Called by
			 50.00% 100.0% 0.05 main app
			 40.00% 80.0% 0.04 walk app
			Calls
			 10.00% 20.0% 0.01 [its own code]
			 40.00% 80.0% 0.04 walk app
			 40.00% 80.0% 0.04 visit app

		EOF
	)
}

test_bad_command_lines_are_refused() {
	make_profile
	run 1 optop --pid=1 input:profile
	expect_in stderr "not both"
	run 1 optop --delay=soon input:profile
	expect_in stderr "--delay=soon"
	run 1 optop --iterations=0 input:profile
	run 1 optop '{' input:profile '}' '{' input:profile '}'
	expect_in stderr "opreport compares"
	run 1 optop --events=NO_SUCH_EVENT:1 true
	expect_in stderr NO_SUCH_EVENT
	expect_eq "$(cat stdout)" ""
}

test_keys_lead_to_callers_processes_and_events_and_back() {
	make_profile
	start optop input:profile
	see '^TIMER.*25 lost'
	press / w a l Enter
	see '^/wal ' '!visit'
	press Enter
	see '^ 50.00% 100.0% 0.03 main app'
	press End Enter
	see '^ 20.00% 33.3% 0.01 \[truncated\]'
	press Left Left Left s
	see '\*Total' '4:^ 0.00% 80.00% 0.04 main app$'
	press p
	see '^ 20.00% 0.01 other 200'
	press Down Enter
	see 'only process other, pid 200' '100.00% 100.00% 0.01 visit'
	press Left c
	see '^ 20.00% 0.01 web'
	press f e
	see '^PAGE_FAULTS' touch
	press '?'
	see '^Space pause'
	quit
}

test_wall_time_is_shown_by_state() {
	from_folded profile <<-'EOF'
		@event WALL
		@weight 1000000000
		main;compute 1000
		@state sleeping
		@weight 3000000000
		main;nap 1
	EOF
	start optop input:profile
	see '^WALL: 1001 samples, 4.00 threads, 25% running, 75% sleeping' \
		'4:^ 75.00% 75.00% 3.00 nap app$'
	press w w w
	see '\[75% sleeping\]' '100.00% 100.00% 3.00 nap'
	press w w w
	see '25.00% 25.00% 1.00 compute'
	quit
}

test_a_function_leads_to_its_source_lines() {
	printf '%s\n' '// A line before.' 'int sum(int a, int b)' '	{ return a + b; }' >sum.c
	cc -g -shared -fPIC -Wl,--build-id -o libsum.so sum.c
	echo "clock=1 stack=$PWD/libsum.so@0x$(nm libsum.so | awk '$3 == "sum" { print $1 }') samples=5" |
		"$OP_BUILDDIR/testsuite/bin/make-profile" profile
	start optop input:profile
	see ' sum libsum.so'
	press Enter
	see 'no call stacks'
	press Enter
	see '^100.00% 100.00% sum.c:3 \{ return a \+ b; \}'
	quit
}

test_hostile_names_stay_text_at_any_size() {
	printf '%b\n' 'a\e[2J\e]0title\a%25s%25n 5' '\xff\xc2\x9b\xe2\x80\xaeb 4' \
		"$(printf '漢%.0s' {1..200}) 3" 'last 1' | from_folded profile
	start optop input:profile
	see ' last app' 'a\\x1b\[2J\\x1b\]0title\\x07%s%n' '\\xff\\xc2\\x9b\?b' '漢~ app'
	local size
	for size in '1 1' '200 3' '2 60' '30 8'; do
		tmux -S socket resize-window -x "${size% *}" -y "${size#* }"
		press End Enter Left Home
	done
	see '^ 7.69% last$' # The name is the last to give way.
	quit C-c
}

test_a_dumb_terminal_gets_plain_text_that_fits() {
	seq -f "$(printf 'x%.0s' {1..100})%g 1" 50 | from_folded profile
	start env TERM=dumb optop input:profile
	await test -s status
	see '^optop 2023' '22:xx~ app$'
	expect_eq "$(grep -c 'xx~ app$' screen)" 19
}

test_a_command_is_shown_whole_when_it_ends() {
	need_sampling
	build_workload ratio.c ratio
	run 0 optop --batch -e TIMER:250000 ./ratio 0.5
	expect_in stdout ENDED
	expect_between 45 "$(figure hot_five 1)" 55
	expect_between 95 "$(figure main 2)" 100
	[ ! -e oprofile_data ]
}

test_a_live_view_pauses_and_quitting_ends_the_command() {
	need_sampling
	build_workload ratio.c ratio
	# shellcheck disable=SC2016
	start optop sh -c 'echo $$ >pid; echo hello; exec ./ratio 100'
	see ' hot_five ratio' 1:hello
	expect_eq "$(grep -c hello screen)" 1 "the lines with the command or its output"
	press Space /
	see PAUSED '24:^/_' # The last line is drawn last.
	cp screen paused
	sleep 1.2
	shows PAUSED
	diff paused screen
	press Enter m
	see '^hello'
	quit
	[ ! -e "/proc/$(cat pid)" ]
}

test_a_session_is_followed_while_it_is_recorded() {
	need_sampling
	build_workload ratio.c first
	cp first second
	operf sh -c './first 0.2; until [ -e go ]; do sleep 0.1; done; exec ./second 100' 2>log &
	at_exit wait $!
	at_exit kill $!
	await compgen -G 'oprofile_data/samples/current/*' >/dev/null
	start optop --session-dir=oprofile_data --group-by=pid
	see 'last 10 s'
	touch go
	see '% [0-9.]+ second [0-9]+'
	run 0 optop --batch --iterations=2 --delay=0.1 session:current
	expect_eq "$(grep -c '^optop .*last 10 s' stdout)" 2
	quit
}

run_tests
