"""Two ranks of PyTorch's DistributedDataParallel on the CPU. Rank 1 is slowed in `augment`."""

import os
import sys

import torch
import torch.distributed


def augment(batch):
    return batch * (sum(i % 3 for i in range(400_000)) > 0)


def train(rank, steps):
    model = torch.nn.parallel.DistributedDataParallel(
        torch.nn.Sequential(torch.nn.Linear(128, 128), torch.nn.ReLU(), torch.nn.Linear(128, 1)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    for _ in range(steps):
        batch = torch.randn(256, 128)
        if rank == 1:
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
    train(rank, steps=int(sys.argv[1]))
    if child:
        os.waitpid(child, 0)


main()
