"""Julia and numba have names once their switch is on, and what we cannot see into is said."""

import pytest

from harness import WORKLOADS
from runtimes import each_of, tool


def julia(runtime, *words, switch="ENABLE_GDBLISTENER=1"):
    return ("env", switch, "JITDUMPDIR=.", "JULIA_DEPOT_PATH=.:", tool(runtime, "julia"),
            "--startup-file=no", "-t", "2,0", WORKLOADS / "late.jl", *words)


def attach(cprof, job, seconds=0.6):
    return cprof.record("-F", 499, "-d", seconds, "-p", job.expect("ready").pid)


@each_of("julia")
def test_a_slow_task_of_julias_threads_is_the_straggler(cprof, spawn, runtime):
    profile = attach(cprof, spawn(*julia(runtime, "late", 60)), 2)
    assert profile.stacks.through("slow_task_[j]").whole_share >= 0.98
    [finding] = [found for found in profile.json["findings"] if found["cause"] == "more-work"]
    assert finding["functions"][0] == "slow_task"


@each_of("julia")
def test_julias_collector_is_put_down_to_the_code_that_allocates(cprof, spawn, runtime):
    report = attach(cprof, spawn(*julia(runtime, "litter", 60)), 1.5).json
    assert "litter!" in [found["functions"][0] for found in report["findings"]
                         if found["cause"] == "gc"]


@each_of("julia")
def test_without_its_switch_julia_is_told_which(cprof, spawn, runtime):
    caveat = attach(cprof, spawn(*julia(runtime, "late", 60, switch="A=1"))).caveat("unnamed-code")
    assert "Julia" in caveat and "ENABLE_GDBLISTENER=1" in caveat and "dbgsym" not in caveat


@each_of("numba")
def test_numba_has_names_and_whole_stacks_below_its_python_caller(cprof, spawn, runtime):
    stacks = attach(cprof, spawn(tool(runtime, "python3"), WORKLOADS / "jitted.py")).stacks
    inner = stacks.through("__main__::inner_[j]").through("drive (jitted.py)")
    assert inner.total >= 0.95 * stacks.total and inner.whole_share == 1


def test_a_jitdump_file_names_code_and_unwinds_it_with_no_frame_pointer(cprof, spawn, build):
    stacks = attach(cprof, spawn(build("dumper.c"))).stacks
    assert stacks.where(lambda stack: stack.frames[-2:] == ["main", "dumped_[j]"]
                        and "[truncated]" not in stack.frames).total >= 0.95 * stacks.total > 0


@pytest.mark.parametrize("language, command", [
    ("Ruby", ("ruby", "-e", "puts 'ready'; $stdout.flush; loop { 7 * 7 }")),
    ("PHP", ("php", "-r", 'echo "ready\\n"; for ($i = 0;; $i++);')),
    ("Perl", ("perl", "-e", '$| = 1; print "ready\\n"; $i++ while 1')),
    ("Lua", ("lua5.4", "-e", "print('ready') io.flush() while true do end")),
    ("LuaJIT", ("luajit", "-e",
                "print('ready') io.flush() local i = 0 while true do i = i + 1 end")),
])
def test_scripts_that_are_not_shown_are_said_to_be_missing(cprof, spawn, language, command):
    profile = attach(cprof, spawn(*command), 0.3)
    assert f"in {command[0]}, which runs {language}." in profile.caveat("script-frames-missing")
    assert "dbgsym" not in profile.text and "--stack-limit" not in profile.text
