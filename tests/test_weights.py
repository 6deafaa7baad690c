"""Which weight each profile output shows by default, and the unit that it names."""

import gzip
import struct
from collections import Counter

import pytest

import perf_files as made
from harness import PERF_SYMBOLS, TESTDATA, convert, corpus, expected, parse_folded
from oracles import perfview_cpu, perfview_views, pprof_raw, pprof_top, speedscope
from source_figures import leaves

UNEVEN = TESTDATA / "faults/defaults/uneven-periods.data"
FP = TESTDATA / "perf/fp.data"
HOT, COLD = 0x1010, 0x2010
CYCLES_AT_4_KHZ = made.attr(pmu=0, config=0, flags=made.SAMPLE_ID_ALL | made.FREQUENCY, period=4000)
MAPS = made.mmap(0, 0x1000, 0x1000, "/none/hot"), made.mmap(0, 0x2000, 0x1000, "/none/cold")


def functions(stacks):
    return Counter({leaf.rpartition("!")[2]: value for leaf, value in leaves(stacks).items()})


def shown(result):
    (output,) = result.report["outputs"]
    return output["event"], output["unit"]


def recording(tmp_path, samples, attr=None):
    path = tmp_path / "in.data"
    path.write_bytes(made.pipe(made.comm(0, "app"), *MAPS, *samples, attrs=[attr or made.attr()]))
    return path


def test_uneven_periods_are_the_weight_in_every_profile(tmp_path):
    results = {ext: convert(UNEVEN, tmp_path / f"out.{ext}") for ext in ("folded", "pprof", "nettrace", "html")}
    assert {shown(result) for result in results.values()} == {("page-faults", "count")}
    folded = leaves(parse_folded((tmp_path / "out.folded").read_text()))
    total = sum(folded.values())
    assert {name: round(100 * value / total) for name, value in folded.items()} == {"[start]": 1, "[fill]": 99}
    assert {name: flat for name, (flat, _) in pprof_top(tmp_path / "out.pprof").items() if flat} == folded
    assert leaves(perfview_cpu(tmp_path / "out.nettrace")) == {"start!?": folded["[start]"], "fill!?": folded["[fill]"]}


def test_weight_count_counts_uneven_samples(tmp_path):
    assert shown(convert(UNEVEN, tmp_path / "out.folded", "--weight", "count")) == ("page-faults", "samples")
    folded = leaves(parse_folded((tmp_path / "out.folded").read_text()))
    assert folded["[start]"] == 9 * folded["[fill]"] > 0


def test_even_periods_stay_counts(tmp_path):
    result = convert(FP, tmp_path / "out.folded", *PERF_SYMBOLS)
    assert sum(parse_folded((tmp_path / "out.folded").read_text()).values()) == expected(FP)["samples"]
    assert "cpu-clock in samples" in result.stderr


def test_recordings_of_two_rates_are_added_by_weight(tmp_path):
    fast, slow = tmp_path / "fast.data", tmp_path / "slow.data"
    fast.write_bytes(made.pipe(*MAPS, *(made.sample(1 + i, [HOT], period=250_000) for i in range(8))))
    slow.write_bytes(made.pipe(*MAPS, *(made.sample(1 + i, [COLD], period=1_000_000) for i in range(2))))
    assert shown(convert([fast, slow], tmp_path / "out.folded"))[1] == "nanoseconds"
    assert leaves(parse_folded((tmp_path / "out.folded").read_text())) == {"[hot]": 2_000_000, "[cold]": 2_000_000}


def test_a_second_of_cpu_is_a_thousand_milliseconds_in_perfview(tmp_path):
    source = recording(tmp_path, (made.sample(1 + i * 250_000, [HOT], period=250_000) for i in range(4000)))
    result = convert(source, tmp_path / "out.nettrace")
    views = perfview_views(tmp_path / "out.nettrace")
    assert (views["samples"], views["metric"]) == (4000, 1000)
    assert "in milliseconds" in result.stderr
    for weight, metric, unit in [("count", 4000, "samples"), ("period", 10**9, "nanoseconds")]:
        assert shown(convert(source, tmp_path / "out.nettrace", "--weight", weight))[1] == unit
        assert perfview_views(tmp_path / "out.nettrace")["metric"] == metric


def test_each_thread_carries_its_own_remainder(tmp_path):
    # One remainder for all would give every whole millisecond to the same of four threads that take turns.
    samples = (made.sample(1 + i, [HOT], tid=10 + i % 4, period=250_000) for i in range(400))
    convert(recording(tmp_path, samples), tmp_path / "out.nettrace")
    assert sorted(perfview_cpu(tmp_path / "out.nettrace").values()) == [25] * 4


def test_threads_that_each_run_for_less_than_a_millisecond_add_up(tmp_path):
    samples = (made.sample(1 + i, [HOT], tid=10 + i, period=250_000) for i in range(400))
    convert(recording(tmp_path, samples), tmp_path / "out.nettrace")
    assert perfview_views(tmp_path / "out.nettrace")["metric"] == 100


@pytest.mark.parametrize("through", [None, "tcir", "nettrace"])
def test_cycles_at_a_frequency_are_milliseconds_with_the_shares_of_their_periods(tmp_path, through):
    periods = [(HOT, 900_000)] * 2000 + [(COLD, 100_000)] * 2000
    samples = (made.sample(1 + i * 250_000, [address], period=period) for i, (address, period) in enumerate(periods))
    source = recording(tmp_path, samples, CYCLES_AT_4_KHZ)
    if through:
        convert(source, source := tmp_path / f"between.{through}")
    assert shown(convert(source, tmp_path / "out.nettrace"))[1] == "milliseconds"
    assert leaves(perfview_cpu(tmp_path / "out.nettrace")) == {"hot!?": 900, "cold!?": 100}


def test_the_burst_with_which_cycles_start_is_no_cpu_time(tmp_path):
    burst = [made.sample(1 + i * 1000, [COLD], period=1) for i in range(100)]
    steady = [made.sample(100_000 + i * 250_000, [HOT], period=750_000) for i in range(1, 40)]
    convert(recording(tmp_path, burst + steady, CYCLES_AT_4_KHZ), tmp_path / "out.nettrace")
    assert leaves(perfview_cpu(tmp_path / "out.nettrace")) == {"hot!?": 10, "cold!?": 0}


def test_speedscope_counts_frames_without_a_name(tmp_path):
    source = recording(tmp_path, [made.sample(1, [HOT, COLD], period=7), made.sample(2, [COLD], period=3)])
    convert(source, tmp_path / "out.pprof")
    assert speedscope(tmp_path / "out.pprof")[0]["self"] == {"[hot]": 7, "[cold]": 3}
    assert convert(tmp_path / "out.pprof", tmp_path / "out.folded").report["frames"]["named"] == 0


def test_cycles_at_a_fixed_period_are_no_time(tmp_path):
    samples = (made.sample(1 + i, [HOT], period=1000) for i in range(5))
    result = convert(recording(tmp_path, samples, made.attr(pmu=0, period=1000)), tmp_path / "out.nettrace")
    assert (shown(result)[1], perfview_views(tmp_path / "out.nettrace")["metric"]) == ("count", 5000)


def test_a_merge_never_adds_two_units_in_perfview(tmp_path):
    clock = recording(tmp_path, [made.sample(1, [HOT], period=5_000_000)])
    result = convert([clock, UNEVEN], tmp_path / "out.nettrace")
    assert (shown(result)[1], perfview_views(tmp_path / "out.nettrace")["metric"]) == ("milliseconds", 5)


def test_the_default_column_of_a_pprof_comes_last(tmp_path):
    source = TESTDATA / "perf/two-events.data"
    convert(source, tmp_path / "out.pprof", *PERF_SYMBOLS)
    assert pprof_raw(tmp_path / "out.pprof").sample_types[-1] == "cpu/nanoseconds"
    period = next(event["period"] for name, event in expected(source)["events"].items() if "cpu-clock" in name)
    (seen,) = speedscope(tmp_path / "out.pprof")
    assert seen["total"] == period


def two_column_profile(values):
    """A pprof of one sample in `work`, with the columns cpu and locks, which names no default."""

    def field(number, body):
        return bytes([number << 3 | 2, len(body)]) + body

    strings = b"".join(field(6, text) for text in (b"", b"cpu", b"nanoseconds", b"locks", b"count", b"work"))
    columns = field(1, bytes([8, 1, 16, 2])) + field(1, bytes([8, 3, 16, 4]))
    code = field(4, bytes([8, 1]) + field(4, bytes([8, 1]))) + field(5, bytes([8, 1, 16, 5]))
    return gzip.compress(columns + field(2, field(1, b"\1") + field(2, struct.pack("2B", *values))) + code + strings)


@pytest.mark.parametrize(
    ("values", "options", "column", "metric"),
    [
        ((70, 3), (), "locks", 3),
        ((70, 0), (), "cpu", 70),
        ((70, 3), ("--event", "cpu"), "cpu", 70),
        ((70, 3), ("--weight", "cpu"), "cpu", 70),
    ],
)
def test_perfview_shows_the_column_that_folded_stacks_do(tmp_path, values, options, column, metric):
    (tmp_path / "in.pprof").write_bytes(two_column_profile(values))
    for output in ("out.folded", "out.nettrace"):
        assert shown(convert(tmp_path / "in.pprof", tmp_path / output, *options))[0] == column
    assert functions(perfview_cpu(tmp_path / "out.nettrace")) == {"work": metric}


def test_the_cpu_column_of_a_dotnet_profile_is_shown(tmp_path):
    source = corpus("pprof/dotnet.pb.gz")
    assert shown(convert(source, tmp_path / "out.nettrace")) == ("cpu", "nanoseconds")
    convert(source, tmp_path / "out.pprof")
    total = sum(flat for flat, _ in pprof_top(tmp_path / "out.pprof", "-unit=ns").values())
    assert perfview_views(tmp_path / "out.nettrace")["metric"] == pytest.approx(total, rel=1e-6)


def test_speedscope_opens_a_large_pprof(tmp_path):
    """It reads only the first member of a gzip file."""
    (tmp_path / "in.folded").write_text("".join(f"main;{i:04}{'x' * 300} 2\n" for i in range(2500)))
    convert(tmp_path / "in.folded", tmp_path / "out.pprof")
    (shown,) = speedscope(tmp_path / "out.pprof")
    assert (shown["total"], len(shown["self"])) == (5000, 2501)
