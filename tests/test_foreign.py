"""Formats that traceconv does not read are refused by name."""

import json

import pytest

from harness import TESTDATA, convert, info, run

FAULTS = TESTDATA / "faults"
NAMES = {
    "foreign/a.pb": "XProf",
    "foreign/c.txt": "callgrind",
    "foreign/d.txt": "DTrace",
    "foreign/e.json": "stackprof",
    "foreign/f.json": "Safari",
    "foreign/g.txt": "Instruments",
    "foreign/h.bin": "ETW",
}
STARTS = {
    "V8 heap snapshot": '{"snapshot":{"meta":{"node_fields":['.encode("utf-16"),
    "Go execution trace": b"go 1.22 trace\0\0\0",
    "Ninja": b"# ninja log v5\n0\t120\t1700000000\ta.o\t12345\n",
    "bpftrace": b"Attaching 1 probe...\n@[\n    parse+28\n    main+64\n]: 12\n",
}


def refusal(source, **options):
    """The name of the format in the error."""
    name, found, _ = run("info", source, code=1, **options).stderr.partition(", which traceconv does not read; ")
    assert found, name
    return name.partition(": this is ")[2]


@pytest.mark.parametrize("file", NAMES)
def test_a_file_is_named_by_its_content(file):
    assert NAMES[file] in refusal("-", stdin=(FAULTS / file).read_bytes())


@pytest.mark.parametrize("name", STARTS)
def test_a_start_is_enough(name):
    assert name in refusal("-", stdin=STARTS[name])


def test_the_report_has_the_tool_and_an_id(tmp_path):
    report = convert("-", tmp_path / "out.json", stdin=STARTS["Ninja"], code=1).report
    assert "ninja_log.c" in report["error"]
    assert report["error_id"] == "input.foreign_format"


def test_a_trace_may_hold_a_foreign_format():
    event = {"ph": "i", "name": "a", "ts": 1, "args": {"resourceSpans": [], "functionName": "f"}}
    for trace in ([event], {"nodes": [{"functionName": "f"}], "traceEvents": [event]}):
        assert info("-", stdin=json.dumps(trace).encode())["events"] == 1


def test_from_overrides_the_refusal():
    text = b"# callgrind format\nfn=main\n16 20\n17 5\n"
    assert "callgrind" in refusal("-", stdin=text)
    assert info("-", "--from", "folded", stdin=text, code=3)["events"] == 2
