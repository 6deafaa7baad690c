"""The manual's pages, and the commands in them. CONTRIBUTING.md says how a command is marked."""

import re
from dataclasses import dataclass

from harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]

BLOCK = r"^(?:<!-- (?P<mark>[^\n]*) -->\n)?```(?P<language>\w*)\n(?P<body>.*?)^```$"
FLAGS = re.MULTILINE | re.DOTALL


@dataclass
class Command:
    line: str
    output: str | None = None  # What the page shows that it prints.


def blocks(page):
    return list(re.finditer(BLOCK, page.read_text(), FLAGS))


def text_of(page, language):
    return "".join(block["body"] for block in blocks(page) if block["language"] == language)


def prose(page):
    return re.sub(BLOCK, "", page.read_text(), flags=FLAGS)


def commands(page):
    """Those that are not marked, in the page's order."""
    for found in re.finditer(rf"{BLOCK}|`(?P<inline>traceconv (?!on )[^`]*)`", page.read_text(), FLAGS):
        if line := found["inline"]:
            # Without a file, or with a placeholder, it only names a command. "traceconv on X" is a benchmark peer.
            if re.search(r"\.\w", line) and not re.search(r"\b[A-Z]{3,}\b", line):
                yield Command(line.replace("\n", " "))
        elif found["mark"]:
            continue
        elif found["language"] == "sh":
            lines = found["body"].replace("\\\n", "").splitlines()
            yield from (Command(line) for line in lines if "# needs " not in line)
        elif found["language"] == "console":
            line, _, output = found["body"].partition("\n")
            yield Command(line.removeprefix("$ "), output)
