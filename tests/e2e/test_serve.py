"""`serve` answers like `report`, only to those with the token, whatever clients do."""

import contextlib
import http.client
import json
import re
import select
import shutil
import signal
import socket
import sqlite3
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from harness import CPUS, NOBODY, TIMEOUT_S, UNPRIVILEGED, Process, Stacks, wait_for

Reply = namedtuple("Reply", "status headers text")


def fetch(port, path, headers, method="GET"):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, TIMEOUT_S)) as link:
        link.request(method, path, headers=headers)
        response = link.getresponse()
        return Reply(response.status, response.headers, response.read().decode())


class Server:
    def __init__(self, process):
        self.process = process.expect("cprof-bpf: serving")
        [(port, self.token)] = re.findall(r"http://127\.0\.0\.1:(\d+)/(?:\?token=(\S+))?",
                                          process.stderr)
        self.port = int(port)

    def ask(self, path, method="GET", **headers):
        return fetch(self.port, path, {"Authorization": f"Bearer {self.token}"} | headers, method)

    def get(self, path):
        reply = self.ask(path)
        assert reply.status == 200, reply.text
        return reply.text

    def report(self):
        return json.loads(self.get("/report.json"))

    def metric(self, name):
        return float(re.findall(rf"^{name} (\S+)$", self.get("/metrics"), re.M)[0])

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), TIMEOUT_S)


@pytest.fixture
def serve(cprof):
    return lambda *args, **how: Server(cprof.spawn("serve", "--listen", 0, *args, **how))


@pytest.fixture(scope="module")
def original(program, build, session_folder):
    path = session_folder / "served.cprof"
    Process(program, "-F", 499, "-o", path, "--", build("team.c"), "--pin", "--steps", 100,
            "--delay-ms", 300, "--extra-percent", 100).finish()
    return path


@pytest.fixture
def recording(original, folder):
    return shutil.copyfile(original, folder / "run.cprof")


def change(recording, script):
    with contextlib.closing(sqlite3.connect(recording)) as database:
        database.executescript(script)


def check_metrics(text, folder, spawn):
    series = [line.rsplit(" ", 1)[0] for line in text.splitlines() if line[0] != "#"]
    assert len(set(series)) == len(series) <= 448
    (folder / "metrics").write_text(text)
    with open(folder / "metrics") as file:
        spawn("promtool", "check", "metrics", stdin=file).finish()


def test_each_format_and_filter_is_what_report_prints(cprof, serve, recording):
    server = serve(recording, "--no-cache", under=UNPRIVILEGED)
    for path, args in {
        "/report.txt": [],
        "/report.json?steps=10-20": ["--format", "json", "--steps", "10-20"],
        "/report.folded": ["-f"],
        f"/report.folded?by=cpu,step&cpu={CPUS[1]}": ["-f", "--by", "cpu,step", "--cpu", CPUS[1]],
    }.items():
        assert server.get(path) == cprof.run("report", recording, "--no-cache", *args).stdout != ""
    assert server.get("/report.folded?tid=0") == ""
    assert server.report()["stragglers"][0]["name"] in server.get("/")
    assert not recording.with_suffix(".cprof.cache").exists()
    head = server.ask("/report.json", "HEAD")
    assert (head.status, head.headers["Content-Type"]) == (200, "application/json")
    server.process.signal(signal.SIGTERM)
    server.process.finish()


def test_an_answer_waits_in_tmpdir_and_one_that_does_not_fit_is_refused(serve, recording, folder):
    (folder / "small").mkdir()
    server = serve(recording, under=(
        "unshare", "--mount", "sh", "-c",
        'mount -t tmpfs -o size=16k none small && TMPDIR=small exec "$@"', "sh"))
    reply = server.ask("/report.trace.json")
    assert reply.status == 500 and "set TMPDIR" in reply.text
    wait_for(lambda: server.ask("/metrics").status == 200, "the room to come back")
    server = serve(recording, under=("env", "TMPDIR=absent"))
    assert json.loads(server.get("/report.trace.json"))


def test_metrics_hold_a_bounded_number_of_gauges(cprof, serve, build, folder, spawn):
    profile = cprof.record("--", build("gauges.c"), 40, "markers", "many")
    text = serve(profile.recording).get("/metrics")
    check_metrics(text, folder, spawn)
    assert 'cprof_level{name="prefetched_bytes",label="train",stat="max"} 5000000000\n' in text
    assert text.count("\ncprof_level") == 16 * 5


def test_nothing_is_told_without_the_token(serve, recording):
    server = serve(recording)
    assert server.token != serve(recording).token
    for path in ("/", "/metrics", "/report.json", "/missing", "/?token", "/?token="):
        assert fetch(server.port, path, {}).status == 401
    for wrong in (server.token[:-1], server.token + "0", ""):
        assert server.ask("/", Authorization=f"Bearer {wrong}").status == 401
    assert fetch(server.port, f"/?token={server.token}", {}).status == 200
    assert fetch(serve(recording, "--no-token").port, "/", {}).status == 200


def test_a_token_file_is_made_private_and_read_again(serve, recording, folder):
    file = folder / "token"
    token = serve(recording, "--token-file", file).token
    assert (file.read_text(), file.stat().st_mode & 0o777) == (token + "\n", 0o600)
    assert serve(recording, "--token-file", file).token == token
    file.write_bytes(b"my-own-word\r\n")
    assert serve(recording, "--token-file", file).token == "my-own-word"


def test_an_unsafe_or_empty_token_file_is_refused(cprof, recording, folder):
    def refusal(name):
        return cprof.refusal("serve", recording, "--listen", 0, "--token-file", name, status=1)

    file = folder / "token"
    file.write_text("\n")
    assert "chmod 600" in refusal(file)
    file.chmod(0o600)
    assert "holds no token" in refusal(file)
    file.write_text("word\n")
    (folder / "link").symlink_to(file)
    assert "no link" in refusal("link")
    shutil.chown(file, NOBODY)
    assert "another user" in refusal(file)


def test_wrong_calls_are_refused_before_serving(cprof, serve, recording):
    for args in (["--listen", "70000"], ["--listen", "x"], ["--listen", "127.0.0.1:"],
                 ["--window", "1m"], ["-p", 1], ["--no-token", "--token-file", "token"]):
        cprof.refusal("serve", recording, *args, status=2)
    assert "missing.cprof" in cprof.refusal("serve", "missing.cprof", "--listen", 0, status=1)
    assert "in use" in cprof.refusal("serve", recording, "--listen", serve(recording).port,
                                     status=1)


def test_other_web_pages_can_read_nothing(serve, recording):
    server = serve(recording, "--no-token")
    for host in ("other.example", "127.0.0.1.example", "localhost.example:80", "a@localhost"):
        assert server.ask("/", Host=host).status == 403
    for host in ("localhost", "localhost:8000", "[::1]:8000"):
        assert server.ask("/", Host=host).status == 200
    for path in ("/", "/report.json", "/missing"):
        headers = server.ask(path, Origin="http://other.example").headers
        assert not [name for name in headers if name.lower().startswith("access-control")]
        assert (headers["X-Content-Type-Options"], headers["Referrer-Policy"],
                headers["Cache-Control"]) == ("nosniff", "no-referrer", "no-store")
        assert "default-src 'none'" in headers["Content-Security-Policy"]


def test_bad_huge_and_slow_requests_disturb_no_recording(serve, spinner):
    server = serve("-p", spinner("--burst-ms", 10).pid)
    for method in ("POST", "PUT", "DELETE", "OPTIONS"):
        assert server.ask("/", method).status == 405
    for path in ("/report", "/report.cprof", "/../report.json", "/x.json"):
        assert server.ask(path).status == 404
    for query in ("steps=9-1", "steps", "cpu=%ff", "by=x", "output=x", "tid=" + "1," * 999 + "1"):
        assert server.ask(f"/report.json?{query}").status == 400
    assert server.ask("/" + "x" * 40000).status == 414
    assert server.ask("/", Padding="x" * 40000).status == 431
    before = server.metric("cprof_samples_total")
    with server.connect() as silent, server.connect() as trickling:
        trickling.sendall(b"GET / HTTP/1.1\r\nPadding: ")
        assert server.ask("/report.json").status == 200

        def dropped():
            with contextlib.suppress(ConnectionError):
                trickling.sendall(b"x")
            return select.select([trickling], [], [], 0.1)[0]

        wait_for(dropped, "the end of a trickled request")
        assert silent.recv(1) == b""
    assert server.metric("cprof_samples_total") > before
    assert server.metric("cprof_samples_lost_total") == 0


def test_connections_past_the_limit_are_closed_and_the_server_recovers(serve, recording):
    server = serve(recording)
    with contextlib.ExitStack() as stack:
        links = [stack.enter_context(server.connect()) for _ in range(100)]
        assert links[-1].recv(1) == b""
        assert len(select.select(links, [], [], 0)[0]) >= 100 - 64

    def answers():
        with contextlib.suppress(ConnectionError):
            return server.ask("/metrics").status == 200

    wait_for(answers, "room for a connection")


def test_requests_that_arrive_together_share_one_diagnosis(serve, recording, spinner):
    server = serve(recording)
    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(server.get, ["/report.txt"] * 16))) <= 2
        assert server.metric("cprof_diagnoses_total") == 1
        assert server.report()["cached"]
        start_s = time.monotonic()
        live = serve("-p", spinner("--burst-ms", 10).pid)
        list(pool.map(live.get, ["/report.json", "/metrics"] * 32))
    assert 1 <= live.metric("cprof_diagnoses_total") <= 1 + time.monotonic() - start_s


def test_eager_computes_unasked_and_a_changed_file_is_diagnosed_anew(serve, recording):
    server = serve(recording, "--eager")
    wait_for(recording.with_suffix(".cprof.cache").exists, "the cache")
    server.get("/metrics")
    assert server.report()["cached"]
    change(recording, "UPDATE run SET id = 'other', host = 'elsewhere'")
    assert server.report()["stragglers"][0]["host"] == "elsewhere"
    recording.write_text("no recording")
    assert server.ask("/report.json").status == 500


def test_a_diagnosis_cut_short_by_the_deadline_says_so(serve, recording):
    server = serve(recording, "--deadline", "0.001ms")
    assert server.metric("cprof_diagnosis_complete") == 0
    assert not server.report()["cached"]


def test_metrics_stay_valid_and_few_with_odd_names_and_many_cpus(serve, recording, folder, spawn):
    change(recording, """UPDATE threads SET name = 'a"} 1' || char(10) || 'b\\';
                         UPDATE samples SET cpu = time_ns / 7 % 1000""")
    text = serve(recording).get("/metrics")
    check_metrics(text, folder, spawn)
    assert re.search(r'thread="a\\"} 1.*b\\\\"', text)
    assert text.count("cprof_cpu_late_seconds{") == 256


def test_a_live_window_drops_old_samples_while_counters_grow(serve, build):
    spinner = build("spinner.c")
    script = (f"{spinner} --name early --ms 1500; "
              f"while :; do {spinner} --name late --ms 30; done")
    server = serve("--window", "1s", "--wall", "--", "sh", "-c", script)

    def names():
        time.sleep(0.05)
        return Stacks.parse(server.get("/report.folded")).names

    wait_for(lambda: "early" in names(), "the first process")
    wait_for(lambda: "early" not in names(), "the window to pass it")
    assert "late" in names()
    report = server.report()
    assert "early" not in {thread["name"] for thread in report["threads"]}
    assert 0 < report["samples"]["kept"] < server.metric("cprof_samples_total")


def test_serve_ends_with_its_command_and_leaves_no_recording(cprof, folder):
    cprof.run("serve", "--listen", 0, "--", "sh", "-c", "exit 7", status=7,
              under=("env", f"TMPDIR={folder}"))
    assert list(folder.iterdir()) == []


def test_prometheus_scrapes_the_stragglers_cpu(serve, team, spinner, spawn, folder):
    job = team()
    spinner("--cpu", CPUS[1], "--name", "backup")
    server = serve("-p", job.pid, "--window", "3s", "--token-file", "token")
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "cprof", "scrape_interval": "1s",
        "authorization": {"credentials_file": "token"},
        "static_configs": [{"targets": [f"127.0.0.1:{server.port}"]}]}]}))
    prometheus = spawn("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                       "--web.listen-address=127.0.0.1:0")
    wait_for(lambda: "ready to receive" in prometheus.stderr or prometheus.status, "Prometheus")
    [port] = re.findall(r'"Listening on" address=127\.0\.0\.1:(\d+)', prometheus.stderr)

    def query(text):
        reply = fetch(int(port), f"/api/v1/query?query={quote(text)}", {})
        return json.loads(reply.text)["data"]["result"]

    wait_for(lambda: time.sleep(0.2) or query("cprof_stragglers > 0"), "a scraped straggler")
    [cpu] = query('cprof_straggler_cpu{rank="1"}')
    [late] = query('cprof_straggler_late_seconds{rank="1"}')
    assert int(cpu["value"][1]) == CPUS[1]
    assert (late["metric"]["cause"], late["metric"]["culprit"]) == ("preempted", "backup")
    check_metrics(server.get("/metrics"), folder, spawn)
