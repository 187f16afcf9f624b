"""With OpenMP inside MPI, a report says whether the loss is among ranks or among threads."""

import pytest

from mpi import launched

AS_HOST = ("unshare", "--uts", "sh", "-c", 'hostname "node$PMIX_RANK" && exec "$@"', "-")


@pytest.fixture
def report_on(cprof, build, spawn):
    def run(way, fault, joined):
        job = ("env", "OMP_WAIT_POLICY=passive",
               build("ranks.c", "-fopenmp", compiler="mpicc.openmpi"), way, 150, fault)
        if not joined:
            return cprof.record("--", *launched("openmpi", *job))
        spawn(*launched("openmpi", *AS_HOST, cprof.program, "-o", "%h.cprof", "--", *job)).finish()
        return cprof.report("node0.cprof", "node1.cprof")

    return run


@pytest.mark.parametrize("joined", [False, True], ids=["one host", "joined"])
@pytest.mark.parametrize("way", ["waitall", "allreduce"])
@pytest.mark.parametrize("fault, among", [("refine", "ranks"), ("thread", "threads")])
def test_the_loss_is_put_among_ranks_or_among_one_ranks_threads(report_on, joined, way, fault,
                                                                among):
    profile = report_on(way, fault, joined)
    found, *others = [found for found in profile.json["findings"] if found["cause"] == "blocked"]
    assert not others, profile.text
    [straggler] = [entry for entry in profile.stragglers if entry["text"] == found["text"]]
    assert (found["rank"], straggler["among"]) == (1, among), profile.text
    assert (straggler["tid"] == straggler["pid"]) == (among == "ranks")
    assert found["functions"][0] == "refine" and 0.25 < found["saving"] < 0.6
    assert "serial" not in [found["kind"] for found in profile.json["findings"]]
