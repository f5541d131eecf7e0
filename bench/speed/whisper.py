"""Whisper's cases: the encoder on one window of 30 seconds, and a whole transcription."""

import re
import struct
import sys
from collections.abc import Sequence
from pathlib import Path

from hosts.launch import Run
from speed.case import Case, Contender, Demand

# The magic number, then the fields that scripts/models/whisper.py writes.
_HEADER = struct.Struct("<11i")
_TIME = re.compile(r"encode time = .*\(\s*([\d.]+) ms per run\)")

_BEAMS = 5
_WORDS = "ask not what your country can do for you ask what you can do for your country"


def encoder_case(model: Path, threads: int, contenders: Sequence[Contender]) -> Case:
    return Case(
        name=f"encoder {model.stem}",
        unit="windows",
        demand=Demand(encoder_macs(model), ("bf16", "f32")),
        arguments=["--model", model, "--threads", threads],
        read_rate=_read_rate,
        contenders=tuple(contenders),
    )


def transcription_case(
    model: Path, peers_model: Path, recording: Path, threads: int, contenders: Sequence[Contender]
) -> Case:
    """From loading the model to the last word, with faster-whisper as one more contender."""
    script = Path(__file__).parents[1] / "transcribe_with_peer.py"
    peer = Contender("faster-whisper", Path(sys.executable))
    return Case(
        name=f"transcribe {model.stem}",
        unit="clips",
        demand=Demand(0, ()),
        arguments=["-m", model, "-f", recording, "-t", threads, "-l", "en", "-bs", _BEAMS],
        read_rate=_read_clips,
        contenders=(*contenders, peer),
        other_arguments={peer.name: ["-P", script, peers_model, recording, threads, _BEAMS]},
    )


def _read_clips(run: Run) -> float:
    if _WORDS not in " ".join(re.findall("[a-z]+", run.stdout.lower())):
        raise ValueError(f"it heard {run.stdout.strip()!r}")
    own_time = re.search(r"^own time = (\S+) s$", run.stderr, re.MULTILINE)
    return 1 / (float(own_time[1]) if own_time else run.seconds)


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
