"""The critical path holds the work that the job waits for, through every kind of wait."""

import json

import pytest

import shapes
from harness import PYTHON, Stacks
from test_serve import Server

# A parent and its child take turns, while a third process is busy with work that nobody awaits.
# Each of the two has a CPU, since one that the other has preempted is not woken by it.
TURNS = """
import os, socket, sys, time
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass
def ask(): burn(0.005)
def answer(): burn(0.015)
def unawaited(): burn(0.01)
if sys.argv[1] == "pipe":
    (to_child, parent_out), (to_parent, child_out) = os.pipe(), os.pipe()
else:
    if sys.argv[1] == "unix":
        ours, theirs = socket.socketpair()
    else:
        server = socket.create_server(("127.0.0.1", 0))
        theirs, ours = socket.create_connection(server.getsockname()), server.accept()[0]
    to_parent = parent_out = ours.fileno()
    to_child = child_out = theirs.fileno()
if not os.fork():
    for _ in range(15):
        unawaited()
        time.sleep(0.01)
    os._exit(0)
if not os.fork():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for _ in range(30):
        os.read(to_child, 1)
        answer()
        os.write(child_out, b"x")
    os._exit(0)
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
for _ in range(30):
    ask()
    os.write(parent_out, b"x")
    os.read(to_parent, 1)
"""


def share_in(stacks, function):
    return stacks.where(lambda stack: any(
        frame.split(" ")[0] == function for frame in stack.frames)).total


@pytest.fixture
def pool(cprof, build):
    return cprof.record("-F", 499, "--", *shapes.command(build, "pool"), "--rounds", 15)


@pytest.mark.parametrize("channel", ["pipe", "unix", "tcp"])
def test_the_path_follows_a_message_to_another_process(cprof, channel):
    whole = cprof.record("-F", 499, "--", PYTHON, "-c", TURNS, channel)
    path = cprof.report(whole.recording, "--critical").stacks
    assert share_in(path, "answer") > 0.9 * share_in(whole.stacks, "answer") > 0
    assert share_in(path, "ask") > 0.9 * share_in(whole.stacks, "ask") > 0
    assert share_in(path, "unawaited") == 0 < share_in(whole.stacks, "unawaited")


def test_the_path_follows_fork_and_wait(cprof, build):
    job = (build("shapes.c"), "processes", "--late", "--rounds", 15, "--unit", 7000000)
    whole = cprof.record("-F", 499, "--", *job)
    path = cprof.report(whole.recording, "--critical").stacks
    assert path.through("extra_work").total > 0.9 * whole.stacks.through("extra_work").total
    assert path.through("common_work").total < 0.6 * whole.stacks.through("common_work").total


def test_the_report_sets_a_functions_share_of_the_path_beside_its_share_of_all(pool):
    functions = {function["name"]: function for function in pool.json["path"]["functions"]}
    assert functions["extra_work"]["path"] == pytest.approx(3 / 7, abs=0.1)
    assert functions["extra_work"]["samples"] == pytest.approx(3 / 11, abs=0.07)
    assert "extra_work" in pool.text.split("On the critical path")[1].split("Hottest")[0]


def test_the_filter_the_view_the_server_and_diff_agree(cprof, pool):
    path = cprof.report(pool.recording, "--critical")
    assert pool.sql("SELECT count(*) FROM v_samples WHERE critical") == [(path.stacks.total,)]
    assert "filtered" in [caveat["kind"] for caveat in path.json["caveats"]]
    server = Server(cprof.spawn("serve", "--listen", 0, pool.recording))
    assert server.get("/report.folded?critical=1") == path.path("folded").read_text()
    diff = cprof.run("diff", pool.recording, pool.recording, "--critical", "--format", "json")
    assert json.loads(diff.stdout)["after"]["samples"] == path.stacks.total


def test_folded_stacks_alone_can_be_of_the_path(cprof, build):
    job = (*shapes.command(build, "stages"), "--rounds", 60)
    folded = cprof.run("--critical", "-f", "-F", 499, "--", *job).stdout
    path = Stacks.parse(folded.split("\n", 1)[1])
    assert path.share("extra_work") > 0.3 and path.share("common_work") < 0.1


@pytest.mark.parametrize("name", ["polled", "rotating"])
def test_a_path_through_waiters_that_nobody_wakes_is_not_trusted(cprof, build, name):
    whole = cprof.record("-F", 499, "--", *shapes.command(build, name), "--rounds", 15,
                         "--unit", 7000000)
    assert whole.json["path"]["trust"] == "waiting"
    caveats = cprof.report(whole.recording, "--critical").json["caveats"]
    assert "path-unsure" in [caveat["kind"] for caveat in caveats]
