"""traceconv batch: which files it takes, what it makes of them, and when it trusts an earlier run."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from batches import batch, make_traces, outputs, redone
from harness import TESTDATA, TRACECONV, run, run_program
from made_traces import slice_event, write_json

FP = TESTDATA / "perf/fp.data"


def test_several_formats_share_one_read(tmp_path):
    make_traces(tmp_path, 1)
    (line,) = batch(tmp_path, "in", "--to", "perfetto", "--to", "json", "--to", "chrome-json").values()
    assert outputs(tmp_path) == ["0.json.folded", "0.json.json", "0.json.pftrace"]
    for output in line["outputs"]:
        alone = run(tmp_path / "in/0.json", "--to", output["format"], "-o", "-").stdout
        assert (tmp_path / output["path"]).read_bytes() == alone
    again = ("in", "--resume", "--to", "folded", "--to", "perfetto")
    assert redone(batch(tmp_path, *again, to="json")) == []
    (tmp_path / "out/0.json.pftrace").unlink()
    assert redone(batch(tmp_path, *again, to="json")) == ["in/0.json"]


@pytest.mark.parametrize(
    ("globs", "taken"),
    [
        (["*.json"], ["a.json", "x/b.json"]),
        (["b.*", "*.trace"], ["x/b.json", "x/y/c.trace"]),
        (["x/*"], ["x/b.json", "x/y/c.trace"]),
    ],
)
def test_include(tmp_path, globs, taken):
    (tmp_path / "in/x/y").mkdir(parents=True)
    for name in ("a.json", "x/b.json", "x/y/c.trace"):
        write_json(tmp_path / "in" / name, [slice_event("a", 0, 1)])
    (tmp_path / "in/dangling").symlink_to("nowhere")
    flags = [f"--include={glob}" for glob in globs]
    batch(tmp_path, "in", *flags)
    assert outputs(tmp_path) == [f"{name}.folded" for name in taken]
    assert batch(tmp_path, "in", "in/typo", *flags, code=1)["in/typo"]["error_id"] == "input.cannot_open"


def test_only_what_is_no_trace_is_skipped(tmp_path):
    make_traces(tmp_path, 1)
    (tmp_path / "in/notes.txt").write_text("\x01 not a trace")
    (tmp_path / "in/empty").touch()
    (tmp_path / "in/package.json").write_text('{"name": "app"}')
    os.mkfifo(tmp_path / "in/fifo")
    batch(tmp_path, "in", code=1)
    report = batch(tmp_path, "in", "--skip-unknown", "--resume")
    assert {path: (line["status"], line.get("error_id")) for path, line in report.items()} == {
        "in/0.json": ("ok", None),
        "in/empty": ("skipped", "input.empty"),
        "in/fifo": ("skipped", "input.not_a_file"),
        "in/notes.txt": ("skipped", "input.unknown_format"),
        "in/package.json": ("skipped", "input.unknown_format"),
    }
    (tmp_path / "in/cut.data").write_bytes(FP.read_bytes()[:20])
    result = run("batch", "in", "--out-dir", "out", "--to", "json", "--skip-unknown", cwd=tmp_path, code=1)
    assert "1 of 2 files converted; 1 failed; 4 skipped as no traces" in result.stderr


@pytest.mark.parametrize("flag", ["--symbol-dir", "--symfs"])
def test_a_file_that_lacked_names_is_converted_again_once_there_are_more(tmp_path, flag):
    (tmp_path / "d").mkdir()
    command = ("batch", FP, "--out-dir", "out", "--to", "folded", "--resume", flag, "d")
    for resumed in (False, True):
        said = run(*command, cwd=tmp_path).stderr
        assert re.search(r"missing symbols, by files: .*work \(1\)", said) and "1 with missing symbols" in said
        assert ("done earlier" in said) == resumed
    assert ";main;" not in (tmp_path / "out/fp.data.folded").read_text()
    shutil.copytree(TESTDATA / "perf/symfs", tmp_path / "d", dirs_exist_ok=True)
    run(*command, cwd=tmp_path)
    assert ";main;" in (tmp_path / "out/fp.data.folded").read_text()
    assert "done earlier" in run(*command, cwd=tmp_path).stderr


def rewrite_unseen(path, data):
    """Keeps the size and the time."""
    before = path.stat()
    assert len(data) == before.st_size
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_size_and_time_are_not_enough(tmp_path):
    (name,) = make_traces(tmp_path, 1)
    output = tmp_path / "out/0.json.folded"
    batch(tmp_path, "in")
    rewrite_unseen(output, bytes(output.stat().st_size))
    assert redone(batch(tmp_path, "in", "--resume")) == [name]
    rewrite_unseen(tmp_path / name, (tmp_path / name).read_bytes().replace(b"s0", b"t0"))
    batch(tmp_path, "in", "--resume")
    assert "t0" in output.read_text()
    assert redone(batch(tmp_path, tmp_path / "in", "--resume")) == []
    shutil.copytree(tmp_path / "in", tmp_path / "other")
    assert redone(batch(tmp_path, "other", "--resume")) == ["other/0.json"]


def test_a_state_without_sources_stands_for_no_other_folder(tmp_path):
    shutil.copytree(TESTDATA / "batch/v1", tmp_path, dirs_exist_ok=True)
    shutil.copytree(tmp_path / "in", tmp_path / "other")
    for path in ("other/a.json", "out/a.json.folded"):
        os.utime(tmp_path / path, ns=(10**18, 10**18))
    assert redone(batch(tmp_path, "other", "--resume", "--pid", "1")) == ["other/a.json"]


def traced_batch(folder, *strace_flags, code=0):
    command = (TRACECONV, "batch", "in", "--out-dir", "out", "--to", "folded", "-j1")
    run_program("strace", "-fyo", "calls", *strace_flags, *command, cwd=folder, code=code)
    return (folder / "calls").read_text()


def test_an_output_is_on_disk_before_the_state_has_it(tmp_path):
    make_traces(tmp_path, 1)
    calls = traced_batch(tmp_path, "-e", "trace=fsync,write")
    assert re.search(r"fsync\(\d+<[^>]*/0\.json\.folded>.*write\(\d+<[^>]*\.jsonl>", calls, re.DOTALL)


def test_an_output_that_cannot_be_synced_is_not_done(tmp_path):
    everything = make_traces(tmp_path, 1)
    traced_batch(tmp_path, "-e", "inject=fsync:error=EIO", code=4)
    assert redone(batch(tmp_path, "in", "--resume")) == everything


@pytest.mark.parametrize("split", [[], ["--split-every", "1us"]])
def test_a_shard_removes_the_temporary_files_that_it_left_when_killed(tmp_path, split):
    make_traces(tmp_path, 8, events=3)
    kill = ("strace", "-fo", "calls", "-e", "inject=/^rename:signal=KILL")

    def left_by(shard, *prefix):
        command = ["batch", "in", "--out-dir", "out", "--to", "folded", "-j1", "--resume", "--shard", shard, *split]
        code = subprocess.run([*prefix, TRACECONV, *command], cwd=tmp_path, capture_output=True).returncode
        assert code == (-signal.SIGKILL if prefix else 0)
        return sorted((tmp_path / "out").rglob("*.tmp"))

    left = left_by("0/2", *kill)
    assert left and left_by("1/2") == left
    assert left_by("0/2") == []
