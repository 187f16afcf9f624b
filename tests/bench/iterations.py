"""How many of the time steps of LAMMPS and GROMACS a default profile sees, and at what cost.

The slowdown is within this machine's noise, so it is also added up from its parts: the hits, at
what a trap and our program take, and our CPU time, which all counts as the job has every core.
"""

import argparse
import re
import statistics
import tempfile
import time
from pathlib import Path

import bpf_stats
from rig import harness, lammps, rig

# Water in five eighths of a box, which two ranks divide in the middle.
WATER = {
    "water.top": '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n'
                 "[ system ]\nwater\n[ molecules ]\n",
    "water.mdp": "dt = 0.001\nnsteps = {steps}\ncoulombtype = reaction-field\n"
                 "rcoulomb = 1.0\nrvdw = 1.0\n",
}
SET_UP = ("solvate -cs spc216.gro -box 5 3 3 -o filled.gro -p water.top",
          "editconf -f filled.gro -box 8 3 3 -noc -o box.gro",
          "grompp -f water.mdp -c box.gro -p water.top -o water.tpr -maxwarn 5")
WATCHED_S = 2
WARM_UP_S = 1.5


def gromacs(folder, steps):
    for name, text in WATER.items():
        (folder / name).write_text(text.replace("{steps}", str(steps)))
    for command in SET_UP:
        harness.Process("gmx", *command.split(), cwd=folder).finish()
    return ("env", "-C", folder, "GMX_MAXBACKUP=-1", *lammps.BOUND_MPI, "gmx_mpi", "mdrun",
            "-s", "water.tpr", "-ntomp", 1, "-dlb", "no", "-dd", 2, 1, 1)


def own_seconds(process):
    found = re.search(r"Loop time of (\S+)|Time: +\S+ +(\S+)", process.stdout + process.stderr)
    return float(found[1] or found[2])


def costs(cprof, job, trap_ns):
    """In the steady part: the share of a rank's time that hits take, and our share of a CPU."""
    def look(pid):
        ran_ns = sum(int(Path(task, "schedstat").read_text().split()[0])
                     for task in Path(f"/proc/{pid}/task").iterdir())
        return time.monotonic_ns(), ran_ns, bpf_stats.runs(pid)["on_probe"]

    with bpf_stats.timing_programs():
        profile = cprof.start("--", *job)
        time.sleep(WARM_UP_S)
        before = look(profile.process.pid)
        time.sleep(WATCHED_S)
        after = look(profile.process.pid)
        profile.finish()
    span_ns, hits = after[0] - before[0], after[2].count - before[2].count
    hits_ns = hits * trap_ns + after[2].time_ns - before[2].time_ns
    return hits_ns / 2 / span_ns, (after[1] - before[1]) / span_ns


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--trap-ns", type=int, default=750, help="of an emulated instruction")
    options = parser.parse_args()
    print("| job | a step | counted | seen | hits | our CPU | timed |\n" + "|---" * 7 + "|")
    with rig() as (cprof, _), tempfile.TemporaryDirectory() as name:
        jobs = {"LAMMPS, melt": (lammps.melt(Path(name), 5000), 5000),
                "LAMMPS, uneven box": (lammps.uneven_box(3000), 3000),
                "GROMACS, uneven box": (gromacs(Path(name), 2000), 2000)}
        for title, (job, steps) in jobs.items():
            rows = []
            for _ in range(options.pairs):
                alone_s = own_seconds(harness.Process(*job).finish())
                profile = cprof.record("--", *job)
                found = profile.json["steps"]
                rows.append((1000 * alone_s / steps, found["count"] / steps, found["seen"],
                             own_seconds(profile.process) / alone_s - 1))
            step_ms, counted, seen, timed = map(statistics.median, zip(*rows))
            hits, own = costs(cprof, job, options.trap_ns)
            print(f"| {title} | {step_ms:.1f} ms | {counted:.1%} | {seen:.1%} | {hits:.1%} |",
                  f"{own:.1%} | {timed:.1%} ({min(row[3] for row in rows):.1%} to",
                  f"{max(row[3] for row in rows):.1%}) |", flush=True)


if __name__ == "__main__":
    main()
