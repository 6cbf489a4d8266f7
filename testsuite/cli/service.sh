#!/bin/bash
# The systemd unit.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

unit=$OP_SRCDIR/contrib/systemd/reprofile.service.in

test_systemd_accepts_the_unit() {
	need_command systemd-analyze
	sed "s|@bindir@|$OP_BINDIR|" "$unit" >reprofile.service
	run 0 systemd-analyze verify --man=no ./reprofile.service
	expect_not_in stderr reprofile.service
}

# as_the_service COMMAND...
as_the_service() {
	local capabilities
	capabilities=$(sed -n 's/^CapabilityBoundingSet=//p' "$unit" | sed 's/CAP_/+/g; s/ /,/g' | tr '[:upper:]' '[:lower:]')
	setpriv --no-new-privs --bounding-set="-all,$capabilities" "$@"
}

need_the_units_capabilities() {
	need_root
	need_command setpriv
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "perf_event_paranoid is above 2"
}

test_the_units_capabilities_are_enough_to_name_another_users_program() {
	need_the_units_capabilities
	mkdir -m 700 private
	build_workload ratio.c private/ratio
	chown -R nobody private
	at_exit opcontrol --shutdown
	run 0 as_the_service opcontrol --start --session-dir="$PWD/session" --image="$PWD/private/ratio" --separate=kernel
	setpriv --reuid=nobody private/ratio 0.8
	rm private/ratio
	run 0 opcontrol --dump
	expect_split hot_five=50 hot_three=30 hot_two=20 -- --session-dir=session
	expect_between 1 "$(samples_where '.image == "[kernel]" and .symbol != null' \
		--group-by=image,symbol --session-dir=session)" 3000 "named kernel samples"
}

test_the_units_capabilities_are_enough_for_another_users_wait_in_python() {
	need_the_units_capabilities
	need_bpf
	need_command /usr/bin/python3
	local cgroup
	cgroup=$(findmnt -nt cgroup2 -o TARGET | head -n 1)/reprofile-test-$BASHPID
	! grep -q perf_event /proc/self/cgroup || skip "needs perf_event in cgroup2"
	mkdir "$cgroup" || skip "needs a writable cgroup2"
	at_exit await rmdir "$cgroup"
	at_exit opcontrol --shutdown
	run 0 as_the_service opcontrol --start --session-dir="$PWD/session" --cgroup="$cgroup" --wall --sampler=bpf
	( # The first second is for the daemon to find the interpreter, however busy the machine is.
		echo 0 >"$cgroup/cgroup.procs"
		exec setpriv --reuid=nobody /usr/bin/python3 -I -c $'import time\ndef nap(): time.sleep(1.3)\ntime.sleep(1)\nnap()'
	)
	run 0 opcontrol --dump
	expect_between 1250 "$(samples_where '.symbol == "nap"' -l --frames=language state:sleeping \
		--session-dir=session)" 9999 "milliseconds in nap"
}

test_without_cap_syslog_the_warning_names_it() {
	need_root
	need_command setpriv
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "perf_event_paranoid is not 2"
	run 0 setpriv --bounding-set=-syslog operf --events=TIMER:100000 dd if=/dev/zero of=/dev/null count=100000
	expect_in stderr "kernel functions have no names"
	expect_in stderr "run with CAP_SYSLOG, or set kernel.perf_event_paranoid to 1"
}

run_tests
