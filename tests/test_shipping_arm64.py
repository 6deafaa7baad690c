"""The packages and the image for arm64, under qemu-user. `./dev arm64` builds them and runs this."""

import io
import json
import os
import tarfile
from pathlib import Path

import pytest

from every_format import EXTENSIONS, SAMPLES
from harness import TRACECONV, run, run_program
from shipping import RECORDING, check_main_job, main_job

pytestmark = pytest.mark.skipif(not os.environ.get("TRACECONV_ARM64"), reason="./dev arm64 runs these")


def built(pattern):
    (path,) = Path(os.environ["TRACECONV_ARM64"]).glob(pattern)
    return path


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """Its settings, and the folder with its files."""
    root = tmp_path_factory.mktemp("image")
    with tarfile.open(built("traceconv-image.tar")) as archive:
        (manifest,) = json.load(archive.extractfile("manifest.json"))
        for layer in manifest["Layers"]:
            tarfile.open(fileobj=io.BytesIO(archive.extractfile(layer).read())).extractall(root)
        return json.load(archive.extractfile(manifest["Config"])), root


@pytest.fixture(scope="module")
def programs(image, tmp_path_factory):
    """The command that starts each. The image's libraries stand in for a system's."""
    _, root = image
    folder, runtime = tmp_path_factory.mktemp("packages"), tmp_path_factory.mktemp("runtime")
    run_program("dpkg-deb", "--extract", built("*_arm64.deb"), folder / "deb")
    run_program("tar", "-xf", built("*-linux-aarch64.tar.gz"), "-C", folder)
    (archived,) = folder.glob("traceconv-*/bin/traceconv")
    # The archive may count on the C and C++ runtimes alone.
    for name in ("ld-linux*", "libc.so*", "libm.so*", "libgcc_s.so*", "libstdc++.so*"):
        for library in root.rglob(name):
            (runtime / library.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            (runtime / library.relative_to(root)).symlink_to(library)
    return {
        "image": ["qemu-aarch64", "-L", root, root / "usr/local/bin/traceconv"],
        "deb": ["qemu-aarch64", "-L", root, folder / "deb/usr/bin/traceconv"],
        "archive": ["qemu-aarch64", "-L", runtime, archived],
    }


def test_the_image_says_that_it_is_for_arm64(image):
    settings, _ = image
    assert (settings["architecture"], settings["config"]["Entrypoint"]) == ("arm64", ["traceconv"])


def test_the_deb_needs_the_packages_of_arm64_and_has_the_manual_page():
    package = built("*_arm64.deb")
    assert run_program("dpkg-deb", "--field", package, "Architecture").text == "arm64\n"
    needed = {item.split()[0] for item in run_program("dpkg-deb", "--field", package, "Depends").text.split(",")}
    assert needed >= {"libc6", "libstdc++6", "libdw1", "libzstd1"}
    assert not [name for name in needed if "cross" in name or ":" in name]
    assert "man1/traceconv.1.gz" in run_program("dpkg-deb", "--contents", package).text


@pytest.mark.parametrize("shipped", ["image", "deb", "archive"])
def test_the_main_job_writes_the_bytes_of_x86_64(programs, shipped, tmp_path):
    run_program(*programs[shipped], RECORDING, *main_job(), "-o", tmp_path / "arm64")
    run(RECORDING, *main_job(), "-o", tmp_path / "x86-64")
    assert (tmp_path / "arm64").read_bytes() == (tmp_path / "x86-64").read_bytes()
    check_main_job(tmp_path / "arm64")


@pytest.mark.parametrize("sample", SAMPLES, ids=repr)
def test_every_reader_and_writer_gives_the_bytes_of_x86_64(programs, sample, tmp_path):
    outputs = [f"out{extension}" for extension in [*EXTENSIONS.values(), ".json.zst"]]
    job = [sample.path(tmp_path), *sample.options, *(word for name in outputs for word in ("-o", name))]
    written = []
    for program in ([TRACECONV], programs["image"]):
        folder = tmp_path / str(len(written))
        folder.mkdir()
        run_program(*program, *job, "--reencode", "--allow-empty", "--report", "report", cwd=folder)
        written.append({name: (folder / name).read_bytes() for name in [*outputs, "report"]})
    assert [name for name in written[0] if written[0][name] != written[1][name]] == []
