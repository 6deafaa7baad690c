#!/usr/bin/env python3
"""Reads OpenTelemetry spans in OTLP JSON: one request, or one a line as the collector's file exporter writes them.

    traceconv --plugin otlp_reader.py spans.json -o spans.nettrace

A resource is a process. A span is an async slice that carries its trace id and span id; its events are instants.
"""

import base64
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from traceconv_plugin import BadInput, Message, Record, main, to_value

DESCRIPTION = {
    "name": "otlp-json",
    "summary": "OpenTelemetry spans",
    "signatures": [{"bytes": b'"resourceSpans"'}],
}
SPAN_TYPE, EVENT_TYPE = 1, 2
SENT_AS_TEXT: dict[str, Callable[[Any], Any]] = {"intValue": int, "doubleValue": float, "bytesValue": base64.b64decode}
SPACE = re.compile(r"\s*")


def plain(value: Message) -> Any:
    """An OTLP AnyValue."""
    if "arrayValue" in value:
        return [plain(item) for item in value["arrayValue"].get("values", [])]
    if "kvlistValue" in value:
        return pairs(value["kvlistValue"].get("values", []))
    for name, convert in SENT_AS_TEXT.items():
        if name in value:
            return convert(value[name])
    return next(iter(value.values()), None)


def pairs(attributes: list[Message]) -> dict[str, Any]:
    return {pair["key"]: plain(pair.get("value", {})) for pair in attributes}


def args(values: dict[str, Any]) -> list[Message]:
    return [{"key": key, "value": to_value(value)} for key, value in values.items()]


def id_bytes(span: Message, key: str, size: int) -> bytes:
    """OTLP asks for hex. Generic protobuf printers write base64."""
    text = span[key]
    found = bytes.fromhex(text) if len(text) == 2 * size else base64.b64decode(text)
    if len(found) != size:
        raise ValueError(f"{key} {text!r} does not have {size} bytes")
    return found


def span_events(span: Message, scope: Message, track: int) -> list[Message]:
    trace_id, span_id = id_bytes(span, "traceId", 16), int.from_bytes(id_bytes(span, "spanId", 8), "big")
    ids = [
        {"kind": "TRACE_ID", "value": {"bytes_value": trace_id}},
        {"kind": "SPAN_ID", "value": {"uint_value": span_id}},
    ]
    shown = ("name", "traceId", "spanId", "startTimeUnixNano", "endTimeUnixNano", "attributes", "events")
    rest = {key: value for key, value in (span | {"scope": scope}).items() if value and key not in shown}
    start_ns, end_ns = int(span["startTimeUnixNano"]), int(span["endTimeUnixNano"])
    if not 0 <= start_ns <= end_ns < 1 << 63:
        raise ValueError("it ends before it starts")

    def event(kind: str, time_ns: int, name: str, values: dict[str, Any], **more: Any) -> Message:
        key = span_id ^ int.from_bytes(trace_id[8:], "big")
        return dict(kind=kind, time_ns=time_ns, name=name, track=track, key=key, attributes=ids + args(values), **more)

    name = span.get("name", "")
    return [
        event("ASYNC_BEGIN", start_ns, name, pairs(span.get("attributes", [])) | rest, type=SPAN_TYPE),
        *(
            event("ASYNC_INSTANT", int(e["timeUnixNano"]), e["name"], pairs(e.get("attributes", [])), type=EVENT_TYPE)
            for e in span.get("events", [])
        ),
        event("ASYNC_END", end_ns, name, {}, type=SPAN_TYPE, derived=True),
    ]


def requests(text: str) -> Iterator[Message]:
    at = 0
    while (space := SPACE.match(text, at)) and space.end() < len(text):
        request, at = json.JSONDecoder().raw_decode(text, space.end())
        yield request


def damage(loss_id: str, message: str) -> Record:
    return "loss", {"id": loss_id, "message": message, "severity": "DAMAGE"}


def resource_records(resource: Message, tracks: dict[str, int]) -> Iterator[Record]:
    about = pairs(resource.get("resource", {}).get("attributes", []))
    key = repr(sorted(about.items()))
    if key not in tracks:
        # Pids repeat between hosts and containers, so the real one stays an attribute.
        number = tracks[key] = len(tracks) + 1
        name = str(about.get("service.name", ""))
        yield "process", {"id": number, "pid": number, "name": name, "attributes": args(about)}
        yield "track", {"id": number, "kind": "PROCESS", "process": number}
    for scoped in resource.get("scopeSpans", []):
        for span in scoped.get("spans", []):
            try:
                yield from (("event", event) for event in span_events(span, scoped.get("scope", {}), tracks[key]))
            except (KeyError, ValueError, TypeError) as error:
                yield damage("bad_span", f"skipped spans that make no sense, such as {span.get('name')!r}: {error!r}")


def read(source: BinaryIO) -> Iterator[Record]:
    yield "info", {"clocks": [{"clock": "REALTIME"}]}
    yield "type", {"id": SPAN_TYPE, "name": "span", "provider": "OpenTelemetry", "category": "otel"}
    yield "type", {"id": EVENT_TYPE, "name": "event", "provider": "OpenTelemetry", "category": "otel"}
    tracks: dict[str, int] = {}
    try:
        for request in requests(source.read().decode("utf-8-sig", errors="replace")):
            if "resourceSpans" not in request:
                yield "loss", {"id": "no_spans", "message": "left out requests of metrics, logs or anything else"}
                continue
            for resource in request["resourceSpans"]:
                yield from resource_records(resource, tracks)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: {error.msg}"
        if not tracks:
            raise BadInput(cause) from error
        yield damage("cut_short", f"stopped at {cause}")


if __name__ == "__main__":
    main(DESCRIPTION, read=read)
