"""Unwinding of real registers and stacks, which testdata/symbols/capture.c takes of itself."""

import os
import platform
import random
import re
import shutil

import pytest

from harness import TESTDATA, peak_memory_bytes, run_program
from made_recordings import Recording, build_id_of, stacks_of

BUILDS = {
    "x86_64": ("x86_64", ["-fomit-frame-pointer"]),
    "x86_64-debug-frame": ("x86_64", ["-fomit-frame-pointer", "-fno-asynchronous-unwind-tables", "-g", "-gz"]),
    "arm64": ("aarch64", ["-static"]),
    "arm64-no-frame-pointer": ("aarch64", ["-static", "-fomit-frame-pointer"]),
    "arm64-signed": ("aarch64", ["-static", "-mbranch-protection=pac-ret+leaf"]),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Compiles one of BUILDS, once."""
    folder = tmp_path_factory.mktemp("capture")

    def build(name):
        arch, flags = BUILDS[name]
        if arch == "x86_64" and platform.machine() != arch:
            pytest.skip("the x86-64 programs run natively")
        if not (folder / name).exists():
            source = TESTDATA / "symbols/capture.c"
            run_program(f"{arch}-linux-gnu-gcc", "-O2", "-Wl,--build-id", *flags, source, "-o", folder / name)
        return folder / name

    return build


def capture(binary, scenario, folder, stack_size=None, missing=None):
    """A recording of what the program printed, and its stacks as bytes."""
    arch = BUILDS[binary.name][0]
    emulator = ["qemu-aarch64", "-cpu", "max"] if arch == "aarch64" else []
    recording = Recording(unwind=True, arch=arch, release=os.uname().release)
    for kind, *fields in map(str.split, run_program(*emulator, binary, scenario).text.splitlines()):
        if kind == "sample":
            recording.sample_with_stack([int(x, 16) for x in fields[:-1]], bytes.fromhex(fields[-1])[:stack_size])
        elif "x" in fields[1]:
            start, end = (int(address, 16) for address in fields[0].split("-"))
            path = fields[5] if len(fields) > 5 else "//anon"
            build_id = "ab" * 20 if missing and missing in path else os.path.isfile(path) and build_id_of(path)
            recording.map(path, start, end - start, int(fields[2], 16), build_id)
    return recording.save(folder / "in.data")


def only_stack(recording):
    (stack,) = stacks_of(recording)[0]
    return stack.split(";")


def below_main(stack):
    assert stack[0] == "_start"
    return stack[stack.index("main") + 1 :]


@pytest.mark.parametrize("build", BUILDS)
def test_plain_calls(build, program, tmp_path):
    stack = only_stack(capture(program(build), "plain", tmp_path))
    assert [name.removesuffix(".cold") for name in below_main(stack)] == ["realigned_frame", "variable_frame", "leaf"]


@pytest.mark.parametrize("build", BUILDS)
def test_through_a_signal_handler(build, program, tmp_path):
    interrupted, _trampoline, handler, _leaf = below_main(only_stack(capture(program(build), "signal", tmp_path)))
    assert (interrupted, handler) == ("interrupted", "handler")


@pytest.mark.parametrize("build", ["x86_64", "arm64", "arm64-signed"])
def test_through_jit_code_by_frame_pointer(build, program, tmp_path):
    caller, jit, _leaf = below_main(only_stack(capture(program(build), "jit", tmp_path)))
    assert (caller, jit[0]) == ("calls_jit", "[")


def test_every_instruction_of_prologues_the_loader_and_the_vdso(program, tmp_path):
    stacks, _ = stacks_of(capture(program("x86_64"), "step", tmp_path))
    assert sum(stacks.values()) > 300
    assert {below_main(stack.split(";"))[0] for stack in stacks} == {"steps"}
    leaves = {stack.rpartition(";")[2] for stack in stacks}
    assert leaves >= {"leaf", "realigned_frame", "clock_gettime@plt"}
    assert any("vdso" in leaf for leaf in leaves)


def stop_reasons(result):
    return {name for loss in result.report["losses"] if "unwind" in loss["id"] for name in loss.get("by_name", ())}


def test_the_report_says_why_unwinding_stopped(program, tmp_path):
    stacks, result = stacks_of(capture(program("x86_64"), "plain", tmp_path, stack_size=16))
    assert [stack.split(";")[0] for stack in stacks] == ["variable_frame"]
    assert stop_reasons(result) == {"the stack copy ended"}

    stacks, result = stacks_of(capture(program("x86_64"), "plain", tmp_path, missing="libc.so"))
    assert [stack.split(";")[:2] for stack in stacks] == [["[libc.so.6]", "main"]]
    assert stop_reasons(result) == {"a binary is missing or does not match"}


@pytest.mark.parametrize("rounds", [15, pytest.param(1000, marks=pytest.mark.full)])
def test_damaged_unwind_tables_never_lose_a_sample(rounds, program, tmp_path):
    binary = shutil.copy(program("x86_64"), tmp_path / "x86_64")
    recording = capture(binary, "step", tmp_path, stack_size=2048)
    samples, sound, dice = sum(stacks_of(recording)[0].values()), binary.read_bytes(), random.Random(rounds)
    tables = re.findall(r"\] \.eh_frame\S* +\w+ +\w+ (\w+) (\w+)", run_program("readelf", "-SW", binary).text)
    places = [int(offset, 16) + at for offset, size in tables for at in range(int(size, 16))]
    for _ in range(rounds):
        damaged = bytearray(sound)
        for place in dice.sample(places, 10):
            damaged[place] = dice.randrange(256)
        binary.write_bytes(damaged)
        assert sum(stacks_of(recording, timeout=20)[0].values()) == samples


def test_a_binary_without_section_headers(program, tmp_path):
    binary = shutil.copy(program("x86_64"), tmp_path / "x86_64")
    recording = capture(binary, "plain", tmp_path)
    depth, stripped = len(only_stack(recording)), bytearray(binary.read_bytes())
    stripped[0x28:0x30], stripped[0x3C:0x40] = bytes(8), bytes(4)  # Where they are, and how many.
    binary.write_bytes(stripped)
    assert len(only_stack(recording)) == depth and "main" not in only_stack(recording)


def test_a_rule_for_a_huge_register_number_costs_no_memory(program, tmp_path):
    binary = shutil.copy(program("x86_64"), tmp_path / "x86_64")
    recording = capture(binary, "plain", tmp_path)
    usual_start, register_2_to_the_26_is_undefined = b"\x0c\x07\x08\x90\x01", b"\x07\x80\x80\x80\x20"
    binary.write_bytes(binary.read_bytes().replace(usual_start, register_2_to_the_26_is_undefined))
    assert "_start" not in only_stack(recording)
    assert peak_memory_bytes(recording, "-o", tmp_path / "out.folded") < 100 << 20
