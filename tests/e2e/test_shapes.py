"""Jobs that call no barrier on our list, or are held back by something other than a late worker."""

import pytest

import shapes

# A late worker, a slow stage or a serial section makes a round of four units take seven.
PLANTED_SAVING = 3 / 7
# Half a second or so of samples, at a rate that still gives some hundreds.
RATE = ("-F", 499)
SHORT = {"make": ("UNIT=35000000",)}
SHORT_LOCK = ("--rounds", 4)


def record(cprof, build, name, *options, faults=None):
    options = options or SHORT.get(name, ("--rounds", 20, "--unit", 5000000))
    return cprof.record(*RATE, "--", *shapes.command(build, name, faults), *options)


def own_findings(profile):
    """Without those about other programs on this machine, which no test here plants."""
    return [found for found in profile.json["findings"]
            if found["cause"] not in ("preempted", "steal")]


@pytest.mark.parametrize("name", ["pool", "polled", "spin-barrier", "rotating", "std-barrier",
                                  "std-async", "tbb", "omp-tasks", "go", "python", "make", "stages",
                                  "serial", "omp-serial"])
def test_the_code_that_others_wait_for_is_named_though_other_code_is_hotter(cprof, build, name):
    [fault] = shapes.JOBS[name].faults
    profile = record(cprof, build, name)
    found = shapes.finding_for(own_findings(profile)[:1], fault)
    assert found, profile.text
    assert found["saving"] == pytest.approx(PLANTED_SAVING, abs=0.2), profile.text
    assert found["action"]


@pytest.mark.parametrize("name", ["mutex", "rwlock", "spin-lock", "omp-critical", "rand", "mmap"])
def test_a_contended_lock_is_named_with_the_code_that_holds_it(cprof, build, name):
    [fault] = shapes.JOBS[name].faults
    profile = record(cprof, build, name, *SHORT_LOCK)
    assert shapes.finding_for(own_findings(profile), fault), profile.text
    assert profile.json["efficiency"]["lost"]["lock"] > 0.05


def test_a_late_worker_and_a_serial_section_are_both_reported(cprof, build):
    profile = record(cprof, build, "late+serial")
    for fault in shapes.JOBS["late+serial"].faults:
        assert shapes.finding_for(own_findings(profile), fault), profile.text


@pytest.mark.parametrize("name", ["spin-barrier", "stages", "mutex"])
def test_the_same_job_without_its_fault_has_no_code_blamed(cprof, build, name):
    profile = record(cprof, build, name, *(SHORT_LOCK if name == "mutex" else ()), faults=())
    assert [found for found in own_findings(profile) if found["functions"]] == [], profile.text
