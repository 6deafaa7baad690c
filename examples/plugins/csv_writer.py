#!/usr/bin/env python3
"""Writes a row of CSV for each event, for spreadsheets and data frames.

    traceconv --plugin csv_writer.py perf.data -o samples.csv

Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers stay numbers.
"""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO

from traceconv_plugin import Message, Record, from_value, main, unpack_fields

DESCRIPTION = {"name": "csv", "summary": "a table with a row for each event", "extensions": [".csv"]}
COLUMNS = ("time_ns", "kind", "type", "name", "pid", "process", "tid", "track", "cpu", "value", "stack", "args")
# Where a cell may start: some spreadsheets split at semicolons, tabs or line ends whatever the quotes say.
FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")

Tables = dict[str, dict[int, Message]]


def inert(cell: Any) -> Any:
    return FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell


def frame_names(frame: Message, tables: Tables) -> list[str]:
    lines = tables["symbol"].get(frame.get("symbol", 0), {}).get("lines", [])
    return [line.get("function", "") for line in lines] or [hex(frame.get("address", 0))]


def args_of(event: Message, record_type: Message, tables: Tables) -> dict[str, Any]:
    args = unpack_fields(record_type.get("fields", []), event.get("fields", b""))
    for attribute in event.get("attributes", []):
        args[attribute.get("key") or attribute.get("kind", "ARG").lower()] = from_value(attribute.get("value", {}))
    if other := event.get("scheduling", {}).get("other_track"):
        args["other_tid"] = tables["track"][other]["tid"]
    return args


def row_of(event: Message, tables: Tables) -> tuple[Any, ...]:
    record_type, track = tables["type"][event["type"]], tables["track"][event["track"]]
    process = tables["process"].get(track.get("process", 0))
    stack = [name for frame in event.get("stack", []) for name in frame_names(tables["frame"][frame], tables)]
    args = args_of(event, record_type, tables)
    return (
        event.get("time_ns", 0),
        event.get("kind", "SAMPLE").lower(),
        record_type.get("source_name") or record_type.get("name"),
        event.get("name"),
        process and process.get("pid", 0),
        process and process.get("name"),
        track.get("tid"),
        " ".join(filter(None, (track.get("name"), track.get("series")))),
        event.get("cpu"),
        event.get("value", event.get("real_value", event.get("key"))),
        ";".join(reversed(stack)),
        json.dumps(args, ensure_ascii=False, default=bytes.hex) if args else "",
    )


def write(records: Iterator[Record], to: BinaryIO) -> None:
    tables: Tables = defaultdict(dict)
    with io.TextIOWrapper(to, encoding="utf-8", newline="") as text:
        table = csv.writer(text)
        table.writerow(COLUMNS)
        for kind, message in records:
            if kind == "event":
                table.writerow(map(inert, row_of(message, tables)))
            elif "id" in message:
                tables[kind][message["id"]] = message


if __name__ == "__main__":
    main(DESCRIPTION, write=write)
