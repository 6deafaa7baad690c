"""`cmake --install`: the program away from its checkout, the manual page, and completion in real shells."""

import os
import pty
import re
import select
import subprocess
import time

import pytest

from harness import TRACECONV, run, run_program
from shipping import RECORDING, check_main_job, main_job


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run_program("cmake", "--install", TRACECONV.parent, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def flags():
    """{command: {flag: its value's name}}, as --help has them."""
    commands = re.findall(r"^  ([a-z]+) +[A-Z]", run("--help").text, re.MULTILINE)
    assert "batch" in commands
    pattern = re.compile(r"^  (?:-\w, )?(--[\w-]+) (\S*)", re.MULTILINE)
    return {name: dict(pattern.findall(run(*name.split(), "--help").text)) for name in ["", *commands]}


def test_the_installed_program_runs_the_main_job(prefix, tmp_path):
    run_program(prefix / "bin/traceconv", RECORDING, *main_job(), "-o", "out.nettrace", cwd=tmp_path)
    check_main_job(tmp_path / "out.nettrace")


def test_libraries_are_sought_neither_in_the_checkout_nor_in_the_current_folder(prefix):
    for program in (TRACECONV, prefix / "bin/traceconv"):
        assert re.findall(r"path: \[(.*)\]", run_program("readelf", "-d", program).text) == ["$ORIGIN/../lib/traceconv"]


def test_the_manual_page_has_all_that_help_has(prefix, flags):
    page = run_program("man", "--warnings", "-M", prefix / "share/man", "traceconv", env={"MANWIDTH": 200})
    assert page.stderr == ""
    text = " ".join(page.text.split())
    assert run("--version").text.strip() in text
    for command in flags:
        for line in run(*command.split(), "--help").text.splitlines():
            if line.startswith("  ") and not re.match(r"  [a-z]+ +[A-Z]", line):
                assert " ".join(line.split()) in text


def read_until(terminal, pattern):
    text = b""
    deadline = time.monotonic() + 60
    while not (match := re.search(pattern, text)):
        assert select.select([terminal], [], [], max(deadline - time.monotonic(), 0))[0], f"the shell shows {text}"
        text += os.read(terminal, 65536)
    return match


@pytest.fixture(params=["bash", "zsh"])
def type_line(request, prefix, tmp_path):
    """Types a line, tabs included, into an interactive shell, and returns the arguments that traceconv would get."""
    (tmp_path / "my trace.data").touch()
    (tmp_path / "results").mkdir()
    (tmp_path / "results.txt").touch()
    if request.param == "bash":
        command = ["bash", "--noprofile", "--rcfile", ".bashrc"]
        set_up = f"source {prefix}/share/bash-completion/completions/traceconv"
    else:
        command = ["zsh", "--no-globalrcs"]
        set_up = f"fpath=({prefix}/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D"
    echo = """traceconv() { local IFS='|'; echo "GOT<$*>"; }"""
    (tmp_path / f".{request.param}rc").write_text(f"{set_up}\n{echo}\nPS1='ready: '\n")
    terminal, other_end = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "xterm", "INPUTRC": os.devnull}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
    shell = subprocess.Popen(["setsid", "--ctty", *command], cwd=tmp_path, env=environment, **streams)
    read_until(terminal, rb"ready: ")

    def type_line(line):
        os.write(terminal, f"traceconv {line}\n".encode())
        return re.split("[|=]", read_until(terminal, rb"(?s)GOT<(.*?)>.*ready: ")[1].decode())

    yield type_line
    shell.kill()
    shell.wait()
    os.close(terminal)
    os.close(other_end)


def test_completion_of_commands_files_and_values(type_line):
    cases = [
        ("bat\t", "batch"),
        ("my\t", "my trace.data"),
        ("info my\t", "info|my trace.data"),
        ("x -o my\t", "x|-o|my trace.data"),
        ("x --quiet my\t", "x|--quiet|my trace.data"),
        ("x --to net\t", "x|--to|nettrace"),
        ("x --to=net\t", "x|--to|nettrace"),
        ("x --from ftr\t", "x|--from|ftrace"),
        ("x --to ftr\t", "x|--to|ftr"),  # It is only read.
        ("x --pid my\t", "x|--pid|my"),
        ("x --resum\t", "x|--resum"),  # It belongs to batch.
        ("batch --resum\t", "batch|--resume"),
        ("batch --compress z\t", "batch|--compress|zst"),
        ("batch --out-dir res\tx", "batch|--out-dir|results/x"),
    ]
    assert [(line, "|".join(type_line(line))) for line, _ in cases] == cases


def test_completion_knows_every_flag(type_line, flags):
    for command, own in flags.items():
        known = own if command == "formats" else {"--pid": "N", "--symfs": "DIR"} | own
        # Less its last letter, such a flag has one completion.
        chosen = [flag for flag in known if sum(other.startswith(flag[:-1]) for other in flags[""] | known) == 1]
        assert len(chosen) >= len(known) * 0.6
        line = " ".join(f"{flag[:-1]}\t{'v' if known[flag] else ''}" for flag in chosen)
        assert [word for word in type_line(f"{command} {line}") if word.startswith("--")] == chosen
