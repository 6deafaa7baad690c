"""speedscope's own format, read and written. test_agreement.py has the viewer's totals for every kind of input."""

import gzip
import json

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert, corpus_files, expected, info, parse_folded, run
from made_traces import event, process_name, slice_event, write_json
from oracles import speedscope
from source_figures import UNIT_NS, leaves

FRAMES = {"frames": [{"name": name} for name in ("main", "work", "rest")]}


def sampled(unit, samples, weights, **more):
    return {"type": "sampled", "unit": unit, "startValue": 0, "samples": samples, "weights": weights, **more}


def evented(unit, text):
    """From words such as O1@5."""
    events = [{"type": word[0], "frame": int(word[1]), "at": float(word[3:])} for word in text.split()]
    return {"type": "evented", "unit": unit, "startValue": 0, "events": events}


def file_of(*profiles, **more):
    return json.dumps({"shared": FRAMES, "profiles": profiles, **more}).encode()


def folded(source, *options, **run_options):
    """Of a path or a text. The stacks are without their process."""
    if isinstance(source, bytes):
        source, run_options["stdin"] = "-", source
    result = run(source, "--to", "folded", "-o", "-", "--verbose", *options, **run_options)
    return {stack.partition(";")[2]: value for stack, value in parse_folded(result.text).items()}, result.stderr


@pytest.mark.parametrize("path", corpus_files("js-profiles", "*.speedscope.json"))
def test_public_files(path):
    figures, (times, messages) = expected(path), folded(path, "--weight", "period", "--strict")
    assert "[speedscope." not in messages
    assert info(path)["events"] == figures.get("samples", figures.get("open_and_close_events"))
    shown = figures["speedscope"]
    unit_ns, times = UNIT_NS[shown["units"][0]], leaves(times)
    assert (times.total() - times["[unknown]"]) / unit_ns == pytest.approx(shown["total"], abs=1e-4)
    assert all(times[name] / unit_ns == pytest.approx(time, abs=1e-4) for name, time in shown["top_self"])
    counts = leaves(folded(path, "--weight", "count")[0])
    assert all(counts[name] == count for name, count in figures.get("top_leaves", ()))


def test_dotnet_traces_leaves_can_be_left_out():
    stacks, _ = folded(TESTDATA / "speedscope/rec-dotnet-trace.speedscope.json.gz", "--exclude", "^CPU_TIME$")
    assert leaves(stacks)["CPU_TIME"] == 0
    assert sum(stacks.values()) == pytest.approx(13927.549194e6, abs=100)


@pytest.mark.parametrize(
    "profile, stacks",
    [
        (sampled("milliseconds", [[0], [0, 1], []], [1.5, 2, 1]), {"main": 1.5e6, "main;work": 2e6, "[unknown]": 1e6}),
        (sampled("bytes", [[0], [0, 1]], [64, 64]), {"main": 64, "main;work": 64}),
        (sampled("none", [[0], [0, 1]], [0.25, 2]), {"main": 250, "main;work": 2000}),
        (sampled("furlongs", [[0, 1]], [3]), {"main;work": 3}),
        (evented("microseconds", "O0@1 O1@2 C1@4.5 C0@5"), {"main": 1500, "main;work": 2500}),
        (evented("none", "O0@0 O1@2 C1@5 C0@6"), {"main": 3, "main;work": 3}),
    ],
)
def test_units(profile, stacks):
    assert folded(file_of(profile), "--strict")[0] == stacks


def test_the_files_and_lines_of_slices_are_counted(tmp_path):
    frames = {"frames": [{"name": "main", "file": "app.py"}, {"name": "work", "line": 3}, {"name": "rest"}]}
    text = file_of(evented("seconds", "O0@0 O1@1 C1@2 O1@3 C1@4 O2@5 C2@6 C0@7"), shared=frames)
    assert convert("-", tmp_path / "out.json", "--strict", stdin=text).losses == {"speedscope.slice_place": 3}


def test_units_are_not_added_to_one_another():
    text = file_of(sampled("bytes", [[0]], [64]), sampled("none", [[1]], [3]), activeProfileIndex=1)
    assert folded(text)[0] == {"work": 3}
    assert folded(text, "--event", "space")[0] == {"main": 64}


@pytest.mark.parametrize("first", ["samples", "weights", "events", "frames"])
def test_keys_come_in_any_order_however_long_the_first(first):
    times, frames = 20_000, FRAMES["frames"] + [{"name": f'"ph" ]}} \\{n}'} for n in range(9000)]
    profile = {"samples": [[0, 1], [0]] * times, "weights": [2, 1] * times}
    if first == "events":
        profile = evented("", " ".join(f"O0@{n} O1@{n} C1@{n + 2} C0@{n + 3}" for n in range(0, 3 * times, 3)))
    profile = {first: profile.get(first)} | profile | {"unit": "nanoseconds"}
    file = {"profiles": [profile], "shared": {"frames": frames}}
    text = json.dumps(dict(reversed(file.items())) if first == "frames" else file).encode()
    assert folded(text, "--threads", 3)[0] == {"main": times, "main;work": 2 * times}


@pytest.mark.parametrize(
    "profile, loss",
    [
        (sampled("none", [[0], [1], [2]], [1, None]), "no_weight: 2"),
        (sampled("none", [[0, 7], [-1], [0, "x"]], [1, 1, 1]), "unknown_frame: 3"),
        (sampled("bytes", [[0]], [1.5]), "rounded_weight: 1"),
        (evented("seconds", "O0@1 C1@2 C0@3"), "stray_close: 1"),
        (evented("seconds", "O0@2 O1@1 C1@3 C0@3"), "early_event: 1"),
        (evented("seconds", "O0@1 X0@2 C0@3 O0@1e99"), "bad_event: 2"),
    ],
)
def test_what_does_not_fit_is_counted(profile, loss):
    assert f"[speedscope.{loss}]" in folded(file_of(profile))[1]


def test_a_file_that_is_cut_before_its_frames_says_so():
    text = gzip.decompress((TESTDATA / "speedscope/rec-py-spy.speedscope.json.gz").read_bytes())
    assert "before the names of the frames" in folded(text[:100_000], code=1)[1]


def written(source, tmp_path, *options):
    """What the viewer shows, by the name of the profile, and the result."""
    result = convert(source, output := tmp_path / "out.speedscope.json", *options)
    return {profile["name"]: profile for profile in speedscope(output)[0]["each"]}, result


def test_each_thread_is_a_profile_and_slices_that_overlap_get_another(tmp_path):
    events = [process_name(1, "server"), event("M", "thread_name", 0, args={"name": "main"})]
    events += [slice_event("a", 0, 10), slice_event("b", 2, 3), slice_event("late", 8, 6), event("i", "mark", 3)]
    events += [event("B", "open", 1, tid=2), slice_event("a", 4, 0, tid=2)]
    shown, result = written(write_json(tmp_path / "in.json", events), tmp_path)
    assert {name: profile["self"] for name, profile in shown.items()} == {
        "server / main 1: slices": {"a": 7000, "b": 3000},
        "server / main 1: slices (overlapping, 1)": {"late": 6000},
        "server / thread 2: slices": {"open": 13000},
    }
    assert result.losses["speedscope.other_event"] == 1


def test_samples_keep_their_order_and_come_back_the_same(tmp_path):
    source = tmp_path / "in.json"
    source.write_bytes(file_of(sampled("nanoseconds", [[0, 1], [0, 2], [0, 1]], [5, 6, 7])))
    convert(source, output := tmp_path / "out.speedscope.json", "--strict")
    file = json.loads(output.read_text())
    stacks = [[file["shared"]["frames"][index]["name"] for index in stack] for stack in file["profiles"][0]["samples"]]
    assert stacks == [["main", "work"], ["main", "rest"], ["main", "work"]]
    assert folded(output)[0] == folded(source)[0]


def test_events_stay_apart_when_the_file_is_read_again(tmp_path):
    source = TESTDATA / "pprof/rec-go-heap.pb.gz"
    shown, result = written(source, tmp_path, "--strict")
    assert list(shown) == ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space"]
    original = parse_folded(run(source, "--to", "folded", "-o", "-").text)
    assert folded(tmp_path / "out.speedscope.json")[0] == original


@pytest.mark.parametrize(
    "name, options",
    [
        ("perf/switch-events.data", ("--event", "off-cpu")),
        ("perf/tracepoints.data", ("--event", "sched_switch")),
        ("chrome-json/rec-tsc.json", ("--weight", "count")),
        ("chrome-json/rec-node-20.json", ("--event", "async_slices")),
    ],
)
def test_what_is_asked_for_has_the_totals_of_folded_stacks(name, options, tmp_path):
    source = TESTDATA / name
    shown, result = written(source, tmp_path, *PERF_SYMBOLS, *options)
    event = result.report["outputs"][0]["event"]
    total = sum(profile["total"] for name, profile in shown.items() if name.endswith(event))
    assert total == sum(parse_folded(run(source, "--to", "folded", "-o", "-", *PERF_SYMBOLS, *options).text).values())


def test_the_viewer_opens_what_it_would_refuse(tmp_path):
    (source := tmp_path / "in.folded").write_text(
        "root;" + "f;" * 10_000 + "leaf 5\nroot;gone -2\nroot;a 4\nroot;a -1\n"
    )
    shown, result = written(source, tmp_path)
    assert {name: time for name, time in shown["samples"]["self"].items() if time} == {"leaf": 5, "a": 3}
    assert shown["samples"]["inclusive"]["root"] == 8
    assert (result.losses["speedscope.too_deep"], result.losses["speedscope.negative_weight"]) == (1, 1)

    epoch_us = 1_700_000_000_000_000
    source = write_json(tmp_path / "in.json", [slice_event("f", epoch_us + n, 5000 - 2 * n) for n in range(2100)])
    shown, result = written(source, tmp_path)
    assert ([profile["total"] for profile in shown.values()], result.losses["speedscope.too_deep"]) == ([5e6], 100)
    assert list(written(source, tmp_path, "--event", "none", "--allow-empty")[0]) == ["empty"]
