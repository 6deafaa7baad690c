"""Every failure has an id that a script can go by."""

import re

import pytest

from harness import ROOT, TESTDATA, convert
from made_traces import slice_event, write_json

CASES = [
    ("missing", "a.json", [], 1, "input.cannot_open"),
    ("empty", "a.json", [], 1, "input.empty"),
    ("noise", "a.json", [], 1, "input.unknown_format"),
    (".", "a.json", [], 1, "input.not_a_file"),
    ("noise", "a.json", ["--from", "perf"], 1, "input.invalid"),
    (TESTDATA / "perf/lost.data", "a.json", ["--strict"], 1, "strict.loss"),
    ("in.json", "a.json", ["--pid", "99"], 1, "output.no_events"),
    ("in.json", "none/a.json", [], 4, "machine.io"),
    ("in.json", "/dev/full", ["--to", "json"], 4, "machine.disk_full"),
]


@pytest.mark.parametrize(("source", "output", "args", "code", "error_id"), CASES, ids=[case[-1] for case in CASES])
def test_the_report_says_what_kind_of_failure(tmp_path, source, output, args, code, error_id):
    (tmp_path / "empty").touch()
    (tmp_path / "noise").write_text("\x01 not a trace")
    write_json(tmp_path / "in.json", [slice_event("a", 0, 1)])
    assert convert(source, output, *args, code=code, cwd=tmp_path).report["error_id"] == error_id


def test_the_manual_has_every_id():
    ids = re.findall(r'string_view k\w+ = "(.*)";', (ROOT / "converter/base/errors.h").read_text())
    manual = (ROOT / "docs/command-line.md").read_text()
    assert ids and [name for name in ids if f"`{name}`" not in manual] == []
