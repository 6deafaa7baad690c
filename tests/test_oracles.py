"""The real consumers, as the other tests call them, give the reference figures of files that traceconv never saw."""

import json

import pytest

import oracles
from harness import corpus, corpus_files, expected


@pytest.mark.full
@pytest.mark.parametrize("path", corpus_files("nettrace", "*.nettrace"))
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


def test_chromium_runs_scripts_and_reports_their_errors(tmp_path):
    page = tmp_path / "page.html"
    page.write_text("<body><script>document.body.append(6 * 7)</script>")
    assert "</script>42" in oracles.chromium_dom(page)
    page.write_text("<script>missing()</script>")
    with pytest.raises(AssertionError, match="missing is not defined"):
        oracles.chromium_dom(page)
