"""Whole models give the bytes of LiteRT's reference kernels, through npuctl and the delegate."""

import copy
import functools
import subprocess

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, load_delegate

from ethosu import graphs, litert, runners
from ethosu.compiler import MEMORY_MODES, STRATEGIES, compiled
from ethosu.layer_builder import Layer, Map
from ethosu.layers import LAYERS
from ethosu.networks import NETWORKS, data, network, real_samples
from ethosu.runners import SIMULATOR, assert_same, delegated, infer, npuctl

CHIPS = ("u65-256", "u65-512")
# The compiler of Vela 3, which lists tensors in another order, and those between parts too.
OLD_COMPILER = ("--debug-force-legacy-core",)

each_runner = pytest.mark.parametrize("run", [infer, delegated])
each_compiler = pytest.mark.parametrize("options", [(), OLD_COMPILER], ids=["regor", "old"])


@functools.cache
def cases(name):
    samples = real_samples(name) + litert.random_samples(network(name), 1)
    return samples, litert.reference(network(name), samples)


def assert_exact(run, model, source, count=2):
    samples = litert.random_samples(source, count)
    assert_same(run(model, samples), litert.reference(source, samples))


@each_runner
@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_is_exact_on_real_and_random_inputs(name, chip, run):
    samples, expected = cases(name)
    assert_same(run(compiled(network(name), chip), samples, chip), expected)


@each_runner
def test_the_model_that_vela_3_compiled_for_a_u55_is_exact_as_it_is(run):
    samples, expected = cases("person")
    assert_same(run(data("person_detect_vela.tflite"), samples), expected)


@pytest.mark.parametrize("mode", MEMORY_MODES)
def test_only_the_dedicated_mode_needs_sram(mode):
    model = compiled(network("keywords"), memory_mode=mode)
    [stream] = runners.inspect(model)["streams"]
    needs_sram = "sram" in [region["role"] for region in stream["regions"]]
    assert needs_sram == (mode == "Dedicated_Sram")
    samples, expected = cases("keywords")
    settings = {"GGML_NPU_ETHOSU_SRAM_KB": "96" if needs_sram else "0"}
    for run in (infer, delegated):
        assert_same(run(model, samples, settings=settings), expected)


@pytest.mark.slow
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("mode", MEMORY_MODES)
@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_is_exact_in_every_memory_mode(name, chip, mode, strategy):
    samples, expected = cases(name)
    model = compiled(network(name), chip, mode, strategy)
    assert_same(delegated(model, samples, chip), expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_is_exact_on_twenty_random_inputs(name):
    assert_exact(delegated, compiled(network(name)), network(name), count=20)


@each_runner
@each_compiler
def test_several_inputs_and_outputs_keep_their_order(options, run):
    source = graphs.two_inputs_and_outputs()
    assert_exact(run, compiled(source, options=options), source)


@each_compiler
@pytest.mark.parametrize("mode", ["Shared_Sram", "Dedicated_Sram"])
def test_litert_runs_its_operator_between_two_parts_on_the_npu(mode, options):
    source = graphs.around_a_cpu_operator()
    model = compiled(source, memory_mode=mode, options=options)
    assert runners.npu_operators(model) == 2
    assert runners.inspect(model)["cpu_operators"] == ["AVERAGE_POOL_2D"]
    assert_exact(delegated, model, source)


def test_the_delegate_works_beside_literts_default_kernels():
    source = graphs.around_a_cpu_operator()
    delegate = load_delegate(runners.DELEGATE, {"device": SIMULATOR})
    # Two interpreters share the delegate, and take turns.
    sessions = [Interpreter(str(compiled(source)), experimental_delegates=[delegate]) for _ in "ab"]
    for session in sessions:
        session.allocate_tensors()
    samples = litert.random_samples(source, 4)
    results = [litert.invoke(sessions[turn % 2], sample) for turn, sample in enumerate(samples)]
    assert_same(results, litert.reference(source, samples))


@each_runner
def test_neighbouring_parts_hand_over_a_tensor_in_the_arena(run, tmp_path):
    """Vela makes no such model, so this one runs a part that works in place twice."""
    layer = Layer("ABS", "", [Map((1, 4, 4, 16))], [Map(scale=0.06, zero=-90)])
    source = layer.build("int8")
    tree = litert.unpack(compiled(source))
    graph = tree.subgraphs[0]
    [first] = graph.operators
    plan = tree.buffers[tree.metadata[0].buffer]
    offsets = plan.data.view("<i4")[3:]
    assert offsets[graph.inputs[0]] == offsets[graph.outputs[0]]

    second = copy.deepcopy(first)
    second.inputs = [*first.inputs[:4], first.outputs[0]]
    second.outputs = graph.outputs = [len(graph.tensors)]
    graph.operators.append(second)
    graph.tensors.append(graph.tensors[first.outputs[0]])
    plan.data = np.append(plan.data.view("<i4"), offsets[first.outputs[0]]).view(np.uint8)

    samples = layer.samples("int8")
    expected = litert.reference(source, litert.reference(source, samples))
    model = tmp_path / "twice.tflite"
    model.write_bytes(litert.pack(tree))
    assert_same(run(model, samples), expected)


def test_variables_last_from_run_to_run_until_litert_resets_them():
    layer = next(layer for layer in LAYERS if "LSTM" in layer.operator)
    model = compiled(layer.build("int8"))
    sample = layer.samples("int8")[0]
    session = litert.interpreter(model, [load_delegate(runners.DELEGATE, {"device": SIMULATOR})])
    first, second = (litert.invoke(session, sample) for _ in range(2))
    assert not np.array_equal(first, second)
    session.reset_all_variables()
    assert_same([litert.invoke(session, sample), *infer(model, [sample])], [first, first])


def test_a_second_subgraph_without_npu_operators_is_left_alone():
    source = graphs.two_inputs_and_outputs()
    tree = litert.unpack(compiled(source))
    other = copy.deepcopy(tree.subgraphs[0])
    other.operators, other.inputs, other.outputs = [], [], []
    tree.subgraphs.append(other)
    assert_exact(delegated, litert.pack(tree), source)


def test_the_delegate_exports_only_its_two_functions():
    command = ["nm", "--dynamic", "--defined-only", "--just-symbols", runners.DELEGATE]
    symbols = subprocess.check_output(command, text=True).split()
    assert symbols == ["tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"]


def test_a_photograph_gets_its_known_class():
    files = ("--input", data("grace_hopper.bmp"), "--labels", data("imagenet_labels.txt"))
    model = compiled(network("mobilenet"))
    run = npuctl("infer", model, "--device", SIMULATOR, *files, "--top", 3).checked()
    where, best, *others = run.stdout.splitlines()
    assert where == "Ran on ETHOSU0@sim, an ethos-u65-256"
    index, score, label = best.split(maxsplit=2)
    assert (index, label, len(others)) == ("653", "military uniform", 2)
    assert float(score) > 0.9


@pytest.mark.parametrize(("file", "known"), [("person", [-113, 113]), ("no_person", [57, -57])])
def test_the_stored_inputs_of_the_person_detector_get_their_known_results(file, known, tmp_path):
    files = ("--input", data(f"{file}.bmp"), "--output", tmp_path / "out")
    run = npuctl("infer", data("person_detect_vela.tflite"), "--device", SIMULATOR, *files)
    assert "--pixels range" in run.checked().stderr
    assert np.fromfile(tmp_path / "out", np.int8).tolist() == known


@pytest.mark.parametrize("chip", ["u65-512", "u85-256"])
def test_inspect_lists_the_commands_and_the_regions(chip):
    model = compiled(network("keywords"), chip)
    report = runners.inspect(model)
    assert (report["version"], report["chip"], report["cpu_operators"]) == (1, chip, [])
    [stream] = report["streams"]
    assert stream["refusal"] is None
    uses = [(region["role"], region["written"]) for region in stream["regions"]]
    assert uses == [("constants", False), ("arena", True), ("sram", True)]
    assert all(0 < region["bytes"] <= region["model_bytes"] for region in stream["regions"])
    names = [command["name"] for command in stream["commands"]]
    assert (names.count("OP_DEPTHWISE") >= 4, names[-1]) == (True, "OP_STOP")
    assert stream["commands"][-1]["offset"] == stream["bytes"] - 4

    lines = npuctl("inspect", model).checked().stdout.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("  0x")] == names
    assert "  Accepted" in lines
