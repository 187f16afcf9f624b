"""What the kernel says of the BPF programs and maps that a process holds."""

import contextlib
import ctypes
import json
import os
import struct
import subprocess
from collections import namedtuple
from pathlib import Path

Runs = namedtuple("Runs", "count time_ns")

LIBBPF = ctypes.CDLL("libbpf.so.1")
RAW_TRACEPOINT = 17
RETURN_ZERO = struct.pack("BB6xBB6x", 0xb7, 0, 0x95, 0)


@contextlib.contextmanager
def empty_programs(**tracepoints):
    """Attaches a program that does nothing to each tracepoint, and calls it by the keyword."""
    with contextlib.ExitStack() as cleanup:
        for name, tracepoint in tracepoints.items():
            program = LIBBPF.bpf_prog_load(RAW_TRACEPOINT, name.encode(), b"Dual BSD/GPL",
                                           RETURN_ZERO, ctypes.c_size_t(2), None)
            cleanup.callback(os.close, program)
            cleanup.callback(os.close, LIBBPF.bpf_raw_tracepoint_open(tracepoint.encode(), program))
        yield


@contextlib.contextmanager
def timing_programs():
    """The kernel times every program meanwhile, which adds two readings of its clock to a run."""
    fd = LIBBPF.bpf_enable_stats(0)
    assert fd >= 0, "cannot turn on BPF's run-time statistics"
    try:
        yield
    finally:
        os.close(fd)


def _held(pid, kind):
    """The fdinfo of each BPF object of one kind, by its id."""
    found = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            fields = dict(line.split(":", 1) for line in path.read_text().splitlines()
                          if ":" in line)
            if f"{kind}_type" in fields:
                found[int(fields[f"{kind}_id"])] = fields
    return found


def kernel_bytes(pid):
    objects = [*_held(pid, "map").values(), *_held(pid, "prog").values()]
    return sum(int(fields["memlock"]) for fields in objects)


def runs(pid):
    """By the program's name."""
    shown = [json.loads(subprocess.check_output(["bpftool", "-j", "prog", "show", "id", str(id)]))
             for id in _held(pid, "prog")]
    return {program["name"]: Runs(program.get("run_cnt", 0), program.get("run_time_ns", 0))
            for program in shown}
