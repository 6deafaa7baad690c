"""Slices that never end, names that are data, and huge events take flat memory, and keep their totals."""

import json
import random
import re
import sys
from collections import Counter

import pytest

from every_format import EXTENSIONS
from harness import ROOT, convert, folded_of, parse_folded, peak_memory_bytes, run
from made_traces import slice_event, write_json
from oracles import perfview_cpu

sys.path.append(str(ROOT / "bench"))

import wide_traces as shapes  # noqa: E402
from wide_traces import chrome_json, event  # noqa: E402

MOST_BYTES = 128_000_000
FREE_NAMES = 100_000


def saved(path, pieces):
    with path.open("wb") as file:
        file.writelines(pieces)
    return path


def written(path, events):
    return saved(path, chrome_json(events))


def by_leaf(stacks):
    totals = Counter()
    for stack, weight in stacks.items():
        totals[stack.rpartition(";")[2]] += weight
    return totals


def instant_names(count):
    return chrome_json(event("i", f"frame {i}", i) for i in range(count))


def crossed_on_a_thread(count):
    return (
        piece.replace(b'"ph":"b"', b'"ph":"B"').replace(b'"ph":"e"', b'"ph":"E"')
        for piece in shapes.json_crossed(count)
    )


SHAPES = {
    shapes.json_lost_ends: 1_000_000,
    shapes.json_names: 1_000_000,
    instant_names: 1_000_000,
    shapes.json_open_async: 1_000_000,
    shapes.json_crossed: 200_000,
    crossed_on_a_thread: 200_000,
    shapes.json_big_args: 30,
    shapes.json_big_array: 30_000_000,
}


@pytest.fixture(scope="module", params=SHAPES, ids=lambda shape: shape.__name__)
def wide(request, tmp_path_factory):
    path = saved(tmp_path_factory.mktemp("wide") / "in.json", request.param(SHAPES[request.param]))
    yield path
    path.unlink()


def test_a_profile_takes_flat_memory(wide, tmp_path):
    assert peak_memory_bytes(wide, "-o", tmp_path / "out.pprof", "--threads", 2) < MOST_BYTES


@pytest.mark.parametrize(
    ("shape", "count", "writer"),
    [(shapes.perf_forks, 100_000, "nettrace"), (shapes.json_names, 1_000_000, "table")],
)
def test_many_cores_keep_to_the_same_bound(shape, count, writer, tmp_path):
    source = saved(tmp_path / "in", shape(count))
    assert peak_memory_bytes(source, "--to", writer, "-o", tmp_path / "out", "--threads", 16) < MOST_BYTES


@pytest.mark.full
@pytest.mark.parametrize("extension", [*EXTENSIONS.values(), "top"])
def test_every_writer_takes_flat_memory(wide, extension, tmp_path):
    output = tmp_path / f"out{extension}"
    words = ("top", wide) if extension == "top" else (wide, "-o", output)
    assert peak_memory_bytes(*words, "--threads", 2) < MOST_BYTES
    output.unlink(missing_ok=True)


@pytest.mark.parametrize("extension", [".nettrace", ".folded"])
def test_lost_ends_do_not_make_the_output_grow_faster_than_the_trace(extension, tmp_path):
    sizes = []
    for count in (100_000, 1_000_000):
        convert(saved(tmp_path / "in.json", shapes.json_lost_ends(count)), tmp_path / f"out{extension}")
        sizes.append((tmp_path / f"out{extension}").stat().st_size)
    assert sizes[1] < 12 * sizes[0]


def test_lost_ends_keep_the_self_time_of_every_name(tmp_path):
    choose, stack, events, expected = random.Random(3), [], [], Counter()
    for time_us in range(30_000):
        if stack:
            expected[stack[-1]] += 1000
        if not stack or choose.random() < 0.55:
            stack.append(f"f{choose.randrange(30)}")
            events.append(event("B", stack[-1], time_us))
        else:
            events.append(event("E", stack.pop(), time_us))
    result = convert(written(tmp_path / "in.json", events), tmp_path / "out.folded")
    stacks = parse_folded((tmp_path / "out.folded").read_text())
    assert by_leaf(stacks) == expected
    assert result.losses == {"folded.unfinished_slice": len(stack), "folded.lost_ends": len(stack) - 1}
    assert len(stack) > 2000 and max(text.count(";") for text in stacks) < 400


@pytest.mark.parametrize(("depth", "ends"), [(256, False), (1000, True)])
def test_deep_recursion_keeps_its_stack(depth, ends, tmp_path):
    events = [event("B", "f", 0) for _ in range(depth)]
    events += [event("X", "leaf", i, ',"dur":1') for i in range(30_000)]
    events += [event("E", "f", 30_000) for _ in range(depth if ends else 0)]
    assert folded_of(written(tmp_path / "in.json", events)) == {"pid 1" + ";f" * depth + ";leaf": 30_000_000}


def test_late_names_are_kept_if_they_weigh_and_else_counted_by_pattern(tmp_path):
    count = FREE_NAMES + 20_000
    late = [event("X", "GET /slow/7", 2 * count, ',"dur":500'), event("X", "shut down", 3 * count, ',"dur":1')]
    late += [event("X", "flush 2", 4 * count + i, ',"dur":1') for i in range(20)]
    result = convert(
        saved(tmp_path / "in.json", [*shapes.json_names(count), *chrome_json(late)]), tmp_path / "out.folded"
    )
    expected = {f"GET /item/{i}": 1000 for i in range(FREE_NAMES)}
    expected |= {"GET /item/#": 20_000_000, "GET /slow/7": 500_000, "shut down": 1000}
    before_its_share = count // 16_384
    expected |= {"flush #": 1000 * before_its_share, "flush 2": 1000 * (20 - before_its_share)}
    assert by_leaf(parse_folded((tmp_path / "out.folded").read_text())) == expected
    assert result.losses == {"slices.many_names": 20_000 + before_its_share}


def test_names_without_a_pattern_keep_their_total(tmp_path):
    letters, count = str.maketrans("0123456789", "abcdefghij"), FREE_NAMES + 20_000
    events = (event("X", str(i).translate(letters), i, ',"dur":1') for i in range(count))
    result = convert(written(tmp_path / "in.json", events), tmp_path / "out.folded")
    totals = by_leaf(parse_folded((tmp_path / "out.folded").read_text()))
    assert (totals.total(), totals["[other names]"]) == (1000 * count, 1000 * (20_000 - 8192))
    assert result.losses == {"slices.many_names": 20_000 - 8192}


def test_async_slices_find_their_ends_however_many_are_open(tmp_path):
    count, events, expected = 100_000, [], Counter()
    events += [event("b", f"job{i % 7}", i, f',"cat":"c","id":{i}') for i in range(count)]
    for i in range(count):
        ends = i % 3 != 0
        expected[f"job{i % 7}"] += 1000 * ((count + i if ends else 3 * count) - i - 1 * (i % 5 == 0 and not ends))
        if ends:
            events.append(event("e", f"job{i % 7}", count + i, f',"cat":"c","id":{i}'))
        elif i % 5 == 0:
            events += [event(phase, "step", count + i + (phase == "e"), f',"cat":"c","id":{i}') for phase in "be"]
            expected["step"] += 1000
    events += [event(phase, "last", 3 * count, ',"cat":"c","id":"last"') for phase in "be"]
    result = convert(written(tmp_path / "in.json", events), tmp_path / "out.folded")
    assert by_leaf(parse_folded((tmp_path / "out.folded").read_text())) == expected
    assert result.losses["folded.unfinished_slice"] == (count + 2) // 3


def test_more_stacks_than_stay_in_memory_keep_their_totals(tmp_path):
    events, expected = [event("B", "main", 0)], Counter()
    for outer in range(600):
        events.append(event("X", f"a{outer}", 500 * outer, ',"dur":500'))
        events += [event("X", f"b{inner}", 500 * outer + inner, ',"dur":1') for inner in range(500)]
        expected.update({f"pid 1;main;a{outer};b{inner}": 1000 for inner in range(500)})
    assert folded_of(written(tmp_path / "in.json", events)) == expected


def test_an_event_with_too_many_values_loses_only_its_args(tmp_path):
    source = saved(tmp_path / "in.json", shapes.json_big_array(8_400_000))
    assert convert(source, tmp_path / "out.json").losses == {"chrome_json.too_many_values": 1}
    (only,) = json.loads((tmp_path / "out.json").read_bytes())["traceEvents"]
    assert (only["name"], only["dur"], only.get("args", {})) == ("f", 1, {})
    assert run(source, "--to", "folded", "-o", "-", "--strict").text == "pid 1;f 1000\n"


def test_ranks_with_the_same_names_merge_to_nettrace_within_the_budget(tmp_path):
    rank = saved(tmp_path / "rank.json", shapes.json_names(10_000))
    options = ("-o", tmp_path / "out.nettrace", "--memory", "64M", "--threads", 2)
    assert peak_memory_bytes(*[rank] * 120, *options) < 80 << 20


def test_processes_that_share_some_names_each_show_their_own_in_perfview(tmp_path):
    spans = [(pid, number) for pid in (1, 2, 3) for number in range(0, 200, pid)]
    events = [slice_event(f"step {n}", 10 * n, pid, pid=pid, tid=pid) for pid, n in spans]
    convert(write_json(tmp_path / "in.json", events), tmp_path / "out.nettrace")
    stacks = perfview_cpu(tmp_path / "out.nettrace")
    shown = {(int(re.search(r"\((\d+)\)", stack)[1]), stack.rpartition("!")[2]): ns for stack, ns in stacks.items()}
    assert shown == {(pid, f"step {n}"): 1000 * pid for pid, n in spans}


def paired_threads(count):
    return chrome_json(event("BE"[i % 2], "request", i, tid=i // 2 + 1) for i in range(2 * count))


@pytest.mark.parametrize(
    ("shape", "writer"),
    [(shapes.json_threads, "chrome-json"), (paired_threads, "nettrace"), (paired_threads, "firefox")],
)
def test_a_slice_on_each_of_many_threads_takes_flat_memory(tmp_path, shape, writer):
    source = saved(tmp_path / "in.json", shape(500_000))
    assert peak_memory_bytes(source, "--to", writer, "-o", tmp_path / "out", "--threads", 2) < MOST_BYTES
