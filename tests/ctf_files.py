"""Builds CTF traces by hand, and reads back the events that traceconv makes of them."""

import json
import struct
from decimal import Decimal

from harness import convert

MAGIC = 0xC1FC1FC1
INTEGERS = "".join(
    f"typealias integer {{ size = {bits}; signed = {signed}; }} := {'ui'[signed]}{bits};\n"
    for bits in (8, 16, 32, 64)
    for signed in (0, 1)
)
PACKET_HEADER = struct.Struct("<IQQQQQQII")


def write_trace(folder, metadata, **streams):
    folder.mkdir(parents=True)
    (folder / "metadata").write_bytes(metadata.encode() if isinstance(metadata, str) else metadata)
    for name, data in streams.items():
        (folder / name).write_bytes(data)
    return folder


def bare_tsdl(fields, order="le", before=""):
    """Of a trace without packets, headers or a clock."""
    trace = f"trace {{ major = 1; minor = 8; byte_order = {order}; }};"
    return f'/* CTF 1.8 */\n{INTEGERS}{trace}\n{before}\nevent {{ name = "e"; fields := struct {{ {fields} }}; }};\n'


def tsdl(events, context="", **environment):
    """Of a trace laid out like LTTng's. `events` is {name: fields}; their ids count from 0."""
    settings = "".join(f"{key} = {json.dumps(value)}; " for key, value in environment.items())
    declared = "".join(
        f'event {{ name = "{name}"; id = {number}; fields := struct {{ {fields} }}; }};\n'
        for number, (name, fields) in enumerate(events.items())
    )
    return f"""/* CTF 1.8 */\n{INTEGERS}
trace {{ major = 1; minor = 8; byte_order = le; packet.header := struct {{ u32 magic; u64 stream_instance_id; }}; }};
env {{ {settings} }};
clock {{ name = c; }};
typealias integer {{ size = 64; map = clock.c.value; }} := t64;
typealias integer {{ size = 32; map = clock.c.value; }} := t32;
stream {{
  packet.context := struct {{ t64 timestamp_begin; t64 timestamp_end; u64 content_size; u64 packet_size;
                              u64 packet_seq_num; u32 events_discarded; u32 cpu_id; }};
  event.header := struct {{ u8 id; t32 timestamp; }};
  event.context := struct {{ {context} }};
}};
{declared}"""


def packet(events, number=0, cpu=0, discarded=0, padding=8):
    """`events` are (time, id, bytes)."""
    body = b"".join(struct.pack("<BI", kind, time % 2**32) + data for time, kind, data in events)
    bits = (PACKET_HEADER.size + len(body)) * 8
    header = PACKET_HEADER.pack(
        MAGIC, cpu, events[0][0], events[-1][0], bits, bits + padding * 8, number, discarded, cpu
    )
    return header + body + bytes(padding)


def fragments(*objects):
    return "".join(f"\x1e{json.dumps(each)}\n" for each in ({"type": "preamble", "version": 2}, *objects))


def converted(source, folder, *options, code=0):
    """The events of Chrome JSON output, each with `ns` added, and the Result."""
    result = convert(source, folder / "out.json", *options, code=code)
    trace = json.loads((folder / "out.json").read_bytes(), parse_float=Decimal)
    events = [event for event in trace["traceEvents"] if event["ph"] != "M"]
    return [event | {"ns": int(event["ts"] * 1000) + trace.get("tsOffsetNanoseconds", 0)} for event in events], result
