"""llama.cpp's test-llama-archs, which compares each device with the CPU on small random models."""

import re
import subprocess
from pathlib import Path

import pytest

from expectations import assert_no_failure
from hosts import prepared
from hosts.launch import launch
from splits import Split

FEWEST_MODELS = 150
# llama.cpp itself skips the tensor split of some architectures.
FEWEST_IN_A_TENSOR_SPLIT = 115


@pytest.fixture
def program():
    return prepared.native_program("test-llama-archs")


@pytest.fixture
def loader(program, tmp_path):
    library = tmp_path / "load_back_ends.so"
    source = Path(__file__).with_name("load_back_ends.c")
    linking = [f"-L{program.parent}", "-lggml", "-Xlinker", f"-rpath={program.parent}"]
    subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", library, *linking], check=True)
    return library


def models_passed(output, device):
    """Each architecture and configuration whose row for the device says OK."""
    row = rf"^\| *(\S+)\|(?:[^|\n]*\({device}\)| *{device})\| *(\w+)\| *OK "
    return set(re.findall(row, output, re.MULTILINE))


@pytest.mark.parametrize("chosen", ["HOST0", pytest.param("ET0@sim", marks=pytest.mark.slow)])
def test_every_architecture_agrees_with_the_cpu(plugin, program, loader, chosen):
    settings = {"LD_PRELOAD": str(loader), "GGML_NPU_DEVICES": chosen}
    run = launch([program, "--seed", 1], plugin, settings, patience_seconds=3600)
    output = assert_no_failure(run)

    (device,) = run.devices
    # A chip lacks some ops. The host keeps them, but a tensor split falls back.
    if chosen == "HOST0":
        assert (device.fallback_ops, device.refused_ops) == ({}, {})
    assert device.name == chosen.partition("@")[0]
    assert device.faults == 0
    assert set(device.fallback_ops).isdisjoint(device.ops)
    passed = models_passed(output, device.name)
    print(f"\n{len(passed)} models passed, with {sum(device.ops.values()):,} ops on {chosen}")
    assert passed == models_passed(output, "CPU")
    assert len(passed) >= FEWEST_MODELS
    for op in ("MUL_MAT", "MUL_MAT_ID", "RMS_NORM", "ROPE"):
        assert device.ops.get(op, 0) >= len(passed), op
    for op in ("CONCAT", "SSM_CONV", "SSM_SCAN", "GATED_DELTA_NET"):
        assert op in device.ops, op
        assert op not in device.refused_ops, op


@pytest.mark.slow
def test_every_architecture_agrees_with_the_cpu_on_two_devices(plugin, program, loader):
    split = Split(2, "tensor")
    run = launch([program, "--seed", 1], plugin, {"LD_PRELOAD": str(loader), **split.settings})
    output = assert_no_failure(run)

    on_the_cpu, in_the_split = models_passed(output, "CPU"), models_passed(output, "Meta")
    print(f"\n{len(on_the_cpu)} models passed on each device, {len(in_the_split)} split over both")
    assert len(on_the_cpu) >= FEWEST_MODELS
    assert len(in_the_split) >= FEWEST_IN_A_TENSOR_SPLIT
    assert [device.name for device in run.devices] == split.names
    for device in run.devices:
        assert models_passed(output, device.name) == on_the_cpu
        assert (device.fallback_ops, device.refused_ops) == ({}, {})
        assert device.ops.get("MUL_MAT", 0) >= len(on_the_cpu)
        assert device.ops.get("ALL_REDUCE", 0) >= len(in_the_split)
        assert device.faults == 0
