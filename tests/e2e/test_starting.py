"""In poor surroundings a run works in full, or says once what is lacking."""

import os
import re
import resource
import signal

import pytest
from harness import CPUS, NOBODY, SUDO_BY_NOBODY, UNPRIVILEGED, Stacks, wait_for
from killing import assert_runs_on, threads_of


def with_capabilities(*names):
    listed = ",".join(f"+{name}" for name in names)
    return (*UNPRIVILEGED, f"--inh-caps={listed}", f"--ambient-caps={listed}")


def with_tmpfs(place, size="1m"):
    return ("unshare", "--mount", "sh", "-c",
            f'mount -t tmpfs -o size={size} none {place} && exec "$@"', "sh")


ENOUGH = with_capabilities("bpf", "perfmon", "sys_ptrace")


@pytest.fixture
def target(spinner):
    return ("-F", 999, "-d", "200ms", "-p", spinner().pid)


@pytest.mark.parametrize("under", [
    ENOUGH, ("prlimit", "--memlock=0"), ("prlimit", "--nofile=32:4096"), ("taskset", "-c", CPUS[0])
], ids=["capabilities", "no memlock", "a low soft file limit", "one CPU"])
def test_what_is_no_obstacle_gives_whole_named_stacks(cprof, spinner, under):
    job = spinner("--cpu", CPUS[1])
    stacks = cprof.record("-F", 999, "-d", "200ms", "-p", job.pid, under=under).stacks
    assert stacks.share("spin") > 0.9 and stacks.whole_share > 0.9


@pytest.mark.parametrize("under, remedy", [
    (with_capabilities("bpf"), "CAP_PERFMON"),
    (with_capabilities("perfmon"), "CAP_BPF"),
    (("setpriv", "--bounding-set=-all"), "CAP_BPF"),
    (("prlimit", "--nproc=1", *ENOUGH), "ulimit -u"),
    (("prlimit", "--fsize=20000"), "ulimit -f"),
    (with_tmpfs("/proc"), "mount -t proc"),
    (with_tmpfs("/sys"), "mount /sys"),
], ids=["only BPF", "only PERFMON", "powerless root", "threads", "file size", "/proc", "/sys"])
def test_what_is_lacking_is_named_with_its_remedy(cprof, target, under, remedy):
    assert remedy in cprof.refusal("--source", "bpf", *target, status=1, under=under)


def test_the_proc_of_another_pid_namespace_is_refused_or_for_a_command_warned_of(cprof, build):
    under = ("unshare", "--pid", "--fork", "--kill-child")
    assert "--mount-proc" in cprof.refusal("-d", 1, "-p", 1, status=1, under=under)
    profile = cprof.record("-F", 999, "--", build("spinner.c"), "--ms", 100, under=under)
    assert "warning: /proc is that of another" in profile.process.stderr
    assert profile.stacks.through("spin")


def test_a_low_file_limit_is_refused_with_one_that_gives_the_same_names(cprof, target):
    def roots(**how):
        stacks = cprof.record(*target, **how).stacks.through("spin")
        return {tuple(stack.frames[:stack.frames.index("spin")]) for stack in stacks}

    for limit in 6, 8, 40, 90:
        message = cprof.refusal(*target, status=1, under=("prlimit", f"--nofile={limit}"))
        assert "ulimit -n" in message
    enough = int(re.search(r"ulimit -n to (\d+)", message)[1])
    assert roots(under=("prlimit", f"--nofile={enough}")) & roots()


def test_files_that_run_out_during_the_run_are_warned_of(cprof, spawn, build, folder):
    os.mkfifo(folder / "go")
    job = spawn("sh", "-c", 'read _ <go; exec "$0"', build("spinner.c"))
    profiler = cprof.start("-p", job.pid).process
    limits = resource.prlimit(profiler.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(profiler.pid, resource.RLIMIT_NOFILE, (8, limits[1]))
    (folder / "go").write_text("\n")
    profiler.expect("cprof-bpf: warning: too many open files")
    resource.prlimit(profiler.pid, resource.RLIMIT_NOFILE, limits)
    job.end()
    profiler.finish()


def test_memory_that_cannot_be_locked_is_named(cprof, spinner):
    # Each user may lock a little whatever the limit, and two runs use that up.
    options, under = ("-p", spinner().pid), ("prlimit", "--memlock=0", *ENOUGH)
    with open("/proc/sys/kernel/perf_event_mlock_kb") as file:
        fitting = int(file.read()) // 256
    for _ in range(fitting + 1):
        process = cprof.spawn(*options, under=under).expect("cprof-bpf: ")
        if "sampling" not in process.stderr:
            break
    assert re.fullmatch(r"cprof-bpf: cannot lock .*; .*ulimit -l\n", process.finish(1).stderr)


@pytest.mark.parametrize("options", [(), ("--wall",)])
def test_stacks_alone_still_come_with_the_reason_for_no_samples(cprof, cgroup, options):
    live = cprof.run("-f", "-d", "100ms", "-o", "run.cprof", "--cgroup", cgroup, *options)
    for process in live, cprof.run("report", "run.cprof", "-f"):
        assert process.stdout == "" and "no thread belonged to the target" in process.stderr


def test_a_stopped_target_is_called_idle_and_stays_stopped(cprof, team):
    job = team()
    job.signal(signal.SIGSTOP)
    wait_for(lambda: {fields[0] for fields in threads_of(job.pid).values()} == {"T"}, "the stop")
    assert "idle" in cprof.run("-f", "-d", "200ms", "-p", job.pid).stderr
    assert {fields[0] for fields in threads_of(job.pid).values()} == {"T"}
    job.signal(signal.SIGCONT)
    assert_runs_on(job.pid)


def test_a_zombie_is_refused_and_keeps_its_status(cprof, spawn):
    job = spawn("sh", "-c", "exit 7")
    os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
    assert "zombie" in cprof.refusal("-p", job.pid, status=1)
    job.finish(7)


@pytest.mark.parametrize("name", ["run.cprof", "run.json"])
def test_a_full_disk_is_found_before_the_command_runs_and_the_old_file_stays(cprof, folder, name):
    (folder / "disk").mkdir()
    script = f'echo precious > disk/{name}; "$@"; status=$?; cp -r disk after; exit $status'
    message = cprof.refusal("-o", f"disk/{name}", "--", "touch", "ran", status=125,
                            under=(*with_tmpfs("disk", "1"), "sh", "-c", script, "sh"))
    assert name in message and "No space" in message and not (folder / "ran").exists()
    assert [path.read_text() for path in (folder / "after").iterdir()] == ["precious\n"]


def test_a_full_or_missing_temporary_folder_has_tmpdir_as_its_remedy(cprof, folder, target):
    (folder / "disk").mkdir()
    for place in "disk", "absent":
        under = (*with_tmpfs("disk", "1"), "env", f"TMPDIR={folder / place}")
        assert "set TMPDIR" in cprof.refusal(*target, status=1, under=under)


def test_a_name_that_is_too_long_is_refused_before_sampling(cprof, target):
    assert "too long" in cprof.refusal(*target, "-o", "x" * 300 + ".json", status=1)


def test_a_signal_before_sampling_keeps_the_old_files(cprof, folder):
    (folder / "old.json").write_text("precious")
    under = ("strace", "-o", "/dev/null", "-e", "inject=perf_event_open:signal=TERM:when=1")
    cprof.refusal("-o", "old.json", "--", "touch", "ran", status=128 + signal.SIGTERM, under=under)
    assert [path.read_text() for path in folder.iterdir()] == ["precious"]


def test_closed_streams_lend_their_numbers_to_none_of_our_files(cprof, target):
    def closing(streams):
        return ("sh", "-c", f'exec "$@" {streams}', "sh")

    assert Stacks.parse(cprof.run(*target, "-f", under=closing("<&- 2>&-")).stdout).through("spin")
    assert "Bad file descriptor" in cprof.run(*target, status=1, under=closing(">&-")).stderr


def test_under_sudo_the_user_owns_every_kind_of_file(cprof, target, folder):
    cprof.run(*target, "-d", 1, "--every", "500ms", "--eager", "-o", "%t.cprof", "-o", "%t.pb.gz",
              "-o", "last.html", under=SUDO_BY_NOBODY)
    assert {path.suffix for path in folder.iterdir()} == {".cprof", ".cache", ".gz", ".html"}
    assert {(path.stat().st_uid, path.stat().st_gid) for path in folder.iterdir()} == {
        (NOBODY, NOBODY)}
