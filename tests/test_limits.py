"""Past each limit of docs/limits.md, the refusal or the loss is quick and clear, in 512 MB of address space."""

import gzip
import json
import struct
import zlib

import pytest

import perf_files
import trace_dat
from every_format import EXTENSIONS
from harness import TRACECONV, run_program
from made_protobuf import varint

MIB = 1 << 20
GOOD_EVENT = b'{"ph":"X","name":"good","ts":1,"dur":1,"pid":1,"tid":1}'


def number(field, value):
    return varint(field << 3) + varint(value)


def start_of(field, size):
    return varint(field << 3 | 2) + varint(size)


def sized(field, *parts):
    return start_of(field, sum(map(len, parts))) + b"".join(parts)


def nested(fields, depth, inner=b""):
    """`inner` inside `depth` rounds of `fields`, of which the last is outermost."""
    starts, size = [], len(inner)
    for field in fields * depth:
        starts.append(start_of(field, size))
        size += len(starts[-1])
    return b"".join(reversed(starts)) + inner


def long(start, filler, mebibytes, end=b""):
    """As gzip members, so that the test itself needs neither the memory nor the disk."""
    return gzip.compress(start) + gzip.compress(filler * (MIB // len(filler))) * mebibytes + gzip.compress(end)


def zstd_of_a_run(start, byte, blocks, window_log=17):
    """A zstd frame: `start`, then that many blocks of 128 KiB of one byte."""
    raw = (len(start) << 3).to_bytes(3, "little") + start
    run = (128 << 13 | 2).to_bytes(3, "little") + byte
    return b"\x28\xb5\x2f\xfd\0" + bytes([window_log - 10 << 3]) + raw + run * blocks + b"\1\0\0"


def json_with(event):
    return b"[" + GOOD_EVENT + b"," + event + b"]"


def instant(more):
    return b'{"ph":"i","name":"x","ts":2,"pid":1,"tid":1,' + more + b"}"


def packet(*parts):
    return sized(1, *parts)


def perfetto_with(data):
    thread = packet(sized(60, number(1, 1), sized(4, number(1, 1), number(2, 1))))
    return thread + perfetto_instant() * 9 + data


def perfetto_instant(*parts):
    return packet(number(8, 5), number(10, 1), sized(11, number(9, 3), number(11, 1), sized(23, b"good"), *parts))


def compressed_packets(data, times=1):
    return data if times == 0 else packet(sized(50, zlib.compress(compressed_packets(data, times - 1))))


def ir_with(data):
    header = sized(1, sized(1, b"traceconv-ir"), number(2, 1))
    definitions = sized(5, number(1, 1), sized(2, b"good")) + sized(4, number(1, 1), number(2, 2))
    return header + definitions + ir_instant() + data


def ir_instant(*parts):
    return sized(2, number(1, 1), number(3, 1), number(4, 1), *parts)


def pprof_with(columns, data=b""):
    types = sized(1, number(1, 1), number(2, 1)) * columns
    return types + sized(2, sized(2, b"\1" * columns)) + sized(6) + sized(6, b"count") + data


def nettrace_with_nested_fields(depth):
    def block(kind, body):
        return struct.pack("<I", kind << 24 | len(body)) + body

    def short(body):
        return struct.pack("<H", len(body)) + body

    fields = struct.pack("<H", 0)
    for _ in range(depth):
        fields = struct.pack("<H", 1) + short(b"\1f\1" + fields)
    trace = struct.pack("<8H2q2I", 2020, 1, 0, 1, 0, 0, 0, 0, 0, 10**9, 8, 0)
    metadata = bytes(2) + short(b"\1\1p\1\1e" + fields + bytes(2))
    thread = block(6, short(b"\1\2\1\3\1"))
    event = block(2, struct.pack("<2H2q", 20, 1, 0, 0) + b"\x87\1\0\1\0\1\0\2\xab\xcd")
    return b"Nettrace" + struct.pack("<3I", 0, 6, 0) + block(1, trace) + block(3, metadata) + thread + event + bytes(4)


def trace_dat_with(offset_from, value):
    data = trace_dat.TraceDat([trace_dat.pages([(1, trace_dat.tick(1))])]).version_6()
    at = offset_from(data)
    return data[:at] + struct.pack("<I", value) + data[at + 4 :]


def perf_with_packed_rounds():
    packed = run_program("zstd", "-c", stdin=perf_files.FINISHED_ROUND * MIB).stdout
    return perf_files.pipe(perf_files.sample(1, [16]), perf_files.record(81, packed) * 1000)


def stack_frames(depth):
    frames = {n: {"name": "f", "parent": n - 1} if n else {"name": "f"} for n in range(depth)}
    return json.dumps({"traceEvents": [json.loads(instant(b'"sf":%d' % (depth - 1)))], "stackFrames": frames}).encode()


def slices(form, count):
    return b"[" + b",".join(b'{"name":"f","pid":1,"tid":1,"ts":%d,%s}' % (n, form) for n in range(count)) + b"]"


def wrapped(data, times):
    return data if times == 0 else gzip.compress(wrapped(data, times - 1))


FTRACE_LINE = b"task-1 [000] .... 1.000001: tick: n=1\n"
JSON_START = b"[" + GOOD_EVENT + b","

# The input, the exit code, and a loss id or the words of the error.
CASES = {
    "JSON args nested": (
        lambda: json_with(instant(b'"args":{"a":' + b"[" * 10**6 + b"]" * 10**6 + b"}")),
        0,
        "chrome_json.too_deep",
    ),
    "JSON key nested": (
        lambda: b'{"traceEvents":[%s],"k":%s}' % (GOOD_EVENT, b"[" * 10**6 + b"]" * 10**6),
        0,
        "chrome_json.too_deep",
    ),
    "JSON brackets that never close": (lambda: long(JSON_START + b'{"args":', b"[", 100), 3, "larger than 64 MiB"),
    "JSON event of one string": (lambda: long(JSON_START + b'{"name":"', b"x", 100, b'"}]'), 3, "larger than 64 MiB"),
    "JSON event of many values": (
        lambda: long(JSON_START + b'{"args":[', b"1,", 100, b"1]}]"),
        3,
        "larger than 64 MiB",
    ),
    "JSON key too large": (
        lambda: long(b'{"traceEvents":[%s],"k":"' % GOOD_EVENT, b"x", 100, b'"}'),
        0,
        "chrome_json.key_too_large",
    ),
    "JSON stack": (lambda: stack_frames(70_000), 0, "ir.stack_cut"),
    "JSON name": (lambda: json_with(instant(b'"name":"' + b"x" * 70_000 + b'"')), 0, "ir.name_cut"),
    "open slices": (lambda: slices(b'"ph":"B"', 140_000), 0, "slices.too_many_open"),
    "open async slices": (lambda: slices(b'"ph":"b","id":1', 140_000), 0, "perfetto.too_many_async"),
    "overlapping slices": (lambda: slices(b'"ph":"X","dur":9999', 2000), 0, "slices.out_of_lanes"),
    "folded stack": (lambda: b"a;" * 10**6 + b"b 1\n", 0, "ir.stack_cut"),
    "folded stack of a whole line": (lambda: long(b"a;b 1\n" * 20_000, b";", 63, b"b 1\n"), 0, "ir.stack_cut"),
    "folded line": (lambda: long(b"a;b 1\n" * 20_000, b"x", 100, b" 1\n"), 3, "longer than 64 MiB"),
    "ftrace line": (lambda: long(FTRACE_LINE * 9, b"x", 100, b"\n" + FTRACE_LINE), 0, "ftrace.unknown_line"),
    "trace.dat CPUs": (lambda: trace_dat_with(lambda data: data.index(b"options  ") - 4, 2**31), 1, "CPUs"),
    "trace.dat page": (lambda: trace_dat_with(lambda data: 14, 2**31), 1, "page"),
    "Perfetto packet": (lambda: long(perfetto_with(start_of(1, 100 * MIB)), b"x", 100), 3, "64 MiB"),
    "Perfetto args nested": (lambda: perfetto_with(perfetto_instant(sized(4, nested([12], 10**5)))), 3, "nested"),
    "Perfetto packed thrice": (
        lambda: perfetto_with(compressed_packets(perfetto_instant(), 3)),
        3,
        "perfetto.bad_packet",
    ),
    "Perfetto packed packet": (
        lambda: perfetto_with(compressed_packets(bytes(100 * MIB))),
        3,
        "more than 67108864 bytes",
    ),
    "pprof columns": (lambda: pprof_with(2000), 3, "more than 1024 sample types"),
    "pprof string": (lambda: long(pprof_with(1, start_of(6, 100 * MIB)), b"x", 100), 3, "64 MiB"),
    "IR value nested": (lambda: ir_with(ir_instant(sized(11, nested([1, 9, 3], 10**5))) + sized(15)), 3, "nested"),
    "IR fields nested": (
        lambda: ir_with(sized(5, number(1, 2), sized(6, nested([4], 10**5))) + sized(15)),
        3,
        "nested",
    ),
    "IR record": (lambda: long(ir_with(start_of(2, 300 * MIB)), b"x", 300), 3, "the limit is 268435456"),
    "four wrappers": (lambda: wrapped(json_with(GOOD_EVENT), 4), 1, "compressed more than 3 times over"),
    "zstd expansion": (lambda: zstd_of_a_run(JSON_START, b" ", 10**6), 1, "more than 4096 times its size"),
    "gzip expansion": (lambda: gzip.compress(long(JSON_START, b" ", 10_000)), 1, "more than 4096 times its size"),
    "zstd window": (lambda: zstd_of_a_run(JSON_START, b" ", 1, window_log=31), 1, "window is larger than 128 MiB"),
    "perf expansion": (perf_with_packed_rounds, 3, "expand more than any recording does"),
}


def convert_confined(data, tmp_path, *options, code):
    """To every writer at once. The ten seconds are CPU time, which does not depend on the machine's load."""
    (tmp_path / "in").write_bytes(data)
    outputs = [word for extension in EXTENSIONS.values() for word in ("-o", tmp_path / f"out{extension}")]
    command = (TRACECONV, tmp_path / "in", *outputs, "--allow-empty", "--verbose", *options)
    return run_program("prlimit", "--as=512000000", "--cpu=10", *command, code=code, timeout=100)


@pytest.mark.parametrize("case", CASES)
def test_past_a_limit(case, tmp_path):
    make, code, words = CASES[case]
    assert words in convert_confined(make(), tmp_path, code=code).stderr
    assert (tmp_path / "out.json").exists() == (code != 1)


def test_nettrace_fields_that_nest_too_deeply_stay_bytes(tmp_path):
    convert_confined(nettrace_with_nested_fields(5000), tmp_path, code=0)
    assert json.loads((tmp_path / "out.json").read_bytes())["traceEvents"][-1]["args"] == {"UndeclaredBytes": "abcd"}


def test_a_large_event_within_the_limit_is_kept(tmp_path):
    convert_confined(json_with(instant(b'"args":{"a":[' + b"1," * 10**6 + b"2]}")), tmp_path, code=0)
    assert b"1," * 10**6 + b"2]" in (tmp_path / "out.json").read_bytes()


@pytest.mark.parametrize("threads", [8, 64])
def test_the_threads_of_a_large_machine_fit_too(threads, tmp_path):
    convert_confined(slices(b'"ph":"X","dur":1', 200_000), tmp_path, "--threads", threads, code=0)
