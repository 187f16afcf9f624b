"""The barriers of OpenMP and MPI are found in programs that know nothing of us."""

import shutil

import pytest

from harness import PYTHON
from mpi import LAUNCHERS, launched

STEPS = 150
# The first steps go to learning where a runtime's calls return to.
NEARLY_ALL = range(STEPS - 15, STEPS + 3)
TEAM = ("--pin", "--steps", STEPS, "--work-us", 3000, "--delay-ms", 300)
EXTRA_WORK = ("--extra-percent", 100)
RUNTIMES = {"libgomp": ("gcc", "-fopenmp"), "libomp": ("clang", "-fopenmp"),
            "gcc-on-libomp": ("gcc", "-fopenmp", "-l:libomp.so.5", "-Wl,--as-needed")}

each_runtime = pytest.mark.parametrize("runtime", RUNTIMES)
both_compilers = pytest.mark.parametrize("runtime", ["libgomp", "libomp"])


@pytest.fixture
def openmp(build):
    def compile_for(runtime, source, *more):
        compiler, *flags = RUNTIMES[runtime]
        return build(source, *flags, *more, compiler=compiler)

    return compile_for


@pytest.fixture
def record(cprof):
    return lambda *command, policy="active": cprof.record(
        "-F", 499, "--", "env", f"OMP_WAIT_POLICY={policy}", *command)


def assert_extra_work_found(profile, source, job=None, counts=NEARLY_ALL):
    assert profile.json["steps"]["source"] == source
    assert profile.json["steps"]["count"] in counts
    worst = profile.stragglers[0]
    assert worst["tid"] == (job or profile.process).value("worker 1")
    assert (worst["cause"], worst["functions"][0]) == ("more-work", "extra_work")


@each_runtime
@pytest.mark.parametrize("policy", ["active", "passive"])
def test_the_implicit_barrier_of_a_static_loop_makes_steps(record, openmp, runtime, policy):
    profile = record(openmp(runtime, "team.c"), *TEAM, *EXTRA_WORK, policy=policy)
    assert_extra_work_found(profile, "openmp")


@each_runtime
def test_a_dynamic_schedule_makes_steps(record, openmp, runtime):
    assert_extra_work_found(record(openmp(runtime, "openmp.c"), "dynamic", STEPS), "openmp")


@each_runtime
def test_barriers_inside_one_long_region_make_steps(record, openmp, runtime):
    assert_extra_work_found(record(openmp(runtime, "openmp.c"), "one_region", STEPS), "openmp")


@both_compilers
def test_barriers_make_steps_in_a_region_that_began_before_we_came(cprof, spawn, openmp, runtime):
    job = spawn(openmp(runtime, "openmp.c"), "one_region", 20000).expect("ready")
    profile = cprof.record("-F", 499, "-d", 1, "-p", job.pid)
    assert_extra_work_found(profile, "openmp", job, range(50, 200))


@both_compilers
def test_the_sleeper_is_named_and_not_the_waiter_who_spins(record, openmp, runtime):
    profile = record(openmp(runtime, "team.c"), *TEAM, "--nap-us", 5000)
    waiter, sleeper = (profile.thread(profile.process.value(f"worker {n}")) for n in (0, 1))
    assert waiter["running_ns"] > sleeper["running_ns"]
    assert waiter["waiting_ns"] > 2 * sleeper["waiting_ns"]
    worst = profile.stragglers[0]
    assert (worst["tid"], worst["cause"]) == (sleeper["tid"], "blocked")


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_a_collective_makes_steps_across_ranks(record, build, mpi):
    job = build("team.c", "-DUSE_MPI", compiler=f"mpicc.{mpi}")
    profile = record(*launched(mpi, job), *TEAM, *EXTRA_WORK)
    assert_extra_work_found(profile, "mpi")


def test_a_runtime_that_is_loaded_after_we_attach_is_found(record, openmp):
    library = openmp("libgomp", "openmp.c", "-shared", "-fPIC")
    script = f"import ctypes, time; time.sleep(.2); ctypes.CDLL('{library}').run(b'dynamic', 150)"
    assert_extra_work_found(record(PYTHON, "-c", script), "openmp")


def test_a_process_that_starts_after_we_attach_is_found(cprof, spawn, openmp):
    shell = spawn("sh", "-c", 'until [ -e go ]; do sleep 0.05; done; "$@"; true', "sh",
                  openmp("libgomp", "team.c"), *TEAM, *EXTRA_WORK)
    profile = cprof.start("-F", 499, "-p", shell.pid)
    spawn("touch", "go").finish()
    shell.finish()
    assert_extra_work_found(profile.finish(), "openmp", shell)


@both_compilers
def test_sites_are_ranked_by_time_lost_and_named_by_their_callers(record, openmp, runtime):
    profile = record(openmp(runtime, "openmp.c"), "two_sites", STEPS)
    sites = profile.json["sites"][:2]
    assert [site["name"] for site in sites] == ["solve", "assemble"]
    assert all(site["steps"] in NEARLY_ALL for site in sites)
    assert [(found["site"], found["tid"]) for found in profile.stragglers[:2]] == [
        ("solve", profile.process.value("worker 1")),
        ("assemble", profile.process.value("worker 0"))]


@both_compilers
def test_two_teams_in_one_function_are_kept_apart(record, openmp, runtime):
    profile = record(openmp(runtime, "openmp.c"), "two_teams", STEPS, policy="passive")
    one, other = profile.json["sites"]
    assert one["team"] != other["team"]
    assert all(site["workers"] == 2 and site["steps"] in NEARLY_ALL for site in (one, other))
    assert [(found["tid"], found["cause"]) for found in profile.stragglers] == [
        (profile.process.value("late"), "blocked")]


@pytest.mark.parametrize("flags", [("-fopenmp",), ()], ids=["openmp", "pthread"])
def test_a_serial_section_is_serial_time_and_names_nobody(record, build, flags):
    profile = record(build("team.c", *flags), *TEAM, "--serial-percent", 100)
    assert profile.stragglers == []
    assert 0.3 < profile.json["steps"]["serial"] < 0.7


@both_compilers
def test_very_short_regions_are_observed_in_bursts(record, openmp, runtime):
    regions = 150_000
    steps = record(openmp(runtime, "openmp.c"), "short_regions", regions).json["steps"]
    assert (steps["source"], steps["workers"]) == ("openmp", 2)
    assert 0 < steps["seen"] < 1
    assert 20 <= steps["count"] < regions / 2


def test_a_linked_in_runtime_is_found_whatever_the_program_is_called(record, build, folder):
    (folder / "a.solo").mkdir()
    program = shutil.copy(build("team.c", "-static"), folder / "a.solo" / "heat.solver")
    assert_extra_work_found(record(program, *TEAM, *EXTRA_WORK), "pthread")


def test_a_target_cannot_have_a_probe_put_in_the_midst_of_an_instruction(cprof, build):
    profile = cprof.record("--wait", "meet", "--", build("forger.c"))
    assert "is not known to start an instruction" in profile.process.stderr


@both_compilers
def test_a_master_that_spins_for_its_team_is_waiting_and_its_serial_work_is_not(
        record, openmp, runtime):
    profile = record(openmp(runtime, "team.c"), *TEAM, *EXTRA_WORK, "--serial-percent", 100)
    [[waiting]] = profile.sql("SELECT avg(waiting) FROM v_samples WHERE tid = ? AND step NOT NULL",
                              profile.process.value("worker 0"))
    assert 0.2 < waiting < 0.5  # a third each of its own share, waiting, and serial work


@pytest.mark.parametrize("option", ["--wait", "--step"])
def test_ranks_that_only_swap_messages_can_be_told_where_they_meet(cprof, build, option):
    job = build("team.c", "-DUSE_MPI", "-DONLY_SWAP", compiler="mpicc.openmpi")
    profile = cprof.record("-F", 499, option, "MPI_Sendrecv", "--", *launched("openmpi", job),
                           *TEAM, *EXTRA_WORK)
    assert_extra_work_found(profile, "symbol")


def test_the_body_of_a_region_can_be_a_step(cprof, openmp):
    profile = cprof.record("-F", 499, "--step", "solve._omp_fn.0", "--",
                           openmp("libgomp", "openmp.c"), "two_sites", STEPS)
    assert profile.json["steps"]["source"] == "symbol"
    assert profile.json["steps"]["count"] in NEARLY_ALL
