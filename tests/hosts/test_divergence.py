"""How far SmolLM2's predictions on the plugin stray from those of F16 on ggml's CPU back end."""

import pytest

from expectations import assert_ran_whole
from scoring import MOST_FOR_F16, MOST_TIMES_THE_CPUS, mean_divergence, score

pytestmark = pytest.mark.slow

# A batch goes through the GEMM kernels, and a single token through the GEMV ones.
MODES = {
    "flash": ("--flash-attn", "on"),
    "plain": ("--flash-attn", "off"),
    "token-by-token": ("--flash-attn", "on", "--ubatch-size", 1),
}
in_each_mode = pytest.mark.parametrize("mode", MODES)


def perplexity(plugin, model_type, logits, *options):
    device = ("--device", "HOST0") if plugin else ()
    run = score(plugin, model_type, logits, *device, *options)
    if plugin:
        assert_ran_whole(run)
    else:
        assert run.devices == []
    return run


@pytest.fixture(scope="module")
def divergence(tmp_path_factory):
    logits = tmp_path_factory.mktemp("divergence") / "f16.logits"
    perplexity(None, "f16", logits)

    def measure(plugin, model_type, mode):
        run = perplexity(plugin, model_type, logits, "--kl-divergence", *MODES[mode])
        mean = mean_divergence(run)
        print(f"\nKL divergence of {model_type}, {mode}, on {'HOST0' if plugin else 'CPU'}: {mean}")
        return mean

    yield measure
    logits.unlink()


@in_each_mode
def test_f16_agrees_with_the_cpu(plugin, divergence, mode):
    assert divergence(plugin, "f16", mode) < MOST_FOR_F16


@in_each_mode
@pytest.mark.parametrize("model_type", ["q8_0", "q4_0", "q4_k_m"])
def test_a_quantised_file_strays_no_more_than_on_the_cpu(plugin, divergence, model_type, mode):
    ours, theirs = divergence(plugin, model_type, mode), divergence(None, model_type, mode)
    assert 0 < ours <= MOST_TIMES_THE_CPUS * theirs
