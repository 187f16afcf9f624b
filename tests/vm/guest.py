"""Booting one of Debian's kernels in QEMU, and collecting what the scenarios wrote there."""

import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from harness import BUILT, Profile, builder

HERE = Path(__file__).resolve().parent
KERNELS = BUILT.parent / "kernels"
# Only a hang takes this long.
BOOT_TIMEOUT_S = 900
# On a busy host, the timer check can take a slow emulator for a broken timer.
KERNEL_OPTIONS = "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check"

WORKLOADS = {
    "marked": ("marked.c",),
    "omp_team": ("team.c", "-fopenmp"),
    "recursion": ("recursion.c",),
    "sleepers": ("sleepers.c",),
    "spinner": ("spinner.c",),
    "team": ("team.c",),
    "zeroes": (HERE / "zeroes.c",),
}


def output_of(*command, **how):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **how).stdout


def newest_package(series):
    pattern = rf"^linux-image-{re.escape(series)}\.[0-9].*-cloud-amd64$"
    listing = output_of("apt-cache", "search", "--names-only", pattern)
    names = [name for line in listing.splitlines() if re.match(pattern, name := line.split()[0])]
    assert names, f"apt knows no {series} cloud kernel; add Debian's security suite to its sources"
    return max(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


def kernel_image(series):
    image = KERNELS / newest_package(series)
    if not image.exists():
        KERNELS.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=KERNELS) as folder:
            output_of("apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", image.name,
                      cwd=folder)
            output_of("dpkg", "-x", *Path(folder).glob("*.deb"), folder)
            next(Path(folder).glob("boot/vmlinuz-*")).rename(image)
    return image


def install(program, root, name):
    """Copies a program to the guest's /bin, and its libraries to where they are here."""
    shutil.copy(program, root / "bin" / name)
    for library in re.findall(r"(/\S+) \(0x", output_of("ldd", program)):
        copy = root / library.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


def make_initramfs(folder):
    root, archive = folder / "root", folder / "initramfs"
    (root / "bin").mkdir(parents=True)
    shutil.copy("/bin/busybox", root / "bin")
    (root / "bin" / "sh").symlink_to("busybox")
    shutil.copy(HERE / "init", root)
    shutil.copy(HERE / "scenarios", root / "bin")
    install(BUILT, root, "cprof-bpf")
    install("/usr/sbin/bpftool", root, "bpftool")
    build = builder(folder)
    for name, recipe in WORKLOADS.items():
        install(build(*recipe), root, name)
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    output_of("cpio", "--quiet", "-o", "-H", "newc", "-O", archive, input=names, cwd=root)
    return archive


def boot(image, initramfs, cpus, scenarios, folder):
    """Runs the named scenarios, or all, and unpacks their files into `folder`."""
    console, results = folder / "console", folder / "results.tar"
    # With a thread for each CPU, QEMU can run stale code after the kernel has patched a tracepoint,
    # and the guest dies of a stray breakpoint.
    output_of("qemu-system-x86_64", "-accel", "tcg,thread=single", "-nic", "none", "-nodefaults",
              "-display", "none", "-no-reboot", "-smp", str(cpus), "-m", str(1024 + 16 * cpus),
              "-kernel", image, "-initrd", initramfs,
              "-serial", f"file:{console}", "-serial", f"file:{results}",
              "-append", f"{KERNEL_OPTIONS} -- {scenarios}",
              stdin=subprocess.DEVNULL, timeout=BOOT_TIMEOUT_S)
    assert "scenarios done" in console.read_text(), console.read_text()
    with tarfile.open(results) as archive:
        for member in archive:
            if member.isfile():
                (folder / Path(member.name).name).write_bytes(archive.extractfile(member).read())


class Run(Profile):
    """What one call of cprof-bpf in the guest left behind."""

    def __init__(self, stem):
        super().__init__(None, stem)
        self.status = int(self.path("status").read_text())
        self.stderr = self.path("err").read_text()

    @property
    def samples_by_cpu(self):
        return {cpu["cpu"]: cpu["samples"] for cpu in self.json["cpus"] if cpu["samples"]}


class Guest:
    """The files of one boot."""

    def __init__(self, folder, cpus):
        self.folder, self.cpus = folder, cpus

    def run(self, name, status=0):
        run = Run(self.folder / name)
        assert run.status == status, run.stderr
        return run
