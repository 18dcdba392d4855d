"""compute-bound: the matrix products are in FP32, which does not use the tensor cores.

With "mended", they run in BF16 under autocast.
"""

import torch
import training

WIDTH, ROWS, STEPS = 4096, 8192, 10


def main(fixed: bool) -> None:
    trainer = training.Trainer(WIDTH, torch.float32)
    inputs, labels = training.random_batch(ROWS, WIDTH, torch.float32)

    def step() -> torch.Tensor:
        with torch.autocast("cuda", torch.bfloat16, enabled=fixed):
            return trainer.step(inputs, labels)

    training.run(step, STEPS)


if __name__ == "__main__":
    main(training.is_fixed())
