"""Every reader and writer with several threads and the smallest budget. `./dev tsan` runs these to find races."""

import shutil
from functools import cache

import pytest

from every_format import EXTENSIONS, REREAD, SAMPLES, THREADS
from harness import PERF_SYMBOLS, TESTDATA, run
from made_traces import slice_event, write_json
from many_programs import write_many_programs

pytestmark = pytest.mark.full

THREADED = ("--threads", 4, "--memory", "32M")
QUIET = ("--reencode", "--allow-empty", "--quiet")
OPTIONS = (*PERF_SYMBOLS, *QUIET)
RECORDED = {repr(sample): sample for sample in SAMPLES if THREADS in sample.uses}
MADE = ["slices.json", "tiled.data", "tiled.txt"]
CONVERTED = [f"mixed{EXTENSIONS[name]}" for name in REREAD] + ["mixed.tcir.zst"]


def slices(count):
    return [slice_event(f"s{i % 999}", i * 7919 % count, 3, tid=i % 8, args={"i": i}) for i in range(count)]


def write_tiled_recording(path, size):
    recording = (TESTDATA / "perf/pipe.data").read_bytes()
    half = next(at for at in range(len(recording)) if recording[at : at + 8] == b"D\0\0\0\0\0\x08\0")  # A round ends.
    path.write_bytes(recording + recording[half:] * (size // len(recording[half:])))
    return path


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """By name: an input and its options. The made ones are large enough for several jobs at once."""
    folder = tmp_path_factory.mktemp("inputs")
    write_json(folder / "slices.json", slices(30_000))
    (folder / "tiled.txt").write_bytes((TESTDATA / "ftrace/rec-events.txt").read_bytes() * 50)
    write_tiled_recording(folder / "tiled.data", 2 << 20)
    outputs = [word for name in CONVERTED for word in ("-o", folder / name)]
    run(folder / "slices.json", folder / "tiled.data", *outputs, *OPTIONS)
    recorded = {name: (s.path(tmp_path_factory.mktemp("sample")), *s.options) for name, s in RECORDED.items()}
    return {name: (folder / name, *PERF_SYMBOLS) for name in MADE + CONVERTED} | recorded


@cache
def by_one_thread(source, folder):
    """The folder with out.EXTENSION for every writer."""
    folder.mkdir()
    run(*source, *(word for e in EXTENSIONS.values() for word in ("-o", folder / f"out{e}")), *QUIET, "--threads", 1)
    return folder


@pytest.mark.parametrize("extension", EXTENSIONS.values())
@pytest.mark.parametrize("name", [*RECORDED, *MADE, *CONVERTED])
def test_threads_write_what_one_thread_writes(inputs, tmp_path, name, extension):
    output = tmp_path / f"out{extension}"
    run(*inputs[name], "-o", output, *QUIET, *THREADED)
    reference = by_one_thread(inputs[name], tmp_path.parent / name.replace("/", "-")) / output.name
    assert output.read_bytes() == reference.read_bytes()


def test_a_sort_that_spills_feeds_compressed_outputs(tmp_path):
    events = [slice_event("s", i * 7919 % 40_000, 1, args={"text": "x" * 1000}) for i in range(40_000)]
    source = write_json(tmp_path / "large.json", events)
    run(source, "-o", tmp_path / "out.tcir.zst", "-o", tmp_path / "out.json.gz", *THREADED)
    for output in ("out.tcir.zst", "out.json.gz"):
        assert run(tmp_path / output, "-o", "-", "--to", "folded", *THREADED).text.endswith("s 40000000\n")


@pytest.mark.parametrize("extension", ["nettrace", "pprof"])
def test_programs_that_come_and_go(tmp_path, extension):
    recording, _ = write_many_programs(tmp_path)
    outputs = [run(recording, "-o", "-", "--to", extension, "--threads", threads).stdout for threads in (1, 4)]
    assert outputs[0] == outputs[1]


def test_kernel_names_load_beside_a_large_recording(tmp_path):
    recording = write_tiled_recording(tmp_path / "large.data", 40 << 20)
    outputs = [run(recording, "-o", "-", "--to", "folded", *OPTIONS, "--threads", threads).text for threads in (1, 4)]
    assert outputs[0] == outputs[1]
    assert ";asm_" in outputs[0]


def test_a_batch_shares_its_symbols(tmp_path):
    names = ["dwarf.data", "zstd-dwarf.data", "fp.data", "pipe.data", "jitdump.data", "node.data"]
    (tmp_path / "in").mkdir()
    for name in names:
        shutil.copy(TESTDATA / "perf" / name, tmp_path / "in")
    for jobs in (1, 4):
        run("batch", "in", "--out-dir", jobs, "--to", "pprof", "--jobs", jobs, *OPTIONS, "--threads", 4, cwd=tmp_path)
    alone, together = ({p.name: p.read_bytes() for p in (tmp_path / jobs).glob("*.data.*")} for jobs in "14")
    assert len(alone) == len(names)
    assert together == alone
