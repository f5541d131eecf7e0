"""Small int8 models of several operators, joined from single layers."""

from ethosu import litert
from ethosu.layer_builder import Bias, Layer, Map, Weights

_IMAGE = Map((1, 24, 24, 32))
_UNIT_STRIDES = {"strideH": 1, "strideW": 1}
_CONVOLUTION = Layer(
    "CONV_2D", "", [_IMAGE, Weights((32, 1, 1, 32), axis=0), Bias(32)], [Map()], _UNIT_STRIDES
)
_ADD = Layer("ADD", "", [_IMAGE, _IMAGE], [Map()])
# Vela leaves a padded average of more than 8 x 8 to the CPU.
_CPU_POOL = Layer(
    "AVERAGE_POOL_2D",
    "",
    [_IMAGE],
    [Map()],
    _UNIT_STRIDES | {"filterHeight": 9, "filterWidth": 9},
)


def two_inputs_and_outputs():
    steps = {"a": (_CONVOLUTION, "x"), "b": (_ADD, "a", "y"), "c": (_CONVOLUTION, "y")}
    return _joined(["x", "y"], steps, ["c", "b"])


def around_a_cpu_operator():
    """Only the NPU reads `a`, before and after the CPU's turn, so Vela lists no tensor for it."""
    steps = {
        "a": (_CONVOLUTION, "x"),
        "b": (_CONVOLUTION, "a"),
        "c": (_CPU_POOL, "b"),
        "d": (_CONVOLUTION, "c"),
        "e": (_ADD, "d", "a"),
        "f": (_ADD, "e", "y"),
    }
    return _joined(["x", "y"], steps, ["f", "c"])


def _joined(inputs, steps, outputs):
    """`steps` gives each result's name a layer, and the names of its feature maps."""
    tree = litert.unpack(_ADD.build("int8"))
    graph = tree.subgraphs[0]
    names = dict(zip(inputs, graph.inputs, strict=True))
    graph.tensors, graph.operators, tree.operatorCodes = graph.tensors[: len(inputs)], [], []

    for name, (layer, *sources) in steps.items():
        piece = litert.unpack(layer.build("int8"))
        own = piece.subgraphs[0]
        places = {index: names[source] for index, source in zip(own.inputs, sources, strict=True)}
        for index, tensor in enumerate(own.tensors):
            if index not in places:
                places[index] = len(graph.tensors)
                tensor.name = f"{name}{index}"
                tensor.buffer += len(tree.buffers) if tensor.buffer else 0
                graph.tensors.append(tensor)
        [operator] = own.operators
        operator.inputs = [places[index] for index in operator.inputs]
        operator.outputs = [places[index] for index in operator.outputs]
        operator.opcodeIndex = len(tree.operatorCodes)
        [names[name]] = operator.outputs
        graph.operators.append(operator)
        tree.operatorCodes += piece.operatorCodes
        tree.buffers += piece.buffers

    graph.outputs = [names[name] for name in outputs]
    return litert.pack(tree)
