"""A recording stands alone, and every way to end a run completes it."""

import contextlib
import shutil
import signal
import sqlite3
import time

import pytest

from harness import CPUS, ROOT, SUDO_BY_NOBODY, UNPRIVILEGED


def assert_complete(profile):
    kept = profile.json["samples"]["kept"]
    assert profile.stacks.total == kept > 0
    assert profile.sql("SELECT count(*) FROM v_samples") == [(kept,)]
    assert profile.process.stdout == profile.text
    assert list(profile.recording.parent.glob("*.cprof*")) == [profile.recording]


def test_report_equals_the_live_result_without_root_or_binaries(cprof, build, folder):
    job = shutil.copy(build("team.c"), folder / "job")
    live = cprof.record("--", job, "--pin", "--steps", 150, "--extra-percent", 100,
                        under=SUDO_BY_NOBODY)
    job.unlink()
    replayed = cprof.report(live.recording, under=UNPRIVILEGED)
    assert live.stacks.share("extra_work") > 0.1
    assert replayed.stacks == live.stacks
    assert replayed.json == live.json
    assert replayed.text == live.text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_gives_complete_output_and_spares_the_target(cprof, spinner, number):
    target = spinner("--cpu", CPUS[0])
    profile = cprof.start("-F", 999, "-p", target.pid)
    time.sleep(0.3)
    profile.process.signal(number)
    assert_complete(profile.finish())
    assert target.status is None


def test_the_targets_exit_gives_complete_output(cprof, spinner):
    target = spinner()
    profile = cprof.start("-F", 999, "-p", target.pid)
    time.sleep(0.3)
    target.end()
    assert_complete(profile.finish())


def test_a_run_that_started_replaces_an_existing_file(cprof, spinner, folder):
    (folder / "old.cprof").write_text("precious")
    target = spinner()
    cprof.run("-d", "300ms", "-o", "old.cprof", "-p", target.pid)
    assert cprof.report("old.cprof").pids == {target.pid}


def test_a_recording_in_format_1_opens_whole(cprof, folder):
    with contextlib.closing(sqlite3.connect(folder / "old.cprof")) as database:
        database.executescript((ROOT / "tests/e2e/recordings/format1.sql").read_text())
    profile = cprof.report("old.cprof")
    assert profile.stacks.total == profile.json["samples"]["complete"] == 46
    assert profile.stacks.through("extra_work") == [
        ("solver", ["clone3", "start_thread", "run_worker", "extra_work"], 19)]
    steps, waiter = profile.json["steps"], profile.thread(5743)
    assert (steps["source"], steps["count"], steps["median_ns"]) == ("pthread", 28, 9780977)
    assert (waiter["running_ns"], waiter["waiting_ns"]) == (115727209, 72915495)
