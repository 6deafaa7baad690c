"""The lint check that makes includes run one way."""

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
        ("app/formats/a.cc", '"readers/perf/b.h"'),
        ("writers/pprof/a.cc", '"converter/analysis/profile/b.h"'),
        ("readers/ftrace/dat/a.cc", '"readers/ftrace/text/b.h"'),
        ("app/pipeline/a.cc", '"converter/analysis/slices/slice_table.h"'),
        ("converter/analysis/slices/a.cc", '"converter/analysis/slices/open_slices.h"'),
        ("converter/base/os/a.cc", "<unistd.h>"),
        ("converter/ir/a_test.cc", '"app/testing/harness.h"'),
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
        ("writers/pprof/a.cc", '"app/pipeline/b.h"', "app/pipeline/b.h"),
        ("app/pipeline/a.cc", '"writers/pprof/b.h"', "writers/pprof/b.h"),
        ("converter/base/a.h", '"readers/common/b.h"', "readers/common/b.h"),
        ("converter/base/a.h", '"converter/ir/b.h"', "converter/ir/b.h"),
        ("converter/ir/a.h", '"converter/analysis/b.h"', "converter/analysis/b.h"),
        ("converter/symbols/a.h", '"converter/analysis/b.h"', "converter/analysis/b.h"),
        ("converter/analysis/a.h", '"app/pipeline/b.h"', "app/pipeline/b.h"),
        ("converter/unlisted/a.h", '"app/pipeline/b.h"', "app/pipeline/b.h"),
        ("app/pipeline/a.h", '"app/cli/b.h"', "app/cli/b.h"),
        ("app/cli/a.cc", '"app/testing/harness.h"', "app/testing/harness.h"),
        ("writers/pprof/a.h", '"converter/analysis/slices/open_slices.h"', "converter/analysis/slices/open_slices.h"),
        ("converter/base/a.cc", "<unistd.h>", "unistd.h"),
        ("readers/perf/a.cc", "<sys/mman.h>", "sys/mman.h"),
    ],
)
def test_refuses(tmp_path, source, header, named):
    folder = source.rpartition("/")[0]
    assert check(tmp_path, source, header, code=1) == f"{source}:2: {folder} may not include {named}\n"
