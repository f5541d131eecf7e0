"""Running a host, and reading what ran where."""

import json
from pathlib import Path

import pytest

from hosts.launch import HostError, launch
from hosts.stats import read_stats, why_not_whole

PLUGIN = Path("plugin.so")


def test_only_the_callers_plugin_and_settings_reach_the_host(fake_program, monkeypatch):
    for name in ("GGML_BACKEND_PATH", "GGML_NPU_DEVICES", "LLAMA_ARG_THREADS", "UNRELATED"):
        monkeypatch.setenv(name, "inherited")
    program = fake_program("host", "print(json.dumps(dict(os.environ)))")

    without = json.loads(launch([program], None).stdout)
    assert [name for name, value in without.items() if value == "inherited"] == ["UNRELATED"]
    given = json.loads(launch([program], PLUGIN, {"GGML_NPU_DEVICES": "HOST1"}).stdout)
    assert (given["GGML_BACKEND_PATH"], given["GGML_NPU_DEVICES"]) == ("plugin.so", "HOST1")


def test_a_failure_shows_the_status_and_the_end_of_the_output(fake_program):
    run = launch([fake_program("host", "sys.exit('out of luck')")], None)
    with pytest.raises(HostError, match="status 1:\nout of luck"):
        run.checked()


def test_a_host_that_hangs_is_ended(fake_program):
    program = fake_program("host", "import signal; signal.pause()")
    with pytest.raises(HostError, match="did not end"):
        launch([program], None, patience_seconds=0.1)


def test_peak_memory_is_that_of_each_run_alone(fake_program):
    program = fake_program("host", "held = b'x' * (int(arguments[0]) << 20)")
    large, small = (launch([program, size], None).peak_memory_bytes >> 20 for size in (400, 0))
    assert small < 400 <= large < 500


def test_the_plugins_messages_are_picked_out_of_the_log(fake_program):
    program = fake_program("host", r"sys.stderr.write('ggml-npu: one\nlog\n...ggml-npu: two\n')")
    assert launch([program], None).plugin_messages == ["one", "two"]


@pytest.mark.parametrize(
    ("source", "reasons"),
    [
        ("write_stats()", []),
        ("", ["the plugin did no work"]),
        ("write_stats(submissions=0, ops={})", ["the plugin did no work"]),
        ("write_stats(fallback_ops={'ROPE': 3})", ["HOST0 fell back to the CPU for ROPE 3"]),
        ("write_stats(refused_ops={'PAD': 1, 'SUM': 2})", ["HOST0 refused SUM 2, PAD 1"]),
    ],
)
def test_a_model_is_whole_only_if_the_plugin_did_all_of_its_work(fake_program, source, reasons):
    assert why_not_whole(launch([fake_program("host", source)], PLUGIN).devices) == reasons


def test_stats_of_another_version_are_not_guessed_at(tmp_path):
    (tmp_path / "stats.json").write_text('{"version": 2, "devices": []}')
    with pytest.raises(ValueError, match="version 2"):
        read_stats(tmp_path / "stats.json")
