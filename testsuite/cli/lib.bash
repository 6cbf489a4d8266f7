# shellcheck shell=bash
# Shared by the command-line tests. A test file defines test_* functions and ends with run_tests.
# Each runs under `set -e`, in an empty folder with a HOME and an image store of its own.
# ONLY=WORD runs those whose name holds WORD; OP_BINDIR=DIR tests installed programs;
# OP_SAMPLER=bpf or rings gives operf that sampler, where the test names none.

: "${OP_SRCDIR:=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)}"
: "${OP_BUILDDIR:=$OP_SRCDIR/build}"
: "${OP_BINDIR:=$OP_BUILDDIR/bin}"
: "${CORPUS_DIR:=$OP_SRCDIR/../shared/corpus}"
export PATH="$OP_BINDIR:$PATH" LC_ALL=C TZ=UTC
unset DEBUGINFOD_URLS OPROFILE_CPU_ID OPROFILE_EVENTS_DIR OPDIR

# Shared by the file's tests, and open to the unprivileged user that some of them become.
SUITE_DIR=$(mktemp -d "${TMPDIR:-/tmp}/reprofile-test.XXXXXX")
chmod 755 "$SUITE_DIR"
trap 'rm -rf "$SUITE_DIR"' EXIT

if [ -n "${OP_SAMPLER-}" ]; then
	mkdir "$SUITE_DIR/bin"
	printf '#!/bin/bash\nexec %q --sampler=%q "$@"\n' "$OP_BINDIR/operf" "$OP_SAMPLER" >"$SUITE_DIR/bin/operf"
	chmod +x "$SUITE_DIR/bin/operf"
	PATH=$SUITE_DIR/bin:$PATH
fi

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*" >"$SUITE_DIR/skip-reason"
	exit 77
}

need_root() {
	[ "$(id -u)" = 0 ] || skip "needs root"
}

need_command() {
	local name
	for name; do
		command -v "$name" >/dev/null || skip "needs $name"
	done
}

need_corpus() {
	[ -e "$CORPUS_DIR/$1" ] || skip "no $1 in the corpus (set CORPUS_DIR)"
}

need_sampling() {
	[ "$(id -u)" = 0 ] || [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] ||
		skip "perf_event_paranoid forbids sampling"
}

need_bpf() {
	operf --sampler=bpf --stream=/dev/null true 2>"$SUITE_DIR/bpf" ||
		skip "$(head -n 1 "$SUITE_DIR/bpf")"
}

# at_exit COMMAND...: run it when the test ends, however it ends; the latest first.
at_exit() {
	CLEANUPS="$(printf '%q ' "$@") || true; ${CLEANUPS-}"
	trap 'eval "$CLEANUPS"' EXIT
}

# run STATUS COMMAND...: it must exit so. Its output is left in the files stdout and stderr.
run() {
	local want=$1 got=0
	shift
	"$@" >stdout 2>stderr || got=$?
	[ "$got" = "$want" ] || fail "$* exited $got, not $want: $(tail -n 40 stderr)"
}

# await COMMAND...: until it succeeds.
await() {
	local tries
	for ((tries = 0; tries < 3000; tries++)); do
		! "$@" || return 0
		sleep 0.01
	done
	fail "gave up waiting for: $*"
}

stolen_ms() {
	awk -v ticks="$(getconf CLK_TCK)" '$1 == "cpu" { printf "%.0f\n", $9 * 1000 / ticks }' /proc/stat
}

# undisturbed MS COMMAND...: run it again, up to five times in all, if a hypervisor took more than
# that from the CPUs meanwhile. What the command recorded has no say in this.
undisturbed() {
	local tries before
	for ((tries = 0; tries < 5; tries++)); do
		before=$(stolen_ms)
		"${@:2}"
		(($(stolen_ms) - before > $1)) || break
	done
}

# expect_in FILE TEXT, expect_not_in FILE TEXT: plain text, not a pattern.
expect_in() {
	grep -qaF -- "$2" "$1" || fail "expected '$2' in $1: $(head -n 40 "$1")"
}

expect_not_in() {
	[ -f "$1" ] || fail "there is no file $1 to look for '$2' in"
	! grep -qaF -- "$2" "$1" || fail "did not expect '$2' in $1: $(head -n 40 "$1")"
}

# In the file stderr. A user's rings are small, and a busy machine fills them.
expect_no_warning_but_losses() {
	sed -i '/samples were lost/d' stderr
	expect_not_in stderr warning
}

# expect_eq GOT WANT [WHAT]
expect_eq() {
	[ "$1" = "$2" ] || fail "${3:-value} is '$1', not '$2'"
}

# expect_between LOW GOT HIGH [WHAT]
expect_between() {
	awk -v low="$1" -v got="$2" -v high="$3" \
		'BEGIN { exit !(got ~ /^-?[0-9.]+$/ && got + 0 >= low && got + 0 <= high) }' ||
		fail "${4:-value} is '$2', not between $1 and $3"
}

# build_workload SOURCE OUTPUT [FLAG...]: compile a file of testsuite/workloads.
build_workload() {
	"${WORKLOAD_CC:-cc}" -O1 -g -Wl,--build-id -o "$2" "$OP_SRCDIR/testsuite/workloads/$1" "${@:3}"
}

# from_folded FILE: make a stream from standard input; see testsuite/tools/from-folded.awk.
from_folded() {
	awk -f "$OP_SRCDIR/testsuite/tools/from-folded.awk" |
		"$OP_BUILDDIR/testsuite/bin/make-profile" "$1.segments"
	cat "$1.segments"/* >"$1"
}

# browse PAGE [CHROMIUM_OPTION...]: print the document after its scripts have run.
browse() {
	local as_root=()
	[ "$(id -u)" != 0 ] || as_root=(--no-sandbox)
	chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync "${as_root[@]}" \
		--disable-background-networking --disable-component-update --window-size=1200,900 \
		--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$PWD/browser" "${@:2}" \
		--dump-dom "file://$PWD/$1" 2>browser.log
}

# samples_where JQ_CONDITION OPREPORT_ARG...: the samples in the JSON rows that meet it. It
# fails if the condition starts with a key that the rows lack, since that would always give 0.
samples_where() {
	local key=samples
	[[ ! $1 =~ ^\.([a-z_]+) ]] || key=${BASH_REMATCH[1]}
	opreport --format=json "${@:2}" | jq "if any(.rows[]; has(\"$key\")) or .rows == [] then
		[.rows[] | select($1) | .samples] | add // 0 else error(\"no row has $key\") end"
}

# expect_split NAME=PERCENT... -- OPREPORT_ARG...: shares among those functions, within 3 points.
expect_split() {
	local wanted=() counts=() total=0 i
	while [ "$1" != -- ]; do
		wanted+=("$1")
		shift
	done
	opreport --format=json --group-by=symbol "${@:2}" >split.json
	mapfile -t counts < <(jq '$ARGS.positional[] as $name |
		[.rows[] | select(.symbol == $name) | .samples] | add // 0' split.json --args "${wanted[@]%=*}")
	for i in "${!wanted[@]}"; do
		total=$((total + counts[i]))
	done
	[ "$total" -gt 0 ] || fail "no samples in ${wanted[*]}: $(head -c 2000 split.json)"
	for i in "${!wanted[@]}"; do
		expect_between $((${wanted[i]#*=} - 3)) $(((200 * counts[i] / total + 1) / 2)) \
			$((${wanted[i]#*=} + 3)) "the share of ${wanted[i]%=*} in $total samples"
	done
}

# enter_folder FOLDER: work there, with a HOME and an image store of its own.
enter_folder() {
	cd "$1" || exit
	export HOME=$PWD/home OPROFILE_CACHE_DIR=$PWD/home/store
}

run_tests() {
	local name number=0 status
	for name in $(compgen -A function test_ | grep -e "${ONLY-}"); do
		number=$((number + 1))
		mkdir -p "$SUITE_DIR/$number/home"
		(
			set -eE -o pipefail
			shopt -s inherit_errexit
			trap 'echo "line $LINENO: $BASH_COMMAND failed" >&2' ERR
			enter_folder "$SUITE_DIR/$number"
			"$name"
		) >"$SUITE_DIR/log" 2>&1 </dev/null
		status=$?
		case $status in
		0) echo "ok $number - ${name#test_}" ;;
		77) echo "ok $number - ${name#test_} # SKIP $(cat "$SUITE_DIR/skip-reason")" ;;
		*)
			sed 's/^/# /' "$SUITE_DIR/log"
			echo "not ok $number - ${name#test_}"
			;;
		esac
	done
	echo "1..$number"
}
