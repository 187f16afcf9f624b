"""A recording stands alone, and every way to end a run completes it."""

import shutil
import signal
import time

import pytest

from harness import CPUS, SUDO_BY_NOBODY, UNPRIVILEGED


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


@pytest.mark.parametrize("script, status, end", [
    ("exit 0", 0, ("exited", 0)), ("exit 3", 3, ("exited", 3)),
    ("kill -SEGV $$", 128 + signal.SIGSEGV, ("signalled", signal.SIGSEGV))])
def test_the_recording_keeps_how_the_command_ended(cprof, script, status, end):
    profile = cprof.record("--", "sh", "-c", script, status=status)
    assert profile.sql("SELECT command_end, command_code FROM v_run") == [end]


def test_a_command_that_we_end_has_not_failed(cprof):
    profile = cprof.record("-d", "100ms", "--", "sleep", 60)
    assert profile.sql("SELECT command_end FROM v_run") == [("unknown",)]
