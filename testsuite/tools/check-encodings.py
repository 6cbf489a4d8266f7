"""usage: check-encodings.py ARCH_FOLDER

Holds `ophelp --cpu-id --encode` against Linux's tools/perf/pmu-events/arch, or a folder of that
shape, whose tables must have been imported. Each core event is typed as its vendor spells it, in
upper and in lower case, and its value is computed here from the JSON and the register layouts.
Prints the counts by architecture and each difference, and exits 1 if there is one.
"""
import json
import re
import subprocess
import sys
from pathlib import Path

CORE_UNITS = (None, "cpu_core", "cpu_atom", "CPU-M-CF")
# The lists give fixed counters placeholders. These are the codes that Linux's driver puts on them.
FIXED = {"INST_RETIRED.ANY": 0xc0, "CPU_CLK_UNHALTED.CORE": 0x3c, "CPU_CLK_UNHALTED.THREAD": 0x3c,
         "CPU_CLK_UNHALTED.THREAD_ANY": 0x20003c, "CPU_CLK_UNHALTED.REF": 0x300,
         "CPU_CLK_UNHALTED.REF_TSC": 0x300}
X86_SHIFTS = {"UMask": 8, "EdgeDetect": 18, "AnyThread": 21, "Invert": 23, "CounterMask": 24}


def number(entry, key):
    return int(entry.get(key, "0").split(",")[0], 0)


def encoding(arch, entry):
    code = number(entry, "EventCode")
    if arch != "x86":
        return code | number(entry, "ConfigCode"), 0
    if entry.get("Counter", "").startswith("Fixed") and entry["EventName"] in FIXED:
        return FIXED[entry["EventName"]], 0
    config = code & 0xff | code >> 8 << 32
    for key, shift in X86_SHIFTS.items():
        config |= number(entry, key) << shift
    return config, number(entry, "MSRValue") if number(entry, "MSRIndex") else 0


def candidates(arch, pattern):
    if arch == "x86":
        vendor, family = pattern.split("-")[:2]
        return [f"{vendor}-{family}-{model:X}-{step:X}" for model in range(256) for step in (1, 7)]
    if arch == "arm64":
        return [f"0x{int(pattern, 16) | 0x200001:016x}"]  # Revision r2p1.
    if arch == "powerpc":
        return [f"0x{version:04x}0201" for version in range(256)]
    if arch == "s390":
        stem = re.search(r"\d+", pattern).group()
        return [f"IBM,{stem}{digit},704,A01,3.{version},002f"
                for digit in range(10) for version in (5, 6, 7)]
    return [re.sub(r"\[(.)[^]]*\]", r"\1", pattern.replace("[[:xdigit:]]+", "20181004"))]


def fits(arch, pattern, cpu):
    if arch == "arm64":
        return int(pattern, 16) == int(cpu, 16) & ~0xf0000f
    regex = pattern.replace("[[:xdigit:]]", "[0-9a-fA-F]")
    return re.fullmatch(regex, cpu) or arch == "x86" and re.fullmatch(regex, cpu.rsplit("-", 1)[0])


def processors(arch, folder):
    """For each row of the map: its list, and the first and last id for which it is the first fit."""
    rows = [line.split(",") for line in (folder / "mapfile.csv").read_text().splitlines()
            if line and not line.startswith(("#", "Family"))]
    for index, (pattern, _, name, _) in enumerate(rows):
        if (folder / name).is_dir():
            earlier = [row[0] for row in rows[:index] if (folder / row[2]).is_dir()]
            ids = [cpu for cpu in candidates(arch, pattern) if fits(arch, pattern, cpu)
                   and not any(fits(arch, other, cpu) for other in earlier)]
            yield name, sorted({ids[0], ids[-1]})


def entries(folder):
    lists = [json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))]
    return [entry for one in lists if isinstance(one, list) for entry in one]


def core_events(folder, name):
    standard = {e.get("EventName", e.get("MetricName")).lower(): e for e in entries(folder)}
    merged = [{**standard.get(e.get("ArchStdEvent", "").lower(), {}), **e}
              for e in entries(folder / name)]
    return [e for e in merged if "EventName" in e and e.get("Unit") in CORE_UNITS]


def differences(arch, cpu, events, spell):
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


def main():
    wrong = 0
    for arch in ("arm64", "powerpc", "riscv", "s390", "x86"):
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
