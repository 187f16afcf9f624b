"""Samples are unbiased, come in a shuffled order, and are all accounted for."""

import signal
import time
from collections import Counter

import pytest

from harness import CPUS, sampling_error

# A CPU's first samples, and time that a hypervisor takes, are not counted alike by both clocks.
CLOCK_SLACK = 0.04


def test_periodic_work_gets_its_share_at_its_own_frequency(cprof, spawn, build):
    jobs = [spawn(build("cycle.c"), cpu).expect("ready") for cpu in CPUS[:2]]
    # With 1,800 samples, four points are more than four standard deviations.
    stacks = cprof.record("-F", 100, "-d", 9, "-p", ",".join(str(job.pid) for job in jobs)).stacks
    assert stacks.share("short_phase") == pytest.approx(0.20, abs=0.04)
    assert stacks.share("long_phase") == pytest.approx(0.80, abs=0.04)


def first_cpu_by_round(cprof, spinner, *options, dealt=True):
    """Which of two busy CPUs was sampled first, in each round that has one sample of each."""
    pids = ",".join(str(spinner("--cpu", cpu).pid) for cpu in CPUS[:2])
    rows = cprof.record("-p", pids, *options).sql(
        "SELECT round, cpu, min(time_ns) FROM v_samples WHERE dealt = ? GROUP BY round"
        " HAVING count(*) = 2 AND count(DISTINCT cpu) = 2", dealt)
    return {number: cpu for number, cpu, _ in rows}


def test_each_cpu_is_first_equally_often_whatever_the_round_before(cprof, spinner):
    first = first_cpu_by_round(cprof, spinner, "-d", 4)
    pairs = Counter((cpu, first[n + 1]) for n, cpu in first.items() if n + 1 in first)
    for before in CPUS[:2]:
        one, other = (pairs[before, cpu] for cpu in CPUS[:2])
        assert one + other >= 60
        assert abs(one - other) <= sampling_error(one + other)


def test_the_fixed_order_always_puts_the_same_cpu_first(cprof, spinner):
    first = first_cpu_by_round(cprof, spinner, "-d", 1.5, "--order", "fixed", dealt=False)
    assert len(first) >= 50
    assert max(Counter(first.values()).values()) >= 0.9 * len(first)


@pytest.mark.parametrize("hz, burst_ms, run_ms", [
    (99, 0, 2000), (99, 100, 3000), (4999, 0, 1500), (4999, 100, 2000)])
def test_samples_agree_with_cpu_time(cprof, build, hz, burst_ms, run_ms):
    profile = cprof.record(
        "-F", hz, "--", build("spinner.c"), "--ms", run_ms, "--burst-ms", burst_ms)
    cpu_ns = profile.process.value("cpu_ns")
    expected = cpu_ns / 1e9 * hz
    [thread] = profile.json["threads"]
    assert abs(thread["samples"] - expected) <= sampling_error(expected) + CLOCK_SLACK * expected
    assert thread["running_ns"] == pytest.approx(cpu_ns, rel=0.1)


def test_most_rounds_coast_at_a_high_rate(cprof, spinner):
    samples = cprof.record("-F", 4999, "-d", 1, "-p", spinner().pid).json["samples"]
    assert samples["dealt"] < samples["kept"] / 2


def test_every_sample_is_kept_or_counted_after_the_profiler_was_stopped(cprof, spawn, build):
    hz, stopped_s = 999, 2
    job = spawn(build("recursion.c"), 4, 100_000).expect("ready")
    profile = cprof.start("-F", hz, "-p", job.pid)
    profile.process.signal(signal.SIGSTOP)
    time.sleep(stopped_s)
    profile.process.signal(signal.SIGCONT)
    profile.process.signal(signal.SIGINT)
    samples = profile.finish().json["samples"]
    assert samples["taken"] == samples["kept"] + samples["lost"] > hz * stopped_s / 2
    assert samples["lost"] == sum(samples["lost_by_reason"].values())
    assert profile.sql("SELECT count(*), sum(whole) FROM v_samples") == [
        (samples["kept"], samples["complete"])]
