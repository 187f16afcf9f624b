"""Stacks are whole and named, in programs built without frame pointers."""

import random
import xml.etree.ElementTree as ElementTree

import pytest

from harness import PID_NAMESPACE, PYTHON, WORKLOADS

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
PYTHON_JOB = """
import json, re
print("ready", flush=True)
while True:
    sorted(re.findall(r"\\d+", json.dumps([{str(i): [i] * 9} for i in range(999)])))
"""


def assert_whole_and_drawable(profile, spawn):
    samples = profile.json["samples"]
    assert profile.stacks.total == samples["kept"] >= 300
    assert profile.stacks.whole_share >= 0.99
    assert samples["complete"] >= 0.99 * samples["taken"]
    drawing = spawn("perl", FLAMEGRAPH, profile.path("folded")).finish()
    assert drawing.stderr == ""
    assert ElementTree.fromstring(drawing.stdout).tag.endswith("svg")


def test_python_stacks_reach_the_root(cprof, spawn):
    python = spawn(PYTHON, "-c", PYTHON_JOB).expect("ready")
    profile = cprof.record("-F", 999, "-d", 1, "-p", python.pid)
    assert_whole_and_drawable(profile, spawn)
    assert profile.stacks.share("Py_BytesMain") >= 0.99


def test_stacks_of_xz_threads_reach_the_root(cprof, spawn, folder):
    (folder / "noise").write_bytes(random.Random(1).randbytes(64 << 20))
    xz = spawn("xz", "-T2", "--block-size=1MiB", "noise")
    profile = cprof.record("-F", 999, "-d", 1, "-p", xz.pid)
    assert_whole_and_drawable(profile, spawn)
    assert sum(thread["samples"] >= 100 for thread in profile.json["threads"]) == 2


def test_clang_stacks_reach_the_root_with_demangled_names(cprof, spawn):
    profile = cprof.record("-F", 499, "--", "clang++", "-O2", "-c", WORKLOADS / "templates.cpp")
    assert_whole_and_drawable(profile, spawn)
    frames = {frame for stack in profile.stacks for frame in stack.frames}
    assert any(frame.startswith("clang::Sema::") for frame in frames)
    assert not [frame for frame in frames if frame.startswith("_ZN5clang4Sema")]


def test_millisecond_processes_are_whole_from_their_first_sample(cprof):
    beside_a_loop = ("sh", "-c", 'while :; do ls / >/dev/null; done & exec "$@"', "sh")
    profile = cprof.record("-a", "-F", 999, "-d", 2, under=PID_NAMESPACE + beside_a_loop)
    with_user_stack = profile.stacks.where(
        lambda stack: stack.name == "ls" and any(not f.endswith("_[k]") for f in stack.frames))
    assert with_user_stack.total >= 200
    assert with_user_stack.whole_share >= 0.95


@pytest.mark.parametrize("depth, frame_bytes", [(1015, 16), (5, 100_000)])
def test_deep_and_large_stacks_are_whole(cprof, spawn, build, depth, frame_bytes):
    job = spawn(build("recursion.c"), depth, frame_bytes).expect("ready")
    stacks = cprof.record("-d", "500ms", "-p", job.pid).stacks
    chain = ";".join(["main", *["descend"] * depth, "bottom"])
    assert stacks.where(lambda stack: chain in ";".join(stack.frames)).total == stacks.total > 10
    assert stacks.whole_share == 1


def test_kernel_frames_are_named_and_follow_the_user_frames(cprof, spawn):
    dd = spawn("dd", "if=/dev/urandom", "of=/dev/null", "bs=64k")
    stacks = cprof.record("-F", 499, "-d", "500ms", "-p", dd.pid).stacks
    assert stacks.share("vfs_read_[k]") > 0.5
    for stack in stacks.through("vfs_read_[k]"):
        in_kernel = [frame.endswith("_[k]") for frame in stack.frames]
        assert in_kernel == sorted(in_kernel) and not in_kernel[0]
