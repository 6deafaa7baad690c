"""Makes pw_kernel images and rings, and compares converted traces with the script of testdata/pw-kernel."""

import json
import struct

from harness import TESTDATA
from oracles import perfetto_queries

FOLDER = TESTDATA / "pw-kernel"
ELF = FOLDER / "firmware.elf"
SCRIPT = json.loads((FOLDER / "expected.json").read_bytes())
FIRMWARE = ("--elf", ELF, "--tick-hz", SCRIPT["tick_hz"])
RING_ADDRESS = 0x38000A90
PERIOD = 1 << 26

# The threads and the token of a made image.
A, B, C = 0x1000, 0x2000, 0x3000
WORK = 0x11223344


def made_elf(slots=8, bits=32, order="<", machine=40, replace=None):
    """Threads a and b in the process app, c in the kernel, and the token WORK, "work %d".

    `replace` maps the last word of a section's name to other contents, or to None to leave it out.
    """
    word = "I" if bits == 32 else "Q"
    high = 0 if bits == 32 else 0xFFFF << 48
    names = high + 0x8000

    def words(*values):
        return struct.pack(f"{order}{len(values)}{word}", *values)

    threads = [(names, 1, high + A, 0x500), (names + 1, 1, high + B, 0x500), (names + 2, 1, high + C, 0)]
    contents = {
        ".rodata": b"abcappkernel",
        ".pw_kernel.annotations.thread": b"".join(words(*thread) for thread in threads),
        ".pw_kernel.annotations.process": words(names + 3, 3, 0x500),
        ".pw_kernel.annotations.trace_buffer": words(names + 6, 6, RING_ADDRESS, slots * 16),
        ".pw_tokenizer.entries": struct.pack(f"{order}4I", 0xBAA98DEE, WORK, 1, 8) + b"\0work %d\0",
    }
    contents = {name: (replace or {}).get(name.split(".")[-1], data) for name, data in contents.items()}
    contents = {name: data for name, data in contents.items() if data is not None}
    table = contents[".shstrtab"] = "\0".join(["", *contents, ".shstrtab", ""]).encode()

    header, section = f"{order}16sHHI3{word}I6H", f"{order}II4{word}II2{word}"
    start = struct.calcsize(header)
    body, sections = b"", bytes(struct.calcsize(section))
    for name, data in contents.items():
        kind, flags, address = {".rodata": (1, 2, names), ".shstrtab": (3, 0, 0)}.get(name, (1, 0, 0))
        place = (start + len(body), len(data))
        sections += struct.pack(section, table.index(name.encode()), kind, flags, address, *place, 0, 0, 1, 0)
        body += data
    ident = b"\x7fELF" + bytes([bits // 32, 1 if order == "<" else 2, 1])
    sizes = (start, 0, 0, struct.calcsize(section), len(contents) + 1, len(contents))
    return struct.pack(header, ident, 2, machine, 1, 0, 0, start + len(body), 0, *sizes) + body + sections


def switch(stamp, outgoing, incoming, state=2):
    return (stamp % PERIOD, outgoing, incoming, state)


def begin(stamp, number=0, token=WORK):
    return (1 << 26 | stamp % PERIOD, token, number * 2, 0)


def end(stamp):
    return (2 << 26 | stamp % PERIOD, 0, 0, 0)


def made_ring(records, slots=8, oldest=0, order="<"):
    """The slots after `records` were written, from the slot `oldest` on."""
    ring = [bytes(16)] * slots
    for index, record in enumerate(records, oldest):
        ring[index % slots] = struct.pack(f"{order}4I", *record)
    return b"".join(ring)


def script_of(dump):
    """The rows that a dump holds, with times in nanoseconds."""
    first, count = SCRIPT["dumps"][dump]["first_record"], SCRIPT["dumps"][dump]["record_count"]
    return [[row[0] * SCRIPT["ns_per_stamp"], *row[1:]] for row in SCRIPT["records"][first : first + count]]


def expected_spans(rows):
    """For each thread, its spans as they begin: start, duration or -1, depth, name, and whether that is only a part."""
    spans, unfinished = {}, {}
    for time, kind, thread, *rest in rows:
        stack = unfinished.setdefault(thread, [])
        if kind == "begin":
            stack.append([time, -1, len(stack), rest[0], "inexact" in rest[1:]])
            spans.setdefault(thread, []).append(stack[-1])
        elif kind == "end" and stack:
            span = stack.pop()
            span[1] = time - span[0]
    return spans


def expected_states(rows, names):
    """For each thread, its (start, state); `names` has a name for "running" and for each of the kernel's numbers."""
    states = {}
    for time, _, outgoing, incoming, state in (row for row in rows if row[1] == "switch"):
        if outgoing:
            states.setdefault(outgoing, []).append((time, names[state]))
        states.setdefault(incoming, []).append((time, names["running"]))
    states.pop("idle", None)
    return states


def script_name(thread):
    return "?" if thread.startswith("thread 0x") else thread


def by_thread(rows, *columns):
    groups = {}
    for row in rows:
        groups.setdefault(script_name(row["thread"]), []).append(tuple(row[column] for column in columns))
    return groups


SPANS = """select t.name thread, s.ts, s.dur, s.depth, s.name from slice s join thread_track k on s.track_id = k.id
           join thread t using (utid) order by s.ts, s.id"""
THREADS = "select t.name thread, p.name process from thread t join process p using (upid) where t.name not null"
PERFETTO_SCHEDULE = (
    "select t.name thread, ts from sched join thread t using (utid) where cpu = 0 and tid != 0 order by ts",
    "select t.name thread, ts, state from thread_state join thread t using (utid) where t.tid != 0 order by ts",
    {"running": "Running", 2: "R", 4: "X", 6: "S", 7: "D"},
)
JSON_SCHEDULE = (
    """select s.name thread, s.ts from slice s join slice p on s.parent_id = p.id where p.name = 'CPU 0'
       order by s.ts""",
    """select rtrim(replace(p.name, ' state', ''), '0123456789') thread, s.ts, s.name state
       from slice s join slice p on s.parent_id = p.id where p.name like '% state' order by s.ts""",
    {"running": "Running", 2: "Runnable", 4: "Dead", 6: "Sleeping", 7: "Uninterruptible sleep"},
)


def assert_matches_script(trace, dump):
    """The trace processor sees every span, switch and state of the script in a Perfetto or JSON trace."""
    rows = script_of(dump)
    on_cpu_query, state_query, state_names = JSON_SCHEDULE if trace.suffix == ".json" else PERFETTO_SCHEDULE
    spans, threads, on_cpu, states = perfetto_queries(trace, SPANS, THREADS, on_cpu_query, state_query)

    wanted, seen = expected_spans(rows), by_thread(spans, "ts", "dur", "depth", "name")
    assert seen.keys() == wanted.keys()
    for thread, seen_spans in seen.items():
        assert [list(span[:3]) for span in seen_spans] == [span[:3] for span in wanted[thread]], thread
        for (*_, name), (*_, wanted_name, is_part) in zip(seen_spans, wanted[thread]):
            assert wanted_name in name if is_part else name == wanted_name

    process_of = {thread: process for process, members in SCRIPT["processes"].items() for thread in members}
    for thread in wanted:
        assert by_thread(threads, "process")[thread] == [(process_of.get(thread, "kernel"),)]

    # The idle thread leaves the CPU empty, and has no states.
    switches = [(row[0], row[3]) for row in rows if row[1] == "switch" and row[3] != "idle"]
    assert [(row["ts"], script_name(row["thread"])) for row in on_cpu] == switches
    states = [row | {"thread": row["thread"].strip()} for row in states]
    assert by_thread(states, "ts", "state") == expected_states(rows, state_names)
