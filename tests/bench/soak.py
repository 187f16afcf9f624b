"""Whether a live `serve` levels off beside a storm of processes, a JVM and an MPI job."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

from rig import harness, lammps

PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
CHURN = [["true"], ["ls", "/usr/bin"], ["sh", "-c", "date | cat"], ["sha256sum", "/bin/sh"]]
CHURN_GAP_S = 0.01
SCRAPE_GAP_S = 5
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def churn():
    while True:
        for command in CHURN:
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            time.sleep(CHURN_GAP_S)


def start_jobs(folder, minutes):
    """They end with the namespace. LAMMPS begins anew now and then, so its probes come and go."""
    java = ("/usr/bin/java", harness.WORKLOADS / "Churn.java", "executor", 60 * minutes + 60)
    mpi = ("sh", "-c", 'while "$@"; do :; done', "-", *lammps.melt(Path(folder), 20000))
    return [subprocess.Popen([str(word) for word in job], stdout=subprocess.DEVNULL)
            for job in (java, mpi)]


def fetch(url, path):
    with OPENER.open(url.replace("/?", f"{path}?"), timeout=60) as response:
        return response.read().decode()


def print_row(minute, pid, folder, metrics):
    def metric(name):
        return float(re.findall(rf"^{name} (\S+)$", metrics, re.M)[0])

    recording_bytes = sum(file.stat().st_size for file in Path(folder).glob("*/live.cprof*"))
    times = os.times()
    print(f"{minute:6} {metric('process_resident_memory_bytes') / 1e6:7.1f}"
          f" {len(os.listdir(f'/proc/{pid}/fd')):6} {recording_bytes / 1e6:13.2f}"
          f" {metric('cprof_samples_total'):8.0f} {metric('cprof_samples_lost_total'):5.0f}"
          f" {metric('process_cpu_seconds_total'):12.1f}"
          f" {times.children_user + times.children_system:12.1f}", flush=True)


def soak(server, folder, minutes):
    line = server.stderr.readline()
    while line and "serving" not in line:
        print(line, end="", file=sys.stderr)
        line = server.stderr.readline()
    if not line:
        sys.exit("serve did not start")
    url = line.split()[-1]
    threading.Thread(target=sys.stderr.writelines, args=[server.stderr], daemon=True).start()
    threading.Thread(target=churn, daemon=True).start()
    jobs = start_jobs(folder, minutes)
    print("minute  RSS MB  files  recording MB  samples  lost  serve CPU s  churn CPU s",
          flush=True)
    for minute in range(1, minutes + 1):
        for _ in range(60 // SCRAPE_GAP_S):
            time.sleep(SCRAPE_GAP_S)
            fetch(url, "/report.folded")
            metrics = fetch(url, "/metrics")
        assert all(job.poll() is None for job in jobs)
        print_row(minute, server.pid, folder, metrics)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--program", default=harness.BUILT)
    args = parser.parse_args()
    if os.getpid() != 1:
        os.execvp(PID_NAMESPACE[0], [*PID_NAMESPACE, sys.executable, *sys.argv])
    with tempfile.TemporaryDirectory(prefix="cprof-soak-") as folder:
        server = subprocess.Popen([args.program, "serve", "-a", "--listen", "0", "--window", "1m"],
                                  stderr=subprocess.PIPE, text=True,
                                  env=os.environ | {"TMPDIR": folder})
        try:
            soak(server, folder, args.minutes)
        finally:
            server.terminate()
            status = server.wait()
    sys.exit(status)


if __name__ == "__main__":
    main()
