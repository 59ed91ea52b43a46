#!/usr/bin/env python3
"""Measures what kfdprof and its peers add to a call, and holds the ratios against the targets.

With a real /dev/kfd it measures CPU time and needs root; otherwise it boots a guest and counts instructions.
The status is 1 if a tool failed or miscounted. A missed target is printed, and is no error.
"""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import sys
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from rows import MAX_MEMORY_MIB, MAX_WAKEUPS_PER_SECOND, ROWS, STATS_COUNT, Row, Scope, Span, Tool

HERE = Path(__file__).resolve().parent
FOOTPRINT = "footprint"
NOTHING = 0.01  # of the bare call: timer interrupts keep two runs from being exactly equal
OTHER_IOCTLS = 100  # that syscount and the meter may issue themselves
TIMEOUT_SECONDS = 900


class Invalid(Exception):
    """A measurement that cannot be used."""


@dataclass(frozen=True)
class Cost:
    """In instructions or nanoseconds."""

    bare: float
    in_caller: float
    in_tool: float

    @property
    def added(self) -> float:
        return self.in_caller + self.in_tool


def find_number(text: str, label: str) -> float:
    match = re.search(rf"^{label} ([\d.]+)$", text, re.MULTILINE)
    if not match:
        raise Invalid(f"no line gives '{label}' in:\n{text}")
    return float(match[1])


class Machine:
    """Where the measurements run: the booted guest, or this machine."""

    def __init__(self, in_guest: bool) -> None:
        self.in_guest = in_guest
        self.unit = "guest instructions" if in_guest else "nanoseconds of CPU time"
        self.repeats = 1 if in_guest else 5
        self.bare: dict[tuple[str, int, int], float] = {}

    def run(self, commands: str, count: str = "echo 0") -> str:
        script = f"""
            PATH=$BUILD:$BUILD/bench:$BUILD/guest:$PATH:/usr/sbin
            directory=$(mktemp -d) && cd "$directory" || exit
            trap 'rm -rf "$directory"' EXIT
            {commands} || {{ [ ! -e tool.log ] || tail tool.log >&2; exit 1; }}
            echo "counted $({count})"
        """
        shell = ["guest"] if self.in_guest else ["timeout", str(TIMEOUT_SECONDS), "bash", "-c"]
        environment = {"GUEST_TIMEOUT": str(TIMEOUT_SECONDS), **os.environ}
        done = subprocess.run([*shell, script], capture_output=True, text=True, env=environment, check=False)
        if done.returncode:
            raise Invalid(done.stderr.strip() or f"status {done.returncode}")
        return done.stdout

    def check_count(self, output: str, scope: Scope) -> None:
        total = find_number(output, "total")
        by_meter = find_number(output, "calls AMDKFD_IOC_GET_VERSION OK")
        expected = {Scope.WORKER: total - by_meter, Scope.METER: by_meter}.get(scope, total)
        slack = OTHER_IOCTLS if scope is Scope.EVERY_IOCTL else 0.0
        if scope in (Scope.MACHINE, Scope.EVERY_IOCTL) and not self.in_guest:
            slack = float("inf")
        counted = find_number(output, "counted")
        if not expected <= counted <= expected + slack:
            raise Invalid(f"it counted {counted:,.0f} calls of {expected:,.0f}")

    def run_meter(self, row: Row, tool: Tool | None) -> str:
        # A random layout of memory changes the cost of a fork by more than the hooks add to it.
        command = f"setarch -R meter {row.load} {row.calls} {row.processes}"
        if not tool:
            return self.run(command)
        output = self.run(f"{command} {shlex.quote(tool.ready)} {tool.command}", tool.count)
        self.check_count(output, tool.scope)
        return output

    def meter(self, row: Row, tool: Tool | None) -> tuple[float, float]:
        """Returns the median cost of a call in the caller and in the tool."""
        samples = []
        for _ in range(self.repeats):
            output = self.run_meter(row, tool)
            calls, caller_ns, tool_ns = map(int, output.split("measured ")[1].split()[:3])
            samples.append((caller_ns / calls, tool_ns / calls))
        return statistics.median(s[0] for s in samples), statistics.median(s[1] for s in samples)

    def measure_call(self, row: Row) -> Cost:
        load = (row.load, row.calls, row.processes)
        if load not in self.bare:
            self.bare[load] = self.meter(row, None)[0]
        caller, tool = self.meter(row, row.tool)
        return Cost(self.bare[load], caller - self.bare[load], tool)

    def measure_start(self, row: Row) -> tuple[float, float]:
        """Returns the median time until the tool traces, and the CPU time that it takes until then."""
        outputs = [self.run_meter(row, row.tool) for _ in range(self.repeats)]
        elapsed = statistics.median(find_number(output, "start-time") for output in outputs)
        return elapsed, statistics.median(find_number(output, "start-cpu") for output in outputs)

    def measure_life(self, row: Row) -> tuple[Cost, float]:
        """Returns the cost of the whole run, and its number of calls."""
        output = self.run(f"{shlex.quote(str(HERE / 'hip-life'))} {row.tool.command}", row.tool.count)
        calls = find_number(output, "counted")
        if not calls:
            raise Invalid("it counted no calls")
        return Cost(*(find_number(output, label) for label in ("program", "probes", "tool"))), calls


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def judge(row: Row, costs: dict[str, Cost]) -> str:
    cost = costs[row.name]
    if row.free:
        return f"nothing in the caller: {verdict(cost.in_caller <= NOTHING * cost.bare)}"
    if not row.peer:
        return ""
    if row.peer not in costs:
        return f"cannot be held against {row.peer}"
    ratio = cost.in_caller / costs[row.peer].in_caller if row.caller_only else cost.added / costs[row.peer].added
    text = f"{ratio:.2f} x {row.peer}{' in the caller' if row.caller_only else ''}"
    if row.limit:
        text += f", at most {row.limit}: {verdict(ratio <= row.limit)}"
    if row.goal:
        text += f"; goal {row.goal}: {'reached' if ratio <= row.goal else 'not reached'}"
    return text


def describe_row(machine: Machine, row: Row, costs: dict[str, Cost]) -> str:
    if row.span is Span.START:
        elapsed, cpu = machine.measure_start(row)
        costs[row.name] = Cost(0, 0, elapsed)
        text = f"{elapsed / 1e6:,.0f} ms until it traces, {cpu / 1e6:,.0f} of them on a CPU"
    elif row.span is Span.LIFE:
        cost, calls = machine.measure_life(row)
        costs[row.name] = cost
        text = (
            f"{cost.in_caller / 1e6:.2f} ms in the probes and {cost.in_tool / 1e6:.2f} in the tool, "
            f"for {calls:,.0f} calls in {cost.bare / 1e6:,.0f} ms"
        )
    else:
        cost = costs[row.name] = machine.measure_call(row)
        figures = (cost.bare, cost.in_caller, cost.in_tool, cost.added)
        text = f"{row.load:<7}" + "".join(f"{round(value):>10,}" for value in figures)
    return f"{text}  {judge(row, costs)}"


def describe_footprint(machine: Machine) -> str:
    output = machine.run(shlex.quote(str(HERE / FOOTPRINT)), STATS_COUNT)
    machine.check_count(output, Scope.OURS)
    memory = find_number(output, "memory") / 2**20
    wakeups = find_number(output, "wakeups")
    return (
        f"{memory:.1f} MiB with 100 processes, at most {MAX_MEMORY_MIB}: {verdict(memory <= MAX_MEMORY_MIB)}; "
        f"{wakeups:.1f} wake-ups a second when idle, at most {MAX_WAKEUPS_PER_SECOND}: "
        f"{verdict(wakeups <= MAX_WAKEUPS_PER_SECOND)}"
    )


def run_rows(machine: Machine, names: list[str]) -> int:
    release = machine.run("uname -r").split()[0]
    print(f"Cost of one call in {machine.unit}, on Linux {release}")
    print(f"{'row':<27}{'load':<7}{'bare':>10}{'caller +':>10}{'tool +':>10}{'added':>10}  target", flush=True)
    rows = {row.name: row for row in ROWS}
    costs: dict[str, Cost] = {}
    status = 0
    for name in names:
        try:
            text = describe_footprint(machine) if name == FOOTPRINT else describe_row(machine, rows[name], costs)
        except Invalid as error:
            text, status = f"FAILED: {error}", 1
        print(f"{name:<27}{text}".rstrip(), flush=True)
    return status


def choose(parser: argparse.ArgumentParser, patterns: list[str]) -> list[str]:
    """Returns the rows that match, with those that their targets refer to, in the table's order."""
    names = [row.name for row in ROWS] + [FOOTPRINT]
    chosen: set[str] = set()
    for pattern in patterns or ["*"]:
        matches = [name for name in names if fnmatch(name, pattern)]
        if not matches:
            parser.error(f"no row matches '{pattern}': choose from {', '.join(names)}")
        chosen.update(matches)
    chosen.update([row.peer for row in ROWS if row.name in chosen and row.peer])
    return [name for name in names if name in chosen]


def run_in_guests(names: list[str], default_kernel: str) -> int:
    """Boots a guest for each kernel. It has a GPU only where it must, as that is much slower with --icount."""
    rows = {row.name: row for row in ROWS}
    guests: dict[tuple[str, bool], list[str]] = {}
    for name in names:
        row = rows.get(name)
        kernel = (row and row.kernel) or default_kernel
        needs_gpu = kernel == "7.x" or (row is not None and row.span is Span.LIFE)
        guests.setdefault((kernel, needs_gpu), []).append(name)
    status = 0
    for (kernel, needs_gpu), chosen in guests.items():
        boot = [str(HERE.parent / "guest/boot"), kernel, "--gpus", str(int(needs_gpu)), "--icount", "--"]
        status = subprocess.call([*boot, sys.executable, __file__, "--booted", *chosen]) or status
    return status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="a name or a glob; all rows by default")
    parser.add_argument("--kernel", help="boot this guest even if there is a /dev/kfd (without one: 6.12)")
    parser.add_argument("--list", action="store_true", help="only print the names of the rows")
    parser.add_argument("--booted", action="store_true", help="use the --icount guest that is running")
    arguments = parser.parse_args()
    names = choose(parser, arguments.rows)
    os.environ["BUILD"] = str((HERE.parent.parent / os.environ.get("BUILD", "build")).resolve())

    if arguments.list:
        print("\n".join(names))
        return 0
    if not arguments.booted and (arguments.kernel or not Path("/dev/kfd").exists()):
        return run_in_guests(names, arguments.kernel or "6.12")
    if not arguments.booted and os.geteuid():
        parser.error("tracing this machine's /dev/kfd needs root; or choose a guest with --kernel")
    if not arguments.booted:
        names = [name for name in names if not any(row.kernel for row in ROWS if row.name == name)]
    return run_rows(Machine(arguments.booted), names)


if __name__ == "__main__":
    sys.exit(main())
