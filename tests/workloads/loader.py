"""loader.py SECONDS_PER_ITEM: trains for three seconds on what a PyTorch DataLoader brings."""

import sys
import time

import torch


class Items(torch.utils.data.Dataset):
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        time.sleep(float(sys.argv[1]))
        return torch.full((16,), float(index))


def train_on(batch):
    end = time.thread_time() + 0.02
    while time.thread_time() < end:
        batch = batch.sin()


torch.set_num_threads(1)
deadline = time.monotonic() + 3
for batch in torch.utils.data.DataLoader(Items(), batch_size=4, num_workers=2):
    train_on(batch)
    if time.monotonic() > deadline:
        break
