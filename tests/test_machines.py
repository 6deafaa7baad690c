"""A Perfetto trace of several machines, and a merge of machines: each has its own CPUs, pids and clocks."""

import zlib

import pytest

from harness import TESTDATA, convert, parse_folded, run
from oracles import perfetto_sql
from test_perfetto import ftrace, json_events, protoc

TWO_MACHINES = TESTDATA / "faults/defaults/two-machines.pftrace"
RUNS = "select name, ts, dur from sched join thread using (utid) where name like '%_app' order by name, ts"


def encode(path, *packets):
    path.write_bytes(protoc("encode", "".join(f"packet {{ {packet} }}" for packet in packets).encode()))
    return path


def runs(path):
    return [tuple(row.values()) for row in perfetto_sql(path, RUNS, engine="v55")]


def run_of(name, start, end):
    return ftrace(
        0,
        f'timestamp: {start} tid: 0 sched_switch {{ prev_tid: 0 next_name: "{name}" next_tid: 300 }}',
        f'timestamp: {end} tid: 300 sched_switch {{ prev_name: "{name}" prev_tid: 300 prev_state: 1 next_tid: 0 }}',
    )


def through_ir(source, tmp_path, *options):
    convert(source, tmp_path / "ir.tcir", *options)
    convert(tmp_path / "ir.tcir", tmp_path / "out.pftrace")
    return tmp_path / "out.pftrace"


def test_each_machine_has_its_own_cpus(tmp_path):
    wanted = [("guest_app", 120_000, 30_000), ("host_app", 100_000, 100_000)]
    assert runs(through_ir(TWO_MACHINES, tmp_path, "--strict")) == runs(TWO_MACHINES) == wanted


def test_json_has_a_row_for_each_machines_cpu():
    begins = [event for event in json_events(TWO_MACHINES) if event["ph"] == "b"]
    rows = {event["name"]: str(event.get("id2", event.get("id"))) for event in begins}
    assert {"CPU 0", "CPU 1", "host_app 300 state", "guest_app 10000300 state"} <= set(rows)
    assert len({rows["CPU 0"], rows["CPU 1"]}) == 2


def test_a_wait_does_not_end_on_another_machine(tmp_path):
    source = encode(
        tmp_path / "in.pftrace",
        run_of("host_app", 1000, 2000),
        "machine_id: 7 " + run_of("guest_app", 3000, 4000),
        run_of("host_app", 9000, 9500),
        "machine_id: 7 " + run_of("guest_app", 6000, 7000),
    )
    folded = parse_folded(run(source, "-o", "-", "--to", "folded", "--weight", "off-cpu").text)
    waits = {stack.split(";")[0]: weight for stack, weight in folded.items()}
    assert waits["host_app"] / waits["guest_app (machine 7)"] == 7000 / 2000


def test_clocks_are_moved_to_the_hosts(tmp_path):
    def snapshot(boottime, monotonic):
        return f"{{ clocks {{ clock_id: 6 timestamp: {boottime} }} clocks {{ clock_id: 3 timestamp: {monotonic} }} }}"

    exchanges = "".join(
        f"exchanges {{ own {snapshot(own, own - 700)} host {snapshot(host, host - 50)} }}"
        for own, host in [(901_000, 1_100), (901_200, 1_300)]
    )
    source = encode(
        tmp_path / "in.pftrace",
        f"sequence_id: 1 clock_snapshot {snapshot(1000, 950)}",
        f"sequence_id: 2 machine_id: 7 clock_sync {{ {exchanges} }}",
        "sequence_id: 1 " + run_of("host_app", 2000, 9000),
        "sequence_id: 2 machine_id: 7 " + run_of("guest_app", 903_000, 904_000),
        'sequence_id: 2 machine_id: 7 track_descriptor { uuid: 1 thread { pid: 5 tid: 5 name: "t" } }',
        "sequence_id: 2 machine_id: 7 timestamp: 905000 clock_id: 3 track_event { type: INSTANT track_uuid: 1 }",
    )
    output = through_ir(source, tmp_path)
    assert runs(output) == runs(source) == [("guest_app", 3000, 1000), ("host_app", 2000, 7000)]
    assert perfetto_sql(output, "select ts from slice", engine="v55") == [{"ts": 5700}]


@pytest.mark.parametrize("compressed", [False, True])
def test_tracks_flows_and_counters_of_equal_numbers_stay_apart(tmp_path, compressed):
    def packets(machine, name, time):
        return [
            f"sequence_id: 1 machine_id: {machine} {packet}"
            for packet in [
                f'timestamp: {time} track_event {{ type: BEGIN track_uuid: 1 name: "{name}_send" flow_ids: 9 }}',
                f"timestamp: {time + 10} track_event {{ type: END track_uuid: 1 }}",
                f'timestamp: {time + 100} track_event {{ type: BEGIN track_uuid: 1 name: "{name}_take" flow_ids: 9 }}',
                f"timestamp: {time + 110} track_event {{ type: END track_uuid: 1 }}",
                f"timestamp: {time} sys_stats {{ forks: {time} }}",
                f'track_descriptor {{ uuid: 1 thread {{ pid: 10 tid: 10 name: "{name}" }} }}',
            ]
        ]

    source = encode(tmp_path / "in.pftrace", *packets(7, "guest", 1005), *packets(0, "host", 1000))
    if compressed:
        escaped = "".join(f"\\{byte:03o}" for byte in zlib.compress(source.read_bytes()))
        encode(source, f'zlib_packets: "{escaped}"')
    output = through_ir(source, tmp_path, "--from", "perfetto", "--strict")

    def rows(query):
        return sorted(tuple(row.values()) for row in perfetto_sql(output, query, engine="v55"))

    flows = "select a.name a, b.name b from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"
    assert rows(flows) == [("guest_send", "guest_take"), ("host_send", "host_take")]
    assert rows("select name, pid from process where pid > 0") == [("guest (machine 7)", 10_000_010), ("host", 10)]
    counters = "select name, value from counter join counter_track t on t.id = track_id"
    assert rows(counters) == [("num_forks", 1000), ("num_forks (machine 7)", 1005)]


def test_damage_is_counted_once(tmp_path):
    (tmp_path / "cut.pftrace").write_bytes(TWO_MACHINES.read_bytes() * 2 + b"\x0a\x20\x40")
    losses = convert(tmp_path / "cut.pftrace", tmp_path / "out.json", code=3).losses
    assert losses["perfetto.cut_short"] == 1


def test_a_merge_keeps_the_scheduling_of_machines_apart(tmp_path):
    host = encode(tmp_path / "host.pftrace", run_of("host_app", 100_000, 200_000))
    guest = encode(tmp_path / "guest.pftrace", run_of("guest_app", 120_000, 150_000))
    run(host, guest, "-o", tmp_path / "out.pftrace")
    assert [(name, length) for name, _, length in runs(tmp_path / "out.pftrace")] == [
        ("guest_app", 30_000),
        ("host_app", 100_000),
    ]
