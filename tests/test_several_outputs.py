"""An output and its losses do not depend on the outputs that are written beside it."""

import json

import pytest

from harness import convert, run
from ir_files import read_items
from made_traces import event, slice_event, write_json


def interrupts(path, cpus):
    lines = (
        f"worker-5 [{cpu:03}] .... 0.{2 * n + 1 + i:06}: softirq_{edge}: vec=3 [action=NET_RX]\n"
        for n, cpu in enumerate(cpus)
        for i, edge in enumerate(("entry", "exit"))
    )
    path.write_text("".join(lines))
    return path


@pytest.mark.parametrize("options", [(), ("--split-every", "1s")])
def test_the_ir_has_no_lanes_of_a_timeline_beside_it(options, tmp_path):
    source = interrupts(tmp_path / "in.txt", [0, 1])
    run(source, "-o", tmp_path / "alone.tcir", *options)
    run(source, "-o", tmp_path / "beside.json", "-o", tmp_path / "beside.tcir", *options)
    alone, beside = (next(tmp_path.glob(f"{stem}*.tcir")).read_bytes() for stem in ("alone", "beside"))
    assert alone == beside


def test_the_ir_defines_a_lane_that_is_first_used_late(tmp_path):
    run(interrupts(tmp_path / "in.txt", [0] * 20_000 + [1]), "-o", tmp_path / "out.tcir", "--event", "slices")
    assert read_items(tmp_path / "out.tcir")[-1].track.get("name") == "SoftIrq Cpu 1"


def test_a_split_counts_what_two_writers_lose_once(tmp_path):
    source = write_json(tmp_path / "in.json", [slice_event("a", 0, 10), slice_event("b", 5, 10), event("E", "", 20)])
    alone = convert(source, tmp_path / "a.json", "--split-every", "1s").losses
    assert alone == {"slices.moved_to_lane": 1, "slices.stray_end": 1}
    assert convert(source, tmp_path / "b.json", "-o", tmp_path / "b.pftrace", "--split-every", "1s").losses == alone


def test_a_difference_counts_what_two_writers_lose_once(tmp_path):
    def losses(*outputs):
        flags = [word for name in outputs for word in ("-o", name)]
        run("diff", "base.json", "new.json", *flags, "--report", "report", cwd=tmp_path)
        return {loss["id"]: loss["count"] for loss in json.loads((tmp_path / "report").read_bytes())["losses"]}

    write_json(tmp_path / "base.json", [slice_event("a;b", 0, 10)])
    write_json(tmp_path / "new.json", [slice_event("a;b", 0, 30)])
    assert losses("a.folded", "b.folded") == losses("c.folded") != {}
