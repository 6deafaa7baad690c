"""What names the track of an async slice in Perfetto."""

import pytest

from harness import TESTDATA, convert
from ir_files import to_value, write_ir
from oracles import perfetto_sql

QUERY = """select track.name as track, extract_arg(slice.arg_set_id, 'debug.lane') as lane
           from slice join track on track.id = track_id"""


def fetch_with(path, source_name, attribute):
    event = {"type": 1, "track": 1, "key": 7, "name": "fetch"}
    records = [
        ("type", {"id": 1, "source_name": source_name}),
        ("process", {"id": 1, "pid": 1}),
        ("track", {"id": 1, "process": 1, "tid": 1}),
        ("event", event | {"kind": "ASYNC_BEGIN", "time_ns": 10, "attributes": [attribute]}),
        ("event", event | {"kind": "ASYNC_END", "time_ns": 20}),
    ]
    return write_ir(path, records)


@pytest.mark.parametrize("route", [["pftrace"], ["tcir", "pftrace"]])
def test_an_arg_called_lane_is_only_an_arg(route, tmp_path):
    path = TESTDATA / "faults/arg-named-lane.json"
    for extension in route:
        convert(path, path := tmp_path / f"out.{extension}")
    assert perfetto_sql(path, QUERY) == [{"track": "drive", "lane": "left"}]


def test_a_track_keeps_its_name_from_perfetto_to_perfetto(tmp_path):
    attribute = {"kind": "PROPERTY", "key": "async_track", "value": to_value("network")}
    convert(fetch_with(tmp_path / "in.tcir", "fetch", attribute), tmp_path / "first.pftrace")
    convert(tmp_path / "first.pftrace", tmp_path / "second.pftrace", "--reencode")
    assert perfetto_sql(tmp_path / "second.pftrace", QUERY) == [{"track": "network", "lane": "network"}]


def test_a_perfetto_trace_stored_with_only_the_arg_keeps_its_track_names(tmp_path):
    stored = fetch_with(tmp_path / "in.tcir", "track_event", {"key": "lane", "value": to_value("network")})
    convert(stored, tmp_path / "out.pftrace")
    assert perfetto_sql(tmp_path / "out.pftrace", QUERY) == [{"track": "network", "lane": "network"}]
