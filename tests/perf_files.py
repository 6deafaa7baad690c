"""Builds perf.data for the cases that an unprivileged virtual machine cannot record."""

import struct

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES = (1 << bit for bit in range(12))
IDENTIFIER = 1 << 16
BASIC = IP | TID | TIME | PERIOD | CALLCHAIN

INHERIT, FREQUENCY, SAMPLE_ID_ALL, USE_CLOCKID = 1 << 1, 1 << 10, 1 << 18, 1 << 25
KERNEL, USER, GUEST_KERNEL, GUEST_USER = 1, 2, 4, 5
IN_KERNEL, IN_USER, DEFERRED, IN_GUEST_KERNEL = (2**64 - n for n in (128, 512, 640, 2176))
FINISHED_ROUND = struct.pack("<IHH", 68, 0, 8)


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def text(name):
    data = name.encode()
    return data + bytes(8 - len(data) % 8)


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def attr(pmu=1, config=0, sample_type=BASIC, read_format=0, flags=SAMPLE_ID_ALL, branches=0, period=1, clock=0):
    start = struct.pack("<IIQQQQQ", pmu, 128, config, period, sample_type, read_format, flags)
    return (start + bytes(24) + struct.pack("<QQIi", branches, 0, 0, clock)).ljust(128, b"\0")


def pipe(*records, attrs=None):
    """A recording in pipe form. Event N has id N + 1."""
    events = b"".join(record(64, data + words(index + 1)) for index, data in enumerate(attrs or [attr()]))
    return b"PERFILE2" + words(16) + events + b"".join(records)


def file(*records, attrs, names):
    """A recording in file form, with the feature that names its events."""
    data = b"".join(records)
    attrs_at = 104 + 8 * len(attrs)
    data_at = attrs_at + 144 * len(attrs)
    header = b"PERFILE2" + words(104, 144, attrs_at, 144 * len(attrs), data_at, len(data), 0, 0, 1 << 12, 0, 0, 0)
    entries = b"".join(entry + words(104 + 8 * index, 8) for index, entry in enumerate(attrs))
    described = struct.pack("<II", len(attrs), 128)
    for index, (entry, name) in enumerate(zip(attrs, names, strict=True)):
        described += entry + struct.pack("<II", 1, len(text(name))) + text(name) + words(index + 1)
    table = words(data_at + len(data) + 16, len(described))
    return header + words(*range(1, len(attrs) + 1)) + entries + data + table + described


def origin(pid, tid, time):
    """The trailer of an event with TID and TIME; nothing when `time` is None."""
    return b"" if time is None else struct.pack("<iiQ", pid, tid, time)


def sample(time, chain, pid=1, tid=None, period=1, mode=USER, read=b"", tail=b""):
    ip = next((address for address in chain if address < 2**64 - 4095), 0)
    who = origin(pid, tid or pid, time) or struct.pack("<ii", pid, pid)
    body = words(ip) + who + words(period) + read + words(len(chain), *chain) + tail
    return record(9, body, mode)


def mmap(time, start, size, path, pid=1, offset=0):
    body = struct.pack("<ii", pid, pid) + words(start, size, offset) + text(path) + origin(pid, pid, time)
    return record(1, body, KERNEL if pid == -1 else USER)


def comm(time, name, pid=1, tid=None, is_exec=False):
    body = struct.pack("<ii", pid, tid or pid) + text(name) + origin(pid, tid or pid, time)
    return record(3, body, 0x2000 if is_exec else 0)


def fork(time, pid, parent, tid=None, kind=7):
    return record(kind, struct.pack("<iiiiQ", pid, parent, tid or pid, parent, time) + origin(parent, parent, time))


def leave(time, pid, parent):
    return fork(time, pid, parent, kind=4)


def switch(time, out, pid=1, tid=None):
    return record(14, origin(pid, tid or pid, time), 0x2000 if out else 0)


def ksymbol(time, start, size, name):
    return record(17, struct.pack("<QIHH", start, size, 1, 0) + text(name) + origin(0, 0, time))


def namespaces(time, pid, pid_namespace):
    links = words(*[0] * 6, 4, pid_namespace, *[0] * 6)
    return record(16, struct.pack("<iiQ", pid, pid, 7) + links + origin(pid, pid, time))


def user_stack(time, cookie, chain, pid=1):
    return record(22, words(cookie, len(chain), *chain) + origin(pid, pid, time), USER)


def jitdump(pid, *entries):
    """Entries are ("load", time, address, size, name) and ("move", time, from, to, size)."""
    data = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, pid, 0, 0)
    for kind, time, *rest in entries:
        if kind == "load":
            address, size, name = rest
            body = struct.pack("<II4Q", pid, pid, address, address, size, address) + name.encode() + bytes(1 + size)
        else:
            old, new, size = rest
            body = struct.pack("<II5Q", pid, pid, new, old, new, size, old)
        data += struct.pack("<IIQ", kind == "move", 16 + len(body), time) + body
    return data
