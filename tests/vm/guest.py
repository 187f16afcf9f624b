"""Booting one of Debian's kernels in QEMU, and collecting what the scenarios wrote there."""

import lzma
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

from harness import Profile

# Only a hang takes this long.
BOOT_TIMEOUT_S = 900
KERNEL_OPTIONS = "quiet panic=-1 mitigations=off"


def output_of(*command, **how):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **how).stdout


def newest_package(machine, series):
    pattern = rf"^linux-image-{re.escape(series)}\.[0-9].*-cloud-{machine.name}$"
    listing = output_of("apt-cache", *machine.apt_options, "search", "--names-only", pattern)
    names = [name for line in listing.splitlines() if re.match(pattern, name := line.split()[0])]
    assert names, f"apt knows no {series} cloud kernel; add Debian's security suite to its sources"
    return max(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


def fuse_module(image):
    """Empty if the kernel has FUSE built in."""
    return image.with_name(image.name.removeprefix("linux-image-") + "-fuse.ko")


def unpack_fuse(folder, module):
    code = b""
    for path in Path(folder).rglob("fuse.ko*"):
        code = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    module.write_bytes(code)


def kernel_image(machine, series):
    image = machine.kernels / newest_package(machine, series)
    if not (image.exists() and fuse_module(image).exists()):
        machine.kernels.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=machine.kernels) as folder:
            output_of("apt-get", *machine.apt_options, "-qq", "-o", "APT::Sandbox::User=root",
                      "download", image.name, cwd=folder)
            output_of("dpkg", "-x", *Path(folder).glob("*.deb"), folder)
            unpack_fuse(folder, fuse_module(image))
            next(Path(folder).glob("boot/vmlinuz-*")).rename(image)
    return image


def boot(machine, series, initramfs, cpus, scenarios, folder, qemu_options=(), threads="single"):
    """Runs the named scenarios, and unpacks their files into `folder`."""
    console, results = folder / "console", folder / "results.tar"
    # With a thread for each CPU, QEMU can run stale code after the kernel has patched a tracepoint,
    # and the guest dies of a stray breakpoint.
    output_of(*machine.emulator(series, cpus), "-accel", f"tcg,thread={threads}", "-nic", "none",
              "-nodefaults", "-display", "none", "-no-reboot",
              "-smp", str(cpus), "-m", str(1536 + 16 * cpus), *qemu_options,
              "-kernel", kernel_image(machine, series), "-initrd", initramfs,
              "-serial", f"file:{console}", "-chardev", f"file,id=results,path={results}",
              "-append", f"{KERNEL_OPTIONS} {machine.kernel_options} -- {scenarios}",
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
