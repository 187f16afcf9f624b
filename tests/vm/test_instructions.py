"""A program computes the same with our probes in it, on the kernels that misread instructions."""

import pytest

import instructions

ROUNDS = 5  # as in `scenarios`
each_way = pytest.mark.parametrize("way", ["barrier", "wait", "step"])


def outcome(guest, name):
    return [(guest.folder / f"{name}.{ending}").read_text() for ending in ("said", "status")]


@each_way
def test_results_and_exit_status_are_as_alone(guest, way):
    alone = outcome(guest, "instructions_alone")
    assert alone[0].startswith("checksum ")
    assert outcome(guest, f"instructions_{way}") == alone


def profile_of(guest, way):
    run = guest.run(f"instructions_{way}", status=int(outcome(guest, "instructions_alone")[1]))
    assert "probe" not in run.stderr
    return run


@pytest.mark.parametrize("way", ["barrier", "wait"])
def test_the_steps_at_every_class_of_instruction_are_seen(guest, way):
    counts = instructions.barrier_steps(profile_of(guest, way))
    assert [name for name, count in counts.items() if not 0 < count <= ROUNDS] == []


def test_each_call_of_a_named_function_is_one_step(guest):
    calls = ROUNDS * len(instructions.X86_CLASSES)
    steps = profile_of(guest, "step").json["steps"]
    # The first round goes to learning where its barriers return to.
    assert calls - 2 * len(instructions.X86_CLASSES) <= steps["count"] <= calls
    assert calls - 2 <= steps["count"] + steps["left_out"] <= calls
