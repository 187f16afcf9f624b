"""Jobs in each runtime, and the faults to plant in them: for the tests and the scorecard."""

import contextlib
import tempfile
from collections import namedtuple
from pathlib import Path

from harness import CPUS, Process, cgroup_mount, wait_for

OPEN_MPI = ("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
            "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo", "-np", 2)

Runtime = namedtuple("Runtime", "source compiler flags launcher")
RUNTIMES = {
    "pthread": Runtime("pthread", "gcc", (), ()),
    "libgomp": Runtime("openmp", "gcc", ("-fopenmp",), ()),
    "libomp": Runtime("openmp", "clang", ("-fopenmp",), ()),
    "mpi": Runtime("mpi", "mpicc.openmpi", ("-DUSE_MPI",), OPEN_MPI),
}

# `place` is what the finding must name: the late one's "tid", its "cpu", or either.
Fault = namedtuple("Fault", "cause place function")
FAULTS = {
    "extra work": Fault("more-work", "tid", "extra_work"),
    "rare extra work": Fault("more-work", "tid", "extra_work"),
    "slow core": Fault("slow-core", "cpu", None),
    "spinner": Fault("preempted", "cpu", None),
    "quota": Fault("throttled", None, None),
    "sleep": Fault("blocked", "tid", "nap"),
    "interrupts": Fault("interrupts", "cpu", None),
}


@contextlib.contextmanager
def cpu_quota(quota_us, period_us):
    """A prefix that runs a command in a new cgroup with that quota, in v2 or else in v1."""
    v1 = cgroup_mount("cpu")
    group = Path(tempfile.mkdtemp(prefix="cprof-test-", dir=v1 or cgroup_mount()))
    try:
        if v1:
            (group / "cpu.cfs_period_us").write_text(str(period_us))
            (group / "cpu.cfs_quota_us").write_text(str(quota_us))
        else:
            (group / "cpu.max").write_text(f"{quota_us} {period_us}")
        yield ("sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs")
    finally:
        wait_for(lambda: not (group / "cgroup.procs").read_text(), "an empty cgroup")
        group.rmdir()


@contextlib.contextmanager
def planted(build, runtime, fault, late, *options):
    """The command of a two-worker job with the fault, or with none, on worker or CPU `late`."""
    runtime, cpu = RUNTIMES[runtime], CPUS[late]
    job = build("team.c", *runtime.flags, compiler=runtime.compiler)
    within = {
        "extra work": ("--extra-percent", 50),
        "rare extra work": ("--extra-percent", 800, "--every", 20),
        "slow core": ("--slow-cpu", cpu, "--swap-every", 10),
        "sleep": ("--nap-us", 2000),
    }.get(fault, ())
    prefix = ()
    with contextlib.ExitStack() as cleanup:
        if fault == "spinner":
            spinner = Process(build("spinner.c"), "--cpu", cpu, "--name", "backup")
            cleanup.callback(spinner.end)
            spinner.expect("ready")
        elif fault == "quota":
            prefix = cleanup.enter_context(cpu_quota(quota_us=25000, period_us=25000))
        elif fault == "interrupts":
            prefix = (build("interrupter.c"), cpu, 25)
        yield (*prefix, *runtime.launcher, job, "--pin", "--late-worker", late, *within, *options)


def names_the_fault(profile, fault, late):
    """Whether the worst finding has the fault's cause, place and code."""
    expected, [found, *_] = FAULTS[fault], profile.stragglers or [None]
    places = {"cpu": CPUS[late], "tid": profile.process.value(f"worker {late}")}
    return (found is not None and found["cause"] == expected.cause
            and (not expected.place or found[expected.place] == places[expected.place])
            and (not expected.function or expected.function in found["functions"])
            and (fault != "spinner" or found["culprit"] == "backup"))
