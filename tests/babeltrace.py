"""Asks babeltrace2 what a CTF trace holds."""

import json
import re
import tarfile
import tempfile
from typing import NamedTuple

from harness import run_program

LINE = re.compile(r"(?:\[(\d+)\.(\d{9})\] )?(?:\S+ )?(\S+): ?(.*)")
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\[\d+\] =|[\w.+-]+|\S')


class Event(NamedTuple):
    time_ns: int
    name: str
    fields: dict  # Of all its scopes; the payload's win. An enumeration is its number, and NAME_label its label.


def value_of(tokens):
    token = tokens.pop()
    if token == "(":
        label = tokens.pop()
        while tokens.pop() != "=":
            pass
        return value_of(tokens), json.loads(label) if label[0] == '"' else "", tokens.pop()
    if token not in "{[":
        return json.loads(token) if token[0] == '"' or "." in token else int(token, 0)
    members = {}
    while (key := tokens.pop()) not in "}]":
        if key == ",":
            continue
        if token == "{":
            tokens.pop()
        members[key] = value_of(tokens)
        if isinstance(members[key], tuple):
            members[key], members[f"{key}_label"], _ = members[key]
    return members if token == "{" else list(members.values())


def event_of(line):
    seconds, nanoseconds, name, scopes = LINE.fullmatch(line).groups()
    parts = []
    tokens = TOKEN.findall(scopes)[::-1]
    while tokens:
        parts.append(value_of(tokens))
        del tokens[-1:]
    return Event(int(seconds + nanoseconds) if seconds else 0, name, {k: v for part in parts for k, v in part.items()})


def events_in(path):
    """Of a folder or a tar archive, in time order."""
    with tempfile.TemporaryDirectory() as folder:
        if path.is_file():
            with tarfile.open(path) as archive:
                archive.extractall(folder)
        result = run_program("babeltrace2", "--clock-seconds", "--no-delta", folder if path.is_file() else path)
    return [event_of(line) for line in result.stdout.decode(errors="replace").splitlines()]


def calls_in(events, name_of):
    """[tid, start, duration or -1, name] for each function that LTTng-UST saw entered."""
    calls, stacks = [], {}
    for time_ns, name, fields in events:
        if name.endswith(":func_entry"):
            calls.append([fields["vtid"], time_ns, -1, name_of(fields["addr"])])
            stacks.setdefault(fields["vtid"], []).append(calls[-1])
        elif name.endswith(":func_exit"):
            call = stacks[fields["vtid"]].pop()
            call[2] = time_ns - call[1]
    return calls


def binary_and_offset(events, address):
    return next(
        (fields["path"], address - fields["baddr"])
        for _, name, fields in events
        if name.endswith(":bin_info") and 0 <= address - fields["baddr"] < fields["memsz"]
    )
