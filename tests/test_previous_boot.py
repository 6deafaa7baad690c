"""A trace.dat of a ring buffer that has survived a reboot."""

import struct

import pytest

from harness import convert, parse_folded
from trace_dat import BPUTS, KERNEL_STACK, TraceDat, pages, payload, stack, tick

LAST_BOOT_INFO = 24
KALLSYMS = """ffffffff81000000 T _text
ffffffff81000100 T schedule
ffffffff81002000 T panic
ffffffffc0000000 t disk_read\t[disk]
ffffffffc0004000 t net_send\t[net]
"""
MODULES = "disk 16384 0 - Live 0xffffffffc0000000\nnet 16384 1 disk, Live 0xffffffffc0004000 (O)\n"
# The kernel lay higher, the modules in the other order, and there was one more.
THEN = "ffffffff81001f00\t[kernel]\nffffffffc0000000\tnet\nffffffffc0004000\tdisk\nffffffffc0008000\tgone\n"


def made(tmp_path, boot_info, version):
    addresses = [0xFFFFFFFFC0008010, 0xFFFFFFFFC0004010, 0xFFFFFFFF81002010]
    message = payload(BPUTS, 5, struct.pack("<QQ", 0xFFFFFFFF81002010, 0xFFFFFFFF82001F00))
    dat = TraceDat(
        [pages([(10, tick(1)), (11, stack(KERNEL_STACK, addresses)), (12, message)])],
        [(LAST_BOOT_INFO, f"boot_map:{boot_info}\0".encode())],
        KALLSYMS,
        '0xffffffff82000000 : "before"\n0xffffffff82001f00 : "now"\n',
        modules=MODULES,
    )
    (tmp_path / "in.dat").write_bytes(getattr(dat, version)())
    return tmp_path / "in.dat"


@pytest.mark.parametrize(
    ("boot_info", "version", "frames", "message"),
    [
        ("# Current\n", "version_7", ["panic", "net_send", "net_send"], "now"),
        (THEN, "version_7", ["schedule", "disk_read", None], "before"),
        (THEN, "version_6", ["schedule", None, None], "before"),  # It has no list of modules.
    ],
)
def test_addresses_get_the_names_of_their_own_boot(boot_info, version, frames, message, tmp_path):
    source = made(tmp_path, boot_info, version)
    convert(source, tmp_path / "out.folded", "--event", "tick")
    (shown,) = parse_folded((tmp_path / "out.folded").read_text())
    assert [None if name.startswith("[") else name for name in shown.split(";")[1:]] == frames
    convert(source, tmp_path / "out.json")
    assert f'"str":"{message}"' in (tmp_path / "out.json").read_text()
