"""Fixtures for the end-to-end tests, which run the built program as root on the running kernel."""

import contextlib
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import BUILT, CPUS, Process, Profiler, builder, cgroup_mount, wait_for  # noqa: E402

LEFT_OUT = Counter()


def pytest_configure(config):
    if os.geteuid() != 0 or len(CPUS) < 2:
        raise pytest.UsageError("these tests need root and two CPUs; run `make test-e2e`")
    # Whether the suite was started through sudo must not change what the profiler does.
    for name in ("SUDO_UID", "SUDO_GID", "SUDO_USER", "DEBUGINFOD_URLS"):
        os.environ.pop(name, None)
    os.umask(0o022)
    config.addinivalue_line("markers", "lacks(what): needs something that Debian cannot install")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    lacking = [item for item in items if item.get_closest_marker("lacks")]
    LEFT_OUT.update(item.get_closest_marker("lacks").args[0] for item in lacking)
    if lacking and os.environ.get("CI"):
        raise pytest.UsageError(*(f"CI leaves no test out, but lacks {what}" for what in LEFT_OUT))
    config.hook.pytest_deselected(items=lacking)
    items[:] = [item for item in items if item not in lacking]


def pytest_terminal_summary(terminalreporter):
    if LEFT_OUT:
        terminalreporter.section("TESTS LEFT OUT", sep="!", yellow=True, bold=True)
    for what, count in sorted(LEFT_OUT.items()):
        terminalreporter.line(f"{count} for lack of {what}", yellow=True)


@pytest.fixture(scope="session")
def session_folder():
    """Unlike pytest's own folders, one that an unprivileged user can enter."""
    with tempfile.TemporaryDirectory(prefix="cprof-test-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def folder(session_folder):
    """The working directory of all that this test starts; any user can write there."""
    with tempfile.TemporaryDirectory(dir=session_folder) as name:
        os.chmod(name, 0o777)
        yield Path(name)


@pytest.fixture(scope="session")
def program(session_folder):
    """A copy of cprof-bpf, since the checkout may be in a private home."""
    return Path(shutil.copy(BUILT, session_folder))


@pytest.fixture(scope="session")
def build(session_folder):
    """build("team.c", "-fopenmp", compiler="clang") compiles a workload, once a session."""
    return builder(session_folder)


@pytest.fixture
def spawn(folder):
    """spawn(*command) starts a process that ends with the test at the latest."""
    with contextlib.ExitStack() as cleanup:
        def start(*command, **how):
            process = Process(*command, **{"cwd": folder} | how)
            cleanup.callback(process.end)
            return process

        yield start


@pytest.fixture
def cprof(program, folder, spawn):
    return Profiler(program, folder, spawn)


@pytest.fixture
def spinner(build, spawn):
    """spinner("--cpu", 1, "--name", "backup") is running when it returns."""
    path = build("spinner.c")
    return lambda *args, **how: spawn(path, *args, **how).expect("ready")


@pytest.fixture
def team(build, spawn):
    """team(*options) is a pthread job of two pinned workers that outlasts the test."""
    path = build("team.c")
    return lambda *args: spawn(path, "--pin", "--steps", 30000, *args).expect("ready")


@pytest.fixture
def cgroup():
    """A new cgroup (v2), which is emptied and removed with those below it."""
    path = Path(tempfile.mkdtemp(prefix="cprof-test-", dir=cgroup_mount()))
    yield path
    (path / "cgroup.kill").write_text("1")
    wait_for(lambda: "populated 0" in (path / "cgroup.events").read_text(), "an empty cgroup")
    for group, _, _ in os.walk(path, topdown=False):
        os.rmdir(group)
