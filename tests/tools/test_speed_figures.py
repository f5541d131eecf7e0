"""The benchmark's arithmetic."""

import struct
from dataclasses import replace
from pathlib import Path

import pytest

from models.random_llama import LLAMA_3_2_1B, LLAMA_3_2_1B_UNTIED
from speed.case import Case, Contender, Demand
from speed.figures import summarise
from speed.llama import prefill_macs
from speed.peaks import Peak, best_of_each
from speed.report import Report
from speed.whisper import encoder_macs

CONTENDERS = tuple(Contender(name, Path(name)) for name in ("ours", "native", "peer"))
CASE = Case("job", "tokens", Demand(2e9, ("bf16", "f32")), [], float, CONTENDERS)
RATES = [[80.0, 100.0, 90.0], [50.0, 40.0, 45.0], [100.0, 125.0, 200.0]]


def peak(name, giga):
    return Peak(name, giga * 1e9, "MAC", "some instructions")


def test_a_ratio_is_of_the_best_rounds_and_its_range_is_round_by_round():
    ratios = summarise(CASE, RATES, []).ratios
    assert [(r.against, r.of_bests, r.lowest, r.highest) for r in ratios] == [
        ("native", 2, 1.6, 2.5),
        ("peer", 0.5, 0.45, 0.8),
    ]


def test_the_spread_is_how_far_the_worst_round_falls_short():
    spreads = [standing.spread for standing in summarise(CASE, RATES, []).standings]
    assert spreads == pytest.approx([0.2, 0.2, 0.5])


@pytest.mark.parametrize(
    ("peaks", "name", "share"),
    [
        ([peak("int8", 900), peak("f32", 250)], "f32", 0.8),
        ([peak("f32", 250), peak("bf16", 500)], "bf16", 0.4),
        ([peak("int8", 900)], None, None),
    ],
)
def test_the_share_is_of_the_highest_peak_that_suits_the_work(peaks, name, share):
    outcome = summarise(CASE, RATES, peaks)
    assert (outcome.peak, outcome.standings[0].share_of_peak) == (name, share)


def test_each_peak_is_the_best_of_its_rounds():
    peaks = [peak("int8", 1), peak("f32", 5), peak("int8", 3), peak("f32", 4)]
    assert best_of_each(peaks) == [peak("int8", 3), peak("f32", 5)]


def test_the_table_has_a_row_for_each_contender():
    peaks = [peak("f32", 500)]
    text = Report("a CPU", 2, 3, [], peaks, [summarise(CASE, RATES, peaks)]).as_text()
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "peak f32: 500.0 GMAC/s (some instructions)" in lines
    assert "job ours 100 tokens/s 20% 40% of f32" in lines
    assert "native 50 tokens/s 20% 20% of f32 2.00x 1.60 to 2.50" in lines


def test_a_prompt_costs_its_products_and_its_visible_attention():
    tiny = replace(
        LLAMA_3_2_1B, width=4, feed_forward=10, layers=2, heads=2, kv_heads=1, vocabulary=7
    )
    projections, feed_forward, head = 16 + 8 + 8 + 16, 3 * 40, 28
    attention = (1 + 2 + 3) * (4 + 4)
    assert prefill_macs(tiny, 3) == (
        2 * (3 * projections + attention) + (3 + 1) * feed_forward + head
    )


def test_one_token_costs_the_published_parameter_count_of_llama():
    assert prefill_macs(LLAMA_3_2_1B, 1) == pytest.approx(1.236e9, rel=0.001)


def test_a_separate_head_adds_a_tensor_but_no_arithmetic():
    tied, untied = LLAMA_3_2_1B.tensor_shapes(), LLAMA_3_2_1B_UNTIED.tensor_shapes()
    assert "output.weight" not in tied
    assert untied == tied | {"output.weight": tied["token_embd.weight"]}
    assert prefill_macs(LLAMA_3_2_1B_UNTIED, 9) == prefill_macs(LLAMA_3_2_1B, 9)


def test_the_encoders_cost_comes_from_the_models_header(tmp_path):
    model = tmp_path / "model.bin"
    model.write_bytes(struct.pack("<11i", 0, 99, 10, 4, 2, 3, 99, 4, 2, 5, 6))
    convolutions = 20 * 3 * 6 * 4 + 10 * 3 * 4 * 4
    layer = 10 * (4 * 16 + 2 * 64) + 2 * 100 * 4
    assert encoder_macs(model) == convolutions + 3 * layer + 5 * 2 * 10 * 16
