"""Python frames show among the native ones, in every version, with no help from the target."""

import re
from pathlib import Path

import pytest

from harness import BUILT, PYTHON, WORKLOADS
from runtimes import each_of, needs, tool

SCRIPT = WORKLOADS / "snakes.py"


def interpreter(version):
    return tool(f"python{version}", "python3")


def versions(*wanted):
    return pytest.mark.parametrize(
        "version", [pytest.param(version, marks=needs(f"python{version}")) for version in wanted])


every_version = versions("3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15")


def chain(version, *names):
    """The frames of these functions. 3.10 knows no qualified names."""
    return [f"{name.split('.')[-1] if version == '3.10' else name} (snakes.py)" for name in names]


def python_frames(stack):
    return [frame for frame in stack.frames if frame.endswith("(snakes.py)")]


def compressing(stacks, version, *callers):
    """The whole stacks that have just these Python frames, and deflate below them."""
    expected = chain(version, *callers, "compress", "Packer.pack")
    return stacks.where(lambda stack: python_frames(stack) == expected
                        and "deflate" in stack.frames[stack.frames.index(expected[-1]):]
                        and "[truncated]" not in stack.frames)


def assert_compresses(stacks, version, *callers):
    inside = stacks.through("deflate")
    assert inside.total >= max(50, 0.9 * stacks.total)
    assert compressing(inside, version, *callers).total >= 0.99 * inside.total


@pytest.fixture
def watch(cprof, spawn):
    def record(python, mode, *options):
        target = spawn(python, SCRIPT, mode).expect("ready")
        return cprof.record("-F", 999, "-d", 0.4, *options, "-p", target.pid)

    return record


@every_version
def test_callers_show_above_deflate_while_the_gil_is_released(watch, version):
    stacks = watch(interpreter(version), "compress").stacks
    assert_compresses(stacks, version, "<module>")
    assert not stacks.where(lambda stack: any("PyEval" in frame for frame in stack.frames))


@every_version
def test_c_that_calls_back_sits_between_its_python_frames(watch, version):
    stacks = watch(interpreter(version), "callback").stacks
    callers = ("<module>", "callback", "callback.<locals>.compare")
    assert_compresses(stacks, version, *callers)
    _, outer, inner = chain(version, *callers)
    for _, frames, _ in stacks.through("deflate"):
        assert frames.index(outer) < frames.index("bsearch") < frames.index(inner)


@every_version
def test_threads_show_their_own_generators_wide_names_and_sleeps(watch, version):
    stacks = watch(interpreter(version), "threads", "--wall").stacks
    inside = stacks.through("deflate")
    wide = compressing(inside, version, "größe", "圧縮")
    generated = compressing(inside, version, "generators", "Consumer.__init__", "relay", "produce")
    assert min(wide.total, generated.total) >= 100
    assert wide.total + generated.total >= 0.99 * inside.total
    for callers in (["nap"], ["<module>", "threads", "nap"]):
        asleep = stacks.where(lambda stack: python_frames(stack) == chain(version, *callers))
        assert asleep.through("[blocked]").total >= 100


@every_version
def test_lines_are_those_being_run(watch, version):
    lines = SCRIPT.read_text().splitlines()
    hot = 1 + next(i for i, line in enumerate(lines) if line.endswith("# the hot line"))
    [pack] = chain(version, "Packer.pack")
    stacks = watch(interpreter(version), "compress", "--lines").stacks
    assert stacks.share(pack.replace(")", f":{hot})")) >= 0.99
    assert stacks.share(f"<module> (snakes.py:{len(lines)})") >= 0.99


@versions("3.11", "3.14")
def test_time_in_the_interpreter_is_the_python_functions_own(watch, version):
    stacks = watch(interpreter(version), "arithmetic").stacks
    own = stacks.where(lambda stack: stack.frames[-2:] == chain(version, "<module>", "arithmetic"))
    assert own.total >= 0.8 * stacks.total > 0


@versions("3.11", "3.14")
def test_too_deep_a_stack_keeps_its_inner_frames_and_says_so(watch, version):
    inside = watch(interpreter(version), "deep").stacks.through("deflate")
    assert inside.total >= 50
    expected = chain(version, *["descend"] * 1022, "compress", "Packer.pack")
    for stack in inside:
        assert stack.frames[:1025] == ["[truncated]", *expected]


@versions("3.10", "3.11", "3.14")
def test_names_outlive_their_code_and_their_process(cprof, version):
    command = ("sh", "-c", 'exec "$@"', "sh", interpreter(version), SCRIPT, "short_lived")
    inside = cprof.record("-F", 999, "--", *command).stacks.through("deflate")
    shares = [inside.share(f"made{number} (<string>)") for number in range(10, 30)]
    assert min(shares) > 0 and sum(shares) >= 0.99


@pytest.mark.parametrize("shared", [False, True], ids=["static", "libpython"])
def test_a_forked_child_has_python_frames_from_its_start(cprof, build, shared):
    python = build("embedder.c", "-l:libpython3.11.so.1.0") if shared else PYTHON
    inside = cprof.record("-F", 999, "--", python, SCRIPT, "fork").stacks.through("deflate")
    assert inside.total >= 50
    for stack in inside:
        assert python_frames(stack) == chain("3.11", "<module>", "fork")


def test_an_unknown_version_gives_native_frames_and_one_warning(watch, build):
    profile = watch(build("future_python.c", "-rdynamic"), "compress")
    assert profile.process.stderr.count("frames cannot be read") == 1
    assert profile.stacks.share("_PyEval_EvalFrameDefault") >= 0.99
    assert "Python" in profile.caveat("script-frames-missing")


@each_of("numba")
def test_two_builds_of_one_version_are_walked_at_once(cprof, spawn, runtime):
    jobs = [spawn(python, SCRIPT, "compress").expect("ready")
            for python in (PYTHON, tool(runtime, "python3"))]
    recording = cprof.record("-F", 999, "-d", 0.5, "-p", ",".join(str(job.pid) for job in jobs))
    for job in jobs:
        stacks = cprof.report(recording.recording, "--tid", job.pid).stacks
        assert_compresses(stacks, "3.11", "<module>")


def test_two_builds_whose_sizes_are_the_same_do_not_clash(cprof, spawn, folder):
    """The second claims to be 3.10, whose frames are laid out otherwise."""
    twin, image = folder / "twin", bytearray(Path(PYTHON).read_bytes())
    address = re.search(r"(\w+) . Py_Version$", spawn("nm", "-D", PYTHON).finish().stdout, re.M)[1]
    minor_at = int(address, 16) - 0x400000 + 2
    assert image[minor_at] == 11
    image[minor_at] = 10
    twin.write_bytes(image)
    twin.chmod(0o755)
    jobs = [spawn(python, SCRIPT, "compress").expect("ready") for python in (PYTHON, twin)]
    recording = cprof.record("-F", 999, "-d", 0.5, "-p", ",".join(str(job.pid) for job in jobs))
    stacks = cprof.report(recording.recording, "--tid", jobs[0].pid).stacks
    assert_compresses(stacks, "3.11", "<module>")


@versions("3.10", "3.11", "3.12", "3.15")
def test_threads_that_queue_for_the_gil_are_told_so_with_its_holder(cprof, version):
    report = cprof.record("--", interpreter(version), WORKLOADS / "pauses.py", "gil").json
    finding = report["findings"][0]
    assert (finding["kind"], finding["cause"]) == ("lock", "gil")
    assert re.search("crunch|<genexpr>", finding["functions"][0])
    assert report["efficiency"]["lost"]["gil"] > 0.3


@versions("3.14t")
def test_without_a_gil_nobody_waits_for_one(cprof, version):
    report = cprof.record("--", interpreter(version), WORKLOADS / "pauses.py", "gil").json
    assert not report["efficiency"]["lost"].get("gil")


@pytest.mark.parametrize("version, marked", [
    pytest.param(version, marked, marks=needs(f"python{version}")) for version, marked in
    [("3.10", True), ("3.11", False), ("3.12", True), ("3.14t", False), ("3.15", True)]])
def test_a_process_that_pauses_for_its_collector_is_late_for_that(cprof, version, marked):
    library = [BUILT.parent / "libcprof.so"] * marked
    profile = cprof.record("--", interpreter(version), WORKLOADS / "pauses.py", "gc", *library)
    [finding] = [found for found in profile.json["findings"] if found["cause"] == "gc"]
    assert (finding["kind"], finding["tid"]) == ("straggler", profile.process.value("late"))
    assert finding["functions"][0] == "make_garbage"
    assert "more-work" not in [found["cause"] for found in profile.stragglers]
