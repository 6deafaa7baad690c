"""Reading the profiles of Firefox and samply."""

import json
import re
from collections import Counter

import pytest

import firefox_files as made
import oracles
from every_format import unpacked, write_all
from harness import PERF_SYMBOLS, TESTDATA, convert, corpus_files, expected, folded_of, info, run, run_program
from source_figures import leaves, perf_samples

GECKO = TESTDATA / "firefox/rec-firefox-153.json.gz"
SAMPLY = TESTDATA / "firefox/rec-samply.json.gz"
VERSIONS = [30, 41, 49, 56, 58, 60, 66, 70, 71, 75]
LAYOUTS = {"gecko": made.gecko(), **{f"v{version}": made.processed(version) for version in VERSIONS}}


def piped(profile):
    return {"stdin": json.dumps(profile).encode()}


def chrome_events(source, *flags, **options):
    text = run(source, "--to", "json", "-o", "-", *flags, **options).stdout
    return [event for event in json.loads(text)["traceEvents"] if event.get("cat") != "sample"]


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("order", [dict, reversed_keys])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_trace(layout, order, tmp_path):
    source = made.save(tmp_path / "in", order(LAYOUTS[layout]))
    convert(source, output := tmp_path / "out.pprof", "--event", "wall", "--strict")
    assert oracles.pprof_traces(output, "-unit=ns") == {stack[4:]: ns for stack, ns in made.STACKS.items()}
    assert re.search(r"main app\.js:4\S* s=3\b", oracles.pprof(output, "-raw"))
    assert re.search(r"parse :0\S* s=0\b", oracles.pprof(output, "-raw"))

    events = chrome_events(source)
    assert sorted((e["ts"], e["dur"], e["name"]) for e in events if e["ph"] == "X") == [
        (1000, 3500, "load"),
        (2000, 4000, "paint"),
        (7000, 1000, "parse"),
    ]
    (load,) = (event for event in events if event["name"] == "load")
    assert (load["cat"], load["pid"], load["tid"]) == ("Network", 7, 8)
    assert load["args"] == {"type": "Fetch", "url": made.STRINGS[made.URL], "status": 200}
    assert [(e["ts"], *e["args"].values()) for e in events if e["ph"] == "C"] == [(1000, 100), (2000, 70)]


@pytest.mark.parametrize("path", corpus_files("js-profiles", "*firefox*", "*samply*"))
def test_public_files(path):
    figures, profile = expected(path), json.loads(unpacked(path))
    told = info(path, "--no-symbols")
    assert told["inputs"][0]["format"] == "firefox"
    assert told["by_type"].get("wall", told["by_type"].get("cpu")) == figures["samples"]
    assert told["by_type"].get("marker", 0) == figures.get("markers", figures.get("marker_rows"))
    interval_ns = round(profile["meta"]["interval"] * 1e6)
    is_traced = "tracing" in profile["meta"].get("configuration", {}).get("features", ())
    interval_ns = 1 if is_traced else interval_ns  # The figures count the samples, which weigh their lengths.
    shown = leaves(folded_of(path, "--no-symbols", "--weight", "count" if is_traced else "period"))
    assert shown.total() == figures.get("weight", figures["samples"]) * interval_ns
    assert shown["[unknown]"] >= figures["null_stacks"] * interval_ns
    for name, weight in figures["top_leaves"]:
        assert name.startswith("0x") or shown[name] == weight * interval_ns


def test_samplys_addresses_get_the_names_that_perf_gives():
    wanted = Counter(name for _, name, _ in perf_samples(TESTDATA / "perf/fp.data")["cpu-clock"])
    shown = leaves(folded_of(SAMPLY, *PERF_SYMBOLS))
    assert shown.total() == wanted.total()
    # samply takes the wrong segment of the two libraries, which lld has put into one page of their files.
    names = [name for name, _ in wanted.most_common(9) if name not in ("leaf_one", "leaf_two")]
    assert [shown[name] for name in names] == [wanted[name] for name in names]


def test_an_ordinary_recording_loses_nothing_on_a_timeline(tmp_path):
    write_all(GECKO, tmp_path, "--no-symbols", "--strict", writers=["chrome-json", "perfetto", "firefox", "ir"])


@pytest.mark.parametrize("layout", ["gecko", "v60"])
@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
def test_addresses_count_from_the_image_and_not_in_the_file(kind, layout, tmp_path):
    (tmp_path / "a.c").write_text("int hot(int n) { return n * 3; }\nint main(int n) { return hot(n); }\n")
    program, base = tmp_path / "app", 0 if kind == "-pie" else 0x400000
    link = f"-Wl,--build-id=0x0123456789abcdef,--section-start=.text={base + 0x30000:#x}"
    run_program("gcc", kind, "-fPIE", link, "-o", program, tmp_path / "a.c")
    address = int(re.search(r"^(\w+) T hot$", run_program("nm", program).text, re.M)[1], 16)
    assert program.stat().st_size < address - base

    profile = made.gecko() if layout == "gecko" else made.processed(60)
    start = base or 0x7000000000
    profile["libs"][0] |= {"path": str(program), "codeId": "0123456789abcdef"}
    if layout == "gecko":
        profile["libs"][0] |= {"start": start, "end": start + 0x100000}
        thread = profile["threads"][0]
        thread["stringTable"][made.UNNAMED] = hex(start + address - base)
        # As a caller, the same address follows the function before.
        thread["stackTable"]["data"].append([2, 1])
        thread["samples"]["data"].append([3, 11])
    else:
        profile["shared"]["frameTable"]["address"][2] = address - base
    stacks = folded_of(made.save(tmp_path / "in", profile))
    assert "app;main;hot" in stacks
    assert "app;main;hot;parse" not in stacks


def test_cpu_time_is_an_event_beside_wall_time():
    profile = json.loads(unpacked(GECKO))
    tables = [process["threads"][0]["samples"] for process in (profile, *profile["processes"])]
    cpu_ns = sum(sum(row[table["schema"]["threadCPUDelta"] :]) for table in tables for row in table["data"])
    assert sum(folded_of(GECKO, "--no-symbols", "--event", "cpu").values()) == cpu_ns
    assert set(info(SAMPLY, "--no-symbols")["by_type"]) == {"cpu", "marker"}


def sample_slices(profile):
    profile["threads"][0]["markers"] = made.table(name=[])
    events = json.loads(run("-", "--to", "json", "-o", "-", "--event", "wall", **piped(profile)).stdout)["traceEvents"]
    return {e["name"]: (e["ts"], e["dur"]) for e in events if e["ph"] == "X"}


def test_a_row_of_waiting_samples_has_the_time_of_the_last():
    profile = made.processed(41)
    profile["threads"][0]["samples"]["threadCPUDelta"] = [2000, 0, 2000]
    slices = sample_slices(profile)
    assert (slices["main"], slices["parse"]) == ((1000, 10_000), (3000, 6000))


def test_a_sample_of_the_js_tracer_lasts_until_the_next():
    profile = made.processed(41)
    profile["meta"]["configuration"] = {"features": ["js", "tracing"]}
    profile["threads"][0]["samples"] = made.table(stack=[0, 1, 0], time=[1, 1.25, 1.375])
    assert sample_slices(profile) == {"main": (1000, 2375), "parse": (1250, 125)}


def test_stacks_beyond_those_that_are_stored_once(tmp_path):
    """Their 1.1 million frames are more than the reader keeps. The second thread has the same numbers for others."""
    profile, depth = made.processed(41), 1500
    (thread,) = profile["threads"]
    thread["samples"] = made.table(stack=[*range(depth)] * 2, time=[*range(2 * depth)])
    tables = [made.table(frame=[frame] * depth, prefix=[None, *range(depth - 1)]) for frame in (0, 1)]
    profile["threads"] = [thread | {"stackTable": table, "tid": 8 + at} for at, table in enumerate(tables)]
    stacks = folded_of(made.save(tmp_path / "in", profile), "--event", "wall", "--weight", "count")
    assert stacks == {"app" + f";{name}" * (n + 1): 2 for name in ("main", "parse") for n in range(depth)}


def test_markers_lie_where_the_viewer_has_them():
    """It gives each process its own start, and joins starts and ends."""
    ours = [e for e in chrome_events(GECKO, "--no-symbols") if e["ph"] == "X" and e["name"] in ("Awake", "DOMEvent")]
    theirs = [m for thread in oracles.firefox(GECKO, "--markers")["threads"] for m in thread["listed"]]
    for name in ("Awake", "DOMEvent"):
        shown = sorted((m["start"] * 1000, m["duration"] * 1000) for m in theirs if m["name"] == name)
        slices = sorted((e["ts"], e["dur"]) for e in ours if e["name"] == name)
        assert len(shown) - 4 <= len(slices) <= len(shown) and len(slices) > 20  # Some lack a start or an end.
        shift = max(slices, key=lambda pair: pair[1])
        shift = shift[0] - next(start for start, length in shown if abs(length - shift[1]) < 0.01)
        for start, length in slices:
            assert any(abs(start - shift - at) < 1 and abs(length - other) < 0.01 for at, other in shown)


def test_an_end_closes_no_marker_of_another_name(tmp_path):
    profile = made.gecko()
    profile["threads"][0]["markers"]["data"] = [[made.LOAD, 1, 0, 2, 0], [made.PAINT, 0, 2, 3, 0]]
    assert [(e["ph"], e["name"]) for e in chrome_events("-", **piped(profile)) if e["ph"] in "BXi"] in (
        [("B", "load"), ("i", "paint")],
        [("i", "paint"), ("B", "load")],
    )


@pytest.mark.parametrize("layout", ["gecko", "v60"])
def test_a_marker_keeps_its_stack(layout, tmp_path):
    profile = made.gecko() if layout == "gecko" else made.processed(60)
    thread = profile["threads"][0]
    if layout == "gecko":
        data = {"stack": {"samples": made.rows(["time", "stack"], [[5, 1]])}}
        thread["markers"]["data"] = [[made.PAINT, 5, 0, 0, 0, data]]
    else:
        data = {"cause": {"stack": 1}}
        thread["markers"] = made.table(name=[made.PAINT], startTime=[5], endTime=[None], phase=[0], data=[data])
    assert folded_of(made.save(tmp_path / "in", profile), "--event", "marker") == {"app;main;parse;paint": 1}


def test_allocations_are_bytes(tmp_path):
    profile = made.processed(60)
    profile["threads"][0]["jsAllocations"] = made.table(time=[1, 2], weight=[64, 16], stack=[1, 0])
    source = made.save(tmp_path / "in", profile)
    assert folded_of(source, "--event", "js_allocations") == {"app;main;parse": 64, "app;main": 16}


@pytest.mark.parametrize("key", ["threads", "shared", "libs", "counters"])
def test_any_member_may_fill_the_head(key):
    profile = made.processed(60)
    first = profile[key] if key == "shared" else profile[key][0]
    first["padding"] = [{"ph": "X", "traceEvents": []}] * 5000
    assert info("-", **piped({key: profile[key]} | profile))["by_type"] == {"wall": 3, "marker": 5, "counter": 2}


def test_strings_beyond_those_in_memory(tmp_path):
    profile, count = made.processed(60), 9000
    profile["shared"]["stringArray"] += [f"{n:01500}" for n in range(count)]
    indexes = range(len(made.STRINGS), len(made.STRINGS) + count, 7)
    zeros = [0] * len(indexes)
    profile["threads"][0]["markers"] = made.table(name=[*indexes], startTime=[*indexes], endTime=zeros, phase=zeros)
    events = chrome_events(made.save(tmp_path / "in", profile))
    assert [int(event["name"]) for event in events if event["ph"] == "i"] == [*range(0, count, 7)]


@pytest.mark.parametrize(
    "table, change, loss",
    [
        ("stackTable", {"prefix": [1, 0, 2]}, "firefox.bad_index"),
        ("stackTable", {"frame": [0, 1, 99]}, "firefox.bad_index"),
        ("funcTable", {"name": [0, 1e9, -1]}, "firefox.bad_index"),
        ("samples", {"stack": [0, 1, 3]}, "firefox.bad_index"),
        ("samples", {"length": 2}, "firefox.uneven_table"),
        ("samples", {"length": 2**62, "weight": [1, 1]}, "firefox.uneven_table"),
        ("samples", {"timeDeltas": [1, 1e300, "x"]}, "firefox.bad_time"),
        ("markers", {"phase": [9, 2, 3, 3, 1]}, "firefox.bad_time"),
    ],
)
def test_tables_that_do_not_fit_are_a_loss(table, change, loss, tmp_path):
    profile = made.processed(60)
    (profile["shared"] if table in profile["shared"] else profile["threads"][0])[table] |= change
    assert loss in convert("-", tmp_path / "out.tcir", "--strict", code=1, **piped(profile)).stderr


@pytest.mark.parametrize(
    "data, cause",
    [
        (json.dumps(made.processed(76)), "version 76, and traceconv reads 30 to 75"),
        (json.dumps(made.gecko() | {"meta": {"version": 9, "processType": 0}}), "open it in the Firefox Profiler"),
        (json.dumps(reversed_keys(made.processed(49)))[:500], "line 1, column"),
        ("\xdc\xdfJSLB\1\0", "JSLB"),
    ],
)
def test_refusals_name_their_cause(data, cause):
    assert cause in run("info", "-", stdin=data.encode("latin-1"), code=1).stderr


def test_a_second_profile_in_the_file_is_not_passed_over(tmp_path):
    result = convert("-", tmp_path / "out.tcir", stdin=json.dumps(made.gecko()).encode() * 2, code=3)
    assert "firefox.damaged" in result.losses
