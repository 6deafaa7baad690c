"""Every output of a profile with drop_frames and keep_frames shows what `go tool pprof` shows of it."""

import pytest

from flame_page import stacks_in
from harness import convert, folded_of, run
from made_protobuf import message
from oracles import nettrace_folded, pprof_traces

# Frames from the root. A plus joins a function to one that is inlined into it.
STACKS = [
    "main;work;malloc;sbrk",
    "main;work+malloc+grow;sbrk",
    "main;malloc_hook;trace",
    "main;pool::operator()(int);refill",
    "main;(anonymous namespace)::take(int);refill",
    "main;my_malloc;sbrk",
    "malloc;start;malloc;sbrk",
    "boot+malloc;start",
]
DROP = r"malloc.*|pool::operator\(\)|.*::take"


def profile(path, drop=DROP):
    frames = sorted({frame for stack in STACKS for frame in stack.split(";")})
    strings = ["", "samples", "count", drop, "malloc_hook", *sorted({f for frame in frames for f in frame.split("+")})]
    data = message(1, message(1, 1, 2, 2), 7, 3, 8, 4) + b"".join(message(6, text) for text in strings)
    data += b"".join(message(5, message(1, index, 2, index)) for index in range(4, len(strings)))
    for number, frame in enumerate(frames, 1):
        lines = b"".join(message(4, message(1, strings.index(name))) for name in reversed(frame.split("+")))
        data += message(4, message(1, number) + lines)
    for power, stack in enumerate(STACKS):
        locations = b"".join(message(1, frames.index(frame) + 1) for frame in reversed(stack.split(";")))
        data += message(2, locations + message(2, 2**power))
    path.write_bytes(data)
    return path


@pytest.fixture
def source(tmp_path):
    return profile(tmp_path / "in.pb")


@pytest.mark.parametrize("options", [(), ("--redact",)])
def test_folded_stacks(source, options):
    wanted = pprof_traces(source)
    assert wanted["main;work"] == 3
    assert folded_of(source, "--inlines", *options) == wanted


def test_the_flame_graph_nettrace_and_top(source, tmp_path):
    wanted = pprof_traces(source)
    result = convert(source, page := tmp_path / "out.html", "-o", tmp_path / "out.nettrace", "--inlines", "--strict")
    assert result.losses["pprof.dropped_frames"] == 6
    assert {";".join(stack): value for stack, value in stacks_in(page).items()} == wanted
    shown = nettrace_folded(tmp_path / "out.nettrace", "--weight")
    assert {";".join(frame.rpartition("!")[2] for frame in stack.split(";")): n for stack, n in shown.items()} == wanted
    assert "refill" not in run("top", source).text


@pytest.mark.parametrize("extension", ["pprof", "tcir"])
def test_pprof_and_the_ir_keep_the_patterns_instead(extension, source, tmp_path):
    assert convert(source, tmp_path / f"out.{extension}").losses == {}
    assert folded_of(tmp_path / f"out.{extension}", "--inlines") == pprof_traces(source)


def test_a_malformed_pattern_drops_nothing(tmp_path):
    source = profile(tmp_path / "in.pb", drop="malloc(")
    assert convert(source, tmp_path / "out.folded").losses == {"pprof.bad_pattern": 1}
    assert folded_of(source, "--inlines") == pprof_traces(source)
