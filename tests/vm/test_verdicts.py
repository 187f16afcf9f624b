"""Verdicts in the guest, on jobs whose sleeps stand for work."""

import pytest

import shapes


@pytest.mark.parametrize("name", ["pool", "stages", "serial", "mutex"])
def test_the_fault_of_each_shape_is_found_among_eight_workers(guest, name):
    report = guest.run(f"shapes_{name}").json
    [fault] = shapes.JOBS[name].faults
    assert shapes.finding_for(report["findings"], fault), report["findings"]
    assert report["efficiency"]["workers"] == 8


def test_ranks_that_only_exchange_messages_have_iterations(guest):
    report = guest.run("iterations").json
    assert (report["steps"]["iterations"], report["steps"]["workers"]) == (True, 2)
    assert [found["rank"] for found in report["stragglers"] if found["cause"] == "blocked"] == [1]
    assert "input" not in [finding["kind"] for finding in report["findings"]]
