"""Builds Java Flight Recorder files by hand. `jfr_files.py OUT` writes testdata/jfr/made.jfr."""

import struct
import sys
from pathlib import Path

START_NS = 1_700_000_000 * 10**9
MS = 10**6
STRING, THREAD, CLASS, STACK = "java.lang.String", "java.lang.Thread", "java.lang.Class", "jdk.types.StackTrace"
METHOD, SYMBOL, STATE = "jdk.types.Method", "jdk.types.Symbol", "jdk.types.ThreadState"
TIMED = f"duration:long eventThread:{THREAD}* stackTrace:{STACK}*"
SAMPLED = f"sampledThread:{THREAD}* stackTrace:{STACK}* state:{STATE}*"
ALLOCATED = f"eventThread:{THREAD}* stackTrace:{STACK}* objectClass:{CLASS}*"

# A member is NAME:CLASS, then * for a key or [] for an array, then @ANNOTATION=VALUE.
VALUES = {
    **dict.fromkeys(["boolean", "byte", "char", "short", "int", "long", "float", "double", STRING], ""),
    **dict.fromkeys(["jdk.jfr.Timespan", "jdk.jfr.Timestamp", "jdk.jfr.Unsigned"], ""),
    SYMBOL: f"string:{STRING}",
    STATE: f"name:{STRING}",
    CLASS: f"name:{SYMBOL}*",
    THREAD: f"osName:{STRING} osThreadId:long javaName:{STRING} javaThreadId:long",
    METHOD: f"type:{CLASS}* name:{SYMBOL}* descriptor:{SYMBOL}*",
    "jdk.types.StackFrame": f"method:{METHOD}* lineNumber:int",
    STACK: "truncated:boolean frames:jdk.types.StackFrame[]",
    "demo.Point": "x:int y:double",
    "demo.Link": "weight:int next:demo.Link*",
}
EVENTS = {
    "jdk.ActiveRecording": "id:long",
    "jdk.ActiveSetting": f"id:long name:{STRING} value:{STRING}",
    "jdk.JVMInformation": f"jvmArguments:{STRING} javaArguments:{STRING} pid:long",
    "jdk.InitialEnvironmentVariable": f"key:{STRING} value:{STRING}",
    "jdk.InitialSystemProperty": f"key:{STRING} value:{STRING}",
    "jdk.ExecutionSample": SAMPLED,
    "profiler.WallClockSample": SAMPLED + " samples:int",
    "jdk.ObjectAllocationSample": ALLOCATED + " weight:long",
    "jdk.ObjectAllocationInNewTLAB": ALLOCATED + " allocationSize:long tlabSize:long",
    "jdk.ObjectAllocationOutsideTLAB": ALLOCATED + " allocationSize:long",
    "jdk.JavaMonitorEnter": f"{TIMED} monitorClass:{CLASS}*",
    "jdk.ThreadPark": f"{TIMED} parkedClass:{CLASS}*",
    "jdk.SocketRead": f"{TIMED} host:{STRING} bytesRead:long",
    "jdk.CPULoad": "jvmUser:float jvmSystem:float machineTotal:float",
    "jdk.DataLoss": "amount:long",
    "demo.Task": TIMED,
    "demo.Values": f"flag:boolean small:byte letter:char negative:short large:int@jdk.jfr.Unsigned= texts:{STRING}[] "
    "points:demo.Point[] link:demo.Link* wait:long@jdk.jfr.Timespan=MILLISECONDS due:long@jdk.jfr.Timestamp=TICKS",
}
CLASSES = VALUES | {name: "startTime:long@jdk.jfr.Timestamp=TICKS " + members for name, members in EVENTS.items()}


def number(value):
    value, out = value % 2**64, bytearray()
    while value >= 128 and len(out) < 8:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes([*out, value])


def pack(*values):
    """Numbers, texts, counted lists, tuples for structs, and bytes as they are."""

    def one(value):
        if isinstance(value, str):
            return b"\3" + number(len(value.encode())) + value.encode()
        if isinstance(value, list | tuple):
            return (number(len(value)) if isinstance(value, list) else b"") + pack(*value)
        return value if isinstance(value, bytes) else number(value)

    return b"".join(map(one, values))


def record(*values):
    """Its size takes four bytes, as the JVM pads it."""
    body = pack(*values)
    size = len(body) + 4
    return bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14 & 127 | 128, size >> 21]) + body


class Chunk:
    """Times are ticks, of which a second has 10**9 unless `ticks_per_second` says otherwise."""

    def __init__(self, start_ns=START_NS, first_id=2, ticks_per_second=10**9):
        self.start_ns, self.ticks_per_second = start_ns, ticks_per_second
        self.ids = {name: id for id, name in enumerate(CLASSES, first_id)}
        self.records, self.pools, self.keys = [], {}, {}

    def key(self, pool, *value):
        packed = pack(*value)
        if (pool, packed) not in self.keys:
            self.keys[pool, packed] = len(self.keys) + 1
            self.pools.setdefault(pool, []).append((self.keys[pool, packed], packed))
        return self.keys[pool, packed]

    def type(self, name):
        return self.key(CLASS, self.key(SYMBOL, name))

    def thread(self, name="main", os_id=7, java_id=1):
        return self.key(THREAD, name, os_id, name, java_id)

    def method(self, name):
        owner, _, function = name.rpartition(".")
        return self.key(METHOD, self.type(owner), self.key(SYMBOL, function), self.key(SYMBOL, "()V"))

    def stack(self, folded):
        return self.key(STACK, 0, [(self.method(name), 5) for name in reversed(folded.split(";"))])

    def event(self, name, *values):
        self.records.append(record(self.ids[name], *values))
        return self

    def setting(self, name, value, ticks=0, of="jdk.ExecutionSample"):
        return self.event("jdk.ActiveSetting", ticks, self.ids[of], name, value)

    def sample(self, ticks, folded, state="STATE_RUNNABLE", thread=None):
        thread = thread or self.thread()
        return self.event("jdk.ExecutionSample", ticks, thread, self.stack(folded), self.key(STATE, state))

    def on_main(self, name, ticks, folded, *values, duration=None):
        return self.event(name, ticks, *[duration] * (duration is not None), self.thread(), self.stack(folded), *values)

    def checkpoint(self):
        """Writes the values that are new since the last one."""
        self.records.append(pack([(self.ids[pool], entries) for pool, entries in self.pools.items()]).join([b"C", b""]))
        self.pools = {}
        return self

    def metadata(self):
        strings = {}

        def element(name, attributes, children=()):
            name, *texts = (strings.setdefault(str(t), len(strings)) for t in (name, *sum(attributes.items(), ())))
            return name, list(zip(texts[::2], texts[1::2])), list(children)

        def member(text):
            text, *notes = text.split("@")
            name, kind = text.split(":")
            shape = {"*": {"constantPool": "true"}, "]": {"dimension": 1}}.get(kind[-1], {})
            notes = [
                element("annotation", {"class": self.ids[a], "value": v}) for a, v in (n.split("=") for n in notes)
            ]
            return element("field", {"name": name, "class": self.ids[kind.rstrip("*[]")], **shape}, notes)

        classes = [
            element("class", {"name": name, "id": self.ids[name]}, map(member, members.split()))
            for name, members in CLASSES.items()
        ]
        root = element("root", {}, [element("metadata", {}, classes)])
        return record(0, 0, 0, 1, list(strings), root)

    def __bytes__(self):
        body, last = bytearray(self.metadata()), 0
        for each in self.checkpoint().records:
            if each.startswith(b"C"):
                here = 68 + len(body)
                each, last = record(1, 0, 0, last and last - here, b"\1", each[1:]), here
            body += each
        times = self.start_ns, 10**9, 0, self.ticks_per_second
        return struct.pack(">4s2H7q4B", b"FLR\0", 2, 1, 68 + len(body), last, 68, *times, 0, 0, 0, 1) + body


def write(path, *chunks):
    path.write_bytes(b"".join(map(bytes, chunks)))
    return path


def with_every_value(chunk, ticks):
    texts = [b"\0", b"\1", b"\2" + number(chunk.key(STRING, "pooled")), "é", pack(b"\4", [0xD83D, 0xDE00]), b"\5\1\xe9"]
    texts.append(b"\3\6\xed\xa0\xbd\xed\xb8\x80")  # The JVM's own UTF-8.
    link = chunk.key("demo.Link", 3, len(chunk.keys) + 1)  # It refers to itself.
    points = [(-1, struct.pack(">d", 0.5))]
    return chunk.event("demo.Values", ticks, 1, b"\xfd", 0x20AC, 65236, 2**32 - 1, texts, points, link, 250, ticks)


def busy(index):
    chunk = Chunk(START_NS + index * 10**9, first_id=2 + index).setting("period", "10 ms")
    chunk.event("jdk.JVMInformation", 0, "-Xmx1g", "App", 40).event("jdk.CPULoad", 5, struct.pack(">3f", 0.5, 0, 1))
    for step in range(30):
        chunk.sample((step + 1) * 10 * MS, "App.main;App.parse" if step % 3 else "App.main;App.reply")
        if step % 10 == 9:
            chunk.checkpoint()
    chunk.on_main("jdk.ObjectAllocationSample", 400 * MS, "App.main", chunk.type("[B"), 4096)
    chunk.on_main("jdk.JavaMonitorEnter", 410 * MS, "App.main", chunk.type("App"), duration=5 * MS)
    chunk.on_main("profiler.WallClockSample", 420 * MS, "App.main", chunk.key(STATE, "STATE_SLEEPING"), 3)
    return with_every_value(chunk, 500 * MS)


if __name__ == "__main__":
    write(Path(sys.argv[1]), *map(busy, range(3)))
