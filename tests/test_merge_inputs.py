"""A merge keeps its inputs apart, and gives a split's parts back as one trace."""

import json
from collections import Counter

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert, folded_of
from made_traces import event, process_name, slice_event, write_json
from oracles import perfetto_arrows, perfetto_slices, perfetto_sql, perfetto_summary

FAULTS = TESTDATA / "faults"
RANKS = [FAULTS / "jobs/rank-0.json", FAULTS / "jobs/rank-1.json"]
UNITS = [FAULTS / "jobs/unit-a.json", FAULTS / "jobs/unit-b.json"]
timelines = pytest.mark.parametrize("extension", ["json", "pftrace"])


def processes(path):
    """(name, sort index) of each named process, in the order of the viewer. v55 takes it only from JSON."""
    if path.suffix != ".json":
        assert perfetto_summary(path)["problems"] == perfetto_summary(path, "v55")["problems"] == {}
        convert(path, path := path.with_suffix(".json"))
    query = "select name, extract_arg(arg_set_id, 'process_sort_index_hint') i from process where name != '' order by i"
    return [(row["name"], row["i"]) for row in perfetto_sql(path, query, engine="v55")]


def flow_point(phase, name, ts, pid):
    return [slice_event(name, ts, 4, pid, pid), event(phase, "job", ts + 1, pid, pid, id=1, bp="e")]


def bound_point(name, ts, pid, **direction):
    return [slice_event(name, ts, 4, pid, pid, bind_id="0x1", **direction)]


@timelines
@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (RANKS, [("launch 0", "kernel 0"), ("launch 1", "kernel 1")]),
        ([FAULTS / f"defaults/flows-{name}.json" for name in "ab"], [("send_a", "take_a"), ("send_b", "take_b")]),
    ],
)
def test_a_flow_stays_in_its_input(tmp_path, extension, inputs, expected):
    convert(inputs, tmp_path / f"both.{extension}", "--strict")
    assert perfetto_arrows(tmp_path / f"both.{extension}") == expected


FLOWS = {
    "left open": (
        [
            flow_point("s", "c", 0, 3) + flow_point("f", "d", 50, 3),
            flow_point("f", "b", 30, 2),
            flow_point("s", "a", 10, 1),
        ],
        [("a", "b"), ("c", "d")],
    ),
    "through a third": (
        [flow_point("s", "a", 0, 1), flow_point("t", "b", 10, 2), flow_point("f", "c", 20, 3)],
        [("a", "b"), ("b", "c")],
    ),
    "never ended": (
        [
            flow_point("s", "a", 0, 1) + flow_point("t", "b", 20, 1),
            flow_point("s", "c", 10, 2) + flow_point("t", "d", 30, 2),
        ],
        [("a", "b"), ("c", "d")],
    ),
    "an end without a start": (
        [flow_point("s", "a", 0, 1) + flow_point("f", "b", 20, 1), flow_point("f", "stray", 10, 2)],
        [("a", "b")],
    ),
    "bound to slices": (
        [
            bound_point("a", 0, 1, flow_out=True) + bound_point("b", 20, 1, flow_in=True),
            bound_point("c", 10, 2, flow_out=True) + bound_point("d", 30, 2, flow_in=True),
        ],
        [("a", "b"), ("c", "d")],
    ),
    "bound and left open": (
        [bound_point("b", 20, 2, flow_in=True), bound_point("a", 0, 1, flow_out=True)],
        [("a", "b")],
    ),
}


@timelines
@pytest.mark.parametrize("case", FLOWS)
def test_only_a_flow_that_is_left_open_goes_on_in_another_input(tmp_path, extension, case):
    traces, expected = FLOWS[case]
    inputs = [write_json(tmp_path / f"in-{i}.json", events) for i, events in enumerate(traces)]
    convert(inputs, tmp_path / f"all.{extension}")
    assert perfetto_arrows(tmp_path / f"all.{extension}") == expected


@timelines
@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([{"a": 0, "b": 20}, {"c": 10, "d": 30}], [("a", "b"), ("c", "d")]),
        ([{"ask": 0, "hear": 20}, {"answer": 10}], [("answer", "hear"), ("ask", "answer")]),
    ],
)
def test_perfettos_flows_need_no_end(tmp_path, extension, points, expected):
    inputs = []
    for pid, times in enumerate(points, 1):
        events = [bound_point(name, ts, pid, flow_out=True)[0] for name, ts in times.items()]
        inputs.append(tmp_path / f"in-{pid}.pftrace")
        convert(write_json(tmp_path / "in.json", events), inputs[-1])
    convert(inputs, tmp_path / f"all.{extension}")
    assert perfetto_arrows(tmp_path / f"all.{extension}") == expected


@timelines
@pytest.mark.parametrize("args", [[], ["--same-machine"]])
def test_async_ids_do_not_meet(tmp_path, extension, args):
    convert(UNITS, tmp_path / f"both.{extension}", *args)
    found = [(s["pid"], s["dur_ns"]) for s in perfetto_slices(tmp_path / f"both.{extension}") if s["name"] == "Source"]
    assert found == [(11, 50_000), (12, 80_000)]


def test_an_async_slice_ends_in_its_machines_next_file(tmp_path):
    first = write_json(tmp_path / "old.json", [event("b", "request", 0, id=1)])
    second = write_json(tmp_path / "new.json", [event("e", "request", 70, id=1)])
    convert([first, second], tmp_path / "both.json", "--same-machine")
    assert [s["dur_ns"] for s in perfetto_slices(tmp_path / "both.json")] == [70_000]


def test_inputs_with_a_clock_stay_related_when_the_first_has_none(tmp_path):
    result = convert([FAULTS / "jobs/no-clock.json", *UNITS], tmp_path / "all.pftrace")
    starts = [s["start_ns"] for s in perfetto_slices(tmp_path / "all.pftrace") if s["name"] == "ExecuteCompiler"]
    assert starts == [0, 20_000]
    assert result.losses == {"merge.clock_not_stated": 1}


def test_each_input_keeps_its_metadata(tmp_path):
    uptime = {"ph": "M", "name": "process_uptime_seconds", "pid": 0, "args": {"uptime": 9}}
    third = write_json(tmp_path / "third.json", [slice_event("x", 0, 1, 0, 0), uptime])
    convert([*RANKS, third], tmp_path / "all.json", "--strict")
    merged = json.loads((tmp_path / "all.json").read_text())
    details = [
        (e["pid"], *e["args"].items()) for e in merged["traceEvents"] if e["ph"] == "M" and "name" not in e["args"]
    ]
    assert Counter(details) == Counter(
        [
            (500, ("sort_index", 1)),
            (501, ("sort_index", 2)),
            (0, ("labels", "GPU 0")),
            (0, ("sort_index", 1000)),
            (1, ("labels", "GPU 1")),
            (1, ("sort_index", 1001)),
            (20_000_000, ("uptime", 9)),
        ]
    )
    assert (merged["distributedInfo"], merged["distributedInfo (rank-1.json)"]) == ({"rank": 0}, {"rank": 1})


def test_labels_reach_perfetto_and_tell_folded_lines_apart(tmp_path):
    source = FAULTS / "process-labels.json"
    convert(source, tmp_path / "out.pftrace", "--strict")
    query = "select pid, string_value from process join args using (arg_set_id) where flat_key = 'chrome.process_label'"
    labels = perfetto_sql(tmp_path / "out.pftrace", query)
    assert [tuple(row.values()) for row in labels] == [(0, "GPU 0"), (1, "GPU 1")]
    lines = {"trainer (GPU 0);multiply": 40_000, "trainer (GPU 1);multiply": 90_000}
    assert folded_of(source) == folded_of(tmp_path / "out.pftrace") == lines


def test_sort_indexes_go_to_perfetto_and_back(tmp_path):
    index = {"ph": "M", "pid": 1, "tid": 2, "args": {"sort_index": -5}}
    events = [slice_event("x", 0, 1, 1, 2), process_name(1, "p"), index | {"name": "process_sort_index"}]
    source = write_json(tmp_path / "in.json", [*events, index | {"name": "thread_sort_index"}])
    assert convert(source, tmp_path / "out.pftrace", "--strict").losses == {"perfetto.sort_index": 2}
    assert processes(tmp_path / "out.pftrace") == [("p", -5)]
    query = "select extract_arg(arg_set_id, 'thread_sort_index_hint') i from thread where tid = 2"
    assert perfetto_sql(tmp_path / "out.json", query, engine="v55") == [{"i": -5}]


@timelines
def test_namesakes_are_told_apart_and_ordered_by_rank(tmp_path, extension):
    convert(RANKS[::-1], tmp_path / f"both.{extension}")
    names = ["python (rank 0)", "python (rank 1)"]
    assert processes(tmp_path / f"both.{extension}") == list(zip(names * 2, [1, 2, 1000, 1001], strict=True))


def test_a_namesake_is_still_selected_by_its_own_name():
    assert folded_of(*RANKS, "--process", "python") == {
        "python (rank 0);launch 0": 5000,
        "python (rank 1);launch 1": 5000,
        "python (rank 0) (GPU 0);kernel 0": 20_000,
        "python (rank 1) (GPU 1);kernel 1": 20_000,
    }


def test_without_ranks_the_files_names_serve(tmp_path):
    inputs = []
    for pid, path in enumerate(["a/unit10.json", "b/unit10.json", "a/unit9.json", "a/other.json"], 1):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        name = process_name(pid, "ld" if "other" in path else "clang")
        inputs.append(write_json(tmp_path / path, [slice_event("x", 0, 1, pid, pid), name]))
    convert(inputs, tmp_path / "all.pftrace")
    names = ["ld", "clang (a/unit10.json)", "clang (b/unit10.json)", "clang (unit9.json)"]
    assert [name for name, _ in processes(tmp_path / "all.pftrace")] == names


def test_files_are_ordered_by_the_numbers_in_their_names(tmp_path):
    events = [slice_event("x", 0, 9), process_name(1, "worker")]
    inputs = [write_json(tmp_path / f"w.{number:04}.json", events) for number in (10, 9)]  # At one time, so no parts.
    inputs += [write_json(tmp_path / f"w{number}.json", events) for number in (10, 9)]
    convert(inputs, tmp_path / "all.json")
    files = [name.removeprefix("worker (").removesuffix(".json)") for name, _ in processes(tmp_path / "all.json")]
    assert files == ["w.0009", "w.0010", "w9", "w10"]


@pytest.fixture
def whole(tmp_path):
    events = [
        slice_event("child first", 0, 70, args={"n": 1}),
        slice_event("parent", 0, 100),
        event("B", "pair", 5, tid=2, args={"in": 1}),
        event("B", "inner", 5, tid=2),
        event("E", "inner", 61, tid=2),
        event("E", "pair", 95, tid=2, args={"out": 2}),
        event("B", "never ends", 35, tid=3),
        event("b", "short", 1, id=1),
        event("e", "short", 9, id=1),
        event("b", "request", 10, id=2, args={"url": "a"}),
        event("b", "request", 10, id=3, args={"url": "b"}),
        event("b", "later", 40, id=4),
        event("e", "request", 50, id=2),
        event("e", "request", 92, id=3),
        event("e", "later", 99, id=4),
        *flow_point("s", "send", 12, 7),
        *flow_point("f", "take", 80, 7),
        *(event("C", "load", ts, args={"value": value}) for ts, value in [(0, 1), (45, 1), (60, 1), (75, 2)]),
        process_name(1, "server"),
        process_name(7, "client"),
    ]
    return write_json(tmp_path / "whole.json", events)


def contents(path):
    args = "select group_concat(key || '=' || display_value) from args where args.arg_set_id = slice.arg_set_id"
    slices = perfetto_sql(path, f"select name, ts, dur, depth, ({args}) args from slice order by 1, 2, 3")
    places = sorted((s["name"], s["pid"], s["tid"] or 0) for s in perfetto_slices(path))
    counters = perfetto_sql(path, "select ts, value, track_id - min(track_id) over () track from counter order by 1")
    names = perfetto_sql(path, "select pid, name from process order by 1")
    return slices, places, counters, names, perfetto_arrows(path)


def parts_of(source, output, *args):
    return [part["path"] for part in convert(source, output, *args).report["outputs"]]


@pytest.mark.parametrize("stored", ["tcir", "json", "pftrace"])
@timelines
def test_merging_the_parts_gives_the_trace_back(tmp_path, whole, stored, extension):
    parts = parts_of(whole, tmp_path / f"p.{stored}", "--split-every", "30us")
    assert len(parts) == 4
    flattened = {"copy.flattened": len(parts)} if stored == extension == "pftrace" else {}
    assert convert(parts, tmp_path / f"back.{extension}").losses == {"slices.never_ended": 1} | flattened
    convert(whole, tmp_path / f"stored.{stored}")
    convert(tmp_path / f"stored.{stored}", tmp_path / f"direct.{extension}", "--reencode")
    assert contents(tmp_path / f"back.{extension}") == contents(tmp_path / f"direct.{extension}")
    assert folded_of(*parts, "--weight", "count") == folded_of(tmp_path / f"stored.{stored}", "--weight", "count")


@pytest.mark.parametrize("stored", ["tcir", "json", "pftrace"])
def test_merging_some_parts_gives_their_window(tmp_path, whole, stored):
    parts = parts_of(whole, tmp_path / f"p.{stored}", "--split-every", "30us")
    convert(parts[1:3], tmp_path / "back.json")
    convert(whole, tmp_path / f"cut.{stored}", "--start", "30us", "--end", "90us")
    convert(tmp_path / f"cut.{stored}", tmp_path / "direct.json")
    assert contents(tmp_path / "back.json") == contents(tmp_path / "direct.json")


def test_parts_are_known_although_v8s_samples_come_late(tmp_path):
    source = TESTDATA / "chrome-json/rec-chromium-156.json.gz"
    parts = parts_of(source, tmp_path / "p.json", "--split-every", "300ms")
    assert "merge.renumbered" not in convert(parts, tmp_path / "back.folded").losses


def test_parts_in_another_order_keep_their_processes_and_totals(tmp_path, whole):
    parts = parts_of(whole, tmp_path / "p.json", "--split-every", "30us")
    assert folded_of(*reversed(parts)) == folded_of(whole)


@pytest.mark.parametrize("stored", ["tcir", "nettrace", "pftrace"])
def test_the_parts_of_a_recording_merge_to_its_stacks(tmp_path, stored):
    source = TESTDATA / "perf/fp.data"
    parts = parts_of(source, tmp_path / f"p.{stored}", *PERF_SYMBOLS, "--split-every", "100ms")
    convert(source, tmp_path / f"whole.{stored}", *PERF_SYMBOLS)
    assert folded_of(*parts) == folded_of(tmp_path / f"whole.{stored}")


@pytest.mark.parametrize("stored", ["tcir", "pftrace"])
def test_the_parts_of_a_schedule_merge_to_its_waits(tmp_path, stored):
    source = FAULTS / "defaults/long-wait.txt"
    parts = parts_of(source, tmp_path / f"p.{stored}", "--split-every", "50ms")
    assert folded_of(*parts, "--weight", "off-cpu") == folded_of(source, "--weight", "off-cpu")
    convert(parts, tmp_path / "back.pftrace")
    convert(source, tmp_path / "direct.pftrace")
    assert perfetto_summary(tmp_path / "back.pftrace") == perfetto_summary(tmp_path / "direct.pftrace")
