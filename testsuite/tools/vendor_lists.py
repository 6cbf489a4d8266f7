"""Reads Linux's tools/perf/pmu-events/arch, for the checks that hold our tables against it."""
import json
import re
from pathlib import Path
from typing import Iterator

ARCHITECTURES = ("arm64", "powerpc", "riscv", "s390", "x86")
Entry = dict[str, str]


def candidates(arch: str, pattern: str) -> list[str]:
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


def fits(arch: str, pattern: str, cpu: str) -> bool:
    if arch == "arm64":
        return int(pattern, 16) == int(cpu, 16) & ~0xf0000f
    regex = pattern.replace("[[:xdigit:]]", "[0-9a-fA-F]")
    return bool(re.fullmatch(regex, cpu)
                or arch == "x86" and re.fullmatch(regex, cpu.rsplit("-", 1)[0]))


def processors(arch: str, folder: Path) -> Iterator[tuple[str, list[str]]]:
    """For each row of the map: its list, and the first and last id for which it is the first fit."""
    rows = [line.split(",") for line in (folder / "mapfile.csv").read_text().splitlines()
            if line and not line.startswith(("#", "Family"))]
    for index, (pattern, _, name, _) in enumerate(rows):
        if (folder / name).is_dir():
            earlier = [row[0] for row in rows[:index] if (folder / row[2]).is_dir()]
            ids = [cpu for cpu in candidates(arch, pattern) if fits(arch, pattern, cpu)
                   and not any(fits(arch, other, cpu) for other in earlier)]
            yield name, sorted({ids[0], ids[-1]})


def entries(folder: Path) -> list[Entry]:
    lists = [json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))]
    return [entry for one in lists if isinstance(one, list) for entry in one]


def merged_entries(folder: Path, name: str) -> list[Entry]:
    """Those of the list @name, each with what it takes from the architecture's standard entry."""
    standard = {e.get("EventName", e.get("MetricName", "")).lower(): e for e in entries(folder)}
    return [{**standard.get(e.get("ArchStdEvent", "").lower(), {}), **e}
            for e in entries(folder / name)]
