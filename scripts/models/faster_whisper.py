"""Converts a Whisper checkpoint to the int8 folder that faster-whisper reads, without PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from models.checkpoint import Checkpoint, Weights


class _Filler:
    """Copies tensors, by the start of their published names, into parts of CTranslate2's spec."""

    def __init__(self, weights: dict[str, Weights]) -> None:
        self._weights = {name.removeprefix("model."): values for name, values in weights.items()}

    def weight(self, name: str) -> Weights:
        return self._weights[f"{name}.weight"]

    def linear(self, spec: Any, *names: str) -> None:
        """Several products of one input become one. A key's has no bias."""
        spec.weight = np.concatenate([self.weight(name) for name in names])
        zeros = np.zeros(len(self.weight(names[0])), dtype=np.float32)
        spec.bias = np.concatenate([self._weights.get(f"{name}.bias", zeros) for name in names])

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self.weight(name), self._weights[f"{name}.bias"]

    def attention(self, spec: Any, name: str, *groups: str) -> None:
        self.norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(spec.linear, (*groups, "out"), strict=True):
            self.linear(linear, *(f"{name}.{part}_proj" for part in group.split()))

    def stack(self, spec: Any, name: str) -> None:
        spec.position_encodings.encodings = self.weight(f"{name}.embed_positions")
        self.norm(spec.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(spec.layer):
            prefix = f"{name}.layers.{number}"
            self.attention(layer.self_attention, f"{prefix}.self_attn", "q k v")
            if name == "decoder":
                self.attention(layer.attention, f"{prefix}.encoder_attn", "q", "k v")
            self.norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")
            self.linear(layer.ffn.linear_0, f"{prefix}.fc1")
            self.linear(layer.ffn.linear_1, f"{prefix}.fc2")


def convert(checkpoint: Checkpoint, output: Path) -> None:
    # Only the benchmark installs it.
    from ctranslate2.specs import WhisperSpec

    config, generation = checkpoint.json("config.json"), checkpoint.json("generation_config.json")
    sizes = [
        f"{of}_{size}" for of in ("encoder", "decoder") for size in ("layers", "attention_heads")
    ]
    spec = WhisperSpec(*(config[size] for size in sizes))
    fill = _Filler(checkpoint.weights())
    fill.linear(spec.encoder.conv1, "encoder.conv1")
    fill.linear(spec.encoder.conv2, "encoder.conv2")
    fill.stack(spec.encoder, "encoder")
    fill.stack(spec.decoder, "decoder")
    spec.decoder.embeddings.weight = fill.weight("decoder.embed_tokens")
    spec.decoder.projection.weight = spec.decoder.embeddings.weight

    tokenizer = checkpoint.json("tokenizer.json")
    ids = tokenizer["model"]["vocab"] | {t["content"]: t["id"] for t in tokenizer["added_tokens"]}
    spec.register_vocabulary(sorted(ids, key=ids.__getitem__))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.validate()
    spec.optimize(quantization="int8")
    output.mkdir()
    spec.save(str(output))
    (output / "tokenizer.json").write_text(json.dumps(tokenizer), encoding="utf-8")
