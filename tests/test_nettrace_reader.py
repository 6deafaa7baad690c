"""Reads what the .NET runtime writes, and compares with TraceEvent."""

import json
import re
import shutil
import zipfile
from collections import Counter

import pytest

from harness import ROOT, TESTDATA, convert, corpus_files, expected, info, parse_folded, run, run_program
from made_traces import slice_event, write_json
from oracles import nettrace_events, nettrace_folded, nettrace_summary, pprof_top

RECORDING = TESTDATA / "nettrace/recorded-activities.nettrace"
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
    """Without the process, and with "?" for a frame that has no name."""
    stacks = Counter()
    for stack, count in parse_folded(run(source, "-o", "-", "--to", "folded", *options, **how).text).items():
        stacks[stack.partition(";")[2].replace("[unknown]", "?")] += count
    return stacks


def all_our_samples(source, **how):
    return our_stacks(source, "--event", SAMPLES, **how)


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
    shutil.copy(TESTDATA / "nettrace/workload.cs", folder)
    shutil.copy(ROOT / "bench/dotnet_server/server.csproj", folder / "workload.csproj")
    quiet = {"DOTNET_CLI_TELEMETRY_OPTOUT": 1, "DOTNET_NOLOGO": 1}
    run_program("dotnet", "build", folder, "-c", "Release", "-o", folder / "out", "--disable-build-servers", env=quiet)

    def record(name, providers, *arguments, **settings):
        settings |= {"OutputPath": folder / name, "Config": ",".join(providers)}
        env = {"DOTNET_EnableEventPipe": 1} | {f"DOTNET_EventPipe{key}": value for key, value in settings.items()}
        run_program("dotnet", folder / "out/workload.dll", *arguments, env=env)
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
    assert all_our_samples("-", stdin=RECORDING.read_bytes()) == their_stacks(RECORDING)


def test_a_cpu_profile_does_not_count_sleep():
    running = our_stacks(RECORDING)
    assert 0 < running.total() < all_our_samples(RECORDING).total() / 2
    assert not any("WaitNative" in stack for stack in running)


def test_a_threads_samples_are_one_timeline_that_lasts_as_long_as_they_weigh():
    slices = [event for event in json_events(RECORDING) if event.get("cat") == "sample"]
    (main,) = (event for event in slices if event["name"].startswith("Workload.Main("))
    assert any(event["name"] == "[waiting]" and event["tid"] == main["tid"] for event in slices)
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
    assert their_stacks(output, "--event", SAMPLES) == all_our_samples(output) == all_our_samples(RECORDING)
    assert their_stacks(output) == our_stacks(output) == our_stacks(RECORDING)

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
    assert all_our_samples(source) == wanted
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
