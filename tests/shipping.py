"""What the tests of packages, images and scheduler examples have in common."""

import json
import os
import shutil
import time
from pathlib import Path

from harness import ROOT, TESTDATA, TRACECONV, expected, run
from oracles import nettrace_folded

EXAMPLES = ROOT / "examples/schedulers"
RECORDING = TESTDATA / "perf/fp.data"
# The examples call traceconv by name.
ON_PATH = {"PATH": f"{TRACECONV.parent}{os.pathsep}{os.environ['PATH']}"}
IN_NAMESPACES = "TRACECONV_IN_NAMESPACES" in os.environ
GOOD_TRACES = [f"host{number % 3}/trace {number}.data" for number in range(12)]


def wait_for(what, condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.3)


def main_job(perf_folder=TESTDATA / "perf"):
    """The arguments that convert the bundled recording to NetTrace, up to the input and the output."""
    return ["--symfs", f"{perf_folder}/symfs", "--kallsyms", f"{perf_folder}/kallsyms", "--to", "nettrace"]


def check_main_job(output):
    """TraceEvent must find the samples and the names that perf does."""
    stacks = nettrace_folded(output)
    figures = expected(RECORDING)
    assert sum(stacks.values()) == figures["samples"]
    in_alpha = sum(count for stack, count in stacks.items() if stack.endswith("!leaf_alpha"))
    assert in_alpha == figures["top_leaves"]["cpu-clock"]["leaf_alpha"]


def run_pod(arguments, index, volume):
    """Runs the arguments of the Kubernetes example's container, and returns the exit code."""
    words = [word.replace("$(JOB_COMPLETION_INDEX)", str(index)).replace("/data/", f"{volume}/") for word in arguments]
    return run(*words, code=range(5)).code


def make_traces(folder, cut=False, junk=False):
    for name in GOOD_TRACES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(RECORDING, folder / name)
    if cut:
        (folder / "cut.data").write_bytes(RECORDING.read_bytes()[:40_000])
    if junk:
        (folder / "junk.data").write_bytes(bytes(range(256)))
    return folder


def report_lines(out):
    """The lines of every shard's report, by the input's name. No input may be in two."""
    lines = [json.loads(line) for report in out.glob("report-*.jsonl") for line in report.read_text().splitlines()]
    by_name = {Path(line["inputs"][0]["path"]).name: line for line in lines}
    assert len(by_name) == len(lines)
    return by_name


def check_good_traces(out, *options):
    """Each good trace was reported once, and its output is what converting it alone gives."""
    alone = run(RECORDING, "-o", "-", "--to", "nettrace", *options).stdout
    lines = report_lines(out)
    for name in GOOD_TRACES:
        assert lines[Path(name).name]["status"] == "ok"
        assert (out / f"{name}.nettrace").read_bytes() == alone
