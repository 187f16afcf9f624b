"""Runs a command, and measures what it used."""

import os
import subprocess
import time
from pathlib import Path
from signal import SIGINT

from rig import harness


class Tool:
    """A command under GNU time, since a child of ours would inherit our own peak memory."""

    def __init__(self, stem, *command, under=()):
        self.out, self._err, self._peak = (Path(f"{stem}.{end}") for end in ("out", "err", "kb"))
        self.started_s = time.monotonic()
        with self.out.open("w") as out, self._err.open("w") as err:
            words = (*under, "time", "-q", "-f", "%M", "-o", self._peak, *command)
            self._child = subprocess.Popen(map(str, words), stdout=out, stderr=err)

    @property
    def pid(self):
        parent = self._child.pid
        return int(Path(f"/proc/{parent}/task/{parent}/children").read_text())

    def expect(self, text):
        def said():
            assert self._child.poll() is None, self._err.read_text()
            return text in self._err.read_text() + self.out.read_text()

        harness.wait_for(said, repr(text))

    def finish(self):
        """Its CPU time, and its peak memory in bytes."""
        _, status, usage = os.wait4(self._child.pid, 0)
        assert os.waitstatus_to_exitcode(status) in (0, 128 + SIGINT), self._err.read_text()
        return usage.ru_utime + usage.ru_stime, int(self._peak.read_text()) * 1024
