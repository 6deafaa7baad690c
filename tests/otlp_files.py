"""Reads and writes OTLP without traceconv, and says what its spans and samples add up to."""

import base64
import gzip
import json
import re
import struct
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from made_protobuf import message
from record_bounds import protobuf_fields

EPOCH_NS = 1_700_000_000 * 10**9


@dataclass
class Span:
    name: str
    id: int
    parent: int
    start: int
    end: int
    service: str = "shop"
    trace: int = 1
    links: list = field(default_factory=list)  # (trace, id)


def text_pair(key, value):
    return message(1, key, 2, message(1, value))


def wire_span(span, extra=b""):
    def ids(trace, id):
        return message(1, trace.to_bytes(16, "big"), 2, id.to_bytes(8, "big"))

    parent = message(4, span.parent.to_bytes(8, "big")) if span.parent else b""
    times = struct.pack("<BQBQ", 7 << 3 | 1, span.start, 8 << 3 | 1, span.end)
    links = b"".join(message(13, ids(*link)) for link in span.links)
    return ids(span.trace, span.id) + parent + message(5, span.name) + times + links + extra


def by_service(spans):
    services = defaultdict(list)
    for span in spans:
        services[span.service].append(span)
    return services.items()


def wire_request(spans, extra=b""):
    def scope(own):
        return b"".join(message(2, wire_span(span, extra)) for span in own)

    return b"".join(
        message(1, message(1, message(1, text_pair("service.name", service)), 2, scope(own)))
        for service, own in by_service(spans)
    )


def json_request(spans):
    def plain(span):
        return {
            "traceId": f"{span.trace:032x}",
            "spanId": f"{span.id:016x}",
            "parentSpanId": f"{span.parent:016x}" if span.parent else "",
            "name": span.name,
            "startTimeUnixNano": str(span.start),
            "endTimeUnixNano": span.end,
            "links": [{"traceId": f"{trace:032x}", "spanId": f"{id:016x}"} for trace, id in span.links],
        }

    def resource(service):
        return {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}

    return {
        "resourceSpans": [
            {"resource": resource(service), "scopeSpans": [{"spans": list(map(plain, own))}]}
            for service, own in by_service(spans)
        ]
    }


def framed(*requests):
    return b"".join(struct.pack(">I", len(request)) + request for request in requests)


def varint_at(data, at):
    size = next(size for size in range(1, 11) if data[at + size - 1] < 128)
    return sum((data[at + n] & 127) << 7 * n for n in range(size)), at + size


def fields(data):
    """{number: values}, where a number that the message lacks has none."""
    found, at = defaultdict(list), 0
    while at < len(data):
        tag, at = varint_at(data, at)
        size, at = varint_at(data, at) if tag & 7 in (0, 2) else ({1: 8, 5: 4}[tag & 7], at)
        found[tag >> 3].append(size if tag & 7 == 0 else data[at : at + size])
        at += 0 if tag & 7 == 0 else size
    return found


def last(message_fields, number, default=b""):
    return (message_fields[number] or [default])[-1]


def numbers(values):
    for value in values:
        at = 0
        while isinstance(value, bytes) and at < len(value):
            number, at = varint_at(value, at)
            yield number
        if isinstance(value, int):
            yield value


def wire_spans(data):
    def big(value):
        return int.from_bytes(value, "big")

    for group in map(fields, fields(data)[1]):
        pairs = {last(pair, 1): last(pair, 2) for pair in map(fields, fields(last(group, 1))[1])}
        service = last(fields(pairs[b"service.name"]), 1).decode()
        for span in (fields(span) for scope in group[2] for span in fields(scope)[2]):
            start, end = (int.from_bytes(last(span, number), "little") for number in (7, 8))
            links = [(big(last(link, 1)), big(last(link, 2))) for link in map(fields, span[13])]
            trace, id, parent = (big(last(span, number)) for number in (1, 2, 4))
            yield Span(last(span, 5).decode(), id, parent, start, end, service, trace, links)


def json_spans(text):
    def number(id):
        return int.from_bytes(base64.b64decode(id) if id.endswith("=") else bytes.fromhex(id), "big")

    at = 0
    while (at := text.find("{", at)) >= 0:
        request, at = json.JSONDecoder().raw_decode(text, at)
        for group in request.get("resourceSpans") or request.get("batches", []):
            pairs = {pair["key"]: pair["value"] for pair in group["resource"]["attributes"]}
            for scope in group.get("scopeSpans") or group["instrumentationLibrarySpans"]:
                for span in scope["spans"]:
                    trace, id, parent = (number(span.get(key, "")) for key in ("traceId", "spanId", "parentSpanId"))
                    times = int(span["startTimeUnixNano"]), int(span["endTimeUnixNano"])
                    yield Span(span["name"], id, parent, *times, pairs["service.name"]["stringValue"], trace)


def plain_bytes(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def spans_in(path):
    data = plain_bytes(path)
    if data.startswith(b"{"):
        return list(json_spans(data.decode()))
    if data.startswith(b"\n"):
        return list(wire_spans(data))
    spans = []
    while data:
        end = 4 + int.from_bytes(data[:4], "big")
        spans, data = spans + list(wire_spans(data[4:end])), data[end:]
    return spans


def span_bounds(data):
    """As record_bounds.py has them, for protobuf without frames."""

    def inside(start, end, number):
        body = varint_at(data, start + 1)[1]
        found = protobuf_fields(data[body:end], number)
        return [(body + first, body + after) for first, after, is_wanted in found if is_wanted]

    for resource in protobuf_fields(data):
        for scope in inside(*resource[:2], 2):
            for start, end in inside(*scope, 2):
                yield start, end, 1 + len(fields(data[varint_at(data, start + 1)[1] : end])[11])


def self_times(spans):
    """{(service, root, ..., name): the time in which none of a span's children ran}, without zeros."""
    by_id, children, times = {(span.trace, span.id): span for span in spans}, defaultdict(list), Counter()
    for span in spans:
        children[span.trace, span.parent].append(span)
    for span in spans:
        own, until = span.end - span.start, span.start
        for child in sorted(children[span.trace, span.id], key=lambda child: child.start):
            own -= max(0, min(child.end, span.end) - max(child.start, until))
            until = max(until, child.end)
        stack, above = [], span
        while above:
            stack, above = [above.name, *stack], by_id.get((above.trace, above.parent))
        times[span.service, *stack] += own
    return +times


def folded_stacks(spans):
    stacks = Counter()
    for stack, value in self_times(spans).items():
        stacks[";".join(re.sub(r"[\0-\b\n-\x1f]", " ", name.replace(";", ":")) for name in stack)] += value
    return stacks


def counted_samples(path):
    """(thread, leaf, 1) for each timestamp of a protobuf file in the layout of 1.10, in time order, and the period."""
    request = fields(plain_bytes(path))
    tables, rows = fields(last(request, 2)), []
    for profile in (profile for group in request[1] for scope in fields(group)[2] for profile in fields(scope)[2]):
        for sample in map(fields, fields(profile)[2]):
            location = fields(tables[2][next(numbers(fields(tables[7][last(sample, 1)])[1]))])
            function = fields(tables[3][last(fields(location[3][0]), 1)])
            leaf = tables[5][last(function, 1)].decode()
            rows += [(time, last(sample, 2), leaf) for (time,) in struct.iter_unpack("<Q", b"".join(sample[5]))]
    return [(thread, leaf, 1) for _, thread, leaf in sorted(rows)], last(fields(profile), 6)
