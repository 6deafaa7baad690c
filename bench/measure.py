"""Times one command, and the floor that no converter can beat."""

import os
import shlex
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

BLOCK_BYTES = 1 << 20


class BenchError(Exception):
    """A command failed or ran out of time, so there is nothing to measure."""


@dataclass(frozen=True)
class Run:
    wall_s: float
    cpu_s: float
    peak_bytes: int
    output_bytes: int


def files_of(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in files_of(path))


def empty_folder(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


def measure(argv: list[str], scratch: Path, codes: Container[int] = (0,), limit_s: float = 3600) -> Run:
    """Runs a command in the new folder scratch/out. Its output is what it prints and what it leaves there."""
    out = empty_folder(scratch / "out")
    usage, errors = scratch / "usage", scratch / "stderr"
    # A child of Python would start with Python's own peak memory, so the small GNU time stands between.
    timed = ["/usr/bin/time", "-q", "-f", "%U %S %M", "-o", str(usage), *argv]
    with (out / "stdout").open("wb") as stdout, errors.open("wb") as stderr:
        start = time.perf_counter()
        child = subprocess.Popen(
            timed, cwd=out, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, process_group=0
        )
        # Popen.wait with a timeout polls, which would blur short runs.
        timer = threading.Timer(limit_s, os.killpg, (child.pid, signal.SIGKILL))
        timer.start()
        try:
            code = child.wait()
        except KeyboardInterrupt:
            os.killpg(child.pid, signal.SIGKILL)
            raise
        finally:
            timer.cancel()
        wall_s = time.perf_counter() - start
    if code not in codes or code < 0:
        cause = f"ran over {limit_s:g} s" if wall_s >= limit_s else f"exited with {code}"
        raise BenchError(f"{shlex.join(argv)} {cause}: {errors.read_text(errors='replace')[-500:].strip()}")
    user_s, system_s, peak_kib = usage.read_text().split()
    return Run(wall_s, float(user_s) + float(system_s), int(peak_kib) * 1024, size_of(out))


def read_through(path: Path) -> None:
    """Reads every byte, which also leaves the file in the page cache."""
    block = bytearray(BLOCK_BYTES)
    for file in files_of(path):
        with file.open("rb", buffering=0) as stream:
            while stream.readinto(block):
                pass


def write_zeros(path: Path, size: int) -> None:
    block = memoryview(bytes(BLOCK_BYTES))
    with path.open("wb", buffering=0) as stream:
        for offset in range(0, size, BLOCK_BYTES):
            stream.write(block[: size - offset])


def warm_memory(size: int, scratch: Path) -> None:
    """Uses and frees that much memory.

    A virtual machine may give free memory back to its host within seconds, and getting it again costs several times
    what filling it does. Without this, a command's time would depend on how much the one before it had used.
    """
    write_zeros(empty_folder(scratch / "out") / "warm", size)
    empty_folder(scratch / "out")


def floor_s(source: Path, output_bytes: int, scratch: Path) -> float:
    """The time that one core takes to read the input and to write as many bytes as the output has."""
    warm_memory(output_bytes, scratch)
    target = empty_folder(scratch / "out") / "floor"
    start = time.perf_counter()
    read_through(source)
    write_zeros(target, output_bytes)
    return time.perf_counter() - start
