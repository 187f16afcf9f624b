"""A sample is named from the very file that was mapped at its time, or not at all."""

import shutil

import pytest

from harness import PID_NAMESPACE

FOR_EVER_MS = 600_000
MOUNT_NAMESPACE = ("unshare", "--mount")

# Each leaves alpha at a path where we see beta, and runs it with the script's arguments.
DISGUISES = {
    "bind": 'mount --bind alpha beta && "$PWD/beta" "$@"',
    "chroot": 'mkdir -p "jail$PWD" && cp alpha "jail$PWD/beta" && chroot jail "$PWD/beta" "$@"',
    "overlay": 'mkdir top view && cp alpha top/job && cp beta view/job && '
               'mount -t overlay overlay -o lowerdir=top:view view && "$PWD/view/job" "$@"',
}


@pytest.fixture(params=["sha1", "none"], ids=["build_id", "no_build_id"])
def twins(request, build, folder):
    """twins(*flags) puts `alpha` and `beta` in the folder: one layout, with different names."""
    def place(*flags):
        for name in ("alpha", "beta"):
            path = build("twin.c", f"-DNAME={name}", f"-Wl,--build-id={request.param}", *flags)
            shutil.copy(path, folder / name)

    return place


def assert_named(profile, *names, caller="main"):
    """A twin's thread is called after its busy function, so each sample can be checked."""
    for name in names:
        own = profile.stacks.where(lambda stack: stack.name == name)
        exact = own.where(lambda stack: f";{caller};work;{name};" in f";{';'.join(stack.frames)};")
        assert exact.total >= max(5, 0.8 * own.total), profile.stacks
        assert exact.whole_share == 1
        assert profile.stacks.through(name).total == exact.total


def record_script(cprof, script, *args, under=()):
    return cprof.record("-F", 999, "--", *under, "sh", "-ec", script, "sh", *args)


def attach(cprof, job):
    return cprof.record("-F", 999, "-d", "200ms", "-p", job.expect("ready").pid)


def test_processes_that_live_for_20_ms_are_named(cprof, twins):
    twins()
    assert_named(record_script(cprof, "./alpha 20; ./beta 20"), "alpha", "beta")


@pytest.mark.parametrize("disguise", DISGUISES)
def test_another_file_at_the_same_path_does_not_lend_its_names(cprof, twins, disguise):
    twins("-static")
    profile = record_script(cprof, DISGUISES[disguise], 400, under=MOUNT_NAMESPACE)
    assert_named(profile, "alpha")


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_container_that_is_gone_at_once_never_gets_the_hosts_names(cprof, twins, disguise):
    twins("-static")
    stacks = record_script(cprof, DISGUISES[disguise], 20, under=MOUNT_NAMESPACE).stacks
    assert "alpha" in stacks.names
    assert not stacks.through("beta")


@pytest.mark.parametrize("change", ["rm alpha", "mv beta alpha"])
def test_a_file_deleted_or_replaced_after_mapping_keeps_its_names(cprof, twins, spawn, change):
    twins()
    job = spawn("./alpha", FOR_EVER_MS).expect("ready")
    spawn(*change.split()).finish()
    assert_named(attach(cprof, job), "alpha")


def test_a_file_rewritten_in_place_does_not_rename_earlier_samples(cprof, twins):
    twins()
    profile = record_script(cprof, "./alpha 30; cat beta >alpha; ./alpha 30")
    assert_named(profile, "beta")
    assert "alpha" in profile.stacks.names


def test_a_program_that_never_had_a_path_is_named(cprof, twins):
    twins()
    assert_named(cprof.record("-F", 999, "--", "./beta", "memfd", "alpha", 400), "alpha")


def test_exec_changes_the_names_at_the_same_addresses(cprof, twins):
    twins("-static")
    assert_named(cprof.record("-F", 999, "--", "./alpha", 30, "./beta", 30), "alpha", "beta")


def test_a_reused_pid_has_the_names_of_each_process(cprof, twins):
    twins("-static")
    profile = cprof.record("-F", 999, "--", "./alpha", "as", 500, 30, "./alpha", "./beta",
                           under=PID_NAMESPACE)
    assert_named(profile, "alpha", "beta")
    assert max(profile.pids) == 500


def test_a_library_loaded_at_anothers_address_has_its_own_names(cprof, twins, build):
    twins("-shared", "-fPIC")
    profile = cprof.record("-F", 999, "--", build("twin.c"), "load", 30, "./alpha", "./beta")
    first, second = [line for line in profile.process.stdout.splitlines() if line[:3] == "at "]
    assert first == second
    assert_named(profile, "alpha", "beta")


def test_a_process_whose_main_thread_ended_is_named(cprof, twins, spawn, folder):
    twins()
    job = spawn("./alpha", "thread", FOR_EVER_MS).expect("ready")
    (folder / "alpha").unlink()
    assert_named(attach(cprof, job), "alpha", caller="survive")


def test_a_target_one_pid_namespace_deeper_has_the_pid_that_we_see(cprof, twins):
    twins()
    # The shell reads its PID from our /proc, which the deeper namespace still has mounted.
    script = 'read -r pid rest </proc/self/stat; echo "pid $pid"; exec ./alpha 200'
    profile = cprof.record("-F", 999, "--", "unshare", "--pid", "--fork", "sh", "-ec", script,
                           under=PID_NAMESPACE)
    assert_named(profile, "alpha")
    busiest = max(profile.json["threads"], key=lambda thread: thread["samples"])
    assert busiest["pid"] == profile.process.value("pid") != 1
