"""Every file to every writer, opened by that format's real consumer, which must find as many events as the IR has."""

import re
from collections import Counter
from typing import NamedTuple

import pytest

from every_format import (
    MATRIX,
    Sample,
    corpus_cases,
    corpus_of_every_reader,
    loss_counts,
    options_for,
    samples_for,
    write_all,
)
from flame_page import Page, stacks_in
from harness import ROOT, info, parse_folded, run_program
from ir_files import write_ir
from oracles import firefox, nettrace_summary, perfetto_queries, pprof_raw
from random_traces import random_trace

SOURCES = [
    *samples_for(MATRIX),
    *(pytest.param(seed, id=f"random-{seed}", marks=pytest.mark.full if seed > 1 else ()) for seed in range(12)),
    *corpus_of_every_reader(),
    *corpus_cases("chrome-json/cases"),
]


def decode_with_protoc(path):
    """The stream as text. Its records are one message whose fields repeat."""
    schema = (ROOT / "schemas/ir.proto").read_text()
    record = re.search(r"message Record \{.*?\}", schema, re.DOTALL)[0]
    (path.parent / "stream.proto").write_text(schema.replace(record, record.replace("optional", "repeated")))
    command = ("protoc", "--decode=traceconv.ir.Record", "stream.proto")
    return run_program(*command, stdin=path.read_bytes(), cwd=path.parent).text


class Row(NamedTuple):
    kind: str
    is_derived: bool
    has_stack: bool
    type: str  # The text of its definition.
    track: str
    has_details: bool  # A sample with these is an instant too.


def has_details(event, record_type):
    blank = r'  fields: "(\\000){8}(!\\000\\010\\005(\\\d{3}){4})?"'  # No data address, from no data source.
    has_fields = "\n  fields: " in event and not re.search(blank, event) and "SampleProfiler" not in record_type
    return has_fields or bool(re.search(r"\n  attributes \{\n(?!    kind: PROPERTY)", event))


def rows_in(text):
    def definitions(record):
        return dict(re.findall(rf"^{record} \{{\n  id: (\d+)\n(.*?)^\}}", text, re.M | re.S))

    types, tracks, rows = definitions("type"), definitions("track"), Counter()
    for event in re.finditer(
        r"^event \{\n(?:  kind: (\w+)\n)?(?:  time_ns: .*\n)?  type: (\d+)\n  track: (\d+)((?:\n .*)*)", text, re.M
    ):
        kind, type_id, track_id, rest = event.groups()
        flags = "\n  derived: " in rest, "\n  stack: " in rest
        rows[Row(kind or "SAMPLE", *flags, types[type_id], tracks[track_id], has_details(rest, types[type_id]))] += 1
    return rows


class Converted:
    def __init__(self, source, folder):
        if isinstance(source, int):
            source = write_ir(folder / "in.tcir", random_trace(source, wild=source % 2 == 1))
        elif isinstance(source, Sample):
            source = source.path(folder)
        self.outputs, self.report = write_all(source, folder, *options_for(source), code=(0, 3))
        self.losses = Counter(loss_counts(self.report))
        self.text = decode_with_protoc(self.outputs["ir"])
        self.is_profile = "\n  is_profile: true\n" in self.text
        self.rows = rows_in(self.text)

    def count(self, kinds=None, where=lambda row: True):
        return sum(n for row, n in self.rows.items() if (not kinds or row.kind in kinds.split()) and where(row))


@pytest.fixture(scope="module", params=SOURCES)
def trace(request, tmp_path_factory):
    converted = Converted(request.param, tmp_path_factory.mktemp("matrix"))
    yield converted
    for path in converted.outputs.values():
        path.unlink()


def test_protoc(trace):
    assert not re.search(r"^ *\d+[: ]", trace.text, re.M), "a field is not in the schema"
    assert trace.text.endswith("end {\n}\n")
    stored = info(trace.outputs["ir"])
    assert trace.count(where=lambda row: not row.is_derived) == stored["events"]
    # These name a thread, give another event its stack, are the gaps between V8's samples, or end a Firefox marker.
    without_rows = Counter(trace.report["by_type"]) - Counter(stored["by_type"])
    allowed = r"M|idle|marker|track_event|(ftrace:)?(kernel|user)_stack"
    assert all(re.fullmatch(allowed, name) for name in without_rows), without_rows


def is_native(row):
    return "\n  event_id: " in row.type


def test_traceevent(trace):
    summary = nettrace_summary(trace.outputs["nettrace"])
    assert (summary["time_inversions"], summary["undecoded_fields"]) == (0, 0)
    added = r"Universal\.System/.*|Universal\.Events/(cswitch|self_time)|Thread/SetName|traceconv\.Bookkeeping/.*"
    found = {name: count for name, count in summary["by_event"].items() if not re.fullmatch(added, name)}
    rundown, read = "Microsoft-Windows-DotNETRuntimeRundown/", trace.report["by_type"]
    if rundown + "Method/DCStopComplete" not in read:
        # Without a whole rundown, the writer lists the methods that stacks use.
        for name in found.keys() & {rundown + "Method/DCStopVerbose", rundown + "Loader/ModuleDCStop"}:
            assert found[name] >= read.get(name, 0)
            found[name] = read.get(name, 0)
    cpu = found.pop("Universal.Events/cpu", 0)
    main = trace.count("SAMPLE", lambda row: "is_main: true" in row.type and not is_native(row))
    assert cpu == main or main == 0  # Without samples, it is the self time of slices.

    def is_written(row):
        if is_native(row) or row.kind in ("SWITCH", "WAKEUP"):
            return not row.is_derived
        return not (row.kind == "SAMPLE" and "is_main: true" in row.type)

    stops = trace.count("COMPLETE", lambda row: not is_native(row))
    assert sum(found.values()) == trace.count(where=is_written) + stops


SHOWN_AS_SLICES = "INSTANT BEGIN COMPLETE ASYNC_BEGIN ASYNC_INSTANT"


def exits_in_slices(trace, output):
    """The exit of a system call or an interrupt is the end of its entry's slice, or else an instant."""
    exits = Counter()
    for row, count in trace.rows.items():
        name = re.search(r'^  name: "(sys_exit\w*|\w*syscall_exit_\w+|exit_syscall|\w+_exit)"$', row.type, re.M)
        if name and row.kind == "INSTANT":
            exits[name[1]] += count
    if not exits:
        return 0
    (instants,) = perfetto_queries(output, "select name, count(*) as n from slice where dur = 0 group by 1")
    return exits.total() - sum(row["n"] for row in instants if row["name"] in exits)


def is_total(row):
    return "is_aggregate: true" in row.type


def is_in_bytes(row):
    return "  metric_kind: BYTES\n" in row.type


def assert_no_problems(summary, trace):
    """Two are about the source, and docs/formats/perfetto.md lists them. The third must be in our report."""
    allowed = {"flow_no_enclosing_slice", "symbolization_tmp_build_id_not_found"}
    if trace.losses["slices.crossed_async"]:
        allowed.add("misplaced_end_event")
    assert set(summary["problems"]) <= allowed


def repeated_switches(text):
    """Those that only say who enters a CPU, after the switch that has said so already."""
    running, repeated = {}, 0
    for event in re.findall(r"^event \{\n  kind: SWITCH\n(?: .*\n)*", text, re.M):
        cpu, entering = (re.findall(rf" {key}: (\d+)", event) or ["none"] for key in ("cpu", "other_track"))
        repeated += "only_enters: true" in event and running.get(cpu[0]) == entering
        running[cpu[0]] = entering
    return repeated


def test_trace_processor_on_perfetto(trace):
    # A CPU's first switch makes no slice if the source does not say who left; nor does it in the source.
    first_switches = "select value from stats where name = 'compact_sched_switch_skipped'"
    log_lines = "select count(*) as n from android_logs"
    summary, (skipped,), (log,) = perfetto_queries(trace.outputs["perfetto"], "--summary", first_switches, log_lines)
    assert_no_problems(summary, trace)
    assert summary["counter_points"] >= trace.count("COUNTER")
    if trace.is_profile:
        assert summary["slices"] + summary["heap_allocation_rows"] > 0 or trace.count("SAMPLE") == 0
        return
    instants = trace.count("SWITCH WAKEUP", lambda row: row.has_stack) + trace.count(
        "SAMPLE", lambda row: row.has_details
    )
    exits = exits_in_slices(trace, trace.outputs["perfetto"])
    assert summary["slices"] + exits + log["n"] == trace.count(SHOWN_AS_SLICES) + instants
    assert summary["perf_samples"] == trace.count("SAMPLE", lambda row: not is_total(row))
    assert (summary["heap_allocation_rows"] > 0) == (trace.count("SAMPLE", is_total) > 0)
    assert skipped["value"] <= trace.text.count("only_enters: true")
    switches = trace.count("SWITCH") - repeated_switches(trace.text)
    assert summary["sched_slices"] + skipped["value"] == switches + trace.losses["perfetto.switch_gap"]


def test_trace_processor_on_json(trace):
    by_category = "select category, count(*) as n from slice group by 1"
    summary, rows = perfetto_queries(trace.outputs["chrome-json"], "--summary", by_category)
    assert_no_problems(summary, trace)
    assert summary["counter_points"] == trace.count("COUNTER")
    slices = Counter({row["category"]: row["n"] for row in rows})
    instants = 0 if trace.is_profile else trace.count("SAMPLE", lambda row: is_total(row) or is_in_bytes(row))
    assert (slices.pop("sample", 0) > 0) == (trace.count("SAMPLE") > instants)
    assert (slices.pop("schedule", 0) > 0) == (trace.count("SWITCH WAKEUP") > 0)
    if not trace.is_profile:
        instants += trace.count("SAMPLE", lambda row: row.has_details and not is_total(row) and not is_in_bytes(row))
    # Objects and profile chunks get their phases back, which the trace processor ignores.
    ignored = re.findall(rb'^\{"name":.*?,"ph":"[NODP]","pid"', trace.outputs["chrome-json"].read_bytes(), re.M)
    exits = exits_in_slices(trace, trace.outputs["chrome-json"])
    assert slices.total() + len(ignored) + exits == trace.count(SHOWN_AS_SLICES) + instants


def test_firefox_profiler(trace):
    shown = firefox(trace.outputs["firefox"], "--markers")
    markers = sum(marker["category"] != "Thread state" for thread in shown["threads"] for marker in thread["listed"])
    instants = trace.count("SWITCH WAKEUP", lambda row: not row.is_derived)
    instants += 0 if trace.is_profile else trace.count("SAMPLE", lambda row: row.has_details)
    assert markers + exits_in_slices(trace, trace.outputs["perfetto"]) == trace.count(SHOWN_AS_SLICES) + instants
    assert bool(shown["counters"]) == (trace.count("COUNTER") > trace.losses["firefox.non_finite_counter"])


def test_pprof(trace):
    profile = pprof_raw(trace.outputs["pprof"])
    totals = Counter(dict(zip(profile.sample_types, profile.totals)))
    headers = trace.count("ASYNC_BEGIN", lambda row: 'category: "Source"' in row.type)  # clang's, on their thread.
    headers *= "clang_time_trace" in trace.text
    assert totals["slices/count"] + trace.losses["pprof.summary_slice"] == trace.count("BEGIN COMPLETE") + headers
    assert totals["async_slices/count"] == trace.count("ASYNC_BEGIN") - headers
    assert trace.losses["pprof.not_carried"] == trace.count("COUNTER FLOW_START FLOW_STEP FLOW_END")
    if trace.is_profile:
        counted = trace.count("SAMPLE", lambda row: not is_total(row))  # These have a column of counts too.
        assert sum(profile.totals) - counted == sum(map(int, re.findall(r"^  value: (-?\d+)$", trace.text, re.M)))
    else:
        samples = sum(n for name, n in totals.items() if name.endswith("samples/count"))
        if totals["thread_time/nanoseconds"]:  # .NET's thread samples are also counted by their kind.
            samples -= totals["samples/count"]
        assert samples == trace.count("SAMPLE", lambda row: not is_total(row))


def test_folded_and_the_flame_graph_agree(trace):
    stacks = parse_folded(trace.outputs["folded"].read_bytes().decode())
    assert sum(stacks_in(trace.outputs["flamegraph"]).values()) == sum(value for value in stacks.values() if value > 0)
    shown = trace.count() - trace.losses["folded.not_carried"]
    assert stacks or shown == 0


FIRST, *LATER = samples_for(MATRIX)


@pytest.mark.parametrize("sample", [FIRST, *(pytest.param(*c.values, id=c.id, marks=pytest.mark.full) for c in LATER)])
def test_chromium(sample, tmp_path):
    outputs, _ = write_all(sample.path(tmp_path), tmp_path, *sample.options, writers=["folded", "flamegraph"])
    shown = Page("chromium", outputs["flamegraph"]).text("total")
    total = sum(parse_folded(outputs["folded"].read_text()).values())
    number, _, unit = shown.partition(" ")
    scale = {"µs": 1e3, "ms": 1e6, "s": 1e9, "KiB": 2**10, "MiB": 2**20}.get(unit, 1)
    assert float(number.replace(",", "")) == pytest.approx(total / scale, abs=0.005)
