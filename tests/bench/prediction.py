"""The step times that `schedule` predicts from one recording, against really running each."""

import argparse
import json
import statistics

from rig import harness, rig

SERIAL = "f0 b0 f1 b1 f2 b2 f3 b3"
GPIPE = "f0 f1 f2 f3 b0 b1 b2 b3"
PAIRS = "f0 f1 b0 b1 f2 f3 b2 b3"
SCHEDULES = {
    "serial": (SERIAL, SERIAL),
    "gpipe": (GPIPE, GPIPE),
    "1f1b": ("f0 f1 b0 f2 b1 f3 b2 b3", SERIAL),
    "custom": (PAIRS, PAIRS),
}


def as_rule(stage, order):
    return " -> ".join(f"{word[0]}wd:{stage}:{word[1]}" for word in order.split()) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recorded", choices=SCHEDULES, default="gpipe")
    parser.add_argument("--steps", type=int, default=15)
    parser.add_argument("--iterations", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with rig() as (cprof, build):
        program = build("pipeline.c")
        profile = cprof.record("--", program, options.steps * options.runs, options.iterations,
                               *SCHEDULES[options.recorded], "watched")
        rules = profile.path("rules")
        rules.write_text(as_rule(0, PAIRS) + as_rule(1, PAIRS))
        runs = {name: [] for name in SCHEDULES}
        for _ in range(options.runs):
            for name, orders in SCHEDULES.items():
                run = harness.Process(program, options.steps, options.iterations, *orders)
                runs[name].append(run.finish().value("median_ns"))
        print(f"Recorded under {options.recorded}.\n")
        print("| schedule | predicted | really | error |\n|---|---|---|---|")
        for name in SCHEDULES:
            how = ("--rules", rules) if name == "custom" else ("--policy", name)
            answer = cprof.run("schedule", profile.recording, *how, "--format", "json").stdout
            predicted = json.loads(answer)["predicted"]["step_ns"]
            real = statistics.median(runs[name])
            print(f"| {name} | {predicted / 1e6:.2f} ms | {real / 1e6:.2f} ms |",
                  f"{predicted / real - 1:+.1%} |")


if __name__ == "__main__":
    main()
