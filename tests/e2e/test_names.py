"""Native frames get the right names, however the file was linked and wherever its symbols are."""

import http.server
import os
import random
import re
import shutil
import threading
from pathlib import Path

import pytest

from harness import WORKLOADS, Process

PLAIN = ["main", "outer", "hidden"]
INLINED = ["main", "outer", "between_[i]", "hidden", "inner_[i]", "innermost_[i]"]
OFFSET = r"\+0x[0-9a-f]+"


def run(*command):
    return Process(*command).finish().stdout


def hottest(profile):
    """The user frames of the commonest stack, which must be whole and hold most samples."""
    stack = max(profile.stacks, key=lambda stack: stack.count)
    assert stack.count > profile.stacks.total / 2 and "[truncated]" not in stack.frames
    return stack.frames


def from_main(profile):
    frames = hottest(profile)
    mains = [at for at, frame in enumerate(frames) if frame.split()[0] == "main"]
    assert mains, frames
    return frames[mains[0]:]


def assert_unnamed(profile):
    assert all(re.fullmatch("names" + OFFSET, frame) for frame in hottest(profile)[-3:])


def warnings(profile):
    return re.findall(r"warning: (.*)", profile.process.stderr)


def with_lines(frames):
    source = (WORKLOADS / "names.c").read_text().splitlines()

    def place(frame):
        name = frame.removesuffix("_[i]")
        [line] = [at for at, text in enumerate(source, 1) if f"/* in {name} */" in text]
        return f"{name} (names.c:{line}){frame[len(name):]}"

    return [place(frame) for frame in frames]


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path))[1]


def section(path, name):
    """Its offset and size in the file."""
    row = re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", path))
    return int(row[1], 16), int(row[2], 16)


@pytest.fixture
def watch(cprof, spawn):
    """watch(*command) profiles a workload once it spins."""
    def record(*command, options=(), **how):
        job = spawn(*command).expect("ready")
        profile = cprof.record("-F", 499, "-d", "100ms", "-p", job.pid, *options, **how)
        job.end()
        return profile

    return record


@pytest.fixture
def split(build, folder):
    """split(*flags) gives a stripped program with a debug link, and its debug file."""
    def make(*flags, compress="none"):
        whole, program = build("names.c", "-g", *flags), folder / "names"
        debug = folder / "names.debug"
        run("objcopy", "--only-keep-debug", f"--compress-debug-sections={compress}", whole, debug)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", whole, program)
        return program, debug

    return make


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-static"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_every_linker_gives_the_same_stack(watch, build, linker, flags):
    assert from_main(watch(build("names.c", "-g", f"-fuse-ld={linker}", flags))) == INLINED


@pytest.mark.parametrize("flags, segments", [
    ("-DFAR -no-pie -Wl,--section-start=.far=0x8000000", 2),
    # lld sorts the index wrongly when code lies on both sides of it.
    ("-DFAR -fuse-ld=lld -Wl,--section-start=.far=0x8000000,--no-eh-frame-hdr", 2),
    ("-no-pie -Wl,-Ttext-segment=0x20000000", 1),
    ("-fuse-ld=lld -Wl,--image-base=0x20000000", 1),
])
def test_code_segments_may_lie_anywhere(watch, build, flags, segments):
    program = build("names.c", "-g", *flags.split())
    assert len(re.findall(r"LOAD.* R E ", run("readelf", "-lW", program))) >= segments
    assert from_main(watch(program)) == INLINED


def test_static_function_in_a_stripped_library_is_not_named_after_its_neighbour(
        watch, build, folder):
    whole = build("names.c", "-DLIBRARY", "-shared", "-fPIC", "-fno-toplevel-reorder")
    start = int(re.search(r"(\w+) t hidden", run("nm", whole))[1], 16)
    run("strip", whole, "-o", folder / "libnames.so")
    profile = watch(build("names_caller.c", folder / "libnames.so"))
    assert from_main(profile) == ["main", "outer", f"libnames.so+{start:#x}"]


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld",
                                   "-fuse-ld=mold", "-Wl,-z,now"])
def test_plt_stubs_are_named_after_their_target(cprof, spawn, build, flags):
    library = build("names.c", "-DLIBRARY", "-shared", "-fPIC")
    job = spawn(build("names_caller.c", library, flags), "loop").expect("ready")
    stacks = cprof.record("-F", 999, "-d", "400ms", "-p", job.pid).stacks
    tails = {tuple(frame for frame in stack.frames[stack.frames.index("main"):]
                   if not frame.endswith("_[k]")) for stack in stacks}
    assert tails - {("main",), ("main", "nothing")} == {("main", "nothing@plt")}


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5"), ("gcc", "-g -flto"), ("gcc", "-g -gz"),
    ("clang", "-gdwarf-4"), ("clang", "-gdwarf-5"), ("clang", "-g -flto -fuse-ld=lld"),
    ("gcc", "-g -Wl,--compress-debug-sections=zstd"), ("gcc", "-gdwarf-5 -gsplit-dwarf"),
    ("gcc", "-gdwarf-4 -gsplit-dwarf"), ("clang", "-gdwarf-5 -gsplit-dwarf -save-temps=obj"),
])
def test_inlined_frames_have_the_lines_of_their_calls(watch, build, compiler, flags):
    program = build("names.c", *flags.split(), compiler=compiler)
    assert from_main(watch(program, options=["--lines"])) == with_lines(INLINED)


@pytest.mark.parametrize("compiler, inlined, closure", [
    ("g++", False, "{lambda()#1}"), ("g++", True, "{lambda}"),
    ("clang++", False, "$_0"), ("clang++", True, "$_0"),
])
def test_cpp_names_are_qualified_and_readable(watch, build, compiler, inlined, closure):
    flags = ["-DHOW=__attribute__((always_inline))"] * inlined
    frames = from_main(watch(build("names.cpp", "-g", *flags, compiler=compiler)))
    owner = "shapes::run" if closure == "{lambda}" else "shapes::run()"
    callees = [f"{owner}::{closure}::operator()", "shapes::Grid<long>::operator<<",
               "shapes::(anonymous namespace)::Local::spin"]
    assert frames == ["main", "shapes::run", *(name + "_[i]" * inlined for name in callees)]


@pytest.mark.parametrize("flags, compress, place", [
    ("-Wl,--build-id", "none", "."), ("-Wl,--build-id=none", "none", "."),
    ("-Wl,--build-id", "zlib", ".debug"), ("-Wl,--build-id", "zlib-gnu", "."),
])
def test_debug_link_is_followed(watch, split, folder, flags, compress, place):
    program, debug = split(flags, compress=compress)
    (folder / place).mkdir(exist_ok=True)
    debug.rename(folder / place / debug.name)
    assert from_main(watch(program)) == INLINED


@pytest.mark.parametrize("compress, options, expected", [
    ("none", [], INLINED), ("zlib", [], PLAIN), ("zlib", ["--lines"], with_lines(INLINED)),
])
def test_build_id_file_is_found_under_the_targets_root_and_inflated_only_for_lines(
        watch, split, folder, compress, options, expected):
    _, debug = split("-static", "-Wl,--build-id", compress=compress)
    digits = build_id(debug)
    link = folder / f"usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"
    link.parent.mkdir(parents=True)
    debug.rename(folder / "elsewhere")
    link.symlink_to("/elsewhere")
    assert from_main(watch("chroot", folder, "/names", options=options)) == expected


@pytest.mark.parametrize("flags", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_debug_file_of_another_build_is_refused_with_one_warning(watch, split, build, flags):
    program, debug = split(flags)
    run("objcopy", "--only-keep-debug", build("names.c", "-g", "-O1", flags), debug)
    profile = watch(program)
    assert_unnamed(profile)
    assert [text for text in warnings(profile) if "build" in text] == [
        f"{debug} is from another build of {program}; install the matching debug file"]


def test_fifo_in_place_of_a_debug_file_is_passed_over(watch, split):
    program, debug = split()
    debug.unlink()
    os.mkfifo(debug)
    assert_unnamed(watch(program))


def test_packed_symbols_add_to_the_exported_ones(watch, split, folder):
    program, debug = split("-rdynamic")
    run("objcopy", "--strip-all", "--keep-symbol=hidden", debug)
    run("xz", debug)
    run("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", program)
    assert from_main(watch(program)) == PLAIN


def test_dwarf_shared_by_dwz_is_used_but_a_fifo_in_its_place_is_not(watch, build, folder):
    first, second = (shutil.copy(build("names.c", "-g"), folder / name) for name in "ab")
    run("dwz", "-m", folder / "shared", first, second)
    assert from_main(watch(first, options=["--lines"])) == with_lines(INLINED)
    (folder / "shared").unlink()
    os.mkfifo(folder / "shared")
    assert from_main(watch(first)) == PLAIN


@pytest.mark.parametrize("fault", ["fifo", "other_build"])
def test_a_wrong_dwo_file_gives_a_warning_and_no_inlined_calls(watch, build, fault):
    program = build("names.c", "-g", "-gsplit-dwarf", f"-D{fault}")
    [dwo] = program.parent.glob("*.dwo")
    dwo.unlink()
    if fault == "fifo":
        os.mkfifo(dwo)
    else:
        shutil.copy(next(build("spinner.c", "-g", "-gsplit-dwarf").parent.glob("*.dwo")), dwo)
    profile = watch(program, options=["--lines"])
    assert [frame.split()[0] for frame in from_main(profile)] == PLAIN
    assert [".dwo files" in text for text in warnings(profile)] == [True]


@pytest.fixture
def server(folder):
    """A debuginfod on loopback: `files` by URL path, where None never answers."""
    files, ending = {}, threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in files:
                self.send_error(404)
            elif files[self.path] is None:
                ending.wait()
            else:
                self.send_response(200)
                self.send_header("Content-Length", len(files[self.path]))
                self.end_headers()
                self.wfile.write(files[self.path])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        yield files, {"DEBUGINFOD_URLS": f"http://127.0.0.1:{listener.server_port}",
                      "DEBUGINFOD_CACHE_PATH": str(folder / "cache")}
        ending.set()
        listener.shutdown()


def test_debuginfod_is_asked_only_when_named(watch, split, server):
    (program, debug), (files, environment) = split(), server
    files[f"/buildid/{build_id(program)}/debuginfo"] = debug.read_bytes()
    debug.unlink()
    assert from_main(watch(program, env=environment)) == INLINED
    assert_unnamed(watch(program, env=environment | {"DEBUGINFOD_URLS": ""}))


def test_silent_debuginfod_is_given_up_with_a_warning(watch, split, server):
    (program, debug), (files, environment) = split(), server
    files[f"/buildid/{build_id(program)}/debuginfo"] = None
    debug.unlink()
    profile = watch(program, env=environment)
    assert_unnamed(profile)
    assert sum("debuginfod was too slow" in text for text in warnings(profile)) == 1


@pytest.mark.parametrize("name", [".debug_info", ".debug_abbrev", ".debug_line", ".debug_rnglists"])
def test_corrupt_dwarf_leaves_the_symbols(watch, build, folder, name):
    program = Path(shutil.copy(build("names.c", "-g"), folder))
    offset, size = section(program, name)
    content, chance = bytearray(program.read_bytes()), random.Random(1)
    for at in chance.sample(range(12, size), size // 8):
        content[offset + at] = chance.randrange(256)
    program.write_bytes(content)
    frames = from_main(watch(program, options=["--lines"]))
    assert [frame.split()[0] for frame in frames if not frame.endswith("_[i]")] == PLAIN


@pytest.mark.parametrize("damage", ["truncated", "overwritten"])
def test_library_damaged_while_mapped_falls_back_to_offsets(cprof, spawn, build, folder, damage):
    library = shutil.copy(build("names.c", "-g", "-DLIBRARY", "-shared", "-fPIC"), folder)
    job = spawn(build("names_caller.c", library)).expect("ready")
    with open(library, "r+b") as file:
        if damage == "truncated":
            file.truncate(section(library, ".debug_info")[0])
        else:
            file.seek(section(library, ".debug_info")[0])
            file.write(random.Random(1).randbytes(os.path.getsize(library) - file.tell()))
    stacks = cprof.record("-F", 499, "-d", "100ms", "-p", job.pid).stacks
    assert re.fullmatch("names" + OFFSET, max(stacks, key=lambda stack: stack.count).frames[-1])
