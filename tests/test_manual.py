"""The manual's commands run and print what it shows, and its links lead somewhere."""

import json
import os
import re
import shutil

import pytest

from decoy_home import decoy_home
from harness import ROOT, TESTDATA, TRACECONV, run, run_program
from manual_pages import PAGES, blocks, commands, prose, text_of

# The files that the manual's commands name.
INPUTS = {
    "perf.data": "perf/fp.data",
    "before.data": "perf/fp.data",
    "after.data": "perf/fp.data",
    "traces/web/a.data": "perf/fp.data",
    "sched.data": "perf/switch-events.data",
    "calls.data": "perf/tracepoints.data",
    "kallsyms": "perf/kallsyms",
    "app.txt": "perf-script/switch-events.txt",
    "trace.json": "ir/slices.json",
    "main.json": "chrome-json/rec-clang-14.json",
    "obj/main.json": "chrome-json/rec-clang-14.json",
    "big.json.gz": "chrome-json/rec-go-build.json.gz",
    "chrome.pftrace": "perfetto/rec-chromium-156.pftrace.gz",
    "trace.dat": "ftrace/rec-events.dat",
    "app.nettrace": "nettrace/recorded-activities.nettrace",
    "app.jfr": "jfr/rec-jdk17.jfr",
    "app.cpuprofile": "v8/rec-node-20.cpuprofile",
    "cpu.pprof": "pprof/rec-go-cpu.pb.gz",
    "profile.json.gz": "firefox/rec-samply.json.gz",
    "app.speedscope.json": "speedscope/rec-rbspy.speedscope.json",
    "spans.jsonl": "otlp/spans.jsonl",
    "ring.bin": "pw-kernel/wrapped.bin",
    "firmware.elf": "pw-kernel/firmware.elf",
    "traceconv_plugin.py": "../examples/plugins/traceconv_plugin.py",
}


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """As on the machine that made perf.data: perf's cache has the recorded programs."""
    home = tmp_path_factory.mktemp("home")
    shutil.copytree(decoy_home(TESTDATA / "perf/kallsyms"), home, dirs_exist_ok=True)
    for binary in (TESTDATA / "perf/symfs/srv/app/demo").iterdir():
        notes = run_program("readelf", "-n", binary, code=(0, 1), env={"LC_ALL": "C"}).text
        for start, rest in re.findall(r"Build ID: (..)(\w+)", notes):
            entry = home / ".debug/.build-id" / start / rest
            entry.mkdir(parents=True, exist_ok=True)
            shutil.copy(binary, entry / "elf")
    return {"HOME": home, "PATH": f"{TRACECONV.parent}:{os.environ['PATH']}"}


@pytest.fixture
def folder(tmp_path):
    for name, source in INPUTS.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TESTDATA / source, tmp_path / name)
    (tmp_path / "symfs").symlink_to(TESTDATA / "perf/symfs")
    (tmp_path / "lttng-session").mkdir()
    run_program("tar", "-xf", TESTDATA / "ctf/rec-lttng-ust.tar.gz", "-C", tmp_path / "lttng-session")
    (tmp_path / "app.js").write_text("globalThis.kept = Array.from({length: 200000}, (_, i) => ({i}));\n")
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))], ids=name_of)
def test_the_commands_of_a_page_run(folder, environment, page):
    (folder / "ticks.py").write_text(text_of(page, "python"))
    for command in commands(page):
        result = run_program("bash", "-euo", "pipefail", "-c", command.line, cwd=folder, env=environment)
        if re.search(r"traceconv (?!diff).* -o ", command.line):
            assert result.stderr.count("; wrote ") == 1, command.line
        if command.output is not None:
            shown, left_out, _ = command.output.partition("...\n")
            assert (result.text[: len(shown)] if left_out else result.text) == shown


def test_the_sample_report_is_real(folder):
    run("trace.json", "-o", "trace.pprof", "--report", "report.json", cwd=folder)
    shown = json.loads(text_of(ROOT / "docs/command-line.md", "json"))
    shown["outputs"][0]["bytes"] = (folder / "trace.pprof").stat().st_size  # It depends on the version of zlib.
    assert json.loads((folder / "report.json").read_text()) == shown


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_block_escapes_the_tests(page):
    assert not re.search(r"\n\n {4}\S|```", prose(page)), "use a fenced block, at the margin"
    for block in blocks(page):
        assert block["language"], block["body"]
        if block["language"] not in ("sh", "console"):
            assert not re.search(r"^(\$ |traceconv |\./dev )", block["body"], re.MULTILINE)
        if block["mark"]:
            kind, _, what = block["mark"].partition(": ")
            assert what and (kind == "needs" or kind == "run by" and name_of(page) in (ROOT / what).read_text())


def test_the_test_command_of_the_readme_is_that_of_ci():
    (command,) = re.findall(r"^\./dev test[^#\n]*", text_of(ROOT / "README.md", "sh"), re.MULTILINE)
    assert command.strip() in (ROOT / ".ci/run").read_text().splitlines()


def test_every_dev_command_exists():
    named = {name for page in PAGES for name in re.findall(r"\./dev ([a-z][\w-]*)", page.read_text())}
    assert named and named <= set(re.findall(r"^  (\S+)", run_program(ROOT / "dev").text, re.MULTILINE))


def test_every_flag_in_a_traceconv_command_exists():
    commands = [], ["batch"], ["info"], ["top"], ["diff"], ["capture"], ["profile"]
    known = "".join(run(*command, "--help").text for command in commands)
    for page in PAGES:
        for command in re.findall(r"(?:^|[`/] ?|\| )traceconv ([^`|\n]*)", page.read_text(), re.MULTILINE):
            for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]*", command):
                assert f" {flag} " in known, f"{page.name}: {command}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https:)([^)\s]+)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
