"""Output paths as people have them, and as others may have prepared them."""

import os

from harness import NOBODY


def test_a_parent_folder_is_found_from_a_folder_entered_through_a_link(cprof, folder):
    (folder / "real" / "deep").mkdir(parents=True)
    link = folder / "scratch"
    link.symlink_to("real/deep")
    there = {"cwd": link, "under": ("env", f"PWD={link}")}
    cprof.run("-o", "../run.cprof", "--", "true", **there)
    assert (folder / "real" / "run.cprof").stat().st_size > 0
    assert "How far to trust it" in cprof.run("report", "../run.cprof", **there).stdout


def test_another_users_fifo_is_replaced_and_not_written_to(cprof, folder):
    os.mkfifo(folder / "out.json")
    os.chown(folder / "out.json", NOBODY, NOBODY)
    cprof.run("-o", "out.json", "--", "true")
    assert (folder / "out.json").is_file()
