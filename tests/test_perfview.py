"""What PerfView's views show for the NetTrace that we write."""

import json
import re
import shutil
from collections import Counter

import pytest

import perf_files as made
from harness import (
    PERF_SYMBOLS,
    TESTDATA,
    convert,
    corpus,
    corpus_files,
    expected,
    info,
    parse_folded,
    run,
    run_program,
)
from made_recordings import BASE, Recording, build_id_of, symbols_of
from oracles import nettrace_events, perfview_cpu, perfview_lookup, perfview_thread_time, perfview_views

RUNTIME = TESTDATA / "nettrace/recorded-activities.nettrace"
MS = 1_000_000


def converted(tmp_path, source, *options):
    convert(source, tmp_path / "out.nettrace", *options)
    return tmp_path / "out.nettrace"


def test_a_profile_keeps_every_sample(tmp_path):
    (tmp_path / "in.folded").write_text("".join(f"main;f{i} 1\n" for i in range(3000)))
    views = perfview_views(converted(tmp_path, tmp_path / "in.folded"))
    assert (views["samples"], views["metric"], views["broken"]) == (3000, 3000, 0)


def test_a_large_profile_keeps_every_sample(tmp_path):
    source = corpus("pprof/large.cpu")
    views = perfview_views(converted(tmp_path, source))
    assert views["samples"] == 20430
    assert views["metric"] == pytest.approx(expected(source)["totals"][-1], rel=1e-7)  # PerfView weighs in floats.


def test_slices_at_time_zero_are_shown_and_keep_their_time(tmp_path):
    slices = [{"ph": "X", "name": f"s{i}", "ts": 0, "dur": 1, "pid": 1, "tid": i} for i in range(2000)]
    (tmp_path / "in.json").write_text(json.dumps(slices))
    output = converted(tmp_path, tmp_path / "in.json")
    assert min(event["ticks"] for event in nettrace_events(output)) == 1
    assert (perfview_views(output)["metric"], info(output)["start_ns"]) == (2000 * 1000, 0)


@pytest.mark.parametrize("name", ["rec-go-cpu.pb.gz", "rec-go-heap.pb.gz"])
def test_gos_stacks_are_not_broken(tmp_path, name):
    views = perfview_views(converted(tmp_path, TESTDATA / "pprof" / name))
    assert (views["samples"] > 0, views["broken"]) == (True, 0)


@pytest.mark.full
@pytest.mark.parametrize("source", corpus_files("pprof", "*go*", "*.cpu", keep=lambda path: "legacy" not in path.name))
def test_no_stack_of_a_public_go_profile_is_broken(tmp_path, source):
    views = perfview_views(converted(tmp_path, source))
    assert (views["samples"] > 0, views["broken"]) == (True, 0)


def test_a_program_with_a_long_name_is_not_broken(tmp_path):
    records = made.comm(0, "inventory-servi"), made.mmap(0, 0x1000, 0x1000, "/none/inventory-service")
    (tmp_path / "in.data").write_bytes(made.pipe(*records, made.sample(1, [0x1010, 0x1020], period=MS)))
    output = converted(tmp_path, tmp_path / "in.data")
    assert perfview_views(output)["broken"] == 0
    assert run(output, "--to", "folded", "-o", "-").text.startswith("inventory-servi;")


def time_by_thread(output, leaf):
    totals = Counter()
    for stack, milliseconds in perfview_thread_time(output).items():
        if leaf in stack.rpartition(";")[2]:
            totals[int(re.search(r"Thread \((\d+)\)", stack)[1])] += milliseconds
    return totals


@pytest.mark.parametrize("again", [False, True], ids=["direct", "rewritten"])
def test_thread_time_of_threads_that_run_side_by_side(tmp_path, again):
    # Both run for 100 ms, sleep for 50 and run for 100, and no record says on which cpu.
    records = [made.comm(0, "app"), made.mmap(0, 0x1000, 0x1000, "/none/app")]
    for tid in (11, 12):
        times = [*range(1, 101), *range(151, 251)]
        records += [made.sample(time * MS + tid, [0x1010], tid=tid, period=MS) for time in times]
        records += [made.switch(100 * MS + 100, True, tid=tid), made.switch(150 * MS + 100, False, tid=tid)]
    (tmp_path / "in.data").write_bytes(made.pipe(*records))
    output = converted(tmp_path, tmp_path / "in.data")
    if again:
        output = converted(tmp_path, shutil.copy(output, tmp_path / "first.nettrace"))
    assert time_by_thread(output, "CPU_TIME") == pytest.approx({11: 200, 12: 200}, abs=2)
    assert time_by_thread(output, "BLOCKED_TIME") == pytest.approx({11: 50, 12: 50}, abs=1)
    convert(output, tmp_path / "out.tcir")
    assert '"cpu"' not in run(tmp_path / "out.tcir", "--to", "json", "-o", "-", "--event", "cswitch").text


def test_more_threads_than_cpu_numbers_keep_their_time(tmp_path):
    # One thread runs throughout, beside 600 that come and go.
    records = [made.comm(0, "app"), made.mmap(0, 0x1000, 0x1000, "/none/app")]
    for step in range(1, 601):
        records += [
            made.sample(step * MS, [0x1010], tid=11, period=MS),
            made.switch(step * MS + 1, False, tid=100 + step),
        ]
        records += [
            made.sample(step * MS + 2, [0x1010], tid=100 + step),
            made.switch(step * MS + 3, True, tid=100 + step),
        ]
    (tmp_path / "in.data").write_bytes(made.pipe(*records))
    output = converted(tmp_path, tmp_path / "in.data")
    assert time_by_thread(output, "CPU_TIME")[11] == pytest.approx(599, abs=1)
    assert time_by_thread(output, "BLOCKED_TIME")[11] < 1


def test_symbols_come_by_descending_address(tmp_path):
    events = nettrace_events(converted(tmp_path, TESTDATA / "perf/node.data", *PERF_SYMBOLS))
    symbols = [event["payload"] for event in events if event["name"].startswith("ProcessSymbol")]
    mapping = Counter(symbol["MappingId"] for symbol in symbols).most_common(1)[0][0]
    starts = [int(str(symbol["StartAddress"]), 0) for symbol in symbols if symbol["MappingId"] == mapping]
    assert len(starts) > 5
    assert starts == sorted(starts, reverse=True)


@pytest.mark.parametrize(
    ("name", "base", "is_there"),
    [("work", BASE, False), ("work-nopie", 0, False), ("work", BASE, True), ("libone.so", BASE, True)],
    ids=["absent PIE", "absent program with fixed addresses", "stripped PIE", "stripped library from lld"],
)
def test_lookup_symbols_names_what_we_could_not(tmp_path, name, base, is_there):
    binary = TESTDATA / "perf/symfs/srv/app/demo" / name
    text = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", run_program("readelf", "-lW", binary).text)
    offset, address, size = (int(field, 16) for field in text.groups())
    recorded = tmp_path / "recorded" / name
    recorded.parent.mkdir()
    if is_there:
        run_program("objcopy", "--strip-all", "--remove-section=.dynsym", binary, recorded)
    functions = {name: start for name, (start, size) in symbols_of(binary).items() if size > 16 and name[0] != "_"}
    recording = Recording().map(recorded, base + (address & -4096), size + 4096, offset & -4096, build_id_of(binary))
    recording.sample(*(base + start + 8 for start in functions.values()))
    output = converted(tmp_path, recording.save(tmp_path / "in.data"))
    assert {stack.rpartition("!")[2] for stack in perfview_cpu(output)} == {"?"}

    shutil.copy(binary, tmp_path / f"{name}.debug")
    shutil.copy(binary, recorded)
    assert {stack.rpartition("!")[2] for stack in perfview_lookup(output)} == set(functions)


def runtime_view(path):
    """The .NET Thread Time view, by stack, without the process, the thread and the fields of events."""
    totals = Counter()
    for stack, milliseconds in perfview_thread_time(path).items():
        totals[re.sub(r"^.*Thread \(\d+\)[^;]*;|EventData: .*", "", stack)] += milliseconds
    return totals


def assert_is_of_the_runtime(path):
    views = perfview_views(path)
    assert (views["dotnet_thread_time"], views["cpu_stacks"], views["samples"]) == (True, False, 0)


@pytest.mark.parametrize("through", [None, "tcir"])
def test_a_runtime_trace_keeps_its_view(tmp_path, through):
    source = RUNTIME
    if through:
        convert(RUNTIME, source := tmp_path / f"between.{through}")
    output = converted(tmp_path, source)
    assert_is_of_the_runtime(output)
    assert runtime_view(output) == pytest.approx(runtime_view(RUNTIME), abs=0.01)


def frames_of(view):
    return {frame for stack in view for frame in stack.split(";") if "!" in frame and not frame.startswith("Event")}


def test_a_cut_runtime_trace_keeps_its_view_and_names(tmp_path):
    whole = info(RUNTIME)
    half = f"{(whole['end_ns'] - whole['start_ns']) // 2}ns"
    output = converted(tmp_path, RUNTIME, "--end", half)
    assert_is_of_the_runtime(output)
    frames = frames_of(runtime_view(output))
    assert len(frames) > 10
    assert frames <= frames_of(runtime_view(RUNTIME))
    assert not any("BROKEN" in stack for stack in perfview_thread_time(output))

    def folded(source, *options):
        return parse_folded(run(source, "--to", "folded", "-o", "-", *options).text)

    assert folded(output) == folded(RUNTIME, "--end", half)


def test_merged_runtime_traces_keep_their_view(tmp_path):
    (tmp_path / "build.json").write_text(
        json.dumps([{"ph": "X", "name": "job", "ts": 1, "dur": 5, "pid": 3, "tid": 3}])
    )
    output = converted(tmp_path, [RUNTIME, RUNTIME, tmp_path / "build.json"])
    assert_is_of_the_runtime(output)
    assert frames_of(runtime_view(output)) == frames_of(runtime_view(RUNTIME))

    def cpu_time(path):
        return sum(value for stack, value in runtime_view(path).items() if stack.endswith("CPU_TIME"))

    assert cpu_time(output) == pytest.approx(2 * cpu_time(RUNTIME), rel=1e-3)
