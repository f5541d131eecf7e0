"""Converts a Whisper checkpoint to the file that `whisper_model_load` in whisper.cpp reads."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np

from models.checkpoint import Checkpoint, Weights

_MAGIC = int.from_bytes(b"ggml", "big")
_F32, _F16 = 0, 1

_HEADER_FIELDS = (
    "vocab_size",
    "max_source_positions",
    "d_model",
    "encoder_attention_heads",
    "encoder_layers",
    "max_target_positions",
    "d_model",
    "decoder_attention_heads",
    "decoder_layers",
    "num_mel_bins",
)

# Applied in order, since some names are prefixes of others.
_RENAMES = (
    ("model.", ""),
    ("encoder.layer_norm", "encoder.ln_post"),
    ("decoder.layer_norm", "decoder.ln"),
    ("embed_positions.weight", "positional_embedding"),
    ("embed_tokens", "token_embedding"),
    ("layers", "blocks"),
    ("final_layer_norm", "mlp_ln"),
    ("_layer_norm", "_ln"),
    ("self_attn", "attn"),
    ("encoder_attn", "cross_attn"),
    ("q_proj", "query"),
    ("k_proj", "key"),
    ("v_proj", "value"),
    ("out_proj", "out"),
    ("fc1", "mlp.0"),
    ("fc2", "mlp.2"),
)


def convert(checkpoint: Checkpoint, output: Path) -> None:
    config = checkpoint.json("config.json")
    filters = np.array(checkpoint.json("preprocessor_config.json")["mel_filters"], dtype="<f4")
    ids: dict[str, int] = checkpoint.json("vocab.json")
    # whisper.cpp makes up the special tokens, which begin at the end-of-text token.
    words = sorted(ids, key=ids.__getitem__)[: config["eos_token_id"]]

    with output.open("wb") as file:
        _write_integers(file, _MAGIC, *(config[field] for field in _HEADER_FIELDS), _F16)
        _write_integers(file, *filters.shape)
        file.write(filters.tobytes())
        _write_integers(file, len(words))
        for word in map(token_bytes, words):
            _write_integers(file, len(word))
            file.write(word)
        for name, values in checkpoint.weights().items():
            _write_tensor(file, _ggml_name(name), values)


def _byte_of_letter() -> dict[str, int]:
    visible = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
    hidden = [byte for byte in range(256) if byte not in visible]
    return {chr(byte): byte for byte in visible} | {
        chr(256 + rank): byte for rank, byte in enumerate(hidden)
    }


_BYTE_OF_LETTER = _byte_of_letter()


def token_bytes(token: str) -> bytes:
    """Undoes GPT-2's spelling, in which the nth invisible byte is the code point 256 + n."""
    return bytes(_BYTE_OF_LETTER[letter] for letter in token)


def _ggml_name(name: str) -> str:
    for published, ours in _RENAMES:
        name = name.replace(published, ours)
    return name


def _write_tensor(file: BinaryIO, name: str, values: Weights) -> None:
    half = values.ndim > 1 and name.endswith(".weight")
    if ".conv" in name and name.endswith(".bias"):
        values = values[:, np.newaxis]  # One value a channel, broadcast over time.
    _write_integers(file, values.ndim, len(name), _F16 if half else _F32, *values.shape[::-1])
    file.write(name.encode("ascii"))
    file.write(values.astype("<f2" if half else "<f4").tobytes())


def _write_integers(file: BinaryIO, *values: int) -> None:
    file.write(struct.pack(f"<{len(values)}i", *values))
