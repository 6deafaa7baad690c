"""After an exit and a fork, a tid is another thread."""

import struct

import pytest

from harness import TESTDATA, convert, parse_folded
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
