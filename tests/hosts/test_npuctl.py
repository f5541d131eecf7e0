"""`npuctl devices`."""

import json

import pytest

from bad_settings import missing_from, with_each_bad_setting
from hosts import prepared
from hosts.launch import launch


def npuctl(*arguments, settings=None):
    return launch([prepared.RELEASE_BUILD / "bin" / "npuctl", *arguments], None, settings)


def listed_devices(settings=None):
    listing = json.loads(npuctl("devices", "--json", settings=settings).checked().stdout)
    assert listing["version"] == 1
    return listing["devices"]


def test_with_no_npu_and_no_setting_the_one_device_is_host0():
    (device,) = listed_devices()
    assert (device["name"], device["runs_on"]) == ("HOST0", "cpu")
    assert device["description"].strip()
    assert device["memory_bytes"] > 2**28


def test_the_text_says_what_the_json_does():
    (device,) = listed_devices()
    (line,) = (line for line in npuctl("devices").checked().stdout.splitlines() if "HOST0" in line)
    assert missing_from(line, [device["runs_on"], device["description"]]) == []


def test_it_lists_the_chosen_devices_whatever_their_case_and_spacing():
    devices = listed_devices({"GGML_NPU_DEVICES": " host0 ,Host1 "})
    assert [device["name"] for device in devices] == ["HOST0", "HOST1"]


@with_each_bad_setting
@pytest.mark.parametrize("options", [(), ("--json",)], ids=["text", "json"])
def test_a_bad_setting_gets_a_message_and_status_1(options, settings, words):
    run = npuctl("devices", *options, settings=settings)
    assert (run.status, run.stdout) == (1, "")
    assert missing_from(run.stderr, words) == [], run.stderr


@pytest.mark.parametrize("arguments", [(), ("devises",), ("devices", "--xml")], ids=str)
def test_a_mistake_on_the_command_line_fails_with_a_message(arguments):
    run = npuctl(*arguments)
    assert run.status > 0
    assert run.stderr.strip()


def test_the_docs_hold_the_table_of_settings_that_npuctl_prints():
    table = npuctl("settings").checked().stdout
    assert "GGML_NPU_DEVICES" in table
    assert table in (prepared.ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
