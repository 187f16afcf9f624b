"""A program computes the same with our probes in it, on the kernels that misread instructions."""

import pytest

import instructions


def printed(guest, way):
    return (guest.folder / f"instructions_{way}.said").read_text()


def profile_of(guest, way):
    """Its exit status is the program's, and must be the same as alone."""
    status = int((guest.folder / "instructions_alone.status").read_text())
    return guest.run(f"instructions_{way}", status=status)


@pytest.mark.parametrize("way", ["barrier", "wait", "step"])
def test_results_and_exit_status_are_as_alone(guest, way):
    alone = instructions.results(printed(guest, "alone"))
    assert alone[1] == "wrong_rounds 0"
    assert instructions.results(printed(guest, way)) == alone
    assert "warning" not in profile_of(guest, way).stderr


@pytest.mark.parametrize("way, caller", [("barrier", "after"), ("wait", "case")])
def test_the_steps_at_every_class_of_instruction_are_seen(guest, way, caller):
    assert instructions.unseen_classes(profile_of(guest, way), printed(guest, way), caller) == []


def test_each_call_of_a_named_function_is_one_step(guest):
    calls = instructions.SETTLED_ROUNDS * len(instructions.X86_CLASSES)
    steps = instructions.settled_steps(profile_of(guest, "step"), printed(guest, "step"))
    # The last never ends, and the other worker may begin the first a moment early.
    assert steps["begin"] in (calls - 2, calls - 1)
