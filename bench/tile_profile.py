"""Repeats the samples of a V8 or speedscope profile until it has so many megabytes.

usage: tile_profile.py PROFILE MB >OUT
"""

import gzip
import json
import sys
from pathlib import Path


def main() -> None:
    path = Path(sys.argv[1])
    file = json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
    columns = []
    for profile in file.get("profiles", [file]):
        for key in profile:
            if key in ("samples", "weights", "timeDeltas"):
                columns.append(json.dumps(profile[key], separators=(",", ":"))[1:-1])
                profile[key] = ["\0"]
    copies = int(sys.argv[2]) * 1_000_000 // sum(map(len, columns)) + 1
    start, *rests = json.dumps(file, separators=(",", ":")).split(json.dumps("\0"))
    sys.stdout.write(start)
    for column, rest in zip(columns, rests, strict=True):
        sys.stdout.writelines([column, *["," + column] * (copies - 1), rest])


if __name__ == "__main__":
    main()
