"""The GGML_NPU_* settings, right and wrong, as a user of llama.cpp meets them."""

from pathlib import Path

import pytest

from bad_settings import HOST_ISAS, missing_from, with_each_bad_setting
from expectations import assert_ran_whole
from hosts.stats import did_work
from question import ANSWER, ask

# As /proc/cpuinfo names them.
FEATURES = {
    "portable": set(),
    "neon": {"asimd"},
    "neon-dotprod": {"asimddp"},
    "neon-i8mm": {"asimddp", "i8mm"},
    "avx2": {"avx2", "fma", "f16c"},
    "avx512": {"avx512f", "avx512bw", "avx512vl", "avx512dq", "avx512_vnni"},
    "avx512-bf16": {"avx512f", "avx512bw", "avx512vl", "avx512dq", "avx512_vnni", "avx512_bf16"},
}


def assert_carried_on_without_us(run, words):
    (message,) = run.plugin_messages
    assert missing_from(message, words) == [], message
    assert not did_work(run.devices)
    assert ANSWER in run.stdout


@with_each_bad_setting
def test_a_bad_setting_gets_one_message_and_the_host_carries_on(plugin, settings, words):
    assert_carried_on_without_us(ask(plugin, settings=settings), words)


def test_a_stats_file_that_cannot_be_written_is_named(plugin, tmp_path):
    path = str(tmp_path / "no such folder" / "stats.json")
    run = ask(plugin, settings={"GGML_NPU_STATS": path})
    (message,) = run.plugin_messages
    assert missing_from(message, ["GGML_NPU_STATS", path]) == [], message
    assert ANSWER in run.stdout


@pytest.mark.parametrize(("devices", "chosen"), [("host0", "HOST0"), (" Host0 , hOST1 ", "HOST1")])
def test_letter_case_and_spaces_in_the_device_list_do_not_matter(plugin, devices, chosen):
    run = ask(plugin, "--device", chosen, settings={"GGML_NPU_DEVICES": devices})
    assert_ran_whole(run, chosen)
    assert run.plugin_messages == []
    assert ANSWER in run.stdout


@pytest.mark.parametrize("isa", HOST_ISAS)
def test_an_instruction_set_runs_the_model_or_is_turned_down_if_the_cpu_lacks_it(plugin, isa):
    run = ask(plugin, settings={"GGML_NPU_HOST_ISA": isa.upper()})
    if FEATURES[isa] <= set(Path("/proc/cpuinfo").read_text().split()):
        assert_ran_whole(run)
        assert ANSWER in run.stdout
    else:
        assert_carried_on_without_us(run, ["GGML_NPU_HOST_ISA", isa, "portable"])
