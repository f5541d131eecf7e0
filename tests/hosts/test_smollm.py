"""SmolLM2-135M-Instruct in llama.cpp."""

import pytest

from expectations import assert_attention, assert_only_the_embedding_is_left, assert_ran_whole
from question import ANSWER, TOKENS, ask


@pytest.mark.parametrize("flash", ["on", "off"])
@pytest.mark.parametrize("model_type", ["f16", "q8_0", "q4_0", "q4_k_m"])
def test_it_runs_whole_with_one_submission_a_token(plugin, model_type, flash):
    options = ("--flash-attn", flash, "--verbosity", 4, "--fit", "off")
    run = ask(plugin, *options, model_type=model_type)
    device = assert_ran_whole(run)
    assert_attention(device, flash == "on")
    assert ANSWER in run.stdout
    assert_only_the_embedding_is_left(run)

    # The difference between two runs leaves out the warm-up and the prompt.
    extra = 7
    longer = assert_ran_whole(ask(plugin, *options, model_type=model_type, tokens=TOKENS + extra))
    assert longer.submissions - device.submissions == extra


def test_it_runs_whole_with_a_quantised_cache(plugin):
    run = ask(plugin, "--flash-attn", "on", "--cache-type-k", "q8_0", "--cache-type-v", "q8_0")
    assert_attention(assert_ran_whole(run), flash=True)
    assert ANSWER in run.stdout


@pytest.mark.parametrize("threads", [1, 3])
def test_it_runs_whole_on_any_number_of_threads(plugin, threads):
    run = ask(plugin, "--threads", threads)
    assert_ran_whole(run)
    assert ANSWER in run.stdout


def test_it_runs_whole_in_conda_forges_build(plugin, conda_program):
    run = ask(plugin, program=conda_program("llama-completion"))
    assert assert_ran_whole(run).submissions >= TOKENS
    assert ANSWER in run.stdout
