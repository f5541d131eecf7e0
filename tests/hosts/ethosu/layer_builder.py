"""Builds a .tflite file of one operator from a description that holds for every element type."""

from dataclasses import dataclass, field

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ethosu import litert

_SHARED_OPTIONS = {
    "AVERAGE_POOL_2D": "Pool2D",
    "MAX_POOL_2D": "Pool2D",
    "MEAN": "Reducer",
    "REDUCE_MAX": "Reducer",
    "REDUCE_MIN": "Reducer",
    "SUM": "Reducer",
}
WEIGHT_SCALE = 0.0041
TYPES = ("int8", "int16", "uint8")


@dataclass(frozen=True)
class Map:
    """A feature map. Its scale and zero point are int8's; other types cover about the same range.

    An output needs no shape: LiteRT works it out.
    """

    shape: tuple = ()
    scale: float = 0.047
    zero: int = -7
    type: str = ""  # if it is not the layer's
    constant: bool = False
    positive: bool = False  # the operator is defined only above the zero point
    int16_scale: float = 0  # where LiteRT demands one
    int16_zero: int = 0
    variable: bool = False

    def quantisation(self, kind):
        kind = self.type or kind
        if kind == "int16":
            return self.int16_scale or self.scale / 256, self.int16_zero
        return self.scale, self.zero + (128 if kind == "uint8" else 0)

    def draw(self, kind, generator, spread=1):
        """Random elements from the middle 1 / `spread` of the range."""
        limits = np.iinfo(self.type or kind)
        zero = self.quantisation(kind)[1]
        low = zero + 1 if self.positive else zero + (limits.min - zero) // spread
        high = zero + (limits.max - zero) // spread
        return generator.integers(low, high, self.shape, limits.dtype, endpoint=True)


@dataclass(frozen=True)
class Weights:
    shape: tuple
    axis: int | None = None  # that has a scale for each channel; uint8 never has one


@dataclass(frozen=True)
class Bias:
    """For the feature map and the weights that come last before it."""

    length: int


@dataclass(frozen=True)
class Layer:
    """An input is a `Map`, `Weights`, a `Bias`, constant int32 values, or None if absent."""

    operator: str
    variant: str
    inputs: list
    outputs: list
    options: dict = field(default_factory=dict)
    intermediates: tuple = ()
    types: tuple = TYPES

    def samples(self, kind):
        """One over the whole range, and one near zero, where most functions bend."""
        generator = np.random.default_rng(1)
        maps = [x for x in self.inputs if isinstance(x, Map) and not (x.constant or x.variable)]
        return [[x.draw(kind, generator, spread) for x in maps] for spread in (1, 8)]

    def build(self, kind, reference=litert.reference):
        """The model's bytes. `reference` runs it once, to find the shapes of its outputs."""
        tree = _Builder(kind).model(self)
        graph = tree.subgraphs[0]
        [outputs] = reference(litert.pack(tree), self.samples(kind)[:1])
        for index, output in zip(graph.outputs, outputs, strict=True):
            graph.tensors[index].shape = list(output.shape)
        return litert.pack(tree)


def _filled(table, **fields):
    for name, value in fields.items():
        assert hasattr(table, name), f"{type(table).__name__} has no field {name}"
        setattr(table, name, value)
    return table


class _Builder:
    def __init__(self, kind):
        self.kind = kind
        self.generator = np.random.default_rng(0)
        self.graph = _filled(schema.SubGraphT(), tensors=[], inputs=[], name="main")
        self.buffers = [schema.BufferT()]
        self.map_scale = self.weight_scales = None

    def model(self, layer):
        operator = _filled(schema.OperatorT(), inputs=[self.input(x) for x in layer.inputs])
        operator.outputs = self.graph.outputs = [self.map(x) for x in layer.outputs]
        operator.intermediates = [self.map(x) for x in layer.intermediates]
        stem = _SHARED_OPTIONS.get(layer.operator, layer.operator.replace("_", ""))
        for name, code in vars(schema.BuiltinOptions).items():
            if name.lower() == f"{stem.lower()}options":
                operator.builtinOptionsType = code
                operator.builtinOptions = _filled(getattr(schema, f"{name}T")(), **layer.options)
        self.graph.operators = [operator]

        number = getattr(schema.BuiltinOperator, layer.operator)
        code = _filled(
            schema.OperatorCodeT(), builtinCode=number, deprecatedBuiltinCode=min(number, 127)
        )
        parts = {"operatorCodes": [code], "subgraphs": [self.graph], "buffers": self.buffers}
        return _filled(schema.ModelT(), version=3, **parts)

    def input(self, item):
        match item:
            case None:
                return -1
            case Map():
                index = self.map(item)
                self.map_scale = item.quantisation(self.kind)[0]
                if not (item.constant or item.variable):
                    self.graph.inputs.append(index)
                return index
            case Weights():
                return self.weights(item)
            case Bias():
                return self.bias(item)
        return self.tensor(np.shape(item), "int32", np.array(item))

    def map(self, item):
        kind = item.type or self.kind
        if kind in ("int32", "int64", "float32"):
            return self.tensor(item.shape, kind)
        scale, zero = item.quantisation(kind)
        values = item.draw(kind, self.generator) if item.constant else None
        index = self.tensor(item.shape, kind, values, [scale], zero)
        self.graph.tensors[index].isVariable = item.variable
        return index

    def weights(self, item):
        values = self.generator.integers(-127, 128, item.shape)
        axis = None if self.kind == "uint8" else item.axis
        factors = [1] if axis is None else self.generator.uniform(0.6, 1.4, item.shape[axis])
        self.weight_scales = WEIGHT_SCALE * np.array(factors)
        if self.kind == "uint8":
            return self.tensor(item.shape, "uint8", values + 128, self.weight_scales, 125)
        return self.tensor(item.shape, "int8", values, self.weight_scales, axis=axis or 0)

    def bias(self, item):
        kind, limit = ("int64", 1 << 20) if self.kind == "int16" else ("int32", 1 << 12)
        values = self.generator.integers(-limit, limit, item.length)
        return self.tensor([item.length], kind, values, self.map_scale * self.weight_scales)

    def tensor(self, shape, kind, values=None, scales=(), zero=0, axis=0):
        index = len(self.graph.tensors)
        tensor = _filled(schema.TensorT(), name=f"tensor{index}", shape=list(shape))
        tensor.type = getattr(schema.TensorType, kind.upper())
        if values is not None:
            tensor.buffer = len(self.buffers)
            content = np.frombuffer(values.astype(kind).tobytes(), np.uint8)
            self.buffers.append(_filled(schema.BufferT(), data=content))
        if len(scales):
            tensor.quantization = _filled(
                schema.QuantizationParametersT(),
                scale=list(scales),
                zeroPoint=[zero] * len(scales),
                quantizedDimension=axis,
            )
        self.graph.tensors.append(tensor)
        return index
