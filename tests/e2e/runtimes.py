"""The versions of languages that the tests run: Debian's, and those of scripts/install-runtimes."""

import os
from pathlib import Path

import pytest

INSTALLED = Path(os.environ.get("CPROF_RUNTIMES", Path.home() / ".cache/cprof-bpf/runtimes"))
DEBIANS = {"python3.11", "jdk17", "node20", "go1.19"}


def tool(runtime, name):
    """The path of one of a runtime's programs."""
    return (Path("/usr") if runtime in DEBIANS else INSTALLED / runtime) / "bin" / name


def needs(*runtimes):
    """Marks for a test, which leave it out if one is missing."""
    remedy = "put micromamba on PATH, and run scripts/install-runtimes"
    return [pytest.mark.lacks(f"{runtime}: {remedy}")
            for runtime in runtimes
            if runtime not in DEBIANS and not (INSTALLED / runtime / "installed").exists()]


def each_of(*runtimes):
    """Runs a test once for each, as its argument `runtime`."""
    return pytest.mark.parametrize(
        "runtime", [pytest.param(runtime, marks=needs(runtime)) for runtime in runtimes])
