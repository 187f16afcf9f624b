"""Each sample says what its thread was doing: working, or waiting, and for what."""

import gzip
from collections import Counter, defaultdict

import pytest

from faults import OPEN_MPI
from harness import PYTHON, WORKLOADS, Process

ACTIVITIES = ("own", "waiting", "lock", "communication", "accelerator", "input", "gc", "gil")
OPTIONS = ("--wall", "--step", "none", "-F", 999)
MPICH = ("mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-np", 2,
         "env", "UCX_TLS=self,sm")

LOOPS = {
    "waiting": ("reload", "pause_counting", "back_off", "yield", "poll_asleep"),
    "lock": ("lock_by_flag", "lock_and_yield", "lock_by_libc"),
    "own": ("measure_text", "sum", "count_in_memory", "count", "chase", "read_clock", "update",
            "consume", "sleep_turns"),
}


def activities(profile):
    """For each name that a thread had, its time running or asleep in each activity."""
    frames = {stack: (caller, name) for stack, caller, name in
              profile.sql("SELECT stack, caller, name FROM v_frames")}
    found = defaultdict(Counter)
    for stack, activity, weight in profile.sql(
            "SELECT stack, flags >> 3 & 15, weight FROM samples WHERE state != 1"):
        while stack:
            stack, name = frames[stack]
        found[name][ACTIVITIES[activity]] += weight
    return found


def main_activities(profile, names):
    """That of each thread, if it has nine tenths of its time; else all of them."""
    found = activities(profile)
    return {name: next((activity for activity, weight in found[name].items()
                        if weight >= 0.9 * found[name].total()), found[name]) for name in names}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_loops_that_wait_are_told_from_loops_that_work_in_stripped_code(cprof, build, compiler):
    profile = cprof.record(*OPTIONS, "--", build("loops.c", "-s", compiler=compiler))
    expected = {name: activity for activity, names in LOOPS.items() for name in names}
    assert main_activities(profile, expected) == expected


def test_spinning_is_marked_in_tables_and_splits_stacks_only_on_request(cprof, build):
    profile = cprof.record(*OPTIONS, "--", build("loops.c"))
    functions = {function["name"]: function for function in profile.json["functions"]}
    assert functions["reload"]["waiting"] > 0.9 * functions["reload"]["self"]
    assert functions["chase"]["waiting"] == 0
    rows = [line.split() for line in cprof.run("report", "--top", 50, profile.recording)
            .stdout.splitlines() if " loops" in line]
    assert {row[-1] for row in rows if row[2] == "reload"} == {"spinning"}
    assert {row[-1] for row in rows if row[2] == "chase"} == {"loops"}

    split = cprof.report("--by", "state", profile.recording).stacks
    assert split.total == profile.stacks.total
    assert not profile.stacks.through("[useful]") and not profile.stacks.through("[spinning]")
    roots = {(stack.name, stack.frames[0]) for stack in split}
    assert roots >= {("reload", "[spinning]"), ("chase", "[useful]"), ("sleep_turns", "[blocked]")}
    assert ("chase", "[spinning]") not in roots


def test_every_format_of_stacks_has_the_state_as_a_root(cprof, build, folder):
    recording = cprof.record("-F", 199, "--", build("loops.c")).recording
    for name in ("run.svg", "run.speedscope.json", "run.pb.gz"):
        cprof.run("report", "--by", "state", "-o", name, recording)
        content = (folder / name).read_bytes()
        assert b"[spinning]" in (gzip.decompress(content) if name.endswith("gz") else content), name


def test_pythons_locks_are_told_from_its_queues(cprof):
    expected = {"lock": "lock", "process_lock": "lock", "queue": "waiting", "event": "waiting",
                "sleep": "own"}
    profile = cprof.record(*OPTIONS, "--", PYTHON, WORKLOADS / "waits.py")
    assert main_activities(profile, expected) == expected


def test_rusts_locks_are_told_from_its_channels(cprof, folder):
    expected = {"mutex": "lock", "rwlock": "lock", "barrier": "waiting", "channel": "waiting",
                "sleep": "own"}
    Process("rustc", "-O", "-o", folder / "waits", WORKLOADS / "waits.rs").finish()
    assert main_activities(cprof.record(*OPTIONS, "--", folder / "waits"), expected) == expected


@pytest.mark.parametrize("library, launcher", [("openmpi", OPEN_MPI), ("mpich", MPICH)])
def test_copying_in_mpi_is_communication_and_polling_is_waiting(cprof, build, library, launcher):
    job = build("messages.c", compiler=f"mpicc.{library}")
    profile = cprof.record(*OPTIONS, "--", *launcher, job)
    assert main_activities(profile, ("waits", "works")) == {"waits": "waiting", "works": "own"}
    # Each rank also waits while the other copies, and for as long as that one is preempted.
    copies = activities(profile)["copies"]
    assert copies["communication"] > 3 * copies["own"] + 20


def test_synchronising_calls_wait_for_the_accelerator_whatever_they_run(cprof, build):
    library = build("device.c", "-DLIBRARY", "-shared", "-fPIC")
    expected = {"host": "own", "cuda": "accelerator", "hip": "accelerator", "nccl": "accelerator"}
    profile = cprof.record(*OPTIONS, "--", build("device.c", library))
    assert main_activities(profile, expected) == expected


def test_a_region_that_jumps_into_the_c_library_is_not_the_runtime_waiting(cprof, build):
    profile = cprof.record("--step", "none", "-F", 999, "--", build("clears.c", "-fopenmp"))
    in_libc = [function for function in profile.json["functions"]
               if "libc.so" in function["module"]]
    assert in_libc[0]["self"] > 10 and in_libc[0]["waiting"] == 0
