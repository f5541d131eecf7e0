"""Reads the file that GGML_NPU_STATS names."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

_VERSION = 1


@dataclass(frozen=True)
class DeviceStats:
    name: str
    runs_on: str
    submissions: int
    programs_replayed: int
    replay_nanoseconds: int  # The submitting thread's wall time, in all those replays.
    bytes_sent: int  # Copied straight to another device.
    faults: int
    ops: Mapping[str, int]
    fallback_ops: Mapping[str, int]
    refused_ops: Mapping[str, int]
    bytes_in: int = 0
    bytes_out: int = 0
    bytes_packed: int = 0
    # By the device's own clock, or its simulator's model. Earlier releases did not write it.
    device_nanoseconds: int = 0
    direct_reductions: int = 0  # All-reduces that the devices did among themselves.
    reduction_retries: int = 0


def read_stats(path: Path) -> list[DeviceStats]:
    """No file means no device: a host that fails to load the plugin carries on without it."""
    if not path.exists():
        return []
    document = json.loads(path.read_text(encoding="utf-8"))
    if document["version"] != _VERSION:
        raise ValueError(f"{path} is of version {document['version']}, not {_VERSION}")
    known = {field.name for field in fields(DeviceStats)}
    return [
        DeviceStats(**{name: value for name, value in device.items() if name in known})
        for device in document["devices"]
    ]


def list_ops(counts: Mapping[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return ", ".join(f"{op} {count:,}" for op, count in ranked)


def did_work(devices: Sequence[DeviceStats]) -> bool:
    return any(device.submissions and device.ops for device in devices)


def working_devices(devices: Sequence[DeviceStats]) -> list[str]:
    return [device.name for device in devices if did_work([device])]


def why_not_whole(devices: Sequence[DeviceStats]) -> list[str]:
    """Empty if the model ran whole: the plugin did the work, and no op fell back or was refused."""
    reasons = [] if did_work(devices) else ["the plugin did no work"]
    for device in devices:
        if device.fallback_ops:
            reasons.append(
                f"{device.name} fell back to the CPU for {list_ops(device.fallback_ops)}"
            )
        if device.refused_ops:
            reasons.append(f"{device.name} refused {list_ops(device.refused_ops)}")
    return reasons
