"""Whisper in whisper.cpp, on the recording that comes with its source."""

import re

import pytest

from expectations import assert_attention, assert_ran_whole
from hosts import prepared
from hosts.launch import launch

WORDS = (
    "and so my fellow americans ask not what your country can do for you "
    "ask what you can do for your country"
)


def assert_transcribes(program, plugin, model, flash=True):
    command = [
        program,
        *("--model", prepared.model(model)),
        *("--file", prepared.source("whisper") / "samples" / "jfk.wav"),
        "--no-timestamps",
        "--flash-attn" if flash else "--no-flash-attn",
    ]
    run = launch(command, plugin).checked()
    device = assert_ran_whole(run)
    assert_attention(device, flash)
    assert "IM2COL" in device.ops, "the encoder's convolutions"
    assert device.submissions >= len(WORDS.split()), "the decoder's steps"
    assert " ".join(re.findall("[a-z]+", run.stdout.lower())) == WORDS


@pytest.mark.parametrize("flash", [True, False], ids=["flash", "plain"])
@pytest.mark.parametrize("model_type", ["f16", "q8_0"])
@pytest.mark.parametrize("size", ["tiny", pytest.param("base", marks=pytest.mark.slow)])
def test_it_runs_whole_and_gives_the_known_words(plugin, size, model_type, flash):
    program = prepared.native_program("whisper-cli")
    assert_transcribes(program, plugin, f"whisper-{size}-{model_type}", flash)


@pytest.mark.parametrize("model_type", ["f16", "q8_0"])
def test_it_does_so_in_conda_forges_build(plugin, conda_program, model_type):
    assert_transcribes(conda_program("whisper-cli"), plugin, f"whisper-tiny-{model_type}")
