"""A loop with fragments and a gauge. It stalls whenever it has used up what was prefetched.

    sudo build/cprof-bpf -- env LD_LIBRARY_PATH=build python3 examples/loader.py
"""

import ctypes
import time

cprof = ctypes.CDLL("libcprof.so")
cprof.cprof_step.argtypes = [ctypes.c_uint64]
cprof.cprof_fragment_begin.argtypes = [ctypes.c_char_p, ctypes.c_int32, ctypes.c_int32]
cprof.cprof_gauge.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_int64]

prefetched: list[bytes] = []
for step in range(1, 101):
    cprof.cprof_step(step)
    cprof.cprof_gauge(b"iter_prefetched_bytes", b"train", sum(map(len, prefetched)))
    if not prefetched:
        time.sleep(0.03)
        prefetched = [bytes(4096)] * 4
    batch = prefetched.pop()
    for microbatch in range(2):
        for name in b"fwd", b"bwd":
            cprof.cprof_fragment_begin(name, 0, microbatch)
            sum(batch * 20)
            cprof.cprof_fragment_end()
