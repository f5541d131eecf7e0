"""The cases that llama-bench runs."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path

from hosts.launch import Run, launch
from models.llama_gguf import Architecture
from speed.case import Case, Contender, Demand

# Each type of model, with the arithmetic that could multiply its weights.
TYPES = {"q4_0": ("int4",), "q8_0": ("int8",), "q4_k_m": ("int4",), "f16": ("bf16", "f32")}

_FIELDS = {"-p": "n_prompt", "-n": "n_gen", "-t": "n_threads", "-d": "n_depth", "-ub": "n_ubatch"}

# ik_llama.cpp prints messages inside the JSON array, so each result is cut out by its braces.
_RESULT = re.compile(r"^\s*\{$.*?^\s*\}", re.MULTILINE | re.DOTALL)


def prefill_case(
    model: Path,
    type_name: str,
    architecture: Architecture,
    tokens: int,
    threads: int,
    contenders: Sequence[Contender],
) -> Case:
    demand = Demand(prefill_macs(architecture, tokens) / tokens, TYPES[type_name])
    name = f"prefill {tokens} {type_name.upper()}"
    return _case(name, demand, model, {"-p": tokens, "-n": 0, "-t": threads}, contenders)


def decode_case(
    model: Path,
    type_name: str,
    tokens: int,
    threads: int,
    contenders: Sequence[Contender],
    unread_bytes: int = 0,
) -> Case:
    # A token reads every weight in the file once, except an embedding that is not also the head.
    demand = Demand(model.stat().st_size - unread_bytes, ("read",))
    name = f"decode {tokens} {type_name.upper()}"
    return _case(name, demand, model, {"-p": 0, "-n": tokens, "-t": threads}, contenders)


def depth_case(
    model: Path, depth: int, tokens: int, threads: int, contenders: Sequence[Contender]
) -> Case:
    """Decoding after `depth` tokens, which are not timed."""
    job = {"-p": 0, "-n": tokens, "-d": depth, "-t": threads}
    # ik_llama.cpp has no -d. Its -gp does the same, and reports the depth as a prompt.
    forks_job = {"-p": 0, "-n": 0, "-gp": f"{depth},{tokens}", "-t": threads}
    forks = [c for c in contenders if "-gp <" in launch([c.program, "--help"], None).stdout]

    def read_rate(run: Run) -> float:
        if "-gp" in run.command.split():
            return _read_rate({"-p": depth, "-n": tokens, "-t": threads}, run)
        return _read_rate(job, run)

    return replace(
        _case(f"decode after {depth} Q4_0", Demand(0, ()), model, job, contenders),
        read_rate=read_rate,
        other_arguments={fork.name: _arguments(model, forks_job) for fork in forks},
    )


def batch_case(
    model: Path, size: int, batches: int, threads: int, contenders: Sequence[Contender]
) -> Case:
    """Each batch reads every weight once, and gives one token's logits."""
    job = {"-p": size * batches, "-n": 0, "-b": size, "-ub": size, "-t": threads}
    demand = Demand(model.stat().st_size / size, ("read",))
    return _case(f"batches of {size} Q4_0", demand, model, job, contenders)


def first_token_case(
    model: Path, type_name: str, tokens: int, threads: int, contenders: Sequence[Contender]
) -> Case:
    """The whole of a process that loads the model, and stops at the logits after one prompt."""
    job = {"-p": tokens, "-n": 0, "-t": threads}
    case = _case(
        f"first token after {tokens} {type_name.upper()}", Demand(0, ()), model, job, contenders
    )

    def read_rate(run: Run) -> float:
        case.read_rate(run)
        return 1 / run.seconds

    arguments = [*case.arguments, "--no-warmup"]
    return replace(case, unit="starts", arguments=arguments, read_rate=read_rate)


def prefill_macs(architecture: Architecture, tokens: int) -> int:
    """The multiply-accumulates that a prompt needs. Masked attention scores are not among them."""
    # Only the last token gives logits, so it alone goes through the last feed-forward and the head.
    head = "token_embd.weight" if architecture.tied else "output.weight"
    for_one_token = (f"blk.{architecture.layers - 1}.ffn_", head)
    products = sum(
        prod(shape[-2:])
        * (architecture.experts_used if len(shape) == 3 else 1)
        * (1 if name.startswith(for_one_token) else tokens)
        for name, shape in architecture.tensor_shapes().items()
        if len(shape) > 1 and (name.startswith("blk.") or name == head)
    )
    visible_pairs = tokens * (tokens + 1) // 2
    # Each pair costs a product with the key and one with the value.
    return (
        products
        + architecture.layers * visible_pairs * 2 * architecture.heads * architecture.head_size
    )


def _case(
    name: str, demand: Demand, model: Path, job: dict[str, int], contenders: Sequence[Contender]
) -> Case:
    arguments = _arguments(model, job)
    return Case(name, "tokens", demand, arguments, partial(_read_rate, job), tuple(contenders))


def _arguments(model: Path, job: Mapping[str, object]) -> list[str]:
    # Every llama-bench knows these short options. It warms up before its one repetition.
    options = {"-m": model, **job, "-r": 1, "-o": "json"}
    return [str(word) for option in options.items() for word in option]


def _read_rate(job: dict[str, int], run: Run) -> float:
    results = [json.loads(text) for text in _RESULT.findall(run.stdout)]
    if len(results) != 1:
        raise ValueError(
            f"expected one result in JSON from {run.command}, not {len(results)}; "
            "a peer's own arguments must not add a test, a model or a thread count"
        )
    for option, field in _FIELDS.items():
        if option in job and results[0].get(field) != job[option]:
            raise ValueError(f"it ran with {field} = {results[0].get(field)}, not {job[option]}")
    rate = float(results[0].get("avg_ts", 0))
    if not rate > 0:
        raise ValueError(f"it reported {rate} tokens a second")
    return rate
