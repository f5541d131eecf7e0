"""The wheel's `npuctl`, and `import ggml_npu` with the real bindings."""

import json
import os
import signal
import subprocess

import pytest

from bindings import generate, python, transcribe
from expectations import assert_ran_whole
from hosts import prepared
from hosts.launch import launch
from packaged import on_path, output_of, pip

SPOKEN = "ask not what your country can do for you"


@pytest.fixture(scope="module")
def with_llama(environment):
    pip(environment, "install", prepared.llama_binding()).checked()
    return environment


def test_npuctl_is_on_the_path_and_finds_the_simulator_beside_it(environment):
    settings = on_path(environment) | {"GGML_NPU_DEVICES": "HTP0:0@sim"}
    (device,) = json.loads(output_of("npuctl", "devices", "--json", settings=settings))["devices"]
    assert (device["name"], device["runs_on"]) == ("HTP0:0", "sim")


def test_it_passes_on_the_arguments_and_the_status(environment):
    run = launch([environment / "bin" / "npuctl", "a $b é"], None)
    assert run.status == 2
    assert "'a $b é'" in run.stderr


def test_a_closed_pipe_ends_it_as_it_ends_the_real_one(environment):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        status = subprocess.call([environment / "bin" / "npuctl", "settings"], stdout=pipe)
    assert status == -signal.SIGPIPE


def test_the_import_loads_nothing_and_an_absent_binding_stays_absent(environment):
    run = python(
        environment,
        "import ggml_npu, importlib.util, sys",
        "assert ggml_npu.PLUGIN.is_file() and '_pywhispercpp' not in sys.modules",
        "import pywhispercpp.model",
        "assert 'libggml-npu' not in open('/proc/self/maps').read()",
        "sys.path.clear()",
        "import llama_cpp",
    )
    assert run.stderr.endswith("ModuleNotFoundError: No module named 'llama_cpp'\n")


@pytest.mark.parametrize(
    "modules", ["ggml_npu, pywhispercpp.model", "pywhispercpp.model, ggml_npu"]
)
def test_one_import_puts_pywhispercpp_on_the_plugin(environment, modules):
    run = python(environment, f"import {modules}", transcribe()).checked()
    assert SPOKEN in run.stdout
    assert "IM2COL" in assert_ran_whole(run).ops


def test_npuctl_run_says_what_a_python_program_ran_where(environment):
    program = ["python", "-c", f"import ggml_npu, pywhispercpp.model{transcribe()}"]
    command = ["npuctl", "run", "--devices", "HOST1", "--", *program]
    run = launch(command, None, on_path(environment)).checked()
    assert SPOKEN in run.stdout
    assert_ran_whole(run, "HOST1")
    assert "MUL_MAT" in run.stderr


def test_a_bad_setting_raises_an_error_and_the_program_can_mend_it(environment):
    run = python(
        environment,
        "import os, ggml_npu, pywhispercpp.model",
        "os.environ['GGML_NPU_DEVICES'] = 'TPU0'",
        f"try: exec({transcribe()!r})",
        "except ggml_npu.PluginError as error: print(error)",
        "os.environ['GGML_NPU_DEVICES'] = 'HOST1'",
        transcribe(),
    ).checked()
    assert run.stdout.startswith("ggml-npu did not load in pywhispercpp")
    assert "unknown device 'TPU0'" in run.plugin_messages[0]
    assert_ran_whole(run, "HOST1")


@pytest.mark.slow
@pytest.mark.parametrize("modules", ["ggml_npu, llama_cpp", "llama_cpp, ggml_npu"])
def test_one_import_puts_llama_cpp_python_on_the_plugin(with_llama, modules):
    run = python(with_llama, f"import {modules}", generate()).checked()
    assert "Paris" in run.stdout
    assert assert_ran_whole(run).ops["ROPE"] == 3 * 2 * 30, "3 tokens, Q and K, 30 layers"


@pytest.mark.slow
def test_without_the_import_it_stays_off(with_llama):
    run = python(with_llama, "import llama_cpp", generate("n_gpu_layers=-1")).checked()
    assert "Paris" in run.stdout
    assert run.devices == []


@pytest.mark.slow
def test_a_number_of_layers_that_the_caller_gives_holds(with_llama):
    run = python(with_llama, "import ggml_npu, llama_cpp", generate("n_gpu_layers=0")).checked()
    assert "Paris" in run.stdout
    assert [device.ops for device in run.devices] == [{}]


@pytest.mark.slow
@pytest.mark.parametrize("step", [1, -1])
def test_both_bindings_share_the_device_though_their_ggmls_differ(with_llama, step):
    imports = ["import llama_cpp", "import ggml_npu", "import pywhispercpp.model"][::step]
    run = python(with_llama, *imports, *[generate(), transcribe(), generate()][::step]).checked()
    assert run.stdout.count(" Paris.") == 2
    assert SPOKEN in run.stdout
    assert {"ROPE", "IM2COL"} <= assert_ran_whole(run).ops.keys()


@pytest.mark.slow
def test_a_child_that_is_forked_after_the_imports_can_use_it(with_llama):
    run = python(
        with_llama,
        "import os, sys, ggml_npu, llama_cpp",
        "if os.fork(): sys.exit(os.wait()[1] != 0)",
        generate(),
    ).checked()
    assert "Paris" in run.stdout
    assert_ran_whole(run)
