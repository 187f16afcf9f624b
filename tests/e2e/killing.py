"""Kills a profiler outright and checks what is left. For the tests and for `make kills`."""

import contextlib
import ctypes
import json
import os
import re
import signal
import subprocess
import time
from collections import Counter, namedtuple
from functools import cache
from pathlib import Path

from harness import UNPRIVILEGED, Profile, Stacks, wait_for

# Each job has two workers that cannot get on without each other: its source and flags, and options.
JOBS = {
    "pthread": (("team.c",), ("--steps", 30000, "--iterations", 8000000)),
    "openmp": (("team.c", "-fopenmp"), ("--steps", 30000, "--iterations", 8000000)),
    "markers": (("marked.c",), (20000, "sleep")),
}
# The ignored SIGINT passes to a command, which so outlives the one that starts the final report.
ENVIRONMENT = ("env", "--ignore-signal=INT", "OMP_WAIT_POLICY=passive")
ANNOUNCEMENT = "cprof-bpf: sampling"
# CPU time that takes each worker through several barriers.
PROGRESS_TICKS = 4

LIBBPF = ctypes.CDLL("libbpf.so.1")

Found = namedtuple("Found", "bpf_objects patched_bytes semaphores job_ran_on lost_s")


def stat_of(path):
    """The fields after the name, or nothing if the task is gone or a zombie."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        fields = Path(path, "stat").read_bytes().rpartition(b") ")[2].decode().split()
        return fields if fields and fields[0] not in "ZX" else None


def threads_of(pid):
    """The stat fields of each thread that lives."""
    stats = {path.name: stat_of(path) for path in Path(f"/proc/{pid}/task").glob("*")}
    return {tid: fields for tid, fields in stats.items() if fields}


def session_of(leader):
    stats = {int(name): stat_of(f"/proc/{name}") for name in os.listdir("/proc") if name.isdigit()}
    return {pid for pid, fields in stats.items() if fields and int(fields[3]) == leader}


def program_of(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(os.readlink(f"/proc/{pid}/exe"))


def stop(process):
    process.signal(signal.SIGSTOP)
    wait_for(lambda: all(fields[0] == "T" for fields in threads_of(process.pid).values()), "a stop")


def bpf_objects_of(pid):
    text = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    return {(kind, int(id_)) for kind, id_ in re.findall(r"^(prog|map|link|btf)_id:\s+(\d+)$",
                                                         text, re.M)}


def is_in_kernel(kind, id_):
    """Asks without taking a reference, which would keep the object alive."""
    found = ctypes.c_uint32()
    result = getattr(LIBBPF, f"bpf_{kind}_get_next_id")(id_ - 1, ctypes.byref(found))
    return result == 0 and found.value == id_


def read_at(path, offset, size):
    with open(path, "rb", buffering=0) as file:
        return os.pread(file.fileno(), size, offset)


def mappings_of(pid):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, mode, offset, _, _, *path = line.split(maxsplit=5)
        start, end = (int(number, 16) for number in span.split("-"))
        if path and path[0].startswith("/"):
            yield start, end, mode, int(offset, 16), Path(path[0])


def patched_bytes(pid):
    """How many bytes of its code differ from the files."""
    count = 0
    for start, end, mode, offset, path in mappings_of(pid):
        if "x" in mode:
            original = read_at(path, offset, end - start)
            loaded = read_at(f"/proc/{pid}/mem", start, len(original))
            if loaded != original:
                count += sum(one != other for one, other in zip(loaded, original))
    return count


@cache
def semaphore_addresses(program):
    notes = subprocess.check_output(["readelf", "--notes", program], text=True)
    return {int(address, 16) for address in re.findall(r"Semaphore: (\w+)", notes)} - {0}


def raised_semaphores(pid):
    program = program_of(pid)
    base = min(start for start, *_, path in mappings_of(pid) if path == program)
    return sum(read_at(f"/proc/{pid}/mem", base + address, 2) != bytes(2)
               for address in semaphore_addresses(program))


def assert_runs_on(pid):
    def ticks():
        threads = threads_of(pid)
        assert threads, "the job has died"
        return Counter({tid: int(fields[11]) for tid, fields in threads.items()})

    before = ticks()
    wait_for(lambda: sum(gain >= PROGRESS_TICKS for gain in (ticks() - before).values()) >= 2,
             "both workers to take more steps")


class KilledRun:
    """A profiler on a job, with its files in `folder`, which only root may write to."""

    def __init__(self, cprof, spawn, build, folder, job, as_command, keeps_recording=True):
        self._cprof, self._folder, self._ended_ns = cprof, folder, None
        source, options = JOBS[job]
        self._program = build(*source, "-pie", "-fPIE")
        self._temporary = folder / "tmp"
        self._temporary.mkdir(parents=True)
        self._under = (*ENVIRONMENT, f"TMPDIR={self._temporary}")
        # The last output waits for a reader, so the profiler is there to be killed however late.
        os.mkfifo(folder / "run.txt")
        endings = ["cprof"] * keeps_recording + ["json", "folded", "html", "txt"]
        self._names = {"tmp"} | {f"run.{ending}" for ending in endings + ["cprof-wal", "cprof-shm"]}
        outputs = [word for ending in endings for word in ("-o", folder / f"run.{ending}")]
        self._target = None
        if not as_command:
            self._target = spawn(self._program, *options, under=ENVIRONMENT).expect("ready")
        target = ("--", self._program, *options) if as_command else ("-p", self._target.pid)
        self.process = cprof.spawn("-F", 499, *outputs, *target, under=self._under)
        self.profile = Profile(self.process, folder / "run")

    def job_pid(self):
        """None as long as a command has not been started."""
        if self._target:
            return self._target.pid
        return next((pid for pid in session_of(self.process.pid)
                     if program_of(pid) == self._program), None)

    def interrupt(self):
        self._ended_ns = time.monotonic_ns()
        self.process.signal(signal.SIGINT)

    def kill(self):
        """Fails if harm was done. Returns what there was at the kill, and how much was lost."""
        assert self.process.status is None, self.process.stderr
        self._ended_ns = self._ended_ns or time.monotonic_ns()
        # Once it stands still, its descriptors tell all that it has put into the kernel.
        stop(self.process)
        objects = bpf_objects_of(self.process.pid)
        assert all(is_in_kernel(*object_) for object_ in objects)
        began = ANNOUNCEMENT in self.process.stderr
        job = self.job_pid()
        running = job and len(threads_of(job)) >= 2
        probes = (patched_bytes(job), raised_semaphores(job)) if running else (0, 0)
        self.process.signal(signal.SIGKILL)
        self.process.finish(-signal.SIGKILL)

        wait_for(lambda: not any(is_in_kernel(*object_) for object_ in objects), "BPF to go")
        ran_on = self._check_job(must_run=began or job)
        lost_s = self._check_recording(must_exist=began and "run.cprof" in self._names)
        self._check_other_files()
        return Found(len(objects), *probes, ran_on, lost_s)

    def _check_job(self, must_run):
        wait_for(lambda: all(program_of(pid) == self._program
                             for pid in session_of(self.process.pid)), "our child to go")
        job = self.job_pid()
        assert session_of(self.process.pid) <= {job}
        if not job:
            assert not must_run and not self.process.stdout, "the command was cut short"
            return False
        assert_runs_on(job)
        wait_for(lambda: not patched_bytes(job), "the breakpoints to go")
        wait_for(lambda: not raised_semaphores(job), "the semaphores to fall")
        return True

    def _check_recording(self, must_exist):
        if not must_exist and not self.profile.recording.exists():
            return None
        report = json.loads(self._cprof.run("report", self.profile.recording, "--format", "json",
                                            under=UNPRIVILEGED).stdout)
        assert self.profile.sql("PRAGMA integrity_check") == [("ok",)]
        [(start_ns, count, last_ns)] = self.profile.sql(
            "SELECT (SELECT start_ns FROM v_run), count(*), max(time_ns) FROM v_samples")
        assert report["samples"]["kept"] == count
        return max(self._ended_ns - (last_ns or start_ns), 0) / 1e9

    def _check_other_files(self):
        """Each output is complete or absent, and the next run clears the temporary folder."""
        names = {path.name for path in self._folder.iterdir()}
        assert names <= self._names
        if "run.json" in names:
            assert self.profile.json["version"] == 1
        if "run.folded" in names:
            text = self.profile.path("folded").read_text()
            assert Stacks.parse(text).total == self.profile.json["samples"]["kept"]
        if "run.html" in names:
            assert self.profile.path("html").read_text().rstrip().endswith("</html>")
        if any(self._temporary.iterdir()):
            self._cprof.run("--", "true", under=self._under)
        assert list(self._temporary.iterdir()) == []
