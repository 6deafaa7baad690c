"""Asks the real consumers about a file: TraceEvent, Perfetto's trace processor, speedscope, DevTools and pprof.

A consumer that is missing, or that refuses the file, fails the test.
"""

import atexit
import json
import os
import re
import select
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, parse_folded, run_program

NETTRACE_CHECK = ROOT / "tools/nettrace-check/run"
PERFETTO_QUERY = ROOT / "tools/perfetto-query"


class Resident:
    """A tool that stays running and takes one request after another, because starting it costs more than most."""

    def __init__(self, tool, **environment):
        self.tool, self.environment, self.process = tool, environment, None
        atexit.register(self.stop)

    def ask(self, *request, timeout=300):
        if self.process is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self.process = subprocess.Popen([self.tool, "--serve"], env=os.environ | self.environment, **pipes)
        try:
            self.process.stdin.write(json.dumps([str(word) for word in request]).encode() + b"\n")
            self.process.stdin.flush()
            assert select.select([self.process.stdout], [], [], timeout)[0], f"{self.tool} hangs on {request}"
            line = self.process.stdout.readline()
            assert line, f"{self.tool} ended on {request}; ./dev test installs what it needs"
        except BaseException:
            self.process.kill()  # Or its late answer would be taken for that of the next request.
            self.stop()
            raise
        reply = json.loads(line)
        assert "refused" not in reply, f"{self.tool} refused {request}:\n{reply['refused']}"
        return reply["answer"]

    def stop(self):
        if self.process is not None:
            self.process.communicate()
            self.process = None


PERFVIEW = Resident(ROOT / "tools/perfview-views/run")
SPEEDSCOPE = Resident(ROOT / "tools/speedscope-check")
DEVTOOLS = Resident(ROOT / "tools/devtools-check")
FIREFOX = Resident(ROOT / "tools/firefox-check/run")
PERFETTO_ENGINES = {engine: Resident(PERFETTO_QUERY, PERFETTO_QUERY_ENGINE=engine) for engine in ("v47", "v55")}


def nettrace_summary(path):
    """events, lost_events, time_inversions, undecoded_fields, by_event, processes and more."""
    return json.loads(run_program(NETTRACE_CHECK, "summary", path).stdout)


def nettrace_events(path, *options):
    """A dict per event: provider, name, ticks, pid, tid, cpu, payload and more. Option: --tracelog."""
    return [json.loads(line) for line in run_program(NETTRACE_CHECK, "events", path, *options).stdout.splitlines()]


def nettrace_folded(path, *options):
    """{"module!root;...;module!leaf": count}. Options: --event PROVIDER/NAME, --weight, --roots, --addresses."""
    return parse_folded(run_program(NETTRACE_CHECK, "folded", path, *options).text)


def perfview_views(path):
    """Which views PerfView offers (cpu_stacks, thread_time, dotnet_thread_time, any_stacks), and what CPU Stacks holds
    (samples, metric, and broken: the samples under BROKEN)."""
    return PERFVIEW.ask("views", Path(path).absolute())


def perfview_cpu(path):
    """CPU Stacks, as {"Process...;Thread...;module!root;...;module!leaf": metric}."""
    return PERFVIEW.ask("cpu", Path(path).absolute())


def perfview_lookup(path):
    """CPU Stacks after Lookup Symbols, which finds the binaries that lie beside the file."""
    return PERFVIEW.ask("lookup", Path(path).absolute())


def perfview_thread_time(path):
    """Thread Time, as {"Process...;Thread...;...;leaf": milliseconds}. The leaf is CPU_TIME, BLOCKED_TIME or such."""
    return PERFVIEW.ask("thread-time", Path(path).absolute())


def perfview_thread_samples(path):
    """The runtime's thread samples, as {"Process...;Thread...;...;module!leaf;Managed or External": count}."""
    return PERFVIEW.ask("samples", Path(path).absolute())


def perfetto(path, *arguments, engine="v47"):
    """What tools/perfetto-query prints. The engine is "v47" or "v55"."""
    return PERFETTO_ENGINES[engine].ask(Path(path).absolute(), *arguments)


def perfetto_summary(path, engine="v47"):
    """slices, counter_points, flows, sched_slices, perf_samples and more; "problems" is empty after a clean import."""
    return json.loads(perfetto(path, "--summary", engine=engine))


def perfetto_slices(path, engine="v47"):
    """A dict per slice, in time order: name, pid, tid, start_ns, dur_ns (-1 if it never ended)."""
    return json.loads(perfetto(path, "--slices", engine=engine))


def perfetto_queries(path, *queries, engine="v47"):
    """For each query, its rows as dicts of int, float, str and None. The trace is loaded once."""
    return [json.loads(line) for line in perfetto(path, "--json", *queries, engine=engine).split("\n") if line]


def perfetto_sql(path, query, engine="v47"):
    return perfetto_queries(path, query, engine=engine)[0]


def perfetto_arrows(path):
    """The names of the two slices of each flow, sorted."""
    query = "select a.name a, b.name b from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"
    return sorted((row["a"], row["b"]) for row in perfetto_sql(path, query))


def speedscope(*paths):
    """A dict per file: profiles (their number), units (a list), total, and self and inclusive, both {name: value}."""
    return [SPEEDSCOPE.ask(Path(path).absolute()) for path in paths]


def firefox(path, *options):
    """The Firefox Profiler's threads, each with its unit and functions, and its counters. Option: --markers."""
    return FIREFOX.ask(Path(path).absolute(), *options)


def devtools(path):
    """DevTools' flame chart: slices and dropped (their numbers), total, and self as {name: microseconds}."""
    return DEVTOOLS.ask(Path(path).absolute())


def pprof(path, *options):
    """The text that `go tool pprof OPTIONS` prints, with the profile's own names."""
    return run_program("pprof", "-symbolize=none", *options, Path(path).absolute()).text


@dataclass
class RawProfile:
    sample_types: list  # "type/unit"
    samples: list  # (values, location ids with the leaf first)
    text: str

    @property
    def totals(self):
        """A sum for each sample type."""
        return [sum(values[column] for values, _ in self.samples) for column in range(len(self.sample_types))]


def pprof_raw(path):
    text = pprof(path, "-raw")
    header, *lines = re.search(r"^Samples:\n(.*?)^Locations$", text, re.MULTILINE | re.DOTALL)[1].split("\n")
    rows = filter(None, (re.fullmatch(r"((?: *-?\d+)+): ([\d ]*)", line) for line in lines))
    samples = [([int(value) for value in row[1].split()], [int(id) for id in row[2].split()]) for row in rows]
    return RawProfile(header.replace("[dflt]", "").split(), samples, text)


def pprof_value(text):
    """A value in the unit that pprof printed it in. Pass -unit=ns or -unit=B to keep times and sizes exact."""
    number = re.match(r"-?[\d.]+", text)[0]
    return float(number) if "." in number else int(number)


def pprof_top(path, *options):
    """{function: (flat, cumulative)} for every function, in -top's order. An inlined one ends in " (inline)"."""
    text = pprof(path, "-top", "-nodefraction=0", "-nodecount=0", *options)
    rows = re.findall(r"^ *(-?\d\S*) +\S+% +\S+% +(-?\d\S*) +\S+% +(.*)$", text, re.MULTILINE)
    return {name: (pprof_value(flat), pprof_value(cumulative)) for flat, cumulative, name in rows}


def pprof_traces(path, *options):
    """{"root;...;leaf": value} from -traces, added up over labels. Choose a column with -sample_index=TYPE."""
    stacks = {}
    for block in re.split(r"^-+\+-+\n", pprof(path, "-traces", *options), flags=re.MULTILINE)[1:]:
        # Labels come first, as "key:  value"; then the value with the leaf; then the callers.
        if match := re.search(r"^ *(-?\d[\w.]*)   (.*)", block, re.MULTILINE | re.DOTALL):
            frames = [line.strip().removesuffix(" (inline)") for line in match[2].splitlines()]
            stack = ";".join(reversed(frames))
            stacks[stack] = stacks.get(stack, 0) + pprof_value(match[1])
    return stacks
