"""What the trace processor shows of a Perfetto trace must be there again after a way through the IR."""

import pytest

from harness import convert, corpus, run
from made_protobuf import message
from oracles import perfetto_queries, perfetto_sql
from test_machines import encode, through_ir
from test_perfetto import CHROMIUM, ftrace, json_events, protoc

COUNTERS = "select name, ts, value from counter join counter_track t on t.id = track_id order by 1, 2"
SCHEDULING = (
    "select ts, dur, cpu, tid, end_state, priority from sched join thread using (utid) order by 1, 3, 2",
    """select s.ts, s.dur, t.tid, state, w.tid as waker from thread_state s join thread t using (utid)
       left join thread w on w.utid = waker_utid order by 1, 3, 2, 4""",
)


def same_rows(source, tmp_path, *queries, engine="v55"):
    """The rows of each query, which must be the same for the source and for our output."""
    wanted = perfetto_queries(source, *queries, engine=engine)
    assert perfetto_queries(through_ir(source, tmp_path), *queries, engine=engine) == wanted
    assert all(wanted)
    return wanted


def test_ftrace_events_are_decoded_by_the_schema_in_their_bundle(tmp_path):
    fields = [("path", 9), ("delta", 3), ("size", 4)]
    schema = message(1, "cache_fill")
    schema += b"".join(message(2, message(1, name, 3, i + 1, 5, kind)) for i, (name, kind) in enumerate(fields))
    event = message(1, 5000, 2, 42, 65536, message(1, "/a", 2, 2**64 - 3, 3, 2**40))
    bundle = message(1, 0, 2, event, 11, message(1, 65536, 2, schema, 3, "shop"))
    source = tmp_path / "in.pftrace"
    source.write_bytes(message(1, message(1, bundle, 10, 1)))
    rows = perfetto_sql(
        source, "select key, display_value from ftrace_event join args using (arg_set_id)", engine="v55"
    )
    (found,) = json_events(source)
    assert {key: str(value) for key, value in found["args"].items()} == dict(tuple(row.values()) for row in rows)
    assert (found["name"], found["tid"], found["args"]["delta"]) == ("cache_fill", 42, -3)
    assert convert(source, tmp_path / "out.json", "--strict", "--event", "shop:cache_fill").report["events"] == 1


def test_the_newer_system_statistics(tmp_path):
    def stats(n):
        return f"""timestamp: {n}000 sys_stats {{
            free_blocks {{ node: "0" zone: "DMA" counts: [{n}, 7] }} pressure_ns {{ key: 5 value: {n}00 }}
            disks {{ name: "sda" read_sectors: {n * 4096} read_ms: {n * 500} write_sectors: {n * n} flushes: {n} }}
            thermal_zones {{ type: "soc" celsius: 4{n} }} idle_times {{ cpu: 1 states_us {{ name: "C1" value: {n} }} }}
            slabs {{ name: "dentry" pages_each: 2 count: {n} }} }}"""

    source = encode(tmp_path / "in.pftrace", "system_info { page_size: 16384 }", stats(1), stats(3))
    (rows,) = same_rows(source, tmp_path, COUNTERS)
    assert {"name": "diskstat.[sda].read_throughput", "ts": 3000, "value": 4} in rows
    assert {"name": "mem.buddyinfo[0][DMA][32 kB]", "ts": 1000, "value": 7} in rows


@pytest.mark.parametrize("interned", [False, True])
def test_a_gpu_counters_value_is_of_the_time_before_it(tmp_path, interned):
    description = 'description { counters { id: 4 name: "Busy" units: 37 } counters { id: 5 name: "Reads" } }'
    first = f"interned_data {{ gpu_counters {{ iid: 1 {description} }} }}" if interned else ""
    source = encode(
        tmp_path / "in.pftrace",
        f"sequence_id: 1 sequence_flags: 1 timestamp: 500 {first}"
        + ("" if interned else f"gpu_counters {{ {description} }}"),
        *(
            f"""sequence_id: 1 timestamp: {n}000 gpu_counters {{ {"description_iid: 1" * interned}
                samples {{ id: 4 double_value: {n}.5 }} samples {{ id: 5 int_value: {n} }} }}"""
            for n in (1, 2, 3)
        ),
    )
    (rows,) = same_rows(source, tmp_path, COUNTERS)
    assert [row["value"] for row in rows if row["name"] == "Busy"] == [2.5, 3.5, 0]


def test_the_newer_jank_bits(tmp_path):
    packets = []
    for bit in range(11, 16):
        frame = f"actual_display {{ cookie: {bit} token: {bit} pid: 5 jank: {1 << bit} }}"
        packets += [f"timestamp: {bit}000 frame_timeline {{ {frame} }}"]
        packets += [f"timestamp: {bit}500 frame_timeline {{ end {{ cookie: {bit} }} }}"]
    source = encode(tmp_path / "in.pftrace", *packets)
    rows = perfetto_sql(source, "select jank_type from actual_frame_timeline_slice order by ts", engine="v55")
    found = [event["args"]["jank_type"] for event in json_events(source) if "jank_type" in event.get("args", {})]
    assert found == [row["jank_type"] for row in rows]
    assert len(set(found)) == 5


LOGS = "select ts, prio, tag, trim(msg) msg, tid from android_logs join thread using (utid) order by 1, 4"
OWNERS = """include perfetto module android.process_metadata;
    select pid, process_name, uid, package_name, version_code, debuggable from android_process_metadata
    where pid in (select tid from thread join sched using (utid)) and uid >= 10000 order by 1"""


@pytest.fixture
def phone(tmp_path):
    return encode(
        tmp_path / "in.pftrace",
        "clock_snapshot { clocks { clock_id: 6 timestamp: 1000 } clocks { clock_id: 1 timestamp: 7000001000 } }",
        """timestamp: 1000 process_tree { processes { pid: 10 command_line: "com.shop:sync" uid: 1010050 }
            processes { pid: 20 command_line: "com.bank" uid: 10060 } }""",
        """package_list { packages { name: "com.other" uid: 10050 } packages { name: "com.bank" uid: 10060 }
            packages { name: "com.shop" uid: 10050 version_code: 12 debuggable: true } }""",
        """timestamp: 9000 android_log {
            entries { pid: 10 tid: 11 timestamp: 7000003000 tag: "Cart" priority: 5 message: "empty" }
            entries { pid: 20 tid: 20 timestamp: 7000002000 tag: "am_pss" values { name: "kb" int_value: 5 }
                values { name: "f" float_value: 0.5 } values { name: "s" string_value: "x" } } }""",
        ftrace(0, *(f"timestamp: {n}00 tid: 0 sched_switch {{ prev_tid: {n - 10} next_tid: {n} }}" for n in (10, 20))),
    )


def test_logs_uids_and_packages(phone, tmp_path):
    logs, owners = same_rows(phone, tmp_path, LOGS, OWNERS)
    assert [(row["ts"], row["msg"]) for row in logs] == [(2000, 'kb=5 f=0.500000 s="x"'), (3000, "empty")]
    assert [row["package_name"] for row in owners] == ["com.shop", "com.bank"]
    (cart,) = [event for event in json_events(phone) if event["name"] == "Cart"]
    assert (cart["tid"], cart["args"]["message"]) == (11, "empty")


def test_a_package_goes_with_its_process_and_redaction_takes_messages(phone, tmp_path):
    convert(phone, tmp_path / "shop.tcir", "--pid", "10")
    assert b"com.shop" in (tmp_path / "shop.tcir").read_bytes()
    for package in (b"com.other", b"com.bank"):
        assert package not in (tmp_path / "shop.tcir").read_bytes()
    assert b"empty" not in run(phone, "-o", "-", "--to", "perfetto", "--redact").stdout


def test_the_logs_and_packages_of_real_phones(tmp_path):
    same_rows(corpus("perfetto/android-perf-samples.pftrace"), tmp_path, LOGS)
    same_rows(corpus("perfetto/android-12-startup-compact-sched.pftrace"), tmp_path, OWNERS)


@pytest.mark.parametrize("engine", ["v47", "v55"])
def test_chromes_arguments_keep_their_keys(tmp_path, engine):
    query = """select name, key, display_value, count(*) n from slice join args using (arg_set_id)
        where key glob 'frame_tree_node_info.*' or key glob 'site_instance.*' or key glob 'task.*'
        group by 1, 2, 3 order by 1, 2, 3"""
    same_rows(CHROMIUM, tmp_path, query, engine=engine)
    args = [
        sorted(str(event.get("args")) for event in json_events(path)) for path in (CHROMIUM, tmp_path / "out.pftrace")
    ]
    assert [text for text in args[0] if "site_instance" in text] == [
        text for text in args[1] if "site_instance" in text
    ]


def test_a_task_keeps_where_it_was_posted(tmp_path):
    source = encode(
        tmp_path / "in.pftrace",
        'sequence_id: 1 sequence_flags: 1 interned_data {source_locations {iid: 1 file: "a" function: "F" line: 3 }}',
        'sequence_id: 1 timestamp: 5 track_event { type: INSTANT name: "run" task { posted_from_iid: 1 } }',
    )
    (rows,) = same_rows(source, tmp_path, "select key, display_value from args where key glob 'task.*' order by 1")
    assert len(rows) == 3


@pytest.mark.parametrize("engine", ["v47", "v55"])
def test_compact_scheduling_keeps_the_order_of_equal_times(tmp_path, engine):
    def switch(time, prev, to, priority=120):
        return f"""timestamp: {time} tid: {prev} sched_switch {{ prev_tid: {prev} prev_priority: {priority}
            prev_state: 1 next_tid: {to} next_priority: 120 }}"""

    def waking(time, waker, woken):
        return f"timestamp: {time} tid: {waker} sched_waking {{ tid: {woken} priority: 120 target_cpu: 0 }}"

    events = [switch(10, 0, 1), switch(20, 1, 2), waking(30, 2, 1), switch(30, 2, 1), waking(30, 1, 2)]
    events += [switch(40, 1, 2, priority=99), waking(45, 2, 1), switch(50, 2, 1), waking(55, 7, 2), switch(60, 1, 2)]
    source = encode(tmp_path / "in.pftrace", ftrace(0, *events))
    same_rows(source, tmp_path, *SCHEDULING, engine=engine)
    first = tmp_path / "first.pftrace"
    first.write_bytes((tmp_path / "out.pftrace").read_bytes())
    same_rows(first, tmp_path, *SCHEDULING, engine=engine)
    written = protoc("decode", first.read_bytes())
    # The first and the last, one that shares its time, and one whose thread has changed its priority.
    assert written.count(b"sched_switch {") == 4
    assert written.count(b"waking_deltas") == 1
