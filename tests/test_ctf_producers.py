"""What LTTng, perf, barectf, Zephyr and DPDK write, beside babeltrace2's reading and in the viewers."""

import struct
from collections import Counter

import pytest

from babeltrace import binary_and_offset, calls_in, events_in
from ctf_files import converted, packet, tsdl, write_trace
from harness import TESTDATA, convert, corpus, corpus_files, expected, needs_root, run_program
from oracles import perfetto_queries, perfetto_slices, perfetto_sql, pprof_raw


@pytest.mark.parametrize("path", corpus_files("ctf"))
def test_public_traces(path, tmp_path):
    wanted, result = expected(path), convert(path, tmp_path / "out.nettrace", "--no-symbols")
    assert (result.report["events"], result.report["by_type"]) == (wanted["events"], wanted["by_name"])
    if wanted["first_ns"] is not None:
        assert (result.report["start_ns"], result.report["end_ns"]) == (wanted["first_ns"], wanted["last_ns"])
    assert result.losses.get("ctf.recorder_lost", 0) == wanted["discarded_events"]
    assert result.losses.get("ctf.packets_lost", 0) == wanted.get("discarded_packets", 0)


def assert_instants_equal(events, wanted):
    def plain(value):
        return int(value, 16) if isinstance(value, str) and value.startswith("0x") else value

    def key(time_ns, name, fields):
        return time_ns, name, sorted((k, v) for k, v in fields.items() if not k.startswith("context."))

    found = []
    for event in (event for event in events if event["ph"] == "i"):
        fields = {k: plain(v) for k, v in event["args"].items()} | ({"cpu_id": event["cpu"]} if "cpu" in event else {})
        found.append(key(event["ns"], ":".join(filter(None, (event.get("cat"), event["name"]))), fields))
    assert len(found) > 100
    assert sorted(found) == sorted(key(*event) for event in wanted if ":func_" not in event.name)


def test_a_recording_of_lttng_ust_equals_babeltraces_reading(tmp_path):
    if run_program("unshare", "--user", "--map-root-user", "--mount", "--net", "true", code=(0, 1)).code != 0:
        pytest.skip("this user may not make namespaces")
    run_program(TESTDATA / "ctf/record", tmp_path, 300)
    wanted = events_in(tmp_path / "trace")
    events, result = converted(tmp_path / "trace", tmp_path)
    assert result.report["by_type"] == Counter(event.name for event in wanted)
    assert (result.report["by_type"]["shop:order"], result.losses) == (1200, {})
    assert_instants_equal(events, wanted)

    symbols = [line.split() for line in run_program("nm", "--defined-only", tmp_path / "shop").text.splitlines()]
    names = {int(address, 16): name for address, _, name in symbols}
    calls = calls_in(wanted, lambda address: names[binary_and_offset(wanted, address)[1]])
    assert Counter(name for *_, name in calls) == {"main": 1, "counter": 2, "serve": 600, "price": 1200}
    convert(tmp_path / "trace", tmp_path / "out.pftrace")
    shown = [[s["tid"], s["start_ns"], s["dur_ns"], s["name"]] for s in perfetto_slices(tmp_path / "out.pftrace")]
    assert sorted(row for row in shown if row[3] in names.values()) == sorted(calls)


def test_barectf_equals_babeltraces_reading(tmp_path):
    path = TESTDATA / "ctf/rec-barectf.tar"
    events, wanted = converted(path, tmp_path)[0], events_in(path)
    assert [(event["ns"], event["name"]) for event in events] == [event[:2] for event in wanted]
    for event, other in zip(events, wanted):
        assert {
            k: v for k, v in event["args"].items() if isinstance(v, int | str | list)
        }.items() <= other.fields.items()
        assert event["args"].keys() == other.fields.keys()


SCHED = "select ts, cpu, tid, priority from sched join thread using (utid) order by ts, cpu"


@pytest.mark.parametrize("name", ["kernel-2.10-rotated", "kernel-big-endian", "perf"])
def test_switches_are_those_of_babeltrace(name, tmp_path):
    path = corpus(f"ctf/{name}")
    wanted = [
        (time_ns, f.get("cpu_id", f.get("perf_cpu")), f.get("next_tid", f.get("next_pid")), f["next_prio"])
        for time_ns, event, f in events_in(path)
        if event.endswith("sched_switch")
    ]
    convert(path, tmp_path / "out.pftrace")
    base = 0 if name == "perf" else 100
    shown = {(r["ts"], r["cpu"], r["tid"], r["priority"] - base) for r in perfetto_sql(tmp_path / "out.pftrace", SCHED)}
    assert len(wanted) > 500 and shown >= set(wanted)


def test_kernel_events_go_to_the_thread_that_runs(tmp_path):
    metadata = tsdl(
        {
            "lttng_statedump_process_state": "i32 _tid; i32 _pid; string _name;",
            "sched_switch": "i32 _prev_tid; i32 _prev_prio; i64 _prev_state; i32 _next_tid; i32 _next_prio;",
            "sched_waking": "i32 _tid; i32 _prio; i32 _target_cpu;",
            "syscall_entry_read": "u32 _fd;",
            "syscall_exit_read": "i64 _ret;",
            "irq_handler_entry": "i32 _irq; string _name;",
            "irq_handler_exit": "i32 _irq; i32 _ret;",
            "sched_process_fork": "string _child_comm; i32 _child_tid; i32 _child_pid;",
        },
        domain="kernel",
        tracer_name="lttng-modules",
        kernel_release="5.15.0",
    )

    def switch(time, leaving, state, entering):
        return time, 1, struct.pack("<iiqii", leaving, 20, state, entering, 20)

    scheduler = [switch(2000, 11, 1, 20), (3000, 2, struct.pack("<iii", 11, 20, 0)), switch(4000, 20, 0, 11)]
    scheduler += [switch(7000, 11, 16, 20), (8000, 7, b"again\0" + struct.pack("<ii", 11, 11)), switch(9000, 20, 1, 11)]
    others = [(1000, 3, struct.pack("<I", 3)), (2500, 5, b"\x09\0\0\0disk\0"), (2700, 6, struct.pack("<ii", 9, 1))]
    others += [(5000, 4, struct.pack("<q", 64)), (6000, 0, struct.pack("<ii", 11, 10) + b"reader\0")]
    trace = write_trace(tmp_path / "t", metadata, sched_0=packet(scheduler), other_0=packet(others))
    convert(trace, tmp_path / "out.pftrace")
    calls, interrupts, states, threads = perfetto_queries(
        tmp_path / "out.pftrace",
        """select s.ts, s.dur, tid from slice s join thread_track t on s.track_id = t.id join thread using (utid)
           where s.name = 'read'""",
        "select ts, dur from slice where name = 'IRQ (disk)'",
        """select ts, state from thread_state join thread using (utid) where tid = 11 and ts between 2000 and 4000
           order by ts""",
        """select t.name, pid from sched join thread t using (utid) join process using (upid)
           where ts in (4000, 9000) order by ts""",
    )
    assert (calls, interrupts) == ([{"ts": 1000, "dur": 4000, "tid": 11}], [{"ts": 2500, "dur": 200}])
    assert [tuple(row.values()) for row in states] == [(2000, "S"), (3000, "R"), (4000, "Running")]
    assert threads == [{"name": "reader", "pid": 10}, {"name": "again (tid 11)", "pid": 11}]


@needs_root
def test_samples_that_perf_converted(tmp_path):
    program = ("python3", "-c", "sum(range(10**7))")
    run_program("perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-g", "-o", "p", "--", *program, cwd=tmp_path)
    run_program("perf", "data", "convert", "-i", "p", "--to-ctf", "t", cwd=tmp_path)
    periods = run_program("perf", "script", "-i", "p", "-F", "period", "-G", cwd=tmp_path).text.split()
    convert(tmp_path / "t", tmp_path / "out.pprof")
    profile = pprof_raw(tmp_path / "out.pprof")
    assert dict(zip(profile.sample_types, profile.totals))["cpu/nanoseconds"] == sum(map(int, periods)) > 0


def test_zephyrs_threads_and_interrupts(tmp_path):
    metadata = """/* CTF 1.8 */
        typealias integer { size = 8; } := u8; typealias integer { size = 32; } := u32;
        trace { major = 1; minor = 8; byte_order = le; };
        stream { event.header := struct { u32 timestamp; u8 id; }; };
        event { name = thread_switched_in; id = 0x11; fields := struct { u32 thread_id; string name; }; };
        event { name = isr_enter; id = 0x1B; }; event { name = isr_exit; id = 0x1C; };
        event { name = semaphore_init; id = 0x21; fields := struct { u32 id; }; };"""
    start = 2**32 - 2500
    rows = [(0x11, b"\0\1\0\0main\0"), (0x21, bytes(4)), (0x1B, b""), (0x1C, b""), (0x11, b"\0\2\0\0net\0")]
    rows += [(0x21, bytes(4))]
    stream = b"".join(
        struct.pack("<IB", (start + n * 1000) % 2**32, kind) + data for n, (kind, data) in enumerate(rows)
    )
    convert(write_trace(tmp_path / "t", metadata, channel0_0=stream), tmp_path / "out.pftrace")
    slices = [
        (s["name"], s["tid"], s["start_ns"] - start, s["dur_ns"]) for s in perfetto_slices(tmp_path / "out.pftrace")
    ]
    assert slices == [("semaphore_init", 256, 1000, 0), ("ISR", None, 2000, 1000), ("semaphore_init", 512, 5000, 0)]


def test_zephyrs_instrumentation_has_its_times_in_a_field(tmp_path):
    path = corpus("ctf/zephyr-instrumentation")
    entries = [(f["timestamp"], f["thread_id"], hex(f["callee"])) for _, name, f in events_in(path) if "entry" in name]
    events, _ = converted(path, tmp_path)
    assert sorted((e["ns"], e["tid"], e["name"]) for e in events if e["ph"] in "BX") == sorted(entries)
