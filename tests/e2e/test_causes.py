"""Each planted fault is found where it is, with its cause. The scorecard does this many times."""

import itertools

import pytest

from faults import FAULTS, RUNTIMES, names_the_fault, planted

RULES = {"slow core": "slow-core", "spinner": "stranger-on-core", "quota": "cpu-quota",
         "interrupts": "interrupt-on-core"}
# The part that a fault adds to a step of this job, and by how much.
PLANTED_NS = {"extra work": ("running_ns", 2e6), "rare extra work": ("running_ns", 32e6),
              "slow core": ("running_ns", 2e6), "sleep": ("blocked_ns", 2e6)}
JOB = ("--steps", 300, "--work-us", 4000)


def rule_for(profile, straggler):
    """Suggestions begin with one for each straggler, in their order."""
    return profile.json["suggestions"][profile.json["stragglers"].index(straggler)]["rule"]


@pytest.mark.parametrize("fault, runtime", zip(FAULTS, itertools.cycle(RUNTIMES)))
def test_a_planted_fault_is_named_with_parts_that_add_up(cprof, build, fault, runtime):
    with planted(build, runtime, fault, 1, *JOB) as command:
        profile = cprof.record("--", *command)
    assert names_the_fault(profile, fault, 1), profile.text
    assert profile.json["steps"]["source"] == RUNTIMES[runtime].source
    found = profile.stragglers[0]
    assert sum(found["parts"].values()) == found["late_ns"]
    if fault in PLANTED_NS:
        part, planted_ns = PLANTED_NS[fault]
        assert 0.5 < found["parts"][part] / planted_ns < 3
    assert rule_for(profile, found) == RULES.get(fault, "barrier-wait")
    assert (found["pattern"] == "rare") == (fault == "rare extra work")
    if fault in ("quota", "spinner", "interrupts"):
        assert found["functions"] == []
    if fault == "interrupts":
        assert found["culprit"] == "local timer"
    if fault == "sleep":
        assert "nap" in found["stack"] and found["stack"][-1].endswith("_[k]")


def test_two_workers_on_one_cpu_are_preempted_by_each_other(cprof, build):
    profile = cprof.record("--", "taskset", "-c", 1, build("team.c"), *JOB)
    [found] = profile.stragglers
    assert (found["kind"], found["cpu"], found["cause"]) == ("cpu", 1, "preempted")
    assert (found["culprit"], found["culprit_role"]) == ("team", "target")
    assert rule_for(profile, found) == "shared-cpu"


def test_slow_steps_of_changing_workers_name_the_code_but_no_worker(cprof, build):
    profile = cprof.record("--", build("team.c"), *JOB, "--pin", "--extra-percent", 3000,
                           "--every", 20, "--rotate")
    slow = profile.json["slow_steps"]
    [found] = profile.stragglers
    assert (found["pattern"], found["functions"][0]) == ("rotating", "extra_work")
    assert profile.json["steps"]["pattern"] == "rare" or profile.json["stragglers"]  # or steal's
    assert (slow["cause"], slow["functions"][0]) == ("more-work", "extra_work")
    assert len({step["tid"] for step in slow["slowest"]}) == 2
    assert cprof.report(profile.recording, "--steps", "slow").stacks.share("extra_work") > 0.5
