"""Selection, parts and merged timelines, as the real viewers see them."""

import json
from collections import Counter

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert, expected, folded_of, info, run
from made_traces import event, process_name, slice_event, write_json
from oracles import nettrace_folded, nettrace_summary, perfetto_slices, perfetto_sql, perfetto_summary, pprof_raw

FP = TESTDATA / "perf/fp.data"
MONOTONIC = TESTDATA / "perf/buildid-mmap-clock.data"


def spans(path):
    """(name, start, duration) of each slice, in microseconds."""
    return sorted((s["name"], s["start_ns"] / 1000, s["dur_ns"] / 1000) for s in perfetto_slices(path))


@pytest.fixture
def timeline(tmp_path):
    events = [
        slice_event("whole", 1000, 100),
        slice_event("early", 1005, 5),
        event("B", "paired", 1020),
        event("b", "request", 1025, id="0x1"),
        slice_event("inside", 1040, 10),
        slice_event("other", 1045, 30, pid=2, tid=7),
        {"ph": "E", "ts": 1080, "pid": 1, "tid": 1},
        event("e", "request", 1085, tid=2, id="0x1"),
        slice_event("late", 1090, 5),
        process_name(1, "server"),
        process_name(2, "client"),
    ]
    return write_json(tmp_path / "timeline.json", events)


@pytest.mark.parametrize("extension", ["json", "pftrace"])
def test_a_window_clips_the_slices_that_cross_it(tmp_path, timeline, extension):
    output = tmp_path / f"cut.{extension}"
    report = convert(timeline, output, "--start", "30us", "--end", "0.06ms").report
    assert spans(output) == [
        ("inside", 1040, 10),
        ("other", 1045, 15),
        ("paired", 1030, 30),
        ("request", 1030, 30),
        ("whole", 1030, 30),
    ]
    assert (report["events"], report["filtered"]) == (11, 7)
    assert {"name": "client"} in perfetto_sql(output, "select name from process")


def test_a_window_after_the_last_start_still_gets_the_long_slice(tmp_path, timeline):
    convert(timeline, tmp_path / "cut.json", "--start", "97us", "--rebase")
    assert spans(tmp_path / "cut.json") == [("whole", 0, 3)]


@pytest.mark.parametrize(
    ("args", "names"),
    [
        (["--pid", "2"], ["other"]),
        (["--process", "client"], ["other"]),
        (["--tid", "7,9"], ["other"]),
        (["--event", "paired", "--event", "late"], ["late", "paired"]),
        (["--tid", "1", "--event", "request"], ["request"]),
    ],
)
def test_selection_keeps_both_ends_of_a_slice(tmp_path, timeline, args, names):
    convert(timeline, tmp_path / "out.json", *args)
    found = spans(tmp_path / "out.json")
    assert [name for name, _, _ in found] == names
    assert all(duration > 0 for _, _, duration in found)


def test_a_selection_of_nothing_is_refused(tmp_path, timeline):
    assert "the selection leaves none" in convert(timeline, tmp_path / "out.json", "--pid", "9", code=1).stderr


def test_a_cut_recording_keeps_its_names_in_traceevent(tmp_path):
    whole = convert(FP, tmp_path / "whole.nettrace", *PERF_SYMBOLS).report
    middle = f"{(whole['end_ns'] - whole['start_ns']) // 2}ns"
    stacks = Counter()
    for name, args in [("first", ["--end", middle]), ("second", ["--start", middle])]:
        report = convert(FP, tmp_path / f"{name}.nettrace", *PERF_SYMBOLS, *args).report
        half = nettrace_folded(tmp_path / f"{name}.nettrace")
        assert 0 < sum(half.values()) == report["events"] - report["filtered"]
        stacks.update(half)
    assert stacks == nettrace_folded(tmp_path / "whole.nettrace")


def test_parts_by_time_divide_each_slice(tmp_path, timeline):
    report = convert(timeline, tmp_path / "part.json", "--split-every", "40us").report
    assert [output["path"] for output in report["outputs"]] == [str(tmp_path / f"part.000{i}.json") for i in range(3)]
    durations = Counter()
    for number, output in enumerate(report["outputs"]):
        for name, start, duration in spans(output["path"]):
            assert 1000 + 40 * number <= start <= start + duration <= 1040 + 40 * number
            durations[name] += duration
    assert durations == {name: duration for name, _, duration in spans(timeline)}


def test_a_long_silence_makes_no_parts(tmp_path):
    source = write_json(tmp_path / "in.json", [slice_event("a", 0, 1), slice_event("b", 10**15, 1)])
    assert len(convert(source, tmp_path / "part.json", "--split-every", "1ms").report["outputs"]) == 2


SAMPLES_IN = {
    "nettrace": lambda path: sum(nettrace_folded(path).values()),
    "pftrace": lambda path: perfetto_summary(path)["perf_samples"],
    "pb.gz": lambda path: pprof_raw(path).totals[0],
}


@pytest.mark.parametrize("extension", SAMPLES_IN)
def test_parts_by_size_fit_and_hold_each_sample_once(tmp_path, extension):
    whole = convert(FP, tmp_path / f"whole.{extension}", *PERF_SYMBOLS).report["outputs"][0]["bytes"]
    limit = whole * 2 // 3
    parts = convert(FP, tmp_path / f"p.{extension}", *PERF_SYMBOLS, "--split-size", limit).report["outputs"]
    assert parts[1]["path"] == str(tmp_path / f"p.0001.{extension}")
    assert all(part["bytes"] <= limit for part in parts)
    assert sum(SAMPLES_IN[extension](part["path"]) for part in parts) == expected(FP)["samples"]


def test_the_parts_of_a_recording_add_up_to_its_stacks(tmp_path):
    parts = convert(FP, tmp_path / "p.nettrace", *PERF_SYMBOLS, "--split-every", "100ms").report["outputs"]
    assert len(parts) > 2
    assert sum((Counter(folded_of(part["path"])) for part in parts), Counter()) == folded_of(FP, *PERF_SYMBOLS)


def first_sample(path):
    """Its pid, tid and time in nanoseconds."""
    events = json.loads(run(path, "--to", "json", "-o", "-", "--no-symbols").stdout)["traceEvents"]
    first = next(e for e in events if e["ph"] == "X")
    return first["pid"], first["tid"], round(first["ts"] * 1000)


def test_a_recording_and_its_programs_trace_share_a_process_and_a_clock(tmp_path):
    pid, tid, time_ns = first_sample(MONOTONIC)
    start = time_ns // 1000 + 1
    clock = {"clock-domain": "LINUX_CLOCK_MONOTONIC"}
    own = write_json(tmp_path / "own.json", [slice_event("work", start, 500, pid, tid)], metadata=clock)
    result = convert([MONOTONIC, own], tmp_path / "both.pftrace", "-o", tmp_path / "both.nettrace", *PERF_SYMBOLS)
    assert not [loss for loss in result.losses if loss.startswith("merge.")]
    work = {"name": "work", "pid": pid, "tid": tid, "start_ns": start * 1000, "dur_ns": 500_000}
    assert perfetto_slices(tmp_path / "both.pftrace") == [work]
    assert perfetto_summary(tmp_path / "both.pftrace")["perf_samples"] == expected(MONOTONIC)["samples"]
    assert (
        nettrace_summary(tmp_path / "both.nettrace")["by_event"]["Universal.Events/cpu"]
        == expected(MONOTONIC)["samples"]
    )


def test_wall_clocks_are_aligned(tmp_path):
    first = write_json(tmp_path / "a.json", [slice_event("a", 10, 5)], beginningOfTime=1_700_000_000_000_000)
    second = write_json(tmp_path / "b.json", [slice_event("b", 10, 5)], beginningOfTime=1_700_000_000_000_300)
    assert "merge.unrelated_clocks" not in convert([first, second], tmp_path / "both.json").losses
    assert spans(tmp_path / "both.json") == [("a", 10, 5), ("b", 310, 5)]


def test_unrelated_clocks_get_a_warning_with_the_remedy(tmp_path):
    own = write_json(tmp_path / "own.json", [slice_event("work", 10, 5)])
    result = convert([FP, own], tmp_path / "both.pftrace")
    assert "perf record -k mono" in result.stderr
    assert "--offset" in result.stderr
    start_ns = info(FP)["start_ns"]
    shifted = convert([FP, own], tmp_path / "both.pftrace", "--offset", f"1={start_ns}ns")
    assert "merge.unrelated_clocks" not in shifted.losses
    assert perfetto_slices(tmp_path / "both.pftrace")[0]["start_ns"] == start_ns + 10_000


@pytest.mark.parametrize(("args", "processes"), [([], 2), (["--same-machine"], 1)])
@pytest.mark.parametrize("extension", ["json", "pftrace"])
def test_one_pid_from_two_machines_stays_two_processes(tmp_path, extension, args, processes):
    inputs = [write_json(tmp_path / f"{name}.json", [slice_event(name, 0, 10, 42, 42)]) for name in "ab"]
    convert(inputs, tmp_path / f"both.{extension}", "--pid", "42", *args)
    found = perfetto_slices(tmp_path / f"both.{extension}")
    assert [s["dur_ns"] for s in found] == [10_000, 10_000]
    assert len({s["pid"] for s in found}) == processes


def test_recordings_from_two_hosts_keep_their_stacks(tmp_path):
    data = FP.read_bytes()
    host = b"\x40\0\0\0"  # The first string feature of the header is the host name, in 64 bytes.
    at = data.index(host, int.from_bytes(data[40:48], "little") + int.from_bytes(data[48:56], "little") + 400)
    other = tmp_path / "other.data"
    other.write_bytes(data[: at + 4] + b"elsewhere\0" + data[at + 14 :])
    convert(FP, tmp_path / "one.nettrace", *PERF_SYMBOLS)
    assert "merge.renumbered" in convert([FP, other], tmp_path / "two.nettrace", *PERF_SYMBOLS).losses
    alone = nettrace_folded(tmp_path / "one.nettrace")
    assert nettrace_folded(tmp_path / "two.nettrace") == {stack: 2 * count for stack, count in alone.items()}
