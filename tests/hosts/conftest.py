"""Fixtures for the tests that run unmodified hosts on the release plugin."""

import pytest

from hosts import prepared
from scoring import SHORT, mean_divergence, score

pytest.register_assert_rewrite("expectations", "op_cases", "recording")


@pytest.fixture(scope="session")
def plugin():
    path = prepared.plugin_in(prepared.RELEASE_BUILD)
    if not path.is_file():
        pytest.fail(f"{path} is missing; `scripts/test hosts` builds it", pytrace=False)
    return path


@pytest.fixture(scope="session")
def conda_program():
    def find(name):
        try:
            return prepared.conda_program(name)
        except prepared.NoCondaClientError as error:
            pytest.skip(str(error))

    return find


@pytest.fixture(scope="session")
def short_divergence(tmp_path_factory):
    """Measures a run's KL divergence from F16 on the CPU, on a text short enough to simulate."""
    logits = tmp_path_factory.mktemp("short") / "f16.logits"
    assert score(None, "f16", logits, text=SHORT).devices == []

    def measure(plugin, model_type, *options, settings=None):
        options = ("--kl-divergence", "--flash-attn", "on", *options)
        run = score(plugin, model_type, logits, *options, text=SHORT, settings=settings)
        return mean_divergence(run), run

    yield measure
    logits.unlink()
