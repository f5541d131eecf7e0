"""Whole models on a simulated ET-SoC-1 with all 32 shires."""

import os

import numpy as np
import pytest

from expectations import assert_attention, assert_ran_split, assert_ran_whole
from hosts import prepared
from marks import slow
from question import ANSWER, TOKENS, ask
from recording import assert_transcribes
from scoring import (
    MOST_FOR_F16,
    MOST_TIMES_THE_CPUS,
    SHORT,
    Text,
    last_prediction,
    score,
)
from splits import Split

CARD = "ET0@sim"
ON_THE_CARD = {"GGML_NPU_DEVICES": CARD}
OPTIONS = ("--device", "ET0", "--fit", "off", "--no-warmup")


@pytest.mark.parametrize("model_type", ["q4_k_m", slow("f16"), slow("q8_0"), slow("q4_0")])
def test_smollm_runs_whole_with_one_launch_a_token(plugin, model_type):
    run = ask(plugin, *OPTIONS, "--flash-attn", "on", model_type=model_type, settings=ON_THE_CARD)
    device = assert_ran_whole(run, CARD)
    assert_attention(device, flash=True)
    assert ANSWER in run.stdout
    # The prompt gives the first token, and the host tries two tokens when it starts.
    assert TOKENS <= device.submissions <= TOKENS + 1


@pytest.mark.slow
@pytest.mark.parametrize("model_type", ["f16", "q8_0", "q4_0", "q4_k_m"])
def test_it_keeps_the_bounds_on_divergence(plugin, short_divergence, model_type):
    ours, run = short_divergence(plugin, model_type, *OPTIONS, settings=ON_THE_CARD)
    assert_ran_whole(run, CARD)
    theirs, _ = short_divergence(None, model_type)
    print(f"\nKL divergence of {model_type}: {ours} on {CARD}, {theirs} on the CPU")
    assert 0 < ours <= (MOST_FOR_F16 if model_type == "f16" else MOST_TIMES_THE_CPUS * theirs)


@pytest.mark.slow
def test_two_cards_run_a_tensor_split(plugin, short_divergence):
    split = Split(2, "tensor", "ET", "sim")
    mean, run = short_divergence(
        plugin, "f16", *split.options, "--no-warmup", settings=split.settings
    )
    assert_ran_split(run, split)
    print(f"\nKL divergence of f16 on two cards: {mean}")
    assert mean < MOST_FOR_F16


def test_two_cards_answer_in_a_tensor_split(plugin):
    split = Split(2, "tensor", "ET", "sim")
    run = ask(plugin, *split.options, "--no-warmup", settings=split.settings)
    assert_ran_split(run, split)
    assert ANSWER in run.stdout


def decode_steps(plugin, folder, tokens, device=CARD, **settings):
    """Decodes a text token by token. Returns the stats, and the file of its later predictions."""
    logits = folder / "logits"
    text = Text(SHORT.file, chunks=1, chunk_tokens=tokens)
    options = (*OPTIONS, "--flash-attn", "on", "--ubatch-size", 1)
    settings["GGML_NPU_DEVICES"] = device
    run = score(plugin, "q8_0", logits, *options, text=text, settings=settings)
    return assert_ran_whole(run, device), logits.read_bytes()


def test_both_launch_modes_give_the_same_bits(plugin, tmp_path):
    whole, expected = decode_steps(plugin, tmp_path, 4)
    by_op, logits = decode_steps(plugin, tmp_path, 4, GGML_ET_UBERKERNEL="0", GGML_NPU_ET_SEED="7")
    assert whole.submissions == 4
    assert by_op.submissions > 4 * 300
    assert len(logits) > 2**16, "more than the header and the tokens"
    assert logits == expected


@pytest.mark.slow
def test_decode_steps_on_the_vendors_simulator_agree_with_ours(plugin, tmp_path):
    sysemu = os.environ.get("GGML_NPU_ET_SYSEMU")
    if not sysemu:
        pytest.skip("GGML_NPU_ET_SYSEMU does not name the vendor's simulator")
    _, ours = decode_steps(plugin, tmp_path, 4)
    device, theirs = decode_steps(plugin, tmp_path, 4, "ET0@sysemu", GGML_NPU_ET_SYSEMU=sysemu)
    assert (device.submissions, device.faults) == (4, 0)
    ours, theirs = last_prediction(ours), last_prediction(theirs)
    divergence = np.sum(np.exp(ours) * (ours - theirs))
    print(f"\nLog-probabilities differ by {np.abs(ours - theirs).max():.2g} at most")
    assert ours.argmax() == theirs.argmax()
    assert abs(divergence) < MOST_FOR_F16
    assert np.abs(ours - theirs).max() < 0.02


@pytest.mark.slow
def test_whisper_runs_whole_and_gives_the_known_words(plugin):
    program = prepared.native_program("whisper-cli")
    assert_transcribes(program, plugin, "whisper-tiny-f16", device=CARD)
