"""`diff`: what grew and what shrank, as a table, as a gate, and in pprof."""

import json
import re

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert, needs_root, parse_folded, run, run_program

PROGRAM = """
static volatile unsigned sink;
static inline __attribute__((always_inline)) void checksum(void) {
  for (unsigned i = 0; i < ROUNDS; ++i) sink = sink * 31 + i;
}
__attribute__((noinline)) static void handle(void) {
  checksum();
  for (unsigned i = 0; i < 100000; ++i) sink = sink * 33 + i;
}
int main(void) {
  for (int i = 0; i < 400; ++i) handle();
}
"""


def diff(*arguments, **options):
    return json.loads(run("diff", *arguments, "--json", **options).stdout)


def changes(table):
    return {row["name"]: row["delta"] for row in table["rows"] if row["delta"]}


def folded_pair(folder, base, new):
    (folder / "base.folded").write_text(base)
    (folder / "new.folded").write_text(new)
    return folder / "base.folded", folder / "new.folded"


@pytest.fixture
def pair(tmp_path):
    return folded_pair(tmp_path, "main;a 10\nmain;b 60\nmain;gone 30\n", "main;a 30\nmain;b 60\nmain;fresh 5\n")


def test_rows(pair):
    table = diff(*pair)
    assert [tuple(row.values()) for row in table["rows"]] == [
        ("gone", "", 30, 0, -30),
        ("a", "", 10, 30, 20),
        ("fresh", "", 0, 5, 5),
        ("b", "", 60, 60, 0),
    ]
    assert (table["version"], table["base"], table["new"], table["total"]) == (1, 100, 95, -5)
    assert run("diff", *pair, "--limit", 2).text.splitlines() == [
        "samples in count: from 100 to 95, -5.00%",
        "",
        "base  new  change  of base  name",
        "  30    0     -30  -30.00%  gone",
        "  10   30     +20  +20.00%  a",
        "and 2 more; see --limit",
    ]


@pytest.mark.parametrize(("limit", "code"), [("20%", 0), ("19.9%", 5), ("20", 0), ("0", 5), ("much", 2), ("-1%", 2)])
def test_one_row_trips_the_gate(pair, limit, code):
    result = run("diff", *pair, f"--fail-above={limit}", "--limit", 0, code=code)
    assert ("a grew by 20, 20.00% of the base's total" in result.stderr) == (code == 5)


def test_the_total_trips_the_gate_and_outputs_are_still_written(tmp_path):
    inputs = folded_pair(tmp_path, "m;a 50\nm;b 50\n", "m;a 65\nm;b 65\n")
    outputs = ("-o", tmp_path / "out.folded", "-o", tmp_path / "out.csv", "--report", tmp_path / "report")
    assert "the total grew by 30" in run("diff", *inputs, "--fail-above", "20%", *outputs, code=5).stderr
    assert parse_folded((tmp_path / "out.folded").read_text()) == {"m;a": 15, "m;b": 15}
    assert (tmp_path / "out.csv").read_text().splitlines()[:2] == [
        "name,module,base,new,delta,event,unit",
        '"a","",50,65,15,"samples","count"',
    ]
    report = json.loads((tmp_path / "report").read_text())
    assert (report["status"], report["exit_code"], len(report["inputs"]), report["events"]) == ("ok", 5, 2, 4)


def test_pprof_shows_the_changes_as_shares_of_the_base(pair, tmp_path):
    run("diff", *pair, "-o", tmp_path / "out.pprof")
    text = run_program("pprof", "-top", "-symbolize=none", tmp_path / "out.pprof").text
    shown = {
        name: (int(flat), float(share))
        for flat, share, name in re.findall(r"^ *(-?\d+) +([\d.]+)%.* (\w+)$", text, re.M)
    }
    assert shown == {"gone": (-30, 30), "a": (20, 20), "fresh": (5, 5), "main": (0, 0)}


@pytest.mark.parametrize("extension", [".pprof", ".folded", ".tcir"])
@pytest.mark.parametrize("name", ["perf/fp.data", "chrome-json/rec-tsc.json"])
def test_a_trace_equals_itself_in_another_format(name, extension, tmp_path):
    convert(TESTDATA / name, other := tmp_path / f"out{extension}", *PERF_SYMBOLS, "--inlines")
    for inputs in (TESTDATA / name, other), (other, TESTDATA / name):
        table = diff(*inputs, *PERF_SYMBOLS, "--fail-above", 0)
        assert (changes(table), table["base"] > 0) == ({}, True)


@pytest.mark.parametrize(
    ("base", "new", "unit", "wanted"),
    [
        ("1.5", "2", "thousandths", 500),
        ("2", "1.5", "thousandths", -500),
        ("1.5", "1.000001", "millionths", -499_999),
    ],
)
def test_fractions_are_compared_in_one_unit(base, new, unit, wanted, tmp_path):
    table = diff(*folded_pair(tmp_path, f"m;a {base}\nm;b 2\n", f"m;a {new}\nm;b 2\n"))
    assert (table["unit"], changes(table)) == (unit, {"a": wanted})


def test_copies_of_a_function_are_matched_across_builds(tmp_path):
    base = "m;scan.isra.0 5\nm;fill.llvm.123 5\nm;f() [clone .constprop.1] 5\nm;x.part.y 5\n"
    inputs = folded_pair(tmp_path, base, "m;scan 5\nm;fill.llvm.987 5\nm;f() [clone .constprop.4] 5\nm;x 5\n")
    assert changes(diff(*inputs)) == {"x.part.y": -5, "x": 5}


def test_mistakes_damage_no_file(pair, tmp_path):
    heap, cpu = TESTDATA / "pprof/rec-go-heap.pb.gz", TESTDATA / "pprof/rec-go-cpu.pb.gz"
    (out := tmp_path / "out.html").write_text("kept")
    assert re.search("in bytes, and .* in nanoseconds", run("diff", heap, cpu, "-o", out, code=2).stderr)
    assert "two inputs" in run("diff", heap, "-o", out, code=2).stderr
    assert "no timeline" in run("diff", *pair, "-o", tmp_path / "out.json", code=2).stderr
    assert "also an input" in run("diff", *pair, "-o", pair[1], code=2).stderr
    assert "absent" in run("diff", pair[0], tmp_path / "absent", "-o", out, code=1).stderr
    assert (out.read_text(), sorted(path.name for path in tmp_path.iterdir())) == (
        "kept",
        ["base.folded", "new.folded", "out.html"],
    )


def record(folder, name, rounds, rate):
    (folder / "app.c").write_text(PROGRAM)
    run_program("gcc", "-O2", "-g", "-fno-omit-frame-pointer", f"-DROUNDS={rounds}", "app.c", "-o", name, cwd=folder)
    run_program(
        "perf", "record", "-N", "-e", "cpu-clock", "-F", rate, "-g", "-o", f"{name}.data", f"./{name}", cwd=folder
    )
    return folder / f"{name}.data"


@needs_root
def test_finds_an_inlined_regression_in_real_recordings(tmp_path):
    base, new = record(tmp_path, "v1", 20_000, 4000), record(tmp_path, "v2", 800_000, 500)
    table = diff(base, new, "--fail-above", "100%", code=5)
    assert (table["rows"][0]["name"], table["unit"]) == ("checksum", "nanoseconds"), "rates differ, so counts would lie"
    assert diff(base, new, "--no-inlines")["rows"][0]["name"] == "handle"
    run("diff", new, base, "--fail-above", "100%")
