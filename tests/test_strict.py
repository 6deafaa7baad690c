"""A note means that nothing is lost, so --strict passes on healthy recordings and fails when something is gone."""

import json
import struct
import zlib

import pytest

import perf_files
from every_format import corpus_cases, loss_counts, options_for, write_all
from harness import TESTDATA, convert, expected, info, needs_root
from made_traces import event, slice_event, write_json
from oracles import PERFETTO_ENGINES, perfetto_sql

CHROMIUM = TESTDATA / "perfetto/rec-chromium-156.pftrace.gz"
TIMELINES = ("chrome-json", "perfetto", "nettrace", "ir")
# A profile has no counters or flows, and folded stacks and flame graphs show one event.
PROFILES = {"pprof": {"not_carried"}, "folded": {"not_carried", "other_event"}}
PROFILES["speedscope"] = PROFILES["flamegraph"] = PROFILES["table"] = PROFILES["folded"]

CPU_ALONE = "fp pipe zstd pipe-zstd threads big-endian buildid-mmap-clock flat-period node jitdump".split()
HEALTHY = [
    *(TESTDATA / f"perf/{name}.data" for name in (*CPU_ALONE, "switch-events", "tracepoints", "two-events")),
    *sorted(TESTDATA.glob("nettrace/*.nettrace*")),
    TESTDATA / "chrome-json/rec-chromium-156.json.gz",
    TESTDATA / "chrome-json/rec-node-20.json",
    TESTDATA / "firefox/rec-samply.json.gz",
    TESTDATA / "v8/rec-node-26.heapprofile",
    *sorted(TESTDATA.glob("speedscope/rec-*")),
]
PUBLIC = [
    *corpus_cases("nettrace", "bench-*.nettrace", "managed-samples.nettrace", "net5-arrays.nettrace", "tizen-*"),
    *corpus_cases("chrome-json", "chrome-thread-time.json.gz", "devtools-116.json", "pytorch-*", "clang-*"),
    *corpus_cases("perf", "public/linux-perf-data/sleep*", "public/quipper/perf.data.callgraph-3.8"),
]


def severities(report):
    return {loss["id"]: loss["severity"] for loss in report["losses"]}


@pytest.mark.parametrize("source", [*(pytest.param(path, id=path.name) for path in HEALTHY), *PUBLIC])
def test_a_healthy_recording_loses_only_what_the_output_has_no_place_for(source, tmp_path):
    options = options_for(source) if TESTDATA in source.parents else ("--no-symbols",)
    write_all(source, tmp_path, *options, "--strict", writers=TIMELINES)
    _, report = write_all(source, tmp_path, *options, writers=["firefox"])
    lost = {name for name, severity in severities(report).items() if severity != "note"}
    assert lost <= (set() if source.stem in CPU_ALONE else {"firefox.not_carried", "firefox.flow"})
    _, report = write_all(source, tmp_path, *options, writers=PROFILES)
    lost = {name for name, severity in severities(report).items() if severity != "note"}
    assert lost <= {f"{writer}.{name}" for writer in PROFILES for name in PROFILES[writer]}
    assert not lost or source.stem not in CPU_ALONE


def test_chromes_own_format_passes(tmp_path):
    _, report = write_all(CHROMIUM, tmp_path, "--strict", writers=["perfetto", "ir"])
    assert loss_counts(report)["slices.stray_end"] == 10
    assert severities(convert(CHROMIUM, tmp_path / "out.pprof").report)["pprof.unmatched_end"] == "note"


def test_v8s_samples_are_read_from_a_perfetto_trace(tmp_path):
    query = "select count(*) as n, min(ts) as first, max(ts) as last, count(distinct utid) as threads from {}"
    convert(CHROMIUM, output := tmp_path / "out.pftrace", "--reencode")
    wanted = perfetto_sql(CHROMIUM, query.format("cpu_profile_stack_sample"), engine="v55")
    assert wanted[0]["n"] > 0
    assert perfetto_sql(output, query.format("perf_sample"), engine="v55") == wanted
    # They are of the thread that was sampled, as in DevTools. The trace processor has them on the profiler's thread.
    threads = perfetto_sql(output, "select distinct name from perf_sample join thread using (utid)")
    assert threads == [{"name": "CrRendererMain"}]


@pytest.mark.parametrize("more", [{}, {"tts": 5, "name": "draw"}, {"tts": 5, "args": {"result": 1}}])
@pytest.mark.parametrize("extension", ["json", "pprof"])
def test_any_other_end_without_a_begin_is_a_loss(more, extension, tmp_path):
    events = [event("E", "", 1, tts=1), slice_event("work", 2, 3), event("E", "", 9) | more]
    output = tmp_path / f"out.{extension}"
    convert(write_json(tmp_path / "in.json", events[:2]), tmp_path / "chrome.json", "--strict")
    assert "never began" in convert(write_json(tmp_path / "in.json", events), output, "--strict", code=1).stderr


def page_faults(path, addresses):
    kinds = perf_files.BASIC | perf_files.ADDR
    samples = [
        perf_files.record(
            9, struct.pack("<QiiQQQQQ", 0x1000, 1, 1, 1000 * time, address, 7, 1, 0x1000), perf_files.USER
        )
        for time, address in enumerate(addresses, 1)
    ]
    path.write_bytes(perf_files.pipe(*samples, attrs=[perf_files.attr(config=2, sample_type=kinds)]))
    return path


def test_the_fields_and_weights_of_samples_are_in_json(tmp_path):
    convert(page_faults(tmp_path / "in.data", [0x5000, 0, 0x6000]), output := tmp_path / "out.json", "--strict")
    instants = [each["args"] for each in json.loads(output.read_text())["traceEvents"] if each["ph"] == "i"]
    assert [args["addr"] for args in instants] == ["0x5000", "0x6000"]
    assert all(7 in args.values() for args in instants)


@pytest.mark.parametrize("engine", PERFETTO_ENGINES)
def test_the_fields_and_weights_of_samples_are_in_perfetto(engine, tmp_path):
    convert(page_faults(tmp_path / "in.data", [0x5000, 0, 0x6000]), output := tmp_path / "out.pftrace", "--strict")
    query = (
        "select int_value as n from slice join args using (arg_set_id) where key glob 'debug.*' and n order by ts, n"
    )
    assert [row["n"] for row in perfetto_sql(output, query, engine=engine)] == [7, 0x5000, 7, 0x6000]
    assert perfetto_sql(output, "select count(*) as n from perf_sample", engine=engine) == [{"n": 3}]


def test_the_blank_fields_of_a_dwarf_recording_make_no_instants(tmp_path):
    source = TESTDATA / "perf/dwarf.data"
    outputs, report = write_all(source, tmp_path, "--no-symbols", writers=["chrome-json", "perfetto"])
    assert b'"ph":"i"' not in outputs["chrome-json"].read_bytes()
    assert info(outputs["perfetto"])["events"] == expected(source)["events"]["cpu-clock"]["samples"]
    assert "perfetto.sample_details" not in loss_counts(report)


@pytest.mark.parametrize("extension, loss", [("json", "chrome_json"), ("pftrace", "perfetto")])
def test_an_invented_timeline_loses_a_profiles_labels(extension, loss, tmp_path):
    convert(page_faults(tmp_path / "in.data", [0]), labelled := tmp_path / "in.pprof")
    assert f"{loss}.sample_details" in convert(labelled, tmp_path / f"out.{extension}", "--strict", code=1).stderr
    convert(TESTDATA / "folded/made.folded", tmp_path / f"out.{extension}", "--strict")


TEXT = b"# tracer: nop\na-1 [000] .... 1.000000: e: x=1\n"
LOSSES = {
    "ftrace.overwritten": (TEXT.replace(b"\n", b"\n# entries-in-buffer/entries-written: 1/9   #P:1\n", 1), "json"),
    "ftrace.trailing_bytes": (b"TRACE:\n" + zlib.compress(TEXT) + b"more", "json"),
    "folded.altered_name": (json.dumps([slice_event("a;b", 1, 1)]).encode(), "folded"),
    "perfetto.rounded_cpu_time": (json.dumps([slice_event("a", 1, 2, tts=1, tdur=1.5)]).encode(), "pftrace"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_what_is_lost_fails(loss, tmp_path):
    data, extension = LOSSES[loss]
    assert loss in convert("-", tmp_path / f"out.{extension}", "--strict", stdin=data, code=1).stderr


@needs_root
def test_the_kernel_of_another_machine_only_lacks_names(tmp_path):
    result = convert(TESTDATA / "perf/fp.data", tmp_path / "out.folded", "--symfs", TESTDATA / "perf/symfs", "--strict")
    assert "symbols.mismatch" not in result.losses


def test_the_arrows_that_json_lacks_are_counted(tmp_path):
    result = convert(CHROMIUM, tmp_path / "out.json")
    assert [name for name, severity in severities(result.report).items() if severity != "note"] == [
        "chrome_json.async_flow"
    ]
    async_ends = """select count(distinct slice.id) as n from flow join slice on slice.id in (slice_in, slice_out)
                    where track_id not in (select id from thread_track)"""
    assert 0 < perfetto_sql(CHROMIUM, async_ends)[0]["n"] <= result.losses["chrome_json.async_flow"]
