"""What V8's profiles and speedscope files hold, worked out from their JSON. Nothing here runs traceconv."""

import gzip
import json
from collections import Counter
from decimal import Decimal
from itertools import accumulate, pairwise

from source_figures import UNIT_NS, Truth, of_samples, of_slices


def document(path):
    data = path.read_bytes()
    return json.loads(gzip.decompress(data) if path.suffix == ".gz" else data, parse_float=Decimal)


def nested(node):
    yield node
    for child in node.get("children", ()):
        yield from nested(child)


def v8(path):
    profile = document(path)
    nodes = profile.get("nodes") or list(nested(profile["head"]))
    names = {node["id"]: node.get("callFrame", node)["functionName"] or "(anonymous)" for node in nodes}
    if "selfSize" in nodes[0]:
        sizes = Counter()
        for node in nodes:
            sizes[names[node["id"]]] += node["selfSize"]
        return Truth("profile", +sizes, event="inuse_space")
    times = profile.get("timestamps") or list(accumulate(profile["timeDeltas"]))
    lengths = [1000 * (end - start) for start, end in pairwise(times)]
    samples = zip(profile["samples"], [*lengths, lengths[-1]])
    return of_samples("cpu", [(1, names[leaf], ns) for leaf, ns in samples if names[leaf] != "(idle)"], 1)


def speedscope(path):
    file = document(path)
    names, samples, slices = [frame["name"] for frame in file["shared"]["frames"]], [], []
    for thread, profile in enumerate(file["profiles"]):
        unit_ns, opened = UNIT_NS[profile["unit"]], []
        for stack, weight in zip(profile.get("samples", ()), profile.get("weights", ())):
            samples.append((thread, names[stack[-1]] if stack else "[unknown]", round(weight * unit_ns)))
        for event in profile.get("events", ()):
            time = int(Decimal(float(event["at"])) * unit_ns + Decimal("0.5"))  # It stands for a double.
            if event["type"] == "O":
                opened.append([thread, time, -1, names[event["frame"]]])
                slices.append(opened[-1])
            else:
                begin = opened.pop()
                begin[2] = time - begin[1]
    if slices:
        return of_slices(slices, None)
    truth = of_samples("time", samples, 1)
    truth.kind = "profile"  # Its samples have no times.
    return truth
