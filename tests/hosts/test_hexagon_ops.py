"""test-backend-ops on a simulated Hexagon NPU."""

import re
from pathlib import Path

import pytest

import case_sizes
from op_cases import (
    all_but,
    assert_are_listed,
    assert_slice_passes,
    cases_too_large,
    ops_of_upstream,
    passed_cases,
)

NPU = "HTP0:0@sim"
LEFT_OUT = Path(__file__).with_name("hexagon_cases_left_out.txt")
ATTENTION = "FLASH_ATTN_EXT"
# What the parameters of most of its cases start with.
OF_ATTENTION = r"hsk=\d+,hsv="
OF_CONVOLUTIONS = r"ne_input=.*,stride0="
# A pattern for the size of a key, and the fewest cases that must pass.
ATTENTION_PARTS = {
    "two-digits": (r"\d\d", 3_600),
    "from-100": (r"1\d\d", 1_150),
    "from-200": (r"(?:[2-9]\d\d|\d{4})", 700),
}


@pytest.mark.parametrize("name", ["activations", "fused-norms", "fused-rope", "fused-gate"])
def test_a_slice_passes(plugin, name):
    assert_slice_passes(plugin, name, device=NPU)


@pytest.fixture(scope="module")
def too_large(plugin):
    return cases_too_large(plugin, NPU, case_sizes.HEXAGON)


def passed_but_for(plugin, too_large, start):
    """Of the cases whose parameters match `start`."""
    left_out = [case for case in too_large if re.match(start, case[1])]
    pattern = f"^(?={start})" + all_but(left_out)
    passed, stats = passed_cases(plugin, "-p", pattern, device=NPU, patience_seconds=3 * 3600)
    assert stats.submissions >= passed.total()
    return passed


@pytest.mark.slow
def test_the_cases_too_large_to_simulate_are_listed(too_large):
    assert_are_listed(too_large, LEFT_OUT)


# In parts, since one pattern can't hold all that is left out.
@pytest.mark.slow
@pytest.mark.parametrize("part", ATTENTION_PARTS)
def test_all_other_attention_passes(plugin, too_large, part):
    sizes, fewest = ATTENTION_PARTS[part]
    assert passed_but_for(plugin, too_large, f"hsk={sizes},hsv=")[ATTENTION] >= fewest


@pytest.mark.slow
def test_all_other_convolutions_pass(plugin, too_large):
    assert passed_but_for(plugin, too_large, OF_CONVOLUTIONS)["CONV_2D"] >= 1_500


@pytest.mark.slow
def test_all_other_cases_pass_and_cover_every_op_that_upstream_has(plugin, too_large):
    passed = passed_but_for(plugin, too_large, f"(?!{OF_ATTENTION}|{OF_CONVOLUTIONS})")
    assert passed.total() >= 13_000
    assert len(ops_of_upstream("Hexagon")) == 80
    assert ops_of_upstream("Hexagon") - passed.keys() <= {ATTENTION, "CONV_2D"}
