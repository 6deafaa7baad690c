"""What TraceEvent, the library behind PerfView, gets from the NetTrace that we write."""

import json
from collections import Counter, defaultdict

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert, corpus_files, expected, info, parse_folded, run
from oracles import nettrace_events, nettrace_folded, nettrace_summary

PERF = TESTDATA / "perf"
CPU = "Universal.Events/cpu"


def from_perf(tmp_path, name, *options):
    output = tmp_path / "out.nettrace"
    convert(PERF / name, output, *PERF_SYMBOLS, *options)
    return output


def from_json(tmp_path, events):
    source = tmp_path / "in.json"
    source.write_text(json.dumps([{"pid": 7, "tid": 8, "ts": 1} | event for event in events]))
    output = tmp_path / "out.nettrace"
    return output, convert(source, output)


def folded(source, *options):
    return parse_folded(run(source, "-o", "-", "--to", "folded", *options).text)


def functions_only(stacks, skip=0):
    """Without modules, and with "?" for each unnamed frame, so that our stacks and TraceEvent's compare."""
    result = Counter()
    for stack, count in stacks.items():
        frames = [frame.rpartition("!")[2] for frame in stack.split(";")[skip:]]
        result[";".join("?" if frame.startswith("[") else frame for frame in frames)] += count
    return result


def records(path):
    return [event for event in nettrace_events(path) if not event["provider"].startswith(("Universal", "Thread"))]


@pytest.mark.parametrize("name", ["fp.data", "jitdump.data"])
def test_stacks_resolve_through_fork_exec_and_reused_addresses(tmp_path, name):
    shown = nettrace_folded(from_perf(tmp_path, name))
    assert functions_only(shown) == functions_only(folded(PERF / name, *PERF_SYMBOLS), skip=1)
    leaves = Counter()
    for stack, count in shown.items():
        leaves[stack.rpartition("!")[2]] += count
    wanted = expected(PERF / name)["top_leaves"]["cpu-clock"]
    assert {leaf: leaves[leaf] for leaf in wanted} == wanted


@pytest.mark.full
def test_the_oldest_traceevent_that_we_promise_shows_the_same(tmp_path, monkeypatch):
    output = from_perf(tmp_path, "switch-events.data")
    views = [(), ("--event", "Universal.Events/cswitch", "--weight")]
    wanted = [nettrace_folded(output, *options) for options in views]
    monkeypatch.setenv("TRACEEVENT_VERSION", "3.1.21")
    assert all(wanted)
    assert [nettrace_folded(output, *options) for options in views] == wanted


def test_processes_threads_and_lost_events_are_shown(tmp_path):
    summary = nettrace_summary(from_perf(tmp_path, "lost.data"))
    assert summary["by_event"][CPU] == expected(PERF / "lost.data")["samples"]
    assert (summary["lost_events"], summary["time_inversions"]) == (72, 0)
    assert {"work", "work-nopie"} <= {process["name"] for process in summary["processes"]}
    assert "alpha worker" in {thread["name"] for process in summary["processes"] for thread in process["thread_names"]}


def test_weight_period_gives_perfs_total(tmp_path):
    shown = nettrace_folded(from_perf(tmp_path, "two-events.data", "--weight", "period"), "--weight")
    events = expected(PERF / "two-events.data")["events"]
    assert sum(shown.values()) == next(event["period"] for name, event in events.items() if "cpu-clock" in name)


def test_tracepoints_have_their_fields(tmp_path):
    values = defaultdict(Counter)
    for event in records(from_perf(tmp_path, "tracepoints.data")):
        for field, value in event["payload"].items():
            values[f"{event['provider']}:{event['name']}", field][str(value)] += 1
    wanted = expected(PERF / "tracepoints.data")["fields"]
    mmap = wanted["raw_syscalls:sys_enter.args of the 1 MiB mmap"]
    assert str(mmap) in values["raw_syscalls:sys_enter", "args"]
    wanted = {key: counts for key, counts in wanted.items() if counts is not mmap}
    assert {key: dict(values[tuple(key.rsplit(".", 1))]) for key in wanted} == wanted


def test_switches_give_time_off_the_cpu(tmp_path):
    shown = nettrace_folded(
        from_perf(tmp_path, "switch-events.data"), "--event", "Universal.Events/cswitch", "--weight"
    )
    assert sum(shown.values()) == sum(folded(PERF / "switch-events.data", "--weight", "off-cpu").values()) > 0


def test_profiles_weigh_their_values_and_keep_inlined_functions(tmp_path):
    source = TESTDATA / "pprof/rec-go-cpu.pb.gz"
    convert(source, tmp_path / "out.nettrace")
    assert functions_only(nettrace_folded(tmp_path / "out.nettrace", "--weight")) == functions_only(folded(source))


SLICES = [
    {"ph": "X", "name": "outer", "cat": "app", "ts": 10, "dur": 100, "args": {"n": -5, "file": {"path": "é.c"}}},
    {"ph": "B", "name": "inner", "cat": "app", "ts": 20},
    {"ph": "i", "name": "restart", "ts": 25, "args": {"list": [1, "a"], "on": True, "ratio": 0.5}},
    {"ph": "E", "ts": 50},
    {"ph": "b", "name": "load", "cat": "net", "id": 1, "ts": 60},
    {"ph": "C", "name": "heap", "ts": 65, "tid": 7, "args": {"used": 12}},
    {"ph": "e", "name": "load", "cat": "net", "id": 1, "ts": 200, "tid": 9},
]


def test_slices_are_activities_and_args_are_fields(tmp_path):
    events = {event["name"]: event for event in records(from_json(tmp_path, SLICES)[0])}
    assert [(name, event["ticks"] // 1000) for name, event in events.items()] == [
        *(("outer/Start", 10), ("inner/Start", 20), ("restart", 25), ("inner/Stop", 50)),
        *(("load/Start", 60), ("heap used", 65), ("outer/Stop", 110), ("load/Stop", 200)),
    ]
    ids = {name: events[f"{name}/Start"]["activity_id"] for name in ("outer", "inner", "load")}
    assert ids == {name: events[f"{name}/Stop"]["activity_id"] for name in ids}
    assert len(set(ids.values())) == 3
    assert events["inner/Start"]["related_activity_id"] == ids["outer"]
    assert events["inner/Stop"]["provider"] == "app"
    assert events["outer/Start"]["payload"] == {"DurationNs": 100_000, "n": -5, "file": {"path": "é.c"}}
    assert events["restart"]["payload"] == {"list": '[1,"a"]', "on": True, "ratio": 0.5}
    assert events["heap used"]["payload"] == {"Value": 12}


def test_self_time_of_slices_is_the_cpu_view(tmp_path):
    shown = nettrace_folded(from_json(tmp_path, SLICES)[0], "--weight")
    assert functions_only(shown) == {"outer": 70_000, "outer;inner": 30_000}


def test_slices_come_back_from_our_own_file(tmp_path):
    def timeline(source):
        events = json.loads(run(source, "-o", "-", "--to", "json").stdout)["traceEvents"]
        keys = ("ph", "name", "cat", "ts", "dur", "pid", "tid")
        return [[event.get(key) for key in keys] for event in events if event["ph"] != "M"]

    output, _ = from_json(tmp_path, SLICES)
    assert timeline(output) == timeline(tmp_path / "in.json")


def test_values_beyond_the_formats_limits_are_shortened_aloud(tmp_path):
    args = {"long": "x" * 70_000, "nul": "a\0b", "after": 7}
    output, result = from_json(tmp_path, [{"ph": "i", "name": "big", "ts": -3, "tid": 2**40, "args": args}])
    (event,) = records(output)
    assert event["payload"] == {"long": "x" * 32_000, "nul": "a\ufffdb", "after": 7}
    assert result.losses == {"nettrace.long_payload": 1, "nettrace.nul_in_text": 1, "nettrace.renumbered": 1}
    assert info(output)["start_ns"] == -3000


@pytest.mark.full
def test_names_and_keys_that_are_data_fall_back_to_fields(tmp_path):
    count = 40_000
    output, result = from_json(tmp_path, [{"ph": "i", "name": f"n{i}", "args": {f"k{i}": i}} for i in range(count)])
    events = records(output)
    assert len(events) == count
    assert (events[0]["name"], events[0]["payload"]) == ("n0", {"k0": 0})
    assert events[-1]["payload"] == {"Name": "n39999", "Args": '{"k39999":39999}'}
    assert result.losses["nettrace.generic_layout"] == sum("Name" in event["payload"] for event in events)


@pytest.mark.parametrize("name", ["fp.data", "jitdump.data", "node.data", "two-events.data", "tracepoints.data"])
@pytest.mark.parametrize("options", [(), ("--weight", "period"), ("--inlines",)], ids=" ".join)
def test_perf_to_nettrace_to_folded_equals_perf_to_folded(tmp_path, name, options):
    assert folded(from_perf(tmp_path, name, *options), *options) == folded(PERF / name, *PERF_SYMBOLS, *options)


def test_bytes_do_not_depend_on_threads_budget_or_a_pipe(tmp_path):
    source = TESTDATA / "nettrace/recorded-activities.nettrace"
    for arguments in [(source,), (PERF / "tracepoints.data", *PERF_SYMBOLS), (PERF / "fp.data", *PERF_SYMBOLS)]:
        run(*arguments, "-o", tmp_path / "out.nettrace", "--threads", "1")
        piped = run(*arguments, "-o", "-", "--to", "nettrace", "--threads", "8", "--memory", "32M")
        assert piped.stdout == (tmp_path / "out.nettrace").read_bytes()


@pytest.mark.full
@pytest.mark.parametrize("source", corpus_files("perf") + corpus_files("chrome-json"))
def test_traceevent_reads_all_that_we_write(tmp_path, source):
    output = tmp_path / "out.nettrace"
    if convert(source, output, code=(0, 1, 3)).code == 1:
        pytest.skip("there is nothing to convert")
    summary = nettrace_summary(output)
    assert (summary["events"], summary["time_inversions"]) == (info(output)["events"], 0)
