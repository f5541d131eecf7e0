"""Makes the packages, and installs them as a user would."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from hosts.launch import launch

AWKWARD = "outils à côté"
SIMULATORS = ["ET0@sim", "HTP0:0@sim", "TT0@sim", "ETHOSU0@sim"]
LIBRARIES = ["ggml-npu", "ggml-npu-fastrpc-sim", "npu-accel", "npu-delegate", "npu-probe"]
BINARIES = ["bin/npuctl", *(f"lib/lib{name}.so" for name in LIBRARIES)]

_BUILD_SECONDS = 60 * 60


@dataclass(frozen=True)
class Packages:
    deb: Path
    archive: Path
    wheel: Path


def output_of(*command, settings=None):
    return launch(command, None, settings, _BUILD_SECONDS).checked().stdout


def make_packages(checkout, output, *options, settings=None):
    script = checkout / "scripts" / "package"
    listed = output_of(script, "--output", output, *options, settings=settings).splitlines()
    assert sorted(listed) == sorted(str(path) for path in output.iterdir())
    by_suffix = {Path(path).suffix: Path(path) for path in listed}
    return Packages(by_suffix[".deb"], by_suffix[".gz"], by_suffix[".whl"])


def unpack_and_move(archive, folder):
    output_of("tar", "--extract", "--file", archive, "--directory", folder)
    return (folder / archive.name.removesuffix(".tar.gz")).rename(folder / AWKWARD)


def pip(environment, *arguments, settings=None):
    command = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python", *arguments]
    return launch(command, None, settings, _BUILD_SECONDS)


def new_environment(folder, *requirements, settings=None):
    environment = folder / AWKWARD
    output_of(sys.executable, "-m", "venv", "--without-pip", environment)
    if requirements:
        pip(environment, "install", "--no-compile", *requirements, settings=settings).checked()
    return environment


def on_path(prefix):
    return {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
