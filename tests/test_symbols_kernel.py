"""Names for the kernel and its modules, under KASLR."""

import os
import re
from pathlib import Path

import pytest

from harness import run_program
from made_recordings import KERNEL, Recording, build_id_of, loss_names, stacks_of, symbols_of

LINKED = 0xFFFFFFFF81000000
RUNNING = LINKED + 0x1A00000
MODULE = 0xFFFFFFFFC0100000
CORE = "[kernel.kallsyms]"
FUNCTIONS = "int first(int n) { return n + 1; } int second(int n) { return n * 2; }"


def kallsyms(path, text_address):
    """A kernel with two functions, and a module with one."""
    rows = [(0, "T _text"), (0x100, "t alias"), (0x100, "T first"), (0x200, "W second"), (0x300, "T _etext")]
    lines = [f"{text_address + offset:016x} {rest}\n" for offset, rest in rows]
    path.write_text("".join(["0000000000000000 A per_cpu\n", *lines, f"{MODULE:x} t in_module\t[snd_pcm]\n"]))
    return path


def kernel_and_module(folder):
    recording = Recording().map_kernel(CORE, RUNNING, 0x1000).map_kernel("/lib/modules/snd-pcm.ko.xz", MODULE, 0x1000)
    return recording.sample(RUNNING + 0x1FF, RUNNING + 0x200, MODULE + 8, mode=KERNEL).save(folder / "in.data")


def test_kallsyms_of_the_same_boot(tmp_path):
    stacks, _ = stacks_of(kernel_and_module(tmp_path), "--kallsyms", kallsyms(tmp_path / "kallsyms", RUNNING))
    assert stacks == {"first": 1, "second": 1, "in_module": 1}


def test_kallsyms_of_another_boot_is_shifted_and_names_no_module(tmp_path):
    table = kallsyms(tmp_path / "kallsyms", LINKED)
    stacks, result = stacks_of(kernel_and_module(tmp_path), "--kallsyms", table)
    assert stacks.keys() & {"first", "second", "in_module"} == {"first", "second"}
    assert loss_names(result, "symbols.mismatch") == {f"{table}: it is from another boot than the recording": 1}


def test_hidden_addresses_are_refused(tmp_path):
    table = tmp_path / "kallsyms"
    table.write_text("0000000000000000 T _text\n0000000000000000 T first\n")
    _, result = stacks_of(kernel_and_module(tmp_path), "--kallsyms", table)
    assert result.report["frames"]["named"] == 0
    cause = f"{table}: it shows no addresses; they may be hidden by kernel.kptr_restrict"
    assert loss_names(result, "symbols.mismatch") == {cause: 2}


def test_lines_that_run_together_are_refused(tmp_path):
    table = kallsyms(tmp_path / "kallsyms", RUNNING)
    table.write_bytes(table.read_bytes().replace(b"\n", b"\r") + b"\n")
    _, result = stacks_of(kernel_and_module(tmp_path), "--kallsyms", table)
    assert result.report["frames"]["named"] == 0
    assert loss_names(result, "symbols.damaged_file") == {f"{table}: byte 0: a line does not end in a line feed": 2}


@pytest.fixture
def vmlinux(tmp_path):
    path = tmp_path / "store/vmlinux"
    path.parent.mkdir()
    flags = ["-nostdlib", "-static", "-mcmodel=kernel", "-fno-pie", f"-Wl,--build-id,-e0,-Ttext-segment={LINKED:#x}"]
    source = '__asm__(".globl _text; _text: nop");' + FUNCTIONS
    run_program("gcc", *flags, "-xc", "-", "-o", path, stdin=source.encode())
    return path


def sample_vmlinux(vmlinux, build_id):
    symbols = symbols_of(vmlinux)
    recording = Recording().map_kernel(CORE, RUNNING, 0x1000, build_id)
    recording.sample(RUNNING + symbols["second"][0] - symbols["_text"][0], mode=KERNEL)
    return recording.save(vmlinux.parent.parent / "in.data")


def test_vmlinux_by_option_and_by_build_id(vmlinux):
    recording = sample_vmlinux(vmlinux, build_id_of(vmlinux))
    assert stacks_of(recording, "--vmlinux", vmlinux)[0] == {"second": 1}
    assert stacks_of(recording, "--symbol-dir", vmlinux.parent)[0] == {"second": 1}


def test_another_vmlinux_is_refused(vmlinux):
    _, result = stacks_of(sample_vmlinux(vmlinux, "ab" * 20), "--vmlinux", vmlinux)
    assert result.report["frames"]["named"] == 0
    cause = f"{vmlinux}: its build id is {build_id_of(vmlinux)}, but {'ab' * 20} was recorded"
    assert loss_names(result, "symbols.mismatch") == {cause: 1}


def test_a_module_file_by_build_id(tmp_path):
    module = tmp_path / "sound.ko"
    run_program("gcc", "-r", "-Wl,--build-id", "-xc", "-", "-o", module, stdin=FUNCTIONS.encode())
    recording = Recording().map_kernel(CORE, RUNNING, 0x1000)
    recording.map_kernel("/lib/modules/sound.ko", MODULE, 0x1000, build_id_of(module))
    recording.sample(MODULE + symbols_of(module)["second"][0], mode=KERNEL)
    assert stacks_of(recording.save(tmp_path / "in.data"), "--symbol-dir", tmp_path)[0] == {"second": 1}


def test_this_machines_kallsyms_serves_only_this_kernel(tmp_path):
    rows = re.findall(r"^(\w+) T (_text|schedule)$", Path("/proc/kallsyms").read_text(), re.MULTILINE)
    address = {name: int(at, 16) for at, name in rows}
    if not address.get("_text"):
        pytest.skip("this user may not see the kernel's addresses")
    own_id = run_program("perf", "buildid-list", "--kernel").text.strip()

    def is_named(build_id, release, shift=0):
        recording = Recording(release=release).map_kernel(CORE, address["_text"] + shift, 1 << 26, build_id)
        recording.sample(address["schedule"] + shift, mode=KERNEL)
        stacks, result = stacks_of(recording.save(tmp_path / "in.data"))
        assert ("schedule" in stacks) != (("symbols.mismatch" if shift else "symbols.missing") in result.losses)
        return "schedule" in stacks

    release = os.uname().release
    assert is_named(own_id, release)
    assert is_named(own_id, release, shift=0x200000)
    assert not is_named("ab" * 20, release)
    assert is_named(None, release)
    assert not is_named(None, release, shift=0x200000)
    assert not is_named(None, "0.0-other")
