"""Runs clang-tidy on those units of a unity build that hold the given files, or that sit beside the given headers."""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OUR_FOLDERS = "app|bench|converter|examples|fuzz|packaging|readers|schemas|tests|tools|writers"


def sources_of(unit: Path, build: Path) -> set[Path]:
    """The files of ours that a unit compiles: itself, or those that a generated unity file includes."""
    if not unit.is_relative_to(build):
        return {unit}
    included = re.findall(r'^#include "(/.+)"', unit.read_text(encoding="utf-8"), re.MULTILINE)
    return {source for name in included if not (source := Path(name).resolve()).is_relative_to(build)}


def select_units(build: Path, files: set[Path]) -> list[Path]:
    """Largest first, so that the last job to finish is a short one."""
    header_folders = {file.parent for file in files if file.suffix == ".h"}
    commands = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    sizes = {}
    for unit in {Path(command["file"]).resolve() for command in commands}:
        sources = sources_of(unit, build) if unit.exists() else set()
        if any(source in files or source.parent in header_folders for source in sources):
            sizes[unit] = sum(source.stat().st_size for source in sources)
    return sorted(sizes, key=lambda unit: -sizes[unit])


def tidy(build: Path, unit: Path) -> bool:
    root = re.sub(r"([^\w/-])", r"\\\1", str(ROOT))
    command = [
        "clang-tidy",
        "--quiet",
        f"-p={build}",
        f"--config-file={ROOT / '.clang-tidy'}",
        f"--header-filter=^{root}/({OUR_FOLDERS})/",
        "--extra-arg=-w",  # Warnings are the compiler's job, and the flags are those of g++.
        str(unit),
    ]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    units = select_units(build, {file.resolve() for file in arguments.files})
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda unit: tidy(build, unit), units))
    print(f"clang-tidy: {sum(passed)} of {len(units)} units are clean", file=sys.stderr)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
