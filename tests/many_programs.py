"""A recording of many short programs, each with JIT code of its own: more frames than are kept at hand at once."""

from collections import Counter

from perf_files import comm, fork, leave, mmap, pipe, sample

PROGRAMS, SAMPLES, DEPTH = 40, 100, 150
CODE, FUNCTION_SIZE = 0x100000, 0x1000


def write_many_programs(folder):
    """Returns the recording, and its stacks as {(process, function of the leaf, function of the root): samples}."""
    records, stacks = [comm(1, "shell")], Counter()

    def add_sample(time, pid, index):
        chain = [CODE + 8 + 16 * (index * DEPTH + level) for level in range(DEPTH)]
        records.append(sample(time, chain, pid))
        stacks[(f"p{pid}", *(f"f{pid}_{(address - CODE) // FUNCTION_SIZE}" for address in (chain[0], chain[-1])))] += 1

    functions = SAMPLES * DEPTH * 16 // FUNCTION_SIZE + 1
    for pid in range(2, 2 + PROGRAMS):
        start = 1000 * pid
        lines = (f"{CODE + n * FUNCTION_SIZE:x} {FUNCTION_SIZE:x} f{pid}_{n}\n" for n in range(functions))
        (folder / f"perf-{pid}.map").write_text("".join(lines))
        records += fork(start, pid, 1), comm(start + 1, f"p{pid}", pid), mmap(start + 2, CODE, CODE, "//anon", pid)
        for index in range(SAMPLES):
            add_sample(start + 10 + index, pid, index)
        records.append(leave(start + 500, pid, 1))
    # Long after its exit, with addresses that it has had before.
    add_sample(1000 * (PROGRAMS + 3), 2, 0)
    (folder / "programs.data").write_bytes(pipe(*records))
    return folder / "programs.data", stacks
