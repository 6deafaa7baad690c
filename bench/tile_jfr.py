"""Lays a JFR recording end to end until it has so many megabytes.  usage: tile_jfr.py RECORDING MB >OUT"""

import struct
import sys
from pathlib import Path

SIZE_AT = 8
START_AT = 32


def main() -> None:
    data = bytearray(Path(sys.argv[1]).read_bytes())
    chunks = [0]
    while (end := chunks[-1] + struct.unpack_from(">q", data, chunks[-1] + SIZE_AT)[0]) < len(data):
        chunks.append(end)
    starts = [struct.unpack_from(">q", data, chunk + START_AT)[0] for chunk in chunks]
    length_ns = sum(struct.unpack_from(">2q", data, chunks[-1] + START_AT)) - starts[0]
    for copy in range(int(sys.argv[2]) * 1_000_000 // len(data) + 1):
        for chunk, start_ns in zip(chunks, starts):
            struct.pack_into(">q", data, chunk + START_AT, start_ns + copy * length_ns)
        sys.stdout.buffer.write(data)


if __name__ == "__main__":
    main()
