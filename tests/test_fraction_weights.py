"""--weight FIELD keeps the shares of values that have fractions."""

import pytest

from harness import TESTDATA, convert, parse_folded
from ir_files import to_value, write_ir
from made_traces import event, write_json
from oracles import pprof_top

FRACTIONS = TESTDATA / "faults/defaults/fraction-weights.json"


def weigh(source, tmp_path, *options):
    result = convert(source, tmp_path / "out.folded", "--weight", "seconds", *options)
    stacks = parse_folded((tmp_path / "out.folded").read_text())
    values = {stack.partition(";")[2]: value for stack, value in stacks.items()}
    return values, result.report["outputs"][0]["unit"], result.losses


def test_folded_stacks(tmp_path):
    assert weigh(FRACTIONS, tmp_path, "--strict") == ({"query": 4000, "login": 1000}, "thousandths", {})


def test_pprof(tmp_path):
    convert(FRACTIONS, tmp_path / "out.pprof", "--weight", "seconds", "--strict")
    assert pprof_top(tmp_path / "out.pprof") == {"query": (4000, 4000), "login": (1000, 1000)}


@pytest.mark.parametrize(
    ("a", "b", "wanted"),
    [
        (2.0, 2**60 + 1, ({"a": 2, "b": 2**60 + 1}, "seconds", {})),
        (-1.5, 7, ({"a": -1500, "b": 7000}, "thousandths", {})),
        (3e-5, 2, ({"a": 30, "b": 2_000_000}, "millionths", {})),
        (4e-9, 1e-12, ({"a": 4}, "billionths", {"folded.rounded_weight": 1})),
        (0.6, 2**60, ({"a": 1, "b": 2**60}, "seconds", {"folded.rounded_weight": 1})),
    ],
)
def test_the_unit_is_as_fine_as_is_needed_and_fits(a, b, wanted, tmp_path):
    events = [event("i", "b", 0, args={"seconds": b}), event("i", "a", 1, args={"seconds": a})]
    assert weigh(write_json(tmp_path / "in.json", events), tmp_path) == wanted


@pytest.mark.parametrize(
    ("values", "losses"),
    [
        ((0.4, 2.0, 1.6), {"nettrace.rounded_weight": 2}),
        ((-0.4, -0.9, 3), {"nettrace.rounded_weight": 2, "nettrace.negative_weight": 2}),
    ],
)
def test_nettrace_counts_what_it_rounds(values, losses, tmp_path):
    records = [
        ("type", {"id": 1, "name": "query"}),
        ("process", {"id": 1, "pid": 1}),
        ("track", {"id": 1, "process": 1, "tid": 1}),
    ]
    for time_ns, seconds in enumerate(values, 1):
        attributes = [{"key": "seconds", "value": to_value(seconds)}]
        records.append(
            ("event", {"kind": "SAMPLE", "time_ns": time_ns, "type": 1, "track": 1, "attributes": attributes})
        )
    result = convert(write_ir(tmp_path / "in.tcir", records), tmp_path / "out.nettrace", "--weight", "seconds")
    assert result.losses == losses
