"""--time keeps one stretch of a run, for all that a report says."""

import json
import sqlite3

import pytest

from harness import Process
from test_serve import Server

MS = 10**6


class Phases:
    """One thread alone, then a healthy team, then one with a late worker."""

    def __init__(self, path):
        self.path, self._database = path, sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
        [(self.start_ns,)] = self.sql("SELECT start_ns FROM v_run")
        self.alone = self.span("SELECT start_ns, end_ns FROM threads WHERE name = 'alone'")
        self.healthy, self.late = (
            self.span("SELECT min(arrive_ns), max(arrive_ns) FROM v_arrivals WHERE pid = ?", pid)
            for pid, in self.sql("SELECT pid FROM v_arrivals GROUP BY 1 ORDER BY min(arrive_ns)"))

    def sql(self, query, *values):
        return self._database.execute(query, values).fetchall()

    def span(self, query, *values):
        """In whole milliseconds since the start, and a little inside."""
        [(from_ns, until_ns)] = self.sql(query, *values)
        return (from_ns - self.start_ns) // MS + 20, (until_ns - self.start_ns) // MS - 20

    def count(self, query, span):
        return self.sql(query, *(self.start_ns + ms * MS for ms in span))[0][0]


def stretch(span):
    return "{}ms-{}ms".format(*span)


@pytest.fixture(scope="module")
def phases(program, build, session_folder):
    path = session_folder / "phases.cprof"
    Process(program, "-F", 499, "-o", path, "--", "sh", "-c",
            '"$0" --name alone --ms 500; "$@"; "$@" --extra-percent 200', build("spinner.c"),
            build("team.c"), "--pin", "--steps", 80, "--delay-ms", 100).finish()
    return Phases(path)


def test_samples_steps_and_times_are_those_of_the_stretch(cprof, phases):
    profile = cprof.report(phases.path, "--time", stretch(phases.late))
    report, length_ns = profile.json, (phases.late[1] - phases.late[0]) * MS
    samples = phases.count("SELECT count(*) FROM v_samples WHERE time_ns >= ? AND time_ns < ?",
                           phases.late)
    assert profile.stacks.total == report["samples"]["kept"] == samples > 0
    assert report["samples"]["lost"] == 0
    assert report["steps"]["count"] == phases.count(
        "SELECT count(*) FROM v_steps WHERE start_ns >= ? AND end_ns <= ?", phases.late) > 0
    assert report["run"]["duration_ns"] == length_ns
    assert "alone" not in {thread["name"] for thread in report["threads"]}
    for thread in report["threads"]:
        assert thread["running_ns"] + thread["runnable_ns"] + thread["blocked_ns"] == (
            pytest.approx(length_ns, rel=0.02))
    assert any(caveat["kind"] == "filtered" and "covers only" in caveat["text"]
               for caveat in report["caveats"])


def test_the_findings_and_the_account_follow_the_stretch_with_or_without_the_cache(cprof, phases):
    for cached in (False, True):
        healthy, late = (cprof.report(phases.path, "--time", stretch(span), "--cpu", "0-").json
                         for span in (phases.healthy, phases.late))
        assert healthy["cached"] == late["cached"] == cached
        assert "extra_work" in [name for found in late["findings"] for name in found["functions"]]
        assert "extra_work" not in json.dumps(healthy)
        assert late["efficiency"]["load_balance"] == pytest.approx(2 / 3, abs=0.07)
        assert healthy["efficiency"]["load_balance"] > 0.9


def test_a_stretch_without_steps_goes_by_windows(cprof, phases):
    profile = cprof.report(phases.path, "--time", stretch(phases.alone))
    assert profile.stacks.names == {"alone"}
    assert profile.json["steps"]["source"] == "window"
    assert profile.json["efficiency"]["workers"] == 1


def test_two_stretches_with_open_ends_add_up_to_the_run(cprof, phases):
    whole, *halves = (cprof.report(phases.path, *option).json
                      for option in ((), ("--time", "-0.77s"), ("--time", "770ms-")))
    assert sum(half["samples"]["kept"] for half in halves) == whole["samples"]["kept"]
    for table in ("threads", "cpus"):
        assert sum(row["running_ns"] for half in halves for row in half[table]) == pytest.approx(
            sum(row["running_ns"] for row in whole[table]), rel=0.001)


def test_diff_and_serve_take_it_too(cprof, phases):
    late = stretch(phases.late)
    report = cprof.report(phases.path, "--time", late).json
    diff = cprof.run("diff", phases.path, phases.path, "--time", late, "--format", "json")
    assert json.loads(diff.stdout)["after"]["findings"] == report["findings"]
    server = Server(cprof.spawn("serve", "--no-cache", "--listen", 0, phases.path))
    served = json.loads(server.get(f"/report.json?time={late}"))
    assert (served["findings"], served["run"]) == (report["findings"], report["run"])


def test_a_live_run_is_reported_in_part_and_recorded_whole(cprof, build):
    profile = cprof.record("--time", "0-300ms", "--eager", "--", build("spinner.c"), "--ms", 600)
    assert profile.json["run"]["duration_ns"] == 300 * MS
    whole = cprof.report(profile.recording).json
    assert whole["cached"] and whole["run"]["duration_ns"] >= 600 * MS


def test_a_stretch_beyond_the_end_says_how_long_the_recording_is(cprof, phases):
    assert "the recording is only" in cprof.report(phases.path, "--time", "1h-").json["verdict"]


@pytest.mark.parametrize("options, said", [
    *((("--time", value), "like 2s-30s") for value in ("2s", "-", "a-b", "1-2-3", "")),
    (("--time", "3s-2s"), "earlier time first"), (("--time", "-0"), "earlier time first"),
    (("--time", "1-2", "--time", "3-4"), "give one")])
def test_a_bad_stretch_is_refused(cprof, phases, options, said):
    assert said in cprof.refusal("report", phases.path, *options, status=2)
