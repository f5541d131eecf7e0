"""The simulated Snapdragon boards, as a user of npuctl and llama.cpp meets them."""

import json
import shutil

import pytest

from bad_settings import missing_from
from checks.devices.audit import audit_library
from checks.devices.chips import HEXAGON
from expectations import assert_no_failure, assert_ran_on
from hosts import prepared
from hosts.launch import launch
from question import ANSWER, ask

NPUCTL = prepared.RELEASE_BUILD / "bin" / "npuctl"
SIMULATED = {"GGML_NPU_DEVICES": "@sim"}
NPUS = {"phone": 1, "iq9": 2, "sa8797": 4}


def npuctl_devices(settings):
    return launch([NPUCTL, "devices", "--json"], None, SIMULATED | settings)


def names_in(run):
    devices = json.loads(run.checked().stdout)["devices"]
    assert {device["runs_on"] for device in devices} == {"sim"}
    return [device["name"] for device in devices]


def scale_on(plugin, device, settings):
    command = [prepared.native_program("test-backend-ops"), "test", "-b", device, "-o", "SCALE"]
    run = launch([*command, "-p", r"ne=\[10,10,10,10\]"], plugin, SIMULATED | settings)
    assert_no_failure(run)
    assert assert_ran_on(run, f"{device}@sim").ops["SCALE"] > 0
    return run


@pytest.mark.parametrize(("board", "count"), NPUS.items())
def test_every_npu_opens_with_nothing_set_and_the_last_one_computes(plugin, board, count):
    settings = {"GGML_NPU_HEXAGON_BOARD": board}
    assert names_in(npuctl_devices(settings)) == [f"HTP{npu}:0" for npu in range(count)]
    assert scale_on(plugin, f"HTP{count - 1}:0", settings).plugin_messages == []


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"GGML_HEXAGON_DEVICES": "HTP2:0,HTP2:1"}, ["HTP2:0", "HTP2:1"]),
        ({"GGML_HEXAGON_DEVICES": "2"}, ["HTP0", "HTP1"]),
        ({"GGML_HEXAGON_NDEV": "3"}, ["HTP0", "HTP1", "HTP2"]),
        ({"GGML_HEXAGON_DOMAIN_PREFIX": "nsp100"}, ["HTP0:0", "HTP1:0", "HTP2:0", "HTP3:0"]),
    ],
    ids=str,
)
def test_upstreams_variables_pick_the_devices(plugin, settings, names):
    assert names_in(npuctl_devices(settings)) == names
    scale_on(plugin, names[-1], settings)


def test_a_queue_that_never_answers_gives_way_to_plain_calls(plugin):
    settings = {"GGML_NPU_HEXAGON_BOARD": "phone", "GGML_NPU_HEXAGON_SIM": "silent-dspqueue"}
    (message,) = scale_on(plugin, "HTP0:0", settings).plugin_messages
    assert missing_from(message, ["HTP0:0", "dspqueue does not answer", "plain calls"]) == []


def test_a_colon_in_a_name_survives_the_options_of_llama_cpp(plugin):
    # One tensor by its buffer type's name, and one layer by the device's, keep the run short.
    run = ask(
        plugin,
        *("--device", "HTP1:1", "--n-gpu-layers", 2, "--fit", "off", "--no-warmup"),
        *("--override-tensor", r"blk\.3\.ffn_up\.weight=HTP1:1", "--no-op-offload"),
        settings=SIMULATED | {"GGML_HEXAGON_DEVICES": "HTP0:0,HTP1:1"},
    )
    assert assert_ran_on(run, "HTP1:1@sim").ops["MUL_MAT"] > 0
    assert ANSWER in run.stdout


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (
            {"GGML_NPU_HEXAGON_BOARD": "phone", "GGML_HEXAGON_DEVICES": "HTP1:0"},
            ["HTP1:0", "no NPU 1", "choose from HTP0:0"],
        ),
        ({"GGML_NPU_DEVICES": "HTP0:0"}, ["libcdsprpc.so", "LD_LIBRARY_PATH", "@sim"]),
        ({"GGML_NPU_HEXAGON_SIM": "signed-only"}, ["unsigned module", "firmware"]),
        ({"GGML_NPU_HEXAGON_SIM": "arch=65"}, ["v65", "v66"]),
        ({"GGML_NPU_HEXAGON_SIM": "no-such-option"}, ["no-such-option", "silent-dspqueue"]),
        ({"GGML_NPU_HEXAGON_BOARD": "iq11"}, ["iq11", *NPUS]),
        ({"GGML_HEXAGON_DEVICES": "HTP0[0-1]"}, ["GGML_HEXAGON_DEVICES", "HTP0:0"]),
        ({"GGML_HEXAGON_NDEV": "17"}, ["GGML_HEXAGON_NDEV", "16"]),
        ({"GGML_HEXAGON_DOMAIN_PREFIX": "npu"}, ["GGML_HEXAGON_DOMAIN_PREFIX", "unset"]),
        ({"PATH": "/nowhere"}, ["qemu-hexagon", "qemu-user"]),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_bad_input_gets_one_message_with_the_cause_and_the_cure(settings, words):
    run = npuctl_devices(settings)
    assert (run.status, run.stdout) == (1, "")
    (message,) = run.plugin_messages
    assert missing_from(message, words) == [], message


def test_a_plugin_that_was_copied_alone_names_the_missing_simulator(plugin, tmp_path):
    command = [prepared.native_program("llama-completion"), "--list-devices"]
    run = launch(command, shutil.copy(plugin, tmp_path), SIMULATED).checked()
    (message,) = run.plugin_messages
    assert str(tmp_path / "libggml-npu-fastrpc-sim.so") in message


def test_the_library_that_the_dsp_loads_has_nothing_that_qemu_cannot_run(tmp_path):
    npuctl_devices({"XDG_CACHE_HOME": str(tmp_path), "GGML_HEXAGON_NDEV": "1"}).checked()
    (library,) = tmp_path.rglob("*.so")
    assert audit_library(HEXAGON, library) == []
