"""Dumps of pw_kernel's ring."""

import json
import random
import struct
from collections import Counter

import pytest

from harness import convert, info, run
from made_firmware import (
    ELF,
    FIRMWARE,
    FOLDER,
    PERIOD,
    SCRIPT,
    A,
    B,
    C,
    assert_matches_script,
    begin,
    end,
    expected_spans,
    made_elf,
    made_ring,
    script_of,
    switch,
)
from oracles import nettrace_events, perfetto_summary

WRAPPED = FOLDER / "wrapped.bin"


def spans_in(path):
    """(process/thread, name, start, duration or None) of a JSON trace, in microseconds, by start."""
    events = json.loads(path.read_bytes())["traceEvents"]
    processes = {e["pid"]: e["args"]["name"] for e in events if e.get("name") == "process_name"}
    threads = {e["tid"]: e["args"]["name"] for e in events if e.get("name") == "thread_name"}
    slices = sorted((e for e in events if e["ph"] in "XB"), key=lambda e: (e["ts"], -e.get("dur", 1e30)))
    return [(f"{processes[e['pid']]}/{threads[e['tid']]}", e["name"], e["ts"], e.get("dur")) for e in slices]


def own_losses(result):
    return {name.split(".")[1]: count for name, count in result.losses.items() if name.startswith("pw-kernel.")}


@pytest.fixture
def read(tmp_path):
    """Converts a made ring, at a microsecond a stamp, and gives the result with its spans."""

    def read_made(ring, elf=None, code=0):
        (tmp_path / "ring.bin").write_bytes(ring)
        (tmp_path / "made.elf").write_bytes(made_elf() if elf is None else elf)
        output = tmp_path / "out.json"
        result = convert("ring.bin", output, "--elf", "made.elf", "--tick-hz", "256MHz", code=code, cwd=tmp_path)
        result.spans = spans_in(output) if result.code in (0, 3) else None
        return result

    return read_made


@pytest.mark.parametrize("extension", ["pftrace", "json"])
@pytest.mark.parametrize("dump", SCRIPT["dumps"])
def test_trace_processor_sees_the_script(dump, extension, tmp_path):
    output = tmp_path / f"out.{extension}"
    result = convert(FOLDER / dump, output, *FIRMWARE)
    assert_matches_script(output, dump)
    kinds = Counter(row[1] for row in script_of(dump))
    counts = {"context_switch": kinds["switch"], "span_begin": kinds["begin"], "span_end": kinds["end"]}
    assert result.report["by_type"] == counts
    odd = {"unknown_thread": 1, "unknown_token": 1, "cut_arguments": 2}
    assert own_losses(result) == (odd if dump == "clock-wrap.bin" else {})


@pytest.mark.parametrize("extension", ["pftrace", "json"])
def test_a_wrapped_ring_imports_cleanly(extension, tmp_path):
    convert(FOLDER / "clock-wrap.bin", tmp_path / f"out.{extension}", *FIRMWARE)
    assert not perfetto_summary(tmp_path / f"out.{extension}")["problems"]


def test_traceevent_sees_each_switch(tmp_path):
    convert(FOLDER / "partial.bin", tmp_path / "out.nettrace", *FIRMWARE)
    events = nettrace_events(tmp_path / "out.nettrace")
    names = {0: "new", 2: "ready", 6: "waiting", 7: "waiting, uninterruptible"}
    seen = [event["payload"]["outgoing_state"] for event in events if event["name"] == "context_switch"]
    assert seen == [names[row[4]] for row in script_of("partial.bin") if row[1] == "switch"]


def test_a_pipe_and_any_thread_count_give_the_same_bytes():
    options = (*FIRMWARE, "--to", "perfetto", "-o", "-")
    piped = run("-", *options, "--threads", 1, stdin=WRAPPED.read_bytes())
    assert piped.stdout == run(WRAPPED, *options, "--threads", 8).stdout


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [32, 64])
def test_word_sizes_and_byte_orders(bits, order, read):
    records = [begin(10, 1), switch(11, A, B), begin(12, 2), switch(13, B, C), begin(14, 3), end(15)]
    ring = made_ring([*records, switch(16, C, A), end(19)], oldest=5, order=order)
    result = read(ring, made_elf(bits=bits, order=order))
    assert result.spans == [("app/a", "work 1", 10, 9), ("app/b", "work 2", 12, None), ("kernel/c", "work 3", 14, 1)]
    assert own_losses(result) == {}


@pytest.mark.parametrize("oldest", range(8))
def test_the_oldest_record_may_be_anywhere_while_the_clock_overflows(oldest, read):
    start = PERIOD - 3
    records = [switch(start, B, A), *(begin(start + n, n) for n in range(1, 7)), switch(start + 7, A, B)]
    assert read(made_ring(records, oldest=oldest)).spans == [
        ("app/a", f"work {n}", start + n, None) for n in range(1, 7)
    ]


@pytest.mark.parametrize("step", [PERIOD // 10, PERIOD // 5])
@pytest.mark.parametrize("witness", ["index", "chain"])
def test_a_ring_that_covers_more_than_half_a_period(step, witness, read):
    times = [n * step for n in range(8)]
    spans = [begin(time, n) for n, time in enumerate(times)]
    ring = made_ring([switch(0, B if witness == "index" else C, A), *spans[1:7], switch(times[7], A, B)], oldest=3)
    result = read(ring + struct.pack("<I", 3) if witness == "index" else ring)
    assert result.spans == [("app/a", f"work {n}", times[n], None) for n in range(1, 7)]
    assert own_losses(result) == {}


def test_a_hole_is_placed_and_the_spans_behind_it_find_their_thread(read):
    records = [switch(1, 0, A), begin(2, 1), switch(3, A, B), begin(4, 2), begin(5, 3), end(7), switch(8, B, A)]
    ring = made_ring(records)
    result = read(ring[:32] + bytes(32) + ring[64:], code=3)
    assert result.spans == [("app/a", "work 1", 2, None), ("app/b", "work 3", 5, 2)]
    assert own_losses(result) == {"hole": 2}
    assert [loss["first_offset"] for loss in result.report["losses"] if loss["id"] == "pw-kernel.hole"] == [32]
    assert own_losses(read(ring[:48] + bytes(16) + ring[64:])) == {}


def test_an_order_that_nothing_settles_is_a_warning(read):
    ring = made_ring([begin(n * PERIOD // 5, n) for n in range(8)], oldest=3)
    assert own_losses(read(ring)) == {"unsure_order": 1, "no_thread": 8}
    assert own_losses(read(ring[:-16] + made_ring([switch(4 * PERIOD // 5, A, B)], slots=1))) == {"unsure_order": 1}


@pytest.mark.parametrize("word", [0, 5, 8, 0xFFFFFFFF])
def test_a_word_that_is_not_the_write_index_changes_nothing(word, read):
    ring = made_ring([switch(10, B, A), *(begin(10 + n, n) for n in range(1, 7)), switch(17, A, B)], oldest=3)
    assert read(ring + struct.pack("<I", word)).spans == [("app/a", f"work {n}", 10 + n, None) for n in range(1, 7)]


def test_a_lost_switch_is_not_taken_for_the_seam(read):
    records = [switch(10, A, B), begin(11), end(12), switch(13, C, A), begin(14, 1), end(15), begin(16, 2), end(17)]
    assert [span[2] for span in read(made_ring(records, oldest=2)).spans] == [11, 14, 16]


@pytest.mark.parametrize("step", [2, 5000])
def test_a_small_step_back_is_no_overflow(step, read):
    result = read(made_ring([switch(100, 0, A), begin(9000), end(9000 - step), begin(9010, 1), end(9011)]))
    assert result.spans == [("app/a", "work 0", 9000, 0), ("app/a", "work 1", 9010, 1)]
    assert own_losses(result) == {"step_back": 1}


@pytest.mark.parametrize("silence", [PERIOD - 5000, PERIOD * 3 // 4, PERIOD // 2, PERIOD // 3])
@pytest.mark.parametrize("witness", ["index", "chain"])
def test_one_long_silence_in_a_wrapped_ring(silence, witness, read):
    times = [n + (silence if n > 15 else 0) for n in range(32)]
    records = [switch(0, B if witness == "index" else C, A), *(begin(times[n], n) for n in range(1, 32))]
    records[4], records[28] = switch(times[4], A, A), switch(times[28], A, B)
    ring = made_ring(records, slots=32, oldest=9) + (struct.pack("<I", 9) if witness == "index" else b"")
    result = read(ring, made_elf(slots=32))
    assert [span[1:3] for span in result.spans] == [(f"work {n}", times[n]) for n in range(1, 32) if n not in (4, 28)]
    assert own_losses(result) == {}


def test_undefined_records_are_counted_and_their_stamps_ignored(read):
    result = read(made_ring([switch(1, 0, A), begin(2), (9 << 26 | PERIOD // 2, 1, 2, 3), end(4)]))
    assert result.spans == [("app/a", "work 0", 2, 2)]
    (loss,) = [loss for loss in result.report["losses"] if loss["id"] == "pw-kernel.unknown_record"]
    assert (loss["count"], loss["first_offset"]) == (1, 32)


def test_unknown_threads_and_tokens_point_at_the_elf(read):
    result = read(made_ring([switch(1, 0, 0x77), begin(2, token=0xABC), end(3)]))
    assert result.spans == [("kernel/thread 0x00000077", "unknown token 0x00000abc", 2, 1)]
    assert own_losses(result) == {"unknown_thread": 1, "unknown_token": 1, "wrong_elf": 2}
    assert "does not seem to fit this ring (2: 1 of 1" in result.stderr


def test_an_image_without_tokens_or_names_still_converts(read):
    result = read(made_ring([switch(1, 0, A), begin(2), end(3)]), made_elf(replace={"entries": None, "rodata": b"a"}))
    assert result.spans == [("process 0x00000500/a", "unknown token 0x11223344", 2, 1)]
    assert own_losses(result) == {"bad_elf_entry": 4, "unknown_token": 1, "wrong_elf": 1}


def test_a_cut_dump_keeps_its_records_on_their_threads(read):
    rows = script_of("wrapped.bin")
    kept = rows[: 1000 - 717] + rows[-717:]
    result = read(WRAPPED.read_bytes()[: 1000 * 16 + 5], ELF.read_bytes(), code=3)
    assert own_losses(result) == {"cut_short": 1}
    assert result.report["events"] == 1000
    stamp = SCRIPT["ns_per_stamp"]
    wanted = [(thread, span[3], span[0] / stamp) for thread, spans in expected_spans(kept).items() for span in spans]
    assert sorted((where.split("/")[1], name, start) for where, name, start, _ in result.spans) == sorted(wanted)


def test_bytes_after_the_ring_are_counted(read):
    assert own_losses(read(made_ring([switch(1, 0, A)]) + bytes(24))) == {"extra_bytes": 20}


ONE_SWITCH = made_ring([switch(1, 0, A)])
TWO_BUFFERS = struct.pack("<4I", 0x8000, 1, 0, 128) * 2


@pytest.mark.parametrize(
    "ring, elf, message",
    [
        (bytes(128), made_elf(), "the ring is empty"),
        (ONE_SWITCH[:9], made_elf(), "ring.bin: byte 9: the dump ends before its first record"),
        (ONE_SWITCH, made_elf(slots=4), "ring.bin: the ELF does not fit: the ring of made.elf has 64 bytes"),
        (b"z" * 128, made_elf(), "ring.bin: byte 0: 8 of 8 records have no defined type"),
        (ONE_SWITCH, b"text", "made.elf: it is not an ELF file"),
        (ONE_SWITCH, made_elf()[:100], "made.elf: it is cut short"),
        (ONE_SWITCH, made_elf(replace={"trace_buffer": None}), "made.elf: it has no .pw_kernel.annotations.trace_"),
        (ONE_SWITCH, made_elf(replace={"trace_buffer": TWO_BUFFERS}), "made.elf: it has several trace buffers"),
        (ONE_SWITCH, made_elf(slots=0), "made.elf: its trace buffer of 0 bytes"),
        (ONE_SWITCH, made_elf(slots=1 << 40, bits=64), "made.elf: its trace buffer of 17592186044416 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_that_cannot_be_converted(ring, elf, message, read, tmp_path):
    assert message in read(ring, elf, code=1).stderr
    assert not (tmp_path / "out.json").exists()


def test_damaged_files_never_crash(read):
    generator = random.Random(1)
    for _ in range(40):
        files = [
            bytearray(made_ring([switch(1, 0, A), *[begin(2), end(3)] * 3, switch(4, A, B)])),
            bytearray(made_elf()),
        ]
        for data in generator.choices(files, k=6):
            data[generator.randrange(len(data))] = generator.choice([0, 1, 0x7F, 0xFF])
        assert "internal error" not in read(*files, code=(0, 1, 3)).stderr


def test_a_missing_tick_rate_is_a_warning(tmp_path):
    result = convert(FOLDER / "partial.bin", tmp_path / "out.json", "--elf", ELF)
    assert "warning: the tick rate is unknown" in result.stderr and "--tick-hz" in result.stderr
    assert result.report["start_ns"] == 70 * 256


@pytest.mark.parametrize("rate, hz", [("2e7", 20_000_000), ("72MHz", 72_000_000), ("32.768k", 32768), ("1", 1)])
def test_tick_rates(rate, hz):
    assert info(FOLDER / "partial.bin", "--elf", ELF, "--tick-hz", rate)["start_ns"] == 70 * 256 * 10**9 // hz


@pytest.mark.parametrize("rate", ["0", "-5", "fast", "nan", "inf", "1e30", "20 M", "M"])
def test_bad_tick_rates(rate):
    assert "--tick-hz needs a rate" in run("info", WRAPPED, "--elf", ELF, f"--tick-hz={rate}", code=2).stderr


def test_the_elf_is_needed(tmp_path):
    assert "give --elf FILE" in run("info", WRAPPED, code=1).stderr
    assert "cannot open: No such file" in run("info", WRAPPED, "--elf", tmp_path / "none", code=2).stderr
    assert "not a regular file" in run("info", WRAPPED, "--elf", tmp_path, code=2).stderr


def test_a_ring_merges_with_another_format(tmp_path):
    (tmp_path / "host.json").write_text('[{"ph":"X","name":"host","pid":9,"tid":9,"ts":1,"dur":2}]')
    report = convert([tmp_path / "host.json", WRAPPED], tmp_path / "out.json", *FIRMWARE).report
    assert [entry["format"] for entry in report["inputs"]] == ["chrome-json", "pw-kernel"]
    assert report["events"] == 2049
