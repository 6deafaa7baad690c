"""trace.dat and ftrace text, against trace-cmd, TraceEvent and Perfetto's trace processor."""

import json
import re
from collections import Counter

import pytest

from harness import TESTDATA, convert, corpus, corpus_files, expected, info, parse_folded, run, run_program
from oracles import nettrace_events, perfetto_queries

DATA = TESTDATA / "ftrace"
REPORT_LINE = re.compile(r"^.*?-(\d+) +\[(\d+)\] +(\d+)\.(\d{9}): (\w+): *(.*)$", re.MULTILINE)

# The trace processor reads a time in text through a double, so it can be a nanosecond short.
TS = "round(ts / 1e3) as us"
SPAN = f"{TS}, round(dur / 1e3) as dur_us"
SCHED = f"""select {SPAN}, cpu, tid, upper(end_state) as state, priority from sched join thread using (utid)
           where tid != 0 and dur > 0 order by ts, cpu"""
THREAD_SLICES = f"""select {SPAN}, slice.name, tid from slice join thread_track on track_id = thread_track.id
                   join thread using (utid) where dur != 0 order by ts, depth, tid"""
ASYNC_SLICES = f"""select {SPAN}, slice.name from slice join track on track_id = track.id
                  where track.type != 'thread_track' and dur != 0 order by ts, slice.name, dur"""
COUNTERS = f"""select {TS}, value, pid from counter join process_counter_track on track_id = process_counter_track.id
              join process using (upid) order by ts, pid, value"""


def counts(report):
    return {name.split(":")[-1]: count for name, count in report["by_type"].items()}


def trace_cmd(path, *options):
    return run_program("trace-cmd", "report", "-t", *options, "-i", path).stdout.decode(errors="replace")


def as_json(source, tmp_path, *args, **options):
    result = convert(source, tmp_path / "out.json", *args, **options)
    return result, json.loads((tmp_path / "out.json").read_bytes())["traceEvents"]


def slices(events):
    return [(e["name"], e["ts"], e["dur"]) for e in events if e["ph"] == "X" and e.get("cat") == "ftrace"]


@pytest.mark.parametrize("path", corpus_files("ftrace"))
def test_corpus_matches_the_reference_figures(path):
    report, figures = info(path), expected(path)
    assert (report["status"], report["inputs"][0]["format"]) == ("ok", "ftrace")
    assert counts(report) == figures["by_name"]
    assert [report[key] for key in ("events", "start_ns", "end_ns")] == [
        figures[key] for key in ("events", "first_ns", "last_ns")
    ]
    assert "ftrace.unknown_line" not in [loss["id"] for loss in report["losses"]]


def printed_fields(name, body):
    if name in ("print", "bprint"):
        return {"buf": body.partition(": ")[2]}
    return dict(re.findall(r"(?:^|[ ,])(\w+)=(.*?)(?=,? \w+=| ==> | \[\w+=| \[ns\]|$)", body))


def same_value(key, ours, printed):
    """Nothing if the kernel prints the number as words."""
    if key == "clone_flags":
        printed = "0x" + printed
    if isinstance(ours, str):
        return ours.strip() == printed.strip()
    if re.fullmatch(r"-?\d+|0x[0-9a-f]+", printed):
        return (ours - int(printed, 16 if "x" in printed else 10)) % 2**32 == 0
    return None


@pytest.mark.parametrize(
    "name",
    [
        "rec-events.dat",
        "made-be32.dat",
        "corpus/arm32-thermal.dat",
        "corpus/arm64-rtapp.v7-zstd.dat",
        "corpus/arm64-sched-load.dat",
        *(
            pytest.param(name, marks=pytest.mark.full)
            for name in (
                "made-le64.dat",
                "made-le64.v7-zstd.dat",
                "corpus/arm32-sched.dat",
                "corpus/arm64-rtapp.dat",
                "corpus/x86-amdgpu.v7-zstd.dat",
            )
        ),
    ],
)
def test_traceevent_reads_the_fields_that_trace_cmd_prints(name, tmp_path):
    path = corpus(name.replace("corpus", "ftrace")) if "/" in name else DATA / name
    convert(path, tmp_path / "out.nettrace")
    ours = {}
    for event in nettrace_events(tmp_path / "out.nettrace"):
        ours.setdefault((event["ticks"], event["cpu"], event["name"]), []).append(event)

    # trace-cmd has been seen to print no event for a file that it reads on the next try.
    reports = (REPORT_LINE.findall(trace_cmd(path, "-N")) for _ in range(5))
    lines, compared = 0, 0
    for tid, cpu, seconds, nanoseconds, event_name, body in next(filter(None, reports), []):
        if event_name == "kernel_stack" or re.match(r"\w+: ([BCSF]\||E$|E\|)", body):
            continue
        event = ours[int(seconds + nanoseconds), int(cpu), event_name].pop(0)
        assert event["tid"] == int(tid)
        lines += 1
        for key, printed in printed_fields(event_name, body).items():
            value = event["payload"].get(f"{key}_symbol", event["payload"].get(key))
            verdict = None if value is None else same_value(key, value, printed)
            assert verdict is not False, (event, key, printed)
            compared += verdict is True
    assert compared >= lines > 0


@pytest.mark.parametrize(
    "name",
    [
        "rec-events.txt",
        "corpus/atrace-markers.txt",
        pytest.param("corpus/systrace-surfaceflinger.html", marks=pytest.mark.full),
        pytest.param("corpus/kernel-sched-irq.txt", marks=pytest.mark.full),
    ],
)
def test_perfetto_sees_in_our_output_what_it_sees_in_the_text(name, tmp_path):
    path = corpus(name.replace("corpus", "ftrace")) if "/" in name else DATA / name
    convert(path, tmp_path / "out.pftrace")
    queries = (SCHED, THREAD_SLICES, ASYNC_SLICES, COUNTERS)
    theirs = perfetto_queries(path, *queries)
    assert any(theirs)
    # It makes no slices of the system calls and interrupts in text.
    queries = [
        query.replace("dur != 0", "dur != 0 and ifnull(category, '') not in ('syscalls', 'irq')") for query in queries
    ]
    assert perfetto_queries(tmp_path / "out.pftrace", *queries) == theirs


def test_text_and_binary_of_one_buffer_have_the_same_events_and_stacks():
    binary, text = counts(info(DATA / "rec-events.dat")), counts(info(DATA / "rec-events.txt"))
    text["print"] = text.pop("tracing_mark_write")
    assert binary == text

    printed = re.findall(r"<stack trace>\n((?: => .*\n)+)", (DATA / "rec-events.txt").read_text())
    stacks = Counter(";".join(reversed(re.findall(r"=> (\S+)", stack))) for stack in printed)
    for name, event in (("rec-events.dat", "sched:sched_switch"), ("rec-events.txt", "sched_switch")):
        folded = run(DATA / name, "--to", "folded", "-o", "-", "--event", event, "--weight", "count").text
        ours = Counter()
        for stack, count in parse_folded(folded).items():
            ours[stack.partition(";")[2]] += count
        assert ours == stacks


@pytest.mark.parametrize("options", ["", "-l", "-N", "-R"])
@pytest.mark.parametrize("name", ["rec-events.dat", "rec-instances.dat", "rec-graph.dat", "made-be32.dat"])
def test_each_report_of_trace_cmd_gives_the_timeline_of_the_binary(name, options, tmp_path):
    (tmp_path / "report.txt").write_text(trace_cmd(DATA / name, *options.split()))
    binary, binary_events = as_json(DATA / name, tmp_path)
    text, text_events = as_json(tmp_path / "report.txt", tmp_path)
    assert text.losses.keys() <= binary.losses.keys()
    assert (text.report["start_ns"], text.report["end_ns"]) == (binary.report["start_ns"], binary.report["end_ns"])

    def timeline(events):
        return sorted((e["ph"], e["ts"]) for e in events if e["ph"] in "XBbeC")

    assert timeline(text_events) == timeline(binary_events) != []


def test_function_graph_gives_the_durations_that_the_kernel_printed(tmp_path):
    printed = re.findall(r"([\d.]+) us +\|.* (\w+)(?:\(\);| \*/)$", (DATA / "rec-graph.txt").read_text(), re.MULTILINE)
    durations = sorted(float(us) for us, name in printed if name == "vfs_write")
    assert len(durations) >= 14
    result, events = as_json(DATA / "rec-graph-default.txt", tmp_path)
    assert "ftrace.invented_times" in result.losses
    assert sorted(round(dur, 3) for name, _, dur in slices(events) if name == "vfs_write") == durations


@pytest.mark.parametrize("name", ["rec-graph.dat", "rec-graph.txt"])
def test_markers_do_not_cross_the_calls_that_write_them(name, tmp_path):
    written = re.findall(r"([\d.]+) \|.*/\* (?:B\|1\|outer|E) \*/", (DATA / "rec-graph.txt").read_text())
    [duration] = [dur for name, _, dur in slices(as_json(DATA / name, tmp_path)[1]) if name == "outer"]
    assert duration == pytest.approx((float(written[1]) - float(written[0])) * 1e6, abs=1)


def test_two_instances_do_not_count_cpu_time_twice(tmp_path):
    top = [line for line in trace_cmd(DATA / "rec-instances.dat").splitlines() if not line.startswith("side:")]
    result = convert(DATA / "rec-instances.dat", tmp_path / "out.pftrace")
    [[row]] = perfetto_queries(tmp_path / "out.pftrace", "select count(*) as n from sched")
    assert row["n"] == sum("sched_switch" in line for line in top) < result.report["by_type"]["sched:sched_switch"]


def test_gaps_are_reported_and_marked(tmp_path):
    result, events = as_json(DATA / "made-le64.dat", tmp_path)
    assert (result.losses["ftrace.recorder_lost"], result.losses["ftrace.uncounted_gap"]) == (42, 1)
    gaps = [(e["ts"], e["args"].get("events")) for e in events if e.get("name") == "events_lost"]
    assert gaps == [(13e6, 42), (14e6, None)]
