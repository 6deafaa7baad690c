"""The pprof reader, and pprof to pprof, judged by `go tool pprof`."""

import gzip
import re

import pytest

from harness import TESTDATA, convert, corpus, corpus_files, expected, parse_folded, run
from made_protobuf import message, varint
from oracles import pprof, pprof_raw, pprof_top

OWN_FILES = [pytest.param(path, id=path.name) for path in sorted((TESTDATA / "pprof").glob("*.pb.gz"))]
PUBLIC_FILES = corpus_files(
    "pprof", keep=lambda path: expected(path).get("encoding") == "proto" and not path.name.startswith("rec-")
)


WIDE_ID = 2**64 - 1
COLUMN = message(1, message(1, 1, 2, 2))
STRINGS = b"".join(message(6, text) for text in ("", "hits", "count", "main", "leaf", "a note", "size", "pages"))
FUNCTIONS = message(5, message(1, WIDE_ID, 2, 3), 5, message(1, 1, 2, 4))
CODE = FUNCTIONS + message(4, message(1, WIDE_ID, 4, message(1, WIDE_ID)), 4, message(1, 1, 4, message(1, 1)))
SAMPLE = message(2, message(1, 1, 1, WIDE_ID, 2, 5))
PROFILE = COLUMN + STRINGS + CODE + SAMPLE


def fold(data, tmp_path, *args, **options):
    (tmp_path / "in").write_bytes(data)
    result = convert(tmp_path / "in", tmp_path / "out.folded", *args, **options)
    return (tmp_path / "out.folded").read_text() if result.code != 1 else None, result


def unit_options(figures):
    unit = {"nanoseconds": "ns", "bytes": "B"}.get(figures["sample_types"][-1].split("/")[1])
    return [f"-unit={unit}"] if unit else []


def header_of(raw):
    return raw.text.partition("Samples:")[0]


@pytest.mark.parametrize("path", OWN_FILES + PUBLIC_FILES)
def test_pprof_to_pprof_keeps_the_profile(path, tmp_path):
    figures = expected(path)
    output = tmp_path / "out.pprof"
    result = convert(path, output)
    assert result.report["events"] == figures["samples_in_file"]

    raw = pprof_raw(output)
    assert (raw.sample_types, raw.totals) == (figures["sample_types"], figures["totals"])
    assert header_of(raw) == header_of(pprof_raw(path))
    assert max(len(stack) for _, stack in raw.samples) == figures["max_locations_per_sample"]
    assert all(re.search(rf"\s{re.escape(key)}:\[", raw.text) for key in figures["label_keys"])

    options = [f"-sample_index={len(raw.sample_types) - 1}", *unit_options(figures)]
    top = {name.removesuffix(" (inline)"): values for name, values in pprof_top(output, *options).items()}
    for row in figures["top"]:
        assert top[row["name"].removesuffix(" (inline)")] == (row["flat"], row["cum"])


@pytest.mark.parametrize("path", OWN_FILES)
@pytest.mark.parametrize("report", [["-tags"], ["-top", "-lines", "-nodefraction=0"]], ids=["labels", "lines"])
def test_pprof_prints_the_same_report(path, report, tmp_path):
    convert(path, tmp_path / "out.pprof")
    assert pprof(tmp_path / "out.pprof", *report) == pprof(path, *report)


def test_keeps_comments_and_the_units_of_labels(tmp_path):
    labelled = message(2, message(1, 1, 2, 2, 3, message(1, 6, 4, 7)))
    (tmp_path / "in").write_bytes(PROFILE + labelled + message(13, 5))
    convert(tmp_path / "in", tmp_path / "out.pprof")
    text = pprof_raw(tmp_path / "out.pprof").text
    assert "Comment: a note" in text
    assert "size:[0 pages]" in text
    convert(tmp_path / "in", tmp_path / "between.tcir")
    convert(tmp_path / "between.tcir", tmp_path / "through.pprof")
    assert (tmp_path / "through.pprof").read_bytes() == (tmp_path / "out.pprof").read_bytes()


@pytest.mark.parametrize(
    "data",
    [
        PROFILE,
        SAMPLE + CODE + STRINGS + COLUMN,
        COLUMN + STRINGS + CODE + message(2, message(1, varint(1) + varint(WIDE_ID), 2, varint(5))),
        gzip.compress(COLUMN + STRINGS) + gzip.compress(CODE + SAMPLE),
    ],
    ids=["plain", "any order", "packed", "two gzip members"],
)
def test_reads_every_legal_encoding(data):
    assert run("-", "--to", "folded", "-o", "-", stdin=data).text == "main;leaf 5\n"


@pytest.mark.parametrize(
    ("extra", "more_stacks", "loss"),
    [
        (SAMPLE[:-1], {}, "pprof.cut_short"),
        (b"\x12" + varint(2**40), {}, "pprof.cut_short"),
        (message(2, message(1, 1, 2, 1, 2, 1)), {}, "pprof.bad_entry"),
        (message(2, message(1, 1)), {}, "pprof.bad_entry"),
        (message(4, 7), {}, "pprof.bad_entry"),
        (message(2, message(1, 99, 2, 1)), {"[unknown]": 1}, "pprof.missing_entry"),
    ],
    ids=["cut", "huge size", "two values", "no value", "wrong wire type", "unknown location"],
)
def test_damage_keeps_the_whole_samples(tmp_path, extra, more_stacks, loss):
    text, result = fold(PROFILE + extra, tmp_path, code=3)
    assert parse_folded(text) == {"main;leaf": 5} | more_stacks
    assert result.losses == {loss: 1}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (STRINGS + CODE + SAMPLE, "it has no sample types"),
        (PROFILE + PROFILE, "an id is used twice"),
        (b"heap profile: 1: 8 [1: 8] @ heap/2\n", "go tool pprof -proto"),
    ],
    ids=["no columns", "joined", "legacy"],
)
def test_says_why_it_refuses(tmp_path, data, cause):
    assert cause in fold(data, tmp_path, code=1)[1].stderr


def test_a_profile_cut_anywhere_does_not_crash(tmp_path):
    data = gzip.decompress((TESTDATA / "pprof/rec-go-cpu.pb.gz").read_bytes())
    for size in range(1, len(data), 37):
        run("-", "--from", "pprof", "--to", "pprof", "-o", "-", stdin=data[:size], code=(0, 1, 3))


@pytest.mark.parametrize("path", corpus_files("pprof", "legacy-*"))
def test_legacy_files_are_refused_by_name(path, tmp_path):
    assert "gperftools" in convert(path, tmp_path / "out.pprof", code=1).stderr


def test_mends_a_profile_that_pprof_refuses(tmp_path):
    result = convert(corpus("pprof/dotnet.pb.gz"), tmp_path / "out.pprof")
    assert result.losses == {"pprof.zero_id": 41}
    assert next(iter(pprof_top(tmp_path / "out.pprof"))).endswith("CpuController.fib")
