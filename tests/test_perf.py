"""Real perf recordings: ours, the public ones, and some made on the spot. perf's own output is the reference."""

import gzip
import re
import shutil
from collections import Counter

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert, corpus, corpus_files, expected, info, parse_folded, run_program
from oracles import nettrace_events, nettrace_folded, nettrace_summary

OWN = TESTDATA / "perf"
RECORDINGS = [pytest.param(path, id=path.name) for path in sorted(OWN.glob("*.data"))]
PUBLIC = corpus_files("perf", keep=lambda path: "public" in path.parts)
OUR_MODULES = {"work", "work-nofp", "work-nopie", "libone.so", "libtwo.so", "jit"}


def folded(source, tmp_path, *options, **run_options):
    result = convert(source, tmp_path / "out.folded", *options, **run_options)
    return parse_folded((tmp_path / "out.folded").read_text()), result


def exit_code(path):
    return 3 if path.name.startswith("killed") else 0


def perf_script_stacks(path, *options):
    """For each sample, its (module, function) pairs from the root."""
    text = run_program("perf", "script", "-i", path, "-F", "ip,sym,dso", "--no-inline", *options).text
    frames = (re.findall(r"^\s*\w+ (.*) \((?:.*/)?(.*)\)$", block, re.MULTILINE) for block in text.split("\n\n"))
    return [[(module, name) for name, module in reversed(stack)] for stack in frames if stack]


def ours_only(stacks):
    """Counts (frames, count) pairs by their frames in the workload's binaries."""
    counts = Counter()
    for frames, count in stacks:
        counts[tuple(frame for frame in frames if frame[0] in OUR_MODULES and frame[1] not in ("?", "[unknown]"))] += (
            count
        )
    return counts


def trace_event_stacks(path):
    return [
        ([tuple(frame.split("!", 1)) for frame in stack.split(";")], n) for stack, n in nettrace_folded(path).items()
    ]


def record(tmp_path, *arguments):
    here = {"cwd": tmp_path, "env": {"HOME": tmp_path}}
    if run_program("perf", "record", "-N", "-o", "new.data", *arguments, code=range(256), **here).code != 0:
        pytest.skip("this user may not record that")
    return tmp_path / "new.data"


@pytest.fixture
def workload(tmp_path):
    for name in ("work", "work-nofp", "work-nopie", "libone.so", "libtwo.so"):
        shutil.copy(OWN / "symfs/srv/app/demo" / name, tmp_path)
        (tmp_path / name).chmod(0o755)


@pytest.mark.parametrize("path", RECORDINGS + PUBLIC)
def test_counts_are_perfs(path):
    figures = expected(path)
    report = info(path, code=exit_code(path))
    counts = {name: event["samples"] for name, event in figures["events"].items()}
    assert report["events"] == figures["samples"]
    if figures.get("names_stored", True):
        assert report["by_type"] == counts
    else:
        assert sorted(report["by_type"].values()) == sorted(counts.values())


@pytest.mark.parametrize("path", RECORDINGS + PUBLIC)
def test_periods_add_up_to_perfs(path, tmp_path):
    names = info(path, "--no-symbols", code=exit_code(path))["by_type"]
    # A switch has no weight.
    sums = {(e["samples"], e["period"]) for e in expected(path)["events"].values()}
    for name in [name for name in names if name != "sched:sched_switch"][:3]:
        options = ("--no-symbols", "--event", name, "--weight", "period")
        stacks, _ = folded(path, tmp_path, *options, code=exit_code(path))
        assert (names[name], sum(stacks.values())) in sums, name


def check_trace_event_counts(path, tmp_path):
    report = convert(path, tmp_path / "out.nettrace", "--allow-empty", code=exit_code(path)).report
    summary = nettrace_summary(tmp_path / "out.nettrace")
    derived = ("Universal.System/", "Universal.Events/cswitch", "Thread/SetName", "traceconv.Bookkeeping/")
    counts = [n for name, n in summary["by_event"].items() if not name.startswith(derived)]
    if any(name.startswith("user_events:") for name in report["by_type"]):  # Each EventHeader names its own event.
        assert sum(counts) == report["events"]
    else:
        assert sorted(counts) == sorted(report["by_type"].values())
    assert (summary["time_inversions"], summary["undecoded_fields"]) == (0, 0)
    figures = expected(path)
    assert summary["lost_events"] == figures.get("lost", figures.get("lost_samples", 0))


@pytest.mark.parametrize("name", ["lost.data", "group-leader.data", "switch-events.data", "overwrite.data"])
def test_trace_event_reads_the_same_counts(name, tmp_path):
    check_trace_event_counts(OWN / name, tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("path", RECORDINGS + PUBLIC)
def test_trace_event_reads_the_same_counts_from_every_file(path, tmp_path):
    check_trace_event_counts(path, tmp_path)


@pytest.mark.parametrize("path", [case for case in RECORDINGS if "stacks" in expected(case.values[0])])
def test_named_stacks_are_perfs(path, tmp_path):
    event = next(name for name in info(path, code=exit_code(path))["by_type"] if name.startswith("cpu-clock"))
    stacks, _ = folded(path, tmp_path, *PERF_SYMBOLS, "--event", event, "--weight", "count", code=exit_code(path))
    found = Counter()
    for stack, count in stacks.items():
        if re.search(r";(leaf_|jit )[^;]*$", stack):
            frames = ";".join(frame for frame in stack.split(";")[1:] if frame[0] != "[" and frame != "_start")
            # perf stops at 127 frames, and our unwinder does not.
            found[re.sub(r"(main;)?(recurse;){126,}", "recurse*126;", frames)] += count
    assert found == expected(path)["stacks"]


def test_trace_event_shows_perf_scripts_stacks(tmp_path):
    convert(OWN / "fp.data", tmp_path / "out.nettrace", *PERF_SYMBOLS)
    reference = ours_only((stack, 1) for stack in perf_script_stacks(OWN / "fp.data", *PERF_SYMBOLS))
    assert ours_only(trace_event_stacks(tmp_path / "out.nettrace")) == reference
    assert {"leaf_forked", "leaf_execed", "leaf_one", "leaf_two"} <= {stack[-1][1] for stack in reference if stack}


def test_trace_event_shows_perf_scripts_stacks_of_a_new_recording(workload, tmp_path):
    path = record(tmp_path, "-e", "cpu-clock:u", "-F", "999", "-g", "./work")
    convert(path, tmp_path / "out.nettrace")
    reference = perf_script_stacks(path)
    found = trace_event_stacks(tmp_path / "out.nettrace")
    assert ours_only(found) == ours_only((stack, 1) for stack in reference)
    assert sum(len(frames) * count for frames, count in found) == sum(map(len, reference))
    assert {"leaf_forked", "leaf_execed", "leaf_one", "leaf_two"} <= {stack[-1][1] for stack in reference}


@pytest.mark.parametrize("name", ["dwarf.data", "zstd-dwarf.data"])
def test_unwound_stacks_end_with_perfs(name, tmp_path):
    result = convert(OWN / name, tmp_path / "out.nettrace", *PERF_SYMBOLS)
    found = Counter()
    for stack, count in ours_only(trace_event_stacks(tmp_path / "out.nettrace")).items():
        found[stack[-127:]] += count
    reference = ours_only((stack, 1) for stack in perf_script_stacks(OWN / name, *PERF_SYMBOLS))
    del reference[()]
    assert (found & reference).total() >= 0.99 * reference.total() > 100
    # The C library is not under symfs.
    assert result.losses["perf.unwind_stopped"] == result.report["events"]


def test_stack_copies_do_not_reach_the_output(workload, tmp_path):
    secret = "a-value-that-only-the-stack-has"
    command = ("env", "-i", f"NAME={secret}", "./work-nofp", "child")
    (tmp_path / "run").write_text(" ".join(command))
    path = record(tmp_path, "-e", "cpu-clock:u", "-F", "499", "--call-graph", "dwarf,32768", "--", "sh", "run")
    assert secret.encode() in path.read_bytes()
    convert(path, tmp_path / "out.nettrace")
    output = (tmp_path / "out.nettrace").read_bytes()
    assert b"leaf_execed" in output
    assert secret.encode() not in output


def test_tracepoint_fields_have_perfs_values(tmp_path):
    path = OWN / "tracepoints.data"
    convert(path, tmp_path / "out.nettrace")
    events = nettrace_events(tmp_path / "out.nettrace")
    fields = dict(expected(path)["fields"])
    mmap_arguments = fields.pop("raw_syscalls:sys_enter.args of the 1 MiB mmap")
    assert mmap_arguments in [event["payload"]["args"] for event in events if event["name"] == "sys_enter"]
    for key, counts in fields.items():
        name, field = key.split(".")
        assert Counter(str(e["payload"][field]) for e in events if f"{e['provider']}:{e['name']}" == name) == counts


def test_further_sample_values_become_fields(tmp_path):
    convert(OWN / "two-events.data", tmp_path / "out.nettrace")
    found = [e["payload"]["addr"] for e in nettrace_events(tmp_path / "out.nettrace") if "page-faults" in e["name"]]
    lines = run_program("perf", "script", "-i", OWN / "two-events.data", "-F", "event,addr").text.splitlines()
    assert sorted(found) == sorted(int(line.split()[-1], 16) for line in lines if "page-faults" in line)


def test_time_off_the_cpu_has_the_blocking_stack(workload, tmp_path):
    path = record(tmp_path, "-e", "context-switches", "-c", "1", "-g", "--switch-events", "./work")
    convert(path, tmp_path / "out.nettrace")
    waits = nettrace_folded(tmp_path / "out.nettrace", "--event", "Universal.Events/cswitch", "--weight")
    # The workload naps twice for 20 ms.
    assert sum(time for stack, time in waits.items() if "nanosleep" in stack) >= 39_000_000


@pytest.mark.parametrize(
    "name", ["fp.data", "group-leader.data", "tracepoints.data", "zstd-dwarf.data", "threads.data", "overwrite.data"]
)
def test_bytes_do_not_depend_on_threads_or_budget(name, tmp_path):
    outputs = set()
    for options in (("--threads", 1), ("--threads", 2), ("--threads", 8), ("--memory", "32M")):
        convert(OWN / name, tmp_path / "out.nettrace", *PERF_SYMBOLS, *options)
        outputs.add((tmp_path / "out.nettrace").read_bytes())
    assert len(outputs) == 1


@pytest.mark.parametrize("name", ["fp.data", "pipe.data", "pipe-zstd.data"])
def test_standard_input_and_wrappers(name, tmp_path):
    reference, _ = folded(OWN / name, tmp_path, *PERF_SYMBOLS)
    for data in ((OWN / name).read_bytes(), gzip.compress((OWN / name).read_bytes())):
        assert folded("-", tmp_path, *PERF_SYMBOLS, stdin=data)[0] == reference


def test_big_endian_equals_little_endian(tmp_path):
    big, little = (folded(OWN / name, tmp_path, "--no-symbols")[0] for name in ("big-endian.data", "fp.data"))
    assert big == little


def test_a_folder_with_a_missing_file(tmp_path):
    folder = shutil.copytree(OWN / "threads.data", tmp_path / "threads.data")
    whole = info(folder / "data")["events"]
    assert whole == expected(OWN / "threads.data")["samples"]
    (folder / "data.0").unlink()
    assert 0 < info(folder, code=3)["events"] < whole
    (folder / "data.1").unlink()
    assert "give the whole folder" in convert(folder / "data", tmp_path / "out.folded", code=1).stderr


@pytest.mark.parametrize("name", ["fp.data", "pipe.data"])
def test_a_cut_file_keeps_every_whole_sample(name, tmp_path):
    data = (OWN / name).read_bytes()
    at = int.from_bytes(data[40:48], "little") if name == "fp.data" else 16
    samples = 0
    while at < 40_000:
        samples += data[at] == 9
        at += int.from_bytes(data[at + 6 : at + 8], "little")
    for extra in (3, 12):
        (tmp_path / "cut").write_bytes(data[: at + extra])
        _, result = folded(tmp_path / "cut", tmp_path, code=3)
        assert (result.report["events"], result.losses["perf.cut_short"]) == (samples, 1)


@pytest.mark.parametrize("part", ["features", "ids"])
def test_damaged_metadata_does_not_cost_the_samples(part, tmp_path):
    data = (OWN / "fp.data").read_bytes()
    attrs_end = int.from_bytes(data[24:32], "little") + int.from_bytes(data[32:40], "little")
    damaged = data[:-3000] if part == "features" else data[: attrs_end - 8] + b"\xff" * 8 + data[attrs_end:]
    (tmp_path / "cut").write_bytes(damaged)
    _, result = folded(tmp_path / "cut", tmp_path, code=3)
    assert result.report["events"] == expected(OWN / "fp.data")["samples"]
    assert "perf.bad_feature" in result.losses


@pytest.mark.parametrize(
    ("name", "loss", "count"),
    [
        ("own/lost.data", "perf.recorder_lost", 72),
        ("own/killed.data", "perf.unfinished", 1),
        ("own/tracepoints.data", "perf.no_switch_ins", 1),
        ("public/quipper/perf.data.lost_samples-4.4", "perf.samples_lost", 2),
        ("public/quipper/perf.data.branch-4.14", "perf.branch_history", 13),
        ("public/quipper/perf.data.intel_pt-4.14", "perf.aux_trace", 2),
        ("public/linux-perf-data/sleep.compressed2.pipe.data", "perf.stray_text", 1),
    ],
)
def test_losses(name, loss, count):
    path = OWN / name.removeprefix("own/") if name.startswith("own/") else corpus("perf/" + name)
    losses = info(path, code=exit_code(path))["losses"]
    assert [entry["count"] for entry in losses if entry["id"] == loss] == [count]


def test_branch_stacks_are_perfs_call_stacks(tmp_path):
    path = corpus("perf/public/perfparser/vector_static_gcc.perf.lbr.data")
    stacks, _ = folded(path, tmp_path, "--no-symbols", "--weight", "count")
    depths = Counter()
    for stack, count in stacks.items():
        depths[stack.count(";")] += count
    wanted = Counter(map(len, perf_script_stacks(path)))
    wanted.update({5: -1, 4: 1})  # The interrupt of one user sample arrived in the kernel, and perf prints that frame.
    assert depths == wanted


@pytest.mark.parametrize(
    ("name", "events", "function"),
    [
        ("perf_display_bitmaps.data", {"cpu-clock"}, "com.example.android.displayingbitmaps"),
        ("perf_with_jit_symbol.data", {"cpu-cycles"}, "MainActivity$1.run"),
        ("perf_with_trace_offcpu_v2.data", {"cpu-clock", "sched:sched_switch"}, "art::"),
    ],
)
def test_simpleperf_has_its_own_names(name, events, function, tmp_path):
    stacks, result = folded(corpus("perf/public/simpleperf/" + name), tmp_path)
    assert set(result.report["by_type"]) == events
    assert any(function in stack.partition(";")[2] for stack in stacks)
    assert result.report["frames"]["named"] > 0.6 * result.report["frames"]["total"]


def test_a_whole_machines_switches_give_time_off_the_cpu(tmp_path):
    # It was recorded inside a pid namespace, so samples and tracepoints number threads differently.
    path = corpus("perf/public/linuxtracepoints/perf.data")
    convert(path, tmp_path / "out.nettrace")
    events = nettrace_events(tmp_path / "out.nettrace")
    left, waits = {}, []
    for event in (event for event in events if event["name"] == "sched_switch"):
        left.setdefault(event["payload"]["prev_pid"], event["ticks"])
        entered = event["payload"]["next_pid"]
        if entered != 0 and entered in left:
            waits.append(event["ticks"] - left.pop(entered))
    assert waits
    shown, seen = [], set()
    for event in (event for event in events if event["name"] == "cswitch"):
        # A thread's first may have no wait behind it.
        if event["payload"]["Value"] != 0 or (event["pid"], event["tid"]) in seen:
            shown.append(event["payload"]["Value"])
        seen.add((event["pid"], event["tid"]))
    assert shown == waits


@pytest.mark.parametrize("stacks", ["-g", "--call-graph=dwarf"])
def test_a_switch_that_is_both_sampled_and_logged_is_one_switch(stacks, workload, tmp_path):
    path = record(tmp_path, "-e", "sched:sched_switch", stacks, "--switch-events", "./work")
    assert "perf.no_switch_ins" not in convert(path, tmp_path / "out.nettrace").losses
    waits = nettrace_folded(tmp_path / "out.nettrace", "--event", "Universal.Events/cswitch", "--weight")
    assert sum(time for stack, time in waits.items() if "nanosleep" in stack) >= 39_000_000
    # A switch that is stated twice would be a gap. An exec is one too, and so is the edge of a segment.
    result = convert(path, tmp_path / "out.pftrace")
    assert result.losses.get("perfetto.switch_gap", 0) <= 2 + result.report["events"] // 20


@pytest.mark.parametrize("name", ["armv7-3.4", "i686-3.4", "forkexit-3.8", "remmap-3.2", "piped.target-3.8"])
def test_samples_of_old_recordings_are_in_the_modules_that_perf_finds(name, tmp_path):
    def module(path):
        return (
            re.sub(r"perf-\d+\.map", "anon", path.rpartition("/")[2].strip("[]")).removesuffix(".ko").replace("-", "_")
        )

    path = corpus("perf/public/quipper/perf.data." + name)
    text = run_program("perf", "script", "-i", path, "-F", "event,ip,dso", "-G", "--symfs", tmp_path).text
    found = Counter()
    for stack, count in folded(path, tmp_path, "--no-symbols", "--event", "cycles", "--weight", "count")[0].items():
        found[module(stack.rpartition(";")[2])] += count
    assert found == Counter(map(module, re.findall(r"^ *cycles: .* \((.*)\)$", text, re.MULTILINE)))
