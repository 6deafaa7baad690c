"""Writes and reads .tcir files with the Python codec that plugins use, and says what a trace means."""

import re
import sys
from collections import defaultdict
from dataclasses import dataclass

from harness import ROOT

sys.path.append(str(ROOT / "examples/plugins"))
from traceconv_plugin import from_value, read_stream, to_value, unpack_fields, write_stream  # noqa: E402, F401


def write_ir(path, records):
    with path.open("wb") as file:
        write_stream(records, file)
    return path


@dataclass
class Item:
    """An event without ids. A begin and its end are one SLICE or ASYNC_SLICE; `end` is None if it never ends."""

    kind: str
    time: int
    name: str
    type: dict
    track: dict
    process: dict
    value: int | float | None
    key: int
    stack: tuple  # Function names, from the root.
    args: dict  # And fields.
    scheduling: dict
    end: int | None = None

    @property
    def thread(self):
        return self.process.get("pid"), self.track.get("tid")


def restore_id(place):
    """A pid or tid that a viewer cannot take gets a substitute, and stays in the name."""
    if found := re.fullmatch(r"(.*) \((pid|tid) (-?\d+)\)", place.get("name", ""), re.DOTALL):
        return place | {"name": found[1], found[2]: int(found[3])}
    return place


def items_of(records):
    """The trace's Items in time order. An end that closes nothing stays an END or ASYNC_END."""
    tables, events = defaultdict(lambda: {0: {}}), []
    for record, message in records:
        if record == "event":
            events.append(message)
        elif "id" in message:
            tables[record][message["id"]] = restore_id(
                message | ({"pid": message.get("pid", 0)} if record == "process" else {})
            )
    items, open_slices = [], defaultdict(list)
    for event in sorted(events, key=lambda event: event.get("time_ns", 0)):
        item = item_of(event, tables)
        is_async = item.kind.startswith("ASYNC")
        opened = open_slices[is_async, item.key if is_async else event["track"]]
        if item.kind in ("END", "ASYNC_END") and opened:
            named = [index for index, begin in enumerate(opened) if begin.name == event.get("name")]
            begin = opened.pop(named[-1] if named else -1)
            begin.end, begin.args = item.time, begin.args | item.args
            continue
        if item.kind in ("BEGIN", "ASYNC_BEGIN"):
            item.kind = item.kind.replace("BEGIN", "SLICE")
            opened.append(item)
        elif item.kind == "COMPLETE":
            item.kind, item.end = "SLICE", item.time + (item.value or 0)
        items.append(item)
    return items


def item_of(event, tables):
    record_type, track = tables["type"][event["type"]], tables["track"][event["track"]]
    symbols = [tables["symbol"][tables["frame"][frame].get("symbol", 0)] for frame in event.get("stack", [])]
    args = unpack_fields(record_type.get("fields", []), event.get("fields", b""))
    for attribute in event.get("attributes", []):
        if attribute.get("kind", "ARG") == "ARG":
            args[attribute.get("key", "")] = from_value(attribute.get("value", {}))
    scheduling = event.get("scheduling", {})
    return Item(
        kind=event.get("kind", "SAMPLE"),
        time=event.get("time_ns", 0),
        name=event.get("name") or record_type.get("name", ""),
        type=record_type,
        track=track,
        process=tables["process"][track.get("process", 0)],
        value=event.get("real_value", event.get("value")),
        key=event.get("key", 0),
        stack=tuple(symbol.get("lines", [{}])[-1].get("function", "") for symbol in reversed(symbols)),
        args=args,
        scheduling=scheduling | {"other_track": tables["track"][scheduling.get("other_track", 0)].get("tid")},
    )


def read_items(path):
    with path.open("rb") as file:
        return items_of(read_stream(file))
