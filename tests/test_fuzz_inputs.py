"""Replays the fuzzers' inputs with every writer and mode. `./dev asan` runs these under the address sanitizer."""

import pytest

from every_format import READERS
from fuzz_seeds import flags_of, write_seeds
from harness import TESTDATA, TRACECONV, run_program

REPLAY = TRACECONV.parent / "fuzz/fuzz_replay"
KEPT = sorted(folder.name for folder in (TESTDATA / "fuzz").iterdir() if folder.is_dir())


def replay(target, folder):
    run_program(REPLAY, f"--target={target}", *flags_of(target), *sorted((folder / target).iterdir()), timeout=900)


def test_every_target_has_inputs():
    assert set(run_program(REPLAY).text.split()) == {*READERS, *KEPT}


@pytest.mark.parametrize("target", KEPT)
def test_kept_inputs(target):
    replay(target, TESTDATA / "fuzz")


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    write_seeds(folder := tmp_path_factory.mktemp("seeds"))
    return folder


@pytest.mark.full
@pytest.mark.parametrize("target", READERS)
def test_seeds(target, seeds):
    replay(target, seeds)
