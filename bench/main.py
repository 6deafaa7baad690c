"""Runs traceconv and its peers side by side: page cache warm, default options, names on, output to a new file.

A ratio is the peer's median wall time over ours. The floor is the time to read the input and to write as many bytes
as our output has. Inputs are recorded on first use; SCALE=N in the environment makes them N times as large.
Exit status: 1 if a command fails or an event count is wrong, or with --check if a goal is missed.
"""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import render
from cases import CASES, Case
from pairs import Pair, run_pairs
from runner import SLOW_PEER_S, Settings, run_cases
from shapes import WIDE_SHAPES, Growth, run_shapes
from stress import SHAPES
from verdicts import Verdict, judge

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "traceconv"


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def named_by(name: str) -> list[Case]:
    return [case for case in CASES if f"{case.name}-".startswith(f"{name}-")]


def parse_arguments() -> argparse.Namespace:
    listing = "".join(f"  {case.name}{' (only when named)' if case.optional else ''}\n" for case in CASES)
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog=f"cases:\n{listing}  pairs\n  shapes (only when named)",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help='a case, or its first word: "json" runs every json-* case')
    add("--runs", type=positive, default=5, metavar="N", help="rounds (default 5)")
    add("--slow-runs", type=positive, default=2, metavar="N", help=f"of a peer over {SLOW_PEER_S} s (default 2)")
    add("--no-peers", action="store_true", help="run only traceconv")
    add("--no-threads", action="store_true", help="do not compare one thread with two and 16")
    add("--beside", type=Path, metavar="PROGRAM", help="also run an older traceconv, and compare the times")
    shapes = [shape.name for shape in SHAPES] + [shape.name for shape in WIDE_SHAPES]
    add("--shape", action="append", default=[], choices=shapes, metavar="NAME", help="limit pairs and shapes")
    add("--check", action="store_true", help="fail if a goal is missed")
    add("--json", type=Path, metavar="FILE", help="save every figure")
    add("--markdown", type=Path, metavar="FILE", help="save the table")
    add("--svg", type=Path, metavar="FILE", help="save the chart")
    add("--inputs", type=Path, default=CACHE / "bench", metavar="DIR", help="where inputs are kept")
    arguments = parser.parse_intermixed_args()
    for name in arguments.cases:
        if name not in ("pairs", "shapes") and not named_by(name):
            parser.error(f"no case named {name}; --help lists them")
    return arguments


def run_selected(names: list[str], settings: Settings) -> list[Verdict]:
    named = [case for name in names for case in named_by(name)]
    selected = [case for case in CASES if (case in named if names else not case.optional)]
    verdicts = []
    for source in dict.fromkeys(case.input for case in selected):
        for measured in run_cases([case for case in selected if case.input == source], settings):
            verdicts.append(judge(measured))
            print(render.text(verdicts[-1]), flush=True)
    return verdicts


def save(arguments: argparse.Namespace, verdicts: list[Verdict], pairs: list[Pair], growths: list[Growth]) -> None:
    figures = {"machine": render.machine(), "cases": [asdict(v) for v in verdicts], "pairs": [asdict(p) for p in pairs]}
    figures["shapes"] = [asdict(growth) for growth in growths]
    for path, text in (
        (arguments.json, json.dumps(figures, indent=1) + "\n"),
        (arguments.markdown, render.markdown(verdicts)),
        (arguments.svg, render.svg(verdicts)),
    ):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def main() -> int:
    arguments = parse_arguments()
    os.environ["DEBUGINFOD_URLS"] = ""  # No peer may wait for the network.
    inputs = arguments.inputs.resolve()
    inputs.mkdir(parents=True, exist_ok=True)
    print(f"{render.machine()}, load average {os.getloadavg()[0]:.1f}\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=inputs) as scratch:
        settings = Settings(
            traceconv=Path(os.environ.get("TRACECONV") or ROOT / "build/traceconv").absolute(),
            inputs=inputs,
            scratch=Path(scratch),
            scale=positive(os.environ.get("SCALE", "1")),
            runs=arguments.runs,
            slow_runs=arguments.slow_runs,
            peers=not arguments.no_peers,
            threads=not arguments.no_threads,
            old=arguments.beside and arguments.beside.absolute(),
        )
        verdicts = run_selected(arguments.cases, settings)
        wants_pairs = not arguments.cases or "pairs" in arguments.cases
        pairs = run_pairs(settings.traceconv, settings.scratch, arguments.shape) if wants_pairs else []
        wants_shapes = "shapes" in arguments.cases
        growths = run_shapes(settings.traceconv, inputs, settings.scratch, arguments.shape) if wants_shapes else []
    save(arguments, verdicts, pairs, growths)

    unmet = [check for verdict in verdicts for check in verdict.checks if not check.met]
    wrong = sum(check.correctness for check in unmet)
    failed = wrong + sum(bool(verdict.error) for verdict in verdicts) + sum(bool(pair.error) for pair in pairs)
    missed = len(unmet) - wrong + sum(pair.too_steep() for pair in pairs if not pair.error)
    failed += sum(bool(growth.error) for growth in growths)
    missed += sum(bool(growth.misses()) for growth in growths if not growth.error)
    print(f"{failed} failed or wrong, {missed} goals missed")
    return 1 if failed or (missed and arguments.check) else 0


if __name__ == "__main__":
    sys.exit(main())
