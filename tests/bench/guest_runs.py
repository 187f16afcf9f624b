"""Records the scorecard's runs in a QEMU guest, as a user with no privilege."""

import re
import shlex
import sys
import tempfile
from pathlib import Path

from rig import harness

sys.path.insert(0, str(harness.ROOT / "tests" / "vm"))

from guest import BOOT_TIMEOUT_S, boot  # noqa: E402
from initramfs import bootable_tree  # noqa: E402
from machines import AMD64  # noqa: E402

# Emulated, MPI takes seconds to start, and the CPUs' speeds wander by a third.
LONGER = {"libgomp": ("--steps", 1250), "mpi": ("--steps", 1250), "pool": ("--rounds", 200)}
ROOM_FOR_TORCH = ("-m", "3500")
SET_UP = """#!/bin/sh
echo 2 >/proc/sys/kernel/perf_event_paranoid
mkdir /dev/shm
chmod 1777 . /tmp /dev/shm
hostname localhost
ip link set lo up
record() {{
    name=$1
    shift
    [ "$(cut -d . -f 1 /proc/uptime)" -lt {seconds:.0f} ] || return
    HOME=/tmp PATH=/usr/bin:/bin as-user --reuid={user} --regid={user} --clear-groups \\
        cprof-bpf -o "$name.cprof" -- "$@" >/tmp/out 2>"$name.err" && mv /tmp/out "$name.out"
}}
"""


def files_used_by(command, folder):
    """All that the command names to the kernel when it runs here, but for the kernel's own."""
    harness.Process("strace", "-fo", "calls", "--seccomp-bpf", "-e", "trace=%file", *command,
                    cwd=folder).finish()
    paths = set(re.findall(r'"(/(?!proc/|sys/|dev/)[^"]+)"',
                           (folder / "calls").read_text()))
    return {Path(path) for path in paths if Path(path).is_file()}


def record_in_guest(series, build, trials, folder, seconds):
    """Leaves NAME.cprof and NAME.out in the folder, for each trial that was begun in time."""
    script = SET_UP.format(seconds=min(seconds, BOOT_TIMEOUT_S / 2), user=harness.NOBODY)
    with tempfile.TemporaryDirectory() as name:
        tree, commands = bootable_tree(AMD64, Path(name)), {}
        for trial in trials:
            with trial.command(build) as command:
                commands[trial.job] = command
            words = ("record", trial.name, *command, *LONGER.get(trial.job, ()))
            script += shlex.join(map(str, words)) + "\n"
        for command in commands.values():
            for path in files_used_by(command, Path(name)):
                tree.copy_in_place(path)
        (tree.root / "bin/scenarios").write_text(script)
        # Two workers must really run side by side. Without BPF, no tracepoint is patched.
        boot(AMD64, series, tree.pack(), 2, "", folder, ROOM_FOR_TORCH, threads="multi")
