"""Probes leave the target's results alone, and one place or process costs no other its steps."""

import shutil
import signal

import pytest

import instructions
from harness import wait_for
from killing import patched_bytes, stop
from test_barriers import EXTRA_WORK, NEARLY_ALL, TEAM, assert_extra_work_found

LIBGOMP = "/usr/lib/x86_64-linux-gnu/libgomp.so.1"


def test_any_instruction_may_follow_a_barrier(cprof, spawn, build, folder):
    program = build(*instructions.recipe(folder))
    alone = spawn(program, 0).finish(status=None)
    profile = cprof.record("--", program, 70, status=alone.status)
    assert instructions.results(profile.process.stdout) == instructions.results(alone.stdout)
    assert "cannot probe" not in profile.process.stderr
    assert instructions.unseen_classes(profile, profile.process.stdout, "after") == []


@pytest.mark.parametrize("follower, source", [("lock", "openmp"), ("loop", "pthread")])
def test_the_late_worker_is_found_whatever_follows_the_barrier(cprof, build, follower, source):
    profile = cprof.record("-F", 499, "--", build("after_barrier.c", "-fopenmp"), follower)
    assert_extra_work_found(profile, source)
    assert "warning" not in profile.process.stderr
    [[early, late]] = profile.sql(
        "SELECT avg(wait_ns) FILTER (WHERE tid = ?), avg(wait_ns) FILTER (WHERE tid = ?)"
        " FROM v_arrivals WHERE step < 140",
        *(profile.process.value(f"worker {n}") for n in (0, 1)))
    assert early > 2 * late


def test_each_process_has_its_own_copy_of_a_runtime_probed(cprof, build, folder):
    """Each sees another file at one path, with one build id."""
    shutil.copy(LIBGOMP, folder / "copy")
    script = f'"$@" && unshare -m sh -c \'mount --bind copy {LIBGOMP} && exec "$@"\' sh "$@"'
    profile = cprof.record("--", "sh", "-c", script, "sh", build("team.c", "-fopenmp"), *TEAM)
    steps = profile.sql("SELECT count(DISTINCT step) FROM v_arrivals GROUP BY pid")
    assert [count in NEARLY_ALL for count, in steps] == [True, True]


def test_a_program_that_is_replaced_by_the_same_build_is_probed_again(cprof, build):
    script = 'for _ in 1 2; do cp "$0" new && mv new job && ./job "$@"; done'
    profile = cprof.record("--", "sh", "-c", script, build("team.c", "-static"), *TEAM, *EXTRA_WORK)
    steps = profile.sql("SELECT count(DISTINCT step) FROM v_arrivals GROUP BY pid")
    assert [count in NEARLY_ALL for count, in steps] == [True, True]


def test_libraries_that_come_and_go_bring_no_warning(cprof, build):
    libraries = [build("reloader.c", "-shared", "-fPIC", f"-DPADDING_BYTES={size}")
                 for size in (1, 300)]
    profile = cprof.record("--", build("reloader.c"), *libraries)
    assert "warning" not in profile.process.stderr


def test_a_process_that_is_watched_in_bursts_costs_another_no_steps(cprof, spawn, build):
    fast = spawn(build("team.c", "-fopenmp"), "--workers", 1, "--steps", 10 ** 9, "--work-us", 2)
    slow = spawn(build("team.c"), "--steps", 100, "--work-us", 100, "--nap-us", 20000,
                 "--delay-ms", 1500)
    profile = cprof.start("-p", f"{fast.expect('ready').pid},{slow.expect('ready').pid}")
    slow.finish()
    profile.process.signal(signal.SIGINT)
    assert profile.finish().json["steps"]["seen"] < 0.9
    [[count]] = profile.sql("SELECT count(DISTINCT step) FROM v_arrivals WHERE pid = ?", slow.pid)
    assert count >= 94


def test_hot_probes_leave_the_target_while_the_profiler_is_stopped(cprof, spawn, build):
    job = spawn(build("openmp.c", "-fopenmp"), "short_regions", 10 ** 8).expect("ready")
    profile = cprof.start("-p", job.pid)

    def stopped_with_probes_in():
        stop(profile.process)
        if patched_bytes(job.pid):
            return True
        profile.process.signal(signal.SIGCONT)

    wait_for(stopped_with_probes_in, "a burst")
    wait_for(lambda: not patched_bytes(job.pid), "the probes to go")
    profile.process.signal(signal.SIGCONT)
    wait_for(lambda: patched_bytes(job.pid), "the next burst")
    profile.process.signal(signal.SIGINT)
    assert profile.finish().json["steps"]["seen"] < 1
