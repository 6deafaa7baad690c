"""Firefox profiles made by hand: one small program, in each of the layouts."""

import json

STRINGS = ["main", "parse", "0x1234", "app.js", "load", "paint", "https://example.test/a"]
MAIN, PARSE, UNNAMED, SCRIPT, LOAD, PAINT, URL = range(7)
SCHEMA = [{"name": "Fetch", "display": ["marker-chart"], "fields": [{"key": "url", "format": "unique-string"}]}]
CATEGORIES = [{"name": name, "color": "grey", "subcategories": ["Other"]} for name in ("Other", "Network")]
LIBRARY = {"name": "libwork.so", "path": "/opt/libwork.so", "debugName": "libwork.so", "breakpadId": "0", "codeId": ""}
# As folded stacks, in nanoseconds.
STACKS = {"app;main": 2_000_000, "app;main;parse": 6_000_000, "app;main;[libwork.so]": 2_000_000}
# name, start, end, phase, category, data. The second starts inside the first, and ends after it.
MARKERS = [
    [LOAD, 1, 0, 2, 1, {"type": "Fetch", "url": URL}],
    [PAINT, 2, 0, 2, 0, None],
    [LOAD, 0, 4.5, 3, 1, {"type": "Fetch", "status": 200}],
    [PAINT, 0, 6, 3, 0, None],
    [PARSE, 7, 8, 1, 0, None],
]
MARKER_COLUMNS = ["name", "startTime", "endTime", "phase", "category", "data"]
META = {"interval": 2, "startTime": 1.7e12, "processType": 0, "categories": CATEGORIES, "markerSchema": SCHEMA}
THREAD = {"name": "worker", "processName": "app", "pid": 7, "tid": 8}


def rows(columns, data):
    return {"schema": {name: place for place, name in enumerate(columns)}, "data": data}


def table(**columns):
    return columns | {"length": len(next(iter(columns.values())))}


def gecko():
    strings = ["main (app.js:3:1)[0]", *STRINGS[1:]]
    strings[UNNAMED] = "0x7000001234"
    thread = THREAD | {
        "samples": rows(["stack", "time"], [[0, 1], [1, 3], [1, 5], [1, 7], [2, 9]]),
        "markers": rows(MARKER_COLUMNS, MARKERS),
        "stackTable": rows(["prefix", "frame"], [[None, 0], [0, 1], [0, 2]]),
        "frameTable": rows(["location", "relevantForJS", "line"], [[MAIN, False, 4], [PARSE], [UNNAMED]]),
        "stringTable": strings,
    }
    counter = {"name": "malloc", "category": "Memory", "samples": rows(["time", "count"], [[1, 100], [2, -30]])}
    library = LIBRARY | {"start": 0x7000000000, "end": 0x7000010000, "offset": 0}
    profile = {"libs": [library], "meta": META | {"version": 34}, "counters": [counter], "threads": [thread]}
    return json.loads(json.dumps(profile))


def processed(version):
    tables = {
        "stackTable": table(frame=[0, 1, 2], prefix=[None, 0, 0]),
        "frameTable": table(func=[0, 1, 2], address=[-1, -1, 0x1234], line=[4, None, None]),
        "funcTable": table(name=[MAIN, PARSE, UNNAMED], resource=[-1, -1, 0], lineNumber=[3, None, None]),
        "resourceTable": table(name=[UNNAMED], lib=[0], type=[1]),
        "stringArray": STRINGS,
    }
    samples = table(stack=[0, 1, 2], weight=[1, 3, 1]) | {"weightType": "samples"}
    samples |= {"timeDeltas": [1, 6, 2]} if version >= 50 else {"time": [1, 7, 9]}
    counted = table(time=[1, 2], count=[100, -30])
    counter = {"name": "malloc", "category": "Memory", "pid": "7"}
    counter |= {"samples": counted} if version >= 48 else {"sampleGroups": [{"id": 0, "samples": counted}]}
    tables["funcTable"] |= {"source": [0, None, None]} if version >= 58 else {"fileName": [SCRIPT, None, None]}
    if version >= 66:
        tables["stackTable"] = table(frame=[0, 1, 2], prefixOffset=[0, 1, 2])
    if version >= 70:
        tables["frameTable"]["lib"] = [-1, -1, tables["resourceTable"].pop("lib")[0]]
    if version >= 71:
        tables["frameTable"] |= {"flags": [16, 0, 2], "lib": [0, 0, 0], "address": [0, 0, 0x1234], "line": [4, 9, 9]}
    if version >= 75:
        tables["funcTable"] |= {"flags": [8 | 16, 0, 4], "resource": [0, 0, 0], "source": [0, 0, 0]}
    shared = {key: tables.pop(key) for key in list(tables) if version >= (56 if key == "stringArray" else 60)}
    if version >= 58:
        shared["sources"] = table(filename=[SCRIPT])
    markers = table(**dict(zip(MARKER_COLUMNS, zip(*MARKERS))))
    thread = THREAD | tables | {"samples": samples, "markers": markers}
    profile = {"meta": META | {"preprocessedProfileVersion": version}, "threads": [thread], "counters": [counter]}
    (profile if version >= 41 else thread)["libs"] = [LIBRARY]
    return json.loads(json.dumps(profile | ({"shared": shared} if shared else {})))


def save(path, profile):
    path.write_text(json.dumps(profile))
    return path
