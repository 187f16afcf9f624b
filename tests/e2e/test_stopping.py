"""Signals, readers that go away, and disks and files that fail in the midst of a run."""

import fcntl
import os
import pty
import shutil
import signal
import termios
import time
from pathlib import Path

import pytest
from harness import CPUS, wait_for
from killing import program_of, session_of, threads_of

SAMPLING = "cprof-bpf: sampling"
# Signals that come closer together than 20 ms count as one.
ECHO_S = 0.1
STOPS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as stream:
        yield stream


@pytest.fixture
def recording(cprof, spinner):
    target = spinner()
    profile = cprof.record("-F", 999, "-d", "100ms", "-p", target.pid)
    target.end()
    return profile.recording


def test_a_signal_under_load_accounts_for_every_sample(cprof, spawn, build):
    jobs = [spawn(build("recursion.c"), 200, 16).expect("ready") for _ in CPUS[:2]]
    profile = cprof.start("-F", 4999, "-p", ",".join(str(job.pid) for job in jobs))
    wait_for(lambda: profile.sql("SELECT 1 FROM v_samples LIMIT 1"), "samples")
    profile.process.signal(signal.SIGTERM)
    samples = profile.finish().json["samples"]
    assert profile.stacks.total == samples["kept"] == samples["taken"] - samples["lost"] > 0
    assert samples["lost_by_reason"]["unread"] == 0
    assert profile.sql("SELECT finished FROM v_run") == [(1,)]


@pytest.mark.parametrize("number", STOPS)
def test_a_second_signal_ends_a_report_that_is_stuck_and_leaves_nothing(
        cprof, spinner, folder, number):
    os.mkfifo(folder / "unread.txt")
    process = cprof.spawn("-o", "first.json", "-o", "unread.txt", "-p", spinner().pid,
                          env=os.environ | {"TMPDIR": str(folder)}).expect(SAMPLING)
    process.signal(number)
    wait_for((folder / "first.json").exists, "the report")
    time.sleep(ECHO_S)
    process.signal(number)
    process.finish(128 + number)
    assert {path.name for path in folder.iterdir()} == {"first.json", "unread.txt"}


def test_the_output_does_not_wait_for_a_command_that_ignores_the_signal(cprof):
    profile = cprof.start("--", "sh", "-c", "trap '' TERM; echo ready; exec sleep 120")
    profile.process.expect("ready").signal(signal.SIGTERM)
    wait_for(profile.path("txt").exists, "the report")
    assert profile.process.status is None


@pytest.mark.parametrize("options, status", [(("-d", "500ms"), 0), ((), 128 + signal.SIGTERM)])
def test_a_stopped_command_is_ended_too(cprof, options, status):
    process = cprof.spawn(*options, "--", "sh", "-c", "trap 'exit 143' TERM; kill -STOP $$")
    if not options:
        [command] = [pid for pid in session_of(process.expect(SAMPLING).pid)
                     if program_of(pid) == Path("/bin/sh").resolve()]
        wait_for(lambda: threads_of(command)[str(command)][0] == "T", "the stop")
        process.signal(signal.SIGTERM)
    process.finish(status)


def test_a_terminal_that_hangs_up_on_us_alone_ends_the_command(cprof):
    screen, terminal = pty.openpty()
    with open(screen, "rb"), open(terminal, "rb") as keys:
        profile = cprof.start("--", "sleep", 300, stdin=keys,
                              preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    assert profile.finish(128 + signal.SIGHUP).json["version"] == 1


def test_under_nohup_a_hang_up_is_ignored(cprof, spinner):
    profile = cprof.start("-d", "500ms", "-p", spinner().pid, under=("nohup",))
    profile.process.signal(signal.SIGHUP)
    [(span_ns,)] = profile.finish().sql("SELECT end_ns - start_ns FROM v_run")
    assert span_ns >= 500e6


def test_the_signal_settings_of_our_launcher_change_nothing(cprof, spinner):
    cprof.run("--", "sh", "-c", "exit 7", status=7, under=("env", "--ignore-signal=CHLD"))
    profile = cprof.start("-p", spinner().pid, under=("env", "--block-signal=TERM"))
    profile.process.signal(signal.SIGTERM)
    profile.finish()


def test_a_closed_pipe_is_no_error_and_the_files_are_written(cprof, spinner, closed_pipe):
    profile = cprof.record("-F", 999, "-d", "100ms", "-p", spinner().pid, stdout=closed_pipe)
    assert profile.stacks.total and len(profile.process.stderr.splitlines()) == 1


def test_every_format_is_quiet_on_a_closed_pipe_and_fails_on_a_full_disk(
        cprof, recording, closed_pipe):
    formats = ("text", "folded", "svg", "pprof", "speedscope", "trace", "json", "html")
    calls = [("report", recording, "--format", name) for name in formats]
    with open("/dev/full", "wb") as full:
        for call in *calls, ("diff", recording, recording):
            assert cprof.run(*call, stdout=closed_pipe).stderr == ""
        for call in *calls, ("diff", recording, recording), ("--help",), ("check",):
            assert "No space" in cprof.refusal(*call, status=1, stdout=full), call


def test_periods_that_nobody_reads_any_more_end_the_run(cprof, spinner, closed_pipe):
    process = cprof.run("--every", "500ms", "-p", spinner().pid, stdout=closed_pipe)
    assert len(process.stderr.splitlines()) == 1


def test_periods_do_not_pile_up_behind_a_full_pipe(cprof, spinner, folder):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    process = cprof.spawn("--every", "500ms", "-o", "%t.cprof", "-p", spinner().pid, stdout=writer)
    os.close(writer)
    with open(reader, "rb") as pipe:
        process.expect("cprof-bpf: warning: the outputs fall behind")
        time.sleep(1.1)
        # One is being written, three wait, and one is being recorded.
        assert len(list(folder.glob("*.cprof"))) <= 5
        pipe.read1()
        wait_for(lambda: len(list(folder.glob("*.cprof"))) > 5, "the next period")
        process.signal(signal.SIGTERM)
        pipe.read()
    process.finish()


def test_a_library_that_is_cut_short_while_we_read_it_stops_nothing(cprof, spawn, build, folder):
    library = shutil.copy(build("names.c", "-g", "-DLIBRARY", "-shared", "-fPIC"), folder)
    job = spawn(build("names_caller.c", library)).expect("ready")
    profile = cprof.start("-F", 999, "-p", job.pid)
    wait_for(lambda: profile.sql("SELECT 1 FROM v_samples LIMIT 1"), "samples")
    os.truncate(library, 0)
    job.finish(-signal.SIGBUS)
    assert profile.finish().stacks.through("main")
