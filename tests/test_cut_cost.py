"""A cut drops events before they are sorted. It spills none of them, and its result is that of a cut after the sort."""

import json
import random

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert, run
from ir_files import write_ir
from made_traces import event, slice_event
from random_traces import random_trace
from test_determinism import large_ftrace_text, large_json, large_perf, large_trace_dat

# An offset is known only after reading, so even one of 0 leaves all events to the sorter.
AFTER_THE_SORT = ("--offset", "0=0s")


def check_cut(source, tmp_path, *flags, early=(), stdin=None):
    """The .tcir has all that any output could show."""
    late = convert(source, tmp_path / "late.tcir", *flags, *AFTER_THE_SORT, "--allow-empty")
    how = {"stdin": source.read_bytes()} if stdin else {}
    sifted = convert("-" if stdin else source, tmp_path / "sifted.tcir", *flags, *early, "--allow-empty", **how)
    assert (tmp_path / "sifted.tcir").read_bytes() == (tmp_path / "late.tcir").read_bytes()
    for key in "events", "by_type", "filtered", "start_ns", "end_ns":
        assert sifted.report[key] == late.report[key], key
    return sifted.report


def middle_of(source, tmp_path, first=0.5, last=0.51):
    report = convert(source, tmp_path / "whole.tcir").report
    span = report["end_ns"] - report["start_ns"]
    return "--start", f"{int(span * first)}ns", "--end", f"{int(span * last) + 1}ns"


def json_of(events):
    return json.dumps(events).encode()


def pairs(count, start=0, phases="BE", **more):
    return [
        event(phase, "work", start + 10 * n + step, args={"n": n}, **more)
        for n in range(count)
        for step, phase in enumerate(phases)
    ]


def begins_and_ends():
    requests = [event(phase, "get", 10 * n + 5 * step, id=n) for n in range(20_000) for step, phase in enumerate("be")]
    counts = [event("C", "depth", 10 * n, args={"value": n}) for n in range(20_000)]
    return json_of([event("B", "main", 0), *pairs(60_000), event("E", "main", 10**6), *requests, *counts])


@pytest.mark.parametrize("make", [begins_and_ends, large_json, large_perf, large_trace_dat, large_ftrace_text])
def test_a_small_cut_needs_no_temporary_file(make, tmp_path):
    source = tmp_path / "large"
    source.write_bytes(make())
    cramped = ("--memory", "32M", "--temp-dir", tmp_path / "no-folder")
    assert "no-folder" in run(source, "-o", tmp_path / "whole.tcir", *cramped, code=4).stderr
    report = check_cut(source, tmp_path, *middle_of(source, tmp_path), early=cramped)
    assert 0.9 * report["events"] < report["filtered"] < report["events"]


LATE = {
    "the first event": [slice_event("early", -40_000, 1, tid=2)],
    "a begin inside a pair": [event("B", "other", 1000.5)],
    "an async begin inside a pair": [event("b", "work", 1000.5, id=1, args={"late": 1})],
}


@pytest.mark.parametrize("piped", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize("late", LATE)
def test_an_event_at_the_end_of_the_file_changes_what_is_kept(late, piped, tmp_path):
    source = tmp_path / "late.json"
    source.write_bytes(json_of([*pairs(10_000), *pairs(10_000, phases="be", id=1), *LATE[late]]))
    check_cut(source, tmp_path, "--start", "50ms", "--end", "51ms", stdin=piped)


@pytest.mark.parametrize("seed", [*range(12), *(pytest.param(n, marks=pytest.mark.full) for n in range(12, 200))])
def test_random_traces(seed, tmp_path):
    source = tmp_path / "random.tcir"
    write_ir(source, random_trace(seed, wild=seed % 2 == 1))
    first, last = sorted(random.Random(seed + n).random() for n in (0, 1000))
    check_cut(source, tmp_path, *middle_of(source, tmp_path, first, last))


@pytest.mark.parametrize(
    "source",
    [path for path in sorted(TESTDATA.glob("perf/*.data")) if "killed" not in path.name],
    ids=lambda path: path.name,
)
def test_recordings(source, tmp_path):
    check_cut(source, tmp_path, *PERF_SYMBOLS, *middle_of(source, tmp_path, 0.6, 0.8))


def test_a_selection_that_is_empty_inside_the_window_says_so(tmp_path):
    source = tmp_path / "two.json"
    source.write_bytes(json_of([slice_event("a", n, 1, pid=1 + (5 < n < 10)) for n in range(100)]))
    error = run(source, "--pid", 2, "--start", "50us", "-o", tmp_path / "out.json", code=1).stderr
    assert "none between --start and --end" in error
