"""Boots each kernel once, for all the tests. vm.mk shows the options."""

import pytest

from guest import Guest, boot, kernel_image, make_initramfs


def pytest_addoption(parser):
    parser.addoption("--kernels", help="the series to boot, such as '6.1 6.12'")
    parser.addoption("--cpus", type=int, help="in the guest; at least 4")
    parser.addoption("--scenarios", default="", help="run only these in the guest")


def pytest_generate_tests(metafunc):
    metafunc.parametrize("series", metafunc.config.getoption("kernels").split(), scope="session")


@pytest.fixture(scope="session")
def initramfs(tmp_path_factory):
    return make_initramfs(tmp_path_factory.mktemp("initramfs"))


@pytest.fixture(scope="session")
def guest(series, initramfs, tmp_path_factory, pytestconfig):
    folder, cpus = tmp_path_factory.mktemp(f"guest-{series}-"), pytestconfig.getoption("cpus")
    boot(kernel_image(series), initramfs, cpus, pytestconfig.getoption("scenarios"), folder)
    return Guest(folder, cpus)
