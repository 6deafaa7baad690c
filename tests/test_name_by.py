"""Slices named by an arg, and those that profiles add up by another name than their own."""

import json
from collections import Counter

import pytest

import made_firmware as pw
from harness import TESTDATA, convert, corpus, folded_of, run
from made_traces import event, process_name, slice_event, write_json
from oracles import perfetto_slices, pprof_traces
from source_figures import leaves


@pytest.mark.parametrize("extension", ["json", "pftrace"])
def test_a_timeline_has_the_value_in_the_name(tmp_path, extension):
    events = [
        slice_event("mm", 0, 5, args={"data": {"size": [[2, 3], 4.5]}}),
        slice_event("plain", 5, 5, args={"data": 1}),
        event("B", "load", 10, args={"data.size": "big"}),
        event("E", "load", 20),
        event("b", "get", 30, id=1, args={"data": {"size": 7}}),
        event("e", "get", 45, id=1),
    ]
    output = tmp_path / f"out.{extension}"
    convert(write_json(tmp_path / "in.json", events), output, "--name-by", "data.size", "--no-args", "--strict")
    shown = [(s["name"], s["dur_ns"]) for s in perfetto_slices(output)]
    assert shown == [("mm [[2, 3], 4.5]", 5000), ("plain", 5000), ("load big", 10_000), ("get 7", 15_000)]


def test_a_field_names_a_slice_too(tmp_path):
    source = TESTDATA / "nettrace/recorded-activities.nettrace"
    convert(source, tmp_path / "out.json", "--event", "Suspension", "--name-by", "Reason")
    names = {s["name"] for s in perfetto_slices(tmp_path / "out.json")}
    assert names
    assert all(name.removeprefix("Suspension ").isdigit() for name in names)


def test_an_arg_that_no_slice_has_is_noted(tmp_path):
    source = write_json(tmp_path / "in.json", [slice_event("a", 0, 5, args={"file": "x"})])
    assert convert(source, tmp_path / "out.folded", "--name-by", "path").losses == {"name_by.no_such_arg": 1}
    assert folded_of(source, "--name-by", "file") == {"pid 1;a x": 5000}


def clang_19(path, pid, start_us):
    """As clang writes it: a slice when it has ended. The parser's slices run over the edges of the headers."""

    def header(name, begin, end):
        keys = {"pid": pid, "tid": pid, "id": 0, "cat": "Source"}
        return [event("b", "Source", begin, args={"detail": name}, **keys), event("e", "Source", end, **keys)]

    def work(name, begin, end, detail=None):
        return [slice_event(name, begin, end - begin, pid, pid, **({"args": {"detail": detail}} if detail else {}))]

    events = header("/inc/b.h", 20, 40) + work("ParseClass", 25, 42, "B") + work("ParseDecl", 55, 62, "a.h:9")
    events += header("/inc/c.h", 60, 70) + header("/inc/a.h", 10, 80) + work("InstantiateClass", 85, 95, "vector<int>")
    events += work("ExecuteCompiler", 0, 100)
    events += [slice_event("Total Source", 0, 70, pid, pid + 1, args={"count": 1, "avg ms": 0})]
    return write_json(path, [*events, process_name(pid, "clang")], beginningOfTime=start_us)


OF_ONE_FILE = {
    "ExecuteCompiler": 20_000,
    "Source /inc/a.h": 35_000,
    "Source /inc/b.h": 5000,
    "ParseClass B": 15_000,
    "ParseDecl a.h:9": 5000,
    "Source /inc/c.h": 10_000,
    "InstantiateClass vector<int>": 10_000,
}


def test_a_profile_of_clang_names_headers_and_templates(tmp_path):
    source = clang_19(tmp_path / "a.json", 10, 10**15)
    stacks = folded_of(source)
    assert leaves(stacks) == OF_ONE_FILE
    assert "clang;ExecuteCompiler;Source /inc/a.h;Source /inc/b.h;ParseClass B" in stacks
    assert folded_of(source, "--name-by", "detail") == stacks
    assert leaves(folded_of(source, "--no-args"))["Source"] == 50_000
    assert "Source /inc/c.h" not in leaves(folded_of(source, "--exclude", r"c\.h$"))
    run(source, "-o", tmp_path / "out.pprof", "-o", tmp_path / "out.pftrace")
    assert leaves(pprof_traces(tmp_path / "out.pprof", "-unit=ns")) == OF_ONE_FILE
    assert {s["name"] for s in perfetto_slices(tmp_path / "out.pftrace")} >= {"Source", "ParseClass"}


@pytest.mark.parametrize("through", [None, "tcir", "json"])
def test_a_build_adds_up(tmp_path, through):
    sources = [clang_19(tmp_path / f"{i}.json", 10 * (i + 1), 10**15 + 7 * i) for i in range(3)]
    if through:
        run(*sources, "-o", tmp_path / f"all.{through}")
        sources = [tmp_path / f"all.{through}"]
    assert leaves(folded_of(*sources)) == {name: 3 * value for name, value in OF_ONE_FILE.items()}


@pytest.mark.parametrize("name", ["clang-9.json", "rec-clang-14.json", "clang-19.json"])
def test_no_time_of_a_real_compilation_counts_twice(name):
    source = corpus(f"chrome-json/{name}")
    events = json.loads(source.read_bytes())["traceEvents"]
    stacks = folded_of(source)
    assert sum(stacks.values()) == 1000 * next(e["dur"] for e in events if e["name"] == "ExecuteCompiler")
    true = Counter()
    for this, after in zip(events, events[1:]):
        if this["name"] == "Source" and "args" in this:
            true[f"Source {this['args']['detail']}"] += 1000 * this.get("dur", after.get("ts", 0) - this["ts"])
    for header, total in true.most_common(5):
        assert sum(value * stack.split(";").count(header) for stack, value in stacks.items()) == total


def test_another_tracers_detail_is_an_arg_like_any(tmp_path):
    source = write_json(tmp_path / "in.json", [slice_event("measure", 0, 5, args={"detail": "x"})])
    assert folded_of(source) == {"pid 1;measure": 5000}


def test_spans_of_pw_kernel_add_up_by_their_format(tmp_path):
    (tmp_path / "made.elf").write_bytes(pw.made_elf())
    records = [pw.switch(1, 0, pw.A), pw.begin(2, 1), pw.end(4), pw.begin(5, 2), pw.end(8)]
    (tmp_path / "ring.bin").write_bytes(pw.made_ring(records))
    source = (tmp_path / "ring.bin", "--elf", tmp_path / "made.elf", "--tick-hz", "256000000")
    run(*source, "-o", tmp_path / "out.tcir", "-o", tmp_path / "out.pftrace")
    assert folded_of(*source) == folded_of(tmp_path / "out.tcir") == {"app;work %d": 5000}
    assert [s["name"] for s in perfetto_slices(tmp_path / "out.pftrace")] == ["work 1", "work 2"]
