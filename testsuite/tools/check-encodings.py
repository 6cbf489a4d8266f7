"""usage: check-encodings.py ARCH_FOLDER

Holds `ophelp --cpu-id --encode` against Linux's tools/perf/pmu-events/arch, or a folder of that
shape, whose tables must have been imported. Each core event is typed as its vendor spells it, in
upper and in lower case, and its value is computed here from the JSON and the register layouts.
Prints the counts by architecture and each difference, and exits 1 if there is one.
"""
import subprocess
import sys
from pathlib import Path
from typing import Callable, Iterator

from vendor_lists import ARCHITECTURES, Entry, merged_entries, processors

CORE_UNITS = (None, "cpu_core", "cpu_atom", "CPU-M-CF")
# The lists give fixed counters placeholders. These are the codes that Linux's driver puts on them.
FIXED = {"INST_RETIRED.ANY": 0xc0, "CPU_CLK_UNHALTED.CORE": 0x3c, "CPU_CLK_UNHALTED.THREAD": 0x3c,
         "CPU_CLK_UNHALTED.THREAD_ANY": 0x20003c, "CPU_CLK_UNHALTED.REF": 0x300,
         "CPU_CLK_UNHALTED.REF_TSC": 0x300}
X86_SHIFTS = {"UMask": 8, "EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24}


def number(entry: Entry, key: str) -> int:
    return int(entry.get(key, "0").split(",")[0], 0)


def encoding(arch: str, entry: Entry) -> tuple[int, int]:
    code = number(entry, "EventCode")
    if arch != "x86":
        return code | number(entry, "ConfigCode"), 0
    if entry.get("Counter", "").startswith("Fixed") and entry["EventName"] in FIXED:
        return FIXED[entry["EventName"]], 0
    config = code & 0xff | code >> 8 << 32
    for key, shift in X86_SHIFTS.items():
        config |= number(entry, key) << shift
    return config, number(entry, "MSRValue") if number(entry, "MSRIndex") else 0


def core_events(folder: Path, name: str) -> list[Entry]:
    return [e for e in merged_entries(folder, name) if "EventName" in e and e.get("Unit") in CORE_UNITS]


def differences(arch: str, cpu: str, events: list[Entry],
                spell: Callable[[str], str]) -> Iterator[str]:
    for unit in {event.get("Unit") for event in events}:
        chosen = [event for event in events if event.get("Unit") == unit]
        # The kernel's generic events keep their names: those are typed in upper case alone.
        specs = [spell(e["EventName"]) for e in chosen]
        specs = [spec.upper() if spec in ("cycles", "instructions") else spec for spec in specs]
        run = subprocess.run(["ophelp", f"--cpu-id={cpu}", "--encode"]
                             + [f"{spec}:10000003" for spec in specs], capture_output=True, text=True)
        pmu = unit if unit in ("cpu_core", "cpu_atom") else "cpu"
        lines = [dict(item.split("=") for item in line.split()) for line in run.stdout.splitlines()]
        got = [(int(line["config"], 16), int(line["config1"], 16))
               for line in lines if line["pmu"] == pmu]
        if run.returncode or len(got) != len(chosen):
            yield f"{cpu}: {len(got)} encodings for {len(chosen)} events: {run.stderr[-300:]}"
            continue
        for spec, event, value in zip(specs, chosen, got):
            want = encoding(arch, event)
            if value != want:
                yield f"{cpu}: {spec} is {value[0]:#x},{value[1]:#x}, not {want[0]:#x},{want[1]:#x}"


def main() -> int:
    wrong = 0
    for arch in ARCHITECTURES:
        folder, counts = Path(sys.argv[1]) / arch, {}
        for name, ids in processors(arch, folder):
            events = core_events(folder, name)
            counts[name] = len(events)
            for cpu, spell in ((ids[0], str.upper), (ids[-1], str.lower)):
                for difference in differences(arch, cpu, events, spell):
                    print(f"{name}: {difference}")
                    wrong += 1
        print(f"{arch}: {sum(counts.values())} events in {len(counts)} lists")
    return wrong > 0


sys.exit(main())
