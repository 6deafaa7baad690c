"""traceconv batch: the tree of outputs, bad files, resume and shards."""

import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from batches import batch, make_traces, outputs, redone
from harness import PERF_SYMBOLS, TESTDATA, TRACECONV, expected, run
from made_traces import slice_event, write_json
from oracles import nettrace_folded

FP = TESTDATA / "perf/fp.data"


def test_outputs_mirror_a_mixed_tree_and_a_bad_file_costs_a_line(tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    shutil.copy(FP, tmp_path / "in/a.data")
    shutil.copy(TESTDATA / "perf/killed.data", tmp_path / "in/sub/a.data")
    shutil.copytree(TESTDATA / "perf/threads.data", tmp_path / "in/threads.data")
    write_json(tmp_path / "in/a.json", [slice_event("a", 0, 1)])
    (tmp_path / "in/notes.txt").write_text("\x01 not a trace")
    os.mkfifo(tmp_path / "in/fifo")
    (tmp_path / "in/sub/loop").symlink_to("..")
    report = batch(tmp_path, "in", *PERF_SYMBOLS, to="nettrace", code=1)
    assert {path: line["status"] for path, line in report.items()} == {
        "in/a.data": "ok",
        "in/a.json": "ok",
        "in/fifo": "failed",
        "in/notes.txt": "failed",
        "in/sub/a.data": "salvaged",
        "in/threads.data": "ok",
    }
    assert outputs(tmp_path) == ["a.data.nettrace", "a.json.nettrace", "sub/a.data.nettrace", "threads.data.nettrace"]
    assert sum(nettrace_folded(tmp_path / "out/a.data.nettrace").values()) == expected(FP)["samples"]
    run(FP, *PERF_SYMBOLS, "-o", tmp_path / "alone.nettrace")
    assert (tmp_path / "out/a.data.nettrace").read_bytes() == (tmp_path / "alone.nettrace").read_bytes()


def test_the_exit_code_is_the_gravest(tmp_path):
    make_traces(tmp_path, 1)
    batch(tmp_path, "in", code=0)
    shutil.copy(TESTDATA / "perf/killed.data", tmp_path / "in")
    batch(tmp_path, "in", code=3)
    assert "cannot open" in batch(tmp_path, "in", "in/missing", code=1)["in/missing"]["error"]
    (tmp_path / "in/sub").mkdir()
    shutil.copy(FP, tmp_path / "in/sub")
    (tmp_path / "out/sub").write_text("in the way")
    batch(tmp_path, "in", "in/missing", code=4)


def test_an_option_that_does_not_fit_a_file_names_that_file(tmp_path):
    make_traces(tmp_path, 1)
    error = batch(tmp_path, "in", "--weight", "size", code=1)["in/0.json"]["error"]
    assert error.startswith("in/0.json: --weight size: ")


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\0", "\n\n"])
def test_files_of_one_name_in_a_list_get_their_own_outputs(tmp_path, separator):
    paths = ["x/day 1/t.json", "x/day 2/t.json"]
    for path in paths:
        (tmp_path / path).parent.mkdir(parents=True)
        write_json(tmp_path / path, [slice_event("a", 0, 1)])
    listing = "\ufeff" + separator.join([*paths, f"./{paths[0]}"])
    assert len(batch(tmp_path, "--files-from", "-", stdin=listing.encode())) == 2
    assert outputs(tmp_path) == ["day 1/t.json.folded", "day 2/t.json.folded"]


def test_outputs_inside_the_input_folder_are_not_inputs(tmp_path):
    make_traces(tmp_path, 2)
    for _ in range(2):
        assert len(batch(tmp_path, ".")) == 2


def test_an_input_is_never_replaced(tmp_path):
    (tmp_path / "out").mkdir()
    before = [write_json(tmp_path / name, [slice_event("a", 0, 1)]).read_text() for name in ("out/t", "out/t.json")]
    assert "is also an input" in batch(tmp_path, "out/t", "out/t.json", to="json", code=1)["out/t"]["error"]
    assert (tmp_path / "out/t.json").read_text() == before[1]


@pytest.mark.parametrize("flag", ["--files-from", "--kallsyms"])
def test_the_report_replaces_no_file_that_a_flag_names(tmp_path, flag):
    make_traces(tmp_path, 1)
    (tmp_path / "list").write_text("in/0.json\n")
    result = run(
        "batch", "in", "--out-dir", "out", "--to", "json", flag, "list", "--report", "list", code=2, cwd=tmp_path
    )
    assert "list: the output is also an input" in result.stderr
    assert (tmp_path / "list").read_text() == "in/0.json\n"


def test_resume_redoes_only_what_is_missing_or_changed(tmp_path):
    everything = make_traces(tmp_path, 5)
    first = batch(tmp_path, "in")
    again = batch(tmp_path, "in", "--resume", "-j", "1", "--quiet")
    assert again == {path: line | {"resumed": True} for path, line in first.items()}
    write_json(tmp_path / "in/0.json", [slice_event("changed", 0, 1)])
    (tmp_path / "out/1.json.folded").unlink()
    (tmp_path / "out/2.json.folded").write_text("edited")
    assert redone(batch(tmp_path, "in", "--resume")) == everything[:3]
    assert "changed" in (tmp_path / "out/0.json.folded").read_text()
    assert redone(batch(tmp_path, "in", "--resume", "--pid", "1")) == everything
    assert redone(batch(tmp_path, "in", "--resume", "--pid", "1")) == []
    assert redone(batch(tmp_path, "in", "--resume")) == everything
    assert redone(batch(tmp_path, "in")) == everything


def test_resume_after_sigkill(tmp_path):
    everything = make_traces(tmp_path, 150, events=1500)
    journal = tmp_path / "out/.traceconv/0-of-1.folded.jsonl"
    command = [TRACECONV, "batch", "in", "--out-dir", "out", "--to", "folded", "-j1"]
    # The last output is a pipe that nobody reads, so the batch cannot finish, however late the signal comes.
    (tmp_path / "out").mkdir()
    os.mkfifo(last := tmp_path / "out/9.json.folded")
    with subprocess.Popen(command, cwd=tmp_path) as process:
        while process.poll() is None and not (journal.exists() and b"\n" in journal.read_bytes()):
            time.sleep(0.001)
        process.kill()
    last.unlink()
    with journal.open("a") as file:
        file.write('{"version": 1, "inp')
    finished = journal.read_text().count("\n")
    assert 0 < finished < len(everything)
    assert len(redone(batch(tmp_path, "in", "--resume"))) == len(everything) - finished
    assert redone(batch(tmp_path, "in", "--resume")) == []
    assert list((tmp_path / "out").rglob("*.tmp")) == []
    for path in map(Path, everything):
        assert (tmp_path / f"out/{path.name}.folded").read_text().endswith(f"s{path.stem} 1500000\n")


def test_the_state_of_version_1_still_resumes(tmp_path):
    shutil.copytree(TESTDATA / "batch/v1", tmp_path, dirs_exist_ok=True)
    for path in ("in/a.json", "out/a.json.folded"):  # Git keeps no times.
        os.utime(tmp_path / path, ns=(10**18, 10**18))
    line = batch(tmp_path, "in", "--resume", "--pid", "1")["in/a.json"]
    assert (line["resumed"], line["events"]) == (True, 1)


def test_shards_are_disjoint_and_complete_in_any_listing_order(tmp_path):
    everything = make_traces(tmp_path, 30)
    taken = []
    for shard in range(3):
        listing = "\n".join(random.Random(shard).sample(everything, len(everything)))
        part = batch(tmp_path, "--files-from", "-", "--shard", f"{shard}/3", stdin=listing.encode())
        assert part
        taken += part
    assert sorted(taken) == everything
    assert len(outputs(tmp_path)) == len(everything)
    assert redone(batch(tmp_path, "in", "--resume")) == []
    assert "from 0 to 2" in run("batch", "in", "--out-dir", "out", "--to", "json", "--shard", "3/3", code=2).stderr


def test_parts_and_compression(tmp_path):
    make_traces(tmp_path, 1, events=20)
    batch(tmp_path, "in", "--split-every", "10us", "--compress", "gz", to="json")
    assert outputs(tmp_path) == ["0.json/part.0000.json.gz", "0.json/part.0001.json.gz"]
    assert redone(batch(tmp_path, "in", "--split-every", "10us", "--compress", "gz", "--resume", to="json")) == []
