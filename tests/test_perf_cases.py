"""perf recordings that are built here: hard orders of records, damage, and what needs other hardware or kernels."""

import random
import struct

import pytest

import perf_files as p
from harness import TESTDATA, convert, parse_folded, run_program
from oracles import nettrace_events, nettrace_folded

A = 0x10000
K = 0xFFFFFFFFA0000000
START = p.comm(0, "app") + p.mmap(0, A, 0x1000, "/none/a")


@pytest.fixture
def fold(tmp_path):
    def fold(data, *options, code=0):
        (tmp_path / "in.data").write_bytes(data)
        fold.result = convert(tmp_path / "in.data", tmp_path / "out.folded", *options, code=code)
        return parse_folded((tmp_path / "out.folded").read_text())

    return fold


def nettrace(data, tmp_path, *options):
    (tmp_path / "in.data").write_bytes(data)
    convert(tmp_path / "in.data", tmp_path / "out.nettrace", *options)
    return tmp_path / "out.nettrace"


def test_a_mapping_holds_from_its_time_and_leaves_the_pieces_beside_it(fold):
    chain = [A + 0x100, A + 0x500, A + 0x900]
    records = (p.sample(30, chain), p.sample(10, chain), p.sample(31, chain), p.mmap(20, A + 0x400, 0x400, "/none/b"))
    assert fold(p.pipe(START, *records)) == {"app;[a];[a];[a]": 1, "app;[a];[b];[a]": 2}


@pytest.mark.parametrize("missing", [0, 8, 4000, 4800])
def test_samples_of_kilobytes_keep_the_records_between_them_and_a_cut_loses_one(missing, fold):
    rounds = [p.mmap(10 * n, A, 0x1000, f"/none/m{n}") + p.sample(10 * n + 1, [A + 1] * 600) for n in range(1, 301)]
    data = p.pipe(START, *rounds)
    stacks = fold(data[: len(data) - missing], code=3 if missing else 0)
    assert stacks == {"app" + f";[m{n}]" * 600: 1 for n in range(1, 300 if missing else 301)}


def test_fork_exec_and_a_reused_pid(fold):
    records = [
        p.fork(10, 2, parent=1),
        p.mmap(11, A, 0x1000, "/none/later"),
        p.fork(12, 3, parent=2),
        p.comm(20, "new", pid=2, is_exec=True),
        p.mmap(22, A, 0x1000, "/none/new", pid=2),
        p.leave(30, 2, parent=1),
        p.fork(40, 2, parent=1),
        *(p.sample(time, [A], pid=2) for time in (15, 21, 23, 31, 41)),
        p.sample(50, [A], pid=3),
    ]
    wanted = {"app;[a]": 2, "new;[unknown]": 1, "new;[new]": 2, "app;[later]": 1}
    assert fold(p.pipe(START, *records)) == wanted
    assert fold(p.pipe(START, *reversed(records))) == wanted


def test_without_times_the_order_of_the_file_decides(fold):
    records = (p.comm(None, "app"), p.mmap(None, A, 9, "/none/a"), p.sample(None, [A]), p.mmap(None, A, 9, "/none/b"))
    data = p.pipe(*records, p.sample(None, [A]), attrs=[p.attr(sample_type=p.BASIC & ~p.TIME, flags=0)])
    assert fold(data) == {"app;[a]": 1, "app;[b]": 1}
    assert fold.result.losses["perf.no_times"] == 1


def test_bpf_programs_have_their_names_over_time(fold):
    chain = [p.IN_KERNEL, K + 4, p.IN_USER, A]
    symbols = p.ksymbol(1, K, 64, "bpf_prog_1_first") + p.ksymbol(20, K, 64, "bpf_prog_2_second")
    stacks = fold(p.pipe(START, symbols, *(p.sample(time, chain, mode=p.KERNEL) for time in (10, 30, 31))))
    assert stacks == {"app;[a];bpf_prog_1_first": 1, "app;[a];bpf_prog_2_second": 2}


def test_guest_addresses_are_not_looked_up_in_the_host(fold):
    records = (p.sample(1, [A], mode=p.GUEST_USER), p.sample(2, [p.IN_GUEST_KERNEL, A], mode=p.GUEST_KERNEL))
    assert fold(p.pipe(START, *records)) == {"app;[guest.user]": 1, "app;[guest.kernel]": 1}


def test_branch_stacks_are_calls_only_when_recorded_as_such(fold):
    more = p.mmap(0, 2 * A, 9, "/none/b") + p.mmap(0, 3 * A, 9, "/none/c")
    sample = p.sample(1, [p.IN_USER, A], tail=p.words(2, 2 * A, A, 0, 3 * A, 2 * A, 0))
    layout = p.BASIC | p.BRANCHES
    assert fold(p.pipe(START, more, sample, attrs=[p.attr(sample_type=layout, branches=1 << 11)])) == {
        "app;[c];[b];[a]": 1
    }
    assert fold(p.pipe(START, more, sample, attrs=[p.attr(sample_type=layout, branches=8)])) == {"app;[a]": 1}
    assert fold.result.losses["perf.branch_history"] == 1


def test_deferred_user_frames_join_their_samples_from_another_cpus_buffer(fold):
    def deferred(time, cookie):
        return p.sample(time, [p.IN_KERNEL, K, p.DEFERRED, cookie], mode=p.KERNEL)

    first_cpu = [p.user_stack(10 * n + 5, n, [A, A + 1]) for n in range(1, 20_000) if n != 7]
    second_cpu = [deferred(10 * n + step, n) for n in range(1, 20_001) for step in (0, 1)]
    stacks = fold(p.pipe(START, p.ksymbol(0, K, 9, "bpf_k"), *first_cpu, *second_cpu))
    assert stacks == {"app;[a];[a];bpf_k": 39_996, "app;bpf_k": 4}
    assert fold.result.losses["perf.deferred_stack_missing"] == 4


@pytest.mark.parametrize("step", [1, -1], ids=["forward", "overwrite"])
def test_running_totals_become_weights_across_segments_and_threads(step, fold):
    layout = {"sample_type": p.BASIC | p.READ, "read_format": 4, "flags": p.SAMPLE_ID_ALL | p.INHERIT}
    samples = [p.sample(n, [A], tid=tid, read=p.words(n * tid, 1)) for n in range(1, 15_001) for tid in (1, 2)]
    stacks = fold(p.pipe(START, *samples[::step], attrs=[p.attr(**layout)]), "--weight", "period")
    assert (stacks, fold.result.report["events"]) == ({"app;[a]": 45_000}, 30_000)


def test_off_cpu_totals_come_at_the_end_of_the_trace(fold):
    layout = p.BASIC | p.IDENTIFIER

    def of_event(number, record):
        return p.record(9, p.words(number) + record[8:], p.USER)

    mapping = p.record(1, p.mmap(0, A, 9, "/none/a")[8:] + p.words(0), p.USER)
    records = (
        mapping,
        of_event(1, p.sample(500, [A])),
        of_event(2, p.sample(2**64 - 2**32, [p.IN_USER, A], period=77)),
    )
    attrs = [p.attr(sample_type=layout), p.attr(config=10, sample_type=layout)]
    data = p.file(*records, attrs=attrs, names=["cpu-clock", "offcpu-time"])
    assert fold(data, "--event", "offcpu-time", "--weight", "period") == {"pid 1;[a]": 77}
    assert fold.result.report["end_ns"] == 500
    assert "perf.bad_time" not in fold.result.losses


def test_off_cpu_samples_are_unpacked_from_bpf_output(fold):
    output = struct.pack("<ii", 1, 1) + p.words(900, 3, p.IN_USER, A, A + 1, 0) + bytes(4)
    sample = p.record(9, p.words(K) + p.origin(5, 5, 10) + p.words(1) + struct.pack("<I", len(output)) + output, 1)
    attrs = [p.attr(config=10, sample_type=p.BASIC & ~p.CALLCHAIN | p.RAW)]
    assert fold(p.file(START, sample, attrs=attrs, names=["offcpu-time"]), "--weight", "period") == {"app;[a];[a]": 900}


def test_switch_records_give_waits_under_the_sampled_stack(tmp_path):
    records = (p.sample(100, [A]), p.switch(100, out=True), p.switch(400, out=False))
    path = nettrace(p.pipe(START, *records, attrs=[p.attr(config=3)]), tmp_path)
    assert nettrace_folded(path, "--event", "Universal.Events/cswitch", "--weight") == {"[no stack]": 0, "a!?": 300}


def jit_recording(tmp_path, **layout):
    loads = [("load", 10, A, 16, "first"), ("move", 20, A, A + 64, 16), ("load", 30, A, 16, "second")]
    (tmp_path / "jit-7.dump").write_bytes(p.jitdump(7, *loads))
    maps = (p.mmap(1, A, 0x1000, "//anon"), p.mmap(2, 2 * A, 9, "/none/jit-7.dump"), p.mmap(33, A, 0x2000, "//anon"))
    samples = (p.sample(15, [A]), p.sample(25, [A + 64]), p.sample(35, [A]), p.sample(36, [A]))
    return p.pipe(p.comm(0, "vm"), *maps, *samples, attrs=[p.attr(**layout)])


def test_jitdump_with_a_move_and_a_reused_address(fold, tmp_path):
    data = jit_recording(tmp_path, flags=p.SAMPLE_ID_ALL | p.USE_CLOCKID, clock=1)
    assert fold(data) == {"vm;first": 2, "vm;second": 2}
    started = [e for e in nettrace_events(nettrace(data, tmp_path)) if e["name"] == "ExistingProcess" and e["pid"] == 1]
    assert [event["payload"]["NamespaceId"] for event in started] == [7]


def test_jitdump_on_another_clock_names_only_what_is_certain(fold, tmp_path):
    assert fold(jit_recording(tmp_path)) == {"vm;first": 1, "vm;[anon]": 3}
    assert fold.result.losses["perf.jitdump_clock"] == 2


def test_the_perf_map_of_a_containers_first_process_and_of_dotnet(fold, tmp_path):
    (tmp_path / "perf-1.map").write_text(f"{A:x} 10 Program.Main\n")
    outer, inner = 4_190_002, 4_190_003
    records = (
        p.namespaces(0, outer, 50),
        p.fork(5, inner, parent=outer),
        p.namespaces(6, inner, 51),
        p.comm(7, "dotnet", pid=inner, is_exec=True),
        p.mmap(8, A, 0x1000, "/memfd:doublemapper (deleted)", pid=inner, offset=0x5000),
    )
    assert fold(p.pipe(*records, p.sample(9, [A], pid=inner))) == {"dotnet;Program.Main": 1}


@pytest.mark.parametrize("size", [8, 700_001])
def test_reading_resumes_after_a_hole(size, fold):
    before = p.pipe(START, *(p.sample(time, [A]) for time in range(100)))
    assert fold(before + bytes(size) + b"".join(p.sample(200 + n, [A]) for n in range(100)), code=3) == {"app;[a]": 200}
    (hole,) = (loss for loss in fold.result.report["losses"] if loss["id"] == "perf.hole")
    assert (hole["count"], hole["first_offset"]) == (1, len(before))


def test_a_bad_record_and_an_unknown_one_cost_only_themselves(fold):
    too_deep = p.record(9, p.words(A) + p.origin(1, 1, 5) + p.words(1, 2**61), p.USER)
    data = p.pipe(START, too_deep, p.record(1, b""), p.record(99, b"odd"), p.sample(9, [A]))
    assert fold(data, code=3) == {"app;[a]": 1}
    assert (fold.result.losses["perf.bad_record"], fold.result.losses["perf.unknown_record"]) == (2, 1)


def test_records_inside_payloads_do_not_mislead_the_parallel_survey(fold):
    decoys = p.sample(1, [A]) * 900
    raw = struct.pack("<I", len(decoys) + 4) + bytes(4) + decoys
    aux_trace = p.record(71, p.words(len(decoys) * 30, 0, 0, 0, 0)) + decoys * 30
    samples = [p.sample(n, [A], tail=raw) for n in range(30)]
    data = p.pipe(START, *samples, aux_trace, *samples, attrs=[p.attr(sample_type=p.BASIC | p.RAW)])
    assert fold(data) == {"app;[a]": 60}


def test_a_large_shuffled_recording_gives_the_same_bytes_however_it_is_run(tmp_path):
    rng = random.Random(1)
    runs = [
        b"".join(
            p.sample(start + 7 * n, [A + rng.randrange(4096) for _ in range(6)], tid=1 + n % 3) for n in range(size)
        )
        for start, size in ((rng.randrange(50_000), rng.choice((3, 200, 9000))) for _ in range(20))
    ]
    data = p.pipe(START, p.FINISHED_ROUND.join(runs), p.mmap(30_000, A, 2048, "/none/b"))
    ways = (("--threads", 1), ("--threads", 2), ("--threads", 8), ("--memory", "32M"))
    assert len({nettrace(data, tmp_path, *options).read_bytes() for options in ways}) == 1


def test_a_tracepoint_that_does_not_fit_its_format_keeps_its_bytes(tmp_path):
    recording = (TESTDATA / "perf/pipe-tracepoints.data").read_bytes()
    field = b"long id;\toffset:8;\tsize:8;\tsigned:1;\n\tfield:unsigned long args[6];\toffset:16;"
    assert field in recording
    (tmp_path / "in.data").write_bytes(recording.replace(field, field.replace(b"16", b"96")))
    assert convert(tmp_path / "in.data", tmp_path / "out.nettrace").losses["perf.bad_payload"] == 117
    payloads = [e["payload"] for e in nettrace_events(tmp_path / "out.nettrace") if e["name"] == "sys_enter"]
    assert len(payloads) == 117
    assert all(payload["raw"] and "args" not in payload for payload in payloads)


def test_damage_in_compressed_records_keeps_what_came_before(fold):
    def compressed(records):
        return p.record(81, run_program("zstd", "-c", stdin=records).stdout)

    first, second = compressed(START + p.sample(1, [A])), compressed(p.sample(2, [A]))
    assert fold(p.pipe(first, second)) == {"app;[a]": 2}
    assert fold(p.pipe(first, p.record(81, b"not zstd"), second), code=3) == {"app;[a]": 1}
    assert fold.result.losses["perf.bad_compression"] == 1
    bomb = compressed(p.record(70, bytes(65520)) * 1100)
    assert fold(p.pipe(first, bomb), code=3) == {"app;[a]": 1}
    assert "expand more than" in fold.result.stderr
