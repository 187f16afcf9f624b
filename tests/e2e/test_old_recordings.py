"""Recordings of the first release open whole, and all that it offered to scripts is still there."""

import contextlib
import json
import shutil
import sqlite3
import tarfile

import pytest

import releases
from harness import ROOT, UNPRIVILEGED

# What was measured, as opposed to what is concluded from it.
MEASURED = ("run", "samples", "selected_samples", "threads", "cpus", "sites", "steps", "functions",
            "off_cpu", "rings", "gauges", "pipeline")
WHO_AND_WHY = ("kind", "host", "cpu", "pid", "tid", "name", "cause", "site", "steps", "functions")


def contents_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()
            if path.suffix != ".cache"}


@pytest.fixture
def expected(folder):
    """Puts the recordings in the test's folder, and gives what their own release gave."""
    with tarfile.open(ROOT / "tests/e2e/recordings/format1.tar.xz") as archive:
        for member in archive:
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return json.loads((folder / "expected.json").read_text())


def as_far_as(new, old):
    """`new` without the fields that `old` does not have."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: as_far_as(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(as_far_as, new, old))
    return new


def assert_same_report(new, old):
    assert new["folded"] == old["folded"]
    new, old = new["json"], old["json"]
    for key in MEASURED:
        assert as_far_as(new[key], old[key]) == old[key], key
    # That release found none from samples alone.
    stragglers = [found for found in new["stragglers"] if found["steps"]]
    assert len(stragglers) == len(old["stragglers"])
    for now, then in zip(stragglers, old["stragglers"]):
        assert {key: now[key] for key in WHO_AND_WHY} == {key: then[key] for key in WHO_AND_WHY}
        assert now["saving"] == pytest.approx(then["saving"], abs=0.01)
        assert now["late_ns"] == pytest.approx(then["late_ns"], rel=0.03)


def drop_summed_straggler(report):
    """The one difference. That release added a stage's 3.7% of more work to 2.4% of preemption by
    the profiler, and called the sum more work. Each part is judged alone now, and is too small."""
    [found] = report["stragglers"]
    assert max(found["parts"].values()) < 0.05 * report["steps"]["median_ns"] < found["late_ns"]
    report["stragglers"] = []
    del report["steps"]["pattern"]  # which is that of the first straggler


@pytest.mark.parametrize("kind", releases.KINDS)
def test_each_kind_gives_the_same_report_without_root_in_a_read_only_folder(
        cprof, expected, folder, kind):
    if kind == "pipeline":
        drop_summed_straggler(expected["reports"][kind]["json"])
    folder.chmod(0o555)
    report = releases.report_of(cprof, *releases.KINDS[kind], under=UNPRIVILEGED)
    assert_same_report(report, expected["reports"][kind])


@pytest.mark.parametrize("without", [(), ("killed.cprof-shm",)], ids=["as left", "without -shm"])
@pytest.mark.parametrize("under", [(), UNPRIVILEGED], ids=["root", "user"])
def test_a_killed_run_opens_with_its_log_and_no_command_changes_or_adds_a_file(
        cprof, expected, folder, without, under):
    for name in without:
        (folder / name).unlink()
    for path in folder.iterdir():
        path.chmod(0o666)
    before, old = contents_of(folder), expected["reports"]["killed"]
    with releases.serving(cprof, "killed.cprof", under=under) as get:
        assert get("/report.folded").decode() == old["folded"][""]
    for call in "diff steps.cprof killed.cprof", "schedule pipeline.cprof", "report wall.cprof":
        assert cprof.run(*call.split(), under=under).stdout
    assert contents_of(folder) == before
    (folder / "killed.cprof-wal").unlink()
    kept = releases.report_of(cprof, "killed.cprof")["json"]["samples"]["kept"]
    assert 0 < kept < old["json"]["samples"]["kept"]


def test_every_field_flag_route_and_metric_is_still_there(cprof, expected):
    offers = releases.offers_of(cprof)
    for what, names in expected["offers"].items():
        assert not set(names) - set(offers[what]), what
    old = releases.fields_of([report["json"] for report in expected["reports"].values()])
    new = releases.fields_of([json.loads(cprof.run("report", *names, "--format", "json").stdout)
                              for names in releases.KINDS.values()])
    assert not old - new


@pytest.fixture
def rewrite(cprof, folder):
    """rewrite("steps.cprof") gives a recording in today's format with the same rows."""
    renamed = {"tasks": "culprits", "preempted_by": "holder", "interrupted_by": "interrupt",
               "flags": "dealt + 2 * whole + 4 * waiting"}
    cprof.run("-o", "today.cprof", "--", "true")
    with contextlib.closing(sqlite3.connect(folder / "today.cprof")) as today:
        [(fields,)] = today.execute("SELECT share_fields FROM run")
    shared = {"arrive_ns": "arrive_ns - start_ns"} | renamed
    renamed["share_fields"] = f"'{fields}'"

    def names(database, query):
        return [name for name, in database.execute(query)]

    def columns(database, schema, table):
        return names(database, f"SELECT name FROM pragma_table_info('{table}', '{schema}')")

    def rewrite_one(name):
        path = shutil.copy(folder / "today.cprof", folder / f"new-{name}")
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.executescript(f"PRAGMA synchronous = OFF; ATTACH '{folder / name}' AS old")
            known = [*shared, *columns(database, "old", "shares")]
            share = [shared.get(field, field) if field in known else "0"
                     for field in fields.split(",")]
            renamed["shares"] = (f"(SELECT json_group_array(json_array({', '.join(share)}))"
                                 " FROM old.shares WHERE step = steps.id)")
            for table in names(database, "SELECT name FROM sqlite_schema WHERE type = 'table'"):
                source = renamed.get(table, table)
                old = columns(database, "old", source)
                values = [column if column in old else renamed.get(column, "NULL")
                          for column in columns(database, "main", table)]
                database.execute(f"DELETE FROM main.{table}")
                if old:
                    database.execute(f"INSERT INTO main.{table} SELECT {', '.join(values)}"
                                     f" FROM old.{source}")
        return path

    return rewrite_one


def test_the_views_give_the_same_rows_from_the_old_files_and_from_todays_tables(
        expected, folder, rewrite):
    for name, old_views in expected["views"].items():
        for views in releases.views_of(folder / name), releases.views_of(rewrite(name)):
            for view, old in old_views.items():
                places = [views[view]["columns"].index(column) for column in old["columns"]]
                rows = [[row[place] for place in places] for row in views[view]["rows"]]
                assert places == sorted(places) and sorted(rows, key=repr) == old["rows"]


def test_the_two_formats_are_joined_and_compared(cprof, expected, rewrite):
    for names in ("node0.cprof", rewrite("node1.cprof")), (rewrite("node0.cprof"), "node1.cprof"):
        assert_same_report(releases.report_of(cprof, *names), expected["reports"]["hosts"])

    def diff(after):
        return cprof.run("diff", "steps.cprof", after, "-f").stdout

    assert diff(rewrite("wall.cprof")) == diff("wall.cprof") != ""


@pytest.mark.parametrize("call", ["report", "schedule", "diff steps.cprof", "serve --listen 0"])
def test_a_recording_from_a_later_release_is_refused_with_the_reason(cprof, expected, folder, call):
    with contextlib.closing(sqlite3.connect(folder / "pipeline.cprof")) as database:
        database.execute("PRAGMA user_version = 99")
    message = cprof.refusal(*call.split(), "pipeline.cprof", status=1)
    assert "pipeline.cprof has format 99, from a later release" in message and "upgrade" in message


def test_the_critical_path_is_refused_where_a_recording_has_none(cprof, expected):
    assert "no critical path" in cprof.refusal("report", "--critical", "steps.cprof", status=2)
