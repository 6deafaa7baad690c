"""OpenTelemetry profiles, in both layouts."""

import json
import struct

import pytest

from harness import TESTDATA, convert, corpus_files, expected, info, parse_folded, run
from made_protobuf import message
from oracles import pprof, pprof_raw
from otlp_files import EPOCH_NS, framed

RECORDED = sorted((TESTDATA / "otlp").glob("*.profiles.*"))
STRINGS = ["", "cpu", "nanoseconds", "main", "work", "inlined", "tenant", "service.name"]


@pytest.mark.parametrize(
    "path", [*RECORDED, *corpus_files("otlp", "*.profiles.*")], ids=lambda path: path and path.name
)
def test_real_files(path):
    ((name, figures),) = expected(path)["types"].items()
    report, table = info(path), json.loads(run("top", path, "--json", "--weight", "period").stdout)
    assert report["by_type"] == {name.partition("/")[0]: figures["timestamps"]}
    assert {loss["id"] for loss in report["losses"] if loss["id"].startswith("otlp")} <= {"otlp.detail"}
    assert (table["total"], table["unit"]) == (figures["total"], name.partition("/")[2])
    own = {row["name"]: row["self"] for row in table["rows"]}
    assert [[leaf, own[leaf]] for leaf, _ in figures["top_leaves"]] == figures["top_leaves"]


def request(*samples, strings=STRINGS, stacks=True):
    """Stack 1 is main, and stack 2 is main;work;inlined. Attribute 1 is a tenant, and link 1 has ids."""
    header = message(1, message(1, 1, 2, 2)) + struct.pack("<BQ", 3 << 3 | 1, EPOCH_NS)
    profile = header + b"".join(message(2, sample) for sample in samples)
    resource = message(1, message(3, 7, 2, message(1, "shop")))
    tables = message(2, b"", 2, message(3, message(1, 1)), 2, message(3, message(1, 3), 3, message(1, 2)))
    tables += message(3, b"", 3, message(1, 3), 3, message(1, 4), 3, message(1, 5))
    tables += message(4, b"", 4, message(1, b"t" * 16, 2, b"s" * 8), 6, b"", 6, message(1, 6, 2, message(1, "acme")))
    tables += b"".join(message(5, text) for text in strings)
    tables += message(7, b"", 7, message(1, b"\1"), 7, message(1, b"\2\1")) if stacks else b""
    return message(1, message(1, resource, 2, message(2, profile)), 2, tables)


def stacks_of(data, *options):
    return parse_folded(run("-", "--to", "folded", "-o", "-", "--strict", *options, stdin=data).text)


def times(*offsets):
    return message(5, b"".join(struct.pack("<Q", EPOCH_NS + offset) for offset in offsets))


LAYOUTS = {
    "1.10": (message(1, 1, 2, b"\1", 4, b"\x07"), message(1, 2, 3, 1, 4, b"\x05\x04")),
    "1.9": (message(1, 1, 3, b"\1", 2, b"\x07"), message(1, 2, 4, 1, 2, b"\x05\x04")),
    "1.10, not packed": (message(1, 1, 2, 1, 4, 7), message(1, 2, 4, 9)),
    "1.9, not packed": (message(1, 1, 3, 1, 2, 7), message(1, 2, 2, 9)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_is_found(layout, tmp_path):
    data = request(*LAYOUTS[layout])
    assert stacks_of(data) == {"shop;main": 7, "shop;main;work;inlined": 9}
    assert convert("-", tmp_path / "out.pprof", stdin=data).losses == {}
    assert pprof_raw(tmp_path / "out.pprof").sample_types == ["cpu/nanoseconds"]
    assert "acme" in pprof(tmp_path / "out.pprof", "-tags")


def test_a_layout_that_cannot_be_told_is_reported():
    assert [loss["id"] for loss in info("-", stdin=request(message(1, 1, 2, 1) + times(0)))["losses"]] == [
        "otlp.guessed_layout"
    ]


def test_values_pair_up_with_times_or_are_shared():
    data = request(message(1, 1, 4, b"\x05\x04") + times(10, 20), message(1, 2, 4, b"\x07") + times(10, 20))
    assert stacks_of(data) == {"shop;main": 9, "shop;main;work;inlined": 7}
    assert stacks_of(data, "--start", "5ns", "--weight", "period") == {"shop;main": 4, "shop;main;work;inlined": 4}


@pytest.mark.parametrize("join", [lambda *requests: b"".join(requests), framed])
def test_each_request_has_its_own_tables_and_layout(join):
    renamed = [text.upper() if text in ("main", "work") else text for text in STRINGS]
    data = join(request(*LAYOUTS["1.10"]), request(*LAYOUTS["1.9"], strings=renamed))
    assert stacks_of(data) == {"shop;main": 7, "shop;main;work;inlined": 9, "shop;MAIN": 7, "shop;MAIN;WORK;inlined": 9}


def test_json_with_its_dictionary_first():
    tables = {
        "functionTable": [{}, {"nameStrindex": 3}],
        "locationTable": [{}, {"lines": [{"functionIndex": 1}]}],
        "stackTable": [{}, {"locationIndices": [1]}],
        "stringTable": [*STRINGS, "x" * 70_000],
    }
    profile = {"samples": [{"stackIndex": 1, "values": ["5"]}], "sampleType": {"typeStrindex": 1, "unitStrindex": 2}}
    data = json.dumps({"dictionary": tables, "resourceProfiles": [{"scopeProfiles": [{"profiles": [profile]}]}]})
    assert list(stacks_of(data.encode() * 2).values()) == [10]


def test_a_cut_request_loses_only_its_own_samples(tmp_path):
    whole = request(*LAYOUTS["1.10"])
    result = convert("-", tmp_path / "out.folded", stdin=whole + whole[:-3], code=3)
    assert (result.report["events"], result.losses) == (2, {"otlp.cut_short": 1, "otlp.no_dictionary": 2})


OLD = {
    "1.7": request(message(1, 0, 2, 1, 3, b"\7"), stacks=False),
    "1.5 in JSON": b'{"resourceProfiles":[{"scopeProfiles":[{"profiles":[{"sample":[],"stringTable":[""]}]}]}]}',
}


@pytest.mark.parametrize("name", OLD)
def test_older_layouts_are_refused_by_name(name):
    assert "OTLP 1.7 or older" in info("-", stdin=OLD[name], code=1)["error"]
