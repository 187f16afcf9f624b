"""Plants one fault at a time in real jobs, and prints what the profiler made of each."""

import argparse
import itertools
import statistics
import sys
from collections import Counter, defaultdict

from rig import faults, harness, rig

HEALTHY = "healthy"
NOBODY = "nobody"
JOB = ("--steps", 250, "--work-us", 4000)


def confusion(cprof, build, runs_of):
    """For each fault, how often each cause came first, and how often all else was right too."""
    found, right = defaultdict(Counter), Counter()
    for fault, runs in runs_of.items():
        for run, runtime in zip(range(runs), itertools.cycle(faults.RUNTIMES)):
            late = run // len(faults.RUNTIMES) % 2
            with faults.planted(build, runtime, fault, late, *JOB) as command:
                profile = cprof.record("--", *command)
            first = next(iter(profile.stragglers), {"cause": NOBODY})
            good = (first["cause"] == NOBODY if fault == HEALTHY
                    else faults.names_the_fault(profile, fault, late))
            found[fault][first["cause"]] += 1
            right[fault] += good
            if not good:
                print(f"{runtime}, {fault} on {late}: {profile.json['verdict']}",
                      first.get("parts", ""), file=sys.stderr)
    return found, right


def print_matrix(found, right):
    causes = list(dict.fromkeys(cause for counts in found.values() for cause in counts))
    print("| planted |", " | ".join(causes), "| all right |")
    print("|---" * (len(causes) + 2) + "|")
    for fault, counts in found.items():
        cells = " | ".join(str(counts[cause] or "") for cause in causes)
        print(f"| {fault} | {cells} | {right[fault]} of {counts.total()} |")
    faulty = [fault for fault in found if fault != HEALTHY]
    print(f"\nPlace and cause right: {sum(right[fault] for fault in faulty)} of",
          f"{sum(found[fault].total() for fault in faulty)}. Healthy runs that name anyone:",
          f"{found[HEALTHY].total() - right[HEALTHY]} of {found[HEALTHY].total()}.\n")


def saving(cprof, build, runtime, fault):
    """The saving predicted from a faulty run, and that of then running without the fault."""
    calibrated = harness.Process(build("team.c"), "--steps", 1).finish().value("iterations")
    profiles = []
    for planted in (fault, None):
        options = (*JOB, "--iterations", calibrated)
        with faults.planted(build, runtime, planted, 1, *options) as command:
            profiles.append(cprof.record("--", *command))
    with_fault, without = (profile.process.value("elapsed_ns") for profile in profiles)
    return profiles[0].stragglers[0]["saving"], 1 - without / with_fault


def print_savings(cprof, build, pairs):
    print("| fault | runtime | predicted saving | measured saving |\n|---|---|---|---|")
    for fault, runtime in itertools.product(("extra work", "sleep"), faults.RUNTIMES):
        savings = zip(*(saving(cprof, build, runtime, fault) for _ in range(pairs)))
        print(f"| {fault} | {runtime} |", *(f"{statistics.median(s):.1%} |" for s in savings))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=16, help="of each fault")
    parser.add_argument("--healthy", type=int, default=100, help="runs with no fault")
    parser.add_argument("--pairs", type=int, default=3, help="of runs for each saving")
    parser.add_argument("faults", nargs="*", default=faults.FAULTS)
    options = parser.parse_args()
    with rig() as (cprof, build):
        runs_of = dict.fromkeys(options.faults, options.runs) | {HEALTHY: options.healthy}
        print_matrix(*confusion(cprof, build, runs_of))
        if options.pairs:
            print_savings(cprof, build, options.pairs)


if __name__ == "__main__":
    main()
