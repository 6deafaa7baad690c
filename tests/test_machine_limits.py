"""When the machine runs out of something, the result is whole or the exit code is 4."""

import shutil
import struct

import pytest

from harness import TESTDATA, TRACECONV, run_program
from made_recordings import BASE, STACK_COPY_SIZE, Recording, build_id_of, symbols_of
from oracles import parse_folded

LIBRARIES = 1000


def limited(limit, *args, **options):
    return run_program("prlimit", limit, TRACECONV, *args, env={"HOME": "/nonexistent"}, **options)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree")
    run_program("g++", "-O2", "-g", "-shared", "-fPIC", TESTDATA / "symbols/names.cc", "-o", folder / "lib0.so")
    for number in range(1, LIBRARIES):
        shutil.copy(folder / "lib0.so", folder / f"lib{number}.so")
    return folder


def sample_in_each(tree, path, count, unwind):
    recording = Recording(unwind)
    address, build_id = symbols_of(tree / "lib0.so")["exported"][0], build_id_of(tree / "lib0.so")
    starts = [BASE + (number << 20) for number in range(count)]
    for number, start in enumerate(starts):
        recording.map(f"/lib{number}.so", start, 1 << 16, build_id=build_id)
    for start in starts:
        if unwind:  # At its first instruction, called by itself.
            stack = struct.pack("<Q", start + address + 1).ljust(STACK_COPY_SIZE, b"\0")
            recording.sample_with_stack([0] * 7 + [0x7000, start + address] + [0] * 8, stack)
        else:
            recording.sample(start + address)
    return recording.save(path)


@pytest.mark.parametrize("unwind", [False, True])
@pytest.mark.parametrize("files", [64, 256])
def test_many_libraries_get_their_names_with_few_descriptors(files, unwind, tree, tmp_path):
    recording = sample_in_each(tree, tmp_path / "in.data", LIBRARIES, unwind)
    options = ("--symfs", tree, "--inlines", "--weight", "count", "--threads", "4", "--to", "folded", "-o", "-")
    stacks = parse_folded(limited(f"--nofile={files}", recording, *options).text)
    assert list(stacks.values()) == [LIBRARIES]
    assert next(iter(stacks)).count("exported") == (2 if unwind else 1)


@pytest.mark.parametrize("place", ["--symfs", "--symbol-dir"])
def test_too_few_descriptors_never_cost_names(place, tree, tmp_path):
    args = (sample_in_each(tree, tmp_path / "in.data", 20, True), place, tree, "--to", "folded", "-o", "-")
    whole = limited("--nofile=1024", *args).text
    codes = set()
    for files in range(4, 17):
        result = limited(f"--nofile={files}", *args, code=(0, 4))
        assert result.text == whole if result.code == 0 else "Too many open files" in result.stderr
        codes.add(result.code)
    assert codes == {0, 4}


def test_too_little_memory_for_debug_information_never_costs_lines(tree, tmp_path):
    """The padding makes libdw the one that runs out."""
    library = tree / "lib0.so"
    run_program("objcopy", f"--dump-section=.debug_str={tmp_path / 'strings'}", library, tmp_path / "unused")
    with open(tmp_path / "strings", "ab") as strings:
        strings.truncate(100 << 20)
    run_program("objcopy", f"--update-section=.debug_str={tmp_path / 'strings'}", library, tmp_path / "plain")
    run_program("objcopy", "--compress-debug-sections", tmp_path / "plain", tmp_path / "lib0.so")
    args = (sample_in_each(tree, tmp_path / "in.data", 1, False), "--symfs", tmp_path, "--to", "pprof", "-o", "-")
    assert "bad_debug_info" not in limited("--as=1000000000", *args).stderr
    assert "memory" in limited("--as=100000000", *args, code=4).stderr


def in_container(limit, *args, **options):
    """Runs traceconv where made-up files of both versions of cgroups hide the real ones."""
    script = """mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory &&
        echo "$0" | tee /sys/fs/cgroup/memory.max >/sys/fs/cgroup/memory/memory.limit_in_bytes && exec "$@" """
    isolate = ["unshare", "--mount", "--propagation", "private"]
    if run_program(*isolate, "true", code=(0, 1)).code != 0:
        pytest.skip("this user may not make a mount namespace")
    return run_program(*isolate, "sh", "-ec", script, limit, TRACECONV, *args, **options)


def test_a_containers_memory_limit_sets_the_default_budget(tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "names").write_text("".join(f"main;{number}{'x' * 50_000} 1\n" for number in range(1000)))
    convert = (folder / "names", "--from", "folded", "-o", tmp_path / "out.pprof")
    assert "budget of 40 MiB is too small" in in_container(60 << 20, *convert, code=4).stderr
    in_container(60 << 20, *convert, "--memory", "1G")
    in_container(1 << 30, *convert)
    batch = ("batch", folder, "--from", "folded", "--to", "pprof", "--out-dir", tmp_path / "out")
    assert "budget of 40 MiB is too small" in in_container(60 << 20, *batch, code=4).stderr
