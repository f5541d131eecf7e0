"""The case that whisper-bench runs: the encoder, on one window of 30 seconds."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path

from hosts.launch import Run
from speed.case import Case, Contender, Demand

# The magic number, then the fields that scripts/models/whisper.py writes.
_HEADER = struct.Struct("<11i")
_TIME = re.compile(r"encode time = .*\(\s*([\d.]+) ms per run\)")


def encoder_case(model: Path, threads: int, contenders: Sequence[Contender]) -> Case:
    return Case(
        name=f"encoder {model.stem}",
        unit="windows",
        demand=Demand(encoder_macs(model), ("bf16", "f32")),
        arguments=["--model", model, "--threads", threads],
        read_rate=_read_rate,
        contenders=tuple(contenders),
    )


def encoder_macs(model: Path) -> int:
    """All that whisper.cpp counts as encoding, which includes the decoder's keys and values."""
    with model.open("rb") as file:
        header: tuple[int, ...] = _HEADER.unpack(file.read(_HEADER.size))
    _, _, positions, width, _, layers, _, _, _, decoder_layers, mels = header
    # Both have three taps. The second has a stride of two.
    convolutions = 3 * (2 * positions * mels * width + positions * width * width)
    # Four projections and a feed-forward four times as wide; then the scores, and their values.
    layer = 12 * positions * width * width + 2 * positions * positions * width
    return convolutions + layers * layer + decoder_layers * 2 * positions * width * width


def _read_rate(run: Run) -> float:
    match = _TIME.search(run.stderr)
    if not match or float(match[1]) == 0:
        raise ValueError(f"{run.command} reported no encode time")
    return 1000 / float(match[1])
