"""Whole models on a simulated Tenstorrent card."""

import time

import pytest

from expectations import assert_attention, assert_ran_whole
from hosts import prepared
from hosts.launch import launch
from question import ANSWER, TOKENS, ask, question_command
from recording import GREEDY, assert_transcribes
from scoring import MOST_FOR_F16, MOST_TIMES_THE_CPUS
from tenstorrent import BLACKHOLE, CARD, FEW_CORES, on_both_chips

OPTIONS = ("--device", "TT0", "--fit", "off", "--no-warmup")
# What whisper-tiny writes for each clip: the spectrogram, zeros for the decoder's K and V, and a
# few tokens and masks. Its smallest matrix has 156,672 bytes.
MOST_BYTES_A_CLIP = 80 * 3000 * 4 + 2 * 4 * 512 * 384 * 2 + 2**14

in_both_types = pytest.mark.parametrize("model_type", ["f16", "q8_0"])


def test_smollm_runs_whole_with_one_submission_a_token(plugin):
    tokens = 3
    options = (*OPTIONS, "--flash-attn", "on", "--no-conversation")
    run = ask(
        plugin, *options, prompt="One, two, three,", tokens=tokens, settings=BLACKHOLE | FEW_CORES
    )
    device = assert_ran_whole(run, CARD)
    assert_attention(device, flash=True)
    assert run.stdout.strip() == "four, five"
    # The prompt gives the first token, and the host tries two tokens when it starts.
    assert tokens <= device.submissions <= tokens + 1


def test_a_model_larger_than_the_card_gets_a_message_that_says_so(plugin):
    run = launch(question_command(*OPTIONS), plugin, BLACKHOLE | {"GGML_NPU_TT_MIB": "64"})
    assert run.status == 1
    (message,) = run.plugin_messages
    assert "TT0: out of memory" in message
    assert "The model is larger than the card" in message


@pytest.mark.slow
@on_both_chips
def test_smollm_answers_on_the_whole_grid(plugin, chip):
    run = ask(plugin, *OPTIONS, "--flash-attn", "on", settings=chip)
    assert TOKENS <= assert_ran_whole(run, CARD).submissions <= TOKENS + 1
    assert ANSWER in run.stdout


@pytest.mark.slow
@on_both_chips
@pytest.mark.parametrize("model_type", ["f16", "q8_0", "q4_0", "q4_k_m"])
def test_smollm_keeps_the_bounds_on_divergence(plugin, short_divergence, chip, model_type):
    ours, run = short_divergence(plugin, model_type, *OPTIONS, settings=chip)
    assert_ran_whole(run, CARD)
    theirs, _ = short_divergence(None, model_type)
    print(f"\nKL divergence of {model_type}: {ours} on {CARD}, {theirs} on the CPU")
    assert 0 < ours <= (MOST_FOR_F16 if model_type == "f16" else MOST_TIMES_THE_CPUS * theirs)


@pytest.fixture(scope="module")
def transcribe(plugin):
    """Checks a run and gives its stats. Each is made only once."""
    program = prepared.native_program("whisper-cli")
    runs = {}

    def run(chip, model_type, clips=1):
        key = (chip["GGML_NPU_TT_CARD"], model_type, clips)
        if key not in runs:
            model = f"whisper-tiny-{model_type}"
            prepared.model(model)
            start = time.monotonic()
            runs[key] = assert_transcribes(
                program, plugin, model, device=CARD, options=GREEDY, clips=clips, settings=chip
            )
            print(f"\n{model} on a {key[0]}: {(time.monotonic() - start) / clips:.0f} s a clip")
        return runs[key]

    return run


@pytest.mark.slow
@on_both_chips
@in_both_types
def test_whisper_runs_whole_and_gives_the_known_words(transcribe, chip, model_type):
    assert transcribe(chip, model_type).faults == 0


@pytest.mark.slow
@in_both_types
def test_a_second_clip_uploads_no_weight_again(transcribe, model_type):
    one = transcribe(BLACKHOLE, model_type)
    two = transcribe(BLACKHOLE, model_type, clips=2)
    assert one.bytes_in > prepared.model(f"whisper-tiny-{model_type}").stat().st_size * 0.9
    assert 0 < two.bytes_in - one.bytes_in <= MOST_BYTES_A_CLIP
    assert two.bytes_packed == one.bytes_packed
