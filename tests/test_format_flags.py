"""The flags that formats declare."""

import pytest

from harness import TESTDATA, run

TRACE = TESTDATA / "batch/v1/in/a.json"


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [("--tick-hz", "banana", "--tick-hz needs a rate"), ("--elf", "none", "--elf none: cannot open")],
)
@pytest.mark.parametrize("command", ["-o x.pftrace", "--out-dir out --to perfetto"])
def test_a_bad_value_is_refused_where_its_format_is_not_used(command, flag, value, message, tmp_path):
    words = ["batch"] * ("--out-dir" in command) + [TRACE, *command.split(), flag, value, "--no-lanes"]
    assert message in run(*words, code=2, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def test_only_a_path_counts_as_an_input(tmp_path):
    (tmp_path / "20M").write_text("old")
    run(TRACE, "--tick-hz", "20M", "--to", "folded", "-o", "20M", cwd=tmp_path)
    assert (tmp_path / "20M").read_text() != "old"
    assert "also an input" in run(TRACE, "--elf", "20M", "--to", "folded", "-o", "20M", code=2, cwd=tmp_path).stderr
