"""Vela's codec judges ours: each decodes what the other encodes, in the same order."""

import ctypes
import itertools

import numpy as np
import pytest
from ethosu.vela import api

from ethosu import mlw_codec
from hosts import prepared

RECEIVER = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)
SCALE = np.dtype([("bias", "i8"), ("multiplier", "u4"), ("shift", "u4")])
DEPTH_FIRST, PART_KERNEL_FIRST, DEPTHWISE = range(3)  # sim::ethosu::Traversal


@pytest.fixture(scope="module")
def ours():
    """Calls a function of tests/unit/ethosu/weights_module.cpp, and lists the bytes it gives."""
    path = prepared.RELEASE_BUILD / "lib" / "libethosu-weights-module.so"
    if not path.is_file():
        pytest.fail(f"{path} is missing; `scripts/test hosts` builds it", pytrace=False)
    library = ctypes.CDLL(str(path))

    def call(name, *arguments):
        parts = []
        function = library[name]
        function.restype = ctypes.c_bool
        assert function(RECEIVER(lambda *run: parts.append(ctypes.string_at(*run))), *arguments)
        return parts

    return call


def samples():
    """Between them they make Vela use palettes, runs of zeros and every coding of an index."""
    random = np.random.default_rng(1)
    for count, zeros in itertools.product((1, 13, 700, 9000), (0, 0.5, 0.9, 0.995)):
        kinds = [random.laplace(0, spread, count) for spread in (0.3, 1, 3, 8, 20, 60)]
        kinds += [random.integers(-limit, limit + 1, count) for limit in (3, 30, 127, 255)]
        kinds += [random.choice(random.integers(-255, 256, n), count) for n in (2, 5, 32, 40)]
        kinds = [kind * (random.random(count) >= zeros) for kind in kinds]
        for kind in (*kinds, np.concatenate(kinds)):
            yield np.clip(np.rint(kind), -255, 255).astype(np.int16)


def vela_stream(weights, traversal, block_depth, ifm_bits, dilation=(1, 1)):
    is_part_kernel = traversal == PART_KERNEL_FIRST
    order = api.NpuBlockTraversal["PART_KERNEL_FIRST" if is_part_kernel else "DEPTH_FIRST"]
    return api.npu_encode_weights(
        api.NpuAccelerator.Ethos_U65_256,
        np.ascontiguousarray(weights, np.int16),
        dilation,
        ifm_bits,
        block_depth,
        traversal == DEPTHWISE,
        order,
    )


def test_vela_decodes_what_we_encode(ours):
    count = 0
    for weights in samples():
        (stream,) = ours("encode", weights.tobytes(), weights.size)
        assert mlw_codec.decode(bytearray(stream)) == weights.tolist()
        count += 1
    assert count == 240


def test_we_decode_what_vela_encodes(ours):
    count = 0
    for weights in samples():
        stream = bytes(mlw_codec.encode(weights.tolist()))
        assert ours("decode", stream, len(stream)) == [weights.tobytes()]
        count += 1
    assert count == 240


@pytest.mark.parametrize("cores", [1, 2])
@pytest.mark.parametrize("ifm_bits", [8, 16])
@pytest.mark.parametrize("traversal", [DEPTH_FIRST, PART_KERNEL_FIRST, DEPTHWISE])
def test_the_model_undoes_velas_order(ours, traversal, ifm_bits, cores):
    random = np.random.default_rng(2)
    for _ in range(12):
        rows, columns, height, width, block, *dilation = random.integers(
            [2, 1, 1, 1, 1, 1, 1], [50, 40, 11, 11, 5, 3, 3]
        ).tolist()
        if traversal == DEPTHWISE:
            columns = 1
        weights = random.integers(-255, 256, (rows, height, width, columns), np.int16)
        fields = [traversal, rows, columns, height, width, *dilation, block * 8, ifm_bits, cores]
        shape = np.array(fields, np.uint32).tobytes()  # sim::ethosu::WeightShape

        dense = 0
        for core in range(cores):
            stream = vela_stream(
                weights[core::cores], traversal, block * 8 // cores, ifm_bits, tuple(dilation[::-1])
            )
            (part,) = ours("read_weights", shape, core, bytes(stream), len(stream))
            dense += np.frombuffer(part, np.int16)
        expected = weights.transpose(3, 1, 2, 0) if traversal == DEPTHWISE else weights
        assert np.array_equal(dense, expected.ravel()), fields


@pytest.mark.parametrize("cores", [1, 2])
def test_our_matrices_are_in_velas_order(ours, cores):
    random = np.random.default_rng(3)
    for _ in range(40):
        rows, depth, groups = random.integers([2, 1, 1], [150, 100, 9]).tolist()
        matrix = random.integers(-128, 128, (rows, 1, 1, depth), np.int8)
        streams = ours(
            "encode_matrix", matrix.tobytes(), matrix.size, depth, groups * 8 * cores, cores
        )
        assert len(streams) == cores
        for core, stream in enumerate(streams):
            expected = vela_stream(matrix[core::cores], DEPTH_FIRST, groups * 8, 16)
            assert mlw_codec.decode(bytearray(stream)) == mlw_codec.decode(expected)


@pytest.mark.parametrize("cores", [1, 2])
def test_our_scales_are_packed_as_velas(ours, cores):
    scales = [(-(2**39), 2**32 - 1, 63), (2**39 - 1, 1, 0), (-1234567, 0x12345678, 31)]
    streams = ours("pack_scales", np.array(scales, SCALE).tobytes(), len(scales), cores)
    records = [api.npu_encode_bias(np.int64(bias), *rest) for bias, *rest in scales]
    expected = [b"".join(records[core::cores]) for core in range(cores)]
    assert streams == [each + bytes(-len(each) % 16) for each in expected]
