"""After an exit and a fork, a tid is another thread."""

import struct

import pytest

from harness import TESTDATA, convert, parse_folded
from made_protobuf import message
from oracles import perfetto_sql
from trace_dat import TraceDat, event_format, pages, payload

REUSED = TESTDATA / "faults/defaults/reused-tid.txt"
MS = 1_000_000
SWITCH, NEW_TASK, FORK = 101, 102, 103
SLEEPING, DEAD = 1, 16


def task_fields(prefix):
    return [(f"char {prefix}_comm[16]", 16), (f"pid_t {prefix}_pid", 4)]


SYSTEMS = {
    "sched": [
        event_format(
            "sched_switch",
            SWITCH,
            [
                *task_fields("prev"),
                ("int prev_prio", 4),
                ("long prev_state", 8),
                *task_fields("next"),
                ("int next_prio", 4),
            ],
            '"%s", __print_flags(REC->prev_state, "|", { 0x01, "S" }, { 0x10, "X" })',
        ),
        event_format("sched_process_fork", FORK, task_fields("parent") + task_fields("child"), '""'),
    ],
    "task": [
        event_format("task_newtask", NEW_TASK, [("pid_t pid", 4), ("char comm[16]", 16), ("u64 clone_flags", 8)], '""')
    ],
}


def waits(source, tmp_path, *options):
    convert(source, tmp_path / "out.folded", "--weight", "off-cpu", *options)
    stacks = parse_folded((tmp_path / "out.folded").read_text())
    return {stack.partition(";")[0]: value / MS for stack, value in stacks.items()}


def without(tmp_path, *names):
    lines = [line for line in REUSED.read_text().splitlines(True) if not any(name in line for name in names)]
    (tmp_path / "in.txt").write_text("".join(lines))
    return tmp_path / "in.txt"


@pytest.mark.parametrize("missing", [(), ("task_newtask",), ("sched_process_fork",)])
def test_text(missing, tmp_path):
    source = without(tmp_path, *missing)
    assert waits(source, tmp_path) == waits(source, tmp_path, "--pid", "500") == {"gzip": 200, "sshd": 50}


def test_the_time_after_an_exit_is_no_wait_even_if_no_fork_was_recorded(tmp_path):
    assert sum(waits(without(tmp_path, "task_newtask", "sched_process_fork"), tmp_path).values()) == 250


def test_perfetto_shows_two_threads(tmp_path):
    convert(REUSED, tmp_path / "out.pftrace")
    query = "select name, sum(dur) as ns from sched join thread using (utid) where tid != 0 group by utid order by 2"
    rows = perfetto_sql(tmp_path / "out.pftrace", query)
    assert [(row["name"].split()[0], row["ns"] / MS) for row in rows] == [("sshd", 150), ("gzip", 200)]


@pytest.mark.parametrize("births", [(NEW_TASK, FORK), (NEW_TASK,), (FORK,)])
def test_trace_dat(births, tmp_path):
    def enters(name):
        return payload(SWITCH, 0, struct.pack("<16siiq16sii", b"swapper/0", 0, 120, 0, name, 500, 120))

    def leaves(name, state):
        return payload(SWITCH, 500, struct.pack("<16siiq16sii", name, 500, 120, state, b"swapper/0", 0, 120))

    def life(name, start, wait):
        steps = [(0, enters(name)), (1, leaves(name, SLEEPING)), (1 + wait, enters(name)), (9, leaves(name, DEAD))]
        return [((start + time) * MS, record) for time, record in steps]

    bodies = {NEW_TASK: struct.pack("<i16sQ", 500, b"sh", 0), FORK: struct.pack("<16si16si", b"sh", 5, b"sh", 500)}
    forks = [(time * MS + i, payload(kind, 5, bodies[kind])) for time in (5, 25, 45) for i, kind in enumerate(births)]
    cpus = [pages(life(b"gzip", 10, 2) + life(b"sshd", 30, 3) + life(b"tar", 50, 4)), pages(forks)]
    source = tmp_path / "in.dat"
    source.write_bytes(TraceDat(cpus, systems=SYSTEMS).version_6())
    assert waits(source, tmp_path, "--tid", "500", "--pid", "500") == {"gzip": 2, "sshd": 3, "tar": 4}


@pytest.mark.parametrize("has_births", [True, False])
def test_perfetto(has_births, tmp_path):
    def switch(time, prev, state, following):
        fields = message(1, prev[1], 2, prev[0], 4, state, 5, following[1], 6, following[0])
        return message(2, message(1, time * MS, 2, prev[0], 4, fields))

    def life(name, start, wait):
        task, idle = (500, name), (0, "swapper")
        steps = [(0, idle, 0, task), (1, task, SLEEPING, idle), (1 + wait, idle, 0, task), (9, task, DEAD, idle)]
        switches = b"".join(switch(start + time, *rest) for time, *rest in steps)
        birth = message(2, message(1, (start - 1) * MS, 2, 5, 235, message(1, 500, 2, "sh", 3, 0)))
        # The CPU of the birth is read after that of the first events.
        packets = [message(1, message(1, 0) + switches), *[message(1, message(1, 1) + birth)] * has_births]
        packets.append(message(2, message(1, message(1, 500, 2, 5, 3, f"/bin/{name}"))))
        return b"".join(message(1, packet) for packet in packets)

    system = message(1, message(45, message(1, message(3, "5.10"))))
    source = tmp_path / "in.pftrace"
    source.write_bytes(system + life("gzip", 10, 2) + life("sshd", 3000, 3) + life("tar", 6000, 4))
    assert waits(source, tmp_path, "--pid", "500") == {"/bin/gzip": 2, "/bin/sshd": 3, "/bin/tar": 4}


def test_perfetto_goes_by_births_where_no_death_was_recorded(tmp_path):
    def marker(time, text):
        return message(2, message(1, time, 2, 500, 3, message(2, text)))

    birth = message(2, message(1, 30, 2, 5, 235, message(1, 500, 2, "sh", 3, 0)))
    events = marker(10, "B|500|killed") + birth + marker(40, "B|500|work") + marker(50, "E|500")
    (tmp_path / "in.pftrace").write_bytes(message(1, message(1, message(1, 0) + events)))
    convert(tmp_path / "in.pftrace", tmp_path / "out.folded")
    assert parse_folded((tmp_path / "out.folded").read_text())["sh;work"] == 10
