"""llama.cpp and whisper.cpp on a simulated Ethos-U65, which runs their products by weights."""

import pytest

from hosts import prepared
from marks import slow
from op_cases import passed_cases
from question import ask
from recording import GREEDY, transcribe
from scoring import mean_divergence, score

NPU = "ETHOSU0@sim"
OPTIONS = ("--device", "ETHOSU0", "--fit", "off", "--no-warmup", "--flash-attn", "on")
MOST_DIVERGENCE = 0.01

# SmolLM2 has seven matrices in each of 30 layers, and the head.
SMOLLM_PRODUCTS = 7 * 30 + 1
SMOLLM_WEIGHTS = 30 * (2 * 576 + 2 * 192 + 3 * 1536) * 576 + 49152 * 576
SMOLLM_BYTES = {"f16": SMOLLM_WEIGHTS * 2, "q8_0": SMOLLM_WEIGHTS * 34 // 32}
# whisper-tiny has four layers on each side. The decoder's keys and values of the sound come once.
WHISPER_PRODUCTS_ONCE = 4 * 6 + 4 * 2
WHISPER_PRODUCTS_A_STEP = 4 * 8 + 1


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return {"GGML_NPU_DEVICES": NPU, "GGML_NPU_CACHE": str(tmp_path_factory.mktemp("cache"))}


def products_on_the_npu(run):
    """Only writes to a KV cache on the device may fall back."""
    (stats,) = run.devices
    assert (stats.name, stats.runs_on, stats.faults) == ("ETHOSU0", "sim", 0)
    assert list(stats.ops) == ["MUL_MAT"], run.plugin_messages
    assert set(stats.fallback_ops) <= {"SET_ROWS", "CPY"}
    return stats.ops["MUL_MAT"]


def count(plugin, settings, *options):
    options = (*OPTIONS, "--no-conversation", *options)
    run = ask(plugin, *options, prompt="One, two, three,", tokens=3, settings=settings)
    assert run.stdout.strip() == "four, five"
    graphs, rest = divmod(products_on_the_npu(run), SMOLLM_PRODUCTS)
    assert rest == 0
    assert graphs >= 3
    assert run.devices[0].bytes_packed == SMOLLM_BYTES["q8_0"]
    return run


def test_smollm_runs_every_product_by_weights_on_the_npu(plugin, settings):
    run = count(plugin, settings, "--no-kv-offload")
    assert run.devices[0].fallback_ops == {}


@pytest.mark.slow
def test_a_damaged_cache_is_rebuilt(plugin, settings, tmp_path):
    settings = settings | {"GGML_NPU_CACHE": str(tmp_path)}
    count(plugin, settings)
    file = max(tmp_path.glob("ethos-u/*.weights"))
    whole = file.read_bytes()
    file.write_bytes(whole[:-100])
    assert f"{file} is damaged, and is being rebuilt" in count(plugin, settings).plugin_messages
    assert file.read_bytes() == whole


@pytest.mark.slow
@pytest.mark.parametrize("model_type", ["f16", "q8_0"])
def test_smollm_stays_near_f16(plugin, settings, tmp_path, model_type):
    logits = tmp_path / "f16.logits"
    assert score(None, "f16", logits).devices == []
    run = score(plugin, model_type, logits, "--kl-divergence", *OPTIONS, settings=settings)
    logits.unlink()
    print(f"\nKL divergence of {model_type} on {NPU}: {mean_divergence(run)}")
    assert products_on_the_npu(run) % SMOLLM_PRODUCTS == 0
    assert run.devices[0].bytes_packed == SMOLLM_BYTES[model_type]
    assert 0 < mean_divergence(run) <= MOST_DIVERGENCE


@pytest.mark.slow
@pytest.mark.parametrize(("model_type", "chip"), [("f16", "u65-256"), ("q8_0", "u65-512")])
def test_whisper_gives_the_known_words(plugin, settings, model_type, chip):
    program = prepared.native_program("whisper-cli")
    settings = settings | {"GGML_NPU_ETHOSU_CHIP": chip}
    run = transcribe(program, plugin, f"whisper-tiny-{model_type}", GREEDY, settings=settings)
    steps, rest = divmod(products_on_the_npu(run) - WHISPER_PRODUCTS_ONCE, WHISPER_PRODUCTS_A_STEP)
    assert rest == 0
    assert steps >= 22


@pytest.mark.parametrize(
    ("pattern", "chip", "fewest"),
    [
        (r",m=16,n=(1|9),k=256,bs=\[1,1\],nr=\[1,1\]", "u65-256", 30),
        slow(r",m=\d{1,4},n=\d{1,3},", "u65-256", 1300),
        slow(r",m=\d{1,3},n=\d{1,2},", "u65-512", 800),
    ],
)
def test_products_agree_with_the_cpus(plugin, pattern, chip, fewest):
    settings = {"GGML_NPU_ETHOSU_CHIP": chip, "GGML_NPU_CACHE": "off"}
    passed, stats = passed_cases(
        plugin, "-o", "MUL_MAT", "-p", pattern, device=NPU, settings=settings
    )
    assert stats.submissions >= passed["MUL_MAT"] >= fewest
