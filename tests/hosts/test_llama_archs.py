"""llama.cpp's test-llama-archs, which compares each device with the CPU on small random models."""

import re
import subprocess
from pathlib import Path

import pytest

from expectations import assert_no_failure
from hosts import prepared
from hosts.launch import launch

FEWEST_MODELS = 150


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
    row = rf"^\| *(\S+)\|[^|\n]*\({device}\)\| *(\w+)\| *OK "
    return set(re.findall(row, output, re.MULTILINE))


def test_every_architecture_agrees_with_the_cpu(plugin, program, loader):
    run = launch([program, "--seed", 1], plugin, {"LD_PRELOAD": str(loader)})
    output = assert_no_failure(run)

    # Some architectures have ops that we lack. The host keeps them, or in a tensor split they fall back.
    (device,) = run.devices
    assert device.name == "HOST0"
    assert set(device.fallback_ops).isdisjoint(device.ops)
    passed = models_passed(output, "HOST0")
    print(f"\n{len(passed)} models passed, with {sum(device.ops.values()):,} ops on HOST0")
    assert passed == models_passed(output, "CPU")
    assert len(passed) >= FEWEST_MODELS
    for op in ("MUL_MAT", "MUL_MAT_ID", "RMS_NORM", "ROPE"):
        assert device.ops.get(op, 0) >= len(passed), op
