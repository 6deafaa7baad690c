"""The converting command: files, pipes, wrappers, reports and exit codes."""

import gzip
import json
import os
import pty
import re
import subprocess
import zipfile

import pytest

from harness import PERF_SYMBOLS, TESTDATA, TRACECONV, convert, expected, info, run, run_program
from made_traces import slice_event, write_json
from oracles import perfetto_summary, pprof_raw

FP = TESTDATA / "perf/fp.data"


def folded(source, *args, **options):
    return run(source, "--to", "folded", "-o", "-", *PERF_SYMBOLS, *args, **options).stdout


def test_report_says_what_was_read_and_written(tmp_path):
    output = tmp_path / "out.nettrace"
    report = convert(FP, output, *PERF_SYMBOLS).report
    assert (report["version"], report["status"], report["filtered"]) == (1, "ok", 0)
    assert report["inputs"] == [{"path": str(FP), "format": "perf", "bytes": FP.stat().st_size}]
    shown = {"event": "cpu-clock", "unit": "milliseconds"}
    assert report["outputs"] == [{"path": str(output), "format": "nettrace", "bytes": output.stat().st_size} | shown]
    assert report["events"] == expected(FP)["samples"] == sum(report["by_type"].values())
    assert report["start_ns"] < report["end_ns"]
    assert 0 < report["frames"]["named"] < report["frames"]["total"]
    del report["outputs"]
    assert info(FP, *PERF_SYMBOLS).items() >= report.items()


def test_info_names_the_processes():
    assert re.search(r"\d+  pid \d+ +work\n", run("info", FP).text)


def zipped(path, data):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("perf.data", data)
    return path.read_bytes()


WRAPPERS = {
    "none": lambda path, data: data,
    "gzip": lambda path, data: gzip.compress(data),
    "gzip members": lambda path, data: gzip.compress(data[:999]) + gzip.compress(data[999:]),
    "zstd": lambda path, data: run_program("zstd", stdin=data).stdout,
    "zstd of gzip": lambda path, data: run_program("zstd", stdin=gzip.compress(data)).stdout,
    "zip": zipped,
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrappers_and_pipes_change_nothing(tmp_path, wrapper):
    path = tmp_path / "input"
    data = WRAPPERS[wrapper](path, FP.read_bytes())
    path.write_bytes(data)
    assert folded(path) == folded("-", stdin=data) == folded(FP)


@pytest.mark.parametrize("wrapper", ["gzip", "zip"])
def test_a_wrong_checksum_is_damage(tmp_path, wrapper):
    path = tmp_path / "input"
    data = bytearray(WRAPPERS[wrapper](path, FP.read_bytes()))
    data[-8 if wrapper == "gzip" else 14] ^= 1
    path.write_bytes(data)
    assert convert(path, tmp_path / "out.folded", code=3).losses["input.wrapper_damaged"] == 1


def test_a_cut_wrapper_keeps_the_events_before_the_cut(tmp_path):
    whole = write_json(tmp_path / "in.json", [slice_event(f"s{i}", i, 1) for i in range(20000)])
    (tmp_path / "cut.gz").write_bytes(gzip.compress(whole.read_bytes())[:50000])
    result = convert(tmp_path / "cut.gz", tmp_path / "out.json", code=3)
    assert result.report["status"] == "salvaged"
    assert "the gzip wrapper is cut short" in result.stderr
    assert 5000 < result.report["events"] == perfetto_summary(tmp_path / "out.json")["slices"] < 20000


def test_compressed_outputs_hold_the_plain_bytes(tmp_path):
    source = write_json(tmp_path / "in.json", [slice_event(f"s{i}", i, 1) for i in range(30000)])
    run(source, "-o", "a.json", "-o", "a.json.gz", "-o", "A.JSON.ZST", cwd=tmp_path)
    plain = (tmp_path / "a.json").read_bytes()
    assert len(plain) > 1 << 20
    assert run_program("gzip", "-dc", tmp_path / "a.json.gz").stdout == plain
    assert run_program("zstd", "-dc", stdin=(tmp_path / "A.JSON.ZST").read_bytes()).stdout == plain


def test_pprof_is_compressed_once_under_any_of_its_names(tmp_path):
    names = ["a.pprof", "a.pb.gz", "a.prof", "a.pprof.gz"]
    run(FP, *(word for name in names for word in ("-o", tmp_path / name)))
    assert len({(tmp_path / name).read_bytes() for name in names}) == 1
    assert pprof_raw(tmp_path / "a.pb.gz").totals[0] == expected(FP)["samples"]


def test_several_outputs_equal_separate_runs(tmp_path):
    names = ["o.nettrace", "o.json", "o.pftrace", "o.pprof", "o.folded", "o.html"]
    run("-i", FP, *PERF_SYMBOLS, *(word for name in names for word in ("-o", tmp_path / name)))
    for name in names:
        run(FP, *PERF_SYMBOLS, "-o", tmp_path / f"alone-{name}")
        assert (tmp_path / name).read_bytes() == (tmp_path / f"alone-{name}").read_bytes(), name


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "usage: traceconv INPUT..."),
        ([FP], "no output is given"),
        (["-o", "a.json"], "no input is given"),
        ([FP, "-o", "a.txt"], "a.txt: cannot tell the format from the extension"),
        ([FP, "-o", "-"], "standard output needs --to"),
        ([FP, "-o", "a", "--to", "perf"], "cannot write the format 'perf'"),
        ([FP, "-o", "a.json", "--from", "html"], "cannot read the format 'html'"),
        ([FP, "-o", "a.json", "-o", "./a.json"], "the output is named twice"),
        ([FP, "-o", "a.json", "--report", "a.json"], "the report and an output are the same file"),
        ([FP, "-o", FP, "--to", "json"], "the output is also an input"),
        ([FP, "-o", "a.json", "--report", FP], "the output is also an input"),
        ([FP, "-o", ".", "--to", "json"], "the output is a folder"),
        ([FP, "-o", "a.json", "--threds", "2"], "unrecognised option '--threds'; did you mean --threads?"),
        ([FP, "--ouptut=a.json"], "did you mean --output?"),
        ([FP, "-o", "a.json", "--colour"], "unrecognised option '--colour'\ntraceconv: see 'traceconv --help'"),
        ([FP, "-o", "a.json", "--report", "--strict"], "--report needs a value, but --strict follows it"),
        (["bach", "in", "--out-dir", "out"], "did you mean 'traceconv batch'?"),
        (["info"], "no input is given\ntraceconv: see 'traceconv info --help'"),
        ([FP, "-o", "a.json", "--threads", "0"], "--threads needs a whole number from 1 to 1024, not '0'"),
        ([FP, "-o", "a.json", "--memory", "1M"], "--memory must be at least 32M"),
        ([FP, "-o", "a.json", "--start", "5"], "--start needs a time with a unit"),
        ([FP, "-o", "a.json", "--start", "2s", "--end", "1s"], "--end must be after --start"),
        ([FP, "-o", "a.json", "--offset", "1=1s"], "--offset names input 1"),
        ([FP, "-o", "a.json", "--symfs", "missing"], "--symfs missing: cannot open"),
        (["-", "-", "-o", "a.json"], "standard input can be read only once"),
        (["systrace", FP, "out.txt"], "trace_processor_shell"),
    ],
)
def test_usage_errors_say_why_and_write_nothing(tmp_path, args, message):
    assert message in run(*args, code=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [[], ["batch"]])
def test_help_is_a_command_too(tmp_path, command):
    assert run("help", *command, cwd=tmp_path).text == run(*command, "--help").text


def test_strict_fails_on_a_loss_and_keeps_the_old_output(tmp_path):
    output = tmp_path / "out.nettrace"
    output.write_text("old")
    result = convert(TESTDATA / "perf/lost.data", output, "--strict", "--no-symbols", code=1)
    assert (result.report["status"], result.report["outputs"]) == ("failed", [])
    assert "perf.recorder_lost" in result.report["error"]
    assert output.read_text() == "old"


def test_what_a_format_cannot_carry_is_counted(tmp_path):
    counter = {"ph": "C", "name": "heap", "pid": 1, "ts": 1, "args": {"bytes": 5}}
    source = write_json(tmp_path / "in.json", [slice_event("a", 0, 5), counter, counter])
    assert convert(source, tmp_path / "out.pprof").losses == {"pprof.not_carried": 2}
    write_json(source, [counter])
    assert "no event to write: pprof can carry none" in convert(source, tmp_path / "none.pprof", code=1).stderr
    assert not (tmp_path / "none.pprof").exists()
    convert(source, tmp_path / "none.pprof", "--allow-empty")
    assert pprof_raw(tmp_path / "none.pprof").samples == []


def test_a_loss_that_several_writers_see_counts_once(tmp_path):
    source = write_json(tmp_path / "in.json", [slice_event("a", 0, 5), {"ph": "E", "ts": 9, "pid": 1, "tid": 1}])
    assert convert(source, tmp_path / "a.json", "-o", tmp_path / "a.pftrace").losses == {"slices.stray_end": 1}


def test_a_file_that_a_flag_names_is_no_output(tmp_path):
    names = tmp_path / "kallsyms"
    names.write_text("old")
    assert "also an input" in run(FP, "--kallsyms", names, "-o", names, "--to", "json", code=2).stderr


@pytest.mark.parametrize("extension", ["nettrace", "json", "pftrace"])
def test_a_timeline_made_from_a_profile_is_reported_as_invented(tmp_path, extension):
    (loss,) = convert("-", tmp_path / f"out.{extension}", stdin=b"app;main;work 3\n").losses
    assert loss.endswith(".invented_timeline")


def test_quiet_prints_nothing_on_success(tmp_path):
    assert run(FP, "-o", tmp_path / "out.nettrace", "--quiet").stderr == ""


def test_an_output_keeps_its_mode_and_is_written_through_a_link(tmp_path):
    target = tmp_path / "real.folded"
    target.write_text("old")
    target.chmod(0o600)
    (tmp_path / "link.folded").symlink_to("real.folded")
    run(FP, *PERF_SYMBOLS, "-o", tmp_path / "link.folded")
    assert (tmp_path / "link.folded").is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (folded(FP), 0o600)


def test_a_terminal_gets_a_progress_bar(tmp_path):
    source = write_json(tmp_path / "in.json", [slice_event("s", i, 1) for i in range(100000)]).read_bytes()
    ours, theirs = pty.openpty()
    command = [TRACECONV, "-", "-o", tmp_path / "out.json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=theirs, env={"TERM": "xterm"}) as process:
        os.close(theirs)
        process.stdin.write(source[: 1 << 20])
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.stdin.write(source[1 << 20 :])
    assert re.search(rb"reading +[\d,]+ events", os.read(ours, 1 << 16))


def test_json_mode_takes_operands_or_pipes(tmp_path):
    run(FP, "-o", tmp_path / "in.pftrace")
    run(tmp_path / "in.pftrace", "-o", tmp_path / "usual.json")
    run("json", tmp_path / "in.pftrace", tmp_path / "any-name")
    piped = run("json", stdin=(tmp_path / "in.pftrace").read_bytes()).stdout
    assert piped == (tmp_path / "any-name").read_bytes() == (tmp_path / "usual.json").read_bytes()
    assert json.loads(piped)["traceEvents"]


def test_profile_mode_writes_a_file_for_each_process(tmp_path):
    run(FP, *PERF_SYMBOLS, "-o", tmp_path / "in.pftrace")
    run("profile", "--output-dir", tmp_path / "all", tmp_path / "in.pftrace")
    files = sorted((tmp_path / "all").iterdir())
    assert len(files) == expected(FP)["pids"]
    assert sum(pprof_raw(file).totals[0] for file in files) == expected(FP)["samples"]
    run("profile", "--pid", files[0].name.split(".")[1], "--output-dir", tmp_path / "one", tmp_path / "in.pftrace")
    assert [file.name for file in (tmp_path / "one").iterdir()] == [files[0].name]
