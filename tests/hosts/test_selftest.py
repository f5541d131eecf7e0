"""`npuctl selftest` on each target, well and broken."""

import json
from pathlib import Path

import pytest

from hosts import prepared
from hosts.launch import launch

SHARED = ["memory", "op", "product", "reset", "close"]
OWN = {
    "HOST0": ["instructions", "cores"],
    "ET0@sim": ["driver", "firmware", "image"],
    "ETHOSU0@sim": ["driver", "job", "open"],
    "HTP0:0@sim": ["library", "domain", "image", "session", "channel", "kernels"],
    "TT0@sim": ["driver", "telemetry", "L1", "DRAM", "boot", "DMA", "one tile", "multicast"],
}
SMALL = {"GGML_NPU_ET_SHIRES": "2", "GGML_NPU_TT_GRID": "3x2"}


def selftest(*arguments, **settings):
    command = [prepared.RELEASE_BUILD / "bin" / "npuctl", "selftest", *arguments]
    return launch(command, None, SMALL | settings)


def stages_of(device, **settings):
    run = selftest(device, "--json", **settings)
    document = json.loads(run.stdout)
    (tested,) = document["devices"]
    passed = all(stage["result"] == "passed" for stage in tested["stages"])
    assert (document["version"], document["passed"], tested["passed"]) == (1, passed, passed)
    assert run.status == (0 if passed else 1)
    assert (tested["name"], tested["transport"]) == device.partition("@")[::2]
    return tested["stages"]


def assert_stops_at(stages, name, words):
    place = [stage["name"] for stage in stages].index(name)
    expected = ["passed"] * place + ["failed"] + ["skipped"] * (len(stages) - place - 1)
    assert [stage["result"] for stage in stages] == expected, stages
    assert words in stages[place]["detail"]
    assert stages[place]["advice"]


@pytest.mark.parametrize("device", OWN)
def test_a_device_passes_its_own_stages_and_the_shared_ones(device):
    results = [(stage["name"], stage["result"]) for stage in stages_of(device)]
    assert results == [(name, "passed") for name in OWN[device] + SHARED]


@pytest.mark.parametrize(
    ("device", "option", "stage", "words"),
    [
        ("ET63", "", "driver", "card"),
        ("TT63", "", "driver", "card"),
        ("TT0@ttsim", "", "driver", "GGML_NPU_TTSIM"),
        ("HTP9:0@sim", "", "domain", "this board has no NPU 9"),
        ("HTP0:0@sim", "signed-only", "session", "refused an unsigned module"),
        ("HTP0:0@sim", "kill=2", "channel", "crashed"),
        ("HTP0:0@sim", "map-limit=3000000", "memory", "map"),
    ],
)
def test_it_stops_at_the_stage_that_is_broken(device, option, stage, words):
    assert_stops_at(stages_of(device, GGML_NPU_HEXAGON_SIM=option), stage, words)


def test_a_grayskull_is_named_in_the_first_stage():
    assert_stops_at(stages_of("TT0@sim", GGML_NPU_TT_CARD="grayskull"), "driver", "Grayskull")


def test_a_card_that_reports_success_and_computes_nothing_fails(tmp_path):
    fake = Path(tmp_path, "idle")
    fake.symlink_to(prepared.ROOT / "tests" / "unit" / "et" / "card" / "fake_sysemu")
    stages = stages_of("ET0@sysemu", GGML_NPU_ET_SYSEMU=str(fake), GGML_NPU_ET_SHIRES="1")
    assert_stops_at(stages, "op", "values of a sum are wrong; element 0 of row 0 is")


def test_plain_calls_pass_where_dspqueue_is_missing():
    stages = stages_of("HTP0:0@sim", GGML_NPU_HEXAGON_SIM="no-dspqueue")
    assert {stage["result"] for stage in stages} == {"passed"}
    assert [stage["name"] for stage in stages if "plain calls answer" in stage["detail"]] == [
        "channel"
    ]


def test_one_device_that_fails_sets_the_status_and_the_next_is_still_tested():
    run = selftest("ET63", "HOST1")
    lines = [line.strip() for line in run.stdout.splitlines()]
    assert run.status == 1
    assert [line.split()[0] for line in lines[:4]] == ["ET63", "driver", "failed:", "try:"]
    assert "ET63 stopped at the stage 'driver'." in lines
    assert lines[-1] == "HOST1 passed all 7 stages."


def test_with_no_name_it_tests_what_a_host_would_see():
    output = selftest().checked().stdout
    assert output.startswith("No NPU was found")
    assert "HOST0 passed" in output
    assert selftest(GGML_NPU_DEVICES="HOST2").checked().stdout.startswith("HOST2\n")


def test_an_unknown_name_gets_the_valid_ones_before_any_stage():
    run = selftest("HOST0", "TPU7")
    assert (run.status, run.stdout) == (1, "")
    assert "the command line names the unknown device 'TPU7'; the devices are" in run.stderr
