"""Set-up for every test. The helpers are in harness.py (traceconv and its inputs) and oracles.py (real consumers)."""

import os

import pytest

pytest.register_assert_rewrite("harness", "oracles", "shipping")

from harness import CACHE, CORPUS, NO_CORPUS, TRACECONV  # noqa: E402

# ./dev links the tools that it installs here.
os.environ["PATH"] = f"{CACHE / 'bin'}{os.pathsep}{os.environ['PATH']}"
# Neither perf nor libdw may look for symbols on the network.
os.environ["DEBUGINFOD_URLS"] = ""


def pytest_report_header():
    return [f"traceconv: {TRACECONV}", f"corpus: {CORPUS or NO_CORPUS}"]
