"""Has each binding load the plugin before a model. Neither reads GGML_BACKEND_PATH by itself."""

import ctypes
import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ggml_npu._plugin import load_into

_EVERY_LAYER = -1


def adapt_llama(package: ModuleType) -> None:
    def load(parameters: object, *_: object) -> object:
        load_into(package.llama_cpp._lib, "llama-cpp-python")
        return parameters

    # Every model starts from this call. ctypes runs `errcheck` after it, whoever has imported it.
    package.llama_model_default_params.errcheck = load
    # Its own default of 0 would leave the devices idle. A number that the caller gives still holds.
    package.Llama.__init__.__kwdefaults__["n_gpu_layers"] = _EVERY_LAYER


def adapt_whisper(extension: ModuleType) -> None:
    library = ctypes.CDLL(extension.__file__)

    def with_plugin(function: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> object:
            load_into(library, "pywhispercpp")
            return function(*arguments, **keywords)

        return call

    for name in dir(extension):
        if name.startswith("whisper_init"):
            setattr(extension, name, with_plugin(getattr(extension, name)))
