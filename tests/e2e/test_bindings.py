"""Sites are named by the user's own procedures, in Fortran and in Python."""

import pytest

from harness import PYTHON, WORKLOADS
from mpi import LAUNCHERS, launched


@pytest.fixture
def phases(build, folder):
    def command(mpi, *flags):
        return launched(mpi, build("phases.F90", "-fno-inline", f"-J{folder}", *flags,
                                   compiler=f"mpif90.{mpi}"))

    return command


def late_ranks(profile):
    return {found["site"]: found["rank"] for found in profile.stragglers
            if found["cause"].startswith("more-work")}


@pytest.mark.parametrize("mpi", LAUNCHERS)
@pytest.mark.parametrize("flags", [(), ("-DF08",)], ids=["mpi", "mpi_f08"])
def test_each_fortran_phase_is_a_site_with_its_own_late_rank(cprof, phases, mpi, flags):
    profile = cprof.record("--", *phases(mpi, *flags))
    assert late_ranks(profile) == {"phys::fluid": 0, "phys::solid": 1}, profile.text
    assert profile.stacks.through("phys::work")
    assert "_MOD_" not in profile.path("folded").read_text()


@pytest.mark.parametrize("spelling", ["phys::fluid", "__phys_MOD_fluid", "fluid"])
def test_step_takes_a_module_procedure_in_either_spelling(cprof, phases, spelling):
    steps = cprof.record("--step", spelling, "--", *phases("openmpi")).json["steps"]
    assert steps["source"] == "symbol" and 90 <= steps["count"] <= 100


def test_mpi4pys_reduction_of_objects_makes_iterations_in_its_python_function(cprof):
    profile = cprof.record("--", *launched("openmpi", PYTHON, WORKLOADS / "ranks.py", "objects"))
    first = profile.json["findings"][0]
    assert (first["rank"], first["functions"][0]) == (1, "refine"), profile.text
    assert late_ranks(profile) == {"total_loss": 1}
    assert 135 <= profile.json["steps"]["count"] <= 150


def test_each_python_phase_is_a_site_with_its_own_late_rank(cprof):
    profile = cprof.record("--", *launched("openmpi", PYTHON, WORKLOADS / "ranks.py", "phases"))
    assert late_ranks(profile) == {"fluid": 0, "solid": 1}, profile.text
