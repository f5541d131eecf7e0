"""The include check, on checkouts of one file."""

import pytest

from checks.rooms import main, violations


@pytest.fixture
def check(tmp_path):
    def run(name, text):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
        return list(violations(tmp_path))

    return run


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("src/program/command.h", "<stdint.h>"),
        ("src/kernels/ops/add.cpp", '"kernels/math/exp.h"'),
        ("src/kernels/ops/add.cpp", '"program/command.h"'),
        ("src/kernels/platform.h", "NPU_PLATFORM_HEADER"),
        ("src/runtime/device.cpp", "<vector>"),
        ("src/targets/host/target.cpp", '"runtime/device.h"'),
        ("src/targets/host/target.cpp", '"targets/host/device/gemm.h"'),
        ("src/targets/host/device/gemm.cpp", "<immintrin.h>"),
        ("src/targets/host/device/x86/gemm.cpp", "<simde/x86/avx512.h>"),
        ("src/frontends/tflite/delegate.cpp", '"targets/ethosu/compiler.h"'),
        ("src/cli/main.cpp", '"runtime/registry.h"'),
        ("src/targets/et/card/card.cpp", '"runtime/error.h"'),
        ("src/targets/et/target.cpp", '"targets/et/card/card.h"'),
        ("src/targets/et/card/port.cpp", '"sim/et/simulator.h"'),
        ("sim/et/hart.cpp", '"sim/et/hart.h"'),
    ],
)
def test_an_include_that_the_rules_allow_passes(check, file, header):
    assert check(file, f"#include {header}  // A reason.\n") == []


@pytest.mark.parametrize(
    ("file", "header", "reason"),
    [
        ("src/program/command.h", '"runtime/device.h"', "may include only program"),
        ("src/kernels/add.cpp", '"runtime/device.h"', "may include only"),
        ("src/runtime/device.cpp", '"kernels/team.h"', "may include only"),
        ("src/runtime/device.cpp", "<targets/host/target.h>", "may include only"),
        ("src/targets/et/target.cpp", '"targets/host/target.h"', "may include only"),
        ("src/targets/et/target.cpp", '"targets/host/device/gemm.h"', "may include only"),
        ("src/targets/host/device/gemm.cpp", '"runtime/device.h"', "may include only"),
        ("src/targets/host/device/gemm.cpp", '"targets/host/target.h"', "may include only"),
        ("src/frontends/ggml/plugin.cpp", '"targets/host/target.h"', "may include only"),
        ("src/cli/main.cpp", '"frontends/ggml/abi.h"', "may include only"),
        ("src/program/command.h", "<cstdint>", "freestanding"),
        ("src/kernels/add.cpp", "<immintrin.h>", "freestanding"),
        ("src/targets/host/device/gemm.cpp", "<math.h>", "freestanding"),
        ("src/runtime/device.cpp", "NPU_PLATFORM_HEADER", "computed"),
        ("src/kernels/add.cpp", "ANOTHER_HEADER", "computed"),
        ("src/runtime/device.cpp", '"device.h"', "from src/"),
        ("src/runtime/device.cpp", '"runtime/../kernels/team.h"', "from src/"),
        ("src/targets/et/card/port.cpp", '"sim/et/chip/chip.h"', "only sim/et/simulator.h"),
        ("src/targets/et/card/port.cpp", "<sim/et/chip/chip.h>", "only sim/et/simulator.h"),
        ("src/targets/host/target.cpp", '"sim/et/simulator.h"', "only sim/host/simulator.h"),
        ("src/targets/et/device/gemm.cpp", '"sim/et/simulator.h"', "host side of a target"),
        ("src/runtime/device.cpp", '"sim/et/simulator.h"', "host side of a target"),
        ("sim/et/hart.cpp", '"program/command.h"', "simulator"),
        ("sim/et/hart.cpp", '"../../src/program/command.h"', "simulator"),
    ],
)
def test_a_forbidden_include_is_reported_with_its_line(check, file, header, reason):
    (violation,) = check(file, f"/* Two\n   lines. */\n#  include {header}\n")
    assert violation.startswith(f"{file}:3: includes {header}")
    assert reason in violation


def test_an_include_in_a_comment_is_ignored(check):
    assert check("src/program/a.h", "// #include <vector>\n/*\n#include <map>\n*/\n") == []


@pytest.mark.parametrize("file", ["src/utilities/a.h", "src/a.cpp", "src/targets/shared.h"])
def test_a_file_outside_every_room_is_reported(check, file):
    (violation,) = check(file, "")
    assert "is in no room" in violation


def test_the_command_fails_on_no_source_or_a_violation_and_else_passes(check, tmp_path):
    assert main(str(tmp_path)) == 1
    check("src/runtime/a.h", "#include <vector>\n")
    assert main(str(tmp_path)) == 0
    check("src/program/a.h", "#include <vector>\n")
    assert main(str(tmp_path)) == 1
