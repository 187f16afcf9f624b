"""--wall counts the time off the CPU, in the units of samples."""

import pytest

from harness import CPUS


@pytest.fixture
def sleepers(spawn, build):
    return lambda mode: spawn(build("sleepers.c"), mode).expect("ready")


def rounds(profile):
    return profile.json["run"]["duration_ns"] * profile.json["run"]["frequency_hz"] / 1e9


def test_a_deadlock_shows_both_threads_at_their_locks_for_the_whole_run(cprof, sleepers):
    profile = cprof.record("--wall", "-d", 1, "-p", sleepers("deadlock").pid)
    for locker in ("left_then_right", "right_then_left"):
        [stack] = profile.stacks.through(locker)
        assert stack.count == pytest.approx(rounds(profile), abs=3)
        assert any("pthread_mutex_lock" in frame for frame in stack.frames)
        assert any("futex" in frame and frame.endswith("_[k]") for frame in stack.frames)
        assert stack.frames[-1] == "[blocked]" and stack.frames[0] != "[truncated]"
    assert profile.json["samples"]["taken"] == 0
    assert "left_then_right" in profile.text


def test_without_wall_a_deadlock_is_called_idle(cprof, sleepers):
    profile = cprof.record("-d", 0.3, "-p", sleepers("deadlock").pid)
    assert profile.stacks == []
    assert "idle" in profile.json["verdict"] and "--wall" in profile.json["verdict"]


def test_running_and_each_sleep_get_their_shares_of_the_time(cprof, sleepers):
    profile = cprof.record("--wall", "-F", 499, "-d", 4, "-p", sleepers("mixed").pid)
    stacks = profile.stacks
    assert stacks.total == pytest.approx(rounds(profile), rel=0.05)
    for phase, share in (("compute", 0.25), ("short_sleep", 0.25), ("long_sleep", 0.5)):
        assert stacks.share(phase) == pytest.approx(share, abs=0.1)
    assert stacks.through("compute").share("[blocked]") == 0
    assert stacks.through("long_sleep").share("[blocked]") > 0.9


def test_time_waiting_for_a_cpu_is_marked_runnable(cprof, spinner):
    job, _ = spinner("--cpu", CPUS[1]), spinner("--cpu", CPUS[1])
    stacks = cprof.record("--wall", "-F", 499, "-d", 1.5, "-p", job.pid).stacks
    assert stacks.through("spin").share("[runnable]") == pytest.approx(0.5, abs=0.1)


def test_stacks_are_copied_by_the_clock_and_not_for_each_context_switch(cprof, sleepers):
    profile = cprof.record("--wall", "-d", 1.5, "-p", sleepers("pingpong").pid)
    [(rows,)] = profile.sql("SELECT count(*) FROM samples")
    assert rows < 2 * 2 * rounds(profile)
    assert profile.stacks.total == pytest.approx(2 * rounds(profile), rel=0.2)
    assert profile.stacks.through("echo").total == pytest.approx(rounds(profile), rel=0.3)


@pytest.mark.parametrize("command, names", [
    (("sleep", 0.5), {"sleep": 0.5}),
    (("bash", "-c", "read -t 0.3 <> <(:); exec sleep 0.5"), {"bash": 0.3, "sleep": 0.5}),
    (("bash", "-c", "read -t 0.3 <> <(:); printf other >/proc/$$/comm; read -t 0.5 <> <(:); :"),
     {"bash": 0.3, "other": 0.5})], ids=["command", "exec", "renamed"])
def test_a_wait_is_booked_under_the_name_that_the_thread_has_then(cprof, command, names):
    # A thread also tells its name once a window, so there is just one.
    stacks = cprof.record("--wall", "--step", "1m", "--no-children", "--", *command).stacks
    blocked = stacks.through("[blocked]")
    assert blocked.names == set(names)
    for name, seconds in names.items():
        assert blocked.where(lambda stack: stack.name == name).total > 0.7 * 99 * seconds


def test_thousands_of_threads_have_stacks_for_all_their_lives(cprof, build):
    profile = cprof.record("--wall", "--", build("sleepers.c"), "crowd", 4)
    assert profile.stacks.through("doze").total == pytest.approx(2000 * 4 * 99, rel=0.02)
    assert profile.json["samples"]["without_stack"] == 0


def test_the_last_visit_to_thousands_of_threads_loses_no_stack(cprof, spawn, build):
    crowd = spawn(build("sleepers.c"), "crowd", 60).expect("ready")
    profile = cprof.record("--wall", "-d", 1.5, "-p", crowd.pid)
    assert profile.stacks.through("doze").total > 0.9 * 2000 * 1.5 * 99
    assert profile.json["samples"]["without_stack"] == 0
