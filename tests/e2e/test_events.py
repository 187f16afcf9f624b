"""-e samples on an event. Every output names it, and nothing is concluded about time."""

import gzip
import json

import pytest


@pytest.fixture
def faults(cprof, build):
    return cprof.record("-e", "page-faults", "--", build("toucher.c"))


def test_samples_fall_where_the_page_faults_are_and_count_them(faults):
    report = faults.json
    assert faults.stacks.share("touch") > 0.95 and faults.stacks.whole_share > 0.95
    counted = faults.stacks.through("touch").total * report["run"]["event_period"]
    assert counted == pytest.approx(faults.process.value("pages"), rel=0.05)
    assert report["run"]["event"] == "page-faults"
    assert "page-faults" in report["verdict"] and "touch" in report["verdict"]
    assert (report["findings"], report["efficiency"]["workers"]) == ([], 0)


@pytest.mark.parametrize("name", ["a.txt", "a.svg", "a.html", "a.speedscope.json", "a.pb.gz",
                                  "a.trace.json"])
def test_every_output_names_the_unit(cprof, faults, folder, name):
    assert "page-faults" in cprof.run("report", "-f", "-o", name, faults.recording).stderr
    content = (folder / name).read_bytes()
    content = gzip.decompress(content) if name.endswith("gz") else content
    assert b"page-faults" in content
    assert name.endswith("html") or not (b"nanoseconds" in content or b" Hz" in content)


def test_a_hardware_event_is_sampled_or_its_lack_is_told_once(cprof, build):
    has_counters = "ok       the CPUs count" in cprof.run("check").stdout
    profile = cprof.record("-e", "cycles", "--", build("toucher.c"))
    assert profile.process.stderr.count("cannot count cycles") == (not has_counters)
    assert profile.json["run"]["event"] == ("cycles" if has_counters else None)
    assert profile.stacks.share("compute") > 0.5


def test_what_needs_time_is_refused(cprof, faults):
    assert "page-faults" in cprof.refusal("-e", "faults", "--", "true", status=2)
    assert "--wall" in cprof.refusal("-e", "page-faults", "--wall", "--", "true", status=2)
    assert "-e" in cprof.refusal("diff", faults.recording, faults.recording, status=2)
    assert json.loads(cprof.run("report", "--format", "json", faults.recording).stdout)["caveat"]
