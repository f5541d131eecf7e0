"""A Llama model with seeded random weights: speed and memory depend on the shapes alone."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from models import llama_gguf
from models.checkpoint import Weights

LLAMA_3_2_1B = llama_gguf.Architecture(
    name="Random weights at the shapes of Llama-3.2-1B",
    width=2048,
    feed_forward=8192,
    layers=16,
    heads=32,
    kv_heads=8,
    vocabulary=128_256,
    context=8192,
    rope_base=500_000.0,
    norm_epsilon=1e-5,
)
# llama.cpp's tensor split divides a separate head, but has every device compute all of a tied one.
LLAMA_3_2_1B_UNTIED = replace(LLAMA_3_2_1B, name=f"{LLAMA_3_2_1B.name}, untied", tied=False)
LLAMA_3_2_1B_EXPERTS = replace(
    LLAMA_3_2_1B,
    name=f"{LLAMA_3_2_1B.name}, with experts",
    feed_forward=512,
    experts=32,
    experts_used=4,
)

QWEN3_0_6B = llama_gguf.Architecture(
    name="Random weights at the shapes of Qwen3-0.6B",
    width=1024,
    feed_forward=3072,
    layers=28,
    heads=16,
    kv_heads=8,
    vocabulary=151_936,
    context=8192,
    rope_base=1_000_000.0,
    norm_epsilon=1e-6,
    qwen3_head_size=128,
)

SEED = 1
# Llama's initial spread. It keeps activations clear of overflow and of slow subnormals.
STANDARD_DEVIATION = np.float32(0.02)


def write(architecture: llama_gguf.Architecture, output: Path) -> None:
    generator = np.random.default_rng(SEED)

    def tensor(_name: str, shape: llama_gguf.Shape) -> Weights:
        if len(shape) == 1:
            return np.ones(shape, dtype=np.float32)
        values = generator.standard_normal(shape, dtype=np.float32)
        values *= STANDARD_DEVIATION
        return values

    llama_gguf.write(
        architecture, lambda writer: writer.add_tokenizer_model("no_vocab"), tensor, output
    )
