"""The names of numbered system calls, and calls that cross the edge of a cut."""

import json
import struct

import pytest

from harness import convert, folded_of, run
from made_protobuf import message
from oracles import nettrace_summary
from test_kernel_work import SYS_ENTER, SYSTEMS, UNAME, dat, enter, leave, slices, text
from trace_dat import TraceDat, event_format, pages, payload

WIDE, HIGH = 0x7FFC_1234_5678, 0xFFD0_1234


def as_text(tmp_path, calls):
    lines = []
    for number, *args in calls:
        lines += [f"sys_enter: NR {number} ({', '.join(f'{arg:x}' for arg in args)})", f"sys_exit: NR {number} = 0"]
    return text(tmp_path, *enumerate(lines, 1))


def as_dat(tmp_path, calls):
    entry = event_format("sys_enter", SYS_ENTER, [("long id", 8), ("unsigned long args[6]", 48)], '"NR"')
    records = []
    for number, *args in calls:
        records += [payload(SYS_ENTER, 5, struct.pack("<q6Q", number, *args, *[0] * (6 - len(args)))), leave(number, 0)]
    systems = {"raw_syscalls": [entry, SYSTEMS["raw_syscalls"][1]]}
    data = TraceDat([pages(enumerate(records, 1))], [(UNAME, b"Linux host 6.1.0 x86_64\0")], systems=systems)
    (tmp_path / "in.dat").write_bytes(data.version_6())
    return tmp_path / "in.dat"


def as_perfetto(tmp_path, calls):
    events = b""
    for time, (number, *args) in enumerate(calls, 1):
        entry = message(1, number) + b"".join(message(2, arg) for arg in args)
        events += message(2, message(1, 2 * time, 2, 5, 329, entry))
        events += message(2, message(1, 2 * time + 1, 2, 5, 330, message(1, number, 2, 0)))
    system = message(45, message(1, message(3, "5.10", 4, "x86_64")))
    (tmp_path / "in.pftrace").write_bytes(message(1, system, 1, message(1, message(1, 0) + events)))
    return tmp_path / "in.pftrace"


def names(source):
    events = json.loads(run(source, "--to", "json", "-o", "-").stdout)["traceEvents"]
    return [event["name"] for event in events if event["ph"] == "X"]


@pytest.mark.parametrize(
    ("telling_call", "wanted"),
    [
        ((257, 0xFFFFFF9C, WIDE), ["uname", "openat"]),
        ((56, 2**64 - 100, WIDE), ["read", "openat"]),
        ((98, WIDE, 0x81, 1), ["read", "futex"]),
        ((9, 0, 4096, 3, 0x22, 0xFFFFFFFF, 0), ["uname", "mmap"]),
        ((286, 2**64 - 100, WIDE), ["syscall 63", "syscall 286"]),  # PowerPC's openat.
    ],
)
def test_arguments_tell_the_machine_of_a_text(telling_call, wanted, tmp_path):
    assert names(as_text(tmp_path, [(63, 3, WIDE), telling_call])) == wanted


@pytest.mark.parametrize("make", [as_text, as_dat, as_perfetto])
def test_a_32_bit_program_gets_no_names_of_64_bit_calls(make, tmp_path):
    before = [(257, 0xFFFFFF9C, WIDE), (3, HIGH), (59, WIDE)]
    after = [(3, 0, HIGH, 80), (6, 0), (11, HIGH), (12, 0, WIDE)]
    numbered = [f"syscall {number} (32-bit)" for number in (3, 6, 11)]
    assert names(make(tmp_path, before + after)) == ["openat", "close", "execve", *numbered, "brk"]


@pytest.fixture
def long_call(tmp_path):
    others = [(time + i, record) for time in (2000, 4000) for i, record in enumerate([enter(39, 9), leave(39, 9, 9)])]
    return dat(tmp_path, [(1000, enter(7)), (1500, enter(231, tid=6)), *others, (5500, leave(7, 1))])


def test_a_call_that_began_before_a_cut_starts_at_its_edge(long_call, tmp_path):
    shown = slices(long_call, tmp_path, "--start", "@3us")
    assert [row[1:] for row in shown] == [("poll", 3000, 2500, 1), ("getpid", 4000, 1, 9)]
    events = json.loads(run(long_call, "--start", "@3us", "--to", "json", "-o", "-").stdout)["traceEvents"]
    assert [event["args"]["clipped_before_ns"] for event in events if event["name"] == "poll"] == [2000]


def test_outputs_of_records_do_not_gain_one_at_a_cut(long_call, tmp_path):
    convert(long_call, tmp_path / "cut.tcir", "-o", tmp_path / "cut.nettrace", "--start", "@3us")
    for source in ((long_call, "--start", "@3us"), (tmp_path / "cut.tcir",)):
        assert sum(folded_of(*source, "--event", "sys_enter").values()) == 1
    counts = nettrace_summary(tmp_path / "cut.nettrace")["by_event"]
    assert [count for name, count in counts.items() if name.endswith("sys_enter")] == [1]


def test_a_call_goes_on_in_a_later_part_and_is_whole_in_their_merge(long_call, tmp_path):
    convert(long_call, tmp_path / "p.tcir", "--split-every", "700ns")
    parts = sorted(tmp_path.glob("p.*.tcir"))
    assert [row[1:] for row in slices(parts[-1], tmp_path)] == [("poll", 5200, 300, 1)]
    assert slices(parts, tmp_path) == slices(long_call, tmp_path)
