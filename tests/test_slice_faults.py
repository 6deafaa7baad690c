"""Slices that lack an end, cross, or start together, as profiles and viewers show them."""

import json

import pytest

from harness import TESTDATA, convert, parse_folded
from made_traces import event, slice_event, write_json
from oracles import devtools, nettrace_events, nettrace_folded, perfetto_queries, speedscope

FAULTS = TESTDATA / "faults"
ENGINES = ("v47", "v55")


@pytest.fixture
def fold(tmp_path):
    """Microseconds by stack, without the process."""

    def fold(source, *options):
        convert(source, tmp_path / "out.folded", *options)
        stacks = parse_folded((tmp_path / "out.folded").read_text())
        return {stack.partition(";")[2]: value / 1000 for stack, value in stacks.items()}

    return fold


def shown(path, engine):
    """(name, start, length, depth) of each slice in Perfetto, in microseconds. An unfinished one has no length."""
    query = "select name, ts / 1000, iif(dur < 0, null, dur / 1000), depth from slice order by ts, depth"
    summary, rows = perfetto_queries(path, "--summary", query, engine=engine)
    assert summary["problems"] == {}
    return [tuple(row.values()) for row in rows]


def starts_in(source, tmp_path):
    """(name, the name of its related activity) for each start event that TraceEvent reads."""
    convert(source, tmp_path / "out.nettrace", "--strict")
    starts = [one for one in nettrace_events(tmp_path / "out.nettrace") if one["name"].endswith("/Start")]
    names = {one["activity_id"]: one["name"].removesuffix("/Start") for one in starts}
    return [(names[one["activity_id"]], names.get(one.get("related_activity_id"))) for one in starts]


def test_a_slice_without_a_length_adds_no_time_to_its_thread(fold):
    assert fold(FAULTS / "no-dur.json", "--strict") == {"build": 700, "build;resolve": 300}


def test_a_slice_without_a_length_inside_another_adds_no_time(fold, tmp_path):
    events = [slice_event("build", 0, 100), event("X", "mark", 40), slice_event("emit", 200, 50)]
    assert fold(write_json(tmp_path / "in.json", events)) == {"build": 100, "emit": 50}


def test_a_lost_end_leaves_later_stacks_alone(fold):
    assert fold(FAULTS / "missing-end.json", "--strict") == {"frame": 220, "frame;draw": 80}


def test_a_lost_end_leaves_later_activities_alone(tmp_path):
    assert starts_in(FAULTS / "missing-end.json", tmp_path) == [("frame", None), ("draw", "frame")] * 3
    stacks = nettrace_folded(tmp_path / "out.nettrace", "--event", "Universal.Events/cpu")
    assert {tuple(name.rpartition("!")[2] for name in stack.split(";")) for stack in stacks} == {
        ("frame",),
        ("frame", "draw"),
    }


def test_each_kind_of_slice_that_the_warning_offers_can_be_chosen(fold, tmp_path):
    source = FAULTS / "slices-and-async.json"
    assert "async_slices" in convert(source, tmp_path / "all.folded").stderr
    on_threads, in_async = {"main": 70, "main;parse": 30}, {"fetch": 70}
    assert fold(source, "--event", "slices", "--strict") == on_threads
    assert fold(source, "--event", "async_slices", "--strict") == in_async
    assert fold(source, "--event", "slices", "--event", "async_slices", "--strict") == on_threads | in_async


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("extension", ["json", "pftrace"])
def test_crossed_async_slices_keep_their_lengths(extension, engine, fold, tmp_path):
    output = tmp_path / f"out.{extension}"
    assert convert(FAULTS / "crossed-async.json", output).losses == {}
    assert shown(output, engine) == [("request", 0, 50, 0), ("reply", 30, 170, 0)]
    assert fold(output) == fold(FAULTS / "crossed-async.json") == {"request": 50, "reply": 170}


def test_only_a_crossing_async_slice_gets_another_id(tmp_path):
    steps = [("b", "a"), ("b", "in"), ("e", "in"), ("b", "across"), ("e", "a"), ("e", "across")]
    source = write_json(tmp_path / "in.json", [event(*step, ts, id="0x1") for ts, step in enumerate(steps)])
    convert(source, tmp_path / "out.json")
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    ids = {(one["name"], one["id"] == "0x1", one.get("legacy_id")) for one in events if one["ph"] in "be"}
    assert ids == {("a", True, None), ("in", True, None), ("across", False, "0x1")}


def test_of_activities_that_start_together_the_longer_is_the_parent(tmp_path):
    assert starts_in(FAULTS / "child-listed-first.json", tmp_path) == [("compile", None), ("parse", "compile")]


def test_an_activity_finds_its_parent_in_the_next_batch(tmp_path):
    # No batch has a multiple of three events.
    lengths = {"lex": 1, "parse": 2, "compile": 3}
    events = [slice_event(name, 10 * i, length) for i in range(3000) for name, length in lengths.items()]
    starts = starts_in(write_json(tmp_path / "in.json", events), tmp_path)
    assert starts == [("compile", None), ("parse", "compile"), ("lex", "parse")] * 3000


@pytest.mark.parametrize("engine", ENGINES)
def test_an_unfinished_slice_stays_the_parent_of_those_that_start_with_it(engine, tmp_path):
    events = [
        event("B", "run", 10),
        slice_event("load", 10, 20),
        slice_event("open", 10, 5),
        slice_event("save", 40, 10),
    ]
    convert(write_json(tmp_path / "in.json", events), tmp_path / "out.json")
    wanted = [("run", 10, None, 0), ("load", 10, 20, 1), ("open", 10, 5, 2), ("save", 40, 10, 1)]
    assert shown(tmp_path / "out.json", engine) == wanted


def test_other_viewers_show_the_first_children_of_an_unfinished_slice(tmp_path):
    events = [
        event("B", "run", 10),
        slice_event("load", 10, 20),
        slice_event("open", 10, 5),
        slice_event("save", 30, 10),
    ]
    convert(write_json(tmp_path / "in.json", events), tmp_path / "out.json")
    for viewer in (devtools(tmp_path / "out.json"), *speedscope(tmp_path / "out.json")):
        assert {name: viewer["self"][name] for name in ("load", "open", "save")} == {"load": 15, "open": 5, "save": 10}
