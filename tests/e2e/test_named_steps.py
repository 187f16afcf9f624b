"""Steps that the program marks, or that the user names with --step and --wait."""

import os
import shutil

import pytest

from harness import PYTHON, ROOT, WORKLOADS

STEPS, FIRST_STEP = 150, 1000
EXAMPLES = ROOT / "examples"
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")
TRIMMED = ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")


@pytest.fixture
def record(cprof):
    return lambda job, *options, wait="spin": cprof.record(
        "-F", 499, *options, "--", job, STEPS, wait)


@pytest.fixture
def unmarked(build):
    return build("marked.c", "-DCPROF_DISABLE")


@pytest.fixture
def library(folder):
    """The folder that holds libcprof.so."""
    shutil.copy(ROOT / os.environ.get("CPROF_BUILD", "build") / "libcprof.so", folder)
    return folder


def assert_extra_work_found(profile, source, job=None, counts=range(STEPS - 3, STEPS + 1)):
    assert profile.json["steps"]["source"] == source
    assert profile.json["steps"]["count"] in counts
    worst = profile.stragglers[0]
    assert worst["tid"] == (job or profile.process).value("worker 1")
    assert (worst["cause"], worst["functions"][0]) == ("more-work", "extra_work")


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ("-flto", *TRIMMED)), ("clang", ("-fuse-ld=lld", *TRIMMED))])
def test_markers_in_c_tell_a_spinning_waiter_from_the_straggler(record, build, compiler, flags):
    assert_extra_work_found(record(build("marked.c", *flags, compiler=compiler)), "markers")


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ()), ("clang++", ("-flto=thin", "-fuse-ld=lld"))])
def test_markers_work_in_templates_that_two_units_share(record, build, compiler, flags):
    flags = (*flags, *STRICT, *TRIMMED)
    second = build("marked.cpp", "-c", "-DSECOND_UNIT", *flags[:1], compiler=compiler)
    assert_extra_work_found(record(build("marked.cpp", second, *flags, compiler=compiler)),
                            "markers")


@pytest.mark.parametrize("compiler, notes", [
    ("gcc -std=c99", 5), ("clang -std=c99", 5), ("g++ -xc++ -std=c++11 -Wold-style-cast", 5),
    ("clang -std=c99 --target=aarch64-linux-gnu -ffreestanding", 5),
    ("clang -std=c99 --target=riscv64-linux-gnu -ffreestanding", 0), ("gcc -DCPROF_DISABLE", 0)])
def test_the_header_compiles_cleanly_to_standard_notes(spawn, compiler, notes):
    spawn(*compiler.split(), *STRICT, "-O2", "-I", ROOT / "include", "-c",
          ROOT / "libcprof" / "cprof.c").finish()
    assert spawn("readelf", "-n", "cprof.o").finish().stdout.count("Provider: cprof") == notes


def test_without_arrivals_a_sleep_counts_as_waiting(record, build):
    assert_extra_work_found(record(build("marked.c", "-DNO_ARRIVE"), wait="sleep"), "markers")


def test_steps_keep_the_numbers_that_the_program_gave(cprof, record, build):
    profile = record(build("marked.c"))
    numbers = [step for step, in profile.sql("SELECT step FROM v_steps ORDER BY step")]
    assert numbers == list(range(FIRST_STEP, FIRST_STEP + STEPS))
    [(inside,)] = profile.sql("SELECT count(*) FROM v_samples WHERE step BETWEEN 1010 AND 1029")
    assert cprof.report(profile.recording, "--steps", "1010-1029").stacks.total == inside > 50


@pytest.mark.parametrize("options, source", [
    ((), "markers"), (("--step", "advance", "--wait", "meet"), "symbol")])
def test_named_steps_are_found_in_the_midst_of_a_run(cprof, spawn, build, options, source):
    job = spawn(build("marked.c", *["-DCPROF_DISABLE"][:len(options)]), 20000, "spin")
    cprof.record("--step", "none", "-d", "400ms", "-p", job.expect("ready").pid)
    profile = cprof.record("-F", 499, "-d", 1, *options, "-p", job.pid)
    assert_extra_work_found(profile, source, job, range(50, 200))


@pytest.mark.parametrize("options, wait, source", [
    ("--step advance", "sleep", "symbol"),
    ("--step marked:advance --wait marked:meet", "spin", "symbol"),
    ("--step usdt:solver:iteration", "sleep", "usdt"),
    ("--wait meet", "spin", "symbol")])
def test_the_user_names_the_steps_of_an_unmarked_job(record, unmarked, options, wait, source):
    assert_extra_work_found(record(unmarked, *options.split(), wait=wait), source)


def test_a_cpp_function_is_named_as_the_report_prints_it(record, build):
    job = build("marked.cpp", "-DCPROF_DISABLE", compiler="g++")
    profile = record(job, "--step", "solver::Grid<long>::advance", "--wait", "meet")
    assert_extra_work_found(profile, "symbol")


def test_a_time_makes_windows_even_of_a_marked_job(record, build):
    steps = record(build("marked.c"), "--step", "100ms").json["steps"]
    assert (steps["source"], steps["median_ns"]) == ("window", 100_000_000)
    assert steps["count"] >= 8


def test_none_makes_no_steps(record, build):
    report = record(build("marked.c"), "--step", "none").json
    assert report["steps"]["count"] == 0
    assert all(found["site"] is None for found in report["stragglers"])


@pytest.mark.parametrize("typed, meant", [
    ("advanse", "advance"), ("usdt:solver:iterate", "usdt:solver:iteration")])
def test_a_misspelt_name_is_an_error_with_near_matches(cprof, spawn, unmarked, typed, meant):
    job = spawn(unmarked, 20000, "sleep").expect("ready")
    assert f"did you mean {meant}" in cprof.refusal("--step", typed, "-p", job.pid, status=1)
    run = cprof.run("--step", typed, "--", unmarked, 5, "sleep", status=125)
    assert f"did you mean {meant}" in run.stderr


@pytest.mark.parametrize("compiler, source", [("gcc", "steps.c"), ("gfortran", "steps.f90")])
def test_the_compiled_examples_show_their_extra_work(cprof, build, library, compiler, source):
    job = build(os.path.relpath(EXAMPLES / source, WORKLOADS), "-fno-inline", "-fopenmp",
                f"-L{library}", "-lcprof", f"-Wl,-rpath,{library}", compiler=compiler)
    profile = cprof.record("-F", 499, "--", "env", "OMP_PROC_BIND=true", job)
    report = profile.json
    assert report["steps"]["source"] == "markers"
    assert 150 <= report["steps"]["count"] <= 200
    worst = profile.stragglers[0]
    assert (worst["cause"], worst["functions"][0].rstrip("_")) == ("more-work", "refine")
    assert worst["tid"] != worst["pid"]


def test_the_python_example_shows_its_sleeping_process(cprof, library):
    profile = cprof.record("--", "env", f"LD_LIBRARY_PATH={library}", PYTHON, EXAMPLES / "steps.py")
    steps = profile.json["steps"]
    assert (steps["source"], steps["workers"]) == ("markers", 2)
    assert 150 <= steps["count"] <= 200
    worst = profile.stragglers[0]
    [(second,)] = profile.sql("SELECT max(pid) FROM v_arrivals")
    assert (worst["pid"], worst["cause"]) == (second, "blocked")


@pytest.mark.parametrize("flags", [(), ("-O1",)], ids=["copies", "two programs"])
def test_two_marked_programs_are_two_teams(cprof, build, flags):
    profile = cprof.record("--", "sh", "-c", '"$0" 60 sleep & "$1" 90 sleep; wait',
                           build("marked.c"), build("marked.c", *flags))
    sites = sorted(profile.json["sites"], key=lambda site: site["steps"])
    assert [site["workers"] for site in sites] == [2, 2]
    assert 55 <= sites[0]["steps"] <= 60 and 85 <= sites[1]["steps"] <= 90
