"""Makes the recordings that test_old_recordings.py opens, and keeps what their release gave.

    sudo PYTHONPATH=tests/e2e python3 tests/e2e/recordings/record_release.py PROGRAM OUT.tar.xz

PROGRAM is the release's own cprof-bpf. Everything runs in /opt of a private mount namespace, on
hosts called node0 and node1, so that the files name no path or program of the machine that made
them. The names of other programs that took a CPU are overwritten; no other byte is.
"""

import contextlib
import json
import lzma
import os
import shutil
import sqlite3
import struct
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import releases
from faults import OPEN_MPI
from harness import PID_NAMESPACE, PYTHON, WORKLOADS, Process, Profiler, builder

PAGE_BYTES = 4096
GPIPE = "f0 f1 f2 b0 b1 b2"
TEAM = ("./team", "--pin", "--delay-ms", 300, "--extra-percent", 200)
JOBS = {
    "steps": ("--", *TEAM, "--steps", 100),
    "windows": ("--step", "100ms", "--", *TEAM, "--steps", 50),
    "wall": ("--wall", "--", *TEAM[:4], "--steps", 60, "--nap-us", 12000),
    "python": ("--lines", "-d", 1, "--", PYTHON, "busy.py"),
    "pipeline": ("--", "./pipeline", 30, 500_000, GPIPE, GPIPE, "watched"),
    "gauges": ("--", "./gauges", 100, "markers", "starved"),
}
AS_HOST = ("unshare", "--uts", "sh", "-c", 'hostname "node$PMIX_RANK" && exec "$@"', "-")


def record_all(cprof):
    for name, job in JOBS.items():
        cprof.run("-F", 199, "-o", f"{name}.cprof", *job)
    Process(*OPEN_MPI, *AS_HOST, cprof.program, "-F", 199, "-o", "%h.cprof", "--", "./mpi_team",
            *TEAM[1:], "--steps", 100).finish()
    # With a reader in the way, the last commits are in the log alone.
    killed = cprof.spawn("-F", 199, "-o", "killed.cprof", "--", *TEAM, "--steps", 1000)
    killed.expect("cprof-bpf: sampling")
    time.sleep(0.8)
    reader = Process(PYTHON, "-c", "import sqlite3, time; db = sqlite3.connect('killed.cprof');"
                     "db.execute('BEGIN').execute('SELECT * FROM run'); time.sleep(60)")
    time.sleep(1.3)
    killed.end()
    reader.end()


def sum_words(data, sums):
    """The checksum of SQLite's log, on a little-endian machine."""
    first, second = sums
    for even, odd in struct.iter_unpack("<II", data):
        first = (first + even + second) % 2**32
        second = (second + odd + first) % 2**32
    return first, second


def hide_other_programs(path):
    """Edits the bytes, since SQL would merge a killed run's log."""
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        [(number,)] = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'culprits'")
        names = [name.encode() for name, in database.execute(
            "SELECT name FROM culprits WHERE pid = 0 AND id NOT IN (SELECT interrupt FROM shares)"
            " ORDER BY length(name) DESC")]

    def hide(content, start):
        for name in names:
            page = content[start:start + PAGE_BYTES]
            content[start:start + PAGE_BYTES] = page.replace(name, b"x" * len(name))

    content = bytearray(path.read_bytes())
    hide(content, (number - 1) * PAGE_BYTES)
    path.write_bytes(content)
    log = path.with_name(f"{path.name}-wal")
    if not log.exists():
        return
    content = bytearray(log.read_bytes())
    sums = struct.unpack_from(">II", content, 24)
    for frame in range(32, len(content) - PAGE_BYTES, 24 + PAGE_BYTES):
        if struct.unpack_from(">I", content, frame) == (number,):
            hide(content, frame + 24)
        sums = sum_words(content[frame:frame + 8] + content[frame + 24:][:PAGE_BYTES], sums)
        struct.pack_into(">II", content, frame + 16, *sums)
    log.write_bytes(content)


def main(program, archive):
    subprocess.run(["mount", "-t", "tmpfs", "none", "/opt"], check=True)
    subprocess.run(["hostname", "node0"], check=True)
    folder = Path("/opt")
    os.chdir(folder)
    build = builder(folder)
    for name in "team", "pipeline", "gauges":
        shutil.copy(build(f"{name}.c"), name)
    shutil.copy(build("team.c", "-DUSE_MPI", compiler="mpicc.openmpi"), "mpi_team")
    shutil.copy(WORKLOADS / "busy.py", folder)
    cprof = Profiler(program, folder, Process)
    record_all(cprof)
    for path in folder.glob("*.cprof"):
        hide_other_programs(path)
    files = {path.name: path.read_bytes() for path in sorted(folder.glob("*.cprof*"))}
    expected = {"views": {name: releases.views_of(folder / name) for name in files
                          if name.endswith(".cprof")},
                "reports": {kind: releases.report_of(cprof, *names)
                            for kind, names in releases.KINDS.items()},
                "offers": releases.offers_of(cprof)}
    files["expected.json"] = json.dumps(expected).encode()
    with tarfile.open(archive, "w:xz", preset=9 | lzma.PRESET_EXTREME) as tar:
        for name, content in files.items():
            (folder / name).write_bytes(content)
            tar.add(name)


if __name__ == "__main__":
    if os.getpid() == 1:
        main(*(Path(word).resolve() for word in sys.argv[1:]))
    else:
        os.execvp("unshare", [*PID_NAMESPACE, "--uts", sys.executable, "-B", *sys.argv])
