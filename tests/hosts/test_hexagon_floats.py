"""The DSP library for HVX floats. Nothing here can run it, so these tests only read it."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from checks.devices.audit import audit, audit_library
from checks.devices.chips import HEXAGON
from checks.devices.objects import read_library

SOURCES = Path(__file__).parents[2] / "src"

# As src/targets/hexagon/device/CMakeLists.txt compiles it.
CHANGED_FLAGS = {"-mv66": "-mv68", "-DNPU_LANES=1": "-DNPU_LANES=32"}
WITH_FLOATS = replace(
    HEXAGON,
    compiler=(
        *(CHANGED_FLAGS.get(flag, flag) for flag in HEXAGON.compiler),
        *("-mhvx-qfloat", "-DNPU_HVX_FLOATS"),
    ),
    # Not every chip has the IEEE instructions, which give their results in .sf or .hf directly.
    trapping=r"\.(sf|hf) = v(add|sub|mpy|cvt)\(",
)


def test_it_computes_in_qf32_and_needs_only_what_the_system_supplies(plugin):
    library = plugin.parents[1] / "src/targets/hexagon/device/libggml-npu-dsp-floats.so"
    instructions, _ = read_library(WITH_FLOATS, library)
    for operation in ("vadd", "vsub", "vmpy"):
        assert any(re.search(rf"\.qf32 = {operation}\(", line) for line in instructions), operation
    assert audit_library(WITH_FLOATS, library) == []


@pytest.mark.slow
def test_its_deepest_calls_fit_a_workers_stack():
    result = audit(WITH_FLOATS, SOURCES)
    print(f"\n{result.stack} of {WITH_FLOATS.stack_limit} bytes of stack")
    assert result.problems == []
    assert result.deepest
