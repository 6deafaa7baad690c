"""Workers decode NetTrace's event blocks, and each row must still mean what the blocks before it have declared."""

import json
import struct

import pytest

from harness import convert, folded_of, peak_memory_bytes

TRACE, EVENTS, METADATA, SEQUENCE_POINT, STACKS, THREADS = range(1, 7)
THREAD_COUNTS = pytest.mark.parametrize("threads", [1, 6])


def block(kind, body):
    return struct.pack("<I", kind << 24 | len(body)) + body


def sized(body):
    return struct.pack("<H", len(body)) + body


def declare(number, name):
    return block(METADATA, b"\0\0" + sized(bytes([number, 1, ord("P"), number, len(name)]) + name + bytes(4)))


def stacks(first_id, *lists):
    packed = (struct.pack(f"<I{len(addresses)}Q", 8 * len(addresses), *addresses) for addresses in lists)
    return block(STACKS, struct.pack("<II", first_id, len(lists)) + b"".join(packed))


def rows(*specs):
    """Each is a metadata id and a stack id. They are on thread 1, a tick apart, and the first is at tick 1."""
    return block(
        EVENTS, struct.pack("<HH16x", 20, 1) + b"".join(bytes([13, kind, 1, stack, 1]) for kind, stack in specs)
    )


def write_file(path, *blocks):
    start = b"Nettrace" + struct.pack("<III", 0, 6, 0) + block(TRACE, struct.pack("<24xQII", 1000, 8, 0))
    path.write_bytes(start + block(THREADS, sized(b"\1\2\x0a\3\x0b")) + b"".join(blocks) + bytes(4))
    return path


@THREAD_COUNTS
def test_a_stack_id_that_is_declared_again_changes_only_later_rows(tmp_path, threads):
    each = rows(*[(1, 1), (1, 2), (1, 3)] * 1000)
    first, again = stacks(1, [8], [8] * 2, [8] * 3), stacks(2, [8] * 4)
    source = write_file(tmp_path / "in.nettrace", declare(1, b"E"), first, each, again, each, first, each)
    by_depth = {stack.count("[unknown]"): count for stack, count in folded_of(source, "--threads", threads).items()}
    assert by_depth == {1: 3000, 2: 2000, 3: 3000, 4: 1000}


@THREAD_COUNTS
def test_a_row_has_no_stack_that_comes_later_or_is_forgotten(tmp_path, threads):
    some = rows(*[(1, 1)] * 1000)
    forget = block(SEQUENCE_POINT, bytes(16))
    source = write_file(tmp_path / "in.nettrace", declare(1, b"E"), some, stacks(1, [0xA]), some, forget, some)
    result = convert(source, tmp_path / "out.pprof", "--threads", threads, code=3)
    assert result.losses["nettrace.missing_stack"] == 2000


@THREAD_COUNTS
def test_a_stop_finds_its_start_in_an_earlier_block(tmp_path, threads):
    kinds = declare(1, b"WorkStart") + declare(2, b"WorkStop") + declare(3, b"E")
    source = write_file(tmp_path / "in.nettrace", kinds, rows(*[(1, 0)] * 100), rows(*[(3, 0)] * 200, *[(2, 0)] * 100))
    convert(source, tmp_path / "out.json", "--threads", threads)
    events = json.loads((tmp_path / "out.json").read_bytes())["traceEvents"]
    begins, ends = ([event["id"] for event in events if event["ph"] == phase] for phase in "be")
    assert len(set(begins)) == 100
    assert ends == begins[::-1]


def test_a_small_block_of_deep_stacks_is_decoded_in_pieces(tmp_path):
    deep = stacks(1, range(1, 4001))
    source = write_file(tmp_path / "in.nettrace", declare(1, b"E"), deep, rows(*[(1, 1)] * 20_000))
    output = tmp_path / "out.json"
    assert peak_memory_bytes(source, "-o", output, "--threads", 2, "--memory", "64M") < 128 << 20
    assert output.read_text().count('"ph":"i"') == 20_000
