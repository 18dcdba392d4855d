"""host-bound: the training process prepares each batch itself, while the GPU is idle.

With "mended", worker processes prepare the next batches while the GPU trains.
"""

from __future__ import annotations

import torch
import training

WIDTH, ROWS, COPIES, STEPS = 4096, 64, 256, 20


class Signals(torch.utils.data.Dataset):
    """Each sample is computed on the CPU, as a decoded and augmented image would be."""

    def __len__(self) -> int:
        return ROWS * (STEPS + training.WARM_UP_STEPS)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return torch.randn(WIDTH).sort().values.bfloat16(), index % training.CLASSES


def main(fixed: bool) -> None:
    batches = iter(torch.utils.data.DataLoader(
        Signals(), batch_size=ROWS, num_workers=8 if fixed else 0, pin_memory=True))
    trainer = training.Trainer(WIDTH, torch.bfloat16)

    def step() -> torch.Tensor:
        with torch.cuda.nvtx.range("load"):
            inputs, labels = (part.to("cuda", non_blocking=True) for part in next(batches))
        return trainer.step(inputs.repeat(COPIES, 1), labels.repeat(COPIES))

    training.run(step, STEPS)


if __name__ == "__main__":
    main(training.is_fixed())
