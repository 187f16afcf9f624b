"""Every report says where the workers' time went, and claims no more than that shows."""

import json
import re

import pytest

import lammps
import shapes
from faults import OPEN_MPI
from harness import CPUS, PID_NAMESPACE, PYTHON

SERVER = """
import socket, threading
server = socket.create_server(("127.0.0.1", 0))
def serve():
    while True:
        server.accept()
for _ in range(4):
    threading.Thread(target=serve).start()
print("ready", flush=True)
"""


def own_causes(profile):
    return [found["cause"] for found in profile.json["findings"] if found["cause"] != "steal"]


def assert_adds_up(profile):
    efficiency = profile.json["efficiency"]
    assert min(efficiency["lost"].values()) >= 0
    assert efficiency["useful"] + sum(efficiency["lost"].values()) == pytest.approx(1, abs=1e-4)
    table = profile.text.split("Where the time went")[1].split("\n\n")[0]
    assert sum(map(int, re.findall(r"^ +(\d+)%", table, re.M))) == 100


def test_the_load_balance_of_lammps_agrees_with_its_own_timers(cprof):
    profile = cprof.record("-F", 499, "--", *lammps.uneven_box(400))
    own = lammps.load_balance(profile.process.stdout)
    assert own < 0.8
    assert profile.json["efficiency"]["load_balance"] == pytest.approx(own, abs=0.05)
    assert_adds_up(profile)


def test_an_uneven_box_leads_although_other_work_disturbs_its_ranks(cprof, spawn):
    spawn("taskset", "-c", CPUS[1], PYTHON, "-c",
          "import time\nwhile True: sum(range(300000)); time.sleep(0.02)")
    profile = cprof.record("--", *lammps.uneven_box(400))
    first = profile.json["findings"][0]
    assert first["cause"].startswith("more-work"), profile.text
    assert first["functions"][0] == "LAMMPS_NS::PairLJCut::compute"


def test_a_reader_can_add_up_the_parts_of_a_melt(cprof, folder, spinner):
    spinner("--cpu", CPUS[1], "--name", "backup")
    profile = cprof.record("--", *lammps.melt(folder, 400))
    assert profile.stragglers, profile.text
    for found in profile.stragglers:
        assert min(found["excess"].values()) >= 0
        assert sum(found["excess"].values()) == found["excess_ns"]
    assert not re.search(r" -\d+(\.\d+)? ?([mun]?s\b|%)", profile.text)
    assert_adds_up(profile)


def test_a_load_on_every_cpu_does_not_hide_the_rank_with_twice_the_work(cprof, build):
    job = build("team.c", "-DUSE_MPI", compiler="mpicc.openmpi")
    with shapes.load_on_every_cpu(build):
        profile = cprof.record("--", *OPEN_MPI, job, "--pin", "--steps", 25, "--iterations",
                               20000000, "--extra-percent", 100)
    assert {"more-work", "preempted"} <= set(own_causes(profile)), profile.text
    [late] = [found for found in profile.json["findings"] if found["cause"] == "more-work"]
    assert late["functions"][0] == "extra_work"


def test_the_slowest_command_of_a_shell_pipeline_is_named(cprof):
    # The other commands take under a tenth of a second, so the default rate may miss them.
    profile = cprof.record("-F", 999, "--", "sh", "-c",
                           "head -c 4000000 /dev/urandom | gzip | xz -T1 | md5sum")
    first = profile.json["findings"][0]
    assert (first["kind"], first["name"]) == ("stage", "xz"), profile.text


def test_one_busy_thread_is_one_worker(cprof, spinner):
    profile = cprof.record("-d", 0.7, "-p", spinner().pid)
    assert profile.json["efficiency"]["workers"] == 1
    assert set(own_causes(profile)) <= {"preempted"}
    assert_adds_up(profile)


def test_an_idle_server_is_neither_blamed_nor_called_healthy(cprof, spawn):
    server = spawn(PYTHON, "-c", SERVER).expect("ready")
    profile = cprof.record("-d", 0.5, "-p", server.pid)
    assert profile.json["findings"] == []
    assert "idle" in profile.json["verdict"] and "nothing" not in profile.json["verdict"]


def test_unrelated_programs_of_a_whole_machine_are_kept_apart(cprof, build, folder, spawn):
    script = '"$1" pool --late --rounds 100000 & "$2" -c "$3" & exec "$0" -a -d 3 -o all.json'
    napper = "import time\nwhile True: sum(range(30000)); time.sleep(0.02)"
    spawn("sh", "-c", script, cprof.program, build("shapes.c"), PYTHON, napper,
          under=PID_NAMESPACE).finish()
    report = json.loads((folder / "all.json").read_text())
    assert (report["efficiency"]["program"], report["efficiency"]["workers"]) == ("shapes", 2)
    assert shapes.finding_for(report["findings"], shapes.LATE), report["verdict"]
