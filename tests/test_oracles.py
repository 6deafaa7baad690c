"""The real consumers, as the other tests call them, give the reference figures of files that traceconv never saw."""

import json

import pytest

import oracles
from harness import corpus, corpus_files, expected


@pytest.mark.full
@pytest.mark.parametrize("path", corpus_files("nettrace", keep=lambda path: path.suffix == ".nettrace"))
def test_traceevent_gives_the_reference_figures(path):
    summary, figures = oracles.nettrace_summary(path), expected(path)
    for key in ("events", "lost_events", "threads", "first_ms", "last_ms"):
        assert summary[key] == figures[key], key
    assert sum(oracles.nettrace_folded(path).values()) == figures["samples"]


def test_trace_processor_gives_typed_rows(tmp_path):
    trace = tmp_path / "trace.json"
    trace.write_text(json.dumps([{"ph": "X", "name": "12", "pid": 1, "tid": 2, "ts": 3, "dur": 4}]))
    rows = oracles.perfetto_queries(trace, "select name, ts, 0.5 as half, parent_id from slice", "select 1 where 0")
    assert rows == [[{"name": "12", "ts": 3000, "half": 0.5, "parent_id": None}], []]


@pytest.mark.parametrize("name", ["fgprof.pb.gz", "go-labels.pprof"])
def test_pprof_gives_the_reference_figures(name):
    path = corpus(f"pprof/{name}")
    raw, figures = oracles.pprof_raw(path), expected(path)
    assert (raw.sample_types, raw.totals) == (figures["sample_types"], figures["totals"])
    assert sum(oracles.pprof_traces(path, "-unit=ns").values()) == figures["totals"][-1]
    first = figures["top"][0]
    assert oracles.pprof_top(path, "-unit=ns")[first["name"]] == (first["flat"], first["cum"])


def write_slices(path, *slices):
    path.write_text(json.dumps([{"ph": "X", "pid": 1, "tid": 2, "name": n, "ts": t, "dur": d} for n, t, d in slices]))
    return path


@pytest.mark.parametrize("engine", oracles.PERFETTO_ENGINES)
def test_trace_processor_forgets_each_file_and_outlives_a_refusal(engine, tmp_path):
    for name in ("first", "second"):
        trace = write_slices(tmp_path / "trace.json", (name, 3, 4))
        assert [row["name"] for row in oracles.perfetto_slices(trace, engine=engine)] == [name]
    with pytest.raises(AssertionError, match="no such table"):
        oracles.perfetto_sql(trace, "select * from absent", engine=engine)
    assert oracles.perfetto_summary(trace, engine=engine)["slice_dur_sum_ns"] == 4000


def test_speedscope_gives_self_and_inclusive_time_and_outlives_a_refusal(tmp_path):
    (tmp_path / "bad.txt").write_text("no profile")
    with pytest.raises(AssertionError, match="refused"):
        oracles.speedscope(tmp_path / "bad.txt")
    (tmp_path / "stacks.txt").write_text("a;b;a 3\na;b 4\n")
    slices = write_slices(tmp_path / "trace.json", ("outer", 0, 10), ("inner", 2, 3))
    timeline, stacks = oracles.speedscope(slices, tmp_path / "stacks.txt")
    assert (timeline["units"], timeline["self"]) == (["microseconds"], {"outer": 7, "inner": 3})
    assert (stacks["total"], stacks["self"], stacks["inclusive"]) == (7, {"a": 3, "b": 4}, {"a": 7, "b": 7})


def test_perfview_offers_a_runtime_trace_its_own_thread_time():
    path = corpus("nettrace/managed-samples.nettrace")
    views = oracles.perfview_views(path)
    assert views["dotnet_thread_time"] and not views["cpu_stacks"]
    assert oracles.perfview_cpu(path) == {}
    assert any(stack.endswith(";CPU_TIME") for stack in oracles.perfview_thread_time(path))
