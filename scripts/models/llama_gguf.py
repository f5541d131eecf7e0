"""Writes a Llama or Qwen3 model as an F16 GGUF file."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from pathlib import Path

import gguf
import numpy as np

from models.checkpoint import Weights

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Architecture:
    name: str
    width: int
    feed_forward: int
    layers: int
    heads: int
    kv_heads: int
    vocabulary: int
    context: int
    rope_base: float
    norm_epsilon: float
    # Whether the embedding serves as the output head too.
    tied: bool = True
    # Qwen3 is Llama with a norm on each head of the queries and keys, which may be wider in all.
    qwen3_head_size: int | None = None
    # With any, `feed_forward` is the width of each.
    experts: int = 0
    experts_used: int = 0

    @property
    def head_size(self) -> int:
        return self.qwen3_head_size or self.width // self.heads

    def tensor_shapes(self) -> dict[str, Shape]:
        """Every tensor by its GGUF name, with numpy's order of axes."""
        query_width = self.heads * self.head_size
        kv_width = self.kv_heads * self.head_size
        block: dict[str, Shape] = {
            "attn_norm": (self.width,),
            "attn_q": (query_width, self.width),
            "attn_k": (kv_width, self.width),
            "attn_v": (kv_width, self.width),
            "attn_output": (self.width, query_width),
            "ffn_norm": (self.width,),
            "ffn_gate": (self.feed_forward, self.width),
            "ffn_up": (self.feed_forward, self.width),
            "ffn_down": (self.width, self.feed_forward),
        }
        if self.qwen3_head_size:
            block |= {"attn_q_norm": (self.head_size,), "attn_k_norm": (self.head_size,)}
        if self.experts:
            for part in ("ffn_gate", "ffn_up", "ffn_down"):
                block[f"{part}_exps"] = (self.experts, *block.pop(part))
            block["ffn_gate_inp"] = (self.experts, self.width)
        shapes: dict[str, Shape] = {"token_embd.weight": (self.vocabulary, self.width)}
        for layer in range(self.layers):
            shapes |= {f"blk.{layer}.{part}.weight": shape for part, shape in block.items()}
        shapes["output_norm.weight"] = (self.width,)
        if not self.tied:
            shapes["output.weight"] = (self.vocabulary, self.width)
        return shapes


def write(
    architecture: Architecture,
    add_tokenizer: Callable[[gguf.GGUFWriter], None],
    tensor: Callable[[str, Shape], Weights],
    output: Path,
) -> None:
    """Asks `tensor` for one tensor at a time, so that a large model is never all in memory."""
    writer = gguf.GGUFWriter(output, "qwen3" if architecture.qwen3_head_size else "llama")
    _describe(writer, architecture)
    add_tokenizer(writer)

    shapes = architecture.tensor_shapes()
    for name, shape in shapes.items():
        stored = _stored_type(shape)
        writer.add_tensor_info(name, shape, stored, prod(shape) * stored.itemsize)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, shape in shapes.items():
        values = tensor(name, shape)
        if values.shape != shape:
            raise ValueError(f"{name} has the shape {values.shape}, not {shape}")
        writer.write_tensor_data(values.astype(_stored_type(shape)))
    writer.close()


def _stored_type(shape: Shape) -> np.dtype[np.float16] | np.dtype[np.float32]:
    # llama.cpp multiplies by a norm's scale in F32.
    return np.dtype(np.float32) if len(shape) == 1 else np.dtype(np.float16)


def _describe(writer: gguf.GGUFWriter, architecture: Architecture) -> None:
    writer.add_name(architecture.name)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_embedding_length(architecture.width)
    writer.add_feed_forward_length(architecture.feed_forward)
    writer.add_block_count(architecture.layers)
    writer.add_head_count(architecture.heads)
    writer.add_head_count_kv(architecture.kv_heads)
    if architecture.qwen3_head_size:
        writer.add_key_length(architecture.head_size)
        writer.add_value_length(architecture.head_size)
    if architecture.experts:
        writer.add_expert_count(architecture.experts)
        writer.add_expert_used_count(architecture.experts_used)
    writer.add_vocab_size(architecture.vocabulary)
    writer.add_context_length(architecture.context)
    writer.add_rope_dimension_count(architecture.head_size)
    writer.add_rope_freq_base(architecture.rope_base)
    writer.add_layer_norm_rms_eps(architecture.norm_epsilon)
