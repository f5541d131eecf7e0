"""Our client on Linux's own driver, which in turn drives our model. tests/linux/run starts this."""

import os
import re
from pathlib import Path

import pytest

from ethosu import compiler, litert, networks, runners
from guest import booted

every_chip = pytest.mark.parametrize("chip", ["u65-256", "u65-512"])


@pytest.fixture
def boot(tmp_path):
    packages = Path(os.environ["GUEST_PACKAGES"])
    return lambda chip="u65-256", files=(): booted(chip, packages, dict(files), tmp_path)


def assert_exact(boot, chip, name, models):
    """Each compiled model gives the reference's bytes on real and on random inputs."""
    original = networks.network(name)
    samples = networks.real_samples(name) + litert.random_samples(original, 2)
    expected = [output.tobytes() for (output,) in litert.reference(original, samples)]
    files = {f"model{n}": model.read_bytes() for n, model in enumerate(models)}
    files |= {f"input{n}": array.tobytes() for n, (array,) in enumerate(samples)}
    with boot(chip, files) as guest:
        for m, model in enumerate(models):
            for n, wanted in enumerate(expected):
                guest.run(f"npuctl infer model{m} --device ETHOSU0 --input input{n} --output out")
                assert guest.jobs() == ["finished"] * runners.npu_operators(model)
                assert guest.read("out") == wanted, (model, n)


@every_chip
def test_linux_finds_the_npu_and_its_sram(boot, chip):
    with boot(chip) as guest:
        assert re.search(rf"Ethos-U NPU, .* {chip[4:]} MACs, 2048KB SRAM", guest.run("dmesg"))
        assert re.search(r"^ETHOSU0 ", guest.run("npuctl devices"), re.MULTILINE)


@every_chip
@pytest.mark.parametrize("name", networks.NETWORKS)
def test_a_network_is_exact_in_every_memory_mode(boot, name, chip):
    modes = (None, *compiler.MEMORY_MODES)
    models = [compiler.compiled(networks.network(name), chip, mode) for mode in modes]
    assert_exact(boot, chip, name, models)


def test_a_model_that_an_old_vela_compiled_is_exact(boot):
    assert_exact(boot, "u65-256", "person", [networks.data("person_detect_vela.tflite")])


@every_chip
def test_our_own_product_passes_the_selftest(boot, chip):
    with boot(chip) as guest:
        guest.run("npuctl selftest ETHOSU0")
        assert set(guest.jobs()) == {"finished"}


@every_chip
def test_the_ioctl_suite_passes(boot, chip):
    with boot(chip) as guest:
        output = guest.run("ETHOSU_TEST_KERNEL=1 test-ethosu-ioctls")
        assert len(re.findall(r"\[ +OK \] \S+/Linux ", output)) >= 28
        # Whether Linux clears the SRAM depends on when it suspends the NPU.
        skipped = re.findall(r"\[ +SKIPPED \] \w+\.(\w+)/", output)
        assert set(skipped) == {"StricterO14SramIsClearedBetweenFiles"}
        assert set(guest.jobs()) == {"finished"}


def test_our_client_notices_a_timeout_that_linux_hides(boot):
    with boot() as guest:
        assert "[  PASSED  ] 1 test." in guest.run("ethosu-timeout")
        assert guest.jobs() == ["abandoned", "finished"]
        assert "NPU sched timed out: NPU running" in guest.run("dmesg")
