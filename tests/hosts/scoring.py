"""SmolLM2's predictions of a text, which llama-perplexity records or compares with a record."""

import re
from dataclasses import dataclass

import numpy as np

from hosts import prepared
from hosts.launch import launch


@dataclass(frozen=True)
class Text:
    """The second half of each chunk is scored."""

    file: str  # In llama.cpp's source.
    chunks: int
    chunk_tokens: int


ENGLISH = Text("CONTRIBUTING.md", chunks=4, chunk_tokens=512)
# llama-perplexity gives no divergence for fewer than 100 scored tokens.
SHORT = Text(ENGLISH.file, chunks=1, chunk_tokens=256)

# The bounds on every device's KL divergence from F16 on ggml's CPU back end.
MOST_FOR_F16 = 0.001
MOST_TIMES_THE_CPUS = 1.15


def score(plugin, model_type, logits, *options, text=ENGLISH, settings=None):
    """Writes the file `logits`, or with the option --kl-divergence reads it."""
    command = [
        prepared.native_program("llama-perplexity"),
        *("--model", prepared.model(f"smollm2-135m-{model_type}")),
        *("--file", prepared.source("llama") / text.file, "--chunks", text.chunks),
        *("--ctx-size", text.chunk_tokens, "--batch-size", text.chunk_tokens),
        *("--n-gpu-layers", 999, "--kl-divergence-base", logits),
        *options,
    ]
    return launch(command, plugin, settings).checked()


def mean_divergence(run):
    (mean,) = re.findall(r"Mean +KLD: +(\S+)", run.stdout)
    return float(mean)


def last_prediction(logits):
    """The log-probabilities at the end of a file that `score` wrote."""
    vocabulary = int(np.frombuffer(logits, np.int32, count=1, offset=12)[0])
    record = logits[-(8 + 2 * (vocabulary + vocabulary % 2)) :]
    step, least = np.frombuffer(record, np.float32, count=2)
    return np.frombuffer(record, np.uint16, count=vocabulary, offset=8) * float(step) + float(least)
