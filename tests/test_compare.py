"""./dev compare must notice each way in which two builds can differ."""

import sys

import pytest

from harness import ROOT, TESTDATA, TRACECONV, run_program


def compare(folder, script, code):
    """Compares traceconv with a shell script that runs it and then `script`."""
    changed = folder / "changed"
    changed.write_text(f'#!/bin/bash\n{TRACECONV} "$@" || exit\n{script}\nexit 0\n')
    changed.chmod(0o755)
    arguments = ("--cache", folder / "cache", changed, TRACECONV, TESTDATA / "ir/slices.json")
    return run_program(sys.executable, ROOT / "scripts/compare.py", *arguments, code=code).text.splitlines()


def test_equal_builds(tmp_path):
    (summary,) = compare(tmp_path, "", code=0)
    assert summary.startswith("0 of ")


@pytest.mark.parametrize(
    ("script", "key"),
    [
        ("[[ -e out.0001.folded ]] && echo >>out.0001.folded", "out.0001.folded"),
        ("""[[ $* == *--start* ]] && sed -i 's/"events": */&1/' report""", "report.events"),
        ("[[ $* == *--start* ]] && exit 3", "exit code"),
    ],
)
def test_names_what_differs(tmp_path, script, key):
    _, named, _, _, summary = compare(tmp_path, script, code=1)
    assert named.strip() == key
    assert summary.startswith("1 of ")
