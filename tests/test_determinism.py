"""For each reader and writer, the bytes depend on the input and the options, and not on how the work is done."""

import hashlib
import random
import re

import pytest

import perf_files
import trace_dat
from every_format import DETERMINISM, REREAD, corpus_of_every_reader, options_for, samples_for, write_all
from harness import run
from ir_files import write_ir
from random_traces import random_trace
from traceconv_plugin import read_stream


def contents(path):
    """Without the input's name, which a flame graph shows."""
    data = path.read_bytes()
    return re.sub(rb'"source": "[^"]*"', b"", data, count=1) if path.suffix == ".html" else data


def digests(outputs):
    return {writer: hashlib.sha256(contents(path)).hexdigest() for writer, path in outputs.items()}


def outcome(source, folder, *options, **run_options):
    """The outputs' digests, and what the report says about the trace."""
    outputs, report = write_all(source, folder, *options, code=(0, 3), **run_options)
    return digests(outputs), {key: report[key] for key in ("events", "by_type", "start_ns", "end_ns", "losses")}


def mappings_in(path):
    with path.open("rb") as file:
        return [repr(message | {"id": 0}) for kind, message in read_stream(file) if kind == "mapping"]


def check_every_way_of_running(source, options, tmp_path):
    wanted = outcome(source, tmp_path / "first", *options, "--threads", 1)
    # The least budget, 32M, is too small for the tables of all ten writers at once.
    assert outcome(source, tmp_path / "two", *options, "--threads", 2, "--memory", "40M") == wanted
    assert outcome(source, tmp_path / "eight", *options, "--threads", 8) == wanted
    assert outcome("-", tmp_path / "pipe", *options, stdin=source.read_bytes()) == wanted
    # Alone, some writers stream, and then from four threads on the workers merge the events.
    for writer, digest in wanted[0].items():
        assert outcome(source, tmp_path / "alone", *options, "--threads", 4, writers=[writer])[0] == {writer: digest}
    through = outcome(tmp_path / "first/out.tcir", tmp_path / "through")[0]
    if through["ir"] != wanted[0]["ir"]:
        # A recording can define equal mappings, of which its reader makes one.
        first, second = (mappings_in(tmp_path / name / "out.tcir") for name in ("first", "through"))
        assert len(first) > len(second) and set(first) == set(second)
        assert outcome(tmp_path / "through/out.tcir", tmp_path / "again")[0] == through
    assert through | {"ir": None} == wanted[0] | {"ir": None}


@pytest.mark.parametrize("sample", samples_for(DETERMINISM))
def test_recordings(sample, tmp_path):
    check_every_way_of_running(sample.path(tmp_path), sample.options, tmp_path)


@pytest.mark.parametrize("source", corpus_of_every_reader(lambda _, path: path.is_file()))
def test_public_files(source, tmp_path):
    check_every_way_of_running(source, options_for(source), tmp_path)


@pytest.mark.parametrize("writer", REREAD)
def test_a_random_trace_in_each_format(writer, tmp_path):
    outputs, _ = write_all(write_ir(tmp_path / "in.tcir", random_trace(1, wild=True)), tmp_path, writers=[writer])
    check_every_way_of_running(outputs[writer], (), tmp_path)


# Each large input holds more than 32M lets the sorter keep. Times are shuffled, with many ties.
EVENTS = 100_000


def large_json():
    rng = random.Random(1)
    forms = [
        '"ph":"X","dur":{small},"args":{{"n":{n},"text":"{n:040}"}}',
        '"ph":"B"',
        '"ph":"E"',
        '"ph":"i","args":{{"k{small}":[{n}]}}',
        '"ph":"C","args":{{"v":{n}}}',
        '"ph":"b","id":{small}',
        '"ph":"e","id":{small}',
        '"ph":"s","id":{small}',
        '"ph":"f","id":{small}',
    ]
    lines = (
        f'{{"name":"f{n % 5}","cat":"c","ts":{rng.randrange(EVENTS // 4)},"pid":{n % 3},"tid":{n % 7},'
        + rng.choice(forms).format(n=n, small=n % 11)
        + "}"
        for n in range(2 * EVENTS)
    )
    # A worker folds only the batches before it.
    huge = f'{{"name":"huge","ph":"B","ts":{EVENTS // 8},"pid":1,"tid":1,"args":{{"text":"{"x" * 1_100_000}"}}}}'
    return ("[" + ",\n".join([*lines, huge]) + "]").encode()


def large_perf():
    rng = random.Random(2)
    chains = [[0x1000 + 16 * rng.randrange(200) for _ in range(rng.randrange(1, 30))] for _ in range(500)]
    maps = [perf_files.mmap(0, 0x1000, 0x1000, "/nowhere/app", pid) for pid in (1, 2, 3)]
    samples = (perf_files.sample(1000 * rng.randrange(1, EVENTS), rng.choice(chains), 1 + n % 3) for n in range(EVENTS))
    return perf_files.pipe(*maps, *samples)


def large_trace_dat():
    ticks = [[(1000 * n, trace_dat.tick(n, tid=5 + cpu)) for n in range(EVENTS // 2)] for cpu in range(4)]
    return trace_dat.TraceDat([trace_dat.pages(records) for records in ticks]).version_6()


def large_ftrace_text():
    rng = random.Random(3)
    switch = (
        "sched_switch: prev_comm=t prev_pid={} prev_prio=120 prev_state=S ==> next_comm=t next_pid={} next_prio=120"
    )
    return "".join(
        f"t-{1 + n % 9} [00{n % 4}] .... 1.{rng.randrange(EVENTS):06}: {switch.format(1 + n % 9, 1 + n % 7)}\n"
        for n in range(EVENTS)
    ).encode()


def large_folded():
    rng = random.Random(4)
    return "".join(f"{';'.join(rng.choices('abcdefgh', k=12))} {n}\n" for n in range(EVENTS)).encode()


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.mark.parametrize(
    "make, writer",
    [
        (large_json, None),
        (large_perf, None),
        full(large_trace_dat, None),
        full(large_ftrace_text, None),
        full(large_folded, None),
        full(large_folded, "pprof"),
        *(full(make, writer) for make in (large_json, large_perf) for writer in ("perfetto", "nettrace", "ir")),
    ],
)
def test_inputs_that_spill(make, writer, tmp_path):
    source = tmp_path / "large"
    source.write_bytes(make())
    if writer:
        source = write_all(source, tmp_path / "made", writers=[writer])[0][writer]
    small = ("-o", tmp_path / "out.tcir", "--memory", "32M")  # This writer never streams.
    assert "no-folder" in run(source, *small, "--temp-dir", tmp_path / "no-folder", code=4).stderr
    check_every_way_of_running(source, (), tmp_path)


def test_a_compressed_spill_gives_the_same_bytes(tmp_path):
    """A spill of this size is compressed only on tmpfs."""
    source = tmp_path / "large"
    source.write_bytes(large_json())
    run(source, "-o", tmp_path / "unspilled.json", "--memory", "2G")
    run(source, "-o", tmp_path / "spilled.json", "--memory", "32M", "--temp-dir", "/dev/shm")
    assert (tmp_path / "spilled.json").read_bytes() == (tmp_path / "unspilled.json").read_bytes()
