"""Names that were missing when a .tcir was written can be added when it is read."""

import pytest

from harness import PERF_SYMBOLS, TESTDATA, convert
from ir_files import write_ir
from made_recordings import loss_names


@pytest.mark.parametrize("name", ["fp.data", "pipe.data", "node.data", "tracepoints.data"])
def test_the_names_are_those_of_a_direct_conversion(name, tmp_path):
    source, stored = TESTDATA / "perf" / name, tmp_path / "bare.tcir"
    convert(source, stored, "--no-symbols")
    assert convert(stored, tmp_path / "bare.folded").report["frames"]["named"] == 0
    assert convert(stored, tmp_path / "late.folded", *PERF_SYMBOLS).report["frames"]["named"] > 0
    convert(source, tmp_path / "direct.folded", *PERF_SYMBOLS)
    assert (tmp_path / "late.folded").read_text() == (tmp_path / "direct.folded").read_text()


def test_a_symbol_folder_names_by_build_id(tmp_path):
    convert(TESTDATA / "perf/fp.data", stored := tmp_path / "bare.tcir", "--no-symbols")
    convert(stored, output := tmp_path / "out.folded", "--symbol-dir", TESTDATA / "perf/symfs")
    assert ";main;" in output.read_text()


def test_a_kernel_without_its_address_gets_no_guessed_names(tmp_path):
    address = int((TESTDATA / "perf/kallsyms").read_text().splitlines()[9].split()[0], 16)
    records = [
        ("process", {"id": 1, "pid": 1}),
        ("track", {"id": 1, "process": 1, "tid": 1}),
        ("type", {"id": 1, "name": "cpu"}),
        ("module", {"id": 1, "kind": "KERNEL", "path": b"[kernel.kallsyms]"}),
        ("mapping", {"id": 1, "module": 1, "start": address, "end": address + 64}),
        ("frame", {"id": 1, "mapping": 1, "address": address + 1}),
        ("event", {"kind": "SAMPLE", "time_ns": 1, "type": 1, "track": 1, "stack": [1]}),
    ]
    result = convert(write_ir(tmp_path / "old.tcir", records), tmp_path / "out.folded", *PERF_SYMBOLS)
    assert result.report["frames"]["named"] == 0
    assert loss_names(result, "ir.cannot_add_names") == {"[kernel.kallsyms]": 1}
