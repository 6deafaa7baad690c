"""What `traceconv info` says that there is to choose from."""

import re

import pytest

from every_format import MATRIX, samples_for
from harness import info, peak_memory_bytes, run
from made_traces import event, process_name, slice_event, write_json


@pytest.fixture
def trace(tmp_path):
    events = [slice_event("draw", 9_000_000 + 10 * i, 5, cat="ui,gpu", args={"url": "x", "n": 1}) for i in range(3)]
    events += [event("B", "read /srv/a\x1b", 9_000_001, tid=2, cat="io"), event("E", "", 9_000_100, tid=2, cat="io")]
    events += [process_name(1, "app"), {"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "disk"}}]
    return write_json(tmp_path / "trace.json", events, env={"HOME": "/x"}, host_name="box")


def section(text, title):
    lines = re.search(rf"^{title}.*:\n((?:  .*\n)+)", text, re.MULTILINE)[1].splitlines()
    return [" ".join(line.split()) for line in lines]


def test_the_text(trace):
    text = run("info", trace).text
    assert "They run from @9.000000000s to @9.000100000s\n" in text
    assert section(text, "Events by thread") == ["3 pid 1 tid 1", "2 pid 1 tid 2 disk"]
    assert section(text, "Events by category") == ["3 gpu", "3 ui", "2 io"]
    assert section(text, "Commonest slices") == ["3 draw", r"1 read /srv/a\x1b"]
    assert section(text, "May be private") == [
        "3 texts in args, fields and labels, such as url",
        "1 paths with folders, which may name users",
        "1 environments, such as env",
        "1 texts in the trace's metadata, such as host_name",
    ]


def test_it_honours_the_selection(trace):
    told = info(trace, "--thread", "disk")
    assert (told["events"], told["filtered"]) == (7, 3)
    assert told["selected"] == {
        "events": 2,
        "by_type": {"B": 1, "E": 1},
        "start_ns": 9_000_001_000,
        "end_ns": 9_000_100_000,
    }
    assert told["processes"] == [{"pid": 1, "name": "app", "events": 2}]
    assert told["threads"] == [{"pid": 1, "tid": 2, "name": "disk", "events": 2}]
    assert (told["categories"], told["slice_names"]) == ({"io": 2}, {"read /srv/a\x1b": 1})
    assert (told["private"]["texts"], told["private"]["folders"]) == (0, 1)
    assert section(run("info", trace, "--thread", "disk").text, "Events by type") == ["1 B", "1 E"]


@pytest.mark.parametrize("sample", samples_for(MATRIX))
def test_what_it_lists_can_be_chosen(tmp_path, sample):
    source = sample.path(tmp_path)
    told = info(source, *sample.options)
    assert info(source, *sample.options, "--start", f"@{told['start_ns']}ns") == told
    choices = [("--category", name) for name in told["categories"]][:2]
    choices += [("--thread", thread["name"]) for thread in told["threads"] if thread["name"]][:2]
    choices += [("--during", name) for name in told["slice_names"] if name][:2]
    for choice in choices:
        assert info(source, *sample.options, *choice)["selected"]["events"] > 0, choice


def test_common_names_are_found_among_any_number_of_others(tmp_path):
    with (tmp_path / "in.json").open("w") as file:
        file.write("[")
        for i in range(300_000):
            name = "late" if i > 200_000 and i % 100 == 0 else "often" if i % 10 == 1 else f"{i:0300}"
            file.write(f'{{"ph":"X","name":"{name}","pid":1,"tid":1,"ts":{i},"dur":1}},')
    told = info(tmp_path / "in.json")
    assert list(told["slice_names"].items())[:2] == [("often", 30_000), ("late", 999)]
    assert not told["slice_counts_exact"]
    assert peak_memory_bytes("info", tmp_path / "in.json", "--threads", "2") < 64 << 20
