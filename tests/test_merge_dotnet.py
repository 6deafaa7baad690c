"""Merges perf's recording of a .NET program with the runtime's own trace of the same run."""

import re
import struct
from collections import Counter
from types import SimpleNamespace

import pytest

from dotnet_workload import build_workload, event_pipe
from harness import convert, parse_folded, run, run_program
from oracles import nettrace_events, nettrace_folded, perfetto_sql, perfview_cpu, pprof_top, speedscope

SAMPLER = "Microsoft-DotNETCore-SampleProfiler"
PERIOD_NS = 250_000


def number(value):
    return int(value, 0) if isinstance(value, str) else value


def record(program, name, **environment):
    """Also gives perf's number of samples, and the samples under each method that TraceEvent finds in the rundown."""
    data, trace = program.with_name(f"{name}.data"), program.with_name(f"{name}.nettrace")
    environment |= event_pipe(trace, [f"{SAMPLER}:0:5"])
    environment["DOTNET_TieredCompilation"] = 0  # Precompiled code is then never replaced.
    command = ("record", "-N", "-k", "mono", "-e", "cpu-clock:u", "-c", PERIOD_NS, "-g", "-o", data, "dotnet", program)
    if run_program("perf", *command, "library", code=range(256), env=environment).code != 0:
        pytest.skip("this user may not record that")
    methods = [
        (number(m["MethodStartAddress"]), m["MethodSize"], f"{m['MethodNamespace']}.{m['MethodName']}")
        for m in (event["payload"] for event in nettrace_events(trace) if event["name"] == "Method/DCStopVerbose")
    ]
    samples = run_program("perf", "script", "-i", data, "-F", "tid,ip,dso", "-G").text.splitlines()
    leaves, in_files = Counter(), 0
    for (address, file), count in Counter(tuple(line.split()[1:3]) for line in samples).items():
        for start, size, method in methods:
            if 0 <= int(address, 16) - start < size:
                leaves[method] += count
                in_files += count * file.endswith(".dll)")
    assert in_files > 0, "no sample is in precompiled code"
    return SimpleNamespace(data=data, trace=trace, total=len(samples), leaves=leaves)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_workload(tmp_path_factory.mktemp("workload"))


@pytest.fixture(scope="module")
def both(program):
    return record(program, "both")


def folded(*arguments):
    return parse_folded(run(*arguments, "-o", "-", "--to", "folded").text)


def check_profile(stacks, recorded):
    leaves = Counter()
    for stack, count in stacks.items():
        leaves[stack.rpartition(";")[2].partition("(")[0]] += count
    assert leaves.total() == recorded.total
    assert {name: leaves[name] for name in recorded.leaves} == recorded.leaves


@pytest.mark.parametrize("order", [1, -1], ids=["perf first", "runtime first"])
def test_perfs_samples_count_once_and_the_rundown_names_them(both, order, tmp_path):
    outputs = {kind: tmp_path / f"out.{kind}" for kind in ("folded", "pprof", "pftrace", "nettrace", "tcir", "json")}
    run(*[both.data, both.trace][::order], *(word for path in outputs.values() for word in ("-o", path)))
    check_profile(parse_folded(outputs["folded"].read_text()), both)
    check_profile(folded(outputs["nettrace"]), both)
    check_profile(folded(outputs["tcir"]), both)

    spin_ns = both.leaves["Workload.Spin"] * PERIOD_NS
    top = pprof_top(outputs["pprof"], "-unit=ns")
    assert sum(flat for flat, _ in top.values()) == both.total * PERIOD_NS
    assert [flat for name, (flat, _) in top.items() if re.search(r"Workload\W+Spin", name)] == [spin_ns]
    assert perfetto_sql(outputs["pftrace"], "select count(*) as n from perf_sample") == [{"n": both.total}]
    assert speedscope(outputs["json"])[0]["self"]["Workload.Spin(int32)"] * 1000 == pytest.approx(spin_ns, rel=0.1)
    stacks = perfview_cpu(outputs["nettrace"])
    assert sum(stacks.values()) == pytest.approx(both.total * PERIOD_NS / 1e6, abs=10)
    in_spin = sum(ms for stack, ms in stacks.items() if stack.endswith(";workload!Workload.Spin(int32)"))
    assert in_spin == pytest.approx(spin_ns / 1e6, rel=0.05)


def test_the_runtimes_samples_are_kept_and_can_be_chosen(both, tmp_path):
    theirs = sum(nettrace_folded(both.trace).values())
    assert convert([both.data, both.trace], tmp_path / "out.nettrace").losses["merge.sampled_twice"] == theirs
    assert sum(nettrace_folded(tmp_path / "out.nettrace", "--event", f"{SAMPLER}/Thread/Sample").values()) == theirs
    assert sum(folded(both.data, both.trace, "--event", "Thread/Sample").values()) == theirs


def test_the_process_is_known_by_its_code_if_pids_or_clocks_differ(both, tmp_path):
    check_profile(folded(both.data, both.trace, "--offset", "1=100s"), both)
    # The header's pid follows the date, two tick counts and the pointer size. In a container it is 1.
    data = bytearray(both.trace.read_bytes())
    struct.pack_into("<i", data, data.index(b"Trace\x06") + 6 + 36, 1)
    (tmp_path / "container.nettrace").write_bytes(data)
    check_profile(folded(both.data, tmp_path / "container.nettrace"), both)


def test_another_run_gives_no_names_but_a_perf_map_gives_the_same(both, program):
    other = record(program, "mapped", DOTNET_PerfMapEnabled=3, DOTNET_PerfMapJitDumpPath=program.parent)
    assert not any("Spin" in stack for stack in folded(both.data, other.trace, "--event", "cpu-clock"))
    stacks = folded(other.data, other.trace)
    check_profile(stacks, other)
    assert {name for stack in stacks for name in re.findall(r"[^;]*Workload\W+Spin[^;]*", stack)} == {
        "Workload.Spin(int32)"
    }
