"""Recordings and traces to pprof, judged by `go tool pprof`."""

import json
from itertools import pairwise

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert, corpus_files, expected, info, parse_folded
from oracles import pprof, pprof_raw, pprof_top, pprof_traces

PERF = TESTDATA / "perf"


def to_pprof(source, tmp_path, *args, **options):
    """Converts a file, or a list of Chrome JSON events."""
    if isinstance(source, list):
        (tmp_path / "in.json").write_text(json.dumps([{"pid": 1, "tid": 1} | event for event in source]))
        source = tmp_path / "in.json"
    convert(source, tmp_path / "out.pprof", *args, **options)
    return tmp_path / "out.pprof"


def totals_of(path):
    raw = pprof_raw(path)
    return dict(zip(raw.sample_types, raw.totals, strict=True))


def test_slices_instants_and_async_slices_have_columns_of_their_own(tmp_path):
    events = [
        {"ph": "X", "name": "child", "ts": 0, "dur": 2},
        {"ph": "X", "name": "parent", "ts": 0, "dur": 5},
        {"ph": "b", "name": "request", "cat": "net", "id": 1, "ts": 1},
        {"ph": "e", "name": "request", "cat": "net", "id": 1, "ts": 8, "tid": 2},
        {"ph": "i", "name": "alloc", "ts": 9, "args": {"bytes": 100}},
        {"ph": "i", "name": "alloc", "ts": 9, "args": {"bytes": 20}},
    ]
    output = to_pprof(events, tmp_path)
    assert pprof_top(output, "-unit=ns") == {"parent": (3000, 5000), "child": (2000, 2000)}
    assert pprof_top(output, "-unit=ns", "-sample_index=async_self_time") == {"request": (7000, 7000)}
    assert pprof_top(to_pprof(events, tmp_path, "--weight", "bytes"), "-unit=B") == {"alloc": (120, 120)}


def test_labels_pick_out_a_thread_even_with_id_0(tmp_path):
    output = to_pprof(
        [
            {"ph": "M", "name": "thread_name", "tid": 7, "args": {"name": "worker"}},
            {"ph": "X", "name": "zero", "tid": 0, "ts": 0, "dur": 1},
            {"ph": "X", "name": "seven", "tid": 7, "ts": 0, "dur": 1},
        ],
        tmp_path,
    )
    assert list(pprof_top(output, "-tagfocus=thread=worker")) == ["seven"]
    assert list(pprof_top(output, "-tagfocus=tid=7")) == ["seven"]
    assert "tid:[0 tid]" in pprof_raw(output).text


def test_a_column_that_appears_late_reaches_the_samples_before_it(tmp_path):
    count = 120_000  # Enough distinct stacks to pass through the temporary file.
    events = [{"ph": "i", "name": f"mark {i}", "ts": i} for i in range(count)]
    output = to_pprof([*events, {"ph": "X", "name": "late", "ts": count, "dur": 1}], tmp_path, "--threads", "4")
    assert sorted(totals_of(output).values()) == [1, 1000, count]
    convert(tmp_path / "in.json", tmp_path / "again.pprof", "--threads", "1", "--memory", "64M")
    assert (tmp_path / "again.pprof").read_bytes() == output.read_bytes()


def test_stacks_are_those_of_the_folded_output(tmp_path):
    output = to_pprof(PERF / "fp.data", tmp_path, *PERF_SYMBOLS, "--no-inlines", "-o", tmp_path / "out.folded")
    folded = {}
    for stack, count in parse_folded((tmp_path / "out.folded").read_text()).items():
        frames = stack.partition(";")[2]
        folded[frames] = folded.get(frames, 0) + count
    assert pprof_traces(output, "-sample_index=samples") == folded
    assert pprof(output, "-top").startswith("File: work\nBuild ID: ")


def test_an_unknown_weight_lists_the_known_ones(tmp_path):
    result = convert(PERF / "tracepoints.data", tmp_path / "out.pprof", "--weight", "nonsense", code=2)
    assert "--weight nonsense" in result.stderr
    assert "prev_pid" in result.stderr
    assert not (tmp_path / "out.pprof").exists()


def test_context_switches_give_off_cpu_time_beside_the_samples(tmp_path):
    source = PERF / "switch-events.data"
    totals = totals_of(to_pprof(source, tmp_path, *PERF_SYMBOLS))
    assert list(totals) == ["waits/count", "off_cpu/nanoseconds", "samples/count", "cpu/nanoseconds"]
    figures, report = expected(source), info(source)
    assert figures["switch_records"] / 2 - 2 * figures["tids"] <= totals["waits/count"] <= figures["switch_records"] / 2
    assert 0 < totals["off_cpu/nanoseconds"] < figures["tids"] * (report["end_ns"] - report["start_ns"])


def check_totals_are_perfs(path, tmp_path):
    """Each event has a column with its number of samples. The next has its period, unless that is the same number."""
    totals = pprof_raw(to_pprof(path, tmp_path, "--no-symbols", "--allow-empty", code=(0, 3))).totals
    for name, event in expected(path)["events"].items():
        if (
            event["samples"]
            and event.get("period", event["samples"]) != event["samples"]
            and "sched_switch" not in name
        ):
            assert (event["samples"], event["period"]) in pairwise(totals), name
        elif event["samples"]:
            assert event["samples"] in totals, name


@pytest.mark.parametrize("name", ["fp.data", "two-events.data", "tracepoints.data", "group-leader.data"])
def test_totals_are_perfs(name, tmp_path):
    check_totals_are_perfs(PERF / name, tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("path", corpus_files("perf", keep=lambda path: "events" in expected(path)))
def test_totals_of_the_corpus_are_perfs(path, tmp_path):
    check_totals_are_perfs(path, tmp_path)


def has_plain_slices(figures):
    text = figures.get("text", {})
    return (text.get("x_slices") or text.get("be_slices")) and not text["systrace_lines"]


@pytest.mark.full
@pytest.mark.parametrize("path", corpus_files("chrome-json", keep=lambda path: has_plain_slices(expected(path))))
def test_every_slice_of_the_corpus_is_counted(path, tmp_path):
    text = expected(path)["text"]
    result = convert(path, tmp_path / "out.pprof", code=(0, 3))
    slices = totals_of(tmp_path / "out.pprof")["slices/count"] + result.losses.get("pprof.summary_slice", 0)
    phases = "XBb" if path.name.startswith("clang") else "XB"  # Its async slices, the headers, count on their thread.
    assert slices == sum(text["phases"].get(phase, 0) for phase in phases)
