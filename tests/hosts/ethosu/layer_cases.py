"""Each layer in each element type, and what may be expected of it.

The keys of the tables are patterns for the names of cases. docs/ethos-u-models.md has a summary.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ethosu import litert, lowerings
from ethosu.layer_builder import Layer
from ethosu.layers import LAYERS

# Vela 5.2.0 does not put these on a U65, and a test makes sure of that.
NOT_ON_THE_NPU = {
    "ARG_MAX-*-int16": "8 bits only",
    "BATCH_MATMUL-*-int16": "int8 only",
    "BATCH_MATMUL-*-uint8": "int8 only",
    "ELU-*-int16": "int8 only",
    "ELU-*-uint8": "int8 only",
    "FULLY_CONNECTED-variable-weights-int16": "int8 only",
    "FULLY_CONNECTED-variable-weights-uint8": "int8 only",
    "GELU-*-int16": "8 bits only",
    "HARD_SWISH-*-int16": "8 bits only",
    "LOG-*-uint8": "signed types only",
    "PRELU-gentle-uint8": "Vela fails with an internal error",
    "REVERSE_V2-*": "Vela lists it, but refuses every axis",
    "RSQRT-*-uint8": "signed types only",
    "UNIDIRECTIONAL_SEQUENCE_LSTM-*-uint8": "signed types only",
}

NOT_ON_A_U85 = {"SOFTMAX-to-int16-*": "Vela leaves it to the CPU"}

# LiteRT's float32 kernel is the reference for these.
NO_INTEGER_REFERENCE = {
    "ABS-*-uint8": "no kernel",
    "EXP-*-uint8": "no kernel",
    "NEG-*-uint8": "no kernel",
    "NEG-rescaled-*": "the kernel ignores quantisation",
    "NEG-zero-points-*": "the kernel ignores quantisation",
    "PRELU-*-int16": "the kernel takes int8 slopes, and Vela int16 ones",
    "RELU_0_TO_1-*-int16": "no kernel",
    "RELU_N1_TO_1-*-int16": "no kernel",
    "SQUARED_DIFFERENCE-*-int16": "no kernel",
    "SQUARED_DIFFERENCE-*-uint8": "no kernel",
    "UNIDIRECTIONAL_SEQUENCE_LSTM-*-int16": "no kernel",
}

# What Vela asks for instead of LiteRT's arithmetic, and how many steps from the reference that is.
WRONG = None  # no bound: Vela computes something else
INEXACT = {
    "ELU-*": (lowerings.own_table, 1),
    "EXP-overflow-*int8": (lowerings.own_table, WRONG),
    "FULLY_CONNECTED-*": (lowerings.connected_rounding, 1),
    "LEAKY_RELU-steep-int16": (lowerings.float32_slopes, 1),
    "LEAKY_RELU-steep-*": (lowerings.own_table, 1),
    "MUL-*-int16": (lowerings.float32_product, 1),
    "NEG-rescaled-*": (lowerings.unscaled_negation, WRONG),
    "PRELU-*-int16": (lowerings.twice_rounded_slopes, 1),
    "RELU_0_TO_1-rows-*": (lowerings.float32_clamp(0, 1), 1),
    "RELU_N1_TO_1-rows-*": (lowerings.float32_clamp(-1, 1), 1),
    "SQUARED_DIFFERENCE-*-int16": (lowerings.rounded_operands, 6),
    "SQUARED_DIFFERENCE-*-uint8": (lowerings.rounded_operands, 1),
    "SUM-area-*": (lowerings.sum_over_first_axis, WRONG),
    "SUM-*": (lowerings.sum_over_first_axis, 1),
    "TRANSPOSE-*-uint8": (lowerings.transposition_as_int8, WRONG),
    "UNIDIRECTIONAL_SEQUENCE_LSTM-*-int8": (lowerings.built_in_gates, 1),
    "UNIDIRECTIONAL_SEQUENCE_LSTM-*-int16": (lowerings.built_in_gates, 15),
}


@dataclass(frozen=True)
class Case:
    layer: Layer
    kind: str

    def __str__(self):
        return f"{self.layer.operator}-{self.layer.variant}-{self.kind}"

    def entry(self, table):
        """The first that matches, or None."""
        return next((table[key] for key in table if fnmatchcase(str(self), key)), None)

    def reference(self, model, samples):
        """A session for each sample, since an LSTM keeps its state."""
        run = _float_reference if self.entry(NO_INTEGER_REFERENCE) else litert.reference
        return [run(model, [sample])[0] for sample in samples]

    @cached_property
    def model(self):
        return self.layer.build(
            self.kind, _float_reference if self.entry(NOT_ON_THE_NPU) else self.reference
        )


CASES = [Case(layer, kind) for layer in LAYERS for kind in layer.types]


def _float_reference(model, samples):
    """As `litert.reference`, but with LiteRT's float32 kernel between exact conversions."""
    tree = litert.unpack(model)
    graph = tree.subgraphs[0]
    originals = litert.unpack(model).subgraphs[0].tensors

    def real(index, values):
        steps = originals[index].quantization
        return ((values.astype(float) - steps.zeroPoint[0]) * steps.scale[0]).astype(np.float32)

    def quantised(index, values):
        steps, kind = originals[index].quantization, litert.element_type(originals[index])
        if steps:
            values = np.round(values.astype(float) / steps.scale[0]) + steps.zeroPoint[0]
        return values.clip(np.iinfo(kind).min, np.iinfo(kind).max).astype(kind)

    for index, tensor in enumerate(graph.tensors):
        if tensor.quantization:
            if tensor.buffer:
                buffer = tree.buffers[tensor.buffer]
                buffer.data = real(index, buffer.data.view(litert.element_type(tensor))).view("u1")
            tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
    real_samples = [list(map(real, graph.inputs, sample)) for sample in samples]
    results = litert.reference(litert.pack(tree), real_samples)
    return [list(map(quantised, graph.outputs, outputs)) for outputs in results]
