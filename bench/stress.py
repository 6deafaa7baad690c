"""Generates inputs that are extreme in one way each. Every generator's output grows in proportion to its size."""

import json
import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

FIRMWARE = Path(__file__).resolve().parent.parent / "testdata/pw-kernel/firmware.elf"
PID = 100
CODE = 0x10000000
PAGE = 0x1000


def chrome_json(events: Iterable[dict[str, object]]) -> bytes:
    defaults = {"ph": "X", "name": "work", "pid": PID, "tid": PID, "dur": 1}
    return json.dumps({"traceEvents": [defaults | event for event in events]}).encode()


def json_deep(size: int) -> bytes:
    depth = size // 100
    levels = [(tower * 2 * (depth + 1), level) for tower in range(100) for level in range(depth)]
    return chrome_json({"name": f"f{i % 50}", "ts": start + i, "dur": 2 * (depth - i)} for start, i in levels)


def json_threads(size: int) -> bytes:
    return chrome_json({"ts": i, "pid": i // 4 + 1, "tid": i + 1} for i in range(size))


def json_names(size: int) -> bytes:
    return chrome_json({"ts": 2 * i, "name": f"name {i}", "cat": f"category {i // 2}"} for i in range(size))


def json_keys(size: int) -> bytes:
    return chrome_json({"ts": 2 * i, "args": {f"key {i}": i, "nested": {f"inner {i}": "x"}}} for i in range(size))


def json_open_spans(size: int) -> bytes:
    """All async spans and flows are open at once, and the oldest ends first."""
    count = size // 4
    phases = enumerate("bsfe")
    steps = ({"ph": ph, "ts": n * count + i, "cat": "c", "id": i, "bp": "e"} for n, ph in phases for i in range(count))
    return chrome_json([{"ts": 0, "dur": size}, *steps])


def json_counters(size: int) -> bytes:
    return chrome_json({"ph": "C", "ts": i, "name": f"counter {i // 2}", "args": {"value": i}} for i in range(size))


def json_backwards(size: int) -> bytes:
    return chrome_json({"ts": 2 * (size - i)} for i in range(size))


def perf_record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body  # 2: in user space.


def perf_sideband(kind: int, body: bytes, pid: int, time_ns: int) -> bytes:
    return perf_record(kind, body + struct.pack("<IIQ", pid, pid, time_ns))


def perf_map(pid: int, time_ns: int, address: int, size: int, name: str) -> bytes:
    body = struct.pack("<IIQQQ32s", pid, pid, address, size, 0, f"/stress/{name}.so".encode())
    return perf_sideband(1, body, pid, time_ns)


def perf_fork(child: int, time_ns: int) -> bytes:
    return perf_sideband(7, struct.pack("<IIIIQ", child, PID, child, PID, time_ns), child, time_ns)


def perf_sample(pid: int, tid: int, time_ns: int, stack: list[int]) -> bytes:
    user_context = 2**64 - 512
    fields = (stack[0], pid, tid, time_ns, 1000, len(stack) + 1, user_context, *stack)
    return perf_record(9, struct.pack(f"<QIIQQQ{len(stack) + 1}Q", *fields))


def perf_data(records: Iterable[bytes]) -> bytes:
    """A file of cpu-clock samples with IP, TID, TIME, CALLCHAIN and PERIOD."""
    header_bytes, attr_bytes, sample_type, sample_id_all = 104, 128, 0x127, 1 << 18
    attr = struct.pack("<IIQQQQQ", 1, attr_bytes, 0, 1000, sample_type, 0, sample_id_all).ljust(attr_bytes + 16, b"\0")
    data = perf_sideband(3, struct.pack("<II8s", PID, PID, b"stress"), PID, 1) + b"".join(records)
    sections = (header_bytes, len(attr), header_bytes + len(attr), len(data))
    return (
        struct.pack("<8s6Q", b"PERFILE2", header_bytes, len(attr), *sections).ljust(header_bytes, b"\0") + attr + data
    )


def perf_deep(size: int) -> bytes:
    depth = size // 20
    stacks = ([CODE + 4 * (i + level) for level in range(depth)] for i in range(200))
    samples = (perf_sample(PID, PID, 10 + i, stack) for i, stack in enumerate(stacks))
    return perf_data([perf_map(PID, 2, CODE, CODE, "main"), *samples])


def perf_threads(size: int) -> bytes:
    samples = (perf_sample(PID, PID + i, 10 + i, [CODE]) for i in range(size))
    return perf_data([perf_map(PID, 2, CODE, PAGE, "main"), *samples])


def perf_mappings(size: int, address_of: Callable[[int], int]) -> bytes:
    return perf_data(
        perf_map(PID, 10 + 2 * i, address_of(i), PAGE, f"lib{i}") + perf_sample(PID, PID, 11 + 2 * i, [address_of(i)])
        for i in range(size // 2)
    )


def perf_forks(size: int) -> bytes:
    """Many children, each of which inherits many mappings."""
    count = size // 10
    maps = (perf_map(PID, 2, CODE + i * PAGE, PAGE, f"lib{i}") for i in range(count))
    pids = range(PID + 1, PID + 1 + count)
    return perf_data([*maps, *(perf_fork(p, 2 * p) + perf_sample(p, p, 2 * p + 1, [CODE]) for p in pids)])


def folded(stacks: Iterable[Iterable[str]]) -> bytes:
    return "".join(f"{';'.join(stack)} 1\n" for stack in stacks).encode()


def folded_deep(size: int) -> bytes:
    return folded((f"f{(i + level) % 1000}" for level in range(size // 20)) for i in range(40))


def folded_names(size: int) -> bytes:
    return folded(("app", "main", f"function{i}") for i in range(size))


def ftrace_text(lines: Iterable[tuple[int, str]]) -> bytes:
    rows = (f"  task-{tid} [000] .... 1.{us:06}: {body}\n" for us, (tid, body) in enumerate(lines))
    return ("# tracer: nop\n" + "".join(rows)).encode()


def ftrace_threads(size: int) -> bytes:
    switch = "sched_switch: prev_comm=task prev_pid={} prev_prio=120 prev_state=S ==> next_comm=task next_pid={} next_prio=120"  # noqa: E501
    return ftrace_text((tid, switch.format(tid, tid + 1)) for tid in range(1, size + 1))


def ftrace_names(size: int) -> bytes:
    marks = (mark for i in range(size // 2) for mark in (f"B|{PID}|name {i}", f"E|{PID}"))
    return ftrace_text((PID, f"tracing_mark_write: {mark}") for mark in marks)


def pw_kernel_threads(size: int) -> bytes:
    """A ring of context switches, each to a new thread."""
    ready = 2
    return b"".join(struct.pack("<4I", i, i, i + 1, ready) for i in range(1, size + 1))


def pw_kernel_firmware(size: int) -> bytes:
    """The test firmware, with a ring of that many slots."""
    address, ring_bytes = 0x38000A90, 32768
    return FIRMWARE.read_bytes().replace(
        struct.pack("<II", address, ring_bytes), struct.pack("<II", address, 16 * size)
    )


@dataclass(frozen=True)
class Shape:
    name: str
    format: str
    generate: Callable[[int], bytes]
    options: tuple[str, ...] = ()
    elf: Callable[[int], bytes] | None = None  # Generates the file for --elf.


SHAPES = (
    Shape("deep-slices", "chrome-json", json_deep),
    Shape("slice-threads", "chrome-json", json_threads),
    Shape("slice-names", "chrome-json", json_names),
    Shape("keys", "chrome-json", json_keys),
    Shape("open-spans", "chrome-json", json_open_spans),
    Shape("counters", "chrome-json", json_counters),
    Shape("backwards", "chrome-json", json_backwards),
    Shape("deep-stacks", "perf", perf_deep),
    Shape("sample-threads", "perf", perf_threads),
    Shape("mappings", "perf", lambda size: perf_mappings(size, lambda i: CODE + (size - i) * PAGE)),
    Shape("remappings", "perf", lambda size: perf_mappings(size, lambda _: CODE)),
    Shape("forks", "perf", perf_forks),
    Shape("deep-lines", "folded", folded_deep),
    Shape("function-names", "folded", folded_names),
    Shape("switch-threads", "ftrace", ftrace_threads),
    Shape("marker-names", "ftrace", ftrace_names),
    Shape("ring-threads", "pw-kernel", pw_kernel_threads, ("--tick-hz", "1000000"), pw_kernel_firmware),
)
