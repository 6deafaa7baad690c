"""Memory does not grow with the processes, mappings and threads of a trace."""

import json
import re
from collections import Counter

import pytest

from harness import convert, parse_folded, peak_memory_bytes, run
from oracles import perfview_cpu, pprof_raw
from perf_files import comm, fork, leave, mmap, pipe, sample

SIZE = 1 << 20
OUTPUTS = ("nettrace", "pprof", "json", "pftrace", "tcir", "folded", "firefox.json")


def base_of(process):
    return 0x7F0000000000 + process * 7919 % 65536 * 16 * SIZE


def programs(count):
    """Each has the same eight libraries at addresses of its own, and a sample through all of them."""
    records = [comm(1, "make")]
    for n in range(count):
        pid, time, base = 2 + n, 100 * (n + 1), base_of(n)
        records += fork(time, pid, 1), comm(time + 1, "cc", pid, is_exec=True)
        records += (mmap(time + 2, base + k * SIZE, SIZE, f"/nowhere/lib{k}.so", pid, 0x1000) for k in range(8))
        records += sample(time + 3, [base + k * SIZE + 0x41 for k in range(8)], pid), leave(time + 4, pid, 1)
    return pipe(*records)


def children(count):
    records = [comm(1, "server"), *(mmap(2, k * SIZE, SIZE, f"/nowhere/lib{k}.so") for k in range(1, 201))]
    for pid in range(2, 2 + count):
        stack = [k * SIZE + 0x41 for k in range(1, 9)]
        records += fork(10 * pid, pid, 1), sample(10 * pid + 1, stack, pid), leave(10 * pid + 2, pid, 1)
    return pipe(*records)


def perf_threads(count):
    records = [comm(1, "server"), mmap(2, SIZE, SIZE, "/nowhere/server")]
    for tid in range(2, 2 + count):
        start, end = (fork(10 * tid + delay, 1, 1, tid, kind) for delay, kind in ((0, 7), (2, 4)))
        records += start, sample(10 * tid + 1, [SIZE + 8], 1, tid), end
    return pipe(*records)


def ftrace_threads(count):
    lines = (
        f"  task-{tid} [000] .... 1.{tid:06}: sched_switch: prev_comm=task prev_pid={tid} prev_prio=120 prev_state=X"
        f" ==> next_comm=task next_pid={tid + 1} next_prio=120\n"
        for tid in range(1, count + 1)
    )
    return ("# tracer: nop\n" + "".join(lines)).encode()


def json_threads(count):
    events = []
    for tid in range(1, count + 1):
        events.append({"ph": "M", "name": "thread_name", "pid": 1, "tid": tid, "args": {"name": f"w{tid}"}})
        events.append({"ph": "X", "name": "request", "pid": 1, "tid": tid, "ts": 2 * tid, "dur": 1})
    return json.dumps(events).encode()


COUNTS = {programs: 25_000, children: 25_000, perf_threads: 120_000, ftrace_threads: 120_000, json_threads: 80_000}
QUICK = {(programs, "nettrace"), (children, "tcir"), (perf_threads, "pprof"), (ftrace_threads, "json")}


@pytest.fixture(scope="module")
def wide_trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")

    def path_of(shape):
        if not (path := folder / shape.__name__).exists():
            path.write_bytes(shape(COUNTS[shape]))
        return path

    return path_of


@pytest.mark.parametrize(
    ("shape", "output"),
    [
        pytest.param(shape, output, marks=() if (shape, output) in QUICK else pytest.mark.full)
        for shape in COUNTS
        for output in OUTPUTS
    ],
)
def test_a_wide_trace_fits_the_smallest_budget(shape, output, wide_trace, tmp_path):
    options = ("-o", tmp_path / f"out.{output}", "--memory", "32M", "--threads", 2)
    assert peak_memory_bytes(wide_trace(shape), *options) < 72 << 20


@pytest.mark.full
@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("shape", [programs, ftrace_threads])
def test_tables_in_files_give_the_bytes_of_tables_in_memory(shape, output, wide_trace, tmp_path):
    paged, whole = tmp_path / f"paged.{output}", tmp_path / f"whole.{output}"
    run(wide_trace(shape), "-o", paged, "--memory", "32M", "--threads", 4)
    run(wide_trace(shape), "-o", whole, "--memory", "8G", "--threads", 1, "--temp-dir", tmp_path)
    assert paged.read_bytes() == whole.read_bytes()


def test_a_wide_trace_says_that_it_needs_a_temporary_folder(wide_trace, tmp_path):
    options = ("--memory", "32M", "--temp-dir", tmp_path / "none")
    assert "--temp-dir" in convert(wide_trace(children), tmp_path / "out.folded", *options, code=4).report["error"]


def test_pprof_has_a_library_once_with_addresses_inside_it(tmp_path):
    (tmp_path / "in.data").write_bytes(programs(50))
    run(tmp_path / "in.data", "-o", tmp_path / "out.pprof")
    locations, mappings = pprof_raw(tmp_path / "out.pprof").text.partition("\nLocations\n")[2].split("Mappings\n")
    listed = re.findall(r"(\d+): 0x(\w+)/\w+/0x(\w+) (\S+)", mappings)
    files = {id: (path, int(offset, 16) - int(start, 16)) for id, start, offset, path in listed}
    found = [(files[id][0], int(at, 16) + files[id][1]) for at, id in re.findall(r"0x(\w+) M=(\d+)", locations)]
    assert sorted(found) == [(f"/nowhere/lib{k}.so", 0x1041 if k == 0 else 0x1040) for k in range(8)]


def test_libraries_that_first_lay_at_one_address_stay_apart_in_a_process_that_has_both(tmp_path):
    layouts = {1: {"a": SIZE}, 2: {"b": SIZE}, 3: {"a": 5 * SIZE, "b": 3 * SIZE}}
    records = []
    for pid, layout in layouts.items():
        records.append(comm(1, f"p{pid}", pid))
        records += (mmap(2, start, SIZE, f"/nowhere/{name}", pid) for name, start in layout.items())
        records.append(sample(10, [start + 0x41 for start in layout.values()], pid))
    (source := tmp_path / "in.data").write_bytes(pipe(*records))
    assert parse_folded(run(source, "--to", "folded", "-o", "-").text) == {"p1;[a]": 1, "p2;[b]": 1, "p3;[b];[a]": 1}

    run(source, "-o", tmp_path / "out.nettrace")
    shown = Counter(
        (re.search(r"p\d", stack)[0], *re.findall(r"(\w+)!", stack))
        for stack in perfview_cpu(tmp_path / "out.nettrace")
    )
    assert shown == {("p1", "a"): 1, ("p2", "b"): 1, ("p3", "b", "a"): 1}
