"""cprof_gauge(), from the call to the report."""

import os
import shutil

import pytest

from harness import BUILT, PYTHON, ROOT, WORKLOADS

STEPS, FULL, MAX_GAUGES = 80, 5_000_000_000, 256


@pytest.fixture
def record(cprof, build):
    return lambda how, mode: cprof.record("--", build("gauges.c"), STEPS, how, mode)


def input_advice(profile):
    return [each["text"] for each in profile.json["suggestions"] if each["rule"] == "input-bound"]


@pytest.mark.parametrize("how, source", [
    ("markers", "markers"), ("barrier", "pthread"), ("alone", "window")])
def test_a_gauge_that_starves_steps_names_its_worker(record, how, source):
    profile = record(how, "starved")
    steps, [gauge] = profile.json["steps"], profile.json["gauges"]
    worker = profile.process.value("worker 1")
    assert steps["source"] == source
    assert (gauge["name"], gauge["label"]) == ("prefetched_bytes", "train")
    assert (gauge["readings"], gauge["min"], gauge["max"]) == (2 * STEPS, 0, FULL)
    assert gauge["mean"] == pytest.approx(0.9 * FULL)
    assert (gauge["starves"], gauge["worker"]["tid"]) == (True, worker)
    [advice] = input_advice(profile)
    assert "prefetched_bytes" in advice and str(worker) in advice
    assert "GAUGE" in profile.text
    empty = {step for step, in profile.sql("SELECT step FROM v_gauges WHERE value = 0")}
    bins = zip(steps["series"], gauge["series"], strict=True)
    assert empty == {at["first"] for at, values in bins if values["dry_steps"]}


def test_a_gauge_that_is_merely_empty_is_no_finding(cprof, record):
    profile = record("markers", "fed")
    [gauge] = profile.json["gauges"]
    assert gauge["dry"] == pytest.approx(0.2, abs=0.02)
    assert (gauge["starves"], gauge["lost_ns"], input_advice(profile)) == (False, 0, [])
    assert profile.sql("SELECT step FROM v_gauges WHERE value = 0 AND step > 10 LIMIT 2") == [
        (14,), (19,)]
    [early] = cprof.report(profile.recording, "--steps", "10-13").json["gauges"]
    assert (early["readings"], early["min"]) == (8, FULL)


def test_gauges_beyond_the_limit_are_counted(cprof, record):
    profile = record("markers", "many")
    gauges = profile.json["gauges"]
    assert (len(gauges), profile.json["readings_skipped"]) == (MAX_GAUGES, 302 - MAX_GAUGES)
    assert (gauges[0]["name"], gauges[0]["label"], gauges[0]["min"]) == ("", "", -2**63)
    assert gauges[-1]["max"] == 2**63 - 1
    assert "too many gauges" in " ".join(profile.text.split())
    cprof.report(profile.recording)
    cached = cprof.report(profile.recording).json
    assert (cached["cached"], cached["gauges"]) == (True, gauges)


def test_a_job_without_gauges_has_an_empty_list(cprof):
    assert cprof.record("--", "true").json["gauges"] == []


@pytest.mark.parametrize("example", ["loader.c", "loader.py"])
def test_the_loader_examples_show_their_gauge_and_fragments(cprof, build, folder, example):
    shutil.copy(BUILT.parent / "libcprof.so", folder)
    path = ROOT / "examples" / example
    job = [PYTHON, path] if path.suffix == ".py" else [build(os.path.relpath(path, WORKLOADS))]
    profile = cprof.record("--", "env", f"LD_LIBRARY_PATH={folder}", *job)
    assert [(gauge["name"], gauge["label"], gauge["starves"])
            for gauge in profile.json["gauges"]] == [("iter_prefetched_bytes", "train", True)]
    assert set(profile.sql("SELECT name, stage, microbatch FROM v_fragments")) == {
        (name, 0, microbatch) for name in ("fwd", "bwd") for microbatch in (0, 1)}
