"""How much a profile with default options slows an OpenMP job, by the length of its regions."""

import argparse
import statistics

from rig import harness, rig


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--pairs", type=int, default=3)
    options = parser.parse_args()
    print("| region | slowdown: median | least | most | steps seen |\n|---|---|---|---|---|")
    with rig() as (cprof, build):
        team = build("team.c", "-fopenmp")
        for work_us in (10, 5000):
            job = (team, "--pin", "--work-us", work_us)
            iterations = harness.Process(*job, "--steps", 1).finish().value("iterations")
            job += ("--iterations", iterations, "--steps", int(options.seconds * 1e6 / work_us))
            slowdowns = []
            for _ in range(options.pairs):
                alone = harness.Process(*job).finish().value("elapsed_ns")
                profile = cprof.record("--", *job)
                slowdowns.append(profile.process.value("elapsed_ns") / alone - 1)
            print(f"| {work_us} us | {statistics.median(slowdowns):.1%} | {min(slowdowns):.1%} |",
                  f"{max(slowdowns):.1%} | {profile.json['steps']['seen']:.1%} |")


if __name__ == "__main__":
    main()
