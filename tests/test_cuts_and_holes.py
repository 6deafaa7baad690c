"""Files of every format, cut at any byte or with a hole in the middle."""

import gzip
import json
import random
import re
import struct

import pytest

from every_format import options_for, write_all
from harness import TESTDATA, run, run_program


class Sample:
    """A file in testdata, or what `writer` makes of it.

    `records` finds its records without traceconv, as (start, end, events); `events` is None if unknown.
    """

    def __init__(self, name, writer=None, records=None, has_end_mark=True):
        self.path, self.writer, self.records, self.has_end_mark = TESTDATA / name, writer, records, has_end_mark
        self.options = () if writer else options_for(self.path)

    def __repr__(self):
        return f"{self.path.parent.name}/{self.path.name} {self.writer or ''}".strip()

    def data(self, tmp_path):
        if not self.writer:
            return self.path.read_bytes()
        outputs, _ = write_all(self.path, tmp_path / "made", *options_for(self.path), writers=[self.writer])
        data = outputs[self.writer].read_bytes()
        return gzip.decompress(data) if self.writer == "pprof" else data


def perf_records(data):
    is_pipe = data[8] == 16
    at, size = (16, len(data) - 16) if is_pipe else struct.unpack_from("<2Q", data, 40)
    limit = at + size
    while at < limit:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        size += struct.unpack_from("<I", data, at + 8)[0] if kind == 66 else 0  # Tracepoint formats follow.
        yield at, at + size, int(kind == 9)
        at += size


def json_events(data):
    text, end = data.decode("latin-1"), data.index(b"[")
    while match := re.compile(r"[\s,\[]*\{").match(text, end):
        _, end = json.JSONDecoder().raw_decode(text, match.end() - 1)
        yield match.end() - 1, end, 1


def lines(data):
    """Without comments, and the rules and thread changes that function_graph draws between its events."""
    return [(line.start(1), line.end(), None) for line in re.finditer(rb"(?m)^(?!#| -+$|.* => .* $) *(.+)", data)]


def protobuf_fields(data, event_field=None):
    def varint(at):
        size = next(size for size in range(1, 11) if data[at + size - 1] < 128)
        return sum((data[at + n] & 127) << 7 * n for n in range(size)), at + size

    end = 0
    while (start := end) < len(data):
        tag, end = varint(start)
        size, end = varint(end)
        end += size if tag & 7 == 2 else 0
        yield start, end, event_field and int(tag >> 3 == event_field)


def events_in_field_2(data):
    return protobuf_fields(data, event_field=2)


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
    Sample("perf/flat-period.data", records=perf_records),
    Sample("perf/pipe-tracepoints.data", records=perf_records, has_end_mark=False),
    Sample("perf/zstd.data"),
    Sample("chrome-json/rec-tsc.json", records=json_events, has_end_mark=False),
    Sample("chrome-json/rec-go-build.json.gz"),
    Sample("chrome-json/made-system-trace.json"),
    Sample("perfetto/made-compressed-packets.pftrace", records=protobuf_fields, has_end_mark=False),
    Sample("ftrace/made-le64.dat"),
    Sample("ftrace/made-le64.v7-zstd.dat"),
    Sample("ftrace/rec-graph.txt", records=lines, has_end_mark=False),
    Sample("ftrace/rec-events.txt", records=lines, has_end_mark=False),
    Sample("pprof/rec-go-heap.pb.gz"),
    Sample("pw-kernel/partial.bin"),
    Sample("nettrace/recorded-activities.nettrace"),
    Sample("chrome-json/rec-tsc.json", "nettrace"),
    Sample("chrome-json/rec-tsc.json", "perfetto", protobuf_fields, has_end_mark=False),
    Sample("ftrace/rec-events.dat", "perfetto", protobuf_fields, has_end_mark=False),
    Sample("perf/flat-period.data", "pprof", events_in_field_2),
    Sample("perf/fp.data", "folded", lines, has_end_mark=False),
    Sample("perf/flat-period.data", "ir", events_in_field_2),
]


def says_it_is_cut(report):
    notes = ("chrome_json.unclosed", "ftrace.no_line_end", "folded.no_line_end")
    return report["status"] == "salvaged" or any(loss["id"] in notes for loss in report["losses"])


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
    records = list(sample.records(data)) if sample.records else []
    assert whole["status"] == "ok" and whole["events"] > 0
    for cut, report in zip(cuts, reports):
        if report["status"] == "failed":
            assert_clear_refusal(report)
            assert before == 0, f"refused at {cut}, though an earlier cut gave events: {report['error']}"
            continue
        assert before <= report["events"] <= whole["events"], cut
        before = report["events"]
        if records and records[0][2] is not None:
            assert before == sum(events for _, end, events in records if end <= cut), cut
        may_pass = not sample.has_end_mark and not any(start < cut < end for start, end, _ in records)
        if 0 < before < whole["events"]:  # Without --allow-empty, a file with no event is refused.
            assert says_it_is_cut(report) or may_pass, f"the cut at {cut} is not reported"
    assert any(0 < report["events"] < whole["events"] for report in reports) or whole["events"] < 20


# How far from the hole the reported offset may be: a record, or for the formats of blocks and pages, one of those.
HOLED = [
    (Sample("perf/fp.data"), 1200),
    (Sample("perf/pipe.data"), 1200),
    (Sample("chrome-json/rec-cmake.json"), 400),
    (Sample("chrome-json/rec-go-build.json.gz", "perfetto"), 100_000),
    (Sample("chrome-json/rec-chromium-156.json.gz", "nettrace"), 70_000),
    (Sample("nettrace/recorded-activities.nettrace"), 150_000),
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


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_a_block_of_zeros_anywhere_in_the_pages_of_a_trace_dat_is_placed(compression, tmp_path):
    source, path, size = TESTDATA / "ftrace/rec-events.dat", tmp_path / "whole.dat", 4096
    run_program("trace-cmd", "convert", "--file-version", 7, "--compression", compression, "-i", source, "-o", path)
    data = path.read_bytes()
    dump = run_program("trace-cmd", "dump", "--flyrecord", "-i", path).text
    streams = [(int(at), int(at) + int(length)) for at, length in re.findall(r"(\d+)\s+(\d+)\s+\[id, data", dump)]
    holes = [(start, min(start + size, end)) for at, end in streams for start in range(at, end, size)]
    holed = [data[:start] + bytes(end - start) + data[end:] for start, end in holes]
    whole, *reports = convert_each([data, *holed], (), tmp_path, "pprof")
    assert len(reports) > 1
    for (start, _), report in zip(holes, reports):
        assert first_damage(report) == start
        assert 0 < report["events"] < whole["events"]


@pytest.mark.parametrize("writer", ["pprof", "ir"])
def test_a_hole_ends_a_format_without_marks_to_resume_at(writer, tmp_path):
    starts, holed = holes_in(Sample("perf/node.data", writer).data(tmp_path), 256, 0)
    for start, report in zip(starts, convert_each(holed, (), tmp_path, "pprof")):
        assert start - 200 <= first_damage(report) <= start + 256
        assert report["events"] > 0
