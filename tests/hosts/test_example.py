"""The example target: that it is small, keeps to its folder, and works as a chip must."""

import json
import re
import subprocess
from pathlib import Path

from expectations import assert_ran_whole
from hosts.launch import launch
from hosts.prepared import RELEASE_BUILD, ROOT
from op_cases import passed_cases
from question import ANSWER, ask

FOLDER = ROOT / "src" / "targets" / "example"
DEVICE = "EXAMPLE0@sim"
PLUGIN = RELEASE_BUILD / "lib" / "libggml-npu-preview.so"
NPUCTL = RELEASE_BUILD / "bin" / "npuctl-preview"


def test_it_is_under_300_lines():
    files = [path for path in FOLDER.rglob("*") if path.is_file()]
    assert FOLDER / "CMakeLists.txt" in files
    assert sum(len(path.read_text().splitlines()) for path in files) < 300


def test_one_line_of_the_build_names_it_outside_its_folder_the_manual_and_this_file():
    names = r"(targets/|npu-|::|NPU_HAS_|NPU_ISA=)example|example::|\bEXAMPLE[0-9{]|\"example\""
    others = [f":!{path}" for path in ("src/targets/example", f"*/{Path(__file__).name}", "*.md")]
    command = ["git", "grep", "--untracked", "-IiE", names, "--", *others]
    found = subprocess.check_output(command, cwd=ROOT, text=True)
    assert found == "src/CMakeLists.txt:add_subdirectory(targets/example)\n"


def test_it_passes_every_conformance_case_and_skips_none(tmp_path):
    program, results = RELEASE_BUILD / "bin" / "test-conformance", tmp_path / "results.json"
    listed = launch([program, "--gtest_list_tests"], None).checked().stdout
    cases = re.findall(r"^ +(\w+)/host\b", listed, re.MULTILINE)
    launch([program, "--gtest_filter=*/example", f"--gtest_output=json:{results}"], None).checked()
    (suite,) = json.loads(results.read_text())["testsuites"]
    assert {test["name"]: test["result"] for test in suite["testsuite"]} == {
        f"{case}/example": "COMPLETED" for case in cases
    }


def test_it_passes_the_self_test():
    run = launch([NPUCTL, "selftest", DEVICE], None).checked()
    assert run.stdout.endswith("passed all 7 stages.\n")


def test_it_is_never_picked_unasked():
    for settings in ({}, {"GGML_NPU_DEVICES": "@sim"}):
        run = launch([NPUCTL, "devices"], None, settings).checked()
        assert "EXAMPLE" not in run.stdout


def test_what_is_installed_does_not_have_it(plugin):
    for installed, preview in ((plugin, PLUGIN), (NPUCTL.with_name("npuctl"), NPUCTL)):
        assert DEVICE.encode() in preview.read_bytes()
        assert DEVICE.encode() not in installed.read_bytes()


def test_its_hot_kernel_agrees_with_ggml():
    cases = r"^type(_a)?=q8_0,.*\bm=(\d{1,3}|1000),n=\d{1,2},k=\d{1,4},"
    ops = ["MUL_MAT", "MUL_MAT_ADD", "MUL_MAT_FUSION"]
    passed, _ = passed_cases(PLUGIN, "-o", ",".join(ops), "-p", cases, device=DEVICE)
    assert sorted(passed) == ops


def test_smollm_runs_whole_on_it():
    options = ("--device", "EXAMPLE0", "--fit", "off", "--no-warmup")
    run = ask(PLUGIN, *options, settings={"GGML_NPU_DEVICES": DEVICE})
    assert "MUL_MAT" in assert_ran_whole(run, DEVICE).ops
    assert ANSWER in run.stdout
