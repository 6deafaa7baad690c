"""Small Chrome JSON traces, written in view of the test that needs them. Times are microseconds."""

import json


def event(phase, name, ts, pid=1, tid=1, **more):
    return {"ph": phase, "name": name, "cat": "c", "ts": ts, "pid": pid, "tid": tid, **more}


def slice_event(name, ts, dur, pid=1, tid=1, **more):
    return event("X", name, ts, pid, tid, dur=dur, **more)


def process_name(pid, name):
    return {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}


def write_json(path, events, **top_level):
    path.write_text(json.dumps({"traceEvents": events, **top_level}))
    return path
