"""What `make install`, `make deb` and `make static` give works outside the checkout."""

import os
import pwd
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILT, NOBODY, PYTHON, ROOT, SUDO_BY_NOBODY, Process, Profiler

COMMANDS = ("record", "report", "diff", "top", "serve", "schedule", "check")
LIBDIR = "opt/cprof/lib64"
PLACES = ("PREFIX=/opt/cprof", f"LIBDIR=/{LIBDIR}")
FAULTY_JOB = ("--pin", "--steps", 100, "--extra-percent", 200)

# Runs a command in the folder $1, with nothing of this machine's but the kernel's file systems.
IN_CHROOT = ("unshare", "--mount", "sh", "-ec", """cd "$1"; shift; mkdir -p proc sys
    mount --rbind /proc proc; mount --rbind /sys sys; exec chroot . "$@" """, "sh")

# Does what bash does at a Tab after the words $2..., and prints the offers.
AT_TAB = """. /usr/share/bash-completion/bash_completion; . "$1"; shift
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"; COMP_POINT=${#COMP_LINE}
    _cprof_bpf "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}" """


def make(*words):
    """With the program as it was built: these tests are root, and the build folder may not be."""
    build = os.path.relpath(BUILT.parent, ROOT)
    built = [f"--old-file={name}" for name in ("all", f"{build}/user.a", f"{build}/user/main.o")]
    process = Process("env", "-u", "MAKEFLAGS", "make", "-C", ROOT, f"BUILD={build}", *built,
                      *words).finish()
    assert process.stderr == ""


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def staged(session_folder):
    make("install", f"DESTDIR={session_folder}/staged", *PLACES)
    return session_folder / "staged"


@pytest.fixture(scope="module")
def prefix(staged):
    return staged / "opt/cprof"


@pytest.fixture(scope="module")
def static(session_folder):
    make("static", f"STATIC={session_folder}/static/cprof-bpf")
    return session_folder / "static/cprof-bpf"


@pytest.fixture
def complete(prefix, spawn):
    """complete("report --for") is the set of what a Tab offers there."""
    def offers(line):
        script = prefix / "share/bash-completion/completions/cprof-bpf"
        return set(spawn("bash", "-c", AT_TAB, "bash", script, prefix / "bin/cprof-bpf",
                         *line.split(" ")).finish().stdout.split())

    return offers


def options_of(cprof, command):
    return set(re.findall(r"^  (?:-.,|   ) (--\S+)", cprof.run(command, "--help").stdout, re.M))


def assert_finds_the_extra_work(profile):
    worst = profile.stragglers[0]
    assert (worst["tid"], worst["functions"][0]) == (profile.process.value("worker 1"),
                                                     "extra_work")
    assert profile.stacks.whole_share >= 0.95


def test_the_installed_program_finds_a_straggler(prefix, folder, spawn, build):
    installed = Profiler(prefix / "bin/cprof-bpf", folder, spawn)
    assert_finds_the_extra_work(installed.record("-F", 499, "--", build("team.c"), *FAULTY_JOB))


def test_uninstall_removes_just_what_install_put(cprof, folder):
    version = cprof.run("--version").stdout.split()[-1]
    places = (f"DESTDIR={folder}/a b", *PLACES)
    (folder / "a b" / LIBDIR).mkdir(parents=True)
    (folder / "a b" / LIBDIR / "libother.so").touch()
    make("install", *places)
    assert files_in(folder / "a b/opt/cprof") == {
        "bin/cprof-bpf", "include/cprof.h", "lib64/libother.so", "lib64/pkgconfig/cprof.pc",
        "lib64/libcprof.so", "lib64/libcprof.so.0", f"lib64/libcprof.so.{version}",
        "share/man/man1/cprof-bpf.1", "share/bash-completion/completions/cprof-bpf",
        "lib/systemd/system/cprof-bpf.service"}
    make("uninstall", *places)
    assert files_in(folder) == {f"a b/{LIBDIR}/libother.so"}


@pytest.mark.parametrize("place, refreshed", [("searched", True), ("private", False)])
def test_the_loaders_cache_is_refreshed_only_for_its_own_folders(folder, place, refreshed):
    (folder / "alias").symlink_to("searched/lib")
    (folder / "ld.so.conf").write_text(f"{folder}/alias\n")
    # The real ldconfig lists the folders; a call that would rewrite the cache only leaves a file.
    (folder / "ldconfig").write_text(f"""case $* in
        -vNX) /sbin/ldconfig -vNX -f {folder}/ld.so.conf ;;
        *) touch {folder}/refreshed ;;
        esac""")
    make("install", f"PREFIX={folder}/{place}", f"LDCONFIG=sh {folder}/ldconfig")
    assert (folder / "refreshed").exists() == refreshed


@pytest.mark.parametrize("compiler, source, linked", [
    ("gcc", "steps.c", False), ("gfortran", "steps.f90", True)])
def test_a_marked_program_builds_through_pkg_config(staged, cprof, spawn, compiler, source, linked):
    libraries = staged / LIBDIR
    flags = spawn("env", f"PKG_CONFIG_LIBDIR={libraries}/pkgconfig",
                  f"PKG_CONFIG_SYSROOT_DIR={staged}", "pkg-config",
                  "--libs" if linked else "--cflags", "cprof").finish().stdout.split()
    spawn(compiler, "-O2", "-fopenmp", ROOT / "examples" / source, *flags, "-o", "steps").finish()
    assert ("[libcprof.so.0]" in spawn("readelf", "-d", "steps").finish().stdout) == linked
    profile = cprof.record("--", "./steps", under=("env", f"LD_LIBRARY_PATH={libraries}"))
    assert profile.json["steps"]["source"] == "markers"


def test_the_debian_package_names_its_needs_and_finds_a_straggler(folder, spawn, build):
    make("deb", f"DEB_FOLDER={folder}")
    [package] = folder.glob("*.deb")
    needs = spawn("dpkg-deb", "--field", package, "Depends").finish().stdout
    assert {"libbpf1", "libdw1", "libsqlite3-0"} <= set(needs.split())
    spawn("dpkg-deb", "--extract", package, "tree").finish()
    assert "Redistribution" in (folder / "tree/usr/share/doc/cprof-bpf/copyright").read_text()
    unpacked = Profiler(folder / "tree/usr/bin/cprof-bpf", folder, spawn)
    assert_finds_the_extra_work(unpacked.record("-F", 499, "--", build("team.c"), *FAULTY_JOB))


def test_the_static_program_records_and_reports_in_an_empty_root(static, folder, spawn, build):
    shutil.copy(static, folder)
    shutil.copy(build("team.c", "-static"), folder)
    alone = Profiler("/cprof-bpf", Path("."), spawn)
    how = {"under": (*SUDO_BY_NOBODY, "LC_ALL=C.UTF-8", *IN_CHROOT, folder)}
    alone.run("-F", 499, "-o", "run.cprof", "--", "/team", *FAULTY_JOB, **how)
    assert (folder / "run.cprof").stat().st_uid == NOBODY
    assert "extra_work" in alone.run("report", "run.cprof", **how).stdout.split("Cores")[0]


def test_the_static_program_gives_the_sudo_user_their_home_and_groups(static, folder, spawn):
    user = pwd.getpwuid(NOBODY)
    (folder / "group").write_text(f"solvers:x:4321:{user.pw_name}\n")
    in_a_group = ("unshare", "--mount", "sh", "-ec", 'mount --bind group /etc/group; exec "$@"', "")
    Profiler(static, folder, spawn).record(
        "--", "sh", "-c", 'echo "$(id -u), $(id -G), $USER, $HOME" >who',
        under=(*in_a_group, *SUDO_BY_NOBODY))
    expected = f"{NOBODY}, {NOBODY} 4321, {user.pw_name}, {user.pw_dir}\n"
    assert (folder / "who").read_text() == expected


def test_the_static_program_says_what_it_leaves_out(static, folder, spawn, build):
    alone = Profiler(static, folder, spawn)
    assert "static build leaves out serve" in alone.refusal("serve", "run.cprof", status=1)
    profile = alone.record("-F", 499, "--", build("team.c", "-s"), "--steps", 50,
                           under=("env", f"DEBUGINFOD_URLS=file://{folder}"))
    assert profile.process.stderr.count("static build leaves out debuginfod") == 1


def test_the_manual_renders_cleanly_with_every_command_and_option(prefix, cprof, spawn):
    groff = spawn("groff", "-man", "-ww", "-Tascii", "-P-cbou",
                  prefix / "share/man/man1/cprof-bpf.1").finish()
    assert groff.stderr == ""
    assert cprof.run("--version").stdout.strip() in groff.stdout
    for command in COMMANDS:
        assert re.search(rf"cprof-bpf \[?{command}\b", groff.stdout)
    table = (ROOT / "user/cli/option_table.c").read_text()
    assert (set(re.findall(r"^ {7}(?:-., )?--([a-z-]+)", groff.stdout, re.M))
            == set(re.findall(r'^\t\{ "([a-z-]+)", ', table, re.M)))


def test_the_manual_agrees_with_the_help(program, folder, spawn):
    page = ROOT / "packaging/cprof-bpf.1.in"
    fresh = Path(shutil.copy(page, folder))
    spawn(PYTHON, ROOT / "packaging/manual.py", program, fresh).finish()
    assert page.read_text() == fresh.read_text(), "run `make manual`"


def test_completion_offers_the_commands_and_just_the_options_of_each(cprof, complete):
    assert complete("") == set(COMMANDS)
    assert complete("re") == {"record", "report"}
    assert complete("-a --no-c") == {"--no-children", "--no-cache"}
    for command in COMMANDS:
        assert complete(f"{command} --") == options_of(cprof, command) >= {"--help"}


@pytest.mark.parametrize("line, wrong", [
    ("report a.cprof --format", "x"), ("diff a.cprof b.cprof --format", "html"),
    ("schedule a.cprof --format", "html"), ("schedule a.cprof --policy", "x"),
    ("report a.cprof --by", "x"), ("top --order", "x")])
def test_completion_offers_the_values_that_the_program_takes(cprof, complete, line, wrong):
    choices = cprof.refusal(*line.split(), wrong, status=2).split("; choose")[1]
    assert complete(f"{line} ") == set(re.findall(r"\w+", choices)) - {"from", "and", "or"}


def test_completion_offers_files_pids_and_commands_in_their_places(complete, folder):
    for name in ("run.cprof", "run.txt"):
        (folder / name).touch()
    assert complete("report r") == complete("diff run.cprof r") == {"run.cprof"}
    assert complete("-o r") == complete("schedule --rules r") == {"run.cprof", "run.txt"}
    assert f"1,{os.getpid()}" in complete("top -p 1,")
    assert complete("--by cpu,th") == {"cpu,thread"}
    assert complete("--format=sp") == {"speedscope"}
    assert complete("-F ") == set()
    assert "sha256sum" in complete("-F 99 -- sha2")


@pytest.mark.parametrize("ci, status", [("", 0), ("true", 1)])
def test_without_micromamba_only_ci_fails_and_both_name_the_versions(folder, spawn, ci, status):
    (folder / "cat").symlink_to(shutil.which("cat"))
    (folder / "python3.12").mkdir()
    (folder / "python3.12/installed").touch()
    script = spawn("env", f"PATH={folder}", f"CPROF_RUNTIMES={folder}", f"CI={ci}",
                   ROOT / "scripts/install-runtimes").finish(status)
    assert " python3.10 python3.13 " in script.stderr and "put micromamba" in script.stderr
