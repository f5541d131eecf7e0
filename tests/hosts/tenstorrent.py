"""The simulated Tenstorrent cards, one of each chip."""

import pytest

CARD = "TT0@sim"
BLACKHOLE = {"GGML_NPU_DEVICES": CARD, "GGML_NPU_TT_CARD": "p150"}
WORMHOLE = {"GGML_NPU_DEVICES": CARD, "GGML_NPU_TT_CARD": "n150"}
# Few cores simulate a small op much faster.
FEW_CORES = {"GGML_NPU_TT_GRID": "4x2"}

on_both_chips = pytest.mark.parametrize(
    "chip", [BLACKHOLE, WORMHOLE], ids=["blackhole", "wormhole"]
)
