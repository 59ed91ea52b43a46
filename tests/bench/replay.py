#!/usr/bin/env python3
"""Measures recordings: bytes a call, and the instructions, time and memory of replay into the default view. Then
measures how much more a merge of 1,000 recordings takes than one of 100.

The inputs are recordings of scripted calls, repeated to the length wanted. Each block is compressed alone, so repeating
saves no space.
"""

import json
import math
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

BUILD = Path(os.environ.get("BUILD", "build")).resolve()
RECORDINGS = Path(__file__).resolve().parent.parent / "replay"
COUNTED_CALLS = 300_000
MAX_BYTES = 24
MAX_INSTRUCTIONS = 900
MAX_MIB = 64
FEW_FILES = 100
MANY_FILES = 1000
# Ten times the files may take ten times as much. The rest allows for sorting, and in CPU time also for the caches.
MAX_MEMORY_RATIO = 11
MAX_CPU_RATIO = 15


class Merge(NamedTuple):
    title: str
    arguments: list[str]
    seconds_apart: int = 0  # from one recording's start to the next one's
    max_cpu_ratio: float = MAX_CPU_RATIO


MERGES = [
    Merge("default view", ["--json", "/dev/null"]),
    Merge("--html", ["--html", "/dev/null"]),
    Merge("--perfetto", ["--perfetto", "/dev/null"]),
    Merge("-i 1s, a minute apart", ["-i", "1s", "--json", "/dev/null"], 60),
    Merge("resources", ["resources"]),
    Merge("trace --failed", ["trace", "--failed"]),
    # It changes recordings at every line, and the state of 1,000 does not fit in the CPU's cache.
    Merge("trace", ["trace"], max_cpu_ratio=25),
]


def forge(source: Path, options: list[str], target: Path) -> None:
    with source.open("rb") as original, target.open("wb") as out:
        subprocess.run([BUILD / "replay/forge", *options], stdin=original, stdout=out, check=True)


def stretch(source: Path, calls: int, target: Path) -> None:
    forge(source, ["-n", str(calls)], target)


def replay(tool: list[str], recording: Path, calls: int) -> str:
    """Runs the default view under a measuring tool, checks its count, and gives the tool's output."""
    report = recording.with_suffix(".json")
    command = [*tool, str(BUILD / "kfdprof"), "-r", str(recording), "--json", str(report)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    if json.loads(report.read_text())["calls"] != calls:
        sys.exit(f"the replay of {recording} did not count {calls} calls")
    return done.stderr


def instructions(recording: Path, calls: int) -> int:
    counts = recording.with_suffix(".callgrind")
    replay(["valgrind", "--tool=callgrind", f"--callgrind-out-file={counts}"], recording, calls)
    return int(re.findall(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[0])


def seconds_and_mib(recording: Path, calls: int) -> tuple[float, float]:
    """CPU time, the min of three runs, and the peak resident size."""
    runs = [replay(["time", "-f", "%U %S %M"], recording, calls).split()[-3:] for _ in range(3)]
    return min(float(user) + float(system) for user, system, _ in runs), max(int(kib) for *_, kib in runs) / 1024


def show(what: str, value: float, most: float) -> bool:
    print(f"{what:58}{value:9.1f}   at most {most:g}{'' if value <= most else '   MISSED'}", flush=True)
    return value <= most


def copies(directory: Path, seconds_apart: int) -> list[Path]:
    """MANY_FILES copies of the HIP workload, each from another host."""
    files = [directory / f"node{i}-{seconds_apart}.kfd" for i in range(MANY_FILES)]
    for i, file in enumerate(files):
        if not file.exists():
            forge(RECORDINGS / "hip.kfd", ["-H", f"node{i}", "-l", str(i * (seconds_apart * 10**9 + 1000))], file)
    return files


def merge_command(merge: Merge, files: list[Path]) -> list[str]:
    return [str(BUILD / "kfdprof"), *merge.arguments, "-o", "/dev/null", *(f"-r{file}" for file in files)]


def merge_seconds_and_mib(command: list[str]) -> tuple[float, float]:
    """CPU time, the min of three runs, and the peak resident size. `time` would round the CPU time to 10 ms."""
    seconds = []
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(seconds), int(done.stderr.split()[-1]) / 1024


def address_space_mib(command: list[str], resident_mib: float) -> int:
    """A `ulimit -v` under which the command succeeds. It is at most a tenth above the lowest one."""
    mib = math.ceil(resident_mib)
    while subprocess.run(["prlimit", f"--as={mib << 20}", *command], capture_output=True).returncode:
        mib += max(1, mib // 10)
    return mib


def show_ratio(what: str, few: float, many: float, unit: str, most: float) -> bool:
    return show(f"  {what}: {few:.0f} and {many:.0f} {unit}; ratio", many / few, most)


def measure_merge(merge: Merge, directory: Path) -> bool:
    files = copies(directory, merge.seconds_apart)
    few, many = merge_command(merge, files[:FEW_FILES]), merge_command(merge, files)
    print(f"A merge of {FEW_FILES} and of {MANY_FILES:,} recordings, {merge.title}", flush=True)
    few_seconds, few_mib = merge_seconds_and_mib(few)
    many_seconds, many_mib = merge_seconds_and_mib(many)
    few_space, many_space = address_space_mib(few, few_mib), address_space_mib(many, many_mib)
    return all([
        show_ratio("CPU time", few_seconds * 1000, many_seconds * 1000, "ms", merge.max_cpu_ratio),
        show_ratio("resident memory", few_mib, many_mib, "MiB", MAX_MEMORY_RATIO),
        show_ratio("address space", few_space, many_space, "MiB", MAX_MEMORY_RATIO),
    ])


def main(directory: Path) -> int:
    file = directory / "long.kfd"
    met = []
    for name, title in ("hip", "HIP workload"), ("clock", "GET_CLOCK_COUNTERS"), ("poll", "polling WAIT_EVENTS"):
        stretch(RECORDINGS / f"{name}.kfd", COUNTED_CALLS, file)
        met.append(show(f"{title}: bytes a call", file.stat().st_size / COUNTED_CALLS, MAX_BYTES))
        cost = instructions(file, COUNTED_CALLS) / COUNTED_CALLS
        met.append(show(f"{title}: instructions a call, start-up included", cost, MAX_INSTRUCTIONS))
    for millions in 1, 3, 10:
        stretch(RECORDINGS / "hip.kfd", millions * 10**6, file)
        seconds, mib = seconds_and_mib(file, millions * 10**6)
        what = f"{millions:2} million HIP calls: {seconds:.2f} s, {millions / seconds:.1f} million a second; MiB"
        met.append(show(what, mib, MAX_MIB))
    met += [measure_merge(merge, directory) for merge in MERGES]
    return 0 if all(met) else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
