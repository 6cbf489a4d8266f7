"""usage: check-metrics.py EVALUATE_METRICS ARCH_FOLDER

Holds the value of every metric in Linux's tools/perf/pmu-events/arch, whose tables must have been
imported, against Python's evaluation of the JSON's formula. An event's count, and a constant, is made
up from the letters and digits of its name; the run lasts 2.5 s, and each event has three sources.
Intel's newest lists have no metrics, so our own top-down formulas are held against those of
Sapphire Rapids, less their corrections by other events.
Prints the counts by list and each difference, and exits 1 if there is one.
"""
import math
import re
import subprocess
import sys
from pathlib import Path
from typing import Callable, Iterator

from vendor_lists import ARCHITECTURES, Entry, merged_entries, processors

NAME = r"#?[A-Za-z_](?:[\w.:?]|\\.)*(?:@(?:[\w.:?]|\\.)*@\w*)?"
TOKEN = re.compile(rf"(?P<call>has_event|source_count|strcmp_cpuid_str)\((?P<of>[^)]*)\)"
                   rf"|(?P<number>[\d.]+(?:[eE][-+]?\d+)?)|(?P<name>{NAME})")
PYTHONS_OWN = ("if", "else", "min", "max", "d_ratio")
Metrics = dict[tuple[str, str], Entry]  # By name in lower case, and PMU.


def made_up(name: str) -> int:
    value = 0
    for letter in re.sub(r"[^a-z0-9]", "", name.lower()):
        value = (value * 131 + ord(letter)) % 1000003
    return value + 1


def constant(name: str) -> int:
    return made_up(name) % 4 + (2 if name.startswith("num_") or name == "slots" else 0)


def pmu_of(metric: Entry) -> str:
    return metric["Unit"] if metric.get("Unit", "").startswith("cpu_") else "cpu"


def evaluate(metric: Entry, metrics: Metrics, count: Callable[[str], float]) -> float:
    def value_of(name: str) -> float:
        if name.startswith("#"):
            return constant(name[1:].lower())
        other = metrics.get((name.lower(), pmu_of(metric))) or metrics.get((name.lower(), "cpu"))
        if other and other is not metric:
            return evaluate(other, metrics, count)
        return 2.5 if name == "duration_time" else count(name)

    def to_python(token: re.Match[str]) -> str:
        if token["call"]:
            answers = {"has_event": 1, "source_count": 3, "strcmp_cpuid_str": constant(token["of"])}
            return str(answers[token["call"]])
        if token["number"] or token["name"] in PYTHONS_OWN:
            return token[0]
        return f"value_of({token['name']!r})"

    functions = {"value_of": value_of, "d_ratio": lambda a, b: a / b if b else 0}
    return float(eval(TOKEN.sub(to_python, metric["MetricExpr"]), functions))


def expected(metric: Entry, metrics: Metrics, count: Callable[[str], float]) -> float:
    factor = re.match(r"[\d.]+(?:[eE][-+]?\d+)?", metric.get("ScaleUnit", ""))
    try:
        return evaluate(metric, metrics, count) * (float(factor[0]) if factor else 1)
    except ZeroDivisionError:
        return math.nan


def read_metrics(folder: Path, name: str) -> Metrics:
    metrics: Metrics = {}
    for entry in merged_entries(folder, name):
        if "MetricExpr" in entry:
            word = re.sub(r"[ ,:=]", "_", entry["MetricName"].lower())
            metrics.setdefault((word, pmu_of(entry)), entry)
    return metrics


def expected_values(folder: Path, name: str) -> dict[tuple[str, str], float]:
    metrics = read_metrics(folder, name)
    if metrics or name != "graniterapids":
        return {key: expected(metric, metrics, made_up) for key, metric in metrics.items()}
    metrics = read_metrics(folder, "sapphirerapids")
    return {key: expected(metric, metrics, lambda event: 0 if "DROP" in event else made_up(event))
            for key, metric in metrics.items()
            if {"TopdownL1", "TopdownL2"} & set(metric.get("MetricGroup", "").split(";"))}


def differences(tool: str, cpu: str, wanted: dict[tuple[str, str], float]) -> Iterator[str]:
    run = subprocess.run([tool, cpu], capture_output=True, text=True)
    if run.returncode:
        yield run.stderr
        return
    ours = {(name.lower(), pmu): float(value)
            for name, pmu, value in map(str.split, run.stdout.splitlines())}
    for key, want in wanted.items():
        got = ours.get(key)
        if got is None or not (math.isclose(got, want, rel_tol=1e-9, abs_tol=1e-12)
                               or math.isnan(got) and math.isnan(want)):
            yield f"{key[0]} is {got}, not {want}"


def main() -> int:
    wrong = 0
    for arch in ARCHITECTURES:
        folder = Path(sys.argv[2]) / arch
        for name, ids in dict(processors(arch, folder)).items():
            if wanted := expected_values(folder, name):
                print(f"{arch}/{name}: {len(wanted)} metrics")
                for difference in differences(sys.argv[1], ids[0], wanted):
                    print(f"{name}: {difference}")
                    wrong += 1
    return wrong > 0


sys.exit(main())
