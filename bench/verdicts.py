"""Reduces a case's runs to medians and ratios, and holds them against the goals."""

from dataclasses import dataclass, field
from itertools import pairwise
from statistics import geometric_mean, median

from cases import MB, MEMORY_GROWTH_LIMIT, TIME_GROWTH_SLACK, TWO_THREAD_GOAL, Goal, is_batch
from counts import is_broken
from measure import Run
from runner import Conversion, Measured

SLOWDOWN_LIMIT = 1.05


@dataclass(frozen=True)
class Figures:
    runs: int
    wall_s: float  # Medians,
    cpu_s: float
    peak_bytes: int  # and the largest of any run.
    output_bytes: int


@dataclass(frozen=True)
class Speedup:
    peer: str
    ratio: float
    target: float
    minimum: float | None


@dataclass(frozen=True)
class Check:
    text: str
    met: bool
    # A goal may be missed on a busy machine; a wrong count is a bug.
    correctness: bool = False


@dataclass
class Verdict:
    case: str
    title: str
    input_bytes: int = 0
    ours: dict[str, Figures] = field(default_factory=dict)
    peers: dict[str, Figures] = field(default_factory=dict)
    floor_ratio: float = 0
    speedups: list[Speedup] = field(default_factory=list)
    two_thread_speedup: float | None = None
    losses: dict[str, int] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    error: str | None = None


def figures_of(runs: list[Run]) -> Figures:
    wall_s, cpu_s = median(run.wall_s for run in runs), median(run.cpu_s for run in runs)
    return Figures(len(runs), wall_s, cpu_s, max(run.peak_bytes for run in runs), runs[-1].output_bytes)


def times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def megabytes(size: int) -> str:
    return f"{size / MB:,.{0 if size >= 10 * MB else 2}f} MB"


def speedup_of(goal: Goal, verdict: Verdict) -> Speedup:
    wall_s, name = min((verdict.peers[peer.name].wall_s, peer.name) for peer in goal.peers)
    return Speedup(name, wall_s / verdict.ours["default"].wall_s, goal.target, goal.minimum)


def check_speed(speedup: Speedup) -> Check:
    minimum = f", minimum {times(speedup.minimum)}" if speedup.minimum else ""
    text = f"{times(speedup.ratio)} as fast as {speedup.peer} (goal {times(speedup.target)}{minimum})"
    return Check(text, speedup.ratio >= speedup.target)


def serial_share(two_thread_speedup: float) -> float:
    """By Amdahl's law."""
    return min(1, max(0, 2 / two_thread_speedup - 1))


def check_threads(speedup: float) -> Check:
    serial = serial_share(speedup)
    at_16 = 1 / (serial + (1 - serial) / 16)
    text = f"two threads {times(speedup)} as fast as one (goal {times(TWO_THREAD_GOAL)})"
    return Check(f"{text}: {serial:.0%} serial, so at best {times(at_16)} on 16 cores", speedup >= TWO_THREAD_GOAL)


def check_beside(new: Conversion, old: Conversion) -> Check:
    """Two rounds at a time, since a machine's speed drifts, and the order within a round may matter."""
    ratios = [ours.wall_s / theirs.wall_s for ours, theirs in zip(new.runs, old.runs)]
    ratio = median([geometric_mean(pair) for pair in pairwise(ratios)] or ratios)
    return Check(f"{times(ratio)} the time of the old build (limit {times(SLOWDOWN_LIMIT)})", ratio <= SLOWDOWN_LIMIT)


def check_count(name: str, conversion: Conversion) -> Check:
    least, most = conversion.expected
    expected = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    # Nothing can decode the packets that depend on those which the recorder lost, but they are in the file.
    skipped = conversion.losses.get("perfetto.no_state", 0)
    found = f"{conversion.events:,} events" + (f" and {skipped:,} reported as undecodable" if skipped else "")
    text = f"{found}{'' if name == 'default' else f' ({name})'}; counted independently: {expected}"
    return Check(text, least <= conversion.events + skipped <= most, correctness=True)


def check_broken_files(batch: Conversion) -> Check:
    broken = sum(map(is_broken, batch.source.iterdir()))
    return Check(f"{batch.broken_named} of {broken} broken files named", batch.broken_named == broken, correctness=True)


def check_growth(measured: Measured, verdict: Verdict) -> list[Check]:
    base, grown = verdict.ours["default"], verdict.ours["grown"]
    events = measured.ours["grown"].expected.least / measured.ours["default"].expected.least
    time, memory, limit = grown.wall_s / base.wall_s, grown.peak_bytes / base.peak_bytes, events * TIME_GROWTH_SLACK
    return [
        Check(f"{times(events)} the events take {times(time)} the time (limit {times(limit)})", time <= limit),
        Check(f"and {times(memory)} the memory (limit {times(MEMORY_GROWTH_LIMIT)})", memory <= MEMORY_GROWTH_LIMIT),
    ]


def checks_of(measured: Measured, verdict: Verdict) -> list[Check]:
    case, default = measured.case, verdict.ours["default"]
    checks = [check_speed(speedup) for speedup in verdict.speedups]
    if limit := case.peak_limit_bytes:
        text = f"peak memory {megabytes(default.peak_bytes)} (limit {megabytes(limit)})"
        checks.append(Check(text, default.peak_bytes <= limit))
    if case.max_output_share:
        share = default.output_bytes / verdict.input_bytes
        text = f"output is {share:.0%} of the input (limit {case.max_output_share:.0%})"
        checks.append(Check(text, share <= case.max_output_share))
    if verdict.two_thread_speedup:
        checks.append(check_threads(verdict.two_thread_speedup))
    if "old" in measured.ours:
        checks.append(check_beside(measured.ours["default"], measured.ours["old"]))
    if case.grow:
        checks += check_growth(measured, verdict)
    if is_batch(measured.ours["default"].source):
        checks.append(check_broken_files(measured.ours["default"]))
    counts = {name: check_count(name, conversion) for name, conversion in measured.ours.items()}
    return checks + [check for name, check in counts.items() if name == "default" or not check.met]


def judge(measured: Measured) -> Verdict:
    case = measured.case
    source = f"{case.input} as .{case.through}" if case.through else case.input
    verdict = Verdict(case.name, " ".join([source, "to", case.output, *case.options]), error=measured.error)
    if measured.error:
        return verdict
    verdict.input_bytes = measured.ours["default"].input_bytes
    verdict.losses = measured.ours["default"].losses
    verdict.ours = {name: figures_of(conversion.runs) for name, conversion in measured.ours.items()}
    verdict.peers = {name: figures_of(runs) for name, runs in measured.peers.items()}
    verdict.floor_ratio = verdict.ours["default"].wall_s / median(measured.floors_s)
    if verdict.peers:
        verdict.speedups = [speedup_of(goal, verdict) for goal in case.goals]
    if "1 thread" in verdict.ours:
        verdict.two_thread_speedup = verdict.ours["1 thread"].wall_s / verdict.ours["2 threads"].wall_s
    verdict.checks = checks_of(measured, verdict)
    return verdict
