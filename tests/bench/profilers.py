"""cprof-bpf and its peers, each from its start to stacks with names."""

import contextlib
import os
import re
import signal
import sqlite3
import threading
import time
from collections import namedtuple

import bpf_stats
from rig import harness
from targets import OTHER_CPUS, pinned
from tool import Tool

# One test of a whole stack for every profiler: it holds the code that starts a program or thread.
ROOT = re.compile(r"\b(_start|_dl_start\w*|_dl_init|__libc_start_\w+|_*clone3?)\b")

PATIENCE_S = 15

Result = namedtuple("Result", "samples whole cpu_s memory_bytes file_bytes first_s result_s")


class Profiler:
    ready = None

    def __init__(self, name, *options):
        self.name, self.options = name, options

    @contextlib.contextmanager
    def sampling(self, target, hz, folder, cpus=OTHER_CPUS, keep=False):
        self.file, self.keep = folder / "profile.cprof", keep
        self.tool = Tool(folder / "record", *self.command(target, hz), under=pinned(cpus))
        self.tool.expect(self.ready)
        try:
            yield
        finally:
            self.kernel_bytes = bpf_stats.kernel_bytes(self.tool.pid)
            self.stopped_s = time.monotonic()
            pid = self.tool.pid
            os.kill(pid, signal.SIGINT)
            # bpftrace now and then misses the first.
            again = threading.Timer(PATIENCE_S, os.kill, (pid, signal.SIGINT))
            again.start()
            self.usage = self.tool.finish()
            again.cancel()

    def profile(self, target, hz, seconds, folder):
        with self.sampling(target, hz, folder, keep=True):
            time.sleep(seconds)
        usages = [self.usage, *self.name_stacks(folder)]
        result_s = time.monotonic() - self.stopped_s
        first_s, stacks = self.read()
        result = Result(
            samples=sum(count for _, count in stacks),
            whole=sum(count for user, count in stacks if ROOT.search(user))
            / max(sum(count for user, count in stacks if user), 1),
            cpu_s=sum(cpu_s for cpu_s, _ in usages),
            memory_bytes=max(self.usage[1] + self.kernel_bytes, *(peak for _, peak in usages)),
            file_bytes=self.file.stat().st_size, first_s=first_s - self.tool.started_s,
            result_s=result_s)
        self.file.unlink()
        return result

    def name_stacks(self, folder):
        """The usage of any further command that it takes."""
        return []


class Cprof(Profiler):
    ready = "sampling"

    def command(self, target, hz):
        return (harness.BUILT, "-p", target.pid, "-F", hz, "-f", "-o", self.file, *self.options)

    def stacks(self):
        return harness.Stacks.parse(self.tool.out.read_text())

    def read(self):
        with contextlib.closing(sqlite3.connect(self.file)) as database:
            [[first_ns]] = database.execute("SELECT min(time_ns) FROM v_samples")
        return first_ns / 1e9, [
            (" ".join(frame for frame in stack.frames if not frame.endswith("_[k]")), stack.count)
            for stack in self.stacks()]


class Perf(Profiler):
    ready = "Events enabled"

    def command(self, target, hz):
        # With a delay, it says when it begins.
        return ("perf", "record", "-D", 1, "-N", "-k", "monotonic", "-e", "cpu-clock", "-F", hz,
                "-p", target.pid, "-o", self.file if self.keep else "/dev/null", *self.options)

    def name_stacks(self, folder):
        # Inlined frames would take it minutes, and it would stop at 127 frames.
        self.script = Tool(folder / "script", "perf", "script", "-i", self.file,
                           "-F", "time,ip,sym", "--no-inline", "--max-stack", 1024,
                           under=pinned(OTHER_CPUS))
        return [self.script.finish()]

    def read(self):
        samples = [text.split("\n") for text in self.script.out.read_text().split("\n\n") if text]
        return min(float(lines[0].split(":")[0]) for lines in samples), [
            (" ".join(line for line in lines[1:] if not re.match(r"\s*ffff\w{12} ", line)), 1)
            for lines in samples]


class Bpftrace(Profiler):
    ready = "begun"

    def command(self, target, hz):
        # It needs its cache for a long run, and crashes with it on processes that have ended.
        return ("env", "BPFTRACE_MAP_KEYS_MAX=65536",
                f"BPFTRACE_CACHE_USER_SYMBOLS={int(not target.is_shell)}", "bpftrace", "-e",
                f'profile:hz:{hz} /cgroup == cgroupid("{target.cgroup}")/ {{'
                '@stacks[ustack, "|", kstack] = count();'
                'if (!@first) { @first = nsecs; printf("begun\\n") } }')

    def read(self):
        self.file = self.tool.out
        text = self.file.read_text(errors="replace")
        stacks = re.findall(r"^@stacks\[(.*?), \|, .*?\]: (\d+)$", text, re.S | re.M)
        return (int(re.search(r"^@first: (\d+)", text, re.M)[1]) / 1e9,
                [(user.strip(), int(count)) for user, count in stacks])


PERF_DWARF = Perf("perf dwarf 8K", "--call-graph", "dwarf,8192")
PROFILERS = [
    Cprof("cprof-bpf"),
    Perf("perf -g", "-g"),
    PERF_DWARF,
    Perf("perf dwarf 64K", "--call-graph", "dwarf,65528"),
    Bpftrace("bpftrace"),
]
