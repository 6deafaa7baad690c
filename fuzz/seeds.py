"""Makes each fuzz target's first inputs from testdata/. Small inputs run fast, so large recordings are thinned."""

import argparse
import gzip
import io
import json
import re
import struct
import subprocess
import zipfile
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

TESTDATA = Path(__file__).resolve().parent.parent / "testdata"
SMALL = 12 << 10
T = TypeVar("T")


def files(*patterns: str) -> list[bytes]:
    paths = [path for pattern in patterns for path in sorted(TESTDATA.glob(pattern)) if path.is_file()]
    return [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in paths]


def thin(items: Iterable[T], kind_of: Callable[[T], Hashable], each: int) -> Iterator[T]:
    """The first few items of each kind."""
    seen: Counter[Hashable] = Counter()
    for item in items:
        seen[kind := kind_of(item)] += 1
        if seen[kind] <= each:
            yield item


def perf_records(data: bytes) -> Iterator[bytes]:
    at = 0
    while at + 12 <= len(data):
        kind, _, size, tracing_data = struct.unpack_from("<IHHI", data, at)
        size = max(size, 8) + (tracing_data if kind == 66 else 0)
        yield data[at : at + size]
        at += size


def thin_perf_records(data: bytes) -> bytes:
    kept = thin(perf_records(data), lambda record: record[:8] if len(record) < 512 else record[:4], each=2)
    return b"".join(kept)


def thin_perf(data: bytes) -> bytes:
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


def thin_json(data: bytes) -> bytes:
    if len(data) < SMALL:
        return data
    trace = json.loads(data)
    events = trace["traceEvents"] if isinstance(trace, dict) else trace
    kept = thin(events, lambda e: (e.get("ph"), e["name"] if e.get("ph") in "MP" else tuple(e)), each=1)
    return json.dumps({"traceEvents": list(kept)}, separators=(",", ":")).encode()[:SMALL]


def thin_ftrace_text(data: bytes) -> bytes:
    kept = thin(data.splitlines(keepends=True), lambda line: re.sub(rb"[^:|{}#]|=.*", b"", line) + line[-4:-3], each=2)
    return b"".join(kept)[:SMALL]


def converted(traceconv: str, writer: str, traces: Iterable[bytes]) -> list[bytes]:
    """Those of the traces that have something for this writer, in its format."""
    command = [traceconv, "-", "-o", "-", "--to", writer, "--symfs", str(TESTDATA / "perf/symfs")]
    outputs = [subprocess.run(command, input=trace, capture_output=True, check=False).stdout for trace in traces]
    if not any(outputs):
        raise SystemExit(f"{traceconv} converted nothing to {writer}")
    return [gzip.decompress(out) if writer == "pprof" else out for out in outputs if 0 < len(out) < 2 * SMALL]


def zipped(data: bytes, method: int) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr(zipfile.ZipInfo("trace"), data, method)
    return buffer.getvalue()


def trace_seeds(traceconv: str) -> dict[str, list[bytes]]:
    perf = [thin_perf(data) for data in files("perf/*.data")]
    chrome = [thin_json(data) for data in files("chrome-json/cases/[!e]*", "chrome-json/made-*", "chrome-json/rec-*")]
    text = [thin_ftrace_text(data) for data in files("ftrace/*.txt")]
    dat = files("ftrace/*.dat")
    perfetto = [data[:SMALL] for data in files("perfetto/*.pftrace*")]
    pprof = files("pprof/*.pb.gz")
    nettrace = [data[: 2 * SMALL] for data in files("nettrace/*.nettrace")]
    sources = perf[::3] + chrome[::2] + text[:2] + dat[:1] + perfetto + pprof[:1] + nettrace
    return {
        "perf": perf,
        "chrome-json": chrome + converted(traceconv, "chrome-json", perf[:2] + text[:1] + perfetto),
        "perfetto": perfetto + converted(traceconv, "perfetto", sources),
        "ftrace-dat": dat,
        "ftrace-text": text,
        "pw-kernel": [data[:size] for data in files("pw-kernel/*.bin") for size in (1024, len(data))],
        "nettrace": nettrace + converted(traceconv, "nettrace", sources),
        "pprof": pprof + converted(traceconv, "pprof", sources[::3]),
        "folded": converted(traceconv, "folded", sources[::3]),
        "ir": converted(traceconv, "ir", sources),
    }


def other_seeds() -> dict[str, list[bytes]]:
    text = b"main;work 1\n" * 20
    zstd_frame = b"\x28\xb5\x2f\xfd\x20" + bytes([len(text)]) + (len(text) << 3 | 1).to_bytes(3, "little") + text
    [firmware] = files("pw-kernel/firmware.elf")
    entries = firmware.index(struct.pack("<I", 0xBAA98DEE))
    return {
        "wrappers": [gzip.compress(text, mtime=0), zstd_frame, zipped(text, 0), zipped(zstd_frame, 8)],
        "token-format": [b"%d %5.2f %s %c %#llx %p %*d%%\0\x02\0\0\x80\x3f\x02hi\x42\x7f\x01\x04\x04"],
        "token-section": [firmware[entries : entries + 512]],
        "firmware": [firmware],
        "gdb-replies": [b"+$OK#9a-$E14#aa%Stop:T05#00$0* #7a", b"PacketSize=1000;}]", b"O6869"],
        "perf-map": [data[:1024] for data in files("perf/symfs/tmp/*.map")],
        "jitdump": files("perf/symfs/srv/app/demo/*.dump"),
        "kallsyms": [data[:1024] + b"\nffffffffc0000000 t probe\t[driver]\n" for data in files("perf/kallsyms")],
        "elf": files("perf/symfs/srv/app/demo/libone.so", "perf/symfs/srv/app/demo/work"),
        "unwind-rules": [
            bytes([flags, len(rules)]) + rules + struct.pack("<8Q", *range(0x20, 0xA0, 0x10))
            for flags in range(4)
            # The frame base and return address: by offset, and by expression.
            for rules in (b"\x0c\x07\x10\x90\x01\x9e\x01", b"\x0f\x04\x77\x08\x38\x22\x10\x10\x02\x77\x00")
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traceconv")
    parser.add_argument("folder", type=Path, help="gets a folder of seeds for each target")
    args = parser.parse_args()
    for target, seeds in (trace_seeds(args.traceconv) | other_seeds()).items():
        (args.folder / target).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (args.folder / target / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
