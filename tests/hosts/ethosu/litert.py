"""Runs models in LiteRT. A model is bytes or a path; a sample is a list with an array an input."""

from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def unpack(model):
    content = model.read_bytes() if isinstance(model, Path) else bytes(model)
    return schema.ModelT.InitFromPackedBuf(content, 0)


def pack(tree):
    builder = flatbuffers.Builder()
    builder.Finish(tree.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def interpreter(model, delegates=()):
    """On the reference kernels: the optimised ones round differently."""
    result = Interpreter(
        model_content=model.read_bytes() if isinstance(model, Path) else bytes(model),
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_delegates=list(delegates),
    )
    result.allocate_tensors()
    return result


def invoke(session, sample):
    for details, array in zip(session.get_input_details(), sample, strict=True):
        session.set_tensor(details["index"], array.reshape(details["shape"]))
    session.invoke()
    return [session.get_tensor(details["index"]) for details in session.get_output_details()]


def reference(model, samples):
    """For each sample, the list of outputs of a model that Vela has not compiled."""
    session = interpreter(_repaired(model))
    return [invoke(session, sample) for sample in samples]


def random_samples(model, count, seed=0):
    """Each integer input covers its type's whole range."""
    generator = np.random.default_rng(seed)
    graph = unpack(model).subgraphs[0]

    def draw(tensor):
        kind = element_type(tensor)
        if kind.kind == "f":
            return generator.standard_normal(tensor.shape).astype(kind)
        limits = np.iinfo(kind)
        return generator.integers(limits.min, limits.max, tensor.shape, kind, endpoint=True)

    return [[draw(graph.tensors[index]) for index in graph.inputs] for _ in range(count)]


def element_type(tensor):
    name = next(name for name, code in vars(schema.TensorType).items() if code == tensor.type)
    return np.dtype(name.lower())


def _repaired(model):
    """Old converters gave a bias the quantised axis of its weights, which LiteRT now refuses."""
    tree = unpack(model)
    wrong = [
        tensor.quantization
        for tensor in tree.subgraphs[0].tensors
        if tensor.quantization and tensor.quantization.quantizedDimension and len(tensor.shape) == 1
    ]
    for quantization in wrong:
        quantization.quantizedDimension = 0
    return pack(tree) if wrong else model
