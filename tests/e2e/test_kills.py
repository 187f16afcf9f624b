"""After `kill -9` the job runs on, nothing of ours stays, and the recording opens."""

import json
import os
import signal

import killing
import pytest
from harness import NOBODY, SUDO_BY_NOBODY, UNPRIVILEGED, wait_for


@pytest.fixture
def run_to_kill(cprof, spawn, build, folder):
    return lambda *kind, **how: killing.KilledRun(cprof, spawn, build, folder / "out", *kind, **how)


def wait_for_steps(running):
    running.process.expect(killing.ANNOUNCEMENT)
    wait_for(lambda: running.profile.sql("SELECT count(*) > 10 FROM v_steps") == [(1,)], "steps")


@pytest.mark.parametrize("job, as_command", [
    ("pthread", False), ("openmp", True), ("markers", False), ("markers", True)])
def test_a_kill_takes_the_probes_out_and_keeps_what_was_committed(run_to_kill, job, as_command):
    running = run_to_kill(job, as_command)
    wait_for_steps(running)
    committed = running.profile.sql("SELECT count(*) FROM v_samples")
    found = running.kill()
    assert found.job_ran_on and found.bpf_objects and found.patched_bytes
    assert bool(found.semaphores) == (job == "markers")
    assert running.profile.sql("SELECT count(*) FROM v_samples") >= committed > [(0,)]


def test_a_kill_during_the_report_leaves_whole_files_and_the_next_run_tidies_up(run_to_kill):
    running = run_to_kill("pthread", True, keeps_recording=False)
    running.process.expect(killing.ANNOUNCEMENT)
    running.interrupt()
    wait_for(running.profile.path("json").exists, "the first output")
    assert running.kill().job_ran_on


def killed_at(call, number):
    return ("strace", "-o", "/dev/null", "-e", f"trace={call}",
            "-e", f"inject={call}:signal=KILL:when={number}")


def test_a_command_never_runs_if_we_are_killed_before_sampling(cprof, folder):
    process = cprof.run("-o", "run.cprof", "--", "touch", "ran", status=-signal.SIGKILL,
                        under=killed_at("perf_event_open", 1))
    wait_for(lambda: not killing.session_of(process.pid), "our child to go")
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("call, number", [
    ("pwrite64", 1), ("fchown", 1), ("ftruncate", 1), ("pwrite64", 10), ("pwrite64", 11),
    ("pwrite64", 12)])
def test_a_recording_opens_from_the_moment_that_it_has_a_name(cprof, spinner, folder, call, number):
    (folder / "out").mkdir()
    cprof.run("-o", "out/run.cprof", "-d", 5, "-p", spinner().pid, status=-signal.SIGKILL,
              under=killed_at(call, number))
    report = cprof.run("report", "out/run.cprof", "--format", "json", under=UNPRIVILEGED)
    assert json.loads(report.stdout)["samples"]["kept"] == 0


def test_under_sudo_the_user_owns_what_a_kill_leaves(cprof, spinner, folder):
    cprof.start("-p", spinner().pid, under=SUDO_BY_NOBODY).process.end()
    assert {(path.name, path.stat().st_uid) for path in folder.iterdir()} == {
        (f"run1.cprof{ending}", NOBODY) for ending in ("", "-wal", "-shm")}


def test_only_abandoned_temporary_folders_of_our_own_are_removed(cprof, spinner, folder):
    how = {"env": os.environ | {"TMPDIR": str(folder)}}
    target = spinner()

    def start():
        before = set(folder.iterdir())
        process = cprof.spawn("-p", target.pid, **how).expect(killing.ANNOUNCEMENT)
        [path] = set(folder.iterdir()) - before
        return process, path

    (live, lives), (killed, _), (foreign, foreigners) = start(), start(), start()
    for process in killed, foreign:
        process.end()
    os.chown(foreigners, NOBODY, NOBODY)
    (folder / "precious").mkdir(0o700)
    (folder / "precious/file").touch()
    link = folder / f"{lives.name[:-6]}linked"
    link.symlink_to("precious")
    cprof.run("--", "true", **how)
    assert set(folder.iterdir()) == {lives, foreigners, link, folder / "precious"}
    assert (link / "file").exists()
    live.signal(signal.SIGINT)
    assert "samples" in live.finish().stdout.lower()
