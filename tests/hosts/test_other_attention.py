"""SmolLM2 on each simulated chip, without flash attention and with a quantised cache."""

import pytest

from expectations import assert_ran_whole
from question import ANSWER, ask


@pytest.mark.slow
@pytest.mark.parametrize("device", ["ET0@sim", "HTP0:0@sim"])
@pytest.mark.parametrize(
    "options",
    [("--flash-attn", "off"), ("--cache-type-k", "q8_0", "--cache-type-v", "q8_0")],
    ids=["plain", "quantised-cache"],
)
def test_smollm_runs_whole_with_other_attention(plugin, device, options):
    common = ("--device", device.partition("@")[0], "--fit", "off", "--no-warmup")
    run = ask(plugin, *common, *options, settings={"GGML_NPU_DEVICES": device})
    assert_ran_whole(run, device)
    assert ANSWER in run.stdout
