"""`npuctl tune`, and a host on a described topology."""

import json
import os

import pytest

from expectations import assert_ran_split, assert_ran_whole
from hosts import prepared
from hosts.launch import launch
from question import ask
from splits import Split

OTHER = {"processor": "Another", "instruction_set": "avx2", "job_rows": 64}


def tune(*arguments, settings=None):
    return launch([prepared.RELEASE_BUILD / "bin" / "npuctl", "tune", *arguments], None, settings)


def test_it_adds_an_entry_that_a_host_then_runs_with(plugin, tmp_path):
    file = tmp_path / "ggml-npu" / "tuning.json"
    file.parent.mkdir()
    file.write_text(json.dumps({"version": 1, "entries": [OTHER]}))
    settings = {"GGML_NPU_TUNING": "", "XDG_CONFIG_HOME": str(tmp_path)}
    run = tune("--types", "Q8_0", "--rounds", 1, settings=settings).checked()
    other, ours = json.loads(file.read_text())["entries"]
    assert other == OTHER
    assert f"crossover {ours['crossovers']['q8_0']}\n" in run.stdout
    assert f"job_rows {ours['job_rows']}," in run.stdout

    answer = ask(plugin, settings=settings)
    assert_ran_whole(answer)
    assert answer.plugin_messages == []


def test_a_damaged_file_is_left_as_it_is_and_a_host_carries_on(plugin, tmp_path):
    file = tmp_path / "tuning.json"
    file.write_text('{"version": 1, "entr')
    run = tune("--file", file)
    assert (run.status, run.stdout) == (1, "")
    assert f"{file}: it is not JSON" in run.stderr
    assert file.read_text() == '{"version": 1, "entr'

    answer = ask(plugin, settings={"GGML_NPU_TUNING": str(file)})
    assert_ran_whole(answer)
    (message,) = answer.plugin_messages
    assert "default tuning" in message


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("--file", "x", "--types", "q9"), 2, "not 'q9'"),
        (("--file", "off"), 2, "--file"),
        (("--file", "/dev/null/tuning.json"), 1, "cannot write"),
    ],
)
def test_a_mistake_is_named_before_anything_is_timed(arguments, status, words):
    run = tune(*arguments)
    assert (run.status, run.stdout) == (status, "")
    assert words in run.stderr


def test_each_described_node_is_a_device_even_with_more_threads_than_cores(plugin):
    cpus = sorted(os.sched_getaffinity(0))
    split = Split(2, "tensor")
    settings = {"GGML_NPU_HOST_NODES": f"{cpus[0]};{cpus[-1]}"}
    assert_ran_split(ask(plugin, *split.options, "--threads", 6, settings=settings), split)
