"""A real two-stage pipeline, in the report and under `schedule`."""

import json
import re

import pytest

GPIPE = "f0 f1 f2 b0 b1 b2"
STEPS = 8


@pytest.fixture
def record(cprof, build):
    return lambda *flags: cprof.record(
        "--", build("pipeline.c", *flags), STEPS, 500_000, GPIPE, GPIPE, "watched")


def schedule(cprof, profile, *args, status=0):
    process = cprof.run("schedule", profile.recording, "--format", "json", *args, status=status)
    return json.loads(process.stdout)


@pytest.mark.parametrize("flags", [(), ("-DNO_STEP",)])
def test_the_report_has_stages_fragments_and_the_critical_path(record, flags):
    profile = record(*flags)
    pipeline = profile.json["pipeline"]
    assert (pipeline["steps"], pipeline["left_out"], pipeline["peak_in_flight"]) == (STEPS, 0, 3)
    assert [stage["stage"] for stage in pipeline["stages"] if 0 < stage["idle"] < 1] == [0, 1]
    assert {(kind["name"], kind["stage"], kind["count"]) for kind in pipeline["fragments"]} == {
        (name, stage, 3) for name in ("fwd", "bwd") for stage in (0, 1)}
    path = pipeline["critical_path"]
    assert (path[0], path[-1], len(path)) == ("fwd:0:0", "bwd:0:2", 8)
    assert len(pipeline["timeline"]) == 12
    assert "Critical path: fwd:0:0 > " in profile.text


def test_policies_are_predicted_and_drawn(cprof, record):
    profile = record()
    serial, alternating = (schedule(cprof, profile, "--policy", p) for p in ("serial", "1f1b"))
    assert serial["observed"]["peak_in_flight"] == 3
    assert [run["predicted"]["peak_in_flight"] for run in (serial, alternating)] == [1, 2]
    assert serial["predicted"]["bubble"] >= 0.5
    assert serial["predicted"]["step_ns"] > alternating["predicted"]["step_ns"]
    text = cprof.run("schedule", profile.recording, "--policy", "serial").stdout
    assert len(re.findall(r"^  stage [01] +\|[-=.fb012]+\|$", text, re.M)) == 4
    assert max(map(len, text.splitlines())) <= 100


def test_check_lists_the_steps_that_broke_a_rule_and_exits_with_1(cprof, record, folder):
    profile, rules = record(), folder / "rules"
    assert schedule(cprof, profile, "--check", "--policy", "gpipe")["violations"] == []
    rules.write_text("fwd:0:0 -> fwd:0:2\nbwd:1:0 -> fwd:1:2\n")
    violations = schedule(cprof, profile, "--check", "--rules", rules, status=1)["violations"]
    assert [(v["step"], v["line"]) for v in violations] == [(step, 2) for step in range(STEPS)]
    text = cprof.run("schedule", profile.recording, "--check", "--rules", rules, status=1).stdout
    assert text.count("fwd:1:2 ran before bwd:1:0") == STEPS


def test_what_cannot_be_scheduled_is_refused_with_the_reason(cprof, record, folder):
    recording, rules = record().recording, folder / "rules"
    rules.write_text("# backwards\nbwd:0:0 -> fwd:0:0\n")
    for args, status, reason in [
        (("--rules", rules), 2, f"{rules}:2: bwd:0:0 -> fwd:0:0 conflicts with a dependency"),
        (("--rules", "/dev/zero"), 2, "over 1 MiB"),
        (("--rules", folder), 1, "cannot read"),
        (("--policy", "zigzag"), 2, "choose gpipe, 1f1b or serial"),
        (("--check",), 2, "nothing to check"),
        (("--format", "folded"), 2, "choose text or json"),
        ((recording,), 1, "share no clock"),
    ]:
        assert reason in cprof.refusal("schedule", recording, *args, status=status)
    plain = cprof.record("--", "true")
    assert plain.json["pipeline"]["steps"] == 0
    assert "has no fragments" in cprof.refusal("schedule", plain.recording, status=1)
