"""Checks that includes run one way, as docs/architecture.md draws it. Run it from the repository's root."""

import argparse
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SIDES = ("readers", "writers")
OURS = ("app", "converter", *SIDES)
CONVERTER = ("converter/base", "converter/ir", "converter/analysis", "converter/symbols")
# What each folder below the formats may use, beside itself. The rest of app may use anything.
USES = {
    "converter/base": CONVERTER[:0],
    "converter/ir": CONVERTER[:1],
    "converter/analysis": CONVERTER[:2],
    "converter/symbols": CONVERTER[:2],
    "app/pipeline": CONVERTER,
}
# Everything else pairs slices through SliceTable.
PRIVATE = ("converter/analysis/slices/open_slices.h",)
WITHOUT_SYSTEM_CALLS = (
    "converter/base/",
    "converter/ir/",
    "converter/analysis/",
    "app/pipeline/",
    "readers/",
    "writers/",
)
SYSTEM_HEADER = re.compile(
    r"(sys|linux|netinet)/.*|(dirent|dlfcn|fcntl|malloc|poll|pthread|sched|signal|spawn|unistd)\.h"
)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def folder_of(path: str) -> str:
    return "/".join(path.split("/")[:2])


def side_of(path: str) -> str:
    return path.split("/")[0]


def may_include(source: str, header: str) -> bool:
    is_test = source.endswith("_test.cc")
    if SYSTEM_HEADER.fullmatch(header):
        return is_test or source.startswith("converter/base/os/") or not source.startswith(WITHOUT_SYSTEM_CALLS)
    if side_of(header) not in OURS or folder_of(header) == folder_of(source):
        return True
    if folder_of(header) == "app/testing":
        return is_test or side_of(source) not in OURS
    if header in PRIVATE:
        return False
    if side_of(source) in SIDES:
        return folder_of(header) in (*CONVERTER, f"{side_of(source)}/common")
    if folder_of(source) in USES:
        return folder_of(header) in USES[folder_of(source)]
    return side_of(source) != "converter"


def resolve(source: str, written: str) -> str:
    """The header's path from the root, also where the include is relative to its file."""
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), written))
    return beside if written.startswith(".") or Path(beside).exists() else posixpath.normpath(written)


def violations(source: str) -> Iterator[str]:
    for number, line in enumerate(Path(source).read_text(encoding="utf-8").splitlines(), 1):
        match = INCLUDE.match(line)
        if match and not may_include(source, header := resolve(source, match[1])):
            yield f"{source}:{number}: {folder_of(source)} may not include {header}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    found = [message for file in parser.parse_args().files for message in violations(posixpath.normpath(file))]
    for message in found:
        print(message)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
