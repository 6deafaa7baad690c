"""The Slurm example on a real one-node cluster. `./dev slurm` runs this, in namespaces of its own."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import run_program
from shipping import EXAMPLES, IN_NAMESPACES, ON_PATH, check_good_traces, make_traces, report_lines, wait_for

pytestmark = pytest.mark.skipif(not IN_NAMESPACES, reason="./dev slurm runs these")

# The node claims the resources that the example asks for. A requeued job waits for its credential to expire.
CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=10
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=16384
PartitionName=main Nodes=ALL Default=YES State=UP
"""


@pytest.fixture(scope="module", autouse=True)
def cluster():
    socket.sethostname("localhost")
    # getaddrinfo() finds no IPv4 address on a machine that has only 127.0.0.1.
    run_program("ip", "address", "add", "127.0.0.2/8", "dev", "lo")

    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)  # munged wants everyone to reach its socket.
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    run_program("/usr/sbin/mungekey", "--keyfile", folder / "munge.key")
    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    daemons = [subprocess.Popen(["/usr/sbin/munged", "--foreground", f"--socket={folder}/munge.socket", *files])]
    try:
        wait_for("munged", (folder / "munge.socket").exists)
        daemons += [subprocess.Popen([f"/usr/sbin/{daemon}", "-D"]) for daemon in ("slurmctld", "slurmd")]
        wait_for("the node", lambda: run_program("sinfo", "-h", "-o", "%t", code=(0, 1)).text == "idle\n", 60)
        yield
    finally:
        for daemon in reversed(daemons):
            daemon.kill()
            daemon.wait()
        shutil.rmtree(folder)


def submit(folder, array, *options):
    script = [EXAMPLES / "slurm-array.sh", "traces", "out", "nettrace", *options]
    return run_program("sbatch", "--parsable", f"--array={array}", *script, cwd=folder, env=ON_PATH).text.strip()


def tasks_of(job):
    """(exit code, restarts) of each task so far."""
    lines = run_program("scontrol", "--oneliner", "show", "job", job).text.splitlines()
    return [tuple(int(re.search(rf" {key}=(\d+)", line)[1]) for key in ("ExitCode", "Restarts")) for line in lines]


def finish(job):
    wait_for("the job", lambda: not run_program("squeue", "--noheader").text)
    return tasks_of(job)


def test_an_array_converts_every_file_once_and_retries_no_bad_one(tmp_path):
    make_traces(tmp_path / "traces", junk=True)
    assert sorted(finish(submit(tmp_path, "0-3", "--no-symbols"))) == [(0, 0), (0, 0), (0, 0), (1, 0)]
    check_good_traces(tmp_path / "out", "--no-symbols")
    assert report_lines(tmp_path / "out")["junk.data"]["status"] == "failed"

    (tmp_path / "traces/junk.data").unlink()
    assert finish(submit(tmp_path, "0-3", "--no-symbols")) == [(0, 0)] * 4
    assert all(line["resumed"] for line in report_lines(tmp_path / "out").values())


def test_a_failure_of_the_machine_is_requeued_and_resumes(tmp_path):
    make_traces(tmp_path / "traces")
    obstacle = tmp_path / "out/host1"
    obstacle.parent.mkdir()
    obstacle.touch()
    job = submit(tmp_path, "0-0", "--no-symbols")
    wait_for("the requeue", lambda: tasks_of(job)[0][1] == 1)
    obstacle.unlink()
    assert finish(job) == [(0, 1)]
    check_good_traces(tmp_path / "out", "--no-symbols")
    assert sum("resumed" in line for line in report_lines(tmp_path / "out").values()) == 8


def test_an_array_with_gaps_is_refused(tmp_path):
    make_traces(tmp_path / "traces")
    assert finish(submit(tmp_path, "0,3")) == [(2, 0)] * 2
    assert not (tmp_path / "out").exists()
