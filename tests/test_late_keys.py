"""A JSON file is recognised although its first member fills the head that detection looks at."""

import gzip
import json

import pytest

import firefox_files
from harness import TESTDATA, info, run

FILES = {
    "v8/rec-node-20.cpuprofile": "v8",
    "v8/rec-node-26.heapprofile": "v8",
    "speedscope/rec-rbspy.speedscope.json": "speedscope",
    "firefox/rec-samply.json.gz": "firefox",
}
PADDING = {"notes": 'a ",{[ \\' * 9000, "more notes": [{"ph": "X", "traceEvents": []}] * 5000}


def document(name):
    data = (TESTDATA / name).read_bytes()
    return json.loads(gzip.decompress(data) if name.endswith(".gz") else data)


@pytest.mark.parametrize("name", FILES)
def test_a_profile_behind_large_unknown_members(name, tmp_path):
    events, text = info(TESTDATA / name)["events"], json.dumps(PADDING | document(name))
    for data in (text.encode(), text.encode("utf-16"), gzip.compress(text.encode(), 1)):
        (tmp_path / "in").write_bytes(data)
        for found in (info(tmp_path / "in"), info("-", stdin=data)):
            assert (found["inputs"][0]["format"], found["events"]) == (FILES[name], events)


def test_a_chrome_trace_may_have_the_keys_of_another_format():
    trace = {"traceEvents": [{"ph": "X", "name": "a", "pid": 1, "tid": 1, "ts": 1, "dur": 2}]}
    members = PADDING | {"meta": firefox_files.META, "filler": "x" * 100_000} | trace
    found = info("-", stdin=json.dumps(members).encode())
    assert (found["inputs"][0]["format"], found["events"]) == ("chrome-json", 1)


def test_json_of_no_format_is_refused():
    assert "no traceEvents" in run("info", "-", stdin=json.dumps(PADDING).encode(), code=1).stderr
