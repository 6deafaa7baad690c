"""Shows verdicts as text for the terminal, and as a Markdown table and an SVG chart for the manual."""

import os
import platform
import re
from html import escape
from pathlib import Path

from verdicts import Figures, Speedup, Verdict, megabytes, times


def machine() -> str:
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else platform.machine()}"


def figures_line(name: str, figures: Figures) -> str:
    return (
        f"  {name:<26}{figures.wall_s:9.3f} s{figures.cpu_s:8.2f} s CPU{megabytes(figures.peak_bytes):>10} peak"
        f"{megabytes(figures.output_bytes):>10} out   n={figures.runs}"
    )


def text(verdict: Verdict) -> str:
    if verdict.error:
        return f"{verdict.case}: {verdict.title}\n  FAILED  {verdict.error}\n"
    lines = [f"{verdict.case}: {verdict.title} ({megabytes(verdict.input_bytes)} in)"]
    for name, figures in verdict.ours.items():
        lines.append(figures_line("traceconv" if name == "default" else f"traceconv, {name}", figures))
    lines += [figures_line(name, figures) for name, figures in verdict.peers.items()]
    for check in verdict.checks:
        lines.append(f"  {'ok' if check.met else 'WRONG' if check.correctness else 'MISSED':<8}{check.text}")
    lines.append(f"{'':10}{times(verdict.floor_ratio)} the time of the floor")
    if verdict.losses:
        lines.append(f"{'':10}losses: " + ", ".join(f"{id} {count:,}" for id, count in verdict.losses.items()))
    return "\n".join(lines) + "\n"


def distinct_speedups(verdict: Verdict) -> list[Speedup]:
    """One for each peer: where two goals come down to the same peer, the first."""
    peers = [speedup.peer for speedup in verdict.speedups]
    return [speedup for index, speedup in enumerate(verdict.speedups) if speedup.peer not in peers[:index]]


def markdown_row(verdict: Verdict) -> list[str]:
    ours, threads, speedups = verdict.ours["default"], verdict.two_thread_speedup, distinct_speedups(verdict)
    return [
        f"{verdict.title} ({megabytes(verdict.input_bytes)})",
        f"{ours.wall_s:.3g} s",
        "<br>".join(f"`{speedup.peer}`, {verdict.peers[speedup.peer].wall_s:.3g} s" for speedup in speedups),
        "<br>".join(f"**{times(speedup.ratio)}** ({times(speedup.target)})" for speedup in speedups),
        times(verdict.gain) if verdict.gain else "",
        megabytes(ours.peak_bytes),
        megabytes(ours.output_bytes),
        times(threads) if threads else "",
        *("" if share is None else f"{share:.0%}" for share in (verdict.ordered_share, verdict.in_turn_share)),
    ]


def markdown(verdicts: list[Verdict]) -> str:
    head = [
        "Conversion",
        "Time",
        "Beside",
        "Speed (goal)",
        "Gain",
        "Memory",
        "Output",
        "Two threads",
        "Ordered",
        "Turns",
    ]
    rows = [head, ["---"] * len(head), *(markdown_row(verdict) for verdict in verdicts if not verdict.error)]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"{table}\nMedians from `./dev bench` on {machine()}.\n"


def svg(verdicts: list[Verdict]) -> str:
    """A bar for each speed-up, with a tick at its goal."""
    bars = [(verdict.title, speedup) for verdict in verdicts for speedup in distinct_speedups(verdict)]
    left, span, top, pitch = 430, 380, 40, 26
    unit = span / max((max(speedup.ratio, speedup.target) for _, speedup in bars), default=1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + span + 70}" height="{top + pitch * len(bars) + 10}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-weight="bold">How many times as fast as the peer. A tick marks the goal.</text>',
    ]
    for row, (title, speedup) in enumerate(bars):
        y, width, goal_x = top + row * pitch, speedup.ratio * unit, left + speedup.target * unit
        colour = "#2a6fb0" if speedup.ratio >= speedup.target else "#d9822b"
        parts += [
            f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{escape(title)}'
            f' <tspan fill="#666">/ {escape(speedup.peer)}</tspan></text>',
            f'<rect x="{left}" y="{y}" width="{width:.1f}" height="18" fill="{colour}"/>',
            f'<rect x="{goal_x - 1:.1f}" y="{y - 2}" width="2" height="22"/>',
            f'<text x="{max(left + width, goal_x) + 6:.1f}" y="{y + 14}">{times(speedup.ratio)}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
