"""Whisper in whisper.cpp."""

import pytest

from hosts import prepared
from recording import assert_transcribes


@pytest.mark.parametrize("flash", [True, False], ids=["flash", "plain"])
@pytest.mark.parametrize("model_type", ["f16", "q8_0"])
@pytest.mark.parametrize("size", ["tiny", pytest.param("base", marks=pytest.mark.slow)])
def test_it_runs_whole_and_gives_the_known_words(plugin, size, model_type, flash):
    program = prepared.native_program("whisper-cli")
    assert_transcribes(program, plugin, f"whisper-{size}-{model_type}", flash)


@pytest.mark.parametrize("model_type", ["f16", "q8_0"])
def test_it_does_so_in_conda_forges_build(plugin, conda_program, model_type):
    assert_transcribes(conda_program("whisper-cli"), plugin, f"whisper-tiny-{model_type}")
