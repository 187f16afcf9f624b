"""The lint's check of includes passes a sound tree, and fails on each kind of fault."""

import pytest

from harness import PYTHON, ROOT

SOUND_TREE = {
    "include/records.h": [], "user/base/base.h": [],
    "user/recording/database.h": ["<sqlite3.h>"], "user/recording/reader.h": ['"base/base.h"'],
    "user/recording/reader.c": ['"recording/reader.h"', '"recording/database.h"'],
    "user/steps/steps.h": ['"records.h"'], "user/steps/steps.c": ['"recording/reader.h"'],
    "user/model/job.h": ['"recording/reader.h"'], "user/model/job.c": ['"model/job.h"'],
    "user/model/flame.h": [], "user/model/flame.c": ['"model/job.h"'],
    "user/output/text.h": [], "user/output/text.c": ['"model/job.h"'],
}


@pytest.fixture
def check(spawn, folder):
    def run(added, status):
        for name in SOUND_TREE | added:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            headers = [*SOUND_TREE.get(name, ()), *added.get(name, ())]
            (folder / name).write_text("".join(f"#include {header}\n" for header in headers))
        return spawn(PYTHON, ROOT / "scripts/check_includes.py").finish(status).stderr

    return run


def test_a_sound_tree_passes(check):
    assert check({}, 0) == ""


@pytest.mark.parametrize("added, said", [
    ({"user/model/job.c": ["<sqlite3.h>"]}, "user/model/job.c -> sqlite3.h: SQL"),
    ({"user/steps/steps.c": ['"recording/database.h"']},
     "user/steps/steps.c -> user/recording/database.h -> sqlite3.h: SQL"),
    ({"user/recording/reader.h": ['"records.h"']},
     "user/output/text.c -> user/model/job.h -> user/recording/reader.h -> include/records.h"),
    ({"user/new/new.c": ['"../steps/steps.h"']},
     "user/new/new.c -> user/steps/steps.h -> include/records.h"),
    ({"user/model/job.h": ['"flame.h"'], "user/model/flame.h": ['"job.h"']}, "circle of headers"),
    ({"user/model/job.c": ['"model/flame.h"']}, "circle of modules"),
    ({"user/model/flame.c": ['"output/text.h"']}, "circle of folders"),
], ids=["SQL", "SQL through a header", "records through headers", "records in a new folder",
        "headers", "modules", "folders"])
def test_a_fault_is_named(check, added, said):
    assert said in check(added, 1)
