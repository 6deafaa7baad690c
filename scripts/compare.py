"""Converts every file with two builds of traceconv, and lists where exit codes, reports, messages or bytes differ.

Each file goes to each writer alone. It is also cut to its middle third, and split in three, for all writers at once.
The exit status is 1 if anything differs.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
REPORT = "report"

# What one run left: its exit code, its messages, each key of its report, and a digest of each file.
Outcome = dict[str, Any]


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()


def run(program: Path, arguments: list[str]) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([program, *arguments, "--report", REPORT], cwd=folder, capture_output=True, check=False)
        files = {path.name: path for path in Path(folder).iterdir()}
        report = json.loads(files.pop(REPORT).read_bytes()) if REPORT in files else {}
        return {
            "exit code": done.returncode,
            "messages": done.stderr.decode(errors="replace").splitlines(),
            **{f"report.{key}": value for key, value in report.items()},
            **{name: digest_of(path) for name, path in files.items()},
        }


@dataclass(frozen=True)
class Build:
    program: Path
    cache: Path  # Outcomes are kept by the program's digest, so the older build runs once.

    def convert(self, source: Path, options: list[str]) -> Outcome:
        key = hashlib.sha1(json.dumps([str(source), source.stat().st_mtime_ns, options]).encode()).hexdigest()
        if not (self.cache / key).exists():
            (self.cache / key).write_text(json.dumps(run(self.program, [str(source), *options])))
        outcome: Outcome = json.loads((self.cache / key).read_text())
        return outcome


def open_build(program: Path, cache: Path) -> Build:
    build = Build(program.resolve(), cache / digest_of(program))
    build.cache.mkdir(parents=True, exist_ok=True)
    return build


def output_names(program: Path) -> list[str]:
    formats = json.loads(subprocess.check_output([program, "formats", "--json"]))
    return [f"out{each['extensions'][0]}" for each in formats["formats"] if each["writes"]]


def companions(source: Path) -> list[str]:
    """The options for the binaries and symbols that lie beside a recording."""
    beside = {"--symfs": "symfs", "--kallsyms": "kallsyms", "--elf": "firmware.elf"}
    paths = {flag: source.parent / name for flag, name in beside.items()}
    return [word for flag, path in paths.items() if path.exists() for word in (flag, str(path))]


def conversions(old: Build, source: Path, outputs: list[str]) -> Iterator[list[str]]:
    common = [*companions(source), "--allow-empty"]
    yield (first := [*common, "-o", outputs[0]])
    whole = old.convert(source, first)
    if whole["exit code"] not in (0, 3):
        return
    yield from ([*common, "-o", output] for output in outputs[1:])
    third = ((whole.get("report.end_ns") or 0) - (whole.get("report.start_ns") or 0)) // 3 + 1
    common += [word for output in outputs for word in ("-o", output)]
    yield [*common, "--start", f"{third}ns", "--end", f"{2 * third}ns"]
    yield [*common, "--split-every", f"{third}ns"]


def compare(old: Build, new: Build, source: Path, outputs: list[str]) -> list[list[str]]:
    """For each conversion, what differs."""
    found = []
    for options in conversions(old, source, outputs):
        before, after = old.convert(source, options), new.convert(source, options)
        keys = [key for key in before | after if before.get(key) != after.get(key)]
        lines = [f"  {key}\n    - {before.get(key)}\n    + {after.get(key)}" for key in keys]
        found.append([shlex.join([str(source), *options]), *lines] if lines else [])
    return found


def files_below(paths: list[Path]) -> list[Path]:
    below = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    return sorted(file.resolve() for file in below if file.is_file())


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev compare", description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("new", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("old", type=Path, help="the older traceconv")
    parser.add_argument("paths", type=Path, nargs="*", help="by default, testdata and $TRACECONV_CORPUS")
    arguments = parser.parse_args()
    defaults = [Path(path) for path in (ROOT / "testdata", os.environ.get("TRACECONV_CORPUS")) if path]
    sources = files_below(arguments.paths or defaults)
    if not sources:
        parser.error("there are no files to convert")
    old, new = open_build(arguments.old, arguments.cache), open_build(arguments.new, arguments.cache)
    outputs = output_names(old.program)
    total = differing = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for found in pool.map(lambda source: compare(old, new, source, outputs), sources):
            total += len(found)
            for lines in filter(None, found):
                differing += 1
                print("\n".join(lines), flush=True)
    print(f"{differing} of {total} conversions of {len(sources)} files differ")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
