"""ddp.py STEPS [--even]

Two ranks of PyTorch's DistributedDataParallel on the CPU. Unless they are to be even, rank 1 is
slowed in `augment`.
"""

import os
import sys
import time

import torch
import torch.distributed


def augment(batch):
    return batch * (sum(i % 3 for i in range(400_000)) > 0)


def train(steps, is_slow):
    model = torch.nn.parallel.DistributedDataParallel(
        torch.nn.Sequential(torch.nn.Linear(128, 128), torch.nn.ReLU(), torch.nn.Linear(128, 1)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    for _ in range(steps):
        batch = torch.randn(256, 128)
        if is_slow:
            batch = augment(batch)
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()


def main():
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    child = os.fork()
    rank = 0 if child else 1
    os.write(1, f"rank {rank} {os.getpid()}\n".encode())
    torch.distributed.init_process_group("gloo", f"file://{os.path.abspath('rendezvous')}",
                                         rank=rank, world_size=2)
    start_ns = time.monotonic_ns()
    train(int(sys.argv[1]), is_slow=rank == 1 and "--even" not in sys.argv)
    if child:
        print("elapsed_ns", time.monotonic_ns() - start_ns)
        os.waitpid(child, 0)


main()
