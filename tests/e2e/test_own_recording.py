"""Whatever happens to a recording's name or disk, a run keeps it, and reports on its own job."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3

import pytest

from harness import UNPRIVILEGED, Stacks, wait_for

SAMPLING = "cprof-bpf: sampling"


@pytest.fixture
def start(cprof, spinner):
    """start("first", "x.cprof") records a job of that name, and prints its folded stacks."""
    def start_run(name, path, *args, **how):
        job = spinner("--name", name)
        return cprof.spawn("-F", 999, "-f", "-o", path, "-p", job.pid, *args, **how)

    return start_run


def kept(cprof, path, **how):
    return Stacks.parse(cprof.run("report", path, "-f", **how).stdout)


def await_samples(cprof, process, path, **how):
    process.expect(SAMPLING)
    wait_for(lambda: kept(cprof, path, **how), "a commit")
    return process


def stop(process):
    process.signal(signal.SIGINT)
    return Stacks.parse(process.finish().stdout)


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_a_second_run_is_refused_under_any_name_before_its_command_runs(cprof, start, folder):
    (folder / "out").mkdir()
    (folder / "linked").symlink_to("out")
    first = start("first", "out/x.cprof").expect(SAMPLING)
    os.link(folder / "out/x.cprof", folder / "hard.cprof")
    for name in "out/x.cprof", "linked/x.cprof", folder / "out/x.cprof", "hard.cprof":
        message = cprof.refusal("-o", name, "--", "touch", "ran", status=125)
        assert f"another run is recording to {name}" in message
    assert not (folder / "ran").exists()
    cprof.run("-o", "out/y.cprof", "--", "true")
    stacks = stop(first)
    assert stacks.names == {"first"} and stacks == kept(cprof, "out/x.cprof")
    cprof.run("-o", "out/x.cprof", "--", "true")


def test_of_runs_that_start_together_exactly_one_records(cprof, spinner):
    jobs = {name: spinner("--name", name) for name in ("a", "b", "c")}
    runs = {name: cprof.spawn("-F", 999, "-f", "-o", "x.cprof", "-p", job.pid)
            for name, job in jobs.items()}
    wait_for(lambda: sum(run.status is None for run in runs.values()) <= 1, "two refusals")
    [winner] = [name for name, run in runs.items() if run.status is None]
    assert all("another run" in run.stderr for name, run in runs.items() if name != winner)
    await_samples(cprof, runs[winner], "x.cprof")
    assert stop(runs[winner]).names == kept(cprof, "x.cprof").names == {winner}


def test_a_period_keeps_its_name_from_other_runs(cprof, start, folder):
    first = start("first", "%t.cprof", "--every", "1m").expect(SAMPLING)
    [path] = folder.glob("*.cprof")
    assert "another run" in cprof.refusal("-o", path, "--", "true", status=125)
    await_samples(cprof, first, path)
    assert stop(first).names == {"first"}


def test_what_a_killed_run_leaves_neither_stops_nor_enters_another(cprof, start, folder):
    await_samples(cprof, start("killed", "x.cprof"), "x.cprof").end()
    log = (folder / "x.cprof-wal").read_bytes()
    second = await_samples(cprof, start("second", "x.cprof"), "x.cprof")
    shutil.copy(folder / "x.cprof", folder / "unfinished.cprof")
    assert stop(second).names == {"second"}
    assert names_in(folder) == {"x.cprof", "unfinished.cprof"}
    for name in "x.cprof", "unfinished.cprof":
        (folder / f"{name}-wal").write_bytes(log)
        assert kept(cprof, name).names == {"second"}


def test_a_reader_of_the_old_file_keeps_it_and_the_next_gets_the_new_one(cprof, start, folder):
    def threads():
        report = json.loads(cprof.run("report", "x.cprof", "--format", "json").stdout)
        return {thread["name"] for thread in report["threads"]}

    start("old", "x.cprof", "-d", "200ms").finish()
    assert threads() == {"old"}
    cache = (folder / "x.cprof.cache").read_bytes()
    with contextlib.closing(sqlite3.connect(folder / "x.cprof")) as old:
        old.execute("BEGIN").execute("SELECT * FROM v_run").fetchall()
        new = start("new", "x.cprof", "-d", "200ms").finish()
        assert old.execute("SELECT DISTINCT name FROM v_samples").fetchall() == [("old",)]
    (folder / "x.cprof.cache").write_bytes(cache)
    assert Stacks.parse(new.stdout).names == threads() == {"new"}


def replace_with_other(path):
    path.with_name("other").write_text("precious")
    path.with_name("other").rename(path)


@pytest.mark.parametrize("change, cause, kept_as, others", [
    (lambda path: path.rename(path.with_name("y.cprof")), "renamed", "out/y.cprof", set()),
    (lambda path: path.parent.rename(path.parent.with_name("moved")), "renamed", "moved/x.cprof",
     set()),
    (os.unlink, "deleted", "out/x.cprof", set()),
    (replace_with_other, "replaced", "out/x.1.cprof", {"x.cprof"})],
    ids=["renamed", "folder renamed", "deleted", "replaced"])
def test_a_recording_that_loses_its_name_is_kept_and_reported(
        cprof, start, folder, change, cause, kept_as, others):
    (folder / "out").mkdir()
    run = await_samples(cprof, start("job", "out/x.cprof"), "out/x.cprof")
    change(folder / "out/x.cprof")
    stacks = stop(run)
    [warning] = run.stderr.splitlines()[1:]
    assert cause in warning and warning.endswith(kept_as)
    path = folder / kept_as
    assert names_in(path.parent) == {path.name} | others
    assert all((path.parent / name).read_text() == "precious" for name in others)
    report = cprof.report(path, under=UNPRIVILEGED)
    assert report.stacks == stacks and stacks.names == {"job"} and report.json["run"]["finished"]


def test_a_run_whose_folder_is_gone_reports_and_spares_the_next_one_there(cprof, start, folder):
    (folder / "out").mkdir()
    first = await_samples(cprof, start("first", "out/x.cprof"), "out/x.cprof")
    shutil.rmtree(folder / "out")
    (folder / "out").mkdir()
    second = start("second", "out/x.cprof").expect(SAMPLING)
    assert stop(first).names == {"first"} and "only its report is left" in first.stderr
    assert (folder / "out/x.cprof-wal").exists()
    await_samples(cprof, second, "out/x.cprof")
    shutil.rmtree(folder / "out")
    assert stop(second).names == {"second"} and "only its report is left" in second.stderr


@pytest.mark.parametrize("name, options", [("x.cprof", ()), ("%t.cprof", ("--every", "700ms"))])
def test_a_disk_that_fills_up_gives_the_cause_and_a_report_of_what_was_kept(
        cprof, spawn, start, folder, name, options):
    (folder / "disk").mkdir()
    owner = spawn("unshare", "--mount", "sh", "-c",
                  "mount -t tmpfs -o size=4m none disk && echo ready && exec sleep 120")
    inside = ("nsenter", "--mount", "--wd", "--target", owner.expect("ready").pid)
    disk = folder.joinpath(f"/proc/{owner.pid}/cwd/disk")
    run = start("job", f"disk/{name}", *options, under=inside).expect(SAMPLING)
    [first] = disk.glob("*.cprof")
    await_samples(cprof, run, f"disk/{first.name}", under=inside)
    with open(disk / "other", "wb", 0) as other:
        def fill():
            with contextlib.suppress(OSError):
                while True:
                    other.write(bytes(4096))
            return run.status is not None

        wait_for(fill, "the run to end")
    message = run.finish(1).stderr.splitlines()[-1]
    assert ".cprof: No space left on device; free some space" in message
    files = [kept(cprof, f"disk/{path.name}", under=inside) for path in disk.glob("*.cprof")]
    assert Stacks.parse(run.stdout).total == sum(stacks.total for stacks in files) > 0


def test_a_recording_that_outgrows_its_room_says_so_itself(cprof, start, folder):
    run = start("job", "x.cprof", "-F", 9999, under=("prlimit", f"--fsize={256 * 1024}")).finish(1)
    assert "File too large; raise the limit with ulimit -f" in run.stderr
    assert Stacks.parse(run.stdout) == kept(cprof, "x.cprof") != []
    with contextlib.closing(sqlite3.connect(folder / "x.cprof")) as database:
        [(finished, why)] = database.execute("SELECT finished, cut_short FROM v_run")
    assert not finished and "File too large" in why
