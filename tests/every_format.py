"""One row for each format. The tests that cross formats, and the fuzzers, take their inputs from here."""

import gzip
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Flag, auto

import pytest

import jfr_tool
import js_figures
import source_figures as tool
from harness import PERF_SYMBOLS, TESTDATA, corpus_files, expected, run
from otlp_files import span_bounds
from record_bounds import events_in_field_2, json_events, lines, perf_records, protobuf_fields
from thinning import first_bytes, thin_ctf, thin_ftrace, thin_json, thin_perf, thin_speedscope

EXTENSIONS = {
    "chrome-json": ".json",
    "perfetto": ".pftrace",
    "firefox": ".firefox.json",
    "nettrace": ".nettrace",
    "speedscope": ".speedscope.json",
    "pprof": ".pprof",
    "folded": ".folded",
    "flamegraph": ".html",
    "table": ".csv",
    "ir": ".tcir",
}


class Use(Flag):
    MATRIX = auto()  # test_matrix.py
    AGREEMENT = auto()  # test_agreement.py
    DETERMINISM = auto()  # test_determinism.py
    CUTS = auto()  # test_cuts_and_holes.py
    THREADS = auto()  # test_threads.py


MATRIX, AGREEMENT, DETERMINISM, CUTS, THREADS = Use


@dataclass(frozen=True, repr=False)
class Sample:
    """A file in testdata, or what `writer` makes of it."""

    name: str
    uses: Use = ~Use(0)
    writer: str | None = None
    records: Callable | None = None  # From record_bounds.py. A cut must then yield exactly the records before it.
    has_end_mark: bool = True  # Without one, a cut between two records cannot be noticed.
    hole_within: int | None = None  # Holes are tried too, and must be placed this closely: a record, block or page.
    full: bool = False  # Only for `./dev test --full`.

    def __repr__(self):
        return f"{self.name} {self.writer or ''}".strip()

    @property
    def original(self):
        return TESTDATA / self.name

    @property
    def options(self):
        return () if self.writer else options_for(self.original)

    def path(self, folder):
        if not self.writer:
            return self.original
        outputs, _ = write_all(self.original, folder / "made", *options_for(self.original), writers=[self.writer])
        return outputs[self.writer]


@dataclass(frozen=True)
class Reader:
    """Its files lie in the folders of its name, in testdata and in the corpus. Each Use needs one of its samples."""

    truth: Callable | None  # From source_figures.py: asks the format's own tool. None if that is traceconv.
    samples: Sequence[Sample]
    options: Sequence = ()  # What its files need on the command line.
    corpus: Sequence[str] | None = ()  # Globs, or none for the files in expected.json. None if it has no corpus.
    corpus_folder: str | None = None  # If it shares one with other readers. The globs then tell their files apart.
    has_truth: Callable = lambda path: True  # Of a corpus file.
    seeds: Sequence[str] = ()  # Globs in testdata for the fuzzer, or none for the samples.
    thin: Callable = first_bytes  # From thinning.py.


READERS = {
    "perf": Reader(
        tool.perf,
        [
            Sample("perf/switch-events.data", MATRIX),
            Sample("perf/fp.data", AGREEMENT | DETERMINISM, hole_within=1200),
            Sample("perf/tracepoints.data", DETERMINISM),
            Sample("perf/dwarf.data", DETERMINISM | THREADS),
            Sample("perf/zstd-dwarf.data", THREADS),
            Sample("perf/threads.data", THREADS),
            Sample("perf/pipe.data", THREADS, hole_within=1200),
            Sample("perf/flat-period.data", CUTS, records=perf_records),
            Sample("perf/pipe-tracepoints.data", CUTS, records=perf_records, has_end_mark=False),
            Sample("perf/zstd.data", CUTS),
        ],
        options=PERF_SYMBOLS,
        has_truth=tool.has_figures,
        seeds=["perf/*.data"],
        thin=thin_perf,
    ),
    "perf-script": Reader(
        tool.perf_script,
        [
            Sample("perf-script/fp.txt.gz", AGREEMENT | THREADS),
            Sample("perf-script/switch-events.txt", MATRIX, hole_within=200),
            Sample("perf-script/tracepoints.txt.gz", DETERMINISM),
            Sample("perf-script/flat-period.txt", CUTS, records=lines, has_end_mark=False),
        ],
        # The maps of an archive name more than its text does, and the oracles split Java's names at their semicolons.
        has_truth=lambda path: path.suffix != ".zip" and path.name != "java-no-time.txt",
    ),
    "chrome-json": Reader(
        tool.chrome_json,
        [
            Sample("chrome-json/rec-node-20.json", MATRIX | DETERMINISM),
            Sample("chrome-json/rec-clang-14.json", AGREEMENT),
            Sample("chrome-json/made-system-trace.json", DETERMINISM | CUTS),
            Sample("chrome-json/rec-tsc.json", CUTS, records=json_events, has_end_mark=False),
            Sample("chrome-json/rec-go-build.json.gz", CUTS),
            Sample("chrome-json/rec-cmake.json", THREADS, hole_within=400),
        ],
        has_truth=tool.has_figures,
        seeds=["chrome-json/cases/[!e]*", "chrome-json/made-*", "chrome-json/rec-*"],
        thin=thin_json,
    ),
    "perfetto": Reader(
        tool.trace_processor,
        [
            Sample("perfetto/made-heap-profile.pftrace", MATRIX | DETERMINISM),
            Sample("perfetto/made-streaming-profile.pftrace", AGREEMENT),
            Sample("perfetto/rec-chromium-156.pftrace.gz", DETERMINISM),
            Sample(
                "perfetto/made-compressed-packets.pftrace", AGREEMENT | CUTS, None, protobuf_fields, has_end_mark=False
            ),
            Sample("chrome-json/rec-tsc.json", CUTS, "perfetto", protobuf_fields, has_end_mark=False),
            Sample("ftrace/rec-events.dat", CUTS, "perfetto", protobuf_fields, has_end_mark=False),
            Sample("chrome-json/rec-go-build.json.gz", THREADS, "perfetto", hole_within=100_000),
        ],
        has_truth=tool.has_figures,
        seeds=["perfetto/*.pftrace*"],
    ),
    "ftrace": Reader(
        tool.ftrace,
        [
            Sample("ftrace/rec-events.dat", ~CUTS),
            Sample("ftrace/rec-graph.dat", AGREEMENT),
            Sample("ftrace/made-le64.dat", CUTS),
            Sample("ftrace/made-le64.v7-zstd.dat", CUTS),
            Sample("ftrace/rec-graph.txt", DETERMINISM | CUTS, records=lines, has_end_mark=False),
            Sample("ftrace/rec-events.txt", CUTS, records=lines, has_end_mark=False, hole_within=200),
        ],
        seeds=["ftrace/*.dat", "ftrace/*.txt"],
        thin=thin_ftrace,
    ),
    "ctf": Reader(
        tool.ctf,
        [Sample("ctf/rec-lttng-ust.tar.gz", ~CUTS), Sample("ctf/rec-barectf.tar", MATRIX | CUTS)],
        has_truth=lambda path: path.name == "rec-lttng-ust",
        thin=thin_ctf,
    ),
    "otlp": Reader(
        tool.otlp,
        [
            Sample("otlp/rec-node.pb", records=span_bounds, has_end_mark=False),
            Sample("otlp/rec-dotnet.framed.pb", AGREEMENT | CUTS, has_end_mark=False, full=True),
            Sample("otlp/spans.jsonl", CUTS, has_end_mark=False),
            Sample("otlp/rec-jfrconv-4.5.profiles.pb.gz", MATRIX | AGREEMENT | DETERMINISM, full=True),
        ],
        has_truth=lambda path: "profiles" not in path.name or expected(path).get("layout") == "1.10",
        seeds=["otlp/rec-*", "otlp/spans.jsonl"],
    ),
    "pw-kernel": Reader(
        tool.pw_kernel,
        [Sample("pw-kernel/wrapped.bin", ~CUTS), Sample("pw-kernel/partial.bin", CUTS)],
        options=("--elf", TESTDATA / "pw-kernel/firmware.elf", "--tick-hz", "20000000"),
        corpus=["*.bin"],
        has_truth=lambda path: path.name == "partial.bin",
        seeds=["pw-kernel/*.bin"],
        thin=bytes,
    ),
    "nettrace": Reader(
        tool.nettrace,
        [
            Sample("nettrace/recorded-activities.nettrace", hole_within=150_000),
            Sample("chrome-json/rec-tsc.json", CUTS, "nettrace"),
            Sample("chrome-json/rec-chromium-156.json.gz", THREADS, "nettrace", hole_within=70_000),
        ],
        has_truth=tool.has_figures,
        seeds=["nettrace/*.nettrace"],
    ),
    "jfr": Reader(
        jfr_tool.execution_samples,
        [
            Sample("jfr/rec-jdk17.jfr", MATRIX | AGREEMENT | DETERMINISM | CUTS),
            Sample("jfr/rec-jdk25.jfr.gz", AGREEMENT | THREADS, full=True),
            Sample("jfr/rec-async-profiler-4.5.jfr.gz", MATRIX | AGREEMENT | DETERMINISM, full=True),
            Sample("jfr/made.jfr", CUTS | THREADS, has_end_mark=False),
        ],
        corpus=["[!v]*.jfr*", "version-1.0.jfr"],
        has_truth=lambda path: "refused" not in expected(path) and expected(path)["samples"] > 0,
        seeds=["jfr/made.jfr", "jfr/rec-async*"],
    ),
    "pprof": Reader(
        tool.pprof,
        [
            Sample("pprof/rec-go-cpu.pb.gz", MATRIX | AGREEMENT | THREADS),
            Sample("pprof/rec-go-heap.pb.gz", AGREEMENT | DETERMINISM | CUTS),
            Sample("perf/flat-period.data", CUTS, "pprof", events_in_field_2),
        ],
        has_truth=lambda path: expected(path).get("encoding") == "proto",
        seeds=["pprof/*.pb.gz"],
    ),
    "firefox": Reader(
        tool.firefox,
        [
            Sample("firefox/rec-samply.json.gz", MATRIX | AGREEMENT | DETERMINISM),
            Sample("firefox/rec-firefox-153.json.gz", CUTS | THREADS),
            Sample("firefox/rec-firefox-153.json.gz", MATRIX | AGREEMENT | DETERMINISM, full=True),
            Sample("perf/switch-events.data", CUTS, "firefox"),
        ],
        options=("--no-symbols",),
        corpus=["*firefox*", "*samply*"],
        corpus_folder="js-profiles",
        seeds=["firefox/made-*", "firefox/rec-samply*"],
        thin=bytes,
    ),
    "v8": Reader(
        js_figures.v8,
        [Sample("v8/rec-node-20.cpuprofile"), Sample("v8/rec-node-26.heapprofile", ~THREADS, full=True)],
        corpus=["*.cpuprofile", "*.heapprofile"],
        corpus_folder="js-profiles",
        thin=bytes,
    ),
    "speedscope": Reader(
        js_figures.speedscope,
        [
            Sample("speedscope/rec-rbspy.speedscope.json", MATRIX | AGREEMENT | DETERMINISM),
            Sample("speedscope/rec-py-spy.speedscope.json.gz", MATRIX | AGREEMENT | THREADS, full=True),
            Sample("speedscope/rec-dotnet-trace.speedscope.json.gz", full=True),
        ],
        corpus=["*.speedscope.json"],
        corpus_folder="js-profiles",
        thin=thin_speedscope,
    ),
    "folded": Reader(
        tool.folded,
        [
            Sample("folded/made.folded", AGREEMENT),
            Sample("folded/made.folded", MATRIX | DETERMINISM, full=True),
            Sample("perf/fp.data", CUTS, "folded", lines, has_end_mark=False),
            Sample("perf/node.data", THREADS, "folded", hole_within=5000),
        ],
        corpus=None,
    ),
    "ir": Reader(
        None,
        [
            Sample("perf/zstd-dwarf.data", AGREEMENT, "ir"),
            Sample("perf/flat-period.data", CUTS, "ir", events_in_field_2),
            Sample("ir/v1-slices.tcir", MATRIX | DETERMINISM | THREADS, full=True),
        ],
        corpus=None,
    ),
}
REREAD = [name for name in EXTENSIONS if name in READERS]
SAMPLES = [sample for reader in READERS.values() for sample in reader.samples]


def samples_for(use):
    """For parametrize."""
    return [
        pytest.param(sample, id=repr(sample), marks=[pytest.mark.full] * sample.full)
        for sample in SAMPLES
        if use in sample.uses
    ]


def corpus_cases(folder, *patterns, keep=lambda path: True):
    """For parametrize, with --full."""
    return [
        pytest.param(*case.values, id=f"corpus/{folder}/{case.id}", marks=[*case.marks, pytest.mark.full])
        for case in corpus_files(folder, *patterns, keep=keep)
    ]


def corpus_of_every_reader(keep=lambda reader, path: True):
    """The public files that we read. Those named legacy are in a form that we refuse."""
    return [
        case
        for name, reader in READERS.items()
        if reader.corpus is not None
        for case in corpus_cases(
            reader.corpus_folder or name,
            *reader.corpus,
            keep=lambda path, reader=reader: not path.name.startswith("legacy") and keep(reader, path),
        )
    ]


def reader_of(path):
    """Of a file in testdata or in the corpus."""
    for reader in READERS.values():
        if path.parent.name == reader.corpus_folder and any(map(path.match, reader.corpus)):
            return reader
    return next(READERS[folder.name] for folder in path.parents if folder.name in READERS)


def options_for(path):
    """What a file needs on the command line. Files of other makers, in deeper folders, do not fit our symbols."""
    folder = path.parent.parent if path.parent.name == "own" else path.parent
    if any(folder.name == reader.corpus_folder for reader in READERS.values()):
        return reader_of(path).options
    return READERS[folder.name].options if folder.name in READERS else ()


def unpacked(path):
    data = path.read_bytes()
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def write_all(source, folder, *options, writers=EXTENSIONS, **run_options):
    """Converts once, through the IR, to each of `writers`. Returns {writer: path} and the report."""
    folder.mkdir(exist_ok=True)
    outputs = {writer: folder / f"out{EXTENSIONS[writer]}" for writer in writers}
    flags = [word for path in outputs.values() for word in ("-o", path)]
    run(source, *flags, *options, "--reencode", "--allow-empty", "--report", folder / "report", **run_options)
    return outputs, json.loads((folder / "report").read_bytes())


def loss_counts(report):
    return {loss["id"]: loss["count"] for loss in report["losses"]}
