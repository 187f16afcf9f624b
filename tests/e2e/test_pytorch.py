"""Real PyTorch jobs, with no change to them."""

from harness import PYTHON, WORKLOADS


def test_the_slow_rank_of_a_ddp_job_is_found_with_its_python_function(cprof):
    profile = cprof.record("--", PYTHON, WORKLOADS / "ddp.py", 100)
    found = profile.json["stragglers"][0]
    assert (found["pid"], found["cause"]) == (profile.process.value("rank 1"), "more-work")
    assert found["functions"][0] == "augment"
    assert profile.json["steps"]["count"] > 90
