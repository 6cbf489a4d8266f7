#!/usr/bin/python3
"""usage: check-java-calls.py JAVAP < FOLDED

Holds each call between two of javac's methods, in folded stacks, against the caller's bytecode: it
must invoke a method of the callee's name. Prints the calls that cannot occur, and fails if any do.
"""
import collections
import re
import subprocess
import sys

METHOD = re.compile(r"\S+ (com\.sun\.tools\.javac\.[\w.$]+)\.([\w$<>]+)\(")


def read_calls() -> collections.Counter[tuple[str, str, str]]:
    calls: collections.Counter[tuple[str, str, str]] = collections.Counter()
    for line in sys.stdin:
        stack, samples = line.rsplit(" ", 1)
        methods = [METHOD.match(frame) for frame in stack.split(";")]
        for caller, callee in zip(methods, methods[1:]):
            # The VM makes a lambda's class, and itself calls a class's initializer.
            if caller and callee and "$$Lambda" not in caller[1] and callee[2] != "<clinit>":
                calls[caller[1], caller[2], callee[2]] += int(samples)
    return calls


def read_invocations(javap: str, classes: list[str]) -> set[tuple[str, str, str]]:
    listing = subprocess.run([javap, "-c", "-p", "--module", "jdk.compiler", *classes],
                             capture_output=True, text=True, check=True).stdout
    found = set()
    owner = method = ""
    for line in listing.splitlines():
        if match := re.match(r"(?:\w+ )*(?:class|interface) ([\w.$]+)", line):
            owner = match[1]
        elif line.startswith("  static {}"):
            method = "<clinit>"
        elif match := re.match(r"  (?! )(?:[^(]* )?([\w.$]+)\(", line):
            method = "<init>" if match[1] == owner else match[1]
        elif match := re.search(r'// \w*Method (?:\S*\.)?"?([\w$<>]+)"?:', line):
            found.add((owner, method, match[1]))
    return found


def main() -> int:
    calls = read_calls()
    possible = read_invocations(sys.argv[1], sorted({owner for owner, _, _ in calls}))
    impossible = {call: samples for call, samples in calls.items() if call not in possible}
    for (owner, caller, callee), samples in sorted(impossible.items()):
        print(f"{samples} samples: {owner}.{caller} does not call {callee}")
    print(f"{len(calls)} different calls, seen {sum(calls.values())} times; "
          f"{len(impossible)} cannot occur")
    return 1 if impossible or not calls else 0


sys.exit(main())
