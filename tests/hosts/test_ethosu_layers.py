"""Single layers of every operator that Vela puts on a U65, against LiteRT's reference kernels."""

import re
from fnmatch import filter as matching

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from ethosu import compiler, litert, networks, runners
from ethosu.layer_builder import TYPES
from ethosu.layer_cases import (
    CASES,
    INEXACT,
    NO_INTEGER_REFERENCE,
    NOT_ON_A_U85,
    NOT_ON_THE_NPU,
    WRONG,
)
from ethosu.lowerings import Operands

CHIPS = ("u65-256", "u65-512")
ON_THE_NPU = [case for case in CASES if not case.entry(NOT_ON_THE_NPU)]
FIRST_OF_EACH = {(case.layer.operator, case.kind): case for case in reversed(ON_THE_NPU)}


def quick_or_slow(case, *others, is_quick):
    name = "-".join(map(str, (case, *others)))
    return pytest.param(case, *others, id=name, marks=() if is_quick else pytest.mark.slow)


def layer_runs():
    """CI takes each operator's first layer in int8 and in int16, one on each chip."""
    operators = sorted({case.layer.operator for case in CASES})
    for case in ON_THE_NPU:
        is_first = FIRST_OF_EACH[case.layer.operator, case.kind] is case and case.kind != "uint8"
        turn = operators.index(case.layer.operator) + TYPES.index(case.kind)
        for chip in CHIPS:
            yield quick_or_slow(case, chip, is_quick=is_first and chip == CHIPS[turn % 2])


def is_all_on_the_npu(compiled):
    return runners.npu_operators(compiled) == len(litert.unpack(compiled).subgraphs[0].operators)


def test_every_operator_that_vela_lists_has_layers_or_a_reason(tmp_path):
    compiler.run_vela(["--supported-ops-report"], tmp_path)
    report = (tmp_path / "SUPPORTED_OPS.md").read_text()
    table = report.split("## Ethos-U55 and Ethos-U65 TFLite Summary Table")[1].split("\n## ")[0]
    listed = set(re.findall(r"^\| ([A-Z0-9_]+) \|", table, re.MULTILINE))
    assert listed == {case.layer.operator for case in CASES}
    assert listed - {case.layer.operator for case in ON_THE_NPU} == {"REVERSE_V2"}
    assert (len(listed), len(ON_THE_NPU)) == (55, 602)


def test_every_exception_names_a_case():
    names = [str(case) for case in CASES]
    assert len(set(names)) == len(names)
    for pattern in (*NOT_ON_THE_NPU, *NOT_ON_A_U85, *NO_INTEGER_REFERENCE, *INEXACT):
        assert matching(names, pattern), pattern


@pytest.mark.parametrize(("case", "chip"), list(layer_runs()))
def test_a_layer_gives_the_right_bytes_in_npuctl_and_in_the_delegate(case, chip):
    compiled = compiler.compiled(case.model, chip)
    assert is_all_on_the_npu(compiled)
    samples = case.layer.samples(case.kind)
    expected = case.reference(case.model, samples)
    assert len(np.unique(np.concatenate([outputs[0] for outputs in expected]))) > 4

    if inexact := case.entry(INEXACT):
        lowering, bound = inexact
        operands = [Operands(case.model, compiled, sample) for sample in samples]
        lowered = [[x.stored(lowering(x))] for x in operands]
        distance = np.abs(np.array(lowered, int) - np.array(expected, int)).max()
        assert distance > 1 if bound is WRONG else distance <= bound
        expected = lowered

    runners.assert_same(runners.infer(compiled, samples, chip), expected)
    for sample, outputs in zip(samples, expected, strict=True):
        runners.assert_same(runners.delegated(compiled, [sample], chip), [outputs])


@pytest.mark.slow
@pytest.mark.parametrize("case", [x for x in CASES if x.entry(NOT_ON_THE_NPU)], ids=str)
def test_vela_keeps_a_listed_layer_off_the_npu(case):
    try:
        outcome = "ran" if is_all_on_the_npu(compiler.compiled(case.model)) else "left to the CPU"
    except compiler.VelaError as error:
        outcome = str(error)
    assert re.search("left to the CPU|valid TFLite Semantics|could not run on NPU", outcome)


@pytest.mark.parametrize(
    ("case", "chip"),
    [
        quick_or_slow(case, chip, is_quick=number % 100 == 0)
        for number, case in enumerate(ON_THE_NPU)
        for chip in ("u65-256", "u85-256")
        if not (chip == "u85-256" and case.entry(NOT_ON_A_U85))
    ],
)
def test_the_validator_accepts_a_layer_in_each_memory_mode(case, chip):
    for mode in compiler.MEMORY_MODES:
        report = runners.inspect(compiler.compiled(case.model, chip, mode))
        assert (report["chip"], report["cpu_operators"]) == (chip, [])
        assert [stream["refusal"] for stream in report["streams"]] == [None], mode


def with_convolution_as_classifier(model):
    """Replaces a RESHAPE and the FULLY_CONNECTED after it by the 1 x 1 CONV_2D that equals them."""
    tree = litert.unpack(model)
    graph = tree.subgraphs[0]
    reshape, classifier, _softmax = graph.operators[-3:]
    classifier.opcodeIndex = graph.operators[0].opcodeIndex
    classifier.builtinOptionsType = schema.BuiltinOptions.Conv2DOptions
    classifier.builtinOptions = schema.Conv2DOptionsT()
    classifier.builtinOptions.strideH = classifier.builtinOptions.strideW = 1
    classifier.inputs = [reshape.inputs[0], *classifier.inputs[1:]]
    weights = graph.tensors[classifier.inputs[1]]
    weights.shape = [weights.shape[0], 1, 1, weights.shape[1]]
    return litert.pack(tree)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count", "misses"), [("keywords", 1000, 3), ("resnet", 300, 7)])
def test_a_network_differs_only_by_the_rounding_of_its_fully_connected_layer(name, count, misses):
    """LiteRT's CONV_2D rounds twice, which is what Vela asks for in both operators."""
    model = networks.network(name)
    samples = litert.random_samples(model, count, seed=5)
    results = np.reshape(runners.delegated(compiler.compiled(model), samples), (count, -1))

    def count_misses(reference_model):
        expected = np.reshape(litert.reference(reference_model, samples), (count, -1))
        return (results != expected).any(axis=1).sum()

    assert count_misses(model) == misses
    assert count_misses(with_convolution_as_classifier(model)) == 0
