"""Runs the cases of one input, and their peers, in interleaved rounds."""

import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cases import GROWTH_SCALE, Case, Peer, is_batch
from counts import Count, independent_count, is_broken
from measure import BenchError, Run, floor_s, measure, read_through, size_of, warm_memory

HERE = Path(__file__).resolve().parent
SLOW_PEER_S = 5


@dataclass(frozen=True)
class Settings:
    traceconv: Path
    inputs: Path
    scratch: Path
    scale: int
    runs: int
    slow_runs: int
    peers: bool
    threads: bool
    old: Path | None = None


@dataclass
class Conversion:
    """Every run of one command of ours, and what its last report said."""

    program: Path
    source: Path
    expected: Count
    options: tuple[str, ...]
    input_bytes: int
    runs: list[Run] = field(default_factory=list)
    events: int = 0
    losses: dict[str, int] = field(default_factory=dict)
    broken_named: int = 0
    reported_bytes: int = 0  # Of the output of the run that was counted.
    ordered_shares: list[float] = field(default_factory=list)  # Of the CPU time, as --verbose gives them.
    in_turn_shares: list[float] = field(default_factory=list)
    loads_s: list[float] = field(default_factory=list)  # The CPU time in which PerfView opens the output.
    version: str = ""  # Of an old build.


@dataclass
class Measured:
    case: Case
    # "default", and where they are asked for "old", "1 thread", "2 threads", "16 threads" and "grown".
    ours: dict[str, Conversion] = field(default_factory=dict)
    peers: dict[str, list[Run]] = field(default_factory=dict)
    floors_s: list[float] = field(default_factory=list)
    error: str | None = None


def make_input(name: str, scale: int, settings: Settings) -> Path:
    folder = settings.inputs if scale == 1 else settings.inputs / f"x{scale}"
    if not (folder / name).exists():
        print(f"making {folder / name}", file=sys.stderr)
        environment = os.environ | {"SCALE": str(scale)}
        subprocess.run([HERE / "make-inputs", folder, name], env=environment, stdout=sys.stderr, check=True)
    return folder / name


def command_of(conversion: Conversion, output: str) -> tuple[list[str], tuple[int, ...]]:
    """With its exit codes: the batch has files that cannot be converted."""
    source, in_batch = str(conversion.source), is_batch(conversion.source)
    words = ["batch", source, "--out-dir", ".", "--to", output] if in_batch else [source, "-o", f"out.{output}"]
    if output == "top":
        words = ["top", source]
    return [str(conversion.program), *words, *conversion.options], (1,) if in_batch else (0,)


def can_convert(old: Conversion, output: str, settings: Settings) -> bool:
    argv, codes = command_of(old, output)
    try:
        measure(argv, settings.scratch, codes)
    except BenchError as error:
        print(f"left out the old build: {error}", file=sys.stderr)
        return False
    return True


def window_of(source: Path, share: float, settings: Settings) -> tuple[str, ...]:
    info = json.loads(subprocess.check_output([settings.traceconv, "info", source, "--json", "--no-symbols"]))
    span_ns = info["end_ns"] - info["start_ns"]
    return "--start", f"{span_ns // 2}ns", "--end", f"{int(span_ns * (0.5 + share))}ns"


def plan(case: Case, original: Path, settings: Settings) -> dict[str, Conversion]:
    source, expected = original, independent_count(original)
    if case.through:
        source = settings.scratch / f"{original.stem}.{case.through}"
        measure([str(settings.traceconv), str(original), "-o", str(source)], settings.scratch)
    os.sync()  # No run is to compete with the writing back of an input.

    window = window_of(source, case.kept_share, settings) if case.kept_share else ()

    def conversion(*options: str, program: Path = settings.traceconv) -> Conversion:
        return Conversion(program, source, expected, case.options + window + options, size_of(source))

    ours = {"default": conversion()}
    if settings.old and can_convert(old := conversion(program=settings.old), case.output, settings):
        old.version = subprocess.check_output([old.program, "--version"], text=True).split()[-1]
        ours["old"] = old
    if case.threads and settings.threads:
        two = ours["default"] if len(os.sched_getaffinity(0)) == 2 else conversion("--threads", "2")
        ours |= {
            "1 thread": conversion("--threads", "1"),
            "2 threads": two,
            "16 threads": conversion("--threads", "16", "--verbose"),
        }
    if case.grow:
        grown = make_input(case.input, settings.scale * GROWTH_SCALE, settings)
        ours["grown"] = Conversion(settings.traceconv, grown, independent_count(grown), case.options, size_of(grown))
        os.sync()
        read_through(grown)
    return ours


def take_reports(conversion: Conversion, reports: list[dict[str, Any]]) -> None:
    whole = [report for report in reports if not is_broken(Path(report["inputs"][0]["path"]))]
    conversion.broken_named = sum(report["status"] != "ok" for report in reports if report not in whole)
    conversion.events = sum(report.get("events", 0) for report in whole)
    conversion.losses = {}
    for loss in (loss for report in whole for loss in report.get("losses", [])):
        conversion.losses[loss["id"]] = conversion.losses.get(loss["id"], 0) + loss["count"]


def convert(conversion: Conversion, case: Case, settings: Settings) -> None:
    report, in_batch = settings.scratch / "report.json", is_batch(conversion.source)
    report.unlink(missing_ok=True)
    argv, codes = command_of(conversion, case.output)
    if not conversion.runs:
        # A report takes a pass over every stack, so the counts come from a run of their own, which also warms up.
        reported = measure([*argv, "--report", str(report)], settings.scratch, codes)
        if not report.exists():
            raise BenchError(f"{shlex.join(argv)} wrote no report")
        text = report.read_text()
        take_reports(conversion, [json.loads(part) for part in (text.splitlines() if in_batch else [text])])
        conversion.reported_bytes = reported.output_bytes
    warm_memory(conversion.reported_bytes + conversion.input_bytes, settings.scratch)
    conversion.runs.append(measure(argv, settings.scratch, codes))
    said = (settings.scratch / "stderr").read_text()
    for ordered, in_turn in re.findall(r"([\d.]+)% of it on the ordered thread and ([\d.]+)% in turns", said):
        conversion.ordered_shares.append(float(ordered) / 100)
        conversion.in_turn_shares.append(float(in_turn) / 100)
    if not in_batch and conversion.runs[-1].output_bytes != conversion.reported_bytes:
        raise BenchError(f"{shlex.join(argv)} wrote another output than the run whose events were counted")


def time_load(conversion: Conversion, settings: Settings) -> None:
    """Of the output that the last run has left."""
    loaded = subprocess.check_output(
        [HERE.parent / "tools/perfview-views/run", "load", "out.nettrace"], cwd=settings.scratch / "out"
    )
    conversion.loads_s.append(json.loads(loaded)["total_s"])


def run_ours(measured: Measured, turn: int, settings: Settings) -> None:
    conversions = list({id(each): each for each in measured.ours.values()}.values())
    for conversion in reversed(conversions) if turn % 2 else conversions:  # None is always the first.
        convert(conversion, measured.case, settings)
        is_compared = "old" in measured.ours and not conversion.options and turn < settings.slow_runs
        if measured.case.loads_in_perfview and settings.peers and is_compared:
            time_load(conversion, settings)
    default = measured.ours["default"]
    measured.floors_s.append(floor_s(default.source, default.runs[-1].output_bytes, settings.scratch))


def run_peer(peer: Peer, source: Path, earlier: list[Run], settings: Settings) -> Run:
    argv = shlex.split(peer.command)
    for name, value in ("input", source), ("traceconv", settings.traceconv), ("build", settings.traceconv.parent):
        argv = [word.replace(f"{{{name}}}", str(value)) for word in argv]
    warm_memory(size_of(source) + (earlier[-1].output_bytes if earlier else 0), settings.scratch)
    return measure(argv, settings.scratch, peer.codes)


def run_cases(cases: list[Case], settings: Settings) -> list[Measured]:
    """The cases share one input, so they share each peer's runs too. A failure ends only the cases that it touches."""
    source = make_input(cases[0].input, settings.scale, settings)
    results = [Measured(case) for case in cases]
    peer_runs: dict[str, list[Run]] = {}
    read_through(source)
    for turn in range(settings.runs):
        print(f"{source.name}: round {turn + 1} of {settings.runs}", file=sys.stderr)
        for measured in (measured for measured in results if not measured.error):
            try:
                measured.ours = measured.ours or plan(measured.case, source, settings)
                run_ours(measured, turn, settings)
                for peer in (peer for goal in measured.case.goals for peer in goal.peers if settings.peers):
                    runs = measured.peers[peer.name] = peer_runs.setdefault(peer.name, [])
                    enough = len(runs) >= settings.slow_runs and runs[0].wall_s > SLOW_PEER_S
                    if len(runs) <= turn and not enough:
                        runs.append(run_peer(peer, source, runs, settings))
            except BenchError as error:
                measured.error = str(error)
    return results
