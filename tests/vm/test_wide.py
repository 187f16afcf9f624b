"""With more timers than 1,024 files allow, every CPU is sampled and every sample accounted for."""

import json
import re

import pytest

MIB = 1 << 20
FILE_LIMIT = 1024
# A ring for every four CPUs takes half a megabyte of this.
MAX_KERNEL_BYTES_PER_CPU = MIB

both_limits = pytest.mark.parametrize("name", ["every_cpu", "hard_limit"], ids=["soft", "hard"])


@both_limits
def test_every_cpu_has_samples_of_the_process_that_ran_there(guest, name):
    run = guest.run(name)
    assert set(run.samples_by_cpu) == set(range(guest.cpus))
    spinning = run.stacks.through("spin")
    assert spinning.names == {f"on{cpu}" for cpu in range(guest.cpus)}
    assert spinning.whole_share == 1


@both_limits
def test_no_sample_or_mapping_is_lost(guest, name):
    run = guest.run(name)
    samples = run.json["samples"]
    assert samples["taken"] == samples["kept"] == run.stacks.total
    assert (samples["lost"], samples["without_stack"], samples["lost_mappings"]) == (0, 0, 0)


def test_a_soft_file_limit_is_raised_and_a_hard_one_leaves_room_for_binaries(guest):
    soft, hard = guest.run("every_cpu"), guest.run("hard_limit")
    assert re.search(rf"open files +{FILE_LIMIT} +{FILE_LIMIT} ", hard.path("limits").read_text())
    assert len(soft.path("files").read_text().split()) > FILE_LIMIT
    assert len(hard.path("files").read_text().split()) < FILE_LIMIT * 3 / 4


@both_limits
def test_maps_and_rings_take_under_a_megabyte_a_cpu(guest, series, name, capsys):
    run = guest.run(name)
    maps = json.loads(run.path("maps").read_text())
    spans = re.findall(r"^(\w+)-(\w+) .*\[perf_event\]", run.path("mappings").read_text(), re.M)
    # Before 6.4 the kernel estimates a map's size as if it were full, and gives a ring none.
    sizes = {
        "rings": sum(each["max_entries"] for each in maps if each["type"] == "ringbuf"),
        "other maps": sum(each["bytes_memlock"] for each in maps if each["type"] != "ringbuf"),
        "side band": sum(int(end, 16) - int(start, 16) for start, end in spans),
    }
    with capsys.disabled():
        print(f"\n{guest.cpus} CPUs on {series}, {name}:",
              *(f"{part} {size / MIB:.1f} MiB," for part, size in sizes.items()),
              len(run.path("files").read_text().split()), "files")
    assert sizes["rings"] == run.json["rings"]["size_bytes"]
    assert sum(sizes.values()) <= MAX_KERNEL_BYTES_PER_CPU * guest.cpus


def test_a_user_has_a_recorder_on_every_cpu_at_once(guest):
    for cpu in range(guest.cpus):
        assert guest.run(f"rank{cpu}").json["samples"]["kept"] > 0
