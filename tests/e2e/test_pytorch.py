"""Real PyTorch jobs, with no change to them."""

from harness import PYTHON, WORKLOADS


def test_the_slow_rank_of_a_ddp_job_is_found_with_its_python_function(cprof):
    profile = cprof.record("--", PYTHON, WORKLOADS / "ddp.py", 100)
    found = profile.stragglers[0]
    assert (found["pid"], found["cause"]) == (profile.process.value("rank 1"), "more-work")
    assert found["functions"][0].startswith("augment") and found["site"] == "train"
    assert profile.json["steps"]["count"] > 90


def test_a_data_loader_is_input_bound_only_while_its_dataset_is_slow(cprof):
    slow, fast = (cprof.record("--", PYTHON, WORKLOADS / "loader.py", seconds).json
                  for seconds in (0.05, 0))
    [starved] = [entry for entry in slow["inputs"] if entry["starved"]]
    trainer = min(thread["pid"] for thread in slow["threads"])
    assert starved["tid"] == trainer and starved["feeder_pid"] not in (0, trainer)
    assert "input-bound" in [suggestion["rule"] for suggestion in slow["suggestions"]]
    assert "input-bound" not in [suggestion["rule"] for suggestion in fast["suggestions"]]
