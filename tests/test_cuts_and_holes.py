"""Files of every format, cut at any byte or with a hole in the middle."""

import json
import random
import re

import pytest

from every_format import CUTS, SAMPLES, Sample, samples_for, unpacked
from harness import TESTDATA, run, run_program


def bytes_of(sample, tmp_path):
    """What a writer made is unpacked, so that cuts fall in its records."""
    return unpacked(sample.path(tmp_path)) if sample.writer else sample.original.read_bytes()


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


def says_it_is_cut(report):
    notes = (".unclosed", ".no_line_end")
    return report["status"] == "salvaged" or any(loss["id"].endswith(notes) for loss in report["losses"])


@pytest.mark.parametrize("count", [100, pytest.param(2000, marks=pytest.mark.full)])
@pytest.mark.parametrize("sample", samples_for(CUTS))
def test_a_cut_file_yields_the_records_before_the_cut(sample, count, tmp_path):
    data = bytes_of(sample, tmp_path)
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
@pytest.mark.parametrize("sample", [sample for sample in SAMPLES if sample.hole_within], ids=repr)
def test_a_hole_is_placed_and_reading_resumes(sample, seed, tmp_path):
    data, size = bytes_of(sample, tmp_path), 2048
    starts, holed = holes_in(data, size, seed)
    cut = [data[: start + size] for start in starts]
    whole, *reports = convert_each([data, *holed, *cut], sample.options, tmp_path, "pprof")
    for start, report, report_of_cut in zip(starts, reports, reports[len(starts) :]):
        assert abs(first_damage(report) - start) <= sample.hole_within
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
    starts, holed = holes_in(bytes_of(Sample("perf/node.data", writer=writer), tmp_path), 256, 0)
    for start, report in zip(starts, convert_each(holed, (), tmp_path, "pprof")):
        assert start - 200 <= first_damage(report) <= start + 256
        assert report["events"] > 0
