"""Plants faults in real jobs, and prints how often the report was right about them."""

import argparse
import fnmatch
import itertools
import json
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict, namedtuple
from pathlib import Path

from guest_runs import record_in_guest
from rig import harness, rig
from trials import NEVER_HEALTHY, plan, unprivileged_plan

# How far a predicted saving may be from the timed one.
SAVING_TOLERANCE = 0.08
# Beside a load these are true of any job.
CAUSES_OF_A_LOAD = ("preempted", "steal")

Run = namedtuple("Run", "trial findings printed")
# For one fault in one run. A saving is None where it is not known.
Score = namedtuple("Score", "right predicted timed")


def is_recorded(trial, folder):
    """The job's output is written last."""
    return (folder / f"{trial.name}.out").exists()


def record(cprof, build, trials, folder, seconds, under):
    deadline = time.monotonic() + seconds
    for trial in itertools.takewhile(lambda _: time.monotonic() < deadline, trials):
        with trial.command(build) as command:
            process = cprof.run("record", "-o", "run.cprof", "--", *command, under=under)
        shutil.move(cprof.program.with_name("run.cprof"), folder / f"{trial.name}.cprof")
        (folder / f"{trial.name}.out").write_text(process.stdout)


def read_run(cprof, trial, folder):
    output = folder / f"{trial.name}.out"
    report = cprof.run("report", "--no-cache", "--format", "json", output.with_suffix(".cprof"))
    printed = re.findall(r"^(.+) (\d+)$", output.read_text(), re.M)
    return Run(trial, json.loads(report.stdout)["findings"], {key: int(n) for key, n in printed})


def timed_saving(run, fault, runs):
    mended = run.trial.without(fault)
    times = [other.printed["elapsed_ns"] for other in runs
             if (other.trial.job, other.trial.planted, other.trial.loaded)
             == (mended.job, mended.planted, mended.loaded)]
    return 1 - statistics.median(times) / run.printed["elapsed_ns"] if times else None


def own_findings(run):
    """All but those that only tell of a load which we put there."""
    return [found for found in run.findings
            if not (run.trial.loaded and found["cause"] in CAUSES_OF_A_LOAD)]


def score(run, fault, runs):
    """The planted faults must lead the list. A load must be told as well."""
    own = own_findings(run)
    found = run.trial.finding_for(fault, own[:len(run.trial.planted)], run.printed)
    right = found is not None and (not run.trial.loaded or len(own) < len(run.findings))
    return Score(right, found and found["saving"], timed_saving(run, fault, runs))


def is_close(score):
    return None not in score and abs(score.predicted - score.timed) <= SAVING_TOLERANCE


def complain(run, what):
    said = "; ".join(f"{found['kind']}/{found['cause']} {found['saving']:.0%}"
                     f" {','.join(found['functions'][:3])}" for found in run.findings)
    print(f"{run.trial.name}: {what}: {said or 'no finding'}", file=sys.stderr)


def median_share(shares):
    known = [share for share in shares if share is not None]
    return f"{statistics.median(known):.0%}" if known else ""


def print_row(name, scores):
    print(f"| {name} | {sum(each.right for each in scores)} of {len(scores)}",
          f"| {median_share(each.predicted for each in scores)}",
          f"| {median_share(each.timed for each in scores)}",
          f"| {sum(map(is_close, scores))} of {len(scores)} |")


def print_faults(title, chosen, runs):
    rows = defaultdict(list)
    for run in chosen:
        for fault in run.trial.planted:
            label, result = run.trial.label(fault), score(run, fault, runs)
            rows[label if run.trial.has_barrier else f"{run.trial.job}: {label}"].append(result)
            if not result.right:
                complain(run, f"missed {label}")
            elif result.timed is not None and not is_close(result):
                complain(run, f"{label} was timed at {result.timed:.0%}")
        if len(own_findings(run)) > len(run.trial.planted):
            complain(run, "more findings than faults")
    if rows:
        print(f"| {title} | right | predicted saving | timed saving",
              f"| within {SAVING_TOLERANCE * 100:.0f} points |\n|---|---|---|---|---|")
        for name, scores in rows.items():
            print_row(name, scores)
        print_row("all", [each for scores in rows.values() for each in scores])
        print("\nRuns with more findings than faults:",
              sum(len(own_findings(run)) > len(run.trial.planted) for run in chosen),
              f"of {len(chosen)}.\n")


def print_healthy(title, chosen):
    wrong = [run for run in chosen if own_findings(run)]
    for run in wrong:
        complain(run, "healthy")
    if chosen:
        print(f"{title}: {len(wrong)} of {len(chosen)}.")


def print_scorecard(runs):
    def having(count, loaded=False):
        return [run for run in runs
                if (len(run.trial.planted), run.trial.loaded) == (count, loaded)]

    print_faults("with a barrier", [run for run in having(1) if run.trial.has_barrier], runs)
    # The runs that leave out one of two faults are there only to be timed.
    print_faults("any shape", [run for run in having(1) if not run.trial.has_barrier
                               and "+" not in run.trial.job], runs)
    print_faults("two faults", having(2), runs)
    print_faults("beside a load", having(1, loaded=True), runs)
    print_healthy("Healthy runs with a finding",
                  [run for run in having(0) if run.trial.job != NEVER_HEALTHY])
    print_healthy("Healthy runs beside a load with any other finding", having(0, loaded=True))


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4, help="of each fault")
    parser.add_argument("--healthy", type=int, default=100, help="runs with no fault, in all")
    parser.add_argument("--loaded", type=int, default=2, help="runs of each job beside a load")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="keep the recordings there, and judge again those that it has")
    parser.add_argument("--seconds", type=float, default=float("inf"),
                        help="start no recording after this long; 0 only judges")
    parser.add_argument("--unprivileged", action="store_true",
                        help="only extra work, recorded by a user with no privilege")
    parser.add_argument("--guest", metavar="SERIES",
                        help="the same, in QEMU on that kernel, such as 6.1")
    parser.add_argument("--no-table", action="store_true", help="only record")
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN",
                        help="of the runs' names, such as 'pool.*' or '*.loaded.*'")
    return parser.parse_args()


def main():
    options = read_options()
    planned = (unprivileged_plan(options.runs, options.healthy)
               if options.unprivileged or options.guest
               else plan(options.runs, options.healthy, options.loaded))
    trials = [trial for trial in planned
              if any(fnmatch.fnmatch(trial.name, pattern) for pattern in options.patterns)]
    with rig() as (cprof, build), tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        lacking = [trial for trial in trials if options.seconds and not is_recorded(trial, folder)]
        if options.guest and lacking:
            record_in_guest(options.guest, build, lacking, folder, options.seconds)
        else:
            record(cprof, build, lacking, folder, options.seconds,
                   harness.AS_USER if options.unprivileged else ())
        done = [trial for trial in trials if is_recorded(trial, folder)]
        print(f"{len(done)} of {len(trials)} runs are recorded.\n")
        if not options.no_table:
            print_scorecard([read_run(cprof, trial, folder) for trial in done])


if __name__ == "__main__":
    main()
