"""Checks that no format includes another, and that the core includes no format. Run it from the repository's root."""

import argparse
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SIDES = ("readers", "writers")
OPEN_TO_FORMATS = ("converter/base", "converter/ir", "converter/symbols")
CORE = (*OPEN_TO_FORMATS, "converter/pipeline")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def folder_of(path: str) -> str:
    return "/".join(path.split("/")[:2])


def side_of(path: str) -> str:
    return path.split("/")[0]


def may_include(source: str, header: str) -> bool:
    if source.endswith("_test.cc") and folder_of(header) == "converter/testing":
        return True
    if side_of(source) in SIDES and side_of(header) in (*SIDES, "converter"):
        return folder_of(header) in (*OPEN_TO_FORMATS, folder_of(source), f"{side_of(source)}/common")
    return not (folder_of(source) in CORE and side_of(header) in SIDES)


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
