"""The ways in which llama.cpp spreads a model over several of our devices."""

from dataclasses import dataclass

import pytest


@dataclass(frozen=True)
class Split:
    devices: int
    mode: str
    family: str = "HOST"
    transport: str = ""
    unit: str = ""  # What follows a device's number.

    def __str__(self):
        return f"{self.mode}-{self.devices}"

    @property
    def names(self):
        return [f"{self.family}{number}{self.unit}" for number in range(self.devices)]

    @property
    def settings(self):
        suffix = f"@{self.transport}" if self.transport else ""
        return {"GGML_NPU_DEVICES": ",".join(name + suffix for name in self.names)}

    @property
    def options(self):
        return (
            *("--device", ",".join(self.names), "--split-mode", self.mode),
            # The tensor split needs it.
            *("--flash-attn", "on"),
            # The log then says whether the pipeline is on, and only for the context that runs.
            *("--verbosity", 4, "--fit", "off"),
        )


def in_each_split(*counts):
    splits = [Split(count, mode) for count in counts for mode in ("layer", "tensor")]
    return pytest.mark.parametrize("split", splits, ids=str)
