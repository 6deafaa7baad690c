"""Traces in archives, alone or with their binaries, and archives as --symbol-dir."""

import bz2
import gzip
import io
import json
import lzma
import os
import shutil
import tarfile
import zipfile

import pytest

from harness import TESTDATA, convert, run, run_program
from made_recordings import BASE, PID, Recording, loss_names, stacks_of, symbols_of
from oracles import parse_folded

FAULTS = TESTDATA / "faults"
TRACE = zipfile.ZipFile(FAULTS / "stored.zip").read("trace.json")
APPLE_DOUBLE = zipfile.ZipFile(FAULTS / "finder.zip").read("__MACOSX/._trace.json")
NOTES = b"Recorded on the staging machine.\n"


def tar(files, kind=tarfile.PAX_FORMAT):
    """A value is a file's bytes, or the target of a link."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w", format=kind) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.SYMTYPE, data, b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


class Unseekable(io.BytesIO):
    def seek(self, *args):
        raise OSError


def zipped(files, method=zipfile.ZIP_DEFLATED, zip64=False, buffer_type=io.BytesIO):
    with zipfile.ZipFile(buffer := buffer_type(), "w", method) as archive:
        for name, data in files.items():
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(data)
    return buffer.getvalue()


def totals(source, folder, **how):
    convert(source, folder / "out.folded", "--strict", **how)
    return {stack.rpartition(";")[2]: n for stack, n in parse_folded((folder / "out.folded").read_text()).items()}


def refusal(data, folder, *options):
    (folder / "in").write_bytes(data)
    return run("info", folder / "in", *options, code=1).stderr


ARCHIVES = {
    "stored.zip": (FAULTS / "stored.zip").read_bytes(),
    "finder.zip": (FAULTS / "finder.zip").read_bytes(),
    "zip with folders first": zipped({"a/": b"", "__MACOSX/a/._t": TRACE, "a/träce.json": TRACE, "b/": b""}),
    "zip64": zipped({"t": TRACE}, zip64=True),
    "zip with sizes last": zipped({"t": TRACE}, buffer_type=Unseekable),
    "stored zip with sizes last": zipped({"t": TRACE, "n": NOTES}, zipfile.ZIP_STORED, buffer_type=Unseekable),
    "zip with notes": zipped({"README": NOTES, "t.gz": gzip.compress(TRACE), "empty": b""}),
    "xz": lzma.compress(TRACE),
    "xz streams": lzma.compress(TRACE[:50]) + lzma.compress(TRACE[50:]),
    "bzip2": bz2.compress(TRACE),
    "bzip2 streams": bz2.compress(TRACE[:50]) + bz2.compress(TRACE[50:]),
    "tar": tar({"t": TRACE}),
    "gnu tar": tar({"long" * 50: TRACE, "latest": "t"}, tarfile.GNU_FORMAT),
    "tar of macOS": gzip.compress(tar({"._t": APPLE_DOUBLE, "t": TRACE})),
    "tar.xz": lzma.compress(tar({"README": NOTES, "träce": TRACE})),
    "tar.bz2 in a zip": zipped({"t.tar.bz2": bz2.compress(tar({"t.gz": gzip.compress(TRACE)}))}),
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_the_trace_is_read_from_a_file_and_a_pipe(name, tmp_path):
    (tmp_path / "in").write_bytes(ARCHIVES[name])
    wanted = totals("-", tmp_path, stdin=TRACE)
    assert wanted["main"] * 30 == wanted["parse"] * 70 > 0
    assert totals(tmp_path / "in", tmp_path) == totals("-", tmp_path, stdin=ARCHIVES[name]) == wanted


def test_a_zip_file_of_one_trace_needs_no_temporary_file(tmp_path):
    assert totals(FAULTS / "finder.zip", tmp_path, env={"TMPDIR": tmp_path / "absent"}).keys() == {"main", "parse"}


def test_a_sparse_member_keeps_its_holes(tmp_path):
    with open(tmp_path / "t.folded", "wb") as file:
        file.write(b"a;b 1\n" * 1000)
        file.seek(1 << 20)
        file.write(b"\nc 2\n")
    run_program("tar", "cSf", "t.tar", "t.folded", cwd=tmp_path)
    plain, packed = (
        convert(tmp_path / name, tmp_path / "out.folded", code=(0, 3)).report for name in ("t.folded", "t.tar")
    )
    assert plain["losses"]
    assert packed["events"] == plain["events"]
    assert json.dumps(packed["losses"]).replace("t.tar", "t.folded") == json.dumps(plain["losses"])


@pytest.mark.parametrize("pack", [tar, zipped])
def test_an_archive_must_hold_one_trace(pack, tmp_path):
    two = pack({"a.json": TRACE, "b\x1b[2J": b"main;parse 3\n"})
    message = refusal(two, tmp_path)
    assert 'holds 2 traces, namely "a.json" and "b' in message and "\x1b" not in message
    assert "folded" in run("info", tmp_path / "in", "--from", "folded").text
    assert "none of the archive's 2 files is a trace" in refusal(pack({"a": NOTES, "b": NOTES}), tmp_path)


def test_a_foreign_trace_in_a_bundle_is_named(tmp_path):
    files = {"README": NOTES, "callgrind.out": (FAULTS / "foreign/c.txt").read_bytes()}
    assert "this is a callgrind profile" in refusal(tar(files), tmp_path)
    assert totals("-", tmp_path, stdin=tar(files | {"t": TRACE})).keys() == {"main", "parse"}


def test_an_encrypted_zip_is_refused(tmp_path):
    data = bytearray(zipped({"t": TRACE}))
    data[6] |= 1
    assert "the zip archive is encrypted" in refusal(data, tmp_path)


LINES = b"".join(b"main;f%d 1\n" % (n * 2654435761 % 2**32) for n in range(60000))


@pytest.mark.parametrize(
    ("wrapper", "pack"),
    [
        ("zip", lambda: zipped({"t": LINES})),
        ("tar", lambda: tar({"n": NOTES, "t": LINES})),
        ("gzip", lambda: gzip.compress(tar({"t": LINES}))),
        ("xz", lambda: lzma.compress(LINES, preset=0)),
        ("bzip2", lambda: bz2.compress(LINES, 1)),
    ],
)
def test_a_cut_archive_keeps_what_came_before(wrapper, pack, tmp_path):
    data = pack()
    (tmp_path / "in").write_bytes(data[: len(data) // 2])
    result = convert(tmp_path / "in", tmp_path / "out.folded", code=3)
    assert f"the {wrapper} wrapper is cut short" in result.stderr
    assert 15000 < result.report["events"] < 35000


def test_the_checksum_after_a_tar_counts(tmp_path):
    data = bytearray(gzip.compress(tar({"t": TRACE}) + bytes(1 << 20)))
    data[-8] ^= 1
    assert convert("-", tmp_path / "out.folded", stdin=data, code=3).losses["input.wrapper_damaged"] == 1


def test_names_of_members_steer_nothing(tmp_path):
    (work := tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "kept").write_text("kept")
    files = {"link": str(tmp_path), "link/kept": NOTES, str(tmp_path / "kept"): NOTES, "../../new": TRACE}
    (work / "in.tar").write_bytes(tar(files))
    run("in.tar", "-o", "out.folded", "--temp-dir", ".", "--symbol-dir", "in.tar", cwd=work)
    assert {path.name for path in tmp_path.rglob("*")} == {"a", "b", "kept", "in.tar", "out.folded"}
    assert (tmp_path / "kept").read_text() == "kept"


def test_the_limits_hold_for_all_members_together(tmp_path):
    zeros = run_program("zstd", stdin=bytes(100 << 20)).stdout
    many = gzip.compress(tar({f"{n}.zst": zeros for n in range(4)}))
    assert "more than 4096 times its size" in refusal(many, tmp_path)
    nested = TRACE
    for _ in range(4):
        nested = tar({"t": nested, "n": NOTES})
    assert "compressed more than 3 times over" in refusal(nested, tmp_path)
    nested = TRACE
    for _ in range(4):
        nested = lzma.compress(nested)
    assert "compressed more than 3 times over" in refusal(nested, tmp_path)
    entry = tar({"link": "t"})[:512]
    assert "more than 100000 entries" in refusal(gzip.compress(entry * 100_001, 1), tmp_path)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("library") / "libnames.so"
    run_program("g++", "-O2", "-g", "-shared", "-fPIC", "-Wl,--build-id", TESTDATA / "symbols/names.cc", "-o", path)
    return path


def recording_of(library, folder, **identity):
    recording = Recording(host="elsewhere").map_library(library, "/opt/gone/libnames.so", **identity)
    return recording.sample(BASE + symbols_of(library)["hidden_helper"][0]).save(folder / "perf.data")


def test_what_perf_archive_makes_gives_names(library, tmp_path):
    home, away = tmp_path / "home", tmp_path / "away"
    home.mkdir()
    away.mkdir()
    recording = recording_of(library, home)
    run_program("perf", "buildid-cache", "--add", library, env={"HOME": home})
    run_program("perf", "archive", recording, env={"HOME": home}, cwd=home)
    symbols = (home / "perf.data.tar.bz2").read_bytes()
    moved = shutil.copy(recording, away)
    assert stacks_of(moved)[0] == {"[libnames.so]": 1}
    assert stacks_of(moved, "--symbol-dir", home / "perf.data.tar.bz2")[0] == {"hidden_helper": 1}
    assert stacks_of(moved, "--symbol-dir", "/dev/stdin", stdin=symbols)[0] == {"hidden_helper": 1}
    both = bz2.compress(tar({"perf.data": recording.read_bytes(), "perf.symbols.tar.bz2": symbols}))
    (away / "all.tar.bz2").write_bytes(both)
    assert stacks_of(away / "all.tar.bz2")[0] == {"hidden_helper": 1}
    assert totals("-", away, stdin=both).keys() == {"hidden_helper"}


def test_a_bundle_names_the_kernel_and_jit_code(tmp_path):
    kernel_id, text = "ab" * 20, 0xFFFFFFFF81000000
    recording = Recording(host="elsewhere").map_kernel("[kernel.kallsyms]", text, 0x1000, kernel_id)
    recording.map("//anon", BASE, 0x1000).sample(BASE + 4).sample(text + 0x104, mode=1)
    files = {
        f"données/perf-{PID}.map": f"{BASE:x} 10 compiled 2\n".encode(),
        f"[kernel.kallsyms]/{kernel_id}/kallsyms": f"{text:x} T _text\n{text + 0x100:x} T schedule\n".encode(),
        "données/perf.data": recording.save(tmp_path / "perf.data").read_bytes(),
    }
    (tmp_path / "in.zip").write_bytes(zipped(files))
    stacks = stacks_of(tmp_path / "in.zip")[0]
    assert sorted(stack.split("_[")[0] for stack in stacks) == ["compiled 2", "schedule"]


def test_a_bundled_binary_without_a_build_id_is_noted(library, tmp_path):
    files = {"perf.data": recording_of(library, tmp_path, build_id=None).read_bytes()}
    files["lib/libnames.so"] = library.read_bytes()
    (tmp_path / "one.tar").write_bytes(tar(files))
    stacks, result = stacks_of(tmp_path / "one.tar")
    assert stacks == {"hidden_helper": 1}
    assert loss_names(result, "symbols.unverified") == {"/opt/gone/libnames.so": 1}
    (tmp_path / "two.tar").write_bytes(tar(files | {"old/libnames.so": library.read_bytes()}))
    assert stacks_of(tmp_path / "two.tar")[0] == {"[libnames.so]": 1}


def test_a_bundle_lends_nothing_to_other_files_of_a_batch(library, tmp_path):
    (folder := tmp_path / "in").mkdir()
    files = {"perf.data": recording_of(library, folder).read_bytes(), "libnames.so": library.read_bytes()}
    (folder / "bundle.tar").write_bytes(tar(files))
    run("batch", folder, "--to", "folded", "--out-dir", tmp_path / "out", "-j", "1")
    assert "hidden_helper" in (tmp_path / "out/bundle.tar.folded").read_text()
    assert "[libnames.so]" in (tmp_path / "out/perf.data.folded").read_text()


def test_a_symbol_archive_must_be_sound(library, tmp_path):
    recording = recording_of(library, tmp_path)
    whole = zipped({"any name": library.read_bytes()})
    (archive := tmp_path / "symbols.zip").write_bytes(whole)
    assert stacks_of(recording, "--symbol-dir", archive)[0] == {"hidden_helper": 1}
    os.truncate(archive, len(whole) // 2)
    assert "the zip wrapper is cut short" in run("info", recording, "--symbol-dir", archive, code=2).stderr
    assert "not a folder or an archive" in run("info", recording, "--symbol-dir", library, code=2).stderr
