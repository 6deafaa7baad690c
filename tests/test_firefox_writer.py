"""What the real Firefox Profiler shows of our files. test_agreement.py compares its totals for every kind of input."""

import json
from collections import Counter
from itertools import groupby

import pytest

import oracles
from harness import PERF_SYMBOLS, TESTDATA, convert, folded_of, info, peak_memory_bytes, run
from made_traces import event, process_name, slice_event, write_json


def shown(source, tmp_path, *flags):
    convert(source, output := tmp_path / "out.firefox.json", *flags)
    return oracles.firefox(output, "--markers")


def test_slices_are_markers_with_their_args(tmp_path):
    args = {"url": 'a"b', "n": 2**60, "deep": {"x": [1]}, "type": "GCMajor", "cause": 5}
    events = [
        process_name(1, "app"),
        event("M", "thread_name", 0, args={"name": "main"}),
        slice_event("load", 1000, 5000, cat="net", args=args),
        event("B", "draw", 2000, args={"a": 1}),
        event("E", "draw", 2500.001, args={"b": 2}),
        event("b", "fetch", 3000, id=1),
        event("e", "fetch", 9000, id=1, tid=2),
        event("i", "tick", 4000),
        event("B", "wait", 8000),
    ]
    profile = shown(write_json(tmp_path / "in.json", events), tmp_path, "--strict")
    (thread,) = profile["threads"]
    assert (thread["process"], thread["name"], thread["pid"], thread["tid"]) == ("app", "main", "1", "1")
    markers = {marker["name"]: marker for marker in thread["listed"]}
    assert {name: marker["start"] for name, marker in markers.items()} == dict(load=0, draw=1, fetch=2, tick=3, wait=7)
    assert [markers[name]["duration"] for name in ("load", "draw", "fetch", "tick")] == [
        5,
        pytest.approx(0.500001, abs=1e-12),
        6,
        None,
    ]
    assert markers["load"]["category"] == "net"
    fields = {"url": 'a"b', "n": str(2**60), "deep": '{"x":[1]}', "type_": "GCMajor", "cause_": "5"}
    assert markers["load"]["fields"] == fields
    assert markers["draw"]["fields"] == {"a": "1", "b": "2"}
    assert profile["is_symbolicated"]


def test_the_stack_chart_has_slices_where_they_were(tmp_path):
    spans = [("a", 0, 10), ("b", 2, 3), ("c", 2, 1), ("b", 6, 2), ("d", 12, 1)]
    source = write_json(tmp_path / "in.json", [slice_event(name, 1000 * at, 1000 * ms) for name, at, ms in spans])
    profile = json.loads(run("firefox", source).stdout)
    shared, samples = profile["shared"], profile["threads"][0]["samples"]

    def names(stack):
        if stack is None:
            return ""
        function = shared["frameTable"]["func"][shared["stackTable"]["frame"][stack]]
        return (
            names(shared["stackTable"]["prefix"][stack]) + shared["stringArray"][shared["funcTable"]["name"][function]]
        )

    assert [names(stack) for stack in samples["stack"]] == ["a", "abc", "ab", "a", "ab", "a", "", "d", ""]
    assert samples["timeDeltas"] == [0, 2, 1, 2, 1, 2, 2, 2, 1]
    assert samples["weight"] == [2, 1, 2, 1, 2, 2, 0, 1, 0]


def test_a_counter_shows_its_values(tmp_path):
    events = [event("C", "heap", 1000 * at, args={"used": value}) for at, value in enumerate([50, 80, 20.5])]
    (counter,) = shown(write_json(tmp_path / "in.json", events), tmp_path, "--strict")["counters"]
    assert (counter["name"], counter["pid"], counter["graph"]) == ("heap used", "1", "line-accumulated")
    assert [value for value, _ in groupby(counter["values"])] == [50, 80, 20.5]


def test_each_event_has_threads_of_its_own(tmp_path):
    source = TESTDATA / "perf/two-events.data"
    counts = Counter()
    for thread in shown(source, tmp_path, *PERF_SYMBOLS, "--weight", "count")["threads"]:
        assert thread["unit"] == "samples"
        counts[thread["name"].partition(" (")[2][:-1]] += sum(function["self"] for function in thread["functions"])
    first, second = (wanted := info(source)["by_type"])
    assert counts in ({"": wanted[first], second: wanted[second]}, {"": wanted[second], first: wanted[first]})


def test_switches_are_the_states_of_threads(tmp_path):
    switch = (
        "sched_switch: prev_comm=t prev_pid={} prev_prio=120 prev_state=S ==> next_comm=t next_pid={} next_prio=120"
    )
    lines = [f"t-{a} [000] .... 1.00{at}000: {switch.format(a, b)}\n" for at, a, b in ((0, 1, 2), (3, 2, 1), (4, 1, 2))]
    (tmp_path / "in.txt").write_text("# tracer: nop\n" + "".join(lines))
    thread = next(each for each in shown(tmp_path / "in.txt", tmp_path)["threads"] if each["tid"] == "1")
    states = [(m["name"], m["start"], m["duration"]) for m in thread["listed"] if m["category"] == "Thread state"]
    assert states == [("Sleeping", 0, 3), ("Running", 3, 1)]


@pytest.mark.parametrize(
    "name",
    [
        "perf/two-events.data",
        "perf/switch-events.data",
        "pprof/rec-go-heap.pb.gz",
        "folded/made.folded",
        "chrome-json/rec-node-20.json",
        "nettrace/recorded-activities.nettrace",
    ],
)
def test_our_own_file_reads_back_with_the_same_stacks(name, tmp_path):
    convert(TESTDATA / name, output := tmp_path / "out.firefox.json", *PERF_SYMBOLS)
    flags = (*PERF_SYMBOLS, "--weight", "period")
    assert folded_of(output, *flags) == folded_of(TESTDATA / name, *flags)


def test_a_trace_without_events_still_opens(tmp_path):
    assert len(shown(write_json(tmp_path / "in.json", []), tmp_path, "--allow-empty")["threads"]) == 1


def test_the_command_of_perfettos_former_tool(tmp_path):
    source = TESTDATA / "perfetto/made-streaming-profile.pftrace"
    for _ in range(2):
        run("firefox", source, tmp_path / "profile.json")
    assert run("firefox", stdin=source.read_bytes()).stdout == (tmp_path / "profile.json").read_bytes()
    assert any(thread["functions"] for thread in oracles.firefox(tmp_path / "profile.json")["threads"])
    (other := tmp_path / "other").write_bytes(source.read_bytes())
    assert "is a perfetto file" in run("firefox", source, other, code=2).stderr


@pytest.mark.full
def test_more_stacks_and_names_than_are_remembered(tmp_path):
    lines = (f"main;{';'.join(f'{n * 7919:09}')};leaf {n % 5 + 1}\n" for n in range(200_000))
    (source := tmp_path / "in.folded").write_text("".join(lines))
    assert peak_memory_bytes(source, "-o", output := tmp_path / "out.firefox.json") < 128e6
    assert folded_of(output) == folded_of(source)
    (thread,) = oracles.firefox(output)["threads"]
    assert {function["name"]: function["self"] for function in thread["functions"]}["leaf"] == 600_000

    names = [f"{n:0100}" for n in range(60_000)] * 2
    convert(write_json(tmp_path / "in.json", [event("i", name, at) for at, name in enumerate(names)]), output)
    profile = json.loads(output.read_bytes())
    assert [profile["shared"]["stringArray"][index] for index in profile["threads"][0]["markers"]["name"]] == names


@pytest.mark.full
def test_a_file_that_the_viewer_cannot_load_is_named(tmp_path):
    source = write_json(tmp_path / "in.json", [event("i", "a", 1, args={"text": "x" * 1_000_000})] * 10)
    assert "firefox.large_output" not in convert([source] * 53, tmp_path / "out.firefox.json.zst").losses
    assert convert([source] * 54, tmp_path / "out.firefox.json.zst").losses["firefox.large_output"] == 540
