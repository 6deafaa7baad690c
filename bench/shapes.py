"""Converts wide traces at two sizes to every format: memory must stay flat, and time and output grow in step."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import wide_traces as wide
from cases import MB, PEAK_LIMIT, SMALL_BUDGET, SMALL_BUDGET_LIMIT
from measure import BenchError, Run, empty_folder, measure
from pairs import NOISE_S, formats_that

STEP = 10
GROWTH_LIMIT = 12
ROUNDS = 3


@dataclass(frozen=True)
class WideShape:
    name: str
    count: int  # The larger one.
    make: Callable[[int, Path], None]  # Writes the inputs into that folder.
    options: tuple[str, ...] = ()
    peak_limit_bytes: int = PEAK_LIMIT


def generated(generate: Callable[[int], wide.Pieces], count: int) -> WideShape:
    def make(size: int, folder: Path) -> None:
        with (folder / "input").open("wb") as file:
            file.writelines(generate(size))

    return WideShape(generate.__name__.replace("_", "-"), count, make)


def record_build(processes: int, folder: Path) -> None:
    loop = f"i=0; while [ $i -lt {processes} ]; do cat /dev/null; i=$((i + 1)); done"
    record = ["perf", "record", "-q", "-N", "-g", "-F", "10000", "-o", str(folder / "build.perf")]
    subprocess.run([*record, "--", "sh", "-c", loop], check=True)


def ranks(count: int, folder: Path) -> None:
    trace = b"".join(wide.json_names(10_000))
    for rank in range(count):
        (folder / f"rank{rank}.json").write_bytes(trace)


WIDE_SHAPES = (
    generated(wide.perf_processes, 100_000),
    WideShape("perf-build", 100_000, record_build),
    generated(wide.perf_forks, 100_000),
    generated(wide.perf_threads, 500_000),
    generated(wide.ftrace_threads, 500_000),
    generated(wide.perfetto_sequences, 200_000),
    generated(wide.json_threads, 200_000),
    generated(wide.json_named_threads, 200_000),
    generated(wide.json_names, 1_000_000),
    generated(wide.json_lost_ends, 1_000_000),
    generated(wide.json_open_async, 1_000_000),
    generated(wide.json_crossed, 200_000),
    generated(wide.json_big_args, 30),
    generated(wide.json_big_array, 30_000_000),
    WideShape("merge", 500, ranks, SMALL_BUDGET, SMALL_BUDGET_LIMIT),
)


@dataclass(frozen=True)
class Growth:
    shape: str
    writer: str
    peak_limit_bytes: int
    runs: tuple[Run, ...] = ()  # The smaller input's, and the larger one's.
    error: str | None = None

    def misses(self) -> list[str]:
        small, large = self.runs
        limits = {
            "memory": large.peak_bytes <= self.peak_limit_bytes,
            "time": large.cpu_s <= GROWTH_LIMIT * max(small.cpu_s, NOISE_S),
            "output": large.output_bytes <= GROWTH_LIMIT * small.output_bytes,
        }
        return [name for name, is_kept in limits.items() if not is_kept]

    def __str__(self) -> str:
        name = f"{self.shape} to {self.writer}"
        if self.error:
            return f"  FAILED  {name}: {self.error}"
        small, large = self.runs
        return (
            f"  {'MISSED' if self.misses() else 'ok':<8}{name:<36}{small.cpu_s:6.2f} ->{large.cpu_s:6.2f} s CPU"
            f"{large.peak_bytes / MB:6.0f} MB peak"
            f"{small.output_bytes / MB:8.2f} ->{large.output_bytes / MB:8.2f} MB out  {', '.join(self.misses())}"
        ).rstrip()


def inputs_of(shape: WideShape, count: int, inputs: Path) -> list[str]:
    folder = inputs / "shapes" / f"{shape.name}-{count}"
    if not folder.exists():
        shape.make(count, empty_folder(folder.with_suffix(".part")))
        folder.with_suffix(".part").rename(folder)
    return sorted(map(str, folder.iterdir()))


def typical_run(argv: list[str], scratch: Path) -> Run:
    """The median time and the highest peak."""
    runs = sorted((measure(argv, scratch) for _ in range(ROUNDS)), key=lambda run: run.cpu_s)
    return replace(runs[ROUNDS // 2], peak_bytes=max(run.peak_bytes for run in runs))


def run_shapes(traceconv: Path, inputs: Path, scratch: Path, names: list[str]) -> list[Growth]:
    """No names means all."""
    print(f"shapes: at {STEP} times the size, at most {GROWTH_LIMIT} times the CPU time and the output")
    growths = []
    for shape in (shape for shape in WIDE_SHAPES if not names or shape.name in names):
        sizes = [inputs_of(shape, count, inputs) for count in (shape.count // STEP, shape.count)]
        for writer in formats_that("writes", traceconv):
            flags = ["--to", writer, "-o", "output", "--allow-empty", *shape.options]
            try:
                runs = tuple(typical_run([str(traceconv), *sources, *flags], scratch) for sources in sizes)
                growths.append(Growth(shape.name, writer, shape.peak_limit_bytes, runs))
            except BenchError as error:
                growths.append(Growth(shape.name, writer, shape.peak_limit_bytes, error=str(error)[-300:]))
            print(growths[-1], flush=True)
    return growths
