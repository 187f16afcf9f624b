"""The report names who is late at a barrier and why, and nobody in a healthy job."""

from harness import CPUS


def test_a_spinner_beside_a_worker_is_named_with_its_cpu(cprof, team, spinner):
    job = team()
    spinner("--cpu", CPUS[1], "--name", "backup")
    profile = cprof.record("-d", 3, "-p", job.pid)
    worst = profile.json["stragglers"][0]
    assert (worst["cpu"], worst["tid"]) == (CPUS[1], job.value("worker 1"))
    assert (worst["cause"], worst["culprit"]) == ("preempted", "backup")
    verdict = profile.text.split("\n\n")[0]
    assert f"CPU {CPUS[1]}" in verdict and "backup" in verdict


def test_a_healthy_team_accuses_nobody(cprof, team):
    report = cprof.record("-d", 3, "-p", team().pid).json
    assert report["steps"]["source"] == "pthread"
    assert report["stragglers"] == []


def test_a_sleeping_worker_is_blocked(cprof, team):
    job = team("--nap-us", 6000, "--victim", 0)
    profile = cprof.record("-d", 2, "-p", job.pid)
    worst = profile.json["stragglers"][0]
    assert (worst["tid"], worst["cause"]) == (job.value("worker 0"), "blocked")
    assert 0.5 < worst["late_ns"] / 6e6 < 2


def test_a_worker_with_extra_work_is_named_with_the_function(cprof, team):
    job = team("--extra-percent", 100)
    worst = cprof.record("-F", 499, "-d", 2, "-p", job.pid).json["stragglers"][0]
    assert (worst["tid"], worst["cause"]) == (job.value("worker 1"), "more-work")
    assert worst["functions"][0] == "extra_work"


def test_steps_are_counted_from_the_barrier(cprof, build):
    profile = cprof.record("--", build("team.c"), "--pin", "--steps", 200, "--delay-ms", 500)
    steps = profile.json["steps"]
    assert steps["source"] == "pthread"
    assert 198 <= steps["count"] <= 200
    assert 0.5 < steps["median_ns"] * 200 / profile.process.value("elapsed_ns") < 1.2


def test_without_a_barrier_steps_are_windows_and_the_crowded_cpu_is_named(cprof, spinner):
    target = spinner("--cpu", CPUS[1])
    spinner("--cpu", CPUS[1], "--name", "backup")
    profile = cprof.record("-d", 2, "-p", target.pid)
    assert profile.json["steps"]["source"] == "window"
    assert "No barrier was seen" in profile.text
    assert f"CPU {CPUS[1]}" in profile.text.split("\n\n")[0]
    thread = profile.thread(target.pid)
    assert thread["runnable_ns"] > thread["running_ns"] / 2 > thread["blocked_ns"]


def test_a_pause_counts_as_blocked_time(cprof, spinner):
    target = spinner("--burst-ms", 50)
    thread = cprof.record("-d", 1, "-p", target.pid).thread(target.pid)
    total_ns = thread["running_ns"] + thread["runnable_ns"] + thread["blocked_ns"]
    assert 0.35 < thread["blocked_ns"] / total_ns < 0.65
