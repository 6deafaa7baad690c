"""Lays the tracepoint records of a perf recording out as a trace.dat (version 6), repeated along the time axis.

Formats, payloads and time gaps are the kernel's own. Recording with trace-cmd itself would change the machine's
tracing settings. The recording must be little-endian, 64-bit, with samples of IP, TID, TIME, ID, CPU, PERIOD and RAW.
"""

import struct
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PAGE_BYTES = 4096
PAGE_HEADER = struct.Struct("<QQ")  # Time, and length of the data.
DELTA_BITS = 27
TIME_EXTEND = 30
MAX_SHORT_PAYLOAD_BYTES = 28 * 4

PERF_SAMPLE = 9
SAMPLE_TYPE = 0x5C7
SAMPLE = struct.Struct("<16xQ8xI12xI")  # Time, CPU and payload size.

Record = tuple[int, bytes]
Page = tuple[int, bytes]


def read_recording(perf: bytes) -> tuple[bytes, dict[int, list[Record]]]:
    """The formats, which perf stores as the head of a trace.dat, and each CPU's records."""
    attrs, _, at, size = struct.unpack_from("<4Q", perf, 24)
    if struct.unpack_from("<Q", perf, attrs + 24)[0] != SAMPLE_TYPE:
        sys.exit("make_trace_dat: the recording's samples have another layout")
    end = at + size
    cpus = defaultdict(list)
    while at < end:
        kind, _, length = struct.unpack_from("<IHH", perf, at)
        if kind == PERF_SAMPLE:
            time_ns, cpu, payload_bytes = SAMPLE.unpack_from(perf, at + 8)
            payload_at = at + 8 + SAMPLE.size
            cpus[cpu].append((time_ns, perf[payload_at : payload_at + payload_bytes]))
        at += length
    formats_at, formats_bytes = struct.unpack_from("<2Q", perf, end)
    return perf[formats_at : formats_at + formats_bytes].replace(b"tracing0.6\0", b"tracing6\0", 1), cpus


def encode(delta_ns: int, payload: bytes) -> bytes:
    extend = b""
    high, low = divmod(delta_ns, 1 << DELTA_BITS)
    if high:
        extend, low = struct.pack("<II", TIME_EXTEND | low << 5, high), 0
    if len(payload) <= MAX_SHORT_PAYLOAD_BYTES:
        return extend + struct.pack("<I", len(payload) // 4 | low << 5) + payload
    return extend + struct.pack("<II", low << 5, len(payload) + 4) + payload


def paginate(records: list[Record]) -> Iterator[Page]:
    start_ns = previous_ns = records[0][0]
    data = b""
    for time_ns, payload in records:
        encoded = encode(time_ns - previous_ns, payload)
        if PAGE_HEADER.size + len(data) + len(encoded) > PAGE_BYTES:
            yield start_ns, data
            start_ns, data, encoded = time_ns, b"", encode(0, payload)
        data += encoded
        previous_ns = time_ns
    yield start_ns, data


def main(recording: Path, events: int) -> None:
    formats, cpus = read_recording(recording.read_bytes())
    times = [time_ns for records in cpus.values() for time_ns, _ in records]
    span_ns = max(times) - min(times) + 1000
    copies = -(-events // len(times))
    pages = [list(paginate(sorted(cpus[cpu]))) if cpu in cpus else [] for cpu in range(max(cpus) + 1)]

    head = formats + struct.pack("<I", len(pages)) + b"flyrecord\0"
    offset = data_at = -(-(len(head) + 16 * len(pages)) // PAGE_BYTES) * PAGE_BYTES
    for cpu_pages in pages:
        size = copies * len(cpu_pages) * PAGE_BYTES
        head += struct.pack("<QQ", offset, size)
        offset += size

    write = sys.stdout.buffer.write
    write(head.ljust(data_at, b"\0"))
    for cpu_pages in pages:
        for copy in range(copies):
            for time_ns, data in cpu_pages:
                write((PAGE_HEADER.pack(time_ns + copy * span_ns, len(data)) + data).ljust(PAGE_BYTES, b"\0"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
