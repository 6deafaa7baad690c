"""The interrupt of a precise event arrives late. Its own time still belongs to the sampled address."""

import pytest

from harness import parse_folded, run
from perf_files import IN_KERNEL, IN_USER, KERNEL, SAMPLE_ID_ALL, USER, attr, comm, mmap, pipe, sample, words

AT = {"sampled": 0x1000, "later": 0x2000, "caller": 0x3001}
HANDLER = 0xFFFFFFFF81000010


@pytest.mark.parametrize(
    ("mode", "ip", "chain", "wanted"),
    [
        (USER, AT["sampled"], [IN_USER, AT["later"], AT["caller"]], "[caller];[sampled]"),
        (USER, AT["sampled"], [IN_KERNEL, HANDLER, HANDLER, IN_USER, AT["later"], AT["caller"]], "[caller];[sampled]"),
        (USER, AT["sampled"], [IN_KERNEL, HANDLER], "[sampled]"),
        (KERNEL, HANDLER, [IN_USER, AT["later"], AT["caller"]], "[caller];[later];[unknown]"),
        (KERNEL, HANDLER, [IN_KERNEL, HANDLER, IN_USER, AT["later"]], "[later];[unknown]"),
    ],
)
def test_the_stack_ends_at_the_sampled_address(mode, ip, chain, wanted):
    maps = [mmap(1, address & -4096, 4096, f"/absent/{name}") for name, address in AT.items()]
    late = sample(5, chain, mode=mode)
    late = late[:8] + words(ip) + late[16:]
    recording = pipe(comm(1, "app"), *maps, late, late, attrs=[attr(flags=SAMPLE_ID_ALL | 2 << 15)])
    stacks = parse_folded(run("-", "--to", "folded", "-o", "-", "--weight", "count", stdin=recording).text)
    assert stacks == {f"app;{wanted}": 2}
