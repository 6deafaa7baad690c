"""V8's CPU and heap profiles."""

import json
from collections import Counter
from itertools import permutations

import pytest

from harness import TESTDATA, convert, corpus_files, expected, info, parse_folded, run, run_program
from oracles import perfview_cpu, speedscope
from source_figures import leaves

RECORDED = TESTDATA / "v8/rec-node-20.cpuprofile"


def node(id, name, *children, **more):
    call = {"functionName": name, "url": "", "lineNumber": -1 if name.startswith("(") else id}
    return {"id": id, "callFrame": call, "children": list(children), **more}


NODES = [node(1, "(root)", 2, 4), node(2, "main", 3), node(3, "work"), node(4, "(idle)")]
PROFILE = {"nodes": NODES, "startTime": 1000, "samples": [2, 3, 4, 3], "timeDeltas": [5, 10, 20, 40]}
STACKS = {"main": 10_000, "main;work": 60_000}


def folded(source, *options, **run_options):
    """Of a path, a text or a document. The stacks are without their process."""
    if isinstance(source, dict):
        source = json.dumps(source).encode()
    if isinstance(source, bytes):
        source, run_options["stdin"] = "-", source
    result = run(source, "--to", "folded", "-o", "-", "--verbose", *options, **run_options)
    stacks = {stack.removeprefix("JavaScript;"): value for stack, value in parse_folded(result.text).items()}
    return stacks, result.stderr


def test_perfview_finds_the_hot_function_of_a_program_that_node_records(tmp_path):
    (tmp_path / "app.js").write_text(
        "function hot(n) { let x = 0; for (let i = 0; i < n; i++) x += Math.sqrt(i); return x; }\n"
        "function main() { while (process.cpuUsage().user < 500000) globalThis.sum = hot(3e6); }\nmain();\n"
    )
    run_program("node", "--no-turbo-inlining", "--cpu-prof", "--cpu-prof-name=app.cpuprofile", "app.js", cwd=tmp_path)
    convert(tmp_path / "app.cpuprofile", tmp_path / "app.nettrace", "--strict")
    stack, _ = Counter(perfview_cpu(tmp_path / "app.nettrace")).most_common(1)[0]
    assert [frame.rpartition("!")[2] for frame in stack.split(";")[-2:]] == ["main", "hot"]


@pytest.mark.parametrize("path", corpus_files("js-profiles", "*.cpuprofile"))
def test_public_cpu_profiles(path):
    figures, (counts, _), (times, _) = expected(path), folded(path, "--weight", "count"), folded(path)
    assert info(path)["events"] == figures["samples"]
    assert all(leaves(counts)[name] == count for name, count in figures["top_leaves"])
    for text, count in figures["top_stacks"]:
        frames = text.split(" < ")
        assert sum(n for stack, n in counts.items() if stack.split(";")[::-1][:4] == frames) == count
    # speedscope gives the last sample no time.
    shown, longest_us = figures["speedscope"], 5000
    assert 0 <= sum(times.values()) / 1000 - shown["total"] < longest_us
    assert all(0 <= leaves(times)[name] / 1000 - time < longest_us for name, time in shown["top_self"])


@pytest.mark.parametrize("path", corpus_files("js-profiles", "*.heapprofile"))
def test_public_heap_profiles(path):
    figures, (stacks, _) = expected(path), folded(path, "--strict")
    assert sum(stacks.values()) == figures["self_size"] == figures["speedscope"]["total"]
    assert leaves(stacks).most_common(3) == [tuple(row) for row in figures["top_leaves"]]


def test_speedscope_shows_the_same_of_the_original_and_of_our_file(tmp_path):
    convert(RECORDED, tmp_path / "out.speedscope.json", "--strict")
    theirs, ours = speedscope(RECORDED, tmp_path / "out.speedscope.json")
    for name in ("fib", "(garbage collector)", "größe"):
        assert ours["self"][name] / 1000 == pytest.approx(theirs["self"][name], abs=5000)


def test_a_sample_weighs_the_time_until_the_next_and_idle_time_is_left_out():
    stacks, messages = folded(PROFILE, "--strict")
    assert stacks == STACKS
    assert "[v8.idle: 1]" in messages
    assert info("-", stdin=json.dumps(PROFILE).encode())["start_ns"] == 1_005_000


def test_time_that_goes_back_counts_once():
    stacks, messages = folded(PROFILE | {"samples": [2, 3, 2, 4], "timeDeltas": [5, 10, -4, 10]})
    assert stacks == {"main": 16_000}
    assert "[v8.early_sample: 1]" in messages


@pytest.mark.parametrize("keys", list(permutations(["nodes", "samples", "timeDeltas"])), ids="-".join)
def test_keys_come_in_any_order_however_long_the_first(keys):
    times = 30_000
    large = {"nodes": NODES + [node(9 + n, f"f{n}") for n in range(3000)]}
    large |= {"samples": [2, 3, 4] * times, "timeDeltas": [7, 10, 20] * times}
    stacks, _ = folded({key: large[key] for key in keys} | {"startTime": 0}, "--threads", 3)
    assert stacks == {"main": 10_000 * times, "main;work": 20_000 * times}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(PROFILE, indent=1, sort_keys=True).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(PROFILE).encode("utf-16"),
        json.dumps({"profile": PROFILE}).encode(),
        json.dumps({"id": 3, "result": {"profile": PROFILE}}).encode(),
    ],
    ids=["windows", "utf-16", "inspector", "protocol"],
)
def test_files_as_they_are_saved(text):
    assert folded(text)[0] == STACKS


def test_a_profile_without_times_is_counted():
    assert folded({"nodes": NODES, "samples": [2, 3, 3, 4]})[0] == {"main": 1, "main;work": 2}
    assert folded({"nodes": [each | {"hitCount": each["id"] - 1} for each in NODES]})[0] == {"main": 1, "main;work": 2}


def test_a_heap_profile_nests_to_any_depth():
    depth, start = 20_000, '{"callFrame":{"functionName":"f"},"selfSize":%d,"children":['
    stacks, _ = folded(('{"head":' + start % 0 * (depth - 1) + start % 64 + "]}" * depth + "}").encode())
    assert stacks == {";".join(["f"] * depth): 64}


@pytest.mark.parametrize(
    "change, loss",
    [
        ({"samples": [2, 9, 9, 3]}, "unknown_frame: 2"),
        ({"nodes": [node(2, "a", 3), node(3, "b", 2), node(4, "c")]}, "unknown_frame: 3"),
        ({"nodes": [*NODES, node(3, "again")]}, "bad_node: 1"),
        ({"timeDeltas": [5, None, 20]}, "no_time: 2"),
        ({"samples": [2, 3]}, "no_sample: 1"),
    ],
)
def test_what_does_not_fit_is_counted(change, loss):
    assert f"[v8.{loss}]" in folded(PROFILE | change)[1]


def test_damage_is_placed():
    text = json.dumps(PROFILE, indent=0).replace("\n20,", "\n2x0,")
    line = text.splitlines().index("2x0,") + 1
    stacks, messages = folded(text.encode(), code=3)
    assert stacks == {"main": 1, "main;work": 1}
    assert f"line {line}, column 1: expected a number" in messages
    assert "before any sample has its stack and its time" in folded(text[:200].encode(), code=1)[1]


def test_a_chrome_trace_is_not_taken_for_a_profile():
    event = {"ph": "i", "name": "a", "ts": 1, "args": PROFILE}
    for trace in ([event], event, PROFILE | {"traceEvents": [event]}):
        assert info("-", stdin=json.dumps(trace).encode())["inputs"][0]["format"] == "chrome-json"
    assert "--from chrome-json" in folded({"samples": [1] * 50_000, "traceEvents": [event]}, code=1)[1]
    assert folded(PROFILE | {"nodes": [*NODES, node(5, "ph")]})[0] == STACKS
