"""The scorecard's runs: what each plants, how it is recorded, and whether its report is right."""

import contextlib
import itertools
from dataclasses import dataclass, replace

from rig import faults, harness, shapes

TEAM = ("--steps", 250, "--iterations", 4000000)
# One job for each way of waiting, since a run beside a load takes twice as long.
LOADED = ("pool", "spin-barrier", "omp-tasks", "go", "make", "stages", "serial", "mutex")
# Where extra work must be found without root too.
UNPRIVILEGED = {"libgomp": "extra work", "mpi": "extra work", "pool": shapes.LATE,
                "ddp": shapes.AUGMENT}
# Without its fault it still waits a third of the time for its all-reduce, so it is only timed.
NEVER_HEALTHY = "ddp"


@dataclass(frozen=True)
class Trial:
    """A job of shapes.JOBS with some of its faults, or one of faults.RUNTIMES with one or none."""

    job: str
    planted: tuple = ()
    loaded: bool = False
    number: int = 0

    @property
    def has_barrier(self):
        return self.job in faults.RUNTIMES

    @property
    def late(self):
        """The worker of a barrier's team that gets the fault."""
        return (self.number + list(faults.RUNTIMES).index(self.job)) % 2

    def label(self, fault):
        return fault.replace(" ", "-") if self.has_barrier else fault.kind

    @property
    def name(self):
        planted = "+".join(map(self.label, self.planted)) or "healthy"
        return f"{self.job}.{planted}{'.loaded' * self.loaded}.{self.number}"

    def without(self, fault):
        return replace(self, planted=tuple(each for each in self.planted if each != fault))

    @contextlib.contextmanager
    def command(self, build):
        if self.has_barrier:
            fault = next(iter(self.planted), None)
            with faults.planted(build, self.job, fault, self.late, *TEAM) as command:
                yield command
        else:
            command = shapes.command(build, self.job, self.planted)
            with shapes.load_on_every_cpu(build) if self.loaded else contextlib.nullcontext():
                yield command

    def finding_for(self, fault, findings, printed):
        """The finding that is right about the fault, or None. `printed` is the job's output."""
        if not self.has_barrier:
            return shapes.finding_for(findings, fault)
        wanted = faults.FAULTS[fault]
        places = {"cpu": harness.CPUS[self.late], "tid": printed[f"worker {self.late}"]}
        return next((found for found in findings
                     if (found["cause"] == wanted.cause
                         or (fault, found["kind"]) == ("quota", "oversubscribed"))
                     and (not wanted.place or found[wanted.place] == places[wanted.place])
                     and (not wanted.function or wanted.function in found["functions"])
                     and (fault != "spinner" or "backup" in found["text"])), None)


def healthy_trials(jobs, count):
    turns = (Trial(job, number=number) for number in itertools.count() for job in jobs
             if job != NEVER_HEALTHY)
    return [Trial(NEVER_HEALTHY), *itertools.islice(turns, count)]


def in_turns(trials):
    """The first of every kind comes before any second, so that a drift touches all alike."""
    return sorted(trials, key=lambda trial: (trial.number, trial.loaded, trial.job))


def unprivileged_plan(runs, healthy):
    return in_turns(healthy_trials(UNPRIVILEGED, healthy) + [
        Trial(job, (fault,), number=number)
        for number in range(runs) for job, fault in UNPRIVILEGED.items()])


def plan(runs, healthy, loaded):
    single = [name for name, job in shapes.JOBS.items() if len(job.faults) == 1]
    trials = healthy_trials((*single, *faults.RUNTIMES), healthy)
    for number, (name, job) in itertools.product(range(runs), shapes.JOBS.items()):
        trials.append(Trial(name, job.faults, number=number))
        if name not in single and number % 2 == 0:
            trials += [trials[-1].without(fault) for fault in job.faults]
    for fault in faults.FAULTS:
        for run, runtime in zip(range(runs), itertools.cycle(faults.RUNTIMES)):
            trials.append(Trial(runtime, (fault,), number=run // len(faults.RUNTIMES)))
    for number, name in itertools.product(range(loaded), LOADED):
        trials += [Trial(name, planted, True, number) for planted in (shapes.JOBS[name].faults, ())]
    return in_turns(trials)
