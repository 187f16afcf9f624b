"""A user with no privilege gets whole stacks, the account and findings, from perf events alone."""

from pathlib import Path

import pytest

import lammps
import shapes
from faults import OPEN_MPI
from harness import AS_USER, CPUS, NOBODY, PYTHON


@pytest.fixture(autouse=True)
def allowed_by_the_kernel():
    paranoia = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    assert paranoia <= 2, "these tests need `sysctl kernel.perf_event_paranoid=2`"


@pytest.fixture
def record(cprof):
    return lambda *args, under=(): cprof.record(*args, under=(*under, *AS_USER))


@pytest.fixture
def readable(build):
    """A copy of a workload, since the checkout may be in a private home."""
    return lambda name: build(name, compiler=None)


@pytest.mark.parametrize("command", [
    (PYTHON, "-c", "import json; [json.dumps(list(range(i % 99))) for i in range(150000)]"),
    ("sh", "-c", "head -c 3000000 /dev/urandom | xz > /dev/null")], ids=["python3", "xz"])
def test_stacks_are_whole_and_one_caveat_says_what_is_missing(record, command):
    profile = record("-F", 499, "--", *command)
    assert profile.stacks.total >= 100 and profile.stacks.whole_share >= 0.99
    assert "sudo" in profile.caveat("unprivileged") and not profile.caveat("no-steps")
    assert profile.json["samples"]["lost"] == 0
    assert profile.recording.stat().st_uid == NOBODY


def test_a_running_python_of_ones_own_has_its_frames_in_every_thread(record, spawn, readable):
    job = spawn(PYTHON, readable("snakes.py"), "threads", under=AS_USER).expect("ready")
    inside = record("-F", 299, "-d", 1, "-p", job.pid).stacks.through("deflate")
    callers = [inside.share(f"{name} (snakes.py)") for name in ("größe", "relay")]
    assert min(callers) > 0.2 and sum(callers) > 0.9


@pytest.mark.parametrize("name", ["pool", "spin-barrier", "omp-tasks"])
def test_extra_work_is_found_with_its_function(record, build, name):
    report = record("-F", 499, "--", *shapes.command(build, name)).json
    assert shapes.finding_for(report["findings"], shapes.LATE), report["findings"]


def test_extra_work_is_found_when_the_sleepers_take_turns(record, build):
    report = record("-F", 499, "--", *shapes.command(build, "pool"), "--rotate").json
    assert shapes.finding_for(report["findings"], shapes.LATE), report["verdict"]


def test_threads_that_sleep_each_for_itself_wait_for_nobody(record):
    report = record("-F", 499, "--", PYTHON, "-c", """import os, random, time
child = os.fork()
random.seed(child > 0)
for _ in range(250):
    until = time.monotonic() + random.uniform(0, 0.012)
    while time.monotonic() < until:
        pass
    time.sleep(random.uniform(0, 0.004))
if child:
    os.wait()""").json
    lost = report["efficiency"]["lost"]
    assert lost["blocked"] > 2 * lost["waiting"]
    assert not [found for found in report["findings"] if found["kind"] == "straggler"]


def test_the_slow_rank_of_a_ddp_job_is_found_although_its_peer_mostly_sleeps(record, build):
    profile = record("-F", 499, "--", *shapes.command(build, "ddp"))
    assert [found["tid"] for found in profile.json["findings"] if found["cause"] == "more-work"
            and "augment" in found["functions"][0]] == [profile.process.value("rank 1")], (
        profile.text)


def test_ranks_with_a_recorder_each_are_joined_by_the_clock(cprof, spawn, folder, readable):
    job = lammps.uneven_box(600)
    job = (*job[:job.index("lmp")], cprof.program, "-F", 299, "-o", "rank%p.cprof", "--",
           *(readable(word.name) if isinstance(word, Path) else word
             for word in job[job.index("lmp"):]))
    own = lammps.load_balance(spawn(*job, under=AS_USER).finish().stdout)
    report = cprof.report(*folder.glob("rank*.cprof")).json
    assert report["efficiency"]["load_balance"] == pytest.approx(own, abs=0.05)
    assert [found["rank"] for found in report["findings"] if found["kind"] == "straggler"] == [0]


def test_a_launcher_of_ones_own_is_followed_into_its_ranks(record, readable):
    job = (*OPEN_MPI, "lmp", "-in", readable("uneven_box.lmp"), "-log", "none",
           "-var", "steps", 500)
    [finding] = [found for found in record("-F", 299, "--", *job).json["findings"]
                 if found["kind"] == "straggler" and found["rank"] == 0]
    assert "PairLJCut::compute" in finding["functions"][0]


def test_a_cycle_as_long_as_the_period_does_not_hide(record, spawn, build):
    job = spawn(build("cycle.c"), CPUS[0], under=AS_USER).expect("ready")
    stacks = record("-F", 100, "--seed", 1, "-d", 3, "-p", job.pid).stacks
    assert stacks.share("short_phase") == pytest.approx(0.2, abs=0.11)


def test_time_is_divided_into_running_preempted_and_blocked(record, spawn, spinner):
    spinner("--cpu", CPUS[1])
    job = spawn("taskset", "-c", CPUS[1], PYTHON, "-uc", """import time
print("ready")
while True:
    until = time.thread_time() + 0.05
    while time.thread_time() < until:
        pass
    time.sleep(0.1)""", under=AS_USER).expect("ready")
    thread = record("-d", 1.6, "-p", job.pid).thread(job.pid)
    assert thread["blocked_ns"] == pytest.approx(2 * thread["running_ns"], rel=0.3)
    assert thread["runnable_ns"] > 0.4 * thread["running_ns"]


def test_records_that_a_stopped_profiler_loses_are_counted(cprof, spawn, build):
    job = spawn(build("spinner.c"), under=AS_USER).expect("ready")
    profile = cprof.start("-F", 999, "-d", 1.5, "-p", job.pid, under=AS_USER)
    pid = profile.process.pid
    spawn("sh", "-c", f"kill -STOP {pid}; sleep 0.9; kill -CONT {pid}").finish()
    samples = profile.finish().json["samples"]
    assert samples["lost"] > 100 and samples["taken"] == samples["kept"] + samples["lost"]
    assert profile.caveat("lost-samples")


def test_it_does_without_the_calls_that_linux_4_18_lacks(record):
    without = ("strace", "-fo", "/dev/null", "-e", "trace=pidfd_open,openat2",
               "-e", "inject=pidfd_open,openat2:error=ENOSYS", "--seccomp-bpf")
    stacks = record("-F", 499, "--", PYTHON, "-c", "sum(range(20000000))", under=without).stacks
    assert stacks.whole_share >= 0.9 and stacks.through("Py_BytesMain")


@pytest.mark.parametrize("args, cause", [
    (("-a",), "sudo"), (("-p", 1), "one of your own"), (("--source", "bpf", "--", "true"), "sudo"),
    (("--wait", "main", "--", "true"), "cannot probe")])
def test_what_needs_privilege_is_refused_with_the_remedy(cprof, args, cause):
    assert cause in cprof.refusal(*args, status=125 if "--" in args else 1, under=AS_USER)


def test_root_can_ask_for_perf_events_too(cprof):
    assert cprof.record("--source", "perf", "--", "sleep", 0.3).caveat("unprivileged")


def test_check_says_what_each_source_would_give_this_user(cprof):
    bpf, perf = cprof.run("check", under=AS_USER).stdout.split("--source ")[1:]
    assert "MISSING  we may load BPF programs" in bpf
    assert "MISSING" not in perf and "Ready to profile your own processes" in perf
