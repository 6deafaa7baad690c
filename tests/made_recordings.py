"""Writes small perf recordings whose samples lie at chosen addresses, and reads what binutils says of a binary."""

import re
import struct
from pathlib import Path

from harness import convert, parse_folded, run_program

PID = 4_190_001  # Near the highest pid, so that no real /tmp/perf-PID.map is in the way.
BASE = 0x7F00_0000_0000
KERNEL, USER = 1, 2
REGISTER_MASKS = {"x86_64": 0xFF01FF, "aarch64": (1 << 33) - 1}
STACK_COPY_SIZE = 32768


def padded(text, multiple=8):
    data = str(text).encode() + b"\0"
    return data + bytes(-len(data) % multiple)


def record(kind, misc, body):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def string_feature(text):
    return struct.pack("<I", len(padded(text, 64))) + padded(text, 64)


class Recording:
    """One process. With `unwind`, samples carry registers and a stack copy."""

    def __init__(self, unwind=False, arch="x86_64", release="0.0-other", pid=PID, host=None):
        self.host = host
        self.unwind, self.arch, self.release, self.pid = unwind, arch, release, pid
        self.records = [record(3, 0, struct.pack("<II", self.pid, self.pid) + padded("test"))]
        self.build_ids = b""

    def add_build_id(self, path, mode, build_id):
        if build_id:
            raw = bytes.fromhex(build_id)
            body = struct.pack("<i20sB3x", -1, raw, len(raw)) + padded(path, 64)
            self.build_ids += record(0, mode | 0x8000, body)

    def map(self, path, start, size, offset=0, build_id=None, inode=0, generation=0):
        body = struct.pack("<IIQQQIIQQII", self.pid, self.pid, start, size, offset, 0, 0, inode, generation, 5, 2)
        self.records.append(record(10, USER, body + padded(path)))
        self.add_build_id(path, USER, build_id)
        return self

    def map_library(self, binary, path=None, **identity):
        """Maps the code as the loader would at BASE, so that a run-time address is BASE plus the link address."""
        text = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", run_program("readelf", "-lW", binary).text)
        offset, address, size = (int(field, 16) for field in text.groups())
        pages = (address % 4096 + size + 4095) & -4096
        identity.setdefault("build_id", build_id_of(binary))
        return self.map(path or binary, BASE + (address & -4096), pages, offset & -4096, **identity)

    def map_kernel(self, path, start, size, build_id=None):
        is_core = path == "[kernel.kallsyms]"
        body = struct.pack("<iIQQQ", -1, 0, start, size, start if is_core else 0)
        self.records.append(record(1, KERNEL, body + padded(path + "_text" if is_core else path)))
        self.add_build_id(path, KERNEL, build_id)
        return self

    def sample(self, *addresses, mode=USER, tail=b""):
        """One sample at each address."""
        for address in addresses:
            body = struct.pack("<QIIQ", address, self.pid, self.pid, len(self.records))
            self.records.append(record(9, mode, body + tail))
        return self

    def sample_with_stack(self, registers, stack):
        copy = struct.pack("<Q", len(stack)) + stack + struct.pack("<Q", len(stack))
        tail = struct.pack(f"<QQ{len(registers)}Q", 0, 2, *registers) + copy
        return self.sample(registers[8 if self.arch == "x86_64" else 32], tail=tail)

    def save(self, path):
        sample_type = 0b111 | (1 << 5 | 1 << 12 | 1 << 13 if self.unwind else 0)
        attr = struct.pack("<IIQQQ", 1, 112, 0, 1, sample_type).ljust(80, b"\0")
        attr += struct.pack("<QI", REGISTER_MASKS[self.arch], STACK_COPY_SIZE) if self.unwind else b""
        attr = attr.ljust(128, b"\0")
        data = b"".join(self.records)
        features = {2: self.build_ids, 3: self.host and string_feature(self.host)}
        features |= {4: string_feature(self.release), 6: string_feature(self.arch)}
        features = {bit: body for bit, body in features.items() if body}
        start = 104 + len(attr)
        header = struct.pack("<8sQQQQQQ16x", b"PERFILE2", 104, len(attr), 104, len(attr), start, len(data))
        header += struct.pack("<Q24x", sum(1 << bit for bit in features))
        table, offset = b"", start + len(data) + 16 * len(features)
        for body in features.values():
            table += struct.pack("<QQ", offset, len(body))
            offset += len(body)
        Path(path).write_bytes(header + attr + data + table + b"".join(features.values()))
        return path


def build_id_of(binary):
    found = re.search(r"Build ID: (\w+)", run_program("readelf", "-n", binary).text)
    return found and found[1]


def symbols_of(binary):
    """{name: (address, size)} for code."""
    rows = re.findall(r"^(\w+) (?:(\w{16}) )?[TtWi] (\S+)$", run_program("nm", "-S", binary).text, re.MULTILINE)
    return {name: (int(address, 16), int(size or "0", 16)) for address, size, name in rows}


def stacks_of(recording, *options, **how):
    """The stacks that traceconv gives, as {"root;...;leaf": samples} without the process, and its Result."""
    output = Path(recording).with_suffix(".folded")
    how["env"] = {"HOME": output.parent} | how.get("env", {})
    result = convert(recording, output, "--weight", "count", *options, **how)
    stacks = {stack.partition(";")[2]: count for stack, count in parse_folded(output.read_text()).items()}
    return stacks, result


def loss_names(result, loss_id):
    """{name: count} of one loss in the report; empty if there is no such loss."""
    return next((loss["by_name"] for loss in result.report["losses"] if loss["id"] == loss_id), {})
