"""usage: check-oprofile-specs.py OPROFILE_EVENTS_FOLDER TYPE...

Tries every spec that OProfile's tables allow for these types: each event alone, each mask by its name
and, unless it is shared, by its number, and all of a bitmask's numbers together. Prints those that
ophelp refuses or encodes otherwise than OProfile's table, and then "TAKEN SAME TOTAL".
"""
import re
import subprocess
import sys
from functools import reduce
from operator import or_
from pathlib import Path

BITS = {"edge": 1 << 18, "any": 1 << 21, "inv": 1 << 23, "pebs": 0, "": 0}


def lines(root, cpu_type, name):
    for line in (root / cpu_type / name).read_text(errors="replace").splitlines():
        if line.startswith("include:"):
            yield from lines(root, line[len("include:"):].strip(), name)
        elif line.strip() and not line.lstrip().startswith("#"):
            yield line


def tags(line):
    return dict(re.findall(r"(\w+):(\S+)", line.split(" :")[0]))


def mask_sets(root, cpu_type):
    sets = {}
    for line in lines(root, cpu_type, "unit_masks"):
        if line.startswith("name:"):
            current = sets[tags(line)["name"]] = {**tags(line), "entries": []}
            continue
        value, modifiers, name = re.match(r"\s*(\w+)\s*(?:extra:(\S*)\s+(\S+))?", line).groups()
        bits = sum(int(word[6:], 16) << 24 if word.startswith("cmask=") else BITS[word]
                   for word in (modifiers or "").split(","))
        current["entries"].append((int(value, 16), name, bits))
    return sets


def specs(root, cpu_type):
    sets, found = mask_sets(root, cpu_type), {}
    for event in map(tags, lines(root, cpu_type, "events")):
        masks = sets[event["um"]]
        values = [value for value, _, _ in masks["entries"]]
        numbers = [value for value in values if values.count(value) == 1]
        if masks["type"] == "bitmask" and numbers == values:
            numbers.append(reduce(or_, values))
        choices = {hex(value): value << 8 for value in numbers}
        choices.update({name: value << 8 | bits for value, name, bits in masks["entries"][::-1] if name})
        default = masks["default"]
        choices[""] = int(default, 16) << 8 if default.startswith("0x") else choices[default]
        for mask, config in choices.items():
            found.setdefault(f"{event['name']}:{event['minimum']}:{mask}",
                             int(event["event"], 16) | config)
    return found


def encodings(cpu_type, todo):
    """A config for each spec, or None. ophelp stops at the first that it refuses."""
    got = []
    while len(got) < len(todo):
        run = subprocess.run(["ophelp", f"--cpu-type={cpu_type}", "--encode", *todo[len(got):]],
                             capture_output=True, text=True)
        got += [int(config, 16) for config in re.findall(r" config=(\w+)", run.stdout)]
        got += [None] * (run.returncode != 0)
    return got


def main():
    taken = same = total = 0
    for cpu_type in sys.argv[2:]:
        wanted = specs(Path(sys.argv[1]), cpu_type)
        for (spec, want), got in zip(wanted.items(), encodings(cpu_type, list(wanted))):
            total, taken, same = total + 1, taken + (got is not None), same + (got == want)
            if got != want:
                print(cpu_type, spec, hex(want), "refused" if got is None else hex(got))
    print(taken, same, total)


main()
