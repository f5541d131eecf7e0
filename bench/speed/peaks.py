"""The machine's ceilings, as npu-peak measures them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hosts.launch import launch


@dataclass(frozen=True)
class Peak:
    name: str
    per_second: float
    unit: str
    method: str


def measure_peaks(program: Path, threads: int) -> list[Peak]:
    report = json.loads(launch([program, threads], plugin=None).checked().stdout)
    return [Peak(name, **figures) for name, figures in report["peaks"].items()]


def best_of_each(peaks: Iterable[Peak]) -> list[Peak]:
    best: dict[str, Peak] = {}
    for peak in peaks:
        best[peak.name] = max(best.get(peak.name, peak), peak, key=lambda one: one.per_second)
    return list(best.values())
