"""The IR as a file."""

import io
import json

import pytest

import traceconv_plugin
from harness import PERF_SYMBOLS, ROOT, TESTDATA, convert, expected, info, parse_folded, run, run_program
from made_traces import slice_event, write_json
from oracles import perfetto_summary

EXTENSIONS = ["nettrace", "json", "pftrace", "pprof", "folded", "csv", "tcir"]
DEFINITIONS = [("process", {"id": 1}), ("track", {"id": 1, "process": 1, "tid": 1}), ("type", {"id": 1, "name": "t"})]
GOOD = ("event", {"kind": "INSTANT", "type": 1, "track": 1})


def stream(records):
    out = io.BytesIO()
    traceconv_plugin.write_stream(records, out)
    return out.getvalue()


@pytest.mark.parametrize(
    "source",
    [
        "perf/fp.data",
        "perf/dwarf.data",
        "perf/tracepoints.data",
        "perf/switch-events.data",
        "perf/node.data",
        "ir/slices.json",
    ],
)
def test_converting_through_it_gives_the_same_bytes(tmp_path, source):
    run(TESTDATA / source, *PERF_SYMBOLS, "-o", tmp_path / "between.tcir.zst")
    for extension in EXTENSIONS:
        run(TESTDATA / source, *PERF_SYMBOLS, "-o", tmp_path / f"direct.{extension}")
        run(tmp_path / "between.tcir.zst", "-o", tmp_path / f"through.{extension}")
        assert (tmp_path / f"through.{extension}").read_bytes() == (tmp_path / f"direct.{extension}").read_bytes(), (
            extension
        )


def test_samples_long_after_the_slices_give_the_same_bytes(tmp_path):
    slices = write_json(tmp_path / "slices.json", [slice_event("s", i, 1) for i in range(30_000)])
    run(slices, TESTDATA / "perf/fp.data", "-o", "both.tcir", "-o", "direct.nettrace", cwd=tmp_path)
    run("both.tcir", "-o", "through.nettrace", "--threads", 1, cwd=tmp_path)
    assert (tmp_path / "through.nettrace").read_bytes() == (tmp_path / "direct.nettrace").read_bytes()
    late = stream([*DEFINITIONS, GOOD, ("watermark", {}), ("type", {"id": 2, "is_main": True})])
    assert "defined after a watermark" in info("-", stdin=late, code=3)["losses"][0]["message"]


def test_version_1_samples_still_open():
    stacks = parse_folded(run(TESTDATA / "ir/v1-samples.tcir.zst", "--to", "folded", "-o", "-").text)
    assert sum(stacks.values()) == expected(TESTDATA / "perf/fp.data")["samples"]
    assert sum(count for stack, count in stacks.items() if stack.endswith(";main;outer;middle;leaf_execed")) == 55


def test_version_1_records_still_open():
    report = info(TESTDATA / "ir/v1-tracepoints.tcir.zst")
    events = expected(TESTDATA / "perf/tracepoints.data")["events"]
    assert (report["by_type"], report["losses"]) == ({name: event["samples"] for name, event in events.items()}, [])


def test_version_1_slices_still_open(tmp_path):
    assert convert(TESTDATA / "ir/v1-slices.tcir", tmp_path / "out.json").losses == {}
    assert perfetto_summary(tmp_path / "out.json") == perfetto_summary(TESTDATA / "ir/slices.json")
    load, original = (
        next(event for event in events if event.get("name") == "load")
        for events in (
            json.loads((tmp_path / "out.json").read_bytes())["traceEvents"],
            json.loads((TESTDATA / "ir/slices.json").read_bytes()),
        )
    )
    assert [load[key] for key in ("ts", "dur", "tts", "tdur")] == [10, 30, 4, 20]
    assert load["args"]["sizes"] == original["args"]["sizes"]


def protoc(*args, stdin):
    return run_program("protoc", "-I", ROOT / "schemas", *args, "ir.proto", stdin=stdin)


def test_protoc_reads_what_we_write():
    data = run(TESTDATA / "perf/fp.data", *PERF_SYMBOLS, "--to", "ir", "-o", "-").stdout
    # A parser merges the records into one, so every event's frames pile up in one stack.
    text = protoc("--decode=traceconv.ir.Record", stdin=data).text
    assert 'magic: "traceconv-ir"' in text
    assert text.count("  stack: ") == info(TESTDATA / "perf/fp.data")["frames"]["total"]
    assert not [line for line in text.splitlines() if line.strip()[0].isdigit()], "fields that the schema lacks"


def test_the_python_module_agrees_with_the_schema_on_every_field():
    scalars = {"uint": (3, "3"), "sint": (-3, "-3"), "bool": (True, "true"), "double": (1.5, "1.5")}
    scalars |= {"string": ("s", '"s"'), "bytes": (b"b", '"b"')}

    def example(kind, depth=0):
        """A value with every field set, and its text form."""
        if kind in scalars:
            return scalars[kind]
        if kind in traceconv_plugin.ENUMS:
            return (traceconv_plugin.ENUMS[kind].split()[-1],) * 2
        message, text = {}, ""
        for field in traceconv_plugin.MESSAGES[kind].split() if depth < 5 else []:
            name, of = field.split(":")
            value, shown = example(of.rstrip("*"), depth + 1)
            message[name] = [value] if of.endswith("*") else value
            text += f"{name}: {shown} "
        return message, "{" + text + "}"

    message, text = example("Record")
    theirs = protoc("--encode=traceconv.ir.Record", stdin=text[1:-1].encode()).stdout
    assert traceconv_plugin.decode("Record", theirs) == message
    ours = traceconv_plugin.encode("Record", message)
    assert (
        protoc("--decode=traceconv.ir.Record", stdin=ours).text
        == protoc("--decode=traceconv.ir.Record", stdin=theirs).text
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"track": 2}, "track 2 is not defined"),
        ({"type": 0}, "an event lacks its type or its track"),
        ({"stack": [1]}, "frame 1 is not defined"),
        ({"kind": 99}, "an event's kind is 99, but can be at most 13"),
        ({"kind": "COMPLETE", "value": -1}, "a slice has a negative duration"),
        ({"kind": "COUNTER"}, "counters, and nothing else, go on counter tracks"),
        ({"kind": "WAKEUP"}, "a switch or a wakeup names a track that is no thread"),
        ({"fields": b"x"}, "an event has 1 bytes more than its type's fields"),
        ({"attributes": [{"kind": "TRACE_ID", "value": {"bytes_value": b"x"}}]}, "a value of the wrong type"),
        ({"attributes": [{"value": {"number_value": '1,"x":2'}}]}, "a number_value is not a JSON number"),
    ],
)
def test_a_bad_event_is_skipped_with_its_place(change, cause):
    data = stream([*DEFINITIONS, GOOD, ("event", GOOD[1] | change), GOOD])
    report = info("-", stdin=data, code=3)
    (loss,) = report["losses"]
    assert (report["events"], loss["id"], loss["first_offset"]) == (
        2,
        "ir.bad_event",
        len(stream([*DEFINITIONS, GOOD])) - 2,
    )
    assert loss["message"].endswith(cause)


def test_a_cut_file_keeps_its_whole_events():
    data = stream([*DEFINITIONS, GOOD, GOOD])
    assert info("-", stdin=data[:-2], code=3)["events"] == 2
    assert info("-", stdin=data[:-3], code=3)["events"] == 1


def test_text_in_a_file_is_quoted_and_no_plugin_is_blamed():
    data = stream([*DEFINITIONS, GOOD])[:-2] + b"some text\n" + bytes(40)
    (loss,) = info("-", stdin=data, code=3)["losses"]
    assert loss["message"].endswith('it has the text "some text"')


def test_a_later_version_is_refused_and_later_fields_are_not():
    data = stream([*DEFINITIONS, GOOD])
    assert "the stream has version 2" in info("-", stdin=data.replace(b"ir\x10\x01", b"ir\x10\x02"), code=1)["error"]
    later_event = b"\x12\x09\x08\x01\x18\x01\x20\x01\xf8\x07\x05"  # With a field 127.
    report = info("-", stdin=data[:-2] + later_event + b"\xfa\x07\x00" + data[-2:])
    assert (report["events"], [loss["id"] for loss in report["losses"]]) == (2, ["ir.unknown_record"])


def test_a_counters_other_numbers_are_no_series_in_json(tmp_path):
    track = ("track", {"id": 2, "kind": "COUNTER", "process": 1, "name": "rss"})
    point = {
        "kind": "COUNTER",
        "type": 1,
        "track": 2,
        "value": 7,
        "attributes": [{"key": "mm", "value": {"int_value": 3}}],
    }
    convert("-", tmp_path / "out.json", stdin=stream([*DEFINITIONS, track, ("event", point)]))
    (counter,) = (
        event for event in json.loads((tmp_path / "out.json").read_bytes())["traceEvents"] if event["ph"] == "C"
    )
    assert (counter["args"], counter["details"]) == ({"value": 7}, {"mm": 3})
    assert perfetto_summary(tmp_path / "out.json")["counter_points"] == 1


def test_a_sample_type_that_is_listed_twice_counts_once(tmp_path):
    def profile(sample_types):
        sample = ("event", {"kind": "SAMPLE", "type": 1, "track": 1})
        records = [*DEFINITIONS, ("info", {"sample_types": sample_types}), sample]
        return run("-", "-o", "-", "--to", "pprof", stdin=stream(records)).stdout

    assert profile([1, 1, 1]) == profile([1])
