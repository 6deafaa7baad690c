"""A large JSON output names each stack once, in `stackFrames`."""

import json

from harness import convert, folded_of, run
from made_traces import write_json
from oracles import devtools, perfetto_summary, speedscope


def stack_of(event, frames):
    if "sf" not in event:
        return event["stack"]
    names, node = [], {"parent": event["sf"]}
    while "parent" in node:
        node = frames[str(node["parent"])]
        names.append(node["name"])
    return names[::-1]


def events_with(stacks, phase):
    common = {"cat": "c", "ph": phase, "pid": 1, "tid": 2} | ({"dur": 1} if phase == "X" else {})
    return [common | {"name": f"e{i % 3}", "ts": 2 * i, "stack": stack} for i, stack in enumerate(stacks)]


def repeated_stacks(count):
    return [[f'Shop."Orders".Method{depth}' for depth in range(99)] + [f"leaf{i % 7}"] for i in range(count)]


def written_stacks(path):
    document = json.loads(path.read_bytes())
    events = sorted((event for event in document["traceEvents"] if event["ph"] != "M"), key=lambda event: event["ts"])
    return events, [stack_of(event, document["stackFrames"]) for event in events]


def test_repeated_stacks_are_written_once_and_read_back(tmp_path):
    stacks = repeated_stacks(5000)
    source, output = tmp_path / "in.json", tmp_path / "out.json"
    write_json(source, events_with(stacks, "i"))
    convert(source, output, "--strict")
    assert written_stacks(output)[1] == stacks
    assert output.stat().st_size < source.stat().st_size / 4
    assert folded_of(output) == folded_of(source)


def test_new_stacks_are_listed_in_their_events_once_the_table_is_full(tmp_path):
    stacks = [[f"root{i}"] + ["f"] * 99 for i in range(6000)]
    stacks.append(stacks[1500])
    source, output = tmp_path / "in.json", tmp_path / "out.json"
    write_json(source, events_with(stacks, "i"))
    convert(source, output, "--threads", 4)
    events, written = written_stacks(output)
    assert written == stacks
    assert ["sf" in event for event in events[-2:]] == [False, True]
    assert run(source, "-o", "-", "--to", "json", "--threads", 1).stdout == output.read_bytes()


def test_viewers_show_slices_with_shared_stacks_as_those_with_their_own(tmp_path):
    source, output = tmp_path / "in.json", tmp_path / "out.json"
    write_json(source, events_with(repeated_stacks(1500), "X"))
    convert(source, output)
    assert "sf" in written_stacks(output)[0][-1]
    summary = perfetto_summary(output)
    assert (summary["slices"], len(summary["problems"])) == (1500, 0)
    assert speedscope(output)[0]["self"] == {"e0": 500, "e1": 500, "e2": 500}
    assert devtools(output) == devtools(source)
