"""Writes small trace.dat files, for the features that no recording has."""

import struct
import zlib
from dataclasses import dataclass, field

from harness import run_program

PAGE = 4096
COMMON = (
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
    "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
)
HEADER_PAGE = (
    "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
    "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
    "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
    "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n"
)
DATE, BUFFER, OFFSET, TIME_SHIFT, TSC2NSEC = 1, 3, 7, 12, 14
KERNEL_STACK, BPRINT, USER_STACK, BPUTS, TICK = 4, 6, 12, 14, 100


def event_format(name, number, fields, print_format):
    """`fields` are (declaration, size), and follow one another."""
    text, offset = f"name: {name}\nID: {number}\nformat:\n{COMMON}", 8
    for declaration, size in fields:
        text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
        offset += size
    return f"{text}\nprint fmt: {print_format}\n"


FTRACE_FORMATS = [
    event_format("kernel_stack", KERNEL_STACK, [("u64 size", 8), ("unsigned long caller[8]", 64)], '"stack"'),
    event_format("user_stack", USER_STACK, [("u64 tgid", 8), ("unsigned long caller[8]", 64)], '"stack"'),
    event_format(
        "bprint",
        BPRINT,
        [("unsigned long ip", 8), ("const char * fmt", 8), ("u32 buf[]", 0)],
        '"%ps: %s", (void *)REC->ip, REC->fmt',
    ),
    event_format("bputs", BPUTS, [("unsigned long ip", 8), ("const char * str", 8)], '"%s", REC->str'),
]
TEST_FORMATS = [event_format("tick", TICK, [("u64 n", 8)], '"n=%llu", REC->n')]


def payload(event, tid, body):
    data = struct.pack("<HHi", event, 0, tid) + body
    return data + bytes(-len(data) % 4)


def tick(n, tid=5):
    return payload(TICK, tid, struct.pack("<Q", n))


def stack(event, addresses, tid=5):
    return payload(event, tid, struct.pack(f"<{1 + len(addresses)}Q", len(addresses), *addresses))


def pages(records):
    """`records` are (time, payload), in order and less than 134 ms apart."""
    full, data, start, previous = [], b"", 0, 0
    for time, body in records:
        if len(data) + len(body) + 8 > PAGE - 16:
            full.append((start, data))
            data = b""
        if not data:
            start = previous = time
        delta = (time - previous) << 5
        data += (
            struct.pack("<I", len(body) // 4 | delta) if len(body) <= 112 else struct.pack("<II", delta, len(body) + 4)
        )
        data += body
        previous = time
    full.append((start, data))
    return b"".join((struct.pack("<QQ", start, len(data)) + data).ljust(PAGE, b"\0") for start, data in full)


def sized(code, text):
    data = text.encode() if isinstance(text, str) else text
    return struct.pack(code, len(data)) + data


def formats(texts):
    return struct.pack("<I", len(texts)) + b"".join(sized("<Q", text) for text in texts)


def option(number, data):
    return struct.pack("<H", number) + sized("<I", data)


def packed(data, codec):
    small = zlib.compress(data) if codec == "zlib" else run_program(codec, stdin=data).stdout
    return struct.pack("<II", len(small), len(data)) + small


def section(number, data, codec=None):
    return struct.pack("<HHI", number, bool(codec), 0) + sized("<Q", packed(data, codec) if codec else data)


@dataclass
class TraceDat:
    """Of a little-endian, 64-bit kernel."""

    cpus: list  # The pages of each.
    options: list = field(default_factory=list)  # (id, data)
    kallsyms: str = ""
    printk: str = ""
    systems: dict = field(default_factory=lambda: {"test": TEST_FORMATS})  # The formats of each.
    modules: str = ""  # As in /proc/modules. Only version 7 has room for it.

    def start(self, version):
        return b"\x17\x08\x44tracing" + version + b"\0\0\x08" + struct.pack("<I", PAGE)

    def kernel_parts(self):
        return [
            b"header_page\0" + sized("<Q", HEADER_PAGE) + b"header_event\0" + sized("<Q", ""),
            formats(FTRACE_FORMATS),
            struct.pack("<I", len(self.systems))
            + b"".join(f"{name}\0".encode() + formats(texts) for name, texts in self.systems.items()),
            sized("<I", self.kallsyms),
            sized("<I", self.printk),
            sized("<Q", "5 worker\n"),
        ]

    def version_6(self, latency_text=None):
        data = self.start(b"6") + b"".join(self.kernel_parts()) + struct.pack("<I", len(self.cpus))
        data += b"options  \0" + b"".join(option(*pair) for pair in self.options) + b"\0\0"
        if latency_text is not None:
            return data + b"latency  \0" + latency_text
        data += b"flyrecord\0"
        offset = data_at = -(-(len(data) + 16 * len(self.cpus)) // PAGE) * PAGE
        for cpu in self.cpus:
            data += struct.pack("<QQ", offset, len(cpu))
            offset += len(cpu)
        return data.ljust(data_at, b"\0") + b"".join(self.cpus)

    def version_7(self, codec="zlib"):
        start = self.start(b"7") + codec.encode() + b"\x001.2\0"
        data, options = start + bytes(8), [option(*pair) for pair in self.options]
        modules = [(25, self.modules.encode())] if self.modules else []
        for number, part in [*enumerate(self.kernel_parts(), 16), *modules]:
            options.append(option(number, struct.pack("<Q", len(data))))
            data += section(number, part, codec)
        table = struct.pack("<Q", len(data)) + b"\0local\0" + struct.pack("<II", PAGE, len(self.cpus))
        body = b""
        for number, cpu in enumerate(self.cpus):
            body += bytes(-(len(data) + 16 + len(body)) % PAGE)
            chunks = [packed(cpu[at : at + 10 * PAGE], codec) for at in range(0, len(cpu), 10 * PAGE)]
            table += struct.pack("<IQQ", number, len(data) + 16 + len(body), sum(map(len, chunks)))
            body += struct.pack("<I", len(chunks)) + b"".join(chunks)
        data += struct.pack("<HHI", BUFFER, 1, 0) + sized("<Q", body)
        last = section(0, b"".join(options) + option(BUFFER, table) + option(0, bytes(8)))
        return start + struct.pack("<Q", len(data)) + data[len(start) + 8 :] + last
