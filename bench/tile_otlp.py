"""Repeats the spans of an OTLP protobuf file, with new ids and later times, until they have the given size in MB."""

import random
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

SPAN_PATH = (1, 2, 2)
IDS, EVENTS = (1, 2, 4), 11


def varint_at(data: bytes, at: int) -> tuple[int, int]:
    size = next(size for size in range(1, 11) if data[at + size - 1] < 128)
    return sum((data[at + n] & 127) << 7 * n for n in range(size)), at + size


def fields(data: bytes, at: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """Each field's number and wire type, and where its value starts and ends."""
    while at < end:
        tag, at = varint_at(data, at)
        size, at = (
            varint_at(data, at) if tag & 7 == 2 else ({1: 8, 5: 4}.get(tag & 7) or varint_at(data, at)[1] - at, at)
        )
        yield tag >> 3, tag & 7, at, at + size
        at += size


def messages(data: bytes, at: int, end: int, path: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    if not path:
        yield at, end
        return
    for number, _, start, after in fields(data, at, end):
        if number == path[0]:
            yield from messages(data, start, after, path[1:])


def main(path: Path, megabytes: int) -> None:
    data = path.read_bytes()
    spans = list(messages(data, 0, len(data), SPAN_PATH))
    events = [event for span in spans for event in messages(data, *span, (EVENTS,))]
    ids = [(at, end) for span in spans for number, _, at, end in fields(data, *span) if number in IDS]
    places = [at for message in spans + events for _, kind, at, _ in fields(data, *message) if kind == 1]
    times = {at: struct.unpack_from("<Q", data, at)[0] for at in places}
    # Neighbouring copies overlap, as the requests of a busy server do.
    step = (max(times.values()) - min(times.values())) // 10
    rng, copy = random.Random(0), bytearray(data)
    for number in range(megabytes * 1_000_000 // len(data) + 1):
        new_ids = {data[at:end]: rng.randbytes(end - at) for at, end in ids}
        for at, end in ids:
            copy[at:end] = new_ids[data[at:end]]
        for at, time in times.items():
            struct.pack_into("<Q", copy, at, time + number * step)
        sys.stdout.buffer.write(copy)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
