"""Reads what the .NET runtime writes, and compares with TraceEvent."""

import json
import re
import zipfile
from collections import Counter

import pytest

from dotnet_workload import MARKER, build_workload, event_pipe
from harness import TESTDATA, convert, corpus_files, expected, info, parse_folded, run, run_program
from made_traces import slice_event, write_json
from oracles import (
    nettrace_events,
    nettrace_folded,
    nettrace_summary,
    perfetto_slices,
    perfetto_sql,
    pprof_top,
    speedscope,
)

RECORDING = TESTDATA / "nettrace/recorded-activities.nettrace"
NATIVE_CPU = TESTDATA / "nettrace/native-cpu.nettrace"
SAMPLES = "Microsoft-DotNETCore-SampleProfiler/Thread/Sample"
PROVIDERS = (
    "Microsoft-DotNETCore-SampleProfiler:0:5",
    "Microsoft-Windows-DotNETRuntime:0x10019:5",
    "Demo-Shop:0xFFFF:5",
    "System.Threading.Tasks.TplEventSource:0x80:5",
)


def unpacked(path, tmp_path):
    if path.suffix != ".zip":
        return path
    with zipfile.ZipFile(path) as archive:
        return archive.extract(expected(path)["zip_member"], tmp_path)


def our_stacks(source, *options, **how):
    """Without the process and the marker, and with "?" for a frame that has no name."""
    stacks = Counter()
    for stack, count in parse_folded(run(source, "-o", "-", "--to", "folded", *options, **how).text).items():
        stacks[stack.removesuffix(f";{MARKER}").partition(";")[2].replace("[unknown]", "?") or "?"] += count
    return stacks


def their_stacks(source, *options):
    stacks = Counter()
    for stack, count in nettrace_folded(source, *options).items():
        stacks[re.sub(r"(^|;)[^;!]*!", r"\1", stack).replace("[no stack]", "?")] += count
    return stacks


def json_events(source):
    return json.loads(run(source, "-o", "-", "--to", "json").stdout)["traceEvents"]


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """Runs testdata's workload under EventPipe, and returns the trace."""
    folder = tmp_path_factory.mktemp("workload")
    program = build_workload(folder)

    def record(name, providers, *arguments, **settings):
        run_program("dotnet", program, *arguments, env=event_pipe(folder / name, providers, **settings))
        return folder / name

    return record


def test_a_fresh_recording_shows_its_hot_method_and_its_activities(record, tmp_path):
    trace = record("orders.nettrace", PROVIDERS)
    convert(trace, tmp_path / "out.pprof")
    running = pprof_top(tmp_path / "out.pprof", "-sample_index=cpu", "-unit=ns")
    waiting = pprof_top(tmp_path / "out.pprof", "-sample_index=waiting", "-unit=ns")
    assert any(name.startswith("Workload.Spin") and total > 0 for name, (_, total) in running.items())
    assert any("Wait" in name and total > 0 for name, (_, total) in waiting.items())
    phases = Counter((event["name"], event["ph"]) for event in json_events(trace) if event["name"] in ("Order", "Pay"))
    assert phases == {("Order", "b"): 3, ("Order", "e"): 3, ("Pay", "b"): 3, ("Pay", "e"): 3}


def test_lost_events_are_counted_as_traceevent_does(record):
    trace = record("flood.nettrace", ["Demo-Shop:0xFFFF:5"], "flood", CircularMB=1, Rundown=0)
    report, summary = info(trace), nettrace_summary(trace)
    lost = {loss["id"]: loss["count"] for loss in report["losses"]}["nettrace.recorder_lost"]
    assert (report["events"], lost) == (summary["events"], summary["lost_events"])


def test_counts_and_stacks_equal_traceevents_also_from_a_pipe():
    assert info(RECORDING)["by_type"] == nettrace_summary(RECORDING)["by_event"]
    assert our_stacks("-", stdin=RECORDING.read_bytes()) == their_stacks(RECORDING)


def test_work_in_native_code_is_in_every_default_profile(tmp_path):
    theirs = their_stacks(NATIVE_CPU)
    pack = sum(count for stack, count in theirs.items() if "Shop.Pack(" in stack)
    outside = sum(
        event["payload"]["Type"] in (1, "External")
        for event in nettrace_events(NATIVE_CPU)
        if event["name"] == "Thread/Sample"
    )
    assert (pack, our_stacks(NATIVE_CPU, "--strict")) == (531, theirs)
    outputs = {kind: tmp_path / f"out.{kind}" for kind in ("folded", "pprof", "json", "pftrace", "html")}
    run(NATIVE_CPU, "--strict", *(word for path in outputs.values() for word in ("-o", path)))

    assert "Shop.Pack(" in outputs["html"].read_text()
    for shown in speedscope(outputs["folded"], outputs["pprof"], outputs["json"]):
        (in_pack,) = (value for name, value in shown["inclusive"].items() if name.startswith("Shop.Pack("))
        assert in_pack / shown["total"] == pytest.approx(pack / theirs.total(), abs=0.05)
        assert shown["self"][MARKER] / shown["total"] == pytest.approx(outside / theirs.total(), abs=0.05)
    top = pprof_top(outputs["pprof"], "-unit=ns")
    assert top[MARKER][0] * theirs.total() == sum(flat for flat, _ in top.values()) * outside
    managed = pprof_top(outputs["pprof"], "-sample_index=cpu_samples")
    assert sum(flat for flat, _ in managed.values()) == theirs.total() - outside
    leaves = f"""select count(*) as samples, sum(f.name = '{MARKER}') as marked, count(distinct perf_session_id) as sets
        from perf_sample s join stack_profile_callsite c on s.callsite_id = c.id
        join stack_profile_frame f on c.frame_id = f.id"""
    assert perfetto_sql(outputs["pftrace"], leaves, "v55") == [
        {"samples": theirs.total(), "marked": outside, "sets": 1}
    ]


def test_the_marker_is_not_written_to_nettrace_but_comes_back(tmp_path):
    output = tmp_path / "out.nettrace"
    convert(NATIVE_CPU, output)
    assert their_stacks(output, "--event", SAMPLES) == their_stacks(NATIVE_CPU)
    before, after = (run(path, "-o", "-", "--to", "folded").text for path in (NATIVE_CPU, output))
    assert before == after
    assert f";{MARKER} 531\n" in after


def test_the_rundown_is_shown_only_on_request():
    source = TESTDATA / "nettrace/rundown-outnumbers.nettrace"
    assert our_stacks(source, "--strict") == their_stacks(source, "--event", "Demo-Shop/Sale")
    name = "Microsoft-Windows-DotNETRuntimeRundown/Method/DCStopVerbose"
    assert our_stacks(source, "--event", name).total() == nettrace_summary(source)["by_event"][name]


def test_a_stop_on_another_thread_ends_its_activity(tmp_path):
    convert(TESTDATA / "nettrace/stop-on-another-thread.nettrace", tmp_path / "out.pftrace")
    slices = perfetto_slices(tmp_path / "out.pftrace")
    assert [row["dur_ns"] for row in slices if row["name"] == "Order"] == [51_681_536]


def test_stops_without_activity_ids_find_their_starts_by_the_first_field(record, tmp_path):
    trace = record("overlap.nettrace", ["Demo-Shop:0xFFFF:5"], "overlap", Rundown=0)
    times = {(e["name"], e["payload"]["id"]): e["ticks"] for e in nettrace_events(trace) if "Order" in e["name"]}
    convert(trace, tmp_path / "out.pftrace")
    lengths = [row["dur_ns"] for row in perfetto_slices(tmp_path / "out.pftrace") if row["name"] == "Order"]
    assert lengths == [times["Order/Stop", id] - times["Order/Start", id] for id in (1, 2, 3)]


def test_event_counters_are_counters_also_after_a_rewrite(tmp_path):
    source = TESTDATA / "nettrace/event-counters.nettrace"
    run(source, "-o", tmp_path / "again.nettrace", "-o", tmp_path / "out.pprof", "--strict")
    assert nettrace_summary(tmp_path / "again.nettrace")["by_event"]["Demo-Shop/EventCounters"] == 3
    for path in (source, tmp_path / "again.nettrace"):
        convert(path, tmp_path / "out.pftrace")
        query = "select name, value from counter join counter_track t on track_id = t.id order by ts"
        points = [(row["name"], row["value"]) for row in perfetto_sql(tmp_path / "out.pftrace", query)]
        assert points == [("queue-depth", 10), ("queue-depth", 20), ("queue-depth", 30)]


def test_managed_time_and_the_rest_can_be_chosen_apart():
    running = our_stacks(RECORDING, "--event", "managed")
    assert running + our_stacks(RECORDING, "--event", "waiting") == their_stacks(RECORDING)
    assert our_stacks(RECORDING, "--weight", "off-cpu").keys() == our_stacks(RECORDING, "--event", "waiting").keys()
    assert 0 < running.total() < our_stacks(RECORDING).total() / 2
    assert not any("WaitNative" in stack for stack in running)


def test_a_threads_samples_are_one_timeline_that_lasts_as_long_as_they_weigh():
    slices = [event for event in json_events(RECORDING) if event.get("cat") == "sample"]
    (main,) = (event for event in slices if event["name"].startswith("Workload.Main("))
    assert any(event["name"] == MARKER and event["tid"] == main["tid"] for event in slices)
    weights = our_stacks(RECORDING, "--event", SAMPLES, "--weight", "period")
    weight_ns = sum(weight for stack, weight in weights.items() if stack.startswith("Workload.Main("))
    assert weight_ns == pytest.approx(main["dur"] * 1000, rel=0.02)


def test_fields_spans_and_runtime_slices():
    events = json_events(RECORDING)
    args = {event["name"]: event.get("args") for event in reversed(events)}
    assert {"flag": True, "small": 200, "real": 1.5, "big": str(2**64 - 1)}.items() <= args["Kinds"].items()
    assert args["Kinds"]["key"] == "00112233-4455-6677-8899-aabbccddeeff"
    assert args["Kinds"]["when"].startswith("2020-01-02T03:04:05")
    assert args["Flag"] == {"On": True, "After": 7}
    assert {"id": 1, "item": 'café "1"'}.items() <= args["Order"].items()
    phases = Counter((event["name"], event["ph"]) for event in events)
    assert [phases[name, phase] for name in ("order", "pay", "GC") for phase in "be"] == [3, 3, 3, 3, 1, 1]
    assert (phases["Suspension", "X"], phases["JIT Workload.Main", "X"]) == (567, 1)


def test_allocation_ticks_are_a_profile_in_bytes_by_type(tmp_path):
    convert(RECORDING, tmp_path / "out.pprof")
    top = pprof_top(tmp_path / "out.pprof", "-sample_index=alloc_space", "-unit=B")
    ticks = [event for event in nettrace_events(RECORDING) if event["name"] == "GC/AllocationTick"]
    wanted = Counter()
    for tick in ticks:
        wanted[tick["payload"]["TypeName"]] += tick["payload"]["AllocationAmount64"]
    assert {name: flat for name, (flat, _) in top.items() if flat} == wanted


def test_rewritten_as_version_6_it_keeps_its_events_and_managed_stacks(tmp_path):
    output = tmp_path / "out.nettrace"
    convert(RECORDING, output)
    assert their_stacks(output, "--event", SAMPLES) == our_stacks(output) == our_stacks(RECORDING)
    assert our_stacks(output, "--event", "managed") == our_stacks(RECORDING, "--event", "managed")

    def decoded(path):
        keys = ("ticks", "tid", "provider", "name", "payload", "activity_id", "related_activity_id")
        events = (event for event in nettrace_events(path) if not event["provider"].startswith("Universal."))
        # TraceEvent misreads Flag in the original.
        return sorted(json.dumps([event[key] for key in keys]) for event in events if event["name"] != "Flag")

    assert decoded(output) == decoded(RECORDING)


def test_a_killed_process_leaves_whole_events_without_names(tmp_path):
    result = convert("-", tmp_path / "out.json", stdin=RECORDING.read_bytes()[:100_000], code=3)
    assert 0 < result.report["events"] < info(RECORDING)["events"]
    assert {"nettrace.cut_short", "nettrace.no_rundown"} <= result.losses.keys()


def test_reading_resumes_after_a_hole(tmp_path):
    data = bytearray(RECORDING.read_bytes())
    hole = data.rindex(b"EventBlock", 0, len(data) - 150_000) - 15
    data[hole : hole + 64] = bytes(64)
    result = convert("-", tmp_path / "out.json", stdin=bytes(data), code=3)
    (damage,) = (loss for loss in result.report["losses"] if loss["id"] == "nettrace.damaged_block")
    assert damage["first_offset"] == hole
    assert result.report["by_type"]["Microsoft-Windows-DotNETRuntimeRundown/Method/DCStopComplete"] == 1


@pytest.mark.parametrize("path", corpus_files("nettrace"))
def test_corpus_counts_equal_traceevents(path, tmp_path):
    report, wanted = info(unpacked(path, tmp_path)), expected(path)
    assert report["by_type"] == wanted["by_event"]
    assert sum(loss["count"] for loss in report["losses"] if "recorder_lost" in loss["id"]) == wanted["lost_events"]


@pytest.mark.full
@pytest.mark.parametrize("path", corpus_files("nettrace", keep=lambda path: expected(path)["samples"]))
def test_corpus_stacks_equal_traceevents_also_as_version_6(path, tmp_path):
    source = unpacked(path, tmp_path)
    wanted = their_stacks(source)
    assert our_stacks(source) == wanted
    convert(source, tmp_path / "out.nettrace")
    assert their_stacks(tmp_path / "out.nettrace", "--event", SAMPLES) == wanted


def test_samples_that_come_long_after_the_slices_keep_self_time_apart(tmp_path):
    slices = write_json(tmp_path / "slices.json", [slice_event(f"s{i % 999}", i, 1) for i in range(30_000)])
    first, second = tmp_path / "first.nettrace", tmp_path / "second.nettrace"
    convert([slices, TESTDATA / "perf/fp.data"], first, "--no-symbols")
    convert(first, second, "--threads", 1)
    assert b"Universal.Events\x03\x09self_time" in second.read_bytes()


def test_an_instant_on_a_counters_thread_is_reported_as_damage(tmp_path):
    result = convert(TESTDATA / "fuzz/nettrace/instant-on-counter-track", tmp_path / "out.tcir", code=3)
    assert result.losses["nettrace.on_counter_track"] == 1
    assert convert(tmp_path / "out.tcir", tmp_path / "out.json").report["events"] == 9
