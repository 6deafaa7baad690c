"""Makes a recording small, and keeps its variety. A fuzzer runs small inputs fast."""

import io
import json
import re
import struct
import tarfile
from collections import Counter

SMALL = 12 << 10


def first_bytes(data):
    return data[: 2 * SMALL]


def thin(items, kind_of, each):
    """The first few items of each kind."""
    seen = Counter()
    for item in items:
        seen[kind := kind_of(item)] += 1
        if seen[kind] <= each:
            yield item


def perf_records(data):
    at = 0
    while at + 12 <= len(data):
        kind, _, size, tracing_data = struct.unpack_from("<IHHI", data, at)
        size = max(size, 8) + (tracing_data if kind == 66 else 0)
        yield data[at : at + size]
        at += size


def thin_perf_records(data):
    kept = thin(perf_records(data), lambda record: record[:8] if len(record) < 512 else record[:4], each=2)
    return b"".join(kept)


def thin_perf(data):
    if data[:8] != b"PERFILE2":
        return data[:SMALL]
    if data[8] == 16:  # Pipe mode.
        return data[:16] + thin_perf_records(data[16:])
    start, size = struct.unpack_from("<QQ", data, 40)
    if size == 0:  # The recorder was killed.
        return data[:start] + thin_perf_records(data[start:])
    records = thin_perf_records(data[start : start + size])
    features = bytearray(data[start + size :])
    for at in range(0, 16 * int.from_bytes(data[72:104], "little").bit_count(), 16):
        struct.pack_into("<Q", features, at, struct.unpack_from("<Q", features, at)[0] - size + len(records))
    return data[:48] + struct.pack("<Q", len(records)) + data[56:start] + records + features


def thin_json(data):
    if len(data) < SMALL:
        return data
    trace = json.loads(data)
    events = trace["traceEvents"] if isinstance(trace, dict) else trace
    kept = thin(events, lambda e: (e.get("ph"), e["name"] if e.get("ph") in "MP" else tuple(e)), each=1)
    return json.dumps({"traceEvents": list(kept)}, separators=(",", ":")).encode()[:SMALL]


def thin_speedscope(data):
    file = json.loads(data)
    file["shared"]["frames"] = file["shared"]["frames"][:40]
    file["profiles"] = [
        {key: value[:30] if isinstance(value, list) else value for key, value in profile.items()}
        for profile in file["profiles"][:3]
    ]
    return json.dumps(file, separators=(",", ":")).encode()


def thin_ftrace(data):
    if data.startswith(b"\x17\x08\x44tracing"):
        return data
    kept = thin(data.splitlines(keepends=True), lambda line: re.sub(rb"[^:|{}#]|=.*", b"", line) + line[-4:-3], each=2)
    return b"".join(kept)[:SMALL]


def thin_ctf(data):
    """From a tar archive, the metadata and the start of each stream, joined as fuzz/traces.cc splits them."""
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        files = sorted(filter(tarfile.TarInfo.isfile, archive), key=lambda file: not file.name.endswith("metadata"))
        metadata, *streams = (archive.extractfile(file).read() for file in files)
    return b"<stream>".join([metadata, *(stream[:4096] for stream in streams)])
