"""./dev bench must notice a converter that drops events, fails, or slows down quadratically."""

import json
import shutil
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from harness import ROOT, TESTDATA, expected, run_program

sys.path.append(str(ROOT / "bench"))

from measure import Run  # noqa: E402
from pairs import Pair  # noqa: E402
from shapes import Growth  # noqa: E402
from verdicts import check_beside  # noqa: E402

RECORDING = TESTDATA / "perf/fp.data"


def bench(folder, script, *options, code):
    """Runs the case "small" on a bundled recording, with a shell script in the place of traceconv."""
    shutil.copy(RECORDING, folder / "small.perf")
    converter = folder / "converter"
    converter.write_text(f"#!/bin/bash\n{script}\n")
    converter.chmod(0o755)
    arguments = ("small", "--runs", "1", "--inputs", folder, *options)
    return run_program(sys.executable, ROOT / "bench/main.py", *arguments, env={"TRACECONV": converter}, code=code).text


def reporting(events):
    report = json.dumps({"status": "ok", "inputs": [{"path": "small.perf"}], "events": events})
    version = "[[ $1 != --version ]] || exec echo traceconv 0.0.1"
    return f"""{version}; printf 12345 >"$3"; [[ $4 != --report ]] || echo '{report}' >"$5" """


def test_saves_the_figures_the_table_and_the_chart(tmp_path):
    saved = [f"--{kind}={tmp_path / kind}" for kind in ("json", "markdown", "svg")]
    bench(tmp_path, reporting(expected(RECORDING)["samples"]), *saved, code=0)
    (case,) = json.loads((tmp_path / "json").read_text())["cases"]
    assert case["ours"]["default"]["output_bytes"] == 5
    assert case["speedups"][0]["ratio"] == case["peers"]["perf script"]["wall_s"] / case["ours"]["default"]["wall_s"]
    assert "| small.perf to nettrace (0.08 MB) |" in (tmp_path / "markdown").read_text()
    assert "perf script" in "".join(ElementTree.parse(tmp_path / "svg").getroot().itertext())


def test_runs_the_old_build_beside_the_new(tmp_path):
    samples = expected(RECORDING)["samples"]
    (old := tmp_path / "old").write_text(f"#!/bin/bash\n{reporting(samples).replace('12345', '123')}\n")
    old.chmod(0o755)
    bench(tmp_path, reporting(samples), "--no-peers", "--beside", old, "--json", tmp_path / "json", code=0)
    (case,) = json.loads((tmp_path / "json").read_text())["cases"]
    assert {name: figures["output_bytes"] for name, figures in case["ours"].items()} == {"default": 5, "old": 3}


def test_a_slowdown_is_judged_round_by_round():
    def took(*seconds):
        return SimpleNamespace(runs=[SimpleNamespace(wall_s=each) for each in seconds])

    assert check_beside(took(1.3, 2, 1.3, 1, 9), took(1, 2.6, 1, 1.3, 1)).met
    assert not check_beside(took(1.06, 2.12, 1.06, 1), took(1, 2, 1, 9)).met


def test_fails_on_a_dropped_event(tmp_path):
    samples = expected(RECORDING)["samples"]
    printed = bench(tmp_path, reporting(samples - 1), "--no-peers", code=1)
    assert f"WRONG   {samples - 1:,} events; counted independently: {samples:,}" in printed


def test_fails_when_the_converter_does(tmp_path):
    assert "exited with 4: disk full" in bench(tmp_path, "echo disk full >&2; exit 4", code=1)


@pytest.mark.parametrize(
    ("small_s", "large_s", "output_growth", "steep"),
    [(0.2, 0.9, 4, False), (0.2, 3.2, 4, True), (0.2, 3.2, 16, False), (0.0, 0.1, 4, False), (0.0, 1.0, 4, True)],
)
def test_flags_time_that_outgrows_input_and_output(small_s, large_s, output_growth, steep):
    runs = Run(small_s, small_s, 0, 1000), Run(large_s, large_s, 0, 1000 * output_growth)
    assert Pair("shape", "reader", "writer", runs).too_steep() == steep


@pytest.mark.parametrize(
    ("large", "misses"),
    [(Run(9, 11, 99, 11), []), (Run(9, 13, 99, 11), ["time"]), (Run(9, 11, 101, 13), ["memory", "output"])],
)
def test_a_wide_trace_must_grow_in_step(large, misses):
    assert Growth("shape", "writer", 100, (Run(1, 1, 50, 1), large)).misses() == misses
