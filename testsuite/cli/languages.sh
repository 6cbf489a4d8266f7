#!/bin/bash
# Python's and Java's functions in the stack. TEST_PYTHON and TEST_JAVA_HOME choose other versions.
# shellcheck source=names.bash
. "$(dirname "$0")/names.bash"

WORKLOADS=$OP_SRCDIR/testsuite/workloads
PYTHON=${TEST_PYTHON:-/usr/bin/python3}
PATH=${TEST_JAVA_HOME:+$TEST_JAVA_HOME/bin:}$PATH
AGENT=$OP_BUILDDIR/utils/opagent/.libs/libjvmti_oprofile.so

need_python() {
	need_command "$PYTHON"
	need_bpf
	# Before 3.11 a code object does not know its class.
	METHOD=$("$PYTHON" -c 'import sys; print("Cart.total" if sys.version_info >= (3, 11) else "total")')
}

# share PART WHOLE [OPREPORT_ARG...]: of the stacks that match one expression, those that match both.
share() {
	opreport --format=folded "${@:3}" | PART=$1 WHOLE=$2 awk '$0 ~ ENVIRON["WHOLE"] {
		all += $NF; if ($0 ~ ENVIRON["PART"]) part += $NF } END { print all ? 100 * part / all : 0 }'
}

# expect_line SYMBOL FILE COMMENT: nearly all of that function's time is on the line with the comment.
expect_line() {
	local line
	line=$(grep -n -- "$3" "$WORKLOADS/$2" | cut -d : -f 1)
	opreport --format=json --frames=language --group-by=symbol,line >lines.json
	expect_between 90 "$(jq --arg name "$1" --arg line "$2:$line" '[.rows[] | select(.symbol == $name)] |
		100 * ([.[] | select(.line // "" | endswith($line)).samples] | add // 0) / ([.[].samples] | add)' \
		lines.json)" 100 "the share of $1 on line $line"
}

expect_python_split() {
	expect_split "$METHOD=60" by_key=30 produce=10 -- --frames=language
}

test_python_is_split_six_three_one_with_its_lines_between_the_native_frames() {
	need_python
	profile -g "$PYTHON" "$WORKLOADS/split.py" 1
	expect_python_split
	expect_line "$METHOD" split.py 'in method'
	expect_line by_key split.py 'in callback'
	expect_line produce split.py 'in generator'
	expect_between 97 "$(share '^_start;.*;<module>;(.*;)?main;.*;PyObject_.*;by_key;' ';by_key;')" 100 \
		"the share of the callback's stacks that pass through C"
	expect_between 97 "$(share '^(clone|__clone|\[libc).*[.;]run;.*consume;.*produce;' ';produce;')" 100 \
		"the share of the generator's stacks that begin with its thread"
	expect_eq "$(share 'by_key|produce' . --frames=native)" 0 "the share of Python in native stacks"
}

test_python_that_is_already_running_is_followed_into_its_child() {
	need_python
	mkfifo go
	"$PYTHON" -c 'import runpy, sys; open("go").read(); sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0])' "$WORKLOADS/split.py" 1 fork &
	local python=$!
	at_exit kill $python
	exec 3>go
	operf -g -e TIMER:250000 --pid=$python 2>stderr 3>&- &
	await grep -q started stderr
	exec 3>&-
	wait $!
	expect_python_split
}

test_python_in_a_container_has_its_coroutines() {
	need_python
	need_namespaces
	cat >tasks.py <<-'END'
		import asyncio, time
		async def inner():
		    for i in range(100000): i * i
		    await asyncio.sleep(0)
		async def outer():
		    end = time.process_time() + 0.4
		    while time.process_time() < end: await inner()
		asyncio.run(outer())
	END
	profile -g unshare -mpf --mount-proc "$PYTHON" tasks.py
	expect_between 80 "$(share '_run_once;.*outer;inner ' '_run_once' --frames=language)" 100 \
		"the share of the coroutines"
}

test_python_that_was_blocked_before_the_recording_has_its_waits() {
	need_python
	cat >blocked.py <<-'END'
		import threading, time
		def for_lock(lock): lock.acquire()
		def for_ever(): print(flush=True); time.sleep(600)
		lock = threading.Lock(); lock.acquire()
		threading.Thread(target=for_lock, args=(lock,)).start()
		for_ever()
	END
	local pids=()
	for name in one two; do
		"$PYTHON" blocked.py >$name &
		at_exit kill $!
		pids+=(--pid=$!)
		await test -s $name
	done
	run 0 operf --wall --duration=1.2 "${pids[@]}"
	expect_between 45 "$(share 'run;for_lock ' . --frames=language)" 55 "the share of the lock"
	expect_between 45 "$(share '^<module>;for_ever ' . --frames=language)" 55 "the share of the sleep"
}

test_a_python_wait_just_before_the_exit_has_its_names() {
	need_python
	printf 'import time\ndef nap(): time.sleep(0.8)\nnap()\n' >nap.py
	run 0 operf --wall "$PYTHON" nap.py
	expect_between 750 "$(samples_where '.symbol == "nap"' --frames=language -l state:sleeping)" 9999 \
		"milliseconds in nap"
}

# Each function is freed before the next is compiled, so most have the same addresses.
test_python_code_that_is_replaced_never_lends_its_name() {
	need_python
	cat >replace.py <<-'END'
		import time
		def call_0(f): f()
		def call_1(f): f()
		time.sleep(0.1)
		for n in range(60):
		    scope = {}
		    exec("def made_%d():\n for i in range(300000): pass" % (n % 2), scope)
		    (call_0, call_1)[n % 2](scope.pop("made_%d" % (n % 2)))
		    time.sleep(0.03 * (n % 10 == 0))
	END
	profile -g "$PYTHON" replace.py
	expect_eq "$(share 'call_0;made_1|call_1;made_0' call_ --frames=language)" 0 "the share of wrong names"
	expect_between 0.1 "$(share 'call_0;made_0|call_1;made_1' call_ --frames=language)" 100 \
		"the share of right ones"
}

has_named() {
	opreport --format=folded >named 2>/dev/null && grep -q ";$1;" named
}

# Each function's line table takes the recorder 16 MiB, and all of them three times its budget.
test_python_over_the_budget_for_names_forgets_them_and_goes_on() {
	need_python
	"$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || skip "needs Python 3.11's line tables"
	ASAN_OPTIONS=quarantine_size_mb=16 operf -g "$PYTHON" -c 'import os, time, types
def spin():
    end = time.process_time() + 0.05
    while time.process_time() < end: pass
table = bytes([0xe8, 2]) * 2000000  # Each instruction is on the next line.
names = [f"step{i}" for i in range(48)]
steps = [types.FunctionType(spin.__code__.replace(co_qualname=name, co_linetable=table), globals()) for name in names]
for step in steps: step()
while not os.path.exists("done"): time.sleep(0.1)' 2>log &
	at_exit wait $!
	at_exit touch "done"
	await has_named step47
	expect_between 200000 "$(awk '$1 == "VmHWM:" { print $2 }' /proc/$!/status)" 600000 "the recorder's peak in KiB"
	opreport --format=json --frames=language --total --group-by=symbol >rows.json
	expect_between 40 "$(jq '[.rows[] | select(.symbol // "" | startswith("step")) |
		select(.total | . > 25 and . < 75)] | length' rows.json)" 48 "the functions with their own time"
}

test_python_in_a_subinterpreter_is_called_from_the_main_one() {
	need_python
	local module
	for module in _interpreters _xxsubinterpreters ''; do
		[ -n "$module" ] || skip "this Python has no module for subinterpreters"
		! "$PYTHON" -c "import $module" 2>/dev/null || break
	done
	profile -g "$PYTHON" -c "import time, $module as interpreters
def outer(): interpreters.run_string(interpreters.create(), 'def inner():\n for i in range(9000000): pass\ninner()')
time.sleep(0.1); outer()"
	expect_between 60 "$(share 'outer;<module>;inner ' outer --frames=language)" 100 "the share of inner"
}

test_python_without_bpf_is_told_once_what_would_help() {
	need_command "$PYTHON"
	run 0 operf -g --sampler=rings -e TIMER:9000000 "$PYTHON" "$WORKLOADS/split.py" 0.2
	expect_in stderr 'Python functions are not shown'
	profile -g --sampler=rings "$PYTHON" "$WORKLOADS/split.py" 0.3 fork
	expect_eq "$(grep -c 'Python functions are not shown: .*BPF.*-X perf' stderr)" 1
	expect_between 90 "$(share '^(_start|clone|__clone|\[libc)' .)" 100 "the share of whole stacks"
}

test_python_with_x_perf_needs_no_bpf() {
	need_command "$PYTHON"
	"$PYTHON" -c 'import sys; sys.activate_stack_trampoline' 2>/dev/null || skip "needs Python 3.12"
	profile -g --sampler=rings sh -c 'echo $$; exec "$@"' - "$PYTHON" -X perf "$WORKLOADS/split.py" 0.5
	rm -f "/tmp/perf-$(cat stdout).map"
	expect_not_in stderr "are not shown"
	expect_between 97 "$(share '^_start;.*py::main.*py::Cart.total' 'py::Cart.total')" 100 "whole stacks"
}

need_java() {
	need_command java javac
	[ "$(uname -m)" = x86_64 ] || skip "HotSpot's frames are known only on x86-64"
}

# expect_java_chain [JAVA_OPTION...]
expect_java_chain() {
	need_java
	local classes=$SUITE_DIR/classes
	[ -d "$classes" ] || javac -d "$classes" "$WORKLOADS/Chain.java"
	profile -g --sampler="${SAMPLER:-auto}" \
		sh -c 'echo $$; exec "$@"' - java -XX:-UsePerfData -XX:+UseG1GC -cp "$classes" "$@" Chain 1.5
	rm -f "/tmp/.oprofile/jitdump/$(cat stdout).dump"
	expect_between 97 "$(share '^(clone|__clone|\[libc).*;void Chain.main.*Method.invoke.*;void Chain.outer' \
		'Chain.(outer|middle|large|small)')" 100 "the share of whole stacks"
	local chain='Chain.outer\(double\);long Chain.middle\(long\);long Chain.[A-Za-z]+.run\(long\);'
	chain+='long Chain.large\(long\);long Chain.small\(long\) '
	expect_between 93 "$(share "$chain" 'Chain.outer' --frames=language)" 100 "the share of the chain"
	expect_line 'long Chain.small(long)' Chain.java 'in small'
}

test_java_has_its_compiled_and_inlined_methods() {
	expect_java_chain
}

test_java_has_its_interpreted_methods_also_without_bpf() {
	SAMPLER=rings expect_java_chain -Xint
}

test_java_has_the_same_stacks_with_the_agent() {
	[ -e "$AGENT" ] || skip "built without a JDK"
	! nm -D "$AGENT" | grep __asan || skip "the agent is built with a sanitizer"
	LD_LIBRARY_PATH=$(dirname "$AGENT") expect_java_chain -agentpath:"$AGENT"
}

test_java_never_takes_the_name_of_a_class_that_replaced_an_unloaded_one() {
	need_java
	javac -d . "$WORKLOADS/Unload.java"
	profile -g java -XX:-UsePerfData -XX:+UseSerialGC -Xint Unload
	expect_eq "$(share 'loadOne.*Two|loadTwo.*One' . --frames=language)" 0 "the share of wrong names"
	expect_between 10 "$(share 'loadOne.*One.run|loadTwo.*Two.run' Unload.load --frames=language)" 100 \
		"the share of right ones"
}

test_java_waits_for_a_monitor_on_its_line_whatever_the_methods_name() {
	need_java
	cat >Wait.java <<-'END'
		public class Wait {
			static int entered;
			static void \ud835\udcb3() {
				synchronized (Wait.class) {
					entered++;
				}
			}
			public static void main(String[] arguments) throws Exception {
				synchronized (Wait.class) { new Thread(Wait::\ud835\udcb3).start(); Thread.sleep(400); }
			}
		}
	END
	javac Wait.java
	need_root
	run 0 operf --wall java -XX:-UsePerfData Wait
	expect_between 200 "$(samples_where '.symbol == "void Wait.𝒳()" and .line == "Wait.java:4"' \
		--frames=language --group-by=symbol,line state:sleeping)" 9999 "milliseconds on that line"
}

test_java_has_names_in_a_flat_profile() {
	need_java
	javac -d . "$WORKLOADS/Spin.java"
	profile java -XX:-UsePerfData Spin
	expect_percent 50 100 '.symbol // "" | test("^long Spin.spin|^void Spin.main")' '.image == "[anon]"'
}

run_tests
