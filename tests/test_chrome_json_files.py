"""Real Chrome JSON files: their figures, JSON to JSON, and what the real consumers make of our output."""

from collections import Counter

import pytest

import chrome_json_model as model
from harness import TESTDATA, convert, corpus_files, expected, figures_in, info, parse_folded
from oracles import nettrace_summary, perfetto_queries, perfetto_slices, perfetto_summary

OWN = TESTDATA / "chrome-json"


def own_files(folder):
    return [pytest.param(folder / name, id=name) for name in figures_in(folder)]


def public_files(keep=lambda path: True):
    return corpus_files("chrome-json", keep=lambda path: not (OWN / path.name).exists() and keep(path))


def in_full_runs(cases):
    return [pytest.param(*case.values, id=case.id, marks=[*case.marks, pytest.mark.full]) for case in cases]


def is_large(path):
    return path.stat().st_size > 700_000 and path.suffix == ".gz"


FILES = own_files(OWN) + public_files(lambda path: not is_large(path)) + in_full_runs(public_files(is_large))
# Each start of a consumer takes a second or two, so the default run asks about these only.
QUICK = ("rec-chromium-156.json.gz", "rec-go-build.json.gz", "rec-py-spy.json")
CONSUMED = [case for case in own_files(OWN) if case.id in QUICK] + in_full_runs(
    [case for case in own_files(OWN) if case.id not in QUICK] + public_files()
)


@pytest.mark.parametrize("path", FILES)
def test_figures(path, tmp_path):
    text = expected(path)["text"]
    report = info(path)
    embedded = {name: count for name, count in report["by_type"].items() if len(name) > 1}
    assert {name: count for name, count in report["by_type"].items() if name not in embedded} == text["phases"]
    assert report["events"] - sum(embedded.values()) == text["events"]
    assert bool(embedded) == bool(text["systrace_lines"])
    if embedded:
        return

    result = convert(path, tmp_path / "out.json", "--no-lanes")
    output = model.load_strictly(tmp_path / "out.json")
    slices = model.slices(output)
    ended = [one.dur_ns for one in slices if one.dur_ns >= 0]
    assert len(ended) == text["x_slices"] + text["be_slices"]
    assert sum(ended) == text["x_dur_sum_ns"] + text["be_dur_sum_ns"]
    assert len(slices) - len(ended) == text["be_unfinished"] + text["phases"].get("X", 0) - text["x_slices"]
    assert result.losses.get("slices.stray_end", 0) == text["be_stray_ends"]
    lanes = {thread for thread, name in model.thread_names(output).items() if name.endswith("(unfinished)")}
    assert len({one.thread for one in slices} - lanes) == text["slice_threads"]
    assert sum(len(event["args"]) for event in output["traceEvents"] if event["ph"] == "C") == text["counter_values"]
    assert result.losses.get("chrome_json.samples_as_slices", 0) == text["v8_samples"] + text["top_level_samples"]


@pytest.mark.parametrize("path", FILES)
def test_json_to_json_keeps_every_event_time_and_argument(path, tmp_path):
    convert(path, tmp_path / "out.json")
    source, output = model.load_source(path), model.load_strictly(tmp_path / "out.json")
    model.assert_nested(output)

    def without_threads(document):
        return Counter(one._replace(thread=None) for one in model.slices(document))

    if expected(path)["text"]["systrace_lines"]:
        assert without_threads(output) > without_threads(source)
        return
    assert without_threads(output) == without_threads(source)
    assert model.other_events(output) == model.other_events(source)
    assert model.metadata(output) >= model.metadata(source)
    for key in source.keys() - {"traceEvents", "samples", "stackFrames", "systemTraceEvents"}:
        assert model.frozen(output[key]) == model.frozen(source[key]), key


@pytest.mark.parametrize("path", CONSUMED)
def test_trace_processor_loads_our_json(path, tmp_path):
    convert(path, tmp_path / "out.json", "--rebase")
    output = model.load_strictly(tmp_path / "out.json")
    slices, flows, counters, problems = perfetto_queries(
        tmp_path / "out.json",
        """select s.name, pid, tid, ts, dur from slice s join thread_track t on s.track_id = t.id
           join thread using (utid) join process using (upid) where dur != 0 and ifnull(category, '') != 'sample'""",
        "select count(*) as n from flow",
        "select count(*) as n from counter",
        "select name, value from stats where value > 0 and (severity != 'info' or name like '%misplaced%')",
    )
    assert problems == []
    seen = sorted((row["pid"], row["tid"], row["name"], row["ts"], row["dur"]) for row in slices)
    written = sorted(
        (*one.thread, one.name or "[No name]", one.start_ns, one.dur_ns) for one in model.slices(output) if one.dur_ns
    )
    assert [row[:3] for row in seen] == [row[:3] for row in written]
    # The trace processor cuts fractions of a microsecond short, by up to a nanosecond.
    assert all(abs(a[3] - b[3]) <= 1 and abs(a[4] - b[4]) <= 1 for a, b in zip(seen, written, strict=True))

    figures = expected(path)
    assert counters[0]["n"] == figures["oracle"].get("counter_points", figures["text"]["counter_values"])
    assert flows[0]["n"] >= figures["oracle"].get("flows", 0)


@pytest.mark.parametrize("path", CONSUMED)
def test_traceevent_reads_the_nettrace(path, tmp_path):
    convert(path, tmp_path / "out.nettrace")
    summary, text = nettrace_summary(tmp_path / "out.nettrace"), expected(path)["text"]
    assert (summary["lost_events"], summary["time_inversions"], summary["undecoded_fields"]) == (0, 0, 0)
    assert summary["events"] >= 2 * (text["x_slices"] + text["be_slices"]) + text["v8_samples"]


@pytest.mark.parametrize("path", own_files(OWN / "cases"))
def test_cases(path, tmp_path):
    case = expected(path)
    result = convert(path, tmp_path / "out.json", "--no-lanes")
    model.load_strictly(tmp_path / "out.json")
    assert bool(result.losses) == case["must_warn"]

    def by_thread(slices):
        threads = {}
        for one in slices:
            tid = None if one.get("async") else one["tid"]
            threads.setdefault((one["pid"], tid), []).append((one["name"], one["start_ns"], one["dur_ns"]))
        threads = {thread: sorted(spans) for thread, spans in threads.items()}
        return threads if case["ids"] == "exact" else sorted(threads.values())

    if path.name == "epoch-nanoseconds.json":  # The trace processor is not exact there.
        slices = model.slices(model.load_strictly(tmp_path / "out.json"))
        seen = [one._asdict() | {"pid": one.thread[0], "tid": one.thread[1]} for one in slices]
    else:
        seen = perfetto_slices(tmp_path / "out.json")
    assert by_thread(seen) == by_thread(case["slices"])


def test_overlapping_slices_get_lanes(tmp_path):
    result = convert(OWN / "cases/overlapping-complete.json", tmp_path / "out.json")
    assert result.losses == {"slices.moved_to_lane": 1}
    seen = [(one["name"], one["tid"]) for one in perfetto_slices(tmp_path / "out.json")]
    assert seen == [("kernel_a", 2), ("kernel_b", 5000000), ("kernel_c", 2), ("tail", 2)]
    assert model.thread_names(model.load_strictly(tmp_path / "out.json")) == {(1, 5000000): "thread 2 (overlap 1)"}


def test_a_call_that_never_returns_is_named(tmp_path):
    result = convert(OWN / "cases/lisp-tracer.json", tmp_path / "out.json", "--verbose")
    assert result.losses == {"chrome_json.raw_control": 1, "slices.never_ended": 1}
    assert "MAIN" in result.stderr
    events = {event["name"]: event for event in model.load_strictly(tmp_path / "out.json")["traceEvents"]}
    assert events["(SETF SLOT)"]["args"] == {"in": ["1", '"a\tb"'], "out": ["NIL"]}


def test_system_trace_gives_slices_and_a_schedule(tmp_path):
    convert(OWN / "made-system-trace.json", tmp_path / "out.json")
    summary = perfetto_summary(tmp_path / "out.json")
    assert (summary["thread_slices"], summary["counter_points"], summary["problems"]) == (2, 1, {})
    names = {one["name"] for one in perfetto_slices(tmp_path / "out.json")}
    assert names >= {"draw", "CPU 0", "my app-1", "my app-1 11 state", "Running"}


def test_clang_totals_are_no_self_time(tmp_path):
    convert(OWN / "rec-clang-14.json", tmp_path / "out.folded")
    stacks = parse_folded((tmp_path / "out.folded").read_text())
    whole = [one for one in model.slices(model.load_source(OWN / "rec-clang-14.json")) if one.name == "ExecuteCompiler"]
    assert not any("Total " in stack for stack in stacks)
    assert sum(weight for stack, weight in stacks.items() if "ExecuteCompiler" in stack) == whole[0].dur_ns


def test_converting_our_own_json_adds_no_events(tmp_path):
    convert(OWN / "rec-chromium-156.json.gz", tmp_path / "once.json")
    convert(tmp_path / "once.json", tmp_path / "twice.json")
    once, twice = (
        Counter((tmp_path / name).read_text().replace(",\n", "\n").split("\n")) for name in ("once.json", "twice.json")
    )
    assert sum(once.values()) == sum(twice.values())
    assert info(tmp_path / "once.json")["by_type"] == info(tmp_path / "twice.json")["by_type"]
