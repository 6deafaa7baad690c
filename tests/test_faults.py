"""When the machine or the input fails, an existing output survives, and the message and exit code are right."""

import os
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import TESTDATA, TRACECONV, convert, run
from made_traces import process_name, slice_event, write_json

FP = TESTDATA / "perf/fp.data"


@pytest.fixture
def old(tmp_path):
    """An existing output, alone in its folder. It must be so after the test too."""
    (tmp_path / "out").mkdir()
    path = tmp_path / "out/old.json"
    path.write_text("old")
    yield path
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    events = [slice_event("s", i, 1, args={"text": f"{i:0200}"}) for i in range(80000)]
    return write_json(tmp_path_factory.mktemp("large") / "large.json", events)


def start(*args, **options):
    return subprocess.Popen([TRACECONV, *args], stderr=subprocess.PIPE, **options)


def test_a_full_disk(old):
    result = run(FP, "-o", old, "-o", "/dev/full", "--to", "json", code=4)
    assert "/dev/full: cannot write: No space left on device" in result.stderr


@pytest.mark.parametrize(("args", "subject"), [([], "old.json"), (["--memory", "32M"], "a temporary file in")])
def test_a_disk_that_fills_up_midway(old, large, args, subject):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    process = start(large, "-o", old, *(args or ["--memory", "1G"]), preexec_fn=limit_file_size)
    message = process.communicate()[1].decode()
    assert process.returncode == 4
    assert subject in message
    assert "cannot write: File too large" in message


def test_a_missing_temporary_folder(old, large):
    result = convert(large, old, "--memory", "32M", "--temp-dir", old.parent / "none", code=4)
    assert "cannot create a temporary file (see --temp-dir)" in result.report["error"]


def test_a_closed_pipe(large):
    with start(large, "--to", "json", "-o", "-", stdout=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert b"<stdout>: cannot write: Broken pipe" in process.stderr.read()
    assert process.returncode == 4


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_while_writing(old, large, number):
    def restore_interrupt():  # A shell starts its background jobs with SIGINT ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with start(
        large, "-o", old, "-o", "-", "--to", "json", stdout=subprocess.PIPE, preexec_fn=restore_interrupt
    ) as process:
        process.stdout.read(1 << 20)
        process.send_signal(number)
        assert process.wait(10) == -number


def test_an_input_that_shrinks(tmp_path, old, large):
    source = Path(shutil.copy(large, tmp_path / "shrinking.json"))
    # It is held still while the file is cut, so the outcome does not depend on timing.
    while True:
        process = start(source, "-o", old.parent.parent / "new.json", "--threads", "1")
        while process.poll() is None and int(Path(f"/proc/{process.pid}/io").read_text().split()[1]) < 1 << 20:
            pass
        process.send_signal(signal.SIGSTOP)
        if process.poll() is None and int(Path(f"/proc/{process.pid}/io").read_text().split()[1]) < 15 << 20:
            break
        process.kill()
        process.communicate()
        (tmp_path / "new.json").unlink(missing_ok=True)
    os.truncate(source, 1000)
    process.send_signal(signal.SIGCONT)
    assert b"shrinking.json: the file shrank from" in process.communicate()[1]
    assert process.returncode == 4
    assert not (tmp_path / "new.json").exists()


def test_an_unwritable_folder():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = shutil.copy(TRACECONV, folder)  # Where another user can run it.
        (folder / "old.json").write_text("old")
        (folder / "old.json").chmod(0o666)
        folder.chmod(0o555)
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        done = subprocess.run(
            [program, "-", "-o", folder / "old.json"], input=FP.read_bytes(), capture_output=True, **user
        )
        folder.chmod(0o755)
        assert done.returncode == 4
        assert b"old.json: cannot create: Permission denied" in done.stderr
        assert (folder / "old.json").read_text() == "old"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "in: cannot open: No such file or directory"),
        (Path.mkdir, "in: it is a folder"),
        (Path.touch, "in: it is empty"),
        (lambda path: path.write_bytes(b"\x7fELF" + bytes(99)), "in: byte 0: not a known trace format"),
    ],
)
def test_an_input_that_is_no_trace(tmp_path, old, make, message):
    make(tmp_path / "in")
    assert message in convert(tmp_path / "in", old, code=1).report["error"]


def test_tables_beyond_the_budget(tmp_path, old):
    source = tmp_path / "names.folded"
    source.write_text("".join(f"p;{i:0400} 1\n" for i in range(100000)))
    result = convert(source, old, "--memory", "32M", code=4)
    assert "the memory budget of 32 MiB is too small for the trace's" in result.report["error"]
    assert result.report["error_id"] == "machine.memory"


def test_names_put_no_control_sequence_on_a_terminal(tmp_path):
    name = "\x1b]0;title\x07\x9b2J\u202e"
    never_ends = {"ph": "B", "name": name, "ts": 0, "pid": 1, "tid": 1}
    source = write_json(tmp_path / f"{name}.json", [never_ends, process_name(1, name)])
    shown = run("info", source).text + run(source, "-o", tmp_path / "out.json").stderr
    assert shown.count(r"\x1b]0;title\x07\u009b2J\u202e") >= 3
    assert not set(shown) & set("\x1b\x07\x9b\u202e")
