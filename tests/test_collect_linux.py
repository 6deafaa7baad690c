"""Reads a file of `dotnet-trace collect-linux`, and compares with PerfView's views of it."""

import gzip
import re
from collections import Counter

import pytest

from harness import TESTDATA, convert, run
from oracles import nettrace_events, perfetto_sql, perfview_cpu, perfview_thread_time, pprof_raw, pprof_top

MAIN_THREAD = 20539


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("collect-linux") / "in.nettrace"
    path.write_bytes(gzip.decompress((TESTDATA / "nettrace/recorded-collect-linux.nettrace.gz").read_bytes()))
    return path


@pytest.fixture(scope="module")
def out(source):
    outputs = {kind: source.with_name(f"out.{kind}") for kind in ("pprof", "pftrace", "nettrace")}
    run(source, "--no-symbols", *(word for path in outputs.values() for word in ("-o", path)))
    return outputs


def leaf_modules(stacks):
    modules = Counter()
    for stack, metric in stacks.items():
        modules[stack.rpartition(";")[2].partition("!")[0].lower()] += metric
    return modules


def test_cpu_samples_are_time(source, out):
    assert "cpu/nanoseconds[dflt]" in pprof_raw(out["pprof"]).text
    total_ns = sum(flat for flat, _ in pprof_top(out["pprof"], "-unit=ns").values())
    assert total_ns == sum(perfview_cpu(source).values()) * 1e6 == 1079e6


def test_methods_have_one_name_and_their_assembly_as_module(source, out):
    theirs, ours = leaf_modules(perfview_cpu(source)), leaf_modules(perfview_cpu(out["nettrace"]))
    assemblies = [name for name in theirs if name.startswith("system.") or name == "app"]
    assert len(assemblies) >= 4
    assert {name: ours[name] for name in assemblies} == {name: theirs[name] for name in assemblies}
    in_app = pprof_top(out["pprof"], "-show=/app.dll")
    assert "Program.<Main>$(class System.String[])" in in_app
    assert not [name for name in pprof_top(out["pprof"]) if re.search(r"\[(Quick|Optimized|Instrumented)", name)]


def test_switches_and_wakeups_are_the_schedulers(source, out):
    switches = [event for event in nettrace_events(source) if event["name"] == "sched_switch"]
    query = """select tid, name, count(*) as runs, sum(dur) as ns from sched join thread using (utid)
        where tid != 0 and dur >= 0 group by tid"""
    threads = {row["tid"]: row for row in perfetto_sql(out["pftrace"], query)}
    assert threads[20546]["name"] == ".NET Tiered Com"
    for tid, count in Counter(event["tid"] for event in switches).items():
        assert threads[tid]["runs"] in (count - 1, count)  # The first run may have no start.
    for tid, samples in ((MAIN_THREAD, 670), (20546, 394)):
        assert threads[tid]["ns"] == pytest.approx(samples * 1e6, rel=0.1)
    woken = "select count(*) as n from thread_state where state = 'R' and waker_utid is not null"
    assert perfetto_sql(out["pftrace"], woken)[0]["n"] > 0


def test_time_on_and_off_the_cpu_adds_up_to_the_threads_life(source, out):
    ticks = [event["ticks"] for event in nettrace_events(source) if event["tid"] == MAIN_THREAD]
    life_ns = max(ticks) - min(ticks)
    focus = ("-unit=ns", f"-tagfocus=tid={MAIN_THREAD}")
    on, off = (
        sum(flat for flat, _ in pprof_top(out["pprof"], f"-sample_index={column}", *focus).values())
        for column in ("cpu", "off_cpu")
    )
    assert on + off == pytest.approx(life_ns, rel=0.02)
    stacks = perfview_thread_time(out["nettrace"])
    blocked = sum(ms for stack, ms in stacks.items() if f"Thread ({MAIN_THREAD})" in stack and "BLOCKED_TIME" in stack)
    assert blocked * 1e6 == pytest.approx(off, rel=0.1)


def test_tracepoints_have_the_kernels_fields(out):
    payloads = {event["name"]: event["payload"] for event in reversed(nettrace_events(out["nettrace"]))}
    assert {"prev_comm": "dotnet", "next_comm": "rm", "next_pid": 20204}.items() <= payloads["sched_switch"].items()
    assert {"comm": "rm", "pid": 20204, "target_cpu": 1}.items() <= payloads["sched_wakeup"].items()
    assert {"uaddr": 0x556C2AEA52D0, "op": 0x89}.items() <= payloads["sys_enter_futex"].items()


def test_pe_metadata_reaches_nettrace_also_through_the_ir(source, out, tmp_path):
    def pe_metadata(path):
        texts = (event["payload"].get("SymbolMetadata", "") for event in nettrace_events(path))
        return {text for text in texts if '"PE"' in text}

    convert(source, tmp_path / "out.tcir", "--no-symbols")
    convert(tmp_path / "out.tcir", tmp_path / "out.nettrace")
    kept = pe_metadata(out["nettrace"])
    assert kept == pe_metadata(tmp_path / "out.nettrace") <= pe_metadata(source)
    assert any("System.Private.CoreLib.ni.r2rmap" in text for text in kept)
