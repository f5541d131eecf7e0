"""The validator accepts what Vela makes, and asks for no more memory than Vela gave the model."""

import itertools

import pytest

from ethosu import compiler, networks, runners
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
    (stream,) = runners.inspect(model)["streams"]
    assert stream["refusal"] is None
    regions = {region["region"]: region for region in stream["regions"] if region["bytes"]}
    assert regions[1]["written"], "the output lies in the arena"
    assert 0 not in regions or not regions[0]["written"], "constants are only read"
    for region in regions.values():
        assert region["bytes"] <= region["model_bytes"], region


@pytest.mark.parametrize(
    ("name", "chip", "memory_mode", "strategy"),
    [build if build in QUICK else slow(*build) for build in BUILDS],
)
def test_a_network_is_accepted_and_fits_its_tensors(name, chip, memory_mode, strategy):
    assert_accepted_and_fits(compiler.compiled(networks.network(name), chip, memory_mode, strategy))


def test_the_network_that_an_older_vela_compiled_is_accepted_and_fits_its_tensors():
    assert_accepted_and_fits(networks.data("person_detect_vela.tflite"))
