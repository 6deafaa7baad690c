"""What is known about a program that has ended is put away, and must still be right at the end."""

from collections import Counter

import pytest

from harness import convert, parse_folded, run
from many_programs import DEPTH, PROGRAMS, SAMPLES, write_many_programs
from oracles import nettrace_folded
from perf_files import comm, fork, mmap, pipe, sample


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return write_many_programs(tmp_path_factory.mktemp("programs"))


def test_every_frame_is_named(programs, tmp_path):
    recording, wanted = programs
    report = convert(recording, tmp_path / "out.folded").report
    found = Counter()
    for stack, count in parse_folded((tmp_path / "out.folded").read_text()).items():
        process, root, *_, leaf = stack.split(";")
        found[process, leaf, root] += count
    assert found == wanted
    assert report["frames"] == {"total": (PROGRAMS * SAMPLES + 1) * DEPTH, "named": (PROGRAMS * SAMPLES + 1) * DEPTH}


def test_traceevent_finds_the_names(programs, tmp_path):
    recording, wanted = programs
    run(recording, "-o", tmp_path / "out.nettrace")
    found = Counter()
    for stack, count in nettrace_folded(tmp_path / "out.nettrace").items():
        root, *_, leaf = (frame.partition("!")[2] for frame in stack.split(";"))
        found[leaf, root] += count
    assert found == {(leaf, root): count for (_, leaf, root), count in wanted.items()}


def test_the_bytes_depend_neither_on_threads_nor_on_a_temporary_folder(programs, tmp_path):
    run(programs[0], "-o", tmp_path / "one.nettrace", "--threads", 1)
    run(programs[0], "-o", tmp_path / "four.nettrace", "--threads", 4, "--temp-dir", tmp_path / "no-folder")
    assert (tmp_path / "one.nettrace").read_bytes() == (tmp_path / "four.nettrace").read_bytes()


def test_children_share_the_mappings_that_their_parents_had_at_the_fork(tmp_path):
    records = [comm(1, "server"), *(mmap(2, 0x1000 * n, 0x1000, f"/nowhere/{n}") for n in range(1, 3001))]
    records += (fork(10, pid, 1) for pid in range(2, 3002))
    records += [
        mmap(20, 0x1000, 0x1000, "/nowhere/late"),
        mmap(20, 0x2000, 0x1000, "/nowhere/own", 2),
        fork(30, 9000, 2),
    ]
    records += [mmap(40, 0x3000, 0x1000, "/nowhere/later", 2)]
    records += (sample(50, [0x1008, 0x2008, 0x3008], pid) for pid in (*range(1, 3002), 9000))
    (tmp_path / "in.data").write_bytes(pipe(*records))
    folded = run(tmp_path / "in.data", "-o", "-", "--to", "folded", "--memory", "32M").text
    assert parse_folded(folded) == {
        "server;[3];[2];[late]": 1,
        "server;[later];[own];[1]": 1,
        "server;[3];[own];[1]": 1,
        "server;[3];[2];[1]": 2999,
    }
