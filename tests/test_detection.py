"""Each file of testdata and the corpus is taken for its own format, whatever its name, and however it arrives."""

import gzip

import pytest

from every_format import READERS, SAMPLES, corpus_cases, corpus_of_every_reader, options_for, reader_of, unpacked
from harness import TESTDATA, figures_in, info

ENOUGH = 100 << 10  # Detection looks at the first 64 KiB.


def bundled_files():
    """Those that every_format.py names, and those that an expected.json beside them lists."""
    paths = {sample.original for sample in SAMPLES}
    for name, reader in READERS.items():
        paths |= {path for pattern in reader.seeds for path in TESTDATA.glob(pattern)}
        if (TESTDATA / name / "expected.json").exists():
            paths |= {TESTDATA / name / file for file in figures_in(TESTDATA / name)}
    return [pytest.param(path, id=str(path.relative_to(TESTDATA))) for path in sorted(paths) if path.exists()]


def format_of(source, *options, **run_options):
    return info(source, "--no-symbols", *options, code=(0, 1, 3), **run_options)["inputs"][0].get("format")


def assert_taken_for(own, path, options, folder):
    if path.is_dir():
        assert format_of(path, *options) == own
        return
    data = unpacked(path)
    if not {".zip", ".tar", ".zst"} & set(path.suffixes):
        data = data[:ENOUGH]
    (folder / "plain").write_bytes(data)
    (folder / "packed").write_bytes(gzip.compress(data, 1))
    found = [format_of(folder / name, *options) for name in ("plain", "packed")]
    assert [*found, format_of("-", *options, stdin=data)] == [own] * 3


@pytest.mark.parametrize("path", [*bundled_files(), *corpus_of_every_reader()])
def test_a_file_is_taken_for_its_own_format(path, tmp_path):
    (own,) = (name for name, reader in READERS.items() if reader is reader_of(path))
    assert_taken_for(own, path, options_for(path), tmp_path)


@pytest.mark.parametrize("path", corpus_cases("js-profiles", "*firefox*", "*samply*"))
def test_public_firefox_profiles(path, tmp_path):
    """every_format.py lists no corpus for this reader."""
    assert_taken_for("firefox", path, (), tmp_path)
