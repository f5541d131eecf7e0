"""Fixtures for the tests that run unmodified hosts on the release plugin."""

import pytest

from hosts import prepared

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
