"""The main loop of an MPI job is found with no option, however its ranks wait."""

import json
import re

import pytest

import lammps
from mpi import LAUNCHERS, launched

STEPS = 150
# The first few are lost while the probes go in.
NEARLY_ALL = range(STEPS - 15, STEPS + 1)

both_mpis = pytest.mark.parametrize("mpi", LAUNCHERS)


@pytest.fixture
def job(build):
    def command(way, *fault, mpi="openmpi", ranks=2, steps=STEPS):
        return launched(mpi, build("ranks.c", compiler=f"mpicc.{mpi}"), way, steps, *fault,
                        ranks=ranks)

    return command


def assert_rank_is_late(profile, rank, cause="more-work"):
    first = profile.json["findings"][0]
    assert (first["kind"], first["rank"], first["cause"]) == ("straggler", rank, cause), \
        profile.text
    assert first["functions"][0] == "refine"
    assert f"rank {rank} " in first["text"].lower()
    assert not [found for found in profile.json["findings"] if found["kind"] == "input"]
    return first


@both_mpis
@pytest.mark.parametrize("way", ["waitall", "replace", "neighbours", "fence", "iallreduce"])
def test_each_iteration_is_a_step_and_the_rank_with_twice_the_work_is_named(cprof, job, mpi, way):
    profile = cprof.record("--", *job(way, mpi=mpi))
    steps = profile.json["steps"]
    assert (steps["source"], steps["iterations"], steps["workers"]) == ("mpi", True, 2)
    assert steps["count"] in NEARLY_ALL
    assert 0.3 < assert_rank_is_late(profile, 1)["saving"] < 0.6
    assert profile.json["efficiency"]["workers"] == 2


@both_mpis
def test_waiting_in_a_test_loop_is_found_from_samples(cprof, job, mpi):
    profile = cprof.record("-F", 499, "--", *job("test", mpi=mpi))
    assert assert_rank_is_late(profile, 1)["evidence"] != "steps"


@both_mpis
def test_the_collectives_of_mpi_io_are_waits(cprof, job, mpi):
    profile = cprof.record("--step", "auto:iteration", "--", *job("file", mpi=mpi))
    assert profile.json["steps"]["count"] in NEARLY_ALL
    assert_rank_is_late(profile, 1)


def test_a_large_count_collective_is_a_barrier(cprof, job):
    profile = cprof.record("--", *job("large-count", mpi="mpich"))
    assert profile.json["steps"]["count"] in NEARLY_ALL
    assert_rank_is_late(profile, 1)


@pytest.mark.parametrize("way", ["rows", "waitall"])
def test_of_four_ranks_the_one_that_is_late_is_named_and_not_its_neighbours(cprof, job, way):
    profile = cprof.record("--", *job(way, ranks=4))
    assert (profile.json["steps"]["iterations"], profile.json["steps"]["workers"]) == (True, 4)
    assert {found["rank"] for found in profile.stragglers if found["cause"] == "blocked"} == {3}


def test_a_checkpoint_is_one_slow_step_with_its_code(cprof, job):
    profile = cprof.record("-F", 299, "--", *job("waitall", "checkpoint"))
    report = profile.json
    assert report["steps"]["count"] in NEARLY_ALL
    first = report["findings"][0]
    assert (first["rank"], first["functions"][0]) == (1, "checkpoint"), profile.text
    assert [step["rank"] for step in report["slow_steps"]["slowest"][:4]] == [1] * 4
    assert len({step["step"] % 25 for step in report["slow_steps"]["slowest"][:4]}) <= 2


def test_substeps_that_share_one_exchange_are_one_iteration(cprof, job):
    steps = cprof.record("--", *job("substeps", steps=60)).json["steps"]
    assert 50 <= steps["count"] <= 60


def test_phases_that_loop_differently_are_kept_apart(cprof, job):
    report = cprof.record("--", *job("phases")).json
    steps = {site["name"]: site["steps"] for site in report["sites"]}
    assert 60 <= steps["by_waitall"] <= 75 and 60 <= steps["by_replace"] <= 75
    assert report["steps"]["count"] == steps["by_waitall"] + steps["by_replace"]


def test_a_healthy_job_names_no_rank(cprof, job):
    profile = cprof.record("--", *job("waitall", "none"))
    assert not [found for found in profile.stragglers if found["cause"].startswith("more-work")]


@pytest.mark.parametrize("way, options, iterations", [
    ("allreduce", (), False),
    ("allreduce", ("--step", "auto:iteration"), True),
    ("substeps", ("--step", "auto:barriers"), False),
    ("substeps", ("--wait", "MPI_Allreduce"), False),
])
def test_the_options_choose_between_barriers_and_iterations(cprof, job, way, options, iterations):
    steps = cprof.record(*options, "--", *job(way, steps=60)).json["steps"]
    assert steps["iterations"] == iterations
    assert 50 <= steps["count"] <= 60


def test_a_job_with_no_loop_is_told_so(cprof, build):
    report = cprof.record("--step", "auto:iteration", "--", build("team.c"), "--steps", 60).json
    assert report["steps"]["source"] == "pthread" and "No loop" in report["caveat"]
    assert "auto:iteration" in cprof.refusal("--step", "auto:iterations", "--", "true", status=2)


def test_diff_does_not_compare_iterations_with_barriers(cprof, job):
    runs = [cprof.record("--step", option, "--", *job("substeps", steps=30)).recording
            for option in ("auto:barriers", "auto:iteration")]
    diff = json.loads(cprof.run("diff", "--format", "json", *runs).stdout)
    assert diff["per"] != "step"
    assert "steps-differ" in [caveat["kind"] for caveat in diff["caveats"]]


def test_ranks_are_in_the_tables_and_a_launcher_is_no_worker(cprof, job):
    profile = cprof.record("--", *job("waitall"))
    workers = [thread for thread in profile.json["threads"] if thread["useful"] is not None]
    assert sorted(thread["rank"] for thread in workers) == [0, 1]
    assert {thread["rank"] for thread in profile.json["threads"]
            if thread["name"].startswith("mpirun")} == {None}
    late = next(thread["tid"] for thread in workers if thread["rank"] == 1)
    assert re.search(rf"RANK +TID .*\n +1 +{late} ", profile.text)


def test_lammps_has_a_step_for_each_of_its_own_and_balance_mends_it(cprof):
    steps = 1000
    uneven, mended = (cprof.record("--", *lammps.uneven_box(steps, mended))
                      for mended in (False, True))
    assert uneven.json["steps"]["iterations"]
    # A pause in the probes falls in the loop, and not in the start-up before it.
    paused_ns = (1 - uneven.json["steps"]["seen"]) * uneven.json["run"]["duration_ns"]
    probed = 1 - paused_ns / lammps.loop_ns(uneven.process.stdout)
    assert (probed - 0.1) * steps < uneven.json["steps"]["count"] <= steps
    first = uneven.json["findings"][0]
    assert (first["rank"], first["functions"][0]) == (0, "LAMMPS_NS::PairLJCut::compute")
    assert uneven.json["efficiency"]["load_balance"] < 0.8
    own = lammps.load_balance(mended.process.stdout)
    assert mended.json["efficiency"]["load_balance"] == pytest.approx(own, abs=0.08)
