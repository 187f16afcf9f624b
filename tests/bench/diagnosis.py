"""The time and memory of `report` on large made-up recordings, cold and cached."""

import json
import os
import subprocess
import tempfile
import time

from rig import harness
from tool import Tool

SIZES = ("256,2000", "256,20000", "1024,20000", "256,200000")


def report(build, path, *options):
    """The output, the seconds that it took, and the peak memory in MB."""
    tool = Tool(path, build / "cprof-bpf", "report", path, *options)
    _, peak_bytes = tool.finish()
    seconds = time.monotonic() - tool.started_s
    return tool.out.read_text(), seconds, peak_bytes / 1e6


def measure(build, size, path):
    subprocess.run([build / "tests/bench/make_recording", *size.split(","), path], check=True)
    os.sync()
    alone, cold, cached = (report(build, path, "--format", "json", *options) for options in (
        ("--jobs", 1, "--no-cache"), ("--jobs", 2), ()))
    page, page_again = (report(build, path, "--format", "html") for _ in range(2))
    findings = [json.loads(text) | {"cached": None} for text, _, _ in (alone, cold, cached)]
    assert findings[0] == findings[1] == findings[2] and findings[0]["stragglers"]
    return (f"{os.path.getsize(path) / 1e6:.0f} MB", f"{alone[1]:.2f} s", f"{cold[1]:.2f} s",
            f"{cold[2]:.0f} MB", f"{cached[1] * 1000:.0f} ms", f"{page[1]:.1f} s",
            f"{page[2]:.0f} MB", f"{page_again[1]:.2f} s")


def compare(sizes, baseline):
    builds = {"ours": harness.BUILT.parent} | ({"baseline": baseline} if baseline else {})
    print("\nReports on made-up recordings\n")
    print("| build | workers, steps | file | diagnosis, one thread | two | memory | cached",
          "| page | memory | cached |\n" + "|---" * 10 + "|")
    for size in sizes:
        for name, build in builds.items():
            with tempfile.TemporaryDirectory(prefix="cprof-bench-") as folder:
                print("|", " | ".join((name, size, *measure(build, size, f"{folder}/run.cprof"))),
                      "|", flush=True)
