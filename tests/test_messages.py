"""What a run says on standard error, and what --help lists."""

import gzip
import re

import pytest

import perf_files as made
from harness import PERF_SYMBOLS, ROOT, TESTDATA, convert, run, run_program
from made_traces import slice_event, write_json

FP = TESTDATA / "perf/fp.data"
TWO_LINES = 160
FIVE_OUTPUTS = [word for name in ("pprof", "folded", "html", "csv", "nettrace") for word in ("-o", f"out.{name}")]


def warnings_of(result):
    return [line for line in result.stderr.splitlines() if re.match(r"traceconv: (warning|note): ", line)]


def test_a_clean_run_prints_one_line(tmp_path):
    (line,) = run(FP, *PERF_SYMBOLS, "-o", "out.nettrace", cwd=tmp_path).stderr.splitlines()
    assert re.search(r"wrote out.nettrace \([\d.]+ kB, cpu-clock in milliseconds\) for PerfView", line)
    assert len(line) <= TWO_LINES


def test_the_line_counts_the_notes_that_verbose_and_the_report_have(tmp_path):
    job = (FP, tmp_path / "out.json", *PERF_SYMBOLS)
    result = convert(*job)
    assert f"; --verbose adds {len(result.losses)} notes" in result.stderr
    in_full = convert(*job, "--verbose").stderr
    for loss in result.report["losses"]:
        assert f"note: {loss['message']} [{loss['id']}: " in in_full


def test_what_several_outputs_lack_is_said_once(tmp_path):
    counter = {"ph": "C", "name": "heap", "pid": 1, "ts": 1, "args": {"bytes": 5}}
    source = write_json(tmp_path / "in.json", [slice_event("a", 0, 5), counter, counter])
    assert warnings_of(run(source, *FIVE_OUTPUTS, cwd=tmp_path)) == [
        "traceconv: warning: left out events that flamegraph, folded, pprof and table cannot carry (2: counter); "
        "a .pftrace output keeps them"
    ]


@pytest.mark.parametrize("source", ["perf/tracepoints.data", "perfetto/rec-chromium-156.pftrace.gz"])
def test_warnings_about_real_traces_are_short_distinct_and_have_a_remedy(tmp_path, source):
    lines = warnings_of(run(TESTDATA / source, *FIVE_OUTPUTS, cwd=tmp_path))
    assert 0 < len(lines) == len(set(lines)) <= 6
    assert [line for line in lines if len(line) > TWO_LINES or "; " not in line] == []


def losses_in_the_source():
    """{id: message} of every kind of loss that is a warning. One that any format can have starts with "any"."""
    text = r'(?:"(?:[^"\\]|\\.)*"\s*)+'
    kinds = {}
    for folder in ("app", "converter", "readers", "writers"):
        for path in (ROOT / folder).rglob("*.[ch]*"):
            if not path.stem.endswith("_test") and path.suffix in (".cc", ".h"):
                pattern = rf'(?:LossKind \w+\{{\s*"([\w-]+)|\{{format_ \+ ")(\.\w+)",\s*({text})\}}'
                for prefix, name, message in re.findall(pattern, path.read_text()):
                    kinds[(prefix or "any") + name] = "".join(re.findall(r'"((?:[^"\\]|\\.)*)"', message))
    return kinds


def test_every_warning_fits_two_lines_whole_and_says_what_to_do(tmp_path):
    """A plugin with each format's name reports that format's losses."""
    kinds = losses_in_the_source()
    assert len(kinds) > 120
    for prefix in {key.partition(".")[0] for key in kinds}:
        own = {key.partition(".")[2]: message for key, message in kinds.items() if key.startswith(prefix + ".")}
        records = [("loss", {"id": key, "message": message, "count": 1234567}) for key, message in own.items()]
        plugin = tmp_path / f"{prefix}.py"
        plugin.write_text(
            f"#!/usr/bin/python3\nimport sys\nsys.path.insert(0, {str(ROOT / 'examples/plugins')!r})\n"
            f"from traceconv_plugin import main\nmain({{'name': {prefix!r}}}, read=lambda _: {records!r})\n"
        )
        plugin.chmod(0o755)
        lines = warnings_of(run(FP, "--plugin", plugin, "--from", prefix, "-o", tmp_path / "a.tcir", "--allow-empty"))
        assert len(lines) == len(set(own.values()))
        unfit = [line for line in lines if len(line) > TWO_LINES or "..." in line or "(1,234,567); " not in line]
        assert unfit == []


def test_code_without_names_gets_the_remedy_that_fits(tmp_path):
    job = (FP, "-o", tmp_path / "out.pprof", "--kallsyms", TESTDATA / "perf/kallsyms")
    assert "most in work; give --symfs or --symbol-dir" in warnings_of(run(*job))[-1]
    folder = tmp_path / "symfs/srv/app/demo"
    folder.mkdir(parents=True)
    run_program("objcopy", "--strip-all", TESTDATA / "perf/symfs/srv/app/demo/work", folder / "work")
    (line,) = warnings_of(run(*job, "--symfs", tmp_path / "symfs"))
    assert line.endswith("most in work; it is stripped, so install its debug package or give --debuginfod")


def test_a_kallsyms_that_was_copied_without_root_gets_its_own_remedy(tmp_path):
    (tmp_path / "kallsyms").write_text("0000000000000000 T _text\n0000000000000000 T schedule\n")
    options = ("--symfs", TESTDATA / "perf/symfs", "--kallsyms", tmp_path / "kallsyms")
    (line,) = warnings_of(run(FP, "-o", tmp_path / "out.pprof", *options))
    assert line.endswith("kallsyms); give --kallsyms a copy made as root on the recorded boot")


@pytest.mark.parametrize(("periods", "skipped"), [((1, 1, 1), 0), ((1, 40, 1000), 1038)])
def test_tracepoints_that_a_frequency_thinned_are_a_loss_with_a_remedy(tmp_path, periods, skipped):
    tracepoint = made.attr(pmu=2, flags=made.SAMPLE_ID_ALL | made.FREQUENCY, period=999)
    samples = [made.sample(time, [0x1000], period=period) for time, period in enumerate(periods, 1)]
    recording = made.file(*samples, attrs=[tracepoint], names=["raw_syscalls:sys_enter"])
    result = convert("-", tmp_path / "out.pftrace", "--no-symbols", stdin=recording)
    assert result.losses.get("perf.thinned_tracepoint", 0) == skipped
    assert ("(1,038: raw_syscalls:sys_enter); record without -F" in result.stderr) == bool(skipped)


@pytest.mark.parametrize(
    ("command", "own"),
    [
        ("info", "--input --json --from"),
        ("top", "--by --limit --json --from"),
        ("json", "--compress --from"),
        ("capture", "--gdb --timeout --detach --output --to --compress"),
    ],
)
def test_the_help_of_a_command_lists_only_its_own_flags(command, own):
    text = run(command, "--help").text
    assert re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE) == own.split()
    assert "'traceconv --help' has the flags that commands share" in text


def test_convert_may_be_spelled_out(tmp_path):
    run("convert", FP, "-o", tmp_path / "a.nettrace")
    run(FP, "-o", tmp_path / "b.nettrace")
    assert (tmp_path / "a.nettrace").read_bytes() == (tmp_path / "b.nettrace").read_bytes()
    assert run("convert", "--help").text == run("--help").text
    assert "did you mean 'traceconv convert'?" in run("covnert", code=2).stderr


def test_standard_output_can_be_compressed(tmp_path):
    job = (FP, "--to", "json", "-o", "-")
    plain = run(*job).stdout
    assert gzip.decompress(run(*job, "--compress", "gz").stdout) == plain
    assert gzip.decompress(run("json", FP, "--compress", "gz").stdout) == plain
    packed = run(*job, "-o", tmp_path / "out.json", "--compress", "zst").stdout
    assert run_program("zstd", "-dc", stdin=packed).stdout == plain == (tmp_path / "out.json").read_bytes()
    profile = (FP, "--to", "pprof", "-o", "-")
    assert run(*profile, "--compress", "gz").stdout == run(*profile).stdout
    assert "end its name in .gz" in run(FP, "-o", tmp_path / "b.json", "--compress", "gz", code=2).stderr
