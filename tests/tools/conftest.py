"""Stand-ins for the programs that the tools run."""

import sys
import textwrap

import pytest

# A fake sees its arguments as `arguments`, and calls `write_stats` to pass for the plugin.
PRELUDE = """
import json, os, sys
arguments = sys.argv[1:]
with_plugin = "GGML_BACKEND_PATH" in os.environ

def write_stats(names="HOST0", **changes):
    device = dict(runs_on="cpu", submissions=2, bytes_in=0, bytes_out=0, bytes_sent=0, faults=0)
    device |= dict(programs_replayed=4, replay_nanoseconds=100_000)
    device |= dict(ops={"ADD": 1, "MUL_MAT": 1200}, fallback_ops={}, refused_ops={}) | changes
    devices = [device | dict(name=name) for name in names.split(",")]
    with open(os.environ["GGML_NPU_STATS"], "w") as file:
        json.dump({"version": 1, "devices": devices}, file)
"""


@pytest.fixture
def fake_program(tmp_path):
    def make(name, source):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!{sys.executable} -IS\n{PRELUDE}\n{textwrap.dedent(source)}")
        path.chmod(0o755)
        return path

    return make
