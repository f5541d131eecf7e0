"""The command line's options. A mistake in them is reported before anything is built."""

import os
import shlex
import shutil
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from speed.llama import TYPES
from speed.machine import usable_cores

_DESCRIPTION = """
Times the plugin against native builds of llama.cpp, at the shapes of Llama-3.2-1B, and of
whisper.cpp, on whisper-base's encoder. In Q4_0, depth decodes after eight times --prefill-tokens,
batch takes eight tokens at a time, and experts is the prefill of a mixture of experts. The case
start times a whole process up to its first token, and transcribe one that hears a clip, against
faster-whisper too.
The cases tensor and pipeline time two devices, with half
of the threads each, against one with all of them, in Q4_0; the pipeline's prompt is four times
--prefill-tokens. The case replay times the submission of SmolLM2's decode graph. It builds and
converts what is missing. The plugin's settings in the environment, such as GGML_NPU_HOST_ISA,
apply to our runs.
"""


def parse_options(
    arguments: Sequence[str], cases: Collection[str], default_cases: Collection[str]
) -> Namespace:
    parser = ArgumentParser(prog="bench/run", description=_DESCRIPTION)
    for option, choices, chosen in (("--cases", cases, default_cases), ("--types", TYPES, TYPES)):
        parser.add_argument(
            option,
            type=_list_of(choices),
            default=list(chosen),
            metavar="LIST",
            help=f"some of {','.join(choices)} (default: {','.join(chosen)})",
        )
    for option, default, meaning in (
        ("--rounds", 5, "interleaved rounds, of which the best counts"),
        ("--threads", usable_cores(), "threads, the same for every contender"),
        ("--prefill-tokens", 512, "the prompt's length"),
        ("--decode-tokens", 64, "tokens to generate"),
    ):
        parser.add_argument(
            option, type=_count, default=default, metavar="N", help=f"{meaning} (default {default})"
        )
    parser.add_argument(
        "--peer",
        dest="peers",
        type=_command,
        action="append",
        default=[],
        metavar="PATH",
        help="another llama-bench to compare with; may be repeated. "
        "Quote arguments of its own with it: --peer 'ik/bin/llama-bench -rtr 1'",
    )
    parser.add_argument(
        "--build",
        type=Path,
        metavar="FOLDER",
        help="use this build's plugin and npu-peak as they are (default: build the release)",
    )
    parser.add_argument(
        "--json", type=_writable_file, metavar="FILE", help="also write every figure to this file"
    )
    return parser.parse_args(arguments)


def _list_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name.strip().lower() for name in text.split(",")]
        for name in names:
            if name not in choices:
                raise ArgumentTypeError(f"'{name}' is not one of {', '.join(choices)}")
        return list(dict.fromkeys(names))

    return parse


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number from 1 up, not '{text}'")
    return int(text)


def _command(text: str) -> list[str]:
    try:
        # A path may have spaces of its own.
        words = [text] if shutil.which(text) else shlex.split(text)
    except ValueError as error:
        raise ArgumentTypeError(f"cannot split '{text}' into words: {error}") from error
    # In quotes, the shell leaves a tilde alone.
    program = shutil.which(Path(words[0]).expanduser()) if words else None
    if not program:
        raise ArgumentTypeError(f"'{text}' does not start with a program that can be run")
    return [str(Path(program).absolute()), *words[1:]]


def _writable_file(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise ArgumentTypeError(f"'{text}' is not a file in a folder that exists")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ArgumentTypeError(f"cannot write to '{text}'")
    return path
