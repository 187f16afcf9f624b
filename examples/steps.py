"""Two processes mark their steps through libcprof.so. The second waits for its input.

    sudo build/cprof-bpf -- env LD_LIBRARY_PATH=build python3 examples/steps.py
"""

import ctypes
import multiprocessing
import time
from multiprocessing.synchronize import Barrier

cprof = ctypes.CDLL("libcprof.so")
cprof.cprof_step.argtypes = [ctypes.c_uint64]
cprof.cprof_step.restype = cprof.cprof_arrive.restype = None


def train(rank: int, barrier: Barrier) -> None:
    for step in range(1, 201):
        cprof.cprof_step(step)
        if rank == 1:
            time.sleep(0.006)
        sum(range(100_000))
        cprof.cprof_arrive()
        barrier.wait()


if __name__ == "__main__":
    meeting = multiprocessing.Barrier(2)
    for number in range(2):
        multiprocessing.Process(target=train, args=(number, meeting)).start()
