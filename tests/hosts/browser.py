"""Headless Chromium on a local file, driven through its debugging pipes. It reaches no network."""

import json
import os
import select
import subprocess
import tempfile
from pathlib import Path

_PATIENCE_SECONDS = 300
_OPTIONS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # which does not start as root
    "--no-first-run",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


class Browser:
    """`events` are all that the page has caused since it was opened."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, "log")
        # Chromium reads descriptor 3, and writes to 4.
        script = 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2'
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", script, "sh", *_OPTIONS, f"--user-data-dir={self._folder.name}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self._unread, self._calls, self._session, self.events = b"", 0, {}, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.stdin.close()  # at which it ends
        try:
            self._process.wait(60)
        finally:
            self._process.kill()
            self._process.stdout.close()
            self._folder.cleanup()

    def call(self, method, **parameters):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": parameters} | self._session
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in reply, (method, reply)
        return reply["result"]

    def open(self, path, width=1200, height=900):
        if not self._session:
            target = self.call("Target.createTarget", url="about:blank")
            attached = self.call("Target.attachToTarget", **target, flatten=True)
            self._session = {"sessionId": attached["sessionId"]}
            for domain in ("Page", "Runtime", "Log", "Network"):
                self.call(f"{domain}.enable")
            self.call("Page.setLifecycleEventsEnabled", enabled=True)
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        # The blank page's own load may still be on its way.
        loaded = ("load", self.call("Page.navigate", url=path.as_uri())["loaderId"])
        while loaded not in [
            (event["name"], event["loaderId"]) for event in self.events_of("Page.lifecycleEvent")
        ]:
            self._receive()

    def evaluate(self, expression):
        """After the page has drawn what it had to."""
        frame = "new Promise(requestAnimationFrame)"
        later = f"{frame}.then(() => {frame}).then(() => ({expression}))"
        reply = self.call(
            "Runtime.evaluate", expression=later, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def mouse(self, kind, x, y, **parameters):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **parameters)

    def prefer(self, scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])
        # The page learns of it some frames later.
        query = f"matchMedia('(prefers-color-scheme: {scheme})').matches"
        assert any(self.evaluate(query) for _ in range(1000))

    def events_of(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def complaints(self):
        return self.events_of(
            "Runtime.exceptionThrown",
            "Runtime.consoleAPICalled",
            "Log.entryAdded",
            "Page.javascriptDialogOpening",
        )

    def _receive(self):
        pipe = self._process.stdout.fileno()
        while b"\0" not in self._unread:
            is_ready = select.select([pipe], [], [], _PATIENCE_SECONDS)[0]
            more = os.read(pipe, 1 << 20) if is_ready else b""
            assert more, f"Chromium ended or hung:\n{self._log.read_text(errors='replace')}"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message
