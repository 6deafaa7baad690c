"""The manual's commands run, and its links lead somewhere."""

import os
import re
import shutil

import pytest

from harness import ROOT, TESTDATA, TRACECONV, run, run_program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    # test_dotnet.py runs the section on .NET, which needs a program to record.
    text = re.sub(r"^## \.NET\n.*?(?=^## )", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("name", ["recipes.md", "cut-split-merge.md", "privacy.md", "add-a-format.md", "formats/ir.md"])
def test_the_commands_of_a_page_run(tmp_path, name):
    page = ROOT / "docs" / name
    shutil.copy(TESTDATA / "perf/fp.data", tmp_path / "perf.data")
    shutil.copy(TESTDATA / "ir/slices.json", tmp_path / "trace.json")
    shutil.copy(ROOT / "examples/plugins/traceconv_plugin.py", tmp_path)
    for link in ("symfs", "kallsyms"):
        (tmp_path / link).symlink_to(TESTDATA / "perf" / link)
    (tmp_path / "ticks.py").write_text("".join(blocks(page, "python")))
    script = "".join(blocks(page, "sh"))
    env = {"PATH": f"{TRACECONV.parent}:{os.environ['PATH']}"}
    result = run_program("bash", "-euo", "pipefail", "-c", script, cwd=tmp_path, env=env)
    assert result.stderr.count("; wrote ") == len(re.findall(r"traceconv .* -o ", script)) > 0


def test_every_flag_in_a_traceconv_command_exists():
    commands = [], ["batch"], ["info"], ["top"], ["diff"], ["capture"], ["profile"]
    known = "".join(run(*command, "--help").text for command in commands)
    for page in PAGES:
        for command in re.findall(r"(?:^|[`/] ?|\| )traceconv ([^`|\n]*)", page.read_text(), re.MULTILINE):
            for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]*", command):
                assert f" {flag} " in known, f"{page.name}: {command}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https:)([^)\s]+)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
