"""The points of a flow that share a nanosecond keep their order, whichever slices they lie in."""

import pytest

from harness import convert
from made_traces import event, slice_event, write_json
from oracles import perfetto_queries

ARROWS = "select a.name||'>'||b.name as f from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"


def point(phase, tid, key=1):
    return event(phase, "message", 5, tid=tid, id=key, bp="e")


def begin(name, ts, tid, **more):
    return event("B", name, ts, tid=tid, **more)


def end(ts, tid):
    return event("E", "", ts, tid=tid)


CASES = {
    "the sender ends last": (
        [begin("send", 5, 1), point("s", 1), slice_event("receive", 5, 1, tid=2), point("f", 2), end(9, 1)],
        ["send>receive"],
    ),
    "there and back": (
        [begin("a", 5, 1), point("s", 1), begin("b", 5, 2), point("t", 2), point("f", 1), end(7, 2), end(9, 1)],
        ["a>b", "b>a"],
    ),
    "bound to the slices": (
        [begin("send", 5, 1, bind_id=1, flow_out=True), slice_event("receive", 5, 1, tid=2, bind_id=1, flow_in=True),
         end(9, 1)],
        ["send>receive"],
    ),
}  # fmt: skip


@pytest.mark.parametrize("extension", ["json", "pftrace"])
@pytest.mark.parametrize("case", CASES)
def test_the_trace_processor_draws_the_same_arrows(case, extension, tmp_path):
    events, arrows = CASES[case]
    output = tmp_path / f"out.{extension}"
    assert convert(write_json(tmp_path / "in.json", events), output).losses == {}
    rows, summary = perfetto_queries(output, ARROWS, "--summary")
    assert ([row["f"] for row in rows], summary["problems"]) == (arrows, {})


def test_a_swap_that_nesting_forces_is_reported(tmp_path):
    events = [slice_event("inner", 5, 1), point("s", 1), slice_event("outer", 5, 3), point("f", 1)]
    assert convert(write_json(tmp_path / "in.json", events), tmp_path / "out.json").losses == {"slices.swapped_flow": 1}
