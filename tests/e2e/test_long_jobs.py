"""The cache, periods, and recordings from many hosts."""

import json
import sqlite3

import pytest

from faults import OPEN_MPI
from harness import NOBODY, SUDO_BY_NOBODY, Stacks, sampling_error


def short_job(build, late):
    return ("--", build("team.c"), "--pin", "--steps", 100, "--extra-percent", 100,
            "--late-worker", late)


def test_the_first_report_fills_the_cache_unless_the_run_was_eager(cprof, build):
    lazy = cprof.record(*short_job(build, 1)).recording
    assert not lazy.with_suffix(".cprof.cache").exists()
    first, second = cprof.report(lazy), cprof.report(lazy)
    assert (first.json["cached"], second.json["cached"]) == (False, True)
    assert first.text == second.text
    assert not cprof.report(lazy, "--no-cache").json["cached"]

    eager = cprof.record("--eager", *short_job(build, 1), under=SUDO_BY_NOBODY).recording
    assert eager.with_suffix(".cprof.cache").stat().st_uid == NOBODY
    assert cprof.report(eager).json["cached"]


def test_recording_over_a_name_never_serves_the_old_diagnosis(cprof, build):
    for late, options in ((0, ("--eager",)), (1, ())):
        run = cprof.run("-o", "same.cprof", *options, *short_job(build, late))
        assert cprof.report("same.cprof").stragglers[0]["tid"] == run.value(
            f"worker {late}")


def test_periods_follow_each_other_without_a_gap_and_only_the_last_are_kept(cprof, team, folder):
    job = team("--extra-percent", 100)
    cprof.run("-p", job.pid, "-F", 499, "--wall", "-d", 3.5, "--every", 1, "--keep", 3,
              "-o", "%t.cprof", "-o", "%t.folded", "-o", "latest.json")
    recordings = sorted(folder.glob("*Z.cprof"))
    assert len(recordings) == len(list(folder.glob("*Z.folded"))) == 3
    assert json.loads((folder / "latest.json").read_text())["run"]["finished"]
    spans = [sqlite3.connect(path).execute("SELECT start_ns, end_ns FROM v_run").fetchone()
             for path in recordings]
    assert [end for _, end in spans[:-1]] == [start for start, _ in spans[1:]]
    for path in recordings[:-1]:
        profile = cprof.report(path)
        late = profile.json["threads"][0]
        expected = late["running_ns"] * 499 / 1e9
        assert late["samples"] == pytest.approx(expected, abs=sampling_error(expected))
        assert profile.stragglers[0]["tid"] == job.value("worker 1")
        # The main thread has slept since before the first period.
        assert Stacks.parse(path.with_suffix(".folded").read_text()).through("main").total > 400


def shift_by_a_minute(recording):
    with sqlite3.connect(recording) as database:
        for table, columns in {
            "run": "start_ns origin_ns end_ns started_unix_ns", "samples": "time_ns",
            "steps": "start_ns end_ns", "threads": "start_ns end_ns",
        }.items():
            changes = ", ".join(f"{name} = {name} + 60000000000" for name in columns.split())
            database.execute(f"UPDATE {table} SET {changes}")


def test_one_recorder_for_each_rank_names_the_slowed_host_whatever_its_clock(
        cprof, build, spawn, folder):
    as_host = ("unshare", "--uts", "sh", "-c", 'hostname "node$PMIX_RANK" && exec "$@"', "-")
    spawn(*OPEN_MPI, *as_host, cprof.program, "-o", "%h.cprof", "--",
          build("team.c", "-DUSE_MPI", compiler="mpicc.openmpi"),
          "--pin", "--steps", 300, "--extra-percent", 100).finish()
    for _ in range(2):
        profile = cprof.report("node0.cprof", "node1.cprof")
        report, found = profile.json, profile.stragglers[0]
        assert (found["kind"], found["host"], found["cause"]) == ("host", "node1", "more-work")
        assert found["functions"][0] == "extra_work" and report["steps"]["count"] > 280
        shift_by_a_minute(folder / "node1.cprof")
    assert "twice" in cprof.refusal("report", "node0.cprof", "node0.cprof", status=1)


def test_a_run_of_whole_periods_does_not_end_in_an_empty_one(cprof, spinner, folder):
    cprof.run("-p", spinner().pid, "-d", 2, "--every", 1, "-o", "%t.txt", "-o", "latest.json")
    assert len(list(folder.glob("*Z.txt"))) == 2
    assert json.loads((folder / "latest.json").read_text())["samples"]["kept"] > 30
