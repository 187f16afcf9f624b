"""On programs with known call chains, stacks are whole and no frame is wrong.

A chain is written root first. `*` is a run of the C library's frames, whose names depend on its
version and on which debug files are installed; the comparison with eu-stack covers those.
"""

import itertools
import re
import time
from pathlib import Path

import pytest

from harness import WORKLOADS, wait_for

MIN_WHOLE_SHARE = 0.995
MIN_SAMPLES = 100
MAX_FUNCTION_BYTES = 2048
EVERY_CALL = ("-fno-inline", "-fno-optimize-sibling-calls", "-fno-ipa-icf", "-fno-builtin",
              "-fno-partial-inlining", "-fno-reorder-blocks-and-partition")
ASSEMBLY = ("-DWITH_ASSEMBLY", "-Wl,-z,norelro", WORKLOADS / "chains_x86.S")
NO_UNWIND_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")

# How chains.c is built: the compiler, and its flags.
BUILDS = {
    "glibc": ("gcc", *ASSEMBLY),
    "static": ("gcc", "-static"),
    "musl": ("musl-gcc",),
    "musl-static": ("musl-gcc", "-static"),
    "no-eh-frame-hdr": ("gcc", "-Wl,--no-eh-frame-hdr"),
    "only-debug-frame": ("gcc", "-g", *NO_UNWIND_TABLES),
    "frame-pointers-only": ("gcc", "-fno-omit-frame-pointer", *NO_UNWIND_TABLES),
}

# A sample may be in any frame from `|` on, the one before it included.
CHAINS = {
    "callback": "* main my_callback | * my_compare",
    "vdso": "* main my_vdso | *",
    "syscall": "* main my_syscall | *",
    "plt": "* main my_plt my_stay_in_plt * |",
    "prologue": "* main my_prologue | my_saver",
    "signals": "* main my_signals * my_outer_handler * my_inner_handler my_spin |",
    "storm": "* main my_storm | * my_brief_handler",
    "fault": "* main my_fault my_trap * my_inner_handler my_spin |",
    "noreturn": "* main my_noreturn my_endless my_spin |",
    "alloca": "* main my_alloca | my_realigned my_saver",
    "expression": "* main my_expression | my_by_expression my_saver",
    "recursion": "* main my_recursion" + " my_descend" * 1000 + " my_spin |",
    "arrays": "* main my_arrays my_array my_array my_array my_spin |",
    "thread": "* my_worker my_callback | * my_compare",
    "altstack": "* main my_altstack * my_inner_handler my_spin |",
    "fiber": "* my_callback | * my_compare",
    "bare": "* main my_bare my_framed my_undescribed my_spin |",
}

# Proof that samples did land in the place that a scene is about.
LANDMARKS = {"vdso": r"vdso|^clock_gettime$", "syscall": r"_\[k\]$", "plt": "^getsid@plt$",
             "prologue": "^my_saver$", "callback": "^my_compare$", "storm": r"sigreturn.*_\[k\]$",
             "alloca": "^my_realigned$", "expression": "^my_by_expression$"}


def user_frames(stack):
    return [frame for frame in stack.frames
            if not frame.endswith(("_[k]", "_[i]")) and frame not in ("[truncated]", "[blocked]")]


def outline(stack):
    """The program's own frames, with a `*` for each run of others."""
    runs = itertools.groupby(user_frames(stack), lambda name: name.startswith(("my_", "main")))
    return [name for is_own, names in runs for name in (names if is_own else "*")]


def is_right(stack, chain):
    """A whole stack is all of the chain so far; a truncated one is its leafward end."""
    trunk, tip = (part.split() for part in chain.split("|"))
    found = outline(stack)
    start = -len(found) if "[truncated]" in stack.frames else 0
    return "[unknown]" not in stack.frames and any(
        (trunk + tip[:depth])[start:] == found for depth in range(len(tip) + 1))


def assert_no_wrong_frame(stacks, chain):
    assert stacks.total >= MIN_SAMPLES
    assert stacks.where(lambda stack: not is_right(stack, chain)) == []


@pytest.fixture
def play(build, spawn):
    def start(kind, *args):
        compiler, *flags = BUILDS[kind]
        return spawn(build("chains.c", *EVERY_CALL, *flags, compiler=compiler), *args)

    return lambda *args: start(*args).expect("ready")


@pytest.fixture
def sample(cprof, record_property):
    def record(job, *options, frequency_hz=4999):
        profile = cprof.record("-F", frequency_hz, "-d", "300ms", "-p", job.pid, *options)
        record_property("samples", profile.stacks.total)
        record_property("truncated", profile.stacks.through("[truncated]").total)
        return profile

    return record


def cases(kinds, scenes):
    return list(itertools.product(kinds.split(), scenes.split()))


@pytest.mark.parametrize("kind, scene", [
    *cases("glibc", "callback vdso syscall plt prologue signals storm fault noreturn alloca "
                    "expression thread"),
    *cases("musl musl-static", "callback vdso syscall signals storm thread"),
    *cases("static", "signals thread"),
    *cases("no-eh-frame-hdr only-debug-frame", "callback alloca noreturn"),
    *cases("frame-pointers-only", "callback prologue noreturn"),
])
def test_stacks_are_whole_with_the_exact_frames(play, sample, kind, scene):
    stacks = sample(play(kind, scene)).stacks
    assert_no_wrong_frame(stacks, CHAINS[scene])
    assert stacks.whole_share >= MIN_WHOLE_SHARE, stacks.through("[truncated]")
    assert any(re.search(LANDMARKS.get(scene, ""), frame)
               for stack in stacks for frame in stack.frames)


@pytest.mark.parametrize("scene", ["recursion", "arrays"])
def test_deep_and_large_stacks_are_whole_within_the_default_limit(play, sample, scene):
    stacks = sample(play("glibc", scene), frequency_hz=999).stacks
    assert_no_wrong_frame(stacks, CHAINS[scene])
    assert stacks.whole_share >= MIN_WHOLE_SHARE


@pytest.mark.parametrize("scene, limit_kib, kept", [("recursion", 8, 400), ("arrays", 128, 3)])
def test_stacks_past_the_limit_keep_their_leaf_and_are_counted(play, sample, scene, limit_kib,
                                                               kept):
    profile = sample(play("glibc", scene), "--stack-limit", limit_kib, frequency_hz=999)
    assert_no_wrong_frame(profile.stacks, CHAINS[scene])
    assert all(stack.frames[0] == "[truncated]" for stack in profile.stacks)
    assert all(len(outline(stack)) >= kept for stack in profile.stacks)
    assert profile.json["samples"]["complete"] == 0
    assert profile.json["samples"]["kept"] == profile.stacks.total


@pytest.mark.parametrize("kind, scene, reached", [
    ("glibc", "fiber", "my_callback"),
    ("glibc", "altstack", "my_inner_handler"),
    ("musl", "altstack", "my_inner_handler"),
    ("frame-pointers-only", "fiber", "my_callback"),
    ("frame-pointers-only", "altstack", "my_inner_handler"),
    ("glibc", "bare", "my_undescribed"),
])
def test_no_frame_is_invented_or_skipped_where_the_way_up_is_lost(play, sample, kind, scene,
                                                                  reached):
    stacks = sample(play(kind, scene)).stacks
    assert_no_wrong_frame(stacks, CHAINS[scene])
    assert stacks.share(reached) >= MIN_WHOLE_SHARE


def test_a_32_bit_process_gets_no_invented_frame(build, spawn, sample):
    program = build("chain32.c", *EVERY_CALL, "-m32", "-nostdlib", "-static", "-fno-pie")
    stacks = sample(spawn(program).expect("ready")).stacks
    assert_no_wrong_frame(stacks, "* my_outer my_spin |")


def spelled_numbers(profile):
    """For each sample in time order, its thread and the bits that its stack spells."""
    bits = {}
    for stack, caller, name in profile.sql("SELECT stack, caller, name FROM v_frames ORDER BY 1"):
        bits[stack] = bits.get(caller, "") + {"my_zero": "0", "my_one": "1"}.get(name, "")
    samples = profile.sql("SELECT tid, stack FROM v_samples ORDER BY time_ns")
    return [(tid, bits[stack]) for tid, stack in samples]


def test_65536_distinct_stacks_are_neither_lost_nor_mixed_up(cprof, build, spawn):
    job = spawn(build("paths.c", *EVERY_CALL)).expect("ready")
    profile = cprof.start("-F", 9999, "-p", job.pid)

    def has_enough():
        time.sleep(0.5)  # a commit's worth, and counting takes CPU time from the job
        return profile.sql("SELECT count(DISTINCT stack) FROM v_samples")[0][0] >= 70000

    wait_for(has_enough, "enough stacks")
    job.end()
    stacks = profile.finish().stacks
    numbers = spelled_numbers(profile)
    assert len(stacks) >= len(set(numbers)) >= 65536
    assert stacks.total == len(numbers) == profile.json["samples"]["kept"]
    assert stacks.whole_share >= MIN_WHOLE_SHARE
    # A sample with another's stack would break the order in which its thread counts.
    for thread in {tid for tid, _ in numbers}:
        counted = [bits for tid, bits in numbers if tid == thread and len(bits) == 32]
        assert all(earlier <= later for earlier, later in zip(counted, counted[1:]))


def frames_by_eu_stack(spawn, pid):
    """For each thread, root first: each frame's name, if it has one, and its offset."""
    text = spawn("eu-stack", "--build-id", "-n", 0, "-p", pid).finish().stdout
    frame = re.compile(r"^#\d+ +0x\w+ *([^@\n]*).*\n +\[\w+\]@0x\w+\+(0x\w+)$", re.M)
    return [frame.findall(thread)[::-1] for thread in re.split(r"TID \d+:", text)[1:]]


def same_function(ours, theirs):
    """The C library has several names for one address, such as `pause` and `__libc_pause`."""
    def stem(name):
        return re.sub(r"^(_+(GI|libc)_)*_*|(_impl|_alias_\d|3|\..*| \[clone.*)$", "", name)

    name, offset = theirs
    if "+0x" in ours:
        # eu-stack takes one from a return address, even that of the signal trampoline.
        return -1 <= int(offset, 16) - int(ours.split("+")[1], 16) < MAX_FUNCTION_BYTES
    return stem(ours) == stem(name)


@pytest.mark.parametrize("kind, scene", [
    *cases("glibc", "callback signals fault noreturn alloca expression recursion arrays thread"),
    *cases("static only-debug-frame", "signals"),
])
def test_a_parked_process_has_the_frames_that_eu_stack_finds(cprof, play, spawn, kind, scene):
    job = play(kind, scene, "park")
    threads = list(Path(f"/proc/{job.pid}/task").iterdir())
    wait_for(lambda: all("(sleeping)" in (thread / "status").read_text() for thread in threads)
             and (scene not in ("alloca", "expression") or job.stdout.count("ready") == 2),
             "the threads to park")
    stacks = cprof.record("--wall", "-F", 999, "-d", "100ms", "-p", job.pid).stacks
    assert all(stack.frames[-1] == "[blocked]" for stack in stacks)
    assert stacks.whole_share == 1
    ours = sorted(map(user_frames, stacks), key=len)
    theirs = sorted(frames_by_eu_stack(spawn, job.pid), key=len)
    assert [len(frames) for frames in ours] == [len(frames) for frames in theirs], (ours, theirs)
    pairs = zip(itertools.chain(*ours), itertools.chain(*theirs))
    assert [pair for pair in pairs if not same_function(*pair)] == []
