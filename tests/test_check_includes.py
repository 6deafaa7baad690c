"""The lint check that keeps formats apart."""

import sys

import pytest

from harness import ROOT, run_program


def check(root, source, header, code):
    path = root / source
    path.parent.mkdir(parents=True)
    path.write_text(f"// First line.\n#include {header}\n")
    return run_program(sys.executable, ROOT / "scripts/check_includes.py", source, cwd=root, code=code).text


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("readers/perf/a.cc", '"readers/perf/b.h"'),
        ("readers/perf/a.cc", '"readers/common/b.h"'),
        ("readers/perf/a.cc", '"converter/symbols/b.h"'),
        ("writers/pprof/a.h", '"schemas/profile.pb.h"'),
        ("writers/pprof/a.h", "<vector>"),
        ("converter/formats/a.cc", '"readers/perf/b.h"'),
    ],
)
def test_allows(tmp_path, source, header):
    assert check(tmp_path, source, header, code=0) == ""


@pytest.mark.parametrize(
    ("source", "header", "named"),
    [
        ("readers/perf/a.cc", '"readers/ftrace/b.h"', "readers/ftrace/b.h"),
        ("readers/perf/a.cc", '"../ftrace/b.h"', "readers/ftrace/b.h"),
        ("readers/perf/a.cc", "<writers/common/b.h>", "writers/common/b.h"),
        ("readers/pprof/a.cc", '"writers/pprof/b.h"', "writers/pprof/b.h"),
        ("readers/common/a.h", '"readers/perf/b.h"', "readers/perf/b.h"),
        ("writers/pprof/a.cc", '"converter/pipeline/b.h"', "converter/pipeline/b.h"),
        ("converter/pipeline/a.cc", '"writers/pprof/b.h"', "writers/pprof/b.h"),
        ("converter/base/a.h", '"readers/common/b.h"', "readers/common/b.h"),
    ],
)
def test_refuses(tmp_path, source, header, named):
    folder = source.rpartition("/")[0]
    assert check(tmp_path, source, header, code=1) == f"{source}:2: {folder} may not include {named}\n"
