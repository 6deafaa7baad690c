"""The GNU parallel example, run for real, and the Kubernetes Job, as far as it can be tried without a server."""

import pytest
import yaml

from harness import ROOT, run_program
from shipping import EXAMPLES, ON_PATH, check_good_traces, make_traces, report_lines, run_pod

JOB = yaml.safe_load((EXAMPLES / "kubernetes-job.yaml").read_text())["spec"]
(CONTAINER,) = JOB["template"]["spec"]["containers"]


def gnu_parallel(folder, *options, code):
    script = [EXAMPLES / "gnu-parallel.sh", 3, "my traces", "out", "nettrace", "--no-symbols", *options]
    return run_program(*script, cwd=folder, env=ON_PATH | {"PARALLEL_HOME": folder}, code=code)


@pytest.mark.parametrize(("cut", "junk", "code"), [(False, False, 0), (True, False, 3), (True, True, 1)])
def test_gnu_parallel_converts_every_file_once_and_retries_no_bad_one(tmp_path, cut, junk, code):
    make_traces(tmp_path / "my traces", cut=cut, junk=junk)
    gnu_parallel(tmp_path, code=code)
    check_good_traces(tmp_path / "out", "--no-symbols")
    assert not any("resumed" in line for line in report_lines(tmp_path / "out").values())


def test_gnu_parallel_retries_a_failure_of_the_machine_but_no_usage_error(tmp_path):
    make_traces(tmp_path / "my traces")
    assert gnu_parallel(tmp_path, "--nonsense", code=2).stderr.count("--nonsense") == 3
    (tmp_path / "out").mkdir()
    (tmp_path / "out/host1").touch()
    assert gnu_parallel(tmp_path, code=4).stderr.count("host1: cannot create") == 4 * 3
    (tmp_path / "out/host1").unlink()
    gnu_parallel(tmp_path, code=0)
    check_good_traces(tmp_path / "out", "--no-symbols")


def run_pods(volume, *more):
    """Runs the container's arguments for each index, and returns what the failure policy does about the failures."""
    actions = set()
    for index in range(JOB["completions"]):
        code = run_pod([*CONTAINER["args"], *more], index, volume)
        if code != 0:
            rules = [rule for rule in JOB["podFailurePolicy"]["rules"] if "onExitCodes" in rule]
            actions.add((code, next(rule["action"] for rule in rules if code in rule["onExitCodes"]["values"])))
    return actions


def test_the_kubernetes_pods_cover_every_file_and_the_policy_fits_their_exit_codes(tmp_path):
    traces = make_traces(tmp_path / "traces")
    assert run_pods(tmp_path, "--nonsense") == {(2, "FailJob")}
    (tmp_path / "out").mkdir()
    (tmp_path / "out/host1").touch()
    assert run_pods(tmp_path, "--no-symbols") == {(4, "Count")}
    (tmp_path / "out/host1").unlink()
    assert run_pods(tmp_path, "--no-symbols") == set()
    check_good_traces(tmp_path / "out", "--no-symbols")
    make_traces(traces, cut=True)
    assert run_pods(tmp_path, "--no-symbols") == {(3, "FailIndex")}
    (traces / "cut.data").unlink()
    make_traces(traces, junk=True)
    assert run_pods(tmp_path, "--no-symbols") == {(1, "FailIndex")}


def test_the_kubernetes_job_agrees_with_itself_and_with_the_image():
    assert f"--shard=$(JOB_COMPLETION_INDEX)/{JOB['completions']}" in CONTAINER["args"]
    for rule in JOB["podFailurePolicy"]["rules"]:
        if codes := rule.get("onExitCodes"):
            assert (codes["containerName"], codes["operator"]) == (CONTAINER["name"], "In")
    group = JOB["template"]["spec"]["securityContext"]["fsGroup"]
    assert f"\nUSER {group}:{group}\n" in (ROOT / "Dockerfile").read_text()
