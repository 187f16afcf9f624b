"""How to start a job under each MPI."""

from faults import OPEN_MPI

LAUNCHERS = {"openmpi": OPEN_MPI[:-2],
             "mpich": ("mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo")}


def launched(mpi, *command, ranks=2):
    return (*LAUNCHERS[mpi], "-n", ranks, *command)
