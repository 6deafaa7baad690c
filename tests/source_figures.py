"""What each kind of input holds, according to its own tool or its expected.json. Nothing here runs traceconv."""

import gzip
import json
import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import combinations
from pathlib import PurePosixPath

import babeltrace
import oracles
import otlp_files
import perf_script_text
from harness import PERF_SYMBOLS, expected, parse_folded, run_program
from made_firmware import expected_spans, script_of

OTHERS = "(others)"  # Stands for the functions that the source's tool cannot name.
NATIVE = "[outside managed code]"  # The leaf of a .NET thread sample outside managed code.
UNIT_NS = {"nanoseconds": 1, "microseconds": 10**3, "milliseconds": 10**6, "seconds": 10**9}


@dataclass
class Truth:
    """The main event, by the function that it ends in, and the slices of threads."""

    kind: str  # "samples", "profile", "slices", "spans" or "records"
    weights: dict | None  # None where the tool only counts.
    counts: dict | None = None
    event: str = ""
    unit_ns: float | None = None  # Of one unit of weight, if that is a time.
    cpu_ms: float | None = None  # The total, if samples measure CPU time.
    runs: dict | None = None  # How often a thread entered the function.
    slices: list = field(default_factory=list)  # (track, start, duration or -1, name)
    crossed_ns: int = 0  # While begins and ends cross, no tool says whose self time it is.
    longest_ms: float | None = None  # Cycles at a frequency stand for at most one interval a sample.
    has_inlines: bool = False  # The source names inlined functions, and outputs keep them.
    spelling: Callable = str  # Brings the tool's names and the viewers' to one form.


def has_figures(path):
    """Whether a trace has a sample or a slice with a length on a thread, so that any function has a value."""
    figures = expected(path)
    keys = "samples x_dur_sum_ns be_dur_sum_ns v8_samples top_level_samples perf_samples cpu_profile_samples"
    figures = figures.get("text") or figures.get("oracle") or figures
    return any(figures.get(key) for key in (*keys.split(), "thread_slices", "heap_allocation_rows"))


def unnamed(module):
    name = PurePosixPath(module or "unknown").name
    return name if name.startswith("[") else f"[{name}]"


def self_times(slices, end_ns=None):
    """{name: the time when none of its children ran}. Unfinished slices run to `end_ns`, or are left out.

    One that outlasts a slice around it has lost its end, and that slice has its time.
    """
    tracks, times = defaultdict(list), Counter()
    for track, start, duration, name in slices:
        if duration >= 0 or end_ns is not None:
            tracks[track].append((start, start + duration if duration >= 0 else end_ns, name, duration < 0))
    for spans in tracks.values():
        around = []  # [end, name, the end of its latest child, whether it is unfinished]
        for start, end, name, is_open in sorted(spans, key=lambda span: (span[0], -span[1], not span[3])):
            around = [outer for outer in around if outer[0] > start]
            if is_open and any(outer[0] < end for outer in around):
                continue
            if parent := next((outer for outer in reversed(around) if (outer[0], outer[3]) >= (end, is_open)), None):
                times[parent[1]] -= max(0, end - max(start, parent[2]))
                parent[2] = max(end, parent[2])
            times[name] += end - start
            around.append([end, name, start, is_open])
    return times


def of_slices(slices, end_ns):
    # clang's totals add up its other slices.
    is_clang = any(name == "Total ExecuteCompiler" for *_, name in slices)
    own = [row for row in slices if not (is_clang and row[3].startswith("Total "))]
    truth = Truth("slices", self_times(own, end_ns), unit_ns=1, slices=slices)
    if is_clang:
        truth.spelling = clang_phase({name for *_, name in slices})
    return truth


def clang_phase(names):
    """Profiles add a slice's detail to its name. clang 19's async headers take their time from the parser's slices."""
    longest_first = sorted(names, key=len, reverse=True)

    def phase(name):
        if "Source" not in names and name.startswith(("Source", "Parse")):
            return "Frontend"
        return next((known for known in longest_first if f"{name} ".startswith(f"{known} ")), name)

    return phase


def of_samples(event, samples, unit_ns):
    """`samples` are (thread, function, weight), in each thread's order."""
    truth, last = Truth("samples", Counter(), Counter(), event, unit_ns, runs=Counter()), {}
    for thread, name, weight in samples:
        truth.weights[name] += weight
        truth.counts[name] += 1
        truth.runs[name] += last.get(thread) != name
        last[thread] = name
    truth.cpu_ms = unit_ns and truth.weights.total() * unit_ns / 1e6
    return truth


def main_perf_event(events):
    def rank(name):
        if re.match(r"(cpu_core/|cpu-)?cycles|(cpu|task)-clock", name):
            return 0, "-clock" in name
        is_tracepoint = re.match(r"\w+:\w{4,}(?![\w=])|unknown tracepoint", name)
        return (2, -events[name]["samples"]) if is_tracepoint else (1, 0)

    return min(events, key=rank), min(map(rank, events))[0] == 2


def perf_options(path):
    """Names come from the bundled files alone, and the bundled kallsyms fits only the bundled recordings."""
    return PERF_SYMBOLS if path.parent.name in ("perf", "own") else PERF_SYMBOLS[:2]


def perf_samples(path):
    """{event: [(thread, function, period)]}. These are what `perf report` adds up."""
    command = ("perf", "script", "-i", path, "-f", "-G", "--no-itrace", "-F", "event,tid,period,ip,sym,dso")
    text, events = run_program(*command, *perf_options(path)).text, defaultdict(list)
    for tid, period, event, symbol, module in re.findall(
        r"^ *(-?\d+) +(\d+) +(\S+): +\w+ (.*) \((.*?)(?: \(deleted\))?\)$", text, re.M
    ):
        name = unnamed(module) if symbol == "[unknown]" else symbol
        events[event].append((tid, name, int(period)))
    return events


def perf(path):
    figures = expected(path)
    event, is_tracepoint = main_perf_event(figures["events"])
    count, period = figures["events"][event]["samples"], figures["events"][event]["period"]
    unit_ns = 1 if "-clock" in event else None
    # perf takes the names of JIT code from the machine's /tmp, and knows none of those that simpleperf stores.
    if "perf_fails" in figures or path.name in ("node.data", "jitdump.data") or path.parent.name == "simpleperf":
        counts = Counter(figures.get("top_leaves", {}).get(event, {}))
        counts[OTHERS] = count - counts.total()
        weights = {name: n * period / count for name, n in counts.items()}
        truth = Truth("samples", weights, counts, event, unit_ns, unit_ns and period / 1e6)
        truth.spelling = lambda name: name.partition(" ")[0]
    else:
        truth = of_samples(event, perf_samples(path)[event], unit_ns)
        truth.spelling = lambda name: re.sub(r"\.ko]$", "]", name).replace("-", "_")  # As the kernel names modules.
        assert (truth.counts.total(), truth.weights.total()) == (count, period)
    if "cycles" in event:
        events = (
            "" if "perf_fails" in figures else run_program("perf", "evlist", "-f", "-F", "-i", path, code=(0, 255)).text
        )
        rate = re.search(rf"^{re.escape(event)}: sample_(freq|period)=(\d+)", events, re.M)
        if not rate or rate[1] == "freq":
            truth.longest_ms = count * 1000 / int(rate[2]) if rate else math.inf
    return Truth("records", truth.counts, truth.counts, event) if is_tracepoint else truth


def perf_script(path):
    """The samples as perf printed them."""
    events = defaultdict(list)
    for event, tid, period, symbol, module in perf_script_text.samples_in(path):
        events[event].append((tid, unnamed(module) if symbol == "[unknown]" else symbol, period))
    event, _ = main_perf_event({name: {"samples": len(samples)} for name, samples in events.items()})
    is_timed = "-clock" in event and any(period != 1 for *_, period in events[event])
    names = json.loads(demangled(json.dumps([name for _, name, _ in events[event]])))
    samples = [(tid, name, period) for (tid, _, period), name in zip(events[event], names)]
    truth = of_samples(event, samples, 1 if is_timed else None)
    truth.has_inlines = True
    truth.spelling = lambda name: name.replace(";", ":")
    return truth


def made_perf(path):
    """A recording of one event that is no clock, and that no expected.json lists."""
    ((event, samples),) = perf_samples(path).items()
    return of_samples(event, samples, None)


def pprof_column(path):
    """The name and unit of the column that pprof shows."""
    columns = re.search(r"^Samples:\n(.*)", oracles.pprof(path, "-raw"), re.M)[1].split()
    shown = next((column for column in columns if column.endswith("[dflt]")), columns[-1])
    return shown.removesuffix("[dflt]").rsplit("/", 1)


def pprof_flat(path, unit, inlines, *options):
    values = Counter()
    for name, (flat, _) in oracles.pprof_top(path, f"-unit={unit}", f"-noinlines={not inlines}", *options).items():
        values["[unknown]" if name == "<unknown>" else re.sub(r" \((partial-)?inline\)$", "", name)] += flat
    return values


def pprof(path):
    name, unit = pprof_column(path)
    return Truth("profile", pprof_flat(path, unit, True), event=name, unit_ns=UNIT_NS.get(unit), has_inlines=True)


def leaves(stacks):
    values = Counter()
    for stack, value in stacks.items():
        values[stack.rpartition(";")[2]] += value
    return values


def folded(path):
    return Truth("profile", leaves(parse_folded(path.read_text())))


def traced_times(profile):
    """A sample of the JS tracer lasts until the next, and the last for an interval."""
    names, times = profile["shared"]["stringArray"], Counter()
    for thread in profile["threads"]:
        starts = [round(time * 1e6) for time in thread["samples"]["time"]]
        ends = [*starts[1:], starts[-1] + round(profile["meta"]["interval"] * 1e6)]
        for stack, start, end in zip(thread["samples"]["stack"], starts, ends, strict=True):
            function = thread["frameTable"]["func"][thread["stackTable"]["frame"][stack]]
            times[names[thread["funcTable"]["name"][function]]] += end - start
    return times


def firefox(path):
    """The viewer has addresses where we have their library, and leaves out the samples without a stack."""
    data, shown, weights = path.read_bytes(), oracles.firefox(path), Counter()
    for function in (function for thread in shown["threads"] for function in thread["functions"]):
        weights[unnamed(function["library"]) if function["name"][:2] == "0x" else function["name"]] += function["self"]
    profile, count = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data), 0
    for samples in (t["samples"] for process in (profile, *profile.get("processes", ())) for t in process["threads"]):
        stacks = (
            samples["stack"] if "stack" in samples else [row[samples["schema"]["stack"]] for row in samples["data"]]
        )
        count += len(stacks)
        weights["[unknown]"] += sum(
            n for at, n in zip(stacks, samples.get("weight") or [1] * len(stacks)) if at is None
        )
    counts = weights if weights.total() == count else {OTHERS: count}
    weights = Counter({name: n * round(shown["interval"] * 1e6) for name, n in weights.items()})
    if "tracing" in profile["meta"].get("configuration", {}).get("features", ()):
        weights = traced_times(profile)
    truth = Truth("samples", weights, counts, "wall", 1, weights.total() / 1e6)
    # A library without a name is none to the viewer. We take the name that another process has for its build id.
    libraries = [library for process in (profile, *profile.get("processes", ())) for library in process["libs"]]
    nameless = {library.get("codeId") for library in libraries if not library["name"]}
    unknown = {unnamed(library["name"]) for library in libraries if library.get("codeId") in nameless}
    # It calls a kernel module as the kernel does.
    truth.spelling = lambda name: "[unknown]" if name in unknown else name.replace(".ko]", "]")
    return truth


def otlp(path):
    """test_otlp.py holds what otlp_files.py reads to the figures of OpenTelemetry's own classes."""
    if "profiles" in path.name:
        return otlp_samples(path)
    spans, times = otlp_files.spans_in(path), Counter()
    for stack, value in otlp_files.self_times(spans).items():
        times[stack[-1]] += value
    slices = [(span.id, span.start, span.end - span.start, span.name) for span in spans]
    return Truth("spans", times, unit_ns=1, slices=slices, spelling=lambda name: name.replace(";", ":"))


def otlp_samples(path):
    samples, period_ns = otlp_files.counted_samples(path)
    truth = of_samples("cpu", samples, None)
    truth.cpu_ms = len(samples) * period_ns / 1e6
    return truth


def pw_kernel(path):
    rows = script_of(path.name)
    spans = expected_spans(rows)
    slices = [(thread, start, length, name) for thread in spans for start, length, _, name, _ in spans[thread]]
    truth = of_slices(slices, rows[-1][0])
    truth.spelling = lambda name: name.partition("=")[0]  # Profiles have a span's format, and timelines its values.
    return truth


# Instants have no length, and the slices that stand for samples or for the scheduler are none of the source's.
THREAD_SLICES = """select s.track_id, s.ts, s.dur, ifnull(s.name, '') as name, ifnull(s.category, '') as category,
    ifnull(th.name, '') as thread from slice s join thread_track t on t.id = s.track_id join thread th using (utid)
    where s.dur != 0 order by s.ts, s.depth"""
LEAVES = """select iif(ifnull(f.name, '') = '', y.name, f.name) as name, m.name as module, sum(n) as n from ({})
    left join stack_profile_callsite c on c.id = callsite_id left join stack_profile_frame f on f.id = c.frame_id
    left join stack_profile_mapping m on m.id = f.mapping
    left join (select symbol_set_id, name, max(id) from stack_profile_symbol group by 1) y using (symbol_set_id)
    group by 1, 2"""
SAMPLE_LEAVES = LEAVES.format("""select callsite_id, 1 as n from perf_sample {}
    union all select callsite_id, 1 from cpu_profile_stack_sample""")
LAST_TIME = """select max(ts) as end_ts from (select ts + max(dur, 0) as ts from slice
    union all select ts from counter union all select ts from sched)"""
HEAP_LEAVES = LEAVES.format("select callsite_id, size as n from heap_profile_allocation")


def slices_in(rows):
    return [(row["track_id"], row["ts"], row["dur"], row["name"]) for row in rows]


def demangled(text):
    return run_program("c++filt", "--no-params", "--no-verbose", stdin=text.encode()).text


def leaves_in(rows):
    values = Counter()
    names = json.loads(demangled(json.dumps([row["name"] or unnamed(row["module"]) for row in rows])))
    for name, row in zip(names, rows):
        values[name] += row["n"]
    return values


def count_v8_samples(path):
    """In a Perfetto trace of Chrome's. The older trace processor skips them."""
    query = "select count(*) as n from cpu_profile_stack_sample"
    return oracles.perfetto_sql(path, query, engine="v55")[0]["n"] if "chromium" in path.name else 0


def trace_processor(path, engine="v47"):
    queries = (THREAD_SLICES, SAMPLE_LEAVES.format(""), HEAP_LEAVES, LAST_TIME)
    slices, samples, heap, (bounds,) = oracles.perfetto_queries(path, *queries, engine=engine)
    if samples:
        return Truth("samples", None, leaves_in(samples), slices=slices_in(slices))
    if count := count_v8_samples(path):
        return Truth("samples", None, {OTHERS: count}, slices=slices_in(slices))
    if heap:
        return Truth("heap", leaves_in(heap), slices=slices_in(slices))
    return of_slices(slices_in(slices), bounds["end_ts"])


def json_slices(path):
    """The slices of threads as the text has them, and its last time. The trace processor rounds, and drops some."""
    data = path.read_bytes()
    text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode().rstrip()
    trace = json.loads(text[:-1] + "]" if text.endswith(",") else text, parse_float=Decimal, strict=False)
    events = trace["traceEvents"] if isinstance(trace, dict) else trace
    timed = [(round(Decimal(e["ts"]) * 1000), e) for e in events if "ts" in e and e["ph"] != "M"]
    slices, unfinished, end_ns = [], defaultdict(list), min((start for start, _ in timed), default=0)
    for time, event in sorted(timed, key=lambda pair: pair[0]):
        track, name = (event.get("pid"), event.get("tid")), event.get("name", "")
        duration = max(-1, round(Decimal(event.get("dur", -1)) * 1000)) if event["ph"] == "X" else -1
        end_ns = max(end_ns, time + max(duration, 0))
        if event["ph"] in "XB":
            slices.append([track, time, duration, name])
        if event["ph"] == "B":
            unfinished[track].append(slices[-1])
        elif event["ph"] == "E" and (begins := unfinished[track]):
            begin = begins.pop(next((i for i in reversed(range(len(begins))) if begins[i][3] == name), -1))
            begin[2] = time - begin[1]
    return slices, end_ns


def chrome_json(path):
    text = expected(path)["text"]
    if text["systrace_lines"]:
        return trace_processor(path)
    slices, end_ns = json_slices(path)
    assert sum(max(duration, 0) for _, _, duration, _ in slices) == text["x_dur_sum_ns"] + text["be_dur_sum_ns"]
    if count := text["v8_samples"] + text["top_level_samples"]:
        return Truth("samples", None, {OTHERS: count}, slices=slices)
    truth = of_slices(slices, end_ns)
    if "misplaced_end_event" in expected(path)["oracle"].get("problems", ()):
        truth.crossed_ns = sum(crossings(slices))
    return truth


def crossings(slices):
    """How long each pair of slices overlaps of which neither contains the other."""
    for (track, start, length, _), (other_track, other_start, other_length, _) in combinations(slices, 2):
        if track == other_track and start < other_start < start + length < other_start + other_length:
            yield start + length - other_start


FTRACE_LINE = re.compile(
    r"^ *.*?-(\d+) +(?:\([ \d-]+\) +)?\[\d+\] +(?:\S+ +)?(\d+\.\d+): +(\w+(?:\(| ->)?):? *(.*)", re.M
)


def ftrace(path):
    """Pairs the markers and calls that the kernel or trace-cmd prints. Without any, counts the commonest event."""
    is_binary = path.suffix == ".dat"
    text = run_program("trace-cmd", "report", "-t", "-R", "-i", path).stdout if is_binary else path.read_bytes()
    if path.suffix == ".ctrace":
        text = zlib.decompressobj().decompress(text.partition(b"TRACE:\n")[2])
    slices, unfinished, counts, time = [], defaultdict(list), Counter(), 0
    for tid, seconds, event, rest in FTRACE_LINE.findall(text.decode(errors="replace").replace("\r", "")):
        time = max(time, now := int(Decimal(seconds) * 10**9))
        counts[event] += 1
        is_call = event.startswith("funcgraph")
        marker = (
            re.sub(r"^(ip=\S+ buf=|tracing_mark_write: )", "", rest) if re.match("print|tracing_m|0", event) else ""
        )
        begins = unfinished[tid, is_call]
        if event == "funcgraph_entry" or marker.startswith("B|"):
            name = re.search(r"func=(\S+)", rest)[1] if is_call else marker.split("|", 2)[2]
            slices.append([(tid, is_call), now, -1, name])
            begins.append(slices[-1])
        elif begins and (event == "funcgraph_exit" or re.match(r"E(\||$)", marker)):
            begin = begins.pop()
            begin[2] = now - begin[1]
    if slices:
        return of_slices(slices, time)
    event, count = counts.most_common(1)[0]
    return Truth("records", {OTHERS: count}, {OTHERS: count}, event)


def ctf(path):
    """The calls that babeltrace2 prints. The program is not there, so they are named by their place in it."""
    events = babeltrace.events_in(path)

    def place(address):
        binary, offset = babeltrace.binary_and_offset(events, address)
        return f"{PurePosixPath(binary).name}+{offset:#x}"

    return of_slices(babeltrace.calls_in(events, place), events[-1].time_ns)


def method(name):
    """TraceEvent's "module!Type.Method(signature)" as "Type.Method", and its "module!?" as "[module]"."""
    if name.startswith("Thread ("):  # The sample has no stack.
        return "[unknown]"
    module, _, function = name.partition("!")
    return unnamed(module.strip("?")) if function == "?" else function or name


def nettrace(path):
    if stacks := oracles.perfview_cpu(path):
        weights = Counter()
        for name, value in leaves(stacks).items():
            weights[method(name)] += value
        return Truth("samples", None, weights)
    counts = Counter()
    for stack, count in oracles.perfview_thread_samples(path).items():
        *_, leaf, kind = stack.split(";")
        counts[method(leaf) if kind == "Managed" else NATIVE] += count
    assert counts, "no samples"
    return Truth("thread samples", None, counts, spelling=lambda name: name.partition("(")[0])
