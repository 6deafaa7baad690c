"""Seeded random traces with every kind of event, as records of the IR stream."""

import random
import struct

from ir_files import to_value

ODD_TEXTS = ["", "", "", " a b", '"q\\', "\n\t", ";x", "é漢🙂", "/Start", "<&>", "%s{}", "\x1b[0m", "." * 300]
NUMBERS = [0, 1, -1, 255, 2**31, -(2**31), 2**53, 2**53 + 1, 2**63 - 1, -(2**63), 0.5, 3.0, -1e-300, 1e300]
CPU, MISSES, ALLOCATION, EVENT, RECORD, SCHED = range(1, 7)
RECORD_FIELDS = [
    {"name": "small", "kind": "INT8"},
    {"name": "large", "kind": "UINT64"},
    {"name": "ratio", "kind": "DOUBLE"},
    {"name": "text", "kind": "STRING"},
    {"name": "list", "kind": "ARRAY", "children": [{"name": "item", "kind": "INT32"}]},
    {"name": "pair", "kind": "STRUCT", "children": [{"name": "a", "kind": "BOOL"}, {"name": "b", "kind": "UINT16"}]},
]
TYPES = [
    {"name": "cpu-clock", "metric_kind": "DURATION", "metric_name": "cpu", "metric_unit": "nanoseconds", "is_main": 1},
    {"name": "misses", "metric_kind": "COUNT", "metric_name": "misses", "metric_unit": "count"},
    {"name": "alloc", "metric_kind": "BYTES", "metric_name": "alloc_space", "metric_unit": "bytes"},
    {"name": "event", "category": "app"},
    {"name": "record", "provider": "driver", "fields": RECORD_FIELDS},
    {"name": "sched"},
]


class Maker:
    """An orderly trace is what a good producer writes. A wild one has slices that overlap, lack a begin or an end, and
    tie; flows without a start; threads that leave a CPU they never entered; times below zero; and pids that are
    shared, negative or wide."""

    def __init__(self, seed, wild):
        self.rng, self.wild = random.Random(seed), wild
        self.definitions, self.events, self.ids, self.names = [], [], {}, 0
        self.start = self.rng.choice([0, 10**9, 1_700_000_000 * 10**9] + [-5000] * wild)
        self.span = self.rng.choice([20, 1000, 10**10] if wild else [10**5, 10**10])
        for record_type in TYPES:
            self.define("type", **record_type)
        self.define_places()
        self.define_frames()

    def define(self, record, **message):
        self.ids[record] = self.ids.get(record, 0) + 1
        self.definitions.append((record, {"id": self.ids[record], **message}))
        return self.ids[record]

    def define_places(self):
        self.threads, self.others, self.counters = [], [self.define("track", kind="GLOBAL")], []
        pids = self.rng.sample(range(100, 2**22, 10), self.rng.randint(1, 3))
        for pid in pids + self.rng.sample([0, -10, 2**31 - 1, 2**40, pids[0]], 2 * self.wild):
            process = self.define("process", pid=pid, name=self.name())
            for tid in range(pid, pid + self.rng.randint(2, 3)):
                self.threads.append(self.define("track", process=process, tid=tid, name=self.name()))
            self.others.append(self.define("track", kind="PROCESS", process=process))
            self.others.append(self.define("track", kind="LANE", process=process, name=self.name()))
            self.counters.append(self.define("track", kind="COUNTER", process=process, name=self.name()))
        self.counters.append(self.define("track", kind="COUNTER", name=self.name(), series="series"))

    def define_frames(self):
        module = self.define("module", kind="OTHER", path=b"/lib/libmade.so")
        mapping = self.define("mapping", module=module, start=0x10000, end=0x20000)
        self.frames = []
        for number in range(12):
            place = {"mapping": mapping, "address": 0x10008 + 64 * number} if number % 3 else {}
            symbol = self.define("symbol", lines=[{"function": self.name()}])
            self.frames.append(self.define("frame", symbol=symbol, **place))

    def name(self):
        self.names += 1
        return f"n{self.names}{self.rng.choice(ODD_TEXTS)}_"

    def slice_name(self):
        return self.rng.choice(["again", "and again"]) if self.rng.random() < 0.3 else self.name()

    def times(self, count):
        if self.wild:
            return sorted(self.start + self.rng.randrange(self.span) for _ in range(count))
        return sorted(self.start + time for time in self.rng.sample(range(self.span), count))

    def value(self, depth=0):
        simple = [None, True, False, self.rng.choice(NUMBERS), self.rng.choice(NUMBERS), self.rng.choice(ODD_TEXTS)]
        if depth == 3 or self.rng.random() < 0.7:
            return self.rng.choice(simple)
        items = [self.value(depth + 1) for _ in range(self.rng.randrange(3))]
        return items if self.rng.random() < 0.5 else {f"k{index}": item for index, item in enumerate(items)}

    def args(self):
        keys = self.rng.sample(["a", "b", "c d", "é"], self.rng.choice([0, 0, 1, 3]))
        return [{"key": key, "value": to_value(self.value())} for key in keys]

    def stack(self):
        return self.rng.choices(self.frames, k=self.rng.randint(1, 6))

    def add(self, kind, time, track, record_type=EVENT, **more):
        if not (self.wild and self.rng.random() < 0.1):
            self.events.append({"kind": kind, "time_ns": time, "track": track, "type": record_type, **more})

    def add_tree(self, times, add_slice):
        """Slices that nest, from an even number of times."""
        while times:
            end = self.rng.randrange(1, len(times), 2)
            add_slice(times[0], times[end], lambda inner=times[1:end]: self.add_tree(inner, add_slice))
            times = times[end + 1 :]

    def add_slices(self, track):
        def add_slice(start, end, add_children):
            name, is_whole = self.slice_name(), self.rng.random() < 0.5
            if is_whole:
                self.add("COMPLETE", start, track, name=name, value=end - start, attributes=self.args())
            else:
                self.add("BEGIN", start, track, name=name, attributes=self.args())
            if track in self.threads:
                self.inside.append((start, track))
            add_children()
            if not is_whole:
                self.add("END", end, track, name=self.rng.choice([name, ""]))

        for _ in range(1 + self.wild):
            self.add_tree(self.times(2 * self.rng.randrange(1, 8)), add_slice)

    def add_async(self, key):
        process = self.rng.choice(self.threads)

        def add_slice(start, end, add_children):
            name = self.slice_name()
            self.add("ASYNC_BEGIN", start, process, key=key, name=name, attributes=self.args())
            if self.rng.random() < 0.3:
                self.add("ASYNC_INSTANT", start, process, key=key, name=self.name())
            add_children()
            self.add("ASYNC_END", end, self.rng.choice(self.threads), key=key, name=name)

        self.add_tree(self.times(2 * self.rng.randrange(1, 4)), add_slice)

    def add_flow(self, key):
        points, name = sorted(dict(self.rng.choices(self.inside, k=3)).items()), f"flow {key}"
        if len(points) > 1:
            for kind, (time, track) in zip(["FLOW_START", *["FLOW_STEP"] * (len(points) - 2), "FLOW_END"], points):
                self.add(kind, time, track, key=key, name=name)

    def add_points(self):
        rng = self.rng
        for time in self.times(10):
            self.add("INSTANT", time, rng.choice(self.threads + self.others), name=self.name(), attributes=self.args())
        for time in self.times(5):
            text, items = rng.choice(ODD_TEXTS).encode(), [rng.randint(-9, 9) for _ in range(rng.randrange(4))]
            fixed = (rng.randint(-128, 127), rng.getrandbits(rng.choice([8, 64])), rng.random())
            layout = f"<bQdI{len(text)}sI{len(items)}i?H"
            fields = struct.pack(layout, *fixed, len(text), text, len(items), *items, rng.random() < 0.5, 7)
            self.add("INSTANT", time, rng.choice(self.threads), RECORD, fields=fields, cpu=rng.randrange(2))
        for time in self.times(10):
            number = rng.choice(NUMBERS)
            value = {"real_value" if isinstance(number, float) else "value": number}
            self.add("COUNTER", time, rng.choice(self.counters), **value)
        for time in self.times(20):
            record_type, weight = rng.choice([CPU, CPU, MISSES, ALLOCATION]), rng.randint(-3 if self.wild else 1, 20)
            self.add("SAMPLE", time, rng.choice(self.threads), record_type, value=weight, stack=self.stack(), cpu=0)

    def add_schedule(self):
        running = self.threads[0]
        for time in self.times(10):
            other = self.rng.choice([thread for thread in self.threads if thread != running])
            if self.rng.random() < 0.3:
                self.add("WAKEUP", time, running, SCHED, cpu=0, scheduling={"other_track": other})
                continue
            state = self.rng.choice(["RUNNABLE", "PREEMPTED", "SLEEPING", "UNINTERRUPTIBLE"])
            self.add("SWITCH", time, running, SCHED, cpu=0, scheduling={"other_track": other, "state": state})
            running = other

    def records(self):
        self.inside = []
        for track in self.threads + self.others[2::2]:
            self.add_slices(track)
        keys = sorted({self.rng.getrandbits(self.rng.choice([4, 64])) for _ in range(4)})
        for key in keys + keys[: self.wild]:
            self.add_async(key)
            self.add_flow(key)
        self.add_points()
        self.add_schedule()
        return self.definitions + [("event", event) for event in self.events]


def random_trace(seed, wild=False):
    return Maker(seed, wild).records()
