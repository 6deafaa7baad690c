"""`fuzz_seeds.py FOLDER` writes each reader's first fuzz inputs to FOLDER/READER/, and its flags to READER.flags."""

import sys
import tempfile
from pathlib import Path

from every_format import READERS, REREAD, unpacked, write_all
from harness import TESTDATA
from thinning import SMALL


def flags_of(name):
    """As --NAME=VALUE, because libFuzzer takes any other word for a folder."""
    flags = []
    for word in map(str, READERS[name].options if name in READERS else ()):
        flags.append(word if word.startswith("--") else f"{flags.pop()}={word}")
    return flags


def own_seeds(reader):
    patterns = reader.seeds or [sample.name for sample in reader.samples if not sample.writer]
    paths = [path for pattern in patterns for path in sorted(TESTDATA.glob(pattern)) if path.is_file()]
    return [reader.thin(unpacked(path)) for path in paths]


def converted(seed, options):
    """{format: bytes} for each format that we both write and read. Thinning can leave nothing to convert."""
    with tempfile.TemporaryDirectory() as folder:
        outputs, report = write_all("-", Path(folder), *options, writers=REREAD, stdin=seed, code=(0, 1, 3))
        return {} if report["status"] == "failed" else {name: unpacked(path) for name, path in outputs.items()}


def write_seeds(folder):
    seeds = {name: own_seeds(reader) for name, reader in READERS.items()}
    for outputs in [converted(seed, READERS[name].options) for name in READERS for seed in seeds[name][::4]]:
        for name, data in outputs.items():
            if 0 < len(data) < 2 * SMALL:
                seeds[name].append(data)
    for name in READERS:
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.flags").write_text("".join(f"{flag}\n" for flag in flags_of(name)))
        for number, seed in enumerate(seeds[name]):
            (folder / name / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
