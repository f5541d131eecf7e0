"""What Vela asks of the NPU where that is not LiteRT's arithmetic, stated in numpy.

The model must match these in every byte, which puts the whole difference from LiteRT in Vela's
lowering. Each function takes `Operands` and gives the output, in steps from its zero point.
"""

import math

import numpy as np

from ethosu import litert
from ethosu.layer_builder import Layer, Map
from ethosu.layers import RELU, RELU6


class Operands:
    """A layer's inputs, in steps from their zero points, with their scales as float32."""

    def __init__(self, model, compiled, sample):
        tree = litert.unpack(model)
        graph = tree.subgraphs[0]
        [operator] = graph.operators
        given = dict(zip(graph.inputs, sample, strict=True))
        self.values, self.scales, self.zeros = {}, {}, {}
        for place, index in enumerate(operator.inputs):
            tensor = graph.tensors[index]
            if index in given or (index >= 0 and tensor.buffer):
                stored = given.get(index, tree.buffers[tensor.buffer].data)
                stored = stored.view(litert.element_type(tensor)).reshape(tensor.shape)
                self.scales[place], self.zeros[place] = _quantisation(tensor)
                self.values[place] = stored.astype(np.int64) - self.zeros[place]
        self.options = operator.builtinOptions
        self.compiled = compiled
        self.output = graph.tensors[operator.outputs[0]]
        self.type = litert.element_type(self.output)
        self.multiplier_bits = 15 if self.type == np.int16 else 31  # after a product with weights
        self.output_scale, self.output_zero = _quantisation(self.output)

    def clamped(self, steps, low, high):
        return steps.clip(*(np.round(limit / self.output_scale) for limit in (low, high)))

    def activated(self, steps):
        ranges = {RELU: (0, np.inf), RELU6: (0, 6)}
        limits = ranges.get(self.options.fusedActivationFunction)
        return self.clamped(steps, *limits) if limits else steps

    def stored(self, steps):
        limits = np.iinfo(self.type)
        values = (steps + self.output_zero).clip(limits.min, limits.max)
        return values.astype(self.type).reshape(self.output.shape)


def _quantisation(tensor):
    steps = tensor.quantization
    return (steps.scale, int(steps.zeroPoint[0])) if steps else (None, 0)


def _rescale(values, factor, rounds_twice=False, bits=31):
    """Halves go up. To round twice is to do so at bit 31, and then to round away from zero."""
    fractions, exponents = np.frexp(np.asarray(factor, float))
    multipliers = np.floor(fractions * 2**bits + 0.5).astype(np.int64)
    shifts = bits - exponents.astype(np.int64)
    nudge = np.where(values < 0, -(2**30), 2**30) * (rounds_twice & (shifts > 31))
    return (values * multipliers + nudge + (1 << (shifts - 1))) >> shifts


def connected_rounding(x):
    """Vela rounds 8 bits twice where LiteRT rounds once, and cuts int16's multiplier to 16 bits."""
    sums = x.values[0] @ x.values[1].T + x.values.get(2, 0)
    factor = x.scales[0].astype(float) * x.scales[1] / x.output_scale
    return x.activated(_rescale(sums, factor, rounds_twice=True, bits=x.multiplier_bits))


def float32_product(x):
    """Vela works the multiplier out in float32."""
    factor = x.scales[0] * x.scales[1] / x.output_scale
    return x.activated(_rescale(x.values[0] * x.values[1], factor, rounds_twice=True))


def float32_slopes(x):
    """Vela works the multipliers out in float32."""
    slopes = np.where(x.values[0] < 0, x.options.alpha, 1).astype(np.float32)
    return _rescale(x.values[0], x.scales[0] * slopes / x.output_scale, rounds_twice=True)


def twice_rounded_slopes(x):
    """Vela rounds twice."""
    rising = _rescale(x.values[0], x.scales[0] / x.output_scale, rounds_twice=True)
    falling = _rescale(x.values[0] * x.values[1], x.scales[0] * x.scales[1] / x.output_scale, True)
    return np.where(x.values[0] < 0, falling, rising)


def float32_clamp(low, high):
    """Vela works the multiplier out in float32."""

    def lowering(x):
        return x.clamped(_rescale(x.values[0], x.scales[0] / x.output_scale, True), low, high)

    return lowering


def own_table(x):
    """Vela fills the table in its own way. It is the compiled file's only constant."""
    tree = litert.unpack(x.compiled)
    graph = tree.subgraphs[0]
    table = tree.buffers[graph.tensors[graph.operators[0].inputs[1]].buffer].data.view(x.type)
    return table[x.values[0] + x.zeros[0] - np.iinfo(x.type).min].astype(int) - x.output_zero


def sum_over_first_axis(x):
    """Vela rounds once where LiteRT rounds twice, and of several axes it sums only the first."""
    sums = x.values[0].sum(x.values[1][0]).ravel()[: math.prod(x.output.shape)]
    return _rescale(sums, x.scales[0].astype(float) / x.output_scale)


def rounded_operands(x):
    """Vela rounds both operands to a common scale first, which for int16 has no spare bits."""
    gain = 1 if x.type == np.int16 else 128
    common = 2 * float(max(x.scales[0][0], x.scales[1][0]))
    a, b = (_rescale(x.values[i] * gain, x.scales[i].astype(float) / common, True) for i in (0, 1))
    return _rescale((a - b) ** 2, (common / gain) ** 2 / x.output_scale.astype(float), True)


def unscaled_negation(x):
    """Vela ignores the scales."""
    return -x.values[0]


def transposition_as_int8(x):
    """Vela moves uint8 as int8, with a clamp at 0, so that values over 127 are lost."""
    stored = (x.values[0] + x.zeros[0]).transpose(x.values[1])
    return np.where(stored > 127, 0, stored) - x.output_zero


def built_in_gates(x):
    """Vela's gates are the int16 TANH and LOGISTIC; LiteRT's LSTM has approximations of its own."""
    gate_scale, cell_scale = 2**-12, 2**-11

    def curve(operator, values, scale):
        argument = Map(values.shape, int16_scale=scale)
        model = Layer(operator, "", [argument], [Map(int16_scale=2**-15)]).build("int16")
        return litert.reference(model, [[values.astype(np.int16)]])[0][0].astype(np.int64)

    def product(values, scale, place, bias=0):
        factor = scale.astype(float) * x.scales[place] / gate_scale
        return _rescale(values @ x.values[place].T + bias, factor, True, x.multiplier_bits)

    def gate(number, operator, features, hidden):
        total = product(features, x.scales[0], 1 + number, x.values[12 + number])
        result = curve(operator, total + product(hidden, x.output_scale, 5 + number), gate_scale)
        return result.clip(11, 32757) if operator == "LOGISTIC" else result

    time_axis = 0 if x.options.timeMajor else 1
    steps = np.moveaxis(x.values[0], time_axis, 0)
    hidden = cell = np.zeros((steps.shape[1], x.output.shape[2]), np.int64)
    outputs = []
    for features in steps:
        admit, keep, update, emit = (
            gate(number, operator, features, hidden)
            for number, operator in enumerate(("LOGISTIC", "LOGISTIC", "TANH", "LOGISTIC"))
        )
        cell = _rescale(cell * keep, 2**-15, True) + _rescale(update * admit, 2**-19, True)
        hidden = _rescale(curve("TANH", cell, cell_scale) * emit, 2**-30 / x.output_scale, True)
        outputs.append(hidden)
    return np.stack(outputs, time_axis)
