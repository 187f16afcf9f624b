"""What a profile costs, beside perf and bpftrace. Profilers take turns on one running target."""

import argparse
import os
import tempfile
import time
from pathlib import Path
from statistics import median

import bpf_stats
import diagnosis
from profilers import PERF_DWARF, PROFILERS, Cprof
from rig import harness, rig
from targets import COMMANDS, OTHER_CPUS, TARGET_CPU, Target, pinned
from tool import Tool

PROFILE_HZ = 999
DEFAULT_HZ = 99
# The slowdown stands out from the machine's noise, and the kernel does not yet throttle timers.
HIGH_HZ = 5000
IDLE = ("sh", "-c", "echo; exec sleep inf")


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


def compare_cpu(build, folder, options):
    """The headline, from several rounds, since one profile's CPU time varies by a fifth."""
    def cpu_s(*command):
        return Tool(folder / "alone", *command, under=pinned(OTHER_CPUS)).finish()[0]

    with Target(*COMMANDS["python3"](build)) as target:
        how = ("-p", target.pid, "-F", PROFILE_HZ, "-f")
        ours = (harness.BUILT, *how, "-d", options.seconds)
        ways = {"cprof-bpf -f": ours, "with a recording": (*ours, "-o", folder / "kept.cprof")}
        if options.bcc:
            ways["bcc"] = (options.bcc, *how, round(options.seconds))
        table(f"CPU time for {options.seconds:g} s of python3 at {PROFILE_HZ} Hz, in each round",
              PERF_DWARF.name, *(column for name in ways for column in (name, "share")))
        for _ in range(options.rounds):
            peer_s = PERF_DWARF.profile(target, PROFILE_HZ, options.seconds, folder).cpu_s
            times_s = [cpu_s(*command) for command in ways.values()]
            row(f"{peer_s:.2f} s", *(f"{own_s:.2f} s | {own_s / peer_s:.0%}" for own_s in times_s))


def compare_starts(build, folder, options):
    def run(command):
        tool = Tool(folder / "start", *command, "--", "true")
        cpu_s, _ = tool.finish()
        return time.monotonic() - tool.started_s, cpu_s

    ways = {"cprof-bpf": (harness.BUILT,),
            "perf record": ("perf", "record", "-N", "-o", folder / "perf.data")}
    rounds = [[run(command) for command in ways.values()] for _ in range(3 * options.rounds)]
    table("A profile of `true`", "profiler", "start to end", "CPU")
    for name, runs in zip(ways, zip(*rounds)):
        row(name, *(f"{column(runs, i) * 1000:.0f} ms" for i in range(2)))


def count_waits(build, folder, options):
    threads, seconds = 2000, 5
    table(f"--wall on {threads} threads that wake once a second, for {seconds} s",
          "time without a stack", "our CPU")
    cprof = harness.Profiler(harness.BUILT, folder, harness.Process)
    for _ in range(options.rounds):
        profile = cprof.record("--wall", "--", build("sleepers.c"), "crowd", seconds)
        seen = profile.stacks.through("doze").total / (threads * seconds * DEFAULT_HZ)
        row(f"{max(1 - seen, 0):.1%}", f"{profile.json['run']['own_cpu_ns'] / 1e9:.2f} s")


def compare_losses(build, folder, options):
    def loss(hz, cpus):
        return DEFAULT_HZ / hz * median(
            column(sampled, 1) - column(alone, 1)
            for alone, sampled in paired(profiler, target, hz, folder, options, cpus=cpus))

    table(f"The time that a busy thread loses at {DEFAULT_HZ} Hz", "profiler",
          f"scaled down from {HIGH_HZ} Hz", "as it is", "with the profiler on its CPU")
    with Target(build("gaps.c")) as target:
        for profiler in options.profilers:
            row(profiler.name, *(f"{loss(hz, cpus):.2%}" for hz, cpus in (
                (HIGH_HZ, OTHER_CPUS), (DEFAULT_HZ, OTHER_CPUS), (DEFAULT_HZ, [TARGET_CPU]))))


def count_lost(build, folder, options):
    table(f"Samples that cprof-bpf loses in {options.seconds:g} s at {HIGH_HZ} Hz", "target",
          "taken", "lost", "whole")
    cprof = harness.Profiler(harness.BUILT, folder, harness.Process)
    for name in options.targets:
        with Target(*COMMANDS[name](build)) as target:
            samples = cprof.record("-p", target.pid, "-F", HIGH_HZ, "-d", options.seconds,
                                   under=pinned(OTHER_CPUS)).json["samples"]
        row(name, samples["taken"], samples["lost"], samples["complete"])


def time_programs(pid, seconds):
    with bpf_stats.timing_programs():
        time.sleep(seconds)
    return bpf_stats.runs(pid)


def time_ours(target, hz, folder, seconds):
    profiler = Cprof("cprof-bpf")
    with profiler.sampling(target, hz, folder):
        return time_programs(profiler.tool.pid, seconds)


def time_empty_hooks(seconds):
    with bpf_stats.empty_programs(on_switch="sched_switch", on_waking="sched_waking"):
        return time_programs(os.getpid(), seconds)


def time_switches(build, folder, options):
    def times_ns(runs):
        switch, waking = runs["on_switch"], runs["on_waking"]
        return (switch.time_ns / switch.count, waking.time_ns / waking.count,
                (switch.time_ns + waking.time_ns) / switch.count)

    with Target(*COMMANDS["switches"](build)) as storm, Target(*IDLE) as other:
        ways = {"empty programs": lambda: time_empty_hooks(options.watch),
                "outside the target": lambda: time_ours(other, DEFAULT_HZ, folder, options.watch),
                "in the target": lambda: time_ours(storm, DEFAULT_HZ, folder, options.watch)}
        rounds = [[times_ns(way()) for way in ways.values()] for _ in range(options.rounds)]
    table("A storm of context switches, by BPF's run-time statistics", "hooks", "a switch",
          "a wake-up", "both, for each switch", "more than empty programs")
    empty_ns = median(times[0][2] for times in rounds)
    for name, times in zip(ways, zip(*rounds)):
        row(name, *(f"{column(times, i):.0f} ns" for i in range(3)),
            f"{column(times, 2) - empty_ns:.0f} ns")


def time_samples(build, folder, options):
    table(f"A sample at {PROFILE_HZ} Hz, by BPF's run-time statistics", "target", "time")
    for name in options.targets:
        with Target(*COMMANDS[name](build)) as target:
            runs = time_ours(target, PROFILE_HZ, folder, options.watch)
        row(name, f"{runs['on_timer'].time_ns / options.watch / PROFILE_HZ / 1000:.1f} us")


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


def replayed(name, build, folder, sizes, cpus):
    """For each size: samples, whole ones, the recorder's CPU and real time, and so on."""
    with Target(*COMMANDS[name](build)) as target:
        process = harness.Process(harness.BUILT.parent / "tests" / "bench" / "replay", target.pid,
                                  folder / "replay.cprof", *sizes, under=pinned(cpus))
        process.expect("captured")
    return [map(int, line.split()) for line in process.finish().stdout.splitlines()[1:]]


def replay(build, folder, options):
    usual, larger = ["256,25,4"], ["2560,25,4", "256,250,4", "256,25,40"]
    table("Captured samples, replayed through user space on one core", "target", "threads",
          "processes", "seconds", "whole", "samples a second", "recording", "diagnosis", "memory")
    for name in (name for name in options.targets if name != "processes"):  # no one program
        sizes = usual + larger if name == "python3" else usual
        for size, numbers in zip(sizes, replayed(name, build, folder, sizes, OTHER_CPUS[:1])):
            kept, whole, recording_ns, _, diagnosis_ns, memory_kib = numbers
            row(name, *size.split(","), f"{whole / kept:.1%}", f"{kept / recording_ns * 1e9:,.0f}",
                f"{recording_ns / 1e9:.2f} s", f"{diagnosis_ns / 1e9:.2f} s",
                f"{memory_kib * 1024 / 1e6:.0f} MB")


def replay_wide(build, folder, options):
    """The samples come faster than any recorder takes them, so it uses the threads that it may."""
    table(f"The busy CPUs that one recorder keeps up with at {DEFAULT_HZ} Hz, by replay", "target",
          "on one core", f"on {len(harness.CPUS)}")
    for name in (name for name in options.targets if name != "processes"):
        cells = []
        for cpus in (OTHER_CPUS[:1], harness.CPUS):
            [(kept, _, _, elapsed_ns, _, _)] = replayed(name, build, folder, ["4096,25,1"], cpus)
            cells.append(f"{kept / elapsed_ns * 1e9 / DEFAULT_HZ:,.0f}")
        row(name, *cells)


def report_on_large(build, folder, options):
    diagnosis.compare(options.sizes, options.baseline)


PARTS = {"profiles": compare_profiles, "cpu": compare_cpu, "starts": compare_starts,
         "waits": count_waits, "losses": compare_losses, "lost": count_lost,
         "switches": time_switches, "samples": time_samples, "orders": compare_orders,
         "replay": replay, "wide": replay_wide, "reports": report_on_large}


def main():
    names = [profiler.name for profiler in PROFILERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--targets", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--profilers", nargs="+", choices=names, default=names)
    parser.add_argument("--seconds", type=float, default=10, help="of each profile")
    parser.add_argument("--rounds", type=int, default=3, help="of which to take the median")
    parser.add_argument("--watch", type=float, default=1, help="seconds of each half of a round")
    parser.add_argument("--bcc", help="the path of `profile`, from bcc's libbpf-tools")
    parser.add_argument("--sizes", nargs="+", default=diagnosis.SIZES, metavar="WORKERS,STEPS",
                        help="of the made-up recordings to report on")
    parser.add_argument("--baseline", type=Path, help="another version's build folder, for those")
    options = parser.parse_args()
    options.profilers = [PROFILERS[names.index(name)] for name in options.profilers]
    with rig() as (_, build), tempfile.TemporaryDirectory(prefix="cprof-bench-") as folder:
        for part in options.parts:
            PARTS[part](build, Path(folder), options)


if __name__ == "__main__":
    main()
