"""Memory does not grow with the sequences of a Perfetto trace, nor with the flows that merged traces leave open."""

import json

import pytest

from harness import convert, peak_memory_bytes, run
from made_protobuf import message

CLEARED, NEEDS_STATE = 1, 2
INSTANT = 3
OLD_FLOW_IDS = 36
THREAD = message(1, message(10, 1, 60, message(1, 2, 4, message(1, 100, 2, 100))))


def instant(sequence, time, name=None, *fields):
    """With a name, it starts the sequence and interns the name. Without, it uses that name again."""
    names = () if name is None else (12, message(2, message(1, 1, 2, name)))
    flags = NEEDS_STATE if name is None else CLEARED | NEEDS_STATE
    return message(1, message(8, time, 10, sequence, 13, flags, *names, 11, message(9, INSTANT, 11, 2, 10, 1, *fields)))


@pytest.fixture(scope="module")
def short_sequences(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "in.pftrace"
    path.write_bytes(THREAD + b"".join(instant(2 + n, 10 + n, "log") for n in range(200_000)))
    return path


@pytest.mark.parametrize(
    "arguments",
    [
        "json",
        "pftrace",
        *(
            pytest.param(arguments, marks=pytest.mark.full)
            for arguments in ("pftrace --reencode", "pftrace --start 1us", "nettrace", "tcir", "firefox.json")
        ),
    ],
)
def test_many_sequences_fit_the_default_bound(arguments, short_sequences, tmp_path):
    extension, *options = arguments.split()
    assert peak_memory_bytes(short_sequences, "-o", tmp_path / f"out.{extension}", *options, "--threads", 2) < 128 << 20


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_sequence_keeps_its_names_while_many_others_come(is_cut, tmp_path):
    count = 30_000
    names = [f"the thread with the number {n}" for n in range(count)]
    first = (instant(2 + n, 1000 * (1 + n), name) for n, name in enumerate(names))
    again = (instant(2 + n, 1000 * (1 + count + n)) for n in range(count))
    (source := tmp_path / "in.pftrace").write_bytes(b"".join([THREAD, *first, *again]))
    if is_cut:
        run(source, "-o", source := tmp_path / "cut.pftrace", "--start", f"{count}us", "--memory", "32M")
    convert(source, tmp_path / "out.json", "--memory", "32M")
    events = json.loads((tmp_path / "out.json").read_bytes())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "i"] == names * (1 if is_cut else 2)


@pytest.mark.parametrize("copies", [100, pytest.param(500, marks=pytest.mark.full)])
def test_a_merge_of_traces_with_open_flows_keeps_to_its_budget(copies, tmp_path):
    points = (instant(1, 10 + n, None if n else "post", OLD_FLOW_IDS, 1 + n) for n in range(8000))
    (source := tmp_path / "in.pftrace").write_bytes(THREAD + b"".join(points))
    options = ("-o", tmp_path / "out.pftrace", "--memory", "64M", "--threads", 2)
    assert peak_memory_bytes(*[source] * copies, *options) < 80 << 20
