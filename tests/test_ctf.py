"""The CTF reader on traces built by hand: both languages, damage, limits, and the ways to give a trace."""

import json
import shutil
import struct
from decimal import Decimal

import pytest

from babeltrace import events_in
from ctf_files import PACKET_HEADER, bare_tsdl, converted, fragments, packet, tsdl, write_trace
from harness import TESTDATA, convert, info, run

COUNTING = tsdl({"tick": "u32 n;"})


def ticks(first, count, step=10):
    return [(1000 + n * step, 0, struct.pack("<I", n)) for n in range(first, first + count)]


def numbers_in(events):
    return [event["args"]["n"] for event in events if event["name"] == "tick"]


def counting_trace(folder):
    return write_trace(folder, COUNTING, s0=packet(ticks(0, 5)), s1=packet(ticks(5, 5), cpu=1))


def as_in_json(value):
    return str(value) if isinstance(value, int) and abs(value) > 2**53 else value


ODD_BITS = "".join(
    f"integer {{ size = {bits}; align = 1; signed = {signed}; }} f{bits};"
    for bits, signed in ((3, 1), (64, 0), (13, 1), (1, 0), (63, 1), (24, 0))
)


@pytest.mark.parametrize("order", ["le", "be"])
@pytest.mark.parametrize(
    ("fields", "data"),
    [
        pytest.param(ODD_BITS, bytes(range(131, 131 + 42 * 3, 3)), id="odd bits"),
        ("u8 a; integer { size = 32; align = 32; } b; struct { u8 c; } align(64) d; i16 e;", bytes(range(200, 211))),
        ("u8 n; struct { u8 k; i16 x[k][n]; string s; } rows[n];", b"\2" + b"\1\xff\1\2\3ab\0" + b"\0\0"),
        ("struct { u8 n; } h; typedef u16 pair[2]; pair p[event.fields.h.n];", b"\1abcd"),
        ("enum : i8 { LOW = -5 ... -1, ZERO, ONE } _level; u8 _struct;", b"\xfe\1\1\2\x09\3"),
    ],
)
def test_tsdl_fields_equal_babeltraces(tmp_path, fields, data, order):
    trace = write_trace(tmp_path / "t", bare_tsdl(fields, order), stream=data)
    wanted = [{name: as_in_json(value) for name, value in event.fields.items()} for event in events_in(trace)]
    assert wanted and [event["args"] for event in converted(trace, tmp_path)[0]] == wanted


def test_each_option_of_a_variant_is_a_list_of_one_item_or_none(tmp_path):
    fields = "enum : u8 { a, b, c } t; variant <t> { u16 a; string b; struct { } c; } v;"
    events, _ = converted(write_trace(tmp_path / "t", bare_tsdl(fields), s=b"\0\7\0\1hi\0\2"), tmp_path)
    assert [e["args"]["v"] for e in events] == [{"a": [7], "b": []}, {"a": [], "b": ["hi"]}, {"a": [], "b": []}]


def fixed(kind, length, **more):
    return {"type": f"fixed-length-{kind}", "length": length, "byte-order": "little-endian"} | more


def structure(**members):
    return {"type": "structure", "member-classes": [{"name": k, "field-class": v} for k, v in members.items()]}


def in_metadata_packets(text, header_size):
    parts = [text[at : at + 100].encode() for at in range(0, len(text), 100)]
    extra = struct.pack("<3xI", 352) if header_size == 44 else b""
    sizes = [(header_size + len(part)) * 8 for part in parts]
    return b"".join(
        struct.pack("<I20xII3xBB", 0x75D11D57, size, size + 24, 2, 0) + extra + part + bytes(3)
        for part, size in zip(parts, sizes)
    )


@pytest.mark.parametrize("header_size", [None, 37, 44])
def test_what_is_new_in_ctf_2(tmp_path, header_size):
    def optional(path):
        return {"type": "optional", "selector-field-location": {"path": [path]}, "field-class": "byte"}

    options = [
        {"name": "low", "selector-field-ranges": [[-200, -1]], "field-class": "byte"},
        {"name": "high", "selector-field-ranges": [[0, 9]], "field-class": {"type": "null-terminated-string"}},
    ]
    payload = structure(
        n={"type": "variable-length-unsigned-integer"},
        signed={"type": "variable-length-signed-integer", "mappings": {"minus": [[-200, -1]]}},
        yes=fixed("boolean", 8),
        no=fixed("boolean", 8),
        given=optional("yes"),
        absent=optional("no"),
        inner=structure(blob={"type": "dynamic-length-blob", "length-field-location": {"path": [None, "n"]}}),
        wide={"type": "null-terminated-string", "encoding": "utf-16be"},
        wider={"type": "static-length-string", "length": 8, "encoding": "utf-32le"},
        mirrored=fixed("unsigned-integer", 8, **{"bit-order": "last-to-first"}),
        real=fixed("floating-point-number", 32, **{"byte-order": "big-endian"}),
        v={
            "type": "variant",
            "options": options,
            "selector-field-location": {"origin": "event-record-payload", "path": ["signed"]},
        },
    )
    header = structure(when=fixed("unsigned-integer", 8, roles=["default-clock-timestamp"]))
    text = fragments(
        {"type": "field-class-alias", "name": "byte", "field-class": fixed("unsigned-integer", 8)},
        {"type": "clock-class", "id": "c", "frequency": 1000, "offset-from-origin": {"seconds": 2, "cycles": 3}},
        {"type": "data-stream-class", "default-clock-class-id": "c", "event-record-header-field-class": header},
        {"type": "event-record-class", "name": "e", "payload-field-class": payload},
    )
    body = b"\x82\0\x80\x7f\5\0\x2a\xbe\xef" + "a😀\0".encode("utf-16be") + "é\0".encode("utf-32le")
    body += b"\3" + struct.pack(">f", 1.5) + b"\x09"
    metadata = in_metadata_packets(text, header_size) if header_size else text
    events, _ = converted(write_trace(tmp_path / "t", metadata, s=b"\xfa" + body + b"\4" + body), tmp_path)
    assert [event["ns"] for event in events] == [2_253_000_000, 2_263_000_000]
    assert events[1]["args"] == {
        "n": 2,
        "signed": -128,
        "signed_label": "minus",
        "yes": True,
        "no": False,
        "given": [42],
        "absent": [],
        "inner": {"blob": "beef"},
        "wide": "a😀",
        "wider": "é",
        "mirrored": 0xC0,
        "real": Decimal("1.5"),
        "v": {"low": [9], "high": []},
    }


def test_streams_of_many_pieces_are_merged_and_their_clocks_wrap(tmp_path):
    every = ticks(0, 30_000, step=1_000_000)
    in_small_packets = b"".join(packet(every[at : at + 200 : 2], at // 200, cpu=1) for at in range(1, 30_000, 200))
    trace = write_trace(tmp_path / "t", COUNTING, a=packet(every[::2]), b=in_small_packets)
    events, result = converted(trace, tmp_path, "--threads", 3)
    assert [(event["ns"], event["args"]["n"]) for event in events] == [(t, n) for n, (t, *_) in enumerate(every)]
    assert result.losses == {}


def test_an_event_may_be_larger_than_what_is_read_at_a_time(tmp_path):
    texts = ["a", "b" * 700_000, "c"]
    trace = write_trace(tmp_path / "t", bare_tsdl("string s;"), s="\0".join([*texts, ""]).encode())
    assert [event["args"]["s"] for event in converted(trace, tmp_path)[0]] == texts


def replaced(data, at, new):
    return data[:at] + new + data[at + len(new) :]


THIRD_EVENT = PACKET_HEADER.size + 2 * 9


@pytest.mark.parametrize(
    ("at", "new", "kept", "loss", "cause"),
    [
        (0, b"junk", 0, "ctf.damaged_packet", "magic number"),
        (0, bytes(PACKET_HEADER.size + 30), 0, "ctf.damaged_packet", "magic number"),
        (28, struct.pack("<Q", 10**6), 0, "ctf.damaged_packet", "cannot have 1000000 bits of content"),
        (36, struct.pack("<Q", 10**6), 5, "ctf.cut_short", "ends inside a packet"),
        (THIRD_EVENT, b"\x63", 2, "ctf.unknown_event", "no event with the id 99"),
        (THIRD_EVENT, bytes(9) + b"\x63", 2, "ctf.unknown_event", "no event with the id 99"),
    ],
)
def test_a_damaged_packet_costs_only_itself(tmp_path, at, new, kept, loss, cause):
    packets = [packet(ticks(5 * n, 5), n) for n in range(4)]
    packets[1] = replaced(packets[1], at, new)
    events, result = converted(write_trace(tmp_path / "t", COUNTING, s=b"".join(packets)), tmp_path, code=3)
    assert numbers_in(events) == [*range(5 + kept), *range(10, 20)]
    assert result.losses == {loss: 1}
    assert "s: " in result.stderr and cause in result.stderr


def test_losses_are_counted_across_the_files_of_a_stream(tmp_path):
    later = packet(ticks(10, 5), 9, discarded=3) + packet(ticks(15, 5), 10, discarded=3)
    earlier = packet(ticks(0, 5), 5, discarded=2**32 - 5) + packet(ticks(5, 5), 6, discarded=2**32 - 1)
    events, result = converted(write_trace(tmp_path / "t", COUNTING, s_0=later, s_1=earlier), tmp_path)
    assert numbers_in(events) == list(range(20))
    assert result.losses == {"ctf.recorder_lost": 8, "ctf.packets_lost": 2}
    marks = {(event["ns"], event["args"].get("events")) for event in events if event["name"] == "events_lost"}
    assert marks == {(1040, 4), (1090, 4), (1090, None)}


def test_an_exit_is_not_paired_with_an_entry_from_before_a_loss(tmp_path):
    calls = {f"lttng_ust_cyg_profile:func_{edge}": "u64 addr;" for edge in ("entry", "exit")}
    metadata = tsdl(calls, "i32 vpid; i32 vtid;", domain="ust", tracer_name="lttng-ust")

    def call(time, kind, address):
        return time, kind, struct.pack("<iiQ", 7, 7, address)

    stream = packet([call(1000, 0, 0xA), call(2000, 0, 0xB), call(3000, 1, 0xB)], discarded=2)
    stream += packet([call(9000, 1, 0xA)], 1, discarded=2)
    events, result = converted(write_trace(tmp_path / "t", metadata, s=stream), tmp_path)
    assert {event["name"]: event["dur"] for event in events if event["ph"] == "X"} == {"0xa": 2, "0xb": 1}
    assert result.losses == {"ctf.recorder_lost": 2, "ctf.exit_missing": 1, "ctf.entry_missing": 1}


DOUBLING = "typedef u8 t0;" + "".join(f"typedef struct {{ t{n} a; t{n} b; }} t{n + 1};" for n in range(40))
CHAIN = "typedef u8 t0;" + "".join(f"typedef t{n} t{n + 1}[1];" for n in range(100))
REFUSED = {
    "line 12: expected ';', not '}'": bare_tsdl("u8 a"),
    "line 12: the type 'word' is not declared": bare_tsdl("word a;"),
    "event 'e': the length or tag of 'a' is no earlier integer": bare_tsdl("u8 a[n]; u8 n;"),
    "line 12: an alignment is no power of two": bare_tsdl("integer { size = 8; align = 3; } a;"),
    "line 12: types are nested more than 60 deep": bare_tsdl("struct { " * 100_000),
    "line 11: types are nested more than 60 deep": bare_tsdl("t100 a;", before=CHAIN),
    "event 'e': it declares more than 200000 types, fields and labels": bare_tsdl("t40 a;", before=DOUBLING),
    "a clock has the frequency 0": bare_tsdl("u8 a;", before="clock { name = c; freq = 0; };"),
    "it is larger than 16 MiB": bare_tsdl("u8 a;") + " " * 2**24,
    "line 1: it needs an extension of 'acme'": '\x1e{"type":"preamble","version":2,"extensions":{"acme":{}}}',
    "line 2: a fragment is cut short": fragments() + '\x1e{"type":',
    "byte 0: a packet of metadata is cut short": in_metadata_packets(fragments(), 37)[:50],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_metadata_is_refused_with_its_place(tmp_path, cause):
    trace = write_trace(tmp_path / "t", REFUSED[cause], s=b"\1")
    assert convert(trace, tmp_path / "out.json", code=1).report["error"] == f"{trace}/metadata: {cause}"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("", "an event has no bits"),
        ("u64 n; u8 a[n];", "the file ends inside a packet"),
        ("u8 n; struct { } a[n][n][n][n][n][n];", "an array has items of no bits"),
        ("enum : u8 { a } t; variant <t> { u8 a; } v;", "a variant has no option for its tag"),
    ],
)
def test_a_stream_without_one_good_event_is_refused(tmp_path, fields, cause):
    trace = write_trace(tmp_path / "t", bare_tsdl(fields), s=b"\xff" * 100)
    assert convert(trace, tmp_path / "out.json", code=1).report["error"] == f"{trace}/s: byte 0: {cause}"


def test_bad_metadata_costs_only_its_own_trace(tmp_path):
    counting_trace(tmp_path / "t/kernel")
    write_trace(tmp_path / "t/ust/pid/a", bare_tsdl("u8"))
    events, result = converted(tmp_path / "t", tmp_path, code=3)
    assert (len(events), result.losses) == (10, {"ctf.bad_metadata": 1})


def test_other_files_in_the_folder_are_passed_over(tmp_path):
    trace = counting_trace(tmp_path / "t")
    (trace / "README").write_text("notes\n")
    convert(trace, trace / "first.pftrace")
    events, result = converted(trace, tmp_path)
    assert (len(events), result.losses) == (10, {"ctf.not_a_stream": 2})


@pytest.mark.parametrize("name", ["metadata", "s0"])
def test_one_file_of_a_trace_is_refused_with_advice(tmp_path, name):
    assert "give that folder" in convert(counting_trace(tmp_path / "t") / name, tmp_path / "out.json", code=1).stderr


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_gives_what_its_folder_gives(tmp_path, kind):
    counting_trace(tmp_path / "t/session/kernel")
    counting_trace(tmp_path / "t/session/ust/uid/0/64-bit")
    archive = shutil.make_archive(tmp_path / "packed", kind, tmp_path / "t")
    events, _ = converted(tmp_path / "t", tmp_path)
    assert len(events) == 20 and converted(archive, tmp_path)[0] == events


def test_an_archive_with_a_perf_recording_too(tmp_path):
    counting_trace(tmp_path / "t/lttngTrace")
    shutil.copy(TESTDATA / "perf/fp.data", tmp_path / "t/perf.data")
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "t")
    result = convert(archive, tmp_path / "out.nettrace", "--no-symbols")
    assert (result.report["inputs"][0]["format"], result.losses["input.ctf_passed_over"]) == ("perf", 1)
    assert info(archive, "--from", "ctf")["by_type"] == {"tick": 10}


def test_in_a_batch_a_trace_or_a_session_is_one_input(tmp_path):
    for name in ("only/plain", "session/kernel", "session/ust/uid/0/64-bit"):
        counting_trace(tmp_path / "in" / name)
    (tmp_path / "in/only/beside.folded").write_text("main;work 3\n")

    def batch():
        run("batch", "in", "--out-dir", "out", "--to", "nettrace", "--resume", "--report", "report", cwd=tmp_path)
        reports = map(json.loads, (tmp_path / "report").read_text().splitlines())
        return {report["inputs"][0]["path"]: report.get("events") for report in reports}

    assert batch() == {"in/only/beside.folded": 1, "in/only/plain": 10, "in/session": 20}
    (tmp_path / "in/session/ust/uid/0/64-bit/s2").write_bytes(packet(ticks(10, 3), cpu=2))
    assert batch()["in/session"] == 23
