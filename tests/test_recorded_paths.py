"""Paths and names in a trace are data: they cannot block us, or decide where a file is written."""

import os

import pytest

import perf_files
from every_format import EXTENSIONS
from harness import TESTDATA, convert, parse_folded, run
from ir_files import write_ir
from random_traces import random_trace

PID = 4_000_123


@pytest.fixture(params=["fifo", "terminal"])
def make_blocking(request):
    """Puts at a path what a reader would wait on for ever."""
    if request.param == "fifo":
        yield os.mkfifo
        return
    descriptors = os.openpty()
    yield lambda path: path.symlink_to(os.ttyname(descriptors[1]))
    for descriptor in descriptors:
        os.close(descriptor)


def test_no_file_that_a_recording_leads_to_can_block(make_blocking, tmp_path):
    (tmp_path / "root/tmp").mkdir(parents=True)
    jit_files = [f"perf-{PID}.map", f"jit-{PID}.dump"]
    for name in ["lib.so", *jit_files, *(f"root/tmp/{name}" for name in jit_files), "root/lib.so"]:
        make_blocking(tmp_path / name)
    paths = [str(tmp_path / "lib.so"), "/lib.so", "//anon", str(tmp_path / jit_files[1]), f"/tmp/{jit_files[1]}"]
    records = []
    for number, path in enumerate(paths, 1):
        records += [perf_files.mmap(1, number << 12, 4096, path, PID), perf_files.sample(2, [number << 12], PID)]
    (tmp_path / "perf.data").write_bytes(perf_files.pipe(*records))
    for options in [(), ("--symfs", tmp_path / "root"), ("--symbol-dir", tmp_path)]:
        result = convert(tmp_path / "perf.data", tmp_path / "out.pprof", *options, timeout=20)
        assert (result.report["events"], result.report["frames"]["named"]) == (len(paths), 0)


def test_a_module_of_a_stream_cannot_block(make_blocking, tmp_path):
    make_blocking(tmp_path / "lib.so")
    records = [
        ("type", {"id": 1, "name": "cpu"}),
        ("track", {"id": 1, "kind": "GLOBAL"}),
        ("module", {"id": 1, "path": bytes(tmp_path / "lib.so"), "build_id": b"\1" * 20, "look_up": True}),
        ("mapping", {"id": 1, "module": 1, "end": 4096}),
        ("frame", {"id": 1, "mapping": 1, "address": 16}),
        ("event", {"type": 1, "track": 1, "stack": [1]}),
    ]
    source = write_ir(tmp_path / "in.tcir", records)
    for output in (tmp_path / "out.pprof", tmp_path / "out.pftrace"):
        assert convert(source, output, timeout=20).losses["symbols.missing"] == 1
        assert parse_folded(run(output, "--to", "folded", "-o", "-", timeout=20).text).popitem()[1] == 1


def test_a_member_of_a_folder_cannot_block(make_blocking, tmp_path):
    folder = tmp_path / "in/perf.data"
    folder.mkdir(parents=True)
    for name in ("data", "data.1"):
        (folder / name).write_bytes((TESTDATA / "perf/threads.data" / name).read_bytes())
    make_blocking(folder / "data.0")
    make_blocking(tmp_path / "in/trace.json")
    assert convert(folder, tmp_path / "out.folded", code=3, timeout=20).losses["perf.cut_short"] == 1
    run("batch", tmp_path / "in", "--out-dir", tmp_path / "out", "--to", "folded", code=1, timeout=20)
    assert [path.name for path in (tmp_path / "out").glob("*.folded")] == ["perf.data.folded"]


def test_names_do_not_reach_the_names_of_files(tmp_path):
    work = tmp_path / "a/b/work"
    work.mkdir(parents=True)
    records = random_trace(0)
    for number, (record, message) in enumerate(records):
        if record in ("process", "track", "type"):
            message["name"] = ["../../escaped", str(tmp_path / "escaped"), "escaped"][number % 3]
    write_ir(work / "in.tcir", records)
    run("profile", "--output-dir", "out", "in.tcir", cwd=work)
    run("batch", "in.tcir", "--out-dir", "out", "--to", "json", "--split-size", "4K", cwd=work)
    outputs = [word for extension in EXTENSIONS.values() for word in ("-o", f"out/part{extension}")]
    run("in.tcir", *outputs, "--split-every", "3s", "--allow-empty", cwd=work)
    written = {path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()}
    assert len(written) > len(EXTENSIONS)
    assert [path for path in written if "escaped" in str(path) or not path.is_relative_to("a/b/work")] == []
