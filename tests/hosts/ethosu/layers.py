"""Single layers of every operator that Vela puts on a U65. CI runs each operator's first."""

import math
from dataclasses import replace

from ai_edge_litert import schema_py_generated as schema

from ethosu.layer_builder import WEIGHT_SCALE, Bias, Layer, Map, Weights

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3  # schema.ActivationFunctionType

# Odd sizes, and a depth of more than one brick, leave every block and brick partly filled.
SHAPE = (1, 7, 9, 19)
IMAGE = Map(SHAPE)
LARGE = Map((1, 33, 31, 35))  # enough elements to tell one rounding from another
LIKE_INPUT = Map()
RESCALED = Map(scale=0.061, zero=11)
FRACTION = Map(scale=1 / 256, zero=-128, int16_scale=2**-15)
SIGNED_FRACTION = Map(scale=1 / 128, zero=0)


def _window(stride=(1, 1), padding=SAME, activation=0, dilation=None):
    options = {"strideH": stride[0], "strideW": stride[1], "padding": padding}
    if dilation:
        options |= {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}
    return options | {"fusedActivationFunction": activation}


def _sum_of(terms):
    """An output that a sum of so many random products fills, and now and then overflows."""
    return Map(scale=Map.scale * WEIGHT_SCALE * 96.73 * math.sqrt(terms), zero=5)


def _convolutions():
    def convolution(variant, shape, kernel, depth, groups=1, **window):
        weights = Weights((depth, *kernel, shape[3] // groups), axis=0)
        output = _sum_of(math.prod(weights.shape[1:]))
        inputs = [Map(shape), weights, Bias(depth)]
        return Layer("CONV_2D", variant, inputs, [output], _window(**window))

    yield convolution("3x3", SHAPE, (3, 3), 21)
    yield convolution("1x1-deep", (1, 5, 6, 130), (1, 1), 150, activation=RELU)
    yield convolution("stride-2", (1, 32, 31, 3), (3, 3), 16, stride=(2, 2), activation=RELU6)
    yield convolution("stride-3x1", (1, 17, 9, 8), (5, 2), 9, stride=(3, 1), padding=VALID)
    yield convolution("stride-4", (1, 16, 20, 4), (4, 4), 8, stride=(4, 4), padding=VALID)
    yield convolution("dilation-2", (1, 13, 12, 40), (5, 3), 8, dilation=(2, 2))
    yield convolution("dilation-1x3", SHAPE, (3, 3), 5, dilation=(1, 3), padding=VALID)
    yield convolution("10x9", (1, 14, 13, 5), (10, 9), 1)
    yield convolution("one-row", (1, 1, 70, 32), (1, 7), 24, activation=RELU_N1_TO_1)
    yield convolution("batch", (2, 5, 5, 8), (3, 3), 8)
    yield convolution("groups", (1, 6, 6, 16), (3, 3), 12, groups=2)

    def depthwise(variant, shape, kernel, multiplier=1, **window):
        depth = shape[3] * multiplier
        inputs = [Map(shape), Weights((1, *kernel, depth), axis=3), Bias(depth)]
        options = _window(**window) | {"depthMultiplier": multiplier}
        return Layer("DEPTHWISE_CONV_2D", variant, inputs, [_sum_of(math.prod(kernel))], options)

    yield depthwise("3x3", SHAPE, (3, 3))
    yield depthwise("stride-2", (1, 12, 15, 70), (5, 5), stride=(2, 2), activation=RELU6)
    yield depthwise("stride-1x3", SHAPE, (2, 3), stride=(1, 3), padding=VALID)
    yield depthwise("dilation-2", (1, 12, 12, 8), (3, 5), dilation=(2, 2), activation=RELU)
    yield depthwise("9x11", (1, 12, 13, 3), (9, 11))
    yield depthwise("multiplier-8", (1, 9, 9, 1), (3, 3), multiplier=8)
    yield depthwise("multiplier-2", (1, 6, 5, 3), (3, 3), multiplier=2)

    def transposed(variant, shape, kernel, size, **window):
        weights = Weights((10, *kernel, shape[3]), axis=0)
        inputs = [(1, *size, 10), weights, Map(shape), Bias(10)]
        output = _sum_of(math.prod(weights.shape[1:]) / 2)
        return Layer("TRANSPOSE_CONV", variant, inputs, [output], _window(**window))

    yield transposed("stride-2", SHAPE, (3, 3), (14, 18), stride=(2, 2))
    yield transposed("valid", SHAPE, (3, 4), (15, 20), stride=(2, 2), padding=VALID)
    yield transposed("2x2", (1, 4, 4, 32), (2, 2), (8, 8), stride=(2, 2))
    yield transposed("stride-1", SHAPE, (3, 3), (9, 11), padding=VALID)
    yield transposed("one-row", (1, 1, 9, 8), (1, 5), (1, 18), stride=(1, 2))


def _products():
    def connected(variant, shape, depth, axis=None, has_bias=True, **options):
        inputs = [Map(shape), Weights((depth, shape[-1]), axis), Bias(depth) if has_bias else None]
        return Layer("FULLY_CONNECTED", variant, inputs, [_sum_of(shape[-1])], options)

    yield connected("vector", (1, 100), 70)
    yield connected("batch", (7, 33), 20, fusedActivationFunction=RELU)
    yield connected("large-batch", (150, 64), 200)
    yield connected("per-channel", (4, 640), 130, axis=0)
    yield connected("no-bias", (2, 3, 16), 9, has_bias=False, keepNumDims=True)

    product = Map(scale=0.9, zero=3)
    inputs = [Map((5, 24)), Map((9, 24), zero=0), None]
    yield Layer("FULLY_CONNECTED", "variable-weights", inputs, [product])
    for variant, left, right, options in [
        ("plain", (2, 5, 24), (2, 24, 7), {}),
        ("adjoint-right", (1, 5, 17), (1, 6, 17), {"adjY": True}),
        ("adjoint-left", (3, 20, 4), (3, 20, 6), {"adjX": True}),
    ]:
        inputs = [Map(left), replace(RESCALED, shape=right)]
        yield Layer("BATCH_MATMUL", variant, inputs, [product], options)


def _recurrences():
    for variant, batch, steps, is_time_major in [
        ("batch-major", 2, 3, False),
        ("time-major", 1, 4, True),
    ]:
        depth, cells = 12, 20
        state = replace(SIGNED_FRACTION, shape=(batch, cells), variable=True)
        inputs = [
            Map((steps, batch, depth) if is_time_major else (batch, steps, depth), scale=0.02),
            *[Weights((cells, depth))] * 4,
            *[Weights((cells, cells))] * 4,
            *[None] * 3,  # peepholes
            *[Bias(cells)] * 4,
            *[None] * 2,  # projection
            state,
            replace(state, type="int16", int16_scale=2**-11),
            *[None] * 4,  # normalisation
        ]
        options = {"fusedActivationFunction": schema.ActivationFunctionType.TANH}
        options |= {"timeMajor": is_time_major, "cellClip": 10.0}
        gates = (*[Map((0,), type="float32")] * 4, replace(SIGNED_FRACTION, shape=(0,)))
        yield Layer(
            "UNIDIRECTIONAL_SEQUENCE_LSTM", variant, inputs, [SIGNED_FRACTION], options, gates
        )


def _pools():
    for operator in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        for variant, shape, (height, width), window in [
            ("3x3", SHAPE, (3, 3), _window()),
            ("2x2", (1, 8, 10, 32), (2, 2), _window((2, 2), VALID, RELU)),
            ("8x5", (1, 13, 11, 5), (8, 5), _window((3, 2), activation=RELU6)),
            ("global", (1, 20, 17, 40), (20, 17), _window(padding=VALID)),
            ("stride-4", (1, 12, 16, 8), (4, 4), _window((4, 4), VALID)),
        ]:
            options = window | {"filterHeight": height, "filterWidth": width}
            yield Layer(operator, variant, [Map(shape)], [LIKE_INPUT], options)


def _reductions():
    outputs = {"MEAN": Map(scale=0.013, zero=4), "SUM": Map(scale=0.4, zero=4)}
    for operator in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"):
        for variant, shape, axes, keeps in [
            ("height", SHAPE, [1], False),
            ("area", (1, 4, 5, 40), [1, 2], True),
            ("width", SHAPE, [2], True),
            ("depth", (1, 30, 1, 19), [3], False),
        ]:
            output = outputs.get(operator, LIKE_INPUT)
            yield Layer(operator, variant, [Map(shape), axes], [output], {"keepDims": keeps})
    yield Layer("MEAN", "same-scale", [IMAGE, [1, 2]], [LIKE_INPUT])
    yield Layer("MEAN", "large", [Map((1, 70, 70, 24)), [1, 2]], [Map(scale=0.005)])
    for variant, shape, kind in [("int32", SHAPE, "int32"), ("int64", (1, 5, 5, 127), "int64")]:
        options = {"outputType": getattr(schema.TensorType, kind.upper())}
        yield Layer("ARG_MAX", variant, [Map(shape), 3], [Map(type=kind)], options)
    for variant, shape, beta in [
        ("rows", (5, 37), 1.0),
        ("image", SHAPE, 0.5),
        ("long", (1, 1001), 2.0),
    ]:
        yield Layer("SOFTMAX", variant, [Map(shape)], [FRACTION], {"beta": beta})
    wide = replace(FRACTION, type="int16", int16_scale=2**-16, int16_zero=-32768)
    yield Layer("SOFTMAX", "to-int16", [Map((5, 37))], [wide], {"beta": 1.0}, types=("int8",))


def _binaries():
    outputs = {"MUL": Map(scale=0.23, zero=3), "SQUARED_DIFFERENCE": Map(scale=0.4, zero=-128)}
    for operator in ("ADD", "SUB", "MUL", "SQUARED_DIFFERENCE", "MINIMUM", "MAXIMUM"):
        is_choice = operator in ("MINIMUM", "MAXIMUM")
        other = LIKE_INPUT if is_choice else RESCALED
        output = LIKE_INPUT if is_choice else outputs.get(operator, Map(scale=0.083, zero=3))
        scalar = replace(other, constant=True)
        for variant, first, second in [
            ("same-shape", LARGE, replace(other, shape=LARGE.shape)),
            ("channels", replace(other, shape=SHAPE), Map((19,), constant=True)),
            ("first-broadcast", Map((1, 7, 1, 1)), replace(other, shape=SHAPE)),
            ("both-broadcast", replace(other, shape=(1, 1, 9, 19)), Map((1, 7, 1, 19))),
            ("scalar", IMAGE, scalar),
            ("first-scalar", scalar, IMAGE),
        ]:
            yield Layer(operator, variant, [first, second], [output])
        if operator in ("ADD", "SUB", "MUL"):
            options = {"fusedActivationFunction": RELU6}
            yield Layer(operator, "same-scale", [Map((2, 3, 5, 33))] * 2, [output], options)
    for variant, slopes in [
        ("channels", Map((1, 1, 19), scale=0.011, zero=3, constant=True)),
        ("gentle", Map((19,), scale=0.003, zero=0, constant=True, positive=True)),
        ("variable", Map(SHAPE, scale=0.011, zero=3)),
    ]:
        yield Layer("PRELU", variant, [IMAGE, slopes], [RESCALED])
    yield Layer("PRELU", "coarse", [IMAGE, Map((19,), 0.011, constant=True)], [Map(scale=0.3)])


def _functions():
    positive = replace(LARGE, zero=-128, positive=True)
    for operator, argument, output in [
        ("ABS", LARGE, Map(scale=0.027, zero=-128)),
        ("ELU", LARGE, Map(scale=0.03, zero=-90)),
        ("EXP", replace(LARGE, scale=0.02), Map(scale=0.06, zero=-128)),
        ("GELU", LARGE, Map(scale=0.03, zero=-110)),
        ("HARD_SWISH", LARGE, Map(scale=0.03, zero=-100)),
        ("LOG", positive, Map(scale=0.03, zero=10)),
        ("LOGISTIC", LARGE, FRACTION),
        ("QUANTIZE", LARGE, RESCALED),
        ("RELU", LARGE, RESCALED),
        ("RELU6", LARGE, RESCALED),
        ("RELU_0_TO_1", LARGE, Map(scale=0.011, zero=-50)),
        ("RELU_N1_TO_1", LARGE, Map(scale=0.011)),
        ("RSQRT", positive, Map(scale=0.02, zero=-128)),
        ("TANH", LARGE, SIGNED_FRACTION),
    ]:
        yield Layer(operator, "image", [argument], [output])
        yield Layer(operator, "rows", [replace(argument, shape=(9, 70), scale=1 / 16)], [output])
    yield Layer("NEG", "positive", [Map(SHAPE, zero=0, positive=True)], [Map(zero=0)])
    yield Layer("NEG", "zero-points", [LARGE], [Map(zero=11)])
    yield Layer("NEG", "rescaled", [IMAGE], [RESCALED])
    for operator in ("ABS", "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1"):
        yield Layer(operator, "same-scale", [IMAGE], [LIKE_INPUT])
    yield Layer("TANH", "saturated", [replace(LARGE, scale=0.3)], [SIGNED_FRACTION])
    yield Layer("LOGISTIC", "saturated", [replace(LARGE, scale=0.3)], [FRACTION])
    yield Layer("EXP", "overflow", [replace(IMAGE, scale=0.2)], [Map(zero=-128)])
    yield Layer("GELU", "approximate", [LARGE], [RESCALED], {"approximate": True})
    yield Layer("QUANTIZE", "to-int8", [IMAGE], [replace(RESCALED, type="int8")])
    yield Layer("QUANTIZE", "from-int8", [replace(IMAGE, type="int8")], [RESCALED])
    for variant, output, alpha in [
        ("same-scale", LIKE_INPUT, 0.1),
        ("rescaled", RESCALED, 0.3),
        ("steep", RESCALED, 1.5),
        ("negative", RESCALED, -0.4),
    ]:
        yield Layer("LEAKY_RELU", variant, [IMAGE], [output], {"alpha": alpha})


def _resizes():
    for operator in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
        for variant, shape, size, options in [
            ("2x", SHAPE, (14, 18), {}),
            ("4x", (1, 3, 4, 8), (12, 16), {}),
            ("8x", (1, 3, 2, 5), (24, 16), {}),
            ("2x-corners", SHAPE, (13, 17), {"alignCorners": True}),
            ("4x-corners", (1, 3, 4, 8), (9, 13), {"alignCorners": True}),
            ("2x-centres", SHAPE, (14, 18), {"halfPixelCenters": True}),
            ("one-pixel", (1, 1, 1, 40), (5, 3), {}),
        ]:
            yield Layer(operator, variant, [Map(shape), size], [LIKE_INPUT], options)


def _movements():
    def move(operator, variant, *inputs, count=1, **options):
        return Layer(operator, variant, list(inputs), [LIKE_INPUT] * count, options)

    yield move("CONCATENATION", "depth", IMAGE, Map((1, 7, 9, 5)), IMAGE, axis=3)
    yield move("CONCATENATION", "height", IMAGE, Map((1, 2, 9, 19)), axis=1)
    yield move("CONCATENATION", "batch", Map((2, 30)), Map((3, 30)), axis=0)
    yield move("EXPAND_DIMS", "middle", Map((7, 9, 19)), 1)
    yield move("EXPAND_DIMS", "last", Map((7, 9)), -1)
    for variant, widths in [
        ("area", [[0, 0], [1, 2], [3, 1], [0, 0]]),
        ("depth", [[0, 0], [0, 0], [0, 1], [2, 5]]),
    ]:
        yield move("PAD", variant, IMAGE, widths)
        yield move("PADV2", variant, IMAGE, widths, Map((1,), constant=True))
    for mode in ("REFLECT", "SYMMETRIC"):
        widths, code = [[0, 0], [1, 2], [3, 4], [0, 0]], getattr(schema.MirrorPadMode, mode)
        yield move("MIRROR_PAD", mode.lower(), IMAGE, widths, mode=code)
    for axis in (1, 0, 3):
        yield move("PACK", f"axis-{axis}", *[Map((4, 5, 19))] * 3, valuesCount=3, axis=axis)
        yield move("UNPACK", f"axis-{axis}", Map((3, 3, 20, 3)), count=3, num=3, axis=axis)
        yield move("SPLIT", f"axis-{axis}", axis, Map((2, 6, 5, 38)), count=2, numSplits=2)
    yield move("RESHAPE", "flat", IMAGE, [1, -1])
    yield move("RESHAPE", "image", Map((6, 40)), [1, 4, 12, 5])
    yield move("REVERSE_V2", "height", IMAGE, [1])
    yield move("REVERSE_V2", "width", IMAGE, [2])
    yield move("SLICE", "box", IMAGE, [0, 1, 2, 3], [1, 5, 4, 14])
    yield move("SLICE", "to-the-end", Map((6, 40)), [2, 17], [-1, -1])
    yield move("SPLIT_V", "depth", IMAGE, [3, 15, 1], 3, count=3, numSplits=3)
    yield move("SPLIT_V", "width", IMAGE, [2, -1], 2, count=2, numSplits=2)
    yield move("SQUEEZE", "all", Map((1, 7, 1, 19)))
    yield move("SQUEEZE", "one", Map((1, 7, 1, 19)), squeezeDims=[2])
    yield move("STRIDED_SLICE", "strides", IMAGE, [0, 1, 0, 2], [1, 7, 9, 18], [1, 2, 3, 1])
    box = IMAGE, [0, 2, 3, 0], [1, 3, -1, 0], [1] * 4
    yield move("STRIDED_SLICE", "masks", *box, beginMask=4, endMask=8, shrinkAxisMask=2)
    yield move("TILE", "area", Map((1, 3, 4, 5)), [1, 2, 3, 1])
    yield move("TILE", "depth", Map((1, 3, 4, 5)), [2, 1, 1, 3])
    for order in ("0213", "0132", "0321", "0231", "0312", "3102"):
        yield move("TRANSPOSE", order, IMAGE, [int(axis) for axis in order])
    yield move("TRANSPOSE", "matrix", Map((33, 20)), [1, 0])


LAYERS = [
    *_convolutions(),
    *_products(),
    *_recurrences(),
    *_pools(),
    *_reductions(),
    *_binaries(),
    *_functions(),
    *_resizes(),
    *_movements(),
]
