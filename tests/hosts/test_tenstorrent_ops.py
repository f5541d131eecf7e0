"""test-backend-ops on a simulated Tenstorrent card."""

import re
from pathlib import Path

import pytest

import case_sizes
from op_cases import (
    all_but,
    assert_are_listed,
    assert_slice_passes,
    cases_too_large,
    passed_cases,
    supported_cases,
)
from tenstorrent import BLACKHOLE, CARD, FEW_CORES, WORMHOLE

LEFT_OUT = Path(__file__).with_name("tenstorrent_cases_left_out.txt")
DECLINED = Path(__file__).with_name("tenstorrent_cases_declined.txt")
# In the names of the products that forbid rounding their input, as the matrix unit would.
EXACT_INPUT = "_PREC_SRC1_"
CASES_A_PATTERN = 300
# What the parameters of each part start with, and the fewest cases that must pass.
PARTS = {
    "float-caches": (rf"(?=hsk=)(?!.*{case_sizes.QUANTISED_CACHE})", 3_000),
    "products": (r"(?=type_a=)", 2_200),
    "others": (r"(?!hsk=|type_a=)", 5_500),
}


@pytest.mark.parametrize(
    ("name", "chip"),
    [
        pytest.param("activations", BLACKHOLE, id="activations-blackhole"),
        pytest.param("fused-gate", BLACKHOLE, id="fused-gate-blackhole"),
        pytest.param("fused-rope", WORMHOLE, id="fused-rope-wormhole"),
        pytest.param("fused-residual", WORMHOLE, id="fused-residual-wormhole"),
    ],
)
def test_a_slice_passes(plugin, name, chip):
    assert_slice_passes(plugin, name, device=CARD, settings=chip | FEW_CORES)


@pytest.fixture(scope="module")
def too_large(plugin):
    return cases_too_large(plugin, CARD, case_sizes.TENSTORRENT)


@pytest.mark.slow
def test_the_cases_too_large_to_simulate_are_listed(too_large):
    assert_are_listed(too_large, LEFT_OUT)


@pytest.mark.slow
def test_the_cases_declined_for_precision_are_listed(plugin):
    declined = supported_cases(plugin, "HOST0") - supported_cases(plugin, CARD)
    assert_are_listed(sorted(case for case in declined if EXACT_INPUT in case[0]), DECLINED)


# In parts, since one pattern can't hold all that is left out.
@pytest.mark.slow
@pytest.mark.parametrize("part", PARTS)
def test_all_other_cases_pass_on_blackhole(plugin, too_large, part):
    start, fewest = PARTS[part]
    pattern = f"^{start}" + all_but(case for case in too_large if re.match(start, case[1]))
    passed, stats = passed_cases(
        plugin, "-p", pattern, device=CARD, settings=BLACKHOLE, patience_seconds=3 * 3600
    )
    assert stats.submissions >= passed.total() >= fewest
    assert stats.faults == 0


# Most of these are left out, so the patterns name the others, as many as one can hold.
@pytest.mark.slow
def test_all_other_quantised_caches_pass_on_blackhole(plugin, too_large):
    cases = supported_cases(plugin, CARD).difference(too_large)
    names = sorted(
        re.escape(sizes) for _, sizes in cases if re.search(case_sizes.QUANTISED_CACHE, sizes)
    )
    total = 0
    for first in range(0, len(names), CASES_A_PATTERN):
        pattern = f"^(?:{'|'.join(names[first : first + CASES_A_PATTERN])})$"
        passed, stats = passed_cases(plugin, "-p", pattern, device=CARD, settings=BLACKHOLE)
        assert stats.submissions >= passed.total()
        total += passed.total()
    assert total >= 500


@pytest.mark.slow
@pytest.mark.parametrize("name", ["arithmetic", "norms", "rows", "matmul", "attention"])
def test_a_large_slice_passes_on_a_whole_wormhole(plugin, name):
    assert_slice_passes(plugin, name, without=("ARGSORT", "TOP_K"), device=CARD, settings=WORMHOLE)
