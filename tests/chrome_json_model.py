"""An exact, plain reading of Chrome JSON, to compare traceconv's output with its input."""

import gzip
import json
import re
from collections import Counter, defaultdict
from decimal import Decimal
from typing import NamedTuple

SAME_PHASE = {"S": "b", "T": "n", "p": "n", "F": "e"}
# The categories of what the writer draws from samples and switches.
DRAWN = ("sample", "schedule")


def load_strictly(path):
    """Our output: UTF-8 without a byte-order mark, no NaN, no key twice in an event. Times are the source's."""

    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    def unique(pairs):
        assert "ph" not in dict(pairs) or len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    text = path.read_bytes().decode()
    assert re.match(r'\{("tsOffsetNanoseconds":-?\d+,\n)?"traceEvents":\[', text)
    document = json.loads(text, parse_float=Decimal, parse_constant=refuse, object_pairs_hook=unique)
    assert all({"ph", "pid", "tid", "cat", "ts"} <= event.keys() for event in document["traceEvents"])
    if offset_ns := document.pop("tsOffsetNanoseconds", 0):
        for event in document["traceEvents"]:
            event["ts"] += Decimal(offset_ns) / 1000 if event["ph"] != "M" else 0
        for key, unit_ns in (("baseTimeNanoseconds", 1), ("beginningOfTime", 1000)):
            if key in document:
                document[key] -= offset_ns // unit_ns
    return document


def load_source(path):
    data = path.read_bytes()
    text = (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode().strip()
    if text.startswith("[") and not text.endswith("]"):
        text = text.rstrip(",") + "]"
    document = json.loads(text, parse_float=Decimal)
    return {"traceEvents": document} if isinstance(document, list) else document


def ns(microseconds):
    return int((Decimal(microseconds) * 1000).to_integral_value())


def frozen(value):
    """A value in a form that can be counted. An integer that JavaScript would round may be quoted."""
    if isinstance(value, dict):
        return tuple((key, frozen(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("list", *map(frozen, value))
    if isinstance(value, Decimal):
        return ("real", float(value))
    return str(value) if isinstance(value, int) and abs(value) > 2**53 else value


class Slice(NamedTuple):
    name: str
    start_ns: int
    dur_ns: int  # -1 if it never ends.
    cat: str
    args: frozenset
    thread: tuple


def slice_of(event, dur_ns, end=None):
    args = event.get("args", {}) | (end or {}).get("args", {})
    thread = (event.get("pid", 0), event.get("tid", 0))
    return Slice(event.get("name", ""), ns(event["ts"]), dur_ns, event.get("cat", ""), frozenset(frozen(args)), thread)


def slices(document):
    """The slices on threads, without those drawn from samples."""
    found, open_by_thread = [], defaultdict(list)
    events = [event for event in document["traceEvents"] if event.get("ph") in ("X", "B", "E")]
    for event in sorted(events, key=lambda event: ns(event["ts"])):
        begins = open_by_thread[event.get("pid"), event.get("tid")]
        if event["ph"] == "X":
            found.append(slice_of(event, max(ns(event.get("dur", -1)), -1)))
        elif event["ph"] == "B":
            begins.append(event)
        elif begins:
            named = [i for i, begin in enumerate(begins) if event.get("name") and begin["name"] == event["name"]]
            begin = begins.pop(named[-1] if named else -1)
            found.append(slice_of(begin, ns(event["ts"]) - ns(begin["ts"]), event))
    found += [slice_of(begin, -1) for begins in open_by_thread.values() for begin in begins]
    return [one for one in found if one.cat not in DRAWN]


def other_events(document):
    """A count of the events that are no slices on threads, by all that they say but their thread."""
    counts = Counter()
    for event in document["traceEvents"]:
        if event.get("ph", "X") in "XBEM" or event.get("cat") in DRAWN:
            continue
        keys = {"cat": "", **event, "ph": SAME_PHASE.get(event["ph"], event["ph"])}
        keys["args"] = frozenset(frozen(event.get("args", {})))
        keys["id"] = event.get("legacy_id", event.get("id"))
        keys |= {key: ns(event[key]) for key in ("ts", "tts", "tdur") if key in event}
        if event["ph"] in "iI":
            keys.setdefault("s", "t")
        for key in ("pid", "tid", "sf", "stack", "legacy_id"):
            keys.pop(key, None)
        counts[frozenset(frozen(keys))] += 1
    return counts


def metadata(document):
    events = [event for event in document["traceEvents"] if event.get("ph") == "M"]
    events = [event for event in events if event.get("args") != {"name": ""}]

    def args_of(event):
        return {key: int(value) if key == "sort_index" else value for key, value in event.get("args", {}).items()}

    return Counter((event["name"], ns(event.get("ts", 0)), frozen(args_of(event))) for event in events)


def thread_names(document):
    """By (pid, tid)."""
    names = {}
    for event in document["traceEvents"]:
        if event["ph"] == "M" and event["name"] == "thread_name":
            names[event["pid"], event["tid"]] = event["args"]["name"]
    return names


def assert_nested(document):
    """On each thread, slices nest, and of those with one start the longer comes first."""
    by_thread = defaultdict(list)
    for event in document["traceEvents"]:
        if event["ph"] in "XB":
            end = ns(event["ts"]) + ns(event["dur"]) if event["ph"] == "X" else 2**64
            by_thread[event["pid"], event["tid"]].append((ns(event["ts"]), end))
    for thread, spans in by_thread.items():
        ends = []
        for start, end in sorted(spans, key=lambda span: span[0]):
            while ends and ends[-1] <= start:
                ends.pop()
            assert not ends or end <= ends[-1], (thread, start, end)
            ends.append(end)
