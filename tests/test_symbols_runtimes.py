"""Names of programs that do not keep their code or their symbols as C programs do."""

import os
import shutil
import time
from collections import Counter

import pytest

import perf_files
from harness import TRACECONV, convert, corpus, run_program
from made_recordings import BASE, PID, Recording, loss_names, stacks_of, symbols_of


def library_of(folder, *names):
    """Each function has a page to itself."""
    code = "".join(f'.balign 4096\n.globl "{n}"\n.type "{n}",@function\n"{n}": .skip 8\n.size "{n}",8\n' for n in names)
    (folder / "code.s").write_text(code)
    run_program("gcc", "-shared", "-nostdlib", "-Wl,--build-id", folder / "code.s", "-o", folder / "code")
    return folder / "code", {name: BASE + address for name, (address, _) in symbols_of(folder / "code").items()}


def test_ocaml_names_are_those_of_perf(tmp_path):
    binary, at = library_of(tmp_path, "camlShelf__pack_271", "camlShelf__$3e$3e$3d_12", "caml_alloc", "camlfoo__bar")
    recording = Recording().map_library(binary).sample(*at.values()).save(tmp_path / "in.data")
    script = run_program("perf", "script", "-F", "ip,sym", "-i", recording, env={"HOME": tmp_path}).text
    wanted = dict.fromkeys(["Shelf.pack_271", "Shelf.>>=_12", "caml_alloc", "camlfoo__bar"], 1)
    assert stacks_of(recording)[0] == wanted == Counter(line.split()[1] for line in script.splitlines())


@pytest.mark.parametrize("recorder", ["from the start", "attached later"])
def test_text_that_moved_to_huge_pages_keeps_its_names(recorder, tmp_path):
    binary, at = library_of(tmp_path, "first", "moved", "last")
    recording = Recording()
    if recorder == "from the start":
        recording.map_library(binary).map("//anon", at["moved"], 4096)
    else:
        recording.map(binary, at["first"], 4096, at["first"] - BASE).map("/anon_hugepage (deleted)", at["moved"], 4096)
        recording.map(binary, at["last"], 4096, at["last"] - BASE)
    assert stacks_of(recording.sample(*at.values()).save(tmp_path / "in.data"))[0] == dict.fromkeys(at, 1)


def test_jit_code_where_a_library_was_is_not_that_library(tmp_path):
    binary, at = library_of(tmp_path, "first", "gone", "last")
    recording = (
        Recording().map(tmp_path / "program", 0x1000, 0x1000).map_library(binary).map("//anon", at["gone"], 4096)
    )
    (tmp_path / f"perf-{PID}.map").write_text(f"{at['gone']:x} 10 compiled\n")
    assert stacks_of(recording.sample(at["gone"]).save(tmp_path / "in.data"))[0] == {"compiled": 1}


@pytest.mark.parametrize(
    "name, wanted",
    [
        ("remapped-text.data", {"main;parse": 8, "main;reply": 3}),
        ("stripped-go.data", {"runtime.main;main.main;main.pack": 8}),
    ],
)
def test_synthetic_recordings(name, wanted, tmp_path):
    recording = shutil.copy(corpus(f"faults/{name}"), tmp_path)
    assert stacks_of(recording, "--symfs", corpus("faults/symfs"), "--strict")[0] == wanted


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["-buildmode=pie"], ["-buildmode=pie", "-ldflags=-linkmode=external"]], ids=str)
def test_a_stripped_go_program_has_the_names_of_its_symbol_table(flags, tmp_path):
    (tmp_path / "main.go").write_text("package main\n\nfunc main() { println(1) }\n")
    binary = tmp_path / "program"
    run_program("go", "build", *flags, "-o", binary, "main.go", cwd=tmp_path, env={"CC": "gcc", "CGO_ENABLED": 1})
    wanted = ["main.main", "runtime.main", "runtime.mallocgc", "runtime.printint"]
    symbols = symbols_of(binary)
    run_program("strip", binary)
    recording = Recording().map_library(binary)
    recording.sample(*(BASE + symbols[name][0] + offset for name in wanted for offset in (0, symbols[name][1] - 1)))
    assert stacks_of(recording.save(tmp_path / "in.data"))[0] == dict.fromkeys(wanted, 2)


def test_a_damaged_table_of_go_functions_is_reported(tmp_path):
    binary, at = library_of(tmp_path, "first")
    (tmp_path / "table").write_bytes(b"\xf1\xff\xff\xff\0\0\1\x08" + b"\x7f" * 64)
    run_program("objcopy", "--strip-all", f"--add-section=.gopclntab={tmp_path}/table", binary)
    _, result = stacks_of(Recording().map_library(binary).sample(at["first"]).save(tmp_path / "in.data"))
    assert loss_names(result, "symbols.damaged_file") == {f"{binary}: its table of Go functions is damaged": 1}


def test_the_made_up_inode_generation_of_perf_inject(tmp_path):
    binary, at = library_of(tmp_path, "parse")
    jitted = binary.rename(tmp_path / f"jitted-{PID}-1.so")
    recording = Recording().map_library(jitted, build_id=None, inode=jitted.stat().st_ino, generation=1)
    assert stacks_of(recording.sample(at["parse"]).save(tmp_path / "in.data"))[0] == {"parse": 1}


@pytest.fixture
def pid_with_a_map():
    """A pid above any real one, whose perf map lies where a process would write it."""
    pid = 5_000_000 + os.getpid()
    with open(f"/tmp/perf-{pid}.map", "x") as file:
        file.write("1000 10 local\n")
    yield pid
    os.remove(file.name)


@pytest.mark.parametrize("source", ["map", "jitdump"])
def test_this_machines_jit_files_name_only_its_own_recordings(source, pid_with_a_map, tmp_path):
    pid = pid_with_a_map if source == "map" else PID
    dump = tmp_path / f"elsewhere/jit-{pid}.dump"
    dump.parent.mkdir()
    if source == "jitdump":
        dump.write_bytes(perf_files.jitdump(pid, ("load", 1, 0x1000, 16, "local")))

    def names(host, *options):
        recording = Recording(pid=pid, host=host).map("//anon", 0x1000, 0x1000).map(dump, 0x8000, 0x1000)
        return list(stacks_of(recording.sample(0x1000).save(tmp_path / "in.data"), *options)[0])

    assert names(os.uname().nodename) == ["local"]
    assert names(os.uname().nodename, "--symfs", tmp_path) == names("shop-7") == ["[anon]"]
    (tmp_path / f"perf-{pid}.map").write_text("1000 10 beside\n")
    assert names("shop-7") == ["beside"]


def test_another_machines_binary_needs_more_than_its_path(tmp_path):
    binary, at = library_of(tmp_path, "parse")

    def names(*options, **identity):
        recording = Recording(host="shop-7").map_library(binary, **identity).sample(at["parse"])
        return list(stacks_of(recording.save(tmp_path / "in.data"), *options)[0])

    assert names(build_id=None) == ["[code]"]
    assert (
        names() == names(build_id=None, inode=binary.stat().st_ino) == names("--symfs", "/", build_id=None) == ["parse"]
    )


@pytest.mark.parametrize("clock", [[], ["-k", "mono"]], ids=["perfs-clock", "monotonic"])
def test_a_binary_that_was_overwritten_is_refused_for_a_pipe_and_a_copy_too(clock, tmp_path):
    (tmp_path / "app.c").write_text("int main() { for (volatile int i = 0; i < 50000000; ++i); }")
    app = tmp_path / "app"
    run_program("gcc", tmp_path / "app.c", "-o", app)
    recorded = run_program("perf", "record", "-e", "cpu-clock:u", *clock, "-o", "-", app, code=(0, 1, 255))
    if recorded.code != 0:
        pytest.skip("this user may not record")
    output = tmp_path / "out.folded"
    convert("-", output, stdin=recorded.stdout)
    assert ";main " in output.read_text()

    written = time.time() + 2 + time.monotonic() / 2000  # Beyond the leeway between the clocks.
    os.utime(app, (written, written))
    copy = tmp_path / "copy.data"
    copy.write_bytes(recorded.stdout)
    os.utime(copy, (written + 1, written + 1))
    for result in convert("-", output, stdin=recorded.stdout), convert(copy, output):
        assert loss_names(result, "symbols.mismatch") == {f"{app}: it is newer than the recording": 1}
    assert ";main " not in output.read_text()


def test_a_recording_on_standard_input_has_the_age_of_its_file(tmp_path):
    binary, at = library_of(tmp_path, "parse")
    recording = Recording().map_library(binary, build_id=None, inode=binary.stat().st_ino).sample(at["parse"])
    os.utime(binary, (0, recording.save(tmp_path / "in.data").stat().st_mtime + 0.01))
    result = run_program("sh", "-c", '"$0" - --to folded -o - <in.data', TRACECONV, cwd=tmp_path)
    assert result.text == "test;[code] 1\n"
