"""Judges what `scenarios` did in the guest. Under emulation, only counts and shares mean much."""

import json
import re

import pytest

# Instructions that the verifier walks: about twice today's most, on any kernel and processor. Its
# own limit is a million, but every start waits for it, and one careless loop multiplies a count.
CEILINGS = {"sample_off_cpu": 40_000, "on_probe": 30_000, "on_switch": 20_000, "on_timer": 20_000,
            "on_waking": 15_000, "visit_threads": 5_000, "on_fork": 4_000}
OTHER_CEILING = 1_000
# Far fewer than any scenario's busy thread gets, and more than a stray few.
SOME_SAMPLES = 10


def sampled_names(run):
    return {name for name in run.stacks.names
            if run.stacks.where(lambda stack: stack.name == name).total >= SOME_SAMPLES}


def kernel_part(stack):
    return [frame for frame in stack.frames if frame.endswith("_[k]")]


def whole_stacks(run):
    """A slow emulator can leave a ring short. Only the samples counted for that may be cut."""
    assert run.stacks.through("[truncated]").total <= run.json["samples"]["without_stack"]
    return run.stacks.where(lambda stack: "[truncated]" not in stack.frames)


def from_main(stack):
    """The user frames from main on. The guest has no symbols for some of libc's before it."""
    assert stack.frames[0] == "_start"
    user = stack.frames[:len(stack.frames) - len(kernel_part(stack))]
    return user[user.index("main"):]


@pytest.mark.parametrize("options", ["default", "wall", "largest"])
def test_the_verifier_takes_every_program_within_its_ceiling(guest, series, options, capsys):
    run = guest.run(f"load_{options}")
    names = {program["id"]: program.get("name")
             for program in json.loads(run.path("programs").read_text())}
    pairs = re.findall(r"prog_id:\t(\d+)\nverified_insns:\t(\d+)", run.path("fdinfo").read_text())
    counts = sorted(((int(count), names[int(number)]) for number, count in pairs), reverse=True)
    with capsys.disabled():
        print(f"\nverified instructions on {series}, {options}:",
              ", ".join(f"{name} {count}" for count, name in counts))
    assert {"on_timer", "on_switch", "on_probe", "sample_off_cpu"} <= {name for _, name in counts}
    assert [(name, count) for count, name in counts
            if count > CEILINGS.get(name, OTHER_CEILING)] == []


def test_a_stack_of_many_pages_has_its_exact_frames(guest):
    stacks = whole_stacks(guest.run("stacks")).where(lambda stack: stack.name == "recursion")
    assert stacks.total >= SOME_SAMPLES
    for stack in stacks:
        assert from_main(stack)[:102] == ["main", *["descend"] * 100, "bottom"]


def test_a_system_call_has_named_kernel_frames_on_a_whole_user_stack(guest, machine):
    stacks = whole_stacks(guest.run("stacks")).through("vfs_read_[k]")
    assert stacks.total >= SOME_SAMPLES
    for stack in stacks:
        main, fill, call = from_main(stack)
        assert (main, fill) == ("main", "fill") and "read" in call
        assert kernel_part(stack)[0].startswith(machine.system_call_entry)
        assert "ksys_read_[k]" in stack.frames


def test_a_pid_target_is_that_process_alone(guest):
    run = guest.run("pid")
    assert sampled_names(run) == run.stacks.names == {"outside"}


def test_the_whole_machine_includes_every_busy_process(guest):
    assert sampled_names(guest.run("all")) >= {"inside", "outside"}


def test_a_cgroup_target_is_the_processes_below_it_alone(guest):
    run = guest.run("cgroup")
    assert sampled_names(run) == run.stacks.names == {"inside"}


@pytest.mark.parametrize("source", ["pthread", "openmp", "markers"])
def test_steps_are_found_with_both_workers(guest, source):
    steps = guest.run(source).json["steps"]
    assert (steps["source"], steps["workers"]) == (source, 2)
    assert steps["count"] >= 5


@pytest.mark.parametrize("source", ["pthread", "openmp", "markers"])
def test_probes_share_a_link_where_the_kernel_can(guest, series, source):
    links = json.loads(guest.run(source).path("links").read_text())
    # A bpftool older than the kernel gives the type's number.
    shared = any(link["type"] in ("uprobe_multi", 12) for link in links)
    assert shared == (series != "6.1")


def test_page_faults_are_sampled_where_they_happen(guest):
    assert guest.run("events").stacks.through("touch").total >= SOME_SAMPLES


@pytest.mark.parametrize("name, cause", [("quota", "throttled"), ("shared_cpu", "preempted")])
def test_a_cpu_quota_is_told_from_a_shared_cpu(guest, name, cause):
    assert [straggler["cause"] for straggler in guest.run(name).json["stragglers"]] == [cause]


@pytest.mark.parametrize("locker", ["left_then_right", "right_then_left"])
def test_wall_shows_a_deadlocked_thread_at_its_lock(guest, locker):
    # Its other stacks are from when the scenario has it paused, or has woken it for that.
    stacks = guest.run("wall").stacks.through(locker)
    [stack] = stacks.through("futex_wait_[k]").through("[blocked]")
    assert stack.count >= SOME_SAMPLES
    assert stack.frames[0] != "[truncated]" and stack.frames[-1] == "[blocked]"
    assert any("pthread_mutex_lock" in frame for frame in stack.frames)


def test_a_commands_sleep_is_booked_under_its_own_name(guest):
    blocked = guest.run("command").stacks.through("[blocked]")
    assert blocked.names == {"sleep"} and blocked.total >= SOME_SAMPLES


def test_a_command_that_started_is_never_said_to_have_failed(guest, machine):
    if machine.name == "amd64":
        assert set((guest.folder / "command.released").read_text().splitlines()) == {"status 0"}
    assert "cannot run" not in guest.run("command").stderr


@pytest.mark.parametrize("how", ["stack", "lock"])
def test_a_page_fault_that_hangs_holds_up_neither_samples_nor_the_end(guest, how):
    run = guest.run(f"stall_{how}")
    samples = run.json["samples"]
    assert samples["taken"] == samples["kept"] >= SOME_SAMPLES
    if how == "stack":
        assert whole_stacks(run).through("touch_stalled_page").total >= SOME_SAMPLES
        assert "hangs" not in run.stderr
    else:
        assert ") D " in run.path("threads").read_text()
        assert "only running threads are sampled" in run.stderr


def test_hidden_kernel_addresses_give_one_frame_and_one_warning(guest):
    run = guest.run("hidden_symbols")
    stacks = run.stacks.where(kernel_part)
    assert stacks.total >= SOME_SAMPLES
    for stack in stacks:
        assert kernel_part(stack) == ["[kernel]_[k]"]
        assert from_main(stack)[:2] == ["main", "fill"]
    assert run.stderr.count("kptr_restrict") == 1


@pytest.mark.parametrize("name", ["cpu_gap", "one_cpu"], ids=["unpinned", "pinned"])
def test_online_cpus_with_a_gap_are_all_sampled_wherever_we_run(guest, name):
    assert (guest.folder / "cpu_gap.online").read_text() == "0,2-3\n"
    samples = guest.run(name).samples_by_cpu
    assert set(samples) == {0, 2, 3} and min(samples.values()) >= SOME_SAMPLES


@pytest.mark.parametrize("name", ["returned", "newcomer"])
def test_a_cpu_that_comes_online_during_the_run_is_sampled(guest, name):
    run = guest.run("hotplug")
    assert name in sampled_names(run)
    assert run.stacks.where(lambda stack: stack.name == name).share("spin") > 0.5


def test_every_cpu_is_sampled_under_the_usual_file_limit(guest):
    assert set(guest.run("every_cpu").samples_by_cpu) == set(range(guest.cpus))


def test_the_kernel_holds_just_the_rings_that_the_report_counts(guest):
    run = guest.run("every_cpu")
    rings = [each for each in json.loads(run.path("maps").read_text()) if each["type"] == "ringbuf"]
    assert sum(ring["max_entries"] for ring in rings) == run.json["rings"]["size_bytes"]


def test_a_rate_above_the_kernels_limit_is_refused_with_the_remedy(guest):
    [line] = guest.run("rate_limit", status=1).stderr.splitlines()
    assert "500 Hz" in line and "kernel.perf_event_max_sample_rate" in line


def test_lockdown_is_named_as_the_cause_with_the_remedy(guest):
    [line] = guest.run("lockdown", status=1).stderr.splitlines()
    assert "lockdown forbids" in line and "lockdown=integrity" in line


def test_the_kernel_reports_no_bug(guest):
    assert not re.findall(r".*(?:BUG:|WARNING:|Oops).*", (guest.folder / "kernel.log").read_text())
