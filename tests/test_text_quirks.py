"""What the producers of folded stacks and JSON really write."""

import gzip
import json
import shutil

import pytest

import oracles
from harness import TESTDATA, convert, info, parse_folded, run

FAULTS = TESTDATA / "faults"
MANY_DIFFS = "".join(f"main;f{i} 1 2\n" for i in range(200_000))


def fold(text, tmp_path, *args, **options):
    """Through a pipe, which can be read only once."""
    result = convert("-", tmp_path / "out.folded", "--from", "folded", *args, stdin=text.encode(), **options)
    return parse_folded((tmp_path / "out.folded").read_text()), result


def flat_values(source, tmp_path, *options):
    convert(source, tmp_path / "out.pprof", "--strict")
    rows = oracles.pprof(tmp_path / "out.pprof", "-top", *options).split("cum%\n")[1].splitlines()
    return {row.split(maxsplit=5)[5]: row.split()[:2] for row in rows if row.split()[0] != "0"}


@pytest.mark.parametrize(
    ("options", "values"),
    [
        ([], {"parse": "30", "render": "12", "scan": "5"}),
        (["-sample_index=before"], {"scan": "25", "parse": "10", "save": "8"}),
    ],
)
def test_a_diff_has_two_columns_in_pprof(tmp_path, options, values):
    seen = flat_values(FAULTS / "two-counts.folded", tmp_path, *options)
    assert {name: value for name, (value, _) in seen.items()} == values


def test_a_diff_folds_by_either_column(tmp_path):
    text = "main;a 1 2.5\nmain;step 3 4 0\n"
    assert fold(text, tmp_path)[0] == {"main;a": 2500}
    assert fold(text, tmp_path, "--event", "before")[0] == {"main;a": 1000, "main;step 3": 4000}


def test_the_last_line_decides_whether_a_file_is_a_diff(tmp_path):
    stacks, result = fold(MANY_DIFFS + "broken\n", tmp_path, code=3)
    assert (stacks["main;f199999"], result.losses["folded.two_counts"]) == (2, 1)
    assert f"byte {len(MANY_DIFFS)}" in result.stderr and "line 200001" in result.stderr
    stacks, result = fold(MANY_DIFFS + "main 7\n", tmp_path)
    assert (stacks["main;f0 1"], stacks["main"], result.losses) == (2, 7, {})


@pytest.mark.parametrize("text", [(FAULTS / "numbered-frames.folded").read_text(), "pid 1 500\npid 2 300\n"])
def test_numbered_frames_are_no_counts(tmp_path, text):
    assert fold(text, tmp_path, "--strict")[0] == parse_folded(text)


def test_comments_may_end_in_numbers(tmp_path):
    text = (FAULTS / "comment-with-number.folded").read_text() + "#rate: 99\n# cmd: a; sleep 5"
    stacks, result = fold(text, tmp_path)
    assert (sorted(stacks.values()), result.losses) == ([200, 300], {})
    assert fold("#<Class:Shop>#open;read 3\n#1 4\n", tmp_path)[0] == {"#<Class:Shop>#open;read": 3, "#1": 4}


def test_fractions_keep_their_shares_in_pprof(tmp_path):
    shares = {name: share for name, (_, share) in flat_values(FAULTS / "fractions.folded", tmp_path).items()}
    assert shares == {"parse": "40.00%", "render": "30.00%", "save": "20.00%", "main": "10.00%"}


@pytest.mark.parametrize(
    ("counts", "values", "unit"),
    [
        (["3", "0.30000000000000004", "-.5"], [3000, 300, -500], "thousandths"),
        (["1e-05", "2.5E-7"], [10_000, 250], "billionths"),
        (["2.00", "1e+06", "9007199254740993.0"], [2, 10**6, 2**53 + 1], "count"),
    ],
)
def test_the_unit_makes_every_count_whole(tmp_path, counts, values, unit):
    stacks, result = fold("".join(f"f{i} {count}\n" for i, count in enumerate(counts)), tmp_path, "--strict")
    assert list(stacks.values()) == values
    assert result.report["outputs"][0]["unit"] == unit


def test_a_fraction_that_no_unit_holds_is_a_loss(tmp_path):
    stacks, result = fold("a 9000000000000000\nb 1.5\n", tmp_path)
    assert (stacks, result.losses) == ({"a": 9 * 10**15, "b": 2}, {"folded.rounded_count": 1})


def test_aligned_counts_are_no_part_of_a_name(tmp_path):
    assert fold("a;b    5\na;b \t100\n", tmp_path)[0] == {"a;b": 105}


@pytest.mark.parametrize(
    "log",
    [(FAULTS / "jobs/job.log").read_bytes(), b"started; pid 44\nended; code 0\n", b"\x1b[1;32mpassed\x1b[0m 12\n"],
)
def test_a_log_is_no_profile(log):
    assert "not a known trace format" in run("info", "-", stdin=log, code=1).stderr


@pytest.mark.parametrize("name", ["flat.folded", "FLAT.Collapsed.gz"])
def test_stacks_of_one_frame_go_by_their_extension(tmp_path, name):
    text = b"parse 3\nsave 1\n"
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    assert info(tmp_path / name)["events"] == 2


def test_bare_quotes_keep_their_events(tmp_path):
    result = convert(FAULTS / "bare-quotes.json", tmp_path / "out.json", "--strict")
    assert result.losses == {"chrome_json.bare_quote": 3}
    rows = oracles.perfetto_sql(tmp_path / "out.json", "select name from slice order by ts")
    assert [row["name"] for row in rows] == ["open", 'load "a.txt"', 'load "b.txt"', 'load "c.txt"', "close"]


def events_with(member, count=1):
    middle = [f'{{"ph":"i","name":"n","ts":1,"args":{{{member}}}}}'] * count
    return (
        "[" + ",".join(['{"ph":"i","name":"first","ts":0}', *middle, '{"ph":"i","name":"last","ts":2}']) + "]"
    ).encode()


@pytest.mark.parametrize("text", ['("a", "b")', '"a" and "b"', 'say ""', 'f("{", 1)'])
def test_bare_quotes_are_read_wherever_a_window_ends(tmp_path, text):
    source = events_with(f'"a":"{text}", "b":1', 5000)
    result = convert("-", tmp_path / "out.json", stdin=source)
    events = json.loads((tmp_path / "out.json").read_bytes())["traceEvents"]
    assert [event["args"] for event in events if event["name"] == "n"] == [{"a": text, "b": 1}] * 5000
    assert result.losses == {"chrome_json.bare_quote": 5000}


@pytest.mark.parametrize(
    "member", ['"a":"x" "b":"y"', '"a":"x"y,"b":"z"', '"a":"5" disk"', '"a":"{"k":1}"', '"a":"x"\ny"z"']
)
def test_bare_quotes_never_swallow_a_member(tmp_path, member):
    result = convert("-", tmp_path / "out.json", stdin=events_with(member), code=3)
    assert (result.report["events"], result.losses) == (2, {"chrome_json.damaged": 1})


def test_a_list_of_paths_in_big_endian_utf16(tmp_path):
    shutil.copy(FAULTS / "numbered-frames.folded", tmp_path / "profile")
    run(
        "batch", "--files-from", FAULTS / "defaults/big-endian.list", "--out-dir", "out", "--to", "folded", cwd=tmp_path
    )
    assert sum(parse_folded((tmp_path / "out/profile.folded").read_text()).values()) == 58


def test_blanks_around_a_listed_path_count_only_if_the_file_has_them(tmp_path):
    for name, count in (("a", 1), ("b", 2), ("b ", 3)):
        (tmp_path / name).write_text(f"main;f {count}\n")
    run("batch", "--files-from", "-", "--out-dir", "out", "--to", "folded", stdin=b" a \r\nb \r\n", cwd=tmp_path)
    outputs = {path.name: path.read_text() for path in (tmp_path / "out").glob("*.folded")}
    assert outputs == {"a.folded": "main;f 1\n", "b .folded": "main;f 3\n"}


@pytest.mark.parametrize("title", [b"// exported today\n", b"```json\n"])
def test_a_line_above_json_is_named_as_the_fault(title):
    result = run("info", "-", stdin=title + events_with('"a":1'), code=1)
    assert "line 1, column 1: expected '[' or '{'" in result.stderr


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-16", "\r\n"), ("utf-8", "\r")])
def test_tables_of_symbols_are_text_like_any_other(tmp_path, encoding, line_end):
    shutil.copytree(TESTDATA / "perf/symfs", tmp_path / "symfs")
    shutil.copy(TESTDATA / "perf/kallsyms", tmp_path)
    command = [TESTDATA / "perf/node.data", "--symfs", "symfs", "--kallsyms", "kallsyms", "--to", "folded", "-o", "-"]
    wanted = run(*command, cwd=tmp_path).text
    assert "hotFib" in wanted and "finish_task_switch" in wanted
    for table in (tmp_path / "kallsyms", tmp_path / "symfs/tmp/perf-17631.map"):
        table.write_bytes(table.read_text().replace("\n", line_end).encode(encoding))
    assert run(*command, cwd=tmp_path).text == wanted
