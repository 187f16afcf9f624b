"""What the benchmarks share: the tests' harness, outside pytest."""

import contextlib
import functools
import os
import shutil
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
    """A profiler, and a function that compiles workloads, in a folder that is open to any user."""
    for name in ("SUDO_UID", "SUDO_GID", "SUDO_USER"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory(prefix="cprof-bench-") as name:
        os.chmod(name, 0o1777)
        program = Path(shutil.copy(harness.BUILT, name))
        spawn = functools.partial(harness.Process, cwd=name)
        yield harness.Profiler(program, Path(name), spawn), harness.builder(name)
