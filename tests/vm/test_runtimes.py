"""Languages, and sampling without root, on the kernels that users have."""

import pytest

import test_java
import test_node

# The emulator is slow, so that more samples meet code while it is compiled or moved.
RIGHT = 0.9
SOME_SAMPLES = 50


def assert_mostly(stacks, is_right):
    assert stacks.total >= SOME_SAMPLES
    assert stacks.where(is_right).total >= RIGHT * stacks.total


def test_java_has_its_known_chain(guest):
    assert_mostly(test_java.in_chain(guest.run("java")), test_java.is_right)


def test_node_has_its_known_chain(guest):
    assert_mostly(test_node.in_script(guest.run("node")), test_node.is_right)


def test_go_is_whole_through_c(guest):
    stacks = guest.run("cgo").stacks
    assert_mostly(stacks, lambda stack: "[truncated]" not in stack.frames)
    assert stacks.through("runtime.asmcgocall").through("main.callC").total


def test_python_has_its_frames_above_c(guest):
    assert_mostly(guest.run("python").stacks.through("deflate"),
                  lambda stack: any("(snakes.py)" in frame for frame in stack.frames))


@pytest.mark.parametrize("program", ["xz", "python"])
def test_a_user_gets_whole_stacks(guest, program):
    run = guest.run(f"user_{program}")
    assert run.stacks.total >= SOME_SAMPLES and run.stacks.whole_share >= 0.99
    assert run.caveat("unprivileged")


def test_a_user_whom_the_kernel_refuses_is_told_what_to_ask_for(guest):
    assert "sysctl kernel.perf_event_paranoid=2" in guest.run("user_refused", status=125).stderr
