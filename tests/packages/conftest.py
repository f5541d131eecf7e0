"""The packages of the release build, for the tests that need no fresh one."""

import pytest

from bindings import PYWHISPERCPP
from hosts.prepared import ROOT
from packaged import AWKWARD, make_packages, new_environment, unpack_and_move

pytest.register_assert_rewrite("expectations")


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    return make_packages(ROOT, tmp_path_factory.mktemp("packages") / AWKWARD)


@pytest.fixture(scope="session")
def prefix(packages, tmp_path_factory):
    """The archive, unpacked."""
    return unpack_and_move(packages.archive, tmp_path_factory.mktemp("archive"))


@pytest.fixture(scope="session")
def environment(packages, tmp_path_factory):
    return new_environment(tmp_path_factory.mktemp("wheel"), packages.wheel, PYWHISPERCPP)
