"""The validator accepts what Vela makes, and asks for no more memory than Vela gave the model."""

import itertools

import pytest

from ethosu import compiler, networks, runners
from ethosu.layer_builder import Bias, Layer, Map, Weights
from marks import slow

CHIPS = ("u65-256", "u65-512", "u85-128", "u85-256", "u85-512", "u85-1024", "u85-2048")

QUICK = {
    ("keywords", "u65-256", "Sram_Only", "Size"),
    ("keywords", "u85-2048", "Dedicated_Sram", "Performance"),
    ("resnet", "u65-512", "Dedicated_Sram", "Performance"),
    ("resnet", "u85-128", "Shared_Sram", "Size"),
    ("person", "u65-512", "Shared_Sram", "Size"),
    ("person", "u85-512", "Sram_Only", "Performance"),
}
BUILDS = itertools.product(networks.NETWORKS, CHIPS, compiler.MEMORY_MODES, compiler.STRATEGIES)


def assert_accepted_and_fits(model):
    """Returns the model's one stream."""
    (stream,) = runners.inspect(model)["streams"]
    assert stream["refusal"] is None
    regions = {region["region"]: region for region in stream["regions"] if region["bytes"]}
    assert regions[1]["written"], "the output lies in the arena"
    assert 0 not in regions or not regions[0]["written"], "constants are only read"
    for region in regions.values():
        assert region["bytes"] <= region["model_bytes"], region
    return stream


@pytest.mark.parametrize(
    ("name", "chip", "memory_mode", "strategy"),
    [build if build in QUICK else slow(*build) for build in BUILDS],
)
def test_a_network_is_accepted_and_fits_its_tensors(name, chip, memory_mode, strategy):
    assert_accepted_and_fits(compiler.compiled(networks.network(name), chip, memory_mode, strategy))


def test_the_network_that_an_older_vela_compiled_is_accepted_and_fits_its_tensors():
    assert_accepted_and_fits(networks.data("person_detect_vela.tflite"))


def convolution(weights, bias, stride):
    inputs = [Map((1, 24, 24, 8)), weights, bias]
    options = {"strideH": stride, "strideW": stride, "dilationHFactor": 1, "dilationWFactor": 1}
    return Layer("CONV_2D", "", inputs, [Map(scale=0.3)], options)


WIDE_MAP = Map((1, 3, 5, 7), type="int32")
ACCUMULATORS_KEPT = 1
ACCUMULATORS_FROM_IFM2 = 2


@pytest.mark.parametrize("chip", ["u85-256", slow("u85-2048")])
@pytest.mark.parametrize(
    ("layer", "source"),
    [
        (convolution(Weights((16, 5, 5, 8)), Bias(16), 5), ACCUMULATORS_KEPT),
        (convolution(Map((16, 3, 3, 8), 0.004, 0), [0] * 16, 1), ACCUMULATORS_FROM_IFM2),
        (Layer("TRANSPOSE", "", [WIDE_MAP, [0, 3, 1, 2]], [WIDE_MAP]), ACCUMULATORS_FROM_IFM2),
    ],
    ids=["long stride", "weights as an input", "transposed int32"],
)
def test_a_u85_layer_that_does_not_reset_its_accumulators_is_accepted(layer, source, chip):
    commands = assert_accepted_and_fits(compiler.compiled(layer.build("int8"), chip))["commands"]
    formats = [x["parameter"] for x in commands if x["name"] == "SET_ACC_FORMAT"]
    assert source in {parameter >> 4 & 3 for parameter in formats}
