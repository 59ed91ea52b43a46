"""What the benchmark measures: the tools, the loads that each is put under, and the targets."""

from dataclasses import dataclass, replace
from enum import Enum, auto


class Scope(Enum):
    """Whose calls a tool must have counted."""

    OURS = auto()  # the meter's and its workers'
    WORKER = auto()
    METER = auto()
    MACHINE = auto()  # ours, and those of anything else that uses KFD
    EVERY_IOCTL = auto()  # ours, and every other device's


class Span(Enum):
    """What a row measures."""

    CALL = auto()  # one call of the meter's load
    START = auto()  # the time until the tool traces
    LIFE = auto()  # a real HIP program, from its start to its exit


@dataclass(frozen=True)
class Tool:
    command: str
    ready: str  # what it prints once it is tracing; empty if it only goes to sleep in its event loop
    count: str  # shell text that prints how many calls it saw
    scope: Scope


@dataclass(frozen=True)
class Row:
    name: str
    tool: Tool
    load: str = "clock"
    calls: int = 200_000
    processes: int = 1
    span: Span = Span.CALL
    peer: str | None = None  # the row that it is compared with
    limit: float | None = None  # a multiple of what the peer adds
    goal: float | None = None  # a lower multiple, which is only aimed at
    caller_only: bool = False  # the ratio leaves out the tool's own work, which does not depend on the calls
    kernel: str | None = None  # it runs only in a guest with this kernel
    free: bool = False  # must add nothing to the caller


def column_sum(pattern: str, column: str, file: str = "tool.log") -> str:
    return f"awk '{pattern} {{ sum += {column} }} END {{ print sum + 0 }}' {file}"


STATS_COUNT = column_sum('$6 == "meter"', "$8", "FS=, stats.csv")
TRACE_COUNT = "grep -c ' meter .* = AMDKFD_IOC_'"


def summary(attach: str, options: str = "", scope: Scope = Scope.OURS) -> Tool:
    return Tool(f"kfdprof --attach {attach} --stats-csv stats.csv {options}", "Tracing", STATS_COUNT, scope)


def serve(options: str = "") -> Tool:
    count = column_sum('/_count.comm="meter"/', "$2", "metrics.prom")
    return Tool(f"kfdprof serve --by comm --textfile metrics.prom {options}", "Tracing", count, Scope.OURS)


def bpftrace(program: str) -> Tool:
    return Tool(f"bpftrace -e '{program}'", "", column_sum(r"/^\[.*\) /", "$3"), Scope.MACHINE)


BPFTRACE_KFUNC = bpftrace(
    "kfunc:amdgpu:kfd_ioctl { @start[tid] = nsecs; } kretfunc:amdgpu:kfd_ioctl /@start[tid]/ "
    "{ @ns[pid, args->cmd & 255] = hist(nsecs - @start[tid]); delete(@start[tid]); }"
)
BPFTRACE_KPROBE = bpftrace(
    "kprobe:kfd_ioctl { @start[tid] = nsecs; @nr[tid] = arg1 & 255; } kretprobe:kfd_ioctl /@start[tid]/ "
    "{ @ns[pid, @nr[tid]] = hist(nsecs - @start[tid]); delete(@start[tid]); delete(@nr[tid]); }"
)
FLOOR = Tool('floor "$BUILD/bench/floor.bpf.o"', "Tracing", column_sum("/^calls/", "$2"), Scope.MACHINE)
FUNCLATENCY = Tool("stdbuf -oL funclatency kfd_ioctl", "Tracing", column_sum('$2 == "->"', "$5"), Scope.MACHINE)
SYSCOUNT = Tool("stdbuf -oL syscount -L -T 500", "Tracing", column_sum('$1 == "ioctl"', "$2"), Scope.EVERY_IOCTL)
PERF = Tool("perf trace -s -m 8M -p {worker}", "", column_sum('$1 == "ioctl"', "$2"), Scope.WORKER)
STRACE_C = Tool("strace -c -p {worker}", "attached", column_sum('$NF == "ioctl"', "$4"), Scope.WORKER)
STRACE_T = Tool("strace -T -o trace.txt -p {worker}", "attached", "grep -c '^ioctl(' trace.txt", Scope.WORKER)

FENTRY = summary("fentry")
FENTRY_HIP = replace(FENTRY, count=column_sum('$6 == "hip-life"', "$8", "FS=, stats.csv"))
KPROBE = summary("kprobe")
WHY = summary("fentry", "--why")
AUTO_WHY = summary("auto", "--why")
SYSEXIT = summary("kprobe-sysexit")
# These are counted by their decoded lines or stacks, so that a run which lost details is not taken for a cheap one.
TRACE = Tool("kfdprof trace -o trace.txt", "Tracing", f"{TRACE_COUNT} trace.txt", Scope.OURS)
RECORD = Tool("kfdprof record -o calls.kfd", "Tracing", f"kfdprof trace -r calls.kfd | {TRACE_COUNT}", Scope.OURS)
STACKS = Tool("kfdprof trace --stack -o trace.txt", "Tracing", "grep -c '^ *ioctl (' trace.txt", Scope.OURS)
PYTHON_STACKS = replace(STACKS, count="grep -cE '^ *<module> [(]|AMDKFD_IOC_GET_VERSION' trace.txt")

ROWS = [
    Row("floor", FLOOR),
    Row("funclatency", FUNCLATENCY),
    Row("funclatency-poll", FUNCLATENCY, "poll"),
    Row("syscount", SYSCOUNT),
    Row("bpftrace-kfunc", BPFTRACE_KFUNC, calls=50_000),
    Row("bpftrace-kprobe", BPFTRACE_KPROBE, calls=50_000),
    Row("perf-trace", PERF, calls=20_000),
    Row("strace-c", STRACE_C, calls=5_000),
    Row("strace-T", STRACE_T, calls=5_000),
    Row("fentry", FENTRY, peer="funclatency", limit=0.46, goal=0.4),
    Row("fentry-poll", FENTRY, "poll", peer="funclatency-poll", limit=0.6, goal=0.5),
    Row("fentry-by-gpu", summary("fentry", "--by process,gpu")),
    Row("kprobe", KPROBE, peer="funclatency", limit=0.62, goal=0.55),
    Row("kprobe-sysexit", SYSEXIT),
    Row("why", WHY, peer="funclatency", limit=3),
    Row("filtered-out", summary("fentry", "-p {meter}", Scope.METER), peer="floor", limit=1.1),
    Row("trace", TRACE, calls=100_000, peer="strace-T", limit=0.25),
    Row("record", RECORD, calls=100_000, peer="funclatency", limit=1.25, goal=1),
    Row("serve", serve()),
    Row("serve-history", serve("--history ."), peer="serve", limit=1.1),
    Row("serve-poll", serve(), "poll"),
    Row("serve-history-poll", serve("--history ."), "poll", peer="serve-poll", limit=1.1),
    Row("fentry-stack", summary("fentry", "--stack"), peer="fentry", limit=1.1),
    Row("trace-stack", STACKS, calls=2_000),
    Row("trace-stack-nested", STACKS, "nested", calls=2_000),
    Row("trace-stack-python", PYTHON_STACKS, "python", calls=2_000, peer="trace-stack-nested", limit=2),
    *(Row(f"fentry-{load}", FENTRY, load, free=True) for load in ("getpid", "read", "write", "ioctl")),
    *(Row(f"kprobe-{load}", KPROBE, load, free=True) for load in ("getpid", "read", "write")),
    Row("kprobe-ioctl", KPROBE, "ioctl"),
    *(Row(f"kprobe-sysexit-{load}", SYSEXIT, load) for load in ("getpid", "read", "write", "ioctl")),
    *(Row(f"fentry-{load}", FENTRY, load, calls=20_000) for load in ("open", "failed-open")),
    *(Row(f"why-{load}", WHY, load, calls=50_000) for load in ("getpid", "sleep")),
    Row("fentry-fork", FENTRY, "fork", calls=1_000),
    Row("10-processes", FENTRY, calls=500_000, processes=10),
    Row("1000-processes", FENTRY, calls=500_000, processes=1_000, peer="10-processes", limit=1.1),
    Row("funclatency-seldom", FUNCLATENCY, "seldom", calls=50),
    Row("fentry-seldom", FENTRY, "seldom", calls=50, peer="funclatency-seldom", caller_only=True),
    Row("funclatency-start", FUNCLATENCY, calls=1, span=Span.START),
    Row("fentry-start", FENTRY, calls=1, span=Span.START, peer="funclatency-start"),
    Row("kprobe-start", KPROBE, calls=1, span=Span.START, peer="funclatency-start"),
    Row("why-start", WHY, calls=1, span=Span.START, peer="fentry-start", limit=3),
    Row("funclatency-hip", FUNCLATENCY, span=Span.LIFE),
    Row("fentry-hip", FENTRY_HIP, span=Span.LIFE, peer="funclatency-hip"),
    Row("7.x-funclatency", FUNCLATENCY, kernel="7.x"),
    Row("7.x-default", summary("auto"), peer="7.x-funclatency", limit=1, goal=0.85, kernel="7.x"),
    Row("7.x-funclatency-start", FUNCLATENCY, calls=1, span=Span.START, kernel="7.x"),
    Row("7.x-default-start", summary("auto"), calls=1, span=Span.START, peer="7.x-funclatency-start", kernel="7.x"),
    Row("7.x-why", AUTO_WHY, peer="7.x-funclatency", limit=3, kernel="7.x"),
    Row("7.x-why-start", AUTO_WHY, calls=1, span=Span.START, peer="7.x-default-start", limit=3, kernel="7.x"),
    Row("6.1-default-start", summary("auto"), calls=1, span=Span.START, kernel="6.1"),
    Row("6.1-why-start", AUTO_WHY, calls=1, span=Span.START, peer="6.1-default-start", limit=3, kernel="6.1"),
    Row("7.x-kprobe-sysexit", SYSEXIT, kernel="7.x"),
    Row("7.x-kprobe-sysexit-getpid", SYSEXIT, "getpid", kernel="7.x"),
]

MAX_MEMORY_MIB = 24
MAX_WAKEUPS_PER_SECOND = 10
