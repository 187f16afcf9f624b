"""Debian's LAMMPS on two ranks, and what its own timers say."""

import re
from pathlib import Path

from faults import OPEN_MPI
from harness import WORKLOADS

BOUND_MPI = tuple("core" if word == "none" else word for word in OPEN_MPI)


def uneven_box(steps, mended=False):
    return (*BOUND_MPI, "lmp", "-in", WORKLOADS / "uneven_box.lmp", "-log", "none",
            "-var", "steps", steps, "-var", "mended", int(mended))


def melt(folder, steps):
    example = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    (folder / "in.melt").write_text(re.sub(r"(?m)^run.*", f"run {steps}", example))
    return (*BOUND_MPI, "lmp", "-in", folder / "in.melt", "-log", "none")


def loop_ns(output):
    return 1e9 * float(re.findall(r"Loop time of (\S+)", output)[-1])


def load_balance(output):
    """The mean rank's time in its own work, over the busiest one's."""
    rows = re.findall(r"^(?:Pair|Neigh|Modify) *\|[^|]*\|([^|]*)\|([^|]*)\|", output, re.M)
    return sum(float(mean) for mean, _ in rows) / sum(float(most) for _, most in rows)
