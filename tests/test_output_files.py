"""Who may read an output, and what it may replace."""

import json
import os
import shutil
import signal
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import TESTDATA, TRACECONV, convert, run, run_program
from made_traces import slice_event, write_json
from oracles import perfetto_summary

FP = TESTDATA / "perf/fp.data"
STRANGER = 54321
ACCESS_LIST = "system.posix_acl_access"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make other users' files")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def source(tmp_path):
    return write_json(tmp_path / "in.json", [slice_event("load", 0, 12000)])


def mode(path):
    return path.stat().st_mode & 0o7777


def let_stranger_read(path):
    """Gives the file an access list by which its group may not read, although its mode becomes 0640."""
    owner, user, group, mask, others = 1, 2, 4, 16, 32
    entries = [(owner, 6, -1), (user, 4, STRANGER), (group, 0, -1), (mask, 4, -1), (others, 0, -1)]
    try:
        os.setxattr(path, ACCESS_LIST, struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *e) for e in entries))
    except OSError as error:
        pytest.skip(f"the file system has no access lists: {error}")


@pytest.mark.parametrize(("given", "wanted"), [(0o600, 0o600), (0o400, 0o600), (0o640, 0o640), (0o777, 0o644)])
@pytest.mark.parametrize(
    "command",
    [
        "in.json -o out/a.pftrace -o out/a.html",
        "in.json --split-every 5ms -o out/a.json",
        "public.json in.json -o out/a.json",
        "info in.json",
        "batch in.json --out-dir out --to folded",
    ],
)
def test_new_files_have_no_more_readers_than_the_input(tmp_path, source, command, given, wanted):
    shutil.copy(source, tmp_path / "public.json")
    source.chmod(given)
    (tmp_path / "out").mkdir()
    run(*command.split(), "--report", "out/report", cwd=tmp_path)
    assert {mode(path) for path in (tmp_path / "out").rglob("*") if path.is_file()} == {wanted}


def test_each_output_of_a_batch_goes_by_its_own_input(tmp_path, source):
    command = ("batch", source, "--out-dir", "out", "--to", "folded")
    run(*command, cwd=tmp_path)
    Path(shutil.copy(source, tmp_path / "secret.json")).chmod(0o600)
    run(*command, "secret.json", cwd=tmp_path)
    modes = {path.name: mode(path) for path in (tmp_path / "out").rglob("*") if path.is_file()}
    assert modes == {"in.json.folded": 0o644, "secret.json.folded": 0o600, "0-of-1.folded.jsonl": 0o600}


def test_a_redirected_file_counts_and_a_pipe_does_not(tmp_path, source):
    source.chmod(0o600)
    with source.open() as file:
        subprocess.run([TRACECONV, "-", "-qo", tmp_path / "file.folded"], stdin=file, check=True)
    run("-", "-o", tmp_path / "pipe.folded", stdin=source.read_bytes())
    assert (mode(tmp_path / "file.folded"), mode(tmp_path / "pipe.folded")) == (0o600, 0o644)


def test_a_private_file_in_a_recording_or_behind_a_flag_counts(tmp_path):
    folder = shutil.copytree(TESTDATA / "perf/threads.data", tmp_path / "threads.data")
    (folder / "data.1").chmod(0o600)
    run(folder, "-o", tmp_path / "a.folded")
    Path(shutil.copy(TESTDATA / "perf/kallsyms", tmp_path)).chmod(0o600)
    run("-", "--kallsyms", tmp_path / "kallsyms", "-o", tmp_path / "b.folded", stdin=FP.read_bytes())
    assert mode(tmp_path / "a.folded") == mode(tmp_path / "b.folded") == 0o600


@as_root
def test_another_group_gets_nothing(tmp_path, source):
    os.chown(source, -1, STRANGER)
    source.chmod(0o640)
    run(source, "-o", tmp_path / "a.folded")
    assert mode(tmp_path / "a.folded") == 0o600


def test_an_access_list_is_not_taken_for_the_group(tmp_path, source):
    let_stranger_read(source)
    old = tmp_path / "old.folded"
    old.write_text("old")
    let_stranger_read(old)
    run(source, "-o", tmp_path / "new.folded", "-o", old)
    assert mode(tmp_path / "new.folded") == 0o600
    assert os.getxattr(old, ACCESS_LIST) == os.getxattr(source, ACCESS_LIST)


@as_root
def test_a_replaced_file_keeps_its_mode_and_owner(tmp_path, source):
    old = tmp_path / "old.folded"
    old.write_text("old")
    os.chown(old, STRANGER, STRANGER + 1)
    old.chmod(0o664)
    run(source, "-o", old)
    assert (old.stat().st_uid, old.stat().st_gid, mode(old)) == (STRANGER, STRANGER + 1, 0o664)
    assert "load" in old.read_text()


@as_root
def test_a_user_replaces_only_what_it_may_write(source):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        program = shutil.copy(TRACECONV, folder)

        def replace(permissions):
            old = folder / f"{permissions:o}.folded"
            old.write_text("old")
            old.chmod(permissions)
            user = {"user": STRANGER, "group": STRANGER, "extra_groups": []}
            done = subprocess.run([program, "-", "-qo", old], input=source.read_bytes(), capture_output=True, **user)
            return done.returncode, old.read_text() == "old", mode(old)

        assert replace(0o644) == (4, True, 0o644)
        assert replace(0o662) == (0, False, 0o622)  # What the old group could read, the new one may not.


@pytest.mark.parametrize("through_link", [False, True])
def test_a_read_only_file_stays(tmp_path, source, through_link):
    old = tmp_path / "old.folded"
    old.write_text("old")
    old.chmod(0o444)
    (tmp_path / "link.folded").symlink_to(old)
    report = convert(source, tmp_path / "link.folded" if through_link else old, code=4).report
    assert (report["error_id"], old.read_text()) == ("output.read_only", "old")


def test_a_link_to_no_file_is_written_through_only_on_success(tmp_path, source):
    link, target = tmp_path / "link.folded", tmp_path / "target"
    link.symlink_to("target")
    run(source, "-o", link, "--pid", "99", code=1)
    assert not target.exists()
    run(source, "-o", link)
    assert link.is_symlink() and mode(target) == 0o644 and "load" in target.read_text()


def test_a_link_that_the_kernel_refuses_is_not_followed(tmp_path, source):
    # The kernel follows 40 links in one path, and those of folders count.
    (tmp_path / "here").symlink_to(".")
    (tmp_path / "link.folded").symlink_to(tmp_path / ("here/" * 30 + "target"))
    (tmp_path / "target").write_text("old")
    result = run(source, "-o", "here/" * 30 + "link.folded", cwd=tmp_path, code=4)
    assert "Too many levels of symbolic links" in result.stderr
    assert (tmp_path / "target").read_text() == "old"


@pytest.mark.parametrize("name", ["/dev/stderr", "/dev/fd/3", "/proc/self/fd/3", "/proc/$$/fd/3", "link"])
def test_an_open_descriptor_is_written_through(tmp_path, source, name):
    (tmp_path / "link").symlink_to("/dev/stderr")
    script = f'exec 2>>log 3>&2; echo before >&2; "$0" in.json -qo a.pprof --report {name}; echo after >&2'
    run_program("bash", "-ec", script, TRACECONV, cwd=tmp_path)
    before, report, after = (tmp_path / "log").read_text().splitlines()
    assert (before, json.loads(report)["status"], after) == ("before", "ok", "after")


def test_a_closed_descriptor_is_not_another_output(tmp_path, source):
    assert "Bad file descriptor" in convert(source, "/dev/fd/3", "--to", "folded", code=4).report["error"]


@pytest.mark.parametrize("names", [("a.pftrace", "b.pftrace"), ("a.data", "b.data")])
def test_json_mode_does_not_take_a_second_trace_for_its_output(tmp_path, source, names):
    run(source, "-o", tmp_path / "made.pftrace")
    for name in names:
        shutil.copy(FP if name.endswith(".data") else tmp_path / "made.pftrace", tmp_path / name)
    assert "the output exists, and is a perf" in run("json", *names, cwd=tmp_path, code=2).stderr
    assert (tmp_path / names[1]).read_bytes() == (tmp_path / names[0]).read_bytes()
    for _ in range(2):
        run("json", names[0], "out.json", cwd=tmp_path)


def test_to_serves_the_output_without_a_known_extension(tmp_path, source):
    report = convert(source, "-", "-o", "a.folded", "-o", "a.bin", "--to", "pprof", cwd=tmp_path).report
    assert [output["format"] for output in report["outputs"]] == ["pprof", "folded", "pprof"]
    assert (tmp_path / "a.folded").read_text().endswith("load 12000000\n")
    assert "fits no output" in run(source, "-ob.json", "-ob.folded", "--to", "pprof", cwd=tmp_path, code=2).stderr
    assert convert(source, tmp_path / "c.json", "--to", "pprof").report["outputs"][0]["format"] == "pprof"


def parts(folder):
    return sorted(path.name for path in folder.glob("p.*"))


def test_a_split_removes_the_parts_of_an_earlier_one(tmp_path, source):
    run(source, "--split-every", "2ms", "-o", "p.json", cwd=tmp_path)
    (tmp_path / "p.0003.json").unlink()
    others = ["p.0002.pftrace", "p.2024.json", "p.5.json", "p.json"]
    for name in others:
        (tmp_path / name).write_text("other")
    before = parts(tmp_path)
    run(source, "--split-every", "6ms", "-o", "p.json", "--pid", "99", cwd=tmp_path, code=1)
    assert "also an input" in run("p.0005.json", "--split-every", "6ms", "-o", "p.json", cwd=tmp_path, code=2).stderr
    assert parts(tmp_path) == before
    assert convert(source, "p.json", "--split-every", "6ms", cwd=tmp_path).losses["split.old_parts_removed"] == 3
    assert parts(tmp_path) == ["p.0000.json", "p.0001.json", *others]


@pytest.mark.parametrize("form", ["X", "BE"])
def test_too_many_parts_are_refused_before_they_are_written(tmp_path, form):
    pair = [{"ph": ph, "name": "a", "ts": ts, "pid": 1, "tid": 1} for ph, ts in (("B", 0), ("E", 10**9))]
    source = write_json(tmp_path / "in.json", pair if form == "BE" else [slice_event("a", 0, 10**9)])
    (tmp_path / "p.0005.json").mkdir()  # Writing that part would fail in another way.
    assert "over 100000 parts" in run(source, "--split-every", "1ms", "-o", "p.json", cwd=tmp_path, code=2).stderr


@pytest.mark.parametrize("interrupts", [1, 2])
def test_the_first_interrupt_lets_a_pipe_run_to_its_end(tmp_path, interrupts):
    count = 20000
    data = write_json(tmp_path / "in.json", [slice_event("s", i, 1) for i in range(count)]).read_bytes()
    output = tmp_path / "out.pftrace"
    with subprocess.Popen(
        [TRACECONV, "-", "-o", output],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(data[:-1000])  # More than a pipe holds, so traceconv is reading by now.
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert b"press Ctrl-C again" in process.stderr.readline()
        if interrupts == 2:
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == -signal.SIGINT and not output.exists()
        else:
            process.communicate(data[-1000:])
            assert process.returncode == 0 and perfetto_summary(output)["slices"] == count
