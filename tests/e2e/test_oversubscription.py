"""More busy threads than CPUs or than the quota, with the setting to change."""

import pytest

from faults import cpu_quota
from harness import CPUS

JOB = ("--steps", 60, "--work-us", 4000)


def crowd_of(profile):
    first = profile.json["findings"][0]
    assert first["kind"] == "oversubscribed", profile.text
    assert "serial" not in [found["kind"] for found in profile.json["findings"]], profile.text
    return first


@pytest.mark.parametrize("flags", [(), ("-fopenmp",)])
def test_lifting_a_quota_of_half_a_cpu_saves_two_threads_three_quarters(cprof, build, flags):
    with cpu_quota(quota_us=25000, period_us=50000) as prefix:
        profile = cprof.record("--", *prefix, build("team.c", *flags), "--pin", *JOB)
    found = crowd_of(profile)
    assert found["saving"] == pytest.approx(0.75, abs=0.1)
    assert "0.5 CPUs" in found["text"] and "cprof-test-" in found["action"]


def test_a_blas_pool_inside_an_openmp_loop_is_named_with_its_setting(cprof, build):
    two_cpus = ("taskset", "-c", f"{CPUS[0]},{CPUS[1]}")
    job = build("nested_blas.c", "-fopenmp", "-lopenblas")
    found = crowd_of(cprof.record("-F", 499, "--", *two_cpus, job, 250))
    assert "of OpenBLAS" in found["text"] and "of OpenMP" in found["text"]
    assert "OPENBLAS_NUM_THREADS=1" in found["action"]
    assert found["saving"] > 0.4


def test_threads_bound_to_one_cpu_are_told_to_spread_out(cprof, build):
    profile = cprof.record("--", "taskset", "-c", CPUS[1], build("shapes.c"), "pool",
                           "--rounds", 60)
    found = crowd_of(profile)
    assert found["cpu"] == CPUS[1] and "serve_pool" in found["text"]
    assert found["saving"] == pytest.approx(0.5, abs=0.12)


def test_threads_that_only_take_turns_on_all_cpus_lose_nothing(cprof, build):
    profile = cprof.record("--", build("shapes.c"), "pool", "--workers", 4 * len(CPUS),
                           "--rounds", 10, "--unit", 4000000)
    assert "oversubscribed" not in [found["kind"] for found in profile.json["findings"]]
