"""Completion: what npuctl offers, and what a tab does in each real shell."""

import json
import os
import pty
import random
import select
import shlex
import subprocess

import pytest

from hosts.launch import launch
from packaged import on_path, output_of

# A line editor asks for bracketed pastes when it is ready. This fish has to be told to.
READY = b"\x1b[?2004h"
FISH = r"""fish --no-config -C 'function ready --on-event fish_prompt; printf "\e[?2004h"; end'"""
# Each starts with no file of the user's, and then loads the archive's completion.
SHELLS = {
    "bash": ("bash --norc", 'source "$SHARE/bash-completion/completions/npuctl"'),
    "zsh": ("zsh -f", "fpath+=($SHARE/zsh/site-functions); autoload compinit; compinit -u -D"),
    "fish": (FISH, "source $SHARE/fish/vendor_completions.d/npuctl.fish"),
}
# What is typed before the tab, and the words that the line then has.
LINES = {
    "self": "selftest",
    "selftest --j": "selftest|--json",
    "selftest ETH": "selftest|ETHOSU0@sim",
    "selftest HTP0:": "selftest|HTP0:0@sim",
    "selftest TT0@s": "selftest|TT0@sim",
    "infer --device=ETH": "infer|--device=ETHOSU0@sim",
    "infer --top 5 a": "infer|--top|5|a modèl.tflite",
    "infer --labels=lab": "infer|--labels=labels.txt",
    "infer --top lab": "infer|--top|lab",
    "run --devices HOST0,TT": "run|--devices|HOST0,TT0@sim",
    "run -- some-ho": "run|--|some-host",
    "run -- some-host --model lab": "run|--|some-host|--model|labels.txt",
}


def offers(prefix, *words):
    lines = output_of(prefix / "bin" / "npuctl", "__complete", *words).splitlines()
    return [line.split("\t")[0] for line in lines]


@pytest.fixture(scope="module")
def commands(prefix):
    return json.loads(output_of(prefix / "bin" / "npuctl", "__describe"))["commands"]


def test_it_offers_the_commands_and_options_that_the_help_lists(prefix):
    def listed(heading, *command):
        text = output_of(prefix / "bin" / "npuctl", *command, "--help").partition(heading)[2]
        return {line.split()[0].split(",")[-1] for line in text.splitlines() if line[2:3].strip()}

    assert set(offers(prefix, "")) == listed("Subcommands:\n")
    for command in offers(prefix, ""):
        assert set(offers(prefix, command, "--")) == listed("Options:\n", command), command


def test_any_words_get_only_offers_that_continue_the_last(prefix, commands):
    chance = random.Random(1)
    for _ in range(150):
        command = chance.choice(commands)
        pieces = [each["name"] for each in command["parameters"]] + [*"-=,@é\t", "", "--", "H"]
        words = ["".join(chance.choices(pieces, k=chance.randint(1, 2))) for _ in range(5)]
        words = [command["name"], *words][: chance.randint(1, 6)]
        run = launch([prefix / "bin" / "npuctl", "__complete", *words], None).checked()
        if run.stdout not in (":files\n", ":programs\n"):
            assert all(line.startswith(words[-1]) for line in run.stdout.splitlines()), words


def type_into(shell, keys, folder, settings):
    """Runs the shell on a terminal until it ends."""
    terminal, its_end = pty.openpty()
    command = ["setsid", "--ctty", "--wait", *shlex.split(shell)]
    environment = settings | {"HOME": str(folder), "TERM": "xterm", "LANG": "C.UTF-8"}
    streams = {"stdin": its_end, "stdout": its_end, "stderr": its_end}
    with subprocess.Popen(command, cwd=folder, env=environment, **streams) as process:
        os.close(its_end)
        screen = b""
        try:
            while select.select([terminal], [], [], 60)[0]:
                screen += os.read(terminal, 4096)
                if keys and READY in screen:
                    os.write(terminal, keys.pop(0).encode())
                    screen = b""
        except OSError:
            pass  # The shell has closed the terminal.
        finally:
            process.kill()
            os.close(terminal)
    assert keys == [], screen


@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes_commands_options_devices_files_and_programs(prefix, tmp_path, shell):
    for name in ("a modèl.tflite", "labels.txt", ".bin/some-host", ".bin/note"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('#!/bin/sh\nshift; IFS="|"; echo "$*" >>.lines\n')
        (tmp_path / name).chmod(0o755 if name.startswith(".bin") else 0o644)
    path = f"{tmp_path / '.bin'}:{on_path(prefix)['PATH']}"

    start, load = SHELLS[shell]
    # Control-A goes to the line's start, so that `note` gets the completed words.
    keys = [f"{load}\r", *(f"npuctl {line}\t\x01note \r" for line in LINES), "exit\r"]
    type_into(start, keys, tmp_path, {"PATH": path, "SHARE": str(prefix / "share")})
    assert (tmp_path / ".lines").read_text().splitlines() == list(LINES.values())
