"""Secrets are planted in an input of every reader, and looked for in the bytes of every writer's output."""

import gzip
import json
import re
import struct
import zlib

import pytest

import ctf_files
import firefox_files
import jfr_files
import made_firmware as pw
import otlp_files
from every_format import READERS, REREAD, unpacked, write_all
from harness import PERF_SYMBOLS, TESTDATA, convert, info, parse_folded, run, run_program
from made_protobuf import message
from made_recordings import Recording
from made_traces import event, process_name, slice_event, write_json
from oracles import devtools, nettrace_folded, nettrace_summary, perfetto_slices, perfetto_summary, speedscope

# Each secret is this and a number, so that one which gets through says where it was.
SECRET = re.compile(rb"zq\d+")


def readable(path):
    """The file's bytes, those of the streams that are packed into it, and all of that as UTF-16 and as hex."""
    data = unpacked(path)
    parts = [data]
    for stream in re.finditer(rb"\x78[\x01\x5e\x9c\xda]", data):
        try:
            parts.append(zlib.decompressobj().decompress(data[stream.start() :]))
        except zlib.error:
            continue
    plain = b"\n".join(parts)
    from_hex = [bytes.fromhex(found.decode()) for found in re.findall(rb"7a71(?:3\d)+", plain)]
    return b"\n".join([plain, plain[::2], plain[1::2], *from_hex])


def secrets_in(outputs):
    return {name: found for name, path in outputs.items() if (found := set(SECRET.findall(readable(path))))}


def plant(path, data, *texts, encoding="utf-8"):
    """Writes a secret over the start of each text in a real file."""
    for number, text in enumerate(texts, 90):
        old, new = (words.encode(encoding) for words in (text, re.sub(r"\w{4}", f"zq{number}", text, count=1)))
        assert old != new and old in data, text
        data = data.replace(old, new)
    path.write_bytes(data)
    return path


def of_chrome_json(folder):
    frame = {"functionName": "tick", "url": "https://zq1/zq2/app.js?key=zq3", "scriptId": "4"}
    profile = {"cpuProfile": {"nodes": [{"id": 1, "callFrame": frame}], "samples": [1, 1]}, "timeDeltas": [5, 5]}
    args = {"url": "zq4", "n": 7, "deep": [{"a": "zq5", "/home/zq6/a": 1}], "env": {"zq7": 1}}
    events = [
        slice_event("open /home/zq8/a.txt", 10, 50, args=args, note="zq9", stack=["run (/home/zq10/a.py:1)"]),
        slice_event(r"read C:\Users\zq11 x\b.txt", 20, 5, bind_id="zq12", flow_out=True),
        slice_event("then", 70, 5, bind_id="zq12", flow_in=True),
        event("b", "get", 30, id="zq13", scope="zq14"),
        event("e", "get", 40, id="zq13", scope="zq14", args={"body": "zq15"}),
        event("C", "heap", 30, args={"used": 5, "owner": "zq16"}),
        event("O", "cache", 30, id="zq17", args={"snapshot": {"page": "zq18"}}),
        event("P", "Profile", 100, id="0x1", args={"data": {"startTime": 100}}),
        event("P", "ProfileChunk", 120, id="0x1", args={"data": profile}),
        process_name(1, "/opt/zq19/server --token zq20"),
        {"ph": "M", "name": "process_labels", "pid": 1, "args": {"labels": "zq21"}},
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": "main", "owner": "zq22"}},
        {"ph": "M", "name": "startup", "pid": 1, "args": {"cwd": "zq23"}},
    ]
    system = "# tracer: nop\n  sh-7 [000] .... 0.000050: tracing_mark_write: zq24\n"
    keys = {"metadata": {"command_line": "zq25"}, "username": "zq26", "systemTraceEvents": system}
    return [write_json(folder / "in.json", events, **keys)]


def of_perfetto(folder):
    tree = message(1, message(1, 5, 3, "/opt/zq1/server", 3, "--token=zq2"), 1, message(1, 6, 3, "sshd: zq3@pts/0"))
    begin = message(9, 1, 11, 1, 23, "work", 4, message(10, "query", 6, "zq4"))
    packets = [
        message(2, tree),
        message(5, message(2, message(1, "user", 2, "zq5"))),
        message(10, 1, 60, message(1, 1, 4, message(1, 5, 2, 5, 5, "main"))),
        message(10, 1, 8, 100, 11, begin),
        message(10, 1, 8, 200, 11, message(9, 2, 11, 1)),
    ]
    (folder / "in.pftrace").write_bytes(b"".join(message(1, packet) for packet in packets))
    return [folder / "in.pftrace"]


def of_pprof(folder):
    strings = ["", "samples", "count", "run", "/home/zq1/src/a.go", "/opt/zq2/server", "user", "zq3", "zq4", "zq5"]
    strings += ["zq6/b.go", "helper"]
    profile = message(1, message(1, 1, 2, 2), 2, message(1, 1, 2, 5, 3, message(1, 6, 2, 7)))
    profile += message(3, message(1, 1, 2, 0x1000, 3, 0x2000, 5, 5))
    profile += message(4, message(1, 1, 2, 1, 3, 0x1100, 4, message(1, 2), 4, message(1, 1)))
    profile += message(5, message(1, 1, 2, 3, 4, 4), 5, message(1, 2, 2, 11, 4, 10), 13, 8, 15, 9)
    (folder / "in.pb.gz").write_bytes(gzip.compress(profile + b"".join(message(6, text) for text in strings)))
    return [folder / "in.pb.gz"]


def of_ctf(folder):
    fields = {"app:open": "string path; u8 raw[4]; u32 flags;"}
    environment = {"hostname": "zq1", "trace_name": "zq2", "domain": "ust", "tracer_name": "lttng-ust"}
    metadata = ctf_files.tsdl(fields, "i32 _vpid; i32 _vtid; string _procname;", **environment)
    data = struct.pack("<ii", 7, 7) + b"/opt/zq3/app\0" + b"/home/zq4/a.txt\0" + b"zq55" + bytes(4)
    return [
        ctf_files.write_trace(folder / "trace", metadata, stream=ctf_files.packet([(1000, 0, data), (2000, 0, data)]))
    ]


def of_firefox(folder):
    profile = firefox_files.gecko()
    profile["meta"]["product"] = "zq1"
    profile["libs"][0]["path"] = "/home/zq2/libwork.so"
    thread = profile["threads"][0]
    thread |= {"processName": "/opt/zq3/app --token zq4", "eTLD+1": "https://zq5"}
    strings = thread["stringTable"]
    strings[firefox_files.MAIN] = "main (https://zq6/zq7/app.js?key=zq8:3:1)"
    strings[firefox_files.PARSE] = "https://zq9/b.js:1:1"
    strings[firefox_files.LOAD] = "Load 1: https://zq10/zq11/page?zq12"
    strings[firefox_files.URL] = "zq13"
    thread["markers"]["data"][-1][-1] = {"type": "Text", "name": "zq14"}
    return [firefox_files.save(folder / "in.json", profile)]


def of_otlp(folder):
    pair, Span = otlp_files.text_pair, otlp_files.Span
    spans = [Span("read /home/zq1/a.txt", 1, 0, 1000, 2000), Span("later", 2, 1, 3000, 4000)]
    link = message(1, bytes(16), 2, bytes(8), 3, "zq2", 4, pair("why", "zq3"))
    extra = message(3, "zq4", 9, pair("url", "zq5"), 11, message(2, "log", 3, pair("text", "zq6")), 13, link)
    extra += message(15, message(2, "zq7", 3, 2), 9, message(1, "body", 2, message(7, "zq8")))
    scope = message(1, message(1, "zq9")) + b"".join(message(2, otlp_files.wire_span(span, extra)) for span in spans)
    resource = message(1, pair("service.name", "shop"), 1, pair("host.name", "zq10"))
    (folder / "in.pb").write_bytes(message(1, message(1, resource, 2, scope)))
    return [folder / "in.pb"]


def of_folded(folder):
    (folder / "in.folded").write_text(
        'process 7:"/opt/zq1/python a.py zq2";run (/home/zq3/a.py:3);JS:*f /srv/zq4/b.js 5\n'
    )
    return [folder / "in.folded"]


def of_v8(folder):
    frame = {"functionName": "load /home/zq1/a.js", "url": "https://zq2/zq3/app.js?key=zq4"}
    profile = {"nodes": [{"id": 1, "callFrame": frame}], "samples": [1, 1], "timeDeltas": [5, 5], "$vscode": "zq5"}
    (folder / "in.cpuprofile").write_text(json.dumps(profile))
    return [folder / "in.cpuprofile"]


def of_speedscope(folder):
    frames = [{"name": "run", "file": "/home/zq1/a.py"}, {"name": "import /srv/zq2/b.py"}]
    profile = {"name": "/opt/zq3/python a.py zq4", "unit": "seconds", "samples": [[0, 1]], "weights": [1]}
    file = {"name": "/home/zq5/out.json", "exporter": "zq6", "shared": {"frames": frames}, "profiles": [profile]}
    (folder / "in.json").write_text(json.dumps(file))
    return [folder / "in.json"]


def of_ftrace(folder):
    lines = [
        "sched_process_exec: filename=/home/zq1/job pid=7 old_pid=7",
        "tracing_mark_write: zq2 logged in",
        "tracing_mark_write: B|7|load /data/zq3/a.so",
        "tracing_mark_write: C|7|size of /data/zq4/db|5",
        "sys_enter_openat: filename: zq5, flags: 0",
        "tracing_mark_write: E|7",
        "sched_switch: prev_comm=sh prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=cat next_pid=8 next_prio=120",
    ]
    text = "".join(f"  sh-7 [000] .... 1.00000{i}: {line}\n" for i, line in enumerate(lines))
    (folder / "in.txt").write_text("# tracer: nop\n" + text)
    return [folder / "in.txt"]


def of_trace_dat(folder):
    path = folder / "in.dat"
    run_program("trace-cmd", "convert", "--compression", "none", "-i", TESTDATA / "ftrace/rec-events.dat", "-o", path)
    return [plant(path, path.read_bytes(), "/proc/self/exe", "End RCU core")]


def of_perf(folder):
    made = Recording(host="zq1").map("/home/zq2/libjob.so", 0x1000, 0x1000).sample(0x1100).save(folder / "made.data")
    return [made]


def of_real_perf(folder):
    return [
        plant(
            folder / "in.data", (TESTDATA / "perf/tracepoints.data").read_bytes(), "/srv/app/demo/work-nopie", "./work"
        ),
        *PERF_SYMBOLS,
    ]


def of_perf_script(folder):
    (folder / "in.txt").write_text(
        "# hostname : zq1\n# cmdline : perf record /opt/zq2/job zq3\n"
        "job 7/7 1.000000: PERF_RECORD_MMAP2 7/7: [0x1000(0x1000) @ 0 fe:00 1 0]: r-xp /opt/zq4/job\n"
        "job 7/7 1.000001: 1000 cpu-clock: zq5\n\t 1100 run (/opt/zq4/job)\n  /home/zq6/a.c:3\n\n"
        "job 7/7 1.000002: sched:sched_process_exec: filename=/home/zq7/job pid=7 old_pid=7\n"
    )
    return [folder / "in.txt"]


def of_nettrace(folder):
    data = (TESTDATA / "nettrace/recorded-activities.nettrace").read_bytes()
    return [plant(folder / "in.nettrace", data, "/srv/demo/v1", "/usr/share/demo", "12/25/2026", encoding="utf-16-le")]


def of_jfr(folder):
    chunk = jfr_files.busy(0).event("jdk.JVMInformation", 1, "-Dkey=zq1", "/home/zq2/app.jar zq3", 41)
    chunk.event("jdk.InitialEnvironmentVariable", 1, "zq4", "zq5").event("jdk.InitialSystemProperty", 1, "zq6", "zq7")
    chunk.on_main("jdk.SocketRead", 2, "App.main;./home/zq8/libjob", "zq9", 5, duration=3)
    return [jfr_files.write(folder / "in.jfr", chunk)]


def of_pw_kernel(folder):
    entry = struct.pack("<4I", 0xBAA98DEE, pw.WORK, 1, 8) + b"\0user %s\0"
    (folder / "made.elf").write_bytes(pw.made_elf(replace={"entries": entry}))
    span = (1 << 26 | 2, pw.WORK, int.from_bytes(b"\x03zq1", "little"), 0)
    (folder / "ring.bin").write_bytes(pw.made_ring([pw.switch(1, 0, pw.A), span, pw.end(4)]))
    return [folder / "ring.bin", "--elf", folder / "made.elf", "--tick-hz", "1000"]


def of_ir(folder):
    """A merge, which also tells namesakes apart by their paths."""
    inputs = [make(folder)[0] for make in (of_perf, of_nettrace, of_pprof)]
    for name in ("zq80", "zq81"):
        (folder / name).mkdir()
        inputs += of_chrome_json(folder / name)
    run(*inputs, "-o", folder / "in.tcir")
    return [folder / "in.tcir"]


PLANTERS = {
    "perf": [of_perf, of_real_perf],
    "perf-script": [of_perf_script],
    "chrome-json": [of_chrome_json],
    "perfetto": [of_perfetto],
    "ftrace": [of_ftrace, of_trace_dat],
    "pw-kernel": [of_pw_kernel],
    "nettrace": [of_nettrace],
    "pprof": [of_pprof],
    "firefox": [of_firefox],
    "folded": [of_folded],
    "v8": [of_v8],
    "speedscope": [of_speedscope],
    "ctf": [of_ctf],
    "jfr": [of_jfr],
    "otlp": [of_otlp],
    "ir": [of_ir],
}


def test_every_reader_has_secrets_planted():
    assert PLANTERS.keys() == READERS.keys()


@pytest.mark.parametrize("make", [make for makers in PLANTERS.values() for make in makers], ids=lambda f: f.__name__)
def test_no_secret_is_in_any_output(tmp_path, make):
    (tmp_path / "zq99").mkdir()
    source, *flags = make(tmp_path / "zq99")
    plain, whole = write_all(source, tmp_path / "plain", *flags)
    redacted, report = write_all(source, tmp_path / "redacted", *flags, "--redact")
    assert secrets_in(plain)["ir"] - {b"zq99"}
    assert secrets_in(redacted) == {}
    assert any(info(source, *flags)["private"].values())
    assert not any(info(redacted["ir"])["private"].values())

    assert report["filtered"] == 0
    assert {loss["id"] for loss in report["losses"]} <= {loss["id"] for loss in whole["losses"]}
    for name in REREAD:
        before, after = info(plain[name]), info(redacted[name])
        assert (after["start_ns"], after["end_ns"]) == (before["start_ns"], before["end_ns"]), name
    weights = [sum(parse_folded(outputs["folded"].read_text()).values()) for outputs in (plain, redacted)]
    assert weights[0] == weights[1]


def test_other_flags_bring_nothing_back(tmp_path):
    (source,) = of_chrome_json(tmp_path)
    flags = ("--redact", "--name-by", "url", "--during", "open a.txt", "--exclude", "zq50")
    outputs, _ = write_all(source, tmp_path / "cut", *flags)
    assert secrets_in(outputs) == {}
    outputs, _ = write_all(source, tmp_path / "empty", "--redact", "--event", "none")
    assert secrets_in(outputs) == {}
    run(source, "--redact", "--split-every", "50us", "-o", tmp_path / "part.json")
    parts = {path.name: path for path in tmp_path.glob("part.*")}
    assert len(parts) > 1
    assert secrets_in(parts) == {}


@pytest.mark.parametrize("extension", ["json", "pftrace"])
def test_names_numbers_and_structure_stay(tmp_path, extension):
    output = tmp_path / f"out.{extension}"
    convert(of_chrome_json(tmp_path), output, "--redact")
    shown = {s["name"]: s["dur_ns"] for s in perfetto_slices(output)}
    assert shown.items() >= {"open a.txt": 50_000, "read b.txt": 5000, "get": 10_000}.items()
    assert perfetto_summary(output)["flows"] == 1
    told = info(output)
    assert told["processes"][0]["name"] == "server"
    assert "main" in [thread["name"] for thread in told["threads"]]
    assert sum(parse_folded(run(output, "--to", "folded", "-o", "-", "--event", "slices").text).values()) >= 55_000


def test_viewers_still_name_the_code(tmp_path):
    source = TESTDATA / "nettrace/recorded-activities.nettrace"
    convert(source, tmp_path / "out.nettrace", "--redact")
    assert nettrace_folded(tmp_path / "out.nettrace") == nettrace_folded(source)
    assert nettrace_summary(tmp_path / "out.nettrace")["undecoded_fields"] == 0
    source = TESTDATA / "chrome-json/rec-node-20.json"
    convert(source, tmp_path / "out.json", "--redact")
    assert devtools(tmp_path / "out.json")["total"] == devtools(source)["total"]
    assert speedscope(tmp_path / "out.json")[0]["total"] == speedscope(source)[0]["total"]


@pytest.mark.parametrize("name", ["server", "/opt/shop/server --port 80"])
@pytest.mark.parametrize("flag", ["--process", "--thread"])
def test_a_name_selects_as_it_was_and_as_it_is_redacted(flag, name, tmp_path):
    events = [slice_event("wanted", 0, 5), slice_event("other", 0, 5, pid=2, tid=2)]
    for kind in ("process_name", "thread_name"):
        events.append(event("M", kind, 0, args={"name": "/opt/shop/server --port 80"}))
    convert(write_json(tmp_path / "in.json", events), tmp_path / "out.folded", "--redact", flag, name)
    assert (tmp_path / "out.folded").read_text() == "server;wanted 5000\n"
