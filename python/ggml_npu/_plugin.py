"""Loads the plugin into the ggml that a library uses."""

import ctypes
import os
import threading
from pathlib import Path

_PREFIX = Path(__file__).resolve().parent
PLUGIN = _PREFIX / "lib" / "libggml-npu.so"
NPUCTL = _PREFIX / "bin" / "npuctl"

# ggml's registry has no lock of its own.
_loading = threading.Lock()


class PluginError(RuntimeError):
    """The plugin did not load, and the model would have run without it."""


def load_into(library: ctypes.CDLL, host: str) -> None:
    """A library's handle also finds the functions of its own ggml, whatever that file's name."""
    by_text = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
    try:
        find = by_text(("ggml_backend_reg_by_name", library))
        load = by_text(("ggml_backend_load", library))
    except AttributeError as error:
        raise PluginError(
            f"{host} does not export ggml's functions; install a newer one, "
            "or build it with BUILD_SHARED_LIBS=ON"
        ) from error
    with _loading:
        if not find(b"NPU") and not load(os.fsencode(PLUGIN)):
            raise PluginError(
                f"ggml-npu did not load in {host}; the reason is on stderr, "
                "and `npuctl doctor` looks for more"
            )
