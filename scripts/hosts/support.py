"""Asks a device which cases of llama.cpp's test-backend-ops it takes. None of them is run."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from hosts import prepared
from hosts.launch import HostError, launch

# Any device takes these, as they need no work: a view of half of one row, and one of a third of
# an image's channels.
EMPTY = r",r=1,v=1|ne_input=\[20,20,10,3\],.*,IC=3,.*,v=1"


class Answer(NamedTuple):
    op: str
    parameters: str
    is_taken: bool


def ops_of_ggml() -> set[str]:
    """The program also gives names of its own to some cases, which may be several ops."""
    run = launch([prepared.native_program("test-backend-ops"), "--list-ops"], None).checked()
    return set(re.findall(r"^ +(\w+)$", run.stdout, re.MULTILINE))


def answers_of(plugin: Path, device: str) -> list[Answer]:
    name = device.partition("@")[0]
    program = prepared.native_program("test-backend-ops")
    options = ("support", "-b", name, "--output", "csv")
    run = launch([program, *options], plugin, {"GGML_NPU_DEVICES": device})
    rows = [row for row in csv.DictReader(run.stdout.splitlines()) if row["backend_name"] == name]
    if not rows:
        raise HostError(f"{device} did not answer: {'; '.join(run.plugin_messages) or run.stderr}")
    run.checked()
    return [
        Answer(row["op_name"], row["op_params"], row["supported"] == "1")
        for row in rows
        if not re.search(EMPTY, row["op_params"])
    ]
