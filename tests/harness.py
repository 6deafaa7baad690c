"""Runs traceconv, and finds the files that tests give it."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from decoy_home import decoy_home

ROOT = Path(__file__).resolve().parent.parent
TESTDATA = ROOT / "testdata"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "traceconv"
TRACECONV = Path(os.environ.get("TRACECONV") or ROOT / "build/traceconv").absolute()
CORPUS = Path(os.environ["TRACECONV_CORPUS"]).resolve() if os.environ.get("TRACECONV_CORPUS") else None
NO_CORPUS = "TRACECONV_CORPUS is not set, so the tests on public files do not run"

# The options that give names to the recordings in testdata/perf.
PERF_SYMBOLS = ("--symfs", TESTDATA / "perf/symfs", "--kallsyms", TESTDATA / "perf/kallsyms")

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root may record, or read the kernel's own tables")


@dataclass
class Result:
    code: int
    stdout: bytes
    stderr: str
    report: dict | None = None

    @property
    def text(self):
        return self.stdout.decode()

    @property
    def losses(self):
        """The report's losses, as {id: count}."""
        counts = {}
        for loss in self.report["losses"]:
            counts[loss["id"]] = counts.get(loss["id"], 0) + loss["count"]
        return counts


def run_program(program, *args, code=0, stdin=b"", env=None, cwd=None, timeout=300):
    """Runs any program, and fails the test unless it exits with `code`: a number, or a tuple of allowed ones.

    `stdin` is bytes, which arrive through a pipe. `env` adds to the environment.
    """
    if not shutil.which(str(program)):
        pytest.fail(f"{program} is missing; ./dev test installs and builds what the tests need")
    command = [str(word) for word in (program, *args)]
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    done = subprocess.run(command, input=stdin, capture_output=True, env=environment, cwd=cwd, timeout=timeout)
    stderr = done.stderr.decode(errors="replace")
    allowed = (code,) if isinstance(code, int) else code
    assert done.returncode in allowed, f"{shlex.join(command)}\nexited with {done.returncode}, not {code}:\n{stderr}"
    return Result(done.returncode, done.stdout, stderr)


def run(*args, env=None, **options):
    """Runs traceconv with exactly these arguments. The options are those of run_program."""
    return run_program(TRACECONV, *args, env={"HOME": decoy_home(TESTDATA / "perf/kallsyms")} | (env or {}), **options)


def convert(source, output, *args, **options):
    """Converts one input, or a list of them, and returns the Result with its parsed report."""
    sources = source if isinstance(source, list | tuple) else [source]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        result = run(*sources, "-o", output, *args, "--report", report, **options)
        if result.code != 2:  # A usage error leaves no report.
            result.report = json.loads(report.read_bytes())
    return result


def info(source, *args, **options):
    """What `traceconv info --json` prints."""
    return json.loads(run("info", source, "--json", *args, **options).stdout)


def peak_memory_bytes(*args, **options):
    """Runs traceconv and returns its peak resident size."""
    with tempfile.NamedTemporaryFile("r") as file:
        run_program("/usr/bin/time", "-q", "-f", "%M", "-o", file.name, TRACECONV, *args, **options)
        return int(file.read()) * 1024


def corpus(relative):
    """A path in the corpus of public files. Without the corpus, it skips the calling test."""
    if CORPUS is None:
        pytest.skip(NO_CORPUS)
    path = CORPUS / relative
    assert path.exists(), f"the corpus has no {relative}"
    return path


def corpus_files(folder, *patterns, keep=lambda path: True):
    """For parametrize: the Paths below a corpus folder that match any glob; by default, those in its expected.json.

    Without the corpus, it gives one case that is skipped aloud.
    """
    if CORPUS is None:
        return [pytest.param(None, marks=pytest.mark.skip(reason=NO_CORPUS), id="no-corpus")]
    base = CORPUS / folder
    if patterns:
        paths = {path for pattern in patterns for path in base.glob(pattern)}
    else:
        paths = {base / name for name in figures_in(base)}
    cases = [pytest.param(path, id=str(path.relative_to(base))) for path in sorted(paths) if keep(path)]
    assert cases, f"no file in {base} matches {patterns or 'expected.json'}"
    return cases


@cache
def figures_in(folder):
    figures = json.loads((folder / "expected.json").read_bytes())
    return figures.get("files", figures)


def expected(path):
    """The reference figures of a file in the corpus or in testdata, from the nearest expected.json above it."""
    folder = next(parent for parent in path.parents if (parent / "expected.json").exists())
    return figures_in(folder)[str(path.relative_to(folder))]


def parse_folded(text):
    """Folded stacks as {"root;...;leaf": count}; equal stacks are added up."""
    stacks = {}
    for line in filter(None, text.split("\n")):
        stack, _, count = line.rpartition(" ")
        stacks[stack] = stacks.get(stack, 0) + int(count)
    return stacks


def folded_of(*args):
    """Converts to folded stacks, and parses them."""
    return parse_folded(run(*args, "--to", "folded", "-o", "-").text)
