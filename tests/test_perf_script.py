"""The text of `perf script` converts as its recording does, whatever its columns."""

import re
import struct
import zipfile
from collections import Counter

import pytest

import ctf_files
import oracles
from harness import (
    PERF_SYMBOLS,
    TESTDATA,
    convert,
    corpus,
    corpus_files,
    expected,
    folded_of,
    info,
    needs_root,
    parse_folded,
    run,
    run_program,
)
from perf_script_text import printed, text_of
from source_figures import demangled, leaves

FP = TESTDATA / "perf-script/fp.txt.gz"
SIDE_EVENTS = ("--show-task-events", "--show-mmap-events", "--show-switch-events")


def without_roots(stacks):
    """The root is the process."""
    result = Counter()
    for stack, value in stacks.items():
        result[stack.partition(";")[2]] += value
    return result


def fold(text, tmp_path, *args, **options):
    data = text if isinstance(text, bytes) else text.encode()
    result = convert("-", tmp_path / "out.folded", *args, stdin=data, **options)
    assert result.report["inputs"][0]["format"] == "perf-script"
    return parse_folded((tmp_path / "out.folded").read_text()), result


def fold_recording(name, tmp_path, *args):
    result = convert(TESTDATA / "perf" / name, tmp_path / "true.folded", *PERF_SYMBOLS, *args)
    return parse_folded((tmp_path / "true.folded").read_text()), result


def shown(result):
    (output,) = result.report["outputs"]
    return output["event"], output["unit"], result.report["by_type"]


def sample(*frames, header="app 7 1.000000: 1 cycles:"):
    return f"{header} \n" + "".join(f"\t{0x1000 + n:16x} {frame}\n" for n, frame in enumerate(frames)) + "\n"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("fp.data", ()),
        ("fp.data", ("--header", "--ns", "-F", "+misc", *SIDE_EVENTS)),
        ("flat-period.data", ()),
        ("two-events.data", ()),
        ("group-leader.data", ()),
        ("tracepoints.data", ("-F", "+ip,+sym,+dso", *SIDE_EVENTS)),
        ("switch-events.data", SIDE_EVENTS),
        ("buildid-mmap-clock.data", ("--header", "-F", "+tod")),
    ],
)
def test_a_recording_and_its_text_give_the_same_folded_stacks(name, arguments, tmp_path):
    columns = [word for word in arguments if word.startswith("+")]
    others = [word for word in arguments if word not in ("-F", *columns)]
    text = printed(name, "--no-inline", "-F", ",".join(["+pid", *columns]), *others)
    if name == "two-events.data":  # A stray return address lies in a mapping of data, which only perf takes for code.
        text = re.sub(rb"\((//anon|/tmp/perf-\d+\.map)\)", b"([unknown])", text)
    stacks, result = fold(text, tmp_path)
    true_stacks, true_result = fold_recording(name, tmp_path)
    assert stacks == true_stacks and shown(result) == shown(true_result)
    for event in result.report["by_type"]:
        options = ("--event", event, "--weight", "period")
        assert fold(text, tmp_path, *options)[0] == fold_recording(name, tmp_path, *options)[0], event


def test_without_pids_only_the_roots_differ(tmp_path):
    stacks, result = fold(text_of(FP), tmp_path)
    assert without_roots(stacks) == without_roots(fold_recording("fp.data", tmp_path)[0]) and result.losses == {}
    assert {stack.partition(";")[0] for stack in stacks if stack.endswith("leaf_forked")} == {"work"}


@pytest.mark.parametrize(
    "columns",
    [
        "comm,pid,tid,time,period,event,ip,sym,symoff,dso",
        "tid,time,ip,sym,dso",
        "comm,time,event,ip,sym,dso",
        "comm,tid,period,event,ip,sym,dso",
        "comm,event,ip,sym,dso",
        "comm,tid,ip,sym,dso",
        "comm,period,ip,sym,dso",
        "comm,ip,sym,dso",
        "ip,sym,dso",
    ],
)
@pytest.mark.parametrize("stacks", [(), ("-G",)], ids=["stacks", "leaves"])
def test_any_columns(columns, stacks, tmp_path):
    text = printed("fp.data", "--no-inline", "-F", columns, *stacks)
    found, result = fold(text, tmp_path, "--weight", "count", "--strict")
    true = without_roots(folded_of(FP, "--weight", "count"))
    found = found if columns == "ip,sym,dso" else without_roots(found)
    assert found == (leaves(true) if stacks else true)
    assert ("perf-script.no_times" in result.losses) == ("time" not in columns)
    assert ("perf-script.no_period" in result.losses) == ("period" not in columns)
    if "comm" in columns:
        options = ("--weight", "count", "--thread", "alpha worker")
        assert sum(fold(text, tmp_path, *options)[0].values()) == sum(folded_of(FP, *options).values()) > 0


def test_a_line_that_ends_in_its_period_is_no_folded_stack():
    assert folded_of(TESTDATA / "faults/perf-script-periods.txt", "--weight", "period") == {"shop;[unknown]": 8_000_000}


def test_a_clock_without_times_or_periods_is_a_count(tmp_path):
    result = convert(
        "-", tmp_path / "out.json", "--strict", stdin=printed("fp.data", "-F", "comm,tid,event,ip,sym,dso")
    )
    (seen,) = oracles.speedscope(tmp_path / "out.json")
    assert sum(seen["self"].values()) == pytest.approx(result.report["events"])


def test_the_main_event_need_not_come_first(tmp_path):
    text = sample("a (/a)", header="app 7 1.0: 5 page-faults:") * 9000 + sample(
        "b (/a)", header="app 7 2.0: 3 cycles:u:"
    )
    stacks, result = fold(text, tmp_path)
    assert (stacks, shown(result)[0]) == ({"app;b": 1}, "cycles:u")
    cores = [
        sample("a (/a)", header=f"app 7 1.0: {n} cpu_{core}/cycles/:") for n, core in enumerate(["core", "atom"], 2)
    ]
    assert fold("".join(cores), tmp_path)[0] == {"app;a": 5}


def test_time_off_the_cpu_is_that_of_the_recording(tmp_path):
    text = printed("switch-events.data", "--ns", "--no-inline", "-F", "+pid", *SIDE_EVENTS)
    stacks = fold(text, tmp_path, "--weight", "off-cpu")[0]
    assert stacks and stacks == fold_recording("switch-events.data", tmp_path, "--weight", "off-cpu")[0]


def test_system_calls_and_fields_are_those_of_the_recording(tmp_path):
    (tmp_path / "in.txt").write_bytes(
        printed("tracepoints.data", "--ns", "--header", "-F", "+pid,+ip,+sym,+dso", *SIDE_EVENTS)
    )
    queries = (
        "select ts, dur, slice.name, tid from slice join thread_track t on t.id = track_id"
        " join (select utid, tid from thread) using (utid) order by 1, 3",
        "select key, display_value from args where key glob '*.child_pid' or key glob '*.filename' order by 1, 2",
    )
    answers = []
    for source in (tmp_path / "in.txt", TESTDATA / "perf/tracepoints.data"):
        convert(source, tmp_path / "out.pftrace", *PERF_SYMBOLS)
        answers.append(oracles.perfetto_queries(tmp_path / "out.pftrace", *queries))
    assert answers[0] == answers[1] and all(answers[0])


@pytest.mark.parametrize("outside", [0, 5000], ids=["host", "container"])
def test_switches_and_wakeups_of_a_whole_cpu(outside, tmp_path):
    def switch(ms, prev, state, to):
        a, b = (tid + outside if tid else 0 for tid in (prev, to))
        fields = f"prev_comm=t prev_pid={a} prev_prio=120 prev_state={state} ==> next_comm=t next_pid={b} next_prio=120"
        return sample(f"wait{prev} (/a)", header=f"t {prev:5} [000] 1.{ms:03}000: sched:sched_switch: {fields}")

    wakeup = f"t     8 [000] 1.003000: sched:sched_wakeup: comm=t pid={7 + outside} prio=120 target_cpu=000\n"
    text = switch(0, 0, "R", 7) + switch(1, 7, "S", 8) + wakeup + switch(5, 8, "D", 7) + switch(9, 7, "S", 0)
    result = convert("-", tmp_path / "out.pftrace", stdin=text.encode())
    query = "select state, dur from thread_state join thread using (utid) where tid = 7 and dur > 0 order by ts"
    states = [(row["state"], row["dur"] / 1e6) for row in oracles.perfetto_sql(tmp_path / "out.pftrace", query)]
    assert (states, result.losses) == ([("Running", 1), ("S", 2), ("R", 2), ("Running", 4)], {})


def test_names_with_brackets_spaces_and_offsets(tmp_path):
    frames = {
        "f(int)+0x1f (/a/b (deleted))": "f(int)",
        "std::function<void (int)>::operator() ([JIT app cache])": "std::function<void (int)>::operator()",
        "[unknown] (/opt/my app/libx.so+0x10)": "[libx.so]",
        "[unknown] (/tmp/perf-7.map)": "[anon]",
        "_Z4betav (/a)": "beta",
        "void [App] Shop::Buy(int32)[Optimized] (/tmp/perf-7.map)": "Shop.Buy(int32)",
        "[unknown] ([unknown])": "[unknown]",
    }
    text = sample(*frames, header="pool-1 1.5: [3] 21967 [001] 1.000000: 1 cycles:")
    assert fold(text, tmp_path)[0] == {";".join(["pool-1 1.5: [3]", *reversed(frames.values())]): 1}


def test_inlined_functions_and_source_lines(tmp_path):
    plain = "app 7 1.0: 1 cycles: \n\t 10 inner+0x1 (inlined)\n\t 10 outer+0x1 (/a)\n\t 20 main+0x2 (/a)\n\n"
    lines = (
        "app 7 1.0: 1 cycles: \n\t 10 inner\n  a.h:3 (inlined)\n\t 10 outer (/a)\n  a.c:9\n\t 20 main (/a)\n  a[20]\n\n"
    )
    assert fold(plain + lines, tmp_path, "--strict")[0] == {"app;main;outer;inner": 2}
    convert("-", tmp_path / "out.pprof", stdin=lines.encode())
    assert re.search(r"inner a\.h:3.*\n +outer a\.c:9", oracles.pprof(tmp_path / "out.pprof", "-raw"))


def test_other_columns_are_kept_as_text(tmp_path):
    text = printed("two-events.data", "-F", "+addr")
    assert fold(text, tmp_path)[0] == fold(printed("two-events.data"), tmp_path)[0]
    assert b"__TMC_END__" in run("-", "--to", "chrome-json", "-o", "-", stdin=text).stdout


def test_a_damaged_stack_is_skipped_whole_and_placed(tmp_path):
    good = sample("a (/a)", "main (/a)")
    text = good * 3000 + sample("a (/a)", "b (/a)", "main (/a)").replace("1001", "oops") + good
    stacks, result = fold(text, tmp_path, code=3)
    assert (stacks, result.losses) == ({"app;main;a": 3001}, {"perf-script.bad_line": 4})
    assert "line 12003 " in result.stderr and f"byte {text.index('oops') - 13}" in result.stderr


@pytest.mark.parametrize(
    ("missing", "count", "code", "loss"), [(1, 3, 0, "unclosed"), (2, 3, 0, "unclosed"), (6, 2, 3, "cut_short")]
)
def test_the_end_of_the_last_stack(missing, count, code, loss, tmp_path):
    stacks, result = fold((sample("a (/a)", "main (/a)") * 3)[:-missing], tmp_path, code=code)
    assert (stacks, result.losses) == ({"app;main;a": count}, {f"perf-script.{loss}": 1})


def test_losses_that_the_text_tells_of(tmp_path):
    text = "Warning:\nProcessed 565 samples and lost 12.74%!\n\n" + sample("a (/a)") * 3
    text += "app 7 2.000000: PERF_RECORD_LOST lost 72\napp 7 2.000000: PERF_RECORD_CGROUP cgroup: 1 /\n"
    text += "PERF_RECORD_FINISHED_ROUND\n"
    stacks, result = fold(text, tmp_path)
    ids = {"perf-script.perf_message": 2, "perf-script.recorder_lost": 72, "perf-script.side_record": 1}
    assert (stacks, result.losses) == ({"app;a": 3}, ids)


def test_records_may_span_blocks(tmp_path):
    deep = sample(*(f"f{n} (/a)" for n in range(12_000)))
    text = text_of(FP) * 3 + deep + text_of(FP)
    stacks = Counter({stack: 4 * n for stack, n in folded_of(FP).items()})
    assert fold(text.replace("\n", "\r\n"), tmp_path, "--event", "cpu-clock", "--strict")[0] == stacks
    assert [stack.count(";") for stack in fold(text, tmp_path, "--event", "cycles")[0]] == [12_000]


@pytest.mark.parametrize(
    "command", ["report --stdio", "report --stdio --header", pytest.param("trace", marks=needs_root)]
)
def test_other_output_of_perf_is_refused_by_name(command):
    text = run_perf(*command.split(), "-f", "-i", TESTDATA / "perf/tracepoints.data")
    assert f"`perf {command.split()[0]}`, which traceconv does not read" in run("info", "-", stdin=text, code=1).stderr


@pytest.mark.parametrize(
    "line", ["pool-1-77 [000] 1.000000: kfree: ptr ffff888012345678", "step 12 1.500000: 3 apples were eaten"]
)
def test_other_text_with_times_is_not_claimed(line):
    assert info("-", stdin=f"{line}\n".encode() * 9, code=(0, 1))["inputs"][0].get("format") != "perf-script"


def run_perf(*arguments):
    result = run_program("perf", *arguments, *(PERF_SYMBOLS if "report" in arguments else ()))
    return result.stdout or result.stderr.encode()


def packed(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(f"app.trace/{name}", data)
    return path


def test_perfcollect_has_its_text_read_and_its_maps_used(tmp_path):
    frames = ("[unknown] (/tmp/perf-7.map)", "[unknown] ([unknown])", "[unknown] (/app/Old.ni.dll)")
    recording = (TESTDATA / "perf/fp.data").read_bytes()
    members = {
        "perf.data": recording,
        "perf-jit.data": recording,
        "perf.data.txt": sample(*frames, header="app 7/9 1.0: 1 cycles:")
        + sample(*frames[:2], header="app 8/8 2.0: 1 cycles:"),
        "perf-7.map": "0x1000 1 void [App] Shop::Buy()[Optimized]\n1001 1 stub\n",
        "perfinfo-7.map": "ImageLoad;/app/Old.ni.dll;{AB-12};1000;\n",
        "Old.ni.{ab-12}.map": "2 1 void [Old] Old::Run()\n",
    }
    stacks = folded_of(packed(tmp_path / "app.trace.zip", members), "--strict")
    assert stacks == {"app;Old.Run();stub;Shop.Buy()": 1, "app;[unknown];Shop.Buy()": 1}
    without_text = packed(tmp_path / "empty.trace.zip", members | {"perf.data.txt": ""})
    assert info(without_text)["events"] == info(FP)["events"]


def test_perfcollect_has_its_lttng_trace_on_the_same_clock_and_threads(tmp_path):
    fields = "i32 _vpid; i32 _vtid; string _procname;"
    metadata = ctf_files.tsdl({"app:tick": "u32 n;"}, fields, domain="ust", tracer_name="lttng-ust")
    metadata = metadata.replace("clock {", "clock { offset_s = 1700000000;", 1)
    tick = struct.pack("<ii", 7, 9) + b"app\0" + bytes(4)
    members = {
        "perf.data.txt": sample("a (/a)", header="app 7/9 2.000000: 1000 cpu-clock:"),
        "lttngTrace/ust/metadata": metadata,
        "lttngTrace/ust/channel_0": ctf_files.packet([(10**9, 0, tick), (3 * 10**9, 0, tick)]),
    }
    result = convert(packed(tmp_path / "app.trace.zip", members), tmp_path / "out.nettrace", "--strict")
    assert result.report["by_type"] == {"app:tick": 2, "cpu-clock": 1}
    found = info(tmp_path / "app.trace.zip")
    assert found["end_ns"] - found["start_ns"] == 2 * 10**9
    assert [(thread["tid"], thread["events"]) for thread in found["threads"]] == [(9, 3)]
    damaged = packed(tmp_path / "bad.trace.zip", members | {"lttngTrace/ust/metadata": metadata[:-20]})
    assert convert(damaged, tmp_path / "out.folded", code=3).losses["perf-script.bad_lttng"] == 1


def test_real_lttng_events_join_real_samples(tmp_path):
    source = corpus("ctf/perfcollect.trace.zip")
    with zipfile.ZipFile(source) as archive:
        members = {name.partition("/")[2]: archive.read(name) for name in archive.namelist() if name[-1] != "/"}
    both = packed(tmp_path / "both.trace.zip", members | {"perf.data.txt": text_of(FP)})
    assert info(both)["by_type"] == info(source)["by_type"] | info(FP)["by_type"]
    assert folded_of(both) == folded_of(FP)


@pytest.mark.parametrize("path", corpus_files("perf-script"))
def test_public_files(path, tmp_path):
    figures, found = expected(path), info(path)
    assert {loss["severity"] for loss in found["losses"]} <= {"note"}
    assert found["by_type"] == {event: each["samples"] for event, each in figures["by_event"].items()}
    assert (found["start_ns"], found["end_ns"]) == (figures.get("first_ns", 0), figures.get("last_ns", 0))
    threads = [thread for thread in found["threads"] if thread["events"]]
    assert len({thread["tid"] for thread in threads}) == figures["threads"]
    assert {thread["name"] for thread in threads} <= set(figures["comms"])
    for event, each in figures["by_event"].items():
        options = ("--event", event, "--no-symbols", "--weight")
        stacks = folded_of(path, *options, "count")
        assert sum(stack.count(";") * n for stack, n in stacks.items()) == each["frames"]
        if "period" in each:
            assert sum(folded_of(path, *options, "period").values()) == each["period"]
        for name, count in each["top_leaves"]:
            assert count in {n for leaf, n in grouped_leaves(stacks).items() if is_spelling_of(leaf, name)}


def grouped_leaves(stacks):
    counts = Counter()
    for leaf, n in leaves(stacks).items():
        counts["[unknown]" if re.fullmatch(r"\[.*\]", leaf) else leaf] += n
    return counts


def is_spelling_of(leaf, printed_name):
    if method := re.search(r"\] (\S+)::(\w+\()", printed_name):
        return leaf.startswith(".".join(method.groups()))
    return leaf == demangled(printed_name).replace(";", ":")


def test_public_maps_of_an_old_runtime():
    names = list(leaves(folded_of(corpus("perf-script/perfview-symbols.trace.zip"))))
    assert len(names) == 4 and [name for name in names if name.startswith("[")] == ["[mscorlib.ni.dll]"]
    assert any(name.startswith("dynamicClass.IL_STUB_PInvoke(int32,") for name in names)
