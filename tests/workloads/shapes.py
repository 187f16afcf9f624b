"""The job of shapes.h, as a pool of processes."""

import argparse
import multiprocessing
import time

WORKERS, COMMON_UNITS, FAULT_UNITS = 2, 4, 3
# A turn of a Python loop takes about as long as this many in C.
SLOWDOWN = 15


def common_work(unit):
    for _ in range(COMMON_UNITS * unit // SLOWDOWN):
        pass


def extra_work(unit):
    for _ in range(FAULT_UNITS * unit // SLOWDOWN):
        pass


def do_share(share):
    common_work(options.unit)
    if options.late and share == 1:
        extra_work(options.unit)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=200)
parser.add_argument("--unit", type=int, default=1400000)
parser.add_argument("--late", action="store_true")
options = parser.parse_args()

with multiprocessing.get_context("fork").Pool(WORKERS) as pool:
    start_ns = time.monotonic_ns()
    for _ in range(options.rounds):
        pool.map(do_share, range(WORKERS))
    print("elapsed_ns", time.monotonic_ns() - start_ns)
