"""Running programs and reading profiles. conftest.py offers these as fixtures."""

import contextlib
import json
import math
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections import namedtuple
from functools import cache, cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILT = ROOT / os.environ.get("CPROF_BUILD", "build") / "cprof-bpf"
WORKLOADS = ROOT / "tests" / "workloads"
PYTHON = "/usr/bin/python3"
CPUS = sorted(os.sched_getaffinity(0))
NOBODY = 65534
STAT_TICK_NS = 10**9 // os.sysconf("SC_CLK_TCK")
# Only a hang takes this long.
TIMEOUT_S = 120

# Prefixes for a command, given as `under=`.
PID_NAMESPACE = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")
UNPRIVILEGED = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
AS_USER = (*UNPRIVILEGED, "env", "HOME=.")
SUDO_BY_NOBODY = ("env", f"SUDO_UID={NOBODY}", f"SUDO_GID={NOBODY}", "SUDO_USER=nobody")

Stack = namedtuple("Stack", "name frames count")


def wait_for(condition, what):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)


def cgroup_mount(v1_controller=None):
    """The root of cgroup v2; or, given a controller, that of its v1 hierarchy, or None."""
    for line in Path("/proc/mounts").read_text().splitlines():
        _, path, kind, options = line.split()[:4]
        if (kind == "cgroup" and v1_controller in options.split(",") if v1_controller
                else kind == "cgroup2"):
            return Path(path)
    assert v1_controller, "cgroup v2 is not mounted"
    return None


def sampling_error(count):
    """How far a count of random events may stray: chance goes further once in 150,000 times."""
    return 4.5 * math.sqrt(count)


def stolen_ns():
    """What the hypervisor has taken from each CPU so far, by the kernel's own count."""
    rows = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    return {int(row[0][3:]): int(row[8]) * STAT_TICK_NS for row in rows
            if re.fullmatch(r"cpu\d+", row[0])}


class Process:
    """A child whose output goes to files, so that it never blocks and can be read as it runs."""

    def __init__(self, *command, under=(), **popen):
        self.command = [str(word) for word in (*under, *command)]
        self._out, self._err = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        streams = {"stdin": subprocess.DEVNULL, "stdout": self._out, "stderr": self._err}
        self._child = subprocess.Popen(self.command, start_new_session=True, **streams | popen)
        self.pid = self._child.pid

    @staticmethod
    def _read(file):
        return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode()

    @property
    def stdout(self):
        return self._read(self._out)

    @property
    def stderr(self):
        return self._read(self._err)

    @property
    def status(self):
        return self._child.poll()

    def signal(self, number):
        self._child.send_signal(number)

    def expect(self, start):
        """Waits for a line on either stream that begins with `start`."""
        def printed():
            return re.search("^" + re.escape(start), f"{self.stdout}\n{self.stderr}", re.M)

        wait_for(lambda: printed() or self.status is not None, repr(start))
        assert printed(), f"{self.command} ended with {self.status}: {self.stderr}"
        return self

    def value(self, key):
        """The number in a workload's line `key NUMBER`."""
        return int(re.search(rf"^{key} (\d+)$", self.stdout, re.M)[1])

    def finish(self, status=0):
        """Waits for the end, and checks the exit status unless `status` is None."""
        ended = self._child.wait(TIMEOUT_S)
        assert status in (None, ended), f"{self.command} ended with {ended}: {self.stderr}"
        return self

    def end(self):
        """Kills it with its descendants, which share its process group."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, 9)
        self._child.wait()


def builder(folder):
    """A function that compiles a workload into `folder`, once for each set of flags.

    With no compiler it makes a copy, which any user can read.
    """
    @cache
    def compile_workload(source, *flags, compiler="gcc"):
        output = Path(tempfile.mkdtemp(dir=folder)) / Path(source).stem
        output.parent.chmod(0o755)
        if not compiler:
            return Path(shutil.copy(WORKLOADS / source, output.parent))
        if compiler == "go":
            Process("env", f"GOCACHE={folder}/go", "GOPROXY=off", "go", "build", "-o", output,
                    *flags, WORKLOADS / source).finish()
        else:
            Process(compiler, "-O2", "-D_GNU_SOURCE", "-pthread", "-I", ROOT / "include",
                    WORKLOADS / source, "-o", output, *flags, cwd=output.parent).finish()
        return output

    return compile_workload


class Stacks(list):
    """Folded output."""

    @classmethod
    def parse(cls, text):
        stacks = cls()
        for line in text.splitlines():
            path, count = line.rsplit(" ", 1)
            name, *frames = path.split(";")
            stacks.append(Stack(name, frames, int(count)))
        return stacks

    @property
    def total(self):
        return sum(stack.count for stack in self)

    @property
    def names(self):
        return {stack.name for stack in self}

    def where(self, test):
        return Stacks(filter(test, self))

    def through(self, frame):
        return self.where(lambda stack: frame in stack.frames)

    def share(self, frame):
        return self.through(frame).total / self.total

    @property
    def whole_share(self):
        return 1 - self.share("[truncated]")


class Profile:
    """A run of the profiler, and the files that it wrote."""

    def __init__(self, process, stem, stolen_before_ns=None):
        self.process, self._stem = process, stem
        self._stolen_before_ns = stolen_before_ns or stolen_ns()
        self.recording = self.path("cprof")

    def path(self, ending):
        return Path(f"{self._stem}.{ending}")

    def finish(self, status=0):
        self.process.finish(status)
        return self

    @property
    def text(self):
        return self.path("txt").read_text()

    @cached_property
    def json(self):
        return json.loads(self.path("json").read_text())

    def assert_stolen(self, claimed_ns, cpus):
        """Checks a claim of steal against /proc/stat, which rounds and lags by a tick each."""
        now_ns = stolen_ns()
        counted_ns = sum(now_ns[cpu] - self._stolen_before_ns[cpu] + 2 * STAT_TICK_NS
                         for cpu in cpus)
        assert claimed_ns <= counted_ns, f"the kernel saw no such steal: {self.text}"

    @property
    def stragglers(self):
        """All but steal, which no test plants: it is this machine's own, and must be true."""
        for found in self.json["stragglers"]:
            if found["cause"] == "steal":
                self.assert_stolen(found["parts"]["steal_ns"] * found["steps"], [found["cpu"]])
        return [found for found in self.json["stragglers"] if found["cause"] != "steal"]

    @cached_property
    def stacks(self):
        return Stacks.parse(self.path("folded").read_text())

    @property
    def pids(self):
        """The processes that have samples."""
        return {thread["pid"] for thread in self.json["threads"] if thread["samples"]}

    def caveat(self, kind):
        """Its text, or an empty one."""
        return "".join(entry["text"] for entry in self.json["caveats"] if entry["kind"] == kind)

    def thread(self, tid):
        [thread] = [thread for thread in self.json["threads"] if thread["tid"] == tid]
        return thread

    def sql(self, query, *values):
        uri = f"{self.recording.as_uri()}?mode=ro"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
            return database.execute(query, values).fetchall()


class Profiler:
    """cprof-bpf, with its outputs in `folder`."""

    def __init__(self, program, folder, spawn):
        self.program, self._folder, self._spawn = program, folder, spawn
        self._runs = 0
        self._stolen_before_ns = stolen_ns()

    def spawn(self, *args, **how):
        return self._spawn(self.program, *args, **how)

    def run(self, *args, status=0, **how):
        """Runs it with just these arguments."""
        return self.spawn(*args, **how).finish(status)

    def _profile(self, verb, endings, args, how):
        self._runs += 1
        stem = self._folder / f"run{self._runs}"
        outputs = [word for ending in endings for word in ("-o", f"{stem}.{ending}")]
        return Profile(self.spawn(verb, *outputs, *args, **how), stem, self._stolen_before_ns)

    def start(self, *args, **how):
        """Begins a recording with every basic output, and returns once sampling runs."""
        profile = self._profile("record", ("cprof", "json", "folded", "txt"), args, how)
        profile.process.expect("cprof-bpf: sampling")
        return profile

    def record(self, *args, status=0, **how):
        return self.start(*args, **how).finish(status)

    def report(self, *args, **how):
        return self._profile("report", ("json", "folded", "txt"), args, how).finish()

    def refusal(self, *args, status, **how):
        """Checks that the call ends with one line of error before sampling, and returns it."""
        process = self.run(*args, status=status, **how)
        assert process.stdout == ""
        assert re.fullmatch(r"cprof-bpf: (?!sampling ).+; .+\n", process.stderr), process.stderr
        return process.stderr
