"""Asks the JDK's own `jfr` what a recording holds."""

import gzip
import json
import re
import tempfile
from datetime import datetime
from pathlib import Path

from harness import run_program
from source_figures import of_samples


def jfr(path, *arguments):
    data = path.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        (plain := Path(folder) / "in.jfr").write_bytes(gzip.decompress(data) if path.suffix == ".gz" else data)
        return run_program("jfr", "-J-XX:TieredStopAtLevel=1", "-J-Dfile.encoding=UTF-8", *arguments, plain).text


def events(path, names, depth=1):
    """[(type, values)], in time order."""
    text = jfr(path, "print", "--json", "--stack-depth", depth, "--events", names)
    found = [(event["type"], event["values"]) for event in json.loads(text)["recording"]["events"]]
    return sorted(found, key=lambda event: time_ns(event[1]["startTime"]))


def time_ns(text):
    fraction = re.search(r"\.(\d+)|$", text)[1] or "0"
    return int(datetime.fromisoformat(re.sub(r"\.\d+", "", text)).timestamp()) * 10**9 + int(fraction.ljust(9, "0"))


def duration_ns(text):
    minutes, seconds, fraction = re.fullmatch(r"PT(?:(\d+)M)?(?:(\d+)(?:\.(\d+))?S)?", text).groups("0")
    return (int(minutes) * 60 + int(seconds)) * 10**9 + int(fraction.ljust(9, "0"))


def leaf(values):
    frames = (values["stackTrace"] or {}).get("frames")
    if not frames:
        return "[unknown]"
    method = frames[0]["method"]
    owner = (method["type"] or {}).get("name")
    is_native = not owner or method["descriptor"].endswith(")L;")
    return method["name"] if is_native else f"{owner.replace('/', '.')}.{method['name']}"


def execution_samples(path):
    """The Truth of a recording whose period never changes."""
    pattern = r'@Name\("([\w.]*jdk\.ExecutionSample)"\)'
    metadata = jfr(path, "metadata", "--ids")
    name = re.search(pattern, metadata)[1]
    id = int(re.findall(r"// id: (\d+)", metadata[: re.search(pattern, metadata).start()])[-1])
    found = events(path, "ExecutionSample,ActiveSetting")
    settings = {v["name"]: v["value"] for type, v in found if type != name and v["id"] == id}
    if "period" in settings:
        period_ns = int(settings["period"].removesuffix(" ms")) * 10**6
    else:
        period_ns = int(settings["interval"]) or 10**7
    samples = [(v["sampledThread"]["osThreadId"], leaf(v), period_ns) for type, v in found if type == name]
    truth = of_samples("cpu", samples, 1)
    truth.spelling = lambda text: re.sub(r"\+0x\w+[./]\d+|[./]0x\w+", "", text)  # Of lambdas, which the JDK shortens.
    return truth
