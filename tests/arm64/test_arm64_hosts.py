"""npuctl and an arm64 llama.cpp on the arm64 plugin."""

import json

import pytest

from emulated import CPUS, built, emulate, emulator
from expectations import assert_ran_whole
from hosts import prepared
from op_cases import passed_cases
from question import ANSWER, question_command

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def plugin():
    return built("arm64", "lib/libggml-npu.so")


@pytest.mark.parametrize("isa", CPUS)
def test_each_cpu_gets_its_best_kernels(isa):
    run = emulate(isa, [built("arm64", "bin/npuctl"), "devices", "--json"]).checked()
    (device,) = json.loads(run.stdout)["devices"]
    assert device["description"].endswith(f", {isa}")


def test_kernels_that_the_cpu_cannot_run_are_turned_down():
    command = [built("arm64", "bin/npuctl"), "devices"]
    run = emulate("neon-dotprod", command, settings={"GGML_NPU_HOST_ISA": "neon-i8mm"})
    assert run.status == 1
    assert "this CPU lacks; it has portable, neon, neon-dotprod" in run.stderr


@pytest.mark.parametrize(
    ("isa", "model_type"), [("neon", "q8_0"), ("neon-dotprod", "q4_0"), ("neon-i8mm", "q4_k_m")]
)
def test_llama_cpp_answers(plugin, isa, model_type):
    program = prepared.arm64_program("llama-completion")
    command = question_command(
        *("--device", "HOST0", "--no-warmup"), model_type=model_type, program=program
    )
    run = emulate(isa, command, plugin).checked()
    assert assert_ran_whole(run).bytes_packed > 0
    assert ANSWER in run.stdout


@pytest.mark.parametrize("isa", CPUS)
def test_products_agree_with_ggml(plugin, isa):
    """By one column, and by enough for the grid."""
    pattern = r"^(?!.*=iq[123]_).*type_b=f32,m=16,n=(1|16),k=256,bs=.1,1.,nr=.1,1.,"
    program = [*emulator(isa), prepared.arm64_program("test-backend-ops")]
    passed, _ = passed_cases(plugin, "-o", "MUL_MAT", "-p", pattern, program=program)
    assert passed["MUL_MAT"] >= 53
