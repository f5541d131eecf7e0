"""Assertions on a host's run, above all on where its work was done.

A host that can't use the plugin carries on with its own CPU back end and succeeds, so its output
and exit status alone prove nothing.
"""

import re

from hosts.stats import did_work, why_not_whole, working_devices


def assert_ran_on(run, device="HOST0"):
    """That device alone did work, and none of it fell back. Returns the device's stats."""
    name, _, transport = device.partition("@")
    working = [device for device in run.devices if did_work([device])]
    assert [device.name for device in working] == [name], run.plugin_messages or run.stderr[-2000:]
    assert working[0].runs_on == (transport or "cpu")
    assert working[0].fallback_ops == {}
    return working[0]


def assert_ran_whole(run, device="HOST0"):
    """The same, and no op was refused."""
    stats = assert_ran_on(run, device)
    assert why_not_whole(run.devices) == []
    return stats


def assert_ran_split(run, split):
    """The model ran whole and with no fault, and every device took its part in the split."""
    assert working_devices(run.devices) == split.names, run.plugin_messages or run.stderr[-2000:]
    assert why_not_whole(run.devices) == []
    for device in run.devices:
        assert (device.runs_on, device.faults) == (split.transport or "cpu", 0)
        assert "MUL_MAT" in device.ops, device.name
        assert ("ALL_REDUCE" in device.ops) == (split.mode == "tensor"), device.name
    if split.mode == "layer":
        assert "pipeline parallelism enabled" in run.stderr
        assert all(device.bytes_sent > 0 for device in run.devices[:-1])


def assert_only_the_embedding_is_left(run):
    """The host's CPU looks it up, and one back end does all the rest. Needs --verbosity 4."""
    # One figure, or two if a prompt's graph differs from a token's.
    (figures,) = set(re.findall(r"graph.*: nodes = .*, splits = ([\d /]+),", run.stderr))
    assert max(int(figure) for figure in figures.split("/")) <= 2


def assert_attention(device, flash):
    assert ("FLASH_ATTN_EXT" in device.ops) == flash
    assert ("SOFT_MAX" in device.ops) != flash


def assert_no_failure(run):
    """For llama.cpp's own test programs. Returns their output without its colours."""
    output = re.sub(r"\x1b\[[\d;]*m", "", run.stdout)
    failures = [line for line in output.splitlines() if "FAIL" in line]
    assert not failures, "\n".join(failures[:40])
    run.checked()
    return output
