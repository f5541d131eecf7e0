"""Peak memory at the shapes of Llama-3.2-1B."""

import pytest

from expectations import assert_ran_whole
from hosts import prepared
from hosts.launch import launch
from models.random_llama import LLAMA_3_2_1B

# Above 1, since the host keeps a copy of the embedding, which the output head is tied to.
MOST_TIMES_THE_HOSTS = 1.35


@pytest.mark.slow
def test_each_weight_is_held_once(plugin):
    model = prepared.model("llama-1b-shapes-q4_0")
    command = [
        prepared.native_program("llama-bench"),
        *("--model", model, "--load-mode", "none"),
        *("--n-prompt", 512, "--n-gen", 8, "--repetitions", 1, "--no-warmup"),
    ]
    ours, theirs = launch(command, plugin).checked(), launch(command, None).checked()
    assert_ran_whole(ours)
    assert theirs.devices == []

    ratio = ours.peak_memory_bytes / theirs.peak_memory_bytes
    print(
        f"\nPeak memory: {ours.peak_memory_bytes >> 20} MiB on HOST0 and "
        f"{theirs.peak_memory_bytes >> 20} MiB on the CPU, {ratio:.2f}x"
    )
    assert theirs.peak_memory_bytes > model.stat().st_size
    assert ratio <= MOST_TIMES_THE_HOSTS


@pytest.mark.slow
def test_ten_times_the_prompt_takes_only_the_memory_of_its_cache_and_mask(plugin):
    def peak(tokens):
        command = [
            prepared.native_program("llama-bench"),
            *("--model", prepared.model("llama-1b-shapes-q4_0"), "--load-mode", "none"),
            *("--n-prompt", tokens, "--n-gen", 0, "--repetitions", 1, "--no-warmup"),
        ]
        run = launch(command, plugin).checked()
        assert_ran_whole(run)
        return run.peak_memory_bytes

    short, long = 512, 5120
    model = LLAMA_3_2_1B
    cache = (long - short) * model.layers * 2 * model.kv_heads * model.head_size * 2
    # A batch's mask in F16: the host's, and the device's copies of it.
    masks = 3 * (long - short) * short * 2
    growth = peak(long) - peak(short)
    print(f"\nMemory grows by {growth >> 20} MiB, of which the KV cache is {cache >> 20}")
    assert growth <= cache + masks
