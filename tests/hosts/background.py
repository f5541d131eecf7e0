"""Runs a host's program beside a test, and watches it through /proc."""

import re
import shlex
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from hosts.launch import HostError, Run, host_environment
from hosts.stats import read_stats

LOOPBACK = "127.0.0.1"

# Only a program that has hung takes this long.
PATIENCE_SECONDS = 5 * 60
_POLL_SECONDS = 0.02
_LISTENING = "0A"  # A socket's state in /proc/net/tcp.


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


@contextmanager
def in_background(command, plugin, settings=None):
    """The program is killed at the end, if it still runs."""
    with tempfile.TemporaryDirectory(prefix="ggml-npu-") as folder:
        program = Background(command, plugin, settings, Path(folder))
        try:
            yield program
        finally:
            program.kill()


class Background:
    def __init__(self, command, plugin, settings, folder):
        arguments = [str(argument) for argument in command]
        self._command = shlex.join(arguments)
        self._log, self._stats = folder / "log", folder / "stats.json"
        environment = host_environment(plugin, self._stats, settings)
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                arguments, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._proc = Path("/proc", str(self._process.pid))

    def log(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    def memory_bytes(self, field="VmRSS"):
        (kibibytes,) = re.findall(rf"{field}:\s+(\d+) kB", (self._proc / "status").read_text())
        return int(kibibytes) * 1024

    def wait_until(self, condition, what, may_finish=False):
        """With `may_finish`, the program may also bring it about and end well between two polls."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (status := self._process.poll()) is None and time.monotonic() < deadline:
            if condition():
                return
            time.sleep(_POLL_SECONDS)
        if may_finish and status == 0 and condition():
            return
        fate = "hung" if status is None else f"ended with status {status}"
        raise HostError(f"{self._command} {fate} before {what}:\n{self.log()[-2000:]}")

    def wait_until_listening(self, port):
        """Another program may have taken the port, so the socket must be this one's own."""
        self.wait_until(lambda: port in self._ports(), f"it listened on port {port}")

    def wait_until_idle(self):
        """Until no thread has been seen running for several polls on end."""
        seen = []

        def is_idle():
            seen.append(self._is_running())
            return seen[-5:] == [False] * 5

        self.wait_until(is_idle, "it fell idle")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def stop(self):
        """Asks the program to end, which lets the plugin write its stats."""
        peak = self.memory_bytes("VmHWM")
        self._process.terminate()
        status = self._process.wait(PATIENCE_SECONDS)
        return Run(self._command, status, "", self.log(), read_stats(self._stats), peak)

    def _ports(self):
        files, rows = set(), []
        # A descriptor may close, or the process end, while we look.
        with suppress(FileNotFoundError, ProcessLookupError):
            files = {str(link.readlink()) for link in (self._proc / "fd").iterdir()}
            rows = [line.split() for line in (self._proc / "net/tcp").read_text().splitlines()[1:]]
        own = (row for row in rows if row[3] == _LISTENING and f"socket:[{row[9]}]" in files)
        return [int(row[1].partition(":")[2], 16) for row in own]

    def _is_running(self):
        try:
            stats = [(task / "stat").read_text() for task in (self._proc / "task").iterdir()]
        except (FileNotFoundError, ProcessLookupError):
            return True  # A thread has just ended.
        return any(stat.rpartition(") ")[2][0] != "S" for stat in stats)
