"""Whole models on one simulated Hexagon NPU."""

import pytest

from expectations import assert_attention, assert_only_the_embedding_is_left, assert_ran_whole
from marks import slow
from question import ANSWER, TOKENS, ask
from scoring import MOST_TIMES_THE_CPUS

NPU = "HTP0:0@sim"
ON_THE_NPU = {"GGML_NPU_DEVICES": NPU}
OPTIONS = ("--device", "HTP0:0", "--fit", "off", "--no-warmup")
LAYERS = 30


@pytest.mark.parametrize("model_type", ["q4_k_m", slow("q8_0"), slow("q4_0")])
def test_smollm_runs_whole_with_one_submission_a_token(plugin, model_type):
    options = (*OPTIONS, "--flash-attn", "on", "--verbosity", 4)
    run = ask(plugin, *options, model_type=model_type, settings=ON_THE_NPU)
    device = assert_ran_whole(run, NPU)
    assert_attention(device, flash=True)
    assert_only_the_embedding_is_left(run)
    assert ANSWER in run.stdout
    # The prompt gives the first token, and the host tries two tokens when it starts.
    assert TOKENS <= device.submissions <= TOKENS + 1
    # Seven products a layer, and the output head.
    assert device.ops["MUL_MAT"] == device.submissions * (7 * LAYERS + 1)


@pytest.mark.slow
@pytest.mark.parametrize("model_type", ["q8_0", "q4_0", "q4_k_m"])
def test_it_keeps_the_bounds_on_divergence(plugin, short_divergence, model_type):
    ours, run = short_divergence(plugin, model_type, *OPTIONS, settings=ON_THE_NPU)
    assert_ran_whole(run, NPU)
    theirs, _ = short_divergence(None, model_type)
    print(f"\nKL divergence of {model_type}: {ours} on {NPU}, {theirs} on the CPU")
    assert 0 < ours <= MOST_TIMES_THE_CPUS * theirs
