"""Boots each kernel once, for all the tests. vm.mk shows the options."""

import functools
import subprocess
from pathlib import Path

import pytest

from guest import Guest, boot
from initramfs import make_initramfs
from machines import AMD64, arm64


def pytest_addoption(parser):
    parser.addoption("--kernels", help="the series to boot, such as '6.1 6.12'")
    parser.addoption("--cpus", type=int, help="in the guest; the common scenarios need 4")
    parser.addoption("--scenarios", help="what the guest runs")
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
                          tmp_path_factory.mktemp("initramfs"))


@pytest.fixture(scope="session")
def booted(machine, initramfs, tmp_path_factory, pytestconfig):
    """Pytest would drop a parametrised fixture between tests, and so boot a kernel many times."""
    @functools.cache
    def boot_once(series):
        folder, cpus = tmp_path_factory.mktemp(f"guest-{series}-"), pytestconfig.getoption("cpus")
        try:
            boot(machine, series, initramfs, cpus, pytestconfig.getoption("scenarios"), folder)
        except (AssertionError, subprocess.SubprocessError) as failure:
            pytest.exit(f"the {series} guest failed: {failure}", returncode=1)
        return Guest(folder, cpus)

    return boot_once


@pytest.fixture
def guest(series, booted):
    return booted(series)
