"""`npuctl profile` on the traces of real hosts, and on bad input."""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from expectations import assert_ran_whole
from hosts import prepared
from hosts.launch import launch
from profiles import NPUCTL, made_up_device, profile, profiled_devices, write_trace
from question import ask
from recording import GREEDY, assert_transcribes
from tenstorrent import BLACKHOLE, FEW_CORES

LAYERS = [str(layer) for layer in range(30)]
# SmolLM2's seven matrices a layer, and its head.
WEIGHTS = 30 * (2 * 576 + 2 * 192 + 3 * 1536) * 576 + 49152 * 576
TIMED_CARD = BLACKHOLE | FEW_CORES | {"GGML_NPU_TT_TIMING": "1"}
ONE_PRODUCT = r"^type_a=f16,type_b=f32,m=16,n=8,k=256,bs=\[1,1\],nr=\[1,1\],per=\[0,1,2,3\]"


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "la trace d'été.json"


@pytest.fixture
def small_trace(trace):
    return write_trace(trace, made_up_device(1, "HTP0:0", graphs=2))


def one_token(plugin, device, trace, settings=None):
    options = ("--device", device, "--fit", "off", "--no-warmup", "--flash-attn", "on")
    settings = (settings or {}) | {"GGML_NPU_TRACE": str(trace)}
    return ask(plugin, *options, "--no-conversation", prompt="One", tokens=1, settings=settings)


def traced_cases(plugin, trace, settings, *options):
    """Returns the device's stats, and its profile."""
    name = settings["GGML_NPU_DEVICES"].partition("@")[0]
    command = [prepared.native_program("test-backend-ops"), *options, "-b", name]
    run = launch(command, plugin, settings | {"GGML_NPU_TRACE": str(trace)}).checked()
    return *run.devices, *profiled_devices(trace)


def ops_in(device):
    counts = Counter()
    for row in device["ops"]:
        for op in row["op"].split("+"):
            counts[op] += row["calls"]
    return counts


def departed(device, how):
    counts = Counter()
    for row in device["left_the_device"]:
        counts[row["op"]] += row["count"] if row["how"] == how else 0
    return +counts


def test_smollm_on_the_cpu_has_every_op_layer_and_weight_against_measured_limits(plugin, trace):
    stats = assert_ran_whole(one_token(plugin, "HOST0", trace), "HOST0")
    (device,) = profiled_devices(trace)
    assert ops_in(device) == stats.ops
    assert [row["layer"] for row in device["layers"]] == [None, *LAYERS]
    assert len({row["multiply_adds"] for row in device["layers"][1:-1]}) == 1
    for key in ("calls", "bytes", "multiply_adds"):
        assert sum(row[key] for row in device["layers"]) == device["total"][key]
    # Each graph reads each weight once, and a token or two beside them.
    products = sum(row["bytes"] for row in device["ops"] if row["type"] == "q8_0")
    assert 1 < products / (stats.submissions * WEIGHTS * 34 / 32) < 1.05
    assert "measured on this CPU" in device["limits"]["from"]
    assert all(row["share_of_limit"] > 0 for row in device["ops"])
    assert device["left_the_device"] == []


def test_whispers_layers_are_told_without_names(plugin, trace):
    program, settings = prepared.native_program("whisper-cli"), {"GGML_NPU_TRACE": str(trace)}
    assert_transcribes(program, plugin, "whisper-tiny-f16", options=GREEDY, settings=settings)
    (device,) = profiled_devices(trace)
    # The encoder, the decoder's keys and values of the sound, and the decoder.
    expected = [f"stack {stack}: {layer}" for stack in (1, 2, 3) for layer in range(4)]
    assert [row["layer"] for row in device["layers"]] == [None, *expected]


def test_smollm_on_an_ethos_u_has_a_reason_for_each_op_that_left_and_no_shares(plugin, trace):
    settings = {"GGML_NPU_DEVICES": "ETHOSU0@sim", "GGML_NPU_CACHE": "off"}
    (stats,) = one_token(plugin, "ETHOSU0", trace, settings).devices
    (device,) = profiled_devices(trace)
    assert ops_in(device) == stats.ops
    assert departed(device, "declined") == stats.refused_ops != {}
    assert departed(device, "fallback") == stats.fallback_ops != {}
    for row in device["left_the_device"]:
        assert "an Ethos-U" in row["reason"]
        assert "f32[" in row["operands"]
    assert [row["layer"] for row in device["layers"]] == [None, *LAYERS]
    text = profile(trace).checked().stdout
    assert "It ran on a simulator" in text
    assert "%" not in text


def test_a_timing_model_gives_the_times_that_the_stats_have(plugin, trace):
    stats, device = traced_cases(plugin, trace, TIMED_CARD, "-o", "MUL_MAT", "-p", ONE_PRODUCT)
    assert (device["timing"], ops_in(device)) == ("model", stats.ops)
    modelled = json.loads(trace.read_text())["traceEvents"]
    nanoseconds = sum(event.get("args", {}).get("device_ns", 0) for event in modelled)
    assert device["total"]["seconds"] == pytest.approx(nanoseconds / 1e9)
    assert nanoseconds == stats.device_nanoseconds > 0
    assert 0 < device["total"]["share_of_limit"] < 1


@pytest.mark.parametrize("per_op", ["0", "1"])
def test_a_chip_gives_time_by_op_or_says_how_to_get_it(plugin, trace, per_op):
    settings = {"GGML_NPU_DEVICES": "ET0@sim", "GGML_NPU_ET_SHIRES": "1", "GGML_NPU_FUSE": "0"}
    options = ("-o", "RMS_NORM_MUL_ADD", "-p", r"ne=\[64,5,4,3\],eps=1\.0+,broadcast=0")
    stats, device = traced_cases(plugin, trace, settings | {"GGML_NPU_PER_OP": per_op}, *options)
    notes = " ".join(device["notes"])
    assert stats.ops["RMS_NORM"] > 0
    assert (ops_in(device) == stats.ops) == (per_op == "1")
    assert ("GGML_NPU_PER_OP=1" in notes) == (per_op == "0")
    assert "GGML_NPU_ET_TIMING=1" in notes
    assert device["total"]["share_of_limit"] is None


@pytest.mark.parametrize("name", ["HOST0", "ET0@sim", "HTP0:0@sim", "TT0@sim"])
def test_every_declined_case_of_ggmls_has_a_specific_reason(plugin, trace, name):
    stats, device = traced_cases(plugin, trace, {"GGML_NPU_DEVICES": name}, "support")
    assert departed(device, "declined") == stats.refused_ops != {}
    reasons = {row["reason"] for row in device["left_the_device"]}
    assert [each for each in reasons if "this op with these" in each or each.endswith(" ")] == []
    is_chip = name != "HOST0"
    assert ("only the HOST devices have kernels for the type iq2_xs" in reasons) == is_chip
    assert ("only the HOST devices have a kernel for this op" in reasons) == is_chip


def test_a_trace_of_the_first_release_opens():
    path = Path(__file__).with_name("first_release_trace.json")
    first, second = profiled_devices(path)
    assert (first["name"], second["name"], second["limits"]) == ("HOST0", "HOST1", None)
    assert (second["total"]["calls"], second["total"]["share_of_limit"]) == (14, None)
    assert "Trace again" in profile(path).checked().stdout


def test_given_limits_replace_the_traces(small_trace):
    (device,) = profiled_devices(small_trace, "--limits", "htp0:0=20,1.5e3")
    assert device["total"]["share_of_limit"] == pytest.approx(0.25)
    assert device["limits"]["from"] == "given by --limits"


@pytest.mark.parametrize("limits", ["20,1", "HTP0:0=20", "HTP0:0=0,1", "HTP0:0=nan,1", "TT0=1,1"])
def test_bad_limits_are_a_mistake_on_the_command_line(small_trace, limits):
    run = profile(small_trace, "--limits", limits)
    assert (run.status, run.stdout) == (2, "")
    assert "--limits" in run.stderr


def test_an_option_is_not_taken_for_the_name_of_the_page(small_trace):
    run = profile(small_trace, "--html", "--json")
    assert (run.status, run.stdout) == (2, "")
    assert "--html needs a value" in run.stderr


def test_a_cut_trace_is_read_as_far_as_it_goes(small_trace):
    os.truncate(small_trace, small_trace.read_bytes().index(b'"graph"'))
    run = profile(small_trace, "--json").checked()
    assert f"warning: '{small_trace}' is cut short after 103 events" in run.stderr
    document = json.loads(run.stdout)
    assert (document["complete"], document["devices"][0]["total"]["calls"]) == (False, 99)


def test_names_cannot_steer_the_terminal(trace):
    write_trace(trace, made_up_device(1, "\x1b[2J", graphs=1, tensor="a\nb\u202e", op="\x9b1m"))
    text = profile(trace).checked().stdout
    assert text.isascii()
    assert text.replace("\n", "").isprintable()
    assert "because of a\\x0ab" in text


@pytest.mark.parametrize(
    ("name", "words"),
    [("missing", "No such file"), (".", "Is a directory"), (NPUCTL, "is not a trace")],
    ids=["missing", "folder", "program"],
)
def test_what_is_no_trace_gets_an_error_and_leaves_the_page_alone(tmp_path, name, words):
    page = tmp_path / "page.html"
    page.write_text("earlier")
    run = profile(tmp_path / name, "--html", page)
    assert (run.status, run.stdout, page.read_text()) == (1, "", "earlier")
    assert words in run.stderr


def test_a_page_that_cannot_be_written_gets_an_error_that_says_why(small_trace):
    before = small_trace.read_bytes()
    for page, words in {
        small_trace: "this command reads it",
        small_trace.parent: "it is a folder",
        small_trace.parent / "no" / "page.html": "No such file",
        "/dev/full": "No space left",
    }.items():
        run = profile(small_trace, "--html", page)
        assert run.status == 1
        assert words in run.stderr
    assert small_trace.read_bytes() == before


def test_a_write_that_fails_midway_leaves_the_earlier_page_and_nothing_else(small_trace):
    page = small_trace.with_name("page.html")
    page.write_text("earlier")
    run = launch(["prlimit", "--fsize=4096", NPUCTL, "profile", small_trace, "--html", page], None)
    assert run.status == 1
    assert f"cannot write '{page}': File too large" in run.stderr
    assert page.read_text() == "earlier"
    assert set(page.parent.iterdir()) == {page, small_trace}


def test_a_page_that_is_replaced_keeps_its_link_and_its_permissions(small_trace):
    page, link = small_trace.with_name("page.html"), small_trace.with_name("link.html")
    page.touch(0o600)
    link.symlink_to(page)
    profile(small_trace, "--html", link).checked()
    assert (link.is_symlink(), page.stat().st_mode & 0o777) == (True, 0o600)
    assert "HTP0:0" in page.read_text()


def test_a_trace_may_be_a_pipe_and_a_full_stdout_is_an_error(small_trace):
    with Path("/dev/full").open("w") as full:
        command, text = [NPUCTL, "profile", "/dev/stdin"], small_trace.read_text()
        run = subprocess.run(command, input=text, stdout=full, stderr=subprocess.PIPE, text=True)
    assert run.returncode == 1
    assert "cannot write the profile: No space left" in run.stderr
