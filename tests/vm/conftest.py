"""Boots each kernel once, for all the tests. vm.mk shows the options."""

import functools
import subprocess

import pytest

from guest import Guest, boot, kernel_image, make_initramfs


def pytest_addoption(parser):
    parser.addoption("--kernels", help="the series to boot, such as '6.1 6.12'")
    parser.addoption("--cpus", type=int, help="in the guest; at least 4")
    parser.addoption("--scenarios", default="", help="run only these in the guest")


def pytest_generate_tests(metafunc):
    metafunc.parametrize("series", metafunc.config.getoption("kernels").split())


@pytest.fixture(scope="session")
def initramfs(tmp_path_factory):
    return make_initramfs(tmp_path_factory.mktemp("initramfs"))


@pytest.fixture(scope="session")
def booted(initramfs, tmp_path_factory, pytestconfig):
    """Pytest would drop a parametrised fixture between tests, and so boot a kernel many times."""
    @functools.cache
    def boot_once(series):
        folder, cpus = tmp_path_factory.mktemp(f"guest-{series}-"), pytestconfig.getoption("cpus")
        try:
            boot(kernel_image(series), initramfs, cpus, pytestconfig.getoption("scenarios"), folder)
        except (AssertionError, subprocess.SubprocessError) as failure:
            pytest.exit(f"the {series} guest failed: {failure}", returncode=1)
        return Guest(folder, cpus)

    return boot_once


@pytest.fixture
def guest(series, booted):
    return booted(series)
