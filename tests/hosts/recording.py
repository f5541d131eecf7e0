"""The recording that comes with whisper.cpp's source, for whisper-cli to transcribe."""

import re

from expectations import assert_attention, assert_ran_whole
from hosts import prepared
from hosts.launch import launch

WORDS = (
    "and so my fellow americans ask not what your country can do for you "
    "ask what you can do for your country"
)
GREEDY = ("--beam-size", 1, "--best-of", 1, "--no-fallback")


def transcribe(program, plugin, model, options, *, clips=1, settings=None):
    """One process hears the recording `clips` times, and must give its words."""
    command = [
        program,
        *("--model", prepared.model(model)),
        *("--file", prepared.source("whisper") / "samples" / "jfk.wav") * clips,
        "--no-timestamps",
        *options,
    ]
    run = launch(command, plugin, settings).checked()
    assert re.findall("[a-z]+", run.stdout.lower()) == WORDS.split() * clips
    return run


def assert_transcribes(
    program, plugin, model, flash=True, device="HOST0", options=(), *, clips=1, settings=None
):
    """The same, with the model whole on the device. Returns the device's stats."""
    options = ("--flash-attn" if flash else "--no-flash-attn", *options)
    settings = {"GGML_NPU_DEVICES": device} | (settings or {})
    run = transcribe(program, plugin, model, options, clips=clips, settings=settings)
    stats = assert_ran_whole(run, device)
    assert_attention(stats, flash)
    assert "IM2COL" in stats.ops, "the encoder's convolutions"
    assert stats.submissions >= len(WORDS.split()) * clips, "the decoder's steps"
    return stats
