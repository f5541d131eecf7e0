"""Compiles models with Vela, and keeps the results in the project's cache."""

import hashlib
import os
import sys
import tempfile
import traceback
from pathlib import Path

from ethosu.vela import vela

MEMORY_MODES = ("Sram_Only", "Shared_Sram", "Dedicated_Sram")
STRATEGIES = ("Performance", "Size")

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ggml-npu")
_SYSTEMS = {
    "u55": "Ethos_U55_High_End_Embedded",
    "u65": "Ethos_U65_High_End",
    "u85": "Ethos_U85_SYS_DRAM_Mid",
}


class VelaError(Exception):
    """Vela did not compile a model. The text is what it printed."""


def compiled(model, chip="u65-256", memory_mode=None, strategy=None, options=()):
    """The path of the compiled `model`, which is bytes or a path. None means Vela's default."""
    content = model.read_bytes() if isinstance(model, Path) else bytes(model)
    arguments = ["--accelerator-config", f"ethos-{chip}", *map(str, options)]
    if memory_mode:
        arguments += ["--config", "Arm/vela.ini", "--system-config", _SYSTEMS[chip[:3]]]
        arguments += ["--memory-mode", memory_mode]
    if strategy:
        arguments += ["--optimise", strategy]

    key = hashlib.sha256(repr(arguments).encode() + content).hexdigest()[:32]
    entry = _CACHE / f"vela-{vela.__version__}" / f"{key}.tflite"
    if not entry.is_file():
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as folder:
            Path(folder, "model.tflite").write_bytes(content)
            run_vela(["model.tflite", "--output-dir", ".", *arguments], Path(folder))
            Path(folder, "model_vela.tflite").replace(entry)
    return entry


def run_vela(arguments, folder):
    """In a forked child, which spares Python's start-up and keeps Vela's crashes to itself."""
    log = folder / "vela.log"
    child = os.fork()
    if child == 0:
        status = 1
        try:
            os.chdir(folder)
            sys.stdout = sys.stderr = log.open("w", buffering=1)
            os.dup2(sys.stdout.fileno(), 1)
            os.dup2(sys.stdout.fileno(), 2)
            status = vela.main(arguments)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    if os.waitpid(child, 0)[1] != 0:
        raise VelaError(log.read_text(errors="replace"))
