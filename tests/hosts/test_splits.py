"""SmolLM2 on several devices. On two and on four, its 9 heads and 3 KV heads divide unevenly."""

import hashlib
import re
from functools import cache

import pytest

from expectations import assert_only_the_embedding_is_left, assert_ran_split, assert_ran_whole
from question import ANSWER, ask
from scoring import ENGLISH, SHORT, Text, mean_divergence, score
from splits import Split, in_each_split

MOST_DIVERGENCE = 0.001

SHORTEST = Text(ENGLISH.file, chunks=1, chunk_tokens=64)
LONG = Text("tools/server/README.md", chunks=1, chunk_tokens=4096)


def slow(*values, name):
    return pytest.param(*values, id=name, marks=pytest.mark.slow)


def score_in(split, plugin, logits, *options, text, batch):
    # llama.cpp drains the pipeline before it reuses a graph. Single tokens are to be replayed.
    settings = split.settings | {"LLAMA_GRAPH_REUSE_DISABLE": "1" if batch > 1 else "0"}
    options = (*split.options, "--ubatch-size", batch, *options)
    run = score(plugin, "f16", logits, *options, text=text, settings=settings)
    assert_ran_split(run, split)
    return run


@pytest.fixture(scope="module")
def logits_of_one_device(plugin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("splits")

    @cache
    def record(text):
        logits = folder / f"{text.chunks}x{text.chunk_tokens}.logits"
        options = ("--device", "HOST0", "--flash-attn", "on")
        assert_ran_whole(score(plugin, "f16", logits, *options, text=text))
        return logits

    yield record
    for file in folder.iterdir():
        file.unlink()


@in_each_split(2, 4)
@pytest.mark.parametrize(
    ("text", "batch"),
    [
        pytest.param(SHORT, 64, id="short"),
        slow(SHORT, 1, name="token-by-token"),
        slow(ENGLISH, 128, name="english"),
        slow(LONG, 512, name="long"),
    ],
)
def test_it_agrees_with_one_device(plugin, logits_of_one_device, split, text, batch):
    logits = logits_of_one_device(text)
    run = score_in(split, plugin, logits, "--kl-divergence", text=text, batch=batch)
    mean = mean_divergence(run)
    print(f"\nKL divergence of {split} from one device, in batches of {batch}: {mean}")
    assert mean < MOST_DIVERGENCE


@in_each_split(2, 4)
@pytest.mark.parametrize(
    ("runs", "batch"),
    [
        pytest.param(2, 16, id="twice"),
        slow(20, 16, name="batches"),
        slow(20, 1, name="token-by-token"),
    ],
)
def test_every_run_gives_the_same_bits(plugin, tmp_path, split, runs, batch):
    logits = tmp_path / "logits"
    digests = set()
    for _ in range(runs):
        score_in(split, plugin, logits, text=SHORTEST, batch=batch)
        assert logits.stat().st_size > 2**20, "more than the header and the tokens"
        digests.add(hashlib.sha256(logits.read_bytes()).digest())
        logits.unlink()
    assert len(digests) == 1


# The cache takes 22.5 KiB a token.
@in_each_split(2)
@pytest.mark.parametrize("context", [32_768, slow(131_072, name="131072")])
def test_it_answers_in_a_large_context(plugin, split, context):
    run = ask(plugin, *split.options, "--ctx-size", context, settings=split.settings)
    assert_ran_split(run, split)
    assert re.search(rf"\bn_ctx += {context}\b", run.stderr)
    assert ANSWER in run.stdout


@pytest.mark.parametrize("split", [Split(2, "tensor"), Split(4, "tensor")], ids=str)
def test_a_tied_and_quantised_head_stays_on_the_devices(plugin, split):
    run = ask(plugin, *split.options, model_type="q8_0", settings=split.settings)
    assert_ran_split(run, split)
    assert_only_the_embedding_is_left(run)
    assert ANSWER in run.stdout
