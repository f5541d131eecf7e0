"""Runs arm64 programs under QEMU, on a CPU for each of our instruction sets."""

from hosts import prepared
from hosts.launch import launch

# QEMU stops at an instruction that its CPU lacks, so each of these also proves that no better
# kernels' code is reached.
CPUS = {"neon": "cortex-a53", "neon-dotprod": "neoverse-n1", "neon-i8mm": "max,sve=off,pauth=off"}

# QEMU is slow, and a busy machine slower.
_SETTINGS = {"GGML_NPU_TIMEOUT_MS": "600000"}


def built(preset, name):
    path = prepared.ROOT / "build" / preset / name
    assert path.is_file(), f"{path} is missing; `scripts/test --slow arm64` builds it"
    return path


def emulator(isa):
    return ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", CPUS[isa]]


def emulate(isa, command, plugin=None, settings=None):
    return launch([*emulator(isa), *command], plugin, _SETTINGS | (settings or {}))
