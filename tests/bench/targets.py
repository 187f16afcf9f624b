"""The programs that `make bench` profiles. Each works without end, and prints a line a unit."""

import os
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from rig import harness

# So that a target pays only for being sampled, profilers get the other CPUs.
TARGET_CPU, *OTHER_CPUS = reversed(harness.CPUS)


def _for_ever(unit):
    return ("sh", "-c", f"while {unit}; do echo; done")


COMMANDS = {
    "python3": lambda _: (harness.PYTHON, harness.WORKLOADS / "busy.py"),
    "xz": lambda _: _for_ever(f"head -c 1000000 {harness.PYTHON} | xz >/dev/null"),
    "clang++": lambda _: _for_ever(f"clang++ -fsyntax-only {harness.WORKLOADS}/templates.cpp"),
    "processes": lambda _: _for_ever("for i in $(seq 20); do ls / >/dev/null; /bin/true; done"),
    "switches": lambda build: (build("switches.c"),),
}


class Target:
    """Runs in a cgroup of its own, by which bpftrace tells it from all else on the machine."""

    def __init__(self, *command, cpus=(TARGET_CPU,)):
        self.cgroup = Path(tempfile.mkdtemp(prefix="cprof-bench-", dir=harness.cgroup_mount()))
        enter = ("sh", "-c", 'echo $$ >"$0"/cgroup.procs && exec "$@"', self.cgroup)
        self._child = subprocess.Popen([*enter, *pinned(cpus), *command], text=True,
                                       stdout=subprocess.PIPE)
        self.pid, self.is_shell = self._child.pid, command[0] == "sh"
        self._lines = []
        self._reader = threading.Thread(target=self._read)
        self._reader.start()
        harness.wait_for(lambda: self._lines, "the target's first unit of work")

    def _read(self):
        os.sched_setaffinity(0, OTHER_CPUS)
        for line in self._child.stdout:
            self._lines.append((time.monotonic(), line))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        (self.cgroup / "cgroup.kill").write_text("1")
        self._child.wait()
        self._reader.join()
        harness.wait_for(lambda: "populated 0" in (self.cgroup / "cgroup.events").read_text(),
                         "an empty cgroup")
        self.cgroup.rmdir()

    def watch(self, seconds):
        """The time and the numbers printed of each unit that is done wholly within the wait."""
        first = len(self._lines)
        time.sleep(seconds)
        harness.wait_for(lambda: len(self._lines) > first + 1, "a unit of work")
        lines = self._lines[first:]
        return [(end - start, *map(float, text.split()))
                for (start, _), (end, text) in zip(lines, lines[1:])]


def pinned(cpus):
    return ("taskset", "-c", ",".join(map(str, cpus)))
