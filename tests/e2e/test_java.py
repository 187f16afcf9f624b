"""Java's methods have names and whole stacks, with no flag, in each release of HotSpot."""

import json
import re
from collections import Counter
from functools import cache

import pytest

from harness import PID_NAMESPACE, WORKLOADS, Process
from runtimes import each_of, tool

every_jdk = each_of("jdk17", "jdk21", "jdk25")
# In a virtual machine, the first use of a page can take longer than all that the program does.
TOUCHED_HEAP = ("-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch")
CHAIN = [f"demo.Churn.{name}" for name in ("chain", "outer", "middle")]
EXACT = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")


@cache
def classes(folder):
    Process("/usr/bin/javac", "-d", folder / "classes", WORKLOADS / "Churn.java").finish()
    return folder / "classes"


@pytest.fixture
def java(session_folder, runtime):
    return lambda *words: (tool(runtime, "java"), "-Xmx512m", "-cp", classes(session_folder),
                           *(word for word in words if str(word).startswith("-")), "demo.Churn",
                           *(word for word in words if not str(word).startswith("-")))


def methods(stack):
    return [frame[:-4] for frame in stack.frames if re.fullmatch(r"[a-z]+\..*_\[[ij]\]", frame)]


def is_right(stack):
    """Whole, with the known chain or the start of it, and only a callee of `middle` below."""
    own = [name for name in methods(stack) if re.fullmatch(r"demo\.Churn\.[a-z]+", name)]
    return ("[truncated]" not in stack.frames and methods(stack)[:1] == ["java.lang.Thread.run"]
            and own[:3] == CHAIN[:len(own)] and own[3:] in ([], ["demo.Churn.heavy"],
                                                            ["demo.Churn.light"]))


def in_chain(profile):
    return profile.stacks.where(lambda stack: stack.name.startswith("a-thread"))


@every_jdk
@pytest.mark.parametrize("flags", [(), EXACT, ("-Xint",), ("-XX:TieredStopAtLevel=1",)],
                         ids=["plain", "exact", "interpreted", "c1"])
def test_a_known_chain_is_whole_and_right_amid_collections(cprof, spawn, java, flags):
    job = spawn(*java(*flags, *TOUCHED_HEAP, "chain", 60)).expect("ready")
    stacks = in_chain(cprof.record("-F", 999, "-d", 1.2, "-p", job.pid))
    assert stacks.total >= 300 and stacks.names == {"a-thread-with-a-long-name"}
    assert stacks.where(is_right).total >= 0.98 * stacks.total
    # Without EXACT, the processor decides which of the two inlined loops a sample is named for.
    in_loops = stacks.where(lambda stack: {"demo.Churn.heavy", "demo.Churn.light"}
                            & set(methods(stack)))
    assert in_loops.total > stacks.total / 3


@each_of("jdk17")
def test_a_jvm_in_a_container_is_read_from_outside(cprof, spawn, java):
    job = spawn(*java("chain", 60), under=PID_NAMESPACE).expect("ready")
    stacks = in_chain(cprof.record("-F", 999, "-d", 0.5, "-p", job.pid))
    assert stacks.names == {"a-thread-with-a-long-name"}
    assert stacks.where(is_right).total >= 0.98 * stacks.total


@each_of("jdk21")
def test_the_hottest_methods_have_the_shares_that_jfr_gives_them(cprof, spawn, java, runtime):
    job = spawn(*java(*EXACT, "-XX:StartFlightRecording=filename=run.jfr,settings=none,"
                      "+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=1ms",
                      "chain", 5)).expect("ready")
    ours = Counter()
    for stack in in_chain(cprof.record("-F", 1999, "-p", job.pid)):
        ours[(methods(stack) or [""])[-1].split(".")[-1]] += stack.count
    events = json.loads(spawn(tool(runtime, "jfr"), "print", "--json", "--stack-depth", 1,
                              "run.jfr").finish().stdout)["recording"]["events"]
    theirs = Counter(event["values"]["stackTrace"]["frames"][0]["method"]["name"]
                     for event in events)
    mine, jfrs = (counts["heavy"] / (counts["heavy"] + counts["light"])
                  for counts in (ours, theirs))
    assert mine == pytest.approx(jfrs, abs=0.05)


@every_jdk
def test_a_thread_that_stands_still_has_the_frames_that_jstack_shows(cprof, spawn, java, runtime):
    job = spawn(*java("-Xbatch", "still", 0)).expect("warm")
    dump = ""
    while "Thread.sleep" not in dump:
        dump = spawn(tool(runtime, "jstack"), job.pid).finish().stdout
    main = dump[dump.index('"main"'):].split("\n\n")[0]
    stacks = cprof.record("--wall", "-d", 0.5, "-p", job.pid).stacks.where(
        lambda stack: "demo.Churn.still" in methods(stack))
    assert {tuple(methods(stack)) for stack in stacks} == {
        tuple(reversed(re.findall(r"at ([\w.$]+)\(", main)))}
    assert any(frame.endswith("_[i]") for frame in stacks[0].frames)


@pytest.mark.parametrize("runtime, pool", [("jdk17", "executor"), ("jdk17", "forkjoin")])
def test_a_slow_task_is_the_straggler_in_its_own_method(cprof, java, pool):
    profile = cprof.record("-F", 299, "--", *java(pool, 2.5))
    findings = [found for found in profile.json["findings"] if found["cause"] == "more-work"]
    assert len(findings) == 1, profile.text
    [finding] = findings
    assert {"demo.Churn.slowTask", "demo.Churn.light"} & set(finding["functions"][:1])
    assert not [thread for thread in profile.json["threads"]
                if "Compiler" in thread["name"] and thread.get("useful") is not None]


@each_of("jdk17", "jdk25")
def test_pauses_for_the_collector_are_put_down_to_the_code_that_allocates(cprof, java):
    report = cprof.record("--", *java("-XX:+UseParallelGC", "-Xmn16m", "litter", 2)).json
    [finding] = [found for found in report["findings"] if found["cause"] == "gc"]
    assert finding["functions"][0] == "demo.Churn.litter"
    assert report["efficiency"]["workers"] == 1
    assert "main" in [thread["name"] for thread in report["threads"]]
