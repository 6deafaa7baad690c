"""Chrome JSON at sizes that span many windows, from pipes, damaged, and written from other formats."""

import json
import random
import re
from collections import Counter

import pytest

import chrome_json_model as model
from harness import PERF_SYMBOLS, TESTDATA, convert, parse_folded, peak_memory_bytes, run
from oracles import perfetto_summary

EVENTS = 6000


def event(i):
    """Some have args that look like the gap between two events."""
    decoy = [{"ts": 1, "ph": "X"}] * 40 if i % 3 == 0 else '},{"ts":1,"ph":"X"}' * (i % 7)
    return {
        "name": f"e{i}",
        "ph": "X",
        "pid": 1,
        "tid": 1 + i % 5,
        "ts": (i * 7919) % EVENTS,
        "dur": 1,
        "args": {"d": decoy},
    }


LINES = [json.dumps(event(i)) for i in range(EVENTS)]
LAYOUTS = {
    "one line": '{"traceEvents":[' + ",".join(LINES) + '],"after":[{"ts":1},{"ts":2}]}',
    "indented": json.dumps([event(i) for i in range(EVENTS)], indent=1),
    "leading commas and CRLF": "\ufeff[," + "\r\n,".join(LINES) + ",\r\n",
    "an event a line": "\n".join(LINES) + "\n",
    "two files": "[" + ",".join(LINES[:4000]) + ']\n{"traceEvents":[' + ",".join(LINES[4000:]) + "]}",
}


def converted(tmp_path, data, *options, code=0):
    (tmp_path / "in.json").write_bytes(data.encode() if isinstance(data, str) else data)
    result = convert(tmp_path / "in.json", tmp_path / "out.json", *options, code=code)
    return result, model.load_strictly(tmp_path / "out.json") if code in (0, 3) else None


def names(document):
    return Counter(event["name"] for event in document["traceEvents"] if event["ph"] == "X")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, tmp_path):
    result, output = converted(tmp_path, LAYOUTS[layout])
    assert result.losses == {}
    assert Counter(model.slices(output)) == Counter(model.slices({"traceEvents": map(event, range(EVENTS))}))
    for options in (("--threads", 1), ("--threads", 8, "--memory", "32M")):
        piped = run("-", "-o", "-", "--to", "json", *options, stdin=LAYOUTS[layout].encode())
        assert piped.stdout == (tmp_path / "out.json").read_bytes()


def test_utf16_is_read(tmp_path):
    for encoding in ("utf-16-le", "utf-16-be"):
        text = (
            "\ufeff[" + ",".join([json.dumps(event(i) | {"name": "é😀"}, ensure_ascii=False) for i in range(500)]) + "]"
        )
        assert names(converted(tmp_path, text.encode(encoding))[1]) == {"é😀": 500}


def test_a_cut_file_keeps_its_whole_events(tmp_path):
    result, output = converted(tmp_path, "[\n" + ",\n".join(LINES[:5000]) + ",\n" + LINES[5000][:30], code=3)
    assert len(names(output)) == 5000
    assert result.losses == {"chrome_json.cut_short": 1}
    assert "line 5002, column 1: the file ends inside this event" in result.stderr


def test_reading_goes_on_behind_holes(tmp_path):
    lines = list(LINES)
    lines[1000] = lines[1000].replace('"e1000"', '"say" hi')
    lines[2500] = lines[2500][:14]
    lines[4000] = "\0" * 600_000
    result, output = converted(tmp_path, '{"traceEvents":[\n' + ",\n".join(lines) + '],"after":1}', code=3)
    assert set(names(output)) == {f"e{i}" for i in range(EVENTS) if i not in (1000, 2500, 4000)}
    assert result.losses == {"chrome_json.damaged": 3}
    assert "line 1002, column 16: expected ',' or '}'" in result.stderr
    assert output["after"] == 1


def test_each_unreadable_event_in_a_row_counts(tmp_path):
    lines = [line.replace('"name": "', '"name" "') if 0 < i < 4 else line for i, line in enumerate(LINES[:5])]
    result, output = converted(tmp_path, "[" + ",\n".join(lines) + "]", code=3)
    assert (result.losses, set(names(output))) == ({"chrome_json.damaged": 3}, {"e0", "e4"})


def test_decimal_commas_are_read(tmp_path):
    text = '[{"ph":"X","name":"a","ts":10,5,"dur":4,25,"args":{"r":-1,5,"l":[1,2]}},{"ph":"X","ts":20,"dur":1}]'
    result, output = converted(tmp_path, text)
    first, second = output["traceEvents"]
    assert (first["ts"], first["dur"], first["args"], second["ts"]) == (10.5, 4.25, {"r": -1.5, "l": [1, 2]}, 20)
    assert result.losses == {"chrome_json.decimal_comma": 1}


def test_a_list_in_an_object_must_end(tmp_path):
    result, output = converted(tmp_path, '{"traceEvents":[' + ",\n".join(LINES[:2]) + ",\n", code=3)
    assert (result.losses, len(names(output))) == ({"chrome_json.cut_short": 1}, 2)


def test_a_placeholder_for_the_system_trace_is_no_loss(tmp_path):
    result, _ = converted(tmp_path, '{"traceEvents":[' + LINES[1] + '],"systemTraceEvents":"SystemTraceData"}')
    assert result.losses == {}


def test_a_file_without_times_is_refused_for_that(tmp_path):
    result, _ = converted(tmp_path, '[{"ph":"X","name":"a","dur":5,"time":0}]', code=1)
    assert "no event to write: skipped events whose time (ts) is missing" in result.stderr


def test_an_event_may_be_larger_than_many_windows(tmp_path):
    large = event(1) | {"name": "large", "args": {"items": [{"ts": i} for i in range(300_000)]}}
    _, output = converted(tmp_path, "[" + ",".join([*LINES[:2000], json.dumps(large), *LINES[2000:]]) + "]")
    assert len(names(output)) == EVENTS + 1
    assert next(one for one in output["traceEvents"] if one["name"] == "large")["args"] == large["args"]


def test_stack_frames_may_come_last_in_a_pipe(tmp_path):
    events = [{"name": "e", "ph": "i", "ts": i, "sf": 2, "args": {"pad": "x" * 100}} for i in range(40_000)]
    frames = {"2": {"name": "leaf", "parent": 1}, "1": {"name": "root"}}
    text = json.dumps({"traceEvents": events, "stackFrames": frames})
    output = json.loads(run("-", "-o", "-", "--to", "json", stdin=text.encode()).stdout)["traceEvents"]
    assert [(one["ts"], one["stack"]) for one in output] == [(i, ["root", "leaf"]) for i in range(40_000)]


def test_random_slices_keep_their_times_and_nest(tmp_path):
    chance = random.Random(1)
    events = []
    for i in range(20_000):
        start, length = chance.randrange(8000), chance.choice((0, 1, 2, 5, 9, 30))
        common = {"name": f"s{i}", "pid": 1, "tid": chance.randrange(1, 6)}
        if chance.random() < 0.5:
            events.append(common | {"ph": "X", "ts": start, "dur": length})
        else:
            events.append(common | {"ph": "B", "ts": start, "args": {"a": i, "b": 0}})
            events += [common | {"ph": "E", "ts": start + length, "args": {"b": i}}] * (i % 500 != 0)
    _, output = converted(tmp_path, json.dumps(events))
    model.assert_nested(output)
    assert sorted(one[:5] for one in model.slices(output)) == sorted(
        one[:5] for one in model.slices({"traceEvents": events})
    )


def test_rebase_keeps_the_wall_clock(tmp_path):
    text = '{"traceEvents":[{"name":"a","ph":"X","ts":500,"dur":1}],"beginningOfTime":1700000000000000}'
    _, output = converted(tmp_path, text, "--rebase")
    assert (output["traceEvents"][0]["ts"], output["beginningOfTime"]) == (0, 1700000000000500)


def test_a_filter_drops_the_metadata_of_other_processes(tmp_path):
    convert(TESTDATA / "chrome-json/rec-chromium-156.json.gz", tmp_path / "out.json", "--pid", 31475)
    events = model.load_strictly(tmp_path / "out.json")["traceEvents"]
    assert {event["pid"] for event in events} == {31475}
    assert {"name": "CrRendererMain"} in [event["args"] for event in events if event["ph"] == "M"]


def test_a_profile_is_laid_out_by_weight(tmp_path):
    (tmp_path / "in.folded").write_text("main;a 3\nmain;b;c 5\n")
    result = convert(tmp_path / "in.folded", tmp_path / "out.json")
    assert result.losses == {"chrome_json.invented_timeline": 2}
    events = model.load_strictly(tmp_path / "out.json")["traceEvents"]
    spans = {event["name"]: (event["ts"], event["dur"]) for event in events if event["ph"] == "X"}
    assert spans == {"main": (0, 8), "a": (0, 3), "b": (3, 5), "c": (3, 5)}


@pytest.mark.full
def test_memory_does_not_grow_with_the_file(tmp_path):
    with (tmp_path / "in.json").open("w") as file:
        for copy in range(150):
            file.write(re.sub(r'"ts": (\d+), "dur"', rf'"ts": {copy + 1}000\1, "dur"', "\n".join(LINES)) + "\n")
    assert (tmp_path / "in.json").stat().st_size > 300e6
    assert peak_memory_bytes(tmp_path / "in.json", "-o", tmp_path / "out.json") < 128e6


@pytest.mark.parametrize(
    "name",
    [
        "perf/switch-events.data",
        "perf/tracepoints.data",
        *(
            pytest.param(name, marks=pytest.mark.full)
            for name in (
                "perf/fp.data",
                "perf/two-events.data",
                "perf/threads.data",
                "ftrace/rec-events.dat",
                "ftrace/rec-graph.dat",
                "nettrace/recorded-activities.nettrace",
                "pprof/rec-go-heap.pb.gz",
            )
        ),
    ],
)
def test_other_formats_load_without_problems(name, tmp_path):
    convert(TESTDATA / name, tmp_path / "out.json", *PERF_SYMBOLS)
    output = model.load_strictly(tmp_path / "out.json")
    model.assert_nested(output)
    summary = perfetto_summary(tmp_path / "out.json")
    assert summary["problems"] == {}
    phases = Counter(event["ph"] for event in output["traceEvents"])
    assert summary["slices"] == sum(phases[phase] for phase in "XBibn") > 0


def test_sample_slices_last_as_long_as_their_samples(tmp_path):
    convert(TESTDATA / "perf/fp.data", tmp_path / "out.json", *PERF_SYMBOLS)
    convert(TESTDATA / "perf/fp.data", tmp_path / "out.folded", "--weight", "period", *PERF_SYMBOLS)
    stacks = parse_folded((tmp_path / "out.folded").read_text())
    sampled_ns = sum(weight for stack, weight in stacks.items() if "main" in stack.split(";"))
    events = model.load_strictly(tmp_path / "out.json")["traceEvents"]
    drawn_ns = sum(model.ns(event["dur"]) for event in events if event["name"] == "main")
    assert drawn_ns == pytest.approx(sampled_ns, rel=0.05)
    assert sampled_ns > 0
