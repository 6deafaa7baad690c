"""A program that the installed JDK records, in our outputs and in the JDK's own `jfr`."""

from collections import Counter

import pytest

import jfr_tool
from every_format import unpacked, write_all
from harness import TESTDATA, convert, folded_of, info, run_program
from oracles import perfetto_sql, perfview_cpu

SECRETS = ("zq1secret", "zq2secret", "zq3secret")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jdk")
    run_program("javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, TESTDATA / "jfr/Shop.java")
    settings = "settings=profile,filename=shop.jfr,jdk.SystemProcess#enabled=false,jdk.JavaMonitorEnter#threshold=0ms"
    flags = (f"-XX:StartFlightRecording:{settings}", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")
    run_program("java", *flags, "-Dpassword=zq1secret", "Shop", "zq2secret", env={"TOKEN": "zq3secret"}, cwd=folder)
    return folder / "shop.jfr"


def test_perfview_shows_the_hot_function(recording, tmp_path):
    assert "jdk.ExecutionSample in milliseconds" in convert(recording, tmp_path / "out.nettrace").stderr
    stacks, leaves = perfview_cpu(tmp_path / "out.nettrace"), Counter()
    for stack, ms in stacks.items():
        leaves[stack.rpartition("!")[2]] += ms
    samples = Counter(jfr_tool.leaf(values) for _, values in jfr_tool.events(recording, "jdk.ExecutionSample"))
    assert leaves.most_common(1) == [("Shop.checksum", samples["Shop.checksum"] * 10)]
    assert leaves.total() == samples.total() * 10
    assert not any("BROKEN" in stack for stack in stacks)


def test_slices_and_locks_are_the_jdks(recording, tmp_path):
    events = jfr_tool.events(recording, "shop.Order,jdk.JavaMonitorEnter")
    convert(recording, tmp_path / "out.pftrace")
    query = (
        "select dur, extract_arg(arg_set_id, 'debug.customer') as who from slice where name = 'shop.Order' order by ts"
    )
    orders = [values for name, values in events if name == "shop.Order"]
    rows = perfetto_sql(tmp_path / "out.pftrace", query)
    assert [row["who"] for row in rows] == ["Zoë 😀", "Ann"]
    assert [row["dur"] for row in rows] == [pytest.approx(jfr_tool.duration_ns(v["duration"]), abs=2) for v in orders]
    waits = [v for name, v in events if name == "jdk.JavaMonitorEnter" and jfr_tool.leaf(v) == "Shop.pay"]
    stacks = folded_of(recording, "--event", "lock", "--weight", "period")
    shown = [ns for stack, ns in stacks.items() if stack.endswith(";Shop.pay;java.lang.Object")]
    assert shown == [pytest.approx(jfr_tool.duration_ns(waits[0]["duration"]), abs=2)]


def test_redact_drops_arguments_properties_and_the_environment(recording, tmp_path):
    def secrets_in(path):
        data = unpacked(path)
        return {text for text in SECRETS if text.encode() in data or text.encode("utf-16-le") in data}

    texts = ["chrome-json", "nettrace", "ir", "folded"]
    plain, _ = write_all(recording, tmp_path / "plain", writers=texts)
    redacted, _ = write_all(recording, tmp_path / "redacted", "--redact", writers=texts)
    assert [len(secrets_in(path)) for path in plain.values()] == [3, 3, 3, 0]
    assert [secrets_in(path) for path in redacted.values()] == [set()] * 4
    assert info(recording)["private"]["environments"] > 0


def test_cpu_time_samples_weigh_their_own_period():
    path = TESTDATA / "jfr/rec-jdk25.jfr.gz"
    periods = [jfr_tool.duration_ns(values["samplingPeriod"]) for _, values in jfr_tool.events(path, "CPUTimeSample")]
    assert sum(folded_of(path, "--event", "jdk.CPUTimeSample", "--weight", "period").values()) == sum(periods)
