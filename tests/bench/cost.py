"""What a profile costs, beside perf and bpftrace. Profilers take turns on one running target."""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

import bpf_stats
from profilers import PROFILERS, Cprof
from rig import harness, rig
from targets import COMMANDS, OTHER_CPUS, TARGET_CPU, Target, pinned

PROFILE_HZ = 999
DEFAULT_HZ = 99
# At this rate the slowdown stands out from the machine's noise.
HIGH_HZ = 9999


def table(title, *columns):
    print(f"\n{title}\n\n|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def column(units, index):
    return median(unit[index] for unit in units)


def paired(profiler, target, hz, folder, options, **how):
    """For each round: the units of work alone, and those done right after under the profiler."""
    for _ in range(options.rounds):
        alone = target.watch(options.watch)
        with profiler.sampling(target, hz, folder, **how):
            yield alone, target.watch(options.watch)


def compare_profiles(build, folder, options):
    table(f"{options.seconds:g} s at {PROFILE_HZ} Hz, from the start to named stacks",
          "target", "profiler", "samples", "whole", "CPU", "memory", "file", "first sample",
          "result", "target's loss a sample")
    for name in options.targets:
        with Target(*COMMANDS[name](build)) as target:
            for profiler in options.profilers:
                result = profiler.profile(target, PROFILE_HZ, options.seconds, folder)
                lost = median(1 - column(alone, 0) / column(sampled, 0) for alone, sampled
                              in paired(profiler, target, HIGH_HZ, folder, options))
                row(name, profiler.name, result.samples, f"{result.whole:.1%}",
                    f"{result.cpu_s:.2f} s", f"{result.memory_bytes / 1e6:.0f} MB",
                    f"{result.file_bytes / 1e6:.2f} MB", f"{result.first_s * 1000:.0f} ms",
                    f"{result.result_s:.2f} s", f"{lost / HIGH_HZ * 1e6:.1f} us")


def compare_losses(build, folder, options):
    table(f"The time that a busy thread loses at {DEFAULT_HZ} Hz", "profiler",
          "profiler on another CPU", "on the same CPU")
    with Target(build("gaps.c")) as target:
        for profiler in options.profilers:
            losses = [median(column(sampled, 1) - column(alone, 1) for alone, sampled
                             in paired(profiler, target, DEFAULT_HZ, folder, options, cpus=cpus))
                      for cpus in (OTHER_CPUS, [TARGET_CPU])]
            row(profiler.name, *(f"{loss:.2%}" for loss in losses))


def time_programs(target, hz, folder, seconds):
    profiler = Cprof("cprof-bpf")
    with profiler.sampling(target, hz, folder):
        with bpf_stats.timing_programs():
            time.sleep(seconds)
        return bpf_stats.runs(profiler.tool.pid)


def time_bpf(build, folder, options):
    def switch_ns(target):
        rounds = [time_programs(target, DEFAULT_HZ, folder, options.watch)
                  for _ in range(options.rounds)]
        return median((runs["on_switch"].time_ns + runs["on_waking"].time_ns)
                      / runs["on_switch"].count for runs in rounds)

    table("By BPF's run-time statistics", "what", "time")
    with Target(*COMMANDS["switches"](build)) as storm:
        row("a switch and its wake-up, in the target", f"{switch_ns(storm):.0f} ns")
        with Target("sh", "-c", "echo; sleep inf") as idle:
            row("the same, outside the target", f"{switch_ns(idle):.0f} ns")
    for name in options.targets:
        with Target(*COMMANDS[name](build)) as target:
            runs = time_programs(target, PROFILE_HZ, folder, options.watch)
            sample_us = runs["on_timer"].time_ns / options.watch / PROFILE_HZ / 1000
            row(f"a sample of {name}", f"{sample_us:.1f} us")


def compare_orders(build, folder, options):
    orders = [Cprof(order, "--order", order) for order in ("shuffle", "fixed")]
    table("A phase that is 20% of a 10 ms cycle, at 100 Hz", "order", "its share in each run")
    with Target(build("cycle.c"), str(TARGET_CPU)) as target:
        for profiler in orders:
            shares = []
            for _ in range(options.rounds):
                with profiler.sampling(target, 100, folder):
                    time.sleep(3 * options.watch)
                shares.append(profiler.stacks().share("short_phase"))
            row(profiler.name, ", ".join(f"{share:.0%}" for share in shares))
    table(f"Two threads that share a mutex, at {HIGH_HZ} Hz", "order", "holding: alone", "sampled",
          "waiting: alone", "while sampled", "sampled", "waiting added a sample")
    with Target(build("mutex.c"), cpus=harness.CPUS) as target:
        for profiler in orders:
            rounds = []
            for _ in range(options.rounds):
                alone = target.watch(options.watch)
                with profiler.sampling(target, HIGH_HZ, folder, cpus=harness.CPUS):
                    sampled = target.watch(options.watch)
                rounds.append((column(alone, 1), profiler.stacks().share("holding"),
                               column(alone, 2), column(sampled, 2),
                               profiler.stacks().share("waiting")))
            added_us = (column(rounds, 3) - column(rounds, 2)) / HIGH_HZ * 1e6
            row(profiler.name, *(f"{column(rounds, i):.1%}" for i in range(5)),
                f"{added_us:.2f} us")


def replay(build, folder, options):
    usual, larger = ["256,25,4"], ["2560,25,4", "256,250,4", "256,25,40"]
    table("Captured samples, replayed through user space on one core", "target", "threads",
          "processes", "seconds", "whole", "samples a second", "recording", "diagnosis", "memory")
    for name in options.targets:
        sizes = usual + larger if name == "python3" else usual
        with Target(*COMMANDS[name](build)) as target:
            process = harness.Process(harness.BUILT.parent / "tests" / "bench" / "replay",
                                      target.pid, folder / "replay.cprof", *sizes,
                                      under=pinned(OTHER_CPUS[:1])).expect("captured")
        for size, line in zip(sizes, process.finish().stdout.splitlines()[1:]):
            kept, whole, recording_ns, diagnosis_ns, memory_kib = map(int, line.split())
            row(name, *size.split(","), f"{whole / kept:.1%}", f"{kept / recording_ns * 1e9:,.0f}",
                f"{recording_ns / 1e9:.2f} s", f"{diagnosis_ns / 1e9:.2f} s",
                f"{memory_kib * 1024 / 1e6:.0f} MB")


PARTS = {"profiles": compare_profiles, "losses": compare_losses, "bpf": time_bpf,
         "orders": compare_orders, "replay": replay}


def main():
    names = [profiler.name for profiler in PROFILERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--targets", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--profilers", nargs="+", choices=names, default=names)
    parser.add_argument("--seconds", type=float, default=10, help="of each profile")
    parser.add_argument("--rounds", type=int, default=3, help="of which to take the median")
    parser.add_argument("--watch", type=float, default=1, help="seconds of each half of a round")
    options = parser.parse_args()
    options.profilers = [PROFILERS[names.index(name)] for name in options.profilers]
    with rig() as (_, build), tempfile.TemporaryDirectory(prefix="cprof-bench-") as folder:
        for part in options.parts:
            PARTS[part](build, Path(folder), options)


if __name__ == "__main__":
    main()
