"""Go, Rust and generated code have exact stacks."""

import os
import shutil
from pathlib import Path

import pytest

from harness import NOBODY, WORKLOADS
from runtimes import each_of, tool

GO_CHAIN = ["runtime.goexit", "runtime.main", "main.main", "main.outer", "main.middle", "main.leaf"]
GO_BUILDS = {
    "plain": ("exe", "", ["hot.go"]),
    "pie": ("pie", "", ["hot.go"]),
    "cgo": ("exe", "", ["hot.go", "hot_cgo.go"]),
    "cgo_pie": ("pie", "", ["hot.go", "hot_cgo.go"]),
    "cgo_pie_lld": ("pie", "-extldflags=-fuse-ld=lld", ["hot.go", "hot_cgo.go"]),
}
CODE = "10000000 40"


def user_frames(stack):
    return [frame for frame in stack.frames if not frame.endswith("_[k]")]


def ends_with(stacks, *chain):
    return stacks.where(lambda stack: tuple(user_frames(stack)[-len(chain):]) == chain)


def attach(cprof, job):
    return cprof.record("-F", 999, "-d", "400ms", "-p", job.expect("ready").pid).stacks


@pytest.mark.parametrize("kind", GO_BUILDS)
def test_stripped_go_is_whole_and_skips_no_caller(cprof, spawn, session_folder, kind):
    mode, link_flags, sources = GO_BUILDS[kind]
    spawn("env", f"GOCACHE={session_folder}/go", "GOPROXY=off", "go", "build", "-o", "hot",
          f"-buildmode={mode}", f"-ldflags=-s -w {link_flags}",
          *[WORKLOADS / source for source in sources]).finish()
    stacks = attach(cprof, spawn("env", "GODEBUG=asyncpreemptoff=1", "./hot"))
    ours = stacks.where(lambda stack: set(stack.frames[-1:]) & set(GO_CHAIN[3:]))
    assert ours.total >= 0.8 * stacks.total
    assert ours.through("main.leaf")
    for stack in ours:
        assert stack.frames == GO_CHAIN[:GO_CHAIN.index(stack.frames[-1]) + 1]


@pytest.fixture
def switches(spawn, runtime):
    """The command of switches.go, stripped."""
    spawn("env", "GOPROXY=off", "CGO_ENABLED=1", "CC=gcc", tool(runtime, "go"), "build",
          "-ldflags=-s -w", WORKLOADS / "switches.go").finish()
    return ("env", "GODEBUG=asyncpreemptoff=1", "./switches")


@each_of("go1.19", "go1.26")
def test_go_is_whole_in_c_on_the_systems_stack_and_in_the_vdso(cprof, spawn, switches):
    stacks = attach(cprof, spawn(*switches))
    assert stacks.whole_share >= 0.98
    for caller, switch in [("callC", "runtime.asmcgocall"), ("traceBack", "runtime.systemstack")]:
        switched = stacks.through(switch).through(f"main.{caller}")
        assert switched.total >= 10
        assert {tuple(stack.frames[:5]) for stack in switched} == {
            (*GO_CHAIN[:4], f"main.{caller}")}
    assert stacks.through("main.tellTime").total >= 10


@each_of("go1.26")
def test_gos_collector_is_put_down_to_the_code_that_allocates(cprof, spawn, switches):
    job = spawn("env", "GOMAXPROCS=1", "GOGC=20", *switches, "litter").expect("ready")
    report = cprof.record("-F", 499, "-d", 1.5, "-p", job.pid).json
    [finding] = [found for found in report["findings"] if found["cause"] == "gc"]
    assert finding["functions"][0] == "main.litter"


def test_assembly_that_keeps_its_frame_below_the_stack_pointer_is_whole(cprof):
    stacks = cprof.record("-F", 499, "--", "openssl", "speed", "-seconds", 1, "-bytes", 16384,
                          "sha512").stacks
    assert stacks.whole_share >= 0.98


def test_the_workers_that_io_uring_starts_later_are_sampled(cprof, spawn, build, folder):
    job = spawn(build("ring_workers.c", "-luring")).expect("ready")
    profile = cprof.start("-F", 499, "-d", 0.5, "-p", job.pid)
    (folder / "go").touch()
    assert profile.finish().stacks.where(lambda stack: "iou-wrk" in stack.name).total >= 50


@pytest.mark.parametrize("flags, drive", [
    ((), "hot::engine::drive"),
    (("-Csymbol-mangling-version=v0",), "hot::engine::drive::<hot::engine::Wheel>"),
], ids=["legacy", "v0"])
def test_rust_names_are_readable(cprof, spawn, flags, drive):
    spawn("/usr/bin/rustc", "-O", *flags, WORKLOADS / "hot.rs").finish()
    stacks = attach(cprof, spawn("./hot"))
    turn = "<hot::engine::Wheel as hot::engine::Turn>::turn"
    assert ends_with(stacks, "hot::main", drive, turn).total == stacks.total > 0
    assert stacks.whole_share == 1


@pytest.fixture
def generated(cprof, build, folder):
    """Profiles generated.c as PID 1 of a container, whose /tmp is `jail/tmp`."""
    (folder / "jail/tmp").mkdir(parents=True)
    shutil.copy(build("generated.c", "-static", "-fno-omit-frame-pointer"), folder / "jail")
    return lambda *script: cprof.record("-F", 499, "--", "unshare", "--pid", "--fork",
                                        "--root=jail", "/generated", *script)


def generated_names(profile):
    leaves = [user_frames(stack) for stack in profile.stacks.through("run")]
    return {frames[-1] for frames in leaves if frames[-3:-1] == ["main", "run"]
            and "clock_gettime" not in frames[-1]}


def test_a_growing_map_names_code_by_its_latest_whole_line(generated):
    profile = generated(500, f"+{CODE} first\n{CODE} sec", 500, f"+ond\nnonsense\n{CODE} half", 500)
    assert generated_names(profile) - {"[anon]"} == {"first_[j]", "second_[j]"}


def test_code_that_was_sampled_before_its_line_came_gets_its_name(generated):
    assert generated_names(generated(700, f"+{CODE} late\n", 1)) == {"late_[j]"}


def test_a_later_line_overrules_only_the_addresses_that_it_covers(generated):
    profile = generated("+ffff000 2000 wide\n0x10000040 0x10 above\nffffff0 10 below\n", 400)
    assert generated_names(profile) == {"wide_[j]"}


def test_a_map_that_is_written_anew_is_read_anew(generated):
    profile = generated(f"={CODE} old\n", 500, f"={CODE} new and longer\n", 400)
    assert generated_names(profile) == {"old_[j]", "new and longer_[j]"}


@pytest.mark.parametrize("fault", ["fifo", "link", "hard_link", "stale", "foreign", "huge"])
def test_an_untrustworthy_map_gives_no_names(generated, folder, fault):
    path, other = folder / "jail/tmp/perf-1.map", folder / "jail/tmp/other"
    other.write_text(f"{CODE} wrong\n" + ("x" * 1023 + "\n") * (66_000 if fault == "huge" else 0))
    stamp = 1 if fault == "stale" else 2**31 - 1
    os.utime(other, (stamp, stamp))
    if fault == "foreign":
        os.chown(other, NOBODY, NOBODY)
    if fault == "fifo":
        os.mkfifo(path)
    else:
        {"link": os.symlink, "hard_link": os.link}.get(fault, os.rename)(other, path)
    profile = generated(300)
    assert generated_names(profile) == {"[anon]"}
    assert ("perf map is larger" in profile.process.stderr) == (fault == "huge")


@pytest.fixture
def remove_map():
    """remove_map(pid) clears that process's map away when the test ends."""
    pids = []
    yield pids.append
    for pid in pids:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def test_generated_code_is_named_after_its_process_has_gone(cprof, build, remove_map):
    job = build("generated.c", "-fno-omit-frame-pointer")
    profile = cprof.record("-F", 999, "--", "sh", "-c", '"$@" & echo "pid $!"; wait', "sh",
                           job, f"={CODE} brief\n", 20)
    remove_map(profile.process.value("pid"))
    assert generated_names(profile) == {"brief_[j]"}


def test_node_functions_are_named(cprof, spawn, remove_map):
    node = spawn("node", "--perf-basic-prof", "--interpreted-frames-native-stack",
                 "--no-turbo-inlining", WORKLOADS / "hot.js")
    remove_map(node.pid)
    stacks = attach(cprof, node)
    inner = stacks.where(lambda stack: "inner " in stack.frames[-1])
    assert inner.total >= 0.5 * stacks.total
    assert inner.where(lambda stack: "outer " in stack.frames[-2]).total >= 0.95 * inner.total
    assert inner.whole_share >= 0.95


def test_java_methods_are_named_once_the_jvm_has_written_its_map(cprof, spawn, remove_map):
    spawn("javac", "-d", ".", WORKLOADS / "Hot.java").finish()
    java = spawn("java", "-XX:+PreserveFramePointer", "-XX:-Inline", "-Xbatch", "-cp", ".", "Hot")
    remove_map(java.expect("ready").pid)
    spawn("jcmd", java.pid, "Compiler.perfmap").finish()
    stacks = attach(cprof, java)
    inner = ends_with(stacks, "int Hot.outer(int)_[j]", "int Hot.inner(int)_[j]")
    assert inner.total >= 0.5 * stacks.total
    assert inner.whole_share >= 0.95


@pytest.mark.parametrize("flag", ["-XX:+PreserveFramePointer", "-XX:-PreserveFramePointer"])
def test_java_with_a_perf_map_is_whole_and_has_its_inlined_methods(cprof, spawn, remove_map, flag):
    spawn("javac", "-d", ".", WORKLOADS / "Hot.java").finish()
    java = spawn("java", flag, "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints",
                 "-Xbatch", "-cp", ".", "Hot")
    remove_map(java.expect("ready").pid)
    spawn("jcmd", java.pid, "Compiler.perfmap").finish()
    inner = attach(cprof, java).where(lambda stack: stack.name == "main")
    assert inner.share("Hot.inner_[i]") >= 0.9 and inner.whole_share >= 0.98
