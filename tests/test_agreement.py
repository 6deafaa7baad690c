"""With default options, each viewer shows the total and the five largest functions that the source's own tool gives.

source_figures.py asks the source's tool. Each test here asks one viewer about one writer's output. A figure may be off
only by the rounding that the viewer's unit forces, which each test states as its slack.
"""

import csv
import json
import re
import zipfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import pytest

import oracles
import source_figures as tool
from every_format import (
    AGREEMENT,
    EXTENSIONS,
    corpus_cases,
    corpus_of_every_reader,
    options_for,
    reader_of,
    samples_for,
    write_all,
)
from flame_page import stacks_in
from harness import TESTDATA, expected
from source_figures import OTHERS, UNIT_NS

# What a viewer has no way to show. Its test is skipped with the reason; test_matrix.py counts those events.
CANNOT_SHOW = {
    ("records", "timeline"): "a timeline lists tracepoints, and has no totals by function for them",
    ("records", "PerfView"): "PerfView lists tracepoints under Events, and CPU Stacks has none",
    ("heap", "speedscope"): "a heap's samples are instants in JSON, and speedscope shows none",
    ("spans", "speedscope"): "spans are async slices in JSON, and speedscope shows none",
    ("heap", "PerfView"): "CPU Stacks has no heap, and no metric can be negative, as freed bytes are",
    ("samples", "JSON"): "a slice has a time and no count, and the source's tool gives these samples no time",
}


class Stored(NamedTuple):
    """A .tcir that an earlier version made of `original`."""

    path: Path
    original: Path


SOURCES = [
    *samples_for(AGREEMENT),
    pytest.param(Stored(TESTDATA / "ir/v1-samples.tcir.zst", TESTDATA / "perf/fp.data"), id="v1-samples.tcir.zst"),
    *corpus_of_every_reader(lambda reader, path: reader.has_truth(path)),
    *corpus_cases("faults/defaults", "uneven-periods.data"),
]


class Case(NamedTuple):
    path: Path
    truth: tool.Truth
    outputs: dict
    events: list  # Those that folded stacks show.


@pytest.fixture(scope="module", params=SOURCES)
def case(request, tmp_path_factory):
    source, folder = request.param, tmp_path_factory.mktemp("agreement")
    path = source if isinstance(source, Path) else source.original
    ask = tool.made_perf if path.name == "uneven-periods.data" else reader_of(path).truth
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            source = path = Path(archive.extract(expected(path)["zip_member"], folder))
    truth, options = ask(path), tool.perf_options(path) if ask in (tool.perf, tool.made_perf) else options_for(path)
    if not isinstance(source, Path):
        source = source.path if isinstance(source, Stored) else source.path(folder)
    writers = [name for name in EXTENSIONS if name != "ir"]
    outputs, report = write_all(source, folder, *options, writers=writers, code=(0, 3))
    yield Case(path, truth, outputs, report["outputs"][writers.index("folded")]["event"].split(" + "))
    for output in outputs.values():
        output.unlink()


def spelled(truth, values):
    result = Counter()
    for name, value in values.items():
        name = truth.spelling(name)
        result[name.lower() if name.startswith("[") else name] += value  # PerfView has modules in lower case.
    return result


def assert_agree(truth, shown, true, slack=None, total_slack=None):
    """`slack` is {function: how far it may be off}. That of the total is their sum, unless it is given."""
    shown, true, slack = spelled(truth, shown), spelled(truth, true), spelled(truth, slack or {})
    assert true.total() > 0

    def close_to(value, margin):
        return pytest.approx(value, abs=margin + abs(value) * 1e-12)

    total_slack = slack.total() if total_slack is None else total_slack
    assert shown.total() == close_to(true.total(), total_slack + truth.crossed_ns)
    # Those of the viewer too, or it could show a function that the source does not have.
    largest = [name for name, _ in true.most_common(5) + ([] if true[OTHERS] else shown.most_common(5))]
    largest = [name for name in largest if name != OTHERS]
    assert {name: shown[name] for name in largest} == {name: close_to(true[name], slack[name]) for name in largest}


def scaled(values, factor):
    return {name: value * factor for name, value in values.items()}


def skip_if_negative(case):
    if any(value < 0 for value in (case.truth.weights or {}).values()):
        pytest.skip("a difference of profiles has negative values, which this viewer cannot show")


def skip_if_it_cannot(case, viewer):
    if (case.path.name, viewer) == ("large.cpu", "timeline"):
        pytest.skip("its timeline has 92 MB, on which each viewer spends minutes")
    if viewer in ("JSON", "PerfView", "speedscope"):
        skip_if_negative(case)
    if reason := CANNOT_SHOW.get((case.truth.kind, viewer)):
        pytest.skip(reason)


def in_pprof(case, inlines):
    return tool.pprof_flat(case.outputs["pprof"], tool.pprof_column(case.outputs["pprof"])[1], inlines)


def weights_of(case):
    """Where the source's tool only counts samples, test_pprof checks the counts, and other viewers must equal pprof."""
    return case.truth.weights or in_pprof(case, case.truth.has_inlines)


def assert_profile_agrees(case, shown):
    """Folded stacks and flame graphs have the weights, or the counts where those give the same shares."""
    truth, weights = case.truth, weights_of(case)
    is_counted = truth.counts and sum(shown.values()) == sum(truth.counts.values())
    if is_counted:
        weights = scaled(weights, sum(truth.counts.values()) / sum(weights.values()))
    assert_agree(truth, shown, weights)


def test_pprof(case):
    truth, output = case.truth, case.outputs["pprof"]
    if truth.weights:
        assert truth.unit_ns in (None, UNIT_NS.get(tool.pprof_column(output)[1]))
        assert_agree(truth, in_pprof(case, truth.has_inlines), truth.weights)
    if truth.kind.endswith("samples"):
        assert_agree(truth, tool.pprof_flat(output, "count", truth.has_inlines, "-sample_index=samples"), truth.counts)


def test_speedscope_on_pprof(case):
    """It cannot show inlined functions. So it must equal `pprof -noinlines`, which test_pprof has compared."""
    skip_if_negative(case)
    (shown,), (_, unit) = oracles.speedscope(case.outputs["pprof"]), tool.pprof_column(case.outputs["pprof"])
    assert shown["units"] == [unit if unit in (*UNIT_NS, "bytes") else "none"]
    assert_agree(case.truth, shown["self"], in_pprof(case, inlines=False))


def test_speedscope_on_folded(case):
    skip_if_negative(case)
    assert_profile_agrees(case, oracles.speedscope(case.outputs["folded"])[0]["self"])


def test_speedscope_on_its_own_format(case):
    """It has a profile for each thread and event. A slice that overlaps is in another, and takes no parent's time."""
    skip_if_negative(case)
    truth, (_, unit) = case.truth, tool.pprof_column(case.outputs["pprof"])
    title = re.compile(rf"(^|: )({'|'.join(map(re.escape, case.events))})( \(overlapping, \d+\)| in \w+)?$")
    shown, overlap = Counter(), 0
    for profile in oracles.speedscope(case.outputs["speedscope"])[0]["each"]:
        if title.search(profile["name"]):
            assert profile["units"] == [unit if unit in (*UNIT_NS, "bytes") else "none"]
            shown.update(profile["self"])
            overlap += profile["total"] * ("(overlapping" in profile["name"])
    assert_agree(truth, shown, weights_of(case), dict.fromkeys(shown, overlap), overlap)


def test_flame_graph(case):
    """The figures that the page draws and puts in its tooltips. test_flamegraph.py reads them off the screen."""
    skip_if_negative(case)
    shown = Counter()
    for stack, value in stacks_in(case.outputs["flamegraph"]).items():
        shown[stack[-1]] += value
    assert_profile_agrees(case, shown)


def test_table(case):
    """`top` prints these rows, as test_top.py shows."""
    with case.outputs["table"].open(newline="") as file:
        assert_profile_agrees(case, {row["name"].removeprefix("'"): int(row["self"]) for row in csv.DictReader(file)})


def test_firefox_profiler(case):
    """Each event has threads of its own. Its call tree has times in milliseconds."""
    skip_if_it_cannot(case, "timeline")
    output, true = case.outputs["firefox"], weights_of(case)
    events = [thread.get("traceconv", {}).get("event") for thread in json.loads(output.read_bytes())["threads"]]
    unit_ns = case.truth.unit_ns or UNIT_NS.get(tool.pprof_column(case.outputs["pprof"])[1])
    views = defaultdict(Counter)
    for event, thread in zip(events, oracles.firefox(output)["threads"], strict=True):
        for function in thread["functions"]:
            is_time = thread["unit"] == "tracing-ms" and unit_ns
            views[event][function["name"]] += round(function["self"] * 1e6) / unit_ns if is_time else function["self"]
    totals = [sum(values.values()) for values in (true, case.truth.counts) if values]
    assert_profile_agrees(case, min(views.values(), key=lambda view: min(abs(view.total() - n) for n in totals)))


def by_method(stacks):
    values = Counter()
    for name, value in tool.leaves(stacks).items():
        values[tool.method(name)] += value
    return values


def test_perfview(case):
    truth, output = case.truth, case.outputs["nettrace"]
    skip_if_it_cannot(case, "PerfView")
    if truth.kind == "thread samples":  # A trace of the runtime has Thread Time, and no CPU Stacks.
        shown, true = (oracles.perfview_thread_time(path) for path in (output, case.path))
        shown, true = by_method(without_leaves(shown)), by_method(without_leaves(true))
        return assert_agree(truth, shown, true, scaled(true, 2**-24))
    stacks, weights = oracles.perfview_cpu(output), weights_of(case)
    shown, cpu_ms = by_method(stacks), truth.cpu_ms
    if truth.kind == "samples":
        assert oracles.perfview_views(output)["samples"] == sum(truth.counts.values())
        if not truth.weights and (unit_ns := UNIT_NS.get(tool.pprof_column(case.outputs["pprof"])[1])):
            cpu_ms = sum(weights.values()) * unit_ns / 1e6
    threads = len({tuple(stack.split(";")[:2]) for stack in stacks})
    if truth.longest_ms:
        # perf gives cycles no time. So their shares must hold, and a total that a processor of 6 GHz could reach.
        shortest_ms = sum(weights.values()) / 6e6
        assert shortest_ms - threads <= shown.total() <= truth.longest_ms + threads
        cpu_ms = max(shown.total(), shortest_ms)
    if not cpu_ms:
        return assert_agree(truth, shown, weights, scaled(weights, 2**-24))  # The metric is a float of 24 bits.
    # Whole milliseconds: less than one stays behind with each thread, and passes on wherever its function changes.
    runs = truth.runs or tool.pprof_flat(case.outputs["pprof"], "count", truth.has_inlines, "-sample_index=samples")
    if truth.longest_ms:  # The total that scales them is itself rounded.
        runs = {name: n + threads * weights.get(name, 0) / sum(weights.values()) for name, n in runs.items()}
    assert_agree(truth, shown, scaled(weights, cpu_ms / sum(weights.values())), runs, total_slack=threads)


def without_leaves(stacks):
    callers = Counter()
    for stack, value in stacks.items():
        callers[stack.rpartition(";")[0]] += value
    return callers


def durations(slices):
    values, counts = Counter(), Counter()
    for _, _, duration, name in slices:
        values[name] += max(duration, 0)
        counts[name] += 1
    return values, counts


def assert_slices_agree(truth, rows, rounding_ns):
    true, counts = durations(truth.slices)
    if true.total():
        # Only timelines make slices of system calls and interrupts. test_kernel_work.py checks those.
        made = ("sample", "syscalls", "raw_syscalls", "irq")
        shown, _ = durations(tool.slices_in(row for row in rows if row["category"] not in made))
        assert_agree(truth, shown, true, scaled(counts, rounding_ns))


def assert_profile_is_laid_out(case, rows, rounding_ns):
    """Each column of a profile is a track. A unit that is no time takes a microsecond."""
    truth = case.truth
    rows = [row for row in rows if re.search(rf"\b{re.escape(truth.event)}\b", row["track"])] or rows
    slices = tool.slices_in(rows)
    slack = dict.fromkeys(truth.weights, rounding_ns * len(slices))
    shown = tool.self_times(slices)
    assert_agree(truth, shown, scaled(truth.weights, truth.unit_ns or 1000), slack, rounding_ns * len(slices))


HEAP_COLUMNS = {
    "inuse_space": "select callsite_id, size as n from heap_profile_allocation",
    "alloc_space": "select callsite_id, size as n from heap_profile_allocation where size > 0",
}
ALL_SLICES = """select s.track_id, s.ts, s.dur, s.name, coalesce(th.name, t.name, '') as track from slice s
    join track t on t.id = s.track_id left join thread_track tt on tt.id = t.id left join thread th using (utid)
    order by s.ts, s.depth"""


def slices_query(truth):
    spans = "select track_id, ts, dur, name, category from slice where dur != 0"
    return spans if truth.kind == "spans" else tool.THREAD_SLICES


@pytest.mark.parametrize("engine", oracles.PERFETTO_ENGINES)
def test_perfetto_on_perfetto(case, engine):
    truth = case.truth
    skip_if_it_cannot(case, "timeline")

    def ask(query):
        return oracles.perfetto_sql(case.outputs["perfetto"], query, engine=engine)

    if truth.kind == "profile":
        if truth.event in HEAP_COLUMNS:
            return assert_agree(
                truth, tool.leaves_in(ask(tool.LEAVES.format(HEAP_COLUMNS[truth.event]))), truth.weights
            )
        return assert_profile_is_laid_out(case, ask(ALL_SLICES), 0)
    if truth.slices:
        assert_slices_agree(truth, ask(slices_query(truth)), 0)
    if truth.kind == "heap":
        assert_agree(truth, tool.leaves_in(ask(tool.HEAP_LEAVES)), truth.weights)
    elif truth.kind.endswith("samples"):
        # Its flame graph counts samples, and cannot weigh them. Each event is a session.
        sessions = [row["id"] for row in ask("select distinct perf_session_id as id from perf_sample")]
        views = [tool.leaves_in(ask(tool.SAMPLE_LEAVES.format(f"where perf_session_id = {id}"))) for id in sessions]
        total = sum(truth.counts.values())
        own = min(views, key=lambda view: (abs(view.total() - total), len(view.keys() - truth.counts.keys())))
        assert_agree(truth, own, truth.counts)


@pytest.mark.parametrize("engine", oracles.PERFETTO_ENGINES)
def test_perfetto_on_json(case, engine):
    truth = case.truth
    skip_if_it_cannot(case, "timeline")
    query = ALL_SLICES if truth.kind == "profile" else slices_query(truth)
    rows = oracles.perfetto_sql(case.outputs["chrome-json"], query, engine=engine)
    if truth.kind == "profile":
        skip_if_it_cannot(case, "JSON")
        return assert_profile_is_laid_out(case, rows, 125)
    assert_slices_agree(truth, rows, 1)  # It reads times as doubles, and cuts them to nanoseconds.
    if truth.kind == "samples" and not truth.unit_ns and not truth.slices:
        skip_if_it_cannot(case, "JSON")
    if truth.kind == "samples" and truth.unit_ns:
        lane = re.compile(rf"\((?!{re.escape(truth.event)} )[^(]* samples\)$")
        rows = [row for row in rows if row["category"] == "sample" and not lane.search(row["thread"])]
        # The edges of these slices are multiples of 125 ns, which doubles add exactly.
        shown, slack = tool.self_times(tool.slices_in(rows)), Counter(scaled(truth.counts, 250))
        # Edges that tie are moved by a fraction of a nanosecond, which v47 cuts to a whole one of their caller's.
        slack.update({name: len(rows) for name in shown if name not in truth.counts})
        if case.path.name in ("samply-v41.json", "rec-firefox-153.gecko.json.gz"):
            # Where its samples crowd, they weigh more than the time that passed. Beyond a hundredth that is a loss.
            slack.update(scaled(truth.weights, 0.01))
            shown["[unknown]"] += shown.pop(
                truth.event, 0
            )  # A timeline names a sample without a stack after its event.
        assert_agree(truth, shown, truth.weights, slack)


def test_speedscope_on_json(case):
    """It shows samples and slices alike. So it must show the text's times, which Perfetto compares with the source."""
    skip_if_it_cannot(case, "timeline")
    skip_if_it_cannot(case, "speedscope")
    (shown,) = oracles.speedscope(case.outputs["chrome-json"])
    if case.path.parent.name == "chrome-json" and expected(case.path)["text"]["v8_samples"]:
        # Of a trace with V8's profiles it shows only those, as it does of the original.
        return assert_agree(case.truth, shown["self"], oracles.speedscope(case.path)[0]["self"])
    slices, _ = tool.json_slices(case.outputs["chrome-json"])
    assert shown["units"] == ["microseconds"]
    last = Counter()  # It ends an unfinished slice with its thread's last one.
    for track, start, duration, _ in slices:
        last[track] = max(last.get(track, start), start + max(duration, 0))
    slices = [
        (track, start, last[track] - start if length < 0 else length, name) for track, start, length, name in slices
    ]
    true = tool.self_times(slices)
    names = Counter()
    for name, value in shown["self"].items():
        names[re.sub(r" \{.*\}$", "", name, flags=re.S)] += value * 1000
    assert_agree(case.truth, names, true, dict.fromkeys(true, len(slices)), len(slices))
