"""Generates inputs that are extreme in one way each. Every generator's output grows in proportion to its size."""

import json
import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import wide_traces
from wide_traces import CODE, PID, perf_map, perf_sample, perf_sideband

FIRMWARE = Path(__file__).resolve().parent.parent / "testdata/pw-kernel/firmware.elf"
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


def perf_fork(child: int, time_ns: int) -> bytes:
    return perf_sideband(7, struct.pack("<IIIIQ", child, PID, child, PID, time_ns), child, time_ns)


def perf_data(records: Iterable[bytes]) -> bytes:
    return b"".join(wide_traces.perf_data(records))


def perf_deep(size: int) -> bytes:
    depth = size // 20
    stacks = ([CODE + 4 * (i + level) for level in range(depth)] for i in range(200))
    samples = (perf_sample(PID, PID, 10 + i, stack) for i, stack in enumerate(stacks))
    return perf_data([perf_map(PID, 2, CODE, CODE, "/stress/main.so"), *samples])


def perf_threads(size: int) -> bytes:
    samples = (perf_sample(PID, PID + i, 10 + i, [CODE]) for i in range(size))
    return perf_data([perf_map(PID, 2, CODE, PAGE, "/stress/main.so"), *samples])


def perf_mappings(size: int, address_of: Callable[[int], int]) -> bytes:
    return perf_data(
        perf_map(PID, 10 + 2 * i, address_of(i), PAGE, f"/stress/lib{i}.so")
        + perf_sample(PID, PID, 11 + 2 * i, [address_of(i)])
        for i in range(size // 2)
    )


def perf_forks(size: int) -> bytes:
    """Many children, each of which inherits many mappings."""
    count = size // 10
    maps = (perf_map(PID, 2, CODE + i * PAGE, PAGE, f"/stress/lib{i}.so") for i in range(count))
    pids = range(PID + 1, PID + 1 + count)
    return perf_data([*maps, *(perf_fork(p, 2 * p) + perf_sample(p, p, 2 * p + 1, [CODE]) for p in pids)])


def folded(stacks: Iterable[Iterable[str]]) -> bytes:
    return "".join(f"{';'.join(stack)} 1\n" for stack in stacks).encode()


def folded_deep(size: int) -> bytes:
    return folded((f"f{(i + level) % 1000}" for level in range(size // 20)) for i in range(40))


def folded_names(size: int) -> bytes:
    return folded(("app", "main", f"function{i}") for i in range(size))


def ftrace_names(size: int) -> bytes:
    marks = (mark for i in range(size // 2) for mark in (f"B|{PID}|name {i}", f"E|{PID}"))
    return b"".join(wide_traces.ftrace_text((PID, f"tracing_mark_write: {mark}") for mark in marks))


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
    Shape("switch-threads", "ftrace", lambda size: b"".join(wide_traces.ftrace_threads(size))),
    Shape("marker-names", "ftrace", ftrace_names),
    Shape("ring-threads", "pw-kernel", pw_kernel_threads, ("--tick-hz", "1000000"), pw_kernel_firmware),
)
