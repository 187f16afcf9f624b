"""JavaScript's functions have names and whole stacks, with no flag, in old and new Nodes."""

import json
import re
from collections import Counter

import pytest

from harness import PID_NAMESPACE, WORKLOADS
from runtimes import each_of, tool

every_node = each_of("node20", "node26")
SCRIPT = WORKLOADS / "churn.js"
CHAIN = ["(anonymous)", "chain", "outer", "young", "middle"]


def functions(stack):
    return re.findall(r"([^;]+) \(churn\.js\)_\[[ij]\]", ";".join(stack.frames))


def is_right(stack):
    own = functions(stack)
    return ("[truncated]" not in stack.frames and len(own) >= 2 and own[:5] == CHAIN[:len(own)]
            and own[5:] in ([], ["heavy"], ["light"], ["(anonymous)"], ["seeds"]))


def is_in_order(stack):
    """Code that was thrown away before we read it has lost its inlined functions, and no more."""
    rest = iter([*CHAIN, "heavy", "light", "(anonymous)", "seeds"])
    return "[truncated]" not in stack.frames and all(name in rest for name in functions(stack))


def in_script(profile):
    return profile.stacks.where(lambda stack: "node::Start" in stack.frames
                                or "[truncated]" in stack.frames)


@every_node
@pytest.mark.parametrize("flags", [(), ("--max-lazy", "--no-opt", "--no-maglev", "--no-sparkplug"),
                                   ("--no-opt", "--no-maglev", "--always-sparkplug"),
                                   ("--no-turbofan", "--maglev")],
                         ids=["plain", "interpreted", "baseline", "maglev"])
def test_a_known_chain_is_whole_and_right_while_closures_move(cprof, spawn, runtime, flags):
    job = spawn(tool(runtime, "node"), "--max-semi-space-size=1", *flags, SCRIPT, "chain", 60)
    stacks = in_script(cprof.record("-F", 999, "-d", 1.2, "-p", job.expect("ready").pid))
    assert stacks.total >= 300
    assert stacks.where(is_in_order).total >= 0.98 * stacks.total
    # Three recompilations, each of which may hide the inlined functions of one batch.
    assert stacks.where(is_right).total >= 0.75 * stacks.total
    assert stacks.where(lambda stack: "heavy" in functions(stack)).total > stacks.total / 3


@each_of("node20")
def test_node_in_a_container_is_read_from_outside(cprof, spawn, runtime):
    job = spawn(tool(runtime, "node"), SCRIPT, "chain", 60, under=PID_NAMESPACE).expect("ready")
    stacks = in_script(cprof.record("-F", 999, "-d", 0.5, "-p", job.pid))
    assert stacks.where(is_in_order).total >= 0.98 * stacks.total > 0
    assert stacks.where(is_right).total >= 0.5 * stacks.total


@each_of("node26")
def test_the_hottest_functions_have_the_shares_that_node_gives_them(cprof, spawn, folder, runtime):
    job = spawn(tool(runtime, "node"), "--cpu-prof", "--cpu-prof-name=own.json",
                "--cpu-prof-interval=500", SCRIPT, "chain", 3).expect("ready")
    ours, theirs = Counter(), Counter()
    for stack in cprof.record("-F", 1999, "-p", job.pid).stacks:
        ours[(functions(stack) or [""])[-1]] += stack.count
    for node in json.loads((folder / "own.json").read_text())["nodes"]:
        theirs[node["callFrame"]["functionName"]] += node["hitCount"]
    mine, nodes = (counts["heavy"] / (counts["heavy"] + counts["light"])
                   for counts in (ours, theirs))
    assert mine == pytest.approx(nodes, abs=0.05)


@every_node
def test_time_in_the_collector_is_put_down_to_the_code_that_allocates(cprof, runtime):
    report = cprof.record("--", tool(runtime, "node"), "--single-threaded-gc", SCRIPT, "litter",
                          1.5).json
    [finding] = [found for found in report["findings"] if found["cause"] == "gc"]
    assert finding["functions"][0] == "litter"
