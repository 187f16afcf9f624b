"""Checks who includes what. Usage: check_includes.py [ROOT]

1. Only user/recording/ includes sqlite3.h.
2. The kernel's records stop at the recorder: no file right of it includes them.
3. No includes form a circle: among headers, among modules (x.c with x.h), or among folders.

The first two also hold through other headers.
"""

import graphlib
import os
import re
import sys
from pathlib import Path

CHECKED_FOLDERS = ("user", "bpf", "include")
INCLUDE_PATH = ("user", "include")

SQL_FOLDERS = ("user/recording",)
# Those left of the recording, and the command line, which starts both sides. A new folder is
# right of the recording until it is named here.
RECORD_FOLDERS = ("bpf", "include", "user/cli", "user/elf", "user/engine", "user/machine",
                  "user/main.c", "user/probes", "user/process", "user/recorder", "user/runtimes",
                  "user/sources", "user/stacks", "user/steps", "user/symbols", "user/unwind")


def read_includes(root):
    """For each of our files, the paths that it includes. Others' headers keep their bare names."""
    files = sorted(path.relative_to(root) for folder in CHECKED_FOLDERS
                   for path in (root / folder).rglob("*.[ch]"))

    def resolve(name, includer):
        places = (Path(os.path.normpath(Path(folder, name)))
                  for folder in (includer.parent, *INCLUDE_PATH))
        return next((place for place in places if (root / place).is_file()), Path(name))

    return {file: [resolve(name, file) for name in
                   re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', (root / file).read_text(), re.M)]
            for file in files}


def way_to(includes, file, is_goal):
    """The shortest chain of includes from the file to a goal, or None."""
    ways, seen = [[file]], {file}
    for way in ways:
        for header in includes.get(way[-1], ()):
            if is_goal(header):
                return [*way, header]
            if header not in seen:
                seen.add(header)
                ways.append([*way, header])
    return None


def forbidden_includes(includes, ending, allowed_folders, remedy):
    for file in includes:
        if any(file.is_relative_to(folder) for folder in allowed_folders):
            continue
        if way := way_to(includes, file, lambda header: header.name.endswith(ending)):
            yield f"{' -> '.join(map(str, way))}: {remedy}"


def circles(includes, kind, group_of):
    """Each circle among the groups, with an include that makes each of its steps."""
    steps = {(group_of(file), group_of(header)): f"{file} includes {header}"
             for file, headers in includes.items() for header in headers
             if header in includes and group_of(file) != group_of(header)}
    while True:
        sorter = graphlib.TopologicalSorter()
        for includer, included in steps:
            sorter.add(included, includer)
        try:
            return sorter.prepare()
        except graphlib.CycleError as error:
            circle = error.args[1]
            yield f"a circle of {kind}: " + "; ".join(steps.pop(step)
                                                      for step in zip(circle, circle[1:]))


def faults(includes):
    yield from forbidden_includes(includes, "sqlite3.h", SQL_FOLDERS,
                                  "SQL belongs in user/recording/")
    yield from forbidden_includes(includes, "records.h", RECORD_FOLDERS,
                                  "the kernel's records stop at the recorder")
    yield from circles(includes, "headers", lambda path: path)
    yield from circles(includes, "modules", lambda path: path.with_suffix(""))
    yield from circles(includes, "folders", lambda path: path.parent)


def main(root="."):
    includes = read_includes(Path(root))
    if not includes:
        sys.exit(f"there are no C files in {root}")
    sys.exit("\n".join(faults(includes)) or None)


if __name__ == "__main__":
    main(*sys.argv[1:])
