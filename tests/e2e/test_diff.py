"""Comparing two runs. The statistics are tested on made-up recordings, in test_comparison.c."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from harness import CPUS, UNPRIVILEGED

SVG = "{http://www.w3.org/2000/svg}"
ITERATIONS = 3000000


@pytest.fixture
def run_team(cprof, build):
    """Every run does the same work in `relax` each step."""
    def run(*faults, steps=200, options=("-F", 499), program=None):
        return cprof.record(*options, "--", program or build("team.c"), "--pin", "--iterations",
                            ITERATIONS, "--steps", steps, *faults).recording

    return run


def diff(cprof, *args, **how):
    return json.loads(cprof.run("diff", "--format", "json", *args, **how).stdout)


def test_two_runs_of_one_program_show_no_change(cprof, run_team):
    before, after = run_team(), run_team(steps=300, options=("-F", 997))
    # How much this machine's speed varies is not ours to test, hence the high floor.
    text = cprof.run("diff", before, after, "--floor", 100, under=UNPRIVILEGED).stdout
    assert "floor of 100%" in " ".join(text.split())
    if not text.startswith("No change."):  # then the hypervisor took much of one run
        assert "the machine's load" in " ".join(text.split())
        run = max(map(cprof.report, (before, after)), key=lambda run: run.json["steps"]["steal"])
        assert run.json["steps"]["steal"] > 0.05, text
        run.assert_stolen(run.json["steps"]["steal"] * run.json["steps"]["total_ns"], CPUS)
    itself = diff(cprof, before, before, "--floor", 0)
    assert not itself["changed"] and itself["functions"] == []


def test_the_function_made_slower_comes_first_in_every_format(cprof, run_team, folder):
    before = run_team("--extra-percent", 100, options=("-F", 997))
    after = run_team("--extra-percent", 500, steps=100)
    text = cprof.run("diff", before, after, "-o", "d.json", "-o", "d.folded", "-o", "d.svg").stdout
    assert text.startswith("Slower") and "extra_work grew" in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 100

    report = json.loads((folder / "d.json").read_text())
    first = report["functions"][0]
    assert (report["per"], report["steps"]["mean"]["change"]) == ("step", "grew")
    assert (first["name"], first["change"]) == ("extra_work", "grew")

    lines = [line.rsplit(" ", 2) for line in (folder / "d.folded").read_text().splitlines()]
    old, new = (sum(int(line[column]) for line in lines if line[0].endswith(";extra_work"))
                for column in (1, 2))
    assert new == first["after_samples"]
    assert 3 < new / old < 8 and 3 < first["after_ns"] / first["before_ns"] < 8  # 5 was planted

    tips = [title.text for title in ElementTree.parse(folder / "d.svg").iter(SVG + "title")]
    assert any(tip.startswith("extra_work (") and tip.endswith("grew)") for tip in tips)


def test_a_mended_straggler_went_though_the_program_has_a_new_name(cprof, run_team, build, folder):
    mended = shutil.copy(build("team.c"), folder / "mended")
    before, after = run_team("--extra-percent", 400, steps=100), run_team(program=mended)
    report = diff(cprof, before, after)
    assert report["verdict"].startswith("Faster")
    assert ("went", "more-work") in [(f["fate"], f["cause"]) for f in report["findings"]]
    lines = [line.rsplit(" ", 2) for line in cprof.run("diff", "-f", before, after).stdout
             .splitlines()]
    assert any(stack.endswith(";relax") and int(old) and int(new) for stack, old, new in lines)


def test_whole_commands_without_steps_are_compared_in_all_their_cpu_time(cprof, run_team):
    options = ("-F", 499, "--step", "none")
    report = diff(cprof, run_team(steps=60, options=options), run_team(steps=300, options=options))
    assert (report["per"], report["steps"]) == ("run", None)
    assert (report["functions"][0]["name"], report["functions"][0]["change"]) == ("relax", "grew")


def test_parts_of_runs_without_steps_are_compared_by_the_second(cprof, spinner, build):
    cut_short = cprof.record("-F", 499, "-d", 0.5, "--", build("spinner.c")).recording
    attached = cprof.record("-F", 997, "-d", 1, "-p", spinner().pid).recording
    assert diff(cprof, cut_short, cut_short)["per"] == "second"
    report = diff(cprof, cut_short, attached, "--floor", 100)
    assert report["per"] == "second" and not report["changed"]


def test_runs_without_samples_give_every_format(cprof, run_team, folder):
    recording = run_team(steps=20)
    report = diff(cprof, recording, recording, "--steps", 999, "-o", "d.svg", "-o", "d.folded",
                  "-o", "d.txt")
    assert not report["changed"] and "0 and 0 samples" in report["caveat"]
    assert (folder / "d.folded").read_text() == ""
    assert not list(ElementTree.parse(folder / "d.svg").iter(SVG + "g"))


@pytest.mark.parametrize("args, status, words", [
    (["a.cprof"], 2, "two recordings"),
    (["a.cprof", "b.cprof", "-o", "c.cprof"], 2, "no recording"),
    (["a.cprof", "b.cprof", "--floor", "much"], 2, "--floor"),
    (["a.cprof", "b.cprof"], 1, "a.cprof"),
])
def test_a_wrong_call_is_refused_in_one_line(cprof, args, status, words):
    assert words in cprof.refusal("diff", *args, status=status)
