"""Runs a host's program in a known environment, and collects its output, stats and memory use."""

import os
import select
import shlex
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hosts.stats import DeviceStats, read_stats

Command = Sequence[str | int | Path]

# These would load a plugin, or change a host's options, behind the caller's back.
_UNWANTED_VARIABLES = (
    "ET_DEVICES",
    "GGML_BACKEND_PATH",
    "GGML_ET_",
    "GGML_HEXAGON_",
    "GGML_NPU_",
    "LLAMA_ARG_",
    "LLAMA_GRAPH_REUSE_DISABLE",
    "LLAMA_LOG_",
    "TEST_ARG_",
)

# Only a program that has hung takes this long.
_PATIENCE_SECONDS = 20 * 60


class HostError(Exception):
    """A host's program did not do what was asked."""


@dataclass(frozen=True)
class Run:
    command: str
    status: int
    stdout: str
    stderr: str
    devices: list[DeviceStats]
    peak_memory_bytes: int
    seconds: float = 0

    @property
    def plugin_messages(self) -> list[str]:
        # A host may have left its own line unfinished.
        parts = (line.partition("ggml-npu: ") for line in self.stderr.splitlines())
        return [message for _, prefix, message in parts if prefix]

    def checked(self) -> "Run":
        if self.status != 0:
            ending = "\n".join(self.stdout.splitlines()[-20:] + self.stderr.splitlines()[-20:])
            raise HostError(f"{self.command[:400]} ended with status {self.status}:\n{ending}")
        return self


def host_environment(
    plugin: Path | None, stats: Path, settings: Mapping[str, str] | None
) -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_UNWANTED_VARIABLES)
    }
    # Set even with no plugin, to expose a host that finds one by itself.
    environment["GGML_NPU_STATS"] = str(stats)
    # The default tuning, and all the cores as one device, on any machine.
    environment |= {"GGML_NPU_TUNING": "off", "GGML_NPU_HOST_NODES": "0-8191"}
    if plugin:
        environment["GGML_BACKEND_PATH"] = str(plugin)
    return environment | dict(settings or {})


def launch(
    command: Command,
    plugin: Path | None,
    settings: Mapping[str, str] | None = None,
    patience_seconds: float = _PATIENCE_SECONDS,
) -> Run:
    """With no plugin, a host runs on its own back ends. `settings` are environment variables."""
    arguments = [str(argument) for argument in command]
    with tempfile.TemporaryDirectory(prefix="ggml-npu-") as folder:
        stdout, stderr, stats = (Path(folder, name) for name in ("stdout", "stderr", "stats.json"))
        environment = host_environment(plugin, stats, settings)
        start = time.perf_counter()
        with stdout.open("wb") as out, stderr.open("wb") as err:
            process = subprocess.Popen(
                arguments, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
        try:
            if not _ends_within(process.pid, patience_seconds):
                raise HostError(f"{shlex.join(arguments)} did not end in {patience_seconds} s")
            # Unlike Popen.wait, this gives the memory use of this one child.
            _, wait_status, usage = os.wait4(process.pid, 0)
        except BaseException:
            process.kill()
            process.wait()
            raise
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(wait_status)

        return Run(
            command=shlex.join(arguments),
            status=process.returncode,
            stdout=stdout.read_text(encoding="utf-8", errors="replace"),
            stderr=stderr.read_text(encoding="utf-8", errors="replace"),
            devices=read_stats(stats),
            peak_memory_bytes=usage.ru_maxrss * 1024,
            seconds=seconds,
        )


def _ends_within(process_id: int, seconds: float) -> bool:
    """Leaves the process for the caller to reap."""
    descriptor = os.pidfd_open(process_id)
    try:
        ended, _, _ = select.select([descriptor], [], [], seconds)
    finally:
        os.close(descriptor)
    return bool(ended)
