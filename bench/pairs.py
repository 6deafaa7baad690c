"""Times every reader with every writer on the stress inputs, at two sizes, to catch work that grows too fast."""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from measure import BenchError, Run, empty_folder, measure
from stress import SHAPES, Shape

SIZE = 20_000
STEP = 4
# Linear work grows by STEP, and quadratic work by STEP * STEP. Short times are mostly noise.
SLACK = 2
NOISE_S = 0.05
LIMIT_S = 30


@dataclass(frozen=True)
class Pair:
    shape: str
    reader: str
    writer: str
    runs: tuple[Run, ...] = ()  # The small input's, and the large one's.
    error: str | None = None

    def too_steep(self) -> bool:
        """An output may rightly outgrow its input: folded lines repeat their roots. Time may then follow it."""
        small, large = self.runs
        linear = max(STEP, large.output_bytes / max(small.output_bytes, 1))
        return large.cpu_s > SLACK * linear * max(small.cpu_s, NOISE_S)

    def output_too_steep(self) -> bool:
        small, large = self.runs
        return large.output_bytes > SLACK * STEP * max(small.output_bytes, SIZE)

    def flagged(self) -> bool:
        return bool(self.error) or self.too_steep()

    def __str__(self) -> str:
        name = f"{self.shape}: {self.reader} to {self.writer}"
        if self.error:
            return f"  FAILED  {name}: {self.error}"
        mark = "STEEP" if self.too_steep() else "large" if self.output_too_steep() else "ok"
        small, large = self.runs
        return (
            f"  {mark:<8}{name:<44}{small.cpu_s:6.2f} ->{large.cpu_s:6.2f} s CPU{large.peak_bytes / 1e6:6.0f} MB peak"
            f"{small.output_bytes / 1e6:8.2f} ->{large.output_bytes / 1e6:8.2f} MB out"
        )


@cache
def formats_that(verb: str, traceconv: Path) -> list[str]:
    listed = json.loads(subprocess.check_output([traceconv, "formats", "--json"]))["formats"]
    return [each["name"] for each in listed if each[verb]]


def read_back(traceconv: Path) -> list[str]:
    """Readers that have no generator of their own get what our writers made of each shape."""
    both = set(formats_that("reads", traceconv)) & set(formats_that("writes", traceconv))
    return sorted(both - {shape.format for shape in SHAPES})


def time_pair(traceconv: Path, shape: Shape, reader: str, writer: str, scratch: Path) -> Pair:
    is_generated = reader == shape.format
    runs = []
    for size in SIZE, SIZE * STEP:
        argv = [str(traceconv), str(scratch / f"{size}.{reader}"), "--from", reader, "--to", writer, "-o", "output"]
        options = shape.options if is_generated else ()
        if is_generated and shape.elf:
            options += ("--elf", str(scratch / f"{size}.elf"))
        try:
            runs.append(measure([*argv, "--allow-empty", *options], scratch, limit_s=LIMIT_S))
        except BenchError as error:
            return Pair(shape.name, reader, writer, error=str(error))
        if is_generated and writer in read_back(traceconv):
            (scratch / "out/output").rename(scratch / f"{size}.{writer}")
    return Pair(shape.name, reader, writer, tuple(runs))


def time_shape(traceconv: Path, shape: Shape, scratch: Path) -> Iterator[Pair]:
    for size in SIZE, SIZE * STEP:
        (scratch / f"{size}.{shape.format}").write_bytes(shape.generate(size))
        if shape.elf:
            (scratch / f"{size}.elf").write_bytes(shape.elf(size))
    for reader in (shape.format, *read_back(traceconv)):
        large_input = scratch / f"{SIZE * STEP}.{reader}"
        # It is missing where its writer failed, and empty where the format can carry nothing of this shape.
        if large_input.exists() and large_input.stat().st_size:
            for writer in formats_that("writes", traceconv):
                yield time_pair(traceconv, shape, reader, writer, scratch)


def run_pairs(traceconv: Path, scratch: Path, shapes: list[str]) -> list[Pair]:
    """Prints each shape's slowest pair, and every pair that stands out. No shapes means all."""
    print(f"pairs: at {STEP} times the size, STEEP takes over {SLACK * STEP} times the time, and large the bytes")
    pairs: list[Pair] = []
    for shape in (shape for shape in SHAPES if not shapes or shape.name in shapes):
        timed = list(time_shape(traceconv, shape, empty_folder(scratch / "pairs")))
        slowest = max(timed, key=lambda pair: pair.runs[-1].cpu_s if pair.runs else 0)
        for pair in timed:
            if pair is slowest or pair.flagged() or pair.output_too_steep():
                print(pair, flush=True)
        pairs += timed
    print(f"  {len(pairs)} timed, {sum(pair.flagged() for pair in pairs)} failed or steep\n")
    return pairs
