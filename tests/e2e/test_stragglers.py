"""The report names who is late at a barrier and why, and nobody in a healthy job."""

from harness import CPUS


def test_a_spinner_beside_a_worker_is_named_with_its_cpu(cprof, team, spinner):
    job = team()
    spinner("--cpu", CPUS[1], "--name", "backup")
    profile = cprof.record("-d", 3, "-p", job.pid)
    worst = profile.stragglers[0]
    assert (worst["cpu"], worst["tid"]) == (CPUS[1], job.value("worker 1"))
    assert (worst["cause"], worst["culprit"]) == ("preempted", "backup")
    verdict = profile.text.split("\n\n")[0]
    assert f"CPU {CPUS[1]}" in verdict and "backup" in verdict


def test_a_healthy_team_names_nobody(cprof, team):
    profile = cprof.record("-d", 3, "-p", team().pid)
    assert profile.json["steps"]["source"] == "pthread"
    assert profile.stragglers == []


def test_no_more_steal_is_measured_than_the_kernel_counted(cprof, team):
    """Each step wakes an idle CPU, which a hypervisor is slow to give back."""
    profile = cprof.record("-d", 1, "-p", team("--nap-us", 2000).pid)
    steps = profile.json["steps"]
    assert steps["count"] > 20
    profile.assert_stolen(steps["steal"] * steps["total_ns"], CPUS[:2])


def test_a_sleeping_worker_is_blocked(cprof, team):
    job = team("--nap-us", 6000, "--late-worker", 0)
    profile = cprof.record("-d", 2, "-p", job.pid)
    worst = profile.stragglers[0]
    assert (worst["tid"], worst["cause"]) == (job.value("worker 0"), "blocked")
    assert 0.5 < worst["late_ns"] / 6e6 < 2


def test_a_worker_with_extra_work_is_named_with_the_function(cprof, team):
    job = team("--extra-percent", 100)
    worst = cprof.record("-F", 499, "-d", 2, "-p", job.pid).stragglers[0]
    assert (worst["tid"], worst["cause"]) == (job.value("worker 1"), "more-work")
    assert worst["functions"][0] == "extra_work"


def test_extra_work_is_found_beside_a_load_on_every_cpu(cprof, build, spinner):
    for cpu in CPUS[:2]:
        spinner("--cpu", cpu, "--name", "backup")
    profile = cprof.record("-F", 499, "--", "env", "OMP_WAIT_POLICY=active",
                           build("team.c", "-fopenmp"), "--pin", "--steps", 100, "--delay-ms", 300,
                           "--extra-percent", 100)
    by_cause = {found["cause"]: found for found in profile.stragglers}
    assert by_cause["more-work"]["tid"] == profile.process.value("worker 1")
    assert by_cause["more-work"]["functions"][0] == "extra_work"
    assert by_cause["preempted"]["culprit"] == "backup"


def test_steps_are_counted_from_the_barrier(cprof, build):
    """Steps are long, so that only the first ones pass while the return address is learnt."""
    profile = cprof.record("--", build("team.c"), "--pin", "--steps", 30, "--work-us", 80000,
                           "--delay-ms", 500)
    steps = profile.json["steps"]
    assert steps["source"] == "pthread"
    assert 28 <= steps["count"] <= 30
    assert 0.85 < steps["total_ns"] / profile.process.value("elapsed_ns") <= 1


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
