"""Each way to name a target samples all of it, and nothing else."""

import os
import signal

import pytest

from harness import NOBODY, PID_NAMESPACE, SUDO_BY_NOBODY

# Starts one spinner at once and another when the FIFO `go` is written, then spins itself.
FAMILY = '"$0" --name early & read _ <go; "$0" --name late & exec "$0" --name parent'


def test_a_list_of_pids_leaves_out_a_bystander(cprof, spinner):
    one, other, _ = spinner(), spinner(), spinner()
    assert cprof.record("-d", 1, "-p", f"{one.pid},{other.pid}").pids == {one.pid, other.pid}


@pytest.mark.parametrize("options, names", [
    ((), {"parent", "early", "late"}), (("--no-children",), {"parent"})])
def test_present_and_future_children_are_followed_unless_declined(
        cprof, spawn, build, folder, options, names):
    os.mkfifo(folder / "go")
    parent = spawn("sh", "-c", FAMILY, build("spinner.c")).expect("ready")
    profile = cprof.start("-d", 1, "-p", parent.pid, *options)
    (folder / "go").write_text("\n")
    assert profile.finish().stacks.through("spin").names == names


def test_a_cgroup_includes_those_below_it(cprof, spinner, cgroup):
    inside, below, _ = spinner(), spinner(), spinner()
    (cgroup / "below").mkdir()
    (cgroup / "cgroup.procs").write_text(str(inside.pid))
    (cgroup / "below" / "cgroup.procs").write_text(str(below.pid))
    assert cprof.record("-d", 1, "--cgroup", cgroup).pids == {inside.pid, below.pid}


@pytest.mark.parametrize("target", [("-a",), ()])
def test_all_means_our_pid_namespace_with_its_pids(cprof, spinner, build, target):
    spinner("--name", "outside")
    script = '"$0" --name inside >/dev/null & echo "inside $!"; exec "$@"'
    profile = cprof.record(
        "-d", 1, *target, under=PID_NAMESPACE + ("sh", "-c", script, build("spinner.c")))
    assert profile.thread(profile.process.value("inside"))["name"] == "inside"
    assert profile.stacks.through("spin").names == {"inside"}


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 7", 7), ("kill -TERM $$", 128 + signal.SIGTERM)])
def test_the_exit_status_is_the_commands(cprof, script, status):
    profile = cprof.record("--", "sh", "-c", script, status=None)
    assert profile.process.status == status
    assert profile.json["version"] == 1


def test_a_command_that_is_not_found_gives_127(cprof):
    assert "no-such-program" in cprof.run("--", "no-such-program", status=127).stderr


def test_under_sudo_the_user_runs_the_command_and_owns_the_outputs(cprof, folder):
    profile = cprof.record("--", "sh", "-c", "id -u >ids; id -G >>ids", under=SUDO_BY_NOBODY)
    assert set((folder / "ids").read_text().split()) == {str(NOBODY)}
    for ending in ("cprof", "json", "folded", "txt"):
        status = profile.path(ending).stat()
        assert (status.st_uid, status.st_gid) == (NOBODY, NOBODY)
