"""Finds the records of a file without traceconv, as (start, end, events). `events` is None if it is unknown."""

import json
import re
import struct


def perf_records(data):
    is_pipe = data[8] == 16
    at, size = (16, len(data) - 16) if is_pipe else struct.unpack_from("<2Q", data, 40)
    limit = at + size
    while at < limit:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        size += struct.unpack_from("<I", data, at + 8)[0] if kind == 66 else 0  # Tracepoint formats follow.
        yield at, at + size, int(kind == 9)
        at += size


def json_events(data):
    text, end = data.decode("latin-1"), data.index(b"[")
    while match := re.compile(r"[\s,\[]*\{").match(text, end):
        _, end = json.JSONDecoder().raw_decode(text, match.end() - 1)
        yield match.end() - 1, end, 1


def lines(data):
    """Without comments, and the rules and thread changes that function_graph draws between its events."""
    return [(line.start(1), line.end(), None) for line in re.finditer(rb"(?m)^(?!#| -+$|.* => .* $) *(.+)", data)]


def protobuf_fields(data, event_field=None):
    def varint(at):
        size = next(size for size in range(1, 11) if data[at + size - 1] < 128)
        return sum((data[at + n] & 127) << 7 * n for n in range(size)), at + size

    end = 0
    while (start := end) < len(data):
        tag, end = varint(start)
        size, end = varint(end)
        end += size if tag & 7 == 2 else 0
        yield start, end, event_field and int(tag >> 3 == event_field)


def events_in_field_2(data):
    return protobuf_fields(data, event_field=2)
