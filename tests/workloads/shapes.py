"""The job of shapes.h, as a pool of processes."""

import argparse
import multiprocessing
import time

WORKERS, COMMON_UNITS, FAULT_UNITS = 2, 4, 3


def burn(cpu_ns):
    """By the CPU's clock, since the speed of a Python loop swings by half on a shared host."""
    end_ns = time.thread_time_ns() + cpu_ns
    while time.thread_time_ns() < end_ns:
        for _ in range(2000):
            pass


def common_work(unit):
    burn(COMMON_UNITS * unit)


def extra_work(unit):
    burn(FAULT_UNITS * unit)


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
