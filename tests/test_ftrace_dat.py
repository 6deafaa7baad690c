"""The parts of trace.dat that no recording has, and damage to it."""

import json
import re
import struct

import pytest

import trace_dat as dat
from harness import TESTDATA, convert, info, parse_folded, run, run_program
from trace_dat import PAGE, TraceDat, pages, payload, stack, tick

KALLSYMS = "ffffffff81000000 T root\nffffffff81000100 T leaf\nffffffff81000200 T end\n"
ROOT, LEAF = 0xFFFFFFFF81000010, 0xFFFFFFFF81000110
PER_PAGE = 203


def ticks(count, start=10**9, step=1000):
    return pages((start + n * step, tick(n)) for n in range(count))


def written(tmp_path, data):
    (tmp_path / "in.dat").write_bytes(data)
    return tmp_path / "in.dat"


def events_of(data, code=0):
    events = json.loads(run("-", "--to", "json", "-o", "-", stdin=data, code=code).stdout, parse_float=str)
    return [event for event in events["traceEvents"] if event["ph"] != "M"]


def losses(report):
    return {loss["id"]: loss["count"] for loss in report["losses"]}


def shifts(flags, *points):
    columns = [value for column in zip(*points, strict=True) for value in column]
    return struct.pack(f"<QIII{len(columns)}q", 1, flags, 1, len(points), *columns)


@pytest.mark.parametrize(
    "options",
    [
        [(dat.DATE, b"0x5f5e100\0")],
        [(dat.OFFSET, b"-12345\0")],
        [(dat.TSC2NSEC, struct.pack("<IIQ", 1_234_567, 21, 0)), (dat.OFFSET, b"7\0")],
        [(dat.TIME_SHIFT, shifts(0, (0, 500, 1)))],
        [(dat.TIME_SHIFT, shifts(1, (10**9 + 5000, 100, 1), (10**9 + 20000, 900, 1), (10**9 + 30000, 950, 1)))],
    ],
    ids=["date", "offset", "tsc", "one-shift", "interpolated-shifts"],
)
def test_time_options_give_the_times_of_trace_cmd(options, tmp_path):
    data = TraceDat([ticks(50)], options).version_6()
    report = run_program("trace-cmd", "report", "-t", "-i", written(tmp_path, data)).text
    printed = [int(seconds + fraction) for seconds, fraction in re.findall(r" (\d+)\.(\d{9}): tick", report)]
    assert printed[0] != 10**9
    assert [round(float(event["ts"]) * 1000) for event in events_of(data)] == printed


def test_zlib_chunks_hold_the_same_events_as_plain_pages():
    trace = TraceDat([ticks(5000), ticks(3000, step=1700)])
    assert events_of(trace.version_7()) == events_of(trace.version_6())
    assert len(events_of(trace.version_6())) == 8000


@pytest.mark.parametrize("version", [TraceDat.version_6, TraceDat.version_7])
def test_stacks_join_their_events_across_pages_and_runs(version):
    records = []
    for n in range(30000):
        records += [tick(n), stack(dat.KERNEL_STACK, [LEAF, ROOT]), stack(dat.USER_STACK, [0x400000] * (1 + n % 2))]
    data = version(TraceDat([pages(enumerate(records))], kallsyms=KALLSYMS))
    assert info("-", stdin=data)["by_type"] == {
        "test:tick": 30000,
        "ftrace:kernel_stack": 30000,
        "ftrace:user_stack": 30000,
    }
    assert parse_folded(run("-", "--to", "folded", "-o", "-", stdin=data).text) == {
        "worker;[unknown];root;leaf": 15000,
        "worker;[unknown];[unknown];root;leaf": 15000,
    }


def test_many_cpus_give_all_events_and_the_same_bytes_for_any_thread_count(tmp_path):
    path = written(tmp_path, TraceDat([ticks(30000 // cpu, step=cpu * 10) for cpu in range(1, 20)]).version_6())
    outputs = {run(path, "--to", "folded", "-o", "-", "--weight", "n").stdout}
    assert outputs == {b"worker;tick %d\n" % sum(sum(range(30000 // cpu)) for cpu in range(1, 20))}
    results = [run(path, "--to", "nettrace", "-o", "-", "--threads", threads, "--strict") for threads in (1, 2, 8)]
    assert len({result.stdout for result in results}) == 1


def test_printk_messages_and_unusable_records_are_kept():
    records = [
        payload(dat.BPRINT, 5, struct.pack("<QQi", LEAF, 0x10, -3) + b"abc\0"),
        payload(dat.BPUTS, 5, struct.pack("<QQ", ROOT, 0x20)),
        payload(dat.BPUTS, 5, struct.pack("<QQ", ROOT, 0x30)),
        payload(999, 5, b"what"),
        payload(dat.TICK, 5, b"half"),
    ]
    printk = '0x10 : "%d of %s\\n"\n0x20 : "100% plain"\n'
    data = TraceDat([pages(enumerate(records))], kallsyms=KALLSYMS, printk=printk).version_6()
    args = [event["args"] for event in events_of(data)]
    assert (args[0]["buf"], args[0]["ip_symbol"], args[1]["str"]) == ("-3 of abc", "leaf", "100% plain")
    assert "payload" in args[3]
    assert "payload" in args[4]
    assert losses(info("-", stdin=data)) == {
        "ftrace.unknown_printk": 1,
        "ftrace.unknown_event": 1,
        "ftrace.misfit_event": 1,
    }


def test_a_cut_file_keeps_its_whole_records():
    data = TraceDat([ticks(1000)]).version_6()
    report = info("-", stdin=data[: 3 * PAGE + 16 + 20 * 7 + 11], code=3)
    assert (report["events"], losses(report)) == (2 * PER_PAGE + 7, {"ftrace.cut_short": 1})


def test_reading_resumes_after_a_damaged_page():
    data = bytearray(TraceDat([ticks(1000)]).version_6())
    data[2 * PAGE + 8 : 2 * PAGE + 12] = b"\xff\xff\xff\0"
    report = info("-", stdin=bytes(data), code=3)
    [loss] = report["losses"]
    assert (report["events"], loss["id"], loss["first_offset"]) == (1000 - PER_PAGE, "ftrace.damaged_page", 2 * PAGE)


def test_reading_resumes_after_a_damaged_chunk():
    data = bytearray(TraceDat([ticks(5000)]).version_7())
    data[PAGE + 100] ^= 0xFF
    report = info("-", stdin=bytes(data), code=3)
    assert (report["events"], losses(report)) == (5000 - 10 * PER_PAGE, {"ftrace.damaged_block": 1})


def test_pages_of_zeros_are_a_hole():
    data = TraceDat([ticks(1000)]).version_6()
    report = info("-", stdin=data[: 2 * PAGE] + bytes(2 * PAGE) + data[4 * PAGE :], code=3)
    assert (report["events"], losses(report)) == (1000 - 2 * PER_PAGE, {"ftrace.hole": 2})
    assert report["losses"][0]["first_offset"] == 2 * PAGE


@pytest.mark.parametrize("chunk", [0, 1, 2])
@pytest.mark.parametrize("compression", ["zlib", "zstd"])
def test_reading_resumes_after_a_hole_in_the_chain_of_chunks(compression, chunk):
    data = bytearray(TraceDat([ticks(5000), ticks(7)]).version_7(compression))
    start = PAGE + 4
    for _ in range(chunk):
        start += 8 + struct.unpack_from("<I", data, start)[0]
    start -= 4 * (chunk == 0)  # With the count of chunks.
    data[start : start + 100] = bytes(100)
    report = info("-", stdin=bytes(data), code=3)
    lost = min(10 * PER_PAGE, 5000 - chunk * 10 * PER_PAGE)
    assert (report["events"], losses(report)) == (5007 - lost, {"ftrace.damaged_block": 1})
    assert report["losses"][0]["first_offset"] == start


@pytest.mark.parametrize("compression", ["zstd", "none"])
def test_version_7_without_its_index_is_salvaged(compression, tmp_path):
    source, path = TESTDATA / "ftrace/rec-events.dat", tmp_path / "whole.dat"
    run_program("trace-cmd", "convert", "--file-version", 7, "--compression", compression, "-i", source, "-o", path)
    data = path.read_bytes()
    cut = data[: data.rindex(b"\0global\0") - 8]
    assert "ftrace.lost_index" in losses(info("-", stdin=cut, code=3))
    assert events_of(cut, code=3) == events_of(data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:200], "byte 38: header_page needs"),
        (lambda data: data.replace(b"tracing6", b"tracing9"), 'byte 10: trace.dat version "9" is not supported'),
        (lambda data: data[:14] + bytes(4) + data[18:], "a page cannot have 0 bytes"),
        (lambda data: data.replace(b"flyrecord", b"something"), "neither flyrecord nor latency"),
    ],
)
def test_a_useless_header_is_refused(change, message, tmp_path):
    path = written(tmp_path, change(TraceDat([ticks(10)]).version_6()))
    assert message in convert(path, tmp_path / "out.json", code=1).stderr
    assert not (tmp_path / "out.json").exists()
