"""Every output shows the same findings and caveats."""

import gzip
import json
import re
import signal
from xml.etree import ElementTree

import pytest

from browser import Page, chromium
from harness import CPUS, Process
from test_serve import Server

FIELDS = {"kind", "cause", "evidence", "host", "cpu", "tid", "rank", "name", "functions", "saving",
          "shared_saving", "text", "action"}
# Every report here has a filter, which makes a second caveat.
FILTER = ("--steps", "5-95")


def words(text):
    return " ".join(text.replace("`", "").split())


def assert_shows(shown, entries, *keys):
    for entry in entries:
        for key in keys:
            assert words(entry[key]) in words(shown)


@pytest.fixture(scope="module")
def failed(program, build, session_folder):
    """A job with a late worker and a serial section, whose script then fails."""
    path = session_folder / "failed.cprof"
    Process(program, "-F", 499, "-o", path, "--", "sh", "-c", '"$@"; exit 3', "sh",
            build("team.c", "-fopenmp"), "--pin", "--steps", 100, "--delay-ms", 300,
            "--extra-percent", 100, "--serial-percent", 100).finish(3)
    return path


@pytest.fixture
def report(cprof, failed):
    return cprof.report(failed, *FILTER).json


def test_the_findings_are_ranked_and_the_first_is_the_verdict(report):
    findings = report["findings"]
    assert all(set(finding) == FIELDS for finding in findings)
    assert [f["saving"] for f in findings] == sorted((f["saving"] for f in findings), reverse=True)
    assert report["verdict"] == findings[0]["text"]
    [late] = [finding for finding in findings if finding["cause"] == "more-work"]
    assert (late["kind"], late["evidence"], late["cpu"]) == ("straggler", "steps", CPUS[1])
    assert late["functions"][0] == "extra_work"
    assert late["text"] in [straggler["text"] for straggler in report["stragglers"]]
    [serial] = [finding for finding in findings if finding["kind"] == "serial"]
    assert (serial["cause"], serial["cpu"]) == (None, CPUS[0])
    assert serial["functions"][0] == "serial_part"
    assert {"command-failed", "filtered"} <= {caveat["kind"] for caveat in report["caveats"]}
    assert "status 3" in report["caveat"]


def test_the_text_has_both_lists_whether_cached_or_not(cprof, failed, report):
    text = cprof.run("report", failed, *FILTER).stdout
    assert_shows(text, report["findings"], "text", "action")
    assert_shows(text, report["caveats"], "text")
    assert text == cprof.run("report", failed, "--no-cache", *FILTER).stdout


def test_the_page_has_both_lists(cprof, failed, report, folder):
    cprof.run("report", failed, "-o", "report.html", *FILTER)
    with chromium() as driver:
        shown = Page(driver, (folder / "report.html").as_uri()).find("header").text
    assert_shows(shown, report["findings"], "text", "action")
    assert_shows(shown, report["caveats"], "text")
    useful = float(re.search(r"([\d.]+)% useful", words(shown))[1])
    assert useful == pytest.approx(100 * report["efficiency"]["useful"], abs=0.1)


def test_formats_of_stacks_have_the_caveats(cprof, failed, report, folder):
    def written(ending):
        cprof.run("report", failed, "-f", "-o", f"out.{ending}", *FILTER)
        return (folder / f"out.{ending}").read_bytes()

    caveats = report["caveats"]
    assert_shows(" ".join(ElementTree.fromstring(written("svg")).itertext()), caveats, "text")
    assert_shows(gzip.decompress(written("pb.gz")).decode(errors="replace"), caveats, "text")
    assert json.loads(written("speedscope.json"))["caveats"] == caveats
    assert json.loads(written("trace.json"))["otherData"]["caveats"] == caveats
    folded = cprof.run("report", failed, "-f", *FILTER)
    assert "status 3" in folded.stderr and "status 3" not in folded.stdout


def test_the_server_and_its_metrics_have_both_lists(cprof, failed, report):
    server = Server(cprof.spawn("serve", "--listen", 0, failed))
    served = json.loads(server.get(f"/report.json?steps={FILTER[1]}"))
    assert (served["findings"], served["caveats"]) == (report["findings"], report["caveats"])
    metrics = server.get(f"/metrics?steps={FILTER[1]}")
    found = re.findall(r'^cprof_finding_saving_ratio{rank="\d",kind="(.*?)".* (\S+)$', metrics,
                       re.M)
    assert [(kind, float(saving)) for kind, saving in found] == [
        (f["kind"], pytest.approx(f["saving"], abs=1e-5)) for f in report["findings"]]
    assert re.findall(r'^cprof_caveat{kind="(.*)"} 1$', metrics, re.M) == [
        caveat["kind"] for caveat in report["caveats"]]
    lost = dict(re.findall(r'^cprof_lost_ratio{part="(.*)"} (\S+)$', metrics, re.M))
    assert {part: float(share) for part, share in lost.items()} == pytest.approx(
        report["efficiency"]["lost"], abs=1e-5)


def test_a_diff_has_both_lists_of_both_runs(cprof, failed, report):
    call = ("diff", failed, failed, *FILTER)
    diff = json.loads(cprof.run(*call, "--format", "json").stdout)
    assert diff["before"]["findings"] == diff["after"]["findings"] == report["findings"]
    assert diff["before"]["efficiency"] == report["efficiency"]
    assert "waiting for serial sections" in cprof.run(*call).stdout
    assert_shows(" ".join(c["text"] for c in diff["caveats"]), report["caveats"], "text")
    assert_shows(cprof.run(*call).stdout, diff["caveats"] + report["findings"], "text")
    drawing = ElementTree.fromstring(cprof.run(*call, "--format", "svg").stdout)
    assert_shows(" ".join(drawing.itertext()), diff["caveats"], "text")
    assert "status 3" in cprof.run(*call, "-f").stderr


@pytest.mark.parametrize("script, status, said", [
    ("true", 0, None), ("kill -SEGV $$", 128 + signal.SIGSEGV, "killed by signal 11")])
def test_only_a_command_that_failed_gets_that_caveat(cprof, script, status, said):
    report = cprof.record("--", "sh", "-c", f"ulimit -c 0; {script}", status=status).json
    texts = [caveat["text"] for caveat in report["caveats"] if caveat["kind"] == "command-failed"]
    assert [said in text for text in texts] == ([True] if said else [])
