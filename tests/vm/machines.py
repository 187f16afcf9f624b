"""All that differs between an x86-64 guest and an arm64 one."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import BUILT

# This series gets a processor with pointer authentication, and the others one without.
AUTHENTICATING_SERIES = "6.12"


@dataclass(frozen=True)
class Machine:
    name: str  # Debian's
    triplet: str
    root: Path  # of its programs and libraries
    compiler: str
    kernels: Path
    apt_options: tuple
    emulator: Callable  # gives the command for a kernel's series and a number of CPUs
    kernel_options: str
    system_call_entry: str


AMD64 = Machine(
    name="amd64",
    triplet="x86_64-linux-gnu",
    root=Path("/"),
    compiler="gcc",
    kernels=BUILT.parent / "kernels",
    apt_options=(),
    emulator=lambda series, cpus: ("qemu-system-x86_64", "-cpu", "max",
                                   "-device", "isa-serial,chardev=results,index=1"),
    # On a busy host, the timer check can take a slow emulator for a broken timer.
    kernel_options="console=ttyS0 RESULTS_PORT=ttyS1 no_timer_check",
    system_call_entry="entry_SYSCALL_64",
)


def arm64_emulator(series, cpus):
    cpu = "max,sve=off,pauth-impdef=on" if series == AUTHENTICATING_SERIES else "cortex-a72"
    # Unless QEMU counts instructions it takes interrupts only at branches, and no sample lands
    # within a prologue. But with several CPUs, counting can starve one until the guest locks up.
    counting = ("-icount", "shift=2,sleep=off") if cpus == 1 else ()
    return ("qemu-system-aarch64", "-machine", "virt,gic-version=3", "-cpu", cpu,
            *counting, "-device", "pci-serial,chardev=results")


def arm64(cache):
    return Machine(
        name="arm64",
        triplet="aarch64-linux-gnu",
        root=cache / "root",
        compiler=str(cache / "cc"),
        kernels=cache / "kernels",
        apt_options=("-c", cache / "apt.conf"),
        emulator=arm64_emulator,
        kernel_options="console=ttyAMA0 RESULTS_PORT=ttyS0",
        system_call_entry="el0t_64_sync",
    )
