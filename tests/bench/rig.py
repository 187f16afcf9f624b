"""What the benchmarks share: the tests' harness, outside pytest."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import faults  # noqa: E402
import harness  # noqa: E402
import lammps  # noqa: E402
import shapes  # noqa: E402

__all__ = ["faults", "harness", "lammps", "rig", "shapes"]


@contextlib.contextmanager
def rig():
    """A profiler, and a function that compiles workloads, both with a scratch folder."""
    for name in ("SUDO_UID", "SUDO_GID", "SUDO_USER"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory(prefix="cprof-bench-") as name:
        yield harness.Profiler(harness.BUILT, Path(name), harness.Process), harness.builder(name)
