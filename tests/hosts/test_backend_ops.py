"""test-backend-ops on the host target."""

import pytest

from op_cases import SLICES, assert_slice_passes, passed_cases

FEWEST_IN_ALL = 13_500


# The last ones reach the portable kernels that the tuned ones replace.
@pytest.mark.parametrize(
    ("name", "isa"),
    [(name, "") for name in SLICES]
    + [(name, "portable") for name in ("matmul", "experts", "attention")],
)
def test_a_slice_passes(plugin, name, isa):
    assert_slice_passes(plugin, name, isa=isa)


@pytest.mark.slow
def test_all_of_it_passes(plugin):
    passed, device = passed_cases(plugin, patience_seconds=3 * 3600)
    assert passed.total() >= FEWEST_IN_ALL
    assert device.submissions >= FEWEST_IN_ALL
