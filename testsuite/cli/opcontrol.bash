# shellcheck shell=bash
# Shared by the tests of opcontrol and oprofiled. Each daemon counts only ./ratio, copies no stacks,
# and ends with its test.
# shellcheck source=lib.bash
. "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

SAMPLES_A_SECOND=4000

# A daemonrc of the test's own, so that no call can reach this machine's session.
set_up() {
	[ -e "$SUITE_DIR/ratio" ] || build_workload ratio.c "$SUITE_DIR/ratio"
	cp "$SUITE_DIR/ratio" .
	SESSION=$PWD/session
	opcontrol --session-dir="$SESSION" --image="$PWD/ratio" --unwind=fp \
		--event=TIMER:$((1000000000 / SAMPLES_A_SECOND))
	at_exit tear_down
}

# The daemon's stderr is its log, so that is where a sanitizer speaks.
tear_down() {
	opcontrol --session-dir="$SESSION" --shutdown || true
	! grep -s -A 20 'Sanitizer\|runtime error' "$SESSION/samples/oprofiled.log" || exit 1
}

daemon_pid() {
	cat "$SESSION/lock"
}

# Not a zombie either: its descriptors, and so its lock, are gone.
is_alive() {
	grep -qs '^State:.[^ZX]' "/proc/$1"/task/*/status
}

is_gone() {
	! is_alive "$1"
}

kill_daemon() {
	local pid
	pid=$(daemon_pid)
	kill -9 "$pid"
	await is_gone "$pid"
}

# total [SESSION_NAME]
total() {
	if [ -d "$SESSION/samples/${1:-current}" ]; then
		samples_where true --session-dir="$SESSION" "session:${1:-current}"
	else
		echo 0
	fi
}

as_nobody() {
	setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
}
