"""Jobs of every shape, and the faults to plant in them: for the tests and the scorecard."""

import contextlib
import re
from collections import namedtuple

from harness import CPUS, PYTHON, WORKLOADS, Process

# How to build each program: its source, its flags and its compiler.
C = ("shapes.c", (), "gcc")
CXX = ("shapes.cpp", ("-std=c++20", "-ltbb"), "g++")
GOMP = ("shapes_openmp.c", ("-fopenmp",), "gcc")
GO = ("shapes.go", (), "go")

# Rounds so long that a lock changes hands many times in each.
LONG_ROUNDS = ("--rounds", 10, "--unit", 16000000)
# A thread that hands out a round often wakes two workers on one CPU, where they stay for some
# milliseconds. In rounds of 5 ms that is a real loss of a tenth, and the job would not be healthy.
MEDIUM_ROUNDS = ("--rounds", 40, "--unit", 7000000)

# The finding that a fault must get, and the options that plant it.
Fault = namedtuple("Fault", "kind function options")
LATE = Fault("straggler", "extra_work", ("--late",))
ROTATING = Fault("straggler", "extra_work", ("--late", "--rotate"))
SLOW_STAGE = Fault("stage", "extra_work", ("--late",))
SERIAL = Fault("serial", "serial_work", ("--serial",))
LOCK = Fault("lock", "locked_work", ("--contended",))
RAND = Fault("lock", "draw_numbers", ("--contended",))
MMAP = Fault("lock", "map_buffers", ("--contended",))
AUGMENT = Fault("straggler", "augment", ())

Job = namedtuple("Job", "program options faults")
JOBS = {
    "pool": Job(C, ("pool", *MEDIUM_ROUNDS), (LATE,)),
    "polled": Job(C, ("polled", *MEDIUM_ROUNDS), (LATE,)),
    "spin-barrier": Job(C, ("spin",), (LATE,)),
    "rotating": Job(C, ("spin",), (ROTATING,)),
    "std-barrier": Job(CXX, ("barrier",), (LATE,)),
    "std-async": Job(CXX, ("async",), (LATE,)),
    "tbb": Job(CXX, ("tbb",), (LATE,)),
    "omp-tasks": Job(GOMP, ("tasks",), (LATE,)),
    "go": Job(GO, (), (LATE,)),
    "python": Job("python", MEDIUM_ROUNDS, (LATE,)),
    "make": Job("make", (), (LATE,)),
    "ddp": Job("ddp", (300,), (AUGMENT,)),
    "stages": Job(C, ("stages",), (SLOW_STAGE,)),
    "serial": Job(C, ("pool", *MEDIUM_ROUNDS), (SERIAL,)),
    "omp-serial": Job(GOMP, ("loops",), (SERIAL,)),
    "mutex": Job(C, ("pool", "--lock", "mutex", *LONG_ROUNDS), (LOCK,)),
    "rwlock": Job(C, ("pool", "--lock", "rwlock", *LONG_ROUNDS), (LOCK,)),
    "spin-lock": Job(C, ("pool", "--lock", "spin", *LONG_ROUNDS), (LOCK,)),
    "own-lock": Job(C, ("pool", "--lock", "flag", *LONG_ROUNDS), (LOCK,)),
    "omp-critical": Job(GOMP, ("loops", "--lock", "critical", *LONG_ROUNDS), (LOCK,)),
    "rand": Job(GOMP, ("loops", "--lock", "rand", "--rounds", 10, "--unit", 20000000), (RAND,)),
    "mmap": Job(C, ("--lock", "mmap", *LONG_ROUNDS), (MMAP,)),
    "late+serial": Job(C, ("pool", *MEDIUM_ROUNDS), (LATE, SERIAL)),
    "late+lock": Job(C, ("pool", "--lock", "mutex", *LONG_ROUNDS), (LATE, LOCK)),
    "lock+serial": Job(C, ("pool", "--lock", "mutex", *LONG_ROUNDS), (LOCK, SERIAL)),
}


def command(build, name, faults=None):
    """The command of that job with these of its faults; by default, with all of them."""
    job = JOBS[name]
    faults = job.faults if faults is None else faults
    options = (*job.options, *(word for fault in faults for word in fault.options))
    if job.program == "make":
        # Not a sub-make of the make that may have started us, whose job server it would join.
        return ("env", "-u", "MAKEFLAGS", "make", "-sj2", "-f", WORKLOADS / "shapes.mk",
                f"JOB={build(C[0])}", *(["LATE=1"] if faults else []))
    if job.program == "python":
        return (PYTHON, WORKLOADS / "shapes.py", *options)
    if job.program == "ddp":
        return ("env", "OPENBLAS_NUM_THREADS=1", PYTHON, build("ddp.py", compiler=None), *options,
                *([] if faults else ["--even"]))
    if name == "mmap":
        # Processes do the same work, each under the lock of its own memory map.
        options = ("threads" if faults else "processes", *options)
    source, flags, compiler = job.program
    return (build(source, *flags, compiler=compiler), *options)


@contextlib.contextmanager
def load_on_every_cpu(build):
    with contextlib.ExitStack() as cleanup:
        for cpu in CPUS:
            spinner = Process(build("spinner.c"), "--cpu", cpu, "--name", "backup")
            cleanup.callback(spinner.end)
            spinner.expect("ready")
        yield


def names_the_code(finding, function):
    """Whether it lists the function, and no other of the job's work before it."""
    work = re.findall(r"\b(?:\w+_work|\w+_item|augment|draw_numbers|map_buffers)\b",
                      " ".join(finding["functions"]))
    return work[:1] == [function]


def finding_for(findings, fault):
    """The finding with the fault's kind and code, or None."""
    return next((found for found in findings
                 if found["kind"] == fault.kind and names_the_code(found, fault.function)), None)
