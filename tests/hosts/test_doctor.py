"""`npuctl doctor`. The unit tests give it machines that have chips."""

import json
import os
import platform
import shutil
import subprocess

import pytest

from hosts import prepared
from hosts.launch import launch
from running import NPUCTL, write_script


def doctor(*arguments, settings=None, npuctl=NPUCTL):
    return launch([npuctl, "doctor", *arguments], None, settings)


def examine(*arguments, **choices):
    """Returns the findings by their section's first word, and the faults."""
    run = doctor("--json", *arguments, **choices)
    report = json.loads(run.stdout)
    sections = {section["title"].split()[0]: section["findings"] for section in report["sections"]}
    faults = [finding for findings in sections.values() for finding in findings if finding["fault"]]
    assert (report["version"], report["faults"], run.status) == (1, len(faults), bool(faults))
    assert all(fault["cure"] for fault in faults)
    return sections, faults


def compile_c(path, source, *options):
    subprocess.run(
        ["cc", "-x", "c", "-", "-o", path, *options], input=source, text=True, check=True
    )
    return path


def test_a_sound_machine_with_no_chip_has_no_fault_and_the_report_keeps_secrets():
    settings = {"API_TOKEN": "s3cret", "HOME": str(prepared.ROOT), "GGML_NPU_CACHE": "off"}
    settings["XDG_CACHE_HOME"] = str(prepared.RELEASE_BUILD / "cache")
    text = doctor(prepared.native_program("llama-completion"), settings=settings).checked().stdout
    for words in (
        *(platform.release(), "~/build/release/lib/libggml-npu.so", "GGML_NPU_CACHE=off"),
        *("none in this machine", "it runs under qemu-hexagon", "passed the self-test"),
        *("ggml         1.0.0, in ", "plugin       it loads", "No fault was found."),
    ):
        assert words in text
    assert "s3cret" not in text
    assert f" {prepared.ROOT}/" not in text


def test_the_plugin_is_tried_in_a_library_and_in_a_host_with_its_own_runtime(conda_program):
    library = prepared.native_program("llama-completion").with_name("libllama.so")
    for host, version in ((library, "1.0.0"), (conda_program("whisper-cli"), "0.9.5")):
        sections, faults = examine(host)
        assert faults == []
        assert [finding["detail"].split(",")[0] for finding in sections["Host"]] == [
            version,
            "it loads",
        ]


def test_each_bad_setting_is_one_fault_and_no_file_is_touched(tmp_path):
    trace = tmp_path / "trace.json"
    trace.write_text("earlier")
    bad = {
        "GGML_BACKEND_PATH": "/absent.so",
        "GGML_NPU_DEVICES": "GPU0",
        "GGML_NPU_FUSE": "maybe",
        "GGML_NPU_FUZE": "1",
        "GGML_NPU_STATS": "/absent/stats.json",
    }
    host = prepared.native_program("whisper-cli")
    _, faults = examine(host, settings=bad | {"GGML_NPU_TRACE": str(trace)})
    assert [fault["detail"].split()[0] for fault in faults] == list(bad)
    assert trace.read_text() == "earlier"


def test_a_simulator_without_qemu_is_a_fault_only_if_it_is_chosen(tmp_path):
    sections, faults = examine(settings={"PATH": str(tmp_path)})
    assert faults == []
    assert "qemu-user" in sections["Hexagon"][-1]["detail"]
    _, (fault,) = examine(settings={"PATH": str(tmp_path), "GGML_NPU_DEVICES": "HTP0:0@sim"})
    assert fault["subject"] == "HTP0:0@sim"
    assert "apt-get install qemu-user" in fault["detail"]


def test_a_missing_or_damaged_plugin_is_a_fault(tmp_path, plugin):
    prefix = tmp_path / "déjà vu"
    for file in (NPUCTL, plugin.with_name("libnpu-probe.so")):
        (prefix / file.parent.name).mkdir(parents=True)
        shutil.copy(file, prefix / file.parent.name)
    choices = {"npuctl": prefix / "bin/npuctl", "settings": {"PATH": str(tmp_path)}}
    _, (fault,) = examine(**choices)
    assert "libggml-npu.so is missing" in fault["detail"]
    (prefix / "lib" / plugin.name).write_bytes(plugin.read_bytes()[:100_000])
    _, (fault,) = examine(**choices)
    assert "it can't be loaded" in fault["detail"]
    shutil.copy(plugin, prefix / "lib")
    assert examine(prepared.native_program("whisper-cli"), **choices)[1] == []


MAIN = "int creat(const char*, int); int main() { return creat(RAN, 0600); }"
MESSAGE = 'const char message[] = "\\0GGML_ASSERT(%s) failed";'
CRASH = "void* ggml_backend_load(const char* path) { __builtin_trap(); }"
STRANGE = """void *dlopen(const char*, int), *dlsym(void*, const char*);
const char* ggml_version(void) { return "9.9.9"; }
void* ggml_backend_load(const char* path) {
    return ((void* (*)(void))dlsym(dlopen(path, 2), "ggml_backend_init"))();
}"""


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (MESSAGE, [], "linked in statically"),
        (MESSAGE, ["-static"], "linked in statically"),
        ("", [], "neither has ggml nor links to it"),
        (CRASH, ["-rdynamic"], "it crashed with signal"),
        (STRANGE, ["-rdynamic"], "cannot work with ggml 9.9.9"),
    ],
    ids=["static ggml", "static program", "no ggml", "crash", "unknown ggml"],
)
def test_a_host_that_cannot_load_the_plugin_is_a_fault_and_is_not_run(
    tmp_path, source, options, words
):
    ran = tmp_path / "ran"
    host = tmp_path / "j.sousa" / "host"  # which has .so in it, and is no library
    host.parent.mkdir()
    _, (fault,) = examine(compile_c(host, source + MAIN, f'-DRAN="{ran}"', *options))
    assert words in fault["detail"]
    assert not ran.exists()


def test_a_host_in_path_that_lacks_a_library_is_a_fault(tmp_path):
    library = compile_c(tmp_path / "libgone.so", "int gone;", "-shared")
    source = "extern int gone; int main() { return gone; }"
    compile_c(tmp_path / "llama-cli", source, f"-L{tmp_path}", "-lgone")
    library.unlink()
    _, (fault,) = examine(settings={"PATH": f"{tmp_path}{os.pathsep}/absent"})
    assert "libgone.so" in fault["detail"]


def test_a_script_is_not_run_and_an_absent_host_is_a_mistake(tmp_path):
    _, (fault,) = examine(write_script(tmp_path / "host", f"touch {tmp_path}/ran"))
    assert "script" in fault["detail"]
    assert not (tmp_path / "ran").exists()
    run = doctor(tmp_path / "absent")
    assert (run.status, run.stdout) == (2, "")
    assert "is no file" in run.stderr
