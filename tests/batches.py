"""Runs traceconv batch, and reads what it left."""

import json

from harness import run
from made_traces import slice_event, write_json


def batch(folder, *args, to="folded", **options):
    """Runs in `folder`, and returns the report's lines by input."""
    run("batch", "--out-dir", "out", "--to", to, "--report", "report.jsonl", *args, cwd=folder, **options)
    lines = [json.loads(line) for line in (folder / "report.jsonl").read_text().splitlines()]
    by_input = {line["inputs"][0]["path"]: line for line in lines}
    assert len(by_input) == len(lines)
    return by_input


def outputs(folder):
    files = (path.relative_to(folder / "out") for path in (folder / "out").rglob("*") if path.is_file())
    return sorted(str(path) for path in files if path.parts[0] != ".traceconv")


def redone(report):
    return sorted(path for path, line in report.items() if not line.get("resumed"))


def make_traces(folder, count, events=1):
    (folder / "in").mkdir()
    for i in range(count):
        write_json(folder / f"in/{i}.json", [slice_event(f"s{i}", ts, 1) for ts in range(events)])
    return sorted(f"in/{i}.json" for i in range(count))
