"""test-backend-ops on a simulated ET-SoC-1 with all 32 shires."""

import csv
import re
from pathlib import Path

import pytest

from case_sizes import is_too_large_to_simulate
from hosts import prepared
from hosts.launch import launch
from op_cases import assert_slice_passes, passed_cases

CARD = "ET0@sim"
FEWEST_IN_ALL = 16_000
LEFT_OUT = Path(__file__).with_name("et_cases_left_out.txt")


@pytest.mark.parametrize(
    "name", ["activations", "functions", "arrangements", "fused-rope", "fused-gate", "attention"]
)
def test_a_slice_passes(plugin, name):
    assert_slice_passes(plugin, name, device=CARD)


def ops_of_upstream():
    with (prepared.source("llama") / "docs" / "ops" / "ET.csv").open() as table:
        return {row["op_name"] for row in csv.DictReader(table) if row["supported"] == "1"}


def cases_too_large(plugin):
    command = [prepared.native_program("test-backend-ops"), "support", "-b", "ET0"]
    output = launch(command, plugin, {"GGML_NPU_DEVICES": CARD}).checked().stdout
    cases = re.findall(r"^ +(\w+)\((.*)\): \S*SUPPORTED", output, re.MULTILINE)
    return sorted({case for case in cases if is_too_large_to_simulate(case[1])})


@pytest.mark.slow
def test_all_of_it_passes_but_the_cases_too_large_to_simulate(plugin):
    too_large = cases_too_large(plugin)
    assert [f"{op}({sizes})" for op, sizes in too_large] == LEFT_OUT.read_text().splitlines()
    others = "^(?!(?:" + "|".join(re.escape(sizes) for _, sizes in too_large) + ")$)"
    passed, stats = passed_cases(plugin, "-p", others, device=CARD, patience_seconds=3 * 3600)
    assert passed.total() >= FEWEST_IN_ALL
    assert stats.submissions >= FEWEST_IN_ALL
    assert len(ops_of_upstream()) == 61
    assert ops_of_upstream() - passed.keys() == set()
