"""Plugins and the library, with the examples built against an installed package."""

import csv
import json
import re
import shutil
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import PERF_SYMBOLS, ROOT, TESTDATA, TRACECONV, convert, expected, info, run, run_program
from made_traces import slice_event, write_json
from manual_pages import text_of
from oracles import nettrace_summary, perfetto_slices, perfetto_sql, perfetto_summary, perfview_cpu

FP = TESTDATA / "perf/fp.data"
SPANS = TESTDATA / "otlp/spans.jsonl"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix, build = tmp_path_factory.mktemp("prefix"), tmp_path_factory.mktemp("build")
    run_program("cmake", "--install", TRACECONV.parent, "--prefix", prefix)
    examples = prefix / "share/traceconv/examples"
    strict = [f"-DCMAKE_{language}_FLAGS=-Wall -Wextra -Werror" for language in ("C", "CXX")]
    run_program("cmake", "-S", examples, "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", *strict)
    run_program("cmake", "--build", build)
    return SimpleNamespace(
        prefix=prefix,
        build=build,
        ninja=("--plugin", build / "ninja_log.so"),
        otlp=("--plugin", examples / "plugins/otlp_reader.py"),
        csv=("--plugin", examples / "plugins/csv_writer.py"),
    )


def test_only_the_public_headers_and_one_symbol_are_installed(installed):
    assert sorted(path.name for path in installed.prefix.rglob("*.h")) == ["plugin.h", "traceconv.h"]
    symbols = run_program("nm", "-DC", "--defined-only", next(installed.prefix.rglob("libtraceconv.so"))).text
    assert [line.split()[-1] for line in symbols.splitlines()] == ["traceconv_run_v1"]


def test_the_c_example_reads_what_ninja_logged(installed, tmp_path):
    log = installed.build / ".ninja_log"
    steps = [line.split("\t") for line in log.read_text().splitlines()[1:]]
    assert len(steps) == 4
    assert convert(log, tmp_path / "build.pftrace", *installed.ninja).report["inputs"][0]["format"] == "ninja-log"
    found = {
        (s["name"], s["start_ns"], s["start_ns"] + s["dur_ns"]) for s in perfetto_slices(tmp_path / "build.pftrace")
    }
    assert found == {(path.split("/")[-1], int(start) * 10**6, int(end) * 10**6) for start, end, _, path, _ in steps}
    assert len((ROOT / "examples/plugins/ninja_log.c").read_text().splitlines()) < 150


def test_a_plugins_losses_reach_the_report(installed, tmp_path):
    log = b"# ninja log v5\r\n0\t900\t1\told.o\th\r\n0\t5\t1\ta.o\th\r\nnonsense\r\n2\t9\t1\tb.o\th\r\n"
    result = convert("-", tmp_path / "out.json", *installed.ninja, "--event", "b.o", stdin=log, code=3)
    assert result.losses == {"ninja-log.bad_line": 1, "ninja-log.earlier_build": 1}
    assert (result.report["events"], result.report["filtered"]) == (2, 1)


def spans_of(path):
    requests = map(json.loads, path.read_text().splitlines())
    return [
        span
        for r in requests
        for resource in r["resourceSpans"]
        for scope in resource["scopeSpans"]
        for span in scope["spans"]
    ]


def label_blocks(data):
    at = 20
    while at < len(data):
        (header,) = struct.unpack_from("<I", data, at)
        if header >> 24 == 8:
            yield data[at + 4 : at + 4 + (header & 0xFFFFFF)]
        at += 4 + (header & 0xFFFFFF)


def test_otlp_spans_keep_their_times_and_ids(installed, tmp_path):
    result = convert(SPANS, tmp_path / "out.nettrace", "-o", tmp_path / "out.pftrace", *installed.otlp)
    assert result.report["by_type"] == {"span": 4, "event": 2}
    spans = spans_of(SPANS)
    found = {
        (s["name"], s["start_ns"], s["start_ns"] + s["dur_ns"])
        for s in perfetto_slices(tmp_path / "out.pftrace")
        if s["dur_ns"]
    }
    assert found == {(s["name"], int(s["startTimeUnixNano"]), int(s["endTimeUnixNano"])) for s in spans}
    assert nettrace_summary(tmp_path / "out.nettrace")["events_with_activity_id"] >= 2 * len(spans)
    # TraceEvent parses these labels but has no way to show them. A tag's high bit ends a list.
    labels = b"".join(label_blocks((tmp_path / "out.nettrace").read_bytes()))
    for span in spans:
        assert re.search(b"[\x03\x83]" + re.escape(bytes.fromhex(span["traceId"])), labels)
        assert re.search(b"[\x04\x84]" + re.escape(bytes.fromhex(span["spanId"])[::-1]), labels)


def test_otlp_that_is_cut(installed):
    data = SPANS.read_bytes()
    assert info("-", *installed.otlp, stdin=data[:-20], code=3)["by_type"] == {"span": 2}
    assert re.search(
        r"<stdin>: plugin .*otlp_reader.py: line 1, column",
        info("-", *installed.otlp, stdin=data[:99], code=1)["error"],
    )


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_csv_has_a_row_for_each_event(installed, tmp_path):
    source = TESTDATA / "perf/tracepoints.data"
    convert(source, tmp_path / "out.csv", *PERF_SYMBOLS, *installed.csv)
    rows = rows_of(tmp_path / "out.csv")
    assert len(rows) == expected(source)["samples"]
    assert {json.loads(row["args"])["prev_comm"] for row in rows if row["kind"] == "switch"} >= {"work"}


def test_csv_cells_cannot_become_formulas(installed, tmp_path):
    names = ["=1+1", "+1", "-1", "@A1", "\t=1", "  =1", "a;=1", "a\n=1", "＝1"]
    write_json(tmp_path / "in.json", [slice_event(name, -5 + i, 1) for i, name in enumerate([*names, "a-b"])])
    convert(tmp_path / "in.json", tmp_path / "out.csv", *installed.csv)
    rows = rows_of(tmp_path / "out.csv")
    assert [row["name"] for row in rows] == [
        "'=1+1",
        "'+1",
        "'-1",
        "'@A1",
        "'\t'=1",
        "'  =1",
        "a;'=1",
        "a\n'=1",
        "'＝1",
        "a-b",
    ]
    assert rows[0]["time_ns"] == "-5000"


def test_plugins_join_formats_and_batch(installed, tmp_path):
    env = {"TRACECONV_PLUGIN_PATH": f"{installed.otlp[1].parent}:{installed.ninja[1]}"}
    listed = {entry["name"]: entry for entry in json.loads(run("formats", "--json", env=env).stdout)["formats"]}
    assert (listed["csv"]["extensions"], listed["ninja-log"]["plugin"]) == ([".csv"], str(installed.ninja[1]))
    (tmp_path / "in").mkdir()
    for source in (SPANS, FP, installed.build / ".ninja_log"):
        shutil.copy(source, tmp_path / "in")
    run("batch", "in", "--out-dir", "out", "--to", "CSV", env=env, cwd=tmp_path)
    counts = {path.name: len(rows_of(path)) for path in (tmp_path / "out").glob("*.csv")}
    assert counts == {"spans.jsonl.csv": 10, "fp.data.csv": expected(FP)["samples"], ".ninja_log.csv": 4}


@pytest.mark.parametrize("variable", ["", ":", ".", "plugins"])
def test_nothing_is_loaded_from_the_working_folder(installed, variable):
    folder = installed.otlp[1].parent
    cwd = folder.parent if variable == "plugins" else folder
    assert installed.otlp[1].name not in run("formats", env={"TRACECONV_PLUGIN_PATH": variable}, cwd=cwd).text
    assert installed.otlp[1].name in run("formats", env={"TRACECONV_PLUGIN_PATH": folder}, cwd=cwd).text


def python_plugin(folder, body):
    path = folder / "odd.py"
    path.write_text(
        f"#!/usr/bin/python3\nimport os, sys, time\nsys.path.insert(0, {str(ROOT / 'examples/plugins')!r})\n"
        f"from traceconv_plugin import *\ndef act(*_):\n    {body}\nmain({{'name': 'odd'}}, read=act, write=act)\n"
    )
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("yield 'event', {'type': 1, 'track': 1}", "type 1 is not defined"),
        ("yield 'type', {'id': 2}", "type 2 is defined where type 1 is due"),
        ("os.write(1, encode('Record', {'header': {'magic': 'traceconv-ir', 'version': 2}})); exit()", "version 2"),
        ("os.write(1, b'hello'); exit()", "does not start with a traceconv-ir header"),
        ("yield 'type', {'id': 1}; exit()", "the stream stops without its end record"),
        ("os.kill(os.getpid(), 11)", "it crashed with signal 11"),
        ("1 / 0", "it failed with exit code 1: ZeroDivisionError"),
        ("raise BadInput('line 3: no good'); yield", "line 3: no good"),
    ],
)
def test_a_faulty_reader_is_named_and_leaves_no_output(tmp_path, body, cause):
    plugin = python_plugin(tmp_path, body)
    error = convert(FP, tmp_path / "out.json", "--plugin", plugin, "--from", "odd", code=1).report["error"]
    assert error.startswith(f"{FP}: plugin {plugin}: ")
    assert cause in error
    assert not (tmp_path / "out.json").exists()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("yield 'event', {'tim_ns': 1}", "event.tim_ns is no field; choose from kind, time_ns,"),
        ("yield 'event', {'time_ns': 1.5}", "event.time_ns needs an int of 64 bits, not 1.5"),
        ("yield 'event', {'kind': 'SLICE'}", "event.kind needs one of SAMPLE, INSTANT,"),
        ("yield 'event', {'stack': 7}", "event.stack needs a list, with each item an int"),
        ("yield 'event', {'attributes': [{'key': 5}]}", "event.attributes.key needs a str, not 5"),
        ("yield 'event', {'attributes': [{'value': 'x'}]}", "event.attributes.value needs a dict, not 'x'"),
        ("yield print('here')", "use print(..., file=sys.stderr)"),
    ],
)
def test_an_author_gets_the_field_and_the_line_of_a_mistake(tmp_path, body, cause):
    plugin = python_plugin(tmp_path, body)
    result = convert(FP, tmp_path / "out.json", "--plugin", plugin, "--from", "odd", code=1)
    assert cause in result.report["error"]
    assert f'traceconv: |   File "{plugin}", line 6, in act\ntraceconv: |     {body}\n' in result.stderr


@pytest.mark.parametrize("after", ["", "type"], ids=["first", "later"])
def test_text_in_the_stream_is_quoted_and_explained(tmp_path, after):
    start = "yield 'type', {'id': 1}; sys.__stdout__.flush(); " if after else ""
    plugin = python_plugin(tmp_path, start + "os.write(1, b'reading line 1\\n'); yield 'end', {}")
    error = run(FP, "-o", tmp_path / "out.json", "--plugin", plugin, "--from", "odd", code=1).stderr
    assert 'it has the text "reading line 1"; a plugin must print to standard error' in error


def test_verbose_shows_what_a_plugin_prints(tmp_path):
    plugin = python_plugin(tmp_path, "print('so far\\x1b[2J', file=sys.stderr); return []")
    job = (FP, "-o", tmp_path / "out.json", "--plugin", plugin, "--from", "odd", "--allow-empty")
    assert "so far" not in run(*job).stderr
    assert "traceconv: | so far\\x1b[2J\n" in run(*job, "--verbose").stderr


def test_a_script_that_cannot_start_gets_its_remedy(tmp_path):
    plugin = python_plugin(tmp_path, "pass")
    plugin.chmod(0o644)
    assert f"{plugin} is not executable; run chmod +x" in run("formats", "--plugin", plugin, code=2).stderr
    assert f"warning: plugin {plugin} is not executable" in run("formats", "--plugin", tmp_path).stderr
    plugin.chmod(0o755)
    text = plugin.read_bytes()
    plugin.write_bytes(text.replace(b"\n", b"\r\n"))
    assert "do not end in CR" in run("formats", "--plugin", plugin, code=1).stderr
    plugin.write_bytes(text.partition(b"\n")[2])
    assert "needs a first line such as #!" in run("formats", "--plugin", plugin, code=1).stderr


def test_the_manuals_plugin_has_cpu_stacks_and_args_in_the_viewers(tmp_path):
    shutil.copy(ROOT / "examples/plugins/traceconv_plugin.py", tmp_path)
    (tmp_path / "ticks.py").write_text(text_of(ROOT / "docs/add-a-format.md", "python"))
    (tmp_path / "ticks.py").chmod(0o755)
    lines = b"TICKS\nspan 1500 200 load a.txt\n" + b"sample 1600 main;parse\n" * 3 + b"sample 1700 main\n"
    run("--plugin", "ticks.py", "-", "-o", "out.nettrace", "-o", "out.pftrace", stdin=lines, cwd=tmp_path)
    stacks = {stack.rpartition("!")[2]: metric for stack, metric in perfview_cpu(tmp_path / "out.nettrace").items()}
    assert stacks == {"parse": 3, "main": 1}
    query = "select name, extract_arg(arg_set_id, 'debug.file') as file from slice"
    assert perfetto_sql(tmp_path / "out.pftrace", query) == [{"name": "load", "file": "a.txt"}]


@pytest.mark.parametrize(
    ("first", "second", "shown"), [({}, {}, "a"), ({}, {"is_main": 1}, "b"), ({"is_main": 0}, {}, "b")]
)
def test_a_plugins_first_samples_are_the_main_ones_unless_it_says_otherwise(tmp_path, first, second, shown):
    records = [("process", {"id": 1, "pid": 1}), ("track", {"id": 1, "process": 1, "tid": 1})]
    for number, kind in enumerate([first | {"name": "a"}, second | {"name": "b"}], 1):
        records += [("type", kind | {"id": number}), ("event", {"type": number, "track": 1, "time_ns": 5})]
    plugin = python_plugin(tmp_path, f"return {records!r}")
    report = convert(FP, tmp_path / "out.nettrace", "--plugin", plugin, "--from", "odd").report
    assert report["outputs"][0]["event"] == shown


def test_a_failure_is_seen_under_a_parent_that_ignores_its_children(tmp_path):
    plugin = python_plugin(tmp_path, "sys.stdin.buffer.read(); exit(7)")
    command = (TRACECONV, FP, "--plugin", plugin, "--to", "odd", "-o", tmp_path / "out")
    assert "it failed with exit code 7" in run_program("env", "--ignore-signal=CHLD", *command, code=1).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("side", [["--from", "odd", "--to", "json"], ["--to", "odd"]])
def test_a_plugin_that_stalls_is_ended(tmp_path, side):
    plugin = python_plugin(tmp_path, f"open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid())); time.sleep(999)")
    result = convert(FP, tmp_path / "out", "--plugin", plugin, "--plugin-timeout", "3s", *side, code=1)
    assert f"plugin {plugin}: it stalled for 3 s" in result.stderr
    assert not (tmp_path / "out").exists()
    assert not Path(f"/proc/{(tmp_path / 'pid').read_text()}").exists()


def test_a_writer_that_crashes_leaves_no_output(tmp_path):
    plugin = python_plugin(tmp_path, "os.write(1, b'half'); os.abort()")
    assert (
        f"plugin {plugin}: it crashed"
        in convert(FP, tmp_path / "out", "--plugin", plugin, "--to", "odd", code=1).stderr
    )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("int traceconv_plugin_v2(void) { return 0; }", "it has no traceconv_plugin_v1"),
        ("int traceconv_plugin_v1(void) { __builtin_trap(); }", "it crashed"),
    ],
)
def test_a_faulty_library_is_named(tmp_path, source, cause):
    run_program("cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "odd.so", stdin=source.encode())
    message = run("formats", "--plugin", "odd.so", cwd=tmp_path, code=1).stderr
    assert "plugin ./odd.so: " in message
    assert cause in message


def test_the_library_example_inspects_and_converts(installed, tmp_path):
    summarise = installed.build / "summarise"
    result = run_program(summarise, FP, tmp_path / "out.pftrace", *PERF_SYMBOLS)
    assert result.text == f"{expected(FP)['samples']} cpu-clock\n"
    assert perfetto_summary(tmp_path / "out.pftrace")["perf_samples"] == expected(FP)["samples"]
    assert "unrecognised option" in run_program(summarise, FP, tmp_path / "out.json", "--nonsense", code=2).stderr
    run_program(summarise, installed.build / ".ninja_log", tmp_path / "build.json", *installed.ninja)


def test_the_library_filters_and_redacts(installed, tmp_path):
    output = tmp_path / "out.json"
    run_program(installed.build / "summarise", FP, output, "--thread", "alpha worker", "--redact", "--no-stacks")
    assert [thread["name"] for thread in info(output)["threads"]] == ["alpha worker"]
    assert "hostname" not in output.read_text()


def test_a_program_written_against_release_1_builds_and_runs(installed, tmp_path):
    """Its C half declares the plugin ABI by itself, as a binary built with the first header has it."""
    library = next(installed.prefix.rglob("libtraceconv.so"))
    old = TESTDATA / "api/v1"
    run_program("cc", "-shared", "-fPIC", old / "plugin.c", "-o", tmp_path / "old.so")
    flags = ["-std=c++17", f"-I{installed.prefix}/include", library, f"-Wl,-rpath,{library.parent}"]
    run_program("c++", old / "client.cc", *flags, "-o", tmp_path / "client")
    assert run_program(tmp_path / "client", FP, TESTDATA / "perf/killed.data", cwd=tmp_path).text == "all as promised\n"
