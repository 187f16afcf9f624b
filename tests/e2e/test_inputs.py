"""A thread that waits for a pipe or a socket is called input-bound, if that holds the job back."""

import shutil

import pytest

from harness import PYTHON

BLOCK_BYTES = 20000
PRODUCE = f"""
import os, time
for _ in range(100):
    time.sleep(0.01)
    os.write(1, os.urandom({BLOCK_BYTES}))
"""


def advice(profile):
    return [entry["text"] for entry in profile.json["suggestions"]
            if entry["rule"] == "input-bound"]


def test_gzip_behind_a_slow_producer_is_input_bound_and_the_producer_is_named(cprof, folder):
    producer = shutil.copy(PYTHON, folder / "slow-producer")
    profile = cprof.record("--", "sh", "-c", '"$0" -c "$1" | gzip > /dev/null', producer, PRODUCE)
    [text] = advice(profile)
    assert "gzip" in text and "slow-producer" in text
    assert "gzip" in profile.json["verdict"]
    starved = profile.json["inputs"][0]
    assert starved["share"] > 0.6
    assert starved["mean_bytes"] == pytest.approx(BLOCK_BYTES, rel=0.2)


def test_xz_behind_a_fast_producer_is_not(cprof):
    profile = cprof.record("--", "sh", "-c", "head -c 4000000 /dev/urandom | xz > /dev/null")
    assert advice(profile) == []
    rings = profile.json["rings"]
    assert 0 < rings["mean_bytes"] <= rings["peak_bytes"] <= rings["size_bytes"]


@pytest.mark.parametrize("family, feeder", [("unix", "python3"), ("tcp", None)])
def test_a_socket_starves_its_reader_too(cprof, family, feeder):
    script = f"""
import os, socket, time, zlib
if {family == "unix"}:
    ours, theirs = socket.socketpair()
else:
    server = socket.create_server(("127.0.0.1", 0))
    theirs, ours = socket.create_connection(server.getsockname()), server.accept()[0]
if not os.fork():
    for _ in range(60):
        time.sleep(0.015)
        theirs.sendall(os.urandom({BLOCK_BYTES}))
    os._exit(0)
theirs.close()
while block := ours.recv(1 << 20):
    zlib.compress(block * 8)
"""
    starved = cprof.record("--", PYTHON, "-c", script).json["inputs"][0]
    assert (starved["starved"], starved["feeder"]) == (True, feeder)
    assert starved["mean_bytes"] > BLOCK_BYTES / 2


@pytest.mark.parametrize("start", ["threading.Thread(target=helper, daemon=True).start()",
                                   "os.fork() or helper()"])
def test_an_idle_helper_that_merely_waits_is_no_finding(cprof, start):
    script = f"""
import hashlib, os, threading
orders, ordered = os.pipe()
def helper():
    for _ in range(40):
        os.read(orders, 1)
    threading.current_thread().daemon or os._exit(0)
{start}
for _ in range(40):
    hashlib.md5(bytes(8 << 20))
    os.write(ordered, b"x")
"""
    profile = cprof.record("--", PYTHON, "-c", script)
    assert profile.json["inputs"][0]["share"] > 0.5
    assert advice(profile) == []
