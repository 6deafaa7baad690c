"""Every writer, and files for every reader, for the tests that cross them."""

import json

from harness import PERF_SYMBOLS, TESTDATA, run

EXTENSIONS = {
    "chrome-json": ".json",
    "perfetto": ".pftrace",
    "nettrace": ".nettrace",
    "pprof": ".pprof",
    "folded": ".folded",
    "flamegraph": ".html",
    "ir": ".tcir",
}


def options_for(path):
    """What a file in testdata or in the corpus needs on the command line."""
    if path.parent.name == "pw-kernel":
        return ("--elf", path.parent / "firmware.elf", "--tick-hz", "20000000")
    return PERF_SYMBOLS if path.parent.name in ("perf", "own") else ()


def own_files(*names):
    return [TESTDATA / name for name in names]


def write_all(source, folder, *options, writers=EXTENSIONS, **run_options):
    """Converts once, to each of `writers`. Returns {writer: path} and the report."""
    folder.mkdir(exist_ok=True)
    outputs = {writer: folder / f"out{EXTENSIONS[writer]}" for writer in writers}
    flags = [word for path in outputs.values() for word in ("-o", path)]
    run(source, *flags, *options, "--allow-empty", "--report", folder / "report", **run_options)
    return outputs, json.loads((folder / "report").read_bytes())


def loss_counts(report):
    return {loss["id"]: loss["count"] for loss in report["losses"]}
