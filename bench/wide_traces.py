"""Generates traces that are wide, with many processes, threads or names. The same count gives the same bytes."""

import random
import struct
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

Pieces = Iterator[bytes]

PID = 100
CODE = 0x10000000


# Chrome JSON


def chrome_json(events: Iterable[str]) -> Pieces:
    yield b'{"traceEvents":['
    for i, text in enumerate(events):
        yield f"{',' if i else ''}\n{text}".encode()
    yield b"\n]}\n"


def event(phase: str, name: str, time_us: int, more: str = "", tid: int = 1) -> str:
    return f'{{"ph":"{phase}","name":"{name}","pid":1,"tid":{tid},"ts":{time_us}{more}}}'


def json_threads(count: int) -> Pieces:
    """COUNT threads with one slice each."""
    return chrome_json(event("X", "request", 2 * i, ',"dur":1', tid=i + 1) for i in range(count))


def json_named_threads(count: int) -> Pieces:
    """COUNT threads with a name and one slice each."""
    names = (event("M", "thread_name", 0, f',"args":{{"name":"worker-{i}"}}', tid=i + 1) for i in range(count))
    return chrome_json(chain(names, (event("X", "request", 2 * i, ',"dur":1', tid=i + 1) for i in range(count))))


def json_names(count: int) -> Pieces:
    """COUNT slices, each with a name of its own."""
    return chrome_json(event("X", f"GET /item/{i}", 2 * i, ',"dur":1') for i in range(count))


def json_open_async(count: int) -> Pieces:
    """COUNT async slices that never end."""
    return chrome_json(event("b", "PROMISE", i, f',"cat":"c","id":{i}') for i in range(count))


def json_crossed(count: int) -> Pieces:
    """COUNT async begins and ends under one id: 200 are open, of 1,000 names, and the oldest ends first."""
    choose = random.Random(1)
    running: deque[str] = deque()

    def step(time_us: int) -> str:
        if len(running) == 200:
            return event("e", running.popleft(), time_us, ',"cat":"c","id":1')
        running.append(f"job{choose.randrange(1000)}")
        return event("b", running[-1], time_us, ',"cat":"c","id":1')

    return chrome_json(map(step, range(count)))


def json_lost_ends(count: int) -> Pieces:
    """COUNT begins and ends on 16 threads; one event in 100 is a begin in place of an end."""
    return chrome_json(
        event("B" if i % 2 == 0 or i % 100 == 1 else "E", f"f{i // 2 % 50}", i, tid=i // 1000 % 16)
        for i in range(count)
    )


def json_big_args(count: int) -> Pieces:
    """COUNT slices with an arg of 10 MB each."""
    more = f',"dur":1,"args":{{"snapshot":"{"x" * 10_000_000}"}}'
    return chrome_json(event("X", "f", 2 * i, more) for i in range(count))


def json_big_array(count: int) -> Pieces:
    """One slice with an arg of COUNT numbers."""
    return chrome_json([event("X", "f", 0, f',"dur":1,"args":{{"values":[{",".join("1" * count)}]}}')])


# perf.data


def perf_record(kind: int, body: bytes, misc: int = 2) -> bytes:  # 2: in user space.
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def perf_sideband(kind: int, body: bytes, pid: int, time_ns: int, misc: int = 2) -> bytes:
    return perf_record(kind, body + struct.pack("<IIQ", pid, pid, time_ns), misc)


def perf_map(pid: int, time_ns: int, address: int, size: int, path: str) -> bytes:
    return perf_sideband(1, struct.pack("<IIQQQ32s", pid, pid, address, size, 0, path.encode()), pid, time_ns)


def perf_exec(pid: int, time_ns: int) -> bytes:
    return perf_sideband(3, struct.pack("<II8s", pid, pid, b"app"), pid, time_ns, misc=0x2002)


def perf_life(pid: int, tid: int, start_ns: int, end_ns: int, records: Iterable[bytes]) -> bytes:
    """The records, between a task's fork and its exit."""
    born, died = (
        perf_sideband(kind, struct.pack("<IIIIQ", pid, PID, tid, PID, time_ns), pid, time_ns)
        for kind, time_ns in ((7, start_ns), (4, end_ns))
    )
    return born + b"".join(records) + died


def perf_sample(pid: int, tid: int, time_ns: int, stack: list[int]) -> bytes:
    user_context = 2**64 - 512
    fields = (stack[0], pid, tid, time_ns, 1000, len(stack) + 1, user_context, *stack)
    return perf_record(9, struct.pack(f"<QIIQQQ{len(stack) + 1}Q", *fields))


def perf_data(records: Iterable[bytes]) -> Pieces:
    """A file of cpu-clock samples with IP, TID, TIME, CALLCHAIN and PERIOD."""
    header_bytes, attr_bytes, sample_type, sample_id_all, end_of_round = 104, 128, 0x127, 1 << 18, perf_record(68, b"")
    attr = struct.pack("<IIQQQQQ", 1, attr_bytes, 0, 1000, sample_type, 0, sample_id_all).ljust(attr_bytes + 16, b"\0")
    data = [perf_exec(PID, 1), *(record + end_of_round * (i % 100 == 99) for i, record in enumerate(records))]
    sections = (header_bytes, len(attr), header_bytes + len(attr), sum(map(len, data)))
    yield struct.pack("<8s6Q", b"PERFILE2", header_bytes, len(attr), *sections).ljust(header_bytes, b"\0") + attr
    yield from data


def perf_threads(count: int) -> Pieces:
    """COUNT threads, one after another, that start, are sampled once and exit."""

    def thread(i: int) -> bytes:
        tid, start_ns = PID + 1 + i, 10 + 1000 * i
        sample = perf_sample(PID, tid, start_ns + 10, [CODE + 8, CODE + 1])
        return perf_life(PID, tid, start_ns, start_ns + 20, [sample])

    return perf_data(chain([perf_map(PID, 2, CODE, CODE, "/app/main")], map(thread, range(count))))


def perf_processes(count: int) -> Pieces:
    """COUNT processes, one after another, with ten samples in the same eight libraries at random addresses."""
    size = 1 << 20

    def process(i: int) -> bytes:
        pid, start_ns, base = PID + 1 + i % 32_000, 10 + 100_000 * i, 0x7F0000000000 + i * 7919 % 65_536 * 16 * size
        maps = (perf_map(pid, start_ns + 2 + n, base + n * size, size, f"/lib/lib{n}.so") for n in range(8))
        stacks = ([base + d % 8 * size + 64 * ((i + n * d) % 200) + 1 for d in range(12)] for n in range(10))
        samples = (perf_sample(pid, pid, start_ns + 100 + 1000 * n, stack) for n, stack in enumerate(stacks))
        return perf_life(pid, pid, start_ns, start_ns + 90_000, [perf_exec(pid, start_ns + 1), *maps, *samples])

    return perf_data(map(process, range(count)))


def perf_forks(count: int) -> Pieces:
    """COUNT children of a process with 200 libraries, one after another, that are sampled once and never exec."""
    size = 1 << 20
    maps = (perf_map(PID, 2, CODE + n * size, size, f"/lib/lib{n}.so") for n in range(200))
    stack = [CODE + n * size + 65 for n in range(12)]

    def child(i: int) -> bytes:
        pid, start_ns = PID + 1 + i, 10 + 1000 * i
        return perf_life(pid, pid, start_ns, start_ns + 900, [perf_sample(pid, pid, start_ns + 10, stack)])

    return perf_data(chain(maps, map(child, range(count))))


# ftrace text


def ftrace_text(lines: Iterable[tuple[int, str]]) -> Pieces:
    yield b"# tracer: nop\n"
    for us, (tid, body) in enumerate(lines):
        yield f"  task-{tid} [000] .... {1 + us // 10**6}.{us % 10**6:06}: {body}\n".encode()


def ftrace_threads(count: int) -> Pieces:
    """COUNT threads, each of which runs once and dies."""
    switch = (
        "sched_switch: prev_comm=task prev_pid={} prev_prio=120 prev_state=X"
        " ==> next_comm=task next_pid={} next_prio=120"
    )
    return ftrace_text((tid, switch.format(tid, tid + 1)) for tid in range(1, count + 1))


# Perfetto


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def number(field: int, value: int) -> bytes:
    return varint(field << 3) + varint(value)


def message(field: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return varint(field << 3 | 2) + varint(len(body)) + body


def perfetto_sequences(count: int) -> Pieces:
    """COUNT packet sequences, as short threads make them, with one interned name and one instant each."""
    track, name_iid, instant, cleared_and_needed = 2, 1, 3, 3
    yield message(1, number(10, 1), message(60, number(1, track), message(4, number(1, PID), number(2, PID))))
    names = message(12, message(2, number(1, name_iid), message(2, b"log")))
    track_event = message(11, number(9, instant), number(11, track), number(10, name_iid))
    for i in range(count):
        yield message(1, number(8, 10 + i), number(10, i + 2), number(13, cleared_and_needed), names, track_event)
