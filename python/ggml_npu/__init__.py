"""Importing this turns the ggml-npu plugin on for llama-cpp-python and pywhispercpp.

They may be imported before it or after. The plugin loads with the first model, so until then a
program may set GGML_NPU_* in `os.environ`, and may fork.
"""

from ggml_npu import _bindings
from ggml_npu._imports import after_import
from ggml_npu._plugin import NPUCTL, PLUGIN, PluginError

__all__ = ["NPUCTL", "PLUGIN", "PluginError"]

after_import("llama_cpp", _bindings.adapt_llama)
after_import("_pywhispercpp", _bindings.adapt_whisper)
