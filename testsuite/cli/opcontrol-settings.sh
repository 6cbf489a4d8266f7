#!/bin/bash
# opcontrol without a daemon: its command line, daemonrc and refusals.
# shellcheck source=opcontrol.bash
. "$(dirname "$0")/opcontrol.bash"

RC=home/.oprofile/daemonrc

test_settings_are_saved_in_oprofiles_order_and_shown() {
	opcontrol --session-dir=s --no-vmlinux -p=thread,none,cpu -e=TIMER:500000 \
		--event PAGE_FAULTS:10:0:0 -c 0x10 --buffer-size=010 -i a,/b/g++
	opcontrol --unwind=dwarf --stack-size=32K --cgroup=/user@0.service --slice=0.5 --max-size=1G
	diff - $RC <<-END
		SESSION_DIR=$PWD/s
		CHOSEN_EVENTS_0=TIMER:500000:0:1:1
		CHOSEN_EVENTS_1=PAGE_FAULTS:10:0:0:1
		NR_CHOSEN=2
		SEPARATE_LIB=0
		SEPARATE_KERNEL=0
		SEPARATE_THREAD=0
		SEPARATE_CPU=1
		VMLINUX=none
		IMAGE_FILTER=$PWD/a,/b/g++
		BUF_SIZE=8
		CPU_BUF_SIZE=0
		CALLGRAPH=16
		XENIMAGE=none
		UNWIND=dwarf
		STACK_SIZE=32K
		CGROUP=/user@0.service
		SLICE=0.5
		MAX_SIZE=1G
	END
	expect_eq "$(stat -c %a $RC)" "$(printf %o $((0644 & ~$(umask))))"
	opcontrol --image=all --cgroup=all --unwind=auto --stack-size=0 --slice=1 -e TIMER:600000
	opcontrol --status --nonsense | grep -v '^Xen PMU' | diff - <(
		cat <<-END
			Daemon not running
			Session-dir: $PWD/s
			Event 0: TIMER:600000:0:1:1
			Separate options:  cpu
			vmlinux file: none
			Image filter: none
			Call-graph depth: 16
			Buffer size: 8
			Maximum size: 1G
		END
	)
}

test_refusals_have_their_words_and_change_nothing() {
	opcontrol --session-dir=s --separate=kernel
	cp $RC before
	local status stream words message
	while IFS='|' read -r status stream words message; do
		# shellcheck disable=SC2086
		run "$status" opcontrol $words
		expect_in "$stream" "$message"
		cmp before $RC
	done <<-'END'
		0|stderr|--stop|Daemon not running
		0|stderr|-h|Daemon not running
		1|stderr|--dump|Unable to complete dump of oprofile data: is the oprofile daemon running?
		1|stderr|--session-dir=other -d|Unable to complete dump
		0|stderr|--save=x|/s/samples/current doesn't exist: nothing to save
		1|stderr|--save=a/b|Argument for --save, a/b, is not valid argument.
		1|stderr|--frob=1|Unknown option "--frob". See opcontrol --help
		1|stderr|-eTIMER:100000|Unknown option "-eTIMER:100000".
		1|stderr|--start --stop|Option "--stop" not valid with other options.
		1|stderr|--callgraph=2 --reset|Option "--setup" not valid with "--reset".
		1|stderr|--setup|No options specified for --setup.
		1|stderr|--verbose --dump|Option "--verbose" may only be used with --start
		1|stderr|--vmlinux=/no/such|The specified vmlinux file "/no/such" doesn't exist.
		1|stdout|--separate=lib,tread|invalid --separate= argument: tread
		1|stderr|--callgraph=deep|Argument for --callgraph, deep, is not a valid number.
		1|stderr|--image=a;b|Argument for --image, a;b, is not valid argument.
		1|stderr|--event|No value given for option --event
		1|stderr|--event=NO_SUCH:100000|NO_SUCH
		1|stderr|--event=TIMER:5|Count 5 for event TIMER is below the minimum 10000
		1|stderr|--unwind=guess|expected auto, fp or dwarf
		1|stderr|--max-size=lots|--max-size=lots
		0|stderr|--frob -?|--start-daemon
		0|stdout|--stop -v|opcontrol: oprofile
		0|stderr|--active-domains=1,2|do not say which Xen domain
	END
	for words in --reset --deinit --init; do
		run 0 opcontrol $words
		expect_eq "$(cat stdout stderr)" ""
	done
}

test_a_second_filter_adds_to_the_first_or_is_refused() {
	opcontrol --session-dir=s --image=/a --image=/b,/c
	run 0 opcontrol --status
	expect_in stdout "Image filter: /a,/b,/c"
	run 1 opcontrol --image=,
	run 1 opcontrol --image=/d --image=all
	run 1 opcontrol --cgroup=/a --cgroup=/b
	expect_in stderr "--cgroup is given twice"
	run 0 opcontrol --status
	expect_in stdout "Image filter: /a,/b,/c"
}

test_a_kernel_or_xen_image_must_be_elf_at_the_start() {
	echo text >vmlinuz
	opcontrol --session-dir=s --image=nothing --vmlinux=vmlinuz --xen=absent
	run 0 opcontrol --status
	expect_in stdout "Xen PMU mode: "
	run 1 opcontrol --start
	expect_in stderr "The specified file $PWD/vmlinuz does not seem to be valid"
	run 1 opcontrol --no-vmlinux --start
	expect_in stderr "The specified file $PWD/absent does not seem to be valid"
}

test_daemonrc_is_read_as_people_save_it() {
	opcontrol --session-dir=s --separate=lib --event=TIMER:500000 --callgraph=3
	opcontrol --status >wanted
	cp $RC clean
	local edit
	# shellcheck disable=SC2016
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/=/ = /' 's/^/\t/; s/$/  /' 's/=\(.*\)/="\1"/' \
		'1i# mine\n' 's/$/ # why/' '$aNOTE_SIZE=0' '1iCALLGRAPH=9' '$aCHOSEN_EVENTS_1=OLD:1' \
		'/NR_CHOSEN/d'; do
		sed "$edit" clean >$RC
		opcontrol --status | diff wanted - || fail "after $edit"
	done
	head -c -1 clean >$RC
	opcontrol --status | diff wanted -

	echo 'A B=1' | cat clean - >$RC
	run 1 opcontrol --status
	expect_in stderr "Invalid variable \"A B\" in $PWD/$RC."
	# shellcheck disable=SC2016
	echo 'VMLINUX=$(id)' | cat clean - >$RC
	run 1 opcontrol --status
	expect_in stderr "Invalid value \"\$(id)\" for VMLINUX in $PWD/$RC."
}

test_root_refuses_what_another_user_could_have_written() {
	need_root
	opcontrol --session-dir=s --image=nothing
	chmod o+w $RC
	run 1 opcontrol --status
	expect_in stderr "daemonrc: refused, since another user could have written it"
	chmod o-w $RC
	chown 65534 $RC
	run 1 opcontrol --status
	chown 0 $RC

	mkdir -p s/samples elsewhere/current
	echo 1 >s/lock
	chown 65534 s/lock
	run 1 opcontrol --shutdown
	expect_in stderr "s/lock: refused"
	rm -r s/lock s/samples
	ln -s ../elsewhere s/samples
	run 1 opcontrol --save=moved
	expect_in stderr "s/samples: refused, since it is a link"
	[ -d elsewhere/current ]
}

test_the_script_finds_its_program_in_a_moved_prefix() {
	mkdir -p moved/bin moved/libexec/reprofile
	cp "$OP_BINDIR/opcontrol" moved/bin
	printf '#!/bin/sh\necho "moved: $*"\n' >moved/libexec/reprofile/opcontrol
	chmod +x moved/libexec/reprofile/opcontrol
	ln -s moved/bin/opcontrol link
	expect_eq "$(./link -a 'b c')" "moved: -a b c"
	expect_eq "$(PATH=$PWD/moved/bin:$PATH bash opcontrol -v)" "moved: -v"
}

run_tests
