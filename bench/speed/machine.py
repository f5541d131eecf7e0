"""What Linux says of the processor."""

import os
import platform
import re
from pathlib import Path


def processor_name() -> str:
    match = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return match[1] if match else platform.machine()


def usable_cores() -> int:
    """The physical cores that we may run on. A core's second thread adds no arithmetic."""
    return len(_cpus_by_core())


def spread_cpus(count: int) -> tuple[int, ...]:
    """Up to that many CPUs, of which two share a core only when the cores have run out."""
    ranked = sorted((rank, cpu) for core in _cpus_by_core() for rank, cpu in enumerate(core))
    return tuple(cpu for _, cpu in ranked[:count])


def _cpus_by_core() -> list[list[int]]:
    cores: dict[str, list[int]] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), []).append(cpu)
    return list(cores.values())
