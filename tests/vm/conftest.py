"""Boots each kernel once, for all the tests. vm.mk shows the options."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from guest import Guest, boot
from initramfs import make_initramfs
from machines import AMD64, arm64

# An instruction takes a nanosecond, and idle time is skipped. By the host's clock the emulator is
# so slow that a few visits to sleeping threads use up the time that we allow ourselves for them.
COUNTED_CLOCK = ("-icount", "shift=0,sleep=off")


def pytest_addoption(parser):
    parser.addoption("--kernels", help="the series to boot, such as '6.1 6.12'")
    parser.addoption("--cpus", type=int, help="in the guest; the common scenarios need 4")
    parser.addoption("--scenarios", help="what the guest runs")
    parser.addoption("--counted-clock", action="store_true", help="for jobs that mostly sleep")
    parser.addoption("--arm64", type=Path, help="boot arm64, from this folder of make-sysroot's")


def pytest_generate_tests(metafunc):
    metafunc.parametrize("series", metafunc.config.getoption("kernels").split())


@pytest.fixture(scope="session")
def machine(pytestconfig):
    cache = pytestconfig.getoption("arm64")
    return arm64(cache) if cache else AMD64


@pytest.fixture(scope="session")
def initramfs(machine, tmp_path_factory, pytestconfig):
    return make_initramfs(machine, pytestconfig.getoption("kernels").split(),
                          pytestconfig.getoption("scenarios"), tmp_path_factory.mktemp("initramfs"))


@pytest.fixture(scope="session")
def booted(machine, initramfs, tmp_path_factory, pytestconfig):
    """The guests run side by side, since each emulator takes one core."""
    def boot_in(series, folder):
        boot(machine, series, initramfs, cpus, pytestconfig.getoption("scenarios"), folder,
             COUNTED_CLOCK if pytestconfig.getoption("counted_clock") else ())
        return Guest(folder, cpus)

    cpus = pytestconfig.getoption("cpus")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        boots = {series: pool.submit(boot_in, series, tmp_path_factory.mktemp(f"guest-{series}-"))
                 for series in pytestconfig.getoption("kernels").split()}
    for series, result in boots.items():
        if result.exception():
            pytest.exit(f"the {series} guest failed: {result.exception()}", returncode=1)
    return {series: result.result() for series, result in boots.items()}


@pytest.fixture
def guest(series, booted):
    return booted[series]
