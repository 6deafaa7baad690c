"""Scheduling, system calls and interrupts look the same, whichever recorder they come from."""

import json
import re
import struct
from collections import Counter

import pytest

from harness import TESTDATA, convert, info, needs_root, parse_folded, run_program
from made_protobuf import message
from oracles import PERFETTO_ENGINES, nettrace_events, perfetto_queries, perfetto_sql, pprof_top
from trace_dat import TraceDat, event_format, pages, payload

WAKEUP = TESTDATA / "faults/jobs/wakeup.data"
CALLS = TESTDATA / "perf/tracepoints.data"
UNAME = 5
SYS_ENTER, SYS_EXIT, IRQ_ENTRY, IRQ_EXIT, SOFT_ENTRY, SOFT_EXIT = range(200, 206)
SYSTEMS = {
    "raw_syscalls": [
        event_format("sys_enter", SYS_ENTER, [("long id", 8)], '"NR"'),
        event_format("sys_exit", SYS_EXIT, [("long id", 8), ("long ret", 8)], '"NR"'),
    ],
    "irq": [
        event_format("irq_handler_entry", IRQ_ENTRY, [("int irq", 4), ("char name[8]", 8)], '"irq"'),
        event_format("irq_handler_exit", IRQ_EXIT, [("int irq", 4), ("int ret", 4)], '"irq"'),
        event_format("softirq_entry", SOFT_ENTRY, [("unsigned int vec", 4)], '"vec"'),
        event_format("softirq_exit", SOFT_EXIT, [("unsigned int vec", 4)], '"vec"'),
    ],
}


def enter(number, tid=5):
    return payload(SYS_ENTER, tid, struct.pack("<q", number))


def leave(number, result, tid=5):
    return payload(SYS_EXIT, tid, struct.pack("<qq", number, result))


def dat(tmp_path, *cpus, machine="x86_64"):
    options = [(UNAME, f"Linux {machine}-host 6.1.0 {machine}\0".encode())] if machine else []
    path = tmp_path / f"{machine}.dat"
    path.write_bytes(TraceDat([pages(records) for records in cpus], options, systems=SYSTEMS).version_6())
    return path


def text(tmp_path, *lines):
    """Lines are (microseconds, text), all of one thread."""
    path = tmp_path / "trace.txt"
    path.write_text("".join(f"worker-5 [000] .... 0.{time:06}: {line}\n" for time, line in lines))
    return path


def slices(source, tmp_path, *options):
    """(track, name, start, duration, return value) as Perfetto has them. An instant lasts 0."""
    convert(source, tmp_path / "out.pftrace", "--strict", *options)
    query = """select coalesce(t.name, th.name) track, s.name, ts, dur, extract_arg(s.arg_set_id, 'debug.ret') ret
               from slice s join track t on t.id = s.track_id left join thread_track tt on tt.id = t.id
               left join thread th using (utid) order by ts, dur desc"""
    return [tuple(row.values()) for row in perfetto_sql(tmp_path / "out.pftrace", query)]


@pytest.mark.parametrize("engine", PERFETTO_ENGINES)
def test_perf_gives_runnable_time_the_waker_and_who_runs_next(engine, tmp_path):
    convert(WAKEUP, tmp_path / "out.pftrace", "--strict")
    states, runs = perfetto_queries(
        tmp_path / "out.pftrace",
        """select state, dur, w.name waker from thread_state s join thread t using (utid)
           left join thread w on w.utid = s.waker_utid where t.name = 'consumer' and state != 'Running' order by ts""",
        "select t.name, t.tid, dur from sched join thread t using (utid) where t.name = 'backup' order by ts",
        engine=engine,
    )
    assert [tuple(row.values()) for row in states[:2]] == [("S", 100_000, None), ("R", 800_000, "producer")]
    assert tuple(runs[0].values()) == ("backup", 900, 700_000)


@pytest.mark.parametrize(
    "options",
    [
        ("--event", "off-cpu"),
        ("--event", "off-cpu", "--weight", "off-cpu"),
        ("--event", "sched:sched_switch", "--weight", "off-cpu"),
    ],
)
def test_time_off_the_cpu_is_one_flag(options, tmp_path):
    convert(WAKEUP, tmp_path / "out.folded", "--strict", *options)
    assert parse_folded((tmp_path / "out.folded").read_text()) == {"producer;[off-cpu]": 1_700_000}


def calls_by_perf_trace():
    """{(tid, call): (count, errors, milliseconds)}"""
    summary = run_program("perf", "trace", "-s", "-f", "-i", CALLS)
    calls = {}
    for block in re.split(r"^ .+ \((?=\d+\), \d+ events)", summary.text + summary.stderr, flags=re.M)[1:]:
        for name, count, errors, total in re.findall(r"^ +(\w+) +(\d+) +(\d+) +([\d.]+) ", block, re.M):
            calls[int(block.partition(")")[0]), name] = (int(count), int(errors), float(total))
    # It counts a return without an entry, such as a new thread's from clone, as a call that took no time.
    return {key: figures for key, figures in calls.items() if figures[2] != 0}


@pytest.mark.parametrize(("extension", "result"), [("pftrace", "debug.ret"), ("json", "args.ret")])
@needs_root
def test_system_calls_last_as_long_as_perf_trace_says(extension, result, tmp_path):
    output = tmp_path / f"out.{extension}"
    report = convert(CALLS, output).report
    assert report["by_type"] == info(CALLS)["by_type"]
    query = f"""select tid, s.name, count(*) n, sum(extract_arg(s.arg_set_id, '{result}') < 0) errors, sum(dur) ns
                from slice s join thread_track t on t.id = s.track_id join thread using (utid)
                where category = 'raw_syscalls' and dur > 0 group by 1, 2"""
    shown = {
        (row["tid"], row["name"]): (row["n"], row["errors"], row["ns"] / 1e6) for row in perfetto_sql(output, query)
    }
    true = calls_by_perf_trace()
    assert len(true) > 30
    assert shown == {key: pytest.approx(figures, abs=0.00051) for key, figures in true.items()}


@needs_root
def test_a_profile_adds_up_system_calls_when_asked(tmp_path):
    true = Counter()
    for (_, name), (_, _, milliseconds) in calls_by_perf_trace().items():
        true[name] += milliseconds * 1e6
    for event, names in (("slices", ["clone3", "mmap", "execve"]), ("mmap", ["mmap"])):
        convert(CALLS, tmp_path / "out.pprof", "--event", event)
        shown = {name: flat for name, (flat, _) in pprof_top(tmp_path / "out.pprof", "-unit=ns").items()}
        assert {name: shown[name] for name in names} == {name: pytest.approx(true[name], abs=2500) for name in names}
    assert list(shown) == ["mmap"]


def test_perfview_keeps_the_tracepoints_beside_a_timeline(tmp_path):
    report = convert(CALLS, tmp_path / "out.nettrace", "-o", tmp_path / "out.pftrace").report
    names = Counter(event["name"] for event in nettrace_events(tmp_path / "out.nettrace"))
    for name in ("sys_enter", "sys_exit"):
        assert names[name] == report["by_type"][f"raw_syscalls:{name}"] > 100


@pytest.mark.parametrize(
    ("machine", "names"),
    [
        ("x86_64", ["uname", "openat2"]),
        ("aarch64", ["read", "openat2"]),
        ("ppc64le", ["syscall 63", "syscall 437"]),
        (None, ["syscall 63", "syscall 437"]),
    ],
)
def test_numbers_are_those_of_the_machine(machine, names, tmp_path):
    # The first call returns on another CPU.
    source = dat(
        tmp_path, [(10, enter(63))], [(30, leave(63, 7)), (40, enter(437)), (45, leave(437, 3))], machine=machine
    )
    assert slices(source, tmp_path) == [("worker", names[0], 10, 20, 7), ("worker", names[1], 40, 5, 3)]


def test_redacted_calls_keep_their_names(tmp_path):
    source = dat(tmp_path, [(10, enter(0)), (30, leave(0, 7))])
    assert slices(source, tmp_path, "--redact") == [("worker", "read", 10, 20, 7)]


def test_calls_without_their_numbers_stay_records(tmp_path):
    source = dat(tmp_path, [(10, enter(0)), (30, leave(0, 7)), (40, enter(231))])
    shown = slices(source, tmp_path, "--no-args")
    assert [row[1:4] for row in shown] == [("sys_enter", 10, 0), ("sys_exit", 30, 0), ("sys_enter", 40, 0)]


def test_perfettos_calls_are_named_too(tmp_path):
    def event(time, kind, *fields):
        return message(1, time, 2, 5, kind, message(*fields))

    system = message(45, message(1, message(3, "5.10", 4, "aarch64")))
    bundle = message(1, message(1, 0, 2, event(10, 329, 1, 63), 2, event(30, 330, 1, 63, 2, 7)))
    (tmp_path / "in.pftrace").write_bytes(message(1, system, 1, bundle))
    convert(tmp_path / "in.pftrace", tmp_path / "in.tcir")
    assert [row[1:] for row in slices(tmp_path / "in.tcir", tmp_path)] == [("read", 10, 20, 7)]


def test_a_merge_of_two_kinds_of_machine_gives_no_call_a_wrong_name(tmp_path):
    sources = [dat(tmp_path, [(10, enter(63)), (30, leave(63, 7))], machine=name) for name in ("x86_64", "aarch64")]
    assert [row[1] for row in slices(sources, tmp_path)] == ["syscall 63"] * 2


def test_a_record_without_its_other_half_stays_a_record(tmp_path):
    records = [
        leave(59, 0),
        enter(0),
        enter(1),
        leave(1, 4),
        enter(15),
        leave(-1, 0),
        enter(3),
        leave(2, 1),
        enter(231),
    ]
    assert [row[1:4] for row in slices(dat(tmp_path, list(enumerate(records, 1))), tmp_path)] == [
        ("sys_exit", 1, 0),
        ("sys_enter", 2, 0),
        ("write", 3, 1),
        ("rt_sigreturn", 5, 1),
        ("sys_enter", 7, 0),
        ("sys_exit", 8, 0),
        ("sys_enter", 9, 0),
    ]


def test_calls_that_outlast_many_others(tmp_path):
    others = [(100 + n, leave(39, 9, tid=9) if n % 2 else enter(39, tid=9)) for n in range(50_000)]
    first = [(1, enter(7, tid=5)), (2, enter(202, tid=6)), (3, enter(0, tid=7))]
    last = [(60_000, leave(7, 1, tid=5)), (60_001, enter(39, tid=6)), (60_002, leave(39, 6, tid=6))]
    convert(dat(tmp_path, first + others + last), tmp_path / "out.pftrace", "--strict")
    query = (
        "select name, dur, extract_arg(arg_set_id, 'debug.exit_missing') missing from slice where ts < 9 order by ts"
    )
    assert [tuple(row.values()) for row in perfetto_sql(tmp_path / "out.pftrace", query)] == [
        ("poll", 59_999, None),
        ("futex", 59_999, 1),
        ("read", -1, None),
    ]


def test_text_has_named_and_numbered_calls(tmp_path):
    source = text(
        tmp_path,
        (1, "sys_newfstat(fd: 3, statbuf: 7ffe0b)"),
        (3, "sys_newfstat -> 0xfffffffffffffff7"),
        (5, "sys_enter: NR 0 (3, 7ffe0b, 200, 0, 0, 0)"),
        (9, "sys_exit: NR 0 = 512"),
    )
    assert slices(source, tmp_path) == [("worker", "fstat", 1000, 2000, -9), ("worker", "syscall 0", 5000, 4000, 512)]


def test_a_call_that_is_recorded_twice_is_one_slice(tmp_path):
    lines = ["sys_read(fd: 3)", "sys_enter: NR 0 (3)", "sys_read -> 0x2", "sys_exit: NR 0 = 2"] * 2
    shown = slices(text(tmp_path, *enumerate(lines, 1)), tmp_path)
    assert [row[1:4] for row in shown if row[3] != 0] == [("read", 1000, 2000), ("read", 5000, 2000)]


def test_calls_do_not_cross_the_markers_that_they_write(tmp_path):
    lines = ["sys_write(fd: 3)", "tracing_mark_write: B|5|draw", "sys_write -> 0x8"]
    lines += ["sys_write(fd: 3)", "tracing_mark_write: E|5", "sys_write -> 0x3"]
    assert slices(text(tmp_path, *enumerate(lines, 1)), tmp_path) == [
        ("system calls", "write", 1000, 2000, 8),
        ("worker", "draw", 2000, 3000, None),
        ("system calls", "write", 4000, 2000, 3),
    ]


def test_interrupts_are_on_their_cpus_lanes(tmp_path):
    lines = [
        (1, "softirq_entry: vec=3 [action=NET_RX]"),
        (2, "irq_handler_entry: irq=24 name=eth0"),
        (4, "irq_handler_exit: irq=24 ret=1"),
        (8, "softirq_exit: vec=3 [action=NET_RX]"),
    ]
    records = [
        (1000, payload(SOFT_ENTRY, 5, struct.pack("<I", 3))),
        (2000, payload(IRQ_ENTRY, 5, struct.pack("<I8s", 24, b"eth0"))),
        (4000, payload(IRQ_EXIT, 5, struct.pack("<II", 24, 1))),
        (8000, payload(SOFT_EXIT, 5, struct.pack("<I", 3))),
    ]
    for source in (text(tmp_path, *lines), dat(tmp_path, records)):
        assert slices(source, tmp_path) == [
            ("SoftIrq Cpu 0", "NET_RX", 1000, 7000, None),
            ("Irq Cpu 0", "IRQ (eth0)", 2000, 2000, 1),
        ]
        convert(source, tmp_path / "out.json", "--strict", "--min-duration", "5us")
        events = json.loads((tmp_path / "out.json").read_bytes())["traceEvents"]
        assert [(event["name"], event["dur"]) for event in events if event["ph"] != "M"] == [("NET_RX", 7)]
