"""From a clone to a verdict: set-up on several distributions, the compiler's flags, the demo."""

import os
import re
import shutil

import pytest

from harness import CPUS, ROOT, UNPRIVILEGED

PLAIN_TOOLS = "awk cut dirname env grep id sed sort xargs echo".split()
NOBLE = "ID=ubuntu\nVERSION_CODENAME=noble\nUBUNTU_CODENAME=noble\n"
MINT = "ID=linuxmint\nVERSION_CODENAME=wilma\nUBUNTU_CODENAME=noble\n"
BOOKWORM = "ID=debian\nVERSION_CODENAME=bookworm\n"


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def set_up(spawn, folder):
    """Runs the set-up where PATH has only plain tools, the given real ones, and stand-ins."""
    def run(release, real=(), stand_ins=(), status=0, under=()):
        shutil.copytree(ROOT / "scripts", folder / "scripts")
        (folder / "os-release").write_text(release)
        (folder / "bin").mkdir()
        for tool in *PLAIN_TOOLS, *real:
            (folder / "bin" / tool).symlink_to(shutil.which(tool, path=os.defpath))
        for tool in stand_ins:
            write_script(folder / "bin" / tool, f'echo "{tool} $*" >>{folder}/calls')
        as_release = ("unshare", "--mount", "sh", "-c",
                      'mount --bind os-release /etc/os-release && exec "$@"', "sh")
        return spawn("env", f"PATH={folder}/bin", "scripts/install-deps", "build",
                     under=(*as_release, *under)).finish(status)

    return run


BUILD_TOOLS = ("cc", "clang", "pkg-config", "protoc-c")


@pytest.mark.parametrize("release, wanted, unwanted", [
    (BOOKWORM, "bpftool", "linux-tools-generic"), (NOBLE, "linux-tools-generic", "bpftool"),
    (MINT, "linux-tools-generic", "bpftool")], ids=["Debian 12", "Ubuntu 24.04", "Mint 22"])
def test_apt_is_asked_for_the_names_of_its_release(set_up, folder, release, wanted, unwanted):
    set_up(release, BUILD_TOOLS, ("apt-get", "dpkg-query"))
    update, install = (line.split() for line in (folder / "calls").read_text().splitlines()
                       if line.startswith("apt-get"))
    assert "update" in update and {"install", "libbpf-dev", wanted} <= set(install)
    assert unwanted not in install


def test_a_user_installs_through_sudo(set_up, folder):
    set_up(BOOKWORM, BUILD_TOOLS, ("apt-get", "sudo"), under=UNPRIVILEGED)
    assert re.fullmatch(r"sudo .* update\nsudo .* install .*\n", (folder / "calls").read_text())


def test_a_user_without_sudo_is_told_to_be_root(set_up):
    assert "as root" in set_up(BOOKWORM, (), ("apt-get",), 1, UNPRIVILEGED).stderr


@pytest.mark.parametrize("manager, command", [
    ("dnf", "sudo dnf install clang protobuf-c-compiler"),
    ("zypper", "sudo zypper install clang protobuf-c"),
    ("pacman", "sudo pacman -S clang protobuf-c")])
def test_without_apt_just_what_is_missing_is_named(set_up, folder, manager, command):
    said = set_up("ID=other\n", ("cc", "pkg-config"), (manager,), status=1).stderr
    assert ": clang protoc-c.\n" in said and said.endswith(f"  {command}\n")
    assert not (folder / "calls").exists()


def test_without_apt_a_machine_that_has_everything_goes_on(set_up):
    assert set_up("ID=other\n", BUILD_TOOLS).stderr == ""


def test_the_check_without_apt_knows_every_library_of_the_build():
    libraries = re.search(r"^PACKAGES := ((?:.*\\\n)*.*)", (ROOT / "Makefile").read_text(), re.M)[1]
    checked = re.findall(r"^library ([^\s>]+)",
                         (ROOT / "scripts/packages/elsewhere.txt").read_text(), re.M)
    assert set(checked) == set(libraries.replace("\\", "").split())


def test_a_bpftool_that_wants_the_running_kernels_tools_is_passed_over(spawn, folder):
    real = folder / "linux-tools/6.8.0-31-generic/bpftool"
    write_script(real, "true")
    write_script(folder / "wrapper", "echo WARNING: bpftool not found for kernel >&2; exit 2")
    as_ubuntu = ("unshare", "--mount", "sh", "-c",
                 'mount --bind wrapper /usr/sbin/bpftool && exec "$@"', "sh")
    found = spawn("env", "PATH=/usr/sbin", f"LINUX_TOOLS={folder}/linux-tools",
                  ROOT / "scripts/find-bpftool", under=as_ubuntu).finish()
    assert (found.stdout, found.stderr) == (f"{real}\n", "")


@pytest.fixture
def make(spawn, folder):
    def run(*words, status=0):
        return spawn("env", "-u", "MAKEFLAGS", "-u", "WERROR", "make", "-C", ROOT,
                     f"BUILD={folder}/build", *words).finish(status)

    return run


def test_a_warning_stops_only_a_build_with_werror_even_one_that_follows_another(make, folder):
    target, warning = folder / "build/user/base/quantile.o", "CPPFLAGS=-DTWICE=1 -DTWICE=2"
    make(target, "WERROR=1")
    target.unlink()
    assert "redefined" in make(target, warning).stderr
    assert "redefined" in make(target, warning, "WERROR=1", status=2).stderr


def test_make_test_builds_with_werror(make):
    shown = make("test", "--dry-run", "MAKE=echo werror=$$WERROR").stdout
    assert re.search(r"^werror=1 .*\ball$", shown, re.M)


@pytest.mark.parametrize("cpus", [CPUS[:2], CPUS[-1:]], ids=["two CPUs", "one CPU, not the first"])
def test_the_demo_names_the_process_on_the_jobs_cpu(spawn, program, build, folder, cpus):
    (folder / "demo").mkdir()
    (folder / "cprof-bpf").symlink_to(program)
    (folder / "demo/solver").symlink_to(build("team.c"))
    (folder / "demo/spinner").symlink_to(build("spinner.c"))
    demo = spawn("taskset", "-c", ",".join(map(str, cpus)), ROOT / "scripts/demo", folder, "-d", 1)
    verdict = " ".join(demo.finish().stdout.split())
    assert f"CPU {cpus[-1]}" in verdict and "preempted by backup" in verdict
