"""Paths of the plugin, the hosts and the models. scripts/prepare makes what the cache lacks."""

import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASE_BUILD = ROOT / "build" / "release"

_NO_CONDA_CLIENT = 3  # An exit status of scripts/prepare.


class NoCondaClientError(Exception):
    """conda-forge's build is wanted on a machine that cannot install it."""


def plugin_in(build: Path) -> Path:
    return build / "lib" / "libggml-npu.so"


def benchmark_build() -> Path:
    """The release build, with the plugin and npu-peak up to date."""
    return _prepare("bench")


def native_program(name: str) -> Path:
    """A program of the pinned source, built for this CPU."""
    return _prepare("native", _host_of(name), name) / "bin" / name


def arm64_program(name: str) -> Path:
    """The same, built for any arm64 CPU."""
    return _prepare("cross", _host_of(name), name) / "bin" / name


def conda_program(name: str) -> Path:
    try:
        return _prepare("conda", _host_of(name)) / "bin" / name
    except subprocess.CalledProcessError as error:
        if error.returncode == _NO_CONDA_CLIENT:
            raise NoCondaClientError(
                f"conda-forge's {name} needs micromamba, mamba or conda"
            ) from error
        raise


def source(host: str) -> Path:
    return _prepare("source", host)


def llama_binding() -> Path:
    """A wheel of llama-cpp-python."""
    return _prepare("binding")


def model(name: str) -> Path:
    return _prepare("model", name)


def _host_of(program: str) -> str:
    return "whisper" if program.startswith("whisper-") else "llama"


@cache
def _prepare(*arguments: str) -> Path:
    path = subprocess.check_output([ROOT / "scripts" / "prepare", *arguments], text=True)
    return Path(path.removesuffix("\n"))
