"""Makes a Gecko profile longer, and gives it more processes, until it has so many megabytes.

usage: tile_gecko.py PROFILE.gz MB >OUT
"""

import gzip
import json
import sys
from pathlib import Path
from typing import Any

COPIES_IN_TIME = 20
SPAN_MS = 10_000


def lengthen(table: dict[str, Any]) -> None:
    times = {place for name, place in table["schema"].items() if name in ("time", "startTime", "endTime")}
    table["data"] = [
        [round(cell + copy * SPAN_MS, 6) if place in times and cell else cell for place, cell in enumerate(row)]
        for copy in range(COPIES_IN_TIME)
        for row in table["data"]
    ]


def main() -> None:
    profile = json.loads(gzip.decompress(Path(sys.argv[1]).read_bytes()))
    processes = [profile, *profile.pop("processes")]
    for process in processes:
        for part in process["threads"] + process["counters"]:
            for table in part.keys() & {"samples", "markers"}:
                lengthen(part[table])
    written = sys.stdout.write(json.dumps(profile, separators=(",", ":"))[:-1] + ',"processes":[')
    pid = 0
    while written < int(sys.argv[2]) * 1_000_000:
        pid += 1
        process = processes[pid % len(processes)]
        process["threads"][0] |= {"pid": 100_000 + pid, "tid": 100_000 + pid}
        written += sys.stdout.write("," * (pid > 1) + json.dumps(process, separators=(",", ":")))
    sys.stdout.write("]}\n")


if __name__ == "__main__":
    main()
