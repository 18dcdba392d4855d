"""synchronization: each step reads its loss and the norms of its weights and gradients with .item().

With "mended", the numbers stay on the GPU until the end.
"""

import torch
import training

WIDTH, ROWS, STEPS = 4096, 10240, 12


def main(fixed: bool) -> None:
    trainer = training.Trainer(WIDTH, torch.bfloat16)
    inputs, labels = training.random_batch(ROWS, WIDTH, torch.bfloat16)
    log = []

    def step() -> torch.Tensor:
        loss = trainer.step(inputs, labels)
        log.append(loss if fixed else loss.item())
        for parameter in trainer.model.parameters():
            for values in (parameter.detach(), parameter.grad):
                norm = torch.linalg.vector_norm(values)
                log.append(norm if fixed else norm.item())
        return loss

    training.run(step, STEPS)
    print(f"logged: {len(log)} numbers")


if __name__ == "__main__":
    main(training.is_fixed())
