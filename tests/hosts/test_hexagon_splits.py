"""SmolLM2 on several simulated Hexagon NPUs, and on more sessions than one."""

import re
import shlex

import pytest

from expectations import assert_only_the_embedding_is_left, assert_ran_split
from hosts.launch import launch
from question import ANSWER, ask, question_command
from splits import Split

CONTEXT = 8192
# Enough for "The capital of France is Paris".
TOKENS = 7
LAYERS = 30


def on_npus(count, mode, *marks):
    split = Split(count, mode, "HTP", "sim", unit=":0")
    return pytest.param(split, id=str(split), marks=marks)


@pytest.mark.parametrize(
    "split",
    [
        on_npus(2, "tensor"),
        on_npus(2, "layer", pytest.mark.slow),
        on_npus(4, "tensor", pytest.mark.slow),
        on_npus(4, "layer", pytest.mark.slow),
    ],
)
def test_it_answers_on_several_npus(plugin, split):
    options = (*split.options, "--ctx-size", CONTEXT, "--no-warmup")
    run = ask(plugin, *options, model_type="q4_0", tokens=TOKENS, settings=split.settings)
    assert_ran_split(run, split)
    assert re.search(rf"\bn_ctx += {CONTEXT}\b", run.stderr)
    assert ANSWER in run.stdout
    assert run.plugin_messages == []
    if split.mode == "tensor":
        assert_only_the_embedding_is_left(run)
        for device in run.devices:
            assert device.direct_reductions == device.ops["ALL_REDUCE"] >= 2 * LAYERS * TOKENS
            print(
                f"\n{device.name}: {device.reduction_retries} of {device.direct_reductions} waited"
            )


def small_phone(mebibytes):
    return {
        "GGML_NPU_HEXAGON_BOARD": "phone",
        "GGML_NPU_HEXAGON_SIM": f"map-limit={mebibytes << 20}",
    }


def assert_ran_on_every_session(run, count):
    assert [device.name for device in run.devices] == [f"HTP0:{unit}" for unit in range(count)]
    for device in run.devices:
        assert "MUL_MAT" in device.ops, device.name
        assert (device.fallback_ops, device.refused_ops, device.faults) == ({}, {}, 0)
    assert run.plugin_messages == []
    assert ANSWER in run.stdout


@pytest.mark.slow
def test_a_model_too_big_for_a_session_runs_when_the_message_is_followed(plugin):
    # The setting makes the host divide the weights among buffers, as it does those of a big model.
    board = small_phone(128) | {"GGML_NPU_HEXAGON_SESSION_MIB": "128"}
    command = question_command("--device", "HTP0:0", tokens=TOKENS)
    failed = launch(command, plugin, board | {"GGML_NPU_DEVICES": "@sim"})
    assert failed.status != 0
    (message,) = failed.plugin_messages
    cure = re.search(r"over (\d+) sessions: set (\w+)=(\S+) and pass (.*?) \(", message)
    assert cure, message
    count, name, value, options = cure.groups()
    run = ask(
        plugin, *shlex.split(options), "--no-warmup", tokens=TOKENS, settings=board | {name: value}
    )
    assert_ran_on_every_session(run, int(count))


@pytest.mark.slow
def test_fit_spreads_a_model_over_the_sessions_by_what_they_report(plugin):
    settings = small_phone(96) | {
        "GGML_NPU_HEXAGON_SESSION_MIB": "96",
        "GGML_NPU_DEVICES": "HTP0:0@sim,HTP0:1@sim,HTP0:2@sim",
    }
    options = ("--device", "HTP0:0,HTP0:1,HTP0:2", "--n-gpu-layers", "auto", "--no-warmup")
    options += ("--fit", "on", "--fit-target", "8", "--ubatch-size", "128", "--verbosity", "4")
    run = ask(plugin, *options, tokens=TOKENS, settings=settings)
    assert_ran_on_every_session(run, 3)
    assert f"offloaded {LAYERS + 1}/{LAYERS + 1} layers" in run.stderr
