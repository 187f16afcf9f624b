"""The time and memory of `report` on large made-up recordings, cold and cached."""

import argparse
import json
import os
import subprocess
import tempfile
import time

from rig import harness
from tool import Tool


def report(path, *options):
    """The findings, the seconds that they took, and the peak memory in MB."""
    tool = Tool(path, harness.BUILT, "report", path, "--format", "json", *options)
    _, peak_bytes = tool.finish()
    seconds = time.monotonic() - tool.started_s
    return json.loads(tool.out.read_text()) | {"cached": None}, seconds, peak_bytes / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", default="256")
    parser.add_argument("steps", nargs="*", default=["2000", "20000"])
    options = parser.parse_args()
    print("| steps | file | cold | memory | on one thread | cached | cold / cached |")
    print("|---" * 7 + "|")
    for steps in options.steps:
        with tempfile.TemporaryDirectory(prefix="cprof-bench-") as folder:
            path = f"{folder}/run.cprof"
            maker = harness.BUILT.parent / "tests" / "bench" / "make_recording"
            subprocess.run([maker, options.workers, steps, path], check=True)
            cold, cold_s, cold_mb = report(path)
            alone, alone_s, _ = report(path, "--jobs", "1", "--no-cache")
            cached, cached_s, _ = report(path)
            assert cold == alone == cached and cold["stragglers"]
            print(f"| {steps} | {os.path.getsize(path) / 1e6:.0f} MB | {cold_s:.2f} s |",
                  f"{cold_mb:.0f} MB | {alone_s:.2f} s | {cached_s * 1000:.0f} ms |",
                  f"{cold_s / cached_s:.0f} |", flush=True)


if __name__ == "__main__":
    main()
