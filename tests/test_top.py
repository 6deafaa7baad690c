"""`top` and .csv. test_agreement.py holds their self values against each source's own tool."""

import csv
import json
import re
import shutil

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert, corpus_files, expected, run, run_program

SLICES = [("frame", 0, 1500), ("draw", 100, 10), ("draw", 105, 5), ("draw", 400, 1000), ("frame", 2000, 240)]


@pytest.fixture
def trace(tmp_path):
    events = [{"name": n, "ph": "X", "pid": 1, "tid": 1, "ts": 9_000_000 + ts, "dur": dur} for n, ts, dur in SLICES]
    wrapper = {"name": "wrap", "ph": "X", "pid": 1, "tid": 1, "ts": 9_002_000, "dur": 240}
    (tmp_path / "in.json").write_text(json.dumps([wrapper, *events]))
    return tmp_path / "in.json"


def top(*arguments, **options):
    return json.loads(run("top", *arguments, "--json", **options).stdout)


def test_slices(trace):
    table = top(trace)
    rows = [tuple(row.values()) for row in table.pop("rows")]
    assert table == {"version": 1, "event": "slices", "unit": "nanoseconds", "total": 1_740_000}
    assert rows[0] == ("draw", "", 1_010_000, 1_010_000, 3, 1_000_000, 9_000_400_000)
    assert {row[0]: row[3:6] for row in rows[1:]} == {"frame": (1_740_000, 2, 1_500_000), "wrap": (240_000, 1, 240_000)}


def test_the_text_names_the_event_and_the_unit(trace):
    assert run("top", trace, "--limit", 1).text.splitlines() == [
        "slices in nanoseconds: 1.74 ms in all",
        "",
        "   self   share    total   share  count  longest             at  name",
        "1.01 ms  58.05%  1.01 ms  58.05%      3  1.00 ms  @9.000400000s  draw",
        "and 2 more; see --limit",
    ]


@pytest.mark.parametrize(("by", "first"), [("self", "draw"), ("total", "frame"), ("count", "draw"), ("max", "frame")])
def test_order(trace, by, first):
    assert [row["name"] for row in top(trace, "--by", by, "--limit", 1)["rows"]] == [first]


def test_the_longest_wait():
    first = top(TESTDATA / "faults/defaults/long-wait.txt", "--weight", "off-cpu")["rows"][0]
    assert first["max_ns"] == 3_000_000_000


def test_mistakes(trace):
    assert "self, total, count or max" in run("top", trace, "--by", "name", code=2).stderr
    result = run("top", trace, "--pid", 7, code=1)
    assert (result.stdout, "selection" in result.stderr) == (b"", True)


def test_totals_are_perf_reports(tmp_path):
    shutil.copy(TESTDATA / "perf/fp.data", tmp_path)
    options = ("--children", "-g", "none", "--no-inline", "--stdio", "-n", "--sort", "dso,sym", "-t", "|")
    text = run_program("perf", "report", "-i", tmp_path / "fp.data", *options, *PERF_SYMBOLS).text
    true = re.findall(r"^ *([\d.]+)% *\| *[\d.]+% *\| *(\d+) *\| *(\S+) *\|\[\.\] ([a-z]\S+)", text, re.M)
    table = top(tmp_path / "fp.data", *PERF_SYMBOLS)
    rows = {row["name"]: row for row in table["rows"]}
    names = [name for *_, name in true]
    assert {"recurse", "main"} < set(names)
    for total, count, module, name in (line for line in true if names.count(line[3]) == 1):
        row = rows[name]
        assert (row["self"], row["count"], row["module"]) == (int(count), int(count), module), name
        assert 100 * row["total"] / table["total"] == pytest.approx(float(total), abs=0.006), name


PPROFS = corpus_files("pprof", keep=lambda path: expected(path).get("encoding") == "proto")


@pytest.mark.parametrize(
    "path",
    [
        TESTDATA / "pprof/rec-go-cpu.pb.gz",
        *(pytest.param(*p.values, id=p.id, marks=[*p.marks, pytest.mark.full]) for p in PPROFS),
    ],
    ids=str,
)
def test_totals_are_pprofs(path):
    table = top(path, "--allow-empty")
    options = ("-top", "-nodefraction=0", "-symbolize=none", f"-unit={table['unit']}")
    text = run_program("pprof", *options, *[f"-sample_index={table['event']}"] * bool(table["event"]), path).text
    lines = re.findall(r"^ *(-?\d+)\S* +\S+% +\S+% +(-?\d+)\S* +\S+%  (.+?)(?: \((?:partial-)?inline\))?$", text, re.M)
    true = {name: (int(flat), int(cum)) for flat, cum, name in lines if name[0] not in "[<"}
    assert {
        row["name"]: (row["self"], row["total"]) for row in table["rows"] if row["total"] and row["name"][0] not in "[<"
    } == true


def test_a_csv_has_the_same_rows(trace, tmp_path):
    report = convert(trace, tmp_path / "out.csv").report
    assert (report["outputs"][0]["format"], report["outputs"][0]["unit"]) == ("table", "nanoseconds")
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    wanted = [{key: str(value) for key, value in row.items()} for row in top(trace)["rows"]]
    assert [{key: row[key] for key in wanted[0]} for row in rows] == wanted
    assert [rows[0][key] for key in ("percent", "event", "unit")] == ["58.0460", "slices", "nanoseconds"]


def test_batch_makes_a_table_for_each(trace, tmp_path):
    run("batch", trace, TESTDATA / "pprof/rec-go-cpu.pb.gz", "--out-dir", tmp_path / "out", "--to", "table")
    tables = [path.read_text().splitlines() for path in (tmp_path / "out").rglob("*.csv")]
    assert sorted(table[1].split(",")[-2] for table in tables) == ['"cpu"', '"slices"']


def test_names_stay_text(tmp_path):
    names = ["=1+1", "+a", "-b", "@c", "  =d", 'e;=f,"g"', "\t=h", "\x1b[2Ji\n=j"]
    events = [
        {"name": name, "ph": "X", "pid": 1, "tid": 1, "ts": 100 * i, "dur": 20 - i} for i, name in enumerate(names)
    ]
    (tmp_path / "in.json").write_text(json.dumps(events))
    convert(tmp_path / "in.json", tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert [row[0] for row in csv.reader(lines)][1:7] == ["'=1+1", "'+a", "'-b", "'@c", "  '=d", 'e;\'=f,"g"']
    for delimiter in ",;\t":
        assert not [
            cell for row in csv.reader(lines, delimiter=delimiter) for cell in row if re.match(r"\s*[=+@-]", cell)
        ]
    assert len(lines) == 1 + len(names)
    assert not re.search(r"[\0-\t\v-\x1f]", run("top", tmp_path / "in.json").text)
    assert [row["name"] for row in top(tmp_path / "in.json")["rows"]] == names
