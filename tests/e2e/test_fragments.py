"""Recording cprof_fragment_begin() and cprof_fragment_end()."""

import pytest

STEPS = 60


@pytest.fixture
def record(cprof, build):
    return lambda mode, steps=STEPS: cprof.record(
        "-F", 999, "--", build("fragments.c"), steps, mode)


def test_fragments_keep_their_order_and_the_shifted_number_of_their_step(record):
    profile = record("clean")
    one_step = [("fwd", 0, 0), ("bwd", 0, 0), ("fwd", 0, 1), ("bwd", 0, 1), ("send", 1, 0)]
    rows = profile.sql("SELECT step, name, stage, microbatch FROM v_fragments ORDER BY begin_ns")
    assert rows == [(step, *fragment) for step in range(STEPS) for fragment in one_step]
    assert profile.json["fragment_marks_skipped"] == 0
    assert profile.json["steps"]["workers"] == 1


def test_samples_carry_their_fragment(cprof, record):
    profile = record("clean")
    stacks = cprof.report(profile.recording, "--by", "fragment").stacks
    assert stacks.total == profile.stacks.total
    for function, name in ("forward", "fwd"), ("backward", "bwd"):
        root = f"[fragment:{name}:0]"
        assert {stack.frames[0] for stack in stacks.through(function)} == {root}
        assert profile.sql("SELECT count(*) FROM v_samples WHERE fragment = ? AND stage = 0",
                           name) == [(stacks.through(root).total,)]


def test_unbalanced_and_nested_markers_are_counted_and_spoil_no_others(record):
    profile = record("sloppy")
    assert dict(profile.sql("SELECT name, count(*) FROM v_fragments GROUP BY name")) == {
        "fwd": 2 * STEPS, "bwd": 2 * STEPS, "send": STEPS, "inner": STEPS}
    assert profile.json["fragment_marks_skipped"] == 4 * STEPS
    assert f"nested or cut off: {4 * STEPS}." in " ".join(profile.text.split())


def test_a_name_may_be_null_untouched_long_or_no_text(record):
    names = record("odd", 2).sql(
        "SELECT DISTINCT name FROM v_fragments WHERE stage = -1 ORDER BY microbatch")
    assert names == [("",), ("untouched",), ("x" * 47,), ("a;b\ufffd\ufffd",)]


def test_gaps_in_the_probes_give_no_fragment_a_wrong_step(record):
    profile = record("fast", 60000)
    assert profile.json["steps"]["seen"] < 1
    assert profile.sql("SELECT DISTINCT step - microbatch FROM v_fragments"
                       " WHERE step NOT NULL") == [(0,)]
