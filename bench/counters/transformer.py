#!/usr/bin/env python3
"""Trains a four-layer transformer on random tokens, in FP32. The argument is the number of steps."""

import sys

import torch

WIDTH, LAYERS, HEADS, WORDS, BATCH, LENGTH = 512, 4, 8, 8000, 32, 256


def main() -> None:
    layer = torch.nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, batch_first=True)
    model = torch.nn.Sequential(torch.nn.Embedding(WORDS, WIDTH),
                                torch.nn.TransformerEncoder(layer, LAYERS),
                                torch.nn.Linear(WIDTH, WORDS)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    tokens = torch.randint(WORDS, (BATCH, LENGTH), device="cuda")
    for _ in range(int(sys.argv[1])):
        loss = torch.nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
