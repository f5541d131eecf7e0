"""Runs compiled models through `npuctl` and through the delegate, and asserts where they ran."""

import json
import os
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from ai_edge_litert.interpreter import load_delegate

from ethosu import litert
from hosts import prepared
from hosts.launch import launch
from hosts.stats import read_stats

NPUCTL = prepared.RELEASE_BUILD / "bin" / "npuctl"
DELEGATE = prepared.RELEASE_BUILD / "lib" / "libnpu-delegate.so"
SIMULATOR = "ETHOSU0@sim"


def chip_settings(chip, settings=None):
    return {"GGML_NPU_ETHOSU_CHIP": chip} | (settings or {})


def npuctl(*arguments, settings=None):
    """Returns the run, whether or not it failed."""
    return launch([NPUCTL, *arguments], None, settings)


def inspect(model):
    """The JSON of `npuctl inspect`, which it prints for a refused stream too."""
    run = npuctl("inspect", model, "--json")
    return json.loads(run.stdout or run.checked().stdout)


def infer(model, samples, chip="u65-256", settings=None, device=SIMULATOR):
    """For each sample, the list of outputs. Raises `HostError` with what npuctl said."""
    graph = litert.unpack(model).subgraphs[0]
    tensors = [graph.tensors[index] for index in graph.outputs]
    results = []
    for sample in samples:
        with tempfile.TemporaryDirectory() as folder:
            inputs = [Path(folder, f"input{index}") for index in range(len(sample))]
            outputs = [Path(folder, f"output{index}") for index in range(len(tensors))]
            for path, array in zip(inputs, sample, strict=True):
                array.tofile(path)
            files = [f"--input={path}" for path in inputs]
            files += [f"--output={path}" for path in outputs]
            run = npuctl(
                "infer", model, "--device", device, *files, settings=chip_settings(chip, settings)
            )
            _assert_jobs(run.checked().devices, device, npu_operators(model))
            results.append(
                [
                    np.fromfile(path, litert.element_type(tensor)).reshape(tensor.shape)
                    for path, tensor in zip(outputs, tensors, strict=True)
                ]
            )
    return results


def delegated(model, samples, chip="u65-256", settings=None, device=SIMULATOR):
    """As `infer`, in one session of LiteRT, which runs the operators that Vela left alone."""
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder, "stats.json")
        environment = chip_settings(chip, settings) | {"GGML_NPU_STATS": str(stats)}
        with mock.patch.dict(os.environ, environment):
            session = litert.interpreter(model, [load_delegate(DELEGATE, {"device": device})])
            results = [litert.invoke(session, sample) for sample in samples]
            del session  # The delegate writes its stats as it is destroyed.
        _assert_jobs(read_stats(stats), device, npu_operators(model) * len(samples))
    return results


def npu_operators(model):
    """How many of a compiled model's operators are Vela's."""
    tree = litert.unpack(model)
    codes = [tree.operatorCodes[operator.opcodeIndex] for operator in tree.subgraphs[0].operators]
    return sum(code.customCode == b"ethos-u" for code in codes)


def assert_same(results, expected):
    """In every byte of every output of every sample."""
    assert expected
    for outputs, wanted in zip(results, expected, strict=True):
        for output, array in zip(outputs, wanted, strict=True):
            np.testing.assert_array_equal(output, array, strict=True)


def _assert_jobs(devices, device, jobs):
    assert jobs > 0, "Vela left the whole model to the CPU"
    counts = [(stats.name, stats.submissions) for stats in devices]
    assert counts == [(device.partition("@")[0], jobs)], counts
