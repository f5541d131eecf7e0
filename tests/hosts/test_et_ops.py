"""test-backend-ops on a simulated ET-SoC-1 with all 32 shires."""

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

CARD = "ET0@sim"
FEWEST_IN_ALL = 16_000
LEFT_OUT = Path(__file__).with_name("et_cases_left_out.txt")


@pytest.mark.parametrize(
    "name", ["activations", "functions", "arrangements", "fused-rope", "fused-gate", "attention"]
)
def test_a_slice_passes(plugin, name):
    assert_slice_passes(plugin, name, device=CARD)


@pytest.mark.slow
def test_all_of_it_passes_but_the_cases_too_large_to_simulate(plugin):
    too_large = cases_too_large(plugin, CARD, case_sizes.ET)
    assert_are_listed(too_large, LEFT_OUT)
    others = all_but(too_large)
    passed, stats = passed_cases(plugin, "-p", others, device=CARD, patience_seconds=3 * 3600)
    assert passed.total() >= FEWEST_IN_ALL
    assert stats.submissions >= FEWEST_IN_ALL
    assert len(ops_of_upstream("ET")) == 61
    assert ops_of_upstream("ET") - passed.keys() == set()
