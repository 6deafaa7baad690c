"""The image, and the packages on a bare Debian. `./dev image --test` builds them and runs this.

`buildah run` sometimes loses the last of a program's output, so these tests go by files and exit codes.
"""

import json
import os
import shlex
import tarfile
from contextlib import contextmanager

import pytest

from debuginfod_server import debuginfod_server
from harness import ROOT, TESTDATA, run_program
from shipping import RECORDING, check_main_job, main_job

pytestmark = pytest.mark.skipif(not os.environ.get("TRACECONV_IMAGE"), reason="./dev image --test runs these")

PACKAGES = ROOT / "build/packages"


def buildah(*args, **options):
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    return run_program(*sudo, *shlex.split(os.environ["TRACECONV_BUILDAH"]), *args, **options)


@contextmanager
def container_of(image, data):
    """Gives a function that runs a command in a new container, with the recordings in /perf and `data` in /data."""
    name = buildah("from", "--pull-never", image).text.strip()
    volumes = [f"-v={TESTDATA}/perf:/perf:ro", f"-v={PACKAGES}:/packages:ro", f"-v={data}:/data"]

    def run_inside(*command, flags=(), **options):
        return buildah("run", "--isolation=chroot", *volumes, *flags, name, "--", *command, **options)

    try:
        yield run_inside
    finally:
        buildah("rm", name)


@pytest.fixture(scope="module")
def settings():
    return json.loads(buildah("inspect", "--type=image", os.environ["TRACECONV_IMAGE"]).stdout)["OCIv1"]["config"]


@pytest.fixture
def image(tmp_path, settings):
    tmp_path.chmod(0o777)  # For the image's user.
    # Unlike `docker run`, `buildah run` leaves out the entry point.
    with container_of(os.environ["TRACECONV_IMAGE"], tmp_path) as run_inside:
        yield lambda *args, **options: run_inside(*settings["Entrypoint"], *args, **options)


@pytest.fixture
def debian(tmp_path):
    with container_of(os.environ["TRACECONV_BASE_IMAGE"], tmp_path) as run_inside:
        yield run_inside


def test_the_image_is_small_and_starts_traceconv(settings):
    assert settings["Entrypoint"] == ["traceconv"]
    assert (ROOT / "build/traceconv-image.tar").stat().st_size < 40_000_000  # Its layer is not compressed.


def test_the_image_converts_in_a_volume_and_is_not_root(image, tmp_path):
    job = ["/perf/fp.data", *main_job("/perf"), "-o", "out.nettrace"]
    image(*job)
    check_main_job(tmp_path / "out.nettrace")
    assert (tmp_path / "out.nettrace").stat().st_uid == 65532
    tmp_path.chmod(0o755)
    image(*job, code=4)
    image(*job, flags=[f"--user={os.getuid()}:{os.getgid()}"])


def test_the_image_converts_from_a_pipe(image, tmp_path):
    image("-", *main_job("/perf"), "-o", "out.nettrace", stdin=RECORDING.read_bytes())
    check_main_job(tmp_path / "out.nettrace")


def test_the_image_spills_to_tmp(image, tmp_path):
    events = (f'{{"ph":"X","name":"work","pid":1,"tid":1,"ts":{2 * n},"dur":1}}' for n in range(1_000_000, 0, -1))
    (tmp_path / "in.json").write_text(f"[{','.join(events)}]")
    job = ["in.json", "-o", "out.folded", "--memory", "32M"]
    image(*job)
    assert (tmp_path / "out.folded").read_text().endswith("work 1000000000\n")
    # The job does need to spill: it fails where it cannot, unlike one with the memory to do without.
    image(*job, "--temp-dir", "/usr", code=4)
    image(*job[:-1], "2G", "--temp-dir", "/usr")


def test_the_debug_image_has_a_shell_and_asks_a_debuginfod_server(tmp_path):
    tmp_path.chmod(0o777)
    server = debuginfod_server(TESTDATA / "perf/symfs/srv/app/demo/work")
    with container_of(os.environ["TRACECONV_DEBUG_IMAGE"], tmp_path) as run_inside, server as (url, _):
        job = f"traceconv /perf/fp.data --kallsyms /perf/kallsyms --debuginfod {url} -o out.nettrace"
        run_inside("sh", "-c", f"mkdir out && cd out && no_proxy=127.0.0.1 {job}")
    check_main_job(tmp_path / "out/out.nettrace")
    assert (tmp_path / "out/out.nettrace").stat().st_uid == 65532


def test_the_archive_runs_on_a_bare_debian(debian, tmp_path):
    (archive,) = PACKAGES.glob("*.tar.gz")
    with tarfile.open(archive) as files:
        files.extractall(tmp_path)
    name = archive.name.removesuffix(".tar.gz")
    debian(f"/data/{name}/bin/traceconv", "/perf/fp.data", *main_job("/perf"), "-o", "/data/out.nettrace")
    check_main_job(tmp_path / "out.nettrace")
    debian("sh", "-c", f"ldd /data/{name}/lib/libtraceconv.so.1 >/data/libraries")
    assert "not found" not in (tmp_path / "libraries").read_text()
    assert ".symtab" not in run_program("readelf", "-S", tmp_path / name / "bin/traceconv").text
    notices = tmp_path / name / "share/doc/traceconv/third-party"
    assert "libdw1: elfutils=" in (notices / "README").read_text()
    assert (notices / "libdw1.copyright").exists() and (notices / "common-licenses/LGPL-3").exists()


def test_the_deb_brings_what_it_needs_to_a_bare_debian(debian, tmp_path):
    (package,) = PACKAGES.glob("*.deb")
    debian("apt-get", "-qq", "update")
    debian("apt-get", "-qq", "install", "-y", "--no-install-recommends", f"/packages/{package.name}")
    debian("traceconv", "/perf/fp.data", *main_job("/perf"), "-o", "/data/out.nettrace")
    check_main_job(tmp_path / "out.nettrace")
    debian("sh", "-c", "/sbin/ldconfig -p | grep libtraceconv.so.1 && dpkg --listfiles traceconv >/data/files")
    assert set((tmp_path / "files").read_text().split()) >= {
        "/usr/share/man/man1/traceconv.1.gz",
        "/usr/share/bash-completion/completions/traceconv",
        "/usr/share/zsh/vendor-completions/_traceconv",
        "/usr/share/doc/traceconv/copyright",
    }
