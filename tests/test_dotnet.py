""".NET under perf: every method has one name and its assembly, whether it was precompiled or compiled at any tier."""

import os
import re
import shutil
import struct
from collections import Counter

import pytest

import perf_files
from harness import ROOT, TESTDATA, TRACECONV, convert, corpus, needs_root, run_program
from made_recordings import BASE, PID, Recording, loss_names, stacks_of
from oracles import perfview_cpu, pprof_top

SHOP = TESTDATA / "dotnet"
JIT_CODE = 0x5000_0000
MAIN, SUM, FILL = "Shop.Program.Main()", "Shop.Program.Sum(int32)", "Shop.Program.Fill(unsigned int8[])"
OPEN = (
    "Shop.Box`1+Lid[System.__Canon].Open(!0,class System.Collections.Generic.List`1<class System.String>,"
    "value class Shop.Price&,unsigned int8[])"
)
NEXT_BYTES = "System.Random+CompatSeedImpl.NextBytes(unsigned int8[])"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    if run_program("perf", "record", "-o", "probe", "true", code=(0, 1, 255), cwd=folder, env={"HOME": folder}).code:
        pytest.skip("this user may not record")
    shutil.copy(SHOP / "Shop.cs", folder)
    properties = "<OutputType>Exe</OutputType><TargetFramework>net10.0</TargetFramework><UseAppHost>false</UseAppHost>"
    project = f'<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>{properties}</PropertyGroup></Project>'
    (folder / "Shop.csproj").write_text(project)
    options = ["-c", "Release", "-o", "out", "--source", folder, "--disable-build-servers"]
    run_program("dotnet", "build", *options, cwd=folder, env={"DOTNET_CLI_TELEMETRY_OPTOUT": 1})
    return folder / "out"


def run_recipe(number, program, folder, edit=lambda script: script):
    section = (ROOT / "docs/recipes.md").read_text().partition("\n## .NET\n")[2].partition("\n## ")[0]
    scripts = re.findall(r"^```sh\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
    assert len(scripts) == 2, "each block of the section needs a test"
    shutil.copytree(program, folder, dirs_exist_ok=True)
    env = {"PATH": f"{TRACECONV.parent}:{os.environ['PATH']}", "HOME": folder}
    run_program("bash", "-euo", "pipefail", "-c", edit(scripts[number]), cwd=folder, env=env)


def inclusive(stacks):
    totals = Counter()
    for stack, metric in stacks.items():
        totals.update(dict.fromkeys(stack.split(";"), metric))
    return totals


def samples_in(folder, listed):
    """How many samples perf ends in the ranges that the jitdump gives a method, and at which tiers."""
    dump, at, ranges = next(folder.glob("jit-*.dump")).read_bytes(), 40, []
    while at < len(dump):
        size, start, length = struct.unpack_from("<4xI24xQQ", dump, at)
        name = dump[at + 56 : dump.index(0, at + 56)].decode()
        if listed in name:
            ranges.append((range(start, start + length), name.rpartition("[")[2].rstrip("]")))
        at += size
    addresses = run_program("perf", "script", "-G", "-F", "ip", "-i", folder / "shop.data").text.split()
    return Counter(tier for address in addresses for code, tier in ranges if int(address, 16) in code)


@pytest.mark.parametrize("stacks", ["-g", "--call-graph dwarf -F 1000"])
@needs_root
def test_the_recipe_for_perf(stacks, program, tmp_path):
    run_recipe(0, program, tmp_path, lambda script: script.replace(" -g ", f" {stacks} "))
    compiled = samples_in(tmp_path, "Shop.Program::Sum(")
    precompiled = samples_in(tmp_path, "CompatSeedImpl::NextBytes(uint8[])")
    assert compiled.total() > 20 and "PreJIT" not in compiled
    assert precompiled.keys() == {"PreJIT"}

    top = pprof_top(tmp_path / "shop.pprof", "-sample_index=0")
    assert (top[SUM][0], top[NEXT_BYTES][0]) == (compiled.total(), precompiled.total())
    tiers = samples_in(tmp_path, "CompatPrng::InternalSample(")
    assert top["System.Random+CompatPrng.InternalSample()"][0] == tiers.total()
    assert top[MAIN][1] >= 0.95 * (top[SUM][1] + top[NEXT_BYTES][1])

    cpu = perfview_cpu(tmp_path / "shop.nettrace")
    totals = inclusive(cpu)
    assert [name for name in totals if "Program.Sum" in name or "Program::" in name] == [f"shop!{SUM}"]
    for method, callers in [(f"shop!{SUM}", [MAIN]), (f"system.private.corelib!{NEXT_BYTES}", [MAIN, OPEN])]:
        assert totals[method] > 0.02 * sum(cpu.values())
        path = ";".join(f"shop!{caller}" for caller in callers)
        assert sum(metric for stack, metric in cpu.items() if path in stack and method in stack) > 0.9 * totals[method]

    result = convert(tmp_path / "shop.data", tmp_path / "again.folded")
    assert not result.losses.keys() & {"symbols.damaged_file", "symbols.jitdump_damaged", "symbols.jitdump_broken_off"}
    assert "a binary is missing or does not match" not in loss_names(result, "perf.unwind_stopped")


def test_the_recipe_for_the_runtimes_own_trace_gives_the_same_names(program, tmp_path):
    run_recipe(1, program, tmp_path)
    assert {MAIN, OPEN, SUM, FILL} <= pprof_top(tmp_path / "runtime.pprof").keys()


def test_the_synthetic_recording_of_precompiled_code(tmp_path):
    recording = shutil.copy(corpus("faults/precompiled-dotnet.data"), tmp_path)
    stacks, _ = stacks_of(recording, "--symfs", corpus("faults/symfs"), "--strict")
    assert stacks["Program.Main();Shop.Text.Parser.Scan(class System.String)"] == 6


def shop_recording(folder, **options):
    """The precompiled Shop.dll, mapped as the runtime does. Gives the recording, and the address of each method."""
    shutil.copy(SHOP / "Shop.dll", folder)
    rows = re.findall(r"^(\w+) .*::(\w+)\(", (SHOP / "Shop.ni.r2rmap").read_text(), re.MULTILINE)
    recording = Recording(**options).map(folder / "Shop.dll", BASE + 0x10000, 0x1000)
    recording.map("/memfd:doublemapper (deleted)", JIT_CODE, 0x10000)
    return recording, {name: BASE + int(address, 16) for address, name in rows}


def test_an_r2rmap_names_precompiled_methods_and_tiers_add_up(tmp_path):
    recording, at = shop_recording(tmp_path)
    shutil.copy(SHOP / "Shop.ni.r2rmap", tmp_path)
    (tmp_path / f"perf-{PID}.map").write_text(
        f"{JIT_CODE:x} 10 int64 [Shop] Shop.Program::Sum(int32)[QuickJitted]\n"
        f"{JIT_CODE + 16:x} 10 int64 [Shop] Shop.Program::Sum(int32)[OptimizedTier1]\n"
        f"{JIT_CODE + 32:x} 10 int64 [Shop] Shop.Box`1+Lid[System.__Canon]::Open(!0,class [System.Collections]"
        "System.Collections.Generic.List`1<string>,valuetype Shop.Price&,uint8[])[OptimizedTier1]\n"
    )
    recording.sample(at["Sum"], at["Sum"] + 0x23, at["Sum"] + 0x24, at["Fill"], at["Open"])
    source = recording.sample(JIT_CODE, JIT_CODE + 16, JIT_CODE + 32).save(tmp_path / "in.data")
    assert stacks_of(source, "--strict")[0] == {SUM: 4, "[Shop.dll]": 1, FILL: 1, OPEN: 2}
    convert(source, tmp_path / "out.nettrace", "--weight", "count")
    totals = inclusive(perfview_cpu(tmp_path / "out.nettrace"))
    assert (totals[f"shop!{SUM}"], totals[f"shop!{OPEN}"]) == (4, 2)


def test_an_overload_does_not_take_the_name_of_another(tmp_path):
    recording, at = shop_recording(tmp_path)
    shutil.copy(SHOP / "Shop.ni.r2rmap", tmp_path)
    (tmp_path / f"perf-{PID}.map").write_text(f"{JIT_CODE:x} 10 int64 [Shop] Shop.Program::Sum(uint32)[Optimized]\n")
    stacks, _ = stacks_of(recording.sample(at["Sum"], JIT_CODE).save(tmp_path / "in.data"))
    assert stacks == {SUM: 1, "Shop.Program.Sum(unsigned int32)": 1}


def test_the_r2rmap_of_another_build_is_refused(tmp_path):
    recording, at = shop_recording(tmp_path)
    other = tmp_path / "Shop.ni.r2rmap"
    other.write_text(re.sub(r"(?<=FFFFFFFF 00 )\w+", "AB" * 16, (SHOP / other.name).read_text()))
    stacks, result = stacks_of(recording.sample(at["Sum"]).save(tmp_path / "in.data"))
    assert stacks == {"[Shop.dll]": 1}
    assert loss_names(result, "symbols.mismatch") == {f"{other}: its signature is not that of {tmp_path}/Shop.dll": 1}


@pytest.mark.parametrize("size", [0, 70, 140, 300, 420])
def test_an_assembly_that_is_cut_short_lends_no_names(size, tmp_path):
    recording, at = shop_recording(tmp_path)
    shutil.copy(SHOP / "Shop.ni.r2rmap", tmp_path)
    os.truncate(tmp_path / "Shop.dll", size)
    stacks, result = stacks_of(recording.sample(at["Sum"]).save(tmp_path / "in.data"))
    assert stacks == {"[Shop.dll]": 1}
    assert all(cause.startswith(f"{tmp_path}/Shop.dll") for cause in loss_names(result, "symbols.damaged_file"))
    assert "symbols.damaged_file" in result.losses


def test_a_jitdump_that_the_runtime_broke_off_leaves_the_names_of_the_map(tmp_path):
    block = "stub ReportStubBlock<Unknown>"
    dump = perf_files.jitdump(PID, ("load", 1, JIT_CODE, 0x100, block), ("load", 2, JIT_CODE + 0x1000, 0x1000, block))
    (tmp_path / f"jit-{PID}.dump").write_bytes(dump[:-0x800])
    (tmp_path / f"perf-{PID}.map").write_text(
        f"{JIT_CODE:x} 100 {block}\n{JIT_CODE + 16:x} 10 int64 [Shop] Shop.Program::Sum(int32)[QuickJitted]\n"
    )
    recording, _ = shop_recording(tmp_path)
    recording.map(tmp_path / f"jit-{PID}.dump", 0x1000, 0x1000).sample(JIT_CODE, JIT_CODE + 16)
    stacks, result = stacks_of(recording.save(tmp_path / "in.data"), "--strict", "--verbose")
    assert stacks == {block: 1, SUM: 1}
    assert "DOTNET_PerfMapStubGranularity=2" in result.stderr


def test_methods_in_a_single_file_program(tmp_path):
    dump = perf_files.jitdump(PID, ("load", 1, BASE + 16, 16, "void [Shop] Shop.Program::Main()[PreJIT]"))
    (tmp_path / f"jit-{PID}.dump").write_bytes(dump)
    recording = Recording().map(tmp_path / "shop", BASE, 0x1000).map(tmp_path / f"jit-{PID}.dump", 0x1000, 0x1000)
    assert stacks_of(recording.sample(BASE, BASE + 16).save(tmp_path / "in.data"))[0] == {"[shop]": 1, MAIN: 1}
