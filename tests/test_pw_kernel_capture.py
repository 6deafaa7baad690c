"""`traceconv capture`, against a QEMU and a mock server that the tests start on loopback ports."""

import json
import re
import signal
import socket
import struct
import subprocess
import threading
import time
from contextlib import suppress

import pytest

from harness import TRACECONV, run
from made_firmware import (
    ELF,
    FIRMWARE,
    FOLDER,
    PERIOD,
    RING_ADDRESS,
    assert_matches_script,
    begin,
    made_elf,
    made_ring,
)

RING = (FOLDER / "clock-wrap.bin").read_bytes()
PHYSICAL_ADDRESS = RING_ADDRESS & ~(1 << 28)
RESTORE = ["Qqemu.PhyMemMode:0", "D"]


def frame(payload):
    return f"${payload}#{sum(payload.encode()) % 256:02x}".encode()


def packets_from(peer):
    """Each payload that arrives, and "-" for a request to send again."""
    pending = b""
    while data := peer.recv(65536):
        pending += data
        while match := re.match(rb"\+*(?:(-)|\$([^#]*)#..)", pending):
            pending = pending[match.end() :]
            yield (match[1] or match[2]).decode()


def capture(port, *args, **options):
    return run("capture", "--gdb", f"127.0.0.1:{port}", *args, **options)


class Qemu:
    """Its monitor tells whether the target runs, without touching it."""

    def __init__(self, *options):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
            stub = f"socket,id=stub,fd={listener.fileno()},server=on,wait=off,nodelay=on"
            machine = "qemu-system-arm -M mps2-an505 -display none -serial none -monitor none -nic none -qmp stdio"
            command = [*machine.split(), "-kernel", ELF, "-chardev", stub, "-gdb", "chardev:stub", *options]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self.process = subprocess.Popen(command, pass_fds=[listener.fileno()], text=True, **pipes)

    def __enter__(self):
        self.monitor("qmp_capabilities")
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def monitor(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self.process.stdin, flush=True)
        answer = next(line for line in map(json.loads, self.process.stdout) if "return" in line or "error" in line)
        return answer["return"]

    def is_running(self):
        return self.monitor("query-status")["running"]

    def wait_until_parked(self):
        """The firmware ends in unprivileged code."""
        deadline = time.monotonic() + 60
        while "unpriv" not in self.monitor("human-monitor-command", **{"command-line": "info registers"}):
            assert time.monotonic() < deadline, "the firmware did not reach its end"
            time.sleep(0.02)

    def ask(self, *requests):
        """The last answer. Connecting halts the target."""
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as peer:
            answers = (packet for packet in packets_from(peer) if not packet.startswith("T"))
            for request in requests:
                peer.sendall(frame(request))
                answer = next(answers)
                peer.sendall(b"+")
        return answer


@pytest.fixture
def qemu():
    with Qemu() as started:
        started.wait_until_parked()
        yield started


def test_a_live_capture_matches_the_script_and_the_target_runs_on(qemu, tmp_path):
    outputs = [tmp_path / name for name in ("ring.bin", "out.pftrace", "out.json")]
    options = [word for output in outputs for word in ("-o", output)]
    capture(qemu.port, *FIRMWARE, *options, "--timeout", 60, "--report", tmp_path / "report.json")
    assert qemu.is_running()
    assert qemu.ask("qqemu.PhyMemMode") == "0"
    assert qemu.ask(f"m{RING_ADDRESS:x},10") == "E14"  # So the capture did need the physical mode.
    assert outputs[0].read_bytes() == RING
    assert_matches_script(outputs[1], "clock-wrap.bin")
    assert_matches_script(outputs[2], "clock-wrap.bin")
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert report["inputs"] == [{"path": f"127.0.0.1:{qemu.port}", "format": "pw-kernel", "bytes": len(RING)}]
    assert {entry["path"] for entry in report["outputs"]} == set(map(str, outputs))


@pytest.mark.parametrize("mode", "01")
def test_a_halted_target_stays_halted_and_in_its_mode(mode, qemu, tmp_path):
    assert qemu.ask(f"Qqemu.PhyMemMode:{mode}") == "OK"
    capture(qemu.port, "--elf", ELF, "-o", tmp_path / "ring.bin", "--timeout", 60)
    assert (tmp_path / "ring.bin").read_bytes() == RING
    assert not qemu.is_running()
    assert qemu.ask("qqemu.PhyMemMode") == mode
    capture(qemu.port, "--elf", ELF, "-o", tmp_path / "ring.bin", "--timeout", 60, "--detach")
    assert qemu.is_running()


def test_the_target_runs_on_after_gdb_has_used_the_server(qemu, tmp_path):
    assert qemu.ask("qSupported:multiprocess+", "D;1") == "OK"
    assert qemu.is_running()
    result = capture(qemu.port, "--elf", ELF, "-o", tmp_path / "ring.bin", "--timeout", 60)
    assert qemu.is_running() and "warning" not in result.stderr


def test_a_target_that_has_not_started_has_an_empty_ring(tmp_path):
    with Qemu("-S") as qemu:
        result = capture(qemu.port, *FIRMWARE, "-o", tmp_path / "out.json", "--timeout", 60, code=1)
        assert not qemu.is_running()
    assert "the ring is empty" in result.stderr and f"127.0.0.1:{qemu.port}: no event" in result.stderr


class Mock:
    """A GDB server for one connection. It halts its target on connection, and says so.

    `tamper(request, answer)` may give another answer, raw bytes to send, or None for silence.
    """

    def __init__(self, tamper=lambda request, answer: answer, memory=RING, needs_physical=False):
        self.tamper, self.memory, self.needs_physical = tamper, memory, needs_physical
        self.is_physical = False
        self.requests = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(60)
        self.port = self.listener.getsockname()[1]
        self.thread = threading.Thread(target=self.serve)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.thread.join()
        self.listener.close()
        assert all(re.match(r"(m|qSupported$|[qQ]qemu\.PhyMemMode|D)", request) for request in self.requests)

    def serve(self):
        with self.listener.accept()[0] as self.peer, suppress(OSError):
            self.peer.sendall(frame("T02thread:01;"))
            for request in packets_from(self.peer):
                if request != "-":
                    self.requests.append(request)
                answer = self.tamper(self.requests[-1], self.answer(self.requests[-1]))
                if answer is not None:
                    self.peer.sendall(answer if isinstance(answer, bytes) else b"+" + frame(answer))

    def answer(self, request):
        if request.startswith("m"):
            address, size = (int(number, 16) for number in request[1:].split(","))
            if self.needs_physical and not self.is_physical:
                return "E14"
            start = address - (PHYSICAL_ADDRESS if self.is_physical else RING_ADDRESS)
            if 0 <= start <= len(self.memory) - size:
                return self.memory[start : start + size].hex()
            return "00" * size if self.is_physical else "E01"
        if self.needs_physical and "PhyMemMode" in request:
            if request.startswith("q"):
                return str(int(self.is_physical))
            self.is_physical = request.endswith("1")
            return "OK"
        return "OK" if request == "D" else ""


def on_reads(change):
    return lambda request, answer: change(answer) if request.startswith("m") else answer


def with_repeats(answer):
    """Counts that would be written as # or $ are not allowed."""
    return re.sub(r"(.)\1{8,90}|(.)\2{3,5}", lambda run: f"{run[0][0]}*{chr(len(run[0]) + 28)}", answer)


def first_time(fault):
    """The first answer to each request is `fault`."""
    seen = set()
    return lambda request, answer: answer if request in seen else seen.add(request) or fault


@pytest.mark.parametrize(
    "tamper",
    [
        pytest.param(on_reads(lambda answer: answer), id="plain"),
        pytest.param(on_reads(lambda answer: answer[:70]), id="short"),
        pytest.param(on_reads(with_repeats), id="run-length"),
        pytest.param(on_reads(str.upper), id="capitals"),
        pytest.param(on_reads(lambda answer: frame("O6869") + b"%Stop:-#00" + frame(answer)), id="chatter, no ack"),
        pytest.param(first_time(b"+$00#ff"), id="wrong checksum"),
        pytest.param(first_time(b"-"), id="asks again"),
    ],
)
def test_answers_that_the_protocol_allows(tamper, tmp_path):
    with Mock(tamper) as mock:
        capture(mock.port, "--elf", ELF, "-o", tmp_path / "ring.bin", "--timeout", 60)
    assert (tmp_path / "ring.bin").read_bytes() == RING
    assert mock.requests[-1] == "D" and not any(request.startswith("Q") for request in mock.requests)


def test_reads_keep_to_the_packet_size(tmp_path):
    with Mock(lambda request, answer: "a+;PacketSize=68;b+" if request == "qSupported" else answer) as mock:
        capture(mock.port, "--elf", ELF, "-o", tmp_path / "ring.bin", "--timeout", 60)
    assert (tmp_path / "ring.bin").read_bytes() == RING
    assert max(int(request.split(",")[1], 16) for request in mock.requests if request.startswith("m")) == 48


@pytest.mark.parametrize(
    "answer, code, message",
    [
        ("E14", 1, 'cannot read 128 bytes at 0x38000a90: the server answers "E14"'),
        ("", 1, "cannot read 128 bytes at 0x38000a90"),
        ("0g", 1, "which is not that memory"),
        ("00" * 129, 1, "which is not that memory"),
        (b"$00#ff", 4, "packets keep arriving garbled"),
        (b"-", 4, "packets keep arriving garbled"),
        (None, 4, "timed out after 700 ms"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_failed_read_restores_the_target_and_keeps_the_output(answer, code, message, tmp_path):
    (tmp_path / "ring.bin").write_text("before")
    with Mock(on_reads(lambda right: right if right == "E14" else answer), needs_physical=True) as mock:
        timeout = "700ms" if answer is None else "60s"
        result = capture(
            mock.port, *FIRMWARE, "-o", "ring.bin", "-o", "a.json", "--timeout", timeout, code=code, cwd=tmp_path
        )
    assert f"127.0.0.1:{mock.port}: " in result.stderr
    assert message in result.stderr
    assert mock.requests[-2:] == RESTORE
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("ring.bin", "before")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_restores_the_target(number, tmp_path):
    is_reading = threading.Event()

    def slowly(answer):
        if answer != "E14":
            is_reading.set()
            time.sleep(0.2)
        return answer

    with Mock(on_reads(slowly), needs_physical=True) as mock:
        command = [
            TRACECONV,
            "capture",
            "--gdb",
            f"127.0.0.1:{mock.port}",
            "--elf",
            ELF,
            "-o",
            "out.json",
            "-o",
            "a.bin",
        ]
        process = subprocess.Popen(command, cwd=tmp_path, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
        assert is_reading.wait(60)
        process.send_signal(number)
        assert process.wait(60) == -number
    assert mock.requests[-2:] == RESTORE and len(mock.requests) < 200
    assert not list(tmp_path.iterdir())


def test_a_server_that_hangs_up_leaves_a_warning(tmp_path):
    with Mock(on_reads(lambda _: mock.peer.shutdown(socket.SHUT_WR))) as mock:
        result = capture(mock.port, "--elf", ELF, "-o", tmp_path / "ring.bin", "--timeout", 60, code=4)
    assert "the target may still be halted" in result.stderr and "the server closed the connection" in result.stderr


def test_only_an_arm_target_has_the_secure_alias(tmp_path):
    risc_v = 243
    (tmp_path / "made.elf").write_bytes(made_elf(machine=risc_v))
    with Mock(needs_physical=True) as mock:
        capture(mock.port, "--elf", "made.elf", "-o", "ring.bin", "--timeout", 60, cwd=tmp_path)
    assert (tmp_path / "ring.bin").read_bytes() == bytes(128)


def test_a_dump_keeps_the_write_index_if_its_order_depends_on_it(tmp_path):
    memory = made_ring([begin(n * PERIOD // 5, n) for n in range(8)], oldest=3) + struct.pack("<I", 3)
    (tmp_path / "made.elf").write_bytes(made_elf())
    with Mock(memory=memory) as mock:
        capture(mock.port, "--elf", "made.elf", "-o", "ring.bin", "-o", "live.json", "--timeout", 60, cwd=tmp_path)
    assert (tmp_path / "ring.bin").read_bytes() == memory
    later = run("ring.bin", "--elf", "made.elf", "--to", "json", "-o", "-", cwd=tmp_path)
    assert later.stdout == (tmp_path / "live.json").read_bytes()


def test_a_port_that_refuses(tmp_path):
    with socket.socket() as held:  # Ours, but not listening.
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        result = capture(port, "--elf", ELF, "-o", "out.json", "--report", "report.json", code=4, cwd=tmp_path)
    assert result.stderr == f"traceconv: 127.0.0.1:{port}: cannot connect: Connection refused\n"
    assert json.loads((tmp_path / "report.json").read_bytes())["status"] == "failed"


@pytest.mark.parametrize(
    "options, code, message",
    [
        ("--gdb ADDRESS -o a.bin", 2, "add --elf FILE"),
        ("--gdb ADDRESS --elf a.elf", 2, "no output is given"),
        ("--gdb ADDRESS --elf a.elf -o a.what", 2, "cannot tell the format"),
        ("--gdb ADDRESS --elf a.elf -o a.bin -o ./a.bin", 2, "named twice"),
        ("--gdb ADDRESS --elf a.elf -o a.elf --to json", 2, "a.elf: the output is also an input"),
        ("--gdb ADDRESS --elf a.elf -o a.json -o ./a.json", 2, "named twice"),
        ("--gdb ADDRESS --elf a.elf -o a.bin --report a.bin", 2, "the report and an output are the same file"),
        ("--gdb ADDRESS --elf a.elf -o a.bin --kallsyms text --report text", 2, "text: the output is also an input"),
        ("--gdb ADDRESS --elf a.elf -o a.json --tick-hz 0", 2, "--tick-hz needs"),
        ("--gdb ADDRESS --elf a.elf -o a.bin --timeout 0", 2, "--timeout must be"),
        ("--gdb ADDRESS --elf a.elf -o a.bin ring.bin", 2, "takes no input"),
        ("--gdb ADDRESS --elf a.elf -o none/a.bin", (2, 4), "No such file"),
        ("--gdb ADDRESS --elf text -o a.bin", 1, "text: it is not an ELF file"),
        ("--elf a.elf -o a.bin", 2, "add --gdb HOST:PORT"),
        ("--gdb :PORT --elf a.elf -o a.bin", 2, "must be HOST:PORT"),
        ("--gdb PORT --elf a.elf -o a.bin", 2, "must be HOST:PORT"),
        ("--gdb ADDRESSx --elf a.elf -o a.bin", 2, "must be HOST:PORT"),
    ],
)
def test_a_mistake_is_found_before_connecting(options, code, message, tmp_path):
    (tmp_path / "a.elf").write_bytes(made_elf())
    (tmp_path / "text").write_text("text")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        words = options.replace("ADDRESS", "127.0.0.1:PORT").replace("PORT", str(listener.getsockname()[1])).split()
        assert message in run("capture", *words, code=code, cwd=tmp_path).stderr
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
