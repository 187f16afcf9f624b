"""The guest's only file system: busybox, cprof-bpf, the workloads and their libraries."""

import os
import re
import shutil
from pathlib import Path

import instructions
from guest import fuse_module, kernel_image, output_of
from harness import BUILT, ROOT, WORKLOADS, builder
from runtimes import tool
from test_unwinding import EVERY_CALL, NO_UNWIND_TABLES

HERE = Path(__file__).resolve().parent

RECIPES = {
    "marked": ("marked.c",),
    "neighbours": (HERE / "neighbours.c",),
    "omp_team": ("team.c", "-fopenmp"),
    "recursion": ("recursion.c",),
    "shapes": ("shapes.c",),
    "sleepers": ("sleepers.c",),
    "spinner": ("spinner.c",),
    "stalled": ("stalled.c", "-static"),
    "team": ("team.c",),
    "toucher": ("toucher.c",),
    "zeroes": (HERE / "zeroes.c",),
}

NO_FRAME_POINTERS = ("-fomit-frame-pointer",)
ASSEMBLY = ("-DWITH_ASSEMBLY", "-Wl,-z,norelro", WORKLOADS / "chains_arm64.S")

# How chains.c is built for arm64, and the scenes that each build plays.
CHAIN_BUILDS = {
    "glibc": ((*NO_FRAME_POINTERS, *ASSEMBLY),
              "callback vdso syscall plt prologue signals storm fault noreturn alloca expression "
              "thread recursion fiber altstack bare"),
    "lazy": ((*NO_FRAME_POINTERS, "-Wl,-z,lazy"), "syscall"),
    "signed": (("-mbranch-protection=standard", *NO_FRAME_POINTERS),
               "callback prologue signals thread fiber"),
    "static": (("-static", *NO_FRAME_POINTERS), "callback signals thread"),
    "framed": (NO_UNWIND_TABLES, "callback prologue noreturn"),
    "undescribed": ((*NO_UNWIND_TABLES, *NO_FRAME_POINTERS), "callback prologue signals"),
    "musl": (("-specs=musl.specs", "-static", *NO_FRAME_POINTERS),
             "callback vdso syscall signals storm thread"),
}


def process_name(kind, scene):
    """The kernel keeps 15 bytes of it."""
    return f"{kind[:4]}-{scene}"


class Tree:
    def __init__(self, machine, root):
        self.machine, self.root = machine, root

    def copy(self, source, path):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target)  # Python checks a module's time against its bytecode's

    def copy_in_place(self, path):
        self.copy(path, os.path.normpath(path).lstrip("/"))

    def add_libraries(self, program):
        """Those that it needs, at their own paths. ldd cannot read another processor's programs."""
        headers = output_of("readelf", "--program-headers", "--dynamic", program)
        folders = [f"{top}/{self.machine.triplet}" for top in ("lib", "usr/lib")]
        wanted = [[path] for path in re.findall(r"interpreter: /(.+)\]", headers)]
        wanted += [[f"{folder}/{name}" for folder in folders]
                   for name in re.findall(r"\(NEEDED\).*\[(.+)\]", headers)]
        for places in wanted:
            path = next(place for place in places if (self.machine.root / place).exists())
            if not (self.root / path).exists():
                self.copy(self.machine.root / path, path)
                self.add_libraries(self.root / path)

    def install(self, program, name):
        self.copy(program, f"bin/{name}")
        self.add_libraries(program)

    def copy_with_libraries(self, program):
        """For a program of this machine that finds its libraries by paths of its own."""
        for path in [str(program), *re.findall(r"(/\S+) \(0x", output_of("ldd", program))]:
            self.copy_in_place(path)

    def pack(self):
        archive = self.root.with_name("initramfs")
        names = "\n".join(str(path.relative_to(self.root)) for path in sorted(self.root.rglob("*")))
        output_of("cpio", "--quiet", "-o", "-H", "newc", "-O", archive, input=names, cwd=self.root)
        return archive


def add_chains(tree, build, folder):
    # Debian's musl-gcc is this file of specs, whose paths are for a native compiler.
    specs = (tree.machine.root / "usr/lib/aarch64-linux-musl/musl-gcc.specs").read_text()
    (folder / "musl.specs").write_text(re.sub(r"/usr/", f"{tree.machine.root}/usr/", specs))
    with open(tree.root / "scenes", "w") as listing:
        for kind, (flags, scenes) in CHAIN_BUILDS.items():
            tree.install(build("chains.c", f"-B{folder}", *EVERY_CALL, *flags), f"chains-{kind}")
            for scene in scenes.split():
                print(process_name(kind, scene), kind, scene, file=listing)


def go_settings(machine):
    return {"GOARCH": machine.name, "GOPROXY": "off", "GOCACHE": str(BUILT.parent / "go")}


def add_programs(tree, folder):
    source, library = tree.machine.root, "usr/lib/python3.11"
    tree.install(source / "usr/bin/xz", "xz")
    tree.install(source / "usr/bin/python3", "python3")
    shutil.copytree(source / library, tree.root / library, ignore_dangling_symlinks=True)
    tree.add_libraries(next((source / library).glob("lib-dynload/_ctypes.*")))
    tree.copy(WORKLOADS / "snakes.py", "bin/snakes.py")
    tree.install(source / "bin/true", "short")
    output_of("go", "build", "-ldflags=-s -w", "-o", tree.root / "bin/hot", WORKLOADS / "hot.go",
              env=os.environ | go_settings(tree.machine), cwd=folder)


def add_release(tree, build):
    glib = output_of("pkg-config", "--cflags", "--libs", "glib-2.0").split()
    tree.install(build(HERE / "release.c", f"-I{ROOT}/user", BUILT.parent / "user.a", *glib, "-lm"),
                 "release")


def add_runtimes(tree, folder):
    """Hundreds of megabytes, so only for the guests that run them."""
    add_programs(tree, folder)
    tree.copy(WORKLOADS / "pauses.py", "bin/pauses.py")
    output_of("go", "build", "-ldflags=-s -w", "-o", folder / "switches", WORKLOADS / "switches.go",
              env=os.environ | go_settings(tree.machine) | {"CGO_ENABLED": "1"}, cwd=folder)
    tree.install(folder / "switches", "switches")
    node = Path(tool("node20", "node")).resolve()
    tree.copy_with_libraries(node)
    (tree.root / "bin/node").symlink_to(node)
    tree.copy(WORKLOADS / "churn.js", "bin/churn.js")
    home = Path("/usr/bin/java").resolve().parent.parent
    output_of(home / "bin/jlink", "--add-modules", "java.base", "--output", tree.root / "jdk")
    tree.add_libraries(home / "lib/server/libjvm.so")
    tree.copy_with_libraries(home / "bin/java")
    output_of("javac", "-d", tree.root / "classes", WORKLOADS / "Churn.java")


def bootable_tree(machine, folder):
    tree = Tree(machine, folder / "root")
    tree.install(machine.root / "bin/busybox", "busybox")
    (tree.root / "bin/sh").symlink_to("busybox")
    tree.copy(HERE / "init", "init")
    tree.copy(HERE / "scenarios", "bin/scenarios")
    tree.install(BUILT, "cprof-bpf")
    if machine.name == "amd64":
        tree.install(Path("/usr/bin/setpriv"), "as-user")
    return tree


def make_initramfs(machine, kernels, scenarios, folder):
    tree, compile_workload = bootable_tree(machine, folder), builder(folder)

    def build(*recipe):
        return compile_workload(*recipe, compiler=machine.compiler)

    tree.install(machine.root / "usr/sbin/bpftool", "bpftool")
    for name, recipe in RECIPES.items():
        tree.install(build(*recipe), name)
    for series in kernels:
        module = fuse_module(kernel_image(machine, series))
        tree.copy(module, f"modules/{module.name}")
    if machine.name == "amd64":
        add_release(tree, build)
    # On x86-64 the end-to-end tests cover these, with no emulator.
    if machine.name == "arm64":
        add_chains(tree, build, folder)
        add_programs(tree, folder)
    else:
        tree.install(build(*instructions.recipe(folder)), "instructions")
    if {"runtimes", "unprivileged"} & set(scenarios.split()):
        add_runtimes(tree, folder)
    return tree.pack()
