"""Kills the profiler at seeded moments of its life, and counts the times that harm was done."""

import argparse
import contextlib
import itertools
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
import traceback
from pathlib import Path

from rig import harness, rig

import killing

MAX_LOST_S = 1
PHASES = ("launch", "start-up", "probing", "steady", "report")
KINDS = list(itertools.product((False, True), killing.JOBS, PHASES))


def wait_for_moment(run, phase, draw, start_up_s):
    if phase == "launch":
        time.sleep(draw.uniform(0, 0.015))
    elif phase == "start-up":
        time.sleep(draw.uniform(0.015, 1.1 * start_up_s))
    else:
        run.process.expect(killing.ANNOUNCEMENT)
        time.sleep(draw.uniform(0, 0.4) if phase == "probing" else draw.uniform(0.4, 2.5))
    if phase == "report":
        run.interrupt()
        # Most of the work is over in a few milliseconds, and closing the probes takes hundreds.
        time.sleep(10 ** draw.uniform(-3.5, -0.5))


@contextlib.contextmanager
def run_to_kill(program, build, *kind):
    with tempfile.TemporaryDirectory(dir=program.parent) as name, contextlib.ExitStack() as cleanup:
        def spawn(*command, **how):
            process = harness.Process(*command, **how)
            cleanup.callback(process.end)
            return process

        os.chmod(name, 0o755)
        yield killing.KilledRun(harness.Profiler(program, None, spawn), spawn, build, Path(name),
                                *kind)


def measure_start_up_s(program, build):
    with run_to_kill(program, build, "pthread", False) as run:
        start = time.monotonic()
        run.process.expect(killing.ANNOUNCEMENT)
        return time.monotonic() - start


def kill_once(program, build, number, seed, start_up_s):
    """The phase, and what was found or None after harm."""
    draw = random.Random(f"{seed} {number}")
    as_command, job, phase = KINDS[number % len(KINDS)]
    with run_to_kill(program, build, job, as_command, draw.random() < 0.8) as run:
        try:
            wait_for_moment(run, phase, draw, start_up_s)
            found = run.kill()
            assert (found.lost_s or 0) <= MAX_LOST_S, f"{found.lost_s:.2f} s were lost"
            return phase, found
        except AssertionError:
            print(f"kill {number}, {phase}: {run.process.command}", file=sys.stderr)
            traceback.print_exc()
            return phase, None


def print_row(title, results):
    clean = [found for found in results if found]
    lost_s = [found.lost_s for found in clean if found.lost_s is not None]
    cells = (title, len(results), len(results) - len(clean),
             sum(found.job_ran_on for found in clean),
             sum(not found.job_ran_on for found in clean),
             sum(found.bpf_objects for found in clean),
             sum(found.patched_bytes > 0 for found in clean),
             sum(found.semaphores > 0 for found in clean), len(lost_s),
             f"{statistics.median(lost_s):.2f} s, {max(lost_s):.2f} s" if lost_s else "")
    print("|", " | ".join(map(str, cells)), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="the number of the first kill")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    os.umask(0o022)
    with rig() as (_, build), tempfile.TemporaryDirectory(prefix="cprof-kills-") as name:
        # Recordings are read without root, and the checkout may be in a private home.
        os.chmod(name, 0o755)
        program = Path(shutil.copy(harness.BUILT, name))
        start_up_s = statistics.median(measure_start_up_s(program, build) for _ in range(3))
        results = [kill_once(program, build, number, options.seed, start_up_s)
                   for number in range(options.first, options.first + options.count)]
    print("| moment | kills | harmful | job ran on | command never began | BPF objects freed |",
          "with breakpoints in | with semaphores up | recordings | lost: median, most |")
    print("|---" * 10 + "|")
    for title in PHASES:
        print_row(title, [found for phase, found in results if phase == title])
    print_row("all", [found for _, found in results])
    return any(found is None for _, found in results)


if __name__ == "__main__":
    sys.exit(main())
