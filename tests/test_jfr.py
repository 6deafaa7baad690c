"""The JFR reader on files that are built by hand, and on the public ones."""

import json
import re
import struct
from collections import Counter

import pytest

from harness import TESTDATA, convert, corpus_files, expected, folded_of, info, peak_memory_bytes, run
from jfr_files import MS, STACK, START_NS, STATE, Chunk, busy, pack, record, with_every_value, write
from oracles import perfetto_sql, perfview_cpu, pprof_raw


def top(path, *options):
    table = json.loads(run("top", path, "--json", *options).stdout)
    return table["event"], table["unit"], {row["name"]: row["self"] for row in table["rows"] if row["self"]}


def columns(path, tmp_path, *options):
    result = convert(path, tmp_path / "out.pprof", *options)
    profile = pprof_raw(tmp_path / "out.pprof")
    return dict(zip(profile.sample_types, profile.totals)), result


def json_events(path):
    return json.loads(run(path, "--to", "chrome-json", "-o", "-").stdout)["traceEvents"]


def test_the_made_file_is_current():
    assert (TESTDATA / "jfr/made.jfr").read_bytes() == b"".join(bytes(busy(index)) for index in range(3))


def test_a_clean_file_gives_no_warning(tmp_path):
    path = write(tmp_path / "in.jfr", busy(0).setting("wall", "5000000"))
    for extension in ("pprof", "nettrace", "pftrace", "json"):
        assert "warning" not in run(path, "-o", tmp_path / f"out.{extension}", "--strict").stderr


def test_every_kind_of_value(tmp_path):
    path = write(tmp_path / "in.jfr", with_every_value(Chunk(ticks_per_second=1000), 7))
    (values,) = (event["args"] for event in json_events(path) if event["name"] == "demo.Values")
    assert values.pop("link").startswith("{weight=3, next={weight=3, ")
    assert values == {
        "flag": True,
        "small": -3,
        "letter": "€",
        "negative": -300,
        "large": 2**32 - 1,
        "texts": ["", "", "pooled", "é", "😀", "é", "😀"],
        "points": [{"x": -1, "y": 0.5}],
        "wait": 250 * MS,
        "due": str(START_NS + 7 * MS),
    }


def test_keys_and_ids_last_for_one_chunk(tmp_path):
    first = Chunk().event("jdk.JVMInformation", 0, "", "", 40).sample(1, "A.one")
    second = Chunk(START_NS - 10**9, first_id=50).event("jdk.JVMInformation", 0, "", "", 41).sample(1, "B.two")
    path = write(tmp_path / "in.jfr", first, second)
    assert (folded_of(path, "--pid", 40), folded_of(path, "--pid", 41)) == ({"java;A.one": 1}, {"java;B.two": 1})


def test_samples_weigh_the_period_of_their_time(tmp_path):
    first = Chunk().setting("period", "20 ms", 5).setting("period", "1 ms", 100 * MS).setting("period", "everyChunk")
    first.sample(0, "A.slow").sample(100 * MS, "A.fast")
    path = write(tmp_path / "in.jfr", first, Chunk(START_NS + 10**9).sample(0, "A.later"))
    assert top(path) == ("jdk.ExecutionSample", "nanoseconds", {"A.slow": 20 * MS, "A.fast": MS, "A.later": MS})


def test_samples_without_a_period_are_counted(tmp_path):
    totals, result = columns(write(tmp_path / "in.jfr", Chunk().sample(0, "A.run")), tmp_path)
    assert (totals, result.losses) == ({"samples/count": 1}, {"jfr.no_period": 1, "jfr.jvm_details": 1})


@pytest.mark.parametrize(
    ("event", "interval", "column", "weight"),
    [("cpu", 0, "cpu/nanoseconds", 10 * MS), ("wall", 0, "wall/nanoseconds", 50 * MS), ("LLC", 9, "LLC/count", 9)],
)
def test_async_profiler_says_what_it_sampled(tmp_path, event, interval, column, weight):
    chunk = Chunk().setting("event", event, of="jdk.ActiveRecording").setting("interval", str(interval))
    assert columns(write(tmp_path / "in.jfr", chunk.sample(0, "A.run")), tmp_path)[0][column] == weight


def test_wall_samples_among_cpu_samples_are_kept_apart(tmp_path):
    chunk = (
        Chunk().setting("event", "cpu", of="jdk.ActiveRecording").setting("interval", "1000").setting("wall", "7000")
    )
    chunk.sample(0, "A.run", "STATE_DEFAULT").sample(1, "A.run").sample(2, "A.sleep", "STATE_SLEEPING")
    chunk.on_main("profiler.WallClockSample", 3, "A.sleep", chunk.key(STATE, "STATE_SLEEPING"), 5)
    path = write(tmp_path / "in.jfr", chunk)
    assert top(path)[2] == {"A.run": 1}
    assert top(path, "--event", "wall", "--weight", "period")[2] == {"A.run": 7000, "A.sleep": 42000}


@pytest.fixture
def mixed(tmp_path):
    chunk = Chunk().setting("period", "10 ms").sample(1, "A.run")
    chunk.on_main("jdk.ObjectAllocationInNewTLAB", 2, "A.make", chunk.type("java/lang/String"), 24, 1000)
    chunk.on_main("jdk.ObjectAllocationOutsideTLAB", 3, "A.make", chunk.type("[[I"), 500)
    chunk.on_main("jdk.ObjectAllocationSample", 3, "A.make", chunk.type("[[I"), 1400)
    chunk.on_main("jdk.ObjectAllocationSample", 4, "A.make", chunk.type("[LA;"), 1)
    chunk.on_main("jdk.JavaMonitorEnter", 10 * MS, "A.pay", chunk.type("A"), duration=2 * MS)
    lock = chunk.type("java/util/concurrent/locks/ReentrantLock$NonfairSync")
    chunk.on_main("jdk.ThreadPark", 20 * MS, "A.pay", lock, duration=3 * MS)
    chunk.on_main("jdk.ThreadPark", 30 * MS, "A.idle", chunk.type("Queue"), duration=40 * MS)
    chunk.on_main("jdk.SocketRead", 80 * MS, "A.fetch", "db", 77, duration=8 * MS)
    return write(tmp_path / "in.jfr", chunk)


LOCKS = {"A": 2 * MS, "java.util.concurrent.locks.ReentrantLock$NonfairSync": 3 * MS}


@pytest.mark.parametrize(
    ("options", "unit", "rows"),
    [
        ("", "samples", {"A.run": 1}),
        ("--event alloc", "bytes", {"java.lang.String": 1000, "int[][]": 500}),
        ("--event jdk.ObjectAllocationSample", "bytes", {"int[][]": 1400, "A[]": 1}),
        ("--event lock", "nanoseconds", LOCKS),
        ("--event jdk.SocketRead", "nanoseconds", {"A.fetch": 8 * MS}),
        ("--event jdk.SocketRead --weight bytesRead", "bytes", {"A.fetch": 77}),
        ("--event off-cpu", "nanoseconds", LOCKS | {"Queue": 40 * MS, "A.fetch": 8 * MS}),
    ],
)
def test_one_family_of_events_is_shown(mixed, options, unit, rows):
    assert top(mixed, *options.split())[1:] == (unit, rows)


def test_pprof_has_a_column_for_each_family(mixed, tmp_path):
    totals, _ = columns(mixed, tmp_path)
    assert list(totals)[-1] == "cpu/nanoseconds"
    wanted = {"cpu/nanoseconds": 10 * MS, "alloc_space/bytes": 1500, "sampled_alloc/bytes": 1401}
    assert (wanted | {"lock/nanoseconds": 5 * MS}).items() <= totals.items()


@pytest.mark.parametrize(("event", "unit", "total"), [("alloc", "bytes", 1500), ("lock", "milliseconds", 5)])
def test_perfview_shows_the_chosen_event(mixed, tmp_path, event, unit, total):
    assert f"in {unit}" in convert(mixed, tmp_path / "out.nettrace", "--event", event).stderr
    assert sum(perfview_cpu(tmp_path / "out.nettrace").values()) == total


@pytest.mark.parametrize("extension", ["pftrace", "json"])
def test_events_that_do_not_nest_keep_their_times(tmp_path, extension):
    chunk, spans = Chunk(), [(0, 50), (10, 60), (20, 5), (55, 30)]
    for start, length in spans:
        chunk.on_main("demo.Task", start * MS, "A.run", duration=length * MS)
        chunk.event("demo.Task", start * MS, length * MS, 0, 0)  # Of no thread.
    convert(write(tmp_path / "in.jfr", chunk), tmp_path / f"out.{extension}", "--strict")
    query = "select ts - (select min(ts) from slice) as start, dur from slice order by 1"
    rows = perfetto_sql(tmp_path / f"out.{extension}", query)
    assert [(row["start"] / MS, row["dur"] / MS) for row in rows] == sorted(spans * 2)


def test_virtual_threads_beyond_the_limit_share_a_track(tmp_path):
    chunk = Chunk().setting("period", "1 ms")
    for id in range(1, 10_006):
        chunk.sample(id, "A.run", thread=chunk.thread("", 0, id))
    path = write(tmp_path / "in.jfr", chunk)
    assert convert(path, tmp_path / "out.pprof").losses == {"jfr.shared_track": 5, "jfr.jvm_details": 10_005}
    assert folded_of(path, "--thread", "virtual thread 9") == {"java;A.run": 1}
    assert folded_of(path, "--thread", "other virtual threads") == {"java;A.run": 5}


def test_details_that_no_output_has_are_counted(tmp_path):
    result = convert(path := TESTDATA / "jfr/rec-jdk17.jfr", tmp_path / "out.pprof")
    (note,) = (loss for loss in result.report["losses"] if loss["id"] == "jfr.jvm_details")
    events, counts = info(path)["by_type"], note["by_name"]
    assert note["severity"] == "note"
    assert counts["thread state"] == events["jdk.ExecutionSample"] + events.get("jdk.NativeMethodSample", 0)
    assert counts["bytecode index"] == counts["frame type"] >= counts["thread state"]


def test_what_the_recorder_lost_is_reported(tmp_path):
    chunk = Chunk().setting("period", "1 ms").event("jdk.DataLoss", 1, 4096)
    chunk.event("jdk.ExecutionSample", 2, chunk.thread(), chunk.key(STACK, 1, [(chunk.method("A.deep"), 1)]), 0)
    path = write(tmp_path / "in.jfr", chunk)
    losses = convert(path, tmp_path / "out.pprof").losses
    assert losses == {"jfr.recorder_lost_bytes": 4096, "jfr.truncated_stack": 1, "jfr.jvm_details": 1}
    assert folded_of(path) == {"java;[truncated];A.deep": 1}


def patched(data, at, new):
    return data[:at] + new + data[at + len(new) :]


WHOLE = bytes(busy(0))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (patched(WHOLE, 4, b"\0\0\0\x09"), "byte 0: this is version 0.9 of JFR"),
        (patched(WHOLE, 4, b"\0\3"), "byte 0: version 3.1 of JFR is not supported"),
        (patched(WHOLE, 67, b"\5"), "byte 0: JFR with compressed ticks is not supported"),
        (patched(WHOLE, 56, bytes(8)), "byte 0: the chunk's clock has no frequency"),
        (WHOLE[:500], "byte 500: the recording ends before the metadata"),
    ],
    ids=range(5),
)
def test_a_refusal_has_place_and_cause(data, message):
    assert f"<stdin>: {message}" in run("info", "-", stdin=data, code=1).stderr


def with_record(data):
    chunk = busy(0)
    chunk.records.insert(5, data)
    return bytes(chunk)


@pytest.mark.parametrize(
    ("data", "loss", "samples"),
    [
        (with_record(bytes(300)), "jfr.bad_record", 22),  # It resumes at the checkpoint after the tenth sample.
        (with_record(record(Chunk().ids["jdk.SocketRead"], 1, 1, 1, 1, b"\x09")), "jfr.bad_record", 30),
        (with_record(b"C" + pack([(999, [])])), "jfr.bad_pool", 30),
        (WHOLE + b"junk" * 50 + bytes(busy(1)), "jfr.bad_chunk", 60),
        (patched(WHOLE, 64, b"\7"), "jfr.cut_short", 30),
        (patched(WHOLE, 8, bytes(24)), "jfr.cut_short", 30),
    ],
    ids=["zeros", "string", "pool", "between chunks", "unfinished", "open header"],
)
def test_damage_costs_only_what_it_hides(tmp_path, data, loss, samples):
    result = convert("-", tmp_path / "out.pprof", stdin=data, code=3)
    assert [each["id"] for each in result.report["losses"] if each["severity"] == "damage"] == [loss]
    assert result.report["by_type"]["jdk.ExecutionSample"] == samples


@pytest.mark.full
def test_one_huge_chunk_takes_bounded_memory(tmp_path):
    """160 MB of stacks that all differ, and 60 MB of samples, the last of which is the earliest."""
    chunk, stacks, repeats = Chunk().setting("period", "1 ms"), 200_000, 20
    methods = [pack(chunk.method(f"A.f{i}"), 5) for i in range(500)]
    outer, thread, id = b"".join(methods[:270]), chunk.thread(), chunk.ids["jdk.ExecutionSample"]
    chunk.pools[STACK] = [(i, pack(0, 272, methods[i % 500], methods[i // 500], outer)) for i in range(stacks)]
    deep = b"".join(record(id, MS + i, thread, i, 0) for i in range(stacks))
    shallow = record(id, 2 * MS, thread, chunk.key(STACK, 0, [(chunk.method("A.idle"), 1)]) + stacks, 0)
    chunk.pools[STACK][-1] = (chunk.pools[STACK][-1][0] + stacks, chunk.pools[STACK][-1][1])
    chunk.records += [deep, shallow * stacks * repeats, record(id, 0, thread, 0, 0)]
    path = write(tmp_path / "in.jfr", chunk)
    assert struct.unpack_from(">q", path.read_bytes(), 8)[0] > 200e6
    assert peak_memory_bytes("top", path, "--threads", 2) < 128e6
    assert top(path)[2] == {f"A.f{i}": 400 + (i == 0) for i in range(500)} | {"A.idle": stacks * repeats}


def without_lambda_numbers(name):
    return re.sub(r"\+0x\w+\.\d+|\.0x\w+", "", name)


@pytest.mark.parametrize("path", corpus_files("jfr"))
def test_public_files(path, tmp_path):
    figures = expected(path)
    if "samples" not in figures:
        assert "version 0.9" in run("info", path, code=1).stderr
        return
    report = info(path)
    assert report["by_type"] == figures.get("by_type", report["by_type"])
    assert [loss for loss in report["losses"] if loss["severity"] == "damage"] == []
    for name, total in figures.get("sums", {}).items():
        event, _, field = name.rpartition(".")
        weight = "count" if field == "samples" else field
        assert sum(top(path, "--event", event, "--weight", weight)[2].values()) == total
    if not figures["samples"]:
        return
    leaves = Counter()
    for name, count in top(path)[2].items():
        leaves[without_lambda_numbers(name)] += count
    assert leaves.total() == figures["samples"]
    assert [leaves[without_lambda_numbers(name)] for name, _ in figures["top_leaves"]] == [
        count for _, count in figures["top_leaves"]
    ]
    if "first_sample_ns" in figures:
        convert(path, tmp_path / "cpu.tcir", "--event", "cpu")
        times = info(tmp_path / "cpu.tcir")
        assert times["events"] == figures["samples"]
        assert abs(times["start_ns"] - figures["first_sample_ns"]) <= 1
        # The JDK may go by the first chunk's clock throughout, from which later ones differ a little.
        assert abs(times["end_ns"] - figures["last_sample_ns"]) <= 1000
