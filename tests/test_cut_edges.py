"""What a cut says at its edges, and what a selection leaves out."""

import json
from collections import Counter

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert, info, parse_folded, run
from made_traces import event, process_name, slice_event, write_json
from oracles import nettrace_events, perfetto_slices, perfetto_sql, perfetto_summary, pprof_raw

DEFAULTS = TESTDATA / "faults/defaults"
LONG_WAIT = DEFAULTS / "long-wait.txt"
MS = 1_000_000


def waits_of(source, *args):
    return Counter(parse_folded(run(source, "--weight", "off-cpu", "--to", "folded", "-o", "-", *args).text))


@pytest.mark.parametrize(
    ("window", "db", "tick"),
    [
        (["--start", "1s", "--end", "3.35s"], 2200, 100),
        (["--end", "1.55s"], 1450, 50),
        (["--start", "2s", "--end", "2.5s"], 500, 0),  # No event is inside, and tick's last wait never ends.
        (["--start", "1s", "--end", "2s", "--process", "db", "--rebase"], 1000, 0),
    ],
)
def test_a_wait_counts_with_its_part_inside_the_window(window, db, tick):
    assert waits_of(LONG_WAIT, *window) == Counter({"db;[off-cpu]": db * MS, "tick;[off-cpu]": tick * MS})


@pytest.mark.parametrize("split", [["--split-every", "2s"], ["--split-every", "150ms"], ["--split-size", "330"]])
def test_the_parts_have_all_the_waiting_in_pprof(tmp_path, split):
    parts = convert(LONG_WAIT, tmp_path / "p.pprof", "--strict", *split).report["outputs"]
    profiles = [pprof_raw(part["path"]) for part in parts]
    columns = [dict(zip(profile.sample_types, profile.totals, strict=True)) for profile in profiles]
    assert len(parts) > 1
    assert sum(column.get("off_cpu/nanoseconds", 0) for column in columns) == 3200 * MS


def test_waits_keep_their_stacks_in_two_halves():
    source = TESTDATA / "perf/switch-events.data"
    times = info(source)
    middle = f"{(times['end_ns'] - times['start_ns']) // 2}ns"
    halves = waits_of(source, "--end", middle, *PERF_SYMBOLS) + waits_of(source, "--start", middle, *PERF_SYMBOLS)
    assert halves == waits_of(source, *PERF_SYMBOLS)


@pytest.mark.parametrize("extension", ["tcir", "nettrace"])
def test_a_stored_cut_keeps_its_waits(tmp_path, extension):
    convert(LONG_WAIT, tmp_path / f"cut.{extension}", "--start", "2s", "--end", "2.5s")
    assert sum(waits_of(tmp_path / f"cut.{extension}").values()) == 500 * MS
    if extension == "nettrace":
        assert "cswitch" in str(nettrace_events(tmp_path / "cut.nettrace"))


def test_a_wait_at_an_edge_puts_no_thread_on_a_cpu(tmp_path):
    result = convert(LONG_WAIT, tmp_path / "cut.pftrace", "--start", "1s", "--end", "2s")
    ran = perfetto_sql(tmp_path / "cut.pftrace", "select tid, dur from sched join thread using (utid) where tid != 0")
    assert ran == [{"tid": 31, "dur": 100 * MS}] * 2
    assert result.losses == {}


def clip_args(path):
    """For each slice's name, the numbers among its args."""
    rows = perfetto_sql(path, "select name, key, display_value value from slice left join args using (arg_set_id)")
    found = {row["name"]: {} for row in rows}
    for row in rows:
        if "clipped" in str(row["key"]) or "full" in str(row["key"]):
            found[row["name"]][row["key"].split(".")[-1]] = row["value"]
    return found


@pytest.mark.parametrize("extension", ["json", "pftrace"])
def test_a_clipped_slice_says_so(tmp_path, extension):
    output = tmp_path / f"cut.{extension}"
    convert(DEFAULTS / "long-slice.json", output, "--start", "1ms", "--end", "2ms")
    marks = {"clipped_before_ns": "1000000", "clipped_end": "true", "full_duration_ns": "10000000"}
    assert clip_args(output) == {"load": marks, "read": {}}

    again = tmp_path / f"again.{extension}"
    convert(output, again, "--start", "600us", "--reencode")
    assert clip_args(again) == {"load": marks | {"clipped_before_ns": "1600000"}}


@pytest.mark.parametrize("extension", ["json", "pftrace"])
def test_so_does_a_clipped_pair_of_events(tmp_path, extension):
    events = [
        event("B", "pair", 0),
        event("b", "async", 5, id=1),
        event("e", "async", 15, id=1),
        event("E", "pair", 50),
    ]
    output = tmp_path / f"cut.{extension}"
    convert(write_json(tmp_path / "in.json", events), output, "--start", "10us", "--end", "20us")
    assert clip_args(output) == {
        "pair": {"clipped_before_ns": "10000", "clipped_end": "true"},
        "async": {"clipped_before_ns": "5000"},
    }


def test_slices_that_begin_together_keep_their_parents(tmp_path):
    events = [slice_event("inner", 0, 30), slice_event("middle", 0, 40), slice_event("outer", 0, 50)]
    source = write_json(tmp_path / "in.json", events)
    for window in [["--end", "10us"], ["--start", "10us", "--end", "20us"], ["--start", "20us", "--end", "30us"]]:
        stacks = parse_folded(run(source, *window, "--to", "folded", "-o", "-").text)
        assert stacks == {"pid 1;outer;middle;inner": 10_000}


def has_text(path, text):
    data = path.read_bytes()
    return text.encode() in data or text.encode("utf-16-le") in data


@pytest.fixture
def secrets(tmp_path):
    events = [
        slice_event("ours", 0, 10, 10, 10),
        event("b", "request", 1, 10, 10, id=1),
        event("e", "request", 9, 20, 20, id=1),
        slice_event("swordfish slice", 0, 10, 20, 20, cat="swordfish category"),
        event("C", "swordfish counter", 0, 20, 20, args={"n": 1}),
        process_name(10, "shop"),
        process_name(20, "swordfish process"),
        {"ph": "M", "name": "thread_name", "pid": 20, "tid": 20, "args": {"name": "swordfish thread"}},
        {"ph": "M", "name": "process_labels", "pid": 20, "args": {"labels": "swordfish label"}},
    ]
    return write_json(tmp_path / "secrets.json", events)


@pytest.mark.parametrize("extension", ["tcir", "json", "nettrace", "folded"])
def test_nothing_is_left_of_a_process_that_is_not_selected(tmp_path, secrets, extension):
    cases = [
        (DEFAULTS / "two-programs.pftrace", ["--pid", "10"], "swordfish"),
        (secrets, ["--pid", "10"], "swordfish"),
        (secrets, ["--tid", "10"], "swordfish"),
        (LONG_WAIT, ["--process", "db"], "tick"),
    ]
    output = tmp_path / f"out.{extension}"
    for source, selection, secret in cases:
        convert(source, output, *selection)
        assert not has_text(output, secret), (source, selection)


def test_a_switch_or_wakeup_does_not_name_the_thread_that_is_not_selected(tmp_path):
    source = tmp_path / "sched.txt"
    source.write_text(
        "# tracer: nop\n"
        "swordfish-20 [000] d..2. 1.0: sched_switch: prev_comm=swordfish prev_pid=20 prev_prio=120 prev_state=S"
        " ==> next_comm=shop next_pid=10 next_prio=120\n"
        "shop-10 [000] d..2. 1.1: sched_waking: comm=swordfish pid=20 prio=120 target_cpu=000\n"
        "shop-10 [000] d..2. 1.2: sched_switch: prev_comm=shop prev_pid=10 prev_prio=120 prev_state=S"
        " ==> next_comm=swordfish next_pid=20 next_prio=120\n"
    )
    outputs = [tmp_path / f"out.{extension}" for extension in ("tcir", "json", "nettrace", "pftrace")]
    run(source, "--pid", "10", *(word for output in outputs for word in ("-o", output)))
    run(outputs[3], "-o", tmp_path / "unpacked.tcir")
    assert [path.name for path in [*outputs, tmp_path / "unpacked.tcir"] if has_text(path, "swordfish")] == []
    assert [s["dur_ns"] for s in perfetto_slices(outputs[1]) if s["name"] == "Running"] == [200 * MS]
    assert perfetto_summary(outputs[3])["problems"] == {}


def test_a_recordings_other_programs_leave_no_mapping_or_command(tmp_path):
    source = TESTDATA / "perf/fp.data"
    convert(source, tmp_path / "all.tcir", *PERF_SYMBOLS)
    convert(source, tmp_path / "none.tcir", *PERF_SYMBOLS, "--pid", "1", "--allow-empty")
    for text in ["libc.so", " record "]:
        assert has_text(tmp_path / "all.tcir", text)
        assert not has_text(tmp_path / "none.tcir", text)


def test_a_stored_selection_converts_like_the_direct_one(tmp_path, secrets):
    convert(secrets, tmp_path / "theirs.tcir", "--pid", "20")
    convert(tmp_path / "theirs.tcir", tmp_path / "stored.json")
    convert(secrets, tmp_path / "direct.json", "--pid", "20")
    assert json.loads((tmp_path / "stored.json").read_text()) == json.loads((tmp_path / "direct.json").read_text())
