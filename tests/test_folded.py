"""Folded stacks: the reader, the writer, and the choice of what a profile with one weight shows."""

import json
import random
from collections import Counter

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert, expected, info, parse_folded, run


def fold(source, tmp_path, *args, **options):
    """The folded text of a file or of bytes, and the Result."""
    if isinstance(source, bytes):
        (tmp_path / "input").write_bytes(source)
        source = tmp_path / "input"
    result = convert(source, tmp_path / "out.folded", *args, **options)
    return (tmp_path / "out.folded").read_bytes().decode(), result


def trace(*events):
    return json.dumps([{"pid": 1, "tid": 1} | event for event in events]).encode()


def test_folded_to_folded_changes_nothing(tmp_path):
    text = "a 3\na b;c 1\na;;b 2\na;b 0\na;b(int, char) const;c 7;d 9007199254740993\na;é -4\n"
    output, result = fold(text.encode(), tmp_path)
    assert output == text
    assert result.losses == {}
    assert result.report["by_type"] == {"samples": 6}


@pytest.mark.parametrize(
    ("source", "output", "losses"),
    [
        (b"b;c 1\na 2\nb;c 4\n", "a 2\nb;c 5\n", {}),
        (b"\xef\xbb\xbfa;b 1\r\n\r\n# note\r\na;c\t2 ", "a;b 1\na;c 2\n", {}),
        ("a;b 1\r\na;é 2\r\n".encode("utf-16"), "a;b 1\na;é 2\n", {}),
        (b"a;b 1\ra;c 2\r", "a;b 1\na;c 2\n", {}),
        (b"a;b 1.5\na;c 2.00\n", "a;b 1500\na;c 2000\n", {"folded.scaled_counts": 1}),
        (b"a;\xff 1\n", "a;\ufffd 1\n", {"folded.bad_utf8": 1}),
    ],
)
def test_reads_what_producers_write(tmp_path, source, output, losses):
    text, result = fold(source, tmp_path)
    assert (text, result.losses) == (output, losses)


@pytest.mark.parametrize("line", [b"a;cut", b"a;b x", b"a;b 99999999999999999999"])
def test_a_bad_line_is_skipped_and_placed(tmp_path, line):
    text, result = fold(b"a;b 1\n" + line + b"\na;c 2\n", tmp_path, code=3)
    assert text == "a;b 1\na;c 2\n"
    assert result.losses == {"folded.bad_line": 1}
    assert result.report["losses"][0]["first_offset"] == 6


def test_other_text_is_refused():
    result = run("-", "--from", "folded", "--to", "folded", "-o", "-", stdin=b"\nhello\n", code=1)
    assert "line 2 does not end with a count" in result.stderr
    run("-", "--to", "folded", "-o", "-", stdin=b"Chapter 1\nIt was late.\n", code=1)


def test_more_stacks_than_fit_in_memory_are_sorted_and_merged(tmp_path):
    rng = random.Random(1)
    stacks = [";".join(rng.choices(["a", "a b", "ab", "c", "d"], k=rng.randint(1, 90))) for _ in range(50_000)]
    source = "".join(f"{stack} 2\n" for stack in stacks * 2)
    wanted = "".join(f"{stack} {count}\n" for stack, count in sorted(parse_folded(source).items()))
    for options in (["--threads", "1", "--memory", "32M"], ["--threads", "4"]):
        assert fold(source.encode(), tmp_path, *options)[0] == wanted


@pytest.mark.parametrize(
    ("options", "column"),
    [([], 3), (["--event", "alloc_space"], 1), (["--weight", "alloc_space"], 1), (["--weight", "count"], 0)],
)
def test_shows_one_column_of_a_profile(tmp_path, options, column):
    source = TESTDATA / "pprof/rec-go-heap.pb.gz"
    text, result = fold(source, tmp_path, *options)
    assert sum(parse_folded(text).values()) == expected(source)["totals"][column]
    assert (result.report["events"], result.report["filtered"]) == (expected(source)["samples_in_file"], 0)
    assert ("folded.other_event" in result.losses) == ("--event" not in options)


def test_shows_the_main_event_and_counts_the_other(tmp_path):
    source = TESTDATA / "perf/two-events.data"
    counts = info(source)["by_type"]
    main, other = sorted(counts)  # cpu-clock is the second event of the file.
    text, result = fold(source, tmp_path, *PERF_SYMBOLS)
    assert sum(parse_folded(text).values()) == counts[main]
    assert result.losses["folded.other_event"] == counts[other]
    text, _ = fold(source, tmp_path, *PERF_SYMBOLS, "--event", other)
    assert sum(parse_folded(text).values()) == counts[other]


def test_slices_give_self_time_and_names_cannot_break_a_line(tmp_path):
    source = trace(
        {"ph": "M", "name": "process_name", "args": {"name": "app;1"}},
        {"ph": "X", "name": "two\nlines;here", "ts": 0, "dur": 2},
        {"ph": "X", "name": "main", "ts": 0, "dur": 5},
        {"ph": "i", "name": "mark", "ts": 1},
    )
    text, result = fold(source, tmp_path)
    assert text == "app:1;main 3000\napp:1;main;two lines:here 2000\n"
    assert result.losses == {"folded.altered_name": 2, "folded.other_event": 1}
    assert fold(source, tmp_path, "--weight", "count")[0] == "app:1;main 1\napp:1;main;two lines:here 1\n"


def test_a_slice_that_never_ends_is_named(tmp_path):
    text, result = fold(
        trace({"ph": "B", "name": "stuck", "ts": 1}, {"ph": "X", "name": "f", "ts": 2, "dur": 3}), tmp_path
    )
    assert text == "pid 1;stuck 1000\npid 1;stuck;f 3000\n"
    assert [loss["by_name"] for loss in result.report["losses"]] == [{"stuck": 1}]


def test_off_cpu_time_needs_context_switches(tmp_path):
    text, _ = fold(TESTDATA / "perf/switch-events.data", tmp_path, *PERF_SYMBOLS, "--weight", "off-cpu")
    assert sum(parse_folded(text).values()) > 1_000_000
    result = convert(TESTDATA / "perf/fp.data", tmp_path / "none.folded", "--weight", "off-cpu", code=2)
    assert "no context switches" in result.stderr


def random_calls(rng, path, start, end, events, times):
    """Fills `events` as a scope-based tracer would, children first, and `times` with the self time of each stack."""
    at, own = start, end - start
    while len(path) < 8 and at < end and rng.random() < 0.8:
        child_start = rng.choice([at, rng.randrange(at, end)])
        child_end = rng.choice([end, rng.randint(child_start + 1, end)])
        if (child_start, child_end) != (start, end):
            random_calls(rng, [*path, rng.choice("abc")], child_start, child_end, events, times)
            at, own = child_end, own - (child_end - child_start)
    events.append({"ph": "X", "name": path[-1], "ts": start, "dur": end - start})
    times[";".join(path)] += own * 1000


def test_self_times_of_random_call_trees(tmp_path):
    rng, events, times = random.Random(2), [], Counter()
    for start in range(0, 50_000, 100):
        random_calls(rng, ["pid 1", "root"], start, start + 100, events, times)
    assert parse_folded(fold(trace(*events), tmp_path)[0]) == +times


def test_nesting_beyond_the_limit_keeps_the_total(tmp_path):
    depth = 9000
    events = [{"ph": "X", "name": "f", "ts": 0, "dur": 1} for _ in range(depth)]
    text, result = fold(trace(*events), tmp_path)
    assert text == "pid 1" + ";f" * 8192 + " 1000\n"
    assert result.losses == {"folded.deep_slice": depth - 8192}


@pytest.mark.parametrize("is_piped", [False, True])
def test_a_fraction_in_the_last_line_is_kept(is_piped, tmp_path):
    (source := tmp_path / "in.folded").write_text("main;often 1\n" * 30_000 + "main;rare 0.25\n")
    result = convert("-" if is_piped else source, tmp_path / "out.folded", "--strict", stdin=source.read_bytes())
    assert parse_folded((tmp_path / "out.folded").read_text()) == {"main;often": 30_000_000, "main;rare": 250}
    assert result.report["outputs"][0]["unit"] == "thousandths"
