"""Files of every format, cut at any byte or with a hole in the middle."""

import gzip
import json
import random

import pytest

from every_format import options_for, write_all
from harness import TESTDATA, run


class Sample:
    """A file in testdata, or what `writer` makes of it. `cut_shows` is false for a format without sizes or end mark."""

    def __init__(self, name, writer=None, *options, cut_shows=True):
        self.path, self.writer, self.writer_options, self.cut_shows = TESTDATA / name, writer, options, cut_shows
        self.options = () if writer else options_for(self.path)

    def __repr__(self):
        return " ".join([f"{self.path.parent.name}/{self.path.name}", self.writer or "", *self.writer_options]).strip()

    def data(self, tmp_path):
        path = self.path
        if self.writer:
            options = (*options_for(path), *self.writer_options)
            path = write_all(path, tmp_path / "made", *options, writers=[self.writer])[0][self.writer]
        data = path.read_bytes()
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") and self.writer else data


def convert_each(files, options, tmp_path, to):
    """Converts a list of byte strings in one process. Returns their reports."""
    (tmp_path / "in").mkdir()
    paths = [tmp_path / f"in/{number:06}" for number in range(len(files))]
    for path, data in zip(paths, files):
        path.write_bytes(data)
    flags = ("--to", to, "--allow-empty", "--no-symbols", "--report", tmp_path / "report")
    run("batch", *paths, "--out-dir", tmp_path / "out", *flags, *options, code=(0, 1, 3))
    reports = [json.loads(line) for line in (tmp_path / "report").read_bytes().splitlines()]
    assert [report["inputs"][0]["path"] for report in reports] == list(map(str, paths))
    return reports


def assert_clear_refusal(report):
    name, _, cause = report["error"].partition(": ")
    assert (report["exit_code"], name) == (1, report["inputs"][0]["path"]), report["error"]
    assert len(cause) > 10 and "internal error" not in cause and "std::" not in cause, report["error"]


CUT = [
    Sample("perf/flat-period.data"),
    Sample("perf/pipe-tracepoints.data", cut_shows=False),
    Sample("perf/zstd.data"),
    Sample("chrome-json/rec-tsc.json", cut_shows=False),
    Sample("chrome-json/rec-go-build.json.gz"),
    Sample("chrome-json/made-system-trace.json", cut_shows=False),
    Sample("perfetto/made-compressed-packets.pftrace", cut_shows=False),
    Sample("ftrace/made-le64.dat"),
    Sample("ftrace/made-le64.v7-zstd.dat"),
    Sample("ftrace/rec-graph.txt", cut_shows=False),
    Sample("ftrace/rec-events.txt", cut_shows=False),
    Sample("pprof/rec-go-heap.pb.gz"),
    Sample("pw-kernel/partial.bin"),
    Sample("nettrace/recorded-activities.nettrace"),
    Sample("chrome-json/rec-tsc.json", "nettrace"),
    Sample("chrome-json/rec-tsc.json", "perfetto", cut_shows=False),
    Sample("ftrace/rec-events.dat", "perfetto", cut_shows=False),
    Sample("perf/flat-period.data", "pprof", cut_shows=False),
    Sample("perf/fp.data", "folded", cut_shows=False),
    Sample("perf/flat-period.data", "ir"),
]


@pytest.mark.parametrize("count", [100, pytest.param(2000, marks=pytest.mark.full)])
@pytest.mark.parametrize("sample", CUT, ids=repr)
def test_a_cut_file_yields_the_records_before_the_cut(sample, count, tmp_path):
    data = sample.data(tmp_path)
    count = min(count, len(data), 10**8 // len(data) // 4)
    rng = random.Random(len(data))
    run_at = rng.randrange(len(data))
    edges = [*range(1, 200, 2000 // count), *range(run_at, run_at + count // 5), *range(len(data) - 10, len(data) + 1)]
    cuts = sorted({cut for cut in edges + rng.sample(range(len(data)), count) if 0 < cut <= len(data)})
    reports = convert_each([data[:cut] for cut in cuts], sample.options, tmp_path, "pprof")

    whole, before = reports[-1], 0
    assert whole["status"] == "ok" and whole["events"] > 0
    for cut, report in zip(cuts, reports):
        if report["status"] == "failed":
            assert_clear_refusal(report)
            assert before == 0, f"refused at {cut}, though an earlier cut gave events: {report['error']}"
            continue
        assert before <= report["events"] <= whole["events"], cut
        before = report["events"]
        if before < whole["events"] and report["status"] == "ok":
            # Only a cut between two records may pass for a whole file, so the byte before is not such a place.
            assert not sample.cut_shows, f"the cut at {cut} is not reported"
    assert any(0 < report["events"] < whole["events"] for report in reports) or whole["events"] < 20


# How far from the hole the reported offset may be: a record, or for the formats of blocks and pages, one of those.
HOLED = [
    (Sample("perf/fp.data"), 1200),
    (Sample("perf/pipe.data"), 1200),
    (Sample("chrome-json/rec-cmake.json"), 400),
    (Sample("chrome-json/rec-go-build.json.gz", "perfetto"), 100_000),
    (Sample("chrome-json/rec-chromium-156.json.gz", "nettrace"), 70_000),
    (Sample("nettrace/recorded-activities.nettrace"), 70_000),
    (Sample("ftrace/rec-events.txt"), 200),
    (Sample("perf/node.data", "folded"), 5000),
]


def holes_in(data, size, seed):
    """Eight copies, each with zeros from another start, as a crash leaves them."""
    starts = random.Random(seed).sample(range(len(data) // 3, len(data) * 2 // 3), 8)
    return starts, [data[:start] + bytes(size) + data[start + size :] for start in starts]


def first_damage(report):
    assert report["status"] == "salvaged", report
    return min(
        loss["first_offset"] for loss in report["losses"] if loss["severity"] == "damage" and loss["first_offset"]
    )


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 10))])
@pytest.mark.parametrize("sample, distance", HOLED, ids=repr)
def test_a_hole_is_placed_and_reading_resumes(sample, distance, seed, tmp_path):
    data, size = sample.data(tmp_path), 2048
    starts, holed = holes_in(data, size, seed)
    cut = [data[: start + size] for start in starts]
    whole, *reports = convert_each([data, *holed, *cut], sample.options, tmp_path, "pprof")
    for start, report, report_of_cut in zip(starts, reports, reports[len(starts) :]):
        assert start - distance <= first_damage(report) <= start + distance
        assert report_of_cut["events"] < report["events"] <= whole["events"], start


@pytest.mark.parametrize("writer", ["pprof", "ir"])
def test_a_hole_ends_a_format_without_marks_to_resume_at(writer, tmp_path):
    starts, holed = holes_in(Sample("perf/node.data", writer).data(tmp_path), 256, 0)
    for start, report in zip(starts, convert_each(holed, (), tmp_path, "pprof")):
        assert start - 200 <= first_damage(report) <= start + 256
        assert report["events"] > 0
