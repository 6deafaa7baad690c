"""The home folder that traceconv has in tests.

The bundled recordings name Debian's C library and loader, and a kernel. Some machines have the very same builds,
and traceconv then finds names there. So that no test passes by the luck of its machine, perf's cache in this folder
makes every machine such a one. A test that wants those frames without names passes PERF_SYMBOLS or --no-symbols.
"""

import atexit
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

KERNEL = "34dadca40afd420a31bb69f690351985154d4c66"
# By build id: a function that covers all the code, and its size.
BINARIES = {
    "7ebc65e52f2bbea498b4040fa92f7238377aaba9": ("decoy_of_the_loader", 1 << 18),
    "93ac61ec5a8eb1396f9fbd350e3169a558528a40": ("decoy_of_libc", 1 << 21),
}


@cache
def decoy_home(kallsyms):
    home = Path(tempfile.mkdtemp(prefix="traceconv-home-"))
    atexit.register(shutil.rmtree, home)

    def entry(build_id):
        folder = home / ".debug/.build-id" / build_id[:2] / build_id[2:]
        folder.mkdir(parents=True)
        return folder

    shutil.copy(kallsyms, entry(KERNEL) / "kallsyms")
    for build_id, (name, size) in BINARIES.items():
        source = f".text\n.globl {name}\n.type {name}, %function\n{name}: .space {size}\n.size {name}, {size}\n"
        link = ["gcc", "-shared", "-nostdlib", f"-Wl,--build-id=0x{build_id}", "-o", entry(build_id) / "elf"]
        subprocess.run([*link, "-x", "assembler", "-"], input=source.encode(), check=True)
    return home
