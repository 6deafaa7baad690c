"""What Perfetto, speedscope and DevTools show of our JSON and Perfetto outputs, where they are easily misled."""

import json
import random
from collections import Counter
from decimal import Decimal

import pytest

import chrome_json_model as model
from harness import PERF_SYMBOLS, TESTDATA, convert, corpus, info, parse_folded
from oracles import devtools, perfetto_queries, perfetto_slices, perfetto_sql, perfetto_summary, speedscope

ENGINES = ("v47", "v55")
EPOCH_NS = 1_767_225_600_123_456_789
UNEVEN = TESTDATA / "faults/defaults/uneven-periods.data"


def write_events(path, events, **keys):
    """`ts` and `dur` are given in nanoseconds, and written exactly."""
    lines = []
    for event in events:
        times = "".join(f',"{key}":{Decimal(event[key]) / 1000:f}' for key in ("ts", "dur") if key in event)
        rest = {key: value for key, value in ({"pid": 1, "tid": 2} | event).items() if key not in ("ts", "dur")}
        lines.append(json.dumps(rest)[:-1] + times + "}")
    path.write_text(json.dumps(keys | {"traceEvents": "@"}).replace('"@"', "[" + ",\n".join(lines) + "]"))
    return path


def complete(name, start_ns, dur_ns, **more):
    return {"ph": "X", "name": name, "ts": start_ns, "dur": dur_ns, **more}


def self_weights(source, tmp_path, *options):
    convert(source, tmp_path / "self.folded", *options)
    weights = Counter()
    for stack, weight in parse_folded((tmp_path / "self.folded").read_text()).items():
        weights[stack.rpartition(";")[2]] += weight
    return weights


def assert_self_times(path, wanted_ns, **tolerance):
    shown = devtools(path)
    assert shown["dropped"] == 0
    for viewer in (shown, *speedscope(path)):
        names = viewer["self"].keys() | wanted_ns.keys()
        seen = {name: viewer["self"].get(name, 0) * 1000 for name in names}
        assert seen == pytest.approx({name: wanted_ns[name] for name in names}, **tolerance)


@pytest.mark.parametrize("engine", ENGINES)
def test_null_arguments_load_and_come_back(engine, tmp_path):
    args = {"none": None, "list": [1, None, {"in": None}, [], {}], "dict": {"a": None, "b": 2.5}, "empty": {}, "n": 7}
    source = write_events(tmp_path / "in.json", [complete("call", 0, 5000, args=args)])
    convert(source, tmp_path / "out.pftrace")
    query = "select display_value as value from args where key in ('debug.n', 'debug.dict.b') order by key"
    summary, rows = perfetto_queries(tmp_path / "out.pftrace", "--summary", query, engine=engine)
    assert (summary["slices"], summary["problems"], rows) == (1, {}, [{"value": "2.5"}, {"value": "7"}])
    convert(tmp_path / "out.pftrace", tmp_path / "back.json")
    assert json.loads((tmp_path / "back.json").read_text())["traceEvents"][0]["args"] == args


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("extension", ["pftrace", "json"])
def test_a_flow_reaches_a_slice_on_an_overlap_lane(extension, engine, tmp_path):
    flow = {"name": "go", "cat": "c", "id": 1}
    events = [
        *(complete("launch", 0, 5000, tid=3), complete("first", 10_000, 10_000), complete("second", 15_000, 10_000)),
        *(flow | {"ph": "s", "ts": 1000, "tid": 3}, flow | {"ph": "f", "ts": 15_000, "bp": "e"}),
    ]
    output = tmp_path / f"out.{extension}"
    assert convert(write_events(tmp_path / "in.json", events), output).losses == {"slices.moved_to_lane": 1}
    query = "select a.name||'>'||b.name as f from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"
    summary, flows = perfetto_queries(output, "--summary", query, engine=engine)
    assert (summary["problems"], flows) == ({}, [{"f": "launch>second"}])


@pytest.mark.parametrize("recording", ["fp.data", pytest.param("threads.data", marks=pytest.mark.full)])
def test_samples_show_their_periods(recording, tmp_path):
    source = TESTDATA / "perf" / recording
    result = convert(source, tmp_path / "out.json", *PERF_SYMBOLS)
    assert "chrome_json.uneven_weights" not in result.losses
    periods = self_weights(source, tmp_path, "--weight", "period", *PERF_SYMBOLS)
    assert_self_times(tmp_path / "out.json", periods, abs=periods.total() / 500)


def test_a_profile_with_recursion_shows_its_counts(tmp_path):
    chance = random.Random(1)
    stacks = {";".join(chance.choices("abc", k=chance.randrange(1, 6))): chance.randrange(1, 4) for _ in range(200)}
    (tmp_path / "in.folded").write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    convert(tmp_path / "in.folded", tmp_path / "out.json")
    wanted = Counter()
    for stack, count in stacks.items():
        wanted[stack[-1]] += count * 1000
    assert_self_times(tmp_path / "out.json", wanted, rel=0.001)


def test_a_function_that_ends_and_begins_at_once_closes_its_caller(tmp_path):
    (tmp_path / "in.folded").write_text("a;b;c 1\nb 1\nd 10\n")
    convert(tmp_path / "in.folded", tmp_path / "out.json")
    shown = speedscope(tmp_path / "out.json")[0]["inclusive"]
    assert shown == pytest.approx({"a": 1, "b": 2, "c": 1, "d": 10}, abs=0.001)


def tied_slices(chance, start, end, depth, as_pairs, events, self_ns):
    """Slices that follow one another without a gap up to `end`, each with such children."""
    cuts = sorted({start, end, *(chance.randrange(start, end) for _ in range(3))})
    for first, last in zip(cuts, cuts[1:]):
        name = chance.choice("abc")
        inner = first + chance.randrange(1 if as_pairs else -1000, 1000)
        inner = min(max(first, inner), last) if depth else last
        self_ns[name] += inner - first
        events.append({"ph": "B", "name": name, "ts": first} if as_pairs else complete(name, first, last - first))
        if not as_pairs and inner == first:
            events.append(complete("empty", first, 0))
        if inner < last:
            tied_slices(chance, inner, last, depth - 1, as_pairs, events, self_ns)
        events += [{"ph": "E", "ts": last}] * as_pairs


@pytest.mark.parametrize("start_ns", [123, 86_400_000_000_123, EPOCH_NS])
@pytest.mark.parametrize("as_pairs", [False, True], ids=["complete", "pairs"])
def test_slices_whose_edges_tie_stay_nested(as_pairs, start_ns, tmp_path):
    events, self_ns = [], Counter()
    tied_slices(random.Random(1), start_ns, start_ns + 10**9, 3, as_pairs, events, self_ns)
    source = write_events(tmp_path / "in.json", events)
    convert(source, tmp_path / "out.json")
    assert_self_times(tmp_path / "out.json", self_ns, abs=100)
    wanted = sorted(one[:3] for one in model.slices(model.load_source(source)))
    assert sorted(one[:3] for one in model.slices(model.load_strictly(tmp_path / "out.json"))) == wanted
    for engine in ENGINES:
        summary = perfetto_summary(tmp_path / "out.json", engine)
        assert (summary["slices"], summary["problems"]) == (len(wanted), {})


def test_empty_slices_that_touch_others_stay_empty(tmp_path):
    spans = [("run", 0, 100), ("ask", 0, 0), ("ask", 10, 0), ("ask", 10, 0), ("ask", 20, 5), ("ask", 25, 0)]
    events = [complete(name, 1000 * ts, 1000 * dur, args={"n": i}) for i, (name, ts, dur) in enumerate(spans)]
    convert(write_events(tmp_path / "in.json", events), tmp_path / "out.json")
    shown = {name: time for name, time in speedscope(tmp_path / "out.json")[0]["self"].items() if time > 0.001}
    assert shown == pytest.approx({'run {"n":0}': 95, 'ask {"n":4}': 5}, abs=0.001)


@pytest.mark.parametrize("extension", ["json", "pftrace"])
def test_thread_0_is_not_the_main_thread(extension, tmp_path):
    events = [complete("total", 0, 5000, tid=1), complete("compile", 1000, 9000, tid=0)]
    events.append({"ph": "M", "name": "thread_name", "tid": 0, "args": {"name": ""}})
    output = tmp_path / f"out.{extension}"
    convert(write_events(tmp_path / "in.json", events), output)
    assert [(one["name"], one["dur_ns"]) for one in perfetto_slices(output, "v55")] == [
        ("total", 5000),
        ("compile", 9000),
    ]
    assert perfetto_summary(output, "v55")["problems"] == {}


@pytest.mark.parametrize("extension", ["json", "pftrace"])
@pytest.mark.parametrize("start_ns", [-500_001, EPOCH_NS])
def test_any_start_loads_whole(start_ns, extension, tmp_path):
    events = [complete(f"s{i}", start_ns + 1070 * i, 1060) for i in range(1000)]
    convert(write_events(tmp_path / "in.json", events), tmp_path / f"out.{extension}")
    for engine in ENGINES:
        seen = perfetto_slices(tmp_path / f"out.{extension}", engine)
        assert [one["name"] for one in seen] == [event["name"] for event in events]
        assert [one["start_ns"] - seen[0]["start_ns"] for one in seen] == pytest.approx(range(0, 1070_000, 1070), abs=1)


@pytest.mark.full
@pytest.mark.parametrize("extension", ["json", "pftrace"])
@pytest.mark.parametrize("name", ["pytorch-nanoseconds.json.gz", "bazel-tiny.json.gz"])
def test_real_files_at_such_times_load_whole(name, extension, tmp_path):
    source = corpus(f"chrome-json/{name}")
    convert(source, tmp_path / f"out.{extension}")
    phases = Counter(event.get("ph") for event in model.load_source(source)["traceEvents"])
    for engine in ENGINES:
        summary = perfetto_summary(tmp_path / f"out.{extension}", engine)
        assert (summary["slices"], summary["problems"]) == (sum(phases[phase] for phase in "XBiIbn"), {})


@pytest.mark.parametrize(
    ("start_ns", "keys", "wall_ns"),
    [
        (-500_001, {}, None),
        (EPOCH_NS, {}, EPOCH_NS),
        (5 * 10**15 + 1, {"baseTimeNanoseconds": 10**18}, 10**18 + 5 * 10**15 + 1),
    ],
)
def test_moved_times_come_back(start_ns, keys, wall_ns, tmp_path):
    convert(write_events(tmp_path / "in.json", [complete("a", start_ns, 7)], **keys), tmp_path / "once.json")
    convert(tmp_path / "once.json", tmp_path / "twice.json")
    assert (tmp_path / "twice.json").read_text() == (tmp_path / "once.json").read_text()
    assert info(tmp_path / "twice.json")["start_ns"] == start_ns
    written = model.load_source(tmp_path / "twice.json")
    time_ns = model.ns(written["traceEvents"][0]["ts"])
    assert 0 <= time_ns < 10**9
    assert written.get("baseTimeNanoseconds") == (wall_ns and wall_ns - time_ns)


@pytest.mark.parametrize(("extension", "loss"), [("json", "chrome_json"), ("pftrace", "perfetto")])
def test_weights_that_a_viewer_cannot_show_are_a_loss(extension, loss, tmp_path):
    output = tmp_path / f"out.{extension}"
    assert f"{loss}.uneven_weights" in convert(UNEVEN, output, "--strict", code=1).stderr
    assert convert(UNEVEN, output).losses[f"{loss}.uneven_weights"] == info(UNEVEN)["events"]
    assert f"{loss}.uneven_weights" not in convert(UNEVEN, output, "--weight", "count").losses
    assert f"{loss}.uneven_weights" not in convert(TESTDATA / "perf/fp.data", output, *PERF_SYMBOLS).losses


@pytest.mark.parametrize("engine", ENGINES)
def test_async_slices_that_cross_keep_their_times(engine, tmp_path):
    spans = {"request": (0, 50), "reply": (30, 200), "header": (35, 40), "body": (45, 300), "again": (60, 70)}
    edges = [(ph, name, span[end]) for name, span in spans.items() for end, ph in enumerate("be")]
    events = [{"ph": ph, "name": name, "ts": ts, "cat": "net", "id": 1} for ph, name, ts in edges]
    assert convert(write_events(tmp_path / "in.json", events), tmp_path / "out.pftrace").losses == {}
    seen = perfetto_slices(tmp_path / "out.pftrace", engine)
    assert {one["name"]: (one["start_ns"], one["start_ns"] + one["dur_ns"]) for one in seen} == spans


def test_an_empty_counter_is_no_problem(tmp_path):
    events = [{"ph": "C", "name": "load", "ts": i, "args": args} for i, args in enumerate(({"a": 1}, {}, {"a": 2}))]
    convert(write_events(tmp_path / "in.json", events), tmp_path / "out.json")
    summary = perfetto_summary(tmp_path / "out.json")
    assert (summary["counter_points"], summary["problems"]) == (2, {})


def test_metadata_with_a_time_is_an_instant(tmp_path):
    events = [complete("run", 0, 900), {"ph": "M", "name": "memory", "ts": 150, "args": {"used": 2048}}]
    convert(write_events(tmp_path / "in.json", events), tmp_path / "out.pftrace", "--strict")
    query = "select ts, extract_arg(arg_set_id, 'debug.used') as used from slice where name = 'memory'"
    assert perfetto_sql(tmp_path / "out.pftrace", query) == [{"ts": 150, "used": 2048}]


def test_a_slice_that_starts_with_its_parent_ends_before_the_next_begins(tmp_path):
    """It is written only once that parent has ended, after the slices that touch its end."""
    dice, events, wanted_ns, stack, time_ns = random.Random(1), [], Counter(), [], 120_097_661
    for _ in range(400):
        for _ in range(dice.randint(0, len(stack))):
            events.append({"ph": "E", "name": stack.pop(), "ts": time_ns})
        for _ in range(dice.randint(1, 4)):
            stack.append(dice.choice("ab") + str(len(stack)))
            events.append({"ph": "B", "name": stack[-1], "ts": time_ns})
        wanted_ns[stack[-1]] += (length_ns := dice.randint(1000, 9_000_000))
        time_ns += length_ns
    events += [{"ph": "E", "name": name, "ts": time_ns} for name in reversed(stack)]
    convert(write_events(tmp_path / "in.json", events), tmp_path / "out.json")
    assert_self_times(tmp_path / "out.json", wanted_ns, abs=100)
