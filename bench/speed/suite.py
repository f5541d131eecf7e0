"""The cases that `--cases` can name, and who competes in each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hosts import prepared
from models.random_llama import LLAMA_3_2_1B, LLAMA_3_2_1B_EXPERTS
from speed import llama, replay, splits, whisper
from speed.case import Case, Contender


@dataclass(frozen=True)
class Setup:
    plugin: Path
    settings: Mapping[str, str]
    peers: Sequence[Contender]
    types: Sequence[str]
    threads: int
    prefill_tokens: int
    decode_tokens: int

    def ours_and_native(self, program_name: str) -> list[Contender]:
        """One binary for both, so that the plugin is the only difference."""
        program = prepared.native_program(program_name)
        return [
            Contender("ggml-npu", program, plugin=self.plugin, settings=self.settings),
            Contender("native", program),
        ]

    def our_llama_bench(self) -> Contender:
        return self.ours_and_native("llama-bench")[0]

    def llama_contenders(self) -> list[Contender]:
        return [*self.ours_and_native("llama-bench"), *self.peers]


def _llama_model(type_name: str) -> Path:
    return prepared.model(f"llama-1b-shapes-{type_name}")


def _prefill(setup: Setup) -> list[Case]:
    job = setup.prefill_tokens, setup.threads, setup.llama_contenders()
    return [llama.prefill_case(_llama_model(t), t, LLAMA_3_2_1B, *job) for t in setup.types]


def _decode(setup: Setup) -> list[Case]:
    job = setup.decode_tokens, setup.threads, setup.llama_contenders()
    return [llama.decode_case(_llama_model(t), t, *job) for t in setup.types]


def _depth(setup: Setup) -> list[Case]:
    job = 8 * setup.prefill_tokens, setup.decode_tokens, setup.threads, setup.llama_contenders()
    return [llama.depth_case(_llama_model("q4_0"), *job)]


def _batch(setup: Setup) -> list[Case]:
    job = 8, max(1, setup.decode_tokens // 2), setup.threads, setup.llama_contenders()
    return [llama.batch_case(_llama_model("q4_0"), *job)]


def _experts(setup: Setup) -> list[Case]:
    job = LLAMA_3_2_1B_EXPERTS, setup.prefill_tokens, setup.threads, setup.llama_contenders()
    case = llama.prefill_case(_llama_model("experts-q4_0"), "q4_0", *job)
    return [replace(case, name=f"{case.name}, experts")]


def _start(setup: Setup) -> list[Case]:
    job = setup.prefill_tokens, setup.threads, setup.ours_and_native("llama-bench")
    return [llama.first_token_case(_llama_model(t), t, *job) for t in setup.types]


def _transcribe(setup: Setup) -> list[Case]:
    models = prepared.model("whisper-base-q8_0"), prepared.model("faster-whisper-base-int8")
    recording = prepared.source("whisper") / "samples" / "jfk.wav"
    contenders = setup.ours_and_native("whisper-cli")
    return [whisper.transcription_case(*models, recording, setup.threads, contenders)]


def _whisper(setup: Setup) -> list[Case]:
    contenders = setup.ours_and_native("whisper-bench")
    return [whisper.encoder_case(prepared.model("whisper-base-f16"), setup.threads, contenders)]


def _tensor(setup: Setup) -> list[Case]:
    job = setup.prefill_tokens, setup.decode_tokens, setup.threads, setup.our_llama_bench()
    return splits.tensor_cases(*job)


def _pipeline(setup: Setup) -> list[Case]:
    # A pipeline is idle in part while it fills and drains, so it needs a longer prompt.
    return [splits.pipeline_case(4 * setup.prefill_tokens, setup.threads, setup.our_llama_bench())]


def _replay(setup: Setup) -> list[Case]:
    job = setup.decode_tokens, setup.threads, setup.our_llama_bench()
    return [replay.replay_case(prepared.model("smollm2-135m-q8_0"), *job)]


SUITE: dict[str, Callable[[Setup], list[Case]]] = {
    "prefill": _prefill,
    "decode": _decode,
    "depth": _depth,
    "batch": _batch,
    "experts": _experts,
    "start": _start,
    "whisper": _whisper,
    "transcribe": _transcribe,
    "tensor": _tensor,
    "pipeline": _pipeline,
    "replay": _replay,
}
DEFAULT_CASES = ("prefill", "decode", "whisper")
