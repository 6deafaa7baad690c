"""Perfetto to Perfetto copies packets: the trace processor finds the same rows, whole, in a window and in parts."""

import json
import sys
from collections import Counter

import pytest

import made_protobuf
from every_format import unpacked
from harness import ROOT, TESTDATA, convert, corpus, corpus_files, info, parse_folded, run, run_program
from oracles import perfetto_queries

sys.path.append(str(ROOT / "bench"))

from make_system_trace import field, message  # noqa: E402

ANDROID = "android-12-startup-compact-sched.pftrace"
CHROMIUM = TESTDATA / "perfetto/rec-chromium-156.pftrace.gz"
TRACES = [
    *(pytest.param(path, id=path.name) for path in sorted((TESTDATA / "perfetto").glob("*.pftrace*"))),
    *corpus_files("perfetto", keep=lambda path: path.name == ANDROID),
    *(
        pytest.param(*case.values, id=case.id, marks=[*case.marks, pytest.mark.full])
        for case in corpus_files("perfetto", keep=lambda path: path.name != ANDROID and "made-" not in path.name)
    ),
]

# Each gives a row's time as ts, and what else must be equal as what.
ROWS = {
    "slice": "select ts, name as what from slice",
    "sched": "select ts, cpu || ' ' || tid || ' ' || priority as what from sched join thread using (utid)",
    "thread_state": "select ts, tid || state || ifnull(io_wait, '') as what from thread_state join thread using (utid)",
    "counter": """select ts, name || iif(type = 'perf_cpu_counter', '', value) as what
        from counter join counter_track t on t.id = track_id""",
    "flow": """select b.ts, a.name as what from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
        where min(a.ts, b.ts) >= {start} and max(a.ts, b.ts) < {end}""",
    "args": "select ts, key as what from slice join args using (arg_set_id) where ts + dur < {end}",
    "frames": "select ts, jank_type || layer_name as what from actual_frame_timeline_slice",
    "logs": "select ts, msg as what from android_logs",
    "packages": "select {start} as ts, package_name || uid as what from package_list",
    "samples": """select ts, name as what from (select ts, callsite_id from perf_sample
        union all select ts, callsite_id from cpu_profile_stack_sample)
        left join stack_profile_callsite c on c.id = callsite_id left join stack_profile_frame f on f.id = frame_id""",
}
PROBLEMS = "select name from stats where severity = 'error' and value > 0"
# At the edges there is one half of a flow.
HALF_FLOWS = {"flow_end_without_start", "flow_step_without_start", "flow_without_direction", "flow_duplicate_id"}


def ask(path, *queries):
    return perfetto_queries(path, *queries, engine="v55")


def rows_between(path, *windows):
    """For each window, {table: {what: (rows, a sum of their times)}}; and the import's errors."""
    queries = [
        f"""select what, count(*) as n, sum(ts % 1000003) as times from ({query.format(start=start, end=end)})
            where ts >= {start} and ts < {end} group by 1"""
        for start, end in windows
        for query in ROWS.values()
    ]
    *answers, problems = ask(path, *queries, PROBLEMS)
    tables = iter({row["what"]: (row["n"], row["times"]) for row in rows} for rows in answers)
    return [{name: next(tables) for name in ROWS} for _ in windows], {row["name"] for row in problems}


def assert_same_rows(original, parts, windows):
    wanted, known_problems = rows_between(original, *windows)
    for part, window, tables in zip(parts, windows, wanted, strict=True):
        (found,), problems = rows_between(part, window)
        for name in ROWS:
            assert found[name] == tables[name], (part.name, name)
        assert problems - known_problems - HALF_FLOWS == set()


def span_of(trace):
    report = info(trace)
    if report["start_ns"] is None:
        pytest.skip("it has no events")
    return report["start_ns"], report["end_ns"]


def encode(path, *packets):
    """Each packet is text, or bytes for what the schema does not have."""
    schema = ROOT / "schemas/perfetto.proto"

    def of_text(text):
        text = f"packet {{ {'' if 'sequence_id' in text else 'sequence_id: 1'} {text} }}"
        words = ("--encode=traceconv.pftrace.Trace", "-I", schema.parent, schema)
        return run_program("protoc", *words, stdin=text.encode()).stdout

    path.write_bytes(b"".join(field(1, p + field(10, 9)) if isinstance(p, bytes) else of_text(p) for p in packets))
    return path


def ftrace(cpu, *events):
    """An event is its time in microseconds, its thread and the rest."""
    listed = " ".join(f"events {{ timestamp: {us * 1000} tid: {tid} {rest} }}" for us, tid, rest in events)
    return f"ftrace_events {{ cpu: {cpu} {listed} }}"


def mark(text):
    return f'print {{ text: "{text}\\n" }}'


def switch(prev, state, next):
    names = f'prev_name: "t{prev}" next_name: "t{next}"'
    return f"sched_switch {{ prev_tid: {prev} prev_state: {state} next_tid: {next} {names} }}"


def log(us, pid, text):
    return field(39, field(1, message(0, pid, pid, 0, us * 1000, b"tag", 4, text)))


def gpu_counter(us, value, descriptor=b""):
    return field(8, us * 1000) + field(52, descriptor + field(2, message(7, value)))


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    """Thread 11 of `shop` calls `server`. `swordfish` has nothing to do with either."""
    return encode(
        tmp_path_factory.mktemp("copy") / "system.pftrace",
        "clock_snapshot { clocks { clock_id: 6 timestamp: 1 } clocks { clock_id: 1 timestamp: 1 } }",
        """process_tree { processes { pid: 10 command_line: "shop" } threads { tid: 11 pid: 10 }
            processes { pid: 20 command_line: ["server", "--key=swordfish"] }
            processes { pid: 30 command_line: "swordfish" } }""",
        field(47, field(1, message(b"org.swordfish", 10030))),
        gpu_counter(150, 5, field(1, field(1, message(7, b"Shaders busy")))),
        # The thread moves between CPUs, so its markers are not in order.
        ftrace(1, (110, 0, switch(0, 0, 30)), (120, 30, mark("B|30|swordfish")), (200, 30, switch(30, 2, 11)),
               (210, 11, mark("E|10")), (220, 11, mark("B|10|inner")),
               (300, 11, "binder_transaction { id: 1 to_pid: 20 }"), (310, 11, switch(11, 1, 0)),
               (820, 0, switch(0, 0, 11)), (830, 11, "binder_received { id: 2 }"), (840, 11, mark("E|10")),
               (850, 11, mark("E|10")), (900, 11, switch(11, 1, 0))),
        ftrace(0, (100, 0, switch(0, 0, 11)), (130, 11, mark("B|10|outer")), (140, 11, mark("B|10|over")),
               (145, 11, "cpu_frequency { cpu: 0 state: 1000 }"), (150, 11, "cpu_frequency { cpu: 0 state: 2000 }"),
               (160, 11, switch(11, 0, 20)), (320, 20, "binder_received { id: 1 }"),
               (330, 20, mark("B|20|swordfish")), (500, 20, mark("E|20")), (550, 20, "sched_waking { tid: 30 }"),
               (800, 20, "binder_transaction { id: 2 to_pid: 10 to_tid: 11 is_reply: 1 }"),
               (810, 20, switch(20, 1, 0))),
        log(200, 10, b"early"), log(450, 10, b"paid"), log(460, 30, b"swordfish"),
        gpu_counter(450, 6), gpu_counter(700, 8),
        field(8, 100_000) + field(900, b"swordfish"),
    )  # fmt: skip


@pytest.mark.parametrize("trace", TRACES)
def test_a_whole_copy_is_the_same_trace_with_the_same_report(trace, tmp_path):
    report = convert(trace, tmp_path / "out.pftrace", "--allow-empty").report
    assert (tmp_path / "out.pftrace").read_bytes() == unpacked(trace)
    read = info(trace)
    for key in ("start_ns", "end_ns", "filtered", "frames"):
        assert report[key] == read[key], key
    # The reader skips these if their other half is missing.
    for kind in ("kmem:rss_stat", "binder:binder_transaction_received"):
        assert report["by_type"].pop(kind, 0) >= read["by_type"].pop(kind, 0)
    assert report["by_type"] == read["by_type"]


@pytest.mark.parametrize("trace", TRACES)
def test_a_window_has_the_rows_of_the_original(trace, tmp_path):
    first, last = span_of(trace)
    start, end = (last - first) * 4 // 10, (last - first) * 8 // 10 + 1
    window = ("--start", f"{start}ns", "--end", f"{end}ns", "--allow-empty")
    result = convert(trace, tmp_path / "out.pftrace", *window)
    assert "copy.flattened" not in result.losses
    assert_same_rows(trace, [tmp_path / "out.pftrace"], [(first + start, first + end)])
    decoded = convert(trace, tmp_path / "out.tcir", *window).report
    assert result.report["filtered"] == pytest.approx(decoded["filtered"], rel=0.01)


@pytest.mark.parametrize("trace", TRACES)
def test_each_part_has_the_rows_of_its_time(trace, tmp_path):
    first, last = span_of(trace)
    every = (last - first) // 2 + 1
    result = convert(trace, tmp_path / "p.pftrace", "--split-every", f"{every}ns")
    assert "copy.flattened" not in result.losses and result.report["filtered"] == 0
    parts = sorted(tmp_path.glob("p.*.pftrace"))
    assert_same_rows(trace, parts, [(first, first + every), (first + every, last + 1)][: 2 if last > first else 1])


def test_a_window_starts_with_what_was_going_on(system, tmp_path):
    out = tmp_path / "out.pftrace"
    result = convert(system, out, "--start", "@400us", "--end", "@600us")
    assert result.losses == {"perfetto.copied_whole": 1}
    assert_same_rows(system, [out], [(400_000, 600_000)])
    slices, states, counters, logs, bounds = ask(
        out,
        """select tid, s.name, depth, (dur + 500) / 1000 as us from slice s join thread_track t on t.id = track_id
           join thread using (utid) order by tid, depth""",
        """select tid, state, (dur + 500) / 1000 as us from thread_state join thread using (utid)
           where ts < 400000 and (dur < 0 or ts + dur > 400000) and tid != 0 order by tid""",
        "select name, count(*) as n from counter join counter_track t on t.id = track_id group by 1 order by 1",
        "select msg from android_logs",
        "select start_ts, end_ts from trace_bounds",
    )
    assert [tuple(row.values()) for row in slices] == [
        (11, "outer", 0, 200),
        (11, "inner", 1, 200),
        (11, "binder transaction", 2, 200),
        (20, "binder reply", 0, 200),
        (20, "swordfish", 1, 100),
        (30, "swordfish", 0, 0),  # It never ends.
    ]
    assert [tuple(row.values()) for row in states] == [(11, "S", 0), (20, "Running", 200), (30, "D", 150)]
    assert counters == [{"name": "Shaders busy", "n": 3}, {"name": "cpufreq", "n": 1}]
    assert [row["msg"] for row in logs] == ["paid", "swordfish"]
    assert bounds == [{"start_ts": pytest.approx(400_000, abs=20), "end_ts": pytest.approx(600_000, abs=20)}]


def test_complete_slices_are_clipped(tmp_path):
    def complete(name, us, length):
        legacy = f"legacy {{ phase: 88 duration_us: {length} }}"
        return f'timestamp: {us * 1000} track_event {{ track_uuid: 1 name: "{name}" {legacy} }}'

    thread = "track_descriptor { uuid: 1 thread { pid: 1 tid: 1 } }"
    slices = complete("all", 1, 900), complete("gone", 2, 3), complete("a", 10, 110), complete("b", 150, 100)
    convert(
        encode(tmp_path / "in.pftrace", thread, *slices), tmp_path / "out.pftrace", "--start=@100us", "--end=@200us"
    )
    (rows,) = ask(tmp_path / "out.pftrace", "select name, depth, (dur + 500) / 1000 as us from slice order by ts")
    assert [tuple(row.values()) for row in rows] == [("all", 0, 100), ("a", 1, 20), ("b", 1, 50)]


def test_a_process_keeps_the_scheduling_and_the_other_side_of_its_calls(system, tmp_path):
    out = tmp_path / "out.pftrace"
    assert convert(system, out, "--process", "shop").losses == {"perfetto.owner_unknown": 1}
    assert b"swordfish" not in out.read_bytes()
    queries = (
        "select ts, dur, cpu, tid, end_state from sched join thread using (utid) order by ts",
        """include perfetto module android.binder;
           select client_process, server_process, client_dur, server_dur from android_binder_txns""",
        "select ts, dur, name from slice where name != 'swordfish' order by ts",
        "select msg from android_logs where msg != 'swordfish'",
    )
    found, wanted = ask(out, *queries), ask(system, *queries)
    wanted[1][0]["server_process"] = found[1][0]["server_process"]
    assert found == wanted and found[1][0]["server_process"] == "server"


def test_processes_that_share_a_sequence_leave_none_of_their_names(tmp_path):
    def texts(table):
        return f'{table} {{ iid: 1 text: "shop" }} {table} {{ iid: 2 text: "swordfish" }}'

    def stack(n):
        return f"""mappings {{ iid: {n} path_iids: {n} }} frames {{ iid: {n} function_iid: {n} mapping_iid: {n} }}
            callstacks {{ iid: {n} frame_iids: {n} }}"""

    def of_process(n, name):
        return (
            f'track_descriptor {{ uuid: {n} process {{ pid: {n} name: "{name}" }} }}',
            f'track_descriptor {{ uuid: {n}0 parent_uuid: {n} name: "{name}" }}',
            f"""timestamp: {n} sequence_flags: 2 track_event {{ type: INSTANT track_uuid: {n}0 name_iid: {n}
                annotations {{ name_iid: {n} string_iid: {n} }} }}""",
            f"""timestamp: 5 perf_sample {{ cpu: 0 pid: {n} tid: {n} callstack_iid: {n}
                timebase_count: {280 - 30 * n} }}""",
        )

    tables = ("event_names", "annotation_names", "annotation_strings", "function_names", "mapping_paths")
    state = f"sequence_flags: 1 interned_data {{ {' '.join(map(texts, tables))} {stack(1)} {stack(2)} }}"
    source = encode(tmp_path / "in.pftrace", state, *of_process(2, "swordfish"), *of_process(1, "shop"))
    out = tmp_path / "out.pftrace"
    result = convert(source, out, "--pid", "1")
    assert (result.losses, result.report["events"], result.report["filtered"]) == ({}, 4, 2)
    assert b"swordfish" not in out.read_bytes()
    (rows,) = ask(
        out, "select name, key, display_value from slice join args using (arg_set_id) where key glob 'debug*'"
    )
    assert rows == [{"name": "shop", "key": "debug.shop", "display_value": "shop"}]
    folded = run(out, "-o", "-", "--to", "folded", "--weight", "period").text
    assert parse_folded(folded) == {"shop;shop": 30}


def test_a_tid_that_two_processes_had_is_not_copied(tmp_path):
    trees = (f"process_tree {{ threads {{ tid: 5 pid: {pid} }} }}" for pid in (1, 2))
    source = encode(tmp_path / "in.pftrace", *trees, ftrace(0, (1, 1, mark("B|1|a")), (2, 5, mark("B|2|b"))))
    assert "copy.flattened" in convert(source, tmp_path / "out.pftrace", "--pid", "1").losses


def test_an_app_keeps_its_startup(tmp_path):
    source, out = corpus(f"perfetto/{ANDROID}"), tmp_path / "out.pftrace"
    app = "androidx.benchmark.integration.macrobenchmark.target"
    assert "copy.flattened" not in convert(source, out, "--process", app).losses
    queries = (
        "select count(*), sum(dur) from sched",
        f"""include perfetto module android.binder;
            select count(*), sum(client_dur), sum(server_dur) from android_binder_txns
            where client_process = '{app}'""",
        f"""select count(*), sum(dur) from actual_frame_timeline_slice join process using (upid)
            where process.name = '{app}'""",
        f"select uid from package_list where package_name = '{app}'",
    )
    found = ask(out, *queries)
    assert found == ask(source, *queries) and all(all(rows[0].values()) for rows in found)
    assert b"com.android.chrome" in unpacked(source) and b"com.android.chrome" not in out.read_bytes()


@pytest.mark.parametrize(
    "options",
    ["--redact", "--no-args", "--no-stacks", "--rebase", "--exclude x", "--min-duration 1ns", "--tid 11", "--reencode",
     "--name-by x", "--during outer", "--event slices", "--offset 0=1ns", "--weight count", "-o other.json"],
)  # fmt: skip
def test_other_options_decode_the_events_and_say_so(system, tmp_path, options):
    result = convert(system, tmp_path / "out.pftrace", *options.split(), cwd=tmp_path)
    assert {"copy.flattened", "perfetto.unknown_payload"} <= result.losses.keys()


@pytest.mark.parametrize("extension", ["pftrace", "pftrace.zst"])
def test_parts_keep_to_their_size_and_replace_older_ones(tmp_path, extension):
    limit = 400_000 if extension == "pftrace" else 100_000
    (old := tmp_path / f"p.0099.{extension}").write_bytes(b"")
    result = convert(CHROMIUM, tmp_path / f"p.{extension}", "--split-size", limit)
    parts = sorted(tmp_path.glob("p.*"))
    assert "copy.flattened" not in result.losses and not old.exists() and result.report["filtered"] == 0
    assert len(parts) > 1 and max(part.stat().st_size for part in parts) <= limit
    assert 1 <= sum(info(part)["events"] for part in parts) / result.report["events"] < 1.2


def test_a_large_trace_gives_the_same_bytes_from_a_pipe_and_on_any_threads(tmp_path):
    source = tmp_path / "in.pftrace"
    source.write_bytes(run_program(sys.executable, ROOT / "bench/make_system_trace.py", 10).stdout)
    window = ("--start", "700ms", "--end", "720ms")
    convert(source, tmp_path / "out.pftrace", *window, "--threads", "1")
    piped = run("-", "-o", "-", "--to", "perfetto", *window, "--threads", "4", stdin=source.read_bytes()).stdout
    assert piped == (tmp_path / "out.pftrace").read_bytes()

    def lengths(path):
        events = json.loads(run(path, "-o", "-", "--to", "json", *window[: 4 * (path == source)]).stdout)["traceEvents"]
        return Counter((e["tid"], e["name"], round(e["dur"])) for e in events if "step" in e["name"])

    wanted = lengths(source)
    assert wanted.total() > 1000
    assert lengths(tmp_path / "out.pftrace") == wanted


def test_packets_may_be_compressed(tmp_path):
    convert(CHROMIUM, tmp_path / "out.pftrace", "--compress-packets")
    assert (tmp_path / "out.pftrace").stat().st_size < len(unpacked(CHROMIUM)) / 2
    tables = [f"select count(*) from {table}" for table in ("slice", "args", "flow", "counter")]
    assert ask(tmp_path / "out.pftrace", *tables) == ask(CHROMIUM, *tables)


@pytest.mark.parametrize("options", [(), ("--start", "1us"), ("--pid", "10")])
def test_damage_is_left_out_with_exit_3(system, tmp_path, options):
    bad = field(1, field(1, b"\x12\x7f") + field(10, 1))
    (tmp_path / "in.pftrace").write_bytes(system.read_bytes() + bad + system.read_bytes()[:9])
    result = convert(tmp_path / "in.pftrace", tmp_path / "out.pftrace", *options, code=3)
    assert (result.losses["perfetto.bad_packet"], result.losses["perfetto.cut_short"]) == (1, 1)
    convert(system, tmp_path / "whole.pftrace", *options)
    assert (tmp_path / "out.pftrace").read_bytes() == (tmp_path / "whole.pftrace").read_bytes()
    convert(tmp_path / "in.pftrace", tmp_path / "strict.pftrace", *options, "--strict", code=1)
    assert not (tmp_path / "strict.pftrace").exists()


def test_an_empty_window_fails_as_in_any_conversion(system, tmp_path):
    assert "after the last event" in convert(system, tmp_path / "out.pftrace", "--start", "9s", code=1).stderr
    assert list(tmp_path.iterdir()) == []


def test_several_machines_are_copied_only_whole(tmp_path):
    source, out = TESTDATA / "faults/defaults/two-machines.pftrace", tmp_path / "out.pftrace"
    report, read = convert(source, out).report, info(source)
    assert out.read_bytes() == source.read_bytes()
    assert [report[key] for key in ("by_type", "start_ns")] == [read["by_type"], read["start_ns"]]
    assert "copy.flattened" in convert(source, out, "--start", "1ns").losses


def test_a_batch_copies(system, tmp_path):
    run("batch", system.parent, "--out-dir", tmp_path, "--to", "perfetto")
    assert [path.read_bytes() for path in tmp_path.glob("*.pftrace")] == [system.read_bytes()]


def test_counters_of_a_driver_with_the_older_name_field_each_have_their_value_at_a_cut(tmp_path):
    def counter(time, name, value):
        return made_protobuf.message(
            2, made_protobuf.message(1, time, 2, 10, 348, made_protobuf.message(1, 10, 2, name, 5, ord("C"), 6, value))
        )

    points = counter(1000, "load", 3) + counter(2000, "heat", 7) + counter(9000, "load", 4)
    source = encode(tmp_path / "in.pftrace", made_protobuf.message(1, made_protobuf.message(1, 0) + points))
    assert "copy.flattened" not in convert(source, tmp_path / "out.pftrace", "--start", "@5us").losses
    events = json.loads(run(tmp_path / "out.pftrace", "-o", "-", "--to", "json").stdout)["traceEvents"]
    shown = sorted((e["name"], *e["args"].values()) for e in events if e["ph"] == "C")
    assert shown == [("heat", 7), ("load", 3), ("load", 4)]
