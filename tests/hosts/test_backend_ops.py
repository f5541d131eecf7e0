"""test-backend-ops on the host target."""

import pytest

from op_cases import HOST_SLICES, SLICES, assert_slice_passes, passed_cases

FEWEST_IN_ALL = 17_000


# The last ones reach the portable kernels that the tuned ones replace.
@pytest.mark.parametrize(
    ("name", "isa"),
    [(name, "") for name in SLICES | HOST_SLICES]
    + [(name, "portable") for name in ("matmul", "experts", "attention")],
)
def test_a_slice_passes(plugin, name, isa):
    assert_slice_passes(plugin, name, isa=isa)


def test_every_type_is_read_as_ggml_reads_it(plugin):
    """The codebooks come from the host, and a wrong point of one would show here."""
    types = "iq1_s iq1_m iq2_xxs iq2_xs iq2_s iq3_xxs iq3_s tq1_0 tq2_0 q1_0 q2_0 nvfp4 f8_e4m3"
    sizes = "n=256,m=5,r=4,be1=7,be2=1,v=0,vs0=0|type_b=f32,m=16,n=[19],k=256,bs=.1,1.,nr=.1,1.,"
    pattern = rf"^type(_a)?=({types.replace(' ', '|')}),({sizes})"
    passed, _ = passed_cases(plugin, "-o", "GET_ROWS,MUL_MAT", "-p", pattern)
    assert passed["GET_ROWS"] >= len(types.split())
    assert passed["MUL_MAT"] >= 2 * len(types.split())


@pytest.mark.slow
def test_all_of_it_passes(plugin):
    passed, device = passed_cases(plugin, patience_seconds=3 * 3600)
    assert passed.total() >= FEWEST_IN_ALL
    assert device.submissions >= FEWEST_IN_ALL
