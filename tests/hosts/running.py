"""Starts `npuctl run` as a user would, and small programs for it to run."""

import os
import pty
import select
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from background import PATIENCE_SECONDS
from hosts import prepared
from hosts.launch import host_environment
from question import QUESTION, TOKENS

NPUCTL = prepared.RELEASE_BUILD / "bin" / "npuctl"

# A script's background job ignores SIGINT, and so would all that the tests start from one.
INTERRUPTIBLE_RUN = ("env", "--default-signal=INT", NPUCTL, "run")

AWKWARD_WORDS = [
    *("two words", "", "it's", '"quoted"', "$HOME", "$(echo no)", "`echo no`", "*", "~", "a\\b"),
    *("one\nline more\n", "café", "; exit 9", "--", "--help", "--target", "[a,b]", "++", " "),
]

PRINT_ARGUMENTS = ("sh", "-c", 'printf "%s\\0" "$@"', "sh")

# It says when it is ready, and then how many signals it got.
COUNT_SIGNALS = (
    *("sh", "-c"),
    """count=0; trap 'count=$((count + 1))' INT TERM; echo ready
    while [ $count = 0 ]; do sleep 0.05; done; sleep 0.2; echo "signals: $count"; exit 7""",
)


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n", encoding="utf-8")
    path.chmod(0o755)
    return path


def llama_command(program=None):
    """With no word of plugins or devices."""
    return [
        program or prepared.native_program("llama-completion"),
        *("--model", prepared.model("smollm2-135m-q8_0"), "--prompt", QUESTION),
        *("--single-turn", "--n-predict", TOKENS, "--temp", 0, "--ctx-size", 512),
    ]


def environment_with(settings):
    environment = host_environment(None, Path(), None)
    del environment["GGML_NPU_STATS"]
    return environment | {name: str(value) for name, value in (settings or {}).items()}


def npuctl_run(*arguments, settings=None, npuctl=NPUCTL, stdin="", cwd=None):
    return subprocess.run(
        [npuctl, "run", *map(str, arguments)],
        env=environment_with(settings),
        input=stdin,
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=PATIENCE_SECONDS,
        check=False,
    )


@contextmanager
def started(*arguments, settings=None):
    """In a group of its own, as a shell's job is."""
    with subprocess.Popen(
        [*INTERRUPTIBLE_RUN, *map(str, arguments)],
        env=environment_with(settings),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def press_control_c(*arguments, settings=None):
    """On a terminal, once the program has said "ready". Returns the status, and the screen."""
    screen, terminal = pty.openpty()
    command = ["setsid", "--ctty", *INTERRUPTIBLE_RUN, *map(str, arguments)]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(command, env=environment_with(settings), **streams) as process:
        os.close(terminal)
        text, has_pressed = b"", False
        try:
            with suppress(OSError):  # which is how a terminal ends
                while select.select([screen], [], [], PATIENCE_SECONDS)[0]:
                    text += os.read(screen, 4096)
                    if b"ready" in text and not has_pressed:
                        has_pressed = os.write(screen, b"\x03")
            return process.wait(PATIENCE_SECONDS), text.decode()
        finally:
            process.kill()
            os.close(screen)
