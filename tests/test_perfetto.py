"""Perfetto traces that protoc encodes from text, and small traces written as Perfetto."""

import json

import pytest

from harness import ROOT, TESTDATA, convert, parse_folded, peak_memory_bytes, run, run_program
from oracles import perfetto_queries, perfetto_slices, perfetto_sql, perfetto_summary, pprof_traces

CHROMIUM = TESTDATA / "perfetto/rec-chromium-156.pftrace.gz"
THREAD = 'track_descriptor { uuid: 1 thread { pid: 10 tid: 11 name: "main" } }'
STACKS = """sequence_flags: 1 interned_data {
    mapping_paths { iid: 1 text: "lib" } mapping_paths { iid: 2 text: "app.so" } build_ids { iid: 1 text: "id" }
    mappings { iid: 1 build_id_iid: 1 path_iids: [1, 2] start: 4096 end: 8192 }
    function_names { iid: 1 text: "main" }
    frames { iid: 1 function_iid: 1 mapping_iid: 1 rel_pc: 16 } frames { iid: 2 mapping_iid: 1 rel_pc: 32 }
    callstacks { iid: 1 frame_iids: [1, 2] } }"""


def protoc(action, data):
    schema = ROOT / "schemas/perfetto.proto"
    return run_program("protoc", f"--{action}=traceconv.pftrace.Trace", "-I", schema.parent, schema, stdin=data).stdout


@pytest.fixture
def trace(tmp_path):
    """Encodes packets, each given as text, on one sequence."""

    def encode(*packets):
        path = tmp_path / "in.pftrace"
        path.write_bytes(protoc("encode", "".join(f"packet {{ sequence_id: 1 {p} }}" for p in packets).encode()))
        return path

    return encode


@pytest.fixture
def from_json(tmp_path):
    """Writes JSON events as Perfetto, and returns the file and the report's losses."""

    def write(*events):
        (tmp_path / "in.json").write_text(json.dumps([{"pid": 1, "tid": 2} | event for event in events]))
        return tmp_path / "out.pftrace", convert(tmp_path / "in.json", tmp_path / "out.pftrace").losses

    return write


def json_events(path):
    events = json.loads(run(path, "-o", "-", "--to", "json").stdout)["traceEvents"]
    return [event for event in events if event["ph"] != "M"]


def ftrace(cpu, *events):
    return f"ftrace_events {{ cpu: {cpu} {' '.join(f'events {{ {event} }}' for event in events)} }}"


def test_annotations_keep_their_types_through_perfetto_output(trace, tmp_path):
    source = trace(
        THREAD,
        r"""timestamp: 1000 track_event { type: INSTANT track_uuid: 1 name: "e"
            annotations { name: "int" int_value: -5 } annotations { name: "text" string_value: "a\377" }
            annotations { name: "dict" entries { name: "list" items { bool_value: true } items { double_value: 0.5 } } }
            annotations { name: "old" nested_value { type: OBJECT keys: "k" entries { int_value: 7 } } }
            annotations { name: "json" json_value: "{\"a\": [null, {}, []]}" } }""",
    )
    args = {"int": -5, "text": "a\ufffd", "dict": {"list": [True, 0.5]}, "old": {"k": 7}, "json": {"a": [None, {}, []]}}
    assert json_events(source)[0]["args"] == args
    convert(source, tmp_path / "out.pftrace", "--reencode")
    assert json_events(tmp_path / "out.pftrace")[0]["args"] == args
    rows = perfetto_sql(tmp_path / "out.pftrace", "select key, value_type from args where key like 'debug.dict%'")
    assert {row["key"]: row["value_type"] for row in rows} == {
        "debug.dict.list[0]": "bool",
        "debug.dict.list[1]": "real",
    }


def test_typed_arguments_use_a_schema_that_comes_later():
    query = "select display_value as value from args where key = 'should_swap_browsing_instances_result.result'"
    wanted = {row["value"] for row in perfetto_sql(CHROMIUM, query)}
    args = [event.get("args", {}).get("should_swap_browsing_instances_result") for event in json_events(CHROMIUM)]
    assert {arg["result"] for arg in args if arg} == wanted != set()


def test_a_descriptor_may_follow_its_events(trace):
    events = json_events(
        trace(
            'timestamp: 1000 track_event { type: BEGIN track_uuid: 1 name: "early" }',
            THREAD,
            "timestamp: 3000 track_event { type: END track_uuid: 1 }",
        )
    )
    assert [(e["name"], e["pid"], e["tid"], e["dur"]) for e in events] == [("early", 10, 11, 2)]


def test_symbols_may_come_last_and_weights_are_differences(trace):
    source = trace(
        STACKS + " defaults { perf_sample { timebase { counter: 10 } } }",
        "timestamp: 1 perf_sample { cpu: 0 pid: 1 tid: 1 callstack_iid: 1 timebase_count: 100 }",
        "timestamp: 2 perf_sample { cpu: 1 pid: 1 tid: 1 callstack_iid: 1 timebase_count: 7 }",
        "timestamp: 3 perf_sample { cpu: 0 pid: 1 tid: 1 skip_reason: 1 timebase_count: 1100 }",
        "timestamp: 4 perf_sample { cpu: 0 pid: 1 tid: 1 callstack_iid: 1 timebase_count: 1130 }",
        """module_symbols { path: "/lib/app.so" build_id: "id"
            addresses { rel_pc: 32 lines { function: "inlined" } lines { function: "work" } } }""",
    )
    folded = parse_folded(run(source, "-o", "-", "--to", "folded", "--weight", "period").text)
    assert folded == {"pid 1;main;work;inlined": 137}


def test_mangled_names_become_readable(trace):
    source = trace(
        STACKS,
        "timestamp: 1 perf_sample { cpu: 0 pid: 1 tid: 1 callstack_iid: 1 }",
        """module_symbols { path: "/lib/app.so" build_id: "id"
            addresses { rel_pc: 32 lines { function: "_ZN3art6Thread4ParkEbl" } } }""",
    )
    assert parse_folded(run(source, "-o", "-", "--to", "folded").text) == {"pid 1;main;art::Thread::Park": 1}


def test_heap_dumps_are_running_totals(tmp_path):
    convert(TESTDATA / "perfetto/made-heap-profile.pftrace", tmp_path / "out.pprof")
    columns = {"alloc_space": (8192, 3000), "alloc_objects": (8, 3), "inuse_space": (0, 2000), "inuse_objects": (0, 2)}
    for column, values in columns.items():
        stacks = pprof_traces(tmp_path / "out.pprof", f"-sample_index={column}", "-unit=B")
        assert (stacks.get("main;parse", 0), stacks["main;render"]) == values, column


def test_ftrace_slices_match_the_trace_processor(trace, tmp_path):
    source = trace(
        ftrace(  # The receiver's CPU comes first in the file.
            1,
            "timestamp: 20 tid: 21 binder_received { id: 1 }",
            "timestamp: 30 tid: 21 binder_transaction { id: 2 is_reply: 1 to_tid: 11 }",
            'timestamp: 31 tid: 21 irq_entry { number: 4 name: "eth0" }',
            "timestamp: 33 tid: 21 irq_exit { number: 4 }",
        ),
        ftrace(
            0,
            r'timestamp: 5 tid: 11 print { text: "B|10|call\n" }',
            "timestamp: 10 tid: 11 binder_transaction { id: 1 to_pid: 20 }",
            "timestamp: 40 tid: 11 binder_received { id: 2 }",
            r'timestamp: 45 tid: 11 print { text: "E|10\n" }',
        ),
        "process_tree { threads { tid: 21 pid: 20 } threads { tid: 11 pid: 10 } }",
    )
    convert(source, tmp_path / "out.pftrace", "--reencode")
    assert len(perfetto_slices(source)) == 4
    assert perfetto_slices(tmp_path / "out.pftrace") == perfetto_slices(source)


def test_a_generic_event_keeps_its_fields(trace):
    fields = 'fields { name: "who" string_value: "me" } fields { name: "n" int_value: -2 }'
    [event] = json_events(trace(ftrace(0, f'timestamp: 5 tid: 1 generic {{ name: "probe" {fields} }}')))
    assert (event["name"], event["args"]["who"], event["args"]["n"]) == ("probe", "me", -2)


def test_a_cut_file_keeps_its_whole_packets(tmp_path):
    whole = TESTDATA / "perfetto/made-legacy-events.pftrace"
    (tmp_path / "cut.pftrace").write_bytes(whole.read_bytes()[:-3])
    result = convert(tmp_path / "cut.pftrace", tmp_path / "out.json", code=3)
    assert (result.report["events"], result.losses["perfetto.cut_short"]) == (5, 1)


@pytest.mark.full
def test_reads_past_4_gib_in_little_memory(tmp_path):
    path = tmp_path / "large.pftrace"
    with path.open("wb") as file:
        for _ in range(2100):  # Sync markers of 2 MiB, which are holes on disk.
            file.write(b"\x0a\x86\x80\x80\x01\xa2\x02\x80\x80\x80\x01")
            file.seek(2 << 20, 1)
        file.write((TESTDATA / "perfetto/made-legacy-events.pftrace").read_bytes())
    assert peak_memory_bytes(path, "-o", tmp_path / "out.json") < 64 << 20
    assert len(perfetto_slices(tmp_path / "out.json")) == 4


def test_slices_that_tie_or_overlap_keep_their_times(from_json):
    spans = {
        "child": (0, 5),
        "parent": (0, 10),
        "next": (10, 2.5),
        "across": (11, 5),
        "empty": (10, 0),
        "last": (12.5, 1),
    }
    output, _ = from_json(*({"ph": "X", "name": name, "ts": ts, "dur": dur} for name, (ts, dur) in spans.items()))
    found = {
        row["name"]: (row["start_ns"] / 1000, row["dur_ns"] / 1000)
        for row in perfetto_slices(output)
        if row["tid"] == 2
    }
    assert found == spans


def test_async_slices_flows_and_counters_below_time_zero(from_json):
    output, losses = from_json(
        {"ph": "X", "name": "send", "ts": -10, "dur": 5},
        {"ph": "s", "name": "message", "cat": "c", "id": 1, "ts": -8},
        {"ph": "f", "name": "message", "cat": "c", "id": 1, "ts": 0, "tid": 3},
        {"ph": "X", "name": "receive", "ts": 1, "dur": 5, "tid": 3},
        *(
            {"ph": ph, "name": "op", "cat": "c", "id": id, "ts": ts}
            for ph, id, ts in zip("bbee", "1212", (0, 1, 3, 7), strict=True)
        ),
        {"ph": "C", "name": "heap", "ts": 2, "args": {"used": 1.5}},
    )
    assert losses["perfetto.shifted"] == 1
    assert perfetto_queries(
        output,
        "select a.name||'>'||b.name as f from flow join slice a on a.id = slice_out join slice b on b.id = slice_in",
        "select ts, dur from slice where name = 'op'",
        "select name, value from counter join counter_track t on t.id = track_id",
    ) == [
        [{"f": "send>receive"}],
        [{"ts": 10000, "dur": 3000}, {"ts": 11000, "dur": 6000}],
        [{"name": "heap used", "value": 1.5}],
    ]


def test_a_flow_id_may_be_used_again(from_json):
    points = ({"ph": ph, "name": "m", "cat": "c", "id": 1, "ts": ts, "bp": "e"} for ts, ph in enumerate("ssf", 1))
    output, _ = from_json(*({"ph": "X", "name": "s", "ts": ts, "dur": 0.5} for ts in (1, 2, 3)), *points)
    flows, summary = perfetto_queries(output, "select ts from flow join slice s on s.id = slice_out", "--summary")
    assert (flows, summary["problems"]) == ([{"ts": 2000}], {})


@pytest.mark.parametrize("recording", ["switch-events.data", "tracepoints.data"])
def test_perf_switches_fill_the_scheduling_table(recording, tmp_path):
    convert(TESTDATA / "perf" / recording, tmp_path / "out.pftrace")
    summary = perfetto_summary(tmp_path / "out.pftrace")
    assert summary["problems"] == {}
    assert summary["sched_slices"] > 0


def test_a_profile_gets_an_invented_timeline(tmp_path):
    (tmp_path / "in.folded").write_text("main;a 3\nmain;b 4\n")
    assert convert(tmp_path / "in.folded", tmp_path / "out.pftrace").losses == {"perfetto.invented_timeline": 2}
    assert {s["name"]: s["dur_ns"] for s in perfetto_slices(tmp_path / "out.pftrace")} == {
        "main": 7000,
        "a": 3000,
        "b": 4000,
    }


def test_compressed_packets_load_alike(tmp_path):
    plain, small = tmp_path / "plain.pftrace", tmp_path / "small.pftrace"
    convert(CHROMIUM, plain, "--reencode")
    convert(CHROMIUM, small, "--reencode", "--compress-packets")
    assert small.stat().st_size < plain.stat().st_size / 2
    assert perfetto_summary(small) == perfetto_summary(plain)


def test_output_is_the_same_for_any_threads_budget_and_source():
    options = ("-o", "-", "--to", "perfetto", "--reencode")
    first = run(CHROMIUM, *options, "--threads", 1).stdout
    assert run("-", *options, "--threads", 8, "--memory", "32M", stdin=CHROMIUM.read_bytes()).stdout == first
    assert protoc("decode", first).count(b"\n  sequence_flags: 1\n") > 1


def test_legacy_metadata_is_applied_or_is_a_loss(trace, tmp_path):
    def metadata(name, key, value):
        return f"""timestamp: 1 track_event {{ track_uuid: 1 name: "{name}" legacy {{ phase: 77 }}
                   annotations {{ name: "{key}" {value} }} }}"""

    source = trace(
        THREAD,
        metadata("process_labels", "labels", 'string_value: "Inbox"'),
        metadata("process_sort_index", "sort_index", "int_value: -3"),
        metadata("thread_sort_index", "sort_index", "int_value: 4"),
        metadata("num_cpus", "number", "int_value: 8"),
        'timestamp: 5 track_event { type: INSTANT track_uuid: 1 name: "e" }',
    )
    assert convert(source, tmp_path / "out.json").losses == {"perfetto.unknown_event": 1}
    shown = {
        event["name"]: event.get("args") for event in json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    }
    assert shown["process_labels"] == {"labels": "Inbox"}
    assert (shown["process_sort_index"], shown["thread_sort_index"]) == ({"sort_index": -3}, {"sort_index": 4})
