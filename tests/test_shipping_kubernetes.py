"""The Kubernetes example under a real API server and Job controller. `./dev kubernetes` runs this.

There is no node: the test runs each pod's arguments itself, and reports the exit code as a kubelet would.
"""

import json
import secrets
import ssl
import subprocess
import urllib.error
import urllib.request

import pytest
import yaml

from harness import run_program
from shipping import EXAMPLES, IN_NAMESPACES, check_good_traces, make_traces, run_pod, wait_for

pytestmark = pytest.mark.skipif(not IN_NAMESPACES, reason="./dev kubernetes runs these")

SERVER = "https://127.0.0.1:6443"
JOBS = "/apis/batch/v1/namespaces/default/jobs"
PODS = "/api/v1/namespaces/default/pods"
DAEMONS = [
    "etcd --data-dir=etcd",
    """kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1
       --endpoint-reconciler-type=none --tls-cert-file=cert --tls-private-key-file=key --token-auth-file=tokens
       --service-account-key-file=key --service-account-signing-key-file=key --service-account-issuer=test
       --disable-admission-plugins=ServiceAccount""",
    "kube-controller-manager --kubeconfig=kubeconfig --controllers=job --leader-elect=false --secure-port=0",
]


def write_settings(folder, token):
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    run_program("openssl", "req", "-x509", "-noenc", "-keyout", "key", "-out", "cert", *names, cwd=folder)
    (folder / "tokens").write_text(f"{token},test,test,system:masters\n")
    kubeconfig = {
        "clusters": [{"name": "test", "cluster": {"server": SERVER, "certificate-authority": "cert"}}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex()
    write_settings(folder, token)
    tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=folder / "cert"))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)

    def call(path, body=None, method=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {token}", "Content-Type": kind}
        request = urllib.request.Request(SERVER + path, body and json.dumps(body).encode(), headers, method=method)
        with opener.open(request, timeout=60) as response:
            return json.load(response)

    def is_up():
        try:
            return call("/api/v1/namespaces/default")
        except OSError:
            return False

    daemons = [subprocess.Popen(command.split(), cwd=folder) for command in DAEMONS[:2]]
    try:
        wait_for("the API server", is_up)
        daemons.append(subprocess.Popen(DAEMONS[2].split(), cwd=folder))
        yield call
    finally:
        for daemon in daemons:
            daemon.kill()
            daemon.wait()


def run_job(api, name, volume, option, after_pod=lambda code: None):
    """Returns the reason for the Job's end, and the exit codes of each index's pods."""
    job = yaml.safe_load((EXAMPLES / "kubernetes-job.yaml").read_text())
    job["metadata"]["name"] = name
    api(f"{JOBS}?fieldValidation=Strict", job)
    codes = {}

    def reason():
        for pod in api(f"{PODS}?labelSelector=job-name%3D{name}&fieldSelector=status.phase%3DPending")["items"]:
            (container,) = pod["spec"]["containers"]
            assert "JOB_COMPLETION_INDEX" in [variable["name"] for variable in container["env"]]
            index = pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"]
            code = run_pod([*container["args"], option], index, volume)
            codes.setdefault(index, []).append(code)
            after_pod(code)
            state = {"name": container["name"], "state": {"terminated": {"exitCode": code}}}
            status = {"phase": "Failed" if code else "Succeeded", "containerStatuses": [state]}
            try:
                api(f"{PODS}/{pod['metadata']['name']}/status", {"status": status}, "PATCH")
            except urllib.error.HTTPError as error:
                assert error.code == 404, error.read()  # A Job that fails deletes its other pods.
        conditions = api(f"{JOBS}/{name}")["status"].get("conditions", [])
        return next((end["reason"] for end in conditions if end["type"] in ("Complete", "Failed")), None)

    wait_for("the Job", reason)
    return reason(), sorted(codes.values())


def test_a_failure_of_the_machine_is_retried(api, tmp_path):
    make_traces(tmp_path / "traces")
    obstacle = tmp_path / "out/host1"
    obstacle.parent.mkdir()
    obstacle.touch()
    outcome = run_job(api, "retry", tmp_path, "--no-symbols", lambda code: code == 4 and obstacle.unlink())
    assert outcome == ("CompletionsReached", [[0]] * 15 + [[4, 0]])
    check_good_traces(tmp_path / "out", "--no-symbols")


def test_bad_files_fail_only_their_shards_and_are_not_retried(api, tmp_path):
    make_traces(tmp_path / "traces", cut=True, junk=True)
    assert run_job(api, "bad", tmp_path, "--no-symbols") == ("FailedIndexes", [[0]] * 14 + [[1], [3]])
    check_good_traces(tmp_path / "out", "--no-symbols")


def test_a_usage_error_ends_the_job(api, tmp_path):
    reason, codes = run_job(api, "usage", tmp_path, "--nonsense")
    assert reason == "PodFailurePolicy"
    assert len(codes) < 16
