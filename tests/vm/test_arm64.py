"""On arm64, stacks are whole with no wrong frame, and barriers give steps and stragglers."""

import re

import pytest

from initramfs import CHAIN_BUILDS, process_name
from machines import AUTHENTICATING_SERIES
from test_languages import GO_CHAIN
from test_python import chain, compressing, python_frames
from test_unwinding import CHAINS, LANDMARKS, MIN_SAMPLES, MIN_WHOLE_SHARE, assert_no_wrong_frame

# The scenes in which the way up is lost, and the frame that must still be reached.
LOST_ABOVE = {"fiber": "my_callback", "altstack": "my_inner_handler", "bare": "my_undescribed"}
# A sample can find the kernel halfway into or out of a signal handler. And glibc's CFI is
# wrong at the last instruction of lazy binding.
LOWER_SHARES = {("glibc", "storm"): 0.95, ("musl", "storm"): 0.95, ("lazy", "syscall"): 0.97}
PLAYED = [(kind, scene) for kind, (_, scenes) in CHAIN_BUILDS.items() for scene in scenes.split()]


def stacks_of(guest, kind, scene):
    """Without those of a main thread that only joins the one in the scene: a signal can wake it."""
    return guest.run("chains").stacks.where(
        lambda stack: stack.name == process_name(kind, scene) and "my_thread" not in stack.frames)


def assert_whole(stacks, share=MIN_WHOLE_SHARE):
    assert stacks.total >= MIN_SAMPLES
    assert stacks.whole_share >= share, stacks.through("[truncated]")


def test_one_processor_signs_return_addresses_and_one_does_not(guest, series):
    assert ("paca" in (guest.folder / "cpuinfo").read_text()) == (series == AUTHENTICATING_SERIES)


@pytest.mark.parametrize("kind, scene", [case for case in PLAYED if case[1] not in LOST_ABOVE])
def test_known_chains_are_whole_with_the_exact_frames(guest, kind, scene):
    stacks = stacks_of(guest, kind, scene)
    assert_no_wrong_frame(stacks, CHAINS[scene])
    assert_whole(stacks, LOWER_SHARES.get((kind, scene), MIN_WHOLE_SHARE))
    assert any(re.search(LANDMARKS.get(scene, ""), frame)
               for stack in stacks for frame in stack.frames)


@pytest.mark.parametrize("kind, scene", [case for case in PLAYED if case[1] in LOST_ABOVE])
def test_no_frame_is_invented_or_skipped_where_the_way_up_is_lost(guest, kind, scene):
    stacks = stacks_of(guest, kind, scene)
    assert_no_wrong_frame(stacks, CHAINS[scene])
    assert stacks.share(LOST_ABOVE[scene]) >= MIN_WHOLE_SHARE


def test_the_lazy_build_is_mostly_in_the_dynamic_loader(guest):
    stacks = stacks_of(guest, "lazy", "syscall")
    assert stacks.where(lambda stack: "ld-linux" in stack.frames[-1]).total > stacks.total / 2


def test_short_processes_are_whole_in_the_dynamic_loader(guest):
    stacks = guest.run("short").stacks.where(lambda stack: stack.name == "short")
    assert_whole(stacks)
    assert any("ld-linux" in frame for stack in stacks for frame in stack.frames)


def test_debians_xz_is_whole_in_every_thread(guest):
    run = guest.run("xz")
    assert_whole(run.stacks)
    assert len([thread for thread in run.json["threads"] if thread["samples"]]) >= 2
    assert run.stacks.where(lambda stack: "liblzma" in stack.frames[-1]).total >= MIN_SAMPLES


def test_debians_python_is_whole_from_its_start_to_its_end(guest):
    stacks = guest.run("python_start").stacks
    assert_whole(stacks)
    assert stacks.through("<module> (<string>)")


@pytest.mark.parametrize("name, callers", [
    ("threads", ["größe", "圧縮"]),
    ("threads", ["generators", "Consumer.__init__", "relay", "produce"]),
    ("callback", ["<module>", "callback", "callback.<locals>.compare"]),
], ids=["thread", "generators", "callback"])
def test_python_frames_show_above_deflate_while_the_gil_is_released(guest, name, callers):
    stacks = guest.run(f"python_{name}").stacks
    assert_whole(stacks)
    inside = stacks.through("deflate")
    assert all(python_frames(stack) for stack in inside)
    ours = inside.through(chain("3.11", callers[-1])[0])
    assert compressing(ours, "3.11", *callers).total == ours.total > 0


def test_wall_shows_the_python_frames_of_sleeping_threads(guest):
    asleep = guest.run("python_wall").stacks.through("nap (snakes.py)")
    assert {tuple(python_frames(stack)) for stack in asleep} == {
        tuple(chain("3.11", "<module>", "threads", "nap")), tuple(chain("3.11", "nap"))}
    assert asleep.whole_share == 1


def test_stripped_go_is_whole_and_skips_no_caller(guest):
    stacks = guest.run("go").stacks
    ours = stacks.where(lambda stack: stack.frames[-1] in GO_CHAIN[3:])
    assert ours.through("main.leaf") and ours.total >= max(MIN_SAMPLES, 0.8 * stacks.total)
    for stack in ours:
        assert stack.frames == GO_CHAIN[:GO_CHAIN.index(stack.frames[-1]) + 1]


@pytest.mark.parametrize("team, source", [("team", "pthread"), ("omp_team", "openmp")])
def test_a_worker_that_sleeps_before_the_barrier_is_the_straggler(guest, team, source):
    run = guest.run(f"late_{team}")
    late = int(re.search(r"^worker 1 (\d+)$", run.path("said").read_text(), re.M)[1])
    assert run.json["steps"]["source"] == source
    assert [(late["tid"], late["cause"]) for late in run.json["stragglers"]] == [
        (late, "blocked")]
