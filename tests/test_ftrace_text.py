"""The wrappers and spellings in which ftrace text arrives."""

import json
import zlib

import pytest

from harness import TESTDATA, convert, info, parse_folded, run
from trace_dat import TraceDat

TEXT = (TESTDATA / "ftrace/rec-events.txt").read_bytes()
VIEWER = b"<!DOCTYPE html>\n<title>Android System Trace</title>\n<script>find('<script class=\"trace-data\"')\n"


def block(contents):
    return b'  <script class="trace-data" type="application/text">\n' + contents + b"  </script>\n"


def page(*blocks):
    return VIEWER + b"x = 1;\n" * 20000 + b"</script>\n" + b"".join(map(block, blocks)) + b"</html>\n"


def crlf(data):
    return data.replace(b"\n", b"\r\n")


FORMS = {
    "crlf": crlf(TEXT),
    "bom": b"\xef\xbb\xbf" + TEXT,
    "utf16": crlf(TEXT).decode().encode("utf-16"),
    "utf16-big-endian": ("\ufeff" + TEXT.decode()).encode("utf-16-be"),
    "blank-lines": b"\n" + TEXT.replace(b"\n", b"\n \n"),
    "title": b"[run 3] of Monday\ncapturing trace... done\n" + TEXT,
    "cr": TEXT.replace(b"\n", b"\r"),
    "atrace": b"TRACE:\n" + TEXT,
    "atrace-z": b"capturing trace... done\nTRACE:\n" + zlib.compress(TEXT),
    "atrace-z-through-adb": crlf(b"TRACE:\n" + zlib.compress(TEXT)),
    "html": page(TEXT),
    "utf16-html": page(TEXT).decode().encode("utf-16"),
    "old-html": VIEWER + b'var linuxPerfData = "\\\n' + TEXT.replace(b"\n", b"\\n\\\n") + b'\\n";\n</script>\n',
    "json": json.dumps({"traceEvents": [], "systemTraceEvents": TEXT.decode()}).encode(),
    "latency-dat": TraceDat([b""]).version_6(latency_text=TEXT),
}


def to_json(data, *args):
    result = run("-", "--to", "json", "-o", "-", *args, stdin=data)
    return json.loads(result.stdout)["traceEvents"], result.stderr


@pytest.mark.parametrize("form", FORMS)
def test_the_form_changes_nothing(form):
    events, messages = to_json(FORMS[form])
    assert events == to_json(TEXT)[0]
    assert "ftrace." not in messages


def test_unknown_lines_are_counted_with_the_first_ones_number(tmp_path):
    lines = (TEXT * 8).split(b"\n")
    lines[4000:4000] = [b"what is this?", b"and this?"]
    for data, number in ((b"\n".join(lines), 4001), (page(b"\n".join(lines)), 4001 + 20005)):
        (tmp_path / "in").write_bytes(data)
        result = convert(tmp_path / "in", tmp_path / "out.json")
        assert result.losses["ftrace.unknown_line"] == 2
        assert f"line {number}" in result.stderr


def test_a_page_gives_its_json_and_its_process_list():
    processes = (
        b"PROCESS DUMP\nUSER PID PPID VSZ RSS WCHAN PC S NAME COMM\nu0 70 1 9 9 ep_poll 0 S com.example.app app\n"
        b"USER PID TID CMD\nu0 70 71 Render Thread\n"
    )
    chrome = b'{"traceEvents": [{"ph": "X", "name": "from json", "pid": 70, "tid": 71, "ts": 5, "dur": 1}]}\n'
    events, _ = to_json(page(processes, b"<...>-71 [000] 1.0: tick: n=1\n", chrome))
    names = {(e["name"], e["pid"], e["args"]["name"]) for e in events if e["ph"] == "M" and "name" in e["args"]}
    assert names == {("process_name", 70, "com.example.app"), ("thread_name", 70, "Render Thread")}
    assert [(e["name"], e["pid"], e["tid"]) for e in events if e["ph"] != "M"] == [
        ("from json", 70, 71),
        ("tick", 70, 71),
    ]


@pytest.mark.parametrize("form", ["atrace-z", "html"])
def test_a_cut_wrapper_keeps_its_whole_lines(form):
    report = info("-", stdin=FORMS[form][:-2000], code=3)
    assert 0 < report["events"] < info("-", stdin=TEXT)["events"]
    assert "ftrace.cut_short" in [loss["id"] for loss in report["losses"]]


def test_a_page_without_data_is_refused():
    assert "holds no systrace data" in run("info", "-", stdin=page(), code=1).stderr


@pytest.mark.parametrize("threads", [1, 4])
def test_stacks_find_their_events_across_blocks_and_cpus(threads):
    group = "a-1 [000] {0}.0: e: n=1\nb-2 [001] {0}.1: other: n=1\na-1 [000] {0}.2: <stack trace>\n => leaf\n => root\n"
    text = "".join(group.format(second) for second in range(20000)).encode()
    folded = run("-", "--to", "folded", "-o", "-", "--event", "e", "--threads", threads, stdin=text).text
    assert parse_folded(folded) == {"a;root;leaf": 20000}
