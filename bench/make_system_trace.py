"""Writes a Perfetto trace like a phone's: compact scheduling on 8 CPUs, markers, binder calls and counters.

usage: make_system_trace.py MEGABYTES >OUT

One stretch of random work is laid end to end. It lasts 2**28 ns, so only the upper bytes of each time differ.
"""

import random
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

TILE_NS = 1 << 28
FIRST_TILE = 1 << 14
UPPER_BYTES = b"\xfe\xfd\x7c"  # Stands for them in the stretch.
CPUS, THREADS, THREADS_IN_PROCESS, FIRST_TID = 8, 800, 10, 1000
TURNS_IN_BUNDLE = 200


def varint(value: int) -> bytes:
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(*values: int | bytes) -> bytes:
    return b"".join(field(number, value) for number, value in enumerate(values, 1))


def stamp(ns: int) -> bytes:
    return bytes(ns >> shift & 0x7F | 0x80 for shift in (0, 7, 14, 21)) + UPPER_BYTES


def packet(number: int, payload: bytes) -> bytes:
    return field(1, field(number, payload) + field(3, 9999) + field(10, 2))


def pid_of(tid: int) -> int:
    return tid - tid % THREADS_IN_PROCESS


def event(ns: int, tid: int, kind: int, payload: bytes) -> bytes:
    return field(2, b"\x08" + stamp(ns) + field(2, tid) + field(kind, payload))


def bundle(cpu: int, turns: list[tuple[int, int]], chance: random.Random) -> tuple[bytes, int]:
    """Each turn is a time and the thread that enters. Also returns the number of events."""
    events = []
    for index, (ns, tid) in enumerate(turns):
        if chance.random() < 0.4:
            name = f"B|{pid_of(tid)}|android.view.Choreographer step {chance.randrange(300)}\n"
            events.append(event(ns + 1000, tid, 3, field(2, name.encode())))
            events.append(event(ns + 9000, tid, 3, field(2, f"E|{pid_of(tid)}\n".encode())))
        if chance.random() < 0.1:
            events.append(event(ns + 9100, tid, 3, field(2, f"C|{pid_of(tid)}|queue|{chance.randrange(9)}\n".encode())))
        if chance.random() < 0.3:
            events.append(event(ns + 9200, tid, 13, message(chance.randrange(3), cpu)))
        if chance.random() < 0.05 and index + 1 < len(turns):
            (later_ns, other), call = turns[index + 1], ns * CPUS + cpu
            events.append(event(ns + 9300, tid, 50, message(call, 1, pid_of(other), 0, 0, 1, 1)))
            events.append(event(later_ns + 100, other, 51, message(call)))

    def column(values: Iterable[int]) -> bytes:
        return b"".join(map(varint, values))

    deltas = column(b[0] - a[0] for a, b in zip(turns, turns[1:]))
    tids, priorities = column(tid for _, tid in turns), column(120 for _ in turns)
    names = sorted({tid for _, tid in turns})
    indexes = column(names.index(tid) for _, tid in turns)
    compact = message(stamp(turns[0][0]) + deltas, column(1 for _ in turns), tids, priorities)
    compact += b"".join(field(5, f"worker {tid}".encode()) for tid in names) + field(6, indexes)
    compact += field(7, stamp(turns[0][0] - 500) + deltas) + field(8, tids) + field(9, column(cpu for _ in turns))
    compact += field(10, priorities) + field(11, indexes)
    return packet(1, field(1, cpu) + b"".join(events) + field(4, compact)), len(events) + 2 * len(turns)


@cache
def stretch() -> tuple[list[bytes], int]:
    """Its bytes, split at the upper bytes of each time, and the number of its events."""
    chance, bundles = random.Random(1), []
    for cpu in range(CPUS):
        ns, turns = 1000, []
        while ns < TILE_NS - 10_000:
            turns.append((ns, FIRST_TID + CPUS * chance.randrange(THREADS // CPUS) + cpu))
            ns += chance.randrange(10_000, 80_000)
        for at in range(0, len(turns), TURNS_IN_BUNDLE):
            bundles.append((turns[at][0], *bundle(cpu, turns[at : at + TURNS_IN_BUNDLE], chance)))
    return b"".join(data for _, data, _ in sorted(bundles)).split(UPPER_BYTES), sum(n for _, _, n in bundles)


def process_tree() -> bytes:
    tids = range(FIRST_TID, FIRST_TID + THREADS)
    processes = (field(1, message(tid, 1, f"com.example.app{tid}".encode())) for tid in tids if tid == pid_of(tid))
    threads = (field(2, message(tid, b"worker", pid_of(tid))) for tid in tids if tid != pid_of(tid))
    return packet(2, b"".join([*processes, *threads]))


def events_in(path: Path) -> int:
    pieces, events = stretch()
    return path.stat().st_size // len(UPPER_BYTES.join(pieces)) * events


def main() -> None:
    pieces, _ = stretch()
    sys.stdout.buffer.write(process_tree())
    for tile in range(-(-int(sys.argv[1]) * 1_000_000 // len(UPPER_BYTES.join(pieces)))):
        sys.stdout.buffer.write(varint(FIRST_TILE + tile).join(pieces))


if __name__ == "__main__":
    main()
