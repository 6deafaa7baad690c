"""A random trace survives each writer and its reader, apart from what the report or the format's page declares."""

import json
import random
import re
from collections import Counter, defaultdict

import pytest

from every_format import loss_counts, write_all
from harness import parse_folded
from ir_files import items_of, read_items, write_ir
from random_traces import random_trace

QUICK_SEEDS, FULL_SEEDS = 12, 250
TIMELINES = ["ir", "chrome-json", "perfetto", "nettrace"]


class RoundTrips:
    def __init__(self, seed, wild, folder):
        records = random_trace(seed, wild)
        self.seed, self.folder, self.items = seed, folder, items_of(records)
        self.event_count = sum(record == "event" for record, _ in records)
        self.source = write_ir(folder / "in.tcir", records)
        self.outputs, self.report = write_all(self.source, folder)
        self.losses = Counter(loss_counts(self.report))

    def read_back(self, writer):
        """Our own file is read without any loss."""
        outputs, report = write_all(self.outputs[writer], self.folder / writer, writers=["ir"])
        assert report["losses"] == []
        items = read_items(outputs["ir"])
        if writer == "perfetto" and self.losses["perfetto.shifted"]:
            for item in items:
                item.time += self.items[0].time
                item.end = item.end if item.end is None else item.end + self.items[0].time
        return items

    def of_kind(self, *kinds):
        return of_kind(self.items, *kinds)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((seed, wild), id=f"{'wild' if wild else 'orderly'}-{seed}", marks=marks)
        for seed in range(FULL_SEEDS)
        for wild in (False, True)
        for marks in [pytest.mark.full if seed >= QUICK_SEEDS else ()]
    ],
)
def trace(request, tmp_path_factory):
    return RoundTrips(*request.param, tmp_path_factory.mktemp("random"))


def of_kind(items, *kinds):
    return [item for item in items if item.kind in kinds]


def assert_survive(wanted, found, lost=0):
    """Nothing is invented or altered, and exactly `lost` are missing."""
    missing, invented = Counter(wanted) - Counter(found), Counter(found) - Counter(wanted)
    assert (list(invented), missing.total()) == ([], lost), f"missing: {list(missing)}"


def as_json_has(value):
    if isinstance(value, dict):
        return {key: as_json_has(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_json_has, value))
    return str(value) if isinstance(value, int) and abs(value) > 2**53 else value


def assert_same_value(wanted, found, writer):
    if writer == "nettrace" and isinstance(found, str) and not isinstance(wanted, str):
        found = json.loads(found)
    if isinstance(wanted, dict):
        assert list(found) == list(wanted)
        for key in wanted:
            assert_same_value(wanted[key], found[key], writer)
    else:
        wanted = as_json_has(wanted) if writer == "chrome-json" else wanted
        assert (found, isinstance(found, bool)) == (wanted, isinstance(wanted, bool))


def check_slices_and_instants(trace, writer, items):
    kinds = ("SLICE", "INSTANT", "ASYNC_SLICE", "ASYNC_INSTANT")
    wanted = [item for item in trace.of_kind(*kinds)]
    found = [item for item in of_kind(items, *kinds) if item.type.get("category") not in ("sample", "schedule")]
    found = [item for item in found if item.name not in ("sched", "alloc")]
    assert_survive(*([(item.name, item.time, item.end) for item in side] for side in (wanted, found)))

    moved, pids_of = 0, defaultdict(set)
    for item in trace.of_kind("ASYNC_SLICE", "ASYNC_INSTANT"):
        pids_of[item.key].add(item.process["id"])
    by_place = {(item.name, item.time): item for item in found}
    places = Counter((item.name, item.time) for item in wanted)
    for item in (item for item in wanted if places[item.name, item.time] == 1):
        back = by_place[item.name, item.time]
        assert_same_value(item.args, {k: v for k, v in back.args.items() if k not in ("lane", "on_cpu")}, writer)
        if item.process and not (writer == "perfetto" and item.kind.startswith("ASYNC") and len(pids_of[item.key]) > 1):
            assert (back.process["pid"], back.process["name"]) == (item.process["pid"], item.process["name"])
        if item.kind in ("SLICE", "INSTANT") and "tid" in item.track:
            assert back.kind == item.kind
            if back.thread != item.thread or back.track["name"] != item.track["name"]:
                moved += 1
    assert moved <= trace.losses["slices.moved_to_lane"] * (writer in ("chrome-json", "perfetto"))


def check_counters(trace, writer, items):
    def points(side):
        return [(item.track["name"].removesuffix(" series"), item.time, float(item.value)) for item in side]

    assert_survive(points(trace.of_kind("COUNTER")), points(of_kind(items, "COUNTER")))


def check_flows(trace, writer, items):
    def arrows(side):
        last, pairs = {}, []
        for item in of_kind(side, "FLOW_START", "FLOW_STEP", "FLOW_END"):
            point = (item.name, item.time, item.process["pid"])
            if item.kind != "FLOW_START" and item.key in last:
                pairs.append((last[item.key], point))
            last[item.key] = point
        return pairs

    assert_survive(arrows(trace.items), arrows(items))


def check_samples(trace, writer, items):
    wanted = trace.of_kind("SAMPLE")
    if writer == "chrome-json":
        return check_samples_as_slices(trace, items)

    def facts(side):
        return [(item.name, item.time, item.thread, item.stack) for item in side if item.name != "cswitch"]

    found = [item for item in of_kind(items, "SAMPLE") if item.name != "cswitch"]
    assert_survive(facts(wanted), facts(found))
    weights = [Counter(zip(facts(side), [item.value for item in side])) for side in (wanted, found)]
    altered = weights[0] - weights[1]
    assert all(weight < 0 for _, weight in altered) and altered.total() <= trace.losses[f"{writer}.negative_weight"]


def check_samples_as_slices(trace, items):
    slices = [item for item in of_kind(items, "SLICE") if item.type.get("category") == "sample"]
    samples = [item for item in trace.of_kind("SAMPLE") if item.name != "alloc"]
    assert trace.losses["chrome_json.samples_as_slices"] == len(samples)
    short = [item for item in samples if item.name == "cpu-clock" and 0 < item.value < 125]
    assert trace.losses["chrome_json.short_sample"] == len(short)
    counted = [item for item in samples if item.name == "misses"]
    # Their times are rounded down to 125 ns, and the last of one time is drawn.
    for (_, time), sample in {(item.track["id"], item.time // 125 * 125): item for item in counted}.items():
        around = {s.name for s in slices if s.thread[0] == sample.thread[0] and s.time <= time <= s.end}
        assert around >= set(sample.stack), sample
    allocations = [[item.time for item in side if item.name == "alloc"] for side in (trace.items, items)]
    assert_survive(*allocations)


def check_schedule(trace, writer, items):
    wanted = [(i.time, i.thread, i.scheduling["other_track"]) for i in trace.of_kind("SWITCH", "WAKEUP")]
    if writer == "nettrace":
        records = [item for item in items if item.name == "sched"]
        assert_survive(wanted, [(i.time, i.thread, i.args.get("NextTid", i.args.get("WokenTid"))) for i in records])
    elif writer == "chrome-json":
        edges = {time for item in items if item.type.get("category") == "schedule" for time in (item.time, item.end)}
        assert edges >= {item.time for item in trace.of_kind("SWITCH")}
    else:
        found = [(i.time, i.thread, i.scheduling["other_track"]) for i in of_kind(items, "SWITCH", "WAKEUP")]
        assert_survive(found, wanted, lost=trace.losses["perfetto.switch_gap"] * (writer == "perfetto"))


@pytest.mark.parametrize("writer", TIMELINES)
def test_a_timeline_survives(trace, writer):
    items = trace.read_back(writer)
    for check in (check_slices_and_instants, check_counters, check_samples, check_schedule):
        check(trace, writer, items)


@pytest.mark.parametrize("writer", TIMELINES)
def test_flows_survive(trace, writer):
    check_flows(trace, writer, trace.read_back(writer))


def totals(items, column):
    found = Counter()
    for item in items:
        if item.name == column:
            found[item.stack] += item.value
    return {stack: total for stack, total in found.items() if total}


def test_pprof_adds_up_or_reports_every_event(trace):
    items = trace.read_back("pprof")
    for name, column in [("cpu-clock", "cpu"), ("misses", "misses"), ("alloc", "alloc_space")]:
        assert totals(items, column) == totals(trace.of_kind("SAMPLE"), name)
    counts = Counter({item.name: 0 for item in items})
    for item in items:
        counts[item.name] += item.value
    assert counts["samples"] + counts["misses_samples"] + counts["alloc_space_samples"] == len(trace.of_kind("SAMPLE"))
    assert counts["slices"] == len(trace.of_kind("SLICE"))
    assert counts["async_slices"] == len(trace.of_kind("ASYNC_SLICE"))
    records = counts["event"] + counts["record"] + counts["sched"]
    assert trace.losses["pprof.unmatched_end"] == len(trace.of_kind("END", "ASYNC_END"))
    others = [item for item in trace.items if item.kind not in ("SAMPLE", "SLICE", "ASYNC_SLICE", "END", "ASYNC_END")]
    assert records + trace.losses["pprof.not_carried"] == len(others)


def test_folded_shows_or_reports_every_event(trace):
    def altered(name):
        return re.sub(r"[\0-\x08\n-\x1f]", " ", name.replace(";", ":"))

    samples = [item for item in trace.items if item.name == "cpu-clock"]
    are_even = len({item.value for item in samples}) == 1
    wanted = Counter()
    for item in samples:
        wanted[";".join(map(altered, (item.process["name"], *item.stack)))] += 1 if are_even else item.value
    wanted = {stack: total for stack, total in wanted.items() if total}
    assert parse_folded(trace.outputs["folded"].read_bytes().decode()) == wanted
    assert {";".join(stack): n for stack, n in totals(trace.read_back("folded"), "samples").items()} == wanted
    for writer in ("folded", "flamegraph"):
        left_out = sum(trace.losses[f"{writer}.{why}"] for why in ("other_event", "not_carried", "unmatched_end"))
        assert len(samples) + left_out == len(trace.items)


def test_events_read_are_written_or_filtered(trace):
    rng = random.Random(trace.seed)
    item = rng.choice([item for item in trace.items if "tid" in item.track])
    start, end = sorted(rng.choice(trace.items).time - trace.items[0].time for _ in range(2))
    selections = [("--pid", item.thread[0]), ("--tid", item.thread[1]), ("--event", item.type["name"])]
    assert trace.report["events"] == trace.event_count
    for selection in [*selections, ("--start", f"{start}ns", "--end", f"{end + 1}ns")]:
        outputs, report = write_all(trace.source, trace.folder / "selected", *selection, writers=["ir"])
        _, again = write_all(outputs["ir"], trace.folder / "again", writers=["ir"])
        assert again["events"] + report["filtered"] == trace.event_count, selection
