"""Bad input gets one line with the cause and the remedy, before sampling starts."""

import contextlib
import json
import shutil
import sqlite3

import pytest

from harness import SUDO_BY_NOBODY, UNPRIVILEGED

# The kernel's PIDs end at 2^22.
NO_SUCH_PID = 2**22 + 1


@pytest.fixture
def target(spawn):
    return ("-d", 1, "-p", spawn("sleep", 120).pid)


@pytest.mark.parametrize("options", [
    ("--no-such-option",), ("-F", "0"), ("-F", "fast"), ("-d", "soon"), ("-p", "me"),
    ("--order", "sorted"), ("--format", "bmp"), ("--by", "colour"), ("--steps", "20-10"),
    ("-o", "run.bmp")], ids=" ".join)
def test_a_wrong_option_is_quoted(cprof, target, options):
    assert options[-1] in cprof.refusal(*target, *options, status=2)


@pytest.mark.parametrize("call, hint", [
    ("reprot run.cprof", "did you mean report"), ("schedul run.cprof --check", "mean schedule"),
    ("report.cprof", "put `report` before"), ("diff3", "put -- before"),
    ("report run.cprof --step slow", "did you mean --steps"),
    ("report run.cprof --wall", "record again"), ("diff a.cprof b.cprof --lines", "record again"),
    ("report run.cprof --check", "no option of this command"),
    ("top --wall", "no option of this command")])
def test_a_slip_gets_the_hint_that_fits(cprof, call, hint):
    assert hint in cprof.refusal(*call.split(), status=2)


@pytest.mark.parametrize("command", [(), ("top",)])
def test_the_word_help_shows_the_help(cprof, command):
    assert cprof.run("help", *command).stdout == cprof.run(*command, "--help").stdout


def test_the_help_of_top_explains_its_target_and_keys(cprof):
    text = cprof.run("top", "--help").stdout
    assert "-- COMMAND" in text and "Esc" in text


@pytest.mark.parametrize("word, hint", [
    ("LD_LIBRARY_PATH=/opt/lib", "put env before"), ("./solver --size=3", "drop the quotes"),
    ("./size=3/solver", "check the path")])
def test_a_program_that_is_not_found_gets_the_hint_that_fits(cprof, word, hint):
    assert hint in cprof.run("--", word, status=127).stderr


@pytest.mark.parametrize("step, warned", [("10", True), ("10s", False)])
def test_a_step_without_a_unit_is_seconds_with_a_warning(cprof, step, warned):
    profile = cprof.record("--step", step, "--", "true")
    assert profile.sql("SELECT window_ns FROM v_run") == [(10 * 10**9,)]
    assert ("--steps" in profile.process.stderr) == warned


def test_two_runs_given_to_report_are_pointed_to_diff(cprof):
    runs = [cprof.record("--", "true").recording for _ in range(2)]
    assert "with diff" in cprof.refusal("report", *runs, status=1)


def test_a_missing_pid_is_named(cprof):
    assert str(NO_SUCH_PID) in cprof.refusal("-p", NO_SUCH_PID, status=1)


def test_a_missing_cgroup_is_named(cprof, cgroup):
    assert "absent" in cprof.refusal("-d", 1, "--cgroup", cgroup / "absent", status=1)


def test_without_privilege_the_remedy_is_sudo(cprof, target):
    assert "sudo" in cprof.refusal(*target, status=1, under=UNPRIVILEGED)


def test_a_kernel_without_btf_is_explained(cprof, target):
    hide_btf = ("unshare", "--mount", "sh", "-c",
                'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh")
    assert "BTF" in cprof.refusal("--source", "bpf", *target, status=1, under=hide_btf)
    assert cprof.record(*target, under=hide_btf).caveat("unprivileged")


@pytest.mark.parametrize("name", ["absent/run.cprof", "absent/run.json"])
def test_an_unwritable_output_is_named(cprof, target, name):
    assert name in cprof.refusal(*target, "-o", name, status=1)


def test_our_failure_gives_125_and_the_command_never_runs(cprof, folder):
    cprof.refusal("-o", "absent/run.json", "--", "touch", "ran", status=125)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("name", ["absent.cprof", "empty.cprof", "text.cprof", "other.cprof"])
def test_a_file_that_is_no_recording_is_named(cprof, folder, name):
    (folder / "empty.cprof").touch()
    (folder / "text.cprof").write_text("main;work 1\n" * 100)
    with contextlib.closing(sqlite3.connect(folder / "other.cprof")) as database:
        database.execute("CREATE TABLE recipes (name)")
    cause = f"cannot open {name}" if name == "absent.cprof" else f"{name} is not a recording"
    assert cause in cprof.refusal("report", name, status=1)
    assert not (folder / "absent.cprof").exists()


@pytest.mark.parametrize("name", ["old.cprof", "old.json"])
def test_a_run_that_did_not_start_keeps_an_existing_file(cprof, folder, target, name):
    old = folder / name
    old.write_text("precious")
    old.chmod(0o666)
    cprof.refusal("-o", name, "-p", NO_SUCH_PID, status=1)
    cprof.refusal("-o", name, "-o", "absent/run.txt", *target, status=1)
    cprof.refusal("-o", name, *target, status=1, under=UNPRIVILEGED)
    cprof.run("-o", name, "--", "no-such-program", status=127)
    assert old.read_text() == "precious"
    assert list(folder.iterdir()) == [old]


@pytest.mark.parametrize("path, cause, status", [
    ("./plain", "Permission denied; see that", 126), (".", "Permission denied; see that", 126),
    ("./plain/below", "Not a directory; check the path", 126),
    ("./loop", "Too many levels of symbolic links; check the path", 126),
    ("./busy", "Text file busy; wait until", 126),
    ("./orphan", "No such file or directory; check the path, and a script's #!", 127)])
def test_a_command_that_cannot_run_has_the_kernels_reason(cprof, folder, path, cause, status):
    (folder / "plain").touch()
    (folder / "loop").symlink_to("loop")
    (folder / "orphan").write_text("#!/no/such/shell\n")
    (folder / "orphan").chmod(0o755)
    with open(shutil.copy("/bin/true", folder / "busy"), "ab"):
        assert f"cannot run {path}: {cause}" in cprof.refusal("--", path, status=status)


@pytest.mark.parametrize("under, remedy", [(("env", "-u", "SUDO_UID"), "it is not in PATH"),
                                           (SUDO_BY_NOBODY, "sudo has a PATH of its own")])
def test_sudo_is_blamed_for_a_missing_command_only_if_it_was_used(cprof, under, remedy):
    run = cprof.run("--", "no-such-program", status=127, under=(*under, "PATH=/usr/bin:/bin"))
    assert remedy in run.stderr


def test_a_command_never_runs_as_root_for_want_of_the_right_to_be_the_user(cprof, folder):
    under = (*SUDO_BY_NOBODY, "setpriv", "--bounding-set=-setuid")
    message = cprof.run("--", "touch", "ran", status=126, under=under).stderr
    assert "as the user who called sudo: Operation not permitted" in message
    assert not (folder / "ran").exists()


def test_a_short_option_may_have_an_equals_sign_before_its_value(cprof, folder, spawn):
    pid = spawn("sleep", 120).pid
    cprof.run("-o=x.svg", "-vo=y.json", "-F=499", "-d=.1s", "-j=1", f"-p={pid}",
              "-o", "=apart.txt", "--output==long.txt")
    assert {path.name for path in folder.iterdir()} == {"x.svg", "y.json", "=apart.txt",
                                                        "=long.txt"}
    assert json.loads((folder / "y.json").read_text())["run"]["frequency_hz"] == 499


@pytest.mark.parametrize("word, hint", [
    ("-output=x.svg", "write --output"), ("-order", "write --order"), ("-pid=1", "write --pid"),
    ("-v=1", "takes no value"), ("--wall=1", "takes no value")])
def test_a_misspelt_option_is_not_taken_for_another(cprof, folder, word, hint):
    assert hint in cprof.refusal(word, "--", "true", status=2)
    assert not any(folder.iterdir())


@pytest.mark.parametrize("time", [".5s", "0.5s", "+.5s", " .5 s", "500.ms", "5e2ms"])
def test_every_way_to_write_a_time_is_a_time_to_step_too(cprof, time):
    profile = cprof.record("--step", time, "-d", time, "--", "true")
    assert profile.sql("SELECT window_ns FROM v_run") == [(500_000_000,)]


@pytest.mark.parametrize("step, is_time", [
    (".5x", True), ("-.5s", True), ("0,5s", True), (".omp_outlined.", False),
    ("2d.so:relax", False)])
def test_a_step_is_a_time_or_a_symbol_by_how_it_begins(cprof, step, is_time):
    message = cprof.run("--step", step, "--", "true", status=None).stderr
    assert ("no time" in message) == is_time and step.split(":")[0] in message
