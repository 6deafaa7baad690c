"""The filters beyond processes and windows, by what a viewer or a profile then shows."""

import gzip
import json
import re

import pytest

from every_format import MATRIX, REREAD, samples_for, write_all
from harness import PERF_SYMBOLS, TESTDATA, convert, corpus, folded_of, info, parse_folded, peak_memory_bytes, run
from ir_files import read_items
from made_protobuf import message
from made_traces import event, process_name, slice_event, write_json
from oracles import nettrace_summary, perfetto_arrows, perfetto_slices, perfetto_sql, pprof_traces

FP = TESTDATA / "perf/fp.data"
TIMELINES = pytest.mark.parametrize("extension", ["json", "pftrace"])


def thread_name(tid, name, pid=1):
    return {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}


def flow(number, start, end, **more):
    """Each of `start` and `end` is a time and a tid."""
    return [
        event("s", "flow", start[0], tid=start[1], id=number, cat="flow"),
        event("f", "flow", end[0], tid=end[1], id=number, cat="flow", **({"bp": "e"} | more)),
    ]


def spans(path):
    """{name: (start, duration)}, in microseconds."""
    return {s["name"]: (s["start_ns"] / 1000, s["dur_ns"] / 1000) for s in perfetto_slices(path)}


@pytest.fixture
def app(tmp_path):
    events = [
        slice_event("frame", 1000, 100, cat="ui,render"),
        slice_event("layout", 1010, 50, cat="ui"),
        slice_event("measure", 1020, 9, cat="text"),
        event("B", "paint", 1070, cat="render"),
        event("B", "blit", 1071, cat="gpu"),
        event("E", "", 1072, cat=""),
        event("E", "", 1080, cat=""),
        event("b", "fetch", 1005, tid=2, id=1, cat="net"),
        event("b", "ping", 1006, tid=2, id=2, cat="net"),
        event("e", "ping", 1008, tid=2, id=2, cat="net"),
        event("e", "fetch", 1090, tid=2, id=1, cat="net"),
        slice_event("decode", 1030, 20, tid=2, cat="net"),
        process_name(1, "app"),
        thread_name(1, "main"),
        thread_name(2, "io "),
    ]
    return write_json(tmp_path / "app.json", events)


@TIMELINES
@pytest.mark.parametrize(
    ("flags", "kept", "filtered"),
    [
        ("--min-duration 10us", "frame layout paint fetch decode", 5),
        ("--min-duration 10.001us", "frame layout fetch decode", 7),
        ("--category render", "frame paint", 9),
        ("--category text,gpu --category net", "measure blit fetch ping decode", 4),
        ("--thread io", "fetch ping decode", 7),
        ("--thread io --tid 1", "frame layout measure paint blit fetch ping decode", 0),
        ("--exclude ayo|^p", "frame measure blit fetch decode", 5),
        ("--exclude (?i)FRAME --exclude t$ --thread main", "measure", 11),
    ],
)
def test_what_stays_is_as_it_was(tmp_path, app, extension, flags, kept, filtered):
    output = tmp_path / f"out.{extension}"
    assert convert(app, output, "--strict", *flags.split()).report["filtered"] == filtered
    assert spans(output) == {name: span for name, span in whole_spans().items() if name in kept.split()}


def whole_spans():
    starts = {"frame": 1000, "layout": 1010, "measure": 1020, "paint": 1070, "blit": 1071}
    starts |= {"fetch": 1005, "ping": 1006, "decode": 1030}
    return dict(zip(starts, zip(starts.values(), (100, 50, 9, 10, 1, 85, 2, 20))))


def test_a_slice_is_judged_by_its_whole_length(tmp_path, app):
    convert(app, tmp_path / "out.json", "--min-duration", "50us", "--start", "@1055us", "--end", "@1.058ms")
    assert spans(tmp_path / "out.json") == dict.fromkeys(["frame", "layout", "fetch"], (1055, 3))


def test_a_slice_without_an_end_is_not_short(tmp_path):
    source = write_json(tmp_path / "in.json", [slice_event("done", 0, 1), event("B", "hangs", 5)])
    convert(source, tmp_path / "out.json", "--min-duration", "1s")
    assert list(spans(tmp_path / "out.json")) == ["hangs"]


@TIMELINES
@pytest.mark.parametrize("flags", [("--min-duration", "5us"), ("--exclude", "short")])
def test_no_arrow_moves_to_another_slice(tmp_path, extension, flags):
    events = [slice_event("post", 0, 100), slice_event("loop", 0, 100, tid=2)]
    events += [*flow(1, (1, 1), (10, 2)), slice_event("short x", 10, 2, tid=2)]
    events += [event("B", "short pair", 20, tid=2), *flow(2, (2, 1), (21, 2)), event("E", "", 22, tid=2)]
    events += [*flow(3, (3, 1), (30, 2), bp=""), slice_event("short next", 35, 2, tid=2)]
    events += [event("B", "long", 40, tid=2), *flow(4, (4, 1), (41, 2)), event("E", "", 60, tid=2)]
    output = tmp_path / f"out.{extension}"
    convert(write_json(tmp_path / "in.json", events), output, *flags)
    assert perfetto_arrows(output) == [("post", "long")]


def test_pairs_wait_on_disk(tmp_path):
    """Nothing can be written before the outer slice is known to be long."""
    padding = "x" * 1000
    with (tmp_path / "in.json").open("w") as file:
        file.write("[" + json.dumps(event("B", "outer", 0)))
        for i in range(120_000):
            file.write(f',{{"ph":"B","name":"inner","pid":1,"tid":1,"ts":{2 * i + 1},"args":{{"a":"{padding}"}}}}')
            file.write(f',{{"ph":"E","pid":1,"tid":1,"ts":{2 * i + 2}}}')
        file.write("," + json.dumps(event("E", "outer", 250_000)) + "]")
    flags = ("--min-duration", "245ms", "--memory", "32M", "--threads", "2")
    assert peak_memory_bytes(tmp_path / "in.json", "-o", tmp_path / "out.json", *flags) < 90 << 20
    assert spans(tmp_path / "out.json") == {"outer": (0, 250_000)}


def test_an_excluded_function_goes_and_the_others_keep_their_weight(tmp_path):
    source = tmp_path / "in.folded"
    source.write_text("main;wrap;work 5\nmain;wrap 2\nmain;work 3\nmain;sample_count 1\n")
    result = convert(source, tmp_path / "out.pprof", "--exclude", "^wrap$")
    assert pprof_traces(tmp_path / "out.pprof") == {"main;work": 8, "main;sample_count": 1}
    assert result.report["filtered"] == 1
    assert folded_of(source, "--exclude", "sample|folded") == {"main;wrap;work": 5, "main;wrap": 2, "main;work": 3}


def test_functions_are_excluded_by_the_names_that_are_looked_up(tmp_path):
    whole = folded_of(FP, *PERF_SYMBOLS)
    leaf = max(whole, key=whole.get).rpartition(";")[2]
    rest = {}
    for stack, count in whole.items():
        process, *frames = stack.split(";")
        if frames[-1] != leaf:
            shorter = ";".join([process, *(frame for frame in frames if frame not in (leaf, "main"))])
            rest[shorter] = rest.get(shorter, 0) + count
    assert any(";main;" in stack for stack in whole)
    assert folded_of(FP, *PERF_SYMBOLS, "--exclude", f"^(main|{re.escape(leaf)})$") == rest


@pytest.mark.parametrize(
    ("name", "rest"), [("outer", {"middle;inner": 5}), ("middle", {"outer;inner": 5}), ("inner", {})]
)
def test_an_inlined_function_is_excluded_alone(tmp_path, name, rest):
    strings = ["", "samples", "count", "inner", "middle", "outer"]
    profile = message(1, message(1, 1, 2, 2), 2, message(1, 1, 2, 5))
    profile += message(4, message(1, 1, 3, 0x10, 4, message(1, 1), 4, message(1, 2), 4, message(1, 3)))
    profile += b"".join(message(5, message(1, number, 2, number + 2)) for number in (1, 2, 3))
    (tmp_path / "in.pb").write_bytes(profile + b"".join(message(6, text) for text in strings))
    assert folded_of(tmp_path / "in.pb", "--inlines", "--allow-empty", "--exclude", name) == rest


@pytest.fixture
def steps(tmp_path):
    """The main thread is 1, a helper 2, the device 3, and what follows the device 4."""
    events = [slice_event("run", 0, 1000), slice_event("step", 100, 100), slice_event("step", 200, 100)]
    events += [slice_event("before", 50, 10), *flow(1, (55, 1), (240, 3)), slice_event("of before", 240, 5, tid=3)]
    events += [slice_event("launch", 110, 10), *flow(2, (110, 1), (190, 3)), slice_event("crossing", 190, 40, tid=3)]
    events += [slice_event("help", 150, 80, tid=2), *flow(3, (160, 2), (300, 3)), slice_event("late", 300, 10, tid=3)]
    events += [*flow(4, (105, 1), (400, 3), bp=""), event("B", "pair", 410, tid=3), event("E", "", 450, tid=3)]
    events += [slice_event("child", 420, 5, tid=3), *flow(5, (422, 3), (500, 4)), slice_event("next", 500, 5, tid=4)]
    events += [*flow(6, (305, 3), (600, 4)), slice_event("of late", 600, 5, tid=4)]
    events += [*flow(2, (210, 1), (310, 3)), slice_event("of step 2", 310, 10, tid=3)]
    events += [slice_event("bound", 140, 1, bind_id="0x9", flow_out=True)]
    events += [slice_event("of bound", 700, 5, tid=4, bind_id="0x9", flow_in=True)]
    return write_json(tmp_path / "steps.json", events)


@TIMELINES
def test_during_keeps_the_span_and_the_work_that_it_causes(tmp_path, steps, extension):
    output = tmp_path / f"out.{extension}"
    convert(steps, output, "--during", "step", "--strict")
    assert len(perfetto_slices(output)) == 11
    assert spans(output) == {
        "run": (100, 100),
        "step": (100, 100),
        "launch": (110, 10),
        "bound": (140, 1),
        "help": (150, 50),
        "crossing": (190, 40),
        "late": (300, 10),
        "pair": (410, 40),
        "child": (420, 5),
        "next": (500, 5),
        "of bound": (700, 5),
    }
    assert perfetto_arrows(output) == [
        ("bound", "of bound"),
        ("child", "next"),
        ("help", "late"),
        ("launch", "crossing"),
        ("step", "pair"),
    ]


def test_during_finds_its_slice_outside_the_selection(steps):
    assert folded_of(steps, "--during", "step", "--tid", "4") == {"pid 1;next": 5000, "pid 1;of bound": 5000}


def test_during_closes_a_pair_that_ends_long_after(tmp_path):
    events = [event("B", "run", 0), slice_event("step", 10, 5), slice_event("other", 20, 1, tid=2), event("E", "", 90)]
    convert(write_json(tmp_path / "in.json", events), tmp_path / "out.json", "--during", "step", "--tid", "1")
    assert spans(tmp_path / "out.json") == {"run": (10, 5), "step": (10, 5)}


@pytest.mark.parametrize(("name", "kept"), [("paint", "frame paint blit fetch"), ("ping", "frame fetch ping")])
def test_during_a_pair(tmp_path, app, name, kept):
    convert(app, tmp_path / "out.json", "--during", name)
    shown = spans(tmp_path / "out.json")
    assert set(shown) == set(kept.split())
    assert shown["frame"] == shown[name] == whole_spans()[name]


def test_during_a_training_step_keeps_its_kernels(tmp_path):
    source = corpus("chrome-json/pytorch-nanoseconds.json.gz")
    events = json.loads(gzip.decompress(source.read_bytes()))["traceEvents"]
    step = next(e for e in events if e["name"] == "ProfilerStep#103")
    end = step["ts"] + step["dur"]
    calls = {e["args"]["correlation"] for e in events if e.get("cat") == "cuda_runtime" and step["ts"] <= e["ts"] < end}
    kernels = [e for e in events if e.get("cat") == "kernel"]
    own = {e["args"]["correlation"]: round(e["dur"] * 1000) for e in kernels if e["args"]["correlation"] in calls}
    in_span = {e["args"]["correlation"] for e in kernels if e["ts"] < end and e["ts"] + e["dur"] > step["ts"]}
    assert len(own.keys() - in_span) > 500
    convert(source, tmp_path / "out.pftrace", "--during", "ProfilerStep#103", "--category", "kernel")
    rows = perfetto_sql(
        tmp_path / "out.pftrace", "select extract_arg(arg_set_id, 'debug.correlation') n, dur from slice"
    )
    shown = {row["n"]: row["dur"] for row in rows}
    assert shown.keys() == own.keys() | in_span
    assert {number: shown[number] for number in own} == own


def test_times_on_the_clock_may_be_negative_and_mixed(tmp_path):
    source = write_json(tmp_path / "in.json", [slice_event("a", -50, 100)])
    assert folded_of(source, "--start", "@-20us", "--end", "45us") == {"pid 1;a": 15_000}
    error = convert(source, tmp_path / "out.json", "--start", "@0", "--end", "45us", code=2).stderr
    assert "--end must be after --start, but they are @-0.000005000s and @0.000000000s" in error


@pytest.mark.parametrize("sample", samples_for(MATRIX))
def test_no_stacks_and_no_args_keep_the_events(tmp_path, sample):
    source = sample.path(tmp_path)
    whole, _ = write_all(source, tmp_path / "whole", *sample.options, writers=["ir"])
    bare, report = write_all(source, tmp_path / "bare", *sample.options, "--no-stacks", "--no-args")
    items = read_items(bare["ir"])
    assert len(items) + report["filtered"] == len(read_items(whole["ir"]))
    assert info(bare["ir"])["frames"]["total"] == 0
    assert all(info(bare[name])["events"] for name in REREAD)
    assert nettrace_summary(bare["nettrace"])["undecoded_fields"] == 0


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("chrome-json/rec-tsc.json", "path"),
        ("perf/tracepoints.data", "filename"),
        ("nettrace/recorded-activities.nettrace", "Reason"),
    ],
)
def test_no_args_leaves_out_args_and_fields(tmp_path, name, key):
    for flags, is_there in (([], True), (["--no-args"], False)):
        convert(TESTDATA / name, tmp_path / "out.pftrace", *flags)
        assert bool(perfetto_sql(tmp_path / "out.pftrace", f"select 1 from args where key = 'debug.{key}'")) == is_there


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--process ap", "--process matches no process; the processes are: app (pid 1)"),
        ("--pid 1 --thread ui", "--thread matches no thread; the threads are: main (tid 1), io (tid 2)"),
        ("--thread io --category ui", "--category matches no event; the categories are: net;"),
        ("--category gpu --event x", "--event matches no event; the types are: B; the slices are: blit;"),
        ("--during paints", "--during finds no slice named 'paints'; the slices are: paint, blit, decode,"),
        ("--min-duration 1ms", "--min-duration leaves no slice; the longest lasts 0.000100000s"),
        ("--exclude .", "--exclude matches the name of every event"),
        ("--start 1ms", "--start is after the last event; the trace lasts 0.000100000s, from @0.001000000s to @0.0011"),
        ("--end @50us", "--end is before the first event;"),
        ("--thread io --event decode --start 1us --end 2us", "none between --start and --end: --thread matches no"),
    ],
)
def test_an_empty_selection_says_what_there_is(tmp_path, app, flags, cause):
    assert cause in convert(app, tmp_path / "out.json", *flags.split(), code=1).stderr
    assert cause.rstrip(";") in run("info", app, *flags.split()).text


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (["--exclude", "a("], "--exclude needs a regular expression, not 'a(': missing ): a("),
        (["--min-duration", "5"], "--min-duration needs a time with a unit"),
        (["--start", "@2s", "--end", "@1s"], "--end must be after --start"),
    ],
)
def test_bad_values_are_usage_errors(tmp_path, app, flags, error):
    assert error in convert(app, tmp_path / "out.json", *flags, code=2).stderr


def test_a_batch_filters_each_file(tmp_path, app):
    run("batch", app, "--out-dir", tmp_path / "out", "--to", "folded", "--min-duration", "60us", "--thread", "main")
    (output,) = (tmp_path / "out").glob("*.folded")
    assert parse_folded(output.read_text()) == {"app;frame": 100_000}
