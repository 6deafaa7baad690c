"""Whole files: what the trace processor finds in our output is what it finds in the original."""

from collections import Counter

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert, corpus_files, expected, run
from oracles import nettrace_summary, perfetto_queries, perfetto_summary, pprof_raw
from source_figures import count_v8_samples, demangled

OWN = [pytest.param(path, id=path.name) for path in sorted((TESTDATA / "perfetto").glob("*.pftrace*"))]
QUICK = ("android-12-startup-compact-sched.pftrace",)
TRACES = [
    *OWN,
    *corpus_files("perfetto", keep=lambda path: path.name in QUICK),
    *(
        pytest.param(*case.values, id=case.id, marks=[*case.marks, pytest.mark.full])
        for case in corpus_files("perfetto", keep=lambda path: path.name not in QUICK and "made-" not in path.name)
    ),
]

# Other ftrace events are instants in our output, named as the kernel names them, and no slices in the original.
ON_THREADS = """slice s join thread_track t on s.track_id = t.id join thread using (utid)
    where not (dur = 0 and exists(select 1 from sched) and s.name not glob '*[^a-z_0-9]*')"""
THREAD_SLICES = f"""select s.name, count(*) as n, sum(max(dur, 0)) as dur, sum(dur < 0) as unfinished
    from {ON_THREADS} group by 1 order by 1"""
THREAD_PLACES = f"select tid, count(*) as n, sum(ts % 1000003) as starts from {ON_THREADS} group by 1 order by 1"
SCHED = """select cpu, tid, end_state, priority, count(*) as n, sum(dur) as dur from sched join thread using (utid)
    where end_state in ('R', 'R+', 'S', 'D') and tid != 0 group by 1, 2, 3, 4 order by 1, 2, 3, 4"""
COUNTERS = """select t.name, count(*) as n, round(sum(value)) as total
    from counter c join counter_track t on t.id = c.track_id
    where t.name in ('cpufreq', 'cpuidle', 'MemAvailable', 'mem.virt', 'mem.rss', 'Heap size (KB)', 'VSP-mode')
    or t.name glob 'batt.*' or t.name glob 'nr_*'
    group by 1 order by 1"""
STACKS = """with recursive stack(id, text) as (
      select c.id, ifnull(f.name, '') from stack_profile_callsite c join stack_profile_frame f on f.id = frame_id
      where parent_id is null
      union all
      select c.id, text || ';' || ifnull(f.name, '') from stack join stack_profile_callsite c on parent_id = stack.id
      join stack_profile_frame f on f.id = frame_id)
    select text, count(*) as n, sum(ts % 1000003) as times from stack join (
      select ts, callsite_id from perf_sample union all select ts, callsite_id from cpu_profile_stack_sample)
    on callsite_id = stack.id group by 1 order by 1"""
FRAMES = """select t.name, count(*), sum(dur) from slice s join process_track t on t.id = track_id
    where t.name = 'Actual Timeline' group by 1 order by 1"""
HEAP = "select ts, heap_name, sum(size), sum(count), sum(max(size, 0)) from heap_profile_allocation group by 1, 2"


def readable_stacks(rows):
    totals = Counter()
    for stack, row in zip(demangled("\n".join(row["text"] for row in rows)).split("\n"), rows):
        totals.update({(stack, key): row[key] for key in ("n", "times")})
    return totals


def to(trace, output, *options):
    return convert(trace, output, "--allow-empty", *options)


@pytest.mark.parametrize("trace", TRACES)
def test_outputs_match_the_original(trace, tmp_path):
    perfetto, json = tmp_path / "out.pftrace", tmp_path / "out.json"
    to(trace, perfetto, "-o", json)
    queries = (THREAD_SLICES, THREAD_PLACES, SCHED, COUNTERS, STACKS, HEAP, FRAMES)
    original = perfetto_queries(trace, *queries)
    *ours, summary = perfetto_queries(perfetto, *queries, "--summary")
    v8_samples = 0 if original[4] else count_v8_samples(trace)
    for query, our_rows, original_rows in zip(queries, ours, original, strict=True):
        if query == STACKS and v8_samples:
            our_rows, original_rows = sum(row["n"] for row in our_rows), v8_samples
        elif query == STACKS:
            our_rows, original_rows = readable_stacks(our_rows), readable_stacks(original_rows)
        assert our_rows == original_rows, query
    oracle = expected(trace)["oracle"]
    assert summary["problems"] == {}
    assert summary["sched_slices"] == oracle["sched_slices"]
    if not oracle["sched_slices"]:  # Android's has more flows, between frames.
        assert summary["flows"] == pytest.approx(oracle["flows"], rel=0.002 if oracle["problems"] else 0)

    # JSON shows scheduling and samples as slices too. Its importer may cut a nanosecond off a duration.
    in_json = {row["name"]: row for row in perfetto_queries(json, THREAD_SLICES)[0]}
    for row in original[0]:
        assert in_json.pop(row["name"]) == row | {"dur": pytest.approx(row["dur"], abs=row["n"])}
    assert not in_json or oracle["sched_slices"] or original[4] or original[5] or v8_samples


@pytest.mark.parametrize("trace", TRACES)
def test_converts_to_nettrace_and_pprof(trace, tmp_path):
    events = to(trace, tmp_path / "out.nettrace").report["events"]
    summary = nettrace_summary(tmp_path / "out.nettrace")
    assert (summary["time_inversions"], summary["undecoded_fields"]) == (0, 0)
    assert summary["events"] >= events * 0.99
    oracle = expected(trace)["oracle"]
    if (
        oracle["thread_slices"]
        or oracle["perf_samples"]
        or oracle["cpu_profile_samples"]
        or oracle["heap_allocation_rows"]
    ):
        convert(trace, tmp_path / "out.pprof")
        assert sum(pprof_raw(tmp_path / "out.pprof").totals) > 0


@pytest.mark.full
@pytest.mark.parametrize("trace", corpus_files("chrome-json"))
def test_json_corpus_loads_as_perfetto(trace, tmp_path):
    convert(trace, tmp_path / "out.pftrace", "--allow-empty", code=(0, 3))
    summary, text = perfetto_summary(tmp_path / "out.pftrace"), expected(trace)["text"]
    assert set(summary["problems"]) <= {"flow_no_enclosing_slice"} & set(expected(trace)["oracle"].get("problems", ()))
    assert summary["slices"] >= text["x_slices"] + text["be_slices"] + text["be_unfinished"]
    assert summary["slice_dur_sum_ns"] >= text["x_dur_sum_ns"] + text["be_dur_sum_ns"]
    assert summary["counter_points"] >= text["counter_values"]
    assert summary["perf_samples"] == text["v8_samples"] + text["top_level_samples"]


@pytest.mark.full
@pytest.mark.parametrize("recording", corpus_files("perf", keep=lambda path: expected(path).get("samples")))
def test_perf_corpus_loads_as_perfetto(recording, tmp_path):
    output = tmp_path / "out.pftrace"
    convert(recording, output, code=(0, 3))
    summary = perfetto_summary(output)
    assert set(summary["problems"]) <= {"symbolization_tmp_build_id_not_found"}
    if not summary["sched_slices"]:  # A switch may be a sample, and then also an instant.
        # The instant that holds a sample's fields is no further event.
        ((records,),) = perfetto_queries(
            output, "select count(*) as n from slice where ts not in (select ts from perf_sample)"
        )
        assert summary["perf_samples"] + records["n"] == expected(recording)["samples"]
    assert summary["perf_samples"] + summary["slices"] + summary["sched_slices"] >= expected(recording)["samples"]


def test_perf_stacks_and_weights_survive(tmp_path):
    recording, output = TESTDATA / "perf/fp.data", tmp_path / "out.pftrace"
    convert(recording, output, *PERF_SYMBOLS)
    assert perfetto_summary(output)["perf_samples"] == expected(recording)["samples"]
    folded = ("-o", "-", "--to", "folded", "--weight", "period", *PERF_SYMBOLS)
    assert run(output, *folded).text == run(recording, *folded).text
