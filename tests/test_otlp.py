"""OpenTelemetry spans: their encodings, and their tree in timelines and in profiles."""

import json
import random
import re
import struct
from collections import Counter
from dataclasses import replace

import pytest

from harness import (
    ROOT,
    TESTDATA,
    convert,
    corpus_files,
    expected,
    folded_of,
    info,
    parse_folded,
    peak_memory_bytes,
    run,
    run_program,
)
from made_protobuf import message
from oracles import PERFETTO_ENGINES, perfetto_queries, perfview_cpu
from otlp_files import (
    EPOCH_NS,
    Span,
    folded_stacks,
    framed,
    json_request,
    plain_bytes,
    spans_in,
    text_pair,
    wire_request,
)

OTLP = TESTDATA / "otlp"
RECORDED = [OTLP / name for name in ("rec-node.jsonl.gz", "rec-node.pb", "rec-dotnet.framed.pb")]
PUBLIC = corpus_files("otlp", keep=lambda path: "profiles" not in path.name)

TREE = [
    Span("request", 1, 0, 1000, 2000),
    Span("first", 2, 1, 1000, 1400),
    Span("overlapping", 3, 1, 1200, 1600),
    Span("inner", 4, 3, 1200, 1300),
    Span("remote", 5, 1, 1700, 1800, "db"),
    Span("skewed", 6, 5, 1650, 1750, "db"),
    Span("outliving", 7, 1, 1900, 2500),
    Span("queued", 8, 7, 3000, 3100, "worker"),
    Span("batch", 1, 0, 4000, 4010, "worker", trace=2, links=[(1, 2)]),
]
STACKS = {
    "shop;request": 200,
    "shop;request;first": 400,
    "shop;request;overlapping": 300,
    "shop;request;overlapping;inner": 100,
    "db;request;remote": 50,
    "db;request;remote;skewed": 100,
    "shop;request;outliving": 600,
    "worker;request;outliving;queued": 100,
    "worker;batch": 10,
}


def text(request, **options):
    return json.dumps(request, **options).encode()


def zstd(data):
    return run_program("zstd", "-c", stdin=data).stdout


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return list(map(reversed_keys, value)) if isinstance(value, list) else value


def snake_case(data):
    return re.sub(rb'"\w+":', lambda key: re.sub(rb"[A-Z]", lambda c: b"_" + c[0].lower(), key[0]), data)


def stacks_of(data, *options, **run_options):
    return parse_folded(run("-", "--to", "folded", "-o", "-", *options, stdin=data, **run_options).text)


def saved(folder, spans):
    (folder / "in.pb").write_bytes(wire_request(spans))
    return folder / "in.pb"


ENCODINGS = {
    "protobuf": wire_request,
    "children first, a request each": lambda spans: b"".join(wire_request([span]) for span in reversed(spans)),
    "frames": lambda spans: framed(b"", *(wire_request([span]) for span in spans)),
    "zstd frames": lambda spans: framed(zstd(wire_request(spans[:4])), zstd(wire_request(spans[4:]))),
    "zstd frames of JSON": lambda spans: framed(*(zstd(text(json_request(part))) for part in (spans[:4], spans[4:]))),
    "lines": lambda spans: b"{}\r\n" + b"".join(text(json_request([span])) + b"\r\n" for span in spans),
    "a list": lambda spans: text([json_request([span]) for span in spans], indent=1),
    "UTF-16": lambda spans: json.dumps(json_request(spans), indent=2).encode("utf-16"),
    "resource last": lambda spans: text(reversed_keys(json_request(spans))),
    "snake case": lambda spans: snake_case(text(json_request(spans))),
    "a query's result": lambda spans: text({"result": json_request(spans)}),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_no_time_counts_twice(encoding):
    assert stacks_of(ENCODINGS[encoding](TREE), "--strict") == STACKS == folded_stacks(TREE)


@pytest.mark.parametrize("path", [*RECORDED, *PUBLIC], ids=lambda path: path and path.name)
def test_real_files(path, tmp_path):
    figures, spans = expected(path), spans_in(path)
    result = convert(path, tmp_path / "out.pftrace", "-o", tmp_path / "out.folded")
    assert Counter(result.report["by_type"]) == Counter(span=figures["spans"], span_event=figures["span_events"])
    losses = Counter(result.losses)
    assert (losses["otlp.recorder_dropped"], losses["otlp.no_parent"]) == (
        figures["dropped_attributes"],
        figures["missing_parents"],
    )
    assert not {"otlp.unknown_field", "slices.crossed_async"} & set(losses)
    assert parse_folded((tmp_path / "out.folded").read_text()) == folded_stacks(spans)

    summary, rows = perfetto_queries(
        tmp_path / "out.pftrace",
        "--summary",
        """select s.name, ts, dur, p.name as service, extract_arg(s.arg_set_id, 'debug.trace_id') as trace,
        (select count(*) from args a where a.arg_set_id = s.arg_set_id and string_value = 'ERROR'
         and key like 'debug.otel_status_code') as errors
        from slice s join process_track t on t.id = s.track_id join process p using (upid) where dur != 0""",
    )
    assert not summary["problems"]
    assert Counter(row["service"] for row in rows) == figures["by_service"]
    assert sum(row["dur"] for row in rows) == figures["total_duration_ns"]
    assert min(row["ts"] for row in rows) == figures["first_ns"]
    assert max(row["ts"] + row["dur"] for row in rows) == figures["last_ns"]
    assert len({row["trace"] for row in rows}) == figures["traces"]
    assert sum(row["errors"] for row in rows) == figures["errors"]
    assert Counter(row["name"] for row in rows).items() >= {tuple(top) for top in figures["top_names"]}


def test_both_encodings_give_the_same_bytes():
    as_json, as_wire = (run("-", "--to", "perfetto", "-o", "-", stdin=plain_bytes(path)) for path in RECORDED[:2])
    assert as_json.stdout == as_wire.stdout


def edges_in_perfetto(path, engine="v47"):
    """Pairs of names: the nested, and those with an arrow."""
    answers = perfetto_queries(
        path,
        "select a.name as a, b.name as b from slice a join slice b on b.parent_id = a.id",
        "select a.name as a, b.name as b from flow join slice a on a.id = slice_out join slice b on b.id = slice_in",
        engine=engine,
    )
    return [{(row["a"], row["b"]) for row in rows} for rows in answers]


@pytest.mark.parametrize("engine", PERFETTO_ENGINES)
def test_perfetto_shows_the_tree(engine, tmp_path):
    convert(saved(tmp_path, TREE), tmp_path / "out.pftrace")
    nested, arrows = edges_in_perfetto(tmp_path / "out.pftrace", engine)
    assert nested == {("request", "first"), ("overlapping", "inner")}
    from_request = {("request", child) for child in ("overlapping", "remote", "outliving")}
    assert arrows == from_request | {("skewed", "remote"), ("outliving", "queued"), ("first", "batch")}


def random_forest(seed, count):
    """Coarse times, so that many are equal."""
    rng, spans = random.Random(seed), []
    for id in range(1, count + 1):
        parent = rng.choice([None, *spans[-8:]])
        start = (parent.start if parent else EPOCH_NS) + rng.randrange(-1, 4)
        span = Span(f"s{id}", id, 0, start, start + rng.choice([0, 1, 2, 3, 9]), rng.choice("aaab"), id)
        spans.append(replace(span, parent=parent.id, trace=parent.trace) if parent else span)
    return rng.sample(spans, count)


@pytest.mark.parametrize("seed", range(3))
def test_every_edge_of_a_random_forest_is_kept(seed, tmp_path):
    spans = random_forest(seed, 400)
    convert(saved(tmp_path, spans), tmp_path / "out.pftrace", "-o", tmp_path / "out.tcir", "--strict")
    assert folded_of(tmp_path / "in.pb") == folded_of(tmp_path / "out.tcir") == folded_stacks(spans)
    nested, arrows = edges_in_perfetto(tmp_path / "out.pftrace")
    edges = {(f"s{span.parent}", span.name) for span in spans if span.parent}
    assert nested | {pair if pair in edges else pair[::-1] for pair in arrows} == edges


def test_perfview_and_top(tmp_path):
    source = saved(tmp_path, [replace(span, start=span.start * 10**6, end=span.end * 10**6) for span in TREE])
    convert(source, tmp_path / "out.nettrace")
    shown = {
        ";".join([re.match(r"Process\d* (\w+)", stack)[1], *re.findall(r"!(\w+)", stack)]): value
        for stack, value in perfview_cpu(tmp_path / "out.nettrace").items()
    }
    assert shown == {stack: value * 10**6 for stack, value in STACKS.items()}
    rows = {row["name"]: row for row in json.loads(run("top", source, "--json").stdout)["rows"]}
    assert [rows["request"][key] // 10**6 for key in ("self", "total", "max_ns")] == [200, 1850, 1000]


def test_stages_keep_the_tree(tmp_path):
    source = saved(tmp_path, TREE)
    assert folded_of(source, "--redact", "--no-args") == STACKS
    assert folded_of(source, "--start", "@1250ns", "--end", "@1500ns") == {
        "shop;request;first": 150,
        "shop;request;overlapping": 200,
        "shop;request;overlapping;inner": 50,
    }
    assert folded_of(source, "--exclude", "first")["shop;request"] == 400


def test_a_parent_may_be_in_another_input(tmp_path):
    (tmp_path / "shop.pb").write_bytes(wire_request(TREE[:1]))
    (tmp_path / "db.pb").write_bytes(wire_request(TREE[4:5]))
    assert folded_of(tmp_path / "db.pb", tmp_path / "shop.pb") == {"shop;request": 900, "db;request;remote": 100}


def test_spans_that_make_no_sense(tmp_path):
    spans = [
        Span("own parent", 1, 1, 10, 20),
        Span("hen", 2, 3, 30, 40),
        Span("egg", 3, 2, 32, 38),
        Span("backwards", 4, 0, 50, 40),
        Span("no start", 5, 0, 0, EPOCH_NS),
        Span("no times", 6, 0, 0, 0),
    ]
    result = convert(saved(tmp_path, spans), tmp_path / "out.folded")
    assert result.losses == {"otlp.no_parent": 2, "otlp.no_duration": 2, "otlp.no_time": 1}
    assert parse_folded((tmp_path / "out.folded").read_text()) == {
        "shop;own parent": 10,
        "shop;hen": 4,
        "shop;hen;egg": 6,
    }


def test_values_keep_their_types():
    values = {
        "big": ({"intValue": "-9007199254740993"}, "-9007199254740993"),  # Our JSON quotes what a double cannot hold.
        "small": ({"intValue": "-7"}, -7),
        "real": ({"doubleValue": 0.5}, 0.5),
        "list": ({"arrayValue": {"values": [{"boolValue": True}, {}]}}, [True, None]),
        "map": ({"kvlistValue": {"values": [{"key": "é", "value": {"stringValue": "a\nb"}}]}}, {"é": "a\nb"}),
    }
    request = json_request(TREE[-1:])
    span = request["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
    span |= {"kind": "SPAN_KIND_CONSUMER", "attributes": [{"key": k, "value": v} for k, (v, _) in values.items()]}
    result = convert("-", "-", "--to", "json", stdin=text(request))
    assert {loss["id"] for loss in result.report["losses"] if loss["severity"] != "note"} == {"chrome_json.async_flow"}
    events = json.loads(result.stdout)["traceEvents"]
    (args,) = [event["args"] for event in events if event["ph"] == "b"]
    assert {key: args[key] for key in values} == {key: value for key, (_, value) in values.items()}
    assert (args["span.kind"], args["links"]) == ("consumer", [{"trace_id": f"{1:032x}", "span_id": f"{2:016x}"}])


LOG = struct.pack("<BQ", 1 << 3 | 1, EPOCH_NS) + message(5, message(1, "hello"))
METRIC = message(1, "sixteen.letters.", 2, "8 letter", 5, message(1, struct.pack("<BQ", 3 << 3 | 1, EPOCH_NS)))
OTHER_SIGNALS = {
    "logs": (message(1, message(1, message(1, text_pair("a", "b")), 2, message(2, LOG))), wire_request),
    "metrics": (message(1, message(1, message(1, text_pair("a", "b")), 2, message(2, METRIC))), wire_request),
    "JSON": (b'{"resourceLogs":[{"scopeLogs":[]}]}\n', ENCODINGS["lines"]),
}


@pytest.mark.parametrize("name", OTHER_SIGNALS)
def test_metrics_and_logs_are_counted_or_named(name, tmp_path):
    other, encode = OTHER_SIGNALS[name]
    assert convert("-", tmp_path / "out.folded", stdin=other + encode(TREE)).losses == {"otlp.other_signal": 1}
    report = info("-", stdin=other, code=1)
    assert report["error_id"] == "input.foreign_format" and "only metrics or logs" in report["error"]


@pytest.mark.parametrize("cut", [b'"start', b'"links": [', b'"scopeSpans'])
def test_reading_goes_on_after_a_broken_line(cut, tmp_path):
    first, broken, last = (text(json_request(part)) for part in (TREE[:1], TREE[1:2], TREE[-1:]))
    data = b"\n".join([first, broken[: broken.index(cut) + len(cut)], last])
    result = convert("-", tmp_path / "out.folded", stdin=data, code=3)
    assert (result.report["events"], result.losses) == (2, {"otlp.damaged": 1})


def test_damage_costs_one_span_or_one_frame(tmp_path):
    good = [wire_request([span]) for span in (TREE[0], TREE[-1])]
    bad_span, bad_frame = wire_request(TREE[1:2], extra=b"\x4a\x7f"), good[0][:5] + bytes(20)
    result = convert("-", tmp_path / "out.folded", stdin=framed(good[0], bad_span, bad_frame, good[1]), code=3)
    assert (result.report["events"], result.losses) == (2, {"otlp.bad_record": 1, "otlp.damaged": 1})


def test_the_example_plugin_takes_the_place_of_the_built_in_reader():
    plugin = ("--plugin", ROOT / "examples/plugins/otlp_reader.py")

    def format_of(*args):
        return info(*args)["inputs"][0]["format"]

    assert format_of(OTLP / "spans.jsonl") == format_of(OTLP / "spans.jsonl", "--from", "otlp-json") == "otlp"
    assert format_of(OTLP / "spans.jsonl", *plugin) == "otlp-json"
    assert format_of(OTLP / "spans.jsonl", *plugin, "--from", "otlp-json") == "otlp-json"
    assert format_of(OTLP / "rec-node.pb", *plugin) == "otlp"


def test_a_resource_may_follow_many_spans():
    spans = [Span("a", 1, 0, id, id + 1, service, trace=id) for service in "xy" for id in range(1, 3000)]
    assert stacks_of(text(reversed_keys(json_request(spans)))) == {"x;a": 2999, "y;a": 2999}


def test_large_spans(tmp_path):
    kept, skipped = (message(9, text_pair("body", "x" * size)) for size in (100_000, 9 << 20))
    data = wire_request(TREE, kept) + wire_request(TREE[:1], skipped)
    assert convert("-", tmp_path / "out.tcir", stdin=data).losses == {"otlp.too_large": 1}
    assert folded_of(tmp_path / "out.tcir") == STACKS


def one_huge_trace(steps):
    children = [Span("step", 2 * i, 1, 10 * i, 10 * i + 6) for i in range(1, steps + 1)]
    remote = [Span("call", span.id + 1, span.id, span.start + 1, span.start + 3, "db") for span in children]
    return [*remote, *children, Span("job", 1, 0, 1, 10 * steps + 11)]


@pytest.mark.full
def test_a_huge_trace_in_one_request(tmp_path):
    steps = 500_000
    source, outputs = saved(tmp_path, one_huge_trace(steps)), (tmp_path / "out.folded", tmp_path / "out.pftrace")
    assert peak_memory_bytes(source, "-o", outputs[0], "-o", outputs[1], "--threads", 4) < 128_000_000
    stacks = {"shop;job": 4 * steps + 10, "shop;job;step": 4 * steps, "db;job;step;call": 2 * steps}
    assert parse_folded(outputs[0].read_text()) == stacks
    assert edges_in_perfetto(outputs[1]) == [{("job", "step")}, {("step", "call")}]


@pytest.mark.full
def test_many_traces_whose_names_are_data(tmp_path):
    roots = [Span(f"GET /user/{id}", 1, 0, 10 * id, 10 * id + 9, trace=id * 7919 % 500_009) for id in range(1, 500_000)]
    children = [replace(span, name=f"SELECT {span.start}", id=2, parent=1, end=span.start + 4) for span in roots]
    source = saved(tmp_path, children + roots)
    for threads in (1, 4):
        assert peak_memory_bytes(source, "-o", tmp_path / f"{threads}.pftrace", "--threads", threads) < 128_000_000
    assert (tmp_path / "1.pftrace").read_bytes() == (tmp_path / "4.pftrace").read_bytes()
    assert json.loads(run("top", source, "--json", "--limit", 1).stdout)["total"] == 9 * len(roots)
