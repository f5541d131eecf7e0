"""The cases that compare two devices, with half of the threads each, with one that has them all."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from pathlib import Path

import gguf

from hosts import prepared
from hosts.launch import HostError
from models.random_llama import LLAMA_3_2_1B_UNTIED
from speed import llama
from speed.case import Case, Contender
from speed.machine import spread_cpus

_TYPE = "q4_0"
_PIPELINE_BATCH = 128


def tensor_cases(
    prefill_tokens: int, decode_tokens: int, threads: int, ours: Contender
) -> list[Case]:
    contenders = _two_and_one(ours, threads, ("-sm", "tensor"))
    model = _model()
    cases = (
        llama.prefill_case(model, _TYPE, LLAMA_3_2_1B_UNTIED, prefill_tokens, threads, contenders),
        llama.decode_case(model, _TYPE, decode_tokens, threads, contenders, _embedding_bytes()),
    )
    # The tensor split needs flash attention, so the one device gets it too.
    return [_variant("tensor split", case, "-fa", "1") for case in cases]


def pipeline_case(tokens: int, threads: int, ours: Contender) -> Case:
    # llama.cpp drains the pipeline before it reuses a graph.
    ours = replace(ours, settings={**ours.settings, "LLAMA_GRAPH_REUSE_DISABLE": "1"})
    # It counts the head as one more layer.
    half = LLAMA_3_2_1B_UNTIED.layers // 2
    contenders = _two_and_one(ours, threads, ("-sm", "layer", "-ts", f"{half}/{half + 1}"))
    case = llama.prefill_case(_model(), _TYPE, LLAMA_3_2_1B_UNTIED, tokens, threads, contenders)
    return _variant("pipeline", case, "-b", str(tokens), "-ub", str(_PIPELINE_BATCH))


def _model() -> Path:
    return prepared.model(f"llama-1b-shapes-untied-{_TYPE}")


def _embedding_bytes() -> int:
    weights, size = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[_TYPE.upper()]]
    return prod(LLAMA_3_2_1B_UNTIED.tensor_shapes()["token_embd.weight"]) // weights * size


def _two_and_one(ours: Contender, threads: int, split: Sequence[str]) -> list[Contender]:
    # The tensor split passes no thread count on, so its devices take every core that they may.
    cpus = spread_cpus(threads)
    if threads % 2 or len(cpus) < threads:
        raise HostError(f"two devices need an even --threads, and a CPU for each; not {threads}")

    def on(name: str, devices: tuple[str, ...], options: Sequence[str]) -> Contender:
        return replace(
            ours,
            name=name,
            arguments=("-dev", "/".join(devices), *options),
            settings={**ours.settings, "GGML_NPU_DEVICES": ",".join(devices)},
            devices=devices,
            cpus=cpus,
        )

    return [
        on("two devices", ("HOST0", "HOST1"), split),
        on("one device", ("HOST0",), ("-sm", "none")),
    ]


def _variant(name: str, case: Case, *arguments: str) -> Case:
    return replace(case, name=f"{name}, {case.name}", arguments=[*case.arguments, *arguments])
