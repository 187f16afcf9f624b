"""How much a profile with default options slows an OpenMP job, by the length of its regions.

A slowdown of a few percent is within this machine's noise, so it is also added up from its parts:
the hits, at what they cost where there is nothing else to a step, and our CPU time, all of which
counts because the job has every core.
"""

import argparse
import statistics

from rig import harness, rig

EMPTY_STEPS = 1_000_000


def hits_ns(cprof, team):
    """What the probes add to one step: empty regions in bursts, against those between bursts."""
    profile = cprof.record("--", team, "--pin", "--iterations", 1, "--steps", EMPTY_STEPS)
    steps = profile.json["steps"]
    unseen_ns = profile.process.value("elapsed_ns") - steps["total_ns"]
    return steps["median_ns"] - unseen_ns / (EMPTY_STEPS - steps["count"])


def start_up_ns(cprof):
    """Our CPU time before the command begins, which takes nothing from it."""
    return min(cprof.record("--", "true").json["run"]["own_cpu_ns"] for _ in range(3))


def one_pair(cprof, job, step_cost_ns, before_ns):
    alone_ns = harness.Process(*job).finish().value("elapsed_ns")
    profile = cprof.record("--", *job)
    report = profile.json
    return {"timed": profile.process.value("elapsed_ns") / alone_ns - 1,
            "hits": report["steps"]["count"] * step_cost_ns / alone_ns,
            "own": (report["run"]["own_cpu_ns"] - before_ns) / alone_ns,
            "seen": report["steps"]["count"] / job[-1]}


def spread(values):
    return f"{statistics.median(values):.1%} ({min(values):.1%} to {max(values):.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--regions-us", type=int, nargs="+", default=[10, 200, 1000])
    parser.add_argument("--compiler", default="gcc", help="clang brings libomp")
    options = parser.parse_args()
    with rig() as (cprof, build):
        team = build("team.c", "-fopenmp", compiler=options.compiler)
        costs_ns = sorted(hits_ns(cprof, team) for _ in range(5))
        step_cost_ns, before_ns = statistics.median(costs_ns), start_up_ns(cprof)
        print(f"The probes' hits add {step_cost_ns / 1000:.1f} us to a step",
              f"({costs_ns[0] / 1000:.1f} to {costs_ns[-1] / 1000:.1f}).\n")
        print("| region | steps seen | hits | our CPU | their sum | timed |\n" + "|---" * 6 + "|")
        for work_us in options.regions_us:
            job = (team, "--pin", "--work-us", work_us)
            iterations = harness.Process(*job, "--steps", 1).finish().value("iterations")
            job += ("--iterations", iterations, "--steps", int(options.seconds * 1e6 / work_us))
            pairs = [one_pair(cprof, job, step_cost_ns, before_ns) for _ in range(options.pairs)]
            seen, hits, own, timed = ([pair[key] for pair in pairs]
                                      for key in ("seen", "hits", "own", "timed"))
            print(f"| {work_us} us | {spread(seen)} | {statistics.median(hits):.1%} |",
                  f"{statistics.median(own):.1%} | {spread(list(map(sum, zip(hits, own))))} |",
                  f"{spread(timed)} |", flush=True)


if __name__ == "__main__":
    main()
