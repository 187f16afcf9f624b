"""The time and memory of `report` on recordings that are blown up to a share of each limit."""

import argparse
import contextlib
import sqlite3
import subprocess
import tempfile
from pathlib import Path

from diagnosis import report
from rig import harness

# Far above the ids of the recording that is blown up.
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n LIMIT :count)"


def samples(thread, stack, every=1):
    return (f"INSERT OR IGNORE INTO samples SELECT start_ns + i, {thread}, 0, 0, {stack}, 0, 1, 3,"
            f" NULL, NULL FROM n, run WHERE i % {every} = 0")


# What there is to be much of: its limit, and how to add it.
KINDS = {
    "threads": (1_000_000, [
        "INSERT INTO threads SELECT i, i, i, 'worker', start_ns, NULL FROM n, run",
        "INSERT INTO windows SELECT 0, i, 0, 1000000, 0, 0, 0, 0, 0, 0, 0 FROM n",
        samples("i", 2)]),
    "names": (2_000_000, [
        "INSERT INTO frames SELECT i, 0, printf('function_%040d', i), 'a.so', NULL, NULL FROM n",
        "INSERT INTO stacks SELECT i, 1, i FROM n",
        samples(1, "i")]),
    "call paths": (20_000_000, [
        "INSERT INTO stacks SELECT i, iif(i < 1002, 1, 999 + (i - 1000) / 2), 2 + i % 2 FROM n",
        samples(1, "i", every=10)]),
    "steps": (10_000_000, [
        "INSERT INTO steps SELECT i, i, 1, end_ns + i * 1000, end_ns + i * 1000 + 900, 0,"
        " '[[1,1,800,100,800],[2,2,800,100,800]]' FROM n, run"]),
    "windows": (10_000_000, [
        "DELETE FROM steps",
        "UPDATE run SET end_ns = start_ns + :count * window_ns",
        "INSERT INTO counts SELECT end_ns, 'own-cpu-ns', 1 FROM run",
        "REPLACE INTO windows SELECT i - 1000, 1, 0, 1000000, 0, 0, 0, 0, 0, 0, 0 FROM n"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shares", nargs="*", type=float, default=[0.1, 1])
    options = parser.parse_args()
    print("| of | count | file | report | memory |\n" + "|---" * 5 + "|")
    for kind, (limit, statements) in KINDS.items():
        for count in (int(share * limit) for share in options.shares):
            with tempfile.TemporaryDirectory(prefix="cprof-bench-") as folder:
                path = Path(folder) / "run.cprof"
                maker = harness.BUILT.parent / "tests" / "bench" / "make_recording"
                subprocess.run([maker, "2", "10", path], check=True)
                with contextlib.closing(sqlite3.connect(path)) as database, database:
                    for statement in statements:
                        database.execute(f"{NUMBERS} {statement}", {"count": count})
                _, seconds, memory_mb = report(path, "--no-cache")
                print(f"| {kind} | {count:,} | {path.stat().st_size / 1e6:.0f} MB |",
                      f"{seconds:.1f} s | {memory_mb:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
