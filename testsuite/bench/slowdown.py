"""usage: operf ... python3 slowdown.py SECONDS

Prints by how many percent sampling slows this process, and the 95% margin of that.

A machine's speed drifts by more between two runs than sampling costs. So the process does the same
piece of work twice in a row, in the cgroup that operf made for it and outside it, again and again.
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path

ROWS = [{"id": i, "name": f"{i * 7919:x}", "tags": list(range(i % 7))} for i in range(2000)]


def own_cgroup() -> Path:
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    for _, top, kind, *_ in mounts:
        if kind.startswith("cgroup"):
            for procs in Path(top).rglob("reprofile-*/cgroup.procs"):
                if str(os.getpid()) in procs.read_text().split():
                    return procs.parent
    sys.exit("slowdown: operf could make no cgroup for this process; run as root")


def time_in(cgroup: Path) -> float:
    (cgroup / "cgroup.procs").write_text("0")
    time.sleep(0.001)
    start = time.perf_counter()
    json.loads(json.dumps(ROWS, indent=1)).sort(key=lambda row: row["name"])
    return time.perf_counter() - start


def main() -> None:
    inside = own_cgroup()
    end = time.monotonic() + float(sys.argv[1])
    slower: list[float] = []
    while time.monotonic() < end:
        order = [inside, inside.parent] if len(slower) % 2 else [inside.parent, inside]
        took = {cgroup: time_in(cgroup) for cgroup in order}
        slower.append(100 * (took[inside] / took[inside.parent] - 1))
    slower.sort()
    middle, reach = len(slower) // 2, int(len(slower) ** 0.5)  # The median's interval, by rank.
    print(statistics.median(slower), (slower[middle + reach] - slower[middle - reach]) / 2)


main()
