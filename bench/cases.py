"""What ./dev bench measures, and the goals. A new case is one more row; make-inputs makes its input."""

import shlex
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

MB = 1_000_000
PEAK_LIMIT = 128 * MB
TWO_THREAD_GOAL = 1.8
ORDERED_SHARE_LIMIT = 0.1
# Beside this version, the cases that are marked `must_gain` have to be this many times as fast.
BASELINE_VERSION = "0.1.0"
GAIN_GOAL = 1.5
# At ten times the events, time may grow 11 times and memory 1.5 times.
GROWTH_SCALE = 10
TIME_GROWTH_SLACK = 1.1
MEMORY_GROWTH_LIMIT = 1.5


@dataclass(frozen=True)
class Peer:
    name: str
    # Split like a shell's words; then {input}, and {build}, the folder of our binaries, are filled in.
    command: str
    codes: Container[int] = (0,)


PERF_SCRIPT = Peer("perf script", "perf script -i {input}")
PERF_NO_INLINE = Peer("perf script --no-inline", "perf script --no-inline -i {input}")
PERF_REPORT = Peer("perf report", "perf report --children -g none --no-inline --stdio -i {input}")
SAMPLY = Peer("samply import", "samply import --save-only -o profile.json {input}")
SIMDJSON = Peer("simdjson walk", "{build}/simdjson_walk {input}")
SIMDJSON_WINDOWS = Peer("simdjson walk in windows", "{build}/simdjson_walk {input} --windows")
PROTOC = Peer("protoc --decode_raw", """sh -c 'exec protoc --decode_raw <"$0"' {input}""")
TRACE_CMD = Peer("trace-cmd report", "trace-cmd report -i {input}")
BABELTRACE = Peer("babeltrace2 -o dummy", "babeltrace2 -o dummy {input}")
JFR_PRINT = Peer("jfr print", "jfr print --events jdk.ExecutionSample {input}")
DOTNET_TRACE = Peer("dotnet-trace convert", "dotnet-trace convert {input} --format Chromium -o trace")
SCRIPT_LOADER = Path(__file__).resolve().parent.parent / "tools/perf-script-load/run"
TRACE_EVENT = Peer("TraceEvent", shlex.quote(str(SCRIPT_LOADER)) + " {input}")
JSON_PARSE = Peer("JSON.parse", """node -e 'JSON.parse(fs.readFileSync(process.argv[1], "utf8"))' {input}""")
FROM_PERF = Peer("traceconv on perf.data", "{traceconv} {input} -o out.nettrace")
TENTH = ("--start", "38s", "--end", "46.4s")  # Of the 84 s of system.perfetto-trace.
REENCODE = Peer("traceconv --reencode", "{traceconv} {input} -o out.pftrace --reencode " + " ".join(TENTH))
WHOLE = Peer("the whole trace", "{traceconv} {input} -o out.pftrace")
PARALLEL = Peer(
    "parallel perf script",
    """sh -c 'exec parallel "perf script -i {} >{/}.txt" ::: "$0"/*' {input}""",
    codes=range(21),  # GNU parallel exits with the number of jobs that failed.
)


@dataclass(frozen=True)
class Goal:
    """How many times as fast as the fastest of the peers: what we aim at, and the least that we accept."""

    peers: tuple[Peer, ...]
    target: float
    minimum: float | None = None


@dataclass(frozen=True)
class Case:
    name: str
    input: str
    output: str  # An extension, or "top" for that command; for a folder of inputs, a format name.
    goals: tuple[Goal, ...] = ()
    options: tuple[str, ...] = ()
    peak_limit_bytes: int | None = PEAK_LIMIT
    threads: bool = False  # Also compare one thread with two and 16.
    must_gain: bool = False
    loads_in_perfview: bool = False  # Beside an old build, also compare the time that PerfView takes for the output.
    kept_share: float | None = None  # Cut out this much of the time, from its middle on.
    through: str | None = None  # Convert to this extension first, untimed, and start from there.
    max_output_share: float | None = None  # Of the input's size.
    grow: bool = False  # Compare with an input that is GROWTH_SCALE times as large.
    optional: bool = False  # Runs only when it is named.


def is_batch(source: Path) -> bool:
    """A folder with an extension is one trace."""
    return source.is_dir() and not source.suffix


def beside(*peers: Peer, target: float, minimum: float | None = None) -> tuple[Goal, ...]:
    return (Goal(peers, target, minimum),)


def beside_walks(target: float, minimum: float | None = None) -> tuple[Goal, ...]:
    return tuple(Goal((walk,), target, minimum) for walk in (SIMDJSON, SIMDJSON_WINDOWS))


def beside_perf_tools(target: float) -> tuple[Goal, ...]:
    return beside(SAMPLY, target=target) + beside(PERF_SCRIPT, target=target)


DWARF = beside(SAMPLY, target=4) + beside(PERF_NO_INLINE, target=8, minimum=5)
SMALL_BUDGET = ("--memory", "64M")
SMALL_BUDGET_LIMIT = (64 << 20) * 5 // 4

# fmt: off
CASES = (
    Case("stacks-nettrace", "stacks.perf", "nettrace", beside_perf_tools(30), threads=True, must_gain=True,
         loads_in_perfview=True),
    Case("stacks-pprof", "stacks.perf", "pprof", beside_perf_tools(26), threads=True, must_gain=True),
    Case("stacks-top", "stacks.perf", "top", beside(PERF_REPORT, target=35)),
    Case("stacks-tcir", "stacks.perf", "nettrace", beside(FROM_PERF, target=1), through="tcir"),
    Case("perf-script", "stacks.data.txt", "pprof", beside(TRACE_EVENT, target=15), threads=True),
    Case("tracepoints", "tracepoints.perf", "nettrace", beside_perf_tools(20), threads=True, must_gain=True),
    Case("dwarf", "dwarf.perf", "nettrace", DWARF, threads=True, must_gain=True),
    Case("json-pprof", "browser.json", "pprof", beside_walks(1.25), threads=True, must_gain=True),
    Case("json-perfetto", "browser.json", "pftrace", beside_walks(0.95), threads=True, must_gain=True,
         max_output_share=1 / 3),
    Case("json-json", "browser.json", "json", beside_walks(1 / 3), threads=True),
    Case("perfetto-json", "browser.pftrace", "json", beside(PROTOC, target=10), threads=True, must_gain=True),
    Case("perfetto-cut", "system.perfetto-trace", "pftrace", beside(REENCODE, target=5), options=TENTH),
    Case("cut-perf", "stacks.perf", "pftrace", beside(WHOLE, target=5), kept_share=0.01),
    Case("cut-ftrace", "kernel.dat", "pftrace", beside(WHOLE, target=5), kept_share=0.01),
    Case("ftrace", "kernel.dat", "nettrace", beside(TRACE_CMD, target=45), threads=True, must_gain=True),
    Case("ctf", "kernel.ctf", "nettrace", beside(BABELTRACE, target=2), threads=True),
    Case("nettrace-json", "server.nettrace", "json", beside(DOTNET_TRACE, target=20, minimum=10), threads=True,
         max_output_share=3),
    Case("otlp", "spans.otlp", "pprof", beside(PROTOC, target=8), threads=True),
    Case("jfr", "builds.jfr", "pprof", beside(JFR_PRINT, target=15), threads=True),
    Case("v8", "compiler.cpuprofile", "pprof", beside(JSON_PARSE, target=1.5), threads=True),
    Case("firefox", "browser.gecko", "pprof", beside(JSON_PARSE, target=1.5), threads=True),
    Case("speedscope", "python.speedscope", "pprof", beside(JSON_PARSE, target=1.5), threads=True),
    Case("stacks-firefox", "stacks.perf", "firefox.json"),
    Case("json-firefox", "browser.json", "firefox.json"),
    Case("small", "small.perf", "nettrace", beside(PERF_SCRIPT, target=4), must_gain=True),
    Case("batch", "batch", "nettrace", beside(PARALLEL, target=10), peak_limit_bytes=None),

    Case("memory-stacks", "stacks.perf", "nettrace", options=SMALL_BUDGET, peak_limit_bytes=SMALL_BUDGET_LIMIT),
    Case("memory-tracepoints", "tracepoints.perf", "nettrace", options=SMALL_BUDGET,
         peak_limit_bytes=SMALL_BUDGET_LIMIT),
    Case("memory-json", "browser.json", "nettrace", options=SMALL_BUDGET, peak_limit_bytes=SMALL_BUDGET_LIMIT),

    # These inputs take gigabytes, and many minutes to make.
    Case("huge-json", "huge.json", "pprof", optional=True),
    Case("growth-stacks", "stacks.perf", "nettrace", grow=True, optional=True),
    Case("growth-pprof", "stacks.perf", "pprof", grow=True, optional=True),
    Case("growth-tracepoints", "tracepoints.perf", "nettrace", grow=True, optional=True),
    Case("growth-dwarf", "dwarf.perf", "nettrace", grow=True, optional=True),
    Case("growth-json", "browser.json", "pprof", grow=True, optional=True),
    Case("growth-perfetto", "browser.pftrace", "json", grow=True, optional=True),
    Case("growth-ftrace", "kernel.dat", "nettrace", grow=True, optional=True),
    Case("growth-nettrace", "server.nettrace", "json", grow=True, optional=True),
)
# fmt: on
