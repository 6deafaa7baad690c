"""traceconv's IR stream for plugins in Python, with nothing to install. Keep this file beside your plugin.

A message is a dict with the field names of ir.proto; a repeated field is a list, and an enum is its value's name.
"""

import contextlib
import io
import struct
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, BinaryIO

Message = dict[str, Any]
Record = tuple[str, Message]  # A field of Record, such as "event", and its message.

# The fields of each message, numbered from 1, as name:type. A * marks a repeated one.
MESSAGES = {
    "Record": "header:Header event:Event process:Process track:Track type:Type module:Module mapping:Mapping "
    "symbol:Symbol frame:Frame info:Info watermark:Watermark loss:Loss error:Error description:Description end:End",
    "Header": "magic:string version:uint",
    "End": "",
    "Watermark": "time_ns:sint",
    "Event": "kind:Event.Kind time_ns:sint type:uint track:uint name:string value:sint real_value:double key:uint "
    "stack:uint* fields:bytes attributes:Attribute* cpu:uint scheduling:Scheduling binds_to_next:bool derived:bool "
    "summary:bool",
    "Scheduling": "other_track:uint other_priority:uint state:Scheduling.State priority:uint only_enters:bool "
    "target_cpu:uint",
    "Attribute": "kind:Attribute.Kind key:string value:Value",
    "Value": "bool_value:bool int_value:sint uint_value:uint pointer_value:uint double_value:double "
    "string_value:string bytes_value:bytes number_value:string array_value:Items object_value:Items",
    "Items": "items:Attribute*",
    "Process": "id:uint pid:sint name:string command_line:string parent:uint namespace_pid:sint start_ns:sint "
    "end_ns:sint mappings:Process.MappingChange* attributes:Attribute*",
    "Process.MappingChange": "time_ns:sint mapping:uint",
    "Track": "id:uint kind:Track.Kind process:uint tid:sint name:string is_idle:bool series:string unit:string "
    "cpu:uint attributes:Attribute*",
    "Type": "id:uint name:string provider:string category:string source_name:string fields:Field* "
    "metric_kind:Type.MetricKind metric_name:string metric_unit:string is_main:bool is_aggregate:bool "
    "is_off_cpu:bool provider_guid:bytes event_id:uint keywords:uint version:uint opcode:uint level:uint",
    "Field": "name:string kind:Field.Kind count:uint children:Field*",
    "Module": "id:uint kind:Module.Kind path:bytes build_id:bytes text_address:uint text_offset:uint "
    "debug_link:bytes look_up:bool",
    "Mapping": "id:uint module:uint start:uint end:uint file_offset:uint",
    "Symbol": "id:uint lines:Symbol.Line* from_debug_info:bool",
    "Symbol.Line": "function:string system_name:string file:string line:uint start_line:uint",
    "Frame": "id:uint symbol:uint mapping:uint address:uint is_return:bool",
    "Info": "clocks:Info.ClockOffset* hostname:string cpu_count:uint pointer_size:uint is_profile:bool "
    "profile_duration_ns:sint sample_types:uint* lost_events:uint attributes:Attribute*",
    "Info.ClockOffset": "clock:Info.ClockOffset.Clock offset_ns:sint",
    "Loss": "id:string message:string count:uint offset:uint severity:Loss.Severity",
    "Error": "message:string",
    "Description": "name:string summary:string reads:bool writes:bool signatures:Description.Signature* "
    "extensions:string* carries:Event.Kind*",
    "Description.Signature": "bytes:bytes offset:uint",
}
# The values of each enum, numbered from 0. The first is what an absent field means.
ENUMS = {
    "Event.Kind": "SAMPLE INSTANT BEGIN END COMPLETE ASYNC_BEGIN ASYNC_END ASYNC_INSTANT FLOW_START FLOW_STEP "
    "FLOW_END COUNTER SWITCH WAKEUP",
    "Scheduling.State": "UNKNOWN RUNNABLE PREEMPTED SLEEPING UNINTERRUPTIBLE STOPPED TRACED PARKED IDLE ZOMBIE DEAD "
    "CREATED",
    "Attribute.Kind": "ARG LABEL PROPERTY ACTIVITY_ID RELATED_ACTIVITY_ID TRACE_ID SPAN_ID OPCODE VERSION "
    "THREAD_TIME THREAD_DURATION FLOW FLOW_END",
    "Track.Kind": "THREAD PROCESS GLOBAL LANE COUNTER",
    "Type.MetricKind": "NONE COUNT DURATION BYTES",
    "Field.Kind": "BOOL INT8 UINT8 INT16 UINT16 INT32 UINT32 INT64 UINT64 POINTER FLOAT DOUBLE FILE_TIME GUID "
    "STRING BYTES ARRAY STRUCT",
    "Module.Kind": "USER KERNEL KERNEL_MODULE VDSO JIT OTHER",
    "Info.ClockOffset.Clock": "MONOTONIC MONOTONIC_RAW BOOTTIME REALTIME",
    "Loss.Severity": "LOSS NOTE DAMAGE",
}

_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5
_VALUES = {enum: names.split() for enum, names in ENUMS.items()}
_BY_NUMBER = {
    message: dict(enumerate((field.split(":") for field in fields.split()), 1)) for message, fields in MESSAGES.items()
}
_BY_NAME = {message: {name: (n, kind) for n, (name, kind) in fields.items()} for message, fields in _BY_NUMBER.items()}


class BadInput(Exception):
    """The input cannot be converted. Say where and why."""


class BadRecord(Exception):
    """The plugin's own mistake: a record does not fit ir.proto."""


class _NotForText(io.StringIO):
    def write(self, text: str) -> int:
        raise RuntimeError("standard output carries the stream; use print(..., file=sys.stderr) and --verbose")


def _varint(number: int) -> bytes:
    if not 0 <= number < 1 << 64:
        raise ValueError("out of range")
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    out.append(number)
    return bytes(out)


def _encode_field(number: int, kind: str, value: Any, path: str) -> bytes:
    if kind == "double":
        return _varint(number << 3 | _FIXED64) + struct.pack("<d", value)
    if kind in MESSAGES or kind in ("string", "bytes"):
        if kind in MESSAGES:
            value = encode(kind, value, path)
        body = value.encode(errors="replace") if kind == "string" else value
        return _varint(number << 3 | _SIZED) + _varint(len(body)) + bytes(body)
    if kind == "sint":
        value = value * 2 if value >= 0 else -value * 2 - 1
    elif isinstance(value, str):
        value = _VALUES[kind].index(value)
    return _varint(number << 3 | _VARINT) + _varint(value)


def _describe(kind: str) -> str:
    if kind.endswith("*"):
        return "a list, with each item " + _describe(kind[:-1])
    if kind in ENUMS:
        return "one of " + ", ".join(_VALUES[kind])
    names = {"uint": "an int from 0 to 2**64 - 1", "sint": "an int of 64 bits", "double": "a float", "string": "a str"}
    return "a dict" if kind in MESSAGES else names.get(kind, kind)


def encode(message_type: str, message: Message, path: str = "") -> bytes:
    """Raises BadRecord with the field's path, such as event.attributes.key."""
    fields, parts = _BY_NAME[message_type], []
    for name, value in message.items():
        if name not in fields:
            raise BadRecord(f"{path}{name} is no field; choose from {', '.join(fields)}")
        number, kind = fields[name]
        try:
            for item in value if kind.endswith("*") else [value]:
                parts.append(_encode_field(number, kind.rstrip("*"), item, f"{path}{name}."))
        except (AttributeError, KeyError, TypeError, ValueError, struct.error):
            raise BadRecord(f"{path}{name} needs {_describe(kind)}, not {value!r:.80}") from None
    return b"".join(parts)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while data[at] > 0x7F:
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return number | data[at] << shift, at + 1


def _decode_items(kind: str, raw: int | bytes) -> Iterator[Any]:
    if isinstance(raw, int):
        if kind in ENUMS:
            yield _VALUES[kind][raw] if raw < len(_VALUES[kind]) else raw
        else:
            yield raw >> 1 ^ -(raw & 1) if kind == "sint" else bool(raw) if kind == "bool" else raw
    elif kind in MESSAGES:
        yield decode(kind, raw)
    elif kind in ("string", "bytes", "double"):
        yield raw.decode() if kind == "string" else raw if kind == "bytes" else struct.unpack("<d", raw)[0]
    else:  # Packed numbers.
        at = 0
        while at < len(raw):
            number, at = _read_varint(raw, at)
            yield from _decode_items(kind, number)


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    at = 0
    while at < len(data):
        tag, at = _read_varint(data, at)
        size = {_FIXED64: 8, _FIXED32: 4}.get(tag & 7)
        if size is None:
            size, at = _read_varint(data, at)
        if tag & 7 == _VARINT:
            yield tag >> 3, size
        else:
            yield tag >> 3, data[at : at + size]
            at += size


def decode(message_type: str, data: bytes) -> Message:
    """Absent fields stay absent, and unknown ones are skipped."""
    message: Message = {}
    for number, raw in _fields(data):
        if field := _BY_NUMBER[message_type].get(number):
            name, kind = field
            items = list(_decode_items(kind.rstrip("*"), raw))
            if kind.endswith("*"):
                message.setdefault(name, []).extend(items)
            else:
                message[name] = items[-1]
    return message


def _encode_record(kind: str, message: Message, source: Iterable[Record]) -> bytes:
    try:
        return encode("Record", {kind: message})
    except BadRecord as error:
        mistake = BadRecord(*error.args)
    if isinstance(source, Generator):
        source.throw(mistake)  # So that the traceback ends at the plugin's own line.
    raise mistake


def write_stream(records: Iterable[Record], to: BinaryIO) -> None:
    """Adds the header and the end. BadInput from `records` becomes the stream's error."""
    to.write(encode("Record", {"header": {"magic": "traceconv-ir", "version": 1}}))
    try:
        for kind, message in records:
            to.write(_encode_record(kind, message, records))
    except BadInput as error:
        to.write(encode("Record", {"error": {"message": str(error)}}))
    to.write(encode("Record", {"end": {}}))


def read_stream(source: BinaryIO) -> Iterator[Record]:
    """The records between the header and the end."""

    def varint() -> int:
        data = b"\x80"
        while data[-1] > 0x7F:
            if not (byte := source.read(1)):
                raise BadInput("the stream stops without its end record")
            data += byte
        return _read_varint(data, 1)[0]

    while True:
        field, body = _BY_NUMBER["Record"].get(varint() >> 3), source.read(varint())
        if field is None:
            continue
        kind, message = field[0], decode(field[1], body)
        if kind == "end":
            return
        if kind != "header":
            yield kind, message
        elif message["version"] != 1:
            raise BadInput(f"the stream has version {message['version']}, not 1")


def to_value(item: Any) -> Message:
    """A Value message from what JSON can hold, or bytes."""
    if isinstance(item, dict):
        return {"object_value": {"items": [{"key": key, "value": to_value(each)} for key, each in item.items()]}}
    if isinstance(item, list):
        return {"array_value": {"items": [{"value": to_value(each)} for each in item]}}
    if type(item) is int and not -(1 << 63) <= item < 1 << 63:
        return {"number_value": str(item)}
    names = {bool: "bool_value", int: "int_value", float: "double_value", str: "string_value", bytes: "bytes_value"}
    return {} if item is None else {names[type(item)]: item}


def from_value(value: Message) -> Any:
    if "object_value" in value:
        return {i.get("key", ""): from_value(i.get("value", {})) for i in value["object_value"].get("items", [])}
    if "array_value" in value:
        return [from_value(i.get("value", {})) for i in value["array_value"].get("items", [])]
    return next(iter(value.values()), None)


def unpack_fields(fields: list[Message], packed: bytes) -> dict[str, Any]:
    """An event's `fields`, by the names in its type's."""
    codes = dict(zip(_VALUES["Field.Kind"], "? b B h H i I q Q Q f d Q 16s".split()))
    at = 0

    def take(code: str) -> Any:
        nonlocal at
        (item,) = struct.unpack_from("<" + code, packed, at)
        at += struct.calcsize("<" + code)
        return item

    def unpack(field: Message) -> Any:
        kind = field.get("kind", "BOOL")
        if kind == "STRUCT":
            return {child.get("name", ""): unpack(child) for child in field["children"]}
        if kind == "ARRAY":
            return [unpack(field["children"][0]) for _ in range(field.get("count") or take("I"))]
        item = take(codes.get(kind) or f"{take('I')}s")
        return item.decode() if kind == "STRING" else item

    return {field.get("name", ""): unpack(field) for field in fields}


def main(
    description: Message,
    read: Callable[[BinaryIO], Iterable[Record]] | None = None,
    write: Callable[[Iterator[Record], BinaryIO], None] | None = None,
) -> None:
    """Does what traceconv asks for on the command line."""
    source, to = sys.stdin.buffer, sys.stdout.buffer
    if sys.argv[1:] == ["describe"]:
        write_stream([("description", description | {"reads": bool(read), "writes": bool(write)})], to)
    elif sys.argv[1:] == ["read"] and read:
        with contextlib.redirect_stdout(_NotForText()):
            write_stream(read(source), to)
    elif sys.argv[1:] == ["write"] and write:
        write(read_stream(source), to)
    else:
        sys.exit(f"this is a plugin; use it as: traceconv --plugin {sys.argv[0]} ...")
