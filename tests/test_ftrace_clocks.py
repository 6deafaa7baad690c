"""Trace clocks that do not count nanoseconds."""

import pytest

from harness import convert
from trace_dat import TraceDat, pages, tick

TRACE_CLOCK = 4


def span(source, tmp_path, *options):
    result = convert(source, tmp_path / "out.json", *options)
    return result.report["start_ns"], result.report["end_ns"], result.losses


@pytest.mark.parametrize(
    ("clock", "options", "wanted"),
    [
        ("uptime", (), (5 * 10**9, 7 * 10**9, {})),
        ("x86-tsc", ("--tick-hz", "2GHz"), (250, 350, {})),
        ("x86-tsc", (), (500, 700, {"ftrace.clock_ticks": 1})),
        ("mono", ("--tick-hz", "2GHz"), (500, 700, {})),
    ],
)
def test_trace_dat(clock, options, wanted, tmp_path):
    data = TraceDat([pages([(500, tick(1)), (700, tick(2))])], [(TRACE_CLOCK, f"local [{clock}]\0".encode())])
    (tmp_path / "in.dat").write_bytes(data.version_6())
    assert span(tmp_path / "in.dat", tmp_path, *options) == wanted


def test_text_needs_the_rate(tmp_path):
    source = tmp_path / "in.txt"
    source.write_text("".join(f"worker-5 [000] .... {ticks}: tick: n=1\n" for ticks in (500, 700)))
    assert span(source, tmp_path, "--tick-hz", "100") == (5 * 10**9, 7 * 10**9, {})
    assert "--tick-hz" in convert(source, tmp_path / "out.json", "--strict", code=1).stderr
