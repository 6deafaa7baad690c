"""Counts an input's events without traceconv, so that speed cannot come from dropping work."""

import hashlib
import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from make_system_trace import events_in

ROOT = Path(__file__).resolve().parent.parent


class Count(NamedTuple):
    """The two differ where a file has bookkeeping records, such as thread names, that need not count as events."""

    least: int
    most: int


def output_of(*argv: str | Path) -> str:
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


def matching_lines(pattern: str, *argv: str | Path) -> int:
    """How many lines of a command's output, which may be gigabytes, match the pattern."""
    script = 'set -o pipefail; "${@:2}" | LC_ALL=C grep -acE -- "$1"'
    return int(output_of("bash", "-c", script, "bash", pattern, *argv))


def perf_samples(path: Path) -> Count:
    samples = int(re.findall(r"SAMPLE events: +(\d+)", output_of("perf", "report", "--stats", "-i", path))[0])
    return Count(samples, samples)


def printed_samples(path: Path) -> Count:
    samples = matching_lines(" cpu-clock: *$", "cat", path)
    return Count(samples, samples)


def is_broken(path: Path) -> bool:
    return path.name.startswith("broken-")


def batch_samples(folder: Path) -> Count:
    """The samples of the whole recordings. Most are copies, so perf reads each content once."""
    by_digest: dict[bytes, int] = {}
    total = 0
    for path in folder.iterdir():
        if not is_broken(path):
            digest = hashlib.sha256(path.read_bytes()).digest()
            if digest not in by_digest:
                by_digest[digest] = perf_samples(path).least
            total += by_digest[digest]
    return Count(total, total)


def json_events(path: Path) -> Count:
    """tile_json.py writes an event a line, and only metadata does not begin with its time."""
    return Count(matching_lines(r'^\{"ts":', "cat", path), matching_lines(r'"ph": ?"', "cat", path))


def track_events(path: Path) -> Count:
    """TracePacket's field 11 is a track event; no packet of a browser trace holds more than one event."""
    decode = ("bash", "-c", 'protoc --decode_raw <"$0"', path)
    return Count(matching_lines("^  11[ :]", *decode), matching_lines("^1[ :]", *decode))


def otlp_events(path: Path) -> Count:
    """A span, three levels down, has its start in field 7 and each event in field 11."""
    events = matching_lines(r"^ {6}(7: 0x|11 \{)", "bash", "-c", 'protoc --decode_raw <"$0"', path)
    return Count(events, events)


def ftrace_events(path: Path) -> Count:
    events = matching_lines(r"\] +[0-9]+\.[0-9]+: ", "trace-cmd", "report", "-R", "-i", path)
    return Count(events, events)


def ctf_events(path: Path) -> Count:
    events = matching_lines(r"^\[", "babeltrace2", path)
    return Count(events, events)


def jfr_events(path: Path) -> Count:
    """The summary lists metadata and checkpoints as if they were events."""
    rows = re.findall(r"(?m)^ (\S+) +(\d+) +\d+$", output_of("jfr", "summary", path))
    events = sum(int(count) for name, count in rows if name.lower() not in ("jdk.metadata", "jdk.checkpoint"))
    return Count(events, events)


def nettrace_events(path: Path) -> Count:
    """The rundown and the method and loader events only say where code lies."""
    summary = json.loads(output_of(ROOT / "tools/nettrace-check/run", "summary", path))
    bookkeeping = re.compile("Rundown/|DotNETRuntime/(Method|Loader)/|EventPipe/")
    return Count(sum(n for name, n in summary["by_event"].items() if not bookkeeping.search(name)), summary["events"])


def listed_samples(path: Path) -> Count:
    """Of a V8 profile, or of all profiles in a speedscope file."""
    file = json.loads(path.read_bytes())
    samples = sum(len(profile["samples"]) for profile in file.get("profiles", [file]))
    return Count(samples, samples)


def gecko_rows(path: Path) -> Count:
    profile = json.loads(path.read_bytes())
    parts = [part for process in (profile, *profile["processes"]) for part in process["threads"] + process["counters"]]
    rows = sum(len(part[table]["data"]) for part in parts for table in ("samples", "markers") if table in part)
    return Count(rows, rows)


COUNTERS: dict[str, Callable[[Path], Count]] = {
    "": batch_samples,
    ".cpuprofile": listed_samples,
    ".ctf": ctf_events,
    ".dat": ftrace_events,
    ".gecko": gecko_rows,
    ".jfr": jfr_events,
    ".json": json_events,
    ".nettrace": nettrace_events,
    ".otlp": otlp_events,
    ".perf": perf_samples,
    ".perfetto-trace": lambda path: Count(events_in(path), events_in(path)),
    ".pftrace": track_events,
    ".speedscope": listed_samples,
    ".txt": printed_samples,
}


def independent_count(path: Path) -> Count:
    """Counting is slow, so the answer is kept beside the input."""
    kept = path.with_name(f"{path.name}.count")
    if not kept.exists() or kept.stat().st_mtime < path.stat().st_mtime:
        kept.write_text(json.dumps(COUNTERS[path.suffix](path)))
    return Count(*json.loads(kept.read_text()))
