"""Has perf print the bundled recordings, and reads its text without traceconv."""

import gzip
import re
import zipfile

from harness import PERF_SYMBOLS, TESTDATA, run_program

HEADER = re.compile(r"\s(?:\d+/)?(-?\d+)\s+(?:\[\d+\]\s+)?(?:\d+\.\d+:\s+)?(?:(\d+)\s+)?([a-z]\S*):(?:\s(.*))?$")
FRAME = re.compile(r"\s*[0-9a-fA-F]+\s(.*?)(?:\+0x[0-9a-f]+)?(?: \(([/[].*)\))?$")


def printed(recording, *arguments):
    return run_program("perf", "script", "-f", "-i", TESTDATA / "perf" / recording, *PERF_SYMBOLS, *arguments).stdout


def text_of(path):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return archive.read(next(name for name in archive.namelist() if name.endswith("perf.data.txt"))).decode()
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()


def samples_in(path):
    """(event, thread, period, symbol, module) of each sample. The last two are its leaf's."""
    lines = [line for line in text_of(path).splitlines() if not line.startswith("#") and "PERF_RECORD" not in line]
    for line, following in zip(lines, [*lines[1:], ""]):
        if not line.startswith("\t") and (header := HEADER.search(line)):
            tid, period, event, rest = header.groups()
            leaf = FRAME.match(rest if line.startswith(" ") and rest else following)
            yield event, tid, int(period or 1), *(leaf.groups() if leaf else ("[unknown]", None))
