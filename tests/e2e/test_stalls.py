"""A page fault of the target that hangs stops neither the sampling nor the report."""

import contextlib
import os
import signal

import pytest

from harness import CPUS, Stacks, wait_for

FREQUENCY_HZ = 1999


@pytest.fixture
def stalled(spawn, build):
    def start(how):
        return spawn("taskset", "-c", CPUS[1], build("stalled.c", "-static"), how).expect("ready")

    return start


def hanging_threads(pid):
    def state(tid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            with open(f"/proc/{pid}/task/{tid}/stat") as file:
                return file.read().rsplit(") ", 1)[1][0]

    return [tid for tid in os.listdir(f"/proc/{pid}/task") if state(tid) == "D"]


def assert_sampled_throughout(profile, pid):
    samples, spinner = profile.json["samples"], profile.thread(pid)
    assert (samples["lost"], samples["without_stack"]) == (0, 0)
    assert samples["kept"] == samples["taken"] > 0.5 * FREQUENCY_HZ * spinner["running_ns"] / 1e9
    assert samples["kept"] > 100


def test_a_thread_that_hangs_on_a_page_of_its_own_stack_is_shown_there(cprof, stalled):
    job = stalled("stack")
    profile = cprof.record("--wall", "-F", FREQUENCY_HZ, "-d", 0.5, "-p", job.pid, "--no-children")
    assert_sampled_throughout(profile, job.pid)
    [stack] = profile.stacks.through("touch_stalled_page")
    assert "filemap_fault_[k]" in stack.frames and stack.frames[0] != "[truncated]"
    assert stack.count == pytest.approx(FREQUENCY_HZ * profile.json["run"]["duration_ns"] / 1e9,
                                        rel=0.2)
    assert "warning" not in profile.process.stderr


def test_a_fault_that_hangs_with_the_lock_of_memory_holds_up_neither_samples_nor_the_end(
        cprof, stalled):
    job = stalled("lock")
    profile = cprof.record("--wall", "-F", FREQUENCY_HZ, "-d", 2, "-p", job.pid, "--no-children")
    assert hanging_threads(job.pid)
    assert_sampled_throughout(profile, job.pid)
    assert "only running threads are sampled" in profile.process.stderr


def test_waiting_threads_are_sampled_again_when_the_fault_goes_on(cprof, stalled):
    job = stalled("lock")
    profiler = cprof.spawn("--wall", "-f", "-p", job.pid, "--no-children")
    profiler.expect("cprof-bpf: warning: reading the stack of a waiting thread hangs")
    os.kill(job.value("server"), signal.SIGUSR1)
    wait_for(lambda: not hanging_threads(job.pid), "the fault's end")
    profiler.signal(signal.SIGTERM)
    assert Stacks.parse(profiler.finish().stdout).through("queue_for_lock").share("[blocked]") > 0.9
