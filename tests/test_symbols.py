"""Names from ELF files: which name an address gets, where the file is found, and when it is refused."""

import os
import random
import re
import shutil
import socket
import subprocess
from collections import Counter

import pytest

from debuginfod_server import debuginfod_server
from harness import TESTDATA, convert, run_program
from made_recordings import BASE, PID, Recording, build_id_of, loss_names, stacks_of, symbols_of
from oracles import pprof_raw

SOURCE = TESTDATA / "symbols/names.cc"
NAMED = {"exported": 1, "hidden_helper": 1}
UNNAMED = {"[libnames.so]": 2}


def compile_library(path, *flags):
    run_program("g++", "-O2", "-g", "-shared", "-fPIC", "-Wl,--build-id", *flags, SOURCE, "-o", path)
    return path


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_library(tmp_path_factory.mktemp("names") / "libnames.so")


def copy(source, target, *objcopy_flags):
    target.parent.mkdir(parents=True, exist_ok=True)
    run_program("objcopy", *objcopy_flags, source, target)
    return target


def two_samples(library, folder, path=None, **identity):
    """A recording with one sample in an exported function and one in a static function."""
    symbols = symbols_of(library)
    recording = Recording().map_library(library, path or folder / "libnames.so", **identity)
    return recording.sample(*(BASE + symbols[name][0] for name in NAMED)).save(folder / "in.data")


def test_aliases_and_demangling(library, tmp_path):
    symbols = symbols_of(library)
    wanted = {
        "weak_and_longer_name": "strong_name",
        "__underscored_and_longer": "plain",
        "brief": "lengthier",
        "_ZN4core3fmt9Formatter3pad17h0123456789abcdefE": "core::fmt::Formatter::pad",
        "_RNvNtCs1234_7mycrate6module8function": "mycrate::module::function",
        "_ZNK6shapes3BoxIlE4areaEl": "shapes::Box<long>::area",
        "sizeless": "sizeless",
    }
    recording = Recording().map_library(library).sample(*(BASE + symbols[name][0] + 2 for name in wanted))
    assert stacks_of(recording.save(tmp_path / "in.data"))[0] == dict.fromkeys(wanted.values(), 1)


@pytest.mark.parametrize("name", ["libnames", "libc.so.6", "libstdc++.so.6"])
def test_every_function_has_the_name_that_perf_gives(name, library, tmp_path):
    binary = (
        library if name == "libnames" else os.path.realpath(run_program("g++", f"-print-file-name={name}").text[:-1])
    )
    table = run_program("readelf", "-sW", binary).text
    starts = {int(at, 16) for at in re.findall(r": (\w{16}) +[1-9]\d* I?FUNC +\w+ +\w+ +\d", table)}
    recording = Recording().map_library(binary).sample(*(BASE + at for at in starts)).save(tmp_path / "in.data")
    script = run_program("perf", "script", "-F", "ip,sym", "-i", recording, env={"HOME": tmp_path}).text
    assert len(starts) > 10
    assert stacks_of(recording)[0] == Counter(line.split(None, 1)[1] for line in script.splitlines())


@pytest.mark.parametrize("flags", [(), ("-Wl,-z,now", "-Wl,-z,ibtplt"), ("-fuse-ld=gold",), "arm64"], ids=str)
def test_plt_entries_have_the_names_that_objdump_gives(flags, tmp_path):
    binary, tools = tmp_path / "program", "aarch64-linux-gnu-" if flags == "arm64" else ""
    run_program(tools + "gcc", *(() if tools else flags), TESTDATA / "symbols/capture.c", "-o", binary)
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", run_program(tools + "objdump", "-d", binary).text, re.MULTILINE)
    recording = Recording().map_library(binary).sample(*(BASE + int(at, 16) + 4 for at, _ in stubs))
    assert len(stubs) > 5
    assert stacks_of(recording.save(tmp_path / "in.data"))[0] == {name: 1 for _, name in stubs}


def test_a_stripped_file_names_its_exports_and_the_report_has_the_rest(library, tmp_path):
    stripped = copy(library, tmp_path / "libnames.so", "--strip-all")
    stacks, result = stacks_of(two_samples(library, tmp_path))
    assert stacks == {"exported": 1, "[libnames.so]": 1}
    assert loss_names(result, "symbols.unnamed") == {f"{stripped} (build id {build_id_of(library)})": 1}


def test_mini_debug_info(library, tmp_path):
    mini = copy(library, tmp_path / "mini", "--only-keep-debug", "--strip-all", "--keep-symbol=hidden_helper")
    run_program("xz", mini)
    copy(library, tmp_path / "libnames.so", "--strip-all", f"--add-section=.gnu_debugdata={mini}.xz")
    assert stacks_of(two_samples(library, tmp_path))[0] == NAMED


@pytest.mark.parametrize(
    "place",
    [
        "opt/names.dbg",
        "opt/.debug/names.dbg",
        "usr/lib/debug/opt/names.dbg",
        "usr/lib/debug/opt/libnames.so.debug",
        "usr/lib/debug/.build-id/{id}.debug",
        ".debug/.build-id/{id}/debug",
    ],
)
def test_separate_debug_files_under_symfs(place, library, tmp_path):
    build_id, root = build_id_of(library), tmp_path / "root"
    debug = copy(library, root / place.format(id=f"{build_id[:2]}/{build_id[2:]}"), "--only-keep-debug")
    copy(library, root / "opt/libnames.so", "--strip-all", f"--add-gnu-debuglink={debug}")
    assert stacks_of(two_samples(library, tmp_path, "/opt/libnames.so"), "--symfs", root)[0] == NAMED


def test_a_debug_link_without_a_build_id_goes_by_its_checksum(library, tmp_path):
    anonymous = "--remove-section=.note.gnu.build-id"
    debug = copy(library, tmp_path / "names.dbg", "--only-keep-debug", anonymous)
    copy(library, tmp_path / "libnames.so", "--strip-all", anonymous, f"--add-gnu-debuglink={debug}")
    recording = two_samples(library, tmp_path, build_id=None)
    assert stacks_of(recording)[0] == NAMED
    debug.write_bytes(debug.read_bytes() + b"changed")
    assert stacks_of(recording)[0] == {"exported": 1, "[libnames.so]": 1}


@pytest.mark.parametrize("form", [(), ("--only-keep-debug",)], ids=["binary", "debug-file-alone"])
def test_symbol_dir_in_any_layout(form, library, tmp_path):
    copy(library, tmp_path / "store/a/b/renamed.bin", *form)
    (tmp_path / "store/notes.txt").write_text("no ELF file")
    os.mkfifo(tmp_path / "store/fifo")
    (tmp_path / "store/loop").symlink_to(tmp_path / "store")
    recording = two_samples(library, tmp_path)
    assert stacks_of(recording)[0] == UNNAMED
    assert stacks_of(recording, "--symbol-dir", tmp_path / "store", timeout=20)[0] == NAMED


def test_perfs_own_cache(library, tmp_path):
    run_program("perf", "buildid-cache", "--add", library, env={"HOME": tmp_path})
    assert stacks_of(two_samples(library, tmp_path))[0] == NAMED


def test_this_machines_build_is_no_mismatch_for_another_hosts_recording(library, tmp_path):
    local = tmp_path / "libnames.so"
    local.write_bytes(library.read_bytes().replace(bytes.fromhex(build_id_of(library)), b"\xab" * 20))
    recording = (
        Recording(host="shop-7").map_library(library, local).sample(BASE + symbols_of(library)["hidden_helper"][0])
    )
    _, result = stacks_of(recording.save(tmp_path / "in.data"), "--strict")
    assert (result.report["frames"]["named"], "symbols.missing" in result.losses) == (0, True)


def test_a_rebuilt_binary_lends_no_names(library, tmp_path):
    build_id = bytes.fromhex(build_id_of(library))
    rebuilt = tmp_path / "libnames.so"
    rebuilt.write_bytes(library.read_bytes().replace(build_id, b"\xab" * 20))
    recording = two_samples(library, tmp_path)
    stacks, result = stacks_of(recording)
    assert stacks == UNNAMED
    cause = f"{rebuilt}: its build id is {'ab' * 20}, but {build_id.hex()} was recorded"
    assert loss_names(result, "symbols.mismatch") == {cause: 1}
    assert stacks_of(recording, "--symbol-dir", library.parent)[0] == NAMED


def test_without_a_build_id_the_inode_and_the_age_decide(library, tmp_path):
    binary = shutil.copy(library, tmp_path / "libnames.so")
    inode = binary.stat().st_ino

    def refusal(recording):
        stacks, result = stacks_of(recording)
        assert stacks == UNNAMED
        return loss_names(result, "symbols.mismatch")

    other_inode = two_samples(library, tmp_path, build_id=None, inode=inode + 1)
    assert refusal(other_inode) == {f"{binary}: it has another inode than the recorded file": 1}
    recording = two_samples(library, tmp_path, build_id=None, inode=inode)
    assert stacks_of(recording)[0] == NAMED
    os.utime(binary, (0, recording.stat().st_mtime + 1))
    assert refusal(recording) == {f"{binary}: it is newer than the recording": 1}


def test_a_fifo_at_the_recorded_path_does_not_block(library, tmp_path):
    os.mkfifo(tmp_path / "libnames.so")
    stacks, result = stacks_of(two_samples(library, tmp_path), timeout=20)
    assert stacks == UNNAMED
    assert result.losses["symbols.missing"] == 1


@pytest.mark.parametrize("size, cause", [(0, "it is not an ELF file"), (5000, "it is cut short")])
def test_a_damaged_file_costs_only_its_own_names(size, cause, library, tmp_path):
    damaged = tmp_path / "damaged.so"
    damaged.write_bytes(library.read_bytes()[:size])
    recording = Recording().map_library(library).map(damaged, 0x1000, 0x1000, build_id="cd" * 20)
    stacks, result = stacks_of(
        recording.sample(0x1800, BASE + symbols_of(library)["exported"][0]).save(tmp_path / "in")
    )
    assert stacks == {"exported": 1, "[damaged.so]": 1}
    assert loss_names(result, "symbols.damaged_file") == {f"{damaged}: {cause}": 1}


def test_a_damaged_debug_file_leaves_the_binarys_names(library, tmp_path):
    debug = copy(library, tmp_path / "names.dbg", "--only-keep-debug")
    copy(library, tmp_path / "libnames.so", "--strip-all", f"--add-gnu-debuglink={debug}")
    debug.write_bytes(debug.read_bytes()[: -2 * 64] + b"\xff" * 64 + debug.read_bytes()[-64:])  # .strtab's header.
    stacks, result = stacks_of(two_samples(library, tmp_path))
    assert stacks == {"exported": 1, "[libnames.so]": 1}
    assert loss_names(result, "symbols.damaged_file") == {f"{debug}: its symbol table has no names": 1}


def test_debug_strings_without_an_end_leave_the_names(library, tmp_path):
    (tmp_path / "strings").write_bytes(b"no end")
    damaged = copy(library, tmp_path / "libnames.so", "--update-section", f".debug_str={tmp_path / 'strings'}")
    stacks, result = stacks_of(two_samples(library, tmp_path), "--inlines")
    assert stacks == NAMED
    cause = f"{damaged}: its section .debug_str ends inside a string"
    assert loss_names(result, "symbols.bad_debug_info") == {cause: 1}


@pytest.mark.parametrize("rounds", [25, pytest.param(1000, marks=pytest.mark.full)])
def test_random_damage_never_fails_a_conversion(rounds, library, tmp_path):
    sound, dice = library.read_bytes(), random.Random(rounds)
    starts = [BASE + address for address, _ in symbols_of(library).values()]
    recording = Recording().map_library(library, tmp_path / "libnames.so").sample(*starts).save(tmp_path / "in.data")
    for _ in range(rounds):
        damaged = bytearray(sound)
        for _ in range(30):  # The section headers are at the end.
            damaged[dice.randrange(dice.choice([0, len(sound) - 2500]), len(sound))] = dice.choice([0, 1, 128, 255])
        (tmp_path / "libnames.so").write_bytes(damaged)
        assert sum(stacks_of(recording, "--inlines", timeout=20)[0].values()) == len(starts)


def lines_by_address(profile):
    """{link address: [(function, file, line)]} from pprof's own listing, innermost first."""
    lines = {}
    for row in pprof_raw(profile).text.partition("\nLocations\n")[2].partition("Mappings\n")[0].splitlines():
        address, *line = re.match(r" *(?:\d+: (0x\w+) M=\d+ )?(.*) (\S*?):(\d+)(?::\d+)? s=\d+", row).groups()
        if address:
            current = lines[int(address, 16) - BASE] = []
        current.append((line[0], line[1], int(line[2])))
    return lines


def addr2line(binary, addresses):
    text = run_program("addr2line", "-aifCe", binary, *map(hex, addresses)).text
    blocks = re.split(r"^0x(\w+)\n", text, flags=re.MULTILINE)[1:]
    return {
        int(address, 16): [(name, file, int(line)) for name, file, line in re.findall(r"(.*)\n(.*):(\d+).*\n", block)]
        for address, block in zip(blocks[::2], blocks[1::2])
    }


@pytest.mark.parametrize("form", ["dwarf5", "dwarf4", "compressed", "dwz"])
def test_inlined_frames_equal_addr2line(form, library, tmp_path):
    binary = tmp_path / "libnames.so"
    reference = compile_library(binary, "-gdwarf-4") if form == "dwarf4" else library
    if form != "dwarf4":
        copy(library, binary, *["--compress-debug-sections"] * (form == "compressed"))
    if form == "dwz":
        run_program("dwz", "-m", tmp_path / "common.debug", binary, copy(library, tmp_path / "twin.so"))
    addresses = sorted({at for start, size in symbols_of(reference).values() for at in range(start, start + size, 3)})
    recording = Recording().map_library(binary).sample(*(BASE + at for at in addresses)).save(tmp_path / "in.data")
    convert(recording, tmp_path / "out.pprof")
    ours, theirs = lines_by_address(tmp_path / "out.pprof"), addr2line(reference, addresses)

    assert {at: [line[1:] for line in lines] for at, lines in ours.items()} == {
        at: [line[1:] for line in lines] for at, lines in theirs.items()
    }
    # addr2line shows return types and parameters too. And where the innermost function has no mangled name, version
    # 2.40 puts the enclosing symbol in its place.
    pairs = {
        (a[0], b[0])
        for at in addresses
        for depth, (a, b) in enumerate(zip(ours[at][:-1], theirs[at]))
        if depth > 0 or ours[at][-1][0] not in b[0]
    }
    assert len(pairs) > 30
    assert [(name, full) for name, full in pairs if name not in full] == []
    chains = {tuple(line[0] for line in lines) for lines in ours.values()}
    assert ("shapes::innermost", "shapes::middle", "shapes::outer") in chains


def test_inlined_frames_appear_elsewhere_only_when_asked_for(library, tmp_path):
    address = BASE + symbols_of(library)["_ZN6shapes5outerEPVi"][0]
    recording = Recording().map_library(library).sample(address).save(tmp_path / "in.data")
    assert stacks_of(recording)[0] == {"shapes::outer": 1}
    assert stacks_of(recording, "--inlines")[0] == {"shapes::outer;shapes::middle;shapes::innermost": 1}


@pytest.fixture
def debuginfod(library):
    with debuginfod_server(library) as server:
        yield server


@pytest.mark.parametrize("local", ["stripped", "missing"])
def test_debuginfod_is_used_only_when_asked_for(local, library, debuginfod, tmp_path):
    url, requests = debuginfod
    if local == "stripped":
        copy(library, tmp_path / "libnames.so", "--strip-all")
    recording = two_samples(library, tmp_path)
    env = {"DEBUGINFOD_CACHE_PATH": tmp_path / "cache", "no_proxy": "127.0.0.1"}
    assert stacks_of(recording, env=env | {"DEBUGINFOD_URLS": url})[0] != NAMED
    assert requests == []
    assert stacks_of(recording, "--debuginfod", url, env=env)[0] == NAMED


def test_a_debuginfod_server_that_is_down_is_reported(library, tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        env = {"DEBUGINFOD_CACHE_PATH": tmp_path / "cache", "no_proxy": "127.0.0.1"}
        stacks, result = stacks_of(two_samples(library, tmp_path), "--debuginfod", url, env=env)
    assert stacks == UNNAMED
    assert loss_names(result, "symbols.download_failed") == {f"{url}: Connection refused": 1}


def test_perf_map_next_to_the_recording(tmp_path):
    perf_map = tmp_path / f"perf-{PID}.map"
    perf_map.write_bytes(
        b"1000 100 overwritten\n1000 80 JS:*first a.js:1\r\nnot a line\n\n0x1080 0x80 void [App] App::Run()[Tier1]\n"
        b"1000 10 two lines\r1010 10 in one\nffffffffffffff00 200 wraps around\n2000 10 no line end "
    )
    recording = Recording().map("//anon", 0x1000, 0x1000).map("/memfd:doublemapper (deleted)", 0x2000, 0x1000, 0x5000)
    stacks, result = stacks_of(recording.sample(0x1000, 0x107F, 0x1080, 0x200F).save(tmp_path / "in.data"))
    assert stacks == {"JS:*first a.js:1": 2, "App.Run()": 1, "no line end": 1}
    assert loss_names(result, "symbols.bad_map_line") == {str(perf_map): 2}


def test_an_option_that_names_nothing_is_a_usage_error(tmp_path):
    result = convert(TESTDATA / "perf/fp.data", tmp_path / "out.folded", "--symfs", tmp_path / "typo", code=2)
    assert f"--symfs {tmp_path}/typo: cannot open" in result.stderr


def test_perf_map_inside_a_running_container(tmp_path):
    isolate = ["unshare", "--pid", "--fork", "--mount", "--kill-child"]
    if run_program(*isolate, "true", code=(0, 1)).code != 0:
        pytest.skip("this user may not create namespaces")
    script = "mount -t tmpfs none /tmp && echo 1000 10 inside >/tmp/perf-1.map"
    script += " && read pid _ </proc/self/stat && echo $pid && read _"
    with subprocess.Popen([*isolate, "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as container:
        recording = Recording(pid=int(container.stdout.readline())).map("//anon", 0x1000, 0x1000).sample(0x1000)
        assert stacks_of(recording.save(tmp_path / "in.data"))[0] == {"inside": 1}


def test_the_files_of_perf_inject(tmp_path):
    program = tmp_path / "jit"
    run_program("gcc", "-O1", "-fno-omit-frame-pointer", TESTDATA / "perf/src/jit.c", "-o", program)
    here = {"cwd": tmp_path, "env": {"HOME": tmp_path}}
    record = ["perf", "record", "-e", "cpu-clock:u", "-k", "mono", "-o", "perf.data", program]
    if run_program(*record, code=(0, 1, 255), **here).code != 0:
        pytest.skip("this user may not record")
    run_program("perf", "inject", "--jit", "-i", "perf.data", "-o", "in.data", **here)
    script = run_program("perf", "script", "-F", "ip,sym,dso", "-i", "in.data", **here).text
    jitted = Counter(re.findall(r"^ *\w+ (.*) \(.*/jitted-", script, re.MULTILINE))
    assert len(jitted) == 2
    assert jitted.items() <= stacks_of(tmp_path / "in.data")[0].items()
