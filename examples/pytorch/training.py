"""What the PyTorch examples share. Each has one problem, which the argument "mended" removes."""

from __future__ import annotations

import math
import sys
import time
from typing import Callable

import torch

CLASSES = 16
WARM_UP_STEPS = 3


def is_fixed() -> bool:
    if sys.argv[1:] not in ([], ["mended"]):
        sys.exit(f"usage: {sys.argv[0]} [mended]")
    return len(sys.argv) == 2


class Trainer:
    """A small classifier on the GPU, with its optimizer."""

    def __init__(self, width: int, dtype: torch.dtype) -> None:
        torch.manual_seed(0)
        self.model = torch.nn.Sequential(
            torch.nn.Linear(width, width), torch.nn.ReLU(),
            torch.nn.Linear(width, width), torch.nn.ReLU(),
            torch.nn.Linear(width, CLASSES)).to("cuda", dtype)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01)

    def step(self, inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """Trains on one batch. The loss that it returns is still on the GPU."""
        with torch.cuda.nvtx.range("forward"):
            loss = torch.nn.functional.cross_entropy(self.model(inputs), labels)
        with torch.cuda.nvtx.range("backward"):
            self.optimizer.zero_grad()
            torch.autograd.backward(loss)
        with torch.cuda.nvtx.range("update"):
            self.optimizer.step()
        return loss.detach()


def random_batch(rows: int, width: int, dtype: torch.dtype) -> tuple[torch.Tensor, torch.Tensor]:
    return (torch.randn(rows, width, device="cuda", dtype=dtype),
            torch.randint(CLASSES, (rows,), device="cuda"))


def run(step: Callable[[], torch.Tensor], steps: int) -> None:
    """Runs the steps after a warm-up, and prints the time of one."""
    for _ in range(WARM_UP_STEPS):
        loss = step()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        loss = step()
    torch.cuda.synchronize()
    print(f"step: {(time.perf_counter() - start) / steps * 1e3:.3f} ms")
    if not math.isfinite(loss.item()):
        sys.exit("result: WRONG")
    print("result: right")
