"""Converts a SmolLM2 checkpoint to GGUF."""

from functools import partial
from pathlib import Path

import gguf

from models import llama_gguf
from models.checkpoint import Checkpoint, Weights

_PUBLISHED_NAMES = {
    "token_embd": "embed_tokens",
    "output_norm": "norm",
    "blk": "layers",
    "attn_norm": "input_layernorm",
    "attn_q": "self_attn.q_proj",
    "attn_k": "self_attn.k_proj",
    "attn_v": "self_attn.v_proj",
    "attn_output": "self_attn.o_proj",
    "ffn_norm": "post_attention_layernorm",
    "ffn_gate": "mlp.gate_proj",
    "ffn_up": "mlp.up_proj",
    "ffn_down": "mlp.down_proj",
}


def convert(checkpoint: Checkpoint, output: Path) -> None:
    config = checkpoint.json("config.json")
    architecture = llama_gguf.Architecture(
        name=checkpoint.repository.rpartition("/")[2],
        width=config["hidden_size"],
        feed_forward=config["intermediate_size"],
        layers=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        kv_heads=config["num_key_value_heads"],
        vocabulary=config["vocab_size"],
        context=config["max_position_embeddings"],
        rope_base=config["rope_theta"],
        norm_epsilon=config["rms_norm_eps"],
    )
    weights = checkpoint.weights()

    def tensor(name: str, _shape: llama_gguf.Shape) -> Weights:
        parts = name.split(".")
        values = weights[".".join(["model", *(_PUBLISHED_NAMES.get(p, p) for p in parts)])]
        rotated = parts[-2] in ("attn_q", "attn_k")
        return pair_rotary_rows(values, architecture.head_size) if rotated else values

    llama_gguf.write(architecture, partial(_add_tokenizer, checkpoint), tensor, output)


def pair_rotary_rows(rows: Weights, head_size: int) -> Weights:
    """The checkpoint rotates row i of a head with row i + half; ggml rotates neighbours."""
    halves = rows.reshape(-1, 2, head_size // 2, rows.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(rows.shape)


def _add_tokenizer(checkpoint: Checkpoint, writer: gguf.GGUFWriter) -> None:
    tokenizer = checkpoint.json("tokenizer.json")
    settings = checkpoint.json("tokenizer_config.json")
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    special = {added["content"] for added in tokenizer["added_tokens"] if added["special"]}

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_unk_token_id(ids[settings["unk_token"]])
    writer.add_pad_token_id(ids[settings["pad_token"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])
