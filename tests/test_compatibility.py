"""What scripts rely on. These lists only grow. test_plugins.py pins the public header and the plugin entry point,
test_ir.py and test_batch.py the stored formats, and test_cli.py and test_faults.py the causes of each exit code."""

import json
import re

import pytest

from harness import TESTDATA, convert, run

SHARED = """--from= --symfs= --symbol-dir= --kallsyms= --vmlinux= --debuginfod= --inlines --no-inlines --no-symbols
    --pid= --process= --tid= --event= --start= --end= --weight= --offset= --same-machine --rebase --split-every=
    --split-size= --elf= --tick-hz= --no-lanes --compress-packets --threads= --memory= --temp-dir= --report= --strict
    --allow-empty -q --quiet --plugin= --plugin-timeout= -h --help --version"""
# An = marks a flag that takes a value.
FLAGS = {
    "": f"{SHARED} -i --input= -o --output= --to=",
    "info": f"{SHARED} -i --input= --json",
    "formats": "--json --plugin= --plugin-timeout=",
    "batch": f"{SHARED} --out-dir= --to= --compress= --files-from= -j --jobs= --resume --shard=",
    "capture": SHARED.removeprefix("--from=") + " --gdb= --timeout= --detach -o --output= --to=",
    "json": SHARED,
    "profile": f"{SHARED} --output-dir= --perf --heap",
}
# Name: reads, extensions.
FORMATS = {
    "perf": (True, []),
    "chrome-json": (True, [".json"]),
    "perfetto": (True, [".pftrace", ".perfetto-trace"]),
    "pw-kernel": (True, []),
    "ftrace": (True, []),
    "nettrace": (True, [".nettrace"]),
    "pprof": (True, [".pprof", ".pb.gz", ".prof"]),
    "folded": (True, [".folded"]),
    "flamegraph": (False, [".html"]),
    "ir": (True, [".tcir"]),
}


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command):
    """An unknown flag is an error even beside --help, and so is one that takes a value and has none."""
    flags = [flag for flag in FLAGS[command].split() if flag.startswith("--")]
    letters = [word for flag in ("-i", "-o", "-j") if flag in FLAGS[command].split() for word in (flag, "1")]
    letters += [flag for flag in ("-q", "-h") if flag in FLAGS[command].split()]
    values = {"--elf=": TESTDATA / "pw-kernel/firmware.elf"}
    for words in ([f"{flag}{values.get(flag, 1)}" if flag.endswith("=") else flag for flag in flags], letters):
        assert run(*command.split(), *words, "--help").text.startswith("Usage: ")


def test_formats():
    listed = {entry["name"]: entry for entry in json.loads(run("formats", "--json").stdout)["formats"]}
    for name, (reads, extensions) in FORMATS.items():
        entry = listed[name]
        assert entry.keys() >= {"summary", "reads", "writes", "aliases", "extensions", "carries", "plugin"}
        assert entry["reads"] >= reads
        assert entry["extensions"][: len(extensions)] == extensions  # A batch names its outputs by the first.
    assert {"json", "chromium"} <= set(listed["chrome-json"]["aliases"])


def test_version():
    assert re.fullmatch(r"traceconv \d+\.\d+\.\d+\n", run("--version").text)


def shape(value):
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return [shape(value[0])] if isinstance(value, list) else type(value)


def test_report_keys(tmp_path):
    report = convert(TESTDATA / "perf/lost.data", tmp_path / "out.json", "--no-symbols").report
    report["losses"] = [loss for loss in report["losses"] if loss["id"] == "perf.recorder_lost"]
    file = {"path": str, "format": str, "bytes": int}
    promised = {
        **dict.fromkeys(["version", "exit_code", "events", "filtered", "start_ns", "end_ns"], int),
        "status": str,
        "inputs": [file],
        "outputs": [file],
        "frames": {"total": int, "named": int},
        "losses": [{"id": str, "count": int, "message": str, "first_offset": int, "severity": str}],
    }
    assert {key: shape(report[key]) for key in promised} == promised
    assert set(shape(report["by_type"]).values()) == {int}


@pytest.mark.parametrize(
    ("source", "output", "code", "status"),
    [
        ("perf/fp.data", "out.json", 0, "ok"),
        ("perf/kallsyms", "out.json", 1, "failed"),
        ("perf/killed.data", "out.json", 3, "salvaged"),
        ("perf/fp.data", "no/out.json", 4, "failed"),
    ],
)
def test_exit_codes_and_statuses(tmp_path, source, output, code, status):
    report = convert(TESTDATA / source, tmp_path / output, code=code).report
    assert (report["version"], report["exit_code"], report["status"]) == (1, code, status)
    assert ("error" in report) == (status == "failed") != (tmp_path / output).exists()
