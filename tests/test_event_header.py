"""user_events that describe themselves with an EventHeader."""

import json
import struct

import pytest

from harness import convert, corpus
from oracles import nettrace_events
from trace_dat import TraceDat, event_format, pages, payload

HEADER = [
    ("u8 eventheader_flags", 1),
    ("u8 version", 1),
    ("u16 id", 2),
    ("u16 tag", 2),
    ("u8 opcode", 1),
    ("u8 level", 1),
]
SYSTEMS = {"user_events": [event_format("My_Shop_L4K2aGteam", 300, HEADER, '""')]}


def field(name, encoding, form=None, count=None):
    data = name.encode() + b"\0" + (bytes([encoding]) if form is None else bytes([encoding | 0x80, form]))
    return data if count is None else data + struct.pack("<H", count)


def made(tmp_path, metadata, values, activities=b""):
    body = struct.pack("<BBHHBB", 7, 0, 0, 0, 0, 4)
    if activities:
        body += struct.pack("<HH", len(activities), 0x8002) + activities
    body += struct.pack("<HH", len(metadata), 1) + metadata + values
    (tmp_path / "in.dat").write_bytes(TraceDat([pages([(10, payload(300, 5, body))])], systems=SYSTEMS).version_6())
    return tmp_path / "in.dat"


def test_an_event_has_its_own_name_fields_and_activity(tmp_path):
    fields = [
        (field("count;unit=items", 4, 2), struct.pack("<i", -3)),
        (field("who", 8), "Zoë\0".encode("utf-16-le")),
        (field("peer", 4, 17), bytes([127, 0, 0, 1])),
        (field("lines", 0x41, 2) + field("price", 5, 8) + field("item", 10), struct.pack("<HdH3s", 1, 2.5, 3, b"tea")),
        (field("none", 0x41, 1) + field("skipped", 2), bytes(2)),
        (field("paid", 0x22, 7, count=2), bytes([1, 0])),
    ]
    metadata, values = (b"".join(parts) for parts in zip(*fields))
    source = made(tmp_path, b"Order;;Placed;tag=1\0" + metadata, values, bytes(range(32)))
    result = convert(source, tmp_path / "out.json", "-o", tmp_path / "out.nettrace", "--strict")
    assert result.report["by_type"] == {"user_events:My_Shop_L4K2aGteam": 1}

    (event,) = (e for e in json.loads((tmp_path / "out.json").read_bytes())["traceEvents"] if e["ph"] != "M")
    assert (event["name"], event["cat"]) == ("Order;Placed", "My_Shop")
    wanted = {"count": -3, "who": "Zoë", "peer": "127.0.0.1", "lines": [{"price": 2.5, "item": "tea"}], "none": []}
    assert (wanted | {"paid": [True, False]}).items() <= event["args"].items()

    (event,) = (e for e in nettrace_events(tmp_path / "out.nettrace") if e["provider"] == "My_Shop")
    assert (event["name"], event["payload"]["count"]) == ("Order;Placed", -3)
    assert event["activity_id"] == "00010203-0405-0607-0809-0a0b0c0d0e0f"
    assert event["related_activity_id"] == "10111213-1415-1617-1819-1a1b1c1d1e1f"


@pytest.mark.parametrize(
    "metadata",
    [
        field("too short", 6),
        field("unknown", 31),
        b"no encoding\0",
        field("deep", 1, 1) * 20 + field("leaf", 2),
        field("endless", 0x21, 1, count=65535) * 4 + field("empty", 1, 0),
    ],
)
def test_an_event_that_makes_no_sense_keeps_its_bytes(metadata, tmp_path):
    result = convert(made(tmp_path, b"Broken\0" + metadata, b"\1"), tmp_path / "out.json")
    assert result.losses == {"ftrace.misfit_event": 1}
    assert '"payload"' in (tmp_path / "out.json").read_text()


def test_the_events_of_linuxtracepoints(tmp_path):
    """The values are those that the project's own decoder prints."""
    result = convert(corpus("perf/public/linuxtracepoints/perf.data"), tmp_path / "out.nettrace")
    assert "perf.bad_payload" not in result.losses
    events = [
        e
        for e in nettrace_events(tmp_path / "out.nettrace")
        if e["provider"].startswith(("TestProvider", "Long_Provider"))
    ]
    assert (
        len(events) == sum(n for name, n in result.report["by_type"].items() if name.startswith("user_events:")) == 254
    )
    named = {(event["provider"], event["name"]): event for event in events}
    texts = dict.fromkeys(("NChar8", "NChar16", "NChar32", "LChar8", "LChar16", "LChar32"), "hjkl")
    for provider, name, values in [
        ("TestProviderC", "Default", {"V8": 200, "V16": 60000, "V32": 4000000000, **texts}),
        ("TestProviderC", "StringUtfBom-Bom", texts),
        ("TestProviderC", "StringUtfBom-XBom", texts),
        ("TestProviderCpp", "i16", {"i16": 30000, "(-32767-1)": -32768}),
        ("TestProviderCpp", "port", {"port80": 80}),
        ("TestProviderCpp", "ipV6", {"ipv6": "102:304:506:708:90a:b0c:d0e:f10"}),
        ("TestProviderCpp", "guid", {"guid": "01020304-0506-0708-0102-030405060708"}),
        ("TestProviderCpp", "cwsz", {"NULL": "", "wch10": "Goodb"}),
    ]:
        assert values.items() <= named[provider, name]["payload"].items(), name
    assert named["TestProviderCpp", "Transfer10"]["activity_id"] == "01020304-0506-0708-0102-030405060708"
