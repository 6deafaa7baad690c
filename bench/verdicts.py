"""Reduces a case's runs to medians and ratios, and holds them against the goals."""

from dataclasses import dataclass, field
from itertools import pairwise
from statistics import geometric_mean, median

from cases import (
    BASELINE_VERSION,
    GAIN_GOAL,
    MB,
    MEMORY_GROWTH_LIMIT,
    ORDERED_SHARE_LIMIT,
    TIME_GROWTH_SLACK,
    TWO_THREAD_GOAL,
    Goal,
    is_batch,
)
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
    ordered_share: float | None = None
    in_turn_share: float | None = None
    gain: float | None = None  # How many times as fast as the old build.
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


def check_threads(speedup: float) -> Check:
    text = f"two threads {times(speedup)} as fast as one (goal {times(TWO_THREAD_GOAL)})"
    return Check(text, speedup >= TWO_THREAD_GOAL)


def check_ordered_share(share: float) -> Check:
    text = f"{share:.0%} of the CPU time is the ordered thread's (limit {ORDERED_SHARE_LIMIT:.0%})"
    return Check(text, share <= ORDERED_SHARE_LIMIT)


def gain_of(new: Conversion, old: Conversion) -> float:
    """Two rounds at a time, since a machine's speed drifts, and the order within a round may matter."""
    ratios = [theirs.wall_s / ours.wall_s for ours, theirs in zip(new.runs, old.runs)]
    return median([geometric_mean(pair) for pair in pairwise(ratios)] or ratios)


def check_beside(new: Conversion, old: Conversion, goal: float = 1 / SLOWDOWN_LIMIT) -> Check:
    gain = gain_of(new, old)
    return Check(f"{times(gain)} as fast as the old build (goal {times(goal)})", gain >= goal)


def check_load(new: Conversion, old: Conversion, goal: float) -> Check:
    ours_s, theirs_s = median(new.loads_s), median(old.loads_s)
    text = f"PerfView loads it in {ours_s:.1f} s of CPU, {times(theirs_s / ours_s)} as fast as the old build's"
    return Check(f"{text} (goal {times(goal)})", theirs_s / ours_s >= goal)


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
        if many := verdict.ours.get("16 threads"):
            checks.append(Check(f"and {megabytes(many.peak_bytes)} with 16 threads", many.peak_bytes <= limit))
    if case.max_output_share:
        share = default.output_bytes / verdict.input_bytes
        text = f"output is {share:.0%} of the input (limit {case.max_output_share:.0%})"
        checks.append(Check(text, share <= case.max_output_share))
    if verdict.two_thread_speedup:
        checks.append(check_threads(verdict.two_thread_speedup))
    if verdict.ordered_share is not None:
        checks.append(check_ordered_share(verdict.ordered_share))
    if old := measured.ours.get("old"):
        goal = GAIN_GOAL if case.must_gain and old.version == BASELINE_VERSION else 1 / SLOWDOWN_LIMIT
        checks.append(check_beside(measured.ours["default"], old, goal))
        if old.loads_s:
            checks.append(check_load(measured.ours["default"], old, goal))
    if case.grow:
        checks += check_growth(measured, verdict)
    if is_batch(measured.ours["default"].source):
        checks.append(check_broken_files(measured.ours["default"]))
    counts = {name: check_count(name, conversion) for name, conversion in measured.ours.items()}
    return checks + [check for name, check in counts.items() if name == "default" or not check.met]


def judge(measured: Measured) -> Verdict:
    case = measured.case
    source = f"{case.input} as .{case.through}" if case.through else case.input
    source = f"{case.kept_share:.0%} of {source}" if case.kept_share else source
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
    if (many := measured.ours.get("16 threads")) and many.ordered_shares:
        verdict.ordered_share, verdict.in_turn_share = median(many.ordered_shares), median(many.in_turn_shares)
    if "old" in measured.ours:
        verdict.gain = gain_of(measured.ours["default"], measured.ours["old"])
    verdict.checks = checks_of(measured, verdict)
    return verdict
